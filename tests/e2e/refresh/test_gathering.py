"""What a refresh finds in a folder: its schema, its partitions, and what is no data."""

import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from e2e.refresh.helpers import below, encode, selected, types
from e2e.swap.helpers import batch, parquet_bytes
from support.rows import assert_same_rows


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro", "csv", "json"])
def test_every_format_gives_its_schema_and_counts(folder, file_format):
    bodies = [encode(batch(number), file_format) for number in range(4)]
    for number, body in enumerate(bodies):
        folder.put(f"day={number % 2}/{number}.{file_format}", body)
    found = folder.run("refresh")
    assert (found["outcome"], found["file_format"]) == ("refreshed", file_format)
    assert types(found) == {"id": "long", "name": "string", "day": "int"}
    assert (found["partition_columns"], found["partition_count"]) == (["day"], 2)
    described = folder.run("describe")
    for result in (found, described):
        assert (result["file_count"], result["row_count"]) == (4, 80)
        assert result["total_bytes"] == sum(map(len, bodies))
    assert described["schema"] == found["schema"] and not described["warnings"]


def test_the_schema_is_merged_over_the_files(local):
    required = pa.schema([pa.field("id", pa.int32(), False), pa.field("old", pa.int8(), False)])
    local.write("a.parquet", pa.table({"id": [1], "old": [1]}, required))
    price = pa.array([Decimal("1.25")], pa.decimal128(4, 2))
    columns = {"ID": [2**40], "price": price, "device": [{"os": "ios"}]}
    schema = pa.table(columns).schema.set(0, pa.field("ID", pa.int64(), False))
    local.write("b.parquet", pa.table(columns, schema))
    price = pa.array([Decimal("1000.5")], pa.decimal128(6, 1))
    columns = {"device": [{"age": 3}], "price": price, "id": [3]}
    schema = pa.table(columns).schema.set(2, pa.field("id", pa.int64(), False))
    local.write("c.parquet", pa.table(columns, schema))

    found = local.run("refresh")
    assert types(found) == {
        "id": "long",
        "old": "byte",
        "price": "decimal(7,2)",
        "device": "struct<os: string, age: long>",
    }
    assert [column["name"] for column in found["schema"] if column["required"]] == ["id"]
    assert selected(local, "id > 3") == {"b.parquet"}
    assert selected(local, "price = 1000.50") == {"c.parquet"}
    assert selected(local, "price is null") == {"a.parquet"}
    assert selected(local, "old is not null") == {"a.parquet"}


def test_a_file_whose_type_conflicts_is_reported_and_never_skipped(local):
    local.write("a.parquet", pa.table({"id": [1]}))
    local.write("b.parquet", pa.table({"id": ["7"]}))
    assert "id is long in some files and string in others" in local.run("refresh").stderr
    assert selected(local, "id = 7") == {"b.parquet"}


@pytest.mark.parametrize(
    ("values", "kind", "where"),
    [
        (["-3", "10"], "int", "k < 2"),
        (["5000000000", "10"], "long", "k > 10"),
        (["2.5", "10"], "double", "k < 3"),
        (["2026-10-01", "2026-10-02"], "date", "k < '2026-10-02'"),
        (
            ["2026-10-01 08%3A00%3A00", "2026-10-01 09%3A00%3A00"],
            "timestamp",
            "k < '2026-10-01 08:30:00'",
        ),
        (["007", "7"], "string", "k = '007'"),
        (["1.10", "1.1"], "string", "k = '1.10'"),
        (["a%2Fb é", "7"], "string", "k = 'a/b é'"),
        (["__HIVE_DEFAULT_PARTITION__", "7"], "int", "k is null"),
    ],
)
def test_partition_types_are_inferred(local, values, kind, where):
    local.fill(*(f"k={value}" for value in values), files=1)
    assert types(local.run("refresh"))["k"] == kind
    assert selected(local, where) == {f"k={values[0]}/f0.parquet"}


