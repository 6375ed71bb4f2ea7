"""What the races on the history workload share: the workload, the line-ups and the limits."""

import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bench import spark
from bench.measure import take_turns
from bench.report import Figures, Report
from bench.settings import MB, Settings
from bench.tables import Iceberg, Table
from bench.workloads import Workload

# All metadata, and almost no data.
HISTORY = Workload("history", files=50_000, rows_per_file=10, files_per_commit=100, days=500)
MAX_MEMORY_MB = 256
SMALLER_SCALE = 0.25
# One, and a tenth for the noise in two timings.
MAX_GROWTH = 1.1

Contestant = Callable[[Settings], Figures]
Timer = Callable[[Iceberg], Figures]


def workload(settings: Settings) -> Workload:
    """Scaled by its days, so that each day stays one commit of a hundred files."""
    return replace(HISTORY, days=max(2, round(HISTORY.days * settings.scale)))


def compact(table: Table) -> None:
    subprocess.run([table.settings.lakepack, "optimize", "--quiet", *table.arguments], check=True)


def metadata_size(table: Table) -> Figures:
    """Of Iceberg's metadata files only the newest counts, since nobody reads the others."""
    files = [*table.root.glob("_delta_log/*"), *table.root.glob("*/*/metadata/*.avro")]
    files += sorted(table.root.glob("*/*/metadata/*.metadata.json"))[-1:]
    return {"metadata_mb": sum(path.stat().st_size for path in files) / MB}


def check_speed(report: Report, ours: str, peer: str, least: float) -> None:
    speed = report.figures[peer]["seconds"] / report.figures[ours]["seconds"]
    report.at_least(f"{ours}: speed over {peer}", speed, least)


def check_scaling(report: Report, ours: str, run: Contestant, settings: Settings) -> None:
    """Holds `ours` to the memory limit, and to its time for a byte of a smaller table."""
    name = f"{ours}, smaller"
    smaller = replace(settings, scale=settings.scale * SMALLER_SCALE)
    report.figures |= take_turns(smaller, {name: lambda: run(smaller)}).figures
    large, small = report.figures[ours], report.figures[name]
    growth = (large["seconds"] / small["seconds"]) / (large["metadata_mb"] / small["metadata_mb"])
    report.at_most(f"{ours}: growth of its time over that of the metadata", growth, MAX_GROWTH)
    report.at_most(f"{ours}: memory in MB", large["memory_mb"], MAX_MEMORY_MB)


def race_deltalake(
    settings: Settings,
    run_lakepack: Callable[[str, Settings], Figures],
    run_deltalake: Contestant,
    min_speedup: float,
) -> Report:
    """lakepack on each format, against deltalake on its own."""
    ours = {f"lakepack {name}": partial(run_lakepack, name) for name in settings.formats}
    contestants = ours | {"deltalake": run_deltalake}
    report = take_turns(
        settings, {name: partial(run, settings) for name, run in contestants.items()}
    )
    for name, run in ours.items():
        check_speed(report, name, "deltalake", min_speedup)
        check_scaling(report, name, run, settings)
    return report


def race_spark(
    settings: Settings,
    trial: Callable[[Timer, Settings], Figures],
    run_lakepack: Timer,
    statement: str,
    min_speedup: float,
) -> Report:
    """lakepack against Spark's `statement`. `trial` gives either a table, and checks its work."""
    ours = partial(trial, run_lakepack)
    with spark.start(settings) as jvm:
        theirs = partial(trial, lambda t: spark.time_statement(spark.attach(jvm, t), statement))
        theirs(settings)  # warms the JVM
        contestants = {"lakepack": partial(ours, settings), "spark": partial(theirs, settings)}
        report = take_turns(settings, contestants)
    check_speed(report, "lakepack", "spark", min_speedup)
    check_scaling(report, "lakepack", ours, settings)
    return report
