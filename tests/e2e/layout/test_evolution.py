"""Changing an Iceberg table's partitions, and moving its files after them."""

import datetime as dt
import json
import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from e2e.iceberg import row_deletes
from e2e.layout.orders import DAY, MINIMUM, ROWS_IN_A_FILE, assert_settled
from support.rows import assert_same_rows

EVE = "ts >= '1969-12-31T00:00:00+00:00' and ts < '1970-01-01T00:00:00+00:00'"


def fields(table):
    return [(f.field_id, f.name, str(f.transform)) for f in table.table.open().spec().fields]


def on_the_eve(rows):
    micros = pc.field("ts").cast(pa.int64())
    return rows.filter((micros >= -DAY) & (micros < 0))


@pytest.mark.parametrize("kind", ["iceberg-sqlite", "iceberg-hint"])
def test_old_files_stay_until_they_are_migrated(lakepack, orders, kind):
    table = orders(kind).append(ROWS_IN_A_FILE // 2, times=8)
    version, paths = table.table.version(), table.table.paths()
    assert (
        lakepack("layout", table, "--add-partition", "days(ts)")["layout"]["files_to_migrate"] == 8
    )
    assert (table.table.version(), table.table.paths()) == (version, paths)
    assert fields(table) == [(1000, "ts_day", "day")]
    assert lakepack("optimize", table)["tasks"] == []
    table.append(40)
    assert len(table.table.open().scan(EVE).plan_files()) == 9

    assert lakepack("optimize", table, "--migrate")["tasks"][0]["reason"] == "migrate"
    files = table.table.files()
    assert sorted(file.partition for file in files) == [(-2,), (-1,), (0,), (1,)]
    assert min(file.size for file in files) > MINIMUM
    assert len(table.table.open().scan(EVE).plan_files()) == 1
    assert_same_rows(table.table.read(EVE), on_the_eve(table.rows))
    table.assert_intact()
    assert_settled(lakepack, table, "--migrate")


def test_files_prunes_by_transforms_and_bounds_across_specs(lakepack, orders):
    table = orders("iceberg-hint").append(50, days=(-1, 0)).append(50, days=(5, 6))
    lakepack("layout", table, "--add-partition", "day(ts)")
    table.append(200)
    lakepack(
        "layout", table, "--drop-partition", "ts_day", "--add-partition", "bucket(4, customer)"
    )
    table.append(200, days=(8, 9)).append(200)
    customer = table.rows["customer"][-1].as_py()
    for where in [EVE, f"customer = {customer}", f"{EVE} and customer = {customer}", "id < 50"]:
        listed = {file["location"] for file in lakepack("files", table, "--where", where)["files"]}
        planned = {task.file.file_path for task in table.table.open().scan(where).plan_files()}
        assert listed == planned
        assert len(listed) < len(table.table.paths())


@pytest.mark.parametrize(
    ("old", "new", "tasks", "files"),
    [
        (("ts", "hour"), "day(ts)", 4, 4),
        (("ts", "day"), "month(ts)", 2, 2),
        (("ts", "month"), "day(ts)", 2, 4),
        (("ts", "month"), "year(ts)", 2, 2),
        (("id", "bucket[8]"), "truncate(1, country)", 1, 3),
        (("country", "identity"), "truncate(1, country)", 3, 3),
    ],
)
def test_each_new_partition_is_written_by_one_task(lakepack, orders, old, new, tasks, files):
    table = orders("iceberg-hint", partition_by=[old]).append(500)
    name = fields(table)[0][1]
    lakepack("layout", table, "--drop-partition", name, "--add-partition", new)
    result = lakepack("optimize", table, "--migrate")
    assert (len(result["tasks"]), result["files_after"]) == (tasks, files)
    assert {file.spec_id for file in table.table.data_files()} == {1}
    table.assert_intact()


def test_all_migrates_too_and_a_clustered_table_is_written_once(lakepack, orders):
    table = orders("iceberg-hint").append(300, times=2)
    lakepack("layout", table, "--add-partition", "year(ts)", "--cluster-by", "customer")
    result = lakepack("optimize", table, "--all")
    assert (result["commit_count"], result["files_after"]) == (1, 2)
    for column in table.column_by_file("customer").values():
        assert column.to_pylist() == sorted(column.to_pylist())
    assert_settled(lakepack, table)


def test_migration_and_dynamic_partitioning_settle_in_one_command(lakepack, orders):
    table = orders("iceberg-hint").append(2 * ROWS_IN_A_FILE)
    lakepack("layout", table, "--add-partition", "year(ts)", "--dynamic-partition", "country")
    lakepack("optimize", table, "--migrate")
    assert lakepack("layout", table)["layout"]["standing_values"][0]["file_count"] == 2
    assert_settled(lakepack, table, "--migrate")
    table.assert_intact()


def test_specs_and_field_ids_are_used_again(lakepack, orders):
    table = orders("iceberg-sqlite", partition_by=["country"])
    lakepack("layout", table, "--add-partition", "bucket(id, 4), truncate(10, device.build) as b")
    expected = [(1000, "country", "identity"), (1001, "id_bucket_4", "bucket[4]")]
    assert fields(table) == [*expected, (1002, "b", "truncate[10]")]
    lakepack("layout", table, "--drop-partition", "b, bucket(4, id)")
    assert table.table.open().spec().spec_id == 0
    lakepack("layout", table, "--add-partition", "bucket(4, id)")
    assert fields(table) == expected
    with table.table.unchanged():
        assert not lakepack("layout", table, "--add-partition", "country")["changed"]
    assert table.table.open().last_partition_id() == 1002


def test_version_1_keeps_the_places_of_dropped_fields(lakepack, orders):
    version_1 = {"format-version": "1"}
    table = orders("iceberg-hint", partition_by=["country"], properties=version_1).append(50)
    lakepack("layout", table, "--drop-partition", "country", "--add-partition", "day(ts)")
    assert fields(table) == [(1000, "country", "void"), (1001, "ts_day", "day")]
    stored = json.loads(table.table.metadata_path().read_text())
    assert stored["partition-spec"] == stored["partition-specs"][1]["fields"]
    assert lakepack("optimize", table, "--migrate")["files_after"] == 4
    table.assert_intact()
    lakepack("layout", table, "--add-partition", "country")
    assert fields(table)[::2] == [(1000, "country_1000", "void"), (1002, "country", "identity")]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--add-partition", "day(tz)"], "did you mean 'ts'"),
        (["--add-partition", "mnth(ts)"], "did you mean 'month'"),
        (["--add-partition", "day(country)"], "did you mean 'truncate(16, country)'"),
        (["--add-partition", "truncate(4, ts)"], "did you mean 'day(ts)'"),
        (["--add-partition", "bucket(id)"], "as in bucket(16, id)"),
        (["--add-partition", "bucket(0, id)"], "a whole number from 1"),
        (["--add-partition", "tags"], "has no order"),
        (["--add-partition", "day(ts) as amount"], "as a column is"),
        (["--add-partition", "day(ts) as ts_month"], "as another is"),
        (["--drop-partition", "ts"], "partitioned by month(ts)"),
    ],
)
def test_a_wrong_field_is_a_usage_error(lakepack, orders, flags, words):
    table = orders("iceberg-hint", partition_by=[("ts", "month")])
    with table.table.unchanged():
        assert words in lakepack("layout", table, *flags, expect=2)["error"]["message"]


