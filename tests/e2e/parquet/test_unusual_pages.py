"""Pages that are legal but rare, and pages that are damaged."""

import gzip

import numpy as np
import pyarrow as pa
import pytest

from e2e.parquet.compaction import ROUTES, read_file
from e2e.parquet.samples import event_batches
from support import deletion_vectors, thrift
from support.parquet_file import Codec, Encoding, Page, ParquetFile
from support.rows import assert_same_rows

BATCHES = event_batches(files=2, rows=20_000)
RAW_V1 = {"compression": "none", "data_page_version": "1.0"}


@pytest.fixture
def forged(new_table):
    """`forged(edit)` is a table whose last file has had `edit` applied to each of its chunks."""

    def build(edit, batches=BATCHES, **options):
        table = new_table("delta").create(batches[0].schema)
        paths = [table.write_file(batch, **options) for batch in batches]
        file = ParquetFile(paths[-1])
        for chunk in file.chunks():
            edit(chunk)
        file.save_pages()
        table.register(*paths)
        return table, paths[-1]

    return build


def halves(data):
    return data[: len(data) // 2], data[len(data) // 2 :]


def lz4_block(data):
    return pa.compress(data, "lz4_raw", asbytes=True)


def hadoop_frame(data):
    block = lz4_block(data)
    return len(data).to_bytes(4) + len(block).to_bytes(4) + block


FRAMINGS = {
    "gzip-members": (Codec.GZIP, lambda data: b"".join(map(gzip.compress, halves(data)))),
    "zstd-frames": (
        Codec.ZSTD,
        lambda data: b"".join(pa.compress(half, "zstd", asbytes=True) for half in halves(data)),
    ),
    "lz4-hadoop": (Codec.LZ4, lambda data: b"".join(map(hadoop_frame, halves(data)))),
    "lz4-bare": (Codec.LZ4, lz4_block),
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_every_framing_of_a_codec_is_read(forged, compact, framing):
    codec, compress = FRAMINGS[framing]

    def recompress(chunk):
        chunk.meta.codec = codec
        for page in chunk.pages:
            page.body = compress(page.body)

    table, path = forged(recompress, BATCHES[:1], **RAW_V1)
    assert_same_rows(read_file(path), BATCHES[0])
    assert_same_rows(compact(table, dry_run_first=True).rows(), BATCHES[0])


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_an_all_null_v2_page_may_have_no_value_bytes(forged, compact, codec):
    def drop_values(chunk):
        (page,) = chunk.pages
        page.body = page.body[: page.details.definition_levels_byte_length]
        page.header.uncompressed_page_size = len(page.body)
        page.details.is_compressed = True

    batches = [pa.table({"x": pa.array(values, pa.float32())}) for values in ([1, 2], [None] * 9)]
    options = {"compression": codec, "data_page_version": "2.0", "use_dictionary": False}
    table, _ = forged(drop_values, batches, **options)
    assert_same_rows(compact(table).rows(), batches)


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_dictionaries_of_no_value_and_of_one(table_of, compact, page_version):
    columns = ([None] * 9, ["only"] * 9, [None] * 9, ["a", "b", None])
    batches = [pa.table({"s": pa.array(values, pa.string())}) for values in columns]
    table = table_of(batches, data_page_version=page_version)
    first_pages = [ParquetFile(path).chunks()[0].pages[0] for path in table.paths()]
    assert sorted(page.details.num_values for page in first_pages) == [0, 0, 1, 2]
    assert_same_rows(compact(table).rows(), batches)


def test_a_page_without_values_is_dropped(forged, compact):
    def add_empty_page(chunk):
        header = chunk.pages[0].header.copy()
        header.data_page_header.num_values, header.data_page_header.statistics = 0, None
        header.uncompressed_page_size = 4
        chunk.pages.insert(0, Page(header, body=bytes(4)))

    table, _ = forged(add_empty_page, use_dictionary=False, **RAW_V1)
    assert_same_rows(compact(table, "--codec", "uncompressed").rows(), BATCHES)


def test_levels_in_the_old_bit_packed_encoding(forged, compact):
    present = np.arange(20_000) % 3 > 0
    batch = pa.table({"x": pa.array(np.arange(20_000), mask=~present)})

    def repack_levels(chunk):
        (page,) = chunk.pages
        values = page.body[4 + int.from_bytes(page.body[:4], "little") :]
        page.body = np.packbits(present, bitorder="big").tobytes() + values
        page.header.uncompressed_page_size = len(page.body)
        page.details.definition_level_encoding = Encoding.BIT_PACKED

    table, _ = forged(repack_levels, [batch], use_dictionary=False, **RAW_V1)
    assert_same_rows(compact(table, "--codec", "uncompressed").rows(), batch)


def level_runs(levels):
    """Levels of up to eight bits, each as a run of its own."""
    return np.column_stack([np.full(len(levels), 2), levels]).astype(np.uint8).tobytes()


def pages_that_split_rows(model, values, row_length, page_length):
    """Plain pages, of the model's version, for a list whose elements are all present."""
    for start in range(0, len(values), page_length):
        part, page = values[start : start + page_length], Page(model.header.copy(), b"")
        continues = np.arange(start, start + len(part)) % row_length > 0
        streams = [level_runs(continues), level_runs(np.full(len(part), 3))]
        page.details.num_values, page.details.statistics = len(part), None
        if page.header.data_page_header_v2:
            page.details.num_rows = int(np.sum(~continues))
            page.details.repetition_levels_byte_length = len(streams[0])
            page.details.definition_levels_byte_length = len(streams[1])
            plain, packed = b"".join(streams), part.tobytes()
            page.details.is_compressed = True
        else:
            streams = [len(stream).to_bytes(4, "little") + stream for stream in streams]
            plain, packed = b"", b"".join(streams) + part.tobytes()
        page.header.uncompressed_page_size, page.header.crc = len(plain) + len(packed), None
        page.body = plain + pa.compress(packed, "zstd", asbytes=True)
        yield page


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
@pytest.mark.parametrize("deleted", [[], [0, 3336, 33_366, 39_999]], ids=["whole", "deletes"])
def test_rows_may_run_on_from_page_to_page(new_table, compact, page_version, deleted):
    """Version 2 forbids that, but Arrow's writers and others have done it."""
    values = np.random.default_rng(3).integers(2**62, size=120_000)
    batch = pa.table({"l": pa.ListArray.from_arrays(np.arange(40_001, dtype=np.int32) * 3, values)})
    table = new_table("delta").create(batch.schema, properties=deletion_vectors.PROPERTIES)
    options = {"compression": "zstd", "use_dictionary": False, "data_page_version": page_version}
    file = ParquetFile(table.write_file(batch, **options))
    (chunk,) = file.chunks()
    chunk.pages = list(pages_that_split_rows(chunk.pages[0], values, 3, 10_010))
    file.save_pages()
    assert_same_rows(read_file(file.path), batch)
    table.register(file.path)
    if deleted:
        deletion_vectors.delete_positions(table, {file.path: deleted})

    outputs = compact(table)

    assert_same_rows(outputs.rows(), batch.take(np.delete(np.arange(40_000), deleted)))
    assert set(table.path.glob("part-*")) == set(outputs.paths)


def test_fields_of_a_newer_format_are_skipped_and_not_passed_on(forged, compact):
    def add_fields(chunk):
        for struct in (chunk.meta, *(page.header for page in chunk.pages)):
            struct.unknown[77] = (thrift.BINARY, b"\x03new")

    table, _ = forged(add_fields, compression="zstd", use_dictionary=False)
    outputs = compact(table)
    assert not any(77 in chunk.meta.unknown for chunk in outputs.chunks())
    assert not any(77 in page.header.unknown for c in outputs.chunks() for page in c.pages)
    assert_same_rows(outputs.rows(), BATCHES)


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [True, False])
def test_checksums_stay_right(table_of, compact, page_version, dictionary):
    options = {"data_page_version": page_version, "use_dictionary": dictionary}
    table = table_of(BATCHES, write_page_checksum=True, compression="zstd", **options)
    assert_same_rows(compact(table).rows(), BATCHES)


def flip_a_bit(page):
    page.body = page.body[:-1] + bytes([page.body[-1] ^ 1])


def flip_in_data(chunk):
    if chunk.name == "noise":
        flip_a_bit(chunk.pages[-1])


def flip_in_dictionary(chunk):
    if chunk.name == "label":
        flip_a_bit(chunk.pages[0])


def count_in_page(change):
    def edit(chunk):
        if chunk.name == "noise":
            chunk.pages[-1].details.num_values += change

    return edit


def drop_a_page(chunk):
    if chunk.name == "noise":
        chunk.meta.num_values -= chunk.pages.pop().details.num_values


def shorten_dictionary(chunk):
    if chunk.name == "id":
        page = chunk.pages[0]
        page.body, page.header.crc = page.body[:-8], None
        page.details.num_values -= 1
        page.header.uncompressed_page_size -= 8


DAMAGE = {
    "a-bit-of-a-data-page": flip_in_data,
    "a-bit-of-a-dictionary": flip_in_dictionary,
    "a-value-too-many": count_in_page(+1),
    "a-value-too-few": count_in_page(-1),
    "a-column-shorter-than-its-row-group": drop_a_page,
    "an-index-beyond-the-dictionary": shorten_dictionary,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_stops_the_run_and_is_named(lakepack, forged, route, damage):
    options = {"use_dictionary": ["id", "label"], "max_rows_per_page": 10_000, **RAW_V1}
    table, path = forged(DAMAGE[damage], write_page_checksum=True, **options)
    with table.unchanged():
        flags = ["--all", "--codec", "uncompressed", *ROUTES[route]]
        result = lakepack("optimize", table, *flags, expect=1)
    assert result["error"]["code"] == "corrupt"
    assert path.name in result["error"]["message"]


def use_a_future_encoding(chunk):
    chunk.meta.encodings.append(42)
    for page in chunk.data_pages:
        page.details.encoding = 42


def use_lzo(chunk):
    chunk.meta.codec = Codec.LZO


@pytest.mark.parametrize(("edit", "word"), [(use_a_future_encoding, "42"), (use_lzo, "lzo")])
def test_a_file_that_cannot_be_decoded_is_left_and_named(lakepack, forged, route, edit, word):
    table, path = forged(edit, compression="zstd", use_dictionary=False)
    result = lakepack("optimize", table, "--all", *ROUTES[route], expect=(0, 3))
    said = result["kept"][0] if result.code == 0 else result["error"]
    assert path.name in str(said)
    assert word in str(said).replace(str(path), "").lower()
    assert path in table.paths()
    assert_same_rows([read_file(other) for other in table.paths() if other != path], BATCHES[0])
