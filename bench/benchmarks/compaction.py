"""`optimize` against Polars, DuckDB and deltalake. The peers always read the Delta copy."""

from functools import partial

from bench import peers
from bench.measure import take_turns, time_peer
from bench.optimize import optimize
from bench.report import Figures, Report
from bench.scan import Digest, judge, scan
from bench.settings import MB, TARGET_SIZE, Settings
from bench.tables import FORMATS, Delta
from bench.workloads import BATCH, LINEITEM, NARROW, STREAM, STREAM_JAVA, TEXT, Workload

MIN_SPEEDUPS = {STREAM: 6, STREAM_JAVA: 10, BATCH: 5, LINEITEM: 3, NARROW: 3, TEXT: 3}
MAX_SIZE_RATIO = 1.05
MAX_SCAN_RATIO = 1.25
MAX_MEMORY_MB = 384


def run_peer(name: str, table: Delta, expected: Digest) -> Figures:
    with table.fresh():
        figures = time_peer(partial(peers.PEERS[name], table, table.live_files()))
        return figures | judge(name, peers.outputs(table), expected)


def hold_to_limits(report: Report, name: str, workload: Workload) -> None:
    ours = report.figures[name]
    ratio = {figure: ours[figure] / report.best(figure, list(peers.PEERS)) for figure in ours}
    most_files = 1.5 * ours["output_mb"] * MB / TARGET_SIZE + workload.days
    speed = 1 / ratio["seconds"]
    report.at_least(f"{name}, speed over the fastest peer", speed, MIN_SPEEDUPS[workload])
    report.at_most(f"{name}, size over the smallest peer", ratio["output_mb"], MAX_SIZE_RATIO)
    report.at_most(f"{name}, scan over the best peer", ratio["scan_cpu_s"], MAX_SCAN_RATIO)
    report.at_most(f"{name}, memory in MB", ours["memory_mb"], MAX_MEMORY_MB)
    report.at_most(f"{name}, files", ours["files"], most_files)


def race(workload: Workload, settings: Settings) -> Report:
    with Delta(settings, workload).fresh() as delta:
        expected = scan(delta.live_files()).digest
    ours = {
        f"lakepack {name}": partial(optimize, FORMATS[name](settings, workload), expected)
        for name in settings.formats
    }
    theirs = {name: partial(run_peer, name, delta, expected) for name in peers.PEERS}
    report = take_turns(settings, ours | theirs)
    for name in ours:
        hold_to_limits(report, name, workload)
    return report


BENCHMARKS = {each.name: partial(race, each) for each in MIN_SPEEDUPS}
