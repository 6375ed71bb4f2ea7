"""Restores of what only Spark writes, which Spark then reads and writes to."""

from e2e.history.helpers import column, history, ids, locations, restorable, restore


def insert(first, count):
    return f"insert into {{t}} (id) select id from range({first}, {first + count})"


def test_delta_vectors_come_back_and_no_number_is_handed_out_twice(lakepack, new_table, spark):
    properties = {
        "delta.enableDeletionVectors": "true",
        "delta.enableRowTracking": "true",
        "delta.enableInCommitTimestamps": "true",
        "delta.columnMapping.mode": "name",
    }
    columns = "id bigint, serial bigint generated always as identity"
    table = spark.create(new_table("delta"), columns, properties=properties)
    spark.sql(insert(0, 10), "delete from {t} where id < 2", t=table)
    [vector] = table.path.rglob("deletion_vector_*.bin")
    spark.sql("alter table {t} add column extra int", insert(10, 10), t=table)
    entries = history(lakepack, table)
    assert column(entries, "operation")[:4] == ["WRITE", "ADD COLUMNS", "DELETE", "WRITE"]
    assert column(entries, "kind")[:4] == ["data", "metadata", "data", "data"]
    assert column(entries, "rows_removed")[:4] == [0, 0, 2, 0]
    assert entries[0]["engine"].startswith("Apache-Spark")
    last_serial = table.open().schema().fields[1].metadata["delta.identity.highWaterMark"]

    restore(lakepack, table, 1)
    assert ids(spark.read(table)) == list(range(10))
    restore(lakepack, table, 2)
    spark.sql(insert(100, 1), t=table)
    after = spark.read(table, columns="*, _metadata.row_id").sort_by("id").to_pydict()
    assert list(after) == ["id", "serial", "row_id"]
    assert after["id"] == [*range(2, 10), 100]
    assert after["row_id"] == [*range(2, 10), 20]
    assert after["serial"][-1] > last_serial >= 20
    assert table.open().metadata().configuration["delta.columnMapping.maxColumnId"] == "3"

    restore(lakepack, table, 1)
    vector.unlink()
    assert restorable(lakepack, table) == [0, 1, 5, 8]
    with table.unchanged():
        assert locations(restore(lakepack, table, 2, expect=3)["missing"]) == [str(vector)]

    spark.sql("alter table {t} add column later int", t=table)
    assert table.open().schema().fields[-1].metadata["delta.columnMapping.id"] == 4


def test_iceberg_vectors_come_back_and_no_row_id_is_handed_out_twice(lakepack, new_table, spark):
    properties = {"format-version": "3", "write.delete.mode": "merge-on-read"}
    table = spark.create(new_table("iceberg-hint"), "id bigint", properties=properties)
    spark.sql(insert(0, 10), "delete from {t} where id < 2", t=table)
    [first_vector] = table.path.rglob("*.puffin")
    spark.sql("delete from {t} where id = 2", insert(10, 10), t=table)
    [second_vector] = set(table.path.rglob("*.puffin")) - {first_vector}
    entries = history(lakepack, table)[::-1]
    assert column(entries, "rows_removed") == [0, 2, 1, 0]
    assert entries[0]["engine"].startswith("spark/")
    whole, without_two, without_three = column(entries, "version")[:3]

    restore(lakepack, table, whole)
    assert ids(spark.read(table)) == list(range(10))
    restore(lakepack, table, without_two)
    spark.sql(insert(100, 1), t=table)
    after = spark.read(table, columns="id, _row_id").sort_by("id").to_pydict()
    assert after == {"id": [*range(2, 10), 100], "_row_id": [*range(2, 10), 20]}

    theirs = spark.query("select * from {t}.history order by made_current_at", t=table).to_pylist()
    ours = history(lakepack, table)[::-1]
    assert column(theirs, "snapshot_id") == [e["version"] or e["restored_version"] for e in ours]

    second_vector.unlink()
    with table.unchanged():
        missing = restore(lakepack, table, without_three, expect=3)["missing"]
    assert locations(missing) == [str(second_vector)]

    [first_file] = [file.path for file in table.files() if file.rows == 10]
    first_file.unlink()
    assert lakepack("check", table, "--repair", "--yes")["repair"]["rows_lost"] == 8
    assert ids(spark.read(table)) == [100]
    assert spark.query("select * from {t}.delete_files", t=table).num_rows == 0
