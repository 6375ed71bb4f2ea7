"""What a converted table holds, as other engines see it."""

import datetime
import json
import os

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.convert.helpers import ALL_ORPHANS, convert, each_format, events, fill, write
from support import folders
from support.rows import assert_same_rows


@each_format
@pytest.mark.threaded
def test_the_table_has_the_rows_of_the_folder_and_no_file_is_touched(lakepack, new_table, kind):
    table = new_table(kind)
    written = fill(table.path)
    before = folders.snapshot(table.path)
    result = convert(lakepack, table)
    assert (result["changed"], result["file_count"], result["row_count"]) == (True, 12, 36)
    assert result["partition_columns"] == ["day", "place"]
    assert result["version"] == table.version()
    assert_same_rows(table.read(), written)

    after = folders.snapshot(table.path)
    assert {name: after[name] for name in before} == before
    assert {name.split("/")[0] for name in after.keys() - before} <= {"metadata", "_delta_log"}
    assert lakepack("history", table)["version_count"] == 1

    paths = lakepack("files", table, json=False).stdout.splitlines()
    found = duckdb.read_parquet(paths, hive_partitioning=False).to_arrow_table()
    stored = [rows.drop_columns(["day", "place"]) for rows in written]
    assert_same_rows(found, stored)
    assert_same_rows(pq.read_table(paths, partitioning=None), stored)

    lakepack("optimize", table, "--all", "--verify")
    assert len(table.files()) == 6
    lakepack("vacuum", table, "--retain", "0s", "--force", "--yes")
    assert_same_rows(table.read(), written)


def test_iceberg_gets_statistics_partitions_and_a_name_mapping(lakepack, new_table):
    table = new_table("iceberg-hint")
    fill(table.path)
    convert(lakepack, table)
    opened = table.open()
    for where, count in [("id = 31", 1), ("device.cores >= 10", 2), ("day = '2026-01-02'", 6)]:
        assert len(list(opened.scan(where).plan_files())) == count
    assert {file.partition[1] for file in table.files()} == {"oslo", "a b/é%", None}
    assert opened.metadata.metadata_log == []

    with opened.update_schema() as change:
        change.rename_column("id", "key")
    assert sorted(table.read()["key"].to_pylist())[-1] == 112


def test_delta_gets_statistics_and_partition_values(lakepack, new_table):
    table = new_table("delta")
    fill(table.path)
    convert(lakepack, table)
    adds = [action["add"] for action in table.actions(0) if "add" in action]
    [add] = [add for add in adds if add["path"] == "day=2026-01-01/place=oslo/part-1.parquet"]
    stats = json.loads(add["stats"])
    assert add["partitionValues"] == {"day": "2026-01-01", "place": "oslo"}
    assert (stats["numRecords"], stats["minValues"]["id"], stats["maxValues"]["id"]) == (3, 10, 12)
    assert stats["maxValues"]["device"] == {"os": "linux", "cores": 1}
    assert stats["nullCount"]["name"] == 1
    assert next(iter(table.open().history()))["operation"] == "CONVERT"


@each_format
def test_files_may_differ_in_their_columns_and_lie_in_plain_folders(lakepack, new_table, kind):
    table = new_table(kind)
    write(table.path, "2025/12/a.parquet", {"id": [1], "unit price": [2.5]})
    write(table.path, "2026/b", {"note": ["new"], "id": [2]})
    write(table.path, "none.parquet", pa.table({"id": pa.array([], pa.int64())}))
    assert convert(lakepack, table)["partition_columns"] == []
    expected = pa.table({"id": [1, 2], "unit price": [2.5, None], "note": [None, "new"]})
    assert_same_rows(table.read(), expected)
    lakepack("optimize", table, "--all", "--verify")
    assert_same_rows(table.read(), expected)


