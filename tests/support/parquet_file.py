"""A Parquet file's footer and raw pages: to look at, or to write back altered."""

import zlib
from dataclasses import dataclass
from enum import IntEnum

from support import thrift

Type = IntEnum(
    "Type", "BOOLEAN INT32 INT64 INT96 FLOAT DOUBLE BYTE_ARRAY FIXED_LEN_BYTE_ARRAY", start=0
)
Repetition = IntEnum("Repetition", "REQUIRED OPTIONAL REPEATED", start=0)
Codec = IntEnum("Codec", "UNCOMPRESSED SNAPPY GZIP LZO BROTLI LZ4 ZSTD LZ4_RAW", start=0)
Encoding = IntEnum(
    "Encoding",
    "PLAIN GROUP_VAR_INT PLAIN_DICTIONARY RLE BIT_PACKED DELTA_BINARY_PACKED "
    "DELTA_LENGTH_BYTE_ARRAY DELTA_BYTE_ARRAY RLE_DICTIONARY BYTE_STREAM_SPLIT",
    start=0,
)
MAGIC = b"PAR1"


@dataclass
class Page:
    header: thrift.Struct
    body: bytes
    offset: int = 0
    header_size: int = 0

    @property
    def details(self):
        """The part of the header that is particular to the page's type."""
        header = self.header
        return (
            header.data_page_header or header.data_page_header_v2 or header.dictionary_page_header
        )

    @property
    def is_dictionary(self):
        return self.header.dictionary_page_header is not None

    @property
    def is_indexed(self):
        labels = (Encoding.PLAIN_DICTIONARY, Encoding.RLE_DICTIONARY)
        return not self.is_dictionary and self.details.encoding in labels

    @property
    def size(self):
        return self.header_size + len(self.body)

    def checksum(self):
        return int.from_bytes(zlib.crc32(self.body).to_bytes(4), signed=True)


@dataclass
class Chunk:
    entry: thrift.Struct  # the footer's ColumnChunk
    element: thrift.Struct  # its leaf in the schema
    pages: list[Page]

    @property
    def meta(self):
        return self.entry.meta_data

    @property
    def name(self):
        return ".".join(self.meta.path_in_schema)

    @property
    def data_pages(self):
        return [page for page in self.pages if not page.is_dictionary]


class ParquetFile:
    def __init__(self, path):
        self.path = path
        self.data = path.read_bytes()
        assert self.data[:4] == self.data[-4:] == MAGIC
        footer_size = int.from_bytes(self.data[-8:-4], "little")
        self.footer_offset = len(self.data) - 8 - footer_size
        self.footer = self.read("FileMetaData", self.footer_offset, footer_size)
        leaves = [element for element in self.footer.schema[1:] if not element.num_children]
        self.groups = [
            [
                Chunk(entry, element, self._pages(entry.meta_data))
                for entry, element in zip(group.columns, leaves, strict=True)
            ]
            for group in self.footer.row_groups
        ]

    def read(self, layout, offset, size):
        reader = thrift.Reader(self.data, offset)
        struct = reader.struct(layout)
        assert reader.position == offset + size, f"the {layout} at {offset} is not {size} bytes"
        return struct

    def _pages(self, meta):
        reader = thrift.Reader(self.data, meta.dictionary_page_offset or meta.data_page_offset)
        end, pages = reader.position + meta.total_compressed_size, []
        while reader.position < end:
            offset = reader.position
            header = reader.struct("PageHeader")
            header_size = reader.position - offset
            pages.append(
                Page(header, reader.take(header.compressed_page_size), offset, header_size)
            )
        assert reader.position == end, f"the pages of {meta.path_in_schema} overrun their chunk"
        return pages

    def chunks(self, name=None):
        return [chunk for group in self.groups for chunk in group if name in (None, chunk.name)]

    def keys(self):
        return {pair.key: pair.value for pair in self.footer.key_value_metadata or []}

    def with_footer(self, footer):
        """The file's bytes under another footer."""
        encoded = thrift.encode(footer)
        return (
            self.data[: self.footer_offset] + encoded + len(encoded).to_bytes(4, "little") + MAGIC
        )

    def save_footer(self):
        """Writes back the changes made to the footer."""
        self.path.write_bytes(self.with_footer(self.footer))

    def save_pages(self):
        """Writes back the changes made to pages, with new sizes and offsets, and no indexes."""
        out = bytearray(MAGIC)
        for group, chunks in zip(self.footer.row_groups, self.groups, strict=True):
            group.file_offset = len(out)
            for chunk in chunks:
                _lay_out(chunk, out)
            group.total_compressed_size = len(out) - group.file_offset
        self.data, self.footer_offset = bytes(out), len(out)
        self.save_footer()


def _lay_out(chunk, out):
    meta, start = chunk.meta, len(out)
    for page in chunk.pages:
        page.header.compressed_page_size = len(page.body)
        header = thrift.encode(page.header)
        page.offset, page.header_size = len(out), len(header)
        out += header + page.body
    meta.dictionary_page_offset = start if chunk.pages[0].is_dictionary else None
    meta.data_page_offset = chunk.data_pages[0].offset
    meta.total_compressed_size = len(out) - start
    meta.total_uncompressed_size = uncompressed_size(chunk)
    meta.encoding_stats = meta.bloom_filter_offset = meta.bloom_filter_length = None
    chunk.entry.offset_index_offset = chunk.entry.offset_index_length = None
    chunk.entry.column_index_offset = chunk.entry.column_index_length = None


def uncompressed_size(chunk):
    return sum(page.header_size + page.header.uncompressed_page_size for page in chunk.pages)
