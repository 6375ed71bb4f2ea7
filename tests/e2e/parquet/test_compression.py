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


@pytest.mark.parametrize("run", [100, 400_000])
def test_a_shortcut_ends_when_the_values_begin_to_repeat(table_of, compact, run):
    random = np.random.default_rng(6)
    noise = random.integers(2**24, size=20_000)
    runs = random.integers(2**24, size=400_000 // run).repeat(run)
    batches = [pa.table({"n": noise}), pa.table({"n": runs})]
    table = table_of(batches, compression="zstd", use_dictionary=False)
    quick = compact(table).chunks()[0].meta.total_compressed_size
    thorough = compact(table, "--codec", "zstd:1").chunks()[0].meta.total_compressed_size
    assert quick <= 1.05 * thorough


def test_only_a_counter_in_short_runs_loses_its_dictionary(table_of, compact):
    line = np.arange(ROWS)
    devices = np.random.default_rng(7).integers(2**62, size=10_000)
    columns = {"order": line // 4, "batch": line // 500, "shop": line // 4 % 900}
    rows = pa.table(columns | {"device": devices[line // 2 % len(devices)]})
    outputs = compact(table_of([rows[: ROWS // 2], rows[ROWS // 2 :]], compression="zstd"))
    indexed = {chunk.name: chunk.pages[0].is_dictionary for chunk in outputs.chunks()}
    assert indexed == {"order": False, "batch": True, "shop": True, "device": True}
    assert_same_rows(outputs.rows(), [rows])
