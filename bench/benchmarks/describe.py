"""`describe` on the history workload, against deltalake listing the files."""

from functools import partial

from bench import history
from bench.measure import Work, take_turns, time_lakepack, time_peer
from bench.report import Figures, Report
from bench.settings import Settings
from bench.tables import FORMATS, Delta

MIN_SPEEDUP = 2


def describe(table_format: str, settings: Settings) -> Figures:
    with FORMATS[table_format](settings, history.workload(settings)).fresh() as table:
        return time_lakepack(settings, "describe", *table.arguments) | history.metadata_size(table)


def list_files(table: Delta) -> Work:
    from deltalake import DeltaTable

    return lambda: DeltaTable(table.root).file_uris()


def run_deltalake(settings: Settings) -> Figures:
    with Delta(settings, history.workload(settings)).fresh() as table:
        return time_peer(partial(list_files, table))


def race(settings: Settings) -> Report:
    ours = {f"lakepack {name}": partial(describe, name) for name in settings.formats}
    contestants = ours | {"deltalake": run_deltalake}
    report = take_turns(
        settings, {name: partial(run, settings) for name, run in contestants.items()}
    )
    for name, run in ours.items():
        history.check_speed(report, name, "deltalake", MIN_SPEEDUP)
        history.check_scaling(report, name, run, settings)
    return report


BENCHMARKS = {"describe": race}
