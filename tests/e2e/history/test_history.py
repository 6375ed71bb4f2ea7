"""What history says of tables that other engines wrote."""

import shutil
import time

import pytest

from e2e.delta import helpers as delta
from e2e.history.helpers import (
    MERGE_ALL,
    SCHEMA,
    column,
    edit_metadata,
    history,
    milliseconds,
    restorable,
    restore,
    rows,
)
from e2e.iceberg import row_deletes
from support.iceberg_table import local_path

delta_only = pytest.mark.parametrize("kind", ["delta"])
iceberg_only = pytest.mark.parametrize("kind", ["iceberg-sqlite"])


def counts(entry):
    return tuple(
        entry[f"{what}_{how}"] for what in ("files", "rows") for how in ("added", "removed")
    )


def test_each_version_has_its_time_operation_engine_and_counts(lakepack, new_table, kind):
    started = time.time() * 1000
    table = new_table(kind).create(SCHEMA)
    for first in (0, 10, 20):
        table.append(rows(first))
    table.open().delete("id < 3")
    deleted = table.version()
    lakepack("optimize", table, *MERGE_ALL)
    with table.unchanged():
        result = lakepack("history", table)

    optimize, delete, append = result["history"][:3]
    assert result["version"] == optimize["version"] == table.version()
    assert (optimize["parent"], delete["parent"]) == (deleted, append["version"])
    assert [counts(entry) for entry in (append, delete, optimize)] == [
        (1, 0, 10, 0),
        (1, 1, 7, 10),
        (1, 3, 27, 27),
    ]
    assert column([append, delete, optimize], "changes_data") == [True, True, False]
    assert column([append, delete, optimize], "current") == [False, False, True]
    assert optimize["kind"] == "maintenance" and optimize["engine"].startswith("lakepack/")
    assert optimize["parameters"] and optimize["summary"]
    if table.format == "delta":
        assert column([append, delete, optimize], "operation") == ["WRITE", "DELETE", "OPTIMIZE"]
        assert append["engine"].startswith("delta-rs")
        assert "id < 3" in delete["parameters"]["predicate"]
    else:
        assert column([append, delete, optimize], "operation") == ["append", "overwrite", "replace"]
    times = [milliseconds(entry["timestamp"]) for entry in result["history"]]
    assert times == sorted(times, reverse=True)
    assert started - 1000 < times[-1] and times[0] < time.time() * 1000 + 1000
    assert all(column(result["history"], "restorable"))


def test_a_limit_gives_the_newest_entries_unaltered(lakepack, table):
    lakepack("optimize", table, *MERGE_ALL)
    table.added[1].unlink()
    restore(lakepack, table, table.versions[0])
    whole = history(lakepack, table)
    for limit in range(1, len(whole) + 2):
        assert history(lakepack, table, "--limit", limit) == whole[:limit]
    assert "at least 1" in lakepack("history", table, "--limit", 0, expect=2).stderr


def test_a_version_is_restorable_only_with_all_its_files(lakepack, table):
    lakepack("optimize", table, *MERGE_ALL)
    table.added[1].unlink()
    entries = {entry["version"]: entry for entry in history(lakepack, table)}
    assert [entries[version]["restorable"] for version in table.versions] == [True, False, False]
    assert entries[table.versions[2]]["obstacle"] == "1 of its files is gone"
    for version, entry in entries.items():
        dry_run = ("restore", table, "--version", version, "--dry-run")
        lakepack(*dry_run, expect=0 if entry["restorable"] else 3)


@pytest.mark.threaded
def test_no_store_call_is_made_for_a_data_file_or_twice_for_a_manifest(lakepack, table, faults):
    table.add_files([rows(first) for first in range(30, 130, 10)])
    table.added[0].unlink()
    lakepack("history", table, faults=faults)
    assert not [call for call in faults.calls if call.location.endswith(".parquet")]
    manifests = faults.locations("get", r"\.avro$")
    assert len(manifests) == len(set(manifests)) == (8 if table.format == "iceberg" else 0)


@pytest.mark.threaded
def test_files_behind_a_link_are_asked_for_once_each(lakepack, table, faults, tmp_path):
    shutil.move(table.path / "data", tmp_path / "elsewhere")
    (table.path / "data").symlink_to(tmp_path / "elsewhere")
    table.added[2].unlink()
    entries = lakepack("history", table, faults=faults)["history"]
    assert column(entries[:3], "restorable") == [False, True, True]
    assert len(faults.locations("stat", r"\.parquet$")) == 3


