"""Tables that others write to all the while."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from pyiceberg.exceptions import CommitFailedException

from e2e.iceberg.samples import SCHEMA, batch, batches
from support.faults import Faults
from support.rows import assert_same_rows
from support.server import wait_until

PAUSE_SECONDS = 0.1


@contextmanager
def appending(table, rows):
    """Appends several times a second, adding to `rows`. Yields a wait for the next append."""
    stop = threading.Event()

    def write():
        while not stop.wait(PAUSE_SECONDS):
            with suppress(CommitFailedException):
                table.append(batch(len(rows)))
                rows.append(batch(len(rows)))

    def wait():
        # The first to be counted may have committed before the wait began.
        enough = len(rows) + 2
        wait_until(lambda: len(rows) >= enough)

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield wait
        finally:
            stop.set()
            writer.result()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["delta", "iceberg-sqlite"])
def test_a_long_run_beside_a_steady_writer_rewrites_nothing_twice(lakepack, new_table, kind):
    one_attempt = {"commit.retry.num-retries": "0"} if kind != "delta" else None
    table, rows = new_table(kind).create(SCHEMA, properties=one_attempt), batches(6)
    inputs = table.add_files(rows)
    compacting, tidying = Faults(), Faults()

    with appending(table, rows) as next_append:
        compacting.before(("upload", "finish"), times=None).run(next_append)
        tidying.before("create").run(next_append)
        for faults in (compacting, tidying):
            faults.before("create", table.commit_pattern).run(next_append)
        compacting.before("create", r"\.(avro|checkpoint\.parquet)$").run(next_append)
        assert lakepack("optimize", table, faults=compacting)["commit_count"] == 1
        if kind != "delta":
            next_append()
            result = lakepack("optimize", table, "--only", "manifests", faults=tidying)
            assert result["metadata"]["changed"]

    assert len(compacting.locations("upload")) == 1 and not tidying.locations("upload")
    assert not set(inputs) & set(table.paths())
    assert_same_rows(table.read(), rows)
