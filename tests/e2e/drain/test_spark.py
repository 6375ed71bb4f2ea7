"""Staging areas that Spark writes, and tables that it defines and reads."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.drain.helpers import rows
from support.rows import assert_same_rows

COLUMNS = "id bigint, part string, note string"
DELTA_FEATURES = {
    "delta.columnMapping.mode": "name",
    "delta.enableDeletionVectors": "true",
    "delta.enableRowTracking": "true",
}
PROPERTIES = {
    "delta": DELTA_FEATURES,
    "iceberg-hint": {"format-version": "3", "write.delete.mode": "merge-on-read"},
}


@pytest.mark.parametrize("kinds", [("delta", "iceberg-hint"), ("iceberg-hint", "delta")])
def test_deletes_renames_and_row_ids(new_pair, spark, kinds):
    pair = new_pair(*kinds)
    spark.create(pair.staging, "id bigint, part string, old string", [], PROPERTIES[kinds[0]])
    spark.create(pair.table, COLUMNS, ["part"], PROPERTIES[kinds[1]])
    spark.sql(
        "insert into {t} values (0, 'a', 'n0')",
        "insert into {s} select id, 'b', concat('n', id) from range(1, 8, 2, 1)",
        "delete from {s} where id = 3",
        "alter table {s} rename column old to note",
        s=pair.staging,
        t=pair.table,
    )
    assert pair.drain("--verify")["rows_written"] == 3
    spark.forget_tables()
    assert_same_rows(spark.read(pair.table), rows(0, 1, 5, 7))
    assert spark.read(pair.staging).num_rows == 0
    row_id = "_metadata.row_id" if kinds[1] == "delta" else "_row_id"
    ids = spark.read(pair.table, columns=row_id).column(0).to_pylist()
    assert len(set(ids) - {None}) == 4


def test_three_engines_read_what_a_folder_held(new_pair, spark):
    pair = new_pair("folder", "iceberg-hint")
    spark.create(pair.table, f"{COLUMNS}, ts timestamp", ["days(ts)"])
    frame = spark.sql(
        "select id, concat('p', id % 3) part, concat('n', id) note, "
        "timestamp_seconds(1790000000 + id * 999) ts from range(0, 200, 1, 2)"
    )
    frame.write.partitionBy("part").parquet(str(pair.staging.path))
    expected = frame.toArrow()
    assert pair.drain()["files_taken"] == 6
    paths = [str(path) for path in pair.table.paths()]
    assert_same_rows(spark.read(pair.table), expected)
    assert_same_rows(pa.concat_tables(pq.ParquetFile(path).read() for path in paths), expected)
    query = "select id, part, note, ts from read_parquet(?)"
    assert_same_rows(duckdb.sql(query, params=[paths]).to_arrow_table(), expected)


def test_sparks_rules_and_its_checkpoint(new_pair, spark):
    pair = new_pair("folder", "delta")
    properties = {
        "delta.feature.allowColumnDefaults": "supported",
        "delta.setTransactionRetentionDuration": "interval 0 seconds",
        "delta.checkpointInterval": "1",
    }
    spark.create(
        pair.table, "id bigint not null, part varchar(1), note string default 'n1'", [], properties
    )
    spark.sql("alter table {t} add constraint positive check (id > 0)", t=pair.table)
    pair.staging.create().append(rows(1).drop_columns("note"))
    pair.kill_after_commit()
    spark.sql("insert into {t} values (2, 'a', 'n2')", t=pair.table)
    assert (pair.table.log / f"{pair.table.version():020}.checkpoint.parquet").exists()
    assert not pair.drain()["changed"]
    assert_same_rows(spark.read(pair.table), rows(1, 2))
    path = pair.staging.append(rows(0))
    assert "constraint positive" in pair.drain(expect=3).text
    pair.staging.append(pa.table({"id": [1], "part": ["ab"]}), path.name)
    assert "varchar(1)" in pair.drain(expect=3).text


def test_spark_compacts_iceberg_staging_while_a_receipt_is_open(new_pair, spark):
    pair = new_pair("iceberg-hint", "delta").fill()
    pair.kill_after_commit()
    pair.staging.append(rows(5))
    spark.name(pair.staging)
    spark.sql(
        f"call {pair.staging.catalog_name}.system.rewrite_data_files("
        "table => 'db.t', options => map('rewrite-all', 'true'))"
    )
    assert len(pair.staging.files()) == 1
    assert pair.drain()["rows_written"] == 1
    pair.assert_drained(0, 1, 2, 3, 4, 5)
