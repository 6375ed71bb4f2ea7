"""Inputs that mix dictionary and plain chunks, where only Spark shows a wrong page order."""

from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.parquet.samples import draw, random_hex, random_values, with_nulls
from support.rows import assert_same_rows

# A column for each way that three files can have a Dictionary or be Plain.
PATTERNS = ["".join(letters) for letters in product("dp", repeat=3)]
TYPES = {"long": pa.int64(), "string": pa.string()}
VECTORISED = {
    "spark.sql.parquet.enableVectorizedReader": "true",
    "spark.sql.iceberg.vectorization.enabled": "true",
}


def write_mixed(table, rows, **options):
    random = np.random.default_rng(3)
    few = {name: random_values(random, kind, 30) for name, kind in TYPES.items()}
    batches = []
    for _ in range(3):
        columns = {}
        for name, kind in TYPES.items():
            repeating = draw(random, few[name], rows, 0.1)
            distinct = with_nulls(random, random_values(random, kind, rows), 0.1)
            columns |= {f"{pattern}_few_{name}": repeating for pattern in PATTERNS}
            columns |= {f"{pattern}_many_{name}": distinct for pattern in PATTERNS}
        batches.append(pa.table(columns))
    table.create(batches[0].schema)
    for n, batch in enumerate(batches):
        indexed = [name for name in batch.column_names if name[n] == "d"]
        table.add_files([batch], use_dictionary=indexed, compression="zstd", **options)
    return batches


@pytest.mark.threaded
@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_no_indexed_page_follows_a_plain_one(new_table, compact, page_version):
    table = new_table("delta")
    batches = write_mixed(table, 1000, data_page_version=page_version)
    assert_same_rows(compact(table).rows(), batches)


# Tiny pages are coalesced and large ones copied; neither count fills Spark's batches evenly.
@pytest.mark.parametrize(
    ("kind", "rows", "page_version"),
    [("delta", 1000, "1.0"), ("delta", 13_000, "2.0"), ("iceberg-hint", 13_000, "1.0")],
)
@pytest.mark.parametrize("route", ["splice"])
def test_sparks_vectorised_reader_sees_the_same_values(
    spark, new_table, compact, kind, rows, page_version
):
    table = new_table(kind)
    batches = write_mixed(table, rows, data_page_version=page_version)
    outputs = compact(table, check_values=False)
    with spark.settings(VECTORISED):
        actual = spark.read_parquet(*outputs.paths) if kind == "delta" else spark.read(table)
    assert_same_rows(actual, batches)


def test_spark_reads_what_its_own_writers_fell_back_to(spark, new_table, compact):
    """parquet-java abandons a dictionary for PLAIN in v1, and for the delta encodings in v2."""
    table = new_table("delta").create(
        pa.schema({"n": pa.int64(), "s": pa.string(), "b": pa.bool_(), "l": pa.list_(pa.int64())})
    )
    for n, (version, modulus) in enumerate(product(["v1", "v2"], [7, 10**9, 11])):
        value = f"id * 7919 % {modulus}"
        columns = [f"{value} n", f"md5(string({value})) s", "id % 3 = 0 b", f"array({value}, 1) l"]
        writer = spark.session.range(5000).selectExpr(*columns).write
        writer.option("parquet.writer.version", version).parquet(str(table.path / f"job-{n}"))
        table.register(*table.path.glob(f"job-{n}/*.parquet"))
    expected = [pq.read_table(path) for path in table.paths()]
    outputs = compact(table)
    with spark.settings(VECTORISED):
        assert_same_rows(spark.read_parquet(*outputs.paths), expected)


def test_a_dictionary_that_overflows_is_given_up_for_its_chunk_alone(table_of, compact):
    random = np.random.default_rng(4)
    few = pa.array([f"value-{n}" for n in range(10)])
    distinct = random_hex(random, 4000, 100)
    phases = [draw(random, few, 4000), distinct, *(draw(random, few, 200_000) for _ in range(4))]
    batches = [pa.table({"s": phase}) for phase in phases]
    sizes = {
        "write.parquet.dict-size-bytes": "20000",
        "write.parquet.row-group-size-bytes": "250000",
    }
    table = table_of(batches, "iceberg-hint", sizes)

    outputs = compact(table, dry_run_first=True)

    chunks = outputs.chunks()
    assert any(not page.is_indexed for chunk in chunks for page in chunk.data_pages)
    assert all(page.is_indexed for page in chunks[-1].data_pages)
    assert chunks[-1].pages[0].details.num_values == len(few)
    assert_same_rows(outputs.rows(), batches)


def test_merged_dictionaries_can_be_read_as_dictionaries(table_of, compact):
    batches = [pa.table({"s": [f"v{(n + i) % 9}" for i in range(5)] * 200}) for n in range(6)]
    (path,) = compact(table_of(batches)).paths
    rows = pq.read_table(path, read_dictionary=["s"])
    assert sorted(rows["s"].chunk(0).dictionary.to_pylist()) == [f"v{n}" for n in range(9)]
    assert_same_rows(rows, batches)


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
def test_a_dictionary_of_distinct_values_is_no_plain_page_unless_in_row_order(
    new_table, compact, codec
):
    """pyarrow stores a dictionary array's dictionary as it is given."""
    random = np.random.default_rng(5)
    table = new_table("delta").create(pa.schema({"id": pa.int64(), "s": pa.string()}))
    count = 20_000
    batches = []
    for order in (np.arange(count), random.permutation(count), np.arange(count)[::-1]):
        values = random_hex(random, count, 60)
        column = pa.DictionaryArray.from_arrays(order.astype(np.int32), values)
        batches.append(pa.table({"id": np.arange(count), "s": column}))
    table.add_files(batches, compression=codec, dictionary_pagesize_limit=2**24)
    assert_same_rows(compact(table).rows(), batches)
