"""Parquet's Thrift structures in the compact protocol, so that tests can inspect and forge them."""

import copy

# Each structure's fields in the order of their ids, from 1. "_" is one that we pass through.
LAYOUTS = {
    "FileMetaData": """version:i32 schema:[SchemaElement] num_rows:i64 row_groups:[RowGroup]
        key_value_metadata:[KeyValue] created_by:text column_orders:[ColumnOrder]""",
    "KeyValue": "key:text value:bytes",
    "ColumnOrder": "TYPE_ORDER:Opaque",
    "SchemaElement": """type:i32 type_length:i32 repetition_type:i32 name:text num_children:i32
        converted_type:i32 scale:i32 precision:i32 field_id:i32 logicalType:LogicalType""",
    "LogicalType": """STRING:Opaque MAP:Opaque LIST:Opaque _ DECIMAL:Opaque _ _ _ _ INTEGER:IntType
        _ _ _ _ FLOAT16:Opaque VARIANT:Opaque""",
    "IntType": "_ isSigned:bool",
    "RowGroup": """columns:[ColumnChunk] total_byte_size:i64 num_rows:i64 sorting_columns:[Opaque]
        file_offset:i64 total_compressed_size:i64 ordinal:i16""",
    "ColumnChunk": """file_path:text file_offset:i64 meta_data:ColumnMetaData
        offset_index_offset:i64 offset_index_length:i32 column_index_offset:i64
        column_index_length:i32""",
    "ColumnMetaData": """type:i32 encodings:[i32] path_in_schema:[text] codec:i32 num_values:i64
        total_uncompressed_size:i64 total_compressed_size:i64 _ data_page_offset:i64 _
        dictionary_page_offset:i64 statistics:Statistics encoding_stats:[PageEncodingStats]
        bloom_filter_offset:i64 bloom_filter_length:i32 size_statistics:Opaque""",
    "PageEncodingStats": "page_type:i32 encoding:i32 count:i32",
    "Statistics": """max:bytes min:bytes null_count:i64 distinct_count:i64 max_value:bytes
        min_value:bytes is_max_value_exact:bool is_min_value_exact:bool nan_count:i64""",
    "PageHeader": """type:i32 uncompressed_page_size:i32 compressed_page_size:i32 crc:i32
        data_page_header:DataPageHeader _ dictionary_page_header:DictionaryPageHeader
        data_page_header_v2:DataPageHeaderV2""",
    "DataPageHeader": """num_values:i32 encoding:i32 definition_level_encoding:i32
        repetition_level_encoding:i32 statistics:Statistics""",
    "DataPageHeaderV2": """num_values:i32 num_nulls:i32 num_rows:i32 encoding:i32
        definition_levels_byte_length:i32 repetition_levels_byte_length:i32 is_compressed:bool
        statistics:Statistics""",
    "DictionaryPageHeader": "num_values:i32 encoding:i32 is_sorted:bool",
    "OffsetIndex": "page_locations:[PageLocation]",
    "PageLocation": "offset:i64 compressed_page_size:i32 first_row_index:i64",
    "ColumnIndex": """null_pages:[bool] min_values:[bytes] max_values:[bytes] boundary_order:i32
        null_counts:[i64] _ _ nan_counts:[i64]""",
    "BloomFilterHeader": "numBytes:i32",
    "Opaque": "",
}
FIELDS = {
    name: {n: field.split(":") for n, field in enumerate(layout.split(), 1) if field != "_"}
    for name, layout in LAYOUTS.items()
}
TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, STRUCT = 1, 2, 3, 4, 5, 6, 7, 8, 9, 12
WIRE_TYPES = {"bool": TRUE, "i16": I16, "i32": I32, "i64": I64, "text": BINARY, "bytes": BINARY}
BITS = {I16: 16, I32: 32, I64: 64}


class Struct:
    """Fields are attributes, and an absent one is None."""

    def __init__(self, layout, **values):
        self.layout = layout
        self.unknown = {}  # by id: the wire type and the bytes
        vars(self).update({name: None for name, _ in FIELDS[layout].values()}, **values)

    def copy(self):
        return copy.deepcopy(self)

    def __repr__(self):
        values = ((name, getattr(self, name)) for name, _ in FIELDS[self.layout].values())
        return f"{self.layout}({', '.join(f'{k}={v!r}' for k, v in values if v is not None)})"


def _wire_type(kind):
    return LIST if kind.startswith("[") else WIRE_TYPES.get(kind, STRUCT)


class Reader:
    def __init__(self, data, position=0):
        self.data = data
        self.position = position

    def take(self, count):
        assert self.position + count <= len(self.data), "Thrift data ends early"
        self.position += count
        return self.data[self.position - count : self.position]

    def byte(self):
        self.position += 1
        return self.data[self.position - 1]

    def varint(self):
        value = shift = 0
        while (byte := self.byte()) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def integer(self, bits):
        zigzag = self.varint()
        assert zigzag < 1 << bits, f"{zigzag} overflows {bits} bits"
        return zigzag >> 1 ^ -(zigzag & 1)

    def struct(self, layout):
        result, field_id = Struct(layout), 0
        while header := self.byte():
            field_id = field_id + (header >> 4) if header >> 4 else self.integer(16)
            wire, start = header & 0xF, self.position
            name, kind = FIELDS[layout].get(field_id, (None, None))
            value = wire == TRUE if wire in (TRUE, FALSE) else self.value(wire, kind)
            if name:
                assert _wire_type(kind) == (TRUE if wire == FALSE else wire), f"{name} is no {kind}"
                setattr(result, name, value)
            else:
                result.unknown[field_id] = (wire, self.data[start : self.position])
        return result

    def value(self, wire, kind):
        if wire in BITS:
            return self.integer(BITS[wire])
        if wire in (TRUE, FALSE):
            return self.byte() == TRUE
        if wire == BINARY:
            data = self.take(self.varint())
            return data.decode() if kind == "text" else data
        if wire == LIST:
            header = self.byte()
            count = self.varint() if header >> 4 == 15 else header >> 4
            return [self.value(header & 0xF, kind and kind[1:-1]) for _ in range(count)]
        if wire == STRUCT:
            return self.struct(kind or "Opaque")
        return self.take({BYTE: 1, DOUBLE: 8}[wire])


def varint(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def encode(struct):
    fields = dict(struct.unknown)
    for field_id, (name, kind) in FIELDS[struct.layout].items():
        value = getattr(struct, name)
        if value is not None and kind == "bool":
            fields[field_id] = (TRUE if value else FALSE, b"")
        elif value is not None:
            fields[field_id] = (_wire_type(kind), _encode_value(kind, value))
    parts, last_id = [], 0
    for field_id, (wire, data) in sorted(fields.items()):
        if field_id - last_id <= 15:
            parts += [bytes([(field_id - last_id) << 4 | wire]), data]
        else:
            parts += [bytes([wire]), _encode_value("i16", field_id), data]
        last_id = field_id
    return b"".join([*parts, b"\0"])


def _encode_value(kind, value):
    wire = _wire_type(kind)
    if wire in BITS:
        return varint(value << 1 ^ value >> 63)
    if wire == BINARY:
        data = value.encode() if kind == "text" else value
        return varint(len(data)) + data
    if wire == LIST:
        element = kind[1:-1]
        header = bytes([min(len(value), 15) << 4 | _wire_type(element)])
        count = varint(len(value)) if len(value) >= 15 else b""
        return b"".join([header, count, *(_encode_value(element, item) for item in value)])
    return bytes([TRUE if value else FALSE]) if wire == TRUE else encode(value)
