"""Each row arrives exactly once, whatever happens on the way."""

import json
import subprocess
from contextlib import suppress

import pytest
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError
from pyiceberg.exceptions import CommitFailedException

from e2e.drain.helpers import RECEIPT, SCHEMA, rows
from support.faults import WRITES, Faults
from support.program import KILLED
from support.rows import assert_same_rows
from support.tables import KINDS

ALL = (0, 1, 2, 3, 4)
EVERYTHING = ("--retain", "0h", "--orphan-age", "0h", "--force", "--yes")
# A rerun sees only what was written, and an upload counts only once it is finished.
EFFECTS = tuple(set(WRITES) - {"upload", "write"})


def commit_of(pair):
    return "/main/.*" + pair.table.commit_pattern[1:]


def test_rows_move_in_one_commit_and_a_second_run_changes_nothing(pair):
    before = pair.table.version()
    result = pair.drain("--verify")
    pair.assert_drained(*ALL)
    counts = [
        result[key] for key in ("files_taken", "rows_written", "files_added", "files_removed")
    ]
    assert counts == [2, 4, 2, 2] and result["changed"] and result["verified"]
    assert (result["version_before"], result["version_after"]) == (before, pair.table.version())
    assert_same_rows(pair.table.read(version=before), rows(0))
    assert_same_rows(pair.table.read("part = 'b'"), rows(1, 3))
    with pair.unchanged():
        assert not pair.drain()["changed"]
        assert "Nothing to move" in pair.drain(json=False).stdout
    pair.staging.append(rows(5))
    assert "Moved 1 row from 1 staged file" in pair.drain(json=False).stdout
    pair.assert_drained(*ALL, 5)


def test_a_dry_run_changes_nothing(pair):
    with pair.unchanged():
        result = pair.drain("--dry-run")
    assert (result["files_taken"], result["rows_written"], result["changed"]) == (2, 4, False)
    pair.kill_after_commit()
    pair.staging.append(rows(5))
    with pair.unchanged():
        result = pair.drain("--dry-run")
    assert (result["files_taken"], result["receipts_finished"]) == (1, 1)


@pytest.mark.slow
def test_killed_after_any_write(pair):
    for faults, rule in pair.sweep("after", EFFECTS):
        rule.kill()
        pair.drain(faults=faults, expect=(0, KILLED))
        assert pair.table.read().num_rows in (1, 5)
        pair.staging.append(rows(5))
        pair.drain()
        pair.assert_drained(*ALL, 5)


@pytest.mark.slow
@pytest.mark.parametrize("pair", [("folder", "delta"), ("delta", "iceberg-hint")], indirect=True)
def test_any_store_call_fails(pair):
    for faults, rule in pair.sweep("before"):
        rule.fail("io")
        result = pair.drain(faults=faults, expect=(0, 1))
        if result.code != 0 or pair.receipts():
            pair.drain()
        pair.assert_drained(*ALL)


@pytest.mark.slow
@pytest.mark.parametrize("status", ["unknown", "conflict"])
def test_any_reply_is_lost(pair, status):
    for faults, rule in pair.sweep("after", "create"):
        rule.fail(status)
        pair.drain(faults=faults, expect=(0, 1, 4, 5))
        pair.drain()
        pair.assert_drained(*ALL)


@pytest.mark.slow
def test_a_whole_drain_runs_before_any_write_of_another(pair):
    def rival():
        pair.staging.append(rows(5))
        pair.drain(expect=(0, 4))
        pair.staging.append(rows(6))

    for faults, rule in pair.sweep("before", EFFECTS):
        rule.run(rival)
        pair.drain(faults=faults)
        pair.drain()
        pair.assert_drained(*ALL, *([5, 6] if rule.fired else []))


@pytest.mark.threaded
def test_several_at_once_beside_an_ingester(pair, lakepack):
    def appended(n):
        with suppress(CommitFailedError, CommitFailedException):
            pair.staging.append(rows(n))
            return True
        return False

    command = lakepack.command("drain", pair.staging, pair.table, "--quiet")
    for n in range(5, 8):
        runs = [subprocess.Popen(command, env=lakepack.env) for _ in range(3)]
        while not appended(n):
            pass
        assert {run.wait() for run in runs} <= {0, 4}
    pair.drain()
    pair.assert_drained(*range(8))


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
@pytest.mark.parametrize("lands_first", [True, False])
def test_a_commit_that_lands_late(new_pair, kind, lands_first, faults):
    pair = new_pair("delta", kind).fill()
    held = faults.before("create", commit_of(pair)).fail("unknown")
    assert pair.drain(faults=faults, expect=5)["changed"] is None
    assert pair.staging.read().num_rows == 4
    if lands_first:
        rerun = Faults()
        rerun.after("create", RECEIPT).run(held.land)
        assert pair.drain(faults=rerun)["receipts_finished"] == 1
    else:
        pair.drain()
        with pytest.raises(FileExistsError):
            held.land()
    pair.assert_drained(*ALL)


