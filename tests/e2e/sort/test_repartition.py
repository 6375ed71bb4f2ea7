"""Rows that move into a new spec land where Spark and pyiceberg would put them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.transforms import parse_transform

from e2e.iceberg.java import JavaTable
from e2e.iceberg.test_version3 import VERSION_3, write_with_ids
from e2e.parquet.samples import PRIMITIVES, random_values, with_nulls
from e2e.sort.ordering import fill, numbered
from e2e.table.promises import optimize_as_previewed
from support.rows import assert_same_rows, exact_values

FAR_FROM_UTC = {"TZ": "XXX+11:30"}


def add_partitions(table, fields):
    with table.open().update_spec() as spec:
        for number, (column, transform) in enumerate(fields):
            spec.add_field(column, parse_transform(transform), f"p{number}")


def partitions_by_row(table):
    return {
        n: file.partition
        for file in table.files()
        for n in pq.ParquetFile(file.path).read(["n"])["n"].to_pylist()
    }


def test_the_second_before_1970_is_in_day_minus_one(lakepack, new_table):
    second = 10**6
    instants = [-86_400 * second - 1, -86_400 * second, -second, -1, 0, 86_400 * second - 1, None]
    rows = numbered(pa.table({"ts": pa.array(instants, pa.timestamp("us", "UTC"))}))
    table = fill(new_table("iceberg-sqlite"), rows)
    add_partitions(table, [("ts", "day")])

    optimize_as_previewed(lakepack, table, "--migrate", "--verify", env=FAR_FROM_UTC)

    days = [-2, -1, -1, -1, 0, 0, None]
    assert partitions_by_row(table) == {n: (day,) for n, day in enumerate(days)}
    assert len(table.files()) == len(set(days))
    for n, instant in enumerate(rows["ts"].to_pylist()[:-1]):
        assert table.read(f"ts = '{instant.isoformat()}'")["n"].to_pylist() == [n]


def test_rows_of_many_partitions_are_regrouped_and_sorted_while_spilling(lakepack, new_table):
    random, count = np.random.default_rng(1), 300_000
    columns = {"old": random.integers(3, size=count), "id": random.integers(10**9, size=count)}
    rows = numbered(pa.table(columns))
    table = new_table("iceberg-sqlite").create(rows.schema, ["old"])
    table.append(rows)
    with table.open().update_spec() as spec:
        spec.remove_field("old")
    add_partitions(table, [("id", "truncate[200000000]")])

    lakepack("optimize", table, "--migrate", "--sort", "id desc", "--memory", "12MB")

    files = sorted(table.files(), key=lambda file: file.partition, reverse=True)
    outputs = [pq.ParquetFile(file.path).read() for file in files]
    assert [file.partition for file in files] == [(n * 200_000_000,) for n in range(4, -1, -1)]
    for file, output in zip(files, outputs, strict=True):
        assert set(output["id"].to_numpy() // 200_000_000 * 200_000_000) == set(file.partition)
    expected = rows.sort_by([("id", "descending")])["id"]
    assert pa.concat_tables(outputs)["id"].equals(expected)


# Iceberg allows one time transform of a column in a spec, so each has a column of its own.
TRANSFORMS = [
    *((kind, "bucket[1000]") for kind in ["int", "long", "string", "binary", "date", "timestamp"]),
    *((f"decimal_{digits}", "bucket[97]") for digits in [9, 18, 38]),
    *((kind, "truncate[1000]") for kind in ["int", "long", "decimal_9", "decimal_38"]),
    *((kind, "truncate[2]") for kind in ["string", "binary"]),
    *(("date", unit) for unit in ["year", "month", "day"]),
    *(("timestamp", unit) for unit in ["year", "month", "day", "hour"]),
]


def spark_call(catalog, column, transform):
    name, _, width = transform.rstrip("]").partition("[")
    call = f"{name}({width}, {column})" if width else f"{name}s({column})"
    return f"{catalog}.system.{call}"


def test_transforms_agree_with_spark_on_random_values(spark, lakepack, new_table):
    random, count = np.random.default_rng(1), 40
    columns = {
        f"c{n}": with_nulls(random, random_values(random, PRIMITIVES[kind], count), 0.05)
        for n, (kind, _) in enumerate(TRANSFORMS)
    }
    fields = [(f"c{n}", transform) for n, (_, transform) in enumerate(TRANSFORMS)]
    rows = numbered(pa.table(columns))
    table = fill(new_table("iceberg-sqlite"), rows)
    add_partitions(table, fields)

    lakepack("optimize", table, "--migrate", env=FAR_FROM_UTC)

    # `_partition` is what we recorded for a row's file; the calls are what Spark makes of the row.
    pairs = (
        f"_partition.p{n} ours{n}, {spark_call(table.catalog_name, *field)} theirs{n}"
        for n, field in enumerate(fields)
    )
    both = spark.query(f"select {', '.join(pairs)} from {{t}}", t=table)
    assert len(both) == count
    for n, transform in enumerate(TRANSFORMS):
        assert exact_values(both[f"ours{n}"]) == exact_values(both[f"theirs{n}"]), transform
    assert_same_rows(spark.read(table), rows)


def test_nanoseconds_land_in_the_day_and_the_bucket_where_java_looks(spark, lakepack, new_table):
    table = new_table("iceberg-hint")
    java = JavaTable(spark, table).create({"at": "timestamp_ns"}, VERSION_3)
    texts = [
        "1969-12-31T23:59:59",
        "1969-12-31T23:59:59.999999999",
        "1970-01-01T00:00:00.000000001",
        "2026-09-21T14:13:20.123456789",
    ]
    java.append_file(write_with_ids(table, {"at": pa.array(texts).cast(pa.timestamp("ns"))}))
    terms = java.iceberg.expressions.Expressions
    java.load().updateSpec().addField(terms.day("at")).addField(terms.bucket("at", 1000)).commit()

    lakepack("optimize", table, "--migrate", env=FAR_FROM_UTC)

    days = sorted(path.parts[-3] for path in table.path.glob("data/*/*/*.parquet"))
    assert days == [f"at_day={text[:10]}" for text in texts]
    assert [java.read(("equal", "at", text)).total() for text in texts] == [1] * len(texts)