@each_format
def test_a_partition_column_may_be_stored_too(lakepack, new_table, kind):
    table = new_table(kind)
    parts = [pa.table({"shop": [shop, shop], "id": [shop, -shop]}) for shop in (7, 8)]
    for shop, rows in zip((7, 8), parts, strict=True):
        write(table.path, f"shop={shop}/a.parquet", rows)
    assert convert(lakepack, table)["partition_columns"] == ["shop"]
    assert_same_rows(table.read("shop = 8"), parts[1])


def test_iceberg_takes_the_field_ids_that_files_have(lakepack, new_table):
    def numbered(name, number):
        return pa.field(name, pa.int64(), metadata={"PARQUET:field_id": str(number)})

    table = new_table("iceberg-hint")
    schema = pa.schema([numbered("a", 2), numbered("b", 1)])
    write(table.path, "k=1/ids.parquet", pa.table({"a": [1], "b": [20]}, schema))
    write(table.path, "k=2/plain.parquet", {"a": [3], "b": [40], "c": [500]})
    convert(lakepack, table)
    expected = pa.table({"a": [1, 3], "b": [20, 40], "c": [None, 500], "k": [1, 2]})
    assert_same_rows(table.read(), expected)
    assert_same_rows(table.read("b = 20 and k = 1"), expected[:1])


@each_format
def test_files_that_cannot_be_read_are_listed_and_left_out(lakepack, new_table, kind):
    table = new_table(kind)
    whole = write(table.path, "a.parquet", events(0)).read_bytes()
    (table.path / "half.parquet").write_bytes(whole[:200])
    (table.path / "empty.parquet").touch()
    result = convert(lakepack, table)
    skipped = sorted(os.path.basename(file["location"]) for file in result["skipped"])
    assert (skipped, result["skipped_count"]) == (["empty.parquet", "half.parquet"], 2)
    assert_same_rows(table.read(), events(0))


@each_format
def test_a_dry_run_and_a_second_run_change_nothing(lakepack, new_table, kind):
    table = new_table(kind)
    fill(table.path)
    with table.unchanged():
        assert "Would make" in convert(lakepack, table, "--dry-run", json=False).stdout
    said = convert(lakepack, table, json=False).stdout
    assert "12 files (36 rows" in said and "partitioned by day, place." in said
    other = {"delta": "iceberg", "iceberg": "delta"}[table.format]
    with table.unchanged():
        assert convert(lakepack, table)["changed"] is False
        assert "a table already" in lakepack("convert", table, "--to", other, expect=3).text
        inner = table.path / "day=2026-01-01"
        assert "inside a table" in lakepack("convert", inner, "--to", other, expect=(1, 3)).text


@each_format
def test_vacuum_keeps_what_the_old_writer_adds_unless_forced(lakepack, new_table, kind):
    table = new_table(kind)
    written = fill(table.path)
    convert(lakepack, table)
    late = write(table.path, "day=2026-01-03/place=oslo/late.parquet", events(20))
    long_ago = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC).timestamp()
    os.utime(late, (long_ago, long_ago))

    [kept] = lakepack("vacuum", table, "--yes")["kept"]
    assert kept["location"] == str(late) and "--force" in kept["reason"]
    lakepack("vacuum", table, *ALL_ORPHANS, "--keep-strays")
    for statement in [
        f"VACUUM '{table.path}' RETAIN 168 HOURS",
        f"ALTER TABLE '{table.path}' EXECUTE remove_orphan_files",
    ]:
        lakepack("sql", statement)
    assert late.exists()
    lakepack("vacuum", table, *ALL_ORPHANS)
    assert not late.exists()
    assert_same_rows(table.read(), written)


def awkward(number):
    """Stored forms that are not those of a table's own writers."""
    moment = datetime.datetime(1969 + number, 12, 31, 23, 59, 59, 999000, datetime.UTC)
    return pa.table(
        {
            "id": [number],
            "unit price": [1.5],
            "word": pa.array([-32768], pa.int16()),
            "code": pa.array([b"abc"], pa.binary(3)),
            "at": pa.array([moment], pa.timestamp("ms", "UTC")),
            "items": [[1, 2]],
        }
    )


