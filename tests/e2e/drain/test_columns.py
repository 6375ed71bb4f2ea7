"""Schemas, NOT NULL, and the table's other rules for new rows."""

import datetime
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import IdentityTransform

from e2e.drain.helpers import SCHEMA, rows
from support.parquet_check import check_parquet
from support.rows import assert_same_rows

TIME = pa.timestamp("us", "UTC")


@pytest.fixture
def staged(new_pair):
    """`staged(rows, kind, schema, ...)` is a pair with those rows staged, and an empty table."""

    def make(batch, kind, schema, partition_by=(), properties=None, staging="delta"):
        pair = new_pair(staging, kind)
        pair.staging.create(batch.schema).append(batch)
        pair.table.create(schema, partition_by, properties)
        return pair

    return make


def refusal(pair, *args):
    with pair.unchanged():
        return pair.drain(*args, expect=3)["error"]["message"]


def set_column_metadata(table, column, metadata, **protocol):
    [action] = [action for action in table.actions(0) if "metaData" in action]
    schema = json.loads(action["metaData"]["schemaString"])
    next(field for field in schema["fields"] if field["name"] == column)["metadata"] = metadata
    action["metaData"]["schemaString"] = json.dumps(schema)
    table.commit(action, {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2} | protocol})


@pytest.mark.parametrize("kinds", [("iceberg-hint", "delta"), ("delta", "iceberg-hint")])
def test_columns_are_matched_by_name_and_widened(staged, kinds):
    point = pa.struct([("y", pa.float32()), ("x", pa.int32())])
    batch = pa.table(
        {
            "points": pa.array([[{"y": 0.5, "x": 1}], []], pa.list_(point)),
            "PRICE": pa.array([Decimal("1.50"), None], pa.decimal128(4, 2)),
            "id": pa.array([1, 2], pa.int32()),
        }
    )
    wider = pa.struct([("x", pa.int64()), ("z", pa.string()), ("y", pa.float64())])
    schema = pa.schema(
        {"id": pa.int64(), "new": TIME, "price": pa.decimal128(20, 3), "points": pa.list_(wider)}
    )
    pair = staged(batch, kinds[1], schema, staging=kinds[0])
    pair.drain("--verify")
    expected = [{"id": 1, "price": Decimal("1.5"), "points": [{"x": 1, "y": 0.5}]}]
    expected.append({"id": 2, "points": []})
    assert_same_rows(pair.table.read(), pa.Table.from_pylist(expected, schema))


def test_staging_is_read_by_its_own_field_ids(staged):
    pair = staged(rows(1), "iceberg-hint", SCHEMA, staging="iceberg-sqlite")
    with pair.staging.open().update_schema() as update:
        update.delete_column("part")
    with pair.staging.open().update_schema() as update:
        update.rename_column("note", "part")
    pair.drain("--verify")
    assert pair.table.read().to_pylist() == [{"id": 1, "part": "n1", "note": None}]


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_rows_are_partitioned_by_the_tables_rules(staged, kind):
    start = datetime.datetime(2026, 10, 1, 23, tzinfo=datetime.UTC)
    times = [start + datetime.timedelta(hours=n % 3) if n % 7 else None for n in range(300)]
    parts = [["a/b", "é =", None][n % 5 % 3] for n in range(300)]
    batch = pa.table({"part": parts, "id": range(300), "ts": pa.array(times, TIME)})
    pair = staged(batch, kind, batch.schema, ["part", "ts" if kind == "delta" else ("ts", "day")])
    assert pair.drain("--verify")["files_added"] == (12 if kind == "delta" else 9)
    assert_same_rows(pair.table.read(), batch)
    for path in pair.table.paths():
        check_parquet(path)
        assert pq.read_schema(path).names == (["id"] if kind == "delta" else batch.column_names)


def test_rows_take_the_tables_sort_order(staged):
    pair = staged(rows(2, 3, 1), "iceberg-sqlite", SCHEMA)
    pair.table.open().update_sort_order().desc("id", IdentityTransform()).commit()
    pair.drain()
    assert pair.table.read()["id"].to_pylist() == [3, 2, 1]
    assert pair.table.data_files()[0].sort_order_id == pair.table.open().sort_order().order_id


@pytest.mark.parametrize(
    ("theirs", "ours", "message"),
    [
        (pa.string(), pa.int64(), "x is string in staging and long in the table"),
        (pa.float64(), pa.float32(), "x is double in staging"),
        (pa.int64(), pa.float64(), "x is long in staging"),
        (pa.int64(), TIME, "x is long in staging"),
        (pa.binary(), pa.string(), "x is binary in staging"),
        (pa.timestamp("us"), TIME, "x is timestamp in staging and timestamptz"),
        (pa.decimal128(9, 2), pa.decimal128(8, 2), "x is decimal(9,2) in staging"),
        (pa.struct({"a": pa.int32(), "b": pa.int32()}), pa.struct({"a": pa.int32()}), "x.b of"),
        (pa.list_(pa.string()), pa.list_(pa.int32()), "x.element is string"),
    ],
)
def test_a_type_that_does_not_fit_is_refused_by_column(staged, theirs, ours, message):
    batch = pa.table({"x": pa.nulls(1, theirs)})
    pair = staged(batch, "delta", pa.schema({"x": ours}))
    assert f"the column {message}" in refusal(pair)
    assert f"the column {message}" in refusal(pair, "--dry-run")


