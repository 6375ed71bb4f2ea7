"""Random schemas, rows, ways of writing them, and rows to delete."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from e2e.parquet.samples import PRIMITIVES, draw, random_values, with_nulls

ICEBERG_ONLY = [pa.time64("us"), pa.timestamp("us"), pa.binary(5)]
DELTA_ONLY = [pa.int8(), pa.int16()]
CODECS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]
ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}
MAX_DEPTH = 3


class RandomTable:
    def __init__(self, seed, table_format):
        self.random = np.random.default_rng(seed)
        extra = DELTA_ONLY if table_format == "delta" else ICEBERG_ONLY
        self.primitives = [*PRIMITIVES.values(), *extra]
        self.schema = pa.schema(self._field(f"c{n}", 0) for n in range(self.pick([1, 3, 6])))
        self.usual_codec = self.pick(CODECS)
        self._shared_values = {}

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def _field(self, name, depth):
        return pa.field(name, self._type(depth), nullable=self.random.random() < 0.75)

    def _type(self, depth):
        shape = self.pick(["list", "struct", "map", "leaf", "leaf", "leaf"])
        if shape == "leaf" or depth == MAX_DEPTH:
            return self.pick(self.primitives)
        if shape == "list":
            return pa.list_(self._field("element", depth + 1))
        if shape == "map":
            return pa.map_(self.pick([pa.string(), pa.int64()]), self._field("value", depth + 1))
        return pa.struct(self._field(f"f{n}", depth + 1) for n in range(self.pick([1, 2, 3])))

    def older_schema(self):
        """At any depth: fewer fields, in another order, stricter, and with narrower types."""
        return pa.schema(self._older_fields(self.schema))

    def _older_fields(self, fields):
        fields = [fields[int(n)] for n in self.random.permutation(len(fields))]
        kept = [field for field in fields if not field.nullable or self.random.random() < 0.6]
        return [self._older_field(field) for field in kept or fields[:1]]

    def _older_field(self, field):
        kind = field.type
        if pa.types.is_struct(kind):
            kind = pa.struct(self._older_fields(kind))
        elif pa.types.is_map(kind):
            kind = pa.map_(kind.key_field, self._older_field(kind.item_field))
        elif pa.types.is_list(kind):
            kind = pa.list_(self._older_field(kind.value_field))
        elif kind == pa.int64():
            kind = self.pick([kind, pa.int32()])
        return pa.field(field.name, kind, field.nullable and self.random.random() < 0.7)

    def rows(self, schema):
        # Mostly small, with an occasional file whose pages are large enough to copy.
        count = self.pick([1, 7, 8, 9, 100, 700, 700, 9000])
        return pa.table([self._array(field, count) for field in schema], schema=schema)

    def _array(self, field, count):
        kind, random = field.type, self.random
        null_share = self.pick([0, 0, 0.02, 0.5, 1]) if field.nullable else 0
        if not pa.types.is_nested(kind):
            return with_nulls(random, self._leaf(kind, count), null_share)
        is_null = random.random(count) < null_share
        mask = pa.array(is_null)
        if pa.types.is_struct(kind):
            children = [self._array(child, count) for child in kind]
            return pa.StructArray.from_arrays(children, fields=list(kind), mask=mask)
        longest = self.pick([0, 1, 2, 3] if count > 20 else [1, 3, 200])
        lengths = np.where(is_null, 0, random.integers(longest + 1, size=count))
        offsets, total = np.append(0, lengths.cumsum()).astype(np.int32), int(lengths.sum())
        if pa.types.is_map(kind):
            keys = pa.array(np.arange(total) % 1000).cast(kind.key_type)
            items = self._array(kind.item_field, total)
            return pa.MapArray.from_arrays(offsets, keys, items, type=kind, mask=mask)
        elements = self._array(kind.value_field, total)
        return pa.ListArray.from_arrays(offsets, elements, type=kind, mask=mask)

    def _leaf(self, kind, count):
        spread = self.pick(["distinct", "distinct", "shared", "shared", "constant", "runs"])
        if spread == "distinct":
            return random_values(self.random, kind, count)
        if kind not in self._shared_values:
            self._shared_values[kind] = random_values(self.random, kind, 300)
        values = self._shared_values[kind]
        if spread == "runs":
            return values.take(np.sort(self.random.integers(len(values), size=count)))
        return draw(
            self.random, values[: 1 if spread == "constant" else self.pick([2, 17, 300])], count
        )

    def writer_options(self, rows):
        storage = {"store_decimal_as_integer": self.random.random() < 0.5}
        sink = pa.BufferOutputStream()
        pq.write_table(rows.schema.empty_table(), sink, **storage)
        leaves = pq.ParquetFile(sink.getvalue()).schema
        indexed = [leaf.path for leaf in leaves if self.random.random() < 0.6]
        others = [leaf for leaf in leaves if leaf.path not in indexed]
        return storage | {
            "compression": self.usual_codec if self.random.random() < 0.8 else self.pick(CODECS),
            "use_dictionary": indexed,
            "column_encoding": {
                leaf.path: self.pick(ENCODINGS[leaf.physical_type]) for leaf in others
            },
            "data_page_version": self.pick(["1.0", "2.0"]),
            "data_page_size": self.pick([100, 5000, 2**20, 2**20]),
            "write_batch_size": self.pick([33, 1024]),
            "dictionary_pagesize_limit": self.pick([200, 2**20, 2**20]),
            "row_group_size": max(1, len(rows) // self.pick([1, 1, 2, 5])),
            "write_statistics": self.random.random() < 0.8,
            "write_page_index": self.random.random() < 0.5,
            "write_page_checksum": self.random.random() < 0.5,
        }

    def table_properties(self):
        """Iceberg's settings for the outputs."""
        return {
            "write.parquet.compression-codec": self.pick(
                ["zstd", "snappy", "gzip", "uncompressed"]
            ),
            "write.parquet.row-group-size-bytes": str(self.pick([20_000, 2**27])),
            "write.parquet.page-size-bytes": str(self.pick([1000, 2**20])),
            "write.parquet.page-row-limit": str(self.pick([99, 20_000])),
            "write.parquet.dict-size-bytes": str(self.pick([500, 2**21])),
        }

    def deleted(self, count):
        """Whether each row of a file is deleted."""
        positions, start = np.arange(count), self.random.integers(count)
        patterns = [
            positions < 0,
            positions < 0,
            positions == start,
            (positions == 0) | (positions == count - 1),
            (positions >= start) & (positions < start + count / 2),
            self.random.random(count) < 0.05,
            self.random.random(count) < 0.9,
            positions >= 0,
        ]
        return self.pick(patterns)
