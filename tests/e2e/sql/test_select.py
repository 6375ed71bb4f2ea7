"""Queries over the metadata tables, and how results are printed."""

import csv
import io

import pytest

on_one_kind = pytest.mark.parametrize("kind", ["iceberg-sqlite"])


def test_files_and_partitions(lake):
    sizes = [path.stat().st_size for path in lake.table.paths()]
    assert lake.one(
        "SELECT COUNT(*) AS files, AVG(file_size_in_bytes)/1024/1024 AS avg_mb "
        "FROM catalog.sales.orders.files;"
    ) == {"files": 10, "avg_mb": pytest.approx(sum(sizes) / 10 / 2**20)}
    assert lake.rows(
        """SELECT f.partition.order_date, count(*) n, max(p.record_count) AS total
           FROM sales.orders.files f JOIN sales."orders$partitions" p ON f.partition = p.partition
           WHERE f.partition.order_date > DATE '2026-10-08' - INTERVAL 7 DAYS GROUP BY 1"""
    ) == [{"order_date": "2026-10-02", "n": 5, "total": 50}]
    first = lake.rows(f"SELECT * FROM '{lake.table.path}'.files")[0]
    assert (first["file_format"], list(first["partition"])) == ("PARQUET", ["order_date"])


def test_trinos_and_dremios_columns(lake):
    size = sum(path.stat().st_size for path in lake.table.paths())
    assert lake.one('SELECT sum(total_size) s FROM sales."orders$partitions"') == {"s": size}
    assert lake.rows(
        "SELECT content, count(*) n FROM TABLE(table_files('sales.orders')) GROUP BY 1"
    ) == [{"content": "DATA", "n": 10}]


def test_versions(lake):
    lake.run("OPTIMIZE TABLE sales.orders REWRITE DATA")
    current = lake.one(
        """SELECT s.snapshot_id, h.is_current_ancestor FROM TABLE(table_snapshot('sales.orders')) s,
           sales.orders.history h, sales.orders.refs
           WHERE s.snapshot_id = h.snapshot_id AND refs.snapshot_id = s.snapshot_id"""
    )
    expected = 1 if lake.table.format == "folder" else lake.table.version()
    assert current == {"snapshot_id": expected, "is_current_ancestor": True}


@on_one_kind
def test_expressions_mean_what_they_do_in_spark(lake):
    expected = {
        "7 / 2": 3.5,
        "1 + 6 / 4 / 2": 1.75,
        "7 DIV 2": 3,
        "1 / 0": None,
        "CAST(12 AS STRING)": "12",
        "CAST(2 / 3 AS DECIMAL(9, 2))": 0.67,
        "CAST('5' AS INT)": 5,
        "CAST(concat('2026-10-01', ' 10:00:00') AS DATE)": "2026-10-01",
        "if('a' LIKE 'A', \"yes\", 'no')": "no",
        "date_trunc('MONTH', concat('2026-10-08', ' 10:00'))": "2026-10-01 00:00:00",
        "datediff('2026-10-08', '2026-10-01')": 7,
    }
    assert lake.one(f"SELECT {', '.join(expected)}") == expected
    assert lake.one(
        """WITH s AS (SELECT * FROM sales.orders.snapshots)
           SELECT count_if(summary['total-records'] > 60) a,
                  count_if(summary['total-records'] = '50') b,
                  median(summary['total-records']) c,
                  count_if(committed_at > now() - INTERVAL 1 DAY) d
           FROM s"""
    ) == {"a": 1, "b": 1, "c": 75, "d": 2}


@on_one_kind
def test_a_query_only_reads_metadata(lake, tmp_path):
    with lake.table.unchanged():
        for query in [
            "SELECT * FROM sales.orders",
            "SELECT * FROM sqlite_master",
            "SELECT * FROM pragma_database_list",
            "SELECT * FROM dbstat",
            "SELECT load_extension('x')",
            f"SELECT writefile('{tmp_path}/x', 'x')",
            f"ATTACH '{tmp_path}/x' AS x",
            "WITH f AS (SELECT * FROM sales.orders.files) DELETE FROM metadata_0",
        ]:
            lake.error(query, 2)
    assert not (tmp_path / "x").exists()
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    for query in (endless.format("i"), endless.format("count(DISTINCT i)")):
        assert lake.run(query, "--memory", "8MB", expect=1)["error"]["code"] == "out_of_memory"


def test_csv_cells_are_no_formulas(lakepack):
    query = """SELECT '=1+1' AS "@a", ' -2', -3, 'a,"b"\nc', 'x;=1', NULL, '', char(9, 43, 49)"""
    text = lakepack("sql", query, "--format", "csv", json=False).stdout
    header, row = csv.reader(io.StringIO(text))
    assert header[0] == "'@a"
    assert row == ["'=1+1", "' -2", "-3", 'a,"b"\nc', "x;=1", "", "", "'\\u0009+1"]
    assert ',"x;=1",,"",' in text


def test_a_table_is_aligned_and_stays_text(lakepack):
    query = "SELECT char(27) || 'é' AS name, 5 AS size UNION ALL SELECT NULL, 12345"
    assert lakepack("sql", query, json=False).stdout.splitlines() == [
        "name      size",
        "-------  -----",
        "\\u001bé      5",
        "NULL     12345",
        "(2 rows)",
    ]
