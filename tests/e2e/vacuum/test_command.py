"""What the user sees and must say: the preview, the confirmation, the guards, the audit log."""

import os
import pty
import select
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from e2e.vacuum.helpers import (
    EVERYTHING,
    NO_RETENTION,
    SCHEMA,
    audit_lines,
    audited,
    backdate_snapshots,
    compacted,
    expired,
    filled,
    listed,
    on_disk,
    reachable,
    refused,
    stray,
    vacuum,
)


@pytest.mark.threaded
def test_a_forced_vacuum_leaves_only_what_the_table_reaches(lakepack, new_table, kind):
    table = new_table(kind)
    versions = filled(table, partition_by=["part"])
    replaced = set(table.paths())
    head = lakepack("optimize", table, "--all")["version_after"]
    orphan = stray(table.path / "data" / "left-behind.parquet", days=0)

    result = vacuum(lakepack, table, *EVERYTHING)

    assert listed(result, "data") == replaced
    assert listed(result, "orphan") == {orphan}
    assert expired(result) == versions
    assert sum(kind["file_count"] for kind in result["kinds"]) == result["file_count"]
    if table.format == "iceberg":
        assert result["oldest_version"] == head
        assert on_disk(table.path) - {table.path / "metadata/version-hint.text"} == reachable(table)
    else:
        assert on_disk(table.path) - on_disk(table.log) == set(table.paths())
    with table.unchanged():
        again = lakepack("vacuum", table, *EVERYTHING, "--yes")
    assert not again["changed"] and again["files"] == [] and expired(again) == []


def test_by_default_a_week_is_kept_and_the_preview_says_what_follows(lakepack, new_table, kind):
    table = new_table(kind)
    replaced = compacted(lakepack, table)
    stray(table.path / "young.parquet", days=5)

    result = vacuum(lakepack, table)

    assert result["files"] == [] and expired(result) == [] and not result["changed"]
    assert result["retention_ms"] == result["orphan_age_ms"] == 168 * 3600 * 1000
    orphan, *later = result["upcoming"]
    for day, days in ((orphan, 2), (later[-1], 7)):
        wait = datetime.fromisoformat(day["eligible_at"]) - datetime.now(UTC)
        assert abs(wait - timedelta(days=days)) < timedelta(minutes=10)
    forced = lakepack("vacuum", table, *NO_RETENTION, "--dry-run")
    assert (orphan["file_count"], orphan["total_bytes"]) == (1, len("stray"))
    assert sum(day["file_count"] for day in later) == forced["file_count"] >= len(replaced)
    assert sum(day["total_bytes"] for day in later) == forced["total_bytes"]


def test_only_one_half_is_done_when_asked(lakepack, new_table, kind):
    table = new_table(kind)
    replaced = compacted(lakepack, table)
    first = stray(table.path / "first.parquet")
    result = vacuum(lakepack, table, *EVERYTHING, "--only", "orphans")
    assert listed(result) == {first} and expired(result) == []

    second = stray(table.path / "second.parquet")
    result = vacuum(lakepack, table, *EVERYTHING, "--only", "expired")
    assert listed(result, "data") == replaced and second.exists()


def test_the_last_versions_are_kept_however_often_it_runs(lakepack, new_table, kind):
    table = new_table(kind)
    versions = filled(table)
    table.open().delete("id = 0")
    after_first_delete = table.version()
    table.open().delete("id = 1")

    assert expired(vacuum(lakepack, table, *NO_RETENTION, "--keep-last", "2")) == versions
    assert vacuum(lakepack, table, *NO_RETENTION, "--keep-last", "2")["files"] == []
    assert table.read(version=after_first_delete).num_rows == 2


def test_a_table_without_data_has_nothing_to_lose(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    assert vacuum(lakepack, table, *EVERYTHING)["files"] == []


@pytest.mark.parametrize(
    "flags", [("--retain", "167h"), ("--orphan-age", "6d"), ("--older-than", "2999-01-01")]
)
def test_less_than_a_week_needs_force(lakepack, new_table, flags):
    table = new_table("delta")
    compacted(lakepack, table)
    refused(lakepack, table, *flags, saying="--force")
    assert not lakepack.state.exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--retain", "7"), "--retain"),
        (("--retain=-1h",), "--retain"),
        (("--orphan-age", "soon"), "--orphan-age"),
        (("--keep-last", "0"), "at least 1"),
        (("--only", "data"), "expired or orphans"),
        (("--older-than", "last week"), "expected a time"),
        (("--older-than", "2020-01-01", "--retain", "9d"), "not both"),
        (("--snapshots", "1,x"), "list of snapshots"),
    ],
)
def test_a_wrong_option_is_named(lakepack, tmp_path, flags, words):
    assert words in lakepack("vacuum", tmp_path, *flags, "--yes", expect=2).stderr


def test_a_time_is_taken_as_people_type_it(lakepack, new_table):
    table = new_table("iceberg-hint")
    versions = filled(table)
    backdate_snapshots(table, [40, 20, 10])
    day = (datetime.now(UTC) - timedelta(days=30)).date()
    for text in (f"{day}", f"{day} 00:00", f"{day}T00:00:00Z", f"{day}T02:00:00+02:00"):
        result = lakepack("vacuum", table, "--older-than", text, "--dry-run")
        assert result["retained_since"].startswith(f"{day}T00:00:00")
        assert expired(result) == versions[:1]


