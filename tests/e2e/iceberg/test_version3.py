"""Version 3: deletion vectors, row lineage, defaults and the new types."""

import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.iceberg import layout
from e2e.iceberg.java import JavaTable
from e2e.iceberg.samples import batches, without
from e2e.iceberg.test_spark import COLUMNS, MERGE_ON_READ, insert
from e2e.table.promises import optimize_as_previewed
from support.iceberg_table import local_path
from support.rows import assert_same_rows

VERSION_3 = MERGE_ON_READ | {"format-version": "3"}
UPGRADE = "alter table {t} set tblproperties ('format-version' = '3')"


def with_lineage(spark, table):
    return spark.read(table, columns="*, _row_id, _last_updated_sequence_number")


def assert_ids_are_unique(rows):
    ids = rows["_row_id"].to_pylist()
    assert None not in ids and len(set(ids)) == len(ids)


def test_rows_keep_their_lineage_and_new_rows_get_new_ids(lakepack, spark, new_table, kind):
    table = spark.create(new_table(kind), COLUMNS, properties=VERSION_3)
    spark.sql(
        insert(0, 10),
        insert(10, 20),
        "delete from {t} where id in (0, 13)",
        "update {t} set note = 'changed' where id in (4, 19)",
        t=table,
    )
    for number, step in enumerate([["--only", "manifests"], ["--all"], ["--all", "--no-splice"]]):
        spark.sql(insert(100 + number, 101 + number), t=table)
        rows = with_lineage(spark, table)
        assert_ids_are_unique(rows)
        next_row_id = layout.metadata(table)["next-row-id"]

        assert optimize_as_previewed(lakepack, table, "--verify", *step)["changed"]

        layout.check_our_snapshot(table)
        current = layout.snapshot(table)
        assert current["first-row-id"] == next_row_id
        assert layout.metadata(table)["next-row-id"] == next_row_id + current["added-rows"]
        assert_same_rows(with_lineage(spark, table), rows)
    assert not layout.live_deletes(table)


@pytest.mark.parametrize("has_ids", [False, True])
def test_an_upgraded_table_keeps_or_gains_its_ids(lakepack, spark, new_table, has_ids):
    table = spark.create(new_table("iceberg-hint"), COLUMNS, ["region"], MERGE_ON_READ)
    spark.sql(insert(0, 10), insert(10, 20), insert(20, 30, "'us'"), t=table)
    spark.sql("delete from {t} where id % 10 = 1", UPGRADE, t=table)
    if has_ids:
        spark.sql("delete from {t} where id = 2", t=table)
    before = with_lineage(spark, table) if has_ids else spark.read(table)

    for step in (["--only", "manifests"], ["--all", "--where", "region = 'eu'"]):
        assert optimize_as_previewed(lakepack, table, *step)["changed"]
        layout.check_our_snapshot(table)
        assert_same_rows(with_lineage(spark, table).select(before.column_names), before)
    spark.sql(insert(30, 40), t=table)
    assert_ids_are_unique(with_lineage(spark, table))


def test_only_the_compacted_files_vector_leaves_a_shared_puffin_file(lakepack, spark, new_table):
    table = spark.create(new_table("iceberg-hint"), COLUMNS, ["region"], VERSION_3)
    spark.sql(insert(0, 20, "if(id < 10, 'eu', 'us')"), t=table)
    spark.sql("delete from {t} where id < 8 or id = 15", t=table)
    [puffin] = {entry["file_path"] for entry in layout.live_deletes(table)}
    rows = with_lineage(spark, table)

    assert optimize_as_previewed(lakepack, table)["delete_files_removed"] == 1

    layout.check_our_snapshot(table)
    [kept] = layout.live_deletes(table)
    assert (kept["file_path"], kept["partition"]) == (puffin, {"region": "us"})
    with table.unchanged():
        lakepack("optimize", table)
    expire = f"call {table.catalog_name}.system.expire_snapshots"
    spark.sql(f"{expire}('db.t', timestamp '2999-01-01')").collect()
    assert local_path(puffin).exists()
    assert_same_rows(with_lineage(spark, table), rows)


def test_a_vector_replaced_meanwhile_drops_the_task(lakepack, spark, new_table, faults):
    table = spark.create(new_table("iceberg-hint"), COLUMNS, properties=VERSION_3)
    spark.sql(insert(0, 10), insert(10, 20), "delete from {t} where id = 1", t=table)
    delete = "delete from {t} where id = 2"
    faults.before("create", table.commit_pattern).run(lambda: spark.sql(delete, t=table))
    assert "had rows deleted" in lakepack("optimize", table, "--all", faults=faults, expect=4).text
    assert_same_rows(spark.read(table), without(batches(2), [1, 2]))


def test_row_ids_are_taken_anew_on_a_retry(lakepack, spark, new_table, faults):
    table = spark.create(new_table("iceberg-hint"), COLUMNS, properties=VERSION_3)
    spark.sql(insert(0, 10), insert(10, 20), t=table)
    faults.before("create", table.commit_pattern).run(lambda: spark.sql(insert(20, 30), t=table))
    lakepack("optimize", table, "--all", "--only", "data", faults=faults)
    assert layout.snapshot(table)["first-row-id"] == 30
    rows = with_lineage(spark, table)
    assert rows["_row_id"].to_pylist() == rows["id"].to_pylist()


