"""Running one optimize on a Spark cluster. Scheduling, retries and progress are Spark's."""

import json
import time
from collections.abc import Iterator
from itertools import groupby
from typing import Any, Unpack

from pyspark.sql import SparkSession

from lakepack import _options
from lakepack._cluster import Executors, Task
from lakepack._errors import (
    ConflictError,
    FailedError,
    LakepackError,
    OutcomeUnknownError,
    UsageError,
)
from lakepack._process import private_file, run
from lakepack._results import Result
from lakepack._tables import Settings, Table

__all__ = ["optimize"]

TOTALS = ("files_removed", "files_added", "bytes_removed", "bytes_added", "rows_written")
MOST_KEPT_LISTED = 1000


def optimize(
    spark: SparkSession,
    table: Table,
    *,
    batch_size: int | None = None,
    executors_use_catalog: bool = False,
    **options: Unpack[_options.Plan],
) -> Result:
    """Plans on the driver, rewrites on the executors, and commits on the driver.

    It takes the options of `lakepack.plan`, and gives the result of `lakepack.commit`. With
    `batch_size` it commits after about that many tasks, so that a failure loses less work.
    With `executors_use_catalog` each task loads the table, for the credentials that come with it.
    """
    if batch_size is not None and batch_size < 1:
        raise UsageError("batch_size must be at least 1", "usage")
    context = spark.sparkContext
    started = time.monotonic()
    settings = Settings()
    if not options.get("task_size") and not options.get("workers"):
        options["workers"] = context.defaultParallelism
    plan = run("plan", options, table, settings=settings).to_dict()
    executors = Executors(context, plan, options, settings, executors_use_catalog)
    common = {
        key: value for key, value in options.items() if key in _options.Common.__annotations__
    }
    results: list[str] = []
    commits: list[dict[str, Any]] = []

    def commit(plan_path: str) -> None:
        flags = common | {"partial": len(results) < plan["task_count"]}
        stdin = "\n".join(results)
        try:
            done = run("commit", flags, words=[plan_path, "-"], stdin=stdin, settings=settings)
        except ConflictError as lost:
            # Losing some tasks is no failure, as long as others may be, or were, committed.
            if not lost.result or "tasks" not in lost.result:
                raise
            if not (flags["partial"] or _count_commits(commits)):
                raise
            done = lost.result
        commits.append(done.to_dict())

    try:
        with private_file(json.dumps(plan)) as plan_path:
            for batch in _batches(plan["tasks"], batch_size):
                if batch:
                    results += executors.run(batch)
                commit(plan_path)
    except LakepackError as error:
        if not _count_commits(commits):
            raise
        # The other kinds promise that nothing changed.
        kind = OutcomeUnknownError if isinstance(error, OutcomeUnknownError) else FailedError
        message = f"{error}; what was committed before that stands"
        raise kind(message, error.code, _add_up(plan, commits, started)) from error
    return _add_up(plan, commits, started)


def _batches(tasks: list[Task], size: int | None) -> Iterator[list[Task]]:
    """One at least. The ranges of a sort are committed together, so none ends among them."""
    batch: list[Task] = []
    for _, group in groupby(tasks, key=lambda task: task["group"]):
        if size and len(batch) >= size:
            yield batch
            batch = []
        batch += group
    yield batch


def _count_commits(commits: list[dict[str, Any]]) -> int:
    return sum(done["files_removed"] > 0 for done in commits)


def _add_up(plan: dict[str, Any], commits: list[dict[str, Any]], started: float) -> Result:
    """The last commit saw every result so far, but counts only what it committed itself."""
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
            "commit_count": _count_commits(commits),
            "conflict_count": sum(task["status"] == "conflict" for task in tasks),
            "tasks": tasks,
            "limited": plan["limited"],
            "skipped": plan["skipped"],
            "kept_count": plan["kept_count"] + last["kept_count"],
            "kept": (plan["kept"] + last["kept"])[:MOST_KEPT_LISTED],
            "warnings": [text for each in (plan, *commits) for text in each.get("warnings", ())],
            "seconds": round(time.monotonic() - started, 3),
        }
    )
