"""Bounds and counts that would hide rows if they were wrong: in the file, and in the table."""

import json
import math
import struct

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import EqualTo, IsNaN

from e2e.parquet.samples import event_batches, mixed_batches, random_hex
from support.parquet_file import ParquetFile
from support.rows import assert_same_rows

NAN, INFINITY = math.nan, math.inf
both_formats = pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def table_statistics(table, column):
    """The lower bound, upper bound and null count that the table records for its one file."""
    if table.format == "delta":
        (add,) = [a["add"] for a in table.actions(table.version()) if "add" in a]
        stats = json.loads(add["stats"], parse_constant=refuse)
        return [stats.get(key, {}).get(column) for key in ("minValues", "maxValues", "nullCount")]
    (file,) = table.data_files()
    field = table.open().schema().find_field(column)
    bounds = [(side or {}).get(field.field_id) for side in (file.lower_bounds, file.upper_bounds)]
    values = [None if b is None else from_bytes(field.field_type, b) for b in bounds]
    return [*values, (file.null_value_counts or {}).get(field.field_id)]


def assert_filters_find(table, outputs, batches, column, value, literal):
    """Through the table's statistics, and through the row groups' alone."""
    matches = pc.field(column) == value
    expected = pa.concat_tables(batches).filter(matches)
    assert expected.num_rows > 0
    assert_same_rows(table.read(f"{column} = {literal}"), expected)
    assert_same_rows([pq.read_table(path, filters=matches) for path in outputs.paths], expected)


def test_outputs_have_statistics_and_a_page_index(table_of, compact):
    batches = [batch.drop_columns(["float", "double"]) for batch in mixed_batches()]
    for chunk in compact(table_of(batches)).chunks():
        statistics = chunk.meta.statistics
        assert None not in (statistics.min_value, statistics.max_value, statistics.null_count)
        assert chunk.entry.offset_index_offset and chunk.entry.column_index_offset


def add_a_file_without_statistics(table, batches, **options):
    for n, batch in enumerate(batches):
        table.add_files([batch], write_statistics=n != 1, **options)


def add_a_row_group_without_statistics(table, batches, **options):
    path = table.write_file(pa.concat_tables(batches), row_group_size=len(batches[0]), **options)
    file = ParquetFile(path)
    _, (chunk,), _ = file.groups
    for holder in (chunk.meta, *(page.details for page in chunk.pages)):
        holder.statistics = None
    file.save_pages()
    table.register(path)


@both_formats
@pytest.mark.parametrize("add", [add_a_file_without_statistics, add_a_row_group_without_statistics])
def test_an_input_without_statistics_is_not_taken_for_empty(new_table, compact, kind, add):
    random = np.random.default_rng(6)
    filler = [f"m{text}" for text in random_hex(random, 20_000, 16).to_pylist()]
    batches = [pa.table({"s": [*filler, *more]}) for more in ("bcd", ["zzz", "a", None], "efg")]
    table = new_table(kind).create(batches[0].schema)
    add(table, batches, use_dictionary=False, compression="zstd")

    outputs = compact(table, dry_run_first=True)

    low, high, nulls = table_statistics(table, "s")
    assert low is None or low <= "a"
    assert high is None or high >= "zzz"
    assert nulls in (None, 1)
    assert table.read("s is null").num_rows == 1
    for value in ("a", "zzz"):
        assert_filters_find(table, outputs, batches, "s", value, f"'{value}'")


@pytest.mark.parametrize(
    "writer", ["parquet-mr version 1.7.0 (build abcd)", "parquet-cpp version 1.2.0"]
)
def test_bounds_from_writers_known_to_get_them_wrong_are_not_carried_over(
    new_table, compact, writer
):
    """They compared bytes as signed, which puts "é" below "a"."""
    random = np.random.default_rng(7)
    filler = [f"m{text}" for text in random_hex(random, 19_000, 16).to_pylist()]
    batch = pa.table({"s": ["a", "é", *filler]})
    table = new_table("delta").create(batch.schema)
    file = ParquetFile(table.write_file(batch, use_dictionary=False, compression="zstd"))
    (chunk,) = file.chunks()
    for statistics in (chunk.meta.statistics, *(page.details.statistics for page in chunk.pages)):
        statistics.min, statistics.max = "é".encode(), b"n"
        statistics.min_value = statistics.max_value = None
    file.footer.created_by, file.footer.column_orders = writer, None
    file.save_pages()
    table.register(file.path)
    outputs = compact(table)
    for value in ("a", "é"):
        assert_filters_find(table, outputs, [batch], "s", value, f"'{value}'")


def rows_equal_to(table, value):
    if table.format == "delta":
        return table.read("isnan(x)" if math.isnan(value) else f"x = cast('{value}' as double)")
    return table.read(IsNaN("x") if math.isnan(value) else EqualTo("x", value))


