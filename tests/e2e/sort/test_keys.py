"""Every orderable type keeps its order, in both directions and on curves."""

import datetime as dt
import math
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from e2e.sort.ordering import Key, assert_in_order, fill, numbered, rewrite, sort_flags
from support.rows import assert_same_rows

MAGNITUDES = [0.0, 5e-324, 1.0, math.nextafter(1.0, 2.0), 1e300, math.inf]
NANS = [math.nan, -math.nan]
WIDE = Decimal("9" * 28 + "." + "9" * 10)
PREFIX = "p" * 300
EDGES = {
    "double": pa.array([sign * size for size in MAGNITUDES for sign in (1, -1)] + NANS),
    "float": pa.array([-math.inf, -1.5, -0.0, 0.0, 1e-45, 1.5, math.nan], pa.float32()),
    "int": pa.array([-(2**31), -256, -1, 0, 1, 255, 256, 2**31 - 1], pa.int32()),
    "long": pa.array([-(2**63), -(2**32), -1, 0, 1, 2**32, 2**63 - 2, 2**63 - 1]),
    "short_decimal": pa.array(map(Decimal, ["-999.99", "-0.01", "0", "2.56"]), pa.decimal128(5, 2)),
    "wide_decimal": pa.array(
        [WIDE.copy_negate(), Decimal("-1e-10"), 0, Decimal("1e-10"), Decimal(2**31), WIDE],
        pa.decimal128(38, 10),
    ),
    "day": pa.array([-719_162, -1, 0, 1, 2_932_896], pa.date32()),
    "clock": pa.array([0, 1, 86_399_999_999], pa.time64("us")),
    "zoneless": pa.array([-(2**55), -1, 0, 1, 2**57], pa.timestamp("us")),
    "flag": pa.array([False, True]),
    "text": pa.array(
        ["", "\0", "a", "a\0", "a\0b", "ab", "é", "\uffff", "😀", PREFIX, PREFIX + "a"]
    ),
    "bytes": pa.array(
        [b"", b"\0", b"\0\0", b"\0\xff", b"\1", b"\x7f", b"\x80", b"\xff", b"\xff\0"]
    ),
    "fixed": pa.array([b"\0\0\0", b"\0\0\1", b"\x7f\xff\xff", b"\x80\0\0"], pa.binary(3)),
}
MANNERS = [(False, False), (True, True), (False, True), (True, False)]


def edge_rows(count=240):
    random = np.random.default_rng(1)
    columns = {
        name: values.take(pa.array(random.integers(len(values), size=count), mask=mask))
        for name, values in EDGES.items()
        for mask in [random.random(count) < 0.15]
    }
    inner = pa.StructArray.from_arrays([columns["text"]], ["leaf"], mask=columns["flag"].is_null())
    columns["deep"] = pa.StructArray.from_arrays([inner], ["inner"], mask=columns["int"].is_null())
    return numbered(pa.table(columns))


@pytest.fixture
def edges(new_table):
    rows = edge_rows()
    return rows, fill(new_table("iceberg-hint"), rows)


@pytest.mark.parametrize("column", [*EDGES, "deep.inner.leaf"])
def test_a_column_sorts_each_way_with_nulls_at_either_end(lakepack, edges, column):
    rows, table = edges
    for descending, nulls_last in MANNERS:
        # The second key shows whether one key's bytes can run into the next one's.
        keys = [Key(column, descending, nulls_last), Key("n", not descending)]
        assert_in_order(rewrite(lakepack, table, *sort_flags(keys), check_values=False), rows, keys)
    assert_same_rows(table.read(), rows)


@pytest.mark.parametrize("curve", ["--zorder", "--hilbert"])
def test_a_curve_through_one_column_is_that_columns_order(lakepack, edges, curve):
    rows, table = edges
    for column in ["double", "wide_decimal", "zoneless", "flag", "bytes"]:
        outputs = rewrite(lakepack, table, curve, column, check_values=False)
        assert_in_order(outputs, rows, [Key(column)])


@pytest.mark.parametrize("curve", ["--zorder", "--hilbert"])
def test_a_curve_through_every_type_keeps_the_rows(lakepack, edges, curve):
    rows, table = edges
    columns = ",".join([*EDGES, "deep.inner.leaf"])
    assert_same_rows(rewrite(lakepack, table, curve, columns, "--verify", dry_run_first=True), rows)


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_int96_sorts_with_microseconds_beyond_the_range_of_nanoseconds(lakepack, new_table, kind):
    instants = [dt.datetime(year, 12, 31, 23, 59, 59, 999_999) for year in (9999, 1, 2263, 1969)]
    column = pa.table({"ts": pa.array([*instants, None], pa.timestamp("us", "UTC"))})
    batches = [numbered(column, first) for first in (0, 5, 10)]
    table = new_table(kind).create(batches[0].schema)
    for batch, legacy in zip(batches, (True, False, True), strict=True):
        table.add_files([batch], use_deprecated_int96_timestamps=legacy)

    outputs = rewrite(lakepack, table, "--sort", "ts", dry_run_first=True)

    assert_same_rows(outputs, batches)
    assert_in_order(outputs, pa.concat_tables(batches), [Key("ts")])


@pytest.mark.parametrize("flags", [["--sort", "n desc"], ["--zorder", "n,k"]])
def test_null_and_empty_stay_apart_at_every_depth(lakepack, new_table, flags):
    shapes = {
        "list": (pa.list_(pa.int32()), [None, [], [None], [1, None, 2]]),
        "struct": (pa.struct({"a": pa.int32(), "b": pa.string()}), [None, {}, {"a": 1, "b": ""}]),
        "map": (pa.map_(pa.string(), pa.int32()), [None, [], [("k", None)], [("k", 1), ("", 2)]]),
    }
    for name, (kind, values) in list(shapes.items()):
        shapes[f"{name}_in_list"] = pa.list_(kind), [None, [], values, *([v] for v in values)]
        shapes[f"{name}_in_struct"] = pa.struct({"v": kind}), [None, *({"v": v} for v in values)]
        entries = ([("k", v)] for v in values)
        shapes[f"{name}_in_map"] = pa.map_(pa.string(), kind), [None, [], *entries]
    columns = {name: pa.array((values * 40)[:100], kind) for name, (kind, values) in shapes.items()}
    rows = numbered(pa.table(columns | {"k": np.arange(100) % 7}))
    table = fill(new_table("delta"), rows)

    assert_same_rows(rewrite(lakepack, table, *flags, dry_run_first=True), rows)


def test_equal_rows_keep_their_order(lakepack, new_table):
    rows = numbered(pa.table({"k": np.random.default_rng(1).integers(5, size=5000)}))
    (output,) = rewrite(lakepack, fill(new_table("delta"), rows, files=1), "--sort", "k")
    assert output.equals(rows.sort_by("k"))


def test_a_key_that_older_files_lack_is_null_in_their_rows(lakepack, new_table):
    old = numbered(pa.table({"a": [3, 1, 2]}))
    new = numbered(pa.table({"a": [5, 4]}), 3).append_column("added", pa.array(["y", "x"]))
    table = new_table("delta").create(new.schema)
    table.add_files([old, new])

    (output,) = rewrite(lakepack, table, "--sort", "added nulls last, a")

    assert output["a"].to_pylist() == [4, 5, 1, 2, 3]
    assert output["added"].to_pylist() == ["x", "y", None, None, None]