def test_the_tables_own_writers_never_fail_it(pair, faults):
    faults.before("create", commit_of(pair)).run(lambda: pair.table.append(rows(9)))
    pair.drain(faults=faults)
    pair.assert_drained(*ALL, 9)


def test_a_receipt_outlasts_expiry_and_log_cleanup(pair, lakepack):
    table = pair.table
    if table.format == "delta":
        short = {"setTransactionRetentionDuration", "logRetentionDuration"}
        table.open().alter.set_table_properties({f"delta.{k}": "interval 0 seconds" for k in short})
    pair.kill_after_commit()
    drained_at = table.version()
    table.append(rows(9))
    if table.format == "delta":
        table.open().create_checkpoint()
        table.open().cleanup_metadata()
    lakepack("optimize", table, "--all")
    for _ in range(2):
        lakepack("vacuum", table, *EVERYTHING)
        lakepack("vacuum", pair.staging, *EVERYTHING, expect=(0, 3))
    if table.format == "delta":
        assert not table.commit_path(drained_at).exists()
    else:
        assert table.open().snapshot_by_id(drained_at) is None
    result = pair.drain()
    assert (result["receipts_finished"], result["changed"]) == (1, False)
    pair.assert_drained(*ALL, 9)


def test_the_receipt_is_as_documented_and_a_newer_one_is_refused(pair):
    pair.kill_after_commit()
    [receipt], [path] = pair.receipts(), pair.receipt_paths()
    assert (receipt["format_version"], receipt["after"]) == (1, 0)
    assert path.name == f"_receipt-{receipt['number']}.json"
    assert [(pair.staging.path / f["path"]).stat().st_size for f in receipt["files"]] == [
        f["size"] for f in receipt["files"]
    ]
    library = pair.table.open()
    if isinstance(library, DeltaTable):
        assert library.transaction_version(receipt["stamp"]) == receipt["number"]
    else:
        assert library.properties[receipt["stamp"]] == str(receipt["number"])
    path.write_text(json.dumps(receipt | {"format_version": 2}))
    with pair.unchanged():
        assert "newer lakepack" in pair.drain(expect=3).text


def test_an_open_receipt_keeps_other_tables_out(pair, lakepack):
    other = KINDS["delta"](pair.root / "other").create(SCHEMA)
    pair.kill_before_commit()
    with pair.unchanged():
        assert "receipt open for" in lakepack("drain", pair.staging, other, expect=3).text
    assert "abandoning" in lakepack("drain", pair.staging, other, "--abandon")["warnings"][0]
    assert_same_rows(other.read(), rows(1, 2, 3, 4))
    pair.assert_drained(0)


def test_of_two_tables_only_one_gets_the_rows(pair, lakepack, faults):
    other = KINDS["delta"](pair.root / "other").create(SCHEMA)
    faults.before("create", RECEIPT).run(lambda: lakepack("drain", pair.staging, other))
    assert not pair.drain(faults=faults)["changed"]
    assert_same_rows(other.read(), rows(1, 2, 3, 4))
    pair.assert_drained(0)


def test_staging_is_not_compacted_while_a_receipt_is_open(pair, lakepack):
    pair.kill_before_commit()
    with pair.unchanged():
        assert "receipt open" in lakepack("optimize", pair.staging, "--all", expect=3).text
    pair.drain()
    pair.staging.append(rows(5))
    pair.staging.append(rows(6))
    assert lakepack("optimize", pair.staging, "--all")["files_removed"] == 2
    pair.drain()
    pair.assert_drained(*ALL, 5, 6)


def test_a_compaction_of_staging_before_the_receipt(pair, lakepack, faults):
    faults.before("create", RECEIPT).run(lambda: lakepack("optimize", pair.staging, "--all"))
    assert pair.drain(faults=faults)["files_taken"] == 1
    pair.assert_drained(*ALL)
