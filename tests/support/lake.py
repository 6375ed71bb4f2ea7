"""A configured catalog with policies, and a clock that the test moves."""

import json
import sqlite3
import time
from contextlib import closing

import pyarrow as pa

from support.delta_table import DeltaTable
from support.iceberg_table import HintedIcebergTable, SqliteIcebergTable

HOUR = 3600
SCHEMA = pa.schema([("id", pa.int64()), ("day", pa.int64()), ("note", pa.string())])


def events(first, count=200, day=0):
    ids = range(first, first + count)
    return pa.table([ids, [day] * count, [f"event {n}" for n in ids]], schema=SCHEMA)


class Lake:
    """The catalog `prod`: a warehouse folder, or with `kind="iceberg-sqlite"` a SQLite one."""

    def __init__(self, lakepack, root, kind="delta"):
        self.lakepack, self.root, self.kind = lakepack, root, kind
        self.config = root / "lake.yaml"
        self.warehouse = root / "warehouse"
        self.warehouse.mkdir(parents=True)
        self.seconds_ahead = 0
        self.catalog = {"type": "warehouse", "warehouse": str(self.warehouse)}
        if kind == "iceberg-sqlite":
            only = SqliteIcebergTable(self.warehouse)
            self.catalog = {"uri": only.uri, "catalog-name": only.catalog_name}
        self.set_policies({})

    def create(self, name="t", partition_by=()):
        """Makes prod.db.NAME."""
        path = self.warehouse / "db" / name
        if self.kind == "delta":
            table = DeltaTable(path)
        elif self.kind == "iceberg-hint":
            table = HintedIcebergTable(path, path)
        else:
            assert name == "t"
            table = SqliteIcebergTable(self.warehouse)
        return table.create(SCHEMA, partition_by)

    def fragmented(self, name="t", files=6):
        """A table of small files, and its rows."""
        table = self.create(name)
        batches = [events(200 * n) for n in range(files)]
        table.add_files(batches)
        return table, batches

    def set_policies(self, policies):
        """JSON is YAML too."""
        self.config.write_text(
            json.dumps({"catalog": {"prod": self.catalog}, "policies": policies})
        )

    def switch_on(self, **policy):
        self.set_policies({"prod": {"enabled": True, **policy}})

    def wait(self, hours):
        self.seconds_ahead += hours * HOUR

    def wait_until(self, hour, minute=0):
        """Moves the clock to the next such time of day, in UTC."""
        now = time.time() + self.seconds_ahead
        self.seconds_ahead += (hour * HOUR + minute * 60 - now) % (24 * HOUR)

    @property
    def clock(self):
        return {"LAKEPACK_CLOCK_OFFSET_MS": str(round(1000 * self.seconds_ahead))}

    def auto(self, *flags, **options):
        return self.lakepack("auto", "--config", self.config, *flags, env=self.clock, **options)

    def query(self, statement, *arguments):
        """Runs a statement on the state database."""
        path = self.lakepack.state / "state.db"
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            return database.execute(statement, arguments).fetchall()


def ran(result):
    """The jobs of a pass, as "table operation", in the order that they were queued."""
    jobs = sorted(result["jobs"], key=lambda job: job["id"])
    return [f"{job['table'].removeprefix('prod.db.')} {job['operation']}" for job in jobs]


def skipped(result, operation="optimize"):
    """The reason for each table."""
    return {
        entry["table"].removeprefix("prod.db."): entry["reason"]
        for entry in result["skipped"]
        if entry["operation"] == operation
    }
