"""The server's memory when idle, and whether it answers 64 clients while a compaction runs."""

import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.measure import take_turns
from bench.report import Figures, Report
from bench.scan import Digest, judge, scan
from bench.serving import Server, serving
from bench.settings import Settings
from bench.tables import Iceberg
from bench.workloads import STREAM

CLIENTS = 64
MAX_IDLE_MB = 100

TABLE = "/v1/tables/default/" + Iceberg.NAME.replace(".", "/")
# What a dashboard and a monitor ask for. Those of the table open it afresh each time.
VISITS = ("/v1/tables", TABLE, "/v1/jobs", f"{TABLE}/history?limit=10", "/metrics", "/healthz")


def visit(server: Server, stop: threading.Event, number: int) -> list[tuple[bool, float]]:
    """Each request's success and seconds. A client asks again as soon as it is answered."""
    outcomes = []
    with server.connect() as connection:
        for path in itertools.islice(itertools.cycle(VISITS), number, None):
            start = time.perf_counter()
            outcomes.append((server.succeeds(connection, "GET", path), time.perf_counter() - start))
            if stop.is_set():
                break
    return outcomes


def compact_under_load(server: Server) -> Figures:
    stop = threading.Event()
    with ThreadPoolExecutor(CLIENTS) as clients, server.connect() as connection:
        visits = clients.map(partial(visit, server, stop), range(CLIENTS))
        start = time.perf_counter()
        compacted = server.succeeds(connection, "POST", f"{TABLE}/optimize")
        seconds = time.perf_counter() - start
        stop.set()
        outcomes = list(itertools.chain.from_iterable(visits))
    waits = statistics.quantiles((wait * 1000 for _, wait in outcomes), n=100)
    return {
        "seconds": seconds,
        "requests": len(outcomes) + 1,
        "failed": sum(not succeeded for succeeded, _ in outcomes) + (not compacted),
        "median_ms": waits[49],
        "p99_ms": waits[98],
    }


def turn(table: Iceberg, expected: Digest, turns: list[Figures]) -> Figures:
    with table.fresh(), serving(table.settings, *table.arguments[1:]) as server:
        figures = {"idle_mb": server.idle_megabytes()} | compact_under_load(server)
        figures |= {
            "memory_mb": server.megabytes("VmHWM"),
            "idle_after_mb": server.idle_megabytes(),
        }
        figures["files"] = judge("the server", table.live_files(), expected)["files"]
    turns.append(figures)
    return figures


def load(settings: Settings) -> Report:
    with Iceberg(settings, STREAM).fresh() as table:
        expected = scan(table.live_files()).digest
    turns: list[Figures] = []  # the limits hold for every run, not for the middle one
    report = take_turns(settings, {"lakepack serve": partial(turn, table, expected, turns)})
    report.at_most("failed requests", sum(each["failed"] for each in turns), 0)
    report.at_most("MB when idle", max(each["idle_mb"] for each in turns), MAX_IDLE_MB)
    report.at_most("MB when idle again", max(each["idle_after_mb"] for each in turns), MAX_IDLE_MB)
    return report


BENCHMARKS = {"server": load}
