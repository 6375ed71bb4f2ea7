"""The metrics of new files, on which readers skip them."""

import math
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.expressions import EqualTo, IsNaN

from e2e.iceberg import layout
from e2e.iceberg.samples import SCHEMA, rows_with
from support.rows import assert_same_rows


@pytest.fixture
def compacted(lakepack, new_table):
    """Merges files of the given columns, and returns the table and its one entry."""

    def make(*files, properties=None):
        files = [pa.table(columns) for columns in files]
        table = new_table("iceberg-hint").create(files[0].schema, properties=properties)
        table.add_files(files)
        lakepack("optimize", table, "--all")
        assert_same_rows(table.read(), files)
        [entry] = layout.live_data(table)
        return table, entry

    return make


def bounds(entry, field_id=1):
    return tuple(
        layout.metric(entry, f"{side}_bounds").get(field_id) for side in ("lower", "upper")
    )


def test_a_file_without_statistics_still_counts_towards_the_bounds(lakepack, new_table):
    table = new_table("iceberg-hint").create(pa.schema([("s", pa.string())]))
    table.append(pa.table({"s": ["b", "c"]}))
    table.add_files([pa.table({"s": ["zebra", None, "a"]})], write_statistics=False)
    lakepack("optimize", table, "--all")
    [entry] = layout.live_data(table)
    assert bounds(entry) == (b"a", b"zebra")
    assert layout.metric(entry, "null_value_counts") == {1: 1}
    assert layout.metric(entry, "value_counts") == {1: 5}
    assert table.read("s = 'zebra'").num_rows == table.read("s is null").num_rows == 1


def test_nan_is_counted_and_bounds_nothing(compacted):
    nan, inf = math.nan, math.inf
    table, entry = compacted(
        {"x": [nan, 1.5, inf, -inf], "zeros": [0.0, -0.0, 0.0, None], "nans": [nan] * 4},
        {"x": [nan, nan], "zeros": [nan, 0.0], "nans": [nan, None]},
    )
    assert bounds(entry, 1) == (struct.pack("<d", -inf), struct.pack("<d", inf))
    assert bounds(entry, 2) == (struct.pack("<d", -0.0), struct.pack("<d", 0.0))
    assert bounds(entry, 3) == (None, None)
    assert layout.metric(entry, "nan_value_counts") == {1: 3, 2: 1, 3: 5}
    filters = [(EqualTo("x", value), 1) for value in (1.5, inf, -inf)]
    for where, count in [*filters, (EqualTo("zeros", 0.0), 4), (IsNaN("x"), 3), (IsNaN("nans"), 5)]:
        assert table.read(where).num_rows == count


@pytest.mark.parametrize(
    ("value", "lower", "upper"),
    [
        ("é" * 20, "é" * 16, "é" * 15 + "ê"),
        ("a" * 16, "a" * 16, "a" * 16),
        ("a" * 15 + "\ud7ff!", "a" * 15 + "\ud7ff", "a" * 15 + "\ue000"),
        ("a" + "\U0010ffff" * 20, "a" + "\U0010ffff" * 15, "b"),
        ("\U0010ffff" * 20, "\U0010ffff" * 16, None),
        (b"\x01" + b"\xff" * 20, b"\x01" + b"\xff" * 15, b"\x02"),
        (b"\xff" * 20, b"\xff" * 16, None),
    ],
    ids=range(7),
)
def test_shortened_bounds_still_enclose_the_value(compacted, value, lower, upper):
    table, entry = compacted({"v": [value]}, {"v": [value]})
    assert bounds(entry) == tuple(b.encode() if isinstance(b, str) else b for b in (lower, upper))
    assert table.read(EqualTo("v", value)).num_rows == 2


def test_decimal_and_long_bounds_are_exact(compacted):
    most = Decimal("9" * 32 + "." + "9" * 6)
    table, entry = compacted(
        {"d": pa.array([most], pa.decimal128(38, 6)), "n": [2**53 + 1]},
        {"d": pa.array([most.copy_negate()], pa.decimal128(38, 6)), "n": [-(2**63)]},
    )
    assert bounds(entry, 1) == tuple(n.to_bytes(16, signed=True) for n in (1 - 10**38, 10**38 - 1))
    assert bounds(entry, 2) == (struct.pack("<q", -(2**63)), struct.pack("<q", 2**53 + 1))
    assert table.read(EqualTo("d", most)).num_rows == table.read(f"n = {2**53 + 1}").num_rows == 1


def test_metrics_modes_are_honoured(compacted):
    text = "abcdefghijklmnopqrstuvwxyz"
    row = {name: [text] for name in "abcd"} | {"s": [{"e": text}], "l": [[text]]}
    modes = {"a": "none", "b": "FULL", "s.e": "truncate(2)", "d": "nonsense", "l.element": "full"}
    properties = {f"write.metadata.metrics.column.{name}": mode for name, mode in modes.items()}
    _, entry = compacted(
        row, row, properties=properties | {"write.metadata.metrics.default": "counts"}
    )
    assert layout.metric(entry, "value_counts") == {2: 2, 3: 2, 4: 2, 7: 2}
    assert layout.metric(entry, "upper_bounds") == {2: text.encode(), 7: b"ac"}
    assert layout.metric(entry, "column_sizes").keys() == {2, 3, 4, 7, 8}


def test_metrics_are_inferred_for_the_first_hundred_columns(compacted):
    row = {f"c{number}": [number] for number in range(1, 104)}
    _, entry = compacted(row, row, properties={"write.metadata.metrics.column.c103": "full"})
    assert layout.metric(entry, "lower_bounds").keys() == {*range(1, 101), 103}


def test_each_output_is_described_as_it_is(lakepack, new_table):
    properties = {"write.target-file-size-bytes": "300000"}
    properties["write.parquet.row-group-size-bytes"] = "80000"
    table = new_table("iceberg-hint").create(SCHEMA, properties=properties)
    noise = random.Random(1)
    rows = [rows_with(noise.getrandbits(62) for _ in range(1500)) for _ in range(24)]
    table.add_files(rows, compression="zstd")

    lakepack("optimize", table)

    layout.check_our_snapshot(table)
    outputs = layout.live_data(table)
    assert len(outputs) > 1 and all(len(entry["split_offsets"]) > 1 for entry in outputs)
    assert_same_rows(table.read(), rows)


def test_files_are_skipped_by_the_bounds_that_others_wrote(lakepack, new_table):
    table = new_table("iceberg-hint").create(SCHEMA)
    for first in (0, 10, 20):
        table.append(rows_with(range(first, first + 10)))
    for where, count in {"id = 15": 1, "id >= 15": 2, "note = 'z'": 0, "region is null": 0}.items():
        assert lakepack("files", table, "--where", where)["file_count"] == count, where
