"""`serve` maintains a Delta and an Iceberg table while other engines append, delete and read."""

import itertools
import json
import os
import statistics
import tempfile
import time
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path

import deltalake
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException, ValidationException

from bench.report import Report
from bench.serving import Server, serving
from bench.settings import Settings

SECONDS_AT_FULL_SCALE = 30 * 60
ROWS_A_COMMIT = 200
ROUNDS_A_DELETE = 5
ROUNDS_A_PARTITION = 100
PAUSE_SECONDS = 1
MAX_GROWTH_MB = 8
MAX_GROWTH_IN_DESCRIPTORS = 2

SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.int64()), ("note", pa.string())])
POLICY = {
    "enabled": True,
    "min_rows": 1,
    "optimize": {"every": "10s"},
    "vacuum": {"every": "30s", "retain": "60s", "orphan_age": "60s", "force": True},
}


class Client(ABC):
    """Another engine's use of one table. It knows which rows must be there."""

    conflicts: tuple[type[Exception], ...]
    catalog: dict[str, str]

    def __init__(self) -> None:
        self.expected: set[int] = set()
        self.counts: Counter[str] = Counter()

    @abstractmethod
    def append(self, rows: pa.Table) -> None: ...

    @abstractmethod
    def delete(self, predicate: str) -> None: ...

    @abstractmethod
    def read(self) -> pa.Table: ...

    def play(self, number: int) -> None:
        """A write that loses to a compaction is the engine's to retry; here it is left out."""
        ids = range(number * ROWS_A_COMMIT, (number + 1) * ROWS_A_COMMIT)
        parts = [number // ROUNDS_A_PARTITION] * len(ids)
        try:
            self.append(pa.table([ids, parts, [f"row {n}" for n in ids]], schema=SCHEMA))
            self.expected.update(ids)
            self.counts["appends"] += 1
            if number % ROUNDS_A_DELETE == 0:
                victim = number * ROWS_A_COMMIT * 3 // 4
                self.delete(f"id = {victim}")
                self.expected.discard(victim)
                self.counts["deletes"] += 1
        except self.conflicts:
            self.counts["conflicts"] += 1
        found = sorted(self.read()["id"].to_pylist())
        self.counts["reads"] += 1
        self.counts["wrong_reads"] += found != sorted(self.expected)


class DeltaClient(Client):
    conflicts = (deltalake.exceptions.CommitFailedError,)

    def __init__(self, warehouse: Path) -> None:
        super().__init__()
        self.path = warehouse / "db" / "t"
        self.catalog = {"type": "warehouse", "warehouse": str(warehouse)}
        deltalake.DeltaTable.create(self.path, SCHEMA, partition_by="part")

    def append(self, rows: pa.Table) -> None:
        deltalake.write_deltalake(self.path, rows, mode="append")

    def delete(self, predicate: str) -> None:
        deltalake.DeltaTable(self.path).delete(predicate)

    def read(self) -> pa.Table:
        return pa.table(deltalake.DeltaTable(self.path).scan())


class IcebergClient(Client):
    conflicts = (CommitFailedException, ValidationException)

    def __init__(self, warehouse: Path) -> None:
        super().__init__()
        warehouse.mkdir()
        self.catalog = {"uri": f"sqlite:///{warehouse}/catalog.db"}
        self.engine = SqlCatalog("iceberg", **self.catalog, warehouse=f"file://{warehouse}")
        self.engine.create_namespace("db")
        self.engine.create_table("db.t", SCHEMA).update_spec().add_identity("part").commit()

    def append(self, rows: pa.Table) -> None:
        self.engine.load_table("db.t").append(rows)

    def delete(self, predicate: str) -> None:
        self.engine.load_table("db.t").delete(predicate)

    def read(self) -> pa.Table:
        return self.engine.load_table("db.t").scan().to_arrow()


def growth(samples: list[float]) -> float:
    """From the second quarter of the run to the last; the first is the warming up."""
    quarter = max(len(samples) // 4, 1)
    return statistics.median(samples[-quarter:]) - statistics.median(samples[quarter : 2 * quarter])


def job_counts(server: Server) -> Counter[str]:
    lines = map(json.loads, server.log.read_text().splitlines())
    states = (line["state"] for line in lines if line["event"] == "job")
    return Counter(state for state in states if state != "running")


def soak(settings: Settings) -> Report:
    with tempfile.TemporaryDirectory(dir=settings.data) as folder:
        root = Path(folder)
        clients = {"delta": DeltaClient(root / "delta"), "iceberg": IcebergClient(root / "iceberg")}
        catalogs = {name: client.catalog for name, client in clients.items()}
        config = root / "lake.yaml"
        config.write_text(
            json.dumps({"catalog": catalogs, "policies": dict.fromkeys(clients, POLICY)})
        )
        memory: list[float] = []
        descriptors: list[float] = []
        end = time.monotonic() + SECONDS_AT_FULL_SCALE * settings.scale
        with serving(settings, "--config", str(config)) as server:
            for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
                for client in clients.values():
                    client.play(number)
                memory.append(server.megabytes("VmRSS"))
                descriptors.append(len(os.listdir(f"/proc/{server.process_id}/fd")))
                time.sleep(PAUSE_SECONDS)
            jobs = job_counts(server)
    report = Report({name: dict(client.counts) for name, client in clients.items()})
    report.figures["server"] = {"memory_mb": max(memory), "descriptors": max(descriptors), **jobs}
    for name, client in clients.items():
        report.at_most(f"{name}, reads with wrong rows", client.counts["wrong_reads"], 0)
    report.at_least("jobs that succeeded", jobs["succeeded"], 1)
    report.at_most("growth of memory in MB", growth(memory), MAX_GROWTH_MB)
    report.at_most("growth in descriptors", growth(descriptors), MAX_GROWTH_IN_DESCRIPTORS)
    return report


BENCHMARKS = {"soak": soak}
