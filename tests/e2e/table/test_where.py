"""`files --where` against DuckDB, which evaluates the same text on every row of every file."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

DAY = date(1969, 12, 30)
NOON = datetime(1969, 12, 31, 12, tzinfo=UTC)
COLUMNS = {
    "n": (pa.int64(), [-11, -10, -1, 0, 9, 10, 2**53 + 1]),
    "s": (pa.string(), ["a", "ab", "abc", "b", "é", "éé%", "z" * 40 + "a"]),
    "d": (pa.date32(), [DAY + timedelta(days) for days in (-400, 0, 1, 2, 33, 20000)]),
    "ts": (
        pa.timestamp("us", "UTC"),
        [NOON + timedelta(hours=hours, microseconds=us) for hours in (0, 12, 36) for us in (-1, 0)],
    ),
    "m": (pa.decimal128(9, 2), [Decimal(text) for text in ("0.00", "0.49", "0.50", "10.65")]),
    "x": (pa.float64(), [-1.5, -0.0, 0.0, 2.5, float("nan")]),
}
SCHEMA = pa.schema([("id", pa.int64()), *((name, kind) for name, (kind, _) in COLUMNS.items())])
BETWEEN_VALUES = {"n": ["-0.5", "9.5"], "m": ["0.495"], "s": ["'aa'", "'zz'"]}
PATTERNS = ["a%", "ab%", "_", "%b", "é_%", "z%a", "abc"]


def constant(rng, column):
    values = [value for value in COLUMNS[column][1] if value == value]
    texts = [f"'{value}'" if column in ("s", "d", "ts") else str(value) for value in values]
    return "NULL" if rng.random() < 0.05 else rng.choice(texts + BETWEEN_VALUES.get(column, []))


def predicate(rng, depth=2):
    if depth and rng.random() < 0.5:
        left, right = predicate(rng, depth - 1), predicate(rng, depth - 1)
        return f"{rng.choice(['', 'NOT '])}({left} {rng.choice(['AND', 'OR'])} {right})"
    column = rng.choice(list(COLUMNS))
    a, b, negation = constant(rng, column), constant(rng, column), rng.choice(["", "NOT "])
    return rng.choice(
        [
            f"{negation}{column} {rng.choice(['<', '<=', '>', '>='])} {a}",
            f"{column} {rng.choice(['=', '<>'])} {a}",
            f"{column} {negation}IN ({a}, {b})",
            f"{column} {negation}BETWEEN {a} AND {b}",
            f"{column} IS {negation}NULL",
            f"s {negation}LIKE '{rng.choice(PATTERNS)}'",
        ]
    )


def random_rows(rng, count):
    columns = {name: rng.choices([*values, None], k=count) for name, (_, values) in COLUMNS.items()}
    return pa.table({"id": range(count), **columns}, schema=SCHEMA)


@pytest.mark.parametrize(
    ("kind", "partition_by"),
    [
        ("delta", ["d"]),
        ("iceberg-hint", [("ts", "hour"), ("n", "bucket[2]")]),
        ("iceberg-hint", [("d", "month"), ("s", "truncate[2]")]),
        ("iceberg-hint", [("ts", "day"), ("n", "truncate[10]")]),
    ],
)
def test_no_file_with_a_matching_row_is_left_out(lakepack, new_table, kind, partition_by):
    rng = random.Random(str(partition_by))
    rows = random_rows(rng, 36)
    table = new_table(kind).create(SCHEMA, partition_by)
    for start in range(0, len(rows), 12):
        table.append(rows.slice(start, 12))
    ids = {path.name: pq.ParquetFile(path).read(["id"])["id"] for path in table.paths()}
    file_of = {row.as_py(): name for name, column in ids.items() for row in column}

    engine = duckdb.connect()
    engine.from_arrow(rows).create("t")
    needless = prunable = 0
    for _ in range(60):
        where = predicate(rng)
        matches = engine.sql(f"SELECT id FROM t WHERE {where}").fetchall()
        needed = {file_of[row] for (row,) in matches}
        files = lakepack("files", table, "--where", where)["files"]
        listed = {file["location"].rpartition("/")[2] for file in files}
        assert needed <= listed, where
        needless += len(listed - needed)
        prunable += len(ids) - len(needed)
    assert needless < prunable / 2
