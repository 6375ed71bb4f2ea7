"""Kills, failures and other writers in the middle of a swap."""

import itertools
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from e2e.swap.helpers import MERGE_PAIRS, NO_RETENTION, batch, parquet_bytes
from support.faults import WRITES, Faults
from support.program import KILLED
from support.rows import row_counts

STEPS = tuple(set(WRITES) - {"upload", "write"})
ENTERS = r"/data/.*part-[^/]*\.parquet$"


def small(folder, nested=True):
    folder.fill("", *(["sub"] if nested else []), files=2).put("_SUCCESS", b"")
    return folder


def assert_no_row_is_missing(folder):
    found, wanted = row_counts(list(folder.data().values())), row_counts(list(folder.rows.values()))
    assert not wanted - found
    assert folder.s3 or found == wanted


def before_the_swap(folder, faults):
    return faults.before("copy", ENTERS) if folder.s3 else faults.before("exchange")


def in_the_swap(folder, faults):
    return faults.after("copy", ENTERS) if folder.s3 else faults.after("exchange")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["optimize", "restore"])
def test_a_kill_after_any_step_leaves_each_row_once(new_folder, command):
    for step in itertools.count(1):
        folder, faults = new_folder(), Faults()
        nested = command == "optimize" and not folder.s3
        small(folder, nested)
        original, arguments = folder.contents(), MERGE_PAIRS
        if command == "restore":
            folder.run("optimize", *MERGE_PAIRS)
            arguments = ("--version", 0, "--yes")
        kill = faults.after(WRITES, nth=step, optional=True).kill()
        folder.run(command, *arguments, faults=faults, expect=(0, KILLED))
        assert_no_row_is_missing(folder)
        folder.run(command, *arguments)
        folder.assert_whole()
        folder.assert_tidy()
        if command == "optimize":
            assert len(folder.contents()) == 2 + nested
            folder.run("restore", "--version", 0, "--yes")
        assert folder.contents() == original
        if not kill.fired:
            break
    assert step > 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("new_folder", "phase"),
    [("local", "before"), ("local", "after"), ("s3", "after")],
    indirect=["new_folder"],
)
def test_a_failure_of_any_step_loses_nothing(new_folder, phase):
    for step in itertools.count(1):
        folder, faults = new_folder().fill(files=2), Faults()
        original = folder.contents()
        failure = getattr(faults, phase)(STEPS, nth=step, optional=True).fail("io")
        folder.run("optimize", *MERGE_PAIRS, faults=faults, expect=(0, 1))
        folder.assert_whole()
        folder.run("restore", "--version", 0, "--yes")
        assert folder.contents() == original
        folder.assert_tidy()
        if not failure.fired:
            break
    assert step > 8


@pytest.mark.slow
def test_a_recovery_may_itself_be_killed(new_folder):
    for step in itertools.count(1):
        folder, first, second = new_folder().fill(files=2), Faults(), Faults()
        (first.after("remove", "/data/") if folder.s3 else first.after("exchange")).kill()
        folder.run("optimize", *MERGE_PAIRS, faults=first, expect=KILLED)
        kill = second.after(STEPS, nth=step, optional=True).kill()
        folder.run("optimize", faults=second, expect=(0, KILLED))
        folder.run("optimize")
        assert len(folder.contents()) == 1 and folder.run("history")["version"] == 1
        folder.assert_whole()
        if not kill.fired:
            break
    assert step > 4


def test_a_failure_in_one_directory_fails_the_run_and_the_others_stand(folder, faults):
    folder.fill("day=1", "day=2")
    faults.before(("copy", "exchange"), "day=2", times=None).fail("io")
    result = folder.run("optimize", faults=faults, expect=1)
    assert [task["status"] for task in result["tasks"]] == ["committed", "abandoned"]
    assert (result["changed"], result["version_after"], result["conflict_count"]) == (True, 1, 0)
    assert Counter(path[:5] for path in folder.data()) == {"day=1": 1, "day=2": 5}
    folder.assert_whole()
    assert folder.run("optimize")["files_after"] == 2
    folder.assert_whole()
    folder.assert_tidy()


@pytest.mark.parametrize("is_killed", [False, True])
def test_undoing_a_restore_spares_a_new_file_of_the_same_name_and_size(folder, faults, is_killed):
    options = {"compression": "none", "use_dictionary": False}
    folder.fill().write("f0.parquet", batch(7), **options)
    folder.run("optimize")
    folder.rows["compacted"] = batch(7)
    assert len(parquet_bytes(batch(7), **options)) == len(parquet_bytes(batch(14), **options))
    rule = faults.after("replace", "pending.json")
    rule.run(lambda: folder.write("f0.parquet", batch(14), **options))
    if is_killed:
        rule.kill()
    folder.run("restore", "--version", 0, "--yes", faults=faults, expect=KILLED if is_killed else 4)
    folder.run("optimize")
    folder.assert_whole()
    folder.assert_tidy()