def test_plain_nested_folders_are_columns(folder):
    folder.fill("2025/12", "2026/01", "2026/02", "2026", files=1)
    found = folder.run("refresh")
    assert (found["partition_columns"], found["partition_count"]) == (["dir0", "dir1"], 4)
    assert types(found)["dir1"] == "string"
    assert selected(folder, "dir0 = '2026' and dir1 = '02'") == {"2026/02/f2.parquet"}
    assert selected(folder, "dir1 is null") == {"2026/f3.parquet"}


def test_ten_thousand_columns(local):
    for number in range(2):
        names = range(number, 10_000 + number)
        local.write(f"{number}.parquet", pa.table({f"c{n}": [n + number] for n in names}))
    assert list(types(local.run("refresh"))) == [f"c{n}" for n in range(10_001)]
    assert selected(local, "c9999 = 10000") == {"1.parquet"}
    assert len(local.run("describe")["schema"]) == 10_001


@pytest.mark.threaded
def test_many_files_in_little_memory(local):
    body, count = parquet_bytes(batch(0)), 3000
    for number in range(count):
        local.put(f"day={number % 2}/{number:0200}.parquet", body)
    flags = ("--memory", "16MB", "--threads", "3")
    assert local.run("refresh", *flags)["row_count"] == 20 * count
    local.put("day=0/new.parquet", body)
    assert local.run("refresh", *flags)["files_opened"] == 1
    assert len(selected(local, "day = 1")) == count // 2


def test_markers_are_ignored_and_bad_files_reported(folder):
    folder.fill(files=4)
    whole = parquet_bytes(batch(9))
    ignored = {"_SUCCESS": b"", ".f0.parquet.crc": b"x", "_temporary/0/a.parquet": whole}
    bad = {
        "empty.parquet": ("empty", b""),
        "half.parquet": ("unfinished", whole[:-20]),
        "next.parquet.tmp": ("unfinished", whole),
        "page.parquet": ("foreign", b"<html>Access denied</html>"),
        "export.csv": ("foreign", b"a,b\n1,2\n"),
    }
    for path, body in (ignored | {path: body for path, (_, body) in bad.items()}).items():
        folder.put(path, body)
    before = folder.everything()

    for result in (folder.run("refresh"), folder.run("describe")):
        assert (result["row_count"], result["ignored_count"], result["skipped_count"]) == (80, 3, 5)
        kinds = {item["location"]: item["kind"] for item in result["skipped"] if item["reason"]}
        assert kinds == {f"{folder.location}/{path}": kind for path, (kind, _) in bad.items()}
    listing = folder.run("files", json=False)
    assert below(folder.location, listing.stdout.splitlines()) == set(folder.rows)
    assert all(path in listing.stderr for path in bad)
    assert folder.everything() == before

    folder.put("half.parquet", whole)
    found = folder.run("refresh")
    assert (found["files_added"], found["files_opened"], found["row_count"]) == (1, 1, 100)


def test_the_format_may_be_chosen_and_is_remembered(local):
    local.fill(files=2).put("rows.csv", encode(batch(0, rows=3), "csv"))
    assert local.run("refresh")["row_count"] == 40
    assert local.run("refresh", "--file-format", "csv")["row_count"] == 3
    assert local.run("refresh")["file_format"] == "csv"


@pytest.mark.parametrize(
    "where",
    [
        "day = '2026-10-02'",
        "id between 30 and 45",
        "day > '2026-10-01' and id < 70",
        "id = 5 or id > 110",
    ],
)
def test_the_output_of_files_feeds_duckdb(local, where):
    days = [dt.date(2026, 10, day) for day in (1, 2, 3)]
    local.fill(*(f"day={day}/it's a=b c" for day in days), files=2)
    local.run("refresh")
    paths = local.run("files", "--where", where, json=False).stdout.splitlines()
    query = f"select id, name, day from read_parquet(?, hive_partitioning = true) where {where}"
    every = ds.dataset(local.root).files
    assert_same_rows(
        *(duckdb.sql(query, params=[some]).to_arrow_table() for some in (paths, every))
    )
    matching = (
        f"select distinct filename from read_parquet(?, hive_partitioning = true) where {where}"
    )
    assert sorted(paths) == sorted(row[0] for row in duckdb.execute(matching, [paths]).fetchall())
