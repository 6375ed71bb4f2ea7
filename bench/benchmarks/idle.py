"""A pass of the schedule over unchanged tables, against pyiceberg looking at the same tables."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.measure import Work, take_turns, time_lakepack, time_peer
from bench.report import Figures, Report
from bench.settings import Settings

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

TABLES = 1000
ROWS = 1000  # enough for the default policy to care
MIN_SPEEDUP = 10
PERIOD_SECONDS = 1


def catalog_uri(folder: Path) -> str:
    return f"sqlite:///{folder}/catalog.db"


def open_catalog(folder: Path) -> "Catalog":
    from pyiceberg.catalog.sql import SqlCatalog

    return SqlCatalog("lake", uri=catalog_uri(folder), warehouse=f"file://{folder}")


def write_tables(folder: Path, count: int) -> None:
    import pyarrow as pa

    rows = pa.table({"id": range(ROWS)})
    catalog = open_catalog(folder)
    catalog.create_namespace("db")
    for number in range(count):
        catalog.create_table(("db", f"t{number}"), rows.schema).append(rows)


def write_config(folder: Path) -> Path:
    """Every table's optimize is due at each pass, so each must be found unchanged."""
    policy = {"enabled": True, "optimize": {"every": f"{PERIOD_SECONDS}s"}}
    config = folder / "lake.yaml"
    config.write_text(
        json.dumps(
            {"catalog": {"lake": {"uri": catalog_uri(folder)}}, "policies": {"lake": policy}}
        )
    )
    return config


def run_pass(settings: Settings, config: Path) -> dict[str, Any]:
    time.sleep(PERIOD_SECONDS)
    said = subprocess.check_output(
        [settings.lakepack, "auto", "--config", config, "--json"],
        env=os.environ | {"LAKEPACK_STATE": str(settings.data / "state")},
    )
    result: dict[str, Any] = json.loads(said)
    return result


def time_pass(settings: Settings, config: Path) -> Figures:
    time.sleep(PERIOD_SECONDS)
    return time_lakepack(settings, "auto", "--config", str(config))


def list_manifests(folder: Path) -> Work:
    catalog = open_catalog(folder)

    def look_at(name: tuple[str, ...]) -> None:
        table = catalog.load_table(name)
        snapshot = table.current_snapshot()
        assert snapshot and snapshot.manifests(table.io)

    def work() -> None:
        for name in catalog.list_tables("db"):
            look_at(name)

    look_at(("db", "t0"))  # pyiceberg imports much of itself on first use
    return work


def race(settings: Settings) -> Report:
    count = max(round(TABLES * settings.scale), 1)
    settings.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=settings.data) as name:
        folder = Path(name).resolve()
        own = replace(settings, data=folder)
        write_tables(folder, count)
        config = write_config(folder)
        run_pass(own, config)  # measures every table, and finds that none needs work
        report = take_turns(
            own,
            {
                "lakepack": partial(time_pass, own, config),
                "pyiceberg": partial(time_peer, partial(list_manifests, folder)),
            },
        )
        reasons = [entry["reason"] for entry in run_pass(own, config)["skipped"]]
    speedup = report.figures["pyiceberg"]["seconds"] / report.figures["lakepack"]["seconds"]
    report.at_least("tables found unchanged", reasons.count("unchanged"), count)
    report.at_least("lakepack's speed over pyiceberg's", speedup, MIN_SPEEDUP)
    return report


BENCHMARKS = {"idle": race}
