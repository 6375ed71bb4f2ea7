"""Judging an output with DuckDB: the same rows, how large, and how quick to read."""

import os
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bench.report import Figures
from bench.settings import MB
from bench.tables import FilesByDay

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Digest = dict[str, object]


@dataclass(frozen=True)
class Scan:
    digest: Digest  # for each day: its rows, and a hash of them that ignores their order
    seconds: float
    cpu_seconds: float


def connect() -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("set enable_progress_bar = false")
    return connection


def scan(files: FilesByDay, where: str = "true") -> Scan:
    """Reads every column but the day, which Delta's files do not hold."""
    query = f"""
        select count(*), sum(hash(*columns(lambda name: name != 'day')))
        from read_parquet(?, hive_partitioning = false) where {where}"""
    with connect() as connection:
        start, cpu_start = time.perf_counter(), time.process_time()
        digest: Digest = {
            day: connection.execute(query, [paths]).fetchone() for day, paths in files.items()
        }
        return Scan(digest, time.perf_counter() - start, time.process_time() - cpu_start)


def judge(contestant: str, files: FilesByDay, expected: Digest) -> Figures:
    """The output's figures. A contestant that changed a row ends the benchmarks."""
    scans = [scan(files), scan(files)]
    if scans[0].digest != expected:
        raise SystemExit(f"{contestant} changed the rows")
    sizes = [os.path.getsize(path) for paths in files.values() for path in paths]
    return {
        "files": len(sizes),
        "output_mb": sum(sizes) / MB,
        "scan_s": min(each.seconds for each in scans),
        "scan_cpu_s": min(each.cpu_seconds for each in scans),
    }
