"""What `--verify` adds to `optimize`, against DuckDB scanning the inputs and the outputs."""

from functools import partial

from bench.measure import take_turns
from bench.optimize import optimize
from bench.report import Figures, Report
from bench.scan import scan
from bench.settings import Settings
from bench.tables import FORMATS, Table
from bench.workloads import BATCH, STREAM, Workload


def scan_inputs(table: Table) -> Figures:
    with table.fresh():
        return {"scan_s": scan(table.live_files()).seconds}


def race(workload: Workload, settings: Settings) -> Report:
    with FORMATS[settings.formats[0]](settings, workload).fresh() as table:
        expected = scan(table.live_files()).digest
    contestants = {
        "optimize": partial(optimize, table, expected),
        "optimize --verify": partial(optimize, table, expected, "--verify"),
        "inputs": partial(scan_inputs, table),
    }
    report = take_turns(settings, contestants)
    plain, verified, inputs = report.figures.values()
    report.at_most(
        "seconds that --verify adds, against DuckDB's two scans",
        verified["seconds"] - plain["seconds"],
        inputs["scan_s"] + plain["scan_s"],
    )
    return report


BENCHMARKS = {f"verify-{each.name}": partial(race, each) for each in (STREAM, BATCH)}
