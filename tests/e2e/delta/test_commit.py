"""Commits beside other writers, lost replies and crashes."""

import itertools
import json
import shutil
import sys
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from e2e.delta import racing_writer
from e2e.delta.helpers import (
    DAY_MS,
    SCHEMA,
    actions_of,
    compactions,
    data_files,
    drop_checkpoints,
    drop_log_before,
    idle_commits,
    log_versions,
    metadata,
    now_ms,
    protocol,
    removal,
    rows,
    small_files,
)
from e2e.table.promises import assert_reads, optimize_as_previewed
from support.faults import READS, Faults
from support.program import KILLED
from support.rows import assert_same_rows


@pytest.fixture
def table(new_table):
    table = new_table("delta")
    table.rows = small_files(table, "ab")
    return table


@pytest.fixture(params=["while rewriting", "at the last moment"])
def meanwhile(request, table, faults):
    """A rule for another writer, who comes before we look at the log again or just after."""
    if request.param == "while rewriting":
        return faults.before("upload")
    if request.param == "while planning":
        return faults.before(READS, table.commit_pattern)
    return faults.before("create", table.commit_pattern)


def test_a_compaction_tells_streams_that_no_data_changed(lakepack, new_table):
    table = new_table("delta")
    properties = {"delta.appendOnly": "true", "delta.enableChangeDataFeed": "true"}
    before = small_files(table, properties=properties)
    started = now_ms()
    optimize_as_previewed(lakepack, table)
    table.append(rows(100))

    (info,), (add,) = actions_of(table, "commitInfo", 2), actions_of(table, "add", 2)
    assert (info["operation"], info["operationMetrics"]["numRemovedFiles"]) == ("OPTIMIZE", "5")
    assert add["dataChange"] is False
    removes = {remove["path"]: remove for remove in actions_of(table, "remove", 2)}
    for old in actions_of(table, "add", 1):
        remove = removes.pop(old["path"])
        assert started <= remove.pop("deletionTimestamp") <= now_ms()
        repeated = {key: old[key] for key in ("path", "partitionValues", "size")}
        assert remove == repeated | {"dataChange": False, "extendedFileMetadata": True}
    assert not removes
    changes = pa.table(table.open().load_cdf(starting_version=2))
    assert_same_rows(changes.select(SCHEMA.names), rows(100))
    assert_same_rows(table.read(version=1), before)


def test_a_commit_that_lands_after_the_timeout_finds_its_files(lakepack, table, faults):
    held = faults.before("create", table.commit_pattern).fail("unknown")
    lakepack("optimize", table, faults=faults, expect=5)
    assert not faults.locations("remove")
    held.land()
    assert len(table.files()) == 2
    assert_reads(table, table.rows)


@pytest.mark.parametrize("reply", ["conflict", "unknown"])
@pytest.mark.parametrize("overtaken", [False, True])
def test_our_own_commit_is_recognised_after_a_lost_reply(lakepack, table, faults, reply, overtaken):
    rule = faults.after("create", table.commit_pattern).fail(reply)
    if overtaken:
        table.rows.append(rows(500))
        rule.run(lambda: table.append(rows(500)))
    assert lakepack("optimize", table, faults=faults)["files_removed"] == 10
    assert compactions(table) == [3]
    assert_reads(table, table.rows)


def test_a_taken_version_that_cannot_be_read_is_unknown(lakepack, table, faults):
    faults.after("create", table.commit_pattern).fail("conflict")
    faults.before("get", table.commit_path(3).name, nth=2, times=None).fail("io")
    lakepack("optimize", table, faults=faults, expect=5)
    assert len(table.files()) == 2
    assert_same_rows(table.read(), table.rows)


def test_a_timeout_is_settled_by_another_writers_commit(lakepack, table, faults):
    faults.before("create", table.commit_pattern).run(lambda: table.append(rows(500))).fail(
        "unknown"
    )
    lakepack("optimize", table, faults=faults)
    assert compactions(table) == [4]
    assert_same_rows(table.read(), [*table.rows, rows(500)])


def test_a_conflict_with_nobody_is_retried(lakepack, table, faults):
    faults.before("create", table.commit_pattern, times=2).fail("conflict")
    lakepack("optimize", table, faults=faults)
    assert compactions(table) == [3]


def test_a_commit_that_plainly_fails_leaves_nothing(lakepack, table, faults):
    faults.before("create", table.commit_pattern).fail("io")
    before = data_files(table)
    lakepack("optimize", table, faults=faults, expect=1)
    assert (data_files(table), log_versions(table)) == (before, [0, 1, 2])


@pytest.mark.parametrize("fault", ["kill", "io"])
def test_a_run_may_stop_after_any_store_call(lakepack, new_table, fault):
    table = new_table("delta")
    before = small_files(table, count=2)
    saved = table.snapshot()
    for nth in itertools.count(1):
        table.restore(saved)
        faults = Faults()
        if fault == "kill":
            rule = faults.after(nth=nth, optional=True).kill()
        else:
            rule = faults.before(nth=nth, optional=True).fail()
        lakepack("optimize", table, "--min-input-files", 2, faults=faults, expect=(0, 1, KILLED))
        assert_same_rows(table.read(), before)
        lakepack("optimize", table, "--min-input-files", 2)
        assert (len(table.files()), compactions(table)) == (1, [2])
        assert_same_rows(table.read(), before)
        if not rule.fired:
            break
    assert nth > 5


