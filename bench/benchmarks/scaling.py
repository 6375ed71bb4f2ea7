"""How `optimize` grows with threads and with files."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from bench.measure import take_turns, time_lakepack
from bench.optimize import optimize
from bench.report import Figures, Report
from bench.scan import judge, scan
from bench.settings import Settings
from bench.tables import FORMATS, Table
from bench.workloads import STREAM

MIN_GAIN_OF_TWO_THREADS = 1.8
MAX_COST_OF_TEN_TIMES_THE_FILES = 11


def turn(table: Table, threads: int) -> Callable[[], Figures]:
    with table.fresh():
        expected = scan(table.live_files()).digest
    return partial(optimize, table, expected, f"--threads={threads}")


def two_processes(table: Table) -> Callable[[], Figures]:
    """A control without shared locks or memory: a thread each, on half of the table's days."""
    with table.fresh():
        files = table.live_files()
        expected = scan(files).digest
    middle = sorted(files)[len(files) // 2]

    def half(comparison: str) -> Figures:
        flags = ["--threads=1", f"--where=day {comparison} '{middle}'"]
        return time_lakepack(table.settings, "optimize", *table.arguments, *flags)

    def both() -> Figures:
        with table.fresh(), ThreadPoolExecutor(2) as pool:
            halves = list(pool.map(half, ["<", ">="]))
            return {
                "seconds": max(figures["seconds"] for figures in halves),
                "memory_mb": sum(figures["memory_mb"] for figures in halves),
            } | judge("lakepack", table.live_files(), expected)

    return both


def compare(settings: Settings) -> Report:
    tenth = replace(settings, scale=settings.scale / 10)
    contestants: dict[str, Callable[[], Figures]] = {}
    for name in settings.formats:
        contestants |= {
            f"{name}, two threads": turn(FORMATS[name](settings, STREAM), 2),
            f"{name}, one thread": turn(FORMATS[name](settings, STREAM), 1),
            f"{name}, two processes": two_processes(FORMATS[name](settings, STREAM)),
            f"{name}, a tenth": turn(FORMATS[name](tenth, STREAM), 2),
        }
    report = take_turns(settings, contestants)
    for name in settings.formats:
        whole, alone, part = (
            report.figures[f"{name}, {how}"]["seconds"]
            for how in ("two threads", "one thread", "a tenth")
        )
        report.at_least(f"{name}, two threads over one", alone / whole, MIN_GAIN_OF_TWO_THREADS)
        report.at_most(
            f"{name}, time for ten times the files", whole / part, MAX_COST_OF_TEN_TIMES_THE_FILES
        )
    return report


BENCHMARKS = {"scaling": compare}