def fill_awkwardly(folder):
    write(folder, "millis.parquet", awkward(0), use_compliant_nested_type=False)
    write(folder, "int96.parquet", awkward(1), use_deprecated_int96_timestamps=True)
    return [awkward(0), awkward(1)]


def fill_with_widening(folder):
    narrow = pa.schema({"i": pa.int32(), "f": pa.float32(), "d": pa.decimal128(5, 2)})
    wide = pa.schema({"i": pa.int64(), "f": pa.float64(), "d": pa.decimal128(25, 2)})
    written = [
        pa.table({"i": [-n], "f": [n + 0.5], "d": [n]}, schema)
        for n, schema in enumerate([narrow, wide], 1)
    ]
    for number, rows in enumerate(written):
        write(folder, f"{number}.parquet", rows)
    return [rows.cast(wide) for rows in written]


def fill_unsigned(folder):
    schema = pa.schema({"a": pa.uint32(), "b": pa.uint64(), "c": pa.uint8()})
    rows = pa.table({"a": [2**32 - 1, 1], "b": [2**64 - 1, 1], "c": [255, 1]}, schema)
    write(folder, "a.parquet", rows)
    return rows.cast(pa.schema({"a": pa.int64(), "b": pa.decimal128(20, 0), "c": pa.int16()}))


UNUSUAL = [
    ("delta", fill_awkwardly),
    ("delta", fill_unsigned),
    ("iceberg-hint", fill_awkwardly),
    ("iceberg-hint", fill_with_widening),
]


@pytest.mark.parametrize(("kind", "make"), UNUSUAL)
def test_unusual_stored_forms_keep_their_values(lakepack, new_table, kind, make):
    table = new_table(kind)
    written = make(table.path)
    convert(lakepack, table)
    assert_same_rows(table.read(), written)
    lakepack("optimize", table, "--all", "--verify")
    assert_same_rows(table.read(), written)


@pytest.mark.parametrize(("kind", "make"), [*UNUSUAL, ("delta", fill), ("iceberg-hint", fill)])
def test_spark_reads_the_same_rows(lakepack, new_table, spark, kind, make):
    table = new_table(kind)
    written = make(table.path)
    convert(lakepack, table)
    assert_same_rows(spark.read(table), written)


@each_format
def test_a_folder_that_spark_wrote_in_its_legacy_format_reads_the_same(
    lakepack, new_table, spark, kind
):
    table = new_table(kind)
    frame = spark.sql(
        "select id, id % 2 as part, timestamp '2026-01-02 03:04:05.678901' as at, "
        "cast(id + 0.5 as decimal(5, 1)) as price, "
        "array(nullif(id, 1), id) as numbers, map('k', id) as pairs from range(4)"
    )
    with spark.settings({"spark.sql.parquet.writeLegacyFormat": "true"}):
        frame.write.partitionBy("part").parquet(str(table.path))
    written = frame.toArrow()
    convert(lakepack, table)
    assert_same_rows(spark.read(table), written)
    assert_same_rows(table.read(), written)
    # Without nested columns, Iceberg takes its vectorised reader.
    flat = ["id", "part", "at", "price"]
    found = spark.read(table, "id >= 2 and at > '2026-01-02'", columns=", ".join(flat))
    assert_same_rows(found, written.select(flat)[2:])


def test_two_level_lists_go_into_delta_but_not_iceberg(lakepack, new_table, spark):
    table = new_table("delta")
    frame = spark.sql("select array(id, 7) as a, array(named_struct('n', id)) as b from range(3)")
    with spark.settings({"spark.sql.parquet.writeLegacyFormat": "true"}):
        frame.write.parquet(str(table.path))
    assert "column a.array" in lakepack("convert", table, "--to", "iceberg", expect=3).text
    convert(lakepack, table)
    assert_same_rows(spark.read(table), frame.toArrow())
    assert_same_rows(table.read(), frame.toArrow())
