"""Every module here adds benchmarks, by naming them in its `BENCHMARKS` dictionary."""

import importlib
import pkgutil
from collections.abc import Callable

from bench.report import Report
from bench.settings import Settings

Benchmark = Callable[[Settings], Report]


def discover() -> dict[str, Benchmark]:
    found: dict[str, Benchmark] = {}
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        found |= importlib.import_module(module.name).BENCHMARKS
    return found
