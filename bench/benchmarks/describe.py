"""`describe` on the history workload, against deltalake listing the files."""

from functools import partial

from bench import history
from bench.measure import Work, time_lakepack, time_peer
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
    return history.race_deltalake(settings, describe, run_deltalake, MIN_SPEEDUP)


BENCHMARKS = {"describe": race}
