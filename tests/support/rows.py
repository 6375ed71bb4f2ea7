"""Exact comparison of rows as multisets: order is free, duplicates count.

Engines return one column in different Arrow types, so values are compared and types are not.
Floats compare by their bits, times by their nanoseconds, and struct fields by name.
"""

import itertools
import struct
from collections import Counter
from typing import NamedTuple

import pyarrow as pa

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class Float(NamedTuple):
    bits: bytes

    def __repr__(self):
        return f"{struct.unpack('>d', self.bits)[0]!r}<{self.bits.hex()}>"


def exact_values(array):
    """The array's values as hashable objects that are equal only if the values are."""
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in exact_values(chunk)]
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        return exact_values(array.storage)
    if pa.types.is_dictionary(kind):
        return _taken(exact_values(array.dictionary), array.indices)
    if pa.types.is_struct(kind):
        return _with_nulls(array, _records(kind.names, array.flatten(), len(array)))
    if pa.types.is_nested(kind):
        return _with_nulls(array, _lists(array))
    if pa.types.is_floating(kind):
        return _mapped(array.cast(pa.float64()), lambda x: Float(struct.pack(">d", x)))
    if pa.types.is_temporal(kind):
        unit = "days" if pa.types.is_date32(kind) else "ns"
        scale = 1 if unit == "days" else NANOSECONDS[getattr(kind, "unit", "ms")]
        counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        return _mapped(counts, lambda count: (count * scale, unit))
    return array.to_pylist()


def _mapped(array, convert):
    return [None if value is None else convert(value) for value in array.to_pylist()]


def _taken(values, indices):
    return _mapped(indices, values.__getitem__)


def _with_nulls(array, values):
    if array.null_count == 0:
        return values
    return [
        v if valid else None for v, valid in zip(values, array.is_valid().to_pylist(), strict=True)
    ]


def _records(names, columns, count):
    by_name = sorted(zip(names, columns, strict=True), key=lambda pair: pair[0])
    fields = [[(name, value) for value in exact_values(column)] for name, column in by_name]
    return list(zip(*fields, strict=True)) if fields else [()] * count


def _lists(array):
    if len(array) == 0:
        return []
    if pa.types.is_fixed_size_list(array.type):
        array = array.cast(pa.list_(array.type.value_field))
    offsets = array.offsets.to_pylist()
    first = offsets[0]
    elements = array.values.slice(first, offsets[-1] - first)
    if pa.types.is_map(array.type):
        values = list(zip(*map(exact_values, elements.flatten()), strict=True))
    else:
        values = exact_values(elements)
    return [tuple(values[a - first : b - first]) for a, b in itertools.pairwise(offsets)]


def row_counts(rows):
    """The multiset of `rows`: an Arrow table, or a list of tables or of dicts."""
    if isinstance(rows, Counter):
        return rows
    if isinstance(rows, list):
        if rows and isinstance(rows[0], dict):
            return row_counts(pa.Table.from_pylist(rows))
        return sum(map(row_counts, rows), Counter())
    return Counter(_records(rows.column_names, rows.columns, rows.num_rows))


def assert_same_rows(actual, expected):
    """Either side may be what `row_counts` takes or returns."""
    if _plainly_equal(actual, expected):
        return
    actual, expected = row_counts(actual), row_counts(expected)
    if actual != expected:
        raise AssertionError(
            f"{actual.total()} rows where {expected.total()} were expected\n"
            + _sample("missing", expected - actual)
            + _sample("unexpected", actual - expected)
        )


def _plainly_equal(*sides):
    """A quick way to say yes, for rows in the same order. To Arrow, 0.0 equals -0.0."""
    sides = [side if isinstance(side, list) else [side] for side in sides]
    tables = [table for side in sides for table in side]
    if not all(sides) or not all(isinstance(table, pa.Table) for table in tables):
        return False
    schema = tables[0].schema
    if any(table.schema != schema for table in tables) or any(map(_has_floats, schema.types)):
        return False
    actual, expected = map(pa.concat_tables, sides)
    return actual.equals(expected)


def _has_floats(kind):
    wrapped = getattr(kind, "storage_type", None) or getattr(kind, "value_type", None)
    inner = [wrapped] if wrapped else [kind.field(n).type for n in range(kind.num_fields)]
    return pa.types.is_floating(kind) or any(map(_has_floats, inner))


def _sample(title, rows):
    shown = [f"  {count} x {str(dict(row))[:600]}\n" for row, count in rows.most_common(4)]
    return f"{rows.total()} {title}\n" + "".join(shown)
