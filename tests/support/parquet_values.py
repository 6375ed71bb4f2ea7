"""Holds a Parquet file's statistics and page index against its values, as pyarrow decodes them."""

import math
import struct
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from support import thrift
from support.parquet_file import Type

UTF8, DECIMAL, UNSIGNED = 0, 5, (11, 12, 13, 14)  # converted types
ASCENDING, DESCENDING = 1, 2
NUMBER_FORMATS = {
    Type.BOOLEAN: "<?",
    Type.INT32: "<i",
    Type.INT64: "<q",
    Type.FLOAT: "<f",
    Type.DOUBLE: "<d",
}


class Order:
    """Reads a leaf's bounds and physical values in the order of its type."""

    def __init__(self, element):
        logical = element.logicalType or thrift.Struct("LogicalType")
        self.is_text = element.converted_type == UTF8 or logical.STRING is not None
        self.is_decimal = element.converted_type == DECIMAL or logical.DECIMAL is not None
        self.format = "<e" if logical.FLOAT16 else NUMBER_FORMATS.get(element.type)
        self.is_float = self.format in ("<e", "<f", "<d")
        self.is_unsigned = element.converted_type in UNSIGNED or (
            logical.INTEGER is not None and not logical.INTEGER.isSigned
        )
        if self.is_unsigned:
            self.format = self.format.upper()

    def decode(self, data):
        if self.format:
            return struct.unpack(self.format, data)[0]
        return int.from_bytes(data, signed=True) if self.is_decimal else data

    def extremes(self, array):
        """The least and the greatest value but NaN, and how many are NaN."""
        if self.is_unsigned:
            array = array.view(pa.uint32() if array.type == pa.int32() else pa.uint64())
        if self.format == "<e":
            array = array.view(pa.float16()).cast(pa.float32())
        if self.is_decimal and not self.format:
            values = [self.decode(value) for value in array.drop_null().to_pylist()]
            return min(values, default=None), max(values, default=None), 0
        ordered = array.filter(pc.invert(pc.is_nan(array))) if self.is_float else array.drop_null()
        return *pc.min_max(ordered).as_py().values(), len(array) - array.null_count - len(ordered)


@dataclass
class Facts:
    """What is true of a run of entries."""

    entries: int
    nulls: int
    low: object
    high: object
    nans: int

    @classmethod
    def of(cls, array, order):
        return cls(len(array), array.null_count, *order.extremes(array))


def check_values(file):
    reader = pq.ParquetFile(pa.BufferReader(file.with_footer(_physical_footer(file.footer))))
    for number, chunks in enumerate(file.groups):
        table = reader.read_row_group(number)
        assert table.num_rows == file.footer.row_groups[number].num_rows
        rows = np.arange(table.num_rows)
        leaves = [
            leaf for column in table.columns for leaf in _leaves(column.combine_chunks(), rows)
        ]
        for chunk, (entries, entry_rows) in zip(chunks, leaves, strict=True):
            try:
                _check_chunk(file, chunk, entries, entry_rows)
            except AssertionError as error:
                error.add_note(f"in column {chunk.name} of row group {number}")
                raise


def _physical_footer(footer):
    """Without annotations, pyarrow returns the values just as they are stored."""
    footer = footer.copy()
    footer.key_value_metadata = None
    for element in footer.schema:
        element.logicalType = element.converted_type = element.scale = element.precision = None
        if element.type == Type.INT96:
            element.type, element.type_length = Type.FIXED_LEN_BYTE_ARRAY, 12
    for group in footer.row_groups:
        for meta in (entry.meta_data for entry in group.columns):
            meta.type = Type.FIXED_LEN_BYTE_ARRAY if meta.type == Type.INT96 else meta.type
    return footer


def _leaves(array, rows):
    """For each leaf: one value or null for every entry of its levels, and the row of each."""
    if pa.types.is_struct(array.type):
        for child in array.flatten():
            yield from _leaves(child, rows)
    elif pa.types.is_list(array.type):
        lengths = array.value_lengths().fill_null(0).to_numpy()
        entries = np.maximum(lengths, 1)
        present = np.repeat(lengths > 0, entries)
        indices = pa.array(present.cumsum() - 1, mask=~present)
        yield from _leaves(array.flatten().take(indices), np.repeat(rows, entries))
    else:
        yield array, rows


def _check_chunk(file, chunk, entries, rows):
    assert len(entries) == chunk.meta.num_values
    order = Order(chunk.element)
    _check_statistics(chunk.meta.statistics, Facts.of(entries, order), order)

    starts = np.cumsum([0, *(page.details.num_values for page in chunk.data_pages)])
    spans = list(pairwise(starts.tolist()))
    facts = [Facts.of(entries[start:end], order) for start, end in spans]
    for page, (start, end), known in zip(chunk.data_pages, spans, facts, strict=True):
        _check_statistics(page.details.statistics, known, order)
        if page.header.data_page_header_v2:
            assert page.details.num_nulls == known.nulls
            assert page.details.num_rows == rows[end - 1] - rows[start] + 1
        if page.header.data_page_header_v2 or chunk.entry.offset_index_offset:
            assert start == 0 or rows[start] != rows[start - 1], "a page starts inside a row"

    entry = chunk.entry
    if entry.offset_index_offset:
        index = file.read("OffsetIndex", entry.offset_index_offset, entry.offset_index_length)
        assert [at.first_row_index for at in index.page_locations] == rows[starts[:-1]].tolist()
    if entry.column_index_offset:
        index = file.read("ColumnIndex", entry.column_index_offset, entry.column_index_length)
        _check_column_index(index, facts, order)


def _check_statistics(statistics, facts, order):
    if statistics is None:
        return
    assert statistics.null_count in (None, facts.nulls)
    assert statistics.nan_count in (None, facts.nans)
    low, high = _check_bounds(statistics.min_value, statistics.max_value, facts, order)
    assert not statistics.is_min_value_exact or low in (None, facts.low)
    assert not statistics.is_max_value_exact or high in (None, facts.high)


def _check_bounds(stored_low, stored_high, facts, order):
    low, high = (None if b is None else order.decode(b) for b in (stored_low, stored_high))
    for bound, sign in ((low, -1), (high, 1)):
        if bound is not None and order.is_text:
            assert bound.decode(errors="ignore").encode() == bound, "a bound is not valid UTF-8"
        if bound is not None and order.is_float:
            assert not math.isnan(bound)
            assert bound != 0 or math.copysign(1, bound) == sign, "a zero bound has the wrong sign"
    if facts.low is not None:
        assert low is None or low <= facts.low
        assert high is None or high >= facts.high
    return low, high


def _check_column_index(index, facts, order):
    assert index.null_pages == [page.nulls == page.entries for page in facts]
    assert index.null_counts in (None, [page.nulls for page in facts])
    assert index.nan_counts in (None, [page.nans for page in facts])
    bounds = []
    for low, high, page in zip(index.min_values, index.max_values, facts, strict=True):
        if page.nulls == page.entries:
            assert low == high == b""
        else:
            assert page.low is not None, "a page of NaN alone is in the column index"
            bounds.append(_check_bounds(low, high, page, order))
    if index.boundary_order in (ASCENDING, DESCENDING):
        for side in map(list, zip(*bounds, strict=True)):
            assert side == sorted(side, reverse=index.boundary_order == DESCENDING)
