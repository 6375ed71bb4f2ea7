"""What reaches a terminal or a pipe, and how a run is stopped."""

import os
import pty
import re
import signal
import time

import pyarrow as pa
import pytest

from e2e.cli.helpers import SCHEMA, batches, data_on_disk, files_by_day
from support.rows import assert_same_rows

DATA_FILE = r"(?<!checkpoint)\.parquet$"
HOSTILE = "a\x1b]0;title\x07\x9b2J\u202e\nforged"


def on_terminal(lakepack, *args, **options):
    """Runs with standard error on a terminal, and returns the result and what was drawn."""
    ours, theirs = pty.openpty()
    try:
        result = lakepack(*args, stderr=theirs, **{"env": {"TERM": "xterm"}} | options)
        os.write(theirs, b"<end>")
        drawn = b""
        while not drawn.endswith(b"<end>"):
            drawn += os.read(ours, 65536)
        return result, drawn.decode().removesuffix("<end>")
    finally:
        os.close(ours)
        os.close(theirs)


def dawdle(faults):
    faults.before("finish", DATA_FILE, times=2).run(lambda: time.sleep(0.35))
    return faults


@pytest.mark.threaded
@pytest.mark.parametrize("kind", ["delta"])
def test_progress_shows_throughput_and_time_left_then_erases_itself(lakepack, daily, faults):
    result, drawn = on_terminal(lakepack, "optimize", daily, "--threads=1", faults=dawdle(faults))
    assert re.search(r"\rrewriting \[#+\.+\] +\d+% of [\d.]+ KB, [\d.]+ K?B/s, .+ left", drawn)
    assert drawn.endswith("\r\x1b[K") and "\n" not in drawn
    assert result["files_after"] == 4


@pytest.mark.parametrize("kind", ["delta"])
@pytest.mark.parametrize("why", ["quiet", "dumb", "file"])
def test_no_progress_where_it_is_not_wanted(lakepack, daily, faults, why):
    dawdle(faults)
    if why == "file":
        drawn = lakepack("optimize", daily, faults=faults).stderr
    elif why == "quiet":
        drawn = on_terminal(lakepack, "optimize", daily, "--quiet", faults=faults)[1]
    else:
        drawn = on_terminal(lakepack, "optimize", daily, faults=faults, env={"TERM": "dumb"})[1]
    assert drawn == ""


def test_quiet_hides_reports_but_not_answers_or_errors(lakepack, daily):
    assert "Would rewrite" in lakepack("optimize", daily, "--dry-run", "--quiet", json=False).stdout
    assert lakepack("optimize", daily, "--quiet", json=False).text == ""
    assert len(lakepack("files", daily, "--quiet", json=False).stdout.splitlines()) == 4
    assert "nothing" in lakepack("optimize", "./nothing", "--quiet", json=False, expect=1).stderr


def test_text_from_a_table_cannot_drive_the_terminal(lakepack, new_table, kind):
    rows = pa.table({"key": [HOSTILE], "x\x1b[31m": [1]})
    table = new_table(kind).create(rows.schema, partition_by=["key"])
    table.append(rows)
    for arguments in [("describe", "--partitions"), ("optimize", "--dry-run")]:
        text = lakepack(*arguments, table, json=False).text
        assert r"a\u001b]0;title\u0007\u009b2J\u202e\u000aforged" in text
        assert text.replace("\n", "").isprintable()

    result = lakepack("describe", table, "--partitions")
    assert result["partitions"][0]["values"] == {"key": HOSTILE}
    assert result.stdout.removesuffix("\n").isprintable()


def test_text_in_errors_is_escaped_too(lakepack):
    result = lakepack("describe", f"./{HOSTILE}\udcff", expect=1)
    assert HOSTILE in result["error"]["message"]
    assert r"forged\xff" in result.stderr and result.stderr.removesuffix("\n").isprintable()


@pytest.mark.parametrize("kind", ["delta"])
@pytest.mark.parametrize("command", ["files", "files --json", "describe", "optimize", "--help"])
def test_a_closed_pipe_is_no_error(lakepack, flat, command):
    flat.add_files(batches(80, rows=1))
    reader, writer = os.pipe()
    os.close(reader)
    table = [] if command == "--help" else [flat]
    try:
        assert lakepack(*command.split(), *table, json=False, stdout=writer).stderr == ""
    finally:
        os.close(writer)


@pytest.mark.parametrize("kind", ["delta"])
def test_output_that_cannot_be_written_is_an_error(lakepack, daily):
    with open("/dev/full", "w") as full:
        result = lakepack("files", daily, json=False, stdout=full, expect=1)
    assert "cannot write the output" in result.stderr


@pytest.mark.threaded
@pytest.mark.parametrize("stop", ["interrupt", "terminate"])
def test_a_stop_deletes_what_was_not_committed(lakepack, daily, faults, stop):
    getattr(faults.before("upload", DATA_FILE, nth=2), stop)()
    with daily.unchanged():
        result = lakepack("optimize", daily, faults=faults, expect=1)
    assert result["error"]["code"] == "interrupted"
    assert [task["status"] for task in result["tasks"]] == ["abandoned", "abandoned"]


def test_a_stop_lets_a_commit_that_has_begun_finish(lakepack, daily, faults):
    rows, before = daily.read(), data_on_disk(daily)
    faults.before("create", daily.commit_pattern).interrupt()
    result = lakepack("optimize", daily, "--commit-every=1KB", faults=faults, expect=1)
    assert [task["status"] for task in result["tasks"]] == ["committed", "abandoned"]
    assert files_by_day(daily) == {1: 1, 2: 6, 3: 2}
    assert len(data_on_disk(daily) - before) == 1
    assert_same_rows(daily.read(), rows)


def test_a_second_signal_kills(lakepack, new_table, faults):
    table = new_table("delta").create(SCHEMA)
    table.add_files(batches(6))
    faults.before("finish", DATA_FILE).interrupt()
    faults.before("remove").terminate()
    lakepack("optimize", table, "--threads=1", faults=faults, json=False, expect=-signal.SIGTERM)
    assert_same_rows(table.read(), batches(6))
