"""Other writers at work during a compaction."""

import itertools
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.types import LongType

from e2e.iceberg import layout, racing_writer, row_deletes
from e2e.iceberg.samples import SCHEMA, batch, batches, rows_with, without
from e2e.table.promises import assert_reads
from support.faults import READS
from support.rows import assert_same_rows

MANIFEST = r"-m\d+\.avro$"


@pytest.fixture(params=["while rewriting", "while committing"])
def meanwhile(request, faults):
    """Runs another writer before the first attempt to commit, or so that this attempt loses."""

    def stage(table, writer):
        if request.param == "while rewriting":
            faults.before("finish", r"\.parquet$").run(writer)
        elif request.param == "while planning":
            faults.before(READS, "/snap-").run(writer)
        else:
            faults.before("create", table.commit_pattern).run(writer)
        return faults

    return stage


def outputs_on_disk(faults):
    return [call.path for call in faults.calls if call.operation == "upload" and call.path.exists()]


@pytest.mark.parametrize("only", ["data", "manifests"])
def test_appends_cost_a_retry_and_no_rewriting(lakepack, small_files, kind, faults, only):
    table = small_files(kind)
    table.append(batch(6))
    late = iter(batches(6, first=7))
    faults.before("create", table.commit_pattern, times=6).run(lambda: table.append(next(late)))

    lakepack("optimize", table, "--only", only, faults=faults)

    layout.check_our_snapshot(table)
    assert_same_rows(table.read(), batches(13))
    assert len(faults.locations("create", table.commit_pattern)) == 7
    assert len(faults.locations("create", MANIFEST)) == (2 if only == "data" else 1)
    assert len(faults.locations("upload")) == (only == "data")
    assert len(list((table.path / "metadata").glob("snap-*"))) == 2 + 6 + 1
    assert len(list((table.path / "metadata").glob("*.metadata.json"))) == 1 + 2 + 6 + 1


@pytest.mark.slow
def test_retries_end_and_leave_nothing_behind(lakepack, small_files, faults):
    table = small_files(properties={"commit.retry.max-wait-ms": "1"})
    idle, versions = layout.metadata_path(table), itertools.count(3)
    faults.before("create", table.commit_pattern, times=None).run(
        lambda: shutil.copy(idle, idle.with_name(f"v{next(versions)}.metadata.json"))
    )
    manifests = set(table.path.rglob("*.avro"))
    said = lakepack("optimize", table, "--only", "data", faults=faults, expect=4).text
    assert "101 attempts in a row" in said and len(faults.locations("upload")) == 1
    assert not outputs_on_disk(faults) and set(table.path.rglob("*.avro")) == manifests
    assert_same_rows(table.read(), batches(6))


@pytest.mark.slow
def test_no_acknowledged_append_is_lost_in_a_crowd(lakepack, small_files, kind):
    table = small_files(kind, properties={"commit.retry.num-retries": "0"})
    stop = threading.Event()

    def keep_appending(writer):
        acknowledged = []
        while not stop.is_set() or not acknowledged:
            rows = batch(1000 * (writer + 1) + len(acknowledged))
            try:
                table.add_files([rows])
                acknowledged.append(rows)
            except CommitFailedException:
                pass
        return acknowledged

    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(keep_appending, writer) for writer in range(8)]
        try:
            results = [lakepack("optimize", table, "--all") for _ in range(8)]
        finally:
            stop.set()
    assert all(result["commit_count"] == 1 for result in results)
    assert_same_rows(table.read(), batches(6) + [r for w in writers for r in w.result()])


def prepare_append(table, rows):
    """Writes an append and takes its commit back. Returns a list of its manifest alone."""
    table.add_files([rows])
    snapshot = layout.snapshot(table)
    layout.metadata_path(table).unlink()

    def keep_own(_, manifests):
        manifests[:] = [m for m in manifests if m["added_snapshot_id"] == snapshot["snapshot-id"]]

    layout.rewrite_avro(snapshot["manifest-list"], keep_own)
    return snapshot["manifest-list"]


