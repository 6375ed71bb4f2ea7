"""Errors, warnings, progress and interruption."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest

import lakepack
from support.catalogs import SCHEMA, batches
from support.program import PROJECT
from support.proxy import FaultProxy
from support.rows import assert_same_rows
from support.server import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.slow

OPTIMIZE = "import lakepack, sys; lakepack.optimize(sys.argv[1], commit_safety='conditional')"
COMMIT = r"_delta_log/\d+\.json"
PACKAGE = {"PYTHONPATH": str(PROJECT / "python")}


class RemoteTable:
    """A Delta table of six files, which lakepack reaches through a proxy."""

    def __init__(self, s3, proxy):
        self.s3, self.proxy, self.bucket = s3, proxy, s3.new_bucket()
        self.location = f"s3://{self.bucket}/orders"
        for rows in batches(6):
            deltalake.write_deltalake(self.location, rows, mode="append", storage_options=s3.env)

    def open(self):
        return deltalake.DeltaTable(self.location, storage_options=self.s3.env)

    def objects(self):
        return self.s3.objects(self.bucket)

    def hold(self, method, released, arrived=lambda: None):
        """Requests for data files are carried out, and answered once `released` is set."""

        def action(request):
            reply = self.proxy.forward(request)
            arrived()
            released.wait(PATIENCE_SECONDS)
            return reply

        self.proxy.on(method, r"\.parquet").run(action)

    def optimize(self, **options):
        storage = {"s3.endpoint": self.proxy.url, "s3.max-attempts": "1"}
        return lakepack.optimize(
            self.location, commit_safety="conditional", storage=storage, **options
        )


@pytest.fixture
def remote(s3):
    with FaultProxy(s3.endpoint) as proxy:
        yield RemoteTable(s3, proxy)


def children_of(pid):
    listed = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [int(child) for children in listed for child in children.split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


@contextmanager
def held_in_upload(remote):
    """A Python program, and its binary, which waits for an upload until the block ends."""
    arrived, released = threading.Event(), threading.Event()
    remote.hold("PUT", released, arrived.set)
    with subprocess.Popen(
        [sys.executable, "-c", OPTIMIZE, remote.location],
        env=os.environ | PACKAGE | {"AWS_ENDPOINT_URL": remote.proxy.url},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as program:
        try:
            assert arrived.wait(PATIENCE_SECONDS)
            (binary,) = children_of(program.pid)
            yield program, binary
        finally:
            released.set()
            program.kill()


@pytest.mark.parametrize(
    ("call", "error", "exit_code", "code", "message"),
    [
        (lambda t: lakepack.describe(t / "absent"), "FailedError", 1, "not_found", "absent"),
        (lambda t: lakepack.optimize(t, verfy=True), "UsageError", 2, "usage", "'--verify'"),
        (lambda t: lakepack.optimize(t, sort=[]), "UsageError", 2, "usage", "value is empty"),
        (
            lambda t: lakepack.vacuum(t, retain="1h", yes=True),
            "RefusedError",
            3,
            "refused",
            "force",
        ),
        (
            lambda t: lakepack.restore(t, version=0, yes=False),
            "UsageError",
            2,
            "usage",
            "--yes",
        ),
    ],
)
def test_an_exit_code_is_an_exception(fragmented, call, error, exit_code, code, message):
    table = fragmented()
    with table.unchanged(), pytest.raises(lakepack.LakepackError, match=message) as caught:
        call(table.path)
    copy = pickle.loads(pickle.dumps(caught.value))  # as process pools pass it on
    assert type(copy) is getattr(lakepack, error)
    assert (copy.exit_code, copy.code, copy.result.error.message) == (exit_code, code, str(copy))


def test_a_lost_race_is_a_conflict(fragmented):
    table = fragmented()
    plan = lakepack.plan(table.path)
    results = lakepack.work(plan.tasks).results
    table.open().delete("id < 5")
    with pytest.raises(lakepack.ConflictError) as caught:
        lakepack.commit(plan, results)
    assert (caught.value.exit_code, caught.value.result.conflict_count) == (4, 1)
    assert table.read().num_rows == 55


def test_a_lost_commit_has_an_unknown_outcome(remote):
    remote.proxy.on("PUT", COMMIT, times=None).reset()
    with pytest.raises(lakepack.OutcomeUnknownError) as caught:
        remote.optimize()
    assert (caught.value.exit_code, caught.value.code) == (5, "outcome_unknown")
    assert_same_rows(pa.table(remote.open().scan()), batches(6))


def test_a_killed_binary_has_an_unknown_outcome(remote):
    with held_in_upload(remote) as (program, binary):
        os.kill(binary, signal.SIGKILL)
        assert "OutcomeUnknownError: lakepack ended with signal 9" in program.communicate()[1]


def test_a_missing_binary_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("LAKEPACK_BINARY", str(tmp_path / "absent"))
    with pytest.raises(FileNotFoundError, match=f"no lakepack binary at {tmp_path}/absent"):
        lakepack.version()


def test_warnings_point_at_the_caller(new_table):
    table = new_table("delta").create(SCHEMA, partition_by=["id"])
    table.append(batches(1)[0])
    with pytest.warns(lakepack.LakepackWarning, match="no partition matches id = -1") as caught:
        result = lakepack.optimize(table.path, where="id = -1")
    assert [str(warning.message) for warning in caught] == result.warnings
    assert caught[0].filename == __file__


def test_progress_is_reported_while_the_command_runs(remote):
    seen, rewriting = [], threading.Event()

    def note(progress):
        seen.append(progress)
        if progress.phase == "rewriting":
            rewriting.set()

    remote.hold("PUT", rewriting)
    result = remote.optimize(progress=note)
    last = [progress for progress in seen if progress.phase == "rewriting"][-1]
    assert last.bytes_done <= last.bytes_total == result.bytes_removed


def test_an_error_in_the_callback_stops_the_command(remote):
    arrived, released, before = threading.Event(), threading.Event(), remote.objects()
    remote.hold("PUT", released, arrived.set)
    with pytest.raises(ZeroDivisionError):
        remote.optimize(progress=lambda _: arrived.wait(PATIENCE_SECONDS) / 0)
    released.set()
    assert remote.objects() == before


def test_ctrl_c_is_raised_once_the_command_has_cleaned_up(remote):
    before = remote.objects()
    with held_in_upload(remote) as (program, binary):
        os.killpg(program.pid, signal.SIGINT)  # as a terminal does
        assert program.communicate()[1].strip().endswith("KeyboardInterrupt")
        assert has_ended(binary) and remote.objects() == before


def test_the_command_does_not_outlive_python(remote):
    before = remote.objects()
    with held_in_upload(remote) as (program, binary):
        program.kill()
        wait_until(lambda: has_ended(binary))
    assert remote.objects() == before
