"""Z-order against deltalake, a sort against DuckDB, and a sort of ten times the memory limit."""

import os
import statistics
from dataclasses import dataclass, replace
from functools import partial

import pyarrow.parquet as pq

from bench import peers
from bench.measure import Work, take_turns, time_lakepack, time_peer
from bench.report import Figures, Report
from bench.scan import Digest, connect, judge, scan
from bench.settings import MB, TARGET_SIZE, Settings
from bench.tables import FORMATS, Delta, FilesByDay, Table
from bench.workloads import BATCH

MAX_SIZE_RATIO = 1.05
MAX_SCAN_RATIO = 1.25
MAX_MEMORY_MB = 1024
DATA_OVER_MEMORY = 10
MAX_RESIDENT_OVER_MEMORY = 1.25
LEAST_MEMORY_MB = 32
ONE_DAY = replace(BATCH, name="batch-one-day", days=1)


@dataclass(frozen=True)
class Order:
    flag: str
    keys: tuple[str, ...]
    target_size: int
    peer: str
    min_speedup: float


ZORDER = Order("--zorder", ("customer_id", "amount"), 16 * MB, "deltalake", 4)
SORT = Order("--sort", ("customer_id",), TARGET_SIZE, "duckdb", 2)


def is_sorted(path: str, key: str) -> bool:
    values = pq.ParquetFile(path).read([key])[key].to_numpy()
    return bool((values[:-1] <= values[1:]).all())


def share_read(paths: list[str], key: str) -> float:
    """The share of rows in the files that a point query on the key cannot skip."""
    source = "read_parquet($paths, filename = true, hive_partitioning = false)"
    query = f"""
        with files as (
            select min({key}) low, max({key}) high, count(*) size from {source} group by filename),
        points as (select {key} point from {source} using sample 500 (reservoir, 1))
        select sum(size) / (select count(*) from points) / (select sum(size) from files)
        from points join files on point between low and high"""
    with connect() as connection:
        return float(connection.execute(query, {"paths": paths}).fetchall()[0][0])


def judge_order(contestant: str, order: Order, files: FilesByDay, expected: Digest) -> Figures:
    paths = [path for day in files.values() for path in day]
    if order is SORT and not all(is_sorted(path, order.keys[0]) for path in paths):
        raise SystemExit(f"{contestant} did not sort")
    shares = [share_read(paths, key) for key in order.keys]
    return judge(contestant, files, expected) | {"share_read": statistics.mean(shares)}


def run_lakepack(table: Table, order: Order, expected: Digest, *flags: str) -> Figures:
    layout = [order.flag, ",".join(order.keys), "--target-size", f"{order.target_size}B"]
    with table.fresh():
        figures = time_lakepack(table.settings, "optimize", *table.arguments, *layout, *flags)
        return figures | judge_order("lakepack", order, table.live_files(), expected)


def prepare_peer(table: Delta, order: Order, inputs: FilesByDay) -> Work:
    if order.peer == "duckdb":
        return peers.duckdb(table, inputs, order.keys)
    return peers.deltalake_zorder(table, order.keys, order.target_size)


def run_peer(table: Delta, order: Order, expected: Digest) -> Figures:
    with table.fresh():
        figures = time_peer(partial(prepare_peer, table, order, table.live_files()))
        return figures | judge_order(order.peer, order, peers.outputs(table), expected)


def hold_to_limits(report: Report, name: str, order: Order) -> None:
    ours = report.figures[name]
    ratio = {figure: ours[figure] / report.figures[order.peer][figure] for figure in ours}
    most_files = 1.5 * ours["output_mb"] * MB / order.target_size + BATCH.days
    report.at_least(f"{name}, speed over {order.peer}", 1 / ratio["seconds"], order.min_speedup)
    report.at_most(f"{name}, size over {order.peer}", ratio["output_mb"], MAX_SIZE_RATIO)
    report.at_most(f"{name}, scan over {order.peer}", ratio["scan_cpu_s"], MAX_SCAN_RATIO)
    report.at_most(f"{name}, memory in MB", ours["memory_mb"], MAX_MEMORY_MB)
    report.at_most(f"{name}, files", ours["files"], most_files)
    if order is ZORDER:
        report.at_most(f"{name}, rows read over {order.peer}", ratio["share_read"], 1)


def race(order: Order, settings: Settings) -> Report:
    with Delta(settings, BATCH).fresh() as delta:
        expected = scan(delta.live_files()).digest
    ours = {
        f"lakepack {name}": partial(run_lakepack, FORMATS[name](settings, BATCH), order, expected)
        for name in settings.formats
    }
    report = take_turns(settings, ours | {order.peer: partial(run_peer, delta, order, expected)})
    for name in ours:
        hold_to_limits(report, name, order)
    return report


def spill(settings: Settings) -> Report:
    """One partition whose files, compressed as they are, take ten times the limit."""
    with FORMATS[settings.formats[0]](settings, ONE_DAY).fresh() as table:
        files = table.live_files()
        expected = scan(files).digest
        size = sum(os.path.getsize(path) for paths in files.values() for path in paths)
    limit_mb = max(size // DATA_OVER_MEMORY // MB, LEAST_MEMORY_MB)
    flags = ["--memory", f"{limit_mb}MB", "--spill-dir", str(settings.data)]
    contestants = {
        f"{order.flag} in {limit_mb} MB": partial(run_lakepack, table, order, expected, *flags)
        for order in (SORT, ZORDER)
    }
    report = take_turns(settings, contestants)
    for name, figures in report.figures.items():
        resident = figures["memory_mb"] / limit_mb
        report.at_most(
            f"{name}, resident memory over the limit", resident, MAX_RESIDENT_OVER_MEMORY
        )
    return report


BENCHMARKS = {"zorder": partial(race, ZORDER), "sort": partial(race, SORT), "sort-spill": spill}