def test_defaults_are_written_out_and_stored_nulls_stay(lakepack, spark, new_table):
    table = spark.create(new_table("iceberg-hint"), "id int, s struct<a: int>", (), VERSION_3)
    spark.sql("insert into {t} values (1, struct(1)), (2, null)", t=table)
    java = JavaTable(spark, table)
    java.add_column("label", "string", "none yet")
    java.add_column("seen", "timestamptz", "1969-12-31T23:59:59.5+00:00")
    java.add_column("price", "decimal(9,2)", "-12.50")
    java.add_column("b", "long", 7, parent="s")
    spark.sql("insert into {t} values (3, struct(3, null), null, null, null)", t=table)
    rows = spark.read(table)
    assert rows.sort_by("id")["label"].to_pylist() == ["none yet", "none yet", None]

    optimize_as_previewed(lakepack, table, "--all", "--verify")

    [output] = layout.live_data(table)
    assert_same_rows(pq.read_table(local_path(output["file_path"])).select(rows.column_names), rows)
    assert_same_rows(spark.read(table), rows)
    assert spark.read(table, "label = 'none yet' and s.b = 7").num_rows == 1


@pytest.mark.parametrize("shredded", ["false", "true"])
def test_variants_keep_their_values(lakepack, spark, new_table, shredded):
    properties = VERSION_3 | {"write.parquet.shred-variants": shredded}
    table = spark.create(new_table("iceberg-hint"), "id bigint, v variant", (), properties)
    fill = """insert into {t} select id, if(id = 1, null, parse_json(
        concat('{"n": ', id, ', "tags": ["a", null], "s": "é"}'))) from range(3)"""
    spark.sql(fill, fill, t=table)
    rows = spark.read(table, columns="id, to_json(v) as v")
    assert lakepack("optimize", table, "--all", "--verify")["files_after"] == 1
    assert_same_rows(spark.read(table, columns="id, to_json(v) as v"), rows)
    assert spark.read(table, "v is null", columns="id").num_rows == 2


def write_with_ids(table, columns):
    rows = pa.table(columns)
    fields = [f.with_metadata({"PARQUET:field_id": str(i)}) for i, f in enumerate(rows.schema, 1)]
    path = table.new_data_path()
    pq.write_table(rows.cast(pa.schema(fields)), path, store_schema=False)
    return path


def test_nanoseconds_survive_in_values_bounds_and_partitions(lakepack, spark, new_table):
    table = new_table("iceberg-hint")
    fields = {"at": "timestamp_ns", "utc": "timestamptz_ns", "nothing": "unknown"}
    java = JavaTable(spark, table).create(fields, VERSION_3)
    java.load().updateSpec().addField("utc").commit()
    instant = 1_790_000_000_123_456_789
    for nanos in (-1, instant):
        at = pa.array([nanos], pa.timestamp("ns"))
        utc = pa.array([instant], pa.timestamp("ns", "UTC"))
        java.append_file(write_with_ids(table, {"at": at, "utc": utc}), [instant])
    rows = java.read()

    lakepack("optimize", table, "--all", "--verify")

    [output] = layout.live_data(table)
    assert layout.metric(output, "lower_bounds")[1] == struct.pack("<q", -1)
    assert java.read() == rows
    assert java.read(("equal", "at", "1969-12-31T23:59:59.999999999")).total() == 1
    assert java.read(("greaterThan", "utc", "2026-09-21T14:13:20.123456788+00:00")).total() == 2


def test_geospatial_values_keep_their_bytes_and_types(lakepack, spark, new_table):
    table = new_table("iceberg-hint")
    fields = {"shape": "geometry(srid:3857)", "place": "geography"}
    java = JavaTable(spark, table).create(fields, VERSION_3)
    points = [struct.pack("<BIdd", 1, 1, x, -x) for x in (1.5, -20.0)]
    for point in points:
        java.append_file(write_with_ids(table, {"shape": [point, None], "place": [None, point]}))

    lakepack("optimize", table, "--all", "--verify")

    [output] = layout.live_data(table)
    file = pq.ParquetFile(local_path(output["file_path"]))
    assert "Geometry(crs=srid:3857)" in str(file.schema.column(0).logical_type)
    assert "Geography" in str(file.schema.column(1).logical_type)
    assert file.read()["shape"].to_pylist() == [points[0], None, points[1], None]
    assert not output["lower_bounds"], "the least bytes are no corner of a box"
    assert java.read(("notNull", "place")).total() == 2


def test_the_first_run_after_an_upgrade_drops_no_task_of_its_own(lakepack, two_regions):
    table = two_regions()
    with layout.editing(table) as document:
        document |= {"format-version": 3, "next-row-id": 0}
    for commits in (1, 2):
        result = lakepack("optimize", table, "--all", "--only", "data", "--commit-every", "1KB")
        assert [task["status"] for task in result["tasks"]] == ["committed"] * 2
        assert result["commit_count"] == commits
        assert_same_rows(table.read(), table.rows)
    ids = pa.concat_tables(pq.ParquetFile(path).read(["_row_id"]) for path in table.paths())
    assert_ids_are_unique(ids)
