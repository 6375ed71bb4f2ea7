"""Timing contestants.

lakepack is timed as a whole process, commit included. A peer is timed in a fresh process, once its
library is loaded.
"""

import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.report import Figures, Report
from bench.settings import Settings

Work = Callable[[], object]


def take_turns(settings: Settings, contestants: Mapping[str, Callable[[], Figures]]) -> Report:
    """Medians over alternating runs, so that a slow spell of the machine falls on all alike."""
    rounds = [{name: run() for name, run in contestants.items()} for _ in range(settings.runs)]
    return Report(
        {
            name: {key: statistics.median(turn[name][key] for turn in rounds) for key in figures}
            for name, figures in rounds[0].items()
        }
    )


def time_lakepack(settings: Settings, *arguments: str) -> Figures:
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("timed.py"))]
    said = subprocess.check_output(
        [*launcher, str(settings.lakepack), *arguments],
        env=os.environ | {"LAKEPACK_STATE": str(settings.data / "state")},
    )
    seconds, kilobytes = map(float, said.split())
    return {"seconds": seconds, "memory_mb": kilobytes / 1024}


def time_peer(prepare: Callable[[], Work]) -> Figures:
    """In a fresh process, calls `prepare` and times the function that it returns."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_prepare_and_time, prepare).result()


def _prepare_and_time(prepare: Callable[[], Work]) -> Figures:
    return time_work(prepare(), os.getpid())


def time_work(work: Work, process_id: int) -> Figures:
    """The memory is the peak, since it started, of the process that does the work."""
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    status = Path(f"/proc/{process_id}/status").read_text()
    return {"seconds": seconds, "memory_mb": int(status.partition("VmHWM:")[2].split()[0]) / 1024}