@pytest.mark.threaded
def test_thirty_processes_and_a_compaction_each_win_one_version(lakepack, table, faults):
    batches = [rows(1000 + 10 * i) for i in range(30)]
    adds = [table.add_action(table.write_file(batch), {"part": "a"}) for batch in batches]

    def start(add):
        draft = table.path / add["path"].replace(".parquet", ".draft")
        draft.write_text(json.dumps({"add": add}))
        command = [sys.executable, "-IS", racing_writer.__file__, table.log, draft]
        return Popen(command, stdin=PIPE, stdout=PIPE)

    with ExitStack() as running:
        writers = [running.enter_context(start(add)) for add in adds]
        assert all(writer.stdout.readline() for writer in writers)

        def release():
            for writer in writers:
                writer.stdin.close()

        faults.before("create", table.commit_pattern).run(release)
        lakepack("optimize", table, faults=faults)
    assert [writer.returncode for writer in writers] == [0] * 30
    assert log_versions(table) == list(range(34))
    assert len(compactions(table)) == 1
    assert_same_rows(table.read(), table.rows + batches)


def test_appends_at_every_attempt_cause_no_second_rewrite(lakepack, table, faults):
    def append():
        table.rows.append(rows(10 * len(table.rows)))
        table.add_files(table.rows[-1:], partition={"part": "a"})

    faults.before("create", table.commit_pattern, times=6).run(append)
    lakepack("optimize", table, faults=faults)
    assert (len(faults.locations("upload")), compactions(table)) == (2, [9])
    assert_same_rows(table.read(), table.rows)


@pytest.mark.slow
def test_retries_end(lakepack, table, faults):
    faults.before("create", table.commit_pattern, times=None).run(lambda: idle_commits(table, 1))
    before = data_files(table)
    assert "in a row" in lakepack("optimize", table, faults=faults, expect=4).stderr
    assert (data_files(table), compactions(table)) == (before, [])


@pytest.mark.parametrize("change", ["update", "overwrite", "delete", "compact", "add again"])
def test_only_the_task_whose_input_changed_is_dropped(lakepack, table, faults, meanwhile, change):
    expected = []

    def write():
        if change == "update":
            table.open().update({"name": "'new'"}, predicate="id = 3")
        elif change == "overwrite":
            write_deltalake(table.path, rows(500), mode="overwrite", predicate="part = 'a'")
        elif change == "delete":
            table.open().delete("id < 10")
        elif change == "compact":
            table.open().optimize.compact([("part", "=", "a")])
        else:
            table.commit({"add": actions_of(table, "add", 1)[0]})
        idle_commits(table, 2)
        expected.append(table.read())

    meanwhile.run(write)
    result = lakepack("optimize", table, faults=faults)
    statuses = {task["partition"]: task["status"] for task in result["tasks"]}
    assert statuses == {"part=a": "conflict", "part=b": "committed"}
    assert_same_rows(table.read(), expected)


def test_every_retry_checks_the_commits_before_it(lakepack, table, faults):
    faults.before("create", table.commit_pattern).run(lambda: table.open().delete("id = 3"))
    faults.before("create", table.commit_pattern, nth=2).run(lambda: table.open().delete("id = 73"))
    lakepack("optimize", table, faults=faults, expect=4)
    assert not compactions(table)
    assert sorted(table.read()["id"].to_pylist()) == sorted(set(range(100)) - {3, 73})


@pytest.mark.parametrize(
    "meanwhile", ["while planning", "while rewriting", "at the last moment"], indirect=True
)
def test_an_append_that_adds_a_column_does_not_fail_us(lakepack, table, faults, meanwhile):
    wider = rows(500).append_column("extra", pa.array(range(10)))
    meanwhile.run(lambda: table.append(wider, schema_mode="merge"))
    assert lakepack("optimize", table, faults=faults)["files_removed"] == 10
    expected = pa.concat_tables([*table.rows, wider], promote_options="default")
    assert_reads(table, expected)
    lakepack("optimize", table, "--all")
    assert_same_rows(table.read(), expected)


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        (lambda table: protocol(writers=["teleportation"]), 3, "teleportation"),
        (lambda table: protocol(writers=["domainMetadata", "rowTracking"]), 4, "protocol"),
        (lambda table: metadata(table, edit_fields=lambda fields: fields.pop(1)), 4, "schema"),
        (lambda table: metadata(table, {"delta.appendOnly": "true"}), 4, "delta.appendOnly"),
    ],
)
def test_a_change_of_rules_stops_the_commit(
    lakepack, table, faults, meanwhile, change, code, cause
):
    before = data_files(table)
    meanwhile.run(lambda: table.commit(change(table)))
    assert cause in lakepack("optimize", table, faults=faults, expect=code).stderr
    assert (data_files(table), compactions(table)) == (before, [])


