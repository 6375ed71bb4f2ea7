"""What a Delta restore takes back, and what it must not."""

import json
import os

import deltalake
import pyarrow as pa
import pytest

from e2e.delta import helpers as delta
from e2e.history.helpers import (
    MERGE_ALL,
    SCHEMA,
    column,
    history,
    ids,
    milliseconds,
    restorable,
    restore,
    rows,
)
from support import deletion_vectors
from support.rows import assert_same_rows


@pytest.fixture
def kind():
    return "delta"


def newest(table, action):
    return delta.actions_of(table, action, table.version())


def test_a_file_is_restored_with_the_vector_that_it_had(lakepack, new_table):
    table = new_table("delta")
    table.append(rows(0), configuration=deletion_vectors.PROPERTIES)
    [path] = table.paths()
    deletion_vectors.delete_positions(table, {path: [3, 4]})
    [with_vector] = newest(table, "add")

    result = restore(lakepack, table, 0)
    assert (result["rows_before"], result["rows_after"]) == (8, 10)
    assert ids(table.read()) == list(range(10))
    [add], [remove] = newest(table, "add"), newest(table, "remove")
    assert "deletionVector" not in add and remove["deletionVector"] == with_vector["deletionVector"]
    assert add["dataChange"] is remove["dataChange"] is True

    restore(lakepack, table, 1)
    assert ids(table.read()) == [0, 1, 2, 5, 6, 7, 8, 9]
    assert newest(table, "add") == [with_vector]
    [remove] = newest(table, "remove")
    assert remove["path"] == add["path"] and "deletionVector" not in remove
    assert remove["dataChange"] is True
    entries = history(lakepack, table, "--limit", 3)
    assert column(entries, "rows_added") == [0, 2, 0]
    assert column(entries, "rows_removed") == [2, 0, 2]
    assert column(entries, "files_added") == column(entries, "files_removed") == [0, 0, 0]


@pytest.mark.parametrize(
    ("feature", "writer_version"), [("enableChangeDataFeed", 4), ("enableDeletionVectors", 7)]
)
def test_the_schema_and_properties_go_back_and_the_protocol_does_not(
    lakepack, table, feature, writer_version
):
    table.append(rows(30).append_column("extra", pa.array(range(10))), schema_mode="merge")
    table.open().alter.set_table_properties({f"delta.{feature}": "true"})
    raised = table.open().protocol()
    assert raised.min_writer_version == writer_version

    result = restore(lakepack, table, 3)
    assert result["notes"] == ["the schema goes back too", "the table's properties go back too"]
    assert_same_rows(table.read(), rows(0, 30))
    assert table.open().metadata().configuration == {}
    assert table.open().protocol() == raised and newest(table, "protocol") == []
    assert next(iter(table.open().history()))["operation"] == "RESTORE"


def test_a_change_of_metadata_alone_is_restored(lakepack, table):
    table.open().alter.add_constraint({"small": "id < 100"})
    result = restore(lakepack, table, 3)
    assert result["changed"] and result["dropped"] == []
    table.append(rows(500))
    assert table.read().num_rows == 40


@pytest.mark.parametrize(
    ("old", "new", "merged"),
    [
        (
            delta.protocol(["deletionVectors"], ["appendOnly"])["protocol"],
            {"minReaderVersion": 1, "minWriterVersion": 2},
            (3, 7, {"deletionVectors"}, {"deletionVectors", "appendOnly", "invariants"}),
        ),
        (
            {"minReaderVersion": 1, "minWriterVersion": 3},
            delta.protocol(writers=["domainMetadata"])["protocol"],
            (1, 7, None, {"domainMetadata", "appendOnly", "invariants", "checkConstraints"}),
        ),
        (
            {"minReaderVersion": 1, "minWriterVersion": 4},
            {"minReaderVersion": 1, "minWriterVersion": 2},
            (1, 4, None, None),
        ),
    ],
)
def test_a_feature_dropped_since_is_regained(lakepack, table, old, new, merged):
    table.commit({"protocol": old})
    table.commit({"protocol": new})
    restore(lakepack, table, 4)
    [protocol] = newest(table, "protocol")
    lists = (protocol.get(key) for key in ("readerFeatures", "writerFeatures"))
    versions = protocol["minReaderVersion"], protocol["minWriterVersion"]
    assert (*versions, *(names and set(names) for names in lists)) == merged
    assert_same_rows(table.read(), rows(0, 30))


