"""Compaction in each dialect, on each format."""

from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.sql.helpers import FILES, VERSIONED

REWRITE = "CALL catalog.system.rewrite_data_files(table => 'sales.orders'"


def test_dremio_with_both_clauses(new_lake):
    lake = new_lake(name="sales_data", column="date")
    statement = (
        "OPTIMIZE TABLE sales_data REWRITE DATA (TARGET_FILE_SIZE_MB=256) REWRITE MANIFESTS;"
    )
    assert lake.one(statement) == {
        "rewritten_data_files_count": 10,
        "rewritten_delete_files_count": 0,
        "new_data_files_count": 2,
    }
    lake.assert_intact(files=2)
    assert list(lake.one("OPTIMIZE TABLE sales_data REWRITE MANIFESTS")) == ["summary"]


def test_dremio_for_partitions(new_lake):
    lake = new_lake(name="sales_data", column="date")
    too_few = (
        "OPTIMIZE TABLE sales_data (MIN_INPUT_FILES=6, MIN_FILE_SIZE_MB=1, MAX_FILE_SIZE_MB=9)"
    )
    assert lake.one(f"{too_few} FOR PARTITIONS date > '2020-01-01'")["new_data_files_count"] == 0
    lake.run(
        "OPTIMIZE TABLE sales_data REWRITE DATA USING BIN_PACK "
        "FOR PARTITIONS (date = '2025-10-01') (MIN_INPUT_FILES=2);"
    )
    lake.assert_intact(files=FILES + 1)


def test_delta_where_then_full(lake):
    sizes = {path: path.stat().st_size for path in lake.table.paths()}
    row = lake.one("OPTIMIZE sales.orders WHERE order_date >= '2026-10-01';")
    lake.assert_intact(files=FILES + 1)
    removed = [size for path, size in sizes.items() if path not in lake.table.paths()]
    assert list(row) == ["path", "metrics"]
    assert row["metrics"]["filesRemoved"] == {
        "min": min(removed),
        "max": max(removed),
        "avg": sum(removed) / FILES,
        "totalFiles": FILES,
        "totalSize": sum(removed),
    }
    assert lake.one("REORG TABLE sales.orders APPLY (PURGE)")["metrics"]["numFilesRemoved"] == 0
    assert lake.one("OPTIMIZE sales.orders FULL")["metrics"]["numFilesRemoved"] == FILES + 1


def test_delta_zorder(lake):
    lake.run("OPTIMIZE sales.orders ZORDER BY (customer_id);")
    lake.assert_intact(files=2)
    for path in lake.table.paths():
        keys = pq.ParquetFile(path).read()["customer_id"].to_pylist()
        assert keys == sorted(keys)


@pytest.mark.parametrize("kind", ["delta"])
def test_deltas_size_settings(lake):
    def explain(settings):
        script = "".join(f"SET spark.databricks.delta.optimize.{s};" for s in settings)
        last = lake.run(f"{script} EXPLAIN OPTIMIZE sales.orders")["statements"][-1]
        result = last["plan"][0]["result"]
        return result["min_size"], result["target_size"], result["files_removed"]

    assert explain(["minFileSize = 100", "maxFileSize = 134217728"]) == (100, 134217728, 0)
    assert explain(["minFileSize = 1073741824", "maxFileSize = 65536"]) == (65536, 65536, 10)


def test_spark(lake):
    size = sum(path.stat().st_size for path in lake.table.paths())
    assert lake.one("CALL catalog.system.rewrite_data_files(table => 'sales.orders');") == {
        "rewritten_data_files_count": 10,
        "added_data_files_count": 2,
        "rewritten_bytes_count": size,
        "failed_data_files_count": 0,
        "removed_delete_files_count": 0,
    }
    lake.assert_intact(files=2)
    assert list(lake.one("CALL system.rewrite_manifests('sales.orders')")) == [
        "rewritten_manifests_count",
        "added_manifests_count",
    ]


@pytest.mark.parametrize("kind", ["iceberg-sqlite"])
def test_the_sort_strategy_takes_the_tables_order(lake):
    lake.run("ALTER TABLE sales.orders WRITE ORDERED BY customer_id DESC")
    lake.run(f"{REWRITE}, strategy => 'sort')")
    lake.assert_intact(files=2)
    for path in lake.table.paths():
        keys = pq.ParquetFile(path).read()["customer_id"].to_pylist()
        assert keys == sorted(keys, reverse=True)


def test_trino(lake):
    small = "ALTER TABLE sales.orders EXECUTE optimize(file_size_threshold => '10B')"
    assert lake.rows(small)[0] == {"metric_name": "rewritten_data_files_count", "metric_value": 0}
    lake.run(
        "ALTER TABLE sales.orders EXECUTE optimize WHERE order_date < DATE '2026-01-01';"
        "ALTER TABLE sales.orders EXECUTE optimize_manifests"
    )
    lake.assert_intact(files=FILES + 1)


