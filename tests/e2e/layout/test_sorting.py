"""Which files a sort rewrites, and what the table then records."""

import json

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.table.sorting import NullOrder
from pyiceberg.transforms import BucketTransform, IdentityTransform

from e2e.layout.orders import ROWS_IN_A_FILE, assert_disjoint, assert_settled
from support.rows import assert_same_rows

ORDERS = [
    ("--sort", "customer"),
    ("--zorder", "customer,amount"),
    ("--hilbert", "customer, amount"),
]


@pytest.mark.slow
@pytest.mark.parametrize("flags", ORDERS, ids=lambda flags: flags[0])
def test_overlapping_files_of_ideal_size_are_sorted_once(lakepack, orders, kind, flags):
    table = orders(kind).append(ROWS_IN_A_FILE, times=16)
    probe = table.rows.slice(77, 1).to_pylist()[0]
    assert lakepack("optimize", table)["files_removed"] == 0
    assert table.planned("customer", probe["customer"]) == 16

    assert lakepack("optimize", table, *flags)["files_removed"] == 16
    table.assert_intact()
    for key in flags[1].replace(" ", "").split(","):
        assert table.planned(key, probe[key]) <= len(table.table.paths()) / 2
        wanted = table.rows.filter(pc.field(key) == probe[key])
        assert_same_rows(table.table.read(f"{key} = {probe[key]}"), wanted)

    assert (
        "already in that order" in assert_settled(lakepack, table, *flags)["skipped"][0]["reason"]
    )
    assert_settled(lakepack, table)
    count = len(table.table.paths())
    assert lakepack("optimize", table, *flags, "--all")["files_removed"] == count


def test_a_sort_reports_rows_and_no_steps_of_splicing(lakepack, orders):
    table = orders("delta").append(10, times=2)
    shown = lakepack("optimize", table, "--sort", "customer", json=False).stdout
    assert "20 written" in shown and "Pages" not in shown


def test_another_order_is_not_taken_for_the_same(lakepack, orders, kind):
    table = orders(kind).append(300)
    for flags in [*ORDERS, ("--sort", "customer desc"), ("--sort", "customer nulls last")]:
        assert lakepack("optimize", table, *flags)["files_removed"] == 1


def test_new_rows_are_merged_with_the_files_that_they_overlap(lakepack, orders, kind):
    table = orders(kind).append(8 * ROWS_IN_A_FILE)
    lakepack("optimize", table, "--sort", "customer")
    before = set(table.table.paths())
    table.append(200, customers=(500_000, 501_000))
    lakepack("optimize", table, "--sort", "customer")
    assert 1 <= len(before - set(table.table.paths())) <= 2 < len(before)
    assert_disjoint(table.column_by_file("customer").values())
    table.assert_intact()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("country", [None, "a", "b"]),
        ("COUNTRY desc", ["b", "a", None]),
        ("`country` ASC NULLS LAST", ["a", "b", None]),
        ('("country" desc nulls first, device.build)', [None, "b", "a"]),
    ],
)
def test_direction_and_null_order(lakepack, orders, text, expected):
    table = orders("delta").append(60, countries=["b", None, "a"])
    lakepack("optimize", table, "--sort", text)
    (column,) = table.column_by_file("country").values()
    assert column.to_pylist() == sorted(column.to_pylist(), key=expected.index)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sort", "custmer"], "did you mean 'customer'"),
        (["--zorder", "id,device.biuld"], "did you mean 'device.build'"),
        (["--sort", "device"], "such as 'device.os'"),
        (["--hilbert", "tags,id"], "'tags' is of the type list, which has no order"),
        (["--sort", "tags.element"], "not a struct"),
        (["--sort", "id sideways"], "expected a comma or the end"),
        (["--sort", "id nulls"], "FIRST or LAST"),
        (["--sort", "id,"], "expected"),
        (["--sort", "dya(ts)"], "did you mean 'day'"),
        (["--zorder", "id,id"], "id is named twice"),
        (["--zorder", "day(ts),id"], "only plain columns"),
        (["--zorder", "country,id"], "partitioned by 'country'"),
        (["--sort", "id", "--zorder", "id"], "only one of"),
        (["--sort", "id", "--only", "manifests"], "not manifests"),
    ],
)
def test_a_wrong_order_is_a_usage_error(lakepack, orders, flags, words):
    table = orders("delta", partition_by=["country"])
    with table.table.unchanged():
        assert words in lakepack("optimize", table, *flags, expect=2)["error"]["message"]


def set_sort_order(table, transform=None):
    with table.table.open().update_sort_order() as update:
        update.desc("customer", transform or IdentityTransform(), NullOrder.NULLS_LAST)
    return table.table.open().sort_order().order_id


def recorded_orders(table):
    return {file.sort_order_id for file in table.table.data_files()}


def test_plain_optimize_follows_the_tables_sort_order(lakepack, orders):
    table = orders("iceberg-sqlite").append(200, times=6)
    order_id = set_sort_order(table)
    lakepack("optimize", table)
    (column,) = table.column_by_file("customer").values()
    assert column.to_pylist() == sorted(table.rows["customer"].to_pylist(), reverse=True)
    assert recorded_orders(table) == {order_id}
    assert lakepack("layout", table)["layout"]["sort_order"] == ["customer DESC"]
    assert_settled(lakepack, table, "--sort", "customer desc")
    table.assert_intact()


def test_a_sort_order_may_have_a_transform(lakepack, orders):
    table = orders("iceberg-hint").append(100, times=5)
    order_id = set_sort_order(table, BucketTransform(8))
    lakepack("optimize", table)
    bucket = BucketTransform(8).transform(table.table.open().schema().find_type("customer"))
    buckets = [bucket(n) for n in pq.read_table(table.table.paths()[0])["customer"].to_pylist()]
    assert buckets == sorted(buckets, reverse=True)
    assert recorded_orders(table) == {order_id}


def test_only_files_in_a_known_order_record_it(lakepack, orders):
    table = orders("iceberg-hint").append(200)
    order_id = set_sort_order(table)
    for flags in ORDERS:
        lakepack("optimize", table, *flags)
        assert recorded_orders(table) == {None}
    lakepack("optimize", table, "--sort", "customer desc")
    assert recorded_orders(table) == {order_id}


def test_z_ordered_delta_files_are_tagged_but_have_no_provider(lakepack, orders):
    table = orders("delta").append(200)
    result = lakepack("optimize", table, "--zorder", "customer,device.build")
    (add,) = (a["add"] for a in table.table.actions(result["version_after"]) if "add" in a)
    assert json.loads(add["tags"]["ZCUBE_ZORDER_BY"]) == ["customer", "device.build"]
    assert add["tags"]["ZCUBE_ZORDER_CURVE"] == "zorder"
    assert "clusteringProvider" not in add


def test_rows_appended_during_a_sort_wait_for_the_next(lakepack, orders, kind, faults):
    table = orders(kind).append(100, times=8)
    faults.before("create", table.table.commit_pattern).run(lambda: table.append(100))
    result = lakepack("optimize", table, "--sort", "customer", faults=faults)
    assert (result["commit_count"], result["files_removed"]) == (1, 8)
    table.assert_intact()


def test_max_bytes_bounds_plain_compaction(lakepack, orders, kind):
    table = orders(kind).register(100, times=12)
    limit = sum(file.size for file in table.table.files()) // 2
    result = lakepack("optimize", table, "--max-bytes", f"{limit}B")
    assert result["limited"]
    assert 0 < sum(task["input_bytes"] for task in result["tasks"]) <= limit
    assert not lakepack("optimize", table)["limited"]
    table.assert_intact()