@both_formats
@pytest.mark.parametrize("dictionary", [True, False])
def test_nan_infinities_and_zeros_keep_their_bits(table_of, compact, kind, dictionary):
    (odd_nan,) = struct.unpack(">d", bytes.fromhex("fff8000000000123"))
    columns = ([NAN, 1.5, INFINITY, -INFINITY, 0.0, -0.0, None], [NAN, odd_nan], [-0.0, 0.0])
    batches = [pa.table({"x": values}) for values in columns]
    table = table_of(batches, kind, use_dictionary=dictionary)

    outputs = compact(table, dry_run_first=True)

    assert_same_rows(outputs.rows(), batches)
    assert_filters_find(table, outputs, batches, "x", 1.5, "1.5")
    for value, count in [(NAN, 3), (INFINITY, 1), (-INFINITY, 1), (0.0, 4), (-0.0, 4)]:
        assert rows_equal_to(table, value).num_rows == count, value
    assert table.read("x < -1.0").num_rows >= 1
    assert table.read("x > 2.0").num_rows >= 1
    low, high, nulls = table_statistics(table, "x")
    assert nulls == 1
    if kind == "delta":
        assert not isinstance(low, int | float) and not isinstance(high, int | float)
    else:
        assert (low, high) == (-INFINITY, INFINITY)
        assert table.data_files()[0].nan_value_counts[1] == 3


@both_formats
def test_nan_in_a_large_page_whose_bounds_are_finite(table_of, compact, kind):
    values = np.random.default_rng(8).random(20_000)
    values[777] = NAN
    table = table_of([pa.table({"x": values})] * 2, kind, use_dictionary=False, compression="zstd")
    compact(table)
    if kind == "delta":
        # Spark sorts NaN above every number.
        assert not isinstance(table_statistics(table, "x")[1], int | float)
    else:
        assert (table.data_files()[0].nan_value_counts or {}).get(1) in (None, 2)
        assert table.read("x is nan").num_rows == 2


@both_formats
def test_a_column_of_nan_alone_has_no_bounds(table_of, compact, kind):
    table = table_of([pa.table({"x": [NAN, NAN]})] * 2, kind)
    (chunk,) = compact(table).chunks()
    assert (chunk.meta.statistics.min_value, chunk.meta.statistics.max_value) == (None, None)
    assert table_statistics(table, "x") == [None, None, 0]


@both_formats
def test_spark_finds_every_special_float(spark, table_of, lakepack, kind):
    columns = ([NAN, 1.5, INFINITY, -INFINITY, 0.0, -0.0], [NAN] * 3)
    table = table_of([pa.table({"x": values}) for values in columns], kind)
    lakepack("optimize", table, "--all")
    counts = {"'NaN'": 4, "1.5": 1, "'Infinity'": 1, "'-Infinity'": 1, "'0.0'": 2, "'-0.0'": 2}
    for literal, count in counts.items():
        assert spark.read(table, f"x = double({literal})").num_rows == count


def awkward_strings():
    """A multi-byte character, or the last one there is, at every place where a bound is cut."""
    cuts = [cut + shift for cut in (16, 32, 64, 256) for shift in (-2, -1, 0)]
    columns = {f"cut_{n}": "a" * n + "日" * 40 for n in cuts}
    columns |= {"last": "\U0010ffff" * 100, "before_surrogates": "\ud7ff" * 100}
    return columns | {"longer_when_raised": "\x7f" * 100, "huge": "é" * 5000}


@both_formats
def test_shortened_bounds_still_enclose_the_values(table_of, compact, kind):
    prefixes = awkward_strings() | {"bytes": b"\xff" * 300, "bytes_carry": b"\x01" + b"\xff" * 299}
    batches = [
        pa.table({name: [value + value[-1:] * n] for name, value in prefixes.items()})
        for n in range(3)
    ]
    table = table_of(batches, kind)

    outputs = compact(table, dry_run_first=True)

    for name in prefixes:
        smallest, largest = batches[0][name][0].as_py(), batches[-1][name][0].as_py()
        low, high, _ = table_statistics(table, name)
        assert low is None or low <= smallest, name
        assert high is None or high >= largest, name
        if isinstance(largest, str):
            assert_filters_find(table, outputs, batches, name, largest, f"'{largest}'")


@pytest.mark.parametrize("step", [1, -1])
def test_the_page_index_knows_when_sorted_inputs_are_no_longer_sorted(table_of, compact, step):
    first, second = (batch[::step] for batch in event_batches(files=2, rows=40_000))
    options = {"write_page_index": True, "use_dictionary": False, "compression": "zstd"}
    order = [pq.SortingColumn(0, descending=step < 0)]
    outputs = compact(table_of([second, first, second], sorting_columns=order, **options))
    (file,), (chunk,) = outputs.files, outputs.chunks("id")
    index = file.read(
        "ColumnIndex", chunk.entry.column_index_offset, chunk.entry.column_index_length
    )
    assert index.boundary_order == 0
    assert file.footer.row_groups[0].sorting_columns is None
