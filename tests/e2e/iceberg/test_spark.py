"""Version 1 and 2 tables that Spark writes, reads back and goes on with."""

import pyarrow as pa
import pytest

from e2e.iceberg import layout
from e2e.iceberg.java import JavaTable
from e2e.iceberg.samples import batch, batches, rows_with, without
from support.iceberg_table import HintedIcebergTable, local_path
from support.rows import assert_same_rows

COLUMNS = "id bigint, region string, note string"
MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}


def insert(first, last, region="'eu'"):
    return f"insert into {{t}} select id, {region}, concat('note ', id) from range({first}, {last})"


def test_every_transform_prunes_as_before(lakepack, spark, new_table):
    table = spark.create(
        new_table("iceberg-sqlite"),
        "id bigint, y date, m timestamp, d timestamp_ntz, h timestamp, s string, n decimal(9,2),"
        " b binary, `geo.city` string, nested struct<k: int, tags: map<string, array<double>>>",
        [
            *("years(y)", "months(m)", "days(d)", "hours(h)", "bucket(2, id)", "truncate(2, s)"),
            *("truncate(100, n)", "b", "`geo.city`", "nested.k"),
        ],
    )
    moment = "timestamp_seconds(nullif(id, 2) * 1800000000 - 1)"
    fill = (
        f"insert into {{t}} select id, date({moment}), {moment}, cast({moment} as timestamp_ntz),"
        f" {moment}, concat('é', id, 'z'), id * 3 - 1.28, unhex(hex(255 - id)), concat('c/', id),"
        " struct(int(id), map('k', array(id / 2, null))) from range(3)"
    )
    spark.sql(fill, fill, "alter table {t} drop partition field b", fill, fill, t=table)
    filters = [None, "id = 1", "y < '1970-01-01' and m < '1970-01-01'", "d is null", "s = 'é0z'"]
    filters += ["h = '1969-12-31 23:59:59'", "n = -1.28 and b = x'ff'", "`geo.city` = 'c/2'"]
    filters += ["nested.k = 1"]
    before = [spark.read(table, where) for where in filters]

    result = lakepack("optimize", table, "--min-input-files", "2")

    assert (result["files_before"], result["files_after"]) == (12, 6)
    layout.check_our_snapshot(table)
    for where, rows in zip(filters, before, strict=True):
        assert rows.num_rows > 0
        assert_same_rows(spark.read(table, where), rows)
    spark.sql(fill, t=table)
    assert spark.read(table).num_rows == 15


@pytest.mark.parametrize("version", ["1", "2"])
def test_files_stay_under_a_spec_whose_column_was_dropped(lakepack, spark, new_table, version):
    table = spark.create(
        new_table("iceberg-hint"), COLUMNS, ["region"], {"format-version": version}
    )
    spark.sql(insert(0, 10), insert(10, 20), "alter table {t} drop partition field region", t=table)
    spark.sql(insert(20, 30), insert(30, 40), "alter table {t} drop column region", t=table)
    assert lakepack("optimize", table, "--min-input-files", "2")["files_after"] == 2
    layout.check_our_snapshot(table)
    assert_same_rows(spark.read(table), [rows.drop_columns("region") for rows in batches(4)])


def test_merge_on_read_deletes_are_applied_and_retired(lakepack, spark, new_table, kind):
    granularity = "file" if kind == "iceberg-hint" else "partition"
    properties = MERGE_ON_READ | {"write.delete.granularity": granularity}
    table = spark.create(new_table(kind), COLUMNS, ["region"], properties)
    region = "if(id % 2 = 0, 'eu', 'us')"
    spark.sql(
        *(insert(first, first + 20, region) for first in (0, 20, 40)),
        "update {t} set note = 'changed' where id % 9 = 0",
        "delete from {t} where id % 7 = 0",
        t=table,
    )
    rows = spark.read(table)

    for where, regions_left in [("region = 'eu'", {"us"}), ("region = 'us'", set())]:
        lakepack("optimize", table, "--all", "--verify", "--where", where)
        layout.check_our_snapshot(table)
        assert {e["partition"]["region"] for e in layout.live_deletes(table)} == regions_left
        assert_same_rows(spark.read(table), rows)

    # Expiry deletes files by what our manifests say became of them.
    spark.sql("delete from {t} where id = 1", t=table)
    expire = f"call {table.catalog_name}.system.expire_snapshots"
    spark.sql(f"{expire}('db.t', timestamp '2999-01-01')").collect()
    assert len(list((table.path / "data").rglob("*.parquet"))) == 3
    assert_same_rows(spark.read(table), without([rows], [1]))


def test_keys_deleted_before_and_during_a_compaction_stay_deleted(
    lakepack, spark, new_table, faults
):
    table = spark.create(new_table("iceberg-hint"), COLUMNS, ["region"])
    java = JavaTable(spark, table)

    def delete(*ids):
        java.delete_by_keys(table.write_file(pa.table({"id": ids})), [1], ["eu"])

    spark.sql(insert(0, 10), insert(10, 20), t=table)
    delete(5, 15)
    spark.sql(insert(5, 6), t=table)
    lakepack("optimize", table, "--only", "manifests")
    assert_same_rows(spark.read(table), without(batches(2), [15]))

    faults.before("create", table.commit_pattern).run(lambda: delete(7))
    lakepack("optimize", table, "--all", faults=faults)

    assert len(layout.live_data(table)) == len(layout.live_deletes(table)) == 1
    spark.sql(insert(20, 30), t=table)
    assert_same_rows(spark.read(table), without(batches(3), [7, 15]))


