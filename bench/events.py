"""The rows of the standard workloads: a web shop's events, from unique to highly repetitive."""

import datetime as dt

import numpy as np
import pyarrow as pa

MICROSECONDS_A_DAY = 86_400 * 10**6
TRACE_LENGTH = 32

COUNTRIES = pa.array(
    ["us", "de", "gb", "in", "br", "fr", "jp", "mt"] + [f"c{n}" for n in range(112)]
)
KINDS = pa.array(["view", "click", "search", "cart", "buy", "refund"])
SYSTEMS = pa.array(["android", "ios", "linux", "macos", "windows"])
TAGS = pa.array([f"tag-{n}" for n in range(50)])
URLS = pa.array(
    [f"https://shop.example/c/{n % 97}/item/{n * 7919 % 1000003}" for n in range(20_000)]
)


def _field(field_id: int, name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(field_id)})


# The ids are those that Iceberg assigns: the top level first.
SCHEMA = pa.schema(
    [
        _field(1, "event_id", pa.int64()),
        _field(2, "ts", pa.timestamp("us", "UTC")),
        _field(3, "customer_id", pa.int64()),
        _field(4, "country", pa.string()),
        _field(5, "kind", pa.string()),
        _field(6, "url", pa.string()),
        _field(7, "trace_id", pa.string()),
        _field(8, "amount", pa.float64()),
        _field(9, "quantity", pa.int32()),
        _field(10, "tags", pa.list_(_field(13, "element", pa.string()))),
        _field(
            11,
            "device",
            pa.struct([_field(14, "os", pa.string()), _field(15, "build", pa.int32())]),
        ),
        _field(12, "day", pa.date32()),
    ]
)
REPETITIVE_LEAVES = [
    "country", "kind", "url", "quantity", "tags.list.element", "device.os", "device.build", "day",
]  # fmt: skip


class Events:
    """Makes one file's rows after another, with rising ids."""

    SCHEMA = SCHEMA

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.next_id = 0

    def take(self, count: int, day: dt.date, slot: int, slots: int) -> pa.Table:
        """Events in the `slot`th of a day's `slots` equal spans."""
        random = self.random
        day_number = (day - dt.date(1970, 1, 1)).days
        span = MICROSECONDS_A_DAY // slots
        start = day_number * MICROSECONDS_A_DAY + slot * span
        self.next_id += count
        columns = {
            "event_id": np.arange(self.next_id - count, self.next_id),
            "ts": np.sort(random.integers(start, start + span, count)),
            "customer_id": random.integers(5_000_000, size=count),
            "country": self._popular(COUNTRIES, count),
            "kind": self._popular(KINDS, count),
            "url": self._popular(URLS, count),
            "trace_id": self._traces(count),
            "amount": random.lognormal(4, 1.5, count).round(2),
            "quantity": pa.array(random.integers(1, 20, count), mask=random.random(count) < 0.2),
            "tags": self._tags(count),
            "device": self._devices(count),
            "day": np.full(count, day_number, np.int32),
        }
        return pa.table(columns).cast(SCHEMA)

    def _popular(self, values: pa.Array, count: int) -> pa.Array:
        """A few values take most of the draws."""
        return values.take((self.random.random(count) ** 4 * len(values)).astype(np.int64))

    def _traces(self, count: int) -> pa.Array:
        digits = pa.py_buffer(self.random.bytes(count * TRACE_LENGTH // 2).hex().encode())
        return pa.Array.from_buffers(pa.binary(TRACE_LENGTH), count, [None, digits])

    def _tags(self, count: int) -> pa.Array:
        offsets = np.append(0, self.random.integers(4, size=count).cumsum())
        return pa.ListArray.from_arrays(offsets, self._popular(TAGS, int(offsets[-1])))

    def _devices(self, count: int) -> pa.Array:
        children = [self._popular(SYSTEMS, count), self.random.integers(100, 140, count)]
        return pa.StructArray.from_arrays(children, ["os", "build"])
