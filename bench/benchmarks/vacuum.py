"""A vacuum's dry run on the compacted history workload, against deltalake's full one.

Both list the table's folder, and name every file that would go.
"""

from functools import partial

from bench import history
from bench.measure import Work, take_turns, time_lakepack, time_peer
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
    ours = {f"lakepack {name}": partial(dry_run, name) for name in settings.formats}
    contestants = ours | {"deltalake": run_deltalake}
    report = take_turns(
        settings, {name: partial(run, settings) for name, run in contestants.items()}
    )
    for name, run in ours.items():
        history.check_speed(report, name, "deltalake", MIN_SPEEDUP)
        history.check_scaling(report, name, run, settings)
    return report


BENCHMARKS = {"vacuum": race}