def test_a_narrower_integer_takes_the_values_that_fit(staged):
    pair = staged(pa.table({"x": [7]}), "delta", pa.schema({"x": pa.int32()}))
    pair.drain()
    pair.staging.append(pa.table({"x": [2**31]}))
    assert "a value of the column x does not fit" in refusal(pair)
    assert pair.table.read()["x"].to_pylist() == [7]


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
@pytest.mark.parametrize("partition_by", [(), ["part"]])
def test_not_null_is_enforced(staged, kind, partition_by):
    schema = SCHEMA.set(1, SCHEMA.field("part").with_nullable(False))
    pair = staged(rows(1), kind, schema, partition_by)
    pair.drain()
    pair.staging.append(rows(2))
    pair.staging.append(pa.Table.from_pylist([{"id": 3}], SCHEMA))
    assert "requires a value for part" in refusal(pair)


def test_a_required_column_that_staging_lacks_is_refused(staged):
    schema = pa.schema([SCHEMA.field("id"), pa.field("key", pa.int64(), nullable=False)])
    assert "key is NOT NULL" in refusal(staged(rows(1).select(["id"]), "delta", schema))


def test_a_column_that_the_table_lacks_is_refused(staged):
    assert "note of staging is not in the table" in refusal(
        staged(rows(1), "delta", SCHEMA.remove(2))
    )


def test_an_empty_string_is_not_turned_into_a_null_partition(staged):
    pair = staged(pa.table({"id": [1], "part": [""]}), "delta", SCHEMA, ["part"])
    assert "part partitions the table" in refusal(pair)


@pytest.mark.parametrize(
    ("condition", "broken_by"),
    [
        ("id > 0", {"id": 0, "part": "a"}),
        ("id > 0", {"id": None, "part": "a"}),
        ("id in (1, 3, 4)", {"id": 2, "part": "a"}),
        ("part = 'b' or (id >= 4 and note like 'n%')", {"id": 5, "part": "a", "note": "x"}),
    ],
)
def test_a_check_constraint_is_evaluated(staged, condition, broken_by):
    pair = staged(rows(1, 3, 4), "delta", SCHEMA, ["part"])
    pair.table.open().alter.add_constraint({"sane": condition})
    pair.drain()
    pair.assert_drained(1, 3, 4)
    pair.staging.append(pa.Table.from_pylist([*rows(1, 4).to_pylist(), broken_by], SCHEMA))
    message = refusal(pair)
    assert "constraint sane" in message and f"id = {json.dumps(broken_by['id'])}" in message


def test_a_constraint_added_meanwhile_is_evaluated(staged, faults):
    pair = staged(rows(1), "delta", SCHEMA)
    add = lambda: pair.table.open().alter.add_constraint({"late": "id > 1"})  # noqa: E731
    faults.before("create", "/main/_delta_log").run(add)
    assert "constraint late" in pair.drain(faults=faults, expect=3).text
    assert (pair.table.read().num_rows, pair.staging.read().num_rows) == (0, 1)


def test_a_constraint_that_cannot_be_evaluated_is_refused(staged):
    pair = staged(rows(1), "delta", SCHEMA, (), {"delta.constraints.short": "length(note) < 9"})
    message = refusal(pair, "--dry-run")
    assert "constraint short" in message and "note" in message and "cannot be evaluated" in message


INVARIANT = json.dumps({"expression": {"expression": "id < 2"}})
IDENTITY = {"delta.identity.start": 1, "delta.identity.step": 1}


@pytest.mark.parametrize(
    ("column", "metadata", "message"),
    [
        ("id", {"delta.invariants": INVARIANT}, "id must be such that id < 2, which a row breaks"),
        ("note", {"__CHAR_VARCHAR_TYPE_STRING": "varchar(2)"}, "note must be varchar(2), which a"),
        ("note", {"delta.generationExpression": "upper(part)"}, "note is generated as upper(part)"),
        ("id", IDENTITY, "id is an identity column"),
    ],
)
def test_a_columns_own_rule_is_named(staged, column, metadata, message):
    pair = staged(rows(1, 22), "delta", SCHEMA)
    set_column_metadata(pair.table, column, metadata, minWriterVersion=6)
    assert f"the column {message}" in refusal(pair)


def test_an_identity_column_takes_supplied_values(staged):
    pair = staged(rows(1), "delta", SCHEMA)
    by_default = IDENTITY | {"delta.identity.allowExplicitInsert": True}
    set_column_metadata(pair.table, "id", by_default, minWriterVersion=6)
    pair.drain()
    pair.staging.append(pa.Table.from_pylist([{"part": "a"}], SCHEMA))
    assert "id is an identity column, and a row has no value" in refusal(pair)
    assert_same_rows(pair.table.read(), rows(1))


def test_a_default_that_is_no_constant_is_refused_only_if_it_is_needed(staged):
    pair = staged(rows(1).drop_columns("note"), "delta", SCHEMA)
    set_column_metadata(pair.table, "note", {"CURRENT_DEFAULT": "uuid()"})
    assert "note is not in staging, and its default cannot be evaluated" in refusal(pair)
    pair.staging.append(rows(2), schema_mode="merge")
    assert pair.drain()["rows_written"] == 2


def test_new_rows_take_icebergs_write_default_and_not_its_initial_one(staged):
    pair = staged(rows(1).drop_columns("note"), "iceberg-hint", SCHEMA)
    path = pair.table.metadata_path()
    metadata = json.loads(path.read_text())
    metadata["schemas"][0]["fields"][2] |= {"initial-default": "old", "write-default": "n1"}
    path.write_text(json.dumps(metadata))
    pair.drain("--verify")
    pair.assert_drained(1)
