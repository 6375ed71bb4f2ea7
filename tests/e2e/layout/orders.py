"""A table of orders in no order, and what other engines make of it."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from support.rows import assert_same_rows

TARGET = 64 * 1024
MINIMUM = TARGET * 24 // 100
ROWS_IN_A_FILE = 2000  # about the target
DAY = 86_400 * 10**6
CUSTOMERS = 1_000_000
SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("ts", pa.timestamp("us", "UTC")),
        ("customer", pa.int64()),
        ("amount", pa.int64()),
        ("country", pa.string()),
        ("note", pa.string()),
        ("device", pa.struct([("os", pa.string()), ("build", pa.int32())])),
        ("tags", pa.list_(pa.string())),
    ]
)
SIZE_PROPERTIES = {"delta": "delta.targetFileSize", "iceberg": "write.target-file-size-bytes"}
COUNTRIES = ["us"] * 50 + ["de"] * 30 + [f"c{n:02}" for n in range(20)]


class Orders:
    def __init__(self, table, partition_by=(), properties=None):
        properties = {SIZE_PROPERTIES[table.format]: str(TARGET)} | (properties or {})
        self.table = table.create(SCHEMA, partition_by, properties)
        self.random = np.random.default_rng(5)
        self.rows = SCHEMA.empty_table()
        self.next_id = 0

    @property
    def arguments(self):
        return self.table.arguments

    def make(self, count, countries=COUNTRIES, customers=(0, CUSTOMERS), days=(-2, 2)):
        """New rows, which the caller must get into the table."""
        random = self.random
        self.next_id += count
        columns = {
            "id": np.arange(self.next_id - count, self.next_id),
            "ts": random.integers(days[0] * DAY, days[1] * DAY, count),
            "customer": random.integers(*customers, count),
            "amount": random.integers(100_000, size=count),
            "country": pa.array(countries, pa.string()).take(
                random.integers(len(countries), size=count)
            ),
            "note": [random.bytes(12).hex() for _ in range(count)],
            "device": [{"os": "ios", "build": int(n)} for n in random.integers(500, size=count)],
            "tags": [["new"]] * count,
        }
        rows = pa.table(columns).cast(SCHEMA)
        self.rows = pa.concat_tables([self.rows, rows])
        return rows

    def append(self, count, times=1, **choices):
        """Through the library's writer, which records bounds."""
        for _ in range(times):
            rows = self.make(count, **choices)
            if self.table.format == "delta":
                self.table.append(rows)
            else:
                library = self.table.open()
                # Else it cuts files by the size that their rows have in memory.
                del library.metadata.properties[SIZE_PROPERTIES["iceberg"]]
                library.append(rows)
        return self

    def register(self, count, times=1, **choices):
        """Without the library's writer, which refuses a clustered Delta table; without bounds."""
        batches = [self.make(count, **choices) for _ in range(times)]
        self.table.add_files(batches, compression="zstd")
        return self

    def delete(self, where, keep):
        """The library rewrites the files that it deletes from."""
        self.table.open().delete(where)
        self.rows = self.rows.filter(keep)

    def planned(self, column, value):
        """The files that the library would read for one value."""
        library = self.table.open()
        if self.table.format == "iceberg":
            return len(library.scan(f"{column} = {value!r}").plan_files())
        return len(list(library.to_pyarrow_dataset().get_fragments(pc.field(column) == value)))

    def assert_intact(self):
        assert_same_rows(self.table.read(), self.rows)

    def column_by_file(self, column):
        return {path: pq.ParquetFile(path).read([column])[column] for path in self.table.paths()}


def assert_disjoint(columns):
    ranges = sorted((min(each.to_pylist()), max(each.to_pylist())) for each in columns)
    assert all(a[1] <= b[0] for a, b in itertools.pairwise(ranges))


def assert_settled(lakepack, orders, *flags):
    with orders.table.unchanged():
        result = lakepack("optimize", orders, *flags)
    assert result["tasks"] == []
    return result