def test_a_failed_listing_does_not_make_files_missing(lakepack, table, faults):
    faults.before("list", f"{table.path.name}$", times=None).fail("io")
    assert all(column(lakepack("history", table, faults=faults)["history"], "restorable"))


def test_people_see_a_table_of_versions(lakepack, table):
    lakepack("optimize", table, *MERGE_ALL)
    table.added[2].unlink()
    heading, newest, older, more = lakepack(
        "history", table, "--limit", 2, json=False
    ).stdout.splitlines()
    assert heading.split()[:3] == ["Version", "Time", "(UTC)"]
    assert all(
        part in newest for part in ("+1 -3", "+30 -30", " yes ", "current", "no data change")
    )
    assert str(table.versions[2]) in older and older.endswith("1 of its files is gone")
    assert "versions in all" in more


@delta_only
def test_text_from_the_log_cannot_drive_the_terminal(lakepack, table):
    table.commit({"commitInfo": {"operation": "a\x1b[2J\nforged", "engineInfo": "%s%n\x07"}})
    shown = lakepack("history", table, "--limit", 1, json=False).stdout
    assert "\x1b" not in shown and "\x07" not in shown and "\nforged" not in shown
    assert "%s%n" in shown


@delta_only
def test_rows_that_the_log_does_not_count_stay_unknown(lakepack, table):
    add = table.add_action(table.write_file(rows(30)))
    del add["stats"]
    table.commit({"add": add})
    table.commit(delta.removal(add))
    removed, added = history(lakepack, table, "--limit", 2)
    assert (counts(added), counts(removed)) == ((1, 0, None, 0), (0, 1, 0, None))
    assert (added["operation"], added["engine"], added["changes_data"]) == (None, None, True)
    assert "+? -0" in lakepack("history", table, json=False).stdout


@delta_only
@pytest.mark.parametrize("info", ["text", [1], {"operation": 5, "operationMetrics": "x"}, {}])
def test_commit_info_may_have_any_form(lakepack, table, info):
    table.commit({"commitInfo": info}, {"add": table.add_action(table.write_file(rows(30)))})
    [entry] = history(lakepack, table, "--limit", 1)
    assert (entry["operation"], counts(entry)) == (None, (1, 0, 10, 0))


@delta_only
def test_another_engines_vacuum_is_shown(lakepack, table):
    table.open().optimize.compact()
    table.open().vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)
    end, start = history(lakepack, table, "--limit", 2)
    assert column([start, end], "operation") == ["VACUUM START", "VACUUM END"]
    assert (end["kind"], end["changes_data"], end["files_deleted"]) == ("vacuum", False, 3)
    assert restorable(lakepack, table) == [0, 4, 5, 6]


@delta_only
def test_commits_before_the_oldest_checkpoint_are_shown_but_not_restorable(lakepack, table):
    table.open().delete("id < 10")
    table.open().create_checkpoint()
    table.open().delete("id < 20")
    delta.drop_log_before(table, 3)
    entries = history(lakepack, table)
    assert column(entries, "version") == [5, 4, 3]
    assert column(entries, "restorable") == [True, True, False]
    assert column(entries, "rows_removed") == [10, None, 0]


@delta_only
@pytest.mark.parametrize("damage", ["deleted", "garbled"])
def test_a_lost_commit_spoils_only_the_versions_up_to_the_next_checkpoint(lakepack, table, damage):
    table.append(rows(30))
    table.open().create_checkpoint()
    table.append(rows(40))
    table.commit_path(2).write_text('{"add":')
    if damage == "deleted":
        table.commit_path(2).unlink()
    assert restorable(lakepack, table) == [0, 1, 4, 5]
    result = restore(lakepack, table, 1)
    assert {3, 4, 5} <= set(column(result["dropped"], "version"))
    assert 2 in column(result["dropped"], "version") or "no longer whole" in result.stderr
    assert table.read().num_rows == 10


@delta_only
def test_a_version_that_only_a_checkpoint_holds_is_listed(lakepack, table):
    table.open().create_checkpoint()
    for version in range(4):
        table.commit_path(version).unlink()
    [entry] = history(lakepack, table)
    assert (entry["version"], entry["restorable"], entry["kind"]) == (3, True, "unknown")
    assert (entry["timestamp"], entry["changes_data"], entry["files_added"]) == (None, None, None)


