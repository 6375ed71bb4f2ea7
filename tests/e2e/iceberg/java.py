"""Iceberg's Java library, in Spark's JVM, for what Spark's SQL cannot say."""

import json
from collections import Counter

import pyarrow.parquet as pq


class JavaTable:
    """A version-hint table."""

    def __init__(self, spark, table):
        self.jvm = spark.session._jvm
        self.gateway = spark.session.sparkContext._gateway
        self.iceberg = self.jvm.org.apache.iceberg
        self.tables = self.iceberg.hadoop.HadoopTables()
        self.location = str(table.path)

    def load(self):
        return self.tables.load(self.location)

    def create(self, fields, properties):
        """`fields` maps names to Iceberg's types, as its JSON spells them."""
        members = [
            {"id": number, "name": name, "required": False, "type": kind}
            for number, (name, kind) in enumerate(fields.items(), start=1)
        ]
        schema = self.iceberg.SchemaParser.fromJson(
            json.dumps({"type": "struct", "fields": members})
        )
        spec = self.iceberg.PartitionSpec.unpartitioned()
        self.tables.create(schema, spec, properties, self.location)
        return self

    def add_column(self, name, kind, default, parent=None):
        """`default` is converted as a literal of a filter would be."""
        iceberg_type = self.iceberg.types.Types.fromPrimitiveString(kind)
        literal = self.iceberg.expressions.Expressions.lit(default).to(iceberg_type)
        self.load().updateSchema().addColumn(parent, name, iceberg_type, None, literal).commit()

    def append_file(self, path, partition=None):
        """Commits a Parquet file with the metrics that Java takes from its footer."""
        table = self.load()
        source = table.io().newInputFile(str(path))
        config = self.iceberg.MetricsConfig.forTable(table)
        builder = self.iceberg.DataFiles.builder(table.spec()).withInputFile(source)
        builder.withMetrics(self.iceberg.parquet.ParquetUtil.fileMetrics(source, config))
        if partition:
            builder.withPartition(self._partition(table, partition))
        table.newFastAppend().appendFile(builder.build()).commit()

    def delete_by_keys(self, path, field_ids, partition=None):
        """Commits a Parquet file of keys as an equality delete."""
        table = self.load()
        ids = self.gateway.new_array(self.jvm.int, len(field_ids))
        for place, field_id in enumerate(field_ids):
            ids[place] = field_id
        builder = self.iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(ids)
        builder.withInputFile(table.io().newInputFile(str(path)))
        builder.withRecordCount(pq.read_metadata(path).num_rows)
        if partition:
            builder.withPartition(self._partition(table, partition))
        table.newRowDelta().addDeletes(builder.build()).commit()

    def _partition(self, table, values):
        record = self.iceberg.data.GenericRecord.create(table.spec().partitionType())
        for place, value in enumerate(values):
            record.set(place, value)
        return record

    def read(self, where=None):
        """The rows as Java's generic reader prints them. `where` is (operator, column, value)."""
        scan = self.iceberg.data.IcebergGenerics.read(self.load())
        if where:
            scan = scan.where(getattr(self.iceberg.expressions.Expressions, where[0])(*where[1:]))
        records = scan.build()
        try:
            iterator, found = records.iterator(), Counter()
            while iterator.hasNext():
                found[iterator.next().toString()] += 1
            return found
        finally:
            records.close()
