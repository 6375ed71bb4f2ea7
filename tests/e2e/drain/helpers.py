"""Staging areas of every kind, and the rows that land in them."""

import itertools
import json
import uuid

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from support import folders
from support.faults import Faults
from support.program import KILLED
from support.rows import assert_same_rows
from support.tables import KINDS

SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.string()), ("note", pa.string())])
RECEIPT = r"/_lakepack_drain/_receipt-"

# Each kind of staging area and of table, in few pairs. Only one may be in a SQLite catalog.
PAIRS = [
    ("folder", "iceberg-sqlite"),
    ("delta", "iceberg-hint"),
    ("iceberg-sqlite", "delta"),
]


def rows(*ids):
    parts = ["ab"[n % 2] for n in ids]
    return pa.table({"id": list(ids), "part": parts, "note": [f"n{n}" for n in ids]}, SCHEMA)


class Folder:
    """A plain folder, with as much of a table's interface as a staging area needs."""

    format = kind = "folder"

    def __init__(self, root):
        self.root = self.path = root
        self.arguments = [str(root)]

    def create(self, schema=SCHEMA):
        self.schema = schema
        self.root.mkdir(parents=True)
        return self

    def append(self, batch, name=None, **options):
        path = self.root / (name or f"{uuid.uuid4()}.parquet")
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(batch, path, **options)
        return path

    def read(self):
        return ds.dataset(self.root, schema=self.schema).to_table()


class Pair:
    """A staging area and its table, below one folder."""

    def __init__(self, lakepack, root, staging_kind, table_kind):
        self.lakepack = lakepack
        self.root = root
        self.staging = (KINDS | {"folder": Folder})[staging_kind](root / "staging")
        self.table = KINDS[table_kind](root / "main")

    def fill(self, partition_by=("part",)):
        """Row 0 is in the table, and rows 1 to 4 are in two staged files."""
        self.staging.create(SCHEMA)
        self.table.create(SCHEMA, partition_by).append(rows(0))
        self.staging.append(rows(1, 2))
        self.staging.append(rows(3, 4))
        return self

    def drain(self, *args, **options):
        return self.lakepack("drain", self.staging, self.table, *args, **options)

    def receipts(self):
        return [json.loads(path.read_text()) for path in self.receipt_paths()]

    def receipt_paths(self):
        return list((self.staging.path / "_lakepack_drain").glob("_receipt-*"))

    def kill_after_commit(self):
        """Leaves a committed receipt open, with all its files in staging."""
        before = self.table.version()
        faults = Faults()
        rule = faults.before(("list", "get", "stat"), "/staging", times=None)
        rule.run(lambda: self.receipt_paths() and self.table.version() != before and rule.kill())
        self.drain(faults=faults, expect=KILLED)
        assert len(self.receipts()) == 1

    def kill_before_commit(self):
        faults = Faults()
        faults.before("create", "/main/.*" + self.table.commit_pattern[1:]).kill()
        self.drain(faults=faults, expect=KILLED)
        assert len(self.receipts()) == 1

    def assert_drained(self, *ids):
        assert_same_rows(self.table.read(), rows(*ids))
        assert self.staging.read().num_rows == 0
        assert self.receipts() == []

    def unchanged(self):
        return folders.unchanged(self.root)

    def sweep(self, phase, operations=None, pattern=""):
        """Yields faults and a rule for each store call in turn, on the tables as they now are."""
        saved = folders.snapshot(self.root)
        for n in itertools.count(1):
            folders.restore(self.root, saved)
            faults = Faults()
            rule = getattr(faults, phase)(operations, pattern, nth=n, optional=True)
            yield faults, rule
            if not rule.fired:
                assert n > 1
                return
