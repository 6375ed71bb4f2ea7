"""Restoring, in whatever format."""

import pytest

from e2e.history.helpers import (
    MERGE_ALL,
    backdate,
    column,
    converse,
    edit_metadata,
    history,
    ids,
    locations,
    restore,
    rows,
)
from e2e.iceberg import row_deletes
from support.faults import Faults
from support.iceberg_table import local_path
from support.program import KILLED
from support.rows import assert_same_rows
from support.tables import KINDS

every_kind = pytest.mark.parametrize("kind", KINDS)
iceberg_only = pytest.mark.parametrize("kind", ["iceberg-sqlite"])
TIMES = ["2026-10-01T12:00:00.250Z", "2026-10-02T12:00:00Z", "2026-10-03T12:00:00Z"]


@pytest.fixture
def dated(table):
    backdate(table, dict(zip(table.versions, TIMES, strict=True)))
    return table


def version_at(lakepack, table, time):
    return lakepack("restore", table, "--timestamp", time, "--dry-run")["restored_version"]


@every_kind
def test_a_restore_does_what_its_dry_run_said_and_can_be_undone(lakepack, table):
    first, second, third = table.versions
    lakepack("optimize", table, *MERGE_ALL)
    before = table.version()
    with table.unchanged():
        preview = lakepack("restore", table, "--version", first, "--dry-run").json
    assert column(preview["dropped"], "version") == [third, second]
    assert (preview["files_restored"], preview["files_removed"]) == (1, 1)
    assert (preview["rows_before"], preview["rows_after"]) == (30, 10)
    assert (preview["needed"], preview["changed"]) == (True, False)

    done = restore(lakepack, table, first).json
    assert done == preview | {"dry_run": False, "changed": True, "version_after": table.version()}
    assert_same_rows(table.read(), rows(0))
    assert_same_rows(table.read(version=before), rows(0, 30))

    undone = lakepack("rollback", table, "--version", done["version_before"], "--yes")
    assert_same_rows(table.read(), rows(0, 30))
    assert ids(table.read("id = 25")) == [25]
    if table.format == "iceberg":
        assert (undone["dropped"], column(undone["regained"], "version")) == ([], [third, second])
    else:
        assert column(undone["dropped"], "operation") == ["RESTORE"]


def test_the_preview_names_what_is_dropped_and_the_way_back(lakepack, table):
    first, second, third = table.versions
    shown = restore(lakepack, table, first, json=False).stdout
    assert "It drops 2 commits that changed data" in shown
    assert [int(line.split()[0]) for line in shown.splitlines() if "+10 -0" in line] == [
        third,
        second,
    ]
    assert "30 before, 10 after" in shown and f"restore --version {third}" in shown


def test_restoring_what_is_current_commits_nothing(lakepack, table):
    with table.unchanged():
        assert restore(lakepack, table, table.version())["changed"] is False
    restore(lakepack, table, table.versions[0])
    with table.unchanged():
        assert "Nothing to do" in restore(lakepack, table, table.versions[0], json=False).stdout


@pytest.mark.parametrize("flags", [["--yes"], ["--dry-run"]])
def test_missing_files_are_listed_and_nothing_is_committed(lakepack, table, flags):
    lakepack("optimize", table, *MERGE_ALL)
    gone = sorted(map(str, table.added[:2]))
    for path in table.added[:2]:
        path.unlink()
    command = ("restore", table, "--version", table.versions[2], *flags)
    with table.unchanged():
        result = lakepack(*command, expect=3)
        shown = lakepack(*command, expect=3, json=False).stdout
    assert locations(result["missing"]) == gone
    assert "2 of its files are gone" in result.stderr
    assert all(path in shown for path in gone)


def test_a_file_that_both_versions_need_is_checked_too(lakepack, table):
    table.added[0].unlink()
    with table.unchanged():
        result = restore(lakepack, table, table.versions[1], expect=3)
    assert locations(result["missing"]) == [str(table.added[0])]


def test_doubt_about_a_file_is_an_error_and_not_an_absence(lakepack, table, faults):
    faults.before("list", f"{table.path.name}$", times=None).fail("io")
    faults.before("stat", r"\.parquet$").fail("io")
    with table.unchanged():
        result = restore(lakepack, table, table.versions[0], faults=faults, expect=1)
    assert result["error"]["code"] == "io" and "missing" not in result.json


