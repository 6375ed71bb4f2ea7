"""Pages of numbers that we compress ourselves, as three zstd decoders read them."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from e2e.parquet.samples import with_nulls
from support.rows import assert_same_rows

pytestmark = pytest.mark.parametrize("route", ["decode"])

ROWS = 90_000


def numbers():
    random = np.random.default_rng(5)

    def three_bytes():
        return random.integers(2**24, size=ROWS)

    columns = {
        "customer": three_bytes(),
        "time": 1_790_000_000_000_000 + random.integers(60_000, size=ROWS).cumsum(),
        "owed": pa.array([Decimal(-int(n)) / 100 for n in three_bytes()], pa.decimal128(15, 2)),
        "sparse": with_nulls(random, pa.array(three_bytes()), 0.3),
        "high_bits": three_bytes() << 40,
    }
    rows = pa.table(columns)
    return [rows[: ROWS // 2], rows[ROWS // 2 :]]


def compacted(table_of, compact):
    batches = numbers()
    return batches, compact(table_of(batches, compression="zstd", use_dictionary=False))


def test_numbers_take_little_more_than_the_bytes_that_vary(table_of, compact):
    batches, outputs = compacted(table_of, compact)
    assert_same_rows(outputs.rows(), batches)
    for chunk in outputs.chunks():
        page = chunk.data_pages[1]
        assert len(page.body) < 3.1 * page.details.num_values, chunk.name


def test_spark_and_the_decoder_that_trino_uses_read_them(spark, table_of, compact):
    batches, outputs = compacted(table_of, compact)
    assert_same_rows(spark.read_parquet(*outputs.paths), batches)
    java = spark.session._jvm
    for page in (page for chunk in outputs.chunks() for page in chunk.pages):
        size = page.header.uncompressed_page_size
        plain = java.java.nio.ByteBuffer.allocate(size)
        decoder = java.io.airlift.compress.zstd.ZstdDecompressor()
        decoder.decompress(java.java.nio.ByteBuffer.wrap(bytes(page.body)), plain)
        assert bytes(plain.array()) == pa.decompress(page.body, size, "zstd", asbytes=True)


def test_keys_that_repeat_only_in_runs_get_no_dictionary(table_of, compact):
    line = np.arange(ROWS)
    rows = pa.table({"order": line // 4, "batch": line // 500, "shop": line // 4 % 900})
    outputs = compact(table_of([rows[: ROWS // 2], rows[ROWS // 2 :]], compression="zstd"))
    indexed = {chunk.name: chunk.pages[0].is_dictionary for chunk in outputs.chunks()}
    assert indexed == {"order": False, "batch": True, "shop": True}
    assert_same_rows(outputs.rows(), [rows])
