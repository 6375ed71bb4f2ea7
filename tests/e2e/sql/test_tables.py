"""The statements that describe, alter, restore and convert."""

import deltalake
import pyarrow as pa
import pytest

from e2e.sql.helpers import FILES, VERSIONED
from support.rows import assert_same_rows

versioned = pytest.mark.parametrize("kind", VERSIONED)
iceberg = pytest.mark.parametrize("kind", ["iceberg-sqlite"])


def properties(table):
    opened = table.open()
    return opened.metadata().configuration if table.format == "delta" else opened.properties


def test_describe_and_show(lake):
    detail = lake.one("DESCRIBE DETAIL sales.orders;")
    assert (detail["format"], detail["numFiles"]) == (lake.table.format, 10)
    assert detail["partitionColumns"] == ["order_date"]
    assert detail["sizeInBytes"] == sum(path.stat().st_size for path in lake.table.paths())
    version = lake.run("OPTIMIZE TABLE sales.orders REWRITE DATA")
    assert version["statements"][0]["writes"]
    assert lake.one("DESC HISTORY sales.orders LIMIT 1")["operation"].lower() in (
        "optimize",
        "replace",
    )
    listed = [{"namespace": "sales", "tableName": "orders", "isTemporary": False}]
    assert lake.rows("SHOW TABLES") == lake.rows("SHOW TABLES IN sales") == listed
    assert lake.rows("SHOW TABLES IN other") == []


@versioned
@pytest.mark.parametrize(
    "statement",
    [
        "RESTORE TABLE sales.orders TO VERSION AS OF {version}",
        "RESTORE sales.orders TIMESTAMP AS OF '{time}'",
        "ROLLBACK TABLE sales.orders TO SNAPSHOT '{version}'",
        "ROLLBACK TABLE sales.orders TO TIMESTAMP '{time}'",
        "CALL c.system.rollback_to_snapshot('sales.orders', {version}L)",
        "CALL c.system.rollback_to_timestamp('sales.orders', "
        "TIMESTAMP '{time}' + INTERVAL 1 MILLISECOND)",
        "CALL c.system.set_current_snapshot(snapshot_id => {version}, table => 'sales.orders')",
    ],
)
def test_going_back(lake, statement):
    earlier = lake.rows("DESCRIBE HISTORY sales.orders")[1]
    statement = statement.format(version=lake.versions[0], time=earlier["timestamp"])
    with lake.table.unchanged():
        lake.run(f"EXPLAIN {statement}")
    lake.run(statement)
    assert_same_rows(lake.table.read(), lake.batches[:FILES])


@pytest.mark.parametrize("kind", ["folder"])
@pytest.mark.parametrize(
    "statement",
    [
        "RESTORE sales.orders VERSION AS OF 0",
        "ROLLBACK TABLE sales.orders TO SNAPSHOT '0'",
        "CALL c.system.rollback_to_snapshot('sales.orders', 0)",
        "CALL c.system.set_current_snapshot('sales.orders', 0)",
        "RESTORE sales.orders TIMESTAMP AS OF current_timestamp - INTERVAL 1 HOUR",
        "ROLLBACK TABLE sales.orders TO TIMESTAMP now() - INTERVAL 1 HOUR",
        "CALL c.system.rollback_to_timestamp('sales.orders', now() - INTERVAL 1 HOUR)",
    ],
)
def test_a_folder_goes_back(lake, statement):
    compacted, _ = lake.run(f"OPTIMIZE sales.orders; {statement}")["statements"]
    assert compacted["rows"][0][1]["numFilesAdded"] == 2
    lake.assert_intact(files=10)


@versioned
def test_fsck(lake):
    gone = lake.table.paths()[0]
    gone.unlink()
    with lake.table.unchanged():
        row = lake.one("FSCK REPAIR TABLE sales.orders DRY RUN")
    assert row["dataFilePath"].endswith(gone.name)
    assert lake.one("FSCK REPAIR TABLE sales.orders") == row
    assert lake.table.read().num_rows == 90