def test_wrong_requests_are_explained(lakepack, table):
    with table.unchanged():
        for flags, code, words in [
            (["--yes"], 2, "either --version or --timestamp"),
            (["--version=1", "--timestamp=2026-10-01", "--yes"], 2, "either --version or"),
            ([f"--version={table.versions[0]}"], 2, "--yes"),
            (["--timestamp=last tuesday", "--yes"], 2, "last tuesday"),
            (["--timestamp=2026-02-30", "--yes"], 2, "2026-02-30"),
            (["--version=77", "--yes"], 1, " 77"),
            (["--version=-1", "--yes"], 1, " -1"),
        ]:
            assert words in lakepack("restore", table, *flags, expect=code).stderr


def test_times_are_taken_as_people_type_them(lakepack, dated):
    for text, index, assumed in [
        ("2026-10-02", 0, True),
        ("2026-10-02 12:00", 1, True),
        ("2026-10-02T11:59:59.999", 0, True),
        ("2026-10-01 12:00:00.250", 0, True),
        ("2026-10-02T12:00:00Z", 1, False),
        ("2026-10-02 12:00:00 UTC", 1, False),
        ("2026-10-02T13:59+02:00", 0, False),
        ("2026-10-02 07:00:00-0500", 1, False),
        ("2030-01-01", 2, True),
    ]:
        command = ("restore", dated, "--timestamp", text, "--dry-run")
        result = lakepack(*command, env={"TZ": "Asia/Tokyo"})
        assert (result["restored_version"], result["assumed_utc"]) == (
            dated.versions[index],
            assumed,
        ), text
        assert ("UTC is assumed" in lakepack(*command, json=False).stdout) == assumed
    lakepack("restore", dated, "--timestamp", "2026-10-03", "--yes")
    assert_same_rows(dated.read(), rows(0, 20))


def test_a_time_copied_from_history_means_that_version(lakepack, table):
    for line in lakepack("history", table, json=False).stdout.splitlines()[1:]:
        version, day, clock = line.split()[:3]
        assert version_at(lakepack, table, f"{day} {clock}") == int(version)


def test_a_time_before_the_history_names_its_start(lakepack, dated):
    result = lakepack("restore", dated, "--timestamp", "2026-09-30", "--yes", expect=1)
    assert "2026-10-01T12:00:00.2" in result.stderr and "taken as UTC" in result.stderr


def test_a_time_after_a_restore_means_what_was_restored(lakepack, dated):
    restore(lakepack, dated, dated.versions[0])
    moment = history(lakepack, dated)[0]["timestamp"]
    dated.append(rows(50))
    lakepack("restore", dated, "--timestamp", moment, "--yes")
    assert_same_rows(dated.read(), rows(0))


@iceberg_only
def test_the_time_of_an_expired_snapshot_is_not_answered_by_an_older_one(lakepack, dated):
    dated.open().maintenance.expire_snapshots().by_id(dated.versions[1]).commit()
    with dated.unchanged():
        result = lakepack("restore", dated, "--timestamp", "2026-10-03", "--yes", expect=1)
    assert "no record of a version at that time" in result.stderr
    result = restore(lakepack, dated, dated.versions[0])
    assert column(result["dropped"], "version") == [dated.versions[2]]
    assert "no longer whole" in result.stderr


@iceberg_only
def test_without_a_snapshot_log_the_ancestors_tell_the_time(lakepack, dated):
    edit_metadata(dated, lambda metadata: metadata.pop("snapshot-log"))
    assert version_at(lakepack, dated, "2026-10-03") == dated.versions[1]


@every_kind
def test_a_concurrent_commit_is_a_conflict(lakepack, table, faults):
    faults.before("create", table.commit_pattern).run(lambda: table.append(rows(30)))
    assert restore(lakepack, table, table.versions[0], faults=faults, expect=4)["changed"] is False
    assert_same_rows(table.read(), rows(0, 40))


@pytest.mark.parametrize("kind", ["iceberg-sqlite", "iceberg-hint"])
def test_expiry_of_the_target_meanwhile_is_a_conflict(lakepack, table, faults):
    expiry = table.open().maintenance.expire_snapshots().by_id(table.versions[0])
    faults.before("create", table.commit_pattern).run(expiry.commit)
    restore(lakepack, table, table.versions[0], faults=faults, expect=4)
    assert_same_rows(table.read(), rows(0, 30))


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
@pytest.mark.parametrize("answer", ["unknown", "conflict"])
def test_a_commit_whose_answer_was_lost_is_recognised(lakepack, table, faults, answer):
    rule = faults.after("create", table.commit_pattern)
    rule.run(lambda: table.append(rows(50))).fail(answer)
    assert restore(lakepack, table, table.versions[0], faults=faults)["changed"]
    assert_same_rows(table.read(), [rows(0), rows(50)])


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_a_commit_that_may_yet_land_is_reported_as_unknown(lakepack, table, faults):
    held = faults.before("create", table.commit_pattern, times=None).fail("unknown")
    assert restore(lakepack, table, table.versions[0], faults=faults, expect=5)["changed"] is None
    held.land()
    assert_same_rows(table.read(), rows(0))


