"""One interface over the tables that other engines write and read for us."""

import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from support import folders


@dataclass(frozen=True)
class LiveFile:
    path: Path
    size: int
    rows: int | None
    partition: tuple


def row_count(path):
    """From the row groups: some writers leave the footer's own count at zero."""
    footer = pq.read_metadata(path)
    return sum(footer.row_group(n).num_rows for n in range(footer.num_row_groups))


class Table(ABC):
    """A table that lies wholly under `root`, its catalog included. Nothing is cached."""

    format: str  # "delta" or "iceberg"
    kind: str  # its key in tables.KINDS
    commit_pattern: str  # matches the object that each commit creates
    root: Path
    path: Path  # the table's own folder

    @property
    def arguments(self):
        """How the command line names the table."""
        return [str(self.path)]

    @abstractmethod
    def create(self, schema, partition_by=(), properties=None):
        """Creates the table from an Arrow schema, and returns self."""

    @abstractmethod
    def open(self):
        """The library's own table object, at the newest version."""

    @abstractmethod
    def append(self, rows):
        """Appends an Arrow table through the library's writer, in one commit."""

    @abstractmethod
    def register(self, *paths, partition=None):
        """Commits Parquet files as they are, with no statistics but their row counts.

        `partition` maps each partition field's name to the files' value.
        """

    @abstractmethod
    def files(self):
        """The live data files, as LiveFile."""

    @abstractmethod
    def read(self, where=None, version=None):
        """The rows, as an Arrow table. `where` is SQL, and lets the library skip files."""

    @abstractmethod
    def version(self):
        """The Delta version, or the current Iceberg snapshot id."""

    @abstractmethod
    def as_stored(self, rows):
        """`rows` as a data file holds them: with field ids, or without partition columns."""

    def paths(self):
        return sorted(file.path for file in self.files())

    def new_data_path(self):
        folder = self.path / "data"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{uuid.uuid4()}.parquet"

    def write_file(self, rows, **options):
        """Writes an uncommitted data file with pyarrow's `options`, and returns its path."""
        path = self.new_data_path()
        pq.write_table(self.as_stored(rows), path, **{"store_schema": False, **options})
        return path

    def add_files(self, batches, partition=None, **options):
        """Writes a file for each batch, and commits them at once: far quicker than appends."""
        paths = [self.write_file(rows, **options) for rows in batches]
        self.register(*paths, partition=partition)
        return paths

    def snapshot(self):
        return folders.snapshot(self.root)

    def restore(self, saved):
        folders.restore(self.root, saved)

    def unchanged(self):
        return folders.unchanged(self.root)
