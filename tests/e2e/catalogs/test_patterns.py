"""Warehouse folders, and commands on many tables."""

import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from support import folders
from support.catalogs import SCHEMA, batch, batches
from support.delta_table import DeltaTable
from support.iceberg_table import HintedIcebergTable
from support.rows import assert_same_rows


def write_delta(path, parts):
    for rows in parts:
        write_deltalake(path, rows, mode="append")


@pytest.fixture
def root(tmp_path):
    """From the largest: sales.orders, sales.events, sales.eu.items, hr.people."""
    root = tmp_path / "wh"
    write_delta(root / "sales/orders", [batch(n, 900) for n in range(5)])
    events = HintedIcebergTable(root, root / "sales/events").create(SCHEMA)
    events.add_files(batches(6))
    write_delta(root / "sales/eu/items", batches(2))
    write_delta(root / "hr.db/people", batches(1))
    (root / "sales/README.txt").write_text("not a table")
    return root


def names(result):
    return [table["table"] for table in result["tables"]]


def test_a_pattern_chooses_tables_of_any_format(lakepack, root):
    for pattern, expected in {
        "*": ["hr.people", "sales.eu.items", "sales.events", "sales.orders"],
        "sales.e*": ["sales.eu.items", "sales.events"],
        "*.?e*e": ["hr.people"],
    }.items():
        assert names(lakepack("describe", pattern, "--catalog", root)) == expected
    assert lakepack("describe", "hr.people", "--catalog", f"file://{root}")["row_count"] == 10
    said = lakepack("describe", "sails.*", "--catalog", root, expect=1).text
    assert "fits 'sails.*'" in said and "sales.orders" in said
    assert "sales.orders" in lakepack("describe", "sales.order", "--catalog", root, expect=1).text
    assert "no table" in lakepack("files", "`..`.wh.sales.orders", "--catalog", root, expect=1).text


def test_top_takes_the_largest_and_leaves_the_rest(lakepack, root):
    assert names(lakepack("describe", "*", "--top", 2, "--catalog", root)) == [
        "sales.orders",
        "sales.events",
    ]
    with folders.unchanged(root / "sales/events"):
        result = lakepack("optimize", "*", "--top", 1, "--catalog", root)
    assert [table["files_after"] for table in result["tables"]] == [1]


def test_one_failure_does_not_stop_the_rest(lakepack, root):
    (root / "sales/eu/items/_delta_log/00000000000000000001.json").write_text("{broken")
    result = lakepack("optimize", "sales.*", "--catalog", root, expect=1)
    assert (result["table_count"], result["failed_count"]) == (3, 1)
    assert ["error" in table for table in result["tables"]] == [True, False, False]
    assert "sales.eu.items" in result["error"]["message"]
    orders = DeltaTable(root / "sales/orders")
    assert len(orders.files()) == 1
    assert_same_rows(orders.read(), [batch(n, 900) for n in range(5)])
    assert_same_rows(HintedIcebergTable(root, root / "sales/events").read(), batches(6))

    expire = ["--retain", "0s", "--force", "--yes", "--catalog", root]
    shown = lakepack("vacuum", "sales.*", *expire, expect=1, json=False)
    assert "== sales.orders ==" in shown.stdout and "lakepack: sales.eu.items: " in shown.stderr
    assert len(list((root / "sales/orders").glob("*.parquet"))) == 1


def test_a_plain_folder_is_listed_once(lakepack, root):
    for day in ("day=1", "day=2"):
        (root / "raw/clicks" / day).mkdir(parents=True)
        pq.write_table(batch(0), root / "raw/clicks" / day / "a.parquet")
    assert names(lakepack("describe", "raw.*", "--catalog", root, expect=(0, 1))) == ["raw.clicks"]


def test_patterns_and_top_are_refused_where_they_mean_nothing(lakepack, root):
    assert "one table" in lakepack("history", "sales.*", "--catalog", root, expect=2).text
    assert "pattern" in lakepack("describe", root / "sales/orders", "--top", 1, expect=2).text
    with folders.unchanged(root):
        assert "--yes" in lakepack("vacuum", "sales.*", "--catalog", root, expect=2).text
