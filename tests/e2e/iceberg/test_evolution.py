"""Files written under earlier schemas, or by programs that knew nothing of Iceberg."""

import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.types import DecimalType, DoubleType, LongType

from e2e.iceberg import layout
from e2e.iceberg.samples import SCHEMA, batch, batches
from e2e.table.promises import assert_earlier_versions_read, assert_reads, optimize_as_previewed
from support.rows import assert_same_rows


def test_nested_values_follow_their_field_ids(lakepack, new_table):
    def append(**point):
        table.append(pa.Table.from_pylist([{"point": point}]))

    def alter():
        return table.open().update_schema()

    table = new_table("iceberg-hint")
    table.create(pa.schema([("point", pa.struct((name, pa.int64()) for name in "abcd"))]))
    append(a=1, b=2, c=3, d=4)
    for old, new in [("a", "swap"), ("b", "a"), ("swap", "b")]:
        alter().rename_column(("point", old), new).commit()
    append(b=5, a=6, c=7, d=8)
    alter().move_before("point.a", "point.b").commit()
    append(a=17, b=16, c=18, d=19)
    alter().rename_column("point.c", "e").commit()
    append(a=21, b=20, e=22, d=23)
    alter().delete_column("point.d").commit()
    append(b=9, a=10, e=11)
    alter().add_column(("point", "d"), LongType()).commit()
    alter().move_first(("point", "e")).commit()
    append(e=14, b=12, a=13, d=15)

    optimize_as_previewed(lakepack, table, "--all", "--verify")

    values = [(1, 2, 3, None), (5, 6, 7, None), (9, 10, 11, None), (12, 13, 14, 15)]
    values += [(16, 17, 18, None), (20, 21, 22, None)]
    expected = [{"point": dict(zip("baed", row, strict=True))} for row in values]
    assert len(table.files()) == 1
    assert_same_rows(table.read(), expected)
    assert_same_rows(table.read("point.b = 1"), expected[:1])
    assert_earlier_versions_read(table)


def test_widened_columns_keep_their_values_and_bounds(lakepack, new_table):
    narrow = pa.schema([("n", pa.int32()), ("x", pa.float32()), ("d", pa.decimal128(5, 2))])
    wide = pa.schema([("n", pa.int64()), ("x", pa.float64()), ("d", pa.decimal128(30, 2))])
    old = pa.table([[-7, -(2**31)], [-0.5, 1.5], [Decimal("-1.28"), None]], schema=narrow)
    new = pa.table([[-(2**40)], [-1e300], [Decimal("-1e20")]], schema=wide)
    table = new_table("iceberg-hint").create(narrow, [("n", "truncate[1073741824]")])
    table.append(old)
    with table.open().update_schema() as change:
        for name, kind in [("n", LongType()), ("x", DoubleType()), ("d", DecimalType(30, 2))]:
            change.update_column(name, kind)
    table.append(new)

    for step in (["--only", "manifests"], ["--all"]):
        optimize_as_previewed(lakepack, table, *step)
        layout.check_our_snapshot(table)
        assert_same_rows(table.read(), [old.cast(wide), new])
        for where in ("n = -7", "x = -0.5", "d = -1.28"):
            assert_same_rows(table.read(where), old.cast(wide).slice(0, 1))
            assert lakepack("files", table, "--where", where)["file_count"] == 1
    assert_earlier_versions_read(table)


def write_without_ids(table, rows):
    path = table.new_data_path()
    pq.write_table(rows, path)
    return path


def test_imported_files_resolve_through_the_name_mapping(lakepack, new_table):
    rows = pa.table({"id": [1, 2], "old": ["a", None], "tags": [[{"k": 1}], []]})
    table = new_table("iceberg-hint").create(rows.schema)
    table.open().add_files([str(write_without_ids(table, rows)) for _ in range(2)])
    table.open().update_schema().rename_column("old", "new").commit()

    optimize_as_previewed(lakepack, table, "--all")

    stored = pq.read_schema(table.paths()[0])
    assert [field.metadata[b"PARQUET:field_id"] for field in stored] == [b"1", b"2", b"3"]
    element = stored.field("tags").type.value_field
    assert [f.metadata[b"PARQUET:field_id"] for f in (element, *element.type)] == [b"4", b"5"]
    assert_reads(table, [rows.rename_columns(["id", "new", "tags"])] * 2)


@pytest.mark.parametrize("last_name", ["c", "not_a_column"])
def test_a_mapping_numbered_unlike_the_schema_is_not_followed(lakepack, new_table, last_name):
    """Some migrations from Hive numbered it depth first, and the schema level by level."""
    rows = pa.table({"s": [{"a": 1, "b": 2}], "c": [3]})
    inner = [{"field-id": 2, "names": ["a"]}, {"field-id": 3, "names": ["b"]}]
    mapping = [{"field-id": 1, "names": ["s"], "fields": inner}]
    mapping.append({"field-id": 4, "names": [last_name]})
    properties = {"schema.name-mapping.default": json.dumps(mapping)}
    table = new_table("iceberg-hint").create(rows.schema, properties=properties)
    table.register(write_without_ids(table, rows))
    if last_name == "c":
        lakepack("optimize", table, "--all")
        assert_same_rows(table.read(), rows)
    else:
        with table.unchanged():
            assert "name mapping" in lakepack("optimize", table, "--all", expect=3).text


def test_a_file_that_cannot_be_resolved_never_becomes_nulls(lakepack, new_table):
    table = new_table("iceberg-hint").create(SCHEMA)
    paths = [write_without_ids(table, rows) for rows in batches(2)]
    table.register(*paths)
    with table.unchanged():
        said = lakepack("optimize", table, "--all", expect=3).text
    assert paths[0].name in said and "field ids" in said


def test_a_partition_value_that_only_the_metadata_has_is_written_out(lakepack, new_table):
    mapping = [{"field-id": i, "names": [name]} for i, name in enumerate(SCHEMA.names, start=1)]
    properties = {"schema.name-mapping.default": json.dumps(mapping)}
    table = new_table("iceberg-hint").create(SCHEMA, ["region"], properties)
    paths = [write_without_ids(table, rows.drop_columns("region")) for rows in batches(2)]
    table.register(*paths, partition={"region": "eu"})
    optimize_as_previewed(lakepack, table, "--all")
    [output] = table.paths()
    assert_same_rows(pq.ParquetFile(output).read(), batches(2))
    assert_reads(table, batches(2))


def test_columns_with_odd_names_are_found_again(lakepack, new_table):
    rows = batch(0).rename_columns(["1st", "a.b c", "größe"])
    table = new_table("iceberg-hint").create(rows.schema)
    table.append(rows)
    table.append(rows)
    lakepack("optimize", table, "--all")
    assert len(table.files()) == 1
    assert_same_rows(table.read(), [rows, rows])