@pytest.mark.parametrize("step", [1, -1])
def test_an_identity_mark_is_not_rewound(lakepack, table, step):
    def mark(value):
        keys = {"start": 0, "step": step, "highWaterMark": value, "allowExplicitInsert": True}
        identity = {f"delta.identity.{key}": value for key, value in keys.items()}
        return delta.metadata(table, edit_fields=lambda f: f[0].update(metadata=identity))

    far = step * (2**53 + 1)
    table.commit({"protocol": {"minReaderVersion": 1, "minWriterVersion": 6}}, mark(step * 29))
    table.commit(mark(far), {"add": table.add_action(table.write_file(rows(30)))})
    restore(lakepack, table, 4)
    assert table.open().schema().fields[0].metadata["delta.identity.highWaterMark"] == far
    assert_same_rows(table.read(), rows(0, 30))


def test_transactions_and_other_domains_are_left(lakepack, table):
    def domain(name, configuration):
        text = json.dumps(configuration)
        return {"domainMetadata": {"domain": name, "configuration": text, "removed": False}}

    table.commit(
        delta.protocol(writers=["domainMetadata", "clustering"]),
        domain("delta.clustering", {"clusteringColumns": [["id"]]}),
    )
    table.commit(
        domain("delta.clustering", {"clusteringColumns": [["name"]]}),
        domain("someone.else", {"n": 1}),
        {"txn": {"appId": "stream", "version": 7}},
    )
    for version, columns in [(4, [["id"]]), (3, [])]:
        restore(lakepack, table, version)
        [written] = newest(table, "domainMetadata")
        assert written["domain"] == "delta.clustering"
        assert json.loads(written["configuration"])["clusteringColumns"] == columns
    assert table.open().transaction_version("stream") == 7


def test_files_from_before_row_ids_get_unused_ones(lakepack, table):
    table.open().delete("id < 10")
    add = table.add_action(table.write_file(rows(30)))
    table.commit(
        delta.protocol(writers=["domainMetadata", "rowTracking"]),
        {"add": add | {"baseRowId": 100, "defaultRowCommitVersion": 5}},
    )
    restore(lakepack, table, 3)
    assert column(newest(table, "add"), "baseRowId") == [110]
    assert json.loads(newest(table, "domainMetadata")[0]["configuration"]) == {
        "rowIdHighWaterMark": 119
    }
    restore(lakepack, table, 5)
    assert column(newest(table, "add"), "baseRowId") == [100]


def enable_column_mapping(table):
    def assign(fields):
        for number, field in enumerate(fields, start=1):
            field["metadata"]["delta.columnMapping.id"] = number
            field["metadata"]["delta.columnMapping.physicalName"] = field["name"]

    properties = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "2"}
    protocol = {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}}
    table.commit(protocol, delta.metadata(table, properties, assign))


def enable_row_tracking(table):
    properties = {
        "delta.enableRowTracking": "true",
        "delta.rowTracking.materializedRowIdColumnName": "_id",
        "delta.rowTracking.materializedRowCommitVersionColumnName": "_version",
    }
    protocol = delta.protocol(writers=["domainMetadata", "rowTracking"])
    table.commit(protocol, delta.metadata(table, properties))


def make_append_only(table):
    table.open().alter.set_table_properties({"delta.appendOnly": "true"})


@pytest.mark.parametrize(
    ("change", "reason", "allowed"),
    [
        (enable_column_mapping, "delta.columnMapping.mode", [4]),
        (enable_row_tracking, "delta.enableRowTracking", [4]),
        (make_append_only, "delta.appendOnly", [3, 4]),
    ],
)
def test_a_restore_that_the_table_forbids_is_refused(lakepack, table, change, reason, allowed):
    change(table)
    with table.unchanged():
        assert reason in restore(lakepack, table, 2, expect=3).stderr
        assert reason in lakepack("restore", table, "--version=2", "--dry-run", expect=3).stderr
    assert restorable(lakepack, table) == allowed
    assert reason in history(lakepack, table)[-1]["obstacle"]


def test_an_unknown_writer_feature_is_refused_but_its_history_is_shown(lakepack, table):
    table.commit(delta.protocol(writers=["timeTravelTax"]))
    with table.unchanged():
        assert "timeTravelTax" in restore(lakepack, table, 1, expect=3).stderr
    assert len(history(lakepack, table)) == 5