@pytest.mark.parametrize(("planned", "reached"), [(2, 4), (10, 200)])
def test_no_commit_goes_into_a_gap_that_cleanup_left(
    lakepack, table, faults, meanwhile, planned, reached
):
    def move_on():
        idle_commits(table, reached - planned)
        table.open().create_checkpoint()
        drop_log_before(table, reached)

    idle_commits(table, planned - 2)
    meanwhile.run(move_on)
    said = lakepack("optimize", table, faults=faults, expect=4).stderr
    assert "no longer holds every commit" in said or "was cleaned up" in said
    assert log_versions(table) == [reached]
    assert data_files(table) == set(table.paths())
    assert_reads(table, table.rows)


def test_cleanup_of_what_was_already_read_does_no_harm(lakepack, table, faults, meanwhile):
    def clean_up():
        idle_commits(table, 1)
        table.open().create_checkpoint()
        drop_log_before(table, 3)

    meanwhile.run(clean_up)
    lakepack("optimize", table, faults=faults)
    assert compactions(table) == [4]
    assert_same_rows(table.read(), table.rows)


def test_a_checkpoint_right_on_top_of_our_commit_is_no_gap(lakepack, table, faults):
    def overtake():
        table.append(rows(500))
        table.open().create_checkpoint()
        drop_log_before(table, 3)
        for path in table.log.glob("*.checkpoint.parquet"):
            shutil.copystat(table.commit_path(3), path)  # as on a store that counts in seconds

    faults.after("create", table.commit_pattern).run(overtake)
    assert lakepack("optimize", table, faults=faults)["files_removed"] == 10
    assert_same_rows(table.read(), [*table.rows, rows(500)])


@pytest.mark.parametrize("parts", ["x", "xy", "xyz"])
def test_a_table_made_anew_in_the_same_place_is_left_alone(
    lakepack, table, faults, meanwhile, parts
):
    fresh = []

    def make_anew():
        shutil.rmtree(table.log)
        fresh.extend(small_files(table, parts))

    meanwhile.run(make_anew)
    assert "replaced" in lakepack("optimize", table, faults=faults, expect=4).stderr
    assert log_versions(table) == list(range(len(parts) + 1))
    assert_same_rows(table.read(), fresh)


def test_a_restore_to_before_the_inputs_fails_the_run(lakepack, table, faults, meanwhile):
    meanwhile.run(lambda: table.open().restore(0))
    assert "removed" in lakepack("optimize", table, faults=faults, expect=4).stderr
    assert not compactions(table)
    assert table.read().num_rows == 0


def test_each_commit_of_a_run_builds_on_the_last(lakepack, table):
    assert lakepack("optimize", table, "--commit-every", "1KB")["commit_count"] == 2
    drop_checkpoints(table)
    assert_same_rows(table.read(), table.rows)


def test_in_commit_timestamps_rise_past_a_winner_with_a_fast_clock(
    lakepack, table, faults, meanwhile
):
    def info(timestamp):
        return {"commitInfo": {"inCommitTimestamp": timestamp}}

    enabled = metadata(table, {"delta.enableInCommitTimestamps": "true"})
    table.commit(info(now_ms()), protocol(writers=["inCommitTimestamp"]), enabled)
    tomorrow = now_ms() + DAY_MS
    meanwhile.run(lambda: table.commit(info(tomorrow)))
    lakepack("optimize", table, faults=faults)
    assert table.actions(5)[0]["commitInfo"]["inCommitTimestamp"] == tomorrow + 1

    lakepack("optimize", table, "--all")  # which starts from a checkpoint, where no time is kept
    assert table.actions(6)[0]["commitInfo"]["inCommitTimestamp"] == tomorrow + 2


def test_row_ids_start_above_those_that_a_winner_reserved(lakepack, table, faults, meanwhile):
    table.commit(protocol(writers=["domainMetadata", "rowTracking"]))
    mark = {"domain": "delta.rowTracking", "removed": False}
    reserve = {"domainMetadata": mark | {"configuration": '{"rowIdHighWaterMark":999}'}}
    meanwhile.run(lambda: table.commit(reserve))
    lakepack("optimize", table, faults=faults)
    adds = actions_of(table, "add", 5)
    assert [(a["baseRowId"], a["defaultRowCommitVersion"]) for a in adds] == [(1000, 5), (1050, 5)]
    assert actions_of(table, "domainMetadata", 5) == [
        mark | {"configuration": '{"rowIdHighWaterMark":1099}'}
    ]


def test_an_input_removed_under_another_spelling_is_a_conflict(lakepack, table, faults):
    add = actions_of(table, "add", 1)[0]
    absolute = add | {"path": (table.path / add["path"]).as_uri()}
    faults.before("upload").run(lambda: table.commit(removal(absolute)))
    assert lakepack("optimize", table, faults=faults)["conflict_count"] == 1
