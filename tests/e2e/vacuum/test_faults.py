"""Other writers, failures and interruptions in the middle of a vacuum."""

import itertools

import pytest

from e2e.vacuum.helpers import (
    EVERYTHING,
    NO_RETENTION,
    age,
    audit_lines,
    audited,
    compacted,
    expired,
    filled,
    listed,
    on_disk,
    refused,
    rows,
    snapshot_ids,
    stray,
    vacuum,
)
from support.faults import WRITES, Faults
from support.program import KILLED
from support.rows import assert_same_rows
from support.tables import ICEBERG_KINDS


def racing(lakepack, table, faults, action, expect=0):
    """Vacuums everything, with `action` between the plan and its commit."""
    faults.before("create", table.commit_pattern).run(action)
    return lakepack("vacuum", table, *EVERYTHING, "--yes", faults=faults, expect=expect)


def test_a_writers_uncommitted_file_survives_any_retention(lakepack, new_table, kind):
    table = new_table(kind)
    compacted(lakepack, table)
    pending = table.write_file(rows(9))
    age(6, pending)
    assert pending not in listed(vacuum(lakepack, table, *NO_RETENTION))
    table.register(pending)
    assert_same_rows(table.read(), rows(0, 1, 2, 9))


@pytest.mark.parametrize("kind", ICEBERG_KINDS)
def test_a_paused_writers_manifests_survive_and_its_commit_reads(lakepack, new_table, kind):
    table = new_table(kind)
    replaced = compacted(lakepack, table)
    before = on_disk(table.path)
    with table.open().transaction() as paused:
        paused.append(rows(9))
        pending = on_disk(table.path) - before
        assert sorted(path.suffix for path in pending) == [".avro", ".avro", ".parquet"]
        refused(lakepack, table, "--orphan-age", "0h", saying="--force")
        assert vacuum(lakepack, table, "--only", "orphans")["files"] == []
        result = vacuum(lakepack, table, *NO_RETENTION)
        assert listed(result, "data") == replaced and not listed(result) & pending
    assert_same_rows(table.read(), rows(0, 1, 2, 9))


def test_an_old_orphan_that_is_committed_meanwhile_is_spared(lakepack, new_table, kind, faults):
    table = new_table(kind)
    replaced = compacted(lakepack, table)
    imported = table.write_file(rows(9))
    result = racing(lakepack, table, faults, lambda: table.register(imported))
    assert result["spared_count"] == 1 and listed(result, "data") == replaced
    assert_same_rows(table.read(), rows(0, 1, 2, 9))


def test_a_restore_meanwhile_keeps_its_files(lakepack, new_table, kind, faults):
    table = new_table(kind)
    versions = filled(table)
    lakepack("optimize", table, "--all")

    def restore():
        if table.format == "delta":
            table.open().restore(versions[1])
        else:
            table.open().manage_snapshots().rollback_to_snapshot(versions[1]).commit()

    result = racing(lakepack, table, faults, restore)
    assert len(listed(result, "data")) == 1 and versions[1] not in expired(result)
    assert_same_rows(table.read(), rows(0, 1))


@pytest.mark.parametrize("kind", ICEBERG_KINDS)
def test_a_tag_made_meanwhile_keeps_its_snapshot(lakepack, new_table, kind, faults):
    table = new_table(kind)
    first, *others = filled(table)
    head = lakepack("optimize", table, "--all")["version_after"]

    def tag():
        table.open().manage_snapshots().create_tag(first, "late").commit()

    result = racing(lakepack, table, faults, tag)
    assert expired(result) == others and snapshot_ids(table) == {first, head}
    assert_same_rows(table.read(version=first), rows(0))


