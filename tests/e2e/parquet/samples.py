"""Seeded rows of every primitive type."""

from decimal import Decimal

import numpy as np
import pyarrow as pa

PRIMITIVES = {
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "decimal_9": pa.decimal128(9, 2),
    "decimal_18": pa.decimal128(18, 6),
    "decimal_38": pa.decimal128(38, 10),
}
SPECIAL_FLOATS = [float("nan"), float("inf"), float("-inf"), 0.0, -0.0]
WORDS = ["", "a", "é", "日本", "\U0010ffff", "z" * 70]


def random_values(random, kind, count):
    """Values over the type's whole range, nearly all distinct."""
    if pa.types.is_boolean(kind):
        return pa.array(random.random(count) < 0.5)
    if pa.types.is_integer(kind):
        half = 2 ** (kind.bit_width - 1)
        return pa.array(random.integers(-half, half, count), kind)
    if pa.types.is_floating(kind):
        special = random.choice(SPECIAL_FLOATS, count)
        values = np.where(random.random(count) < 0.01, special, random.normal(0, 1e6, count))
        return pa.array(values).cast(kind)
    if pa.types.is_date(kind):
        return pa.array(random.integers(-100_000, 100_000, count, np.int32), kind)
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        low, high = (0, 86_400 * 10**6) if pa.types.is_time(kind) else (-(2**52), 2**52)
        return pa.array(random.integers(low, high, count), kind)
    if pa.types.is_decimal(kind):
        digits = min(kind.precision, 18)
        numbers = random.integers(1 - 10**digits, 10**digits, count).tolist()
        exponent = kind.precision - digits - kind.scale
        return pa.array([Decimal(f"{number}e{exponent}") for number in numbers], kind)
    if pa.types.is_string(kind):
        numbers = random.integers(2**60, size=count).tolist()
        return pa.array([WORDS[n % len(WORDS)] + f"{n:x}"[: n % 17] for n in numbers], kind)
    width = kind.byte_width if pa.types.is_fixed_size_binary(kind) else None
    data = random.bytes(count * 24)
    return pa.array([data[n * 24 : n * 24 + (width or data[n] % 24)] for n in range(count)], kind)


def random_hex(random, count, length):
    digits = pa.py_buffer(random.bytes(count * length // 2).hex().encode())
    return pa.Array.from_buffers(pa.binary(length), count, [None, digits]).cast(pa.string())


def draw(random, values, count, null_share=0.0):
    """`count` of `values`, with repeats and nulls."""
    indices = random.integers(len(values), size=count)
    return values.take(pa.array(indices, mask=random.random(count) < null_share))


def with_nulls(random, values, null_share):
    return values.take(
        pa.array(np.arange(len(values)), mask=random.random(len(values)) < null_share)
    )


def mixed_batches(files=3, rows=600):
    """For every type a column of few values that the files share, and one of distinct values."""
    random = np.random.default_rng(1)
    few = {name: random_values(random, kind, 20) for name, kind in PRIMITIVES.items()}
    batches = []
    for _ in range(files):
        columns = {f"few_{name}": draw(random, values, rows, 0.1) for name, values in few.items()}
        columns |= {name: random_values(random, kind, rows) for name, kind in PRIMITIVES.items()}
        offsets = np.append(0, random.integers(4, size=rows).cumsum())
        elements = draw(random, few["string"], int(offsets[-1]), 0.1)
        columns["tags"] = pa.ListArray.from_arrays(offsets, elements)
        batches.append(pa.table(columns))
    return batches


def event_batches(files, rows):
    """A rising id, a label of few values, and noise that never compresses."""
    random = np.random.default_rng(2)
    labels = pa.array([f"label-{n}" for n in range(50)])
    return [
        pa.table(
            {
                "id": np.arange(n * rows, (n + 1) * rows),
                "label": draw(random, labels, rows, 0.1),
                "noise": random.integers(2**62, size=rows),
            }
        )
        for n in range(files)
    ]