def test_delta_refuses_and_points_to_clustering(lakepack, orders):
    table = orders("delta")
    with table.table.unchanged():
        assert "--cluster-by" in lakepack("layout", table, "--add-partition", "id", expect=3).text


def test_a_concurrent_change_of_spec_is_not_overwritten(lakepack, orders, faults):
    table = orders("iceberg-hint")
    faults.before("create", table.table.commit_pattern).run(
        lambda: table.table.open().update_spec().add_identity("country").commit()
    )
    lakepack("layout", table, "--add-partition", "day(ts)", faults=faults, expect=4)
    assert fields(table) == [(1000, "country", "identity")]


def about_to_migrate(lakepack, orders):
    table = orders("iceberg-sqlite", partition_by=["country"]).append(20, countries=["us"])
    lakepack("layout", table, "--drop-partition", "country", "--add-partition", "year(ts)")
    return table


def delete_ids(table, ids, partition, spec_id):
    row_deletes.commit(
        table.table, row_deletes.equality(table.table, {"id": ids}, partition, spec_id)
    )


@pytest.mark.parametrize(("partition", "spec_id"), [(("us",), 0), ((0,), 1)], ids=["old", "new"])
def test_a_new_equality_delete_in_either_partition_is_a_conflict(
    lakepack, orders, faults, partition, spec_id
):
    table = about_to_migrate(lakepack, orders)
    paths = table.table.paths()
    faults.before("create", table.table.commit_pattern).run(
        lambda: delete_ids(table, list(range(10)), partition, spec_id)
    )
    result = lakepack("optimize", table, "--migrate", faults=faults, expect=4)
    assert "equality deletes" in result["tasks"][0]["conflict"]
    assert table.table.paths() == paths