def test_the_preview_reads_well_and_creates_nothing(lakepack, new_table):
    table = new_table("delta")
    compacted(lakepack, table)
    stray(table.path / "young.parquet", days=1)
    text = lakepack("vacuum", table, *NO_RETENTION, "--dry-run", json=False).stdout
    for words in (
        "Would delete 3 files",
        "Data files",
        "3 versions would stop being restorable",
        "The oldest version that stays restorable is",
        "More becomes eligible by:",
        f"{(datetime.now(UTC) + timedelta(days=6)).date()}",
        "UTC",
        "nothing was changed",
    ):
        assert words in text
    assert not lakepack.state.exists()


def test_without_a_terminal_it_needs_yes(lakepack, new_table):
    table = new_table("delta")
    compacted(lakepack, table)
    with table.unchanged():
        result = lakepack("vacuum", table, *NO_RETENTION, stdin="yes\n", expect=2)
    assert "--yes" in result.stderr and "--dry-run" in result.stderr


def on_a_terminal(lakepack, table, respond):
    """Runs a vacuum, and calls `respond(process, terminal)` at its question."""
    ours, theirs = pty.openpty()
    command = lakepack.command("vacuum", table, *NO_RETENTION)
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=lakepack.env, text=True, **streams) as process:
        try:
            shown = b""
            while b"[y/N]" not in shown:
                assert select.select([ours], [], [], 60)[0], shown
                shown += os.read(ours, 4096)
            respond(process, ours)
            report = process.communicate(timeout=60)[0]
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    return process.returncode, shown.decode(), report


@pytest.mark.parametrize("answer", [b"n\n", b"\n", b"yes please\n", b"\x04", None])
def test_on_a_terminal_anything_but_yes_changes_nothing(lakepack, new_table, answer):
    def respond(process, terminal):
        return os.write(terminal, answer) if answer else process.send_signal(signal.SIGINT)

    table = new_table("delta")
    compacted(lakepack, table)
    with table.unchanged():
        code, shown, report = on_a_terminal(lakepack, table, respond)
    assert (code, report) == (3 if answer else 1, "")
    assert "Would delete 3 files" in shown
    assert not lakepack.state.exists()


def test_a_yes_deletes_what_was_shown_and_no_more(lakepack, new_table, kind):
    table = new_table(kind)
    replaced = compacted(lakepack, table)
    [current] = table.paths()

    def respond(_, terminal):
        lakepack("optimize", table, "--all")
        stray(table.path / "late.parquet")
        os.write(terminal, b" Y\n")

    code, _, report = on_a_terminal(lakepack, table, respond)
    assert code == 0 and "Deleted" in report
    assert not any(path.exists() for path in replaced)
    assert current.exists() and (table.path / "late.parquet").exists()


def test_the_audit_log_has_the_plan_the_files_and_the_outcome(lakepack, new_table, kind):
    table = new_table(kind)
    compacted(lakepack, table)
    result = vacuum(lakepack, table, *NO_RETENTION)

    begin, *batches, end = lines = audit_lines(lakepack)
    assert Path(result["audit_log"]).parent == lakepack.state / "audit"
    assert {(line["audit_version"], line["run"]) for line in lines} == {(1, begin["run"])}
    assert (begin["event"], begin["location"]) == ("begin", result["location"])
    assert begin["plan"]["expired_versions"] == result["expired_versions"]
    assert [file for batch in batches for file in batch["files"]] == result["files"]
    assert (end["event"], end["outcome"]) == ("end", "done")
    assert (end["files_deleted"], end["versions_expired"]) == (result["file_count"], 3)
    assert end["bytes_deleted"] == result["total_bytes"]
    assert "vacuum" in lakepack("history", table, json=False).stdout.lower()


def test_nothing_is_deleted_that_could_not_be_recorded(lakepack, new_table, kind):
    table = new_table(kind)
    compacted(lakepack, table)
    lakepack.state.write_text("a file where the folder should be")
    with table.unchanged():
        result = lakepack("vacuum", table, *NO_RETENTION, "--yes", expect=1)
    assert "LAKEPACK_STATE" in result.stderr
    assert (result["file_count"], result["changed"], expired(result)) == (0, False, [])


def test_the_state_folder_has_its_usual_places(lakepack, new_table, tmp_path):
    table = new_table("delta").create(SCHEMA)
    for env, folder in (
        ({"XDG_STATE_HOME": str(tmp_path / "xdg")}, tmp_path / "xdg/lakepack"),
        ({}, lakepack.home / ".local/state/lakepack"),
    ):
        result = lakepack("vacuum", table, "--yes", env={"LAKEPACK_STATE": "", **env})
        assert on_disk(folder) == {Path(result["audit_log"])}


def test_runs_share_a_log_and_outlive_a_torn_line(lakepack, new_table):
    table = new_table("iceberg-hint")
    filled(table, 1)
    log = Path(lakepack("vacuum", table, "--yes")["audit_log"])
    torn = '{"audit_version":1,"event":"del'
    log.write_text(log.read_text() + torn)
    orphans = {stray(table.path / f"{number}.parquet") for number in range(600)}

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: lakepack("vacuum", table, "--yes"), range(4)))

    assert lakepack("history", table, json=False).stdout.lower().count("vacuum") >= 5
    log.write_text(log.read_text().replace(f"{torn}\n", ""))
    assert [line["event"] for line in audit_lines(lakepack)].count("end") == 5
    assert audited(lakepack) == orphans
