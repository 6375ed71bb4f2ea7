"""Rewriting the history workload's manifests, against Spark's rewrite_manifests."""

from bench import history
from bench.measure import time_lakepack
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


def rewrite(run: history.Timer, settings: Settings) -> Figures:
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
    return history.race_spark(settings, rewrite, run_lakepack, REWRITE, MIN_SPEEDUP)


BENCHMARKS = {"manifests": race}
