"""Counts and sizes beyond 16 and 32 bits, from inputs that compress to nearly nothing."""

import shutil

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.rows import assert_same_rows

pytestmark = pytest.mark.slow

LARGEST_PAGE = 64 * 2**20
PAGE_ROWS = 20_000


def add_copies(table, rows, count, **options):
    paths = [table.write_file(rows, compression="zstd", **options)]
    paths += [shutil.copy(paths[0], table.new_data_path()) for _ in range(count - 1)]
    table.register(*paths)


def test_tiny_strings_and_then_gigabytes_of_long_ones(table_of, compact):
    tiny = pa.table({"s": ["a", "b"] * 50_000})
    table = table_of([tiny], compression="zstd", use_dictionary=False)
    long = pa.table({"s": [f"{n:04}" * 50_000 for n in range(200)]})
    add_copies(table, long, 60, use_dictionary=False, write_batch_size=4)

    outputs = compact(table, check_values=False)

    pages = [page for chunk in outputs.chunks() for page in chunk.pages]
    assert max(page.header.uncompressed_page_size for page in pages) <= LARGEST_PAGE
    assert max(page.details.num_values for page in pages) <= PAGE_ROWS
    query = "select hash(s), strlen(s), count(*) * ? from {} group by 1, 2"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as engine:
        engine.register("tiny", tiny).register("long", long)
        expected = engine.execute(query.format("tiny"), [1]).fetchall()
        expected += engine.execute(query.format("long"), [60]).fetchall()
        actual = engine.execute(query.format("read_parquet(?)"), [1, list(map(str, outputs.paths))])
        assert sorted(actual.fetchall()) == sorted(expected)


def test_more_null_elements_than_32_bits_can_count(new_table, compact):
    length, rows, files = 1_000_000, 10, 220
    offsets = np.arange(rows + 1, dtype=np.int32) * length
    batch = pa.table({"l": pa.ListArray.from_arrays(offsets, pa.nulls(rows * length, pa.bool_()))})
    table = new_table("delta").create(batch.schema)
    add_copies(table, batch, files)

    outputs = compact(table, check_values=False)

    chunks = outputs.chunks()
    assert sum(chunk.meta.num_values for chunk in chunks) == length * rows * files > 2**31
    assert all(
        chunk.meta.statistics.null_count in (None, chunk.meta.num_values) for chunk in chunks
    )
    assert max(page.details.num_values for c in chunks for page in c.data_pages) <= length * rows
    assert sum(file.footer.num_rows for file in outputs.files) == rows * files
    # Reading them all would take a minute; the pages' counts were checked above.
    reader = pq.ParquetFile(outputs.paths[-1])
    for group in (0, reader.num_row_groups - 1):
        read = next(reader.iter_batches(batch_size=2, row_groups=[group]))["l"]
        assert read.equals(batch["l"].chunk(0)[: len(read)])


@pytest.mark.parametrize("row_group_size", [2**27, 1])
@pytest.mark.parametrize("route", ["splice"])
def test_more_row_groups_than_16_bits_can_count(table_of, compact, row_group_size):
    batch = pa.table({"id": np.arange(40_000)})
    properties = {"write.parquet.row-group-size-bytes": str(row_group_size)}
    table = table_of([batch], "iceberg-hint", properties, row_group_size=1, use_dictionary=False)
    outputs = compact(table, check_values=False)
    groups = max(len(file.groups) for file in outputs.files)
    assert groups > 2**15 if row_group_size == 1 else len(outputs.chunks()) == 1
    assert_same_rows(outputs.rows(), batch)


@pytest.mark.parametrize("route", ["decode"])
def test_one_row_with_more_distinct_values_than_a_dictionary_holds(table_of, compact):
    values = np.arange(2**24 + 1000, dtype=np.int32)
    batch = pa.table({"l": pa.ListArray.from_arrays([0, len(values)], values)})
    table = table_of([batch], use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")
    (output,) = compact(table, "--memory", "2GB", check_values=False).rows()
    assert output["l"].equals(batch["l"])
