"""When a checkpoint is written, and what it carries."""

import json

import pyarrow as pa
import pytest

from e2e.delta.helpers import (
    CHECKPOINT,
    DAY_MS,
    SCHEMA,
    actions_of,
    checkpoint_actions,
    drop_log_before,
    idle_commits,
    metadata,
    now_ms,
    protocol,
    removal,
    rows,
    small_files,
)
from support import deletion_vectors
from support.rows import assert_same_rows


def tidy(lakepack, table, **options):
    """Makes a checkpoint due, has it written, and returns its version."""
    idle_commits(table, 10)
    result = lakepack("optimize", table, "--only", "manifests", **options)
    assert result["metadata"]["changed"]
    return result["version_after"]


def without_nulls(value):
    if not isinstance(value, dict):
        return value
    return {key: without_nulls(member) for key, member in value.items() if member is not None}


def carried(table, version, kind):
    return [without_nulls(action) for action in checkpoint_actions(table, version, kind)]


def test_a_compaction_is_followed_by_a_checkpoint_and_then_by_nothing(lakepack, new_table):
    table = new_table("delta")
    before = small_files(table)
    lakepack("optimize", table)
    assert json.loads((table.log / "_last_checkpoint").read_text()) == {
        "version": 2,
        "size": 8,
        "sizeInBytes": table.checkpoint_path(2).stat().st_size,
        "numOfAddFiles": 1,
    }
    with table.unchanged():
        assert not lakepack("optimize", table)["changed"]
    drop_log_before(table, 2)
    table.append(rows(100))
    assert_same_rows(table.read(), [*before, rows(100)])


@pytest.mark.parametrize(("properties", "due"), [({}, 10), ({"delta.checkpointInterval": "4"}, 4)])
def test_a_handful_of_commits_needs_no_checkpoint(lakepack, new_table, properties, due):
    table = new_table("delta").create(SCHEMA, properties=properties)
    idle_commits(table, due - 2)
    with table.unchanged():
        assert not lakepack("optimize", table)["changed"]
    idle_commits(table, 1)
    with table.unchanged():
        lakepack("optimize", table, "--dry-run")
    assert lakepack("optimize", table)["changed"]
    assert table.checkpoint_path(due - 1).exists()


def test_a_checkpoint_carries_the_whole_state(lakepack, new_table):
    table = new_table("delta").create(SCHEMA, properties=deletion_vectors.PROPERTIES)
    paths = table.add_files([rows(0), rows(10), rows(20)])
    features = protocol(["deletionVectors"], ["domainMetadata", "rowTracking", "clustering"])
    extras = {
        "tags": {"ZCUBE_ID": "7", "é": ""},
        "baseRowId": 2**53 + 1,
        "defaultRowCommitVersion": 1,
        "clusteringProvider": "liquid",
    }
    tagged = table.add_action(paths[1]) | extras
    domains = [{"domain": name, "configuration": "{}", "removed": False} for name in "ab"]
    table.commit(
        features,
        {"add": tagged},
        {"txn": {"appId": "stream", "version": 9}},
        {"txn": {"appId": "other", "version": 1, "lastUpdated": 5}},
        *({"domainMetadata": domain} for domain in domains),
    )
    deletion_vectors.delete_positions(table, {paths[0]: [1, 2]})
    (with_vector,) = actions_of(table, "add", 3)
    tidy(lakepack, table)  # the second one is made from this one and the commits after it

    deletion_vectors.delete_positions(table, {paths[2]: [0]})
    (dead,) = actions_of(table, "add", table.version())
    table.commit(
        removal(dead),
        {"txn": {"appId": "stream", "version": 4}},
        {"domainMetadata": domains[0] | {"removed": True}},
    )
    before, settings = table.read(), without_nulls(metadata(table)["metaData"])
    version = tidy(lakepack, table)
    drop_log_before(table, version)

    assert carried(table, version, "add") == [
        add | {"dataChange": False} for add in (tagged, with_vector)
    ]
    tombstones = [(r["path"], r.get("deletionVector")) for r in carried(table, version, "remove")]
    expected = [
        (with_vector["path"], None),
        (dead["path"], None),
        (dead["path"], dead["deletionVector"]),
    ]
    assert sorted(tombstones, key=str) == sorted(expected, key=str)
    assert carried(table, version, "txn") == [
        {"appId": "stream", "version": 4},
        {"appId": "other", "version": 1, "lastUpdated": 5},
    ]
    assert carried(table, version, "domainMetadata") == domains[1:]
    assert carried(table, version, "protocol") == [features["protocol"]]
    assert carried(table, version, "metaData") == [settings]
    assert table.open().transaction_version("stream") == 4
    assert_same_rows(table.read(), before)


