"""Files from many writers keep their values. Each is wrapped in a Delta table that fits it."""

import json
import shutil
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.parquet.compaction import read_file
from support.corpus import corpus_names
from support.rows import assert_same_rows

COPIES = 3
FAR_FUTURE = "int96_from_spark.parquet"
MAP_WITHOUT_VALUES = "my_map_no_v"  # which pyarrow reads as a list of its keys
DELTA_TYPES = {
    pa.bool_(): "boolean",
    pa.int8(): "byte",
    pa.int16(): "short",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.uint8(): "short",
    pa.uint16(): "integer",
    pa.uint32(): "long",
    pa.uint64(): "decimal(20,0)",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.binary(): "binary",
    pa.date32(): "date",
    pa.null(): "integer",
}


def delta_type(kind):
    if isinstance(kind, pa.BaseExtensionType):
        return "variant" if "variant" in kind.extension_name else delta_type(kind.storage_type)
    if pa.types.is_struct(kind):
        fields = [
            {"name": field.name, "type": delta_type(field.type), "nullable": True, "metadata": {}}
            for field in kind
        ]
        return {"type": "struct", "fields": fields}
    if pa.types.is_map(kind):
        key, value = delta_type(kind.key_type), delta_type(kind.item_type)
        return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
    if pa.types.is_list(kind):
        return {"type": "array", "elementType": delta_type(kind.value_type), "containsNull": True}
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_timestamp(kind):
        return "timestamp" if kind.tz else "timestamp_ntz"
    return "binary" if pa.types.is_fixed_size_binary(kind) else DELTA_TYPES[kind]


def wrap(table, source, schema):
    features = ["timestampNtz", "variantType", "variantShredding"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps(delta_type(pa.struct(schema))),
        "partitionColumns": [],
        "configuration": {"delta.enableVariantShredding": "true"},
    }
    table.commit(
        {"protocol": protocol | {"readerFeatures": features, "writerFeatures": features}},
        {"metaData": metadata},
    )
    table.register(*(shutil.copy(source, table.new_data_path()) for _ in range(COPIES)))
    return table


def table_rows(source):
    """The file's rows in types that a table can have."""
    rows = read_file(source)
    int96 = {leaf.path for leaf in pq.ParquetFile(source).schema if leaf.physical_type == "INT96"}
    for n, field in enumerate(rows.schema):
        column = rows[n].combine_chunks()
        if field.type == pa.float16():
            column = column.view(pa.binary(2))
        elif field.name in int96:
            column = column.cast(pa.timestamp("us", "UTC"))
        elif field.name == MAP_WITHOUT_VALUES:
            values = pa.nulls(len(column.values), pa.int32())
            column = pa.MapArray.from_arrays(column.offsets, column.values, values)
        rows = rows.set_column(n, field.name, column)
    return rows


@pytest.mark.parametrize(
    "name", [name for name in corpus_names("parquet", "**/*.parquet") if name != FAR_FUTURE]
)
def test_a_public_file_keeps_its_values(corpus, new_table, compact, name):
    source = corpus / "parquet" / name
    rows = table_rows(source)
    outputs = compact(wrap(new_table("delta"), source, rows.schema), "--verify")
    assert_same_rows(outputs.rows(), [rows] * COPIES)


def test_spark_judges_the_file_that_pyarrow_misreads(corpus, spark, new_table, compact):
    source = corpus / "parquet" / FAR_FUTURE
    outputs = compact(wrap(new_table("delta"), source, table_rows(source).schema), "--verify")
    assert_same_rows(spark.read_parquet(*outputs.paths), [spark.read_parquet(source)] * COPIES)