@iceberg_only
def test_a_table_without_snapshots_has_an_empty_history(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    assert history(lakepack, table) == []
    assert "no version yet" in lakepack("history", table, json=False).stdout


@iceberg_only
def test_rollbacks_tags_and_branches_are_shown(lakepack, table):
    first, second, third = table.versions
    table.open().manage_snapshots().create_tag(first, "audited", max_ref_age_ms=10**12).commit()
    table.open().manage_snapshots().create_branch(third, "trial").commit()
    table.open().manage_snapshots().rollback_to_snapshot(second).commit()
    table.append(rows(30))
    result = lakepack("history", table)
    entries = result["history"]
    assert column(entries, "version") == [table.version(), None, third, second, first]
    assert (entries[1]["kind"], entries[1]["restored_version"]) == ("rollback", second)
    assert column(entries, "ancestor") == [True, None, False, True, True]
    assert [(r["name"], r["type"], r["version"], r["max_age_ms"]) for r in result["refs"]] == [
        ("main", "branch", table.version(), None),
        ("audited", "tag", first, 10**12),
        ("trial", "branch", third, None),
    ]
    shown = lakepack("history", table, json=False).stdout
    assert "tag audited" in shown and f"to {second}" in shown


@iceberg_only
def test_several_snapshots_in_one_commit_are_no_rollback(lakepack, table):
    table.open().overwrite(rows(100))
    edit_metadata(table, lambda metadata: metadata["snapshot-log"].pop(-2))
    assert "rollback" not in column(history(lakepack, table), "kind")


@iceberg_only
def test_deletes_count_as_removed_rows_where_that_can_be_known(lakepack, table):
    row_deletes.commit(table, row_deletes.positions(table, {table.added[0]: [1, 2]}))
    row_deletes.commit(table, row_deletes.equality(table, {"id": [15]}))
    by_key, by_position = history(lakepack, table, "--limit", 2)
    assert (counts(by_position), counts(by_key)) == ((0, 0, 0, 2), (0, 0, 0, None))


@iceberg_only
def test_a_snapshot_without_a_summary_has_unknown_counts(lakepack, table):
    def edit(metadata):
        del metadata["snapshots"][1]["summary"]
        metadata["snapshots"][2]["summary"] = {"operation": "append"}
        metadata["snapshots"].reverse()

    edit_metadata(table, edit)
    third, second, first = history(lakepack, table)
    assert column([first, second, third], "version") == table.versions
    assert counts(second) == counts(third) == (None,) * 4
    assert (second["changes_data"], third["changes_data"]) == (None, True)


@iceberg_only
@pytest.mark.parametrize(
    ("victim", "damage", "expected"),
    [
        ("list", "gone", [True, False, True]),
        ("list", "cut", [True, False, True]),
        ("manifest", "gone", [False, False, True]),
        ("manifest", "cut", [False, False, True]),
    ],
)
def test_a_lost_manifest_spoils_the_snapshots_that_need_it(
    lakepack, table, victim, damage, expected
):
    snapshot = table.open().snapshot_by_id(table.versions[1])
    manifest = snapshot.manifests(table.open().io)[0].manifest_path
    path = local_path(snapshot.manifest_list if victim == "list" else manifest)
    path.write_bytes(path.read_bytes()[:-30])
    if damage == "gone":
        path.unlink()
    entries = history(lakepack, table)
    assert column(entries, "restorable") == expected
    assert ("is gone" if damage == "gone" else "cannot be read") in entries[1]["obstacle"]


def test_our_vacuum_is_shown_once_after_the_optimize(lakepack, table):
    lakepack("optimize", table, *MERGE_ALL)
    lakepack("vacuum", table, "--retain", "0h", "--force", "--yes")
    entries = history(lakepack, table)
    [finished] = [entry for entry in entries if entry["files_deleted"] is not None]
    assert finished is entries[0] and finished["kind"] == "vacuum"
    assert finished["files_deleted"] >= 3 and finished["engine"].startswith("lakepack/")
    assert "maintenance" in column(entries, "kind")
    assert not set(table.versions) & set(restorable(lakepack, table))
    assert (
        f"deleted {finished['files_deleted']} files" in lakepack("history", table, json=False).text
    )
