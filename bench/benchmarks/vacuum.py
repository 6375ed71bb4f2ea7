"""A vacuum's dry run on the compacted history workload, against deltalake's full one.

Both list the table's folder, and name every file that would go.
"""

from functools import partial

from bench import history
from bench.measure import Work, time_lakepack, time_peer
from bench.report import Figures, Report
from bench.settings import Settings
from bench.tables import FORMATS, Delta

MIN_SPEEDUP = 2
FLAGS = ("--dry-run", "--json", "--retain=0h", "--orphan-age=0h", "--force")


def dry_run(table_format: str, settings: Settings) -> Figures:
    table = FORMATS[table_format](settings, history.workload(settings))
    with table.fresh(amend=history.compact):
        figures = time_lakepack(settings, "vacuum", *table.arguments, *FLAGS)
        return figures | history.metadata_size(table)


def full_dry_run(table: Delta) -> Work:
    from deltalake import DeltaTable

    return lambda: DeltaTable(table.root).vacuum(
        retention_hours=0, dry_run=True, enforce_retention_duration=False, full=True
    )


def run_deltalake(settings: Settings) -> Figures:
    table = Delta(settings, history.workload(settings))
    with table.fresh(amend=history.compact):
        return time_peer(partial(full_dry_run, table))


def race(settings: Settings) -> Report:
    return history.race_deltalake(settings, dry_run, run_deltalake, MIN_SPEEDUP)


BENCHMARKS = {"vacuum": race}
