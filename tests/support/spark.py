"""One loopback Spark with Iceberg and Delta, tuned for tiny jobs."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lakepack"
JARS = CACHE / "jars"

# Nothing here runs long enough to repay the optimising compiler, generated code or parallelism.
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.default.parallelism": "1",
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "100",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions,"
    "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "1",
}
JAVA_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256m",
    "-XX:+UseSerialGC",
    "-Xms1g",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Duser.timezone=UTC",
]


class Spark:
    """In statements, `{name}` stands for the table passed as that keyword."""

    def __init__(self, scratch):
        from pyspark.sql import SparkSession

        jars = sorted(JARS.glob("*.jar"))
        assert jars, f"no jars in {JARS}: run `scripts/install spark`"
        os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        own_settings = {
            "spark.driver.extraClassPath": ":".join(map(str, jars)),
            "spark.driver.extraJavaOptions": " ".join(JAVA_OPTIONS),
            "spark.sql.warehouse.dir": str(scratch / "warehouse"),
            "spark.local.dir": str(scratch / "local"),
        }
        self.session = SparkSession.builder.config(map=SETTINGS | own_settings).getOrCreate()

    def name(self, table):
        """The table's name in Spark SQL."""
        if table.format == "delta":
            return f"delta.`{table.path}`"
        catalog = f"spark.sql.catalog.{table.catalog_name}"
        settings = {"cache-enabled": "false", "warehouse": str(table.path.parents[1])}
        if table.kind == "iceberg-sqlite":
            settings |= {"type": "jdbc", "uri": f"jdbc:sqlite:{table.database}"}
        else:
            settings |= {"type": "hadoop"}
        self.session.conf.set(catalog, "org.apache.iceberg.spark.SparkCatalog")
        for key, value in settings.items():
            self.session.conf.set(f"{catalog}.{key}", value)
        return f"{table.catalog_name}.`{table.path.parent.name}`.`{table.path.name}`"

    def sql(self, *statements, **tables):
        """Runs the statements in order, and returns the last one's DataFrame."""
        names = {f"{{{key}}}": self.name(table) for key, table in tables.items()}
        for statement in statements:
            text = statement
            for placeholder, name in names.items():
                text = text.replace(placeholder, name)
            frame = self.session.sql(text)
        return frame

    def query(self, statement, **tables):
        """A query's rows, as an Arrow table."""
        return self.sql(statement, **tables).toArrow()

    def create(self, table, columns, partition_by=(), properties=None):
        """Has Spark create a table that does not exist yet, and returns it."""
        table.root.mkdir(parents=True, exist_ok=True)
        statement = f"create table {{t}} ({columns}) using {table.format}"
        if partition_by:
            statement += f" partitioned by ({', '.join(partition_by)})"
        if properties:
            pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
            statement += f" tblproperties ({pairs})"
        self.sql(statement, t=table)
        return table

    def append(self, table, rows):
        """Appends an Arrow table through Spark's writer."""
        self.session.createDataFrame(rows).writeTo(self.name(table)).append()

    def read(self, table, where=None, version=None, columns="*"):
        as_of = "" if version is None else f"version as of {version}"
        return self.query(f"select {columns} from {{t}} {as_of} where {where or 'true'}", t=table)

    def read_parquet(self, *paths, where=None):
        """Bare files, through the vectorised reader."""
        return self.session.read.parquet(*map(str, paths)).where(where or "true").toArrow()

    def forget_tables(self):
        """Drops Delta's cached logs, as is needed after a table was restored or edited."""
        self.session._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()

    @contextmanager
    def settings(self, values):
        """Session settings that hold for the block."""
        for key, value in values.items():
            self.session.conf.set(key, value)
        try:
            yield
        finally:
            for key in values:
                if key in SETTINGS:
                    self.session.conf.set(key, SETTINGS[key])
                else:
                    self.session.conf.unset(key)

    def stop(self):
        self.session.stop()
