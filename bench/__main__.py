"""Races lakepack against its peers. Exits 1 if a contestant changed a row or a limit is missed."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from bench.benchmarks import discover
from bench.settings import Settings
from bench.tables import FORMATS

MEMORY_DISK = Path("/dev/shm")
ROOM_AT_FULL_SCALE = 6 * 2**30


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"{', '.join(names)} (default: all but soak)")
    add("--format", choices=FORMATS, help="run lakepack on this table format alone")
    add("--scale", type=float, default=1, help="multiplies the number of files")
    add("--seed", type=int, default=1)
    add("--runs", type=int, default=3, help="turns for each contestant; medians are compared")
    add("--lakepack", type=Path, default=Path("build/lakepack"))
    add("--data", type=Path, help="keep the tables here (default: in memory, and removed)")
    add("--output", type=Path, help="also write the figures to this JSON file")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(names)}")
    if arguments.runs < 1 or arguments.scale <= 0:
        parser.error("--runs and --scale must be above zero")
    if not os.access(arguments.lakepack, os.X_OK):
        parser.error(f"no program at {arguments.lakepack}: run make")
    return arguments


@contextmanager
def data_folder(chosen: Path | None, scale: float) -> Iterator[Path]:
    """In memory if there is room, so that those who sync their output are not charged for it."""
    if chosen:
        chosen.mkdir(parents=True, exist_ok=True)
        yield chosen.resolve()
        return
    fits = MEMORY_DISK.is_dir() and shutil.disk_usage(MEMORY_DISK).free > ROOM_AT_FULL_SCALE * scale
    with tempfile.TemporaryDirectory(
        "", "lakepack-bench-", MEMORY_DISK if fits else None
    ) as folder:
        yield Path(folder)


def main() -> int:
    benchmarks = discover()
    arguments = parse_arguments(list(benchmarks))
    reports = {}
    for name in arguments.names or [name for name in benchmarks if name != "soak"]:
        with data_folder(arguments.data, arguments.scale) as data:
            print(f"\n{name} (scale {arguments.scale:g}, tables in {data})", flush=True)
            settings = Settings(
                lakepack=arguments.lakepack.resolve(),
                data=data,
                formats=(arguments.format,) if arguments.format else tuple(FORMATS),
                scale=arguments.scale,
                seed=arguments.seed,
                runs=arguments.runs,
            )
            reports[name] = benchmarks[name](settings)
        print(reports[name], flush=True)
    if arguments.output:
        figures = {name: asdict(report) for name, report in reports.items()}
        document = {"version": 1, "scale": arguments.scale, "benchmarks": figures}
        arguments.output.write_text(json.dumps(document, indent=2) + "\n")
    missed = [name for name, report in reports.items() if not report.passed]
    print(f"\nlimits missed in: {', '.join(missed)}" if missed else "\nevery limit holds")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