@pytest.mark.parametrize(
    ("retention", "kept"),
    [(None, [1]), ("interval 21 days", [1, 10]), ("1 WEEK 72 hours 60 seconds", [1, 10])],
)
def test_tombstones_last_as_long_as_the_table_says(lakepack, new_table, retention, kept):
    table = new_table("delta").create(SCHEMA)
    if retention:
        table.commit(metadata(table, {"delta.deletedFileRetentionDuration": retention}))
    table.commit(*(removal({"path": str(age)}, now_ms() - age * DAY_MS) for age in (1, 10, 22)))
    version = tidy(lakepack, table)
    assert [int(remove["path"]) for remove in carried(table, version, "remove")] == kept


def test_transactions_expire_only_where_the_table_says(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    table.commit(
        metadata(table, {"delta.setTransactionRetentionDuration": "interval 2 days"}),
        {"txn": {"appId": "old", "version": 1, "lastUpdated": now_ms() - 3 * DAY_MS}},
        {"txn": {"appId": "new", "version": 1, "lastUpdated": now_ms() - DAY_MS}},
    )
    version = tidy(lakepack, table)
    assert [txn["appId"] for txn in carried(table, version, "txn")] == ["new"]


def test_statistics_survive_between_json_and_struct(lakepack, new_table):
    batch = pa.table(
        {
            "id": [2**53 + 1, 2**53 + 3],
            "s": [{"text": "é", "real": 0.1}, None],
            "day": pa.array([1, 2], pa.date32()),
            "at": pa.array([-1000, 5000], pa.timestamp("us", "UTC")),
            "price": pa.array([1, 2], pa.decimal128(20, 2)),
        }
    )
    table = new_table("delta").create(batch.schema)
    table.append(batch)
    expected = pa.table(table.open().get_add_actions())
    as_struct = {"delta.checkpoint.writeStatsAsJson": "false"}
    as_json = {"delta.checkpoint.writeStatsAsJson": "true"}
    for properties, column in ((as_struct, "stats_parsed"), (as_json, "stats")):
        table.commit(metadata(table, properties))
        version = tidy(lakepack, table)
        (add,) = carried(table, version, "add")
        assert {"stats", "stats_parsed"} & add.keys() == {column}
        assert_same_rows(pa.table(table.open().get_add_actions()), expected)


@pytest.mark.threaded
def test_a_checkpoint_of_many_files_spans_batches_and_pages(lakepack, new_table):
    table = new_table("delta").create(SCHEMA, ["part"])
    adds = [
        {"path": f"{n}.parquet", "partitionValues": {"part": None if n % 7 else str(n)}}
        | {"size": n, "modificationTime": n, "dataChange": False}
        | ({"tags": {str(k): "v" for k in range(n % 4)}} if n % 5 else {})
        for n in range(21_000)
    ]
    table.commit(*({"add": add} for add in adds))
    table.open().create_checkpoint()
    table.commit(*map(removal, adds[::3]))
    del adds[::3]
    tidy(lakepack, table)
    version = tidy(lakepack, table)
    assert carried(table, version, "add") == list(map(without_nulls, adds))
    assert len(carried(table, version, "remove")) == 21_000 - len(adds)


def test_a_table_that_asks_for_v2_checkpoints_gets_one(lakepack, new_table):
    table = new_table("delta")
    before = small_files(table)
    table.commit(protocol(["v2Checkpoint"]), metadata(table, {"delta.checkpointPolicy": "v2"}))
    lakepack("optimize", table)
    drop_log_before(table, 3)
    assert carried(table, 3, "checkpointMetadata") == [{"version": 3}]
    assert_same_rows(table.read(), before)


def test_another_writers_checkpoint_of_the_same_version_stays(lakepack, new_table, faults):
    table = new_table("delta")
    before = small_files(table)
    theirs = []

    def checkpoint():
        table.open().create_checkpoint()
        theirs.append(table.checkpoint_path(2).read_bytes())

    faults.before("create", CHECKPOINT).run(checkpoint)
    assert not lakepack("optimize", table, faults=faults)["metadata"]["changed"]
    assert [table.checkpoint_path(2).read_bytes()] == theirs
    assert_same_rows(table.read(), before)


def test_the_hint_is_not_set_back(lakepack, new_table, faults):
    table = new_table("delta")
    small_files(table)
    faults.after("create", CHECKPOINT).run(lambda: idle_commits(table, 1)).run(
        lambda: table.open().create_checkpoint()
    )
    lakepack("optimize", table, faults=faults)
    assert json.loads((table.log / "_last_checkpoint").read_text())["version"] == 3


def test_the_hint_follows_a_checkpoint_whose_reply_was_lost(lakepack, new_table, faults):
    table = new_table("delta")
    small_files(table)
    faults.after("create", CHECKPOINT).fail("unknown")
    lakepack("optimize", table, faults=faults)
    assert json.loads((table.log / "_last_checkpoint").read_text())["version"] == 2