def test_a_java_writer_learns_that_its_file_was_compacted(lakepack, spark, small_files):
    """Else it would commit position deletes against a file that is gone, and lose them."""
    table = small_files()
    java = JavaTable(spark, table)
    delta = java.load().newRowDelta().validateFromSnapshot(table.version())
    delta.validateDataFilesExist([f"file://{table.paths()[0]}"])
    lakepack("optimize", table)
    with pytest.raises(Exception, match="missing data files"):
        delta.commit()


def test_an_incremental_reader_sees_each_row_once(lakepack, spark, new_table):
    table = spark.create(new_table("iceberg-hint"), COLUMNS)
    spark.sql(insert(0, 10), t=table)
    start = table.version()
    for first, step in [(10, ["--only", "manifests"]), (20, ["--all"]), (30, ["--all"])]:
        spark.sql(insert(first, first + 10), t=table)
        assert lakepack("optimize", table, *step)["changed"]
    reader = spark.session.read.option("start-snapshot-id", start)
    assert_same_rows(reader.table(spark.name(table)).toArrow(), batches(3, first=1))
    changes = reader.table(f"{spark.name(table)}.changes").toArrow()
    assert changes["_change_type"].to_pylist() == ["INSERT"] * 30


def test_a_stream_moves_past_maintenance_and_sees_each_row_once(
    lakepack, spark, small_files, tmp_path
):
    table = small_files(count=1)
    stream = spark.session.readStream.table(spark.name(table)).writeStream
    progress = str(tmp_path / "progress")
    query = stream.start(format="memory", queryName="followed", checkpointLocation=progress)
    try:
        query.processAllAvailable()
        table.append(batch(1))
        assert lakepack("optimize", table, "--only", "manifests")["changed"]
        assert lakepack("optimize", table, "--all")["files_after"] == 1
        table.append(batch(2))
        query.processAllAvailable()
    finally:
        query.stop()
    assert_same_rows(spark.query("select * from followed"), batches(3))


def test_reading_in_splits_returns_each_row_once(lakepack, spark, small_files):
    properties = {"write.parquet.row-group-size-bytes": "20000", "read.split.target-size": "1000"}
    table = small_files(count=1, properties=properties)
    table.add_files([rows_with(range(first, first + 5000)) for first in range(10, 30_000, 5000)])
    lakepack("optimize", table)
    [output] = layout.live_data(table)
    assert spark.sql("select * from {t}", t=table).rdd.getNumPartitions() > 1
    assert len(output["split_offsets"]) > 1
    assert_same_rows(spark.read(table), rows_with(range(30_010)))


def test_manifests_in_snappy_are_read(lakepack, spark, new_table):
    properties = {"write.manifest.compression-codec": "snappy"}
    table = spark.create(new_table("iceberg-hint"), COLUMNS, properties=properties)
    spark.sql(insert(0, 10), insert(10, 20), t=table)
    manifest = local_path(layout.manifests(table)[0]["manifest_path"])
    assert b"avro.codec\x0csnappy" in manifest.read_bytes()
    lakepack("optimize", table, "--all")
    assert_same_rows(spark.read(table), batches(2))


def test_orc_and_avro_files_stay_and_keep_their_deletes(lakepack, spark, new_table):
    table = spark.create(new_table("iceberg-hint"), COLUMNS, properties=MERGE_ON_READ)
    for number, name in enumerate(["orc", "avro", "parquet", "parquet"]):
        choose = f"alter table {{t}} set tblproperties ('write.format.default' = '{name}')"
        spark.sql(choose, insert(10 * number, 10 * number + 10), t=table)
    spark.sql("delete from {t} where id % 10 = 1", t=table)
    result = lakepack("optimize", table, "--all")
    assert result["kept_count"] == 2
    assert sorted(e["file_format"] for e in layout.live_data(table)) == ["AVRO", "ORC", "PARQUET"]
    assert_same_rows(spark.read(table), without(batches(4), [1, 11, 21, 31]))


def test_a_table_that_we_created_is_one_for_every_engine(lakepack, spark, tmp_path):
    folder = tmp_path / "db" / "t"
    shown = lakepack("demo", folder, "--format", "iceberg", "--files", "40")
    table = HintedIcebergTable(tmp_path, path=local_path(shown["location"]))
    layout.check_our_snapshot(table)
    rows = table.read()
    assert rows.num_rows == shown["before"]["row_count"]
    assert_same_rows(spark.read(table, version=shown["before"]["version"]), rows)
    spark.sql("insert into {t} select * from {t} limit 1", t=table)
    assert table.read().num_rows == rows.num_rows + 1
