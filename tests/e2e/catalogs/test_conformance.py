"""What every catalog must do, against its real server."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from pyiceberg.exceptions import CommitFailedException, ValidationException

from support.catalogs import COMMIT_MARKS, batch, batches, only
from support.relay import Relay
from support.rows import assert_same_rows
from support.servers import free_port

pytestmark = pytest.mark.slow
served = only(*COMMIT_MARKS)
EXPIRE_ALL = ["--retain", "0s", "--force", "--yes"]


def test_every_kind_of_commit_is_read_back(lakepack, lake):
    name = lake.create()
    first = lake.open().current_snapshot().snapshot_id
    assert lakepack("describe", f"lake.{name}", lake)["file_count"] == 6
    lakepack("optimize", name, lake, "--verify")
    assert lake.file_count() == 1
    assert_same_rows(lake.read(), batches(6))

    lakepack("restore", name, lake, "--version", first, "--yes")
    assert lake.file_count() == 6
    lakepack("layout", name, lake, "--add-partition", "bucket(2, id)")
    assert [str(field.transform) for field in lake.open().spec().fields] == ["bucket[2]"]
    lakepack("layout", name, lake, "--cluster-by", "name")
    lakepack("optimize", name, lake, "--migrate")
    lakepack("vacuum", name, lake, *EXPIRE_ALL)
    assert len(lake.open().snapshots()) == 1
    assert sum(path.suffix == ".parquet" for path in lake.stored_files()) == 2
    assert_same_rows(lake.read(), batches(6))


def test_a_drain_stamps_both_tables(lakepack, lake, faults):
    staging, name = lake.create("staging", [batch(1)]), lake.create(rows=[batch(0)])
    faults.before("create", r"/t/metadata/snap-").run(
        lambda: lakepack("drain", staging, name, lake)
    )
    assert not lakepack("drain", staging, name, lake, faults=faults)["changed"]
    assert_same_rows(lake.read(), batches(2))
    assert lake.file_count("staging") == 0
    assert (
        lake.open("staging").properties["lakepack.drain.emptied"] in lake.open().properties.values()
    )


def test_tables_are_listed_and_a_missing_one_is_answered_with_them(lakepack, lake):
    names = [lake.create(table, batches(1)) for table in ("items", "orders", "refunds")]
    assert [t["table"] for t in lakepack("describe", lake.name("*"), lake)["tables"]] == names
    said = lakepack("describe", lake.name("ordres"), lake, expect=1)["error"]["message"]
    assert f"no table {lake.name('ordres')}" in said and f"did you mean {names[1]}?" in said
    assert lakepack("describe", "nowhere.t", lake, expect=1)["error"]["code"] == "not_found"


def test_an_append_just_before_the_commit_survives(lakepack, lake, faults):
    name = lake.create()
    faults.after("create", r"/snap-.*\.avro$").run(lambda: lake.open().append(batch(6)))
    lakepack("optimize", name, lake, faults=faults)
    assert lake.file_count() == 2
    assert_same_rows(lake.read(), batches(7))


@only("postgres", "rest", "glue")
def test_an_append_while_the_commit_travels_survives(lakepack, lake):
    name = lake.create()
    with Relay(
        lake.port, COMMIT_MARKS[lake.kind], lambda _: not lake.open().append(batch(6))
    ) as relay:
        lakepack("optimize", name, lake.config(relay.port))
    assert lake.file_count() == 2
    assert_same_rows(lake.read(), batches(7))


@served
def test_a_commit_whose_reply_is_lost_is_found(lakepack, lake):
    name = lake.create()
    with Relay(lake.port, COMMIT_MARKS[lake.kind], Relay.land) as relay:
        lakepack("optimize", name, lake.config(relay.port))
    assert lake.file_count() == 1 and len(lake.open().snapshots()) == 2
    lake.open().append(batch(6))  # no lock is left
    assert_same_rows(lake.read(), batches(7))


@served
def test_a_commit_that_lands_after_we_gave_up_has_all_its_files(lakepack, lake):
    name = lake.create()
    with Relay(lake.port, COMMIT_MARKS[lake.kind], lambda _: None) as relay:
        result = lakepack("optimize", name, lake.config(relay.port), expect=5)
        assert result["error"]["code"] == "outcome_unknown" and lake.file_count() == 6
        relay.land()
    assert lake.file_count() == 1
    assert_same_rows(lake.read(), batches(6))


@only("postgres", "rest")
def test_a_commit_that_stalls_past_the_timeout_has_all_its_files(lakepack, lake):
    name, stored, gave_up = lake.create(), set(), threading.Event()
    timeout = {f"{'rest' if lake.kind == 'rest' else 'jdbc'}.request-timeout": "8"}

    def stall(_):
        stored.update(lake.stored_files())
        gave_up.wait()

    with Relay(lake.port, COMMIT_MARKS[lake.kind], stall) as relay:
        try:
            result = lakepack("optimize", name, lake.config(relay.port, **timeout), expect=5)
        finally:
            gave_up.set()
        assert result["error"]["code"] == "outcome_unknown" and lake.file_count() == 6
        assert lake.stored_files() == stored
        assert_same_rows(lake.read(), batches(6))
        relay.land()
    lake.assert_compacted()


@served
def test_an_unreachable_server_is_named_with_its_setting(lakepack, lake):
    port = free_port()
    said = lakepack("describe", lake.name(), lake.config(port), expect=1)["error"]["message"]
    assert str(port) in said and ("glue.endpoint" if lake.kind == "glue" else "uri") in said


@served
def test_the_uri_alone_finds_the_catalog(lakepack, lake):
    name = lake.create(rows=batches(1))
    uri = lake.settings().get("uri", "glue://")
    env = {"AWS_ENDPOINT_URL_GLUE": f"http://127.0.0.1:{lake.port}"}
    assert lakepack("describe", name, "--catalog", uri, env=env)["row_count"] == 10


def test_eight_writers_lose_nothing_to_optimize_and_vacuum(lakepack, lake):
    name = lake.create()
    numbers = itertools.count(6)
    acknowledged = batches(6)

    def write(catalog):
        for rows in (batch(next(numbers)), batch(next(numbers))):
            while True:
                # Vacuum may expire the snapshot that the writer is reading.
                with suppress(CommitFailedException, ValidationException, FileNotFoundError):
                    catalog.load_table(name).append(rows)
                    acknowledged.append(rows)
                    break
                time.sleep(0.05)

    compactions = 0
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, lake.connect()) for _ in range(8)]
        while compactions == 0 or not all(writer.done() for writer in writers):
            result = lakepack("optimize", name, lake, "--min-input-files", 2)
            compactions += result["files_after"] < result["files_before"]
            lakepack("vacuum", name, lake, *EXPIRE_ALL, "--keep-last", 3)
        for writer in writers:
            writer.result()
    assert len(acknowledged) == 6 + 16
    assert_same_rows(lake.read(), acknowledged)
    lakepack("check", name, lake)
