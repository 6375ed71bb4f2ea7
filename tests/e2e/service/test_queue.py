"""The queue under kills, rivals, failures and cancellation."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.faults import Faults
from support.lake import ran, skipped
from support.program import KILLED
from support.rows import assert_same_rows

pytestmark = pytest.mark.threaded

OFF = {"enabled": False}


def die_while_rewriting(lake):
    faults = Faults()
    faults.before("finish").kill()
    lake.auto(faults=faults, expect=KILLED)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_the_jobs_of_a_killed_process_are_taken_up(lake, faults, moment):
    table, batches = lake.fragmented()
    lake.switch_on()
    getattr(faults, moment)("create", table.commit_pattern).kill()
    lake.auto(faults=faults, expect=KILLED)
    assert lake.query("SELECT state FROM jobs ORDER BY id") == [("running",), ("queued",)]

    result = lake.auto()
    assert result["due"] == [] and ran(result) == ["t optimize", "t vacuum"]
    assert lake.query("SELECT state, attempts FROM jobs ORDER BY id") == [
        ("succeeded", 2),
        ("succeeded", 1),
    ]
    assert table.version() == 2 and len(table.files()) == 1
    assert_same_rows(table.read(), batches)


def test_a_job_that_keeps_killing_its_process_is_given_up(lake):
    table, _ = lake.fragmented()
    lake.switch_on(vacuum=OFF)
    for _ in range(3):
        die_while_rewriting(lake)
    [job] = lake.auto(expect=1)["jobs"]
    assert job["state"] == "failed" and "happened 3 times" in job["error"]["message"]
    assert skipped(lake.auto()) == {"t": "backoff"}
    lake.wait(hours=0.1)
    assert ran(lake.auto()) == ["t optimize"] and len(table.files()) == 1


def test_a_queued_job_does_not_outlive_its_policy(lake):
    table, _ = lake.fragmented()
    lake.switch_on()
    die_while_rewriting(lake)
    lake.set_policies({})
    with table.unchanged():
        jobs = lake.auto()["jobs"]
    assert [job["error"]["message"] for job in jobs] == ["its policy was switched off"] * 2


def test_a_second_process_leaves_a_running_job_alone_and_takes_the_others(lake, faults):
    lake.fragmented("a")
    lake.fragmented("b")
    lake.switch_on(vacuum=OFF)
    rivals = []

    def rival():
        lake.wait(hours=100)  # no lease runs out
        rivals.append(lake.auto())

    faults.before("finish").run(rival)
    assert ran(lake.auto(faults=faults)) == ["a optimize"]
    assert ran(rivals[0]) == ["b optimize"]
    assert skipped(rivals[0]) == {"a": "pending", "b": "pending"}


def test_racing_processes_do_each_job_once(lake):
    tables = [lake.fragmented(name) for name in "abcde"]
    lake.switch_on()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: lake.auto(), range(4)))
    assert sorted(job for result in results for job in ran(result)) == [
        f"{name} {operation}" for name in "abcde" for operation in ("optimize", "vacuum")
    ]
    for table, batches in tables:
        assert table.version() == 2
        assert_same_rows(table.read(), batches)


def test_a_failing_table_backs_off_while_the_rest_go_on(lake):
    bad, batches = lake.fragmented("bad")
    good, _ = lake.fragmented("good")
    lake.switch_on(vacuum=OFF)

    def failing_pass(expect):
        faults = Faults()
        faults.before("upload", "/bad/", times=None, optional=True).fail("io")
        return lake.auto(faults=faults, expect=expect)

    assert failing_pass(expect=1)["failed_count"] == 1 and len(good.files()) == 1
    for minutes in (5, 10, 20):
        lake.wait(hours=(minutes - 2) / 60)
        assert skipped(failing_pass(expect=0)) == {"bad": "backoff"}
        lake.wait(hours=2 / 60)
        assert ran(failing_pass(expect=1)) == ["bad optimize"]
    assert "waits for a retry: injected fault" in lake.auto(json=False).stdout
    lake.wait(hours=1)
    assert ran(lake.auto()) == ["bad optimize"]
    assert lake.query("SELECT sum(failures), count(error) FROM chores") == [(0, 0)]
    assert_same_rows(bad.read(), batches)


def test_a_table_that_cannot_be_read_fails_alone(lake):
    broken, _ = lake.fragmented("broken")
    lake.fragmented("sound")
    entry = broken.commit_path(1)
    whole = entry.read_text()
    entry.write_text(whole[:40])
    lake.switch_on(vacuum=OFF)
    result = lake.auto(expect=1)
    assert ran(result) == ["sound optimize"]
    [problem] = result["problems"]
    assert problem["scope"] == "prod.db.broken" and entry.name in problem["message"]
    assert skipped(lake.auto(), "measure") == {"broken": "backoff"}
    entry.write_text(whole)
    lake.wait(hours=0.1)
    assert ran(lake.auto()) == ["broken optimize"]


def test_a_catalog_that_cannot_be_reached_keeps_its_tables_history(lake):
    lake.fragmented()
    lake.switch_on()
    lake.auto()
    lake.warehouse.rename(lake.root / "elsewhere")
    [problem] = lake.auto(expect=1)["problems"]
    assert problem["scope"] == "prod" and "no warehouse folder" in problem["message"]
    assert lake.query("SELECT files, missing_since_ms FROM watched_tables") == [(1, None)]


def wait_for_two_heartbeats(lake):
    """Returns once the running job's process has looked at the queue again, and acted on it."""
    for _ in range(2):
        lake.query("UPDATE jobs SET phase = NULL")
        while not lake.query("SELECT 1 FROM jobs WHERE phase = 'rewriting'"):
            time.sleep(0.05)


def test_another_process_cancels_a_running_job(lake, faults):
    table, batches = lake.fragmented()
    lake.switch_on(vacuum=OFF)

    def cancel():
        lake.query("UPDATE jobs SET is_cancel_requested = 1")
        wait_for_two_heartbeats(lake)

    faults.before("finish").run(cancel)
    with table.unchanged():
        [job] = lake.auto(faults=faults)["jobs"]
    assert (job["state"], job["error"]["code"]) == ("cancelled", "interrupted")
    assert ran(lake.auto()) == []
    lake.wait(hours=3)
    assert ran(lake.auto()) == ["t optimize"]
    assert_same_rows(table.read(), batches)


def test_a_stop_leaves_the_work_for_the_next_pass(lake, faults):
    table, batches = lake.fragmented()
    lake.switch_on()
    faults.before("upload").terminate()
    lake.auto(faults=faults, expect=(0, 1))  # the jobs may outrun the signal
    assert lake.query("SELECT * FROM jobs WHERE state NOT IN ('queued', 'succeeded')") == []
    lake.auto()
    assert lake.query("SELECT state, attempts FROM jobs") == [("succeeded", 1)] * 2
    assert len(table.files()) == 1
    assert_same_rows(table.read(), batches)


def test_a_newer_state_database_is_refused(lake):
    table, _ = lake.fragmented()
    lake.auto()
    lake.query("PRAGMA user_version = 999")
    lake.switch_on()
    with table.unchanged():
        assert "schema version 999" in lake.auto(expect=3)["error"]["message"]
    assert lake.query("PRAGMA user_version") == [(999,)]