@pytest.mark.slow
def test_thirty_processes_and_a_compaction_each_win_one_version(lakepack, small_files, faults):
    table = small_files()
    folder = table.path / "metadata"
    lists = [prepare_append(table, rows) for rows in batches(30, first=6)]
    (folder / "version-hint.text").write_text("2")
    command = [sys.executable, racing_writer.__file__, folder]

    with ExitStack() as running:
        writers = [
            running.enter_context(Popen([*command, location], stdin=PIPE, stdout=PIPE))
            for location in lists
        ]
        assert all(writer.stdout.readline() for writer in writers)

        def release():
            for writer in writers:
                writer.stdin.close()

        faults.before("create", table.commit_pattern).run(release)
        assert lakepack("optimize", table, "--only", "data", faults=faults)["commit_count"] == 1

    assert [writer.returncode for writer in writers] == [0] * 30
    assert layout.metadata_path(table).name == "v33.metadata.json"
    assert [s["sequence-number"] for s in layout.metadata(table)["snapshots"]] == [*range(1, 33)]
    assert len(table.files()) == 31
    assert_same_rows(table.read(), batches(36))


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("iceberg-hint", "delete"),
        ("iceberg-sqlite", "delete"),
        ("iceberg-hint", "update"),
        ("iceberg-sqlite", "overwrite"),
    ],
)
def test_only_the_task_whose_input_was_rewritten_is_dropped(
    lakepack, two_regions, kind, meanwhile, change
):
    table = two_regions(kind)
    changed = rows_with([3]).set_column(2, "note", [["changed"]])
    writer, gone, new = {
        "delete": (lambda: table.open().delete("id = 3"), [3], []),
        "update": (lambda: table.open().upsert(changed, ["id"]), [3], [changed]),
        "overwrite": (lambda: table.open().overwrite(batch(20), "id < 10"), range(10), [batch(20)]),
    }[change]
    faults = meanwhile(table, writer)
    result = lakepack("optimize", table, faults=faults, expect=(0, 4))
    statuses = {task["partition"]: task["status"] for task in result["tasks"]}
    assert statuses == {"region=eu": "conflict", "region=us": "committed"}
    assert table.eu[0].name in result.text
    layout.check_our_snapshot(table)
    assert_reads(table, [without(table.rows, gone), *new])
    assert set(outputs_on_disk(faults)) <= set(table.paths())


def test_every_retry_checks_the_commits_before_it(lakepack, two_regions, faults):
    table = two_regions()

    def delete_and_append(key):
        table.open().delete(f"id = {key}")
        table.append(batch(key + 10))

    faults.before("create", table.commit_pattern).run(lambda: delete_and_append(3))
    faults.before("create", table.commit_pattern, nth=2).run(lambda: delete_and_append(73))
    assert "removed by another writer" in lakepack("optimize", table, faults=faults, expect=4).text
    assert not outputs_on_disk(faults)
    assert_reads(table, [without(table.rows, [3, 73]), batch(13), batch(83)])


def test_of_two_compactions_one_wins(lakepack, small_files, kind, meanwhile):
    table = small_files(kind)
    faults = meanwhile(table, lambda: lakepack("optimize", table))
    assert "removed by another writer" in lakepack("optimize", table, faults=faults, expect=4).text
    assert not outputs_on_disk(faults)
    assert_same_rows(table.read(), batches(6))


def test_manifests_rewritten_meanwhile_fail_no_compaction(lakepack, two_regions, meanwhile):
    table = two_regions()
    faults = meanwhile(table, lambda: lakepack("optimize", table, "--only", "manifests"))
    assert (
        lakepack("optimize", table, "--where", "region = 'eu'", faults=faults)["files_after"] == 6
    )
    layout.check_our_snapshot(table)
    assert_same_rows(table.read(), table.rows)


def test_a_manifest_rewrite_brings_back_no_file_removed_meanwhile(lakepack, two_regions, faults):
    table = two_regions()
    faults.before("create", table.commit_pattern).run(lambda: table.open().delete("id < 10"))
    lakepack("optimize", table, "--only", "manifests", faults=faults)
    layout.check_our_snapshot(table)
    assert_same_rows(table.read(), table.rows[1:])


