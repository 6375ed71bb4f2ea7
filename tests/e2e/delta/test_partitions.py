"""Partition values and paths, which the log holds as text."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.delta.helpers import (
    SCHEMA,
    actions_of,
    data_files,
    drop_checkpoints,
    metadata,
    protocol,
    removal,
    rows,
    small_files,
)
from support.rows import assert_same_rows

AWKWARD = ["2025-03-09 14:00:00", "a/b", "50%", "%41", "x+y", "é", "k=v", "#?*", "null", None]


def test_escaped_folders_are_decoded_once_and_removed_as_they_were_added(lakepack, new_table):
    table = new_table("delta").create(SCHEMA, ["part"])
    for start in (0, 10):
        table.append(pa.concat_tables(rows(start, part=value) for value in AWKWARD))
    before = table.read()
    assert lakepack("optimize", table, "--min-input-files", 2)["files_after"] == len(AWKWARD)

    added = {add["path"] for version in (1, 2) for add in actions_of(table, "add", version)}
    assert {remove["path"] for remove in actions_of(table, "remove", 3)} == added
    assert_same_rows(table.read(), before)
    drop_checkpoints(table)
    assert_same_rows(table.read(), before)
    assert_same_rows(table.read("part = 'null'"), [rows(0, part="null"), rows(10, part="null")])

    table.open().delete("id = 3")  # its removes must match our adds
    assert table.read().num_rows == before.num_rows - len(AWKWARD)
    table.open().vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert data_files(table) == set(table.paths())


@pytest.mark.parametrize(
    "values",
    [
        pa.array([True, False, None]),
        pa.array([-128, 0, None], pa.int8()),
        pa.array([2**53, 2**53 + 1, None]),
        pa.array([1.5, -1e-7, None]),
        pa.array([Decimal("12.50"), Decimal("0.01"), None], pa.decimal128(9, 2)),
        pa.array([dt.date(1969, 12, 31), dt.date(2026, 10, 1), None]),
        pa.array([-1, 1_700_000_000_123_456, None], pa.timestamp("us", "UTC")),
        pa.array([-1, 1_700_000_000_123_456, None], pa.timestamp("us")),
    ],
    ids=lambda values: str(values.type),
)
def test_partitions_of_every_type_keep_their_values(lakepack, new_table, values):
    batch = pa.table({"id": [1, 2, 3], "part": values})
    properties = {"delta.checkpoint.writeStatsAsStruct": "true"}
    table = new_table("delta").create(batch.schema, ["part"], properties)
    table.append(batch)
    table.append(batch)
    assert lakepack("optimize", table, "--min-input-files", 2)["files_after"] == 3
    assert_same_rows(table.read(), [batch, batch])
    parsed = pq.read_table(next(table.log.glob("*.parquet")))["add"].drop_null().combine_chunks()
    assert_same_rows(
        pa.Table.from_struct_array(parsed.field("partitionValues_parsed")), batch.select(["part"])
    )


@pytest.mark.parametrize(
    ("kind", "groups"),
    [
        (pa.int32(), [["7", "07", "+7"], ["70"]]),
        (pa.decimal128(9, 2), [["1.5", "1.50", "15E-1"]]),
        (pa.string(), [[None, None], ["", ""], ["null"], ["NULL"]]),
        (pa.string(), [[""], [None]]),
        (pa.binary(), [["\0a", "\0a"], ["\0b"]]),
        (
            pa.timestamp("us", "UTC"),
            [
                ["2025-03-09 14:00:00", "2025-03-09 14:00:00.000000"],
                ["2025-03-09T14:00:00.000000Z", "2025-03-09T15:00:00+01:00"],
            ],
        ),
    ],
    ids=str,
)
def test_spellings_merge_only_if_all_readers_find_them_equal(lakepack, new_table, kind, groups):
    table = new_table("delta").create(pa.schema([("id", pa.int64()), ("part", kind)]), ["part"])
    for number, group in enumerate(groups):
        for spelling in group:
            path = table.new_data_path()
            pq.write_table(pa.table({"id": [number]}), path)
            table.register(path, partition={"part": spelling})
    version = lakepack("optimize", table, "--all")["version_after"]
    written = {}
    for file in actions_of(table, "add", version):
        path = table.path / file["path"].replace("%25", "%")
        written[tuple(pq.ParquetFile(path).read()["id"].to_pylist())] = file["partitionValues"]
    assert written == {(n,) * len(group): {"part": group[0]} for n, group in enumerate(groups)}


def test_a_value_that_does_not_fit_its_column_is_named(lakepack, new_table):
    schema = pa.schema([("id", pa.int64()), ("part", pa.date32())])
    table = new_table("delta").create(schema, ["part"])
    (path,) = table.add_files([pa.table({"id": [1]})], partition={"part": "yesterday"})
    with table.unchanged():
        message = lakepack("optimize", table, "--all", expect=1).stderr
    assert "yesterday" in message and path.name in message


def test_a_shallow_clone_gets_files_of_its_own(lakepack, new_table):
    source = new_table("delta").create(SCHEMA, ["part"])
    for start in range(0, 50, 10):
        source.append(rows(start, part="50% x"))
    clone = new_table("delta").create(SCHEMA, ["part"])
    forms = ["file://{}", "file:{}", "{}", "file://{}", "file://{}"]
    adds = [actions_of(source, "add", version)[0] for version in range(1, 6)]
    for add, form in zip(adds, forms, strict=True):
        add["path"] = form.format(f"{source.path}/{add['path']}")
    clone.commit(*({"add": add} for add in adds))
    with source.unchanged():
        lakepack("optimize", clone)
    assert data_files(clone) == set(clone.paths())
    assert_same_rows(clone.read(), source.read())


def test_a_local_path_is_one_file_with_or_without_its_scheme(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    path = table.write_file(rows(0))
    table.commit({"add": table.add_action(path) | {"path": str(path)}})
    table.commit(removal({"path": path.as_uri()}))
    assert lakepack("files", table)["file_count"] == 0


@pytest.mark.parametrize("feature", ["materializePartitionColumns", "icebergCompatV1"])
def test_partition_columns_are_stored_last_where_the_table_asks(lakepack, new_table, feature):
    table = new_table("delta").create(SCHEMA.insert(0, SCHEMA.field(2)).remove(3), ["part"])
    table.add_files([rows(0), rows(10)], partition={"part": "a"})
    enabled = {"delta.enableIcebergCompatV1": str(feature == "icebergCompatV1").lower()}
    table.commit(protocol(writers=[feature]), metadata(table, enabled))
    lakepack("optimize", table, "--all")
    stored = pq.ParquetFile(*table.paths()).read()
    assert stored.column_names == ["id", "name", "part"]
    assert_same_rows(stored, rows(0, 20))


def test_the_tables_codec_and_file_size_are_used(lakepack, new_table):
    table = new_table("delta")
    properties = {"delta.parquet.compression.codec": "GZIP", "delta.targetFileSize": "3145728"}
    before = small_files(table, properties=properties)
    assert lakepack("optimize", table)["target_size"] == 3 << 20
    assert pq.read_metadata(*table.paths()).row_group(0).column(0).compression == "GZIP"
    assert_same_rows(table.read(), before)