@every_kind
@pytest.mark.parametrize("fault", ["fail", "kill"])
def test_a_fault_at_any_step_leaves_one_version_or_the_other(lakepack, table, fault):
    saved = table.snapshot()
    for nth in range(1, 200):
        faults = Faults()
        rule = getattr(faults.before(nth=nth, optional=True), fault)()
        code = restore(
            lakepack, table, table.versions[0], faults=faults, expect=(0, 1, KILLED)
        ).code
        assert len(table.paths()) in {0: [1], 1: [3], KILLED: [1, 3]}[code]
        if not rule.fired:
            break
        table.restore(saved)
    assert nth > 5 and code == 0


def test_a_terminal_shows_the_preview_and_asks(lakepack, table):
    command = ("restore", table, "--version", table.versions[1])
    with table.unchanged():
        code, shown = converse(lakepack, *command, answer="")
    assert code == 3 and "It drops 1 commit that changed data" in shown
    assert converse(lakepack, *command, answer="y")[0] == 0
    assert_same_rows(table.read(), rows(0, 20))


def test_what_happens_while_the_question_waits_stops_the_restore(lakepack, table):
    command = ("restore", table, "--version", table.versions[2])
    lakepack("optimize", table, *MERGE_ALL)
    assert (
        converse(lakepack, *command, answer="y", meanwhile=lambda: table.append(rows(30)))[0] == 4
    )
    assert converse(lakepack, *command, answer="y", meanwhile=table.added[0].unlink)[0] == 3
    assert_same_rows(table.read(), rows(0, 40))


def test_a_vacuum_after_a_restore_keeps_the_restored_files(lakepack, table):
    lakepack("optimize", table, *MERGE_ALL)
    [merged] = table.paths()
    restore(lakepack, table, table.versions[2])
    for only in ("expired", "orphans"):
        ages = ("--retain=0h",) if only == "expired" else ("--orphan-age=0h",)
        lakepack("vacuum", table, "--only", only, *ages, "--force", "--yes")
        assert_same_rows(table.read(), rows(0, 30))
    assert not merged.exists()


@iceberg_only
def test_a_rollback_makes_no_snapshot_and_rewinds_no_counter(lakepack, table):
    with table.open().update_schema() as schema:
        schema.add_column("extra", table.open().schema().find_type("id"))
    edit_metadata(table, lambda m: m["refs"]["main"].update({"min-snapshots-to-keep": 4}))
    before = table.open().metadata
    assert "stays as it is" in restore(lakepack, table, table.versions[0])["notes"][0]
    after = table.open().metadata
    for key in ("snapshots", "last_sequence_number", "last_column_id", "current_schema_id"):
        assert getattr(after, key) == getattr(before, key)
    assert after.refs["main"].min_snapshots_to_keep == 4
    assert after.snapshot_log[:-1] == before.snapshot_log
    assert after.snapshot_log[-1].timestamp_ms >= before.last_updated_ms
    table.append(rows(50))
    assert table.open().current_snapshot().sequence_number == 4
    with table.open().update_schema() as schema:
        schema.add_column("later", table.open().schema().find_type("id"))
    assert table.open().schema().find_field("later").field_id == before.last_column_id + 1


@iceberg_only
def test_a_missing_delete_file_prevents_the_restore(lakepack, table):
    deletes = row_deletes.positions(table, {table.added[0]: [1, 2]})
    row_deletes.commit(table, deletes)
    with_deletes = table.version()
    restore(lakepack, table, table.versions[2])
    assert table.read().num_rows == 30
    local_path(deletes.file_path).unlink()
    with table.unchanged():
        result = restore(lakepack, table, with_deletes, expect=3)
    assert result["missing"] == [{"location": deletes.file_path, "content": "deletes"}]


@iceberg_only
def test_a_head_that_cannot_be_read_can_be_left(lakepack, table):
    local_path(table.open().current_snapshot().manifest_list).unlink()
    result = restore(lakepack, table, table.versions[1])
    assert result["files_removed"] is None and "cannot be read" in result.stderr
    assert_same_rows(table.read(), rows(0, 20))


@iceberg_only
def test_a_catalogs_table_is_not_restored_by_path(lakepack, table):
    with table.unchanged():
        result = restore(lakepack, table.metadata_path(), table.versions[0], expect=3)
    assert "catalog" in result.stderr
