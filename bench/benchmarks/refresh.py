"""`refresh` on the history workload as a plain folder, against DuckDB reading the same footers."""

import json
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

from bench import history
from bench.measure import Work, take_turns, time_lakepack, time_peer
from bench.report import Figures, Report
from bench.scan import connect
from bench.settings import Settings
from bench.tables import FilesByDay, Table
from bench.workloads import FIRST_DAY

MIN_SPEEDUP = 5
CHANGED_ONE_IN = 100
MAX_SHARE_FOR_A_PARTITION = 1 / 20


class Folder(Table):
    @property
    def arguments(self) -> list[str]:
        return [str(self.root)]

    def write(self) -> None:
        for _ in self.workload.commits(self.settings, self.root, store_day=False):
            pass

    def live_files(self) -> FilesByDay:
        days = sorted(self.root.iterdir())
        return {day.name.removeprefix("day="): sorted(map(str, day.iterdir())) for day in days}

    def paths(self) -> list[str]:
        return [path for paths in self.live_files().values() for path in paths]


def ask(settings: Settings, key: str, *arguments: str) -> int:
    said = subprocess.check_output(
        [settings.lakepack, *arguments, "--json"],
        env=os.environ | {"LAKEPACK_STATE": str(settings.data / "state")},
    )
    return int(json.loads(said)[key])


def forget(settings: Settings) -> None:
    shutil.rmtree(settings.data / "state", ignore_errors=True)


def first_refresh(folder: Folder) -> Figures:
    forget(folder.settings)
    figures = time_lakepack(folder.settings, "refresh", *folder.arguments)
    return figures | {"files": ask(folder.settings, "file_count", "describe", *folder.arguments)}


def rewrite(paths: list[str]) -> None:
    """As new files, since the old ones are links to the workload's."""
    for path in map(Path, paths):
        body = path.read_bytes()
        path.unlink()
        path.write_bytes(body)


def later_refresh(folder: Folder, changed: list[str]) -> Figures:
    """The timed run prints nothing, so a second run of the same kind gives the count."""
    rewrite(changed)
    figures = time_lakepack(folder.settings, "refresh", *folder.arguments)
    rewrite(changed)
    return figures | {"files": ask(folder.settings, "files_opened", "refresh", *folder.arguments)}


def one_partition(folder: Folder) -> Figures:
    arguments = ["files", *folder.arguments, "--where", f"day = '{FIRST_DAY}'"]
    figures = time_lakepack(folder.settings, *arguments)
    return figures | {"files": ask(folder.settings, "file_count", *arguments)}


def read_footers(root: Path) -> Work:
    """Its quickest way: `parquet_metadata`, which gives the bounds too, takes longer."""
    connection = connect()
    query = "select sum(num_rows) from parquet_file_metadata(?)"
    return lambda: connection.execute(query, [f"{root}/*/*.parquet"]).fetchall()


def race(settings: Settings) -> Report:
    with Folder(settings, history.workload(settings)).fresh() as folder:
        paths = folder.paths()
        changed = paths[::CHANGED_ONE_IN]
        in_partition = len(folder.live_files()[str(FIRST_DAY)])
        ours = {
            "lakepack, first": (partial(first_refresh, folder), len(paths)),
            "lakepack, 1% changed": (partial(later_refresh, folder, changed), len(changed)),
            "lakepack files --where": (partial(one_partition, folder), in_partition),
        }
        contestants = {name: run for name, (run, _) in ours.items()}
        peer = partial(time_peer, partial(read_footers, folder.root))
        report = take_turns(settings, contestants | {"duckdb": peer})
    forget(settings)

    history.check_speed(report, "lakepack, first", "duckdb", MIN_SPEEDUP)
    first, _, partition = (report.figures[name]["seconds"] for name in ours)
    report.at_most(
        "lakepack files --where: share of a first refresh's time",
        partition / first,
        MAX_SHARE_FOR_A_PARTITION,
    )
    for name, (_, files) in ours.items():
        figures = report.figures[name]
        report.at_most(f"{name}: files too many or too few", abs(figures["files"] - files), 0)
        report.at_most(f"{name}: memory in MB", figures["memory_mb"], history.MAX_MEMORY_MB)
    return report


BENCHMARKS = {"refresh": race}
