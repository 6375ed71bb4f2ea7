"""Frequent values in files of their own, in a table that stays ordinary."""

import pyarrow.compute as pc
import pytest

from e2e.layout.orders import MINIMUM, ROWS_IN_A_FILE, assert_settled
from support.deletion_vectors import delete_positions
from support.rows import assert_same_rows


def partition(lakepack, table, column="country"):
    lakepack("layout", table, "--dynamic-partition", column)
    return lakepack("optimize", table)


def standing(lakepack, table):
    values = lakepack("layout", table)["layout"]["standing_values"]
    return {each["value"]: each for each in values}


def assert_placed(table, alone):
    for path, column in table.column_by_file("country").items():
        values = column.to_pylist()
        if path.parent.name.startswith("country="):
            assert set(values) == {path.parent.name.removeprefix("country=")} <= set(alone)
        else:
            assert values == sorted(values) and not set(values) & set(alone)


def test_frequent_values_stand_alone_and_others_share(lakepack, orders, kind):
    table = orders(kind).append(ROWS_IN_A_FILE // 2, times=8)
    assert table.planned("country", "c07") == table.planned("country", "de") == 8
    partition(lakepack, table)
    values = standing(lakepack, table)
    assert list(values) == ["us", "de"]
    assert values["de"]["row_count"] == table.rows["country"].to_pylist().count("de")
    assert_placed(table, values)
    for country, files in [("c07", 1), ("de", values["de"]["file_count"])]:
        assert table.planned("country", country) == files
        wanted = table.rows.filter(pc.field("country") == country)
        assert_same_rows(table.table.read(f"country = '{country}'"), wanted)
    table.assert_intact()
    assert_settled(lakepack, table)
    assert "2 values stand alone" in lakepack("layout", table, "--quiet", json=False).stdout
    assert lakepack("describe", table)["partition_by"] == []


def test_a_rare_country_grows_until_promoted_and_shrinks_until_folded(lakepack, orders, kind):
    table = orders(kind).append(2 * ROWS_IN_A_FILE)
    partition(lakepack, table)
    large = {path for path in table.table.paths() if "country=" in str(path)}
    first_id = table.next_id
    steps = 0
    while "mt" not in standing(lakepack, table):
        assert (steps := steps + 1) < 12
        lakepack("optimize", table.append(40, countries=["mt"]))
    assert steps > 2
    assert standing(lakepack, table)["mt"]["total_bytes"] > 0.7 * MINIMUM
    assert large <= set(table.table.paths())
    assert_placed(table, ["us", "de", "mt"])
    assert table.planned("country", "mt") <= 2

    sizes = []
    while "mt" in (values := standing(lakepack, table)):
        sizes.append(values["mt"]["total_bytes"])
        first_id += 30
        doomed = (pc.field("country") == "mt") & (pc.field("id") < first_id)
        table.delete(f"country = 'mt' and id < {first_id}", ~doomed)
        lakepack("optimize", table)
        assert_settled(lakepack, table)
    assert 0.4 * MINIMUM < sizes[-1] < 0.75 * MINIMUM
    assert "mt" in table.rows["country"].to_pylist()
    assert_placed(table, ["us", "de"])
    table.assert_intact()


def test_a_value_folds_back_when_vectors_delete_most_of_it(lakepack, orders):
    table = orders("delta", properties={"delta.enableDeletionVectors": "true"})
    partition(lakepack, table.append(ROWS_IN_A_FILE))
    (file,) = (f for f in table.table.files() if f.path.parent.name == "country=de")
    delete_positions(table.table, {file.path: range(10, file.rows)})
    lakepack("optimize", table)
    assert list(standing(lakepack, table)) == ["us"]
    assert len(table.table.read("country = 'de'")) == 10


def test_a_standing_values_small_files_are_merged_in_its_folder(lakepack, orders, kind):
    table = orders(kind).append(ROWS_IN_A_FILE)
    partition(lakepack, table)
    for _ in range(7):
        lakepack("optimize", table.append(40))
        assert_settled(lakepack, table)
        assert standing(lakepack, table)["us"]["file_count"] <= 5
    assert_placed(table, ["us", "de"])
    table.assert_intact()


def test_any_value_can_stand_alone(lakepack, orders, kind):
    countries = [None, "", "a/b=c%20 ..", "Ünïcode", "x" * 40 + "1", "x" * 40 + "2"]
    table = orders(kind).append(3 * ROWS_IN_A_FILE, countries=countries)
    partition(lakepack, table)
    assert set(standing(lakepack, table)) == set(countries)
    assert all(len(column.unique()) == 1 for column in table.column_by_file("country").values())
    table.assert_intact()
    assert_settled(lakepack, table)


def test_rare_values_are_not_taken_for_one_whose_folder_reads_alike(lakepack, orders, kind):
    long = "https://example.com/" + "a/" * 80
    table = orders(kind).append(2 * ROWS_IN_A_FILE, countries=[long, None])
    partition(lakepack, table)
    alike = [f"{long}{n}" for n in range(8)] + ["null", "__HIVE_DEFAULT_PARTITION__"]
    lakepack("optimize", table.append(100, countries=alike))
    held = [set(each.to_pylist()) for each in table.column_by_file("country").values()]
    assert [each for each in held if each not in ({long}, {None})] == [set(alike)]
    table.assert_intact()
    assert_settled(lakepack, table)


def test_values_stand_alone_within_partitions(lakepack, orders):
    table = orders("iceberg-sqlite", partition_by=[("ts", "year")]).append(2 * ROWS_IN_A_FILE)
    partition(lakepack, table)
    folders = {path.parts[-3:-1] for path in table.table.paths()}
    assert {("ts_year=1969", "country=us"), ("ts_year=1970", "country=us")} <= folders
    library = table.table.open()
    assert library.properties["write.metadata.metrics.column.country"] == "full"
    assert [field.source_id for field in library.sort_order().fields] == [5]
    assert {file.sort_order_id for file in table.table.data_files()} == {1}
    table.assert_intact()


def test_max_bytes_bounds_each_run(lakepack, orders, kind):
    table = orders(kind).append(ROWS_IN_A_FILE // 2, times=6)
    limit = 3 * max(file.size for file in table.table.files())
    lakepack("layout", table, "--dynamic-partition", "country")
    for _ in range(6):
        result = lakepack("optimize", table, "--max-bytes", f"{limit}B")
        assert sum(task["input_bytes"] for task in result["tasks"]) <= limit
    assert_settled(lakepack, table)
    assert_placed(table, ["us", "de"])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--dynamic-partition", "contry"], "did you mean 'country'"),
        (["--dynamic-partition", "country,id"], "at most 1"),
        (["--cluster-by", "id,ts,customer,amount,note"], "at most 4"),
        (["--dynamic-partition", "country", "--cluster-by", "id"], "either clustered or"),
    ],
)
def test_wrong_columns_are_usage_errors(lakepack, orders, flags, words):
    table = orders("iceberg-hint")
    with table.table.unchanged():
        assert words in lakepack("layout", table, *flags, expect=2)["error"]["message"]


def test_spark_reads_a_delta_table_with_mapped_columns(lakepack, new_table, spark):
    table = spark.create(
        new_table("delta"), "id long, c string", properties={"delta.columnMapping.mode": "name"}
    )
    spark.sql("insert into {t} select id, if(id < 1990, 'us', 'mt') from range(2000)", t=table)
    lakepack("layout", table, "--dynamic-partition", "c")
    lakepack("optimize", table, "--min-size", "1KB")
    assert list(standing(lakepack, table)) == ["us"]
    assert lakepack("optimize", table, "--min-size", "1KB")["tasks"] == []
    assert sorted(spark.read(table, "c = 'mt'")["id"].to_pylist()) == list(range(1990, 2000))
