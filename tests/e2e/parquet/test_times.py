"""INT96 timestamps, other units, and the calendars that Spark marks in its footers."""

import datetime as dt
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.parquet.compaction import ROUTES
from support.rows import assert_same_rows

INSTANTS = [
    dt.datetime(1, 1, 1),
    dt.datetime(1969, 12, 31, 23, 59, 59, 999_999),
    dt.datetime(1970, 1, 1),
    dt.datetime(2263, 6, 1, 12, 0, 0, 1),
    dt.datetime(9999, 12, 31, 23, 59, 59, 999_999),
    None,
]
TIMESTAMP = pa.timestamp("us", "UTC")


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
@pytest.mark.parametrize("int96", [(True, False, True), (True, True)], ids=["mixed", "alone"])
def test_int96_keeps_instants_that_nanoseconds_cannot_count(new_table, compact, kind, int96):
    rows = pa.table(
        {
            "ts": pa.array(INSTANTS, TIMESTAMP),
            "nested": pa.array([[instant] * 2 for instant in INSTANTS], pa.list_(TIMESTAMP)),
        }
    )
    table = new_table(kind).create(rows.schema)
    for n, legacy in enumerate(int96):
        table.add_files([rows], use_deprecated_int96_timestamps=legacy, use_dictionary=n == 0)
    assert_same_rows(compact(table, dry_run_first=True).rows(), [rows] * len(int96))
    assert table.read("ts > '2262-01-01T00:00:00+00:00'").num_rows == 2 * len(int96)


def test_milliseconds_merge_with_microseconds(new_table, compact):
    fine = pa.table({"ts": pa.array(INSTANTS, TIMESTAMP)})
    coarse = pa.table({"ts": pa.array([-62_135_596_800_000, -1, 0, 1], pa.timestamp("ms", "UTC"))})
    table = new_table("delta").create(fine.schema)
    table.add_files([coarse, fine, coarse])
    assert_same_rows(compact(table).rows(), [coarse, fine, coarse])


# Spark's rebase mode, its type of timestamp, and its time zone.
WRITERS = [
    ("LEGACY", "INT96", "UTC"),
    ("LEGACY", "TIMESTAMP_MICROS", "UTC"),
    ("LEGACY", "TIMESTAMP_MICROS", "America/Los_Angeles"),
    ("CORRECTED", "INT96", "UTC"),
    ("CORRECTED", "TIMESTAMP_MICROS", "Asia/Tokyo"),
]


def write_with_spark(spark, folder, year, mode, timestamp_type, zone):
    settings = {
        "spark.sql.parquet.datetimeRebaseModeInWrite": mode,
        "spark.sql.parquet.int96RebaseModeInWrite": mode,
        "spark.sql.parquet.outputTimestampType": timestamp_type,
        "spark.sql.session.timeZone": zone,
    }
    with spark.settings(settings):
        frame = spark.sql(f"select date'{year}-03-01' d, timestamp'{year}-03-01 12:00:00Z' ts")
        frame.write.mode("append").parquet(str(folder))


@pytest.mark.parametrize("year", [1200, 2020])
def test_spark_sees_the_same_dates_whatever_calendar_wrote_them(
    spark, lakepack, new_table, tmp_path, year
):
    schema = pa.schema({"d": pa.date32(), "ts": TIMESTAMP})
    row = {"d": dt.date(year, 3, 1), "ts": dt.datetime(year, 3, 1, 12, tzinfo=dt.UTC)}
    table = new_table("delta").create(schema)
    for writer in WRITERS * 2:
        write_with_spark(spark, table.path / "data", year, *writer)
    table.register(*table.path.glob("data/*.parquet"))
    table.add_files([pa.Table.from_pylist([row], schema)] * 2)  # with no mark of Spark's at all
    folder = shutil.copytree(table.path / "data", tmp_path / "lake" / "plain")
    writers = len(WRITERS) + 1
    expected = [row] * writers * 2
    assert_same_rows(spark.read_parquet(*table.paths()), expected)
    saved = table.snapshot()

    for flags in ROUTES.values():
        table.restore(saved)
        lakepack("optimize", table, "--all", *flags)
        # Files of different calendars may be kept apart, but those of one calendar merge.
        assert len(table.files()) <= writers
        assert_same_rows(spark.read_parquet(*table.paths()), expected)

    assert lakepack("optimize", folder, "--all")["files_after"] <= writers
    assert_same_rows(spark.read_parquet(folder), expected)


def test_icebergs_dates_stay_as_stored_whatever_the_footer_marks(new_table, compact):
    """Its readers know one calendar, and Spark would shift the dates of a marked output."""
    rows = pa.table({"d": [dt.date(1200, 3, 1)]})
    table = new_table("iceberg-hint").create(rows.schema)
    marks = {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""}
    marked = table.new_data_path()
    pq.write_table(table.as_stored(rows).replace_schema_metadata(marks), marked)
    table.register(marked, table.write_file(rows))
    assert_same_rows(table.read(), [rows, rows])

    (file,) = compact(table, dry_run_first=True).files

    assert file.keys().get("org.apache.spark.legacyDateTime") is None
    assert_same_rows(table.read("d = '1200-03-01'"), [rows, rows])
