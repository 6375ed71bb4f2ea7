"""Tombstones, vectors and change files, and cleaning the log."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.delta.helpers import checkpoint_actions, drop_checkpoints, idle_commits
from e2e.vacuum.helpers import (
    EVERYTHING,
    NO_RETENTION,
    SCHEMA,
    age,
    backdate_removals,
    compacted,
    edit_commit,
    expired,
    filled,
    listed,
    on_disk,
    refused,
    rows,
    stray,
    vacuum,
)
from support.rows import assert_same_rows


@pytest.fixture
def table(new_table):
    return new_table("delta")


def replace_files(table, days_ago, **options):
    """Fills a table with old files, and returns those that deltalake then compacts."""
    filled(table, **options)
    replaced = set(table.paths())
    table.open().optimize.compact()
    backdate_removals(table, 4, days_ago)
    age(90, *replaced)
    return replaced


def test_a_files_age_counts_from_its_removal(lakepack, table):
    replaced = replace_files(table, days_ago=1 / 24)
    assert vacuum(lakepack, table)["files"] == []
    assert table.read(version=3).num_rows == 3
    backdate_removals(table, 4, days=8)
    assert listed(vacuum(lakepack, table)) == replaced


def test_a_removal_without_a_time_is_as_old_as_its_commit(lakepack, table):
    replaced = replace_files(table, days_ago=30)
    edit_commit(table, 4, lambda action: action.get("remove", {}).pop("deletionTimestamp", None))
    assert vacuum(lakepack, table)["files"] == []
    age(8, table.commit_path(4))
    assert listed(vacuum(lakepack, table)) == replaced


def test_the_tables_own_retention_outlasts_a_checkpoint(lakepack, table):
    properties = {"delta.deletedFileRetentionDuration": "interval 21 days"}
    properties["delta.checkpointInterval"] = "1"
    replaced = replace_files(table, days_ago=10, properties=properties)
    age(40, *replaced)
    drop_checkpoints(table)
    lakepack("optimize", table, "--only", "manifests")
    tombstones = checkpoint_actions(table, 4, "remove")
    assert {table.path / tombstone["path"] for tombstone in tombstones} == replaced
    for version in range(5):
        table.commit_path(version).unlink()
    assert vacuum(lakepack, table)["files"] == []
    refused(lakepack, table, "--retain", "7d", saying="the table's own 21 days")


def test_a_longer_retention_finds_tombstones_that_the_checkpoint_forgot(lakepack, table):
    replaced = replace_files(table, days_ago=10)
    table.open().create_checkpoint()
    assert vacuum(lakepack, table, "--retain", "14d")["files"] == []
    assert listed(vacuum(lakepack, table), "data") == replaced


@pytest.mark.parametrize("key", ["deletedFileRetentionDuration", "logRetentionDuration"])
def test_a_duration_that_cannot_be_read_is_no_default(lakepack, table, key):
    compacted(lakepack, table)
    [metadata] = [action["metaData"] for action in table.actions(0) if "metaData" in action]
    table.commit({"metaData": metadata | {"configuration": {f"delta.{key}": "three weeks"}}})
    refused(lakepack, table, *EVERYTHING, saying=f"delta.{key}")


def test_no_checkpoint_drops_tombstones_by_a_duration_that_cannot_be_read(lakepack, table):
    key = "delta.deletedFileRetentionDuration"
    replace_files(table, days_ago=10)
    [metadata] = [action["metaData"] for action in table.actions(0) if "metaData" in action]
    table.commit({"metaData": metadata | {"configuration": {key: "three weeks"}}})
    idle_commits(table, 100)
    with table.unchanged():
        assert key in lakepack("optimize", table, "--only", "manifests", expect=3).stderr


def test_just_the_versions_that_had_a_deleted_file_are_lost(lakepack, table):
    filled(table)
    table.open().delete("id = 1")
    result = vacuum(lakepack, table, *NO_RETENTION)
    assert expired(result) == [2, 3] and table.read(version=1).num_rows == 1
    table.open().delete("id = 0")
    assert expired(vacuum(lakepack, table, *NO_RETENTION, has_lost_versions=True)) == [1, 4, 5, 6]


def test_a_restored_file_outranks_its_old_tombstone(lakepack, table):
    replaced = replace_files(table, days_ago=30)
    table.open().restore(3)
    for only in ("expired", "orphans"):
        assert not listed(vacuum(lakepack, table, *EVERYTHING, "--only", only)) & replaced


def test_other_tools_see_the_vacuum_in_the_history(lakepack, table):
    compacted(lakepack, table)
    result = vacuum(lakepack, table, *NO_RETENTION)
    end, start = table.open().history(2)
    assert (start["operation"], end["operation"]) == ("VACUUM START", "VACUUM END")
    assert int(start["operationMetrics"]["numFilesToDelete"]) == 3
    assert int(end["operationMetrics"]["numDeletedFiles"]) == 3
    assert end["operationParameters"] == {"status": "COMPLETED"}
    assert result["version_after"] == table.version() == result["version_before"] + 2


def test_change_files_last_as_long_as_the_retention(lakepack, table):
    filled(table, properties={"delta.enableChangeDataFeed": "true"})
    table.open().update({"id": "id + 10"}, predicate="id = 0")
    old = set(table.path.glob("_change_data/*.parquet"))
    table.open().update({"id": "id + 10"}, predicate="id = 1")
    lakepack("optimize", table, "--all")
    age(20, table.path)
    backdate_removals(table, 4, days=20)
    age(20, table.commit_path(4))
    age(2, table.commit_path(5), table.commit_path(6))
    orphan = stray(table.path / "_change_data/uncommitted.parquet")

    def feed():
        return pa.table(table.open().load_cdf(5).read_all()).select(["id", "_change_type"])

    result = vacuum(lakepack, table, read=feed)
    assert listed(result, "change_data") == old != set() and listed(result, "orphan") == {orphan}
    assert feed().num_rows == 2


def long_log(table, checkpoints, old_until, last=35, **options):
    """A file a version. The commits up to `old_until` are past the log's retention."""
    table.create(SCHEMA, **options)
    for version in range(1, last + 1):
        path = table.path / f"{version}.parquet"
        pq.write_table(rows(version), path)
        table.register(path)
        if version in checkpoints:
            table.open().create_checkpoint()
    age(40, *(table.commit_path(version) for version in range(old_until + 1)))