@pytest.mark.parametrize("kind", VERSIONED)
def test_partial_progress_commits_in_parts(lake):
    def versions():
        return len(lake.rows("DESCRIBE HISTORY sales.orders"))

    before = versions()
    for options, commits in [
        ("'partial-progress.enabled', 'false'", 1),
        ("'partial-progress.enabled', 'true'", 2),
        ("'partial-progress.enabled', 'true', 'partial-progress.max-commits', '1'", 1),
    ]:
        lake.run(f"{REWRITE}, options => map('rewrite-all', 'true', {options}))")
        assert versions() == (before := before + commits)
    lake.assert_intact(files=2)


@pytest.mark.parametrize("kind", ["delta"])
def test_options_are_honoured_noticed_or_refused(lake):
    with lake.table.unchanged():
        result = lake.run(
            f"{REWRITE}, options => map('min-input-files', '6', 'rewrite-job-order', 'bytes-asc'))"
        )
        assert "only tunes Spark" in result["statements"][0]["warnings"][0]
        lacking = f"OPTIMIZE sales.orders; {REWRITE}, options => map('max-files-to-rewrite', '1'))"
        assert "max-files-to-rewrite is not supported" in lake.error(lacking, 3)
        mistyped = f"{REWRITE}, options => map('min-input-file', '1'))"
        assert "did you mean 'min-input-files'" in lake.error(mistyped, 2)
        assert "no sort order" in lake.error(f"{REWRITE}, strategy => 'sort')", 2)
    lake.run("CALL c.system.rewrite_data_files('sales.orders', 'sort', 'zorder(id, customer_id)')")
    lake.assert_intact(files=2)


@pytest.mark.parametrize("kind", ["delta"])
@pytest.mark.parametrize(
    "predicate",
    [
        "order_date < DATE '2026-10-08' - INTERVAL 7 DAYS",
        "order_date = date_sub('2025-10-08', 7)",
        "order_date = date_add('month', -1, DATE '2025-11-01')",
        "CAST(order_date AS DATE) <= DATE '2025-10-01'",
        "date_trunc('month', CAST('2025-10-17' AS DATE)) >= order_date",
    ],
)
def test_date_arithmetic(lake, predicate):
    assert len(lake.lakepack("files", lake.table, "--where", predicate)["files"]) == FILES
    lake.run(f"OPTIMIZE sales.orders WHERE {predicate}")
    lake.assert_intact(files=FILES + 1)


@pytest.mark.parametrize("kind", ["iceberg-sqlite"])
def test_a_timestamp_is_compared_by_its_day(lakepack, new_table, kind):
    times = ["09-30 23:59:59.999999", "10-01 00:00", "10-01 23:59:59.999999", "10-02 00:00"]
    times = [*(datetime.fromisoformat(f"2026-{time}") for time in times), None]
    table = new_table(kind).create(pa.schema([("n", pa.int64()), ("ts", pa.timestamp("us"))]))
    for n, time in enumerate(times):
        table.append(pa.table({"n": [n], "ts": pa.array([time], pa.timestamp("us"))}))
    rows = table.read()
    for predicate in [
        *(f"date(ts) {sign} '2026-10-01'" for sign in ["=", "<>", "<", "<=", ">", ">="]),
        "DATE '2026-10-01' < CAST(ts AS DATE)",
        "date(ts) NOT IN ('2026-09-30', DATE '2026-10-02')",
        "date(ts) BETWEEN '2026-09-30' AND '2026-10-01'",
        "date(ts) IS DISTINCT FROM '2026-10-01'",
        "date(ts) IS NULL",
    ]:
        expected = duckdb.from_arrow(rows).filter(predicate).fetchall()
        files = lakepack("files", table, "--where", predicate)["files"]
        found = [pq.read_table(file["location"])["n"][0].as_py() for file in files]
        assert sorted(found) == sorted(row[0] for row in expected), predicate
    error = lakepack("files", table, "--where", "date(ts) = '2026-10-01 10:00'", expect=2)["error"]
    assert "expected a comparison with a date" in error["message"]


@pytest.mark.parametrize("kind", ["delta"])
def test_too_many_failed_commits_fail_the_call(lake, faults):
    faults.before("upload").run(lambda: lake.table.open().delete("order_date = '2025-10-01'"))
    options = "'partial-progress.enabled', 'true', 'partial-progress.max-failed-commits', '0'"
    result = lake.run(f"{REWRITE}, options => map({options}))", faults=faults, expect=1)
    assert "max-failed-commits" in result["error"]["message"]
    assert (lake.table.read().num_rows, len(lake.table.paths())) == (50, 1)