@pytest.mark.parametrize(
    ("kind", "key", "value", "code"),
    [
        ("iceberg-hint", "gc.enabled", "false", 3),
        ("iceberg-sqlite", "history.expire.min-snapshots-to-keep", "9", 4),
        ("delta", "delta.deletedFileRetentionDuration", "interval 90 days", 4),
    ],
)
def test_rules_that_change_meanwhile_stop_it(lakepack, new_table, faults, kind, key, value, code):
    table = new_table(kind)
    compacted(lakepack, table)
    before = on_disk(table.path)

    def change():
        if table.format == "delta":
            table.open().alter.set_table_properties({key: value})
        else:
            table.open().transaction().set_properties({key: value}).commit_transaction()

    result = racing(lakepack, table, faults, change, expect=code)
    assert before <= on_disk(table.path) and expired(result) == []
    assert "nothing was deleted" in result.stderr


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_after_a_commit_without_an_answer_nothing_is_deleted(lakepack, new_table, kind, faults):
    table = new_table(kind)
    compacted(lakepack, table)
    held = faults.before("create", table.commit_pattern).fail("unknown")
    with table.unchanged():
        result = lakepack("vacuum", table, *EVERYTHING, "--yes", faults=faults, expect=5)
    assert result["files"] == [] and audit_lines(lakepack)[-1]["outcome"] == "outcome_unknown"
    assert result["changed"] is None and result["version_after"] is None
    held.land()
    assert table.read().num_rows == 3


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_a_commit_whose_answer_was_lost_is_recognised(lakepack, new_table, kind, faults):
    table = new_table(kind)
    replaced = compacted(lakepack, table)
    faults.after("create", table.commit_pattern).fail("unknown")
    result = lakepack("vacuum", table, *EVERYTHING, "--yes", faults=faults)
    assert listed(result, "data") == replaced


def test_a_file_that_cannot_be_deleted_is_reported_and_the_rest_go(
    lakepack, new_table, kind, faults
):
    table = new_table(kind)
    stuck, *others = sorted(compacted(lakepack, table))
    faults.before("remove", stuck.name, times=None).fail("io")
    before = on_disk(table.path)

    result = lakepack("vacuum", table, *NO_RETENTION, "--yes", faults=faults, expect=1)

    assert [failure["location"] for failure in result["failed"]] == [str(stuck)]
    assert listed(result) == audited(lakepack) == before - on_disk(table.path)
    assert listed(result, "data") == set(others)
    assert audit_lines(lakepack)[-1]["files_failed"] == 1
    again = vacuum(lakepack, table, *EVERYTHING, has_lost_versions=kind == "delta")
    assert listed(again) == {stuck}


@pytest.mark.threaded
def test_an_interruption_stops_the_deletion_and_reports_what_went(
    lakepack, new_table, kind, faults
):
    table = new_table(kind)
    filled(table, 1)
    orphans = {stray(table.path / f"{number}.parquet") for number in range(1500)}
    faults.before("remove", r"\.parquet$").interrupt()

    result = lakepack("vacuum", table, "--yes", "--threads", 2, faults=faults, expect=1)

    assert result["error"]["code"] == audit_lines(lakepack)[-1]["outcome"] == "interrupted"
    assert listed(result) == audited(lakepack) == orphans - on_disk(table.path)
    assert 0 < result["file_count"] < len(orphans)
    if table.format == "delta":
        [end] = table.open().history(1)
        assert end["operationParameters"] == {"status": "FAILED"}


@pytest.mark.parametrize("harm", ["kill", "fail"])
def test_a_kill_or_a_failure_at_any_step_loses_nothing_retained(lakepack, new_table, kind, harm):
    table = new_table(kind)
    filled(table, 2)
    table.open().delete("id = 0")
    retained = table.version()
    lakepack("optimize", table, "--all")
    flags = ("vacuum", table, *EVERYTHING, "--keep-last", "2", "--yes")
    saved = table.snapshot()
    for step in itertools.count(1):
        faults = Faults()
        if harm == "kill":
            rule = faults.after(WRITES, nth=step, optional=True).kill()
        else:
            rule = faults.before(nth=step, optional=True).fail("io")
        lakepack(*flags, faults=faults, expect=(0, 1, 5, KILLED))
        if table.snapshot() != saved:
            lakepack(*flags)
            assert_same_rows(table.read(), rows(1))
            assert_same_rows(table.read(version=retained), rows(1))
            assert len(list(table.path.rglob("*.parquet"))) == 2 + (table.format == "delta")
        if not rule.fired:
            break
        table.restore(saved)
    assert step > 3
