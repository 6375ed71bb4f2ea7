"""What must hold of every Parquet file that lakepack writes, much of which no reader checks."""

import re
from collections import Counter
from itertools import pairwise

import pyarrow as pa

from support import thrift
from support.parquet_file import MAGIC, Codec, ParquetFile, Type, uncompressed_size
from support.parquet_values import check_values

ARROW_CODECS = {
    Codec.SNAPPY: "snappy",
    Codec.GZIP: "gzip",
    Codec.BROTLI: "brotli",
    Codec.ZSTD: "zstd",
    Codec.LZ4_RAW: "lz4_raw",
}


def check_parquet(path, values=True):
    """Returns the ParquetFile. `values=False` is for files too large to decode in memory."""
    file = ParquetFile(path)
    _check_footer(file.footer)
    for ordinal, (group, chunks) in enumerate(
        zip(file.footer.row_groups, file.groups, strict=True)
    ):
        _check_group(group, ordinal, chunks)
        for chunk in chunks:
            _check_pages(chunk)
            _check_chunk_metadata(chunk)
            _check_offset_index(file, chunk)
    _check_extents(file)
    if values:
        check_values(file)
    return file


def _check_footer(footer):
    assert footer.version == 1
    assert re.fullmatch(r"lakepack version \d+\.\d+\.\d+ \(build \w+\)", footer.created_by)
    assert footer.num_rows == sum(group.num_rows for group in footer.row_groups)
    assert len(footer.column_orders) == sum(not e.num_children for e in footer.schema[1:])
    assert all(order.TYPE_ORDER for order in footer.column_orders)


def _check_group(group, ordinal, chunks):
    assert group.num_rows > 0
    assert group.ordinal in (None, ordinal)
    assert group.file_offset == chunks[0].pages[0].offset
    assert group.total_compressed_size == sum(c.meta.total_compressed_size for c in chunks)
    assert group.total_byte_size == sum(c.meta.total_uncompressed_size for c in chunks)


def _check_pages(chunk):
    shape = "".join("D" if p.is_dictionary else "i" if p.is_indexed else "p" for p in chunk.pages)
    # Spark returns wrong values, silently, if an indexed page follows a plain one.
    assert re.fullmatch("Di+p*|D?p+", shape), f"the pages of {chunk.name} are {shape}"
    assert len({page.details.encoding for page in chunk.pages if page.is_indexed}) <= 1
    assert all(page.details.num_values > 0 for page in chunk.data_pages)
    assert all(page.header.crc in (None, page.checksum()) for page in chunk.pages)
    if chunk.pages[0].is_dictionary and chunk.meta.codec != Codec.LZ4:
        entries = dictionary_entries(chunk)
        assert len(entries) == chunk.pages[0].details.num_values
        assert len(set(entries)) == len(entries), f"the dictionary of {chunk.name} repeats"
        assert not chunk.pages[0].details.is_sorted


def dictionary_entries(chunk):
    page, element = chunk.pages[0], chunk.element
    data = page.body
    if chunk.meta.codec != Codec.UNCOMPRESSED:
        size = page.header.uncompressed_page_size
        data = pa.decompress(data, size, ARROW_CODECS[chunk.meta.codec], asbytes=True)
    widths = {Type.INT32: 4, Type.FLOAT: 4, Type.INT64: 8, Type.DOUBLE: 8, Type.INT96: 12}
    reader, entries = thrift.Reader(data), []
    while reader.position < len(data):
        if element.type == Type.BYTE_ARRAY:
            entries.append(reader.take(int.from_bytes(reader.take(4), "little")))
        else:
            entries.append(reader.take(widths.get(element.type) or element.type_length))
    return entries


def _check_chunk_metadata(chunk):
    meta, first = chunk.meta, chunk.pages[0]
    assert (chunk.entry.file_offset, chunk.entry.file_path) == (0, None)
    assert (meta.type, meta.path_in_schema[-1]) == (chunk.element.type, chunk.element.name)
    assert meta.dictionary_page_offset == (first.offset if first.is_dictionary else None)
    assert meta.data_page_offset == chunk.data_pages[0].offset
    assert meta.num_values == sum(page.details.num_values for page in chunk.data_pages)
    assert meta.total_uncompressed_size == uncompressed_size(chunk)

    # Readers drop row groups by dictionary alone when these say that every page is indexed.
    written = Counter((page.header.type, page.details.encoding) for page in chunk.pages)
    claimed = [((each.page_type, each.encoding), each.count) for each in meta.encoding_stats]
    assert sorted(claimed) == sorted(written.items())
    assert not first.is_dictionary or meta.encoding_stats[0].page_type == first.header.type
    assert {encoding for _, encoding in written} <= set(meta.encodings)


def _check_offset_index(file, chunk):
    entry = chunk.entry
    if entry.offset_index_offset is None:
        assert entry.column_index_offset is None
        return
    index = file.read("OffsetIndex", entry.offset_index_offset, entry.offset_index_length)
    assert [(at.offset, at.compressed_page_size) for at in index.page_locations] == [
        (page.offset, page.size) for page in chunk.data_pages
    ]


def _check_extents(file):
    """Every byte between the magic and the footer belongs to exactly one thing."""
    extents = [(0, len(MAGIC)), (file.footer_offset, 0)]
    for chunk in file.chunks():
        entry, meta = chunk.entry, chunk.meta
        extents += [
            (chunk.pages[0].offset, meta.total_compressed_size),
            (entry.offset_index_offset, entry.offset_index_length),
            (entry.column_index_offset, entry.column_index_length),
            (meta.bloom_filter_offset, meta.bloom_filter_length),
        ]
        if meta.bloom_filter_offset is not None:
            reader = thrift.Reader(file.data, meta.bloom_filter_offset)
            reader.take(reader.struct("BloomFilterHeader").numBytes)
            assert reader.position == meta.bloom_filter_offset + meta.bloom_filter_length
    for (offset, size), (following, _) in pairwise(sorted(e for e in extents if e[0] is not None)):
        assert offset + size == following
