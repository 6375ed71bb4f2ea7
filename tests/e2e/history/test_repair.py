"""check --repair drops data files that are gone, and nothing else."""

import pytest

from e2e.delta import helpers as delta
from e2e.history.helpers import (
    MERGE_ALL,
    SCHEMA,
    converse,
    history,
    ids,
    locations,
    restore,
    rows,
)
from e2e.iceberg import row_deletes
from support import deletion_vectors
from support.iceberg_table import local_path
from support.rows import assert_same_rows
from support.tables import KINDS

iceberg_only = pytest.mark.parametrize("kind", ["iceberg-sqlite"])


def repair(lakepack, table, **options):
    return lakepack("check", table, "--repair", "--yes", **options)


@pytest.mark.parametrize("kind", KINDS)
def test_a_repair_shows_the_rows_lost_and_leaves_a_table_that_reads(lakepack, table):
    lost = table.added[1].read_bytes()
    table.added[1].unlink()
    with table.unchanged():
        preview = lakepack("check", table, "--repair", "--dry-run")["repair"]
        shown = lakepack("check", table, "--repair", "--dry-run", json=False).stdout
    assert locations(preview["files"]) == [str(table.added[1])]
    assert (preview["rows_lost"], preview["changed"]) == (10, False)
    assert "Rows lost: 10\n" in shown and "nothing was changed" in shown

    done = repair(lakepack, table)["repair"]
    assert done == preview | {"changed": True, "version_after": table.version()}
    assert_same_rows(table.read(), [rows(0), rows(20)])
    assert lakepack("check", table)["ok"]
    entry = history(lakepack, table)[0]
    assert entry["operation"] == {"delta": "FSCK", "iceberg": "delete"}[table.format]
    assert (entry["changes_data"], entry["rows_removed"]) == (True, 10)

    table.added[1].write_bytes(lost)
    restore(lakepack, table, table.versions[2])
    assert_same_rows(table.read(), rows(0, 30))


def test_a_sound_table_is_left_alone(lakepack, table):
    with table.unchanged():
        assert repair(lakepack, table)["repair"]["file_count"] == 0
        assert "no problems" in repair(lakepack, table, json=False).stdout


def test_a_repair_needs_consent(lakepack, table):
    table.added[0].unlink()
    with table.unchanged():
        assert "--yes" in lakepack("check", table, "--repair", expect=2).stderr
        lakepack("check", table, "--yes", expect=2)
        lakepack("check", table, "--repair", "--yes", "--version", table.versions[0], expect=2)
        code, shown = converse(lakepack, "check", table, "--repair", answer="no")
    assert code == 3 and "Rows lost: 10" in shown
    assert converse(lakepack, "check", table, "--repair", answer="yes")[0] == 0
    assert_same_rows(table.read(), rows(10, 20))


def test_a_file_put_back_while_the_question_waits_is_kept(lakepack, table, tmp_path):
    moved = table.added[0].rename(tmp_path / "moved")
    put_back = lambda: moved.rename(table.added[0])  # noqa: E731
    assert converse(lakepack, "check", table, "--repair", answer="y", meanwhile=put_back)[0] == 4
    assert_same_rows(table.read(), rows(0, 30))


@pytest.mark.parametrize("status", ["io", "refused", "corrupt"])
def test_a_file_that_cannot_be_reached_is_not_taken_for_gone(lakepack, table, faults, status):
    faults.before(("read", "stat"), table.added[0].name, times=None).fail(status)
    with table.unchanged():
        result = repair(lakepack, table, faults=faults, expect=1)
    assert result["repair"]["files"] == [] and table.added[0].name in result.stderr


def test_a_damaged_file_stays_while_a_missing_one_goes(lakepack, table):
    table.added[0].write_bytes(b"")
    table.added[1].unlink()
    result = repair(lakepack, table, expect=1)
    assert result["repair"]["changed"] and "only files that are gone" in result.stderr
    assert table.paths() == sorted([table.added[0], table.added[2]])


def test_losing_every_file_is_pointed_out(lakepack, table):
    for path in table.added:
        path.unlink()
    assert "all the table's files" in repair(lakepack, table, json=False).stdout
    assert table.read().num_rows == 0


def test_an_append_during_the_repair_survives(lakepack, table, faults):
    table.added[0].unlink()
    faults.before("create", table.commit_pattern).run(lambda: table.append(rows(30)))
    repair(lakepack, table, faults=faults)
    assert_same_rows(table.read(), rows(10, 30))


def test_files_that_vanish_in_a_compaction_meanwhile_lose_no_rows(lakepack, table, faults):
    def compact_and_delete():
        lakepack("optimize", table, *MERGE_ALL)
        table.added[0].unlink()

    faults.before("read", "/data/").run(compact_and_delete)
    repair(lakepack, table, faults=faults, expect=4)
    assert_same_rows(table.read(), rows(0, 30))


@iceberg_only
@pytest.mark.parametrize("deletes", ["positions", "equality"])
def test_a_missing_delete_file_is_never_dropped(lakepack, table, deletes):
    what = {table.added[0]: [1], table.added[1]: [1]} if deletes == "positions" else {"id": [1, 11]}
    file = getattr(row_deletes, deletes)(table, what)
    row_deletes.commit(table, file)
    local_path(file.file_path).unlink()
    with table.unchanged():
        assert "deleted rows would come back" in repair(lakepack, table, expect=1).stderr

    table.added[0].unlink()
    result = repair(lakepack, table, expect=1)
    assert result["repair"]["changed"] and result["repair"]["rows_lost_is_upper_bound"]
    assert file.file_path in table.open().inspect.delete_files()["file_path"].to_pylist()


@iceberg_only
def test_a_delete_file_goes_with_the_last_data_file_that_it_applies_to(lakepack, table):
    gone, kept = (row_deletes.positions(table, {path: [1, 2]}) for path in table.added[:2])
    row_deletes.commit(table, gone, kept)
    table.added[0].unlink()
    local_path(gone.file_path).unlink()
    assert repair(lakepack, table)["repair"]["rows_lost"] == 8
    assert ids(table.read()) == [10, *range(13, 30)]
    assert lakepack("check", table)["delete_file_count"] == 1


def test_a_file_with_a_vector_is_dropped_with_it(lakepack, new_table):
    table = new_table("delta").create(SCHEMA, properties=deletion_vectors.PROPERTIES)
    gone, _ = table.add_files([rows(0), rows(10)])
    deletion_vectors.delete_positions(table, {gone: [1, 2, 3]})
    gone.unlink()
    assert repair(lakepack, table)["repair"]["rows_lost"] == 7
    assert_same_rows(table.read(), rows(10))
    assert delta.actions_of(table, "remove", 3)[0]["dataChange"] is True


@pytest.mark.parametrize("kind", ["delta"])
def test_an_append_only_table_is_not_repaired(lakepack, table):
    table.open().alter.set_table_properties({"delta.appendOnly": "true"})
    table.added[0].unlink()
    with table.unchanged():
        assert "delta.appendOnly" in repair(lakepack, table, expect=3).stderr