@pytest.mark.parametrize("new_folder", ["s3"], indirect=True)
def test_a_restore_that_was_killed_halfway_is_undone(folder, faults):
    folder.fill().run("optimize")
    faults.before("replace", r"\.done$").kill()
    folder.run("restore", "--version", 0, "--yes", faults=faults, expect=KILLED)
    assert len(folder.data()) == 6
    assert "undone in 1" in folder.run("optimize", "--min-input-files", 99)["warnings"][0]
    folder.assert_whole()


@pytest.mark.parametrize(("killed", "next_run"), [("/sub", ""), ("", "/sub")])
def test_an_interrupted_swap_stops_runs_on_the_folders_around_it(folder, faults, killed, next_run):
    """Each has its own workplace, and would make rows that are there twice permanent."""
    in_the_swap(folder.fill("sub"), faults).kill()
    folder.run("optimize", below=killed, faults=faults, expect=KILLED)
    for arguments, code in {
        ("optimize", "--all"): 4,
        ("optimize", "--output", folder.beside("copy").location): 3,
        ("convert", "--to", "delta", "--commit-safety", "sole-writer"): 3,
    }.items():
        assert "was interrupted" in folder.run(*arguments, below=next_run, expect=code).text
    folder.run("optimize", below=killed)
    assert folder.run("optimize", "--all", below=next_run)["files_after"] == 1
    folder.assert_whole()


def test_an_interrupted_swap_is_reported_until_it_is_settled(folder, faults):
    in_the_swap(folder.fill(), faults).kill()
    folder.run("optimize", faults=faults, expect=KILLED)
    folder.write("later.parquet", batch(99))
    before = folder.everything()
    assert "interrupted" in folder.run("optimize", "--dry-run")["warnings"][0]
    assert "interrupted" in folder.run("history")["warnings"][0]
    folder.run("optimize", "--output", folder.beside("copy").location, expect=3)
    folder.run("optimize", "--work-dir", folder.beside("work").location, expect=3)
    assert folder.everything() == before
    assert "settled" in folder.run("vacuum", *NO_RETENTION)["warnings"][0]
    folder.assert_whole()


@pytest.mark.slow
def test_a_folder_that_is_overwritten_after_a_kill_gets_no_old_row_back(new_folder):
    for step in itertools.count(1):
        folder, faults = new_folder().fill(files=2), Faults()
        kill = faults.after(("copy", "move", "exchange"), nth=step, optional=True).kill()
        folder.run("optimize", *MERGE_PAIRS, faults=faults, expect=(0, KILLED))
        for path in folder.contents():
            folder.delete(path)
        folder.rows = {}
        folder.write("f0.parquet", batch(9, 30))
        folder.run("optimize")
        folder.assert_whole()
        if not kill.fired:
            break
    assert step > 3


@pytest.mark.parametrize("new_folder", ["s3"], indirect=True)
@pytest.mark.parametrize("deleted", [1, 5])
def test_deleting_the_doubled_files_by_hand_after_a_kill_loses_no_row(folder, faults, deleted):
    original = folder.fill().contents()
    in_the_swap(folder, faults).kill()
    folder.run("optimize", faults=faults, expect=KILLED)
    for path in list(original)[:deleted]:
        folder.delete(path)
    folder.run("optimize")
    folder.assert_whole()
    folder.run("restore", "--version", 0, "--yes")
    assert folder.contents() == original


def test_ctrl_c_leaves_no_row_twice(folder, faults):
    in_the_swap(folder.fill("day=1", "day=2"), faults).interrupt()
    folder.run("optimize", faults=faults, expect=(0, 1))
    folder.assert_whole()
    folder.assert_tidy()


def test_a_folder_that_is_still_being_written(folder, faults):
    folder.fill("day=1", "day=2")
    others = {
        "day=1/open.parquet": parquet_bytes(batch(50))[:-20],
        "day=1/empty.parquet": b"",
        "day=1/_temporary/0/task.part": parquet_bytes(batch(51)),
        "day=1/.spark-staging-7/task.part": parquet_bytes(batch(52)),
        "day=1/notes.txt": b"hello",
    }
    for path, body in others.items():
        folder.put(path, body)

    def write():
        folder.write("day=1/new.parquet", batch(60))
        folder.write("day=2/f5.parquet", batch(61))

    faults.before("replace", "pending.json").run(write)
    result = folder.run("optimize", faults=faults)
    assert [task["status"] for task in result["tasks"]] == ["committed", "conflict"]
    assert "f5.parquet was changed" in result["tasks"][1]["conflict"]
    assert {Path(file["location"]).name for file in result["kept"]} == {
        "open.parquet",
        "empty.parquet",
        "notes.txt",
    }
    assert others.items() <= folder.contents().items()
    assert Counter(path[:5] for path in folder.data()) == {"day=1": 2, "day=2": 5}
    folder.assert_whole()
    folder.assert_tidy()


