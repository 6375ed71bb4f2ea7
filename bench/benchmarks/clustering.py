"""What it costs to keep a table clustered, over rounds that each add 1% of rows on all keys."""

import datetime as dt
import json
import subprocess
import tempfile
import time
from functools import partial
from typing import Any

import deltalake
import pyarrow.compute as pc

from bench.events import Events
from bench.report import Figures, Report
from bench.settings import MB, Settings

ROUNDS = 50
BASE_ROWS = 2_000_000
TARGET_SIZE = 2 * MB
DAY = dt.date(2026, 10, 1)
KEYS = {"one key": "customer_id", "two keys": "customer_id,amount"}


def lakepack(settings: Settings, *arguments: str) -> Any:
    command = [str(settings.lakepack), *arguments, "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def append(path: str, events: Events, count: int) -> None:
    """The table is partitioned, since deltalake does not write to one with a clustering domain."""
    deltalake.write_deltalake(
        path,
        events.take(count, DAY, 0, 1),
        mode="append",
        partition_by=["day"],
        writer_properties=deltalake.WriterProperties(compression="ZSTD", compression_level=1),
    )


def check_rows(path: str, count: int) -> None:
    ids = deltalake.DeltaTable(path).to_pyarrow_table(columns=["event_id"])["event_id"]
    if len(ids) != count or pc.count_distinct(ids).as_py() != count:
        raise RuntimeError("lakepack changed the table's rows")


def run_rounds(settings: Settings, keys: str, path: str) -> Figures:
    step = max(int(BASE_ROWS * settings.scale) // 100, 1)
    target = f"{max(int(TARGET_SIZE * settings.scale), 64 * 1024)}B"
    optimize = partial(lakepack, settings, "optimize", path, "--target-size", target)
    events = Events(settings.seed)
    append(path, events, 100 * step)
    lakepack(settings, "layout", path, "--cluster-by", keys)
    size = optimize()["bytes_after"]
    added = rewritten = depth = seconds = 0.0
    for _ in range(ROUNDS):
        append(path, events, step)
        started = time.perf_counter()
        result = optimize()
        seconds += time.perf_counter() - started
        added += result["bytes_before"] - size
        rewritten += sum(task["input_bytes"] for task in result["tasks"])
        size = result["bytes_after"]
        depth = max(depth, lakepack(settings, "describe", path)["layout"]["depth"])
    check_rows(path, events.next_id)
    return {
        "seconds": seconds,
        "added_mb": added / MB,
        "rewritten_mb": rewritten / MB,
        "worst_depth": depth,
    }


def rounds(settings: Settings) -> Report:
    report = Report({})
    for name, keys in KEYS.items():
        with tempfile.TemporaryDirectory(dir=settings.data) as path:
            figures = report.figures[name] = run_rounds(settings, keys, path)
        report.at_most(f"depth after any round, on {name}", figures["worst_depth"], 3)
        amplification = figures["rewritten_mb"] / figures["added_mb"]
        report.at_most(f"bytes rewritten for each byte added, on {name}", amplification, 12)
    return report


BENCHMARKS = {"clustering": rounds}
