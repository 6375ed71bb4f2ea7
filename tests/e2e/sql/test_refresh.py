"""REFRESH METADATA and FORGET METADATA, and what a query over a folder reads."""

import shutil

import pytest

from e2e.sql.helpers import batch
from support.faults import Faults

REFRESH = "ALTER TABLE table1 REFRESH METADATA"
FOR_EU = """ALTER TABLE table1 REFRESH METADATA FOR PARTITIONS ("region" = 'eu');"""
folder = pytest.mark.parametrize("kind", ["folder"])


@pytest.fixture
def lake(new_lake):
    return new_lake(name="table1", column="region", values=["eu", "us"])


def summary(lake, statement):
    row = lake.one(statement)
    assert row["ok"]
    return row["summary"]


def add_file(lake, number, region):
    lake.table.add_files([batch(number, region, "region")], partition={"region": region})


def files_read(lake, statement):
    faults = Faults()
    lake.run(statement, faults=faults)
    reads = [call for call in faults.calls if call.operation in ("get", "read")]
    return {call.location.rpartition("table1/")[2] for call in reads if ".parquet" in call.location}


def test_refresh_and_forget(lake):
    lake.run(f"EXPLAIN {REFRESH}; REFRESH TABLE table1; SELECT 1 FROM table1.files")
    assert "not been gathered" in summary(lake, f"{REFRESH} AVOID PROMOTION")
    assert "was refreshed" in summary(lake, REFRESH)
    assert "unchanged" in summary(lake, f"{REFRESH} AUTO PROMOTION LAZY UPDATE DELETE WHEN MISSING")
    add_file(lake, 98, "eu")
    with lake.table.unchanged():
        assert "was refreshed" in summary(lake, FOR_EU)
    assert "was refreshed" in summary(lake, f"{REFRESH} FORCE UPDATE MAINTAIN WHEN MISSING")
    add_file(lake, 99, "us")
    assert lake.one("SELECT count(*) n FROM table1.files")["n"] == 12
    lake.run("REFRESH TABLE table1; EXPLAIN ALTER TABLE table1 FORGET METADATA")
    assert "unchanged" in summary(lake, f"{REFRESH} AVOID PROMOTION")
    assert "forgotten" in summary(lake, "ALTER TABLE table1 FORGET METADATA")
    assert "not been gathered" in summary(lake, f"{REFRESH} AVOID PROMOTION")
    assert "partition" in lake.error(f"{REFRESH} FOR PARTITIONS (id = 1)", 2)


@folder
def test_only_new_files_of_the_named_partitions_are_opened(lake):
    lake.run(REFRESH)
    add_file(lake, 98, "eu")
    add_file(lake, 99, "us")
    assert files_read(lake, FOR_EU) == {"region=eu/980.parquet"}
    assert files_read(lake, "SELECT * FROM table1.files") == {"region=us/990.parquet"}


@pytest.mark.parametrize("kind", ["delta", "folder"])
def test_a_table_that_is_gone(lake):
    lake.run(REFRESH)
    shutil.rmtree(lake.table.path)
    assert "is kept" in summary(lake, f"{REFRESH} MAINTAIN WHEN MISSING")
    (result,) = lake.run(REFRESH)["statements"]
    assert "is gone, and its metadata was forgotten" in result["rows"][0][1]
    assert result["warnings"] == []
    assert "no table" in lake.error(REFRESH, 1)


def test_a_folder_of_text_files_is_queried(lakepack, tmp_path):
    for region, text in [("eu", "id,name\n1,a\n2,b\n"), ("us", "id,name\n3,c\n")]:
        (tmp_path / "t" / f"region={region}").mkdir(parents=True)
        (tmp_path / "t" / f"region={region}" / "part.csv").write_text(text)
    query = "SELECT partition.region, file_format, record_count FROM './t'.files ORDER BY 1"
    (result,) = lakepack("sql", query, cwd=tmp_path)["statements"]
    assert result["rows"] == [["eu", "CSV", 2], ["us", "CSV", 1]]
