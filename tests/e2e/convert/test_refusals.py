"""What a format cannot express, or its readers would misread."""

import datetime
import os
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

from e2e.convert.helpers import convert, each_format, write

BOTH, DELTA, ICEBERG = ["delta", "iceberg-hint"], ["delta"], ["iceberg-hint"]


def column(kind, value=1, name="x", **metadata):
    field = pa.field(name, kind, metadata=metadata or None)
    return pa.table([pa.array([value], kind)], pa.schema([field]))


def numbered(name, number):
    return column(pa.int64(), name=name, **{"PARQUET:field_id": str(number)})


OLD_DATE = column(pa.date32(), datetime.date(1500, 1, 1))
SPARK_2 = {"org.apache.spark.version": "2.4.8"}

# The kinds that refuse, the files by name, and words of the reason.
CASES = {
    "nanoseconds": (BOTH, {"bad": column(pa.timestamp("ns"))}, "nanoseconds"),
    "nested nanoseconds": (BOTH, {"bad": column(pa.list_(pa.timestamp("ns")), [1])}, "x.element"),
    "half floats": (BOTH, {"bad": column(pa.float16(), None)}, "16-bit"),
    "no type": (BOTH, {"a": column(pa.int64()), "bad": column(pa.null(), None)}, "only nulls"),
    "huge decimal": (BOTH, {"bad": column(pa.decimal256(50, 0), Decimal(1))}, "38 digits"),
    "number and text": (
        BOTH,
        {"a": column(pa.int64()), "bad": column(pa.string(), "1")},
        "it is string there, but other files make it long",
    ),
    "two scales": (
        BOTH,
        {"a": column(pa.decimal128(9, 3)), "bad": column(pa.decimal128(5, 1))},
        "decimal(5,1)",
    ),
    "with and without zone": (
        BOTH,
        {"a": column(pa.timestamp("us", "UTC")), "bad": column(pa.timestamp("us"))},
        "timestamptz",
    ),
    "case between files": (
        BOTH,
        {"a": column(pa.int64(), name="X"), "bad": column(pa.int64())},
        "another case",
    ),
    "case within a file": (BOTH, {"bad": pa.table({"X": [1], "x": [2]})}, "same name"),
    "path and column disagree": (BOTH, {"x=1/bad": pa.table({"x": [1, 2], "y": [0, 0]})}, "agrees"),
    "value that is no text": (BOTH, {"x=caf%E9/bad": pa.table({"y": [1]})}, "not UTF-8"),
    "widening": (DELTA, {"a": column(pa.int64()), "bad": column(pa.int32())}, "it is int there"),
    "time": (DELTA, {"bad": column(pa.time64("us"))}, "no time of day"),
    "uuid": (DELTA, {"bad": column(pa.uuid(), uuid.UUID(int=1).bytes)}, "UUID"),
    "empty partition value": (DELTA, {"x=/bad": pa.table({"y": [1]})}, "empty string"),
    "unsigned": (ICEBERG, {"bad": column(pa.uint8())}, "unsigned"),
    "time in milliseconds": (ICEBERG, {"bad": column(pa.time32("ms"))}, "microseconds"),
    "two ids": (ICEBERG, {"bad-1": numbered("x", 1), "bad-2": numbered("x", 2)}, "field id"),
    "one id twice": (ICEBERG, {"a": numbered("w", 1), "bad": numbered("x", 1)}, "field id 1"),
    "old calendar": (ICEBERG, {"bad": OLD_DATE.replace_schema_metadata(SPARK_2)}, "Julian"),
}


@pytest.mark.parametrize(
    ("kind", "case"), [(kind, case) for case, (kinds, *_) in CASES.items() for kind in kinds]
)
def test_a_refusal_names_the_file_and_the_column(lakepack, new_table, kind, case):
    _, files, reason = CASES[case]
    table = new_table(kind)
    for name, rows in files.items():
        write(table.path, f"{name}.parquet", rows)
    with table.unchanged():
        said = convert(lakepack, table, expect=3)["error"]["message"]
    assert "/bad" in said and " x" in said and reason in said


@pytest.mark.parametrize(
    ("kind", "name", "reason"),
    [(kind, b"caf\xe9", "not UTF-8") for kind in BOTH] + [("delta", b"a\nb", "control character")],
)
def test_a_path_that_readers_would_not_find_is_refused(lakepack, new_table, kind, name, reason):
    table = new_table(kind)
    write(table.path, "a.parquet", {"x": [1]}).rename(table.path / os.fsdecode(name + b".parquet"))
    with table.unchanged():
        assert reason in convert(lakepack, table, expect=3)["error"]["message"]


@pytest.mark.parametrize(("name", "warnings"), [("zip=01234", 1), ("month=01", 0)])
def test_a_code_that_becomes_a_number_gets_a_warning(lakepack, new_table, name, warnings):
    table = new_table("delta")
    write(table.path, f"{name}/a.parquet", {"x": [1]})
    assert convert(lakepack, table).stdout.count("leading zeros") == warnings


def test_old_int96_timestamps_get_a_warning_in_iceberg(lakepack, new_table):
    table = new_table("iceberg-hint")
    rows = column(pa.timestamp("us")).replace_schema_metadata(SPARK_2)
    write(table.path, "old.parquet", rows, use_deprecated_int96_timestamps=True)
    [warning] = convert(lakepack, table)["warnings"]
    assert "old.parquet" in warning and "before 1900" in warning


@each_format
def test_a_folder_of_another_format_is_refused(lakepack, new_table, kind):
    table = new_table(kind)
    table.path.mkdir(parents=True)
    (table.path / "a.csv").write_text("id\n1\n")
    with table.unchanged():
        assert "only Parquet folders" in convert(lakepack, table, expect=3).text
