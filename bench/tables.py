"""A workload as a table, written and listed by other engines, and partitioned by day."""

import datetime as dt
import json
import os
import shutil
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from bench.settings import Settings
from bench.workloads import Workload, WrittenFile

# The engines are imported where they are used, so that no peer's memory includes another's.
if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

FilesByDay = dict[str, list[str]]


class Table(ABC):
    def __init__(self, settings: Settings, workload: Workload) -> None:
        self.settings = settings
        self.workload = workload
        kind = type(self).__name__.lower()
        self.root = settings.data / f"{workload.name}-{kind}-{settings.scale:g}-{settings.seed}"

    @property
    @abstractmethod
    def arguments(self) -> list[str]:
        """How lakepack's command line names the table."""

    @abstractmethod
    def write(self) -> None: ...

    @abstractmethod
    def live_files(self) -> FilesByDay: ...

    @contextmanager
    def fresh(self, amend: Callable[[Self], None] | None = None) -> Iterator[Self]:
        """The table as first written, or as amended, always at `root`: Iceberg records that path.

        Each state is made once and kept, an amended one under the name of its function.
        """
        original = self.root.with_name(f"{self.root.name}.original")
        wanted = self.root.with_name(f"{self.root.name}.{amend.__name__}") if amend else original
        shutil.rmtree(self.root, ignore_errors=True)
        if not original.exists():
            self.root.mkdir()
            self.write()
            self.root.rename(original)
        if amend and not wanted.exists():
            shutil.copytree(original, self.root, copy_function=_link_data_and_copy_the_rest)
            amend(self)
            self.root.rename(wanted)
        shutil.copytree(wanted, self.root, copy_function=_link_data_and_copy_the_rest)
        try:
            yield self
        finally:
            shutil.rmtree(self.root)


def _link_data_and_copy_the_rest(source: str, target: str) -> None:
    if source.endswith(".parquet"):
        os.link(source, target)
    else:
        shutil.copy2(source, target)


class Delta(Table):
    COLUMNS_WITH_STATISTICS = ("event_id", "customer_id", "country", "trace_id", "amount")

    @property
    def arguments(self) -> list[str]:
        return [str(self.root)]

    def write(self) -> None:
        from deltalake import DeltaTable

        schema = pa.schema(field.remove_metadata() for field in self.workload.rows.SCHEMA)
        DeltaTable.create(self.root, schema, partition_by="day")
        # The library's commits slow down as the table grows, so the log is written here.
        commits = self.workload.commits(self.settings, self.root, store_day=False)
        for version, files in enumerate(commits, start=1):
            now = time.time_ns() // 10**6
            info = {"timestamp": now, "operation": "WRITE", "isBlindAppend": True}
            actions = [{"commitInfo": info}, *({"add": self._add(file, now)} for file in files)]
            entry = self.root / "_delta_log" / f"{version:020}.json"
            entry.write_text("".join(f"{json.dumps(action)}\n" for action in actions))
        DeltaTable(self.root).create_checkpoint()

    def _add(self, file: WrittenFile, now: int) -> dict[str, object]:
        names = [name for name in self.COLUMNS_WITH_STATISTICS if name in file.rows.column_names]
        columns = {name: file.rows[name] for name in names}
        statistics = {
            "numRecords": file.rows.num_rows,
            "minValues": {name: pc.min(column).as_py() for name, column in columns.items()},
            "maxValues": {name: pc.max(column).as_py() for name, column in columns.items()},
            "nullCount": {name: column.null_count for name, column in columns.items()},
        }
        return {
            "path": str(file.path.relative_to(self.root)),
            "partitionValues": {"day": str(file.day)},
            "size": file.path.stat().st_size,
            "modificationTime": now,
            "dataChange": True,
            "stats": json.dumps(statistics),
        }

    def live_files(self) -> FilesByDay:
        from deltalake import DeltaTable

        adds = pa.table(DeltaTable(self.root).get_add_actions(flatten=True))
        days = defaultdict(list)
        for add in adds.select(["partition.day", "path"]).sort_by("path").to_pylist():
            days[str(add["partition.day"])].append(str(self.root / unquote(add["path"])))
        return days


class Iceberg(Table):
    CATALOG = "bench"
    NAME = "shop.events"

    @property
    def database(self) -> Path:
        return self.root / "catalog.db"

    @property
    def arguments(self) -> list[str]:
        return [self.NAME, "--catalog", f"sqlite:///{self.database}"]

    def catalog(self) -> "Catalog":
        from pyiceberg.catalog.sql import SqlCatalog

        uri = f"sqlite:///{self.database}"
        return SqlCatalog(self.CATALOG, uri=uri, warehouse=f"file://{self.root}")

    def write(self) -> None:
        from pyiceberg.io.pyarrow import parquet_file_to_data_file, pyarrow_to_schema

        catalog = self.catalog()
        catalog.create_namespace(self.NAME.partition(".")[0])
        properties = {"write.parquet.compression-codec": self.workload.codec}
        schema = pyarrow_to_schema(self.workload.rows.SCHEMA)
        table = catalog.create_table(self.NAME, schema, properties=properties)
        table.update_spec().add_identity("day").commit()
        folder = Path(table.location().removeprefix("file://")) / "data"
        for files in self.workload.commits(self.settings, folder, store_day=True):
            metadata = table.metadata
            with table.transaction() as change, change.update_snapshot().fast_append() as append:
                for file in files:
                    entry = parquet_file_to_data_file(table.io, metadata, f"file://{file.path}")
                    append.append_data_file(entry)

    def live_files(self) -> FilesByDay:
        days = defaultdict(list)
        for task in self.catalog().load_table(self.NAME).scan().plan_files():
            day = dt.date(1970, 1, 1) + dt.timedelta(task.file.partition[0])
            days[str(day)].append(task.file.file_path.removeprefix("file:").removeprefix("//"))
        return days


FORMATS: dict[str, type[Delta | Iceberg]] = {"delta": Delta, "iceberg": Iceberg}
