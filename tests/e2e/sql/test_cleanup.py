"""The statements that delete, and each dialect's guard."""

import pytest

from e2e.sql.helpers import VERSIONED

UNCHECKED = "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"
CALL = "CALL catalog.system"
versioned = pytest.mark.parametrize("kind", VERSIONED)


def compact(lake):
    """Returns the files that were replaced, wherever they are kept now."""
    contents = {path.read_bytes() for path in lake.table.paths()}
    lake.run("OPTIMIZE sales.orders")
    return lambda: [p for p in lake.root.rglob("*") if p.is_file() and p.read_bytes() in contents]


def test_delta_vacuum_keeps_its_guard(lake):
    replaced = compact(lake)
    assert lake.one("VACUUM sales.orders RETAIN 168 HOURS;")["path"].endswith(lake.table.path.name)
    assert "shorter than" in lake.error("VACUUM sales.orders RETAIN 0 HOURS", 3)
    assert len(lake.rows("VACUUM sales.orders FULL RETAIN 0 HOURS DRY RUN", "--force")) >= 10
    assert len(replaced()) == 10
    lake.run(f"{UNCHECKED} VACUUM sales.orders LITE RETAIN 0.0 HOURS")
    assert replaced() == []
    lake.assert_intact(files=2)


@pytest.mark.parametrize(
    "statement",
    [
        "VACUUM TABLE sales.orders EXPIRE SNAPSHOTS OLDER_THAN '2999-01-01 00:00' RETAIN_LAST = 1",
        f"{CALL}.expire_snapshots('sales.orders', current_timestamp + INTERVAL 1 DAY, 1)",
        "SET SESSION iceberg.expire_snapshots_min_retention = '0s';"
        "ALTER TABLE sales.orders EXECUTE expire_snapshots(retention_threshold => '0s')",
    ],
    ids=["dremio", "spark", "trino"],
)
def test_expiry(lake, statement):
    replaced = compact(lake)
    lake.run(
        "CALL catalog.system.expire_snapshots(table => 'sales.orders', "
        "older_than => TIMESTAMP '2026-10-15 00:00:00');"
    )
    assert len(replaced()) == 10
    lake.run(statement)
    assert replaced() == []
    lake.assert_intact(files=2)


@versioned
def test_orphans_by_each_dialects_age(lake):
    files = {days: lake.orphan(f"stray-{days}.parquet", days) for days in (0.5, 2, 4, 8)}

    def left():
        return [days for days, path in files.items() if path.exists()]

    trino = "ALTER TABLE sales.orders EXECUTE remove_orphan_files(retention_threshold => '{}')"
    spark = f"{CALL}.remove_orphan_files(table => 'sales.orders'"
    dremio = "VACUUM TABLE sales.orders REMOVE ORPHAN FILES OLDER_THAN current_timestamp"
    assert "Trino" in lake.error(trino.format("6d"), 3)
    assert "Trino" in lake.error(
        trino.format("6d").replace("remove_orphan_files", "expire_snapshots"), 3
    )
    assert "Spark" in lake.error(f"{spark}, older_than => now() - INTERVAL 23 HOURS)", 3)
    listed = lake.rows(f"{spark}, dry_run => true)")
    assert [row["orphan_file_location"][-9:] for row in listed] == ["4.parquet", "8.parquet"]
    assert left() == [0.5, 2, 4, 8]

    assert lake.rows(trino.format("7d"))[3] == {
        "metric_name": "deleted_files_count",
        "metric_value": 1,
    }
    assert lake.one(dremio) == {"deleted_files_count": 1, "deleted_files_total_size_mb": 1 / 1024}
    assert left() == [0.5, 2]
    lake.run(f"{spark}, older_than => now() - INTERVAL 25 HOURS)")
    assert left() == [0.5]
    lake.run(dremio, "--force")
    assert left() == []
    lake.assert_intact(files=10)


@versioned
def test_location_confines_orphan_removal(lake, tmp_path):
    inside, beside = lake.orphan("a/x.parquet", 9), lake.orphan("ab/x.parquet", 9)
    statement = "VACUUM TABLE sales.orders REMOVE ORPHAN FILES LOCATION '{}'"
    assert "not within" in lake.error(statement.format(tmp_path), 3)
    lake.run(statement.format(inside.parent))
    assert (inside.exists(), beside.exists()) == (False, True)


@pytest.mark.parametrize("kind", ["folder"])
def test_a_folder_has_no_orphans(lake):
    stray = lake.orphan("_notes.txt", 9)
    lake.run(
        "VACUUM TABLE sales.orders REMOVE ORPHAN FILES OLDER_THAN now();"
        f"{CALL}.remove_orphan_files('sales.orders', now());"
        "ALTER TABLE sales.orders EXECUTE remove_orphan_files(retention_threshold => '0s')",
        "--force",
    )
    assert stray.exists()
    lake.assert_intact(files=10)


def test_the_defaults_keep_what_was_just_replaced(lake):
    replaced = compact(lake)
    lake.run(
        f"""VACUUM sales.orders; VACUUM TABLE sales.orders EXPIRE SNAPSHOTS; VACUUM CATALOG c;
            {CALL}.expire_snapshots('sales.orders'); {CALL}.vacuum('sales', 'orders', '7d');
            ALTER TABLE sales.orders EXECUTE expire_snapshots"""
    )
    assert len(replaced()) == 10
    lake.run(f"SET SESSION c.vacuum_min_retention = '0s'; {CALL}.vacuum('sales', 'orders', '0s')")
    assert replaced() == []
    lake.assert_intact(files=2)


@pytest.mark.parametrize("kind", ["delta"])
def test_deltas_vacuum_spares_untracked_files_for_the_whole_retention(lake):
    files = {days: lake.orphan(f"stray-{days}.parquet", days) for days in (8, 20, 40, 60)}
    longer = "'delta.deletedFileRetentionDuration' = 'interval 30 days'"
    lite = "SET spark.databricks.delta.vacuum.lite.enabled = true;"
    for statement, left in [
        (f"{lite} VACUUM sales.orders", [8, 20, 40, 60]),
        (f"{lite} VACUUM sales.orders FULL RETAIN 1200 HOURS", [8, 20, 40]),
        (f"ALTER TABLE sales.orders SET TBLPROPERTIES ({longer}); VACUUM sales.orders", [8, 20]),
        (f"{CALL}.vacuum('sales', 'orders', '10d')", [8]),
    ]:
        lake.run(statement)
        assert [days for days, path in files.items() if path.exists()] == left
    lake.assert_intact(files=10)


@pytest.mark.parametrize("kind", ["iceberg-sqlite"])
def test_a_tables_short_retention_does_not_undercut_trinos_guard(lake):
    replaced = compact(lake)
    lake.run(
        """ALTER TABLE sales.orders SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms' = '1');
           ALTER TABLE sales.orders EXECUTE expire_snapshots"""
    )
    assert len(replaced()) == 10
    lake.run(f"{CALL}.expire_snapshots('sales.orders')")
    assert replaced() == []


@versioned
def test_vacuum_catalog(lake):
    stray = lake.orphan("stray.parquet", 9)
    assert "no table 'sales.order'" in lake.error("VACUUM CATALOG c EXCLUDE (sales.order)", 1)
    lake.run("VACUUM CATALOG c EXCLUDE (sales.orders); EXPLAIN VACUUM CATALOG c")
    assert stray.exists()
    assert lake.one("VACUUM CATALOG c") == {"ok": True, "summary": "Tables: 1. Files deleted: 1."}
    assert not stray.exists()
    lake.assert_intact(files=10)