def test_an_equality_delete_elsewhere_is_no_conflict(lakepack, orders, faults):
    table = about_to_migrate(lakepack, orders)
    faults.before("create", table.table.commit_pattern).run(
        lambda: delete_ids(table, [1], ("de",), 0)
    )
    assert lakepack("optimize", table, "--migrate", faults=faults)["rows_written"] == 20


def test_a_migration_applies_deletes_and_leaves_none_dangling(lakepack, orders):
    table = about_to_migrate(lakepack, orders)
    (path,) = table.table.paths()
    delete_ids(table, [3, 4], ("us",), 0)
    row_deletes.commit(table.table, row_deletes.positions(table.table, {path: [0]}, ("us",), 0))
    assert lakepack("optimize", table, "--migrate")["delete_files_removed"] == 2
    assert len(table.table.open().inspect.delete_files()) == 0
    assert_same_rows(table.table.read(), table.rows.filter(~pc.field("id").isin([0, 3, 4])))


@pytest.mark.parametrize("version", ["1", "2", "3"])
def test_spark_reads_and_appends_after_an_evolution(lakepack, new_table, spark, version):
    table = new_table("iceberg-sqlite")
    spark.create(table, "id long, c string, ts timestamp", ["c"], {"format-version": version})
    rows = "select id, concat('c', id % 3), timestamp_seconds(id * 5000 - 1) from range({}, {})"
    insert = "insert into {t} "
    spark.sql(insert + rows.format(0, 30), t=table)
    lakepack("layout", table, "--drop-partition", "c", "--add-partition", "day(ts), bucket(2, id)")
    spark.sql(insert + rows.format(30, 60), t=table)
    lakepack("optimize", table, "--migrate")
    lakepack("layout", table, "--add-partition", "c", "--dynamic-partition", "id")
    spark.sql(insert + rows.format(60, 90), t=table)
    assert sorted(spark.read(table)["id"].to_pylist()) == list(range(90))
    assert spark.read(table, "ts < '1970-01-01'")["id"].to_pylist() == [0]
    assert spark.read(table, "id = 17 and c = 'c2'")["id"].to_pylist() == [17]
    specs = spark.query("select distinct spec_id from {t}.files", t=table)["spec_id"]
    assert sorted(specs.to_pylist()) == [1, 2]


def test_transforms_agree_with_sparks_on_random_values(lakepack, new_table, spark):
    chance = random.Random(11)
    epoch = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    times = [
        epoch + dt.timedelta(microseconds=chance.randrange(-(10**15), 10**15)) for _ in range(59)
    ]
    times.append(epoch - dt.timedelta(seconds=1))
    rows = pa.table(
        {
            "n": [chance.randrange(-(2**62), 2**62) for _ in times],
            "s": ["".join(chance.choices("aé日😀", k=chance.randrange(6))) for _ in times],
            "m": pa.array([chance.randrange(-(10**6), 10**6) for _ in times]).cast("float64"),
            "ts": times,
            "d": [time.date() for time in reversed(times)],
        }
    )
    terms = [
        "bucket(97, n)", "truncate(1000, n)", "bucket(13, s)", "truncate(2, s)", "bucket(31, m)",
        "truncate(50, m)", "hours(ts)", "bucket(7, ts)", "months(d)", "bucket(5, d)", "days(t)",
        "years(u)",
    ]  # fmt: skip
    columns = "n long, s string, m decimal(12, 2), ts timestamp, d date, t timestamp, u timestamp"
    spark.session.createDataFrame(rows).createOrReplaceTempView("random_values")
    insert = "insert into {t} select n, s, m / 100, ts, d, ts, ts from random_values"
    theirs = spark.create(new_table("iceberg-hint"), columns, terms)
    ours = spark.create(new_table("iceberg-hint"), columns)
    spark.sql(insert, t=theirs)
    spark.sql(insert, t=ours)
    lakepack("layout", ours, "--add-partition", ", ".join(terms))
    lakepack("optimize", ours, "--migrate", env={"TZ": "Pacific/Auckland"})
    found, expected = (
        [(n, *partition.values()) for n, partition in zip(*each.to_pydict().values(), strict=True)]
        for each in (
            spark.query("select n, _partition from {t} order by n", t=t) for t in (ours, theirs)
        )
    )
    assert found == expected and len(found) == len(times)
