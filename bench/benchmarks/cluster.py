"""`lakepack.spark.optimize` against rewrite_data_files, on one standalone cluster and MinIO."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from bench import minio, spark, standalone
from bench.measure import take_turns
from bench.report import Figures, Report
from bench.scan import Digest, judge, scan
from bench.settings import TARGET_SIZE, Settings
from bench.tables import Iceberg
from bench.workloads import STREAM

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

MIN_SPEEDUP = 5
# Spark takes two turns at the least, and this many files keep them within minutes.
WORKLOAD = replace(STREAM, name="cluster", files=3_000)

PACKAGE = Path(__file__).resolve().parents[2] / "python"
S3_JARS = spark.JARS.parent / "servers" / "spark-s3"
REWRITE = f"""call {Iceberg.CATALOG}.system.rewrite_data_files(
    table => '{Iceberg.NAME}', options => map('target-file-size-bytes', '{TARGET_SIZE}'))"""


@contextmanager
def session_on(cluster: standalone.Cluster, table: minio.RemoteIceberg) -> Iterator["SparkSession"]:
    from pyspark.sql import SparkSession

    catalog = f"spark.sql.catalog.{Iceberg.CATALOG}"
    class_path = f"{spark.JARS}/*:{S3_JARS}/*"
    settings: dict[str, Any] = {
        "spark.driver.memory": "2g",
        "spark.executor.memory": "3g",
        "spark.driver.extraClassPath": class_path,
        "spark.executor.extraClassPath": class_path,
        "spark.sql.extensions": spark.ICEBERG_EXTENSIONS,
        "spark.sql.iceberg.compression-level": "1",
        catalog: "org.apache.iceberg.spark.SparkCatalog",
        f"{catalog}.type": "jdbc",
        f"{catalog}.uri": f"jdbc:sqlite:{table.scratch}/catalog.db",
        f"{catalog}.warehouse": f"s3://{table.bucket}",
        f"{catalog}.cache-enabled": "false",
        f"{catalog}.io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        f"{catalog}.s3.endpoint": table.endpoint,
        f"{catalog}.s3.path-style-access": "true",
    }
    session = SparkSession.builder.config(map={**cluster.settings, **settings}).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


def turn(
    name: str, work: Callable[[], object], table: minio.RemoteIceberg, expected: Digest
) -> Figures:
    start = time.perf_counter()
    work()
    figures = {"seconds": time.perf_counter() - start}
    with table.downloaded() as files:
        figures |= judge(name, files, expected)
    if figures["files"] > WORKLOAD.days * (1 + figures["output_mb"] * 2**20 / TARGET_SIZE):
        raise SystemExit(f"{name} left the table uncompacted")
    table.restore()
    return figures


def race_on(session: "SparkSession", table: minio.RemoteIceberg) -> Report:
    with patch.object(sys, "path", [str(PACKAGE), *sys.path]):
        from lakepack.spark import optimize

    with table.downloaded() as inputs:
        expected = scan(inputs).digest
    works: dict[str, Callable[[], object]] = {
        # Like its peer, it leaves the manifests alone.
        "lakepack": lambda: optimize(session, Iceberg.NAME, catalog=table.uri, only="data"),
        "spark": lambda: session.sql(REWRITE).collect(),
    }
    for work in works.values():  # warms the JVMs
        work()
        table.restore()
    turns = {name: partial(turn, name, work, table, expected) for name, work in works.items()}
    return take_turns(table.settings, turns)


def race(settings: Settings) -> Report:
    if not any(S3_JARS.glob("*.jar")):
        raise SystemExit("Spark's S3 client is not installed: run scripts/install servers")
    with minio.serving(settings.data / "minio") as port:
        table = minio.RemoteIceberg(settings, WORKLOAD, port)
        env = minio.environment(table.endpoint) | standalone.driver_environment()
        env |= {
            "LAKEPACK_BINARY": str(settings.lakepack),
            "LAKEPACK_STATE": str(settings.data / "state"),
        }
        with (
            patch.dict(os.environ, env),
            standalone.running(table.scratch / "cluster", os.environ) as cluster,
            session_on(cluster, table) as session,
        ):
            report = race_on(session, table)
    speed = report.figures["spark"]["seconds"] / report.figures["lakepack"]["seconds"]
    report.at_least("speed over rewrite_data_files", speed, MIN_SPEEDUP)
    return report


BENCHMARKS = {"cluster": race}
