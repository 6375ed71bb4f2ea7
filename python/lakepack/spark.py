"""Running one optimize on a Spark cluster. Scheduling, retries and progress are Spark's."""

import atexit
import hashlib
import json
import math
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, Unpack
from weakref import WeakSet

from pyspark import SparkContext, cloudpickle
from pyspark.sql import SparkSession

from lakepack import _executor, _options
from lakepack._binary import find_binary
from lakepack._errors import ConflictError, FailedError
from lakepack._process import config_text, flags_of, private_file, run
from lakepack._results import Result
from lakepack._tables import Settings, Table

__all__ = ["optimize"]

Task = dict[str, Any]

# Small tasks share a Spark task, in which they overlap their requests; this much at most.
BYTES_PER_SPARK_TASK = 1 << 30
TOTALS = ("files_removed", "files_added", "bytes_removed", "bytes_added", "rows_written")
FOR_EXECUTORS = ("threads", "memory", "spill_dir", "commit_safety")

cloudpickle.register_pickle_by_value(_executor)  # type: ignore[no-untyped-call]
_supplied: WeakSet[SparkContext] = WeakSet()


def optimize(
    spark: SparkSession,
    table: Table,
    *,
    batch_size: int | None = None,
    executor_catalog: str | None = None,
    **options: Unpack[_options.Plan],
) -> Result:
    """Plans on the driver, rewrites on the executors, and commits on the driver.

    It takes the options of `lakepack.plan`, and gives the result of `lakepack.commit`. With
    `batch_size` it commits after about that many tasks, so that a failure loses less work.
    `executor_catalog` names a catalog from which executors get the credentials that it vends.
    """
    if batch_size is not None and batch_size < 1:
        raise ValueError("batch_size must be at least 1")
    settings = Settings()
    plan = run("plan", options, table, settings=settings).to_dict()
    common = {
        key: value for key, value in options.items() if key in _options.Common.__annotations__
    }
    worker = _make_worker(spark.sparkContext, common, settings, executor_catalog)

    results: list[str] = []
    commits: list[dict[str, Any]] = []
    with private_file(json.dumps(plan)) as plan_path:

        def commit(lines: list[str], partial: bool) -> dict[str, Any]:
            flags = common | {"partial": partial}
            words = [plan_path, "-"]
            stdin = "\n".join(lines)
            return run("commit", flags, words=words, stdin=stdin, settings=settings).to_dict()

        for batch in _batches(plan["tasks"], batch_size):
            lines = _run_batch(spark.sparkContext, worker, batch, plan["location"])
            results += lines
            if len(results) < len(plan["tasks"]):
                try:
                    commits.append(commit(lines, partial=True))
                except ConflictError:
                    continue  # the last commit reports it, with every other task
        commits.append(commit(results, partial=False))
    return _add_up(commits)


def _batches(tasks: list[Task], size: int | None) -> Iterator[list[Task]]:
    """The ranges of one sort are committed together, so no batch ends among them."""
    batch: list[Task] = []
    for _, group in groupby(tasks, key=lambda task: task["group"]):
        batch += group
        if size and len(batch) >= size:
            yield batch
            batch = []
    if batch:
        yield batch


def _run_batch(
    context: SparkContext, worker: _executor.Worker, tasks: list[Task], location: str
) -> list[str]:
    def size_of(task: Task) -> int:
        return int(task["work"].get("input_bytes", 0))

    by_size = sorted(tasks, key=size_of, reverse=True)
    wanted = math.ceil(sum(map(size_of, tasks)) / BYTES_PER_SPARK_TASK)
    count = min(max(wanted, context.defaultParallelism), len(tasks))
    shares = ["\n".join(map(json.dumps, by_size[first::count])) for first in range(count)]

    description = context.getLocalProperty("spark.job.description")
    context.setJobDescription(f"lakepack optimize {location}")
    try:
        return context.parallelize(shares, count).mapPartitions(worker).collect()
    except Exception as error:
        raise FailedError(f"Spark could not run the tasks: {error}", "io") from error
    finally:
        context.setLocalProperty("spark.job.description", description)  # type: ignore[arg-type]


def _make_worker(
    context: SparkContext, common: dict[str, Any], settings: Settings, catalog: str | None
) -> _executor.Worker:
    binary = find_binary()
    archive = _pack(binary)
    if context not in _supplied:
        context.addArchive(str(archive))
        _supplied.add(context)
    flags = {key: common.get(key) for key in FOR_EXECUTORS}
    # A pyiceberg table's storage settings are its catalog's, which executors need not reach.
    storage = {key: value for held in settings.catalog.values() for key, value in held.items()}
    config = config_text(Settings(settings.catalog, storage | settings.storage))
    if common.get("config"):
        config = Path(common["config"]).read_text(encoding="utf-8")
    version = _executor.version_of(binary)
    return _executor.Worker(version, archive.name, flags_of(flags | {"catalog": catalog}), config)


@cache
def _pack(binary: Path) -> Path:
    """The binary, with the libraries that a wheel keeps beside it, as an archive."""
    folder = Path(tempfile.mkdtemp(prefix="lakepack-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    archive = folder / f"lakepack-{hashlib.sha256(binary.read_bytes()).hexdigest()[:16]}.tar"
    libraries = binary.parent.parent / "lib"
    with tarfile.open(archive, "w", dereference=True) as packed:
        packed.add(binary, "bin/lakepack")
        if binary.parent.parent.name == "_native" and libraries.is_dir():
            packed.add(libraries, "lib")
    return archive


def _add_up(commits: list[dict[str, Any]]) -> Result:
    """The last commit saw every task, but counts only what it committed itself."""
    last = commits[-1]
    ours = {
        task["task"] for done in commits for task in done["tasks"] if task["status"] == "committed"
    }
    tasks = [
        task | {"status": "committed", "conflict": None} if task["task"] in ours else task
        for task in last["tasks"]
    ]
    return Result(
        last
        | {key: sum(done[key] for done in commits) for key in TOTALS}
        | {
            "command": "optimize",
            "changed": any(done["changed"] for done in commits),
            "version_before": commits[0]["version_before"],
            "commit_count": sum(done["files_removed"] > 0 for done in commits),
            "conflict_count": sum(task["status"] == "conflict" for task in tasks),
            "tasks": tasks,
        }
    )
