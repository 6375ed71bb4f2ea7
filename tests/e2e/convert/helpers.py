"""Folders that pyarrow writes, at the place where a table's readers will look."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

each_format = pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
ALL_ORPHANS = ("--orphan-age", "0s", "--force", "--yes")

# The name of a folder, and the value that it spells.
PLACES = {"oslo": "oslo", "a%20b%2F%C3%A9%25": "a b/é%", "__HIVE_DEFAULT_PARTITION__": None}


def write(folder, name, rows, **options):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.table(rows), path, **options)
    return path


def events(number):
    ids = [10 * number + n for n in range(3)]
    moment = datetime.datetime(2026, 1, 1 + number, 12, 0, 0, 123456, datetime.UTC)
    return pa.table(
        {
            "id": ids,
            "name": [f"row {ids[0]}", "", None],
            "small": pa.array([-128, 127, None], pa.int8()),
            "score": [-0.0, number + 0.5, None],
            "price": pa.array([Decimal(number), Decimal("-1.25"), None], pa.decimal128(9, 2)),
            "seen": pa.array([moment, None, moment], pa.timestamp("us", "UTC")),
            "tags": [["a", None], [], None],
            "device": [{"os": "linux", "cores": number}, {"os": None, "cores": 0}, None],
            "counts": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int64())),
        }
    )


def fill(folder):
    """Twelve files under day= and place=. Returns their rows, partition columns included."""
    written = []
    for day in (datetime.date(2026, 1, 1), datetime.date(2026, 1, 2)):
        for spelled, place in PLACES.items():
            for part in range(2):
                rows = events(len(written))
                write(folder, f"day={day}/place={spelled}/part-{part}.parquet", rows)
                rows = rows.append_column("day", pa.array([day] * 3))
                written.append(rows.append_column("place", pa.array([place] * 3, pa.string())))
    (folder / "_SUCCESS").touch()
    return written


def convert(lakepack, table, *args, **options):
    return lakepack("convert", table.path, "--to", table.format, *args, **options)
