"""Rewriting the history workload's manifests, against Spark's rewrite_manifests."""

from collections.abc import Callable
from functools import partial

from bench import history, spark
from bench.measure import take_turns, time_lakepack
from bench.report import Figures, Report
from bench.settings import Settings
from bench.tables import Iceberg

MIN_SPEEDUP = 10
REWRITE = f"call system.rewrite_manifests(table => '{Iceberg.NAME}')"


def count_files(table: Iceberg) -> tuple[int, int]:
    """The manifests, and the live files that the manifest list records for them."""
    opened = table.catalog().load_table(table.NAME)
    manifests = opened.snapshots()[-1].manifests(opened.io)
    live = ((each.added_files_count or 0) + (each.existing_files_count or 0) for each in manifests)
    return len(manifests), sum(live)


def rewrite(run: Callable[[Iceberg], Figures], settings: Settings) -> Figures:
    with Iceberg(settings, history.workload(settings)).fresh() as table:
        size = history.metadata_size(table)
        _, files_before = count_files(table)
        figures = run(table)
        manifests, files = count_files(table)
    if files != files_before:
        raise SystemExit(f"rewriting manifests made {files} files of {files_before}")
    return figures | size | {"manifests": manifests}


def run_lakepack(table: Iceberg) -> Figures:
    return time_lakepack(table.settings, "optimize", *table.arguments, "--only=manifests")


def race(settings: Settings) -> Report:
    ours = partial(rewrite, run_lakepack)
    with spark.start(settings) as jvm:
        theirs = partial(rewrite, lambda t: spark.time_statement(spark.attach(jvm, t), REWRITE))
        theirs(settings)  # warms the JVM
        contestants = {"lakepack": partial(ours, settings), "spark": partial(theirs, settings)}
        report = take_turns(settings, contestants)
    history.check_speed(report, "lakepack", "spark", MIN_SPEEDUP)
    history.check_scaling(report, "lakepack", ours, settings)
    return report


BENCHMARKS = {"manifests": race}