def test_the_log_is_cleaned_up_to_the_checkpoint_that_retained_versions_need(lakepack, table):
    long_log(table, checkpoints=(5, 10, 30), old_until=25)
    going = {stray(table.log / f"{9:020}.crc"), table.checkpoint_path(5)}
    going.add(stray(table.log / f"{10:020}.{12:020}.compacted.json"))
    stray(table.log / "notes.txt")
    assert vacuum(lakepack, table, "--retain", "50d")["files"] == []
    assert vacuum(lakepack, table, "--keep-last", "33")["files"] == []

    result = vacuum(lakepack, table)

    assert listed(result) == going | {table.commit_path(version) for version in range(10)}
    assert expired(result) == list(range(10)) and result["oldest_version"] == 10
    for version in (10, *range(25, 36)):
        assert table.read(version=version).num_rows == version


def test_the_newest_checkpoint_stays_however_old(lakepack, table):
    long_log(table, checkpoints=(3,), old_until=5, last=5)
    age(40, table.log)
    assert listed(vacuum(lakepack, table)) == {table.commit_path(version) for version in range(3)}


def test_a_log_is_left_whole_without_a_checkpoint_or_when_the_table_says_so(lakepack, new_table):
    bare, switched_off = new_table("delta"), new_table("delta")
    long_log(bare, checkpoints=(), old_until=5, last=5)
    properties = {"delta.enableExpiredLogCleanup": "false"}
    long_log(switched_off, checkpoints=(3,), old_until=5, last=5, properties=properties)
    assert vacuum(lakepack, bare)["files"] == vacuum(lakepack, switched_off)["files"] == []


def test_protected_checkpoints_go_all_together_or_not_at_all(lakepack, table):
    properties = {"delta.requireCheckpointProtectionBeforeVersion": "5"}
    long_log(table, checkpoints=(2, 4, 6), old_until=5, last=7, properties=properties)
    assert vacuum(lakepack, table)["files"] == []
    age(40, table.log)
    assert expired(vacuum(lakepack, table)) == list(range(6))


