"""The driver of a standalone cluster, in a process of its own: pytest's may hold a local Spark."""

import importlib.util
import multiprocessing
import os
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from bench import standalone
from support.program import BINARY
from support.spark import JAVA_OPTIONS

QUICK_START = " ".join(option for option in JAVA_OPTIONS if not option.startswith("-Xms"))


class Driver:
    def __init__(self, cluster, process):
        self.cluster = cluster
        self.process = process

    def optimize(self, table, **options):
        """The result of `lakepack.spark.optimize`. A callable is called there for the table."""
        self.group = uuid.uuid4().hex
        return self.process.submit(_optimize, self.group, table, options).result()

    def last_tasks(self):
        """For each job of the last `optimize`: Spark's count of finished and of failed tasks."""
        return self.process.submit(_count_tasks, self.group).result()

    def executors_have_package(self):
        return self.process.submit(_executors_have_package).result()


@contextmanager
def driving(cluster, env):
    """`env` is the driver's whole environment."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(_start, cluster.settings, env).result()
        try:
            yield Driver(cluster, process)
        finally:
            process.submit(_stop).result()


def load_iceberg(catalog, name, **settings):
    """For the driver to call, since a pyiceberg table cannot be pickled."""
    from pyiceberg.catalog.sql import SqlCatalog

    return SqlCatalog(catalog, **settings).load_table(name)


def _session():
    from pyspark.sql import SparkSession

    return SparkSession.active()


def _start(settings, env):
    from pyspark.sql import SparkSession

    os.environ.clear()
    os.environ |= env | standalone.driver_environment() | {"LAKEPACK_BINARY": str(BINARY)}
    own = {
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
        "spark.executor.memory": "512m",
        "spark.task.maxFailures": "2",
    }
    SparkSession.builder.config(map=settings | own).getOrCreate()


def _stop():
    _session().stop()


def _optimize(group, table, options):
    import lakepack.spark

    _session().sparkContext.setJobGroup(group, "")
    return lakepack.spark.optimize(_session(), table() if callable(table) else table, **options)


def _count_tasks(group):
    context = _session().sparkContext
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker = context.statusTracker()
    jobs = map(tracker.getJobInfo, sorted(tracker.getJobIdsForGroup(group)))
    stages = (tracker.getStageInfo(job.stageIds[0]) for job in jobs)
    return [(stage.numCompletedTasks, stage.numFailedTasks) for stage in stages]


def _executors_have_package():
    slots = _session().sparkContext.parallelize(range(standalone.WORKERS), standalone.WORKERS)
    return any(slots.map(lambda _: importlib.util.find_spec("lakepack") is not None).collect())
