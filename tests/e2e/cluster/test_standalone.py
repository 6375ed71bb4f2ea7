"""`lakepack.spark.optimize` on a master and two workers, with the tables on MinIO."""

import json
import os
import signal
import threading
from functools import partial
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from bench import standalone
from e2e.s3.helpers import FORMATS, DeltaInBucket, IcebergInBucket, rows
from lakepack import ConflictError, FailedError, RefusedError
from support.program import Lakepack
from support.proxy import FaultProxy
from support.rows import assert_same_rows
from support.spark_driver import driving, load_iceberg

pytestmark = pytest.mark.slow

PARTS = "abcd"
OUTPUT = r"\.parquet"
ZORDER = {"zorder": "id,blob", "target_size": "32KB"}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """No process of the cluster has the store's address or keys, except through the call."""
    folder = tmp_path_factory.mktemp("cluster")
    env = Lakepack(folder).env | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    with standalone.running(folder, env) as cluster, driving(cluster, env) as driver:
        assert not driver.executors_have_package()
        yield driver


@pytest.fixture
def proxy(s3):
    with FaultProxy(s3.endpoint) as running:
        yield running


@pytest.fixture
def optimize(driver, s3, proxy):
    """The driver gets the table as its library's object, which reaches MinIO through the proxy."""

    def run(table, **options):
        if isinstance(table, DeltaInBucket):
            access = s3.env | {"AWS_ENDPOINT_URL": proxy.url}
            load = partial(deltalake.DeltaTable, table.location, storage_options=access)
            return driver.optimize(load, commit_safety="conditional", **options)
        access = s3.settings | {"s3.endpoint": proxy.url}
        load = partial(load_iceberg, "lake", f"db.{table.name}", uri=table.uri, **access)
        return driver.optimize(load, **options)

    return run


def partitioned(table):
    def batch(first):
        return pa.concat_tables(rows(first, first + 100, part=part) for part in PARTS)

    return table.create(["part"]).fill(map(batch, range(5)))


def unordered(table):
    return table.create().fill(rows(*range(n, 4000, 4), blob_size=64) for n in range(4))


def kill_an_executor_that_has_written(cluster, proxy):
    """Once an output is stored, and before its task hears so. The list gets what that task ran."""
    binaries = []
    lock = threading.Lock()

    def binaries_below(process_id):
        for child in standalone.children(process_id):
            program = Path(f"/proc/{child}/exe").resolve()
            yield from [program] if program.name == "lakepack" else binaries_below(child)

    def store_and_kill(request):
        reply = proxy.forward(request)
        with lock:
            for executor in cluster.executor_ids():
                if not binaries and (found := list(binaries_below(executor))):
                    os.kill(executor, signal.SIGKILL)
                    binaries.extend(found)
        return reply

    proxy.on("PUT", OUTPUT, times=None).run(store_and_kill)
    return binaries


def statuses(result):
    return [task.status for task in result.tasks]


@pytest.mark.parametrize(
    ("kind", "fill", "options", "kills"),
    [
        ("delta", partitioned, {}, False),
        ("iceberg", partitioned, {}, True),
        ("delta", unordered, ZORDER, True),
        ("iceberg", unordered, ZORDER, False),
    ],
    ids=["delta-compaction", "iceberg-compaction-killed", "delta-zorder-killed", "iceberg-zorder"],
)
def test_the_rows_are_those_of_a_local_run(
    lakepack, s3, tmp_path, driver, proxy, optimize, kind, fill, options, kills
):
    table, twin = (fill(FORMATS[kind](s3, tmp_path, name=name)) for name in ("spread", "local"))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    local = lakepack("optimize", twin, *flags, env=s3.env)
    binaries = kill_an_executor_that_has_written(driver.cluster, proxy) if kills else []

    result = optimize(table, task_size="100KB", verify=True, **options)

    assert_same_rows(table.read(), twin.read())
    table.assert_intact()
    assert set(statuses(result)) == {"committed"} and len(result.tasks) > 2
    assert (result.commit_count, result.files_added) == (1, table.file_count())
    assert result.files_removed == local["files_removed"]
    assert result.rows_written == local["rows_written"]
    [(finished, failed)] = driver.last_tasks()
    assert (finished, failed > 0) == (2, kills)
    assert bool(binaries) == kills
    assert all(binary.is_relative_to(driver.cluster.folder) for binary in binaries)
    if options:
        matching = lakepack("files", table, "--where", "id = 7", env=s3.env)["file_count"]
        assert matching <= 0.6 * result.files_added
    else:
        assert result.files_added == len(PARTS)


def test_each_batch_is_a_commit(s3, tmp_path, driver, optimize):
    table = partitioned(IcebergInBucket(s3, tmp_path))
    result = optimize(table, batch_size=3, executors_use_catalog=True)
    assert driver.last_tasks() == [(2, 0), (1, 0)]
    assert (result.commit_count, result.files_removed, result.files_added) == (2, 20, 4)
    assert statuses(result) == ["committed"] * 4 and result.version_after == table.version()
    table.assert_intact()

    assert not optimize(table).changed
    assert driver.last_tasks() == []


def test_a_failure_names_its_cause_and_keeps_earlier_batches(s3, tmp_path, driver):
    table = partitioned(DeltaInBucket(s3, tmp_path))
    key = next(key for key in table.objects() if "part=d" in key)
    content = s3.get(table.bucket, key)
    s3.put(table.bucket, key, content[:-4] + b"PARE")
    optimize = partial(driver.optimize, table.location, commit_safety="conditional")
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"storage": s3.settings}))

    with pytest.raises(RefusedError, match=r"^on an executor, .*encrypted .*part=d.*parquet$"):
        optimize(storage=s3.settings, where="part = 'd'")
    with pytest.raises(FailedError, match=r"encrypted .* before that stands") as failure:
        optimize(config=config, batch_size=3)

    assert statuses(failure.value.result) == ["committed"] * 3 + ["pending"]
    s3.put(table.bucket, key, content)
    assert table.file_count() == 3 + 5
    table.assert_intact()


def test_a_batch_that_is_lost_to_a_writer_does_not_stop_the_rest(s3, tmp_path, proxy, optimize):
    table = partitioned(DeltaInBucket(s3, tmp_path))

    def delete_during_the_rewrite(part, row):
        def action(request):
            table.open().delete(f"part = '{part}' and id = {row}")
            return proxy.forward(request)

        proxy.on("PUT", f"part={part}/.*{OUTPUT}").run(action)

    delete_during_the_rewrite("a", 0)
    result = optimize(table, batch_size=1, where="part < 'c'")
    assert statuses(result) == ["conflict", "committed"] and result.conflict_count == 1

    delete_during_the_rewrite("c", 0)
    with pytest.raises(ConflictError, match="no longer in the table"):
        optimize(table, where="part = 'c'")
    deleted = (pc.field("id") == 0) & pc.field("part").isin(["a", "c"])
    assert_same_rows(table.read(), pa.concat_tables(table.written).filter(~deleted))
