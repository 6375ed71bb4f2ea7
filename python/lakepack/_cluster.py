"""Spark's executors as the workers of a plan."""

import atexit
import hashlib
import json
import math
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext, cloudpickle

from lakepack import _executor
from lakepack._binary import find_binary
from lakepack._errors import FailedError, LakepackError, RefusedError, UsageError
from lakepack._process import config_text, flags_of, hide_catalog
from lakepack._tables import STORAGE_FAMILIES, Settings

Task = dict[str, Any]

# Small tasks share a Spark task, in which they overlap their requests; about this much at most.
BYTES_PER_SPARK_TASK = 1 << 30
FOR_EXECUTORS = ("threads", "memory", "spill_dir", "commit_safety")

cloudpickle.register_pickle_by_value(_executor)  # type: ignore[no-untyped-call]


class Executors:
    def __init__(
        self,
        context: SparkContext,
        plan: Mapping[str, Any],
        options: Mapping[str, Any],
        settings: Settings,
        use_catalog: bool,
    ) -> None:
        flags = {key: options.get(key) for key in FOR_EXECUTORS}
        if use_catalog:
            flags["catalog"] = plan["plan"]["catalog"] or options.get("catalog")
        else:
            settings = without_catalogs(settings, plan["location"])
        config = config_text(Settings(storage=settings.storage))
        if options.get("config"):
            config = Path(options["config"]).read_text(encoding="utf-8")
        variables = settings.variables() | hide_catalog(flags)
        binary = find_binary()
        self.context = context
        self.description = f"lakepack optimize {plan['location']}"
        self.archive = pack(binary)
        self.worker = _executor.Worker(
            version=_executor.version_of(binary),
            archive=self.archive.name,
            flags=flags_of(flags),
            config=config,
            variables=variables,
        )

    def run(self, tasks: list[Task]) -> list[str]:
        """One Spark job, which gives a line for each task."""
        context = self.context
        if not any(name.endswith(self.archive.name) for name in context.listArchives):
            context.addArchive(str(self.archive))
        shares = share_out(tasks, context.defaultParallelism)
        callers_description = context.getLocalProperty("spark.job.description")
        context.setJobDescription(self.description)
        try:
            return context.parallelize(shares, len(shares)).mapPartitions(self.worker).collect()
        except Py4JJavaError as error:
            raise explain(error) from error
        finally:
            context.setLocalProperty("spark.job.description", callers_description)  # type: ignore[arg-type]


def share_out(tasks: list[Task], cores: int) -> list[str]:
    """The input of each Spark task. The ranges of a sort count in full, so they seldom share."""

    def size_of(task: Task) -> int:
        return int(task["work"].get("input_bytes", 0))

    by_size = sorted(tasks, key=size_of, reverse=True)
    wanted = math.ceil(sum(map(size_of, tasks)) / BYTES_PER_SPARK_TASK)
    count = min(max(wanted, cores), len(tasks))
    return ["\n".join(map(json.dumps, by_size[first::count])) for first in range(count)]


def explain(error: Py4JJavaError) -> LakepackError:
    """A task commits nothing, so however it ended, the table has the rows it had."""
    said = str(error.java_exception.getMessage())
    failure = _executor.FAILURE.search(said)
    if not failure:
        return FailedError(f"Spark could not run the tasks: {said}", "io")
    message = f"on an executor, {failure[0]}"
    if int(failure[1]) == UsageError.exit_code:
        return UsageError(message, "usage")
    if int(failure[1]) == RefusedError.exit_code:
        return RefusedError(message, "refused")
    return FailedError(message, "io")


def without_catalogs(settings: Settings, location: str) -> Settings:
    """Keeps a catalog's storage settings, but neither its address nor its own credentials."""
    catalogs = {
        name: {key: value for key, value in held.items() if key.startswith(STORAGE_FAMILIES)}
        | {"type": "warehouse", "warehouse": location}
        for name, held in settings.catalog.items()
    }
    return Settings(catalogs, settings.storage)


@cache
def pack(binary: Path) -> Path:
    """The binary, with the libraries that a wheel keeps beside it, as an archive."""
    folder = Path(tempfile.mkdtemp(prefix="lakepack-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    archive = folder / f"lakepack-{hashlib.sha256(binary.read_bytes()).hexdigest()[:16]}.tar"
    bundle = binary.parent.parent
    with tarfile.open(archive, "w", dereference=True) as packed:
        packed.add(binary, "bin/lakepack")
        if bundle.name == "_native" and (bundle / "lib").is_dir():
            packed.add(bundle / "lib", "lib")
    return archive