@pytest.mark.parametrize("files", [1, 2])
def test_a_row_deleted_by_position_meanwhile_stays_deleted(lakepack, two_regions, meanwhile, files):
    table = two_regions()
    deletes = row_deletes.positions(table, dict.fromkeys(table.eu[:files], (3,)), ["eu"])
    faults = meanwhile(table, lambda: row_deletes.commit(table, deletes))
    result = lakepack("optimize", table, faults=faults, expect=(0, 4))
    assert result["conflict_count"] == 1 and "had rows deleted" in result.text
    assert_reads(table, without(table.rows, [3, 13][:files]))


def test_a_key_deleted_meanwhile_stays_deleted(lakepack, small_files, kind, meanwhile):
    table = small_files(kind, count=1)
    for rows in batches(6, first=1):
        table.add_files([rows])
    deletes = row_deletes.equality(table, {"id": [42]})
    lakepack("optimize", table, faults=meanwhile(table, lambda: row_deletes.commit(table, deletes)))
    [output], [kept] = layout.live_data(table), layout.live_deletes(table)
    assert (output["sequence_number"], output["file_sequence_number"]) == (7, 9)
    assert (kept["file_path"], kept["sequence_number"]) == (deletes.file_path, 8)
    lakepack("optimize", table, "--all")
    assert_same_rows(table.read(), without(batches(7), [42]))


@pytest.mark.parametrize(
    "meanwhile", ["while planning", "while rewriting", "while committing"], indirect=True
)
def test_a_column_and_a_spec_added_meanwhile_keep_their_values(lakepack, small_files, meanwhile):
    table = small_files()
    late = batch(6).append_column("extra", pa.array(range(10)))

    def evolve():
        table.open().update_schema().add_column("extra", LongType()).commit()
        table.open().update_spec().add_identity("region").commit()
        table.append(late)

    lakepack("optimize", table, faults=meanwhile(table, evolve))
    layout.check_our_snapshot(table)
    early = [rows.append_column("extra", pa.nulls(10, pa.int64())) for rows in batches(6)]
    assert len(table.files()) == 2
    assert_reads(table, [*early, late])
    lakepack("optimize", table, "--all")
    assert_same_rows(table.read(), [*early, late])


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"format-version": 4}, 3, "format-version 4"),
        ({"format-version": 3, "next-row-id": 0}, 4, "format-version changed"),
        ({"encryption-keys": [{"key-id": "k"}]}, 3, "encryption-keys"),
    ],
)
def test_a_feature_turned_on_meanwhile_stops_the_commit(
    lakepack, small_files, meanwhile, change, code, cause
):
    table = small_files()

    def upgrade():
        table.append(batch(6))
        with layout.editing(table) as document:
            document.update(change)

    faults = meanwhile(table, upgrade)
    assert cause in lakepack("optimize", table, faults=faults, expect=code).text
    assert len(layout.live_data(table)) == 7
    assert not outputs_on_disk(faults)


@pytest.mark.parametrize("event", ["expired", "rolled back"])
def test_a_starting_point_that_is_gone_fails_the_commit(lakepack, small_files, meanwhile, event):
    table = small_files()
    first = table.version()
    table.append(batch(6))
    start = table.version()

    def lose_the_start():
        if event == "expired":
            table.append(batch(7))
            table.open().maintenance.expire_snapshots().by_id(start).commit()
        else:
            table.open().manage_snapshots().rollback_to_snapshot(first).commit()

    said = lakepack("optimize", table, faults=meanwhile(table, lose_the_start), expect=4).text
    assert f"snapshot {start}" in said and event in said
    assert_reads(table, batches(8 if event == "expired" else 6))


def test_a_table_made_again_in_the_same_place_is_left_alone(lakepack, small_files, kind, faults):
    table = small_files(kind)

    def make_again():
        if kind == "iceberg-sqlite":
            table.catalog().drop_table("db.t")
        shutil.rmtree(table.path / "metadata")
        table.create(SCHEMA)

    faults.before("create", table.commit_pattern).run(make_again)
    assert "made again" in lakepack("optimize", table, faults=faults, expect=4).text
    assert table.version() is None
    table.append(batch(9))
    assert_same_rows(table.read(), batch(9))
