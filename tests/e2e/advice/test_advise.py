"""Each fault and cause is found on a table built to have it, and its command mends the table."""

import datetime as dt
import os
import random
import shlex
import time

import pyarrow as pa
import pytest

from support.catalogs import write_config
from support.deletion_vectors import delete_positions
from support.rows import assert_same_rows
from support.tables import KINDS

SCHEMA = pa.schema([("id", pa.int64()), ("user", pa.string()), ("ts", pa.timestamp("us"))])
START = dt.datetime(2026, 3, 1)
both_formats = pytest.mark.parametrize("kind", ["delta", "iceberg-sqlite"])


def rows(ids, user="u{}".format):
    ids = list(ids)
    times = [START + dt.timedelta(hours=i % 1000) for i in ids]
    return pa.table([ids, [user(i) for i in ids], times], schema=SCHEMA)


def small_batches(count, first=0):
    return [rows(range(10 * n, 10 * n + 10)) for n in range(first, first + count)]


def findings(lakepack, table):
    result = lakepack("advise", table)
    assert result["warnings"] == []
    assert all(found["command"] or found["setting"] for found in result["findings"])
    return {found["code"]: found for found in result["findings"]}


def follow(lakepack, finding, *flags):
    for command in finding["command"].split(" && "):
        program, *arguments = shlex.split(command)
        assert program == "lakepack"
        lakepack(*arguments, *flags)


def assert_mends(lakepack, table, finding, *flags):
    before = table.read()
    follow(lakepack, finding, *flags)
    assert findings(lakepack, table) == {}
    assert_same_rows(table.read(), before)


def commit_every(table, seconds, count, operation="WRITE"):
    """A Delta table's commits of one small file each, so many seconds apart."""
    first = time.time() - seconds * count
    os.utime(table.commit_path(0), (first - 1, first - 1))
    for number, batch in enumerate(small_batches(count)):
        moment = first + number * seconds
        info = {"commitInfo": {"timestamp": int(moment * 1000), "operation": operation}}
        table.commit(info, {"add": table.add_action(table.write_file(batch))})
        os.utime(table.commit_path(number + 1), (moment, moment))


