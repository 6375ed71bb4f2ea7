"""The same statements in Spark and in lakepack, on copies of one table."""

import datetime
import os

import pytest

from e2e.sql.helpers import age
from support.rows import assert_same_rows
from support.tables import KINDS

METADATA_TABLES = ["files", "partitions", "snapshots", "history", "manifests", "refs"]
MERGE_ON_READ = {"format-version": "2", "write.delete.mode": "merge-on-read"}


@pytest.fixture(scope="module")
def built(spark, tmp_path_factory):
    table = KINDS["iceberg-hint"](tmp_path_factory.mktemp("twin"))
    spark.create(
        table, "id bigint, region string, ts timestamp", ["region", "days(ts)"], MERGE_ON_READ
    )
    for n in range(5):
        columns = "id, if(id % 2 = 0, 'eu', 'us'), timestamp '2026-10-01 10:00'"
        rows = f"select {columns} from range({n * 20}, {n * 20 + 20})"
        spark.sql(f"insert into {{t}} {rows}", t=table)
    spark.sql("delete from {t} where id = 2", t=table)
    ids = [s.snapshot_id for s in table.open().snapshots()]
    spark.sql(f"alter table {{t}} create tag audit as of version {ids[1]}", t=table)
    return table, table.snapshot(), ids


@pytest.fixture
def table(built):
    built[0].restore(built[1])
    return built[0]


def ours(lakepack, table, script):
    return lakepack("sql", script, "--catalog", table.root)["statements"][-1]


def plain(value):
    """A value of Spark's, as lakepack's JSON has it."""
    if hasattr(value, "asDict"):
        value = value.asDict()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, datetime.datetime):
        text = value.astimezone(datetime.UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
        return text.rstrip("0").removesuffix(".")
    if isinstance(value, datetime.date):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes | bytearray) else value


@pytest.mark.parametrize("name", METADATA_TABLES)
def test_metadata_tables_agree(spark, lakepack, table, name):
    frame = spark.sql(f"select * from {{t}}.{name}", t=table)
    result = ours(lakepack, table, f"select * from db.t.{name}")
    assert result["columns"] == frame.columns

    def comparable(rows):
        records = [dict(zip(frame.columns, row, strict=True)) for row in rows]
        for record in records:
            if record.get("content") and name == "files":  # a delete file's columns are no table's
                for column in frame.columns[7:13]:
                    del record[column]
        return sorted(records, key=lambda record: [str(v) for v in list(record.values())[:2]])

    assert comparable(result["rows"]) == comparable(plain(list(row)) for row in frame.collect())


@pytest.mark.parametrize(
    "calls",
    [
        ["rewrite_data_files(table => 'db.t')"],
        ["rewrite_data_files('db.t', 'sort', 'id desc', map('rewrite-all', 'true'))"],
        [
            "rewrite_data_files(table => 'db.t', where => 'id < 40 and region = \"us\"', "
            "options => map('min-input-files', '2'))"
        ],
        ["rewrite_manifests('db.t')"],
        ["expire_snapshots('db.t')"],
        [
            "expire_snapshots(table => 'db.t', older_than => TIMESTAMP '2999-01-01 00:00:00', "
            "retain_last => 2)"
        ],
        ["expire_snapshots(table => 'db.t', snapshot_ids => array({ids[2]}))"],
        [
            "rollback_to_snapshot('db.t', {ids[2]})",
            "expire_snapshots('db.t', TIMESTAMP '2999-01-01 00:00:00')",
        ],
        ["rollback_to_timestamp('db.t', TIMESTAMP '{time}')"],
        [
            "set_current_snapshot(table => 'db.t', ref => 'audit')",
            "set_current_snapshot('db.t', {ids[3]})",
        ],
        ["remove_orphan_files('db.t')"],
    ],
    ids=lambda calls: calls[0].partition("(")[0],
)
def test_procedures_agree(spark, lakepack, built, calls):
    table, saved, ids = built
    spark.name(table)

    def outcome(run):
        table.restore(saved)
        stray = table.path / "data" / "stray.parquet"
        stray.write_bytes(b"x")
        age(stray, days=4)
        moment = datetime.datetime.fromtimestamp(
            table.open().snapshots()[3].timestamp_ms / 1000, datetime.UTC
        )
        for call in calls:
            result = run(
                f"CALL {table.catalog_name}.system.{call}".format(ids=ids, time=plain(moment))
            )
        snapshots = [
            s.snapshot_id if s.snapshot_id in ids else "new" for s in table.open().snapshots()
        ]
        return result, snapshots, stray.exists(), table.read()

    def in_spark(statement):
        frame = spark.sql(statement)
        return frame.columns, [list(row) for row in frame.collect()]

    def in_lakepack(statement):
        result = ours(lakepack, table, statement)
        return result["columns"], result["rows"]

    (columns, rows), *state, data = outcome(in_spark)
    (our_columns, our_rows), *our_state, our_data = outcome(in_lakepack)
    assert (our_columns, our_state) == (columns, state)
    assert_same_rows(our_data, data)
    if columns == ["orphan_file_location"]:
        assert [os.path.basename(row[0]) for row in our_rows] == [
            os.path.basename(row[0]) for row in rows
        ]
    elif "removed_delete_files_count" in columns:  # Spark leaves delete files for a later commit
        assert our_rows[0][:4] == rows[0][:4]
    elif "added_manifests_count" not in columns:
        assert our_rows == rows


def test_deltas_columns_and_purge(spark, lakepack, new_table):
    table = spark.create(
        new_table("delta"), "id bigint", properties={"delta.enableDeletionVectors": "true"}
    )
    spark.sql("insert into {t} select * from range(1000)", "delete from {t} where id = 1", t=table)
    for statement in ["DESCRIBE DETAIL {t}", "DESCRIBE HISTORY {t}"]:
        result = ours(lakepack, table, statement.format(t=spark.name(table)))
        assert result["columns"] == spark.sql(statement, t=table).columns
    ((_, metrics),) = ours(lakepack, table, f"REORG TABLE {spark.name(table)} APPLY (PURGE)")[
        "rows"
    ]
    assert metrics["deletionVectorStats"]["numDeletionVectorRowsRemoved"] == 1
    spark.forget_tables()
    assert spark.read(table).num_rows == 999


def test_purge_on_iceberg(lakepack, table):
    rows = table.read()
    ((_, metrics),) = ours(lakepack, table, "REORG TABLE db.t APPLY (PURGE)")["rows"]
    assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (1, 1)
    assert ours(lakepack, table, "SELECT count(*) FROM db.t.delete_files")["rows"] == [[0]]
    assert_same_rows(table.read(), rows)
