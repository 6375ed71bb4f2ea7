"""Rows and tables for the command line's tests."""

import random
from collections import Counter

import pyarrow as pa

KB = 1024
SCHEMA = pa.schema([("id", pa.int64()), ("day", pa.int32()), ("note", pa.string())])


def events(first, count, day=1, note=None):
    """Rows whose notes are about 50 bytes that do not compress, unless one is given."""
    ids = range(first, first + count)
    chance = random.Random(first)
    notes = [note or chance.randbytes(50).hex() for _ in ids]
    return pa.table([list(ids), [day] * count, notes], schema=SCHEMA)


def batches(files, rows=10, first=0, **columns):
    return [events(first + i * rows, rows, **columns) for i in range(files)]


def add_day(table, day, files, rows=10):
    parts = batches(files, rows, first=day * 1_000_000, day=day)
    return table.add_files(parts, partition={"day": day}, compression="zstd")


def files_by_day(table):
    return dict(Counter(file.partition[0] for file in table.files()))


def sizes(table):
    return sorted(file.size for file in table.files())


def data_on_disk(table):
    """Every data file in the table's folder, live or not."""
    return {path for path in table.path.rglob("*.parquet") if "_delta_log" not in path.parts}


def drop_day(table, day):
    """Another writer removes a partition's files."""
    table.open().delete(f"day = {day}")


def as_path(location):
    return location.removeprefix("file://")
