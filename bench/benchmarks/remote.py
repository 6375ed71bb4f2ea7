"""`optimize` against deltalake, on MinIO with 30 ms added to each request."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from unittest.mock import patch

from bench import minio
from bench.latency import LatencyProxy
from bench.measure import Work, take_turns, time_lakepack, time_peer
from bench.report import Figures, Report
from bench.scan import Digest, judge, scan
from bench.settings import TARGET_SIZE, Settings
from bench.tables import Delta
from bench.workloads import STREAM

LATENCY_SECONDS = 0.030
MIN_SPEEDUP = 3
MAX_REQUESTS_PER_FILE = 1.1
MAX_MEMORY_MB = 1024


def deltalake(location: str, endpoint: str) -> Work:
    from deltalake import DeltaTable, WriterProperties

    writer = WriterProperties(compression="ZSTD", compression_level=1)
    options = minio.environment(endpoint)
    # Its default is a task for each core, which would leave it waiting more than it must.
    return lambda: DeltaTable(location, storage_options=options).optimize.compact(
        target_size=TARGET_SIZE, writer_properties=writer, max_concurrent_tasks=16
    )


def turn(
    name: str,
    table: minio.RemoteTable,
    run: Callable[[], Figures],
    proxy: LatencyProxy,
    expected: Digest,
) -> Figures:
    # This process does nothing meanwhile but run the proxy.
    requests, cpu_seconds = proxy.requests, time.process_time()
    with patch.dict(os.environ, minio.environment(proxy.url)):
        figures = run()
    figures["requests"] = proxy.requests - requests
    figures["proxy_cpu_s"] = time.process_time() - cpu_seconds
    with table.downloaded() as files:
        figures |= judge(name, files, expected)
    table.restore()
    return figures


def race(settings: Settings) -> Report:
    with Delta(settings, STREAM).fresh() as local:
        inputs = local.live_files()
        expected = scan(inputs).digest
    with (
        minio.serving(settings.data / "minio") as port,
        closing(LatencyProxy(port, LATENCY_SECONDS)) as proxy,
    ):
        delta = minio.RemoteDelta(settings, STREAM, port)
        ours = {}
        for kind in settings.formats:
            table = delta if kind == "delta" else minio.RemoteIceberg(settings, STREAM, port)
            run = partial(time_lakepack, settings, "optimize", *table.arguments)
            ours[f"lakepack {kind}"] = partial(turn, "lakepack", table, run, proxy, expected)
        peer = partial(time_peer, partial(deltalake, delta.location, proxy.url))
        theirs = {"deltalake": partial(turn, "deltalake", delta, peer, proxy, expected)}
        report = take_turns(settings, ours | theirs)

    files = sum(map(len, inputs.values()))
    for name in ours:
        figures = report.figures[name]
        speedup = report.figures["deltalake"]["seconds"] / figures["seconds"]
        requests = figures["requests"] / files
        report.at_least(f"{name}, speed over deltalake", speedup, MIN_SPEEDUP)
        report.at_most(f"{name}, requests for each input file", requests, MAX_REQUESTS_PER_FILE)
        report.at_most(f"{name}, memory in MB", figures["memory_mb"], MAX_MEMORY_MB)
    return report


BENCHMARKS = {"stream-s3": race}