def test_a_stale_hint_hides_no_version_and_keeps_its_checkpoint(lakepack, table):
    long_log(table, checkpoints=(2, 4), old_until=6, last=6)
    (table.log / "_last_checkpoint").write_text(json.dumps({"version": 2, "size": 4}))
    result = vacuum(lakepack, table, *EVERYTHING)
    assert listed(result) == {table.commit_path(0), table.commit_path(1)}


@pytest.mark.parametrize("present", [1, 2])
def test_a_checkpoint_without_all_its_parts_is_not_relied_on(lakepack, table, present):
    long_log(table, checkpoints=(2, 5), old_until=6, last=6)
    whole = table.checkpoint_path(5)
    part = table.log / f"{5:020}.checkpoint.{present:010}.{2:010}.parquet"
    pq.write_table(pq.read_table(whole).slice(0, 3), part)
    whole.unlink()
    (table.log / "_last_checkpoint").unlink()
    result = vacuum(lakepack, table, *EVERYTHING)
    assert listed(result) == {table.commit_path(0), table.commit_path(1)}

    table.commit_path(4).unlink()
    refused(lakepack, table, *EVERYTHING, saying="no complete checkpoint", expect=1)


def test_a_damaged_checkpoint_stops_it_or_shortens_the_cleaning(lakepack, table):
    long_log(table, checkpoints=(2, 4, 6), old_until=5, last=7)
    table.checkpoint_path(4).write_bytes(b"damaged")
    result = vacuum(lakepack, table, has_lost_versions=True)
    assert expired(result) == [0, 1] and "version 4" in result["warnings"][0]

    table.checkpoint_path(6).write_bytes(b"damaged")
    refused(lakepack, table, *EVERYTHING, saying=table.checkpoint_path(6).name, expect=1)


def spark_reader(spark, table, version=None):
    def read():
        spark.forget_tables()
        return spark.read(table, version=version)

    return read


def test_a_vector_file_stays_while_a_live_file_or_a_tombstone_needs_it(lakepack, table, spark):
    properties = {"delta.enableDeletionVectors": "true", "delta.randomizeFilePrefixes": "true"}
    spark.create(table, "id bigint, part string", properties=properties)
    spark.append(table, rows(1, 2, 3))
    spark.sql("delete from {t} where id = 1", t=table)
    [first] = table.path.rglob("deletion_vector_*.bin")
    spark.sql("delete from {t} where id = 2", t=table)
    assert first.parent != table.path
    age(20, *(path for path in table.path.iterdir() if path != table.log))
    backdate_removals(table, 3, days=1)
    assert vacuum(lakepack, table, read=spark_reader(spark, table, version=2))["files"] == []

    result = vacuum(lakepack, table, *EVERYTHING, read=spark_reader(spark, table))
    assert listed(result) - listed(result, "checksum") == {first} and expired(result) == [2]
    spark.append(table, rows(4))
    assert_same_rows(spark.read(table), rows(3, 4))


def test_sidecars_go_with_the_last_checkpoint_that_names_them(lakepack, table, spark):
    properties = {"delta.checkpointPolicy": "v2", "delta.checkpointInterval": "1"}
    spark.create(table, "id bigint, part string", properties=properties)
    spark.append(table, rows(1))
    first = set(table.log.glob("_sidecars/*.parquet"))
    spark.append(table, rows(2))
    [second] = set(table.log.glob("_sidecars/*.parquet")) - first
    age(40, table.path)

    hidden = shutil.move(second, table.root.parent / "hidden")
    commit = shutil.move(table.commit_path(2), table.root.parent / "commit")
    refused(lakepack, table, *EVERYTHING, saying=second.name, expect=1)
    shutil.move(commit, table.commit_path(2))
    data = set(table.path.glob("*.parquet"))
    result = lakepack("vacuum", table, *EVERYTHING, "--yes")
    assert expired(result) == [0] and len(data) == 2 and data | first <= on_disk(table.path)
    shutil.move(hidden, second)

    result = vacuum(lakepack, table, read=spark_reader(spark, table))
    assert first <= listed(result, "checkpoint") and second.exists()
    assert expired(result) == [1]
