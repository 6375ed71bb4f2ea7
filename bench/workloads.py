"""The standard workloads: how many files, how large, and how they were written."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from bench.events import REPETITIVE_LEAVES, Events
from bench.settings import Settings
from bench.shapes import Documents, LineItems, Narrow, Shape

FIRST_DAY = dt.date(2026, 10, 1)
# At any scale, a partition has enough files for every contestant to merge them.
FEWEST_FILES_A_DAY = 5


@dataclass(frozen=True)
class WrittenFile:
    path: Path
    day: dt.date
    rows: pa.Table


@dataclass(frozen=True)
class Workload:
    name: str
    files: int
    rows_per_file: int
    files_per_commit: int
    days: int = 4
    codec: Literal["zstd", "snappy"] = "zstd"
    # pyarrow keeps a dictionary even for unique values; parquet-java gives it up.
    dictionary_for_all: bool = True
    rows: type[Events | Shape] = Events

    def commits(
        self, settings: Settings, folder: Path, store_day: bool
    ) -> Iterator[list[WrittenFile]]:
        """Writes the data files, and yields those of each commit."""
        source = self.rows(settings.seed)
        per_day = max(FEWEST_FILES_A_DAY, round(self.files * settings.scale / self.days))
        days = [FIRST_DAY + dt.timedelta(n) for n in range(self.days)]
        commit = []
        for number, (day, slot) in enumerate(product(days, range(per_day)), start=1):
            rows = source.take(self.rows_per_file, day, slot, per_day)
            path = folder / f"day={day}" / f"{number:06}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(
                rows if store_day else rows.drop_columns("day"),
                path,
                compression=self.codec,
                use_dictionary=self.dictionary_for_all or REPETITIVE_LEAVES,
                store_schema=False,
            )
            commit.append(WrittenFile(path, day, rows))
            if len(commit) == self.files_per_commit or number == per_day * self.days:
                yield commit
                commit = []


STREAM = Workload("stream", files=10_000, rows_per_file=2_200, files_per_commit=100)
STREAM_JAVA = replace(STREAM, name="stream-java", codec="snappy", dictionary_for_all=False)
BATCH = Workload("batch", files=200, rows_per_file=100_000, files_per_commit=10)
LINEITEM = Workload("lineitem", 2_000, rows_per_file=5_000, files_per_commit=100, rows=LineItems)
NARROW = Workload("narrow", 400, rows_per_file=2_000, files_per_commit=100, rows=Narrow)
TEXT = Workload("text", 1_000, rows_per_file=300, files_per_commit=100, rows=Documents)
