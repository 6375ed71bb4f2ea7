"""Scripts as a whole: their spelling, names, errors and limits."""

import pytest

from e2e.sql.helpers import Lake


@pytest.fixture
def kind():
    return "delta"


SCRIPT = """-- nightly; café 🙂
use `sales`;; // Dremio's; comment
/* a ; comment */ optimize "orders"
  where order_date between '2025-01-01' and '2025-12-31';
Select count(*) From SALES.ORDERS.Files
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_script_as_people_save_it(lake, tmp_path, encoding):
    path = tmp_path / "nightly.sql"
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    path.write_bytes((mark + SCRIPT.replace("\n", "\r\n")).encode(encoding))
    result = lake.lakepack("sql", "-f", path, "--catalog", lake.catalog)
    assert [statement["rows"] for statement in result["statements"]][::2] == [[], [[6]]]


def test_a_script_as_an_argument_or_on_standard_input(lake):
    assert lake.run(SCRIPT)["statements"][-1]["rows"] == [[6]]
    assert lake.lakepack("sql", stdin="select 1")["statements"][0]["rows"] == [[1]]


def test_joined_and_empty_scripts(lakepack, tmp_path):
    joined = lakepack("sql", stdin="\ufeffSELECT 1;\r\n\ufeffSELECT 2;\r\n")
    assert [statement["rows"] for statement in joined["statements"]] == [[[1]], [[2]]]
    (tmp_path / "empty.sql").touch()
    assert "holds no statement" in lakepack("sql", "-f", tmp_path / "empty.sql", json=False).stderr


def test_paths_as_names(lake):
    for name in ["'{}'", "delta.`{}`", '"{}"', "'file://{}'"]:
        result = lake.lakepack("sql", f"DESCRIBE DETAIL {name.format(lake.table.path)}")
        assert result["statements"][0]["rows"][0][0] == "delta"
    assert "cannot be a part" in lake.error("VACUUM sales.`*`", 2)


def test_configured_catalogs(lakepack, tmp_path):
    dev, prod = (Lake(lakepack, tmp_path / name, "delta") for name in ("dev", "prod"))
    config = tmp_path / "config.yaml"
    config.write_text(
        "default-catalog: dev\ncatalog:\n"
        + "".join(
            f"  {n}: {{type: warehouse, warehouse: {tmp_path / n}}}\n" for n in ("dev", "prod")
        )
    )
    with dev.table.unchanged():
        for script in [
            "OPTIMIZE prd.sales.orders",
            "USE prd; OPTIMIZE sales.orders",
            "CALL prd.system.rewrite_data_files('sales.orders')",
        ]:
            lakepack("sql", script, "--config", config, expect=1)
        for script in [
            "OPTIMIZE prod.sales.orders FULL",
            "USE prod; OPTIMIZE sales.orders FULL",
            "USE CATALOG prod; USE SCHEMA sales; OPTIMIZE orders FULL",
            "USE prod.sales; OPTIMIZE orders FULL",
            "CALL prod.system.rewrite_data_files('sales.orders', NULL, NULL, "
            "map('rewrite-all', true))",
        ]:
            before = prod.table.version()
            lakepack("sql", script, "--config", config)
            assert prod.table.version() == before + 1


@pytest.mark.parametrize(
    ("statement", "column", "expected"),
    [
        ("VACUUM sales.orders RETAIN 7 DAYS", 30, "expected HOURS, found 'DAYS'"),
        ("OPTIMIZE t WHERE a = = 1", 22, "expected a value"),
        ("OPTIMIZE TABLE t (MIN_INPUT_FILES=0)", 35, "expected at least 1"),
        ("CALL c.system.expire_snapshot('t')", 15, "did you mean expire_snapshots?"),
        ("SELECT 1 / 2, nme FROM t.refs", 15, "no such column: nme"),
        ("SELECT 1 FROM t.files WHERE GROUP BY 1", 29, "expected an expression"),
        ("OPTIMIZE t WHERE day = '${day}'", 18, "variables} are not substituted"),
        ("CALL system.rewrite_position_delete_files('t')", 13, "APPLY (PURGE)"),
        ("SELECT max(s.committed_at) - 1 FROM t.snapshots s", 28, "use datediff"),
        ("SELECT committed_at + INTERVAL 1 DAY FROM t.snapshots", 21, "use datediff"),
        ("SELECT 4//2", 10, "expected an expression"),
        ("DROP TABLE t", 1, "expected a statement"),
    ],
)
def test_a_syntax_error_runs_nothing(lake, statement, column, expected):
    with lake.table.unchanged():
        message, line, caret = lake.error(f"OPTIMIZE sales.orders;\n{statement};", 2).split("\n")
    assert message.startswith(f"line 2, column {column}: ") and expected in message
    assert (line, caret) == (f"    {statement};", " " * (3 + column) + "^")


@pytest.mark.parametrize(
    "statement",
    [
        "SET spark.wap.branch = audit",
        "SET TIME ZONE 'Europe/Berlin'",
        """ALTER TABLE t EXECUTE optimize WHERE "$file_modified_time" > current_date""",
    ],
)
def test_what_cannot_be_ignored_runs_nothing(lake, statement):
    with lake.table.unchanged():
        assert "is not supported" in lake.error(f"OPTIMIZE sales.orders; {statement}", 3)


def test_a_backslash_escapes_a_quote_only_in_a_call(lake):
    call = r"CALL system.rewrite_data_files('sales.orders', where => 'order_date < \'2026-01-01\'')"
    called, selected = lake.run(rf"{call}; SELECT 'a\', 'b\\'")["statements"]
    assert (called["rows"][0][0], selected["rows"]) == (5, [["a\\", "b\\\\"]])


def test_a_script_stops_at_its_first_failure(lake):
    with lake.table.unchanged():
        result = lake.run("SELECT 1;\nOPTIMIZE sales.gone;\nOPTIMIZE sales.orders", expect=1)
    assert len(result["statements"]) == 1
    assert "in statement 2 of 3, on line 2" in result["error"]["message"]


def test_explain_and_read_only_change_nothing(lake):
    with lake.table.unchanged():
        (explained,) = lake.run("EXPLAIN OPTIMIZE TABLE sales.orders", "--read-only")["statements"]
        assert explained["dry_run"] and explained["rows"] == [[10, 0, 2]]
        assert len(explained["plan"][0]["result"]["tasks"]) == 2
        lake.run("EXPLAIN ALTER TABLE sales.orders SET TBLPROPERTIES (a = 1); EXPLAIN SELECT 1")
        assert (
            lake.run("SELECT 1; VACUUM sales.orders", "--read-only", expect=3)["statements"] == []
        )


def test_limits(lakepack):
    def error(script):
        return lakepack("sql", stdin=script, expect=2)["error"]["message"]

    assert "longer than 1 MB" in error("SELECT " + "1+" * 2**19 + "1")
    assert len(lakepack("sql", stdin=f"SET a = '{'x' * 600_000}';" * 2)["statements"]) == 2
    for start, opening in [
        ("SELECT ", "("),
        ("OPTIMIZE t WHERE ", "("),
        ("OPTIMIZE t WHERE a = ", "date("),
    ]:
        assert "nested more than 200 deep" in error(start + opening * 50_000 + "'2026-01-01'")
