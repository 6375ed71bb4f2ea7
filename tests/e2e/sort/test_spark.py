"""What only Spark writes survives a sort: lineage, calendar marks and variants."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq

from e2e.iceberg.test_spark import COLUMNS, insert
from e2e.iceberg.test_version3 import VERSION_3, with_lineage
from e2e.parquet.test_times import TIMESTAMP, WRITERS, write_with_spark
from support.rows import assert_same_rows


def test_sorted_rows_keep_their_lineage_and_lose_the_deleted(spark, lakepack, new_table):
    table = spark.create(new_table("iceberg-hint"), COLUMNS, properties=VERSION_3)
    spark.sql(insert(0, 10), insert(10, 20), "delete from {t} where id in (0, 13)", t=table)
    rows = with_lineage(spark, table)

    lakepack("optimize", table, "--sort", "id desc", "--verify")

    assert_same_rows(with_lineage(spark, table), rows)
    (path,) = table.paths()
    assert pq.read_table(path)["id"].to_pylist() == [n for n in range(19, 0, -1) if n != 13]


def test_files_in_different_calendars_are_sorted_apart(spark, lakepack, new_table):
    table = new_table("delta").create(pa.schema({"d": pa.date32(), "ts": TIMESTAMP}))
    years, writers = (1300, 1200), (WRITERS[0], WRITERS[-1])
    for year in years:
        for writer in writers:
            write_with_spark(spark, table.path / "data", year, *writer)
    table.register(*table.path.glob("data/*.parquet"))

    lakepack("optimize", table, "--sort", "d")

    days = [spark.read_parquet(path)["d"].to_pylist() for path in table.paths()]
    assert days == [[dt.date(year, 3, 1) for year in sorted(years)]] * len(writers)


def test_variants_move_with_their_rows(spark, lakepack, new_table):
    table = spark.create(new_table("delta"), "id bigint, v variant")
    value = """if(id % 5 = 0, null, parse_json(concat('{"a":', id, ',"b":["', id, '"]}')))"""
    spark.sql(
        *(f"insert into {{t}} select id, {value} from range({n}, 40, 2)" for n in (0, 1)), t=table
    )
    rows = spark.read(table, columns="id, to_json(v) v")

    lakepack("optimize", table, "--sort", "id desc", "--verify")

    assert spark.read(table, columns="id, to_json(v) v").equals(
        rows.sort_by([("id", "descending")])
    )
