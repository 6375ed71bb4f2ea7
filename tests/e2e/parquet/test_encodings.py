"""Every codec, encoding and page version, going in and coming out."""

from collections import Counter

import duckdb
import polars
import pytest

from e2e.parquet.samples import mixed_batches
from support.parquet_file import Codec, Encoding, ParquetFile
from support.rows import assert_same_rows, row_counts

CODECS = {
    "none": Codec.UNCOMPRESSED,
    "snappy": Codec.SNAPPY,
    "gzip": Codec.GZIP,
    "brotli": Codec.BROTLI,
    "zstd": Codec.ZSTD,
    "lz4": Codec.LZ4_RAW,
}
INTEGERS = ["int", "long", "date", "timestamp"]
BYTES = ["string", "binary", "tags.list.element"]
DECIMALS = ["decimal_9", "decimal_18", "decimal_38"]
COLUMNS_BY_ENCODING = {
    "PLAIN": ["boolean", "float", "double", *INTEGERS, *BYTES, *DECIMALS],
    "RLE": ["boolean"],
    "DELTA_BINARY_PACKED": INTEGERS,
    "DELTA_LENGTH_BYTE_ARRAY": BYTES,
    "DELTA_BYTE_ARRAY": [*BYTES, *DECIMALS],
    "BYTE_STREAM_SPLIT": ["float", "double", *INTEGERS, *DECIMALS],
}
PAGE_VERSIONS = ["1.0", "2.0"]
BATCHES = mixed_batches(rows=300)
ROWS = row_counts(BATCHES)


def encoded_as(encoding):
    """pyarrow's options, for the columns with nulls and those without."""
    columns = COLUMNS_BY_ENCODING[encoding]
    names = [*columns, *(f"few_{name}" for name in columns)]
    return {"use_dictionary": False, "column_encoding": dict.fromkeys(names, encoding)}


@pytest.mark.parametrize("page_version", PAGE_VERSIONS)
@pytest.mark.parametrize("codec", CODECS)
def test_the_codec_of_the_inputs_is_kept(table_of, compact, codec, page_version):
    table = table_of(BATCHES, compression=codec, data_page_version=page_version)
    outputs = compact(table)
    expected = Codec.ZSTD if codec == "none" else CODECS[codec]
    assert {chunk.meta.codec for chunk in outputs.chunks()} == {expected}
    assert_same_rows(outputs.rows(), ROWS)


@pytest.mark.parametrize("page_version", PAGE_VERSIONS)
@pytest.mark.parametrize("encoding", COLUMNS_BY_ENCODING)
def test_every_encoding_is_read(table_of, compact, encoding, page_version):
    table = table_of(
        BATCHES, data_page_version=page_version, max_rows_per_page=130, **encoded_as(encoding)
    )
    chunks = ParquetFile(table.paths()[0]).chunks(COLUMNS_BY_ENCODING[encoding][0])
    assert {page.details.encoding for page in chunks[0].pages} == {Encoding[encoding]}
    assert_same_rows(compact(table).rows(), ROWS)


@pytest.mark.parametrize("route", ["splice"])
@pytest.mark.parametrize("codec", ["snappy", "gzip", "brotli", "zstd:9", "lz4_raw", "uncompressed"])
def test_inputs_of_every_codec_become_the_one_asked_for(new_table, compact, codec):
    table = new_table("delta").create(BATCHES[0].schema)
    table.register(*(table.write_file(BATCHES[0], compression=each) for each in CODECS))
    outputs = compact(table, "--codec", codec)
    assert {c.meta.codec for c in outputs.chunks()} == {Codec[codec.partition(":")[0].upper()]}
    assert_same_rows(outputs.rows(), [BATCHES[0]] * len(CODECS))


@pytest.mark.parametrize("route", ["splice"])
def test_engines_read_what_became_of_every_encoding_and_version_together(new_table, compact):
    """The pages are large enough to be copied as they are."""
    (batch,) = mixed_batches(files=1, rows=9000)
    batch = batch.select(["long", "double", "string", "few_boolean", "few_long", "tags"])
    ways = [{"version": "1.0"}, {}, *map(encoded_as, COLUMNS_BY_ENCODING)]
    table = new_table("delta").create(batch.schema)
    table.register(
        *(
            table.write_file(
                batch, compression="zstd", data_page_version=PAGE_VERSIONS[n % 2], **way
            )
            for n, way in enumerate(ways)
        )
    )
    expected = Counter({row: count * len(ways) for row, count in row_counts(batch).items()})

    outputs = compact(table)

    (path,) = outputs.paths
    assert_same_rows(outputs.rows(), expected)
    assert_same_rows(polars.read_parquet(path).to_arrow(), expected)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as engine:
        assert_same_rows(engine.read_parquet(str(path)).to_arrow_table(), expected)


def test_decimals_stored_as_integers_and_as_bytes_merge(new_table, compact):
    table = new_table("delta").create(BATCHES[0].schema)
    for n, batch in enumerate(BATCHES):
        table.add_files([batch], store_decimal_as_integer=n % 2 == 0)
    assert_same_rows(compact(table).rows(), ROWS)


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_icebergs_and_deltas_vectorised_readers_take_every_input_encoding(
    spark, new_table, compact, kind
):
    """They decode fewer encodings than the format has, so a copied page could shut them out."""
    (batch,) = mixed_batches(files=1, rows=9000)
    batch = batch.select(["boolean", "few_boolean", "long", "string", "decimal_38"])
    table = new_table(kind).create(batch.schema)
    ways = list(map(encoded_as, COLUMNS_BY_ENCODING))
    table.register(*(table.write_file(batch, compression="zstd", **way) for way in ways))
    outputs = compact(table, check_values=False)
    actual = spark.read_parquet(*outputs.paths) if kind == "delta" else spark.read(table)
    assert_same_rows(actual, [batch] * len(ways))
