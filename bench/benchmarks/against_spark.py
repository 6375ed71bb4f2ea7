"""`optimize` against Spark's rewrite_data_files, with and without position deletes."""

from functools import partial

from bench import spark
from bench.measure import take_turns
from bench.optimize import optimize
from bench.report import Figures, Report
from bench.scan import judge, scan
from bench.settings import TARGET_SIZE, Settings
from bench.tables import Iceberg, Table
from bench.workloads import STREAM

MAX_MEMORY_MB = 1024

MERGE_ON_READ = "'write.delete.mode'='merge-on-read'"
# One row in a hundred, in every tenth file.
DELETED = f"event_id % {10 * STREAM.rows_per_file} < {STREAM.rows_per_file} and event_id % 100 = 7"
REWRITE = f"""call system.rewrite_data_files(
    table => '{Iceberg.NAME}', options => map('target-file-size-bytes', '{TARGET_SIZE}'))"""


def race(has_deletes: bool, min_speedup: float, settings: Settings) -> Report:
    table = Iceberg(settings, STREAM)
    with spark.start(settings) as jvm:

        def with_deletes(_: Table) -> None:
            session = spark.attach(jvm, table)
            session.sql(f"alter table {table.NAME} set tblproperties ({MERGE_ON_READ})")
            session.sql(f"delete from {table.NAME} where {DELETED}")

        amend = with_deletes if has_deletes else None

        def run_spark() -> Figures:
            with table.fresh(amend):
                figures = spark.time_statement(spark.attach(jvm, table), REWRITE)
                return figures | judge("Spark", table.live_files(), expected)

        with table.fresh(amend):
            expected = scan(table.live_files(), f"not ({DELETED})" if amend else "true").digest
        run_spark()  # warms the JVM
        ours = partial(optimize, table, expected, amend=amend)
        report = take_turns(settings, {"lakepack": ours, "spark": run_spark})
    figures = report.figures
    speed = figures["spark"]["seconds"] / figures["lakepack"]["seconds"]
    report.at_least("speed over Spark", speed, min_speedup)
    report.at_most("memory in MB", figures["lakepack"]["memory_mb"], MAX_MEMORY_MB)
    return report


BENCHMARKS = {"stream-spark": partial(race, False, 25), "deletes": partial(race, True, 8)}
