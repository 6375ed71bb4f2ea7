"""demo, and its table in other engines."""

from pathlib import Path

import pytest

from support import folders
from support.delta_table import DeltaTable
from support.iceberg_table import HintedIcebergTable
from support.rows import assert_same_rows

FORMATS = {"delta": DeltaTable, "iceberg": HintedIcebergTable}


@pytest.fixture(params=FORMATS)
def table(request, tmp_path):
    return FORMATS[request.param](tmp_path / "demo")


@pytest.mark.threaded
def test_other_engines_read_the_table_before_and_after(lakepack, table):
    result = lakepack("demo", table.path, "--format", table.format, "--files=30")
    assert (result["before"]["file_count"], result["after"]["file_count"]) == (30, 3)
    assert result["optimize"]["verified"] and len(table.files()) == 3

    rows = table.read()
    assert sorted(rows["event_id"].to_pylist()) == list(range(result["after"]["row_count"]))
    assert_same_rows(table.read(version=result["before"]["version"]), rows)
    assert table.read("day = '2026-10-02'").num_rows == rows.num_rows // 3
    table.append(rows.slice(0, 1))
    assert table.read().num_rows == rows.num_rows + 1


def test_spark_reads_the_table(lakepack, spark, table):
    lakepack("demo", table.path, "--format", table.format, "--files=15")
    assert_same_rows(spark.read(table), table.read())


@pytest.mark.slow
def test_without_a_folder_it_makes_one_and_says_where(lakepack, tmp_path):
    text = lakepack("demo", json=False, env={"TMPDIR": str(tmp_path)}).stdout
    (folder,) = tmp_path.iterdir()
    assert Path(text.split()[-1]) == folder
    before, after = text.split("== After ==")
    assert "3,000 files" in before and "3 files" in after and "600,000 rows" in after


@pytest.mark.parametrize("content", [".hidden", "folder/notes.txt"])
def test_a_folder_with_content_is_never_touched(lakepack, tmp_path, content):
    path = tmp_path / content
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    with folders.unchanged(tmp_path):
        assert "is not empty" in lakepack("demo", tmp_path, expect=3).stderr
        assert "is a file" in lakepack("demo", path, expect=3).stderr


def test_an_empty_folder_may_be_named_by_a_relative_path(lakepack, tmp_path):
    assert lakepack("demo", ".", "--files=1", cwd=tmp_path)["location"] == str(tmp_path)


def test_a_stop_leaves_only_committed_files(lakepack, table, faults):
    faults.before("upload", r"\.parquet$", nth=25).interrupt()
    lakepack("demo", table.path, "--format", table.format, "--files=240", faults=faults, expect=1)
    assert 0 < len(table.paths()) < 240
    assert table.paths() == sorted(table.path.glob("**/day=*/*.parquet"))