@pytest.mark.parametrize("moment", ["before it is read", "after it is read", "at the last moment"])
@pytest.mark.parametrize("change", ["the same size", "longer", "removed"])
def test_an_input_that_changes_is_not_replaced(folder, faults, moment, change):
    options = {"compression": "none", "use_dictionary": False}
    folder.fill().write("f0.parquet", batch(7), **options)

    def write():
        if change == "removed":
            folder.delete("f0.parquet")
            del folder.rows["f0.parquet"]
        else:
            folder.write("f0.parquet", batch(14, 30 if change == "longer" else 20), **options)

    if moment == "before it is read":
        faults.before("read", "f0.parquet", nth=2).run(write)
    elif moment == "after it is read":
        faults.before("finish").run(write)
    else:
        before_the_swap(folder, faults).run(write)
    assert "f0.parquet was changed" in folder.run("optimize", faults=faults, expect=4).text
    assert folder.contents().keys() == folder.rows.keys()
    folder.assert_whole()
    assert not folder.workplace()


def test_a_conflict_spares_the_other_tasks_of_its_folder(local, faults):
    for number in range(30):
        local.write(f"f{number}.parquet", batch(number, 2000))
    sizes = "--target-size", "128KB", "--min-size", "64KB"
    faults.before("finish", nth=2).run(lambda: local.write("f0.parquet", batch(99)))
    result = local.run("optimize", *sizes, "--threads", 1, faults=faults)
    assert result["conflict_count"] == 1 and result["files_removed"] > 0
    local.assert_whole()


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("phase", ["before", "after"])
@pytest.mark.parametrize("nth", [1, 2])
def test_what_writers_do_around_an_exchange_is_kept(local, faults, phase, nth, is_killed):
    root = Path(local.fill().fill("sub", files=3).root)
    local.put(".landing", parquet_bytes(batch(70)))
    (root / "unfilled").mkdir()
    local.put("growing.log", b"one ")

    with (root / "growing.log").open("ab", buffering=0) as log:

        def write():
            local.write("new.parquet", batch(71))
            local.write("other/deep/new.parquet", batch(72))
            (root / ".landing").rename(root / "landed.parquet")
            local.put(".next", parquet_bytes(batch(73)))
            (root / ".next").rename(root / "sub/f5.parquet")
            local.delete("sub/f6.parquet")
            local.rows |= {"landed.parquet": batch(70), "sub/f5.parquet": batch(73)}
            del local.rows["sub/f6.parquet"]

        rule = getattr(faults, phase)("exchange", nth=nth).run(write)
        if is_killed:
            rule.kill()
        local.run("optimize", faults=faults, expect=KILLED if is_killed else 0)
        local.run("optimize", "--min-input-files", 99)
        log.write(b"two")

    local.assert_whole()
    assert (root / "growing.log").read_bytes() == b"one two"
    assert (root / "unfilled").is_dir() and not (root / ".landing").exists()


def test_a_reader_on_local_disk_sees_each_row_once_at_every_step(local, faults):
    faults.after(STEPS, times=None).run(small(local).assert_whole)
    assert local.run("optimize", *MERGE_PAIRS, "--threads", 1, faults=faults)["files_after"] == 2


def test_no_file_of_a_busy_writer_is_lost(local, lakepack, tmp_path):
    root = Path(local.fill(files=50).root)
    for _ in range(3):
        command = lakepack.command("optimize", root, "--all", "--quiet")
        with subprocess.Popen(command, env=lakepack.env) as run:
            while run.poll() is None and len(local.rows) < 3000:
                number = len(local.rows)
                local.rows[number] = batch(number, 1)
                (tmp_path / "landing").write_bytes(parquet_bytes(local.rows[number]))
                os.rename(tmp_path / "landing", root / f"w{number}.parquet")
        assert run.returncode == 0
    local.assert_whole()


@pytest.mark.parametrize("second", [("optimize",), ("vacuum", *NO_RETENTION)])
def test_a_second_run_gives_way(folder, faults, second):
    refusals = []
    in_the_swap(folder.fill(), faults).run(lambda: refusals.append(folder.run(*second, expect=4)))
    assert folder.run("optimize", faults=faults)["files_after"] == 1
    assert "another run" in refusals[0].text
    folder.assert_whole()
    folder.assert_tidy()


@pytest.mark.threaded
def test_runs_that_start_together_leave_each_row_once(folder, lakepack):
    folder.fill("day=1", "day=2")
    command = lakepack.command("optimize", folder.location, "--all", "--quiet")
    env = lakepack.env | (folder.s3.env if folder.s3 else {})
    runs = [subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) for _ in range(3)]
    assert {run.wait() for run in runs} <= {0, 4}
    folder.assert_whole()
    folder.assert_tidy()


@pytest.mark.parametrize("new_folder", ["s3"], indirect=True)
def test_a_lease_from_another_machine_is_respected(folder):
    lease = {"host": "worker-7", "machine": "elsewhere", "process": 2**22 + 1}
    folder.fill().beside(".data.lakepack").put("leases/theirs", json.dumps(lease).encode())
    assert "worker-7" in folder.run("optimize", expect=4).text
    assert list(folder.workplace()) == ["leases/theirs"]
