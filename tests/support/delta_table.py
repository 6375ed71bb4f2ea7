"""Delta tables, through deltalake."""

import json
import time
from pathlib import Path
from urllib.parse import quote, unquote

import deltalake
import pyarrow as pa

from support.table import LiveFile, Table, row_count


class DeltaTable(Table):
    format = kind = "delta"
    commit_pattern = r"/_delta_log/\d{20}\.json$"

    def __init__(self, root):
        self.root = self.path = Path(root)
        self.log = self.path / "_delta_log"

    def create(self, schema, partition_by=(), properties=None):
        deltalake.DeltaTable.create(
            self.path,
            schema,
            partition_by=list(partition_by),
            configuration=properties,
            raise_if_key_not_exists=False,
        )
        return self

    def open(self, version=None):
        return deltalake.DeltaTable(self.path, version=version)

    def append(self, rows, **options):
        deltalake.write_deltalake(self.path, rows, mode="append", **options)

    def register(self, *paths, partition=None):
        values = {k: None if v is None else str(v) for k, v in (partition or {}).items()}
        self.commit(*({"add": self.add_action(path, values)} for path in paths))

    def add_action(self, path, partition_values=None):
        return {
            "path": quote(str(path.relative_to(self.path)), safe="/="),
            "partitionValues": partition_values or {},
            "size": path.stat().st_size,
            "modificationTime": int(time.time() * 1000),
            "dataChange": True,
            "stats": json.dumps({"numRecords": row_count(path)}),
        }

    def commit_path(self, version):
        return self.log / f"{version:020}.json"

    def checkpoint_path(self, version):
        return self.log / f"{version:020}.checkpoint.parquet"

    def commit(self, *actions):
        """Writes the next log entry from plain actions, for what the library will not write."""
        self.log.mkdir(parents=True, exist_ok=True)
        version = max((int(p.name[:20]) for p in self.log.glob("[0-9]*")), default=-1) + 1
        with self.commit_path(version).open("x") as entry:
            entry.writelines(json.dumps(action) + "\n" for action in actions)

    def actions(self, version):
        """One log entry's actions."""
        lines = self.commit_path(version).read_text().split("\n")
        return [json.loads(line) for line in lines if line]

    def files(self):
        table = self.open()
        columns = table.metadata().partition_columns
        return [
            LiveFile(
                self.path / unquote(add["path"]).removeprefix("file://"),
                add["size_bytes"],
                add["num_records"],
                tuple(add["partition"][column] for column in columns),
            )
            for add in pa.table(table.get_add_actions()).to_pylist()
        ]

    def read(self, where=None, version=None):
        return pa.table(self.open(version).scan(predicate=where))

    def version(self):
        return self.open().version()

    def as_stored(self, rows):
        partition_columns = self.open().metadata().partition_columns
        return rows.select([name for name in rows.column_names if name not in partition_columns])
