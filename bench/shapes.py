"""Rows unlike the standard events, so that nothing is tuned for one table alone."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

EPOCH = dt.date(1970, 1, 1)
MONEY = pa.decimal128(15, 2)


def _schema(columns: dict[str, pa.DataType]) -> pa.Schema:
    """With the day last, and the ids that Iceberg assigns."""
    fields = enumerate((columns | {"day": pa.date32()}).items(), start=1)
    return pa.schema(
        pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})
        for number, (name, kind) in fields
    )


class Shape:
    """Makes one file's rows after another, with rising ids."""

    SCHEMA: pa.Schema

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.next_id = 0
        letters = np.array(list("etaoinshrdlcumwfgypb"))
        lengths = self.random.integers(2, 11, 20_000)
        self.words = pa.array("".join(self.random.choice(letters, n)) for n in lengths)

    def take(self, count: int, day: dt.date, slot: int, slots: int) -> pa.Table:
        self.next_id += count
        columns = self.columns(np.arange(self.next_id - count, self.next_id))
        days = np.full(count, (day - EPOCH).days, np.int32)
        return pa.table([*columns, days], names=self.SCHEMA.names).cast(self.SCHEMA)

    def columns(self, ids: np.ndarray) -> list[object]:
        raise NotImplementedError

    def one_of(self, values: list[str], count: int) -> pa.Array:
        return pa.array(values).take(self.random.integers(len(values), size=count))

    def prose(self, count: int, fewest: int, most: int, vocabulary: int) -> pa.Array:
        """Texts of `fewest` to `most` words, of which the first few are the most common."""
        ends = np.append(0, self.random.integers(fewest, most + 1, count).cumsum())
        chosen = (vocabulary ** self.random.random(ends[-1])).astype(np.int64) - 1
        return pc.binary_join(pa.ListArray.from_arrays(ends, self.words.take(chosen)), " ")


class LineItems(Shape):
    """The columns and ranges of TPC-H's lineitem at scale 1. The rows are not dbgen's."""

    SCHEMA = _schema(
        dict.fromkeys(["orderkey", "partkey", "suppkey"], pa.int64())
        | {"linenumber": pa.int32()}
        | dict.fromkeys(["quantity", "extendedprice", "discount", "tax"], MONEY)
        | dict.fromkeys(["returnflag", "linestatus"], pa.string())
        | dict.fromkeys(["shipdate", "commitdate", "receiptdate"], pa.date32())
        | dict.fromkeys(["shipinstruct", "shipmode", "comment"], pa.string())
    )

    def columns(self, ids: np.ndarray) -> list[object]:
        def between(low: int, high: int) -> np.ndarray:
            return self.random.integers(low, high + 1, len(ids), np.int32)

        def hundredths(counts: np.ndarray) -> pa.Array:
            return pc.multiply(pa.array(counts).cast(pa.decimal128(19, 0)), Decimal("0.01"))

        count, quantity = len(ids), between(1, 50)
        ordered = (ids // 4 * 7919 % 2406 + (dt.date(1992, 1, 1) - EPOCH).days).astype(np.int32)
        shipped = ordered + between(1, 121)
        return [
            *(ids // 4, between(1, 200_000), between(1, 10_000), ids % 4 + 1),
            *map(hundredths, (quantity * 100, quantity * between(90_000, 210_000))),
            *map(hundredths, (between(0, 10), between(0, 8))),
            self.one_of(["A", "N", "R"], count),
            self.one_of(["F", "O"], count),
            *(shipped, ordered + between(30, 90), shipped + between(1, 30)),
            self.one_of(["COLLECT COD", "DELIVER IN PERSON", "NONE", "TAKE BACK RETURN"], count),
            self.one_of(["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"], count),
            self.prose(count, 2, 6, vocabulary=300),
        ]


class Narrow(Shape):
    """500 small columns: flags, counts that are mostly null, codes, measures and labels."""

    TYPES = (pa.bool_(), pa.int32(), pa.int32(), pa.float32(), pa.string())
    SCHEMA = _schema({f"c{n}": kind for n, kind in enumerate(TYPES * 100)})

    def columns(self, ids: np.ndarray) -> list[object]:
        random, count = self.random, len(ids)
        columns: list[object] = []
        for group in range(len(self.SCHEMA) // len(self.TYPES)):
            columns += [
                random.random(count) < 0.1,
                pa.array(random.poisson(3, count), mask=random.random(count) < 0.8),
                random.integers(2 + group**2, size=count),
                random.normal(size=count).round(1 + group % 4).astype(np.float32),
                self.words.take(random.integers(2 + group, size=count)),
            ]
        return columns


class Documents(Shape):
    """A title, and a few kilobytes of text."""

    SCHEMA = _schema({"id": pa.int64(), "title": pa.string(), "body": pa.string()})

    def columns(self, ids: np.ndarray) -> list[object]:
        count, words = len(ids), len(self.words)
        return [ids, self.prose(count, 3, 10, words), self.prose(count, 50, 1000, words)]
