"""One table of each kind under any name, and the statements' results as dictionaries."""

import os
import time
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from support import folders
from support.rows import assert_same_rows
from support.tables import KINDS

DAYS = [date(2025, 10, 1), date(2026, 10, 2)]
FILES = 5  # in each partition
VERSIONED = ["delta", "iceberg-sqlite"]
EVERY = [*VERSIONED, "folder"]


def batch(number, day, column):
    ids = range(number * 10, number * 10 + 10)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "customer_id": pa.array([n * 7 % 13 for n in ids], pa.int64()),
            column: [day] * 10,
        }
    )


class Folder:
    format = kind = "folder"

    def __init__(self, root):
        self.root = self.path = root

    def add_files(self, batches, partition):
        ((column, value),) = partition.items()
        self.partitioning = ds.partitioning(
            pa.schema([batches[0].schema.field(column)]), flavor="hive"
        )
        folder = self.path / f"{column}={value}"
        folder.mkdir(parents=True, exist_ok=True)
        for rows in batches:
            path = folder / f"{rows['id'][0]}.parquet"
            pq.write_table(rows.drop_columns(column), path)
            age(path, days=1)

    def paths(self):
        return sorted(map(Path, ds.dataset(self.path).files))

    def read(self):
        return ds.dataset(self.path, partitioning=self.partitioning).to_table()

    def unchanged(self):
        return folders.unchanged(self.root)


def age(path, days):
    then = time.time() - days * 86400
    for file in [path, *path.rglob("*")]:
        os.utime(file, (then, then))


class Lake:
    """Two partitions of small files, from a commit each, in a catalog of their own."""

    def __init__(self, lakepack, root, kind, name="sales.orders", column="order_date", values=DAYS):
        self.lakepack = lakepack
        self.root = self.catalog = root
        namespace, _, table_name = name.rpartition(".")
        self.batches = [batch(n, values[n // FILES], column) for n in range(2 * FILES)]
        self.versions = []
        if kind == "iceberg-sqlite":
            table = KINDS[kind](root)
        else:
            table = (Folder if kind == "folder" else KINDS[kind])(root / namespace / table_name)
        self.table = table
        if kind != "folder":
            table.create(self.batches[0].schema, [column])
        for n, value in enumerate(values):
            table.add_files(self.batches[n * FILES : (n + 1) * FILES], partition={column: value})
            self.versions += [] if kind == "folder" else [table.version()]
        if kind == "iceberg-sqlite":
            identifier = (namespace or "default", table_name)
            table.catalog().create_namespace(identifier[0])
            table.catalog().rename_table(table.open().name(), identifier)
            table.open = lambda: table.catalog().load_table(identifier)
            self.catalog = table.uri

    def run(self, script, *flags, **options):
        return self.lakepack("sql", script, "--catalog", self.catalog, *flags, **options)

    def rows(self, script, *flags):
        """Those of the last statement."""
        last = self.run(script, *flags)["statements"][-1]
        return [dict(zip(last["columns"], row, strict=True)) for row in last["rows"]]

    def one(self, script, *flags):
        (row,) = self.rows(script, *flags)
        return row

    def error(self, script, expect, *flags):
        return self.run(script, *flags, expect=expect)["error"]["message"]

    def assert_intact(self, files):
        assert_same_rows(self.table.read(), self.batches)
        assert len(self.table.paths()) == files

    def orphan(self, name, days):
        path = self.table.path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"x" * 1024)
        age(path, days)
        return path
