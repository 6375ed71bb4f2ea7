"""What optimize commits, deletes and says when something goes wrong."""

import pyarrow as pa
import pytest

from e2e.cli.helpers import batches, data_on_disk, drop_day, files_by_day
from support.rows import assert_same_rows

DATA_FILE = r"(?<!checkpoint)\.parquet$"


def statuses(result):
    return [task["status"] for task in result["tasks"]]


def file_of_day(table, day):
    return next(file.path for file in table.files() if file.partition == (day,))


def scramble_pages(path):
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 60 + content[64:])


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-200]),
    "corrupt": scramble_pages,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_input_is_named_and_nothing_is_committed(lakepack, daily, damage):
    path = file_of_day(daily, 2)
    DAMAGE[damage](path)
    with daily.unchanged():
        result = lakepack("optimize", daily, expect=1)
    assert path.name in result["error"]["message"] and path.name in result.stderr
    assert statuses(result) == ["abandoned", "abandoned"] and not result["changed"]


def test_rows_that_do_not_add_up_stop_the_commit(lakepack, new_table, kind, monkeypatch):
    rows = pa.table({"id": range(10)})
    table = new_table(kind).create(rows.schema)
    table.add_files([rows])
    monkeypatch.setattr(f"support.{table.format}_table.row_count", lambda path: 11)
    (miscounted,) = table.add_files([rows])
    with table.unchanged():
        said = lakepack("optimize", table, "--all", expect=1).stderr
    assert f"{miscounted.name} holds 10 rows, but the table says 11" in said


def test_commit_every_commits_in_batches(lakepack, daily):
    rows = daily.read()
    result = lakepack("optimize", daily, "--commit-every=1KB", "--min-input-files=2")
    assert result["commit_count"] == 3 and files_by_day(daily) == {1: 1, 2: 1, 3: 1}
    assert_same_rows(daily.read(), rows)


def test_commit_every_divides_one_large_partition(lakepack, flat):
    parts = batches(60, rows=200)
    flat.add_files(parts, compression="zstd")
    result = lakepack("optimize", flat, "--target-size=110KB", "--commit-every=200KB")
    assert result["commit_count"] == 3
    assert_same_rows(flat.read(), parts)


def test_batches_before_a_failure_stand_and_are_reported(lakepack, daily):
    file_of_day(daily, 2).unlink()
    before = data_on_disk(daily)
    result = lakepack("optimize", daily, "--commit-every=1KB", "--min-input-files=2", expect=1)
    assert statuses(result) == ["committed", "abandoned", "abandoned"]
    assert result["changed"] and result["version_after"] == daily.version()
    assert "committed before that stands" in result.stderr
    assert files_by_day(daily) == {1: 1, 2: 6, 3: 2}
    assert data_on_disk(daily) - before == {file_of_day(daily, 1)}


def test_a_refusal_after_a_commit_does_not_claim_that_nothing_changed(lakepack, daily, faults):
    faults.before("upload", DATA_FILE, nth=2).fail("refused")
    result = lakepack("optimize", daily, "--commit-every=1KB", faults=faults, expect=1)
    assert statuses(result) == ["committed", "abandoned"]


def test_a_failed_commit_leaves_no_output(lakepack, daily, faults):
    faults.before("create", daily.commit_pattern, times=None).fail("io")
    with daily.unchanged():
        result = lakepack("optimize", daily, faults=faults, expect=1)
    assert result["error"]["code"] == "io" and result["files_after"] == 14


def test_a_conflict_drops_only_its_task(lakepack, daily, faults):
    rows, before = daily.read("day <> 1"), data_on_disk(daily)
    faults.before("upload", DATA_FILE).run(lambda: drop_day(daily, 1))
    text = lakepack("optimize", daily, faults=faults, json=False).stdout
    assert "Rewrote 6 files" in text and "Dropped 1 task" in text and "  day=1: " in text
    assert data_on_disk(daily) - before == {file_of_day(daily, 2)}
    assert_same_rows(daily.read(), rows)


def test_a_lost_batch_does_not_stop_the_next(lakepack, daily, faults):
    faults.before("upload", DATA_FILE).run(lambda: drop_day(daily, 1))
    result = lakepack("optimize", daily, "--commit-every=1KB", faults=faults)
    assert statuses(result) == ["conflict", "committed"]
    assert result["conflict_count"] == 1 and result["tasks"][0]["conflict"]
    assert files_by_day(daily) == {2: 1, 3: 2}


def test_losing_every_task_is_a_conflict(lakepack, daily, faults):
    before = data_on_disk(daily)
    faults.before("upload", DATA_FILE).run(lambda: drop_day(daily, 1))
    result = lakepack("optimize", daily, "--where", "day = 1", faults=faults, expect=4)
    assert result["error"]["code"] == "conflict" and statuses(result) == ["conflict"]
    assert data_on_disk(daily) == before


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_nothing_is_deleted_after_an_unknown_outcome(lakepack, daily, faults):
    rows = daily.read()
    held = faults.before("create", daily.commit_pattern, times=None).fail("unknown")
    result = lakepack("optimize", daily, "--commit-every=1KB", faults=faults, expect=5)
    assert statuses(result) == ["unknown", "abandoned"] and "nothing was deleted" in result.stderr
    assert faults.locations("remove") == []
    held.land()
    assert files_by_day(daily) == {1: 1, 2: 6, 3: 2}
    assert_same_rows(daily.read(), rows)


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--only=manifests"]])
@pytest.mark.parametrize("kind", ["delta"])
def test_an_unsupported_table_is_refused_untouched(lakepack, daily, flags):
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["teleportation"]}
    daily.commit({"protocol": protocol})
    with daily.unchanged():
        result = lakepack("optimize", daily, *flags, expect=3)
    assert result["error"]["code"] == "refused" and "teleportation" in result.stderr


def test_verify_passes_a_faithful_rewrite(lakepack, daily):
    rows = daily.read()
    assert lakepack("optimize", daily, "--verify")["verified"]
    assert_same_rows(daily.read(), rows)


def test_verify_catches_one_changed_value(lakepack, flat, faults):
    parts = batches(5, rows=3000)
    flat.add_files(parts, compression="none", use_dictionary=False)
    note = parts[3]["note"][1234].as_py().encode()

    def spoil_output():
        path = rule.fired[-1].path
        path.write_bytes(path.read_bytes().replace(note, note[::-1]))

    rule = faults.after("finish", DATA_FILE).run(spoil_output)
    with flat.unchanged():
        result = lakepack("optimize", flat, "--verify", "--codec=none", faults=faults, expect=1)
    assert not result["verified"] and not result["changed"]