@both_formats
def test_a_healthy_table_gets_no_finding(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    assert lakepack("advise", table)["health"] == 100
    table.add_files(small_batches(3))
    with table.unchanged():
        result = lakepack("advise", table)
    assert (result["health"], result["grade"], result["findings"]) == (100, "good", [])
    assert (result["files"], result["rows"]) == (3, 30)
    assert result["bytes"] == sum(file.size for file in table.files())
    assert "Nothing needs doing." in lakepack("advise", table, json=False).stdout


@both_formats
def test_small_files(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    table.add_files(small_batches(60))
    result = lakepack("advise", table)
    assert (result["grade"], result["excess_files"]) == ("poor", 59)
    assert lakepack("describe", table)["scores"]["file_size"] == result["scores"]["file_size"]
    found = findings(lakepack, table)
    assert list(found) == ["small_files"]
    assert found["small_files"]["command"] in lakepack("advise", table, json=False).stdout
    assert_mends(lakepack, table, found["small_files"])


def test_files_of_the_tables_own_target_size_are_not_small(lakepack, new_table):
    table = new_table("delta").create(SCHEMA, properties={"delta.targetFileSize": "2000"})
    table.add_files(small_batches(60))
    assert findings(lakepack, table) == {}


def test_streaming_commits(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    commit_every(table, 5, 30, "STREAMING UPDATE")
    found = findings(lakepack, table)
    assert list(found) == ["small_files", "streaming_commits"]
    cause = found["streaming_commits"]
    assert "30 commits" in cause["evidence"] and "5 s apart" in cause["evidence"]
    for setting in ["processingTime", "autoOptimize.optimizeWrite", "autoOptimize.autoCompact"]:
        assert setting in cause["setting"]


def test_streaming_commits_on_iceberg(lakepack, new_table):
    table = new_table("iceberg-sqlite").create(SCHEMA)
    for epoch, batch in enumerate(small_batches(12)):
        table.open().append(batch, {"spark.sql.streaming.epochId": str(epoch)})
    found = findings(lakepack, table)
    assert list(found) == ["small_files", "streaming_commits"]
    assert "delta." not in found["streaming_commits"]["setting"]


def test_many_small_appends(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    commit_every(table, 900, 30)
    found = findings(lakepack, table)
    assert list(found) == ["small_files", "small_appends"]
    assert found["small_appends"]["command"] == f'lakepack drain "$STAGING" {table.path}'


@both_formats
def test_shuffle_partitions(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    table.add_files(small_batches(200))
    found = findings(lakepack, table)
    assert list(found) == ["small_files", "shuffle_partitions"]
    cause = found["shuffle_partitions"]
    assert "about 200 files" in cause["evidence"] and "coalesce(1)" in cause["fix"]
    assert "spark.sql.adaptive.coalescePartitions.enabled=true" in cause["setting"]


def test_partitions_that_are_too_fine(lakepack, new_table):
    table = new_table("iceberg-sqlite").create(SCHEMA, [("ts", "hour")])
    table.append(rows(range(60)))
    found = findings(lakepack, table)
    assert list(found) == ["fine_partitions"]
    assert "hour(ts) has 60 values" in found["fine_partitions"]["evidence"]
    assert_mends(lakepack, table, found["fine_partitions"])
    assert len(table.files()) == 3


@both_formats
def test_a_partition_column_of_many_values(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA, ["user"])
    table.append(rows(range(110)))
    found = findings(lakepack, table)
    assert list(found) == ["high_cardinality"]
    if kind == "delta":
        assert "CLUSTER BY (user)" in found["high_cardinality"]["setting"]
    else:
        assert_mends(lakepack, table, found["high_cardinality"])


def test_skew(lakepack, new_table):
    table = new_table("iceberg-sqlite").create(SCHEMA, ["user"])
    table.append(rows(range(30_000), user=lambda i: f"u{i}" if i < 15 else "giant"))
    found = findings(lakepack, table)
    assert list(found) == ["skew"]
    assert "user=giant holds" in found["skew"]["evidence"]
    assert "--dynamic-partition user" in found["skew"]["command"]
    assert_mends(lakepack, table, found["skew"])


@both_formats
def test_small_row_groups(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    table.add_files([rows(range(5000))], row_group_size=50)
    found = findings(lakepack, table)
    assert list(found) == ["small_row_groups"]
    assert_mends(lakepack, table, found["small_row_groups"])


def test_row_deletes(lakepack, new_table):
    table = new_table("delta").create(SCHEMA, properties={"delta.enableDeletionVectors": "true"})
    paths = table.add_files(small_batches(2))
    delete_positions(table, dict.fromkeys(paths, range(4)))
    found = findings(lakepack, table)
    assert list(found) == ["row_deletes"]
    assert "2 of 2 files, and hide at least 40%" in found["row_deletes"]["evidence"]
    assert_mends(lakepack, table, found["row_deletes"])


def test_a_long_log_without_a_checkpoint(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    table.add_files(small_batches(1))
    for _ in range(150):
        table.commit({"commitInfo": {"operation": "WRITE"}})
    found = findings(lakepack, table)
    assert list(found) == ["fragmented_metadata"]
    assert_mends(lakepack, table, found["fragmented_metadata"])


def test_weak_clustering(lakepack, new_table):
    table = new_table("iceberg-sqlite").create(
        SCHEMA, properties={"write.target-file-size-bytes": "8000"}
    )
    table.add_files([rows(range(n, 6000, 20)) for n in range(20)])
    assert findings(lakepack, table) == {}
    lakepack("layout", table, "--cluster-by", "id")
    found = findings(lakepack, table)
    assert list(found) == ["weak_clustering"]
    assert_mends(lakepack, table, found["weak_clustering"])


@both_formats
def test_reclaimable_storage(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    table.add_files(small_batches(1))
    orphan = table.new_data_path()
    orphan.write_bytes(random.randbytes(2 << 20))
    assert findings(lakepack, table) == {}
    os.utime(orphan, (0, 0))
    assert lakepack("advise", table)["reclaimable_bytes"] == 2 << 20
    assert_mends(lakepack, table, findings(lakepack, table)["reclaimable_storage"], "--yes")


def test_what_cannot_be_measured_is_left_out(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    table.add_files(small_batches(1))[0].write_bytes(b"not Parquet at all")
    result = lakepack("advise", table)
    assert result["scores"]["row_groups"] is None
    assert "leaves out row groups" in result["warnings"][0]


def test_names_in_commands_stay_text(lakepack, tmp_path):
    table = KINDS["delta"](tmp_path / "it's a $(table); *").create(SCHEMA)
    table.add_files(small_batches(20))
    command = findings(lakepack, table)["small_files"]["command"]
    assert shlex.split(command) == ["lakepack", "optimize", str(table.path)]


def test_a_catalog_is_ranked_by_gain_against_cost(lakepack, tmp_path):
    for name, count in [("fine", 1), ("worst", 90), ("middling", 20), ("damaged", 1)]:
        table = KINDS["delta"](tmp_path / "lake" / "db" / name).create(SCHEMA)
        table.add_files(small_batches(count))
    config = tmp_path / "config.yaml"
    write_config(config, prod={"type": "warehouse", "warehouse": str(tmp_path / "lake")})

    def ranking(*arguments, expect=0):
        result = lakepack("advise", *arguments, "--config", config, expect=expect)
        return [entry["table"] for entry in result["tables"]]

    assert ranking("prod") == ["db.worst", "db.middling", "db.damaged", "db.fine"]
    assert ranking("prod.db.*", "--top", "1") == ["db.worst"]
    first = lakepack("advise", "prod", "--config", config)["tables"][0]
    assert first["findings"][0]["command"] == "lakepack optimize db.worst --catalog prod"

    table.commit({"protocol": []})
    assert ranking("prod", "--top", "1", expect=1) == ["db.worst", "db.damaged"]


def test_a_catalog_may_be_given_by_its_uri(lakepack, new_table):
    table = new_table("iceberg-sqlite").create(SCHEMA)
    table.add_files(small_batches(20))
    (entry,) = lakepack("advise", table.uri)["tables"]
    assert_mends(lakepack, table, entry["findings"][0])
