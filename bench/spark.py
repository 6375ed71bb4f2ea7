"""Spark as a peer: on loopback, with every core and its default optimisations."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bench.measure import time_work
from bench.report import Figures
from bench.settings import Settings
from bench.tables import Iceberg

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lakepack" / "jars"
ICEBERG_EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"


@contextmanager
def start(settings: Settings) -> Iterator["SparkSession"]:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = SparkSession.builder.config(
        map={
            "spark.master": "local[*]",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "6g",
            "spark.driver.extraClassPath": f"{JARS}/*",
            "spark.local.dir": str(settings.data / "spark"),
            "spark.log.level": "ERROR",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": str(settings.data / "spark-warehouse"),
            "spark.sql.extensions": ICEBERG_EXTENSIONS,
        }
    ).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


def attach(spark: "SparkSession", table: Iceberg) -> "SparkSession":
    """A new session in the same JVM, whose current catalog is the table's."""
    session = spark.newSession()
    catalog = f"spark.sql.catalog.{table.CATALOG}"
    session.conf.set(catalog, "org.apache.iceberg.spark.SparkCatalog")
    session.conf.set(f"{catalog}.type", "jdbc")
    session.conf.set(f"{catalog}.uri", f"jdbc:sqlite:{table.database}")
    session.conf.set(f"{catalog}.warehouse", str(table.root))
    session.conf.set("spark.sql.iceberg.compression-level", "1")
    session.sql(f"use {table.CATALOG}")
    return session


def time_statement(session: "SparkSession", statement: str) -> Figures:
    jvm = session._jvm
    assert jvm is not None
    return time_work(lambda: session.sql(statement).collect(), jvm.ProcessHandle.current().pid())
