"""Expiring all of the compacted history workload's past, against Spark's expire_snapshots."""

from bench import history
from bench.measure import time_lakepack
from bench.report import Figures, Report
from bench.settings import Settings
from bench.tables import Iceberg

MIN_SPEEDUP = 10
FLAGS = ("--only=expired", "--retain=0h", "--force", "--yes")
EXPIRE = f"""call system.expire_snapshots(
    table => '{Iceberg.NAME}', older_than => timestamp '2200-01-01 00:00:00', retain_last => 1)"""


def expire(run: history.Timer, settings: Settings) -> Figures:
    table = Iceberg(settings, history.workload(settings))
    with table.fresh(amend=history.compact):
        size = history.metadata_size(table)
        figures = run(table)
        live = {path for paths in table.live_files().values() for path in paths}
        if live != {str(path) for path in table.root.rglob("*.parquet")}:
            raise SystemExit("an expiry left other data files than the live ones")
    return figures | size


def run_lakepack(table: Iceberg) -> Figures:
    return time_lakepack(table.settings, "vacuum", *table.arguments, *FLAGS)


def race(settings: Settings) -> Report:
    return history.race_spark(settings, expire, run_lakepack, EXPIRE, MIN_SPEEDUP)


BENCHMARKS = {"expiry": race}