@versioned
def test_properties(lake):
    lake.run("ALTER TABLE sales.orders SET TBLPROPERTIES ('owner' = 'it''s; me', a.b-c = 5)")
    assert properties(lake.table).items() >= {"owner": "it's; me", "a.b-c": "5"}.items()
    lake.run("ALTER TABLE sales.orders UNSET TBLPROPERTIES IF EXISTS ('owner')")
    assert "owner" not in properties(lake.table)
    assert {"key": "a.b-c", "value": "5"} in lake.rows("SHOW TBLPROPERTIES sales.orders")
    key = "delta.columnMapping.mode" if lake.table.format == "delta" else "format-version"
    with lake.table.unchanged():
        assert key in lake.error(f"ALTER TABLE sales.orders SET TBLPROPERTIES ('{key}' = '3')", 3)
        lake.error("ALTER TABLE sales.orders SET TBLPROPERTIES ('gc.enabled' = 'maybe')", 2)


@versioned
def test_clustering_and_dynamic_partitions(lake):
    def layout():
        found = lake.lakepack("layout", lake.table.path)["layout"]
        return found["cluster_by"], found["dynamic_partition"]

    for change, expected in [
        ("CLUSTER BY (id, customer_id)", (["id", "customer_id"], None)),
        ("DROP CLUSTERING KEY", ([], None)),
        ("CLUSTER BY (id)", (["id"], None)),
        ("CLUSTER BY NONE", ([], None)),
        ("DYNAMIC PARTITION BY (customer_id)", ([], "customer_id")),
        ("DYNAMIC PARTITION BY NONE", ([], None)),
    ]:
        assert lake.one(f"ALTER TABLE sales.orders {change}")["ok"]
        assert layout() == expected
    lake.assert_intact(files=10)


@iceberg
def test_partition_fields_and_sort_order(lake):
    for change, expected in [
        ("ADD PARTITION FIELD bucket(4, id)", ["identity", "bucket[4]"]),
        ("REPLACE PARTITION FIELD order_date WITH month(order_date) AS m", ["bucket[4]", "month"]),
        ("DROP PARTITION FIELD bucket(4, id)", ["month"]),
    ]:
        lake.run(f"ALTER TABLE sales.orders {change}")
        assert [str(field.transform) for field in lake.table.open().spec().fields] == expected
    lake.run("ALTER TABLE sales.orders WRITE ORDERED BY customer_id DESC NULLS FIRST, id")
    order = [str(field) for field in lake.table.open().sort_order().fields]
    assert order == ["2 DESC NULLS FIRST", "1 ASC NULLS FIRST"]
    lake.run("OPTIMIZE TABLE sales.orders; ALTER TABLE sales.orders WRITE UNORDERED")
    assert lake.table.open().sort_order().is_unsorted
    lake.run("ALTER TABLE sales.orders LOCALSORT BY (id)")
    assert [field.source_id for field in lake.table.open().sort_order().fields] == [1]
    lake.run("ALTER TABLE sales.orders DROP LOCALSORT")
    assert lake.table.open().sort_order().is_unsorted
    lake.assert_intact(files=2)


@pytest.mark.parametrize("kind", ["delta", "folder"])
def test_what_has_no_meaning_is_refused(lake):
    with lake.table.unchanged():
        lake.error("ALTER TABLE sales.orders WRITE ORDERED BY id", 3)
        lake.error("ALTER TABLE sales.orders ADD PARTITION FIELD id", 3)
        lake.error("SELECT * FROM sales.orders.manifests", 3)
        if lake.table.format == "folder":
            for change in [
                "CLUSTER BY (id)",
                "DYNAMIC PARTITION BY (id)",
                "SET TBLPROPERTIES (a=1)",
            ]:
                assert "plain folder" in lake.error(f"ALTER TABLE sales.orders {change}", 3)


@pytest.mark.parametrize("kind", ["folder"])
def test_convert(lake):
    statement = f"CONVERT TO DELTA parquet.`{lake.table.path}`"
    with lake.table.unchanged():
        lake.run(f"EXPLAIN {statement}")
        assert "partitioned by 'order_date'" in lake.error(
            f"{statement} PARTITIONED BY (d DATE)", 2
        )
    lake.run(f"{statement} PARTITIONED BY (order_date DATE)")
    assert_same_rows(pa.table(deltalake.DeltaTable(lake.table.path).scan()), lake.batches)
