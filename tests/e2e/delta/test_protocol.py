"""What we do not understand is refused by name, and nothing is changed."""

import pytest

from e2e.delta.helpers import field, metadata, protocol, small_files
from support.rows import assert_same_rows


@pytest.fixture
def table(new_table):
    table = new_table("delta")
    small_files(table)
    return table


def assert_unreadable(lakepack, table, cause):
    with table.unchanged():
        for command in ("optimize", "describe", "files", "check"):
            assert cause in lakepack(command, table, expect=3).stderr


def assert_read_only(lakepack, table, cause):
    with table.unchanged():
        for options in ([], ["--dry-run"], ["--only", "manifests"]):
            assert cause in lakepack("optimize", table, *options, expect=3).stderr
        assert lakepack("describe", table)["file_count"] == 5


@pytest.mark.parametrize("feature", ["catalogManaged", "geospatial", "timeTravelToTheFuture"])
def test_an_unknown_reader_feature_stops_every_command(lakepack, table, feature):
    table.commit(protocol(readers=["timestampNtz", feature]))
    assert_unreadable(lakepack, table, feature)


@pytest.mark.parametrize("feature", ["coordinatedCommits-preview", "collations", "rowTracking2"])
def test_an_unknown_writer_feature_leaves_the_table_readable(lakepack, table, feature):
    table.commit(protocol(writers=["appendOnly", feature]))
    assert_read_only(lakepack, table, feature)


def test_newer_protocol_versions_are_refused(lakepack, table):
    table.commit({"protocol": {"minReaderVersion": 1, "minWriterVersion": 8}})
    assert_read_only(lakepack, table, "writer version 8")
    table.commit({"protocol": {"minReaderVersion": 4, "minWriterVersion": 8}})
    assert_unreadable(lakepack, table, "reader version 4")


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (field("span", "interval day"), "interval day"),
        (field("deep", {"type": "array", "elementType": "decimal(39,0)"}), "decimal(39,0)"),
        (
            field(
                "n", "string", **{"delta.typeChanges": [{"fromType": "long", "toType": "string"}]}
            ),
            "from long to string",
        ),
    ],
)
def test_an_unknown_type_or_change_of_type_is_refused(lakepack, table, column, cause):
    table.commit(metadata(table, edit_fields=lambda fields: fields.append(column)))
    assert_unreadable(lakepack, table, cause)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("delta.universalFormat.enabledFormats", "iceberg"),
        ("delta.columnMapping.mode", "name"),
        ("delta.deletedFileRetentionDuration", "three weeks"),
        ("delta.deletedFileRetentionDuration", "interval 1 month"),
        ("delta.deletedFileRetentionDuration", "interval -1 days"),
        ("delta.deletedFileRetentionDuration", "21"),
        ("delta.targetFileSize", "large"),
        ("delta.parquet.compression.codec", "pigeon"),
        ("delta.enableInCommitTimestamps", "yes"),
    ],
)
def test_a_property_that_cannot_be_honoured_is_named(lakepack, table, key, value):
    table.commit(metadata(table, {key: value}))
    assert_read_only(lakepack, table, key)


def test_void_inside_an_array_cannot_be_written(lakepack, table):
    column = field("nothings", {"type": "array", "elementType": "void", "containsNull": True})
    table.commit(metadata(table, edit_fields=lambda fields: fields.append(column)))
    assert_read_only(lakepack, table, "nothings")


def test_rules_for_new_rows_do_not_stop_moving_old_ones(lakepack, table):
    table.open().alter.add_constraint({"positive": "id >= 0"})
    before = table.read()
    assert lakepack("optimize", table)["files_after"] == 1
    assert_same_rows(table.read(), before)
