import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import orc

from e2e.formats.helpers import written_by


def as_orc(rows, **options):
    return written_by(lambda file: orc.write_table(pa.table(rows), file, **options))


def numbered(n):
    moment = datetime.datetime(1960 + 10 * n, 1, 1, 0, 0, 0, 999999)
    return {
        "id": [10 * n, 10 * n + 5, None],
        "tiny": pa.array([n, n, n], pa.int8()),
        "score": [n + 0.25, n + 0.5, None],
        "name": [f"é{n}", f"é{n}z", None],
        "price": pa.array([Decimal(n), Decimal(f"{n}.75"), None], pa.decimal128(9, 2)),
        "day": [moment.date()] * 3,
        "seen": pa.array([moment] * 3, pa.timestamp("ns")),
        "device": [{"cores": n}] * 3,
        "tags": [["a"], [], None],
        "counts": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int32())),
    }


@pytest.mark.parametrize("codec", ["uncompressed", "zlib", "snappy", "lz4", "zstd"])
def test_the_schema_and_count_come_from_the_footer(dataset, codec):
    found = dataset({"a.orc": as_orc(numbered(1), compression=codec)})
    assert found.rows == 3
    assert found.types == [
        ("id", "long"),
        ("tiny", "byte"),
        ("score", "double"),
        ("name", "string"),
        ("price", "decimal(9,2)"),
        ("day", "date"),
        ("seen", "timestamp_ns"),
        ("device", "struct<cores: long>"),
        ("tags", "list<string>"),
        ("counts", "map<string, int>"),
    ]


def test_bounds_skip_files_and_never_one_that_matches(dataset):
    found = dataset({f"{n}.orc": as_orc(numbered(n)) for n in range(3)})
    for where, expected in {
        "id = 15": ["1"],
        "id = 16": [],
        "tiny > 1": ["2"],
        "tiny is null": [],
        "score <= 0.25": ["0"],
        "name = 'é2z'": ["2"],
        "price = 1.75": ["1"],
        "day = '1960-01-01'": ["0"],
        "seen = '1960-01-01 00:00:00.999999'": ["0"],
        "seen = '1980-01-01 00:00:00.999999'": ["2"],
        "device.cores = 1": ["1"],
    }.items():
        assert found.matching(where) == expected, where


def test_a_nan_leaves_a_column_without_bounds(dataset):
    found = dataset({"nan.orc": as_orc({"x": [float("nan"), 5.0]}), "b.orc": as_orc({"x": [1.0]})})
    assert found.matching("x = 5") == ["nan"]


def test_ten_thousand_columns(dataset):
    columns = {f"c{n}": [n] for n in range(10_000)}
    found = dataset({"a.orc": as_orc(columns, compression="zlib", batch_size=1)})
    assert found.types == [(f"c{n}", "long") for n in range(10_000)]


def test_files_that_are_cut_short_or_foreign_are_reported(dataset):
    whole = as_orc({"id": range(100)})
    found = dataset({"a.orc": whole, "half.orc": whole[:-20], "text.orc": "id\n1\n"})
    assert found.rows == 100
    assert "no footer" in found.reasons["half.orc"]
    assert "not ORC" in found.reasons["text.orc"]
