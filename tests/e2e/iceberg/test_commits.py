"""Commits that fail, are cut off, or get no clear answer."""

import itertools
import shutil

import pytest

from e2e.iceberg import layout
from e2e.iceberg.samples import batch, batches
from e2e.table.promises import assert_reads
from support.faults import Faults
from support.program import KILLED
from support.rows import assert_same_rows


def our_snapshots(table):
    snapshots = layout.metadata(table)["snapshots"]
    return [s for s in snapshots if s["summary"].get("engine-name") == "lakepack"]


def test_a_commit_that_lands_late_finds_all_its_files(lakepack, small_files, faults):
    table = small_files()
    held = faults.before("create", table.commit_pattern).fail("unknown")
    result = lakepack("optimize", table, faults=faults, expect=5)
    assert result["error"]["code"] == "outcome_unknown"
    assert not faults.locations("remove")
    assert len(table.files()) == 6
    held.land()
    layout.check_our_snapshot(table)
    assert len(table.files()) == 1
    assert_reads(table, batches(6))


@pytest.mark.parametrize("answer", ["conflict", "unknown"])
@pytest.mark.parametrize("overtaken", [False, True])
def test_a_commit_whose_reply_is_lost_is_recognised(
    lakepack, small_files, faults, answer, overtaken
):
    table = small_files()
    rule = faults.after("create", table.commit_pattern).fail(answer)
    if overtaken:
        rule.run(lambda: table.append(batch(6)))
    lakepack("optimize", table, "--only", "data", faults=faults)
    assert len(our_snapshots(table)) == 1
    assert len(table.files()) == 1 + overtaken
    assert_reads(table, batches(6 + overtaken))
    hint = (table.path / "metadata" / "version-hint.text").read_text()
    assert layout.metadata_path(table).name == f"v{hint}.metadata.json"


def test_a_commit_is_recognised_by_its_snapshot_when_its_file_is_gone(
    lakepack, small_files, faults
):
    table = small_files()

    def overtake_and_clean():
        ours = layout.metadata_path(table)
        table.append(batch(6))
        ours.unlink()

    faults.after("create", table.commit_pattern).run(overtake_and_clean).fail("unknown")
    lakepack("optimize", table, "--only", "data", faults=faults)
    assert len(our_snapshots(table)) == 1
    assert_same_rows(table.read(), batches(7))


def test_a_commit_whose_trace_was_expired_stays_unknown(lakepack, small_files, faults):
    """Its inputs are gone and its snapshot is too, which must not pass for a lost race."""
    table = small_files()

    def overtake_and_expire():
        ours, snapshot_id = layout.metadata_path(table), table.version()
        table.append(batch(6))
        table.open().maintenance.expire_snapshots().by_id(snapshot_id).commit()
        ours.unlink()

    faults.after("create", table.commit_pattern).run(overtake_and_expire).fail("conflict")
    lakepack("optimize", table, faults=faults, expect=5)
    assert not faults.locations("remove")
    assert_same_rows(table.read(), batches(7))


def idle_until(table, last):
    """Commits that change nothing, up to that version."""
    newest = layout.metadata_path(table)
    for version in range(int(newest.name[1:].partition(".")[0]) + 1, last + 1):
        shutil.copy(newest, newest.with_name(f"v{version}.metadata.json"))


@pytest.mark.parametrize(("planned", "reached"), [(2, 6), (10, 200)])
def test_a_version_freed_by_cleanup_is_not_taken_for_the_next(
    lakepack, small_files, faults, planned, reached
):
    table = small_files()
    idle_until(table, planned)
    folder = table.path / "metadata"

    def run_ahead_and_clean():
        idle_until(table, reached - 4)
        for rows in batches(4, first=6):
            table.append(rows)
        for version in range(1, reached):
            (folder / f"v{version}.metadata.json").unlink()

    faults.before("create", f"/v{planned + 1}.metadata.json").run(run_ahead_and_clean)
    lakepack("optimize", table, "--only", "data", faults=faults)
    left = {path.name for path in folder.glob("*.metadata.json")}
    assert left == {f"v{version}.metadata.json" for version in (reached, reached + 1)}
    assert [int(call.body) for call in faults.calls if call.operation == "replace"] == [reached + 1]
    assert len(table.files()) == 5
    assert_reads(table, batches(10))


@pytest.mark.parametrize("pattern", [r"-m\d+\.avro$", r"/snap-", r"\.metadata\.json$"])
def test_a_commit_that_fails_leaves_nothing_behind(lakepack, small_files, kind, faults, pattern):
    table = small_files(kind)
    faults.before("create", pattern).fail("io")
    with table.unchanged():
        lakepack("optimize", table, faults=faults, expect=1)


def test_a_hint_that_cannot_be_moved_fails_no_commit(lakepack, small_files, faults):
    table = small_files()
    faults.before("replace", "version-hint").fail("io")
    assert lakepack("optimize", table, faults=faults)["files_after"] == 1
    assert_same_rows(table.read(), batches(6))


def test_a_kill_after_any_store_call_loses_nothing(lakepack, small_files, kind):
    table = small_files(kind)
    saved = table.snapshot()
    file_counts = set()
    for step in itertools.count(1):
        table.restore(saved)
        faults = Faults()
        rule = faults.after(nth=step, optional=True).kill()
        lakepack("optimize", table, faults=faults, expect=(0, KILLED))
        file_counts.add(len(table.files()))
        assert_same_rows(table.read(), batches(6))
        lakepack("optimize", table)
        assert len(table.files()) == len(our_snapshots(table)) == 1
        assert_same_rows(table.read(), batches(6))
        if not rule.fired:
            break
    assert file_counts == {1, 6}


def test_a_failure_of_any_metadata_call_loses_nothing(lakepack, small_files, kind):
    table = small_files(kind)
    saved = table.snapshot()
    for step in itertools.count(1):
        table.restore(saved)
        faults = Faults()
        rule = faults.before(pattern="/metadata", nth=step, optional=True).fail("io")
        result = lakepack("optimize", table, faults=faults, expect=(0, 1))
        assert_same_rows(table.read(), batches(6))
        assert result.code == 1 or len(table.files()) == 1
        if not our_snapshots(table):
            assert table.snapshot() == saved
        if not rule.fired:
            break
    assert step > 8