def test_in_commit_timestamps_decide_and_stay_on(lakepack, table):
    def stamped(text, *actions):
        table.commit({"commitInfo": {"inCommitTimestamp": milliseconds(text)}}, *actions)

    for version in range(4):
        old = milliseconds(f"2020-01-0{version + 1}T00:00:00Z") / 1000
        os.utime(table.commit_path(version), (old, old))
    properties = {
        "delta.enableInCommitTimestamps": "true",
        "delta.inCommitTimestampEnablementVersion": "4",
        "delta.inCommitTimestampEnablementTimestamp": str(milliseconds("2021-01-01T00:00:00Z")),
    }
    protocol = delta.protocol(writers=["inCommitTimestamp"])
    stamped("2021-01-01T00:00:00Z", protocol, delta.metadata(table, properties))
    stamped("2022-01-01T00:00:00Z", {"add": table.add_action(table.write_file(rows(30)))})
    for day, version in [("2022-01-01", 5), ("2021-12-31", 4), ("2020-12-31", 3)]:
        result = lakepack("restore", table, "--timestamp", day, "--dry-run")
        assert result["restored_version"] == version

    lakepack("restore", table, "--timestamp", "2020-01-02", "--yes")
    assert_same_rows(table.read(), rows(0))
    assert table.open().metadata().configuration == properties
    assert "inCommitTimestamp" in table.actions(6)[0]["commitInfo"]


def test_times_of_a_copied_log_come_with_a_warning(lakepack, table):
    table.commit({"commitInfo": {"timestamp": milliseconds("2020-01-01T00:00:00Z")}})
    assert "may have been copied" in lakepack("history", table).stderr
    result = lakepack("restore", table, "--timestamp", "2020-01-02", "--yes", expect=1)
    assert "may have been copied" in result.stderr


@pytest.mark.parametrize("as_json", ["true", "false"])
def test_files_come_back_from_a_checkpoint_with_their_statistics(lakepack, new_table, as_json):
    properties = {
        "delta.checkpoint.writeStatsAsJson": as_json,
        "delta.checkpoint.writeStatsAsStruct": "true",
    }
    table = new_table("delta").create(delta.SCHEMA, ["part"], properties)
    parts = ["a/b", "50% x+y", "é", None]
    batches = [delta.rows(10 * i, part=part) for i, part in enumerate(parts)]
    table.append(pa.concat_tables(batches))
    written = sorted(newest(table, "add"), key=lambda add: add["path"])
    table.open().create_checkpoint()
    table.append(delta.rows(100))
    table.open().delete("id < 100")
    delta.drop_log_before(table, 1)

    restore(lakepack, table, 1)
    assert_same_rows(table.read(), batches)
    assert ids(table.read("part = 'a/b'")) == list(range(10))
    again = sorted(newest(table, "add"), key=lambda add: add["path"])
    for old, new in zip(written, again, strict=True):
        assert json.loads(new["stats"]) == json.loads(old["stats"])
        assert all(new[key] == old[key] for key in ("path", "size", "partitionValues"))
        assert not {"stats_parsed", "partitionValues_parsed"} & set(new)


def test_the_partitioning_goes_back_with_its_files(lakepack, new_table):
    table = new_table("delta").create(delta.SCHEMA, ["part"])
    table.append(delta.rows(0))
    deltalake.write_deltalake(
        table.path, delta.rows(50), mode="overwrite", schema_mode="overwrite", partition_by=["name"]
    )
    assert "the partitioning goes back too" in restore(lakepack, table, 1)["notes"]
    assert table.open().metadata().partition_columns == ["part"]
    assert_same_rows(table.read(), delta.rows(0))


@pytest.mark.parametrize("full", [False, True])
def test_another_engines_vacuum_keeps_the_restored_files(lakepack, table, full):
    lakepack("optimize", table, *MERGE_ALL)
    [merged] = table.paths()
    restore(lakepack, table, 3)
    table.open().vacuum(0, dry_run=False, enforce_retention_duration=False, full=full)
    assert not merged.exists()
    assert_same_rows(table.read(), rows(0, 30))


def test_a_restore_yields_to_a_vacuum_that_is_deleting(lakepack, new_table, faults):
    table = new_table("delta").create(SCHEMA)
    table.add_files([rows(0), rows(10)])
    lakepack("optimize", table, *MERGE_ALL)
    attempts = []
    faults.before("remove").run(lambda: attempts.append(restore(lakepack, table, 1, expect=4)))
    lakepack("vacuum", table, "--retain", "0h", "--force", "--yes", faults=faults)
    assert "has not ended" in attempts[0]["error"]["message"]
    assert ids(table.read()) == list(range(20))


def test_a_vacuum_that_never_ended_is_only_a_warning_later(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    table.append(rows(0))
    table.open().delete()
    table.commit({"commitInfo": {"operation": "VACUUM START"}})
    for version in range(4):
        os.utime(table.commit_path(version), (version + 1, version + 1))
    assert any("has not ended" in warning for warning in restore(lakepack, table, 1)["warnings"])
    assert ids(table.read()) == list(range(10))
