"""`optimize` against Spark's rewrite_data_files, with position deletes in a tenth of the files."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from bench import spark
from bench.measure import take_turns
from bench.optimize import optimize
from bench.report import Figures, Report
from bench.scan import Digest, judge, scan
from bench.settings import TARGET_SIZE, Settings
from bench.tables import Iceberg
from bench.workloads import STREAM

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

MIN_SPEEDUP = 8
MAX_MEMORY_MB = 1024

WORKLOAD = replace(STREAM, name="stream-with-deletes")
# One row in a hundred, in every tenth file.
DELETED = (
    f"event_id % {10 * WORKLOAD.rows_per_file} < {WORKLOAD.rows_per_file} and event_id % 100 = 7"
)
REWRITE = f"""call system.rewrite_data_files(
    table => '{Iceberg.NAME}', options => map('target-file-size-bytes', '{TARGET_SIZE}'))"""


def delete_rows(jvm: "SparkSession", table: Iceberg) -> None:
    session = spark.attach(jvm, table)
    session.sql(f"alter table {table.NAME} set tblproperties ('write.delete.mode'='merge-on-read')")
    session.sql(f"delete from {table.NAME} where {DELETED}")


def run_spark(jvm: "SparkSession", table: Iceberg, expected: Digest) -> Figures:
    with table.fresh():
        figures = spark.time_statement(spark.attach(jvm, table), REWRITE)
        return figures | judge("Spark", table.live_files(), expected)


def race(settings: Settings) -> Report:
    with spark.start(settings) as jvm:
        with Iceberg(settings, WORKLOAD).fresh(amend=partial(delete_rows, jvm)) as table:
            expected = scan(table.live_files(), where=f"not ({DELETED})").digest
        contestants = {
            "lakepack": partial(optimize, table, expected),
            "spark": partial(run_spark, jvm, table, expected),
        }
        contestants["spark"]()  # warms the JVM
        report = take_turns(settings, contestants)
    ours, theirs = report.figures["lakepack"], report.figures["spark"]
    report.at_least("speed over Spark", theirs["seconds"] / ours["seconds"], MIN_SPEEDUP)
    report.at_most("memory in MB", ours["memory_mb"], MAX_MEMORY_MB)
    return report


BENCHMARKS = {"deletes": race}
