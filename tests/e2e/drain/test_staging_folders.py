"""What is particular to a staging area that is a plain folder."""

import datetime
import os
import shutil

import duckdb
import pyarrow as pa
import pytest

from e2e.drain.helpers import SCHEMA, rows
from support.faults import Faults
from support.program import KILLED
from support.rows import assert_same_rows

PLAIN = {"compression": "none", "write_statistics": False}


@pytest.fixture
def pair(new_pair):
    made = new_pair("folder", "delta")
    made.staging.create()
    made.table.create(SCHEMA)
    return made


def land(pair, n):
    """Writes over a.parquet in place, keeping its size, its time and its footer."""
    os.utime(pair.staging.append(rows(n), "a.parquet", **PLAIN), (1e9, 1e9))


@pytest.mark.slow
def test_a_file_is_overwritten_before_any_store_call(pair):
    def overwrite():
        arrived.extend(pair.table.read()["id"].to_pylist())
        land(pair, 3)

    land(pair, 1)
    for faults, rule in pair.sweep("before", pattern="/staging"):
        arrived = []
        os.utime(pair.staging.path / "a.parquet", (1e9, 1e9))
        rule.run(overwrite)
        first = pair.drain(faults=faults)
        pair.drain()
        ids = sorted(pair.table.read()["id"].to_pylist())
        # The first row arrives only if it was being committed when it was overwritten.
        assert ids in ([[1, 3]] if arrived else [[3], [1, 3]] if rule.fired else [[1]]), first
        pair.assert_drained(*ids)


@pytest.mark.parametrize("again", [1, 3])
def test_a_name_used_again_after_a_kill_is_a_new_file(pair, faults, again):
    land(pair, 1)
    faults.before("remove", "_receipt-").kill()
    pair.drain(faults=faults, expect=KILLED)
    pair.staging.append(rows(again), "a.parquet", **PLAIN)
    assert "written again" in pair.drain()["warnings"][0]
    pair.assert_drained(1, again)


@pytest.mark.parametrize("receipt_stays", [True, False])
def test_a_new_file_that_a_killed_run_was_holding_comes_back(pair, faults, receipt_stays):
    def rival():
        if not receipt_stays:
            pair.drain()
        land(pair, 3)

    land(pair, 1)
    faults.before("move").run(rival)
    faults.after("move").kill()
    pair.drain(faults=faults, expect=KILLED)
    assert (len(pair.receipts()), pair.staging.read().num_rows) == (receipt_stays, 0)
    pair.drain()
    pair.assert_drained(1, 3)
    assert list(pair.staging.path.glob(".*")) == []


def test_a_file_system_that_cannot_rename(pair):
    land(pair, 1)
    faults = Faults()
    faults.before("move", times=None).fail("refused")
    pair.drain(faults=faults)
    pair.assert_drained(1)


def test_what_is_not_whole_parquet_is_left_alone(pair):
    whole = pair.staging.append(rows(1)).read_bytes()
    others = {
        "_SUCCESS": b"",
        ".a.parquet.crc": b"crc",
        "_temporary/0/a.parquet": whole,
        "empty.parquet": b"",
        "half.parquet": whole[:-20],
        "a.csv": b"id\n1\n",
        "b.csv": b"id\n2\n",
        os.fsdecode(b"\xff.parquet"): whole,
    }
    for name, content in others.items():
        (pair.staging.path / name).parent.mkdir(parents=True, exist_ok=True)
        (pair.staging.path / name).write_bytes(content)
    (pair.staging.path / "link.parquet").symlink_to(pair.staging.path / "_temporary/0/a.parquet")
    for _ in range(2):
        kept = {os.path.basename(file["location"]) for file in pair.drain()["kept"]}
        assert kept == {"empty.parquet", "half.parquet", "a.csv", "b.csv"} | {
            "link.parquet",
            "\ufffd.parquet",
        }
    assert {name: (pair.staging.path / name).read_bytes() for name in others} == others
    assert_same_rows(pair.table.read(), rows(1))
    (pair.staging.path / "half.parquet").write_bytes(whole)
    pair.drain()
    assert_same_rows(pair.table.read(), rows(1, 1))


def test_an_empty_folder_is_nothing_to_do_and_a_missing_one_is_an_error(pair):
    with pair.unchanged():
        assert not pair.drain()["changed"]
    pair.staging.path.rmdir()
    assert pair.drain(expect=1)["error"]["code"] == "not_found"


@pytest.mark.parametrize("partition_by", [(), ["zip", "day"], ["id"]])
@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_directory_names_are_read_as_the_tables_types(new_pair, kind, partition_by):
    schema = pa.schema({"id": pa.int64(), "zip": pa.string(), "day": pa.date32(), "n": pa.int64()})
    pair = new_pair("folder", kind)
    pair.staging.create()
    pair.table.create(schema, partition_by)
    pair.staging.append(pa.table({"id": [1]}), "zip=007/day=2026-10-01/n=05/a.parquet")
    pair.staging.append(
        pa.table({"id": [2]}), "zip=12/day=__HIVE_DEFAULT_PARTITION__/n=6/a.parquet"
    )
    pair.drain("--verify")
    days = [datetime.date(2026, 10, 1), None]
    assert_same_rows(
        pair.table.read(), pa.table([[1, 2], ["007", "12"], days, [5, 6]], schema=schema)
    )
    pair.staging.append(pa.table({"id": [3]}), "zip=1/day=today/n=1/a.parquet")
    with pair.unchanged():
        assert (
            "'today' does not fit the table's type for the column day" in pair.drain(expect=3).text
        )


def test_a_stored_column_wins_over_a_directory_of_its_name(new_pair):
    pair = new_pair("folder", "delta")
    pair.staging.create().append(rows(1, 2), "part=a/2026/a.parquet")
    pair.table.create(SCHEMA, ["part"])
    pair.drain()
    pair.assert_drained(1, 2)


def test_files_of_several_shapes_and_writers(pair):
    pair.staging.append(rows(1).select(["note", "id", "part"]), compression="gzip")
    pair.staging.append(rows().slice(0, 0))
    duckdb.sql(f"copy (select 2::int as ID) to '{pair.staging.path}/duck.parquet'")
    pair.drain("--verify")
    assert_same_rows(pair.table.read(), [rows(1), pa.Table.from_pylist([{"id": 2}], SCHEMA)])
    [path] = pair.table.paths()
    assert duckdb.sql(f"select id, note from '{path}' order by id").fetchall() == [
        (1, "n1"),
        (2, None),
    ]
    assert list(pair.staging.path.glob("*.parquet")) == []


def test_files_that_disagree_are_refused_by_column(pair):
    pair.staging.append(rows(1))
    pair.staging.append(pa.table({"id": ["two"]}))
    with pair.unchanged():
        assert "the column id" in pair.drain(expect=3).text


def test_a_folder_that_is_moved_takes_its_receipt_along(pair, lakepack):
    pair.staging.append(rows(1))
    pair.kill_after_commit()
    shutil.move(pair.staging.path, pair.root / "moved")
    assert lakepack("drain", pair.root / "moved", pair.table)["files_removed"] == 1
    assert_same_rows(pair.table.read(), rows(1))


def test_the_files_of_a_table_are_no_staging_folder(pair, lakepack, new_table):
    other = new_table("delta").create(SCHEMA, ["part"])
    other.append(rows(1))
    with other.unchanged(), pair.unchanged():
        assert (
            str(other.path)
            in lakepack("drain", other.path / "part=b", pair.table, expect=(1, 3)).text
        )
        assert lakepack("drain", pair.root, pair.table, expect=(1, 3))["error"]
    pair.staging.append(rows(1))
    assert "plain folder" in lakepack("drain", other, pair.staging, expect=3).text


@pytest.mark.parametrize("is_inner_first", [True, False])
def test_a_folder_and_its_subfolder_are_not_drained_together(pair, lakepack, is_inner_first):
    inner = pair.staging.append(rows(1), "2026/a.parquet").parent
    first, second = (inner, inner.parent) if is_inner_first else (inner.parent, inner)
    faults = Faults()
    faults.before("move").kill()
    lakepack("drain", first, pair.table, faults=faults, expect=KILLED)
    assert "receipt open" in lakepack("drain", second, pair.table, expect=4).text
    lakepack("drain", first, pair.table)
    pair.assert_drained(1)


def test_a_compaction_that_began_earlier_loses(pair, lakepack, faults):
    pair.staging.append(rows(1))
    pair.staging.append(rows(2))
    faults.before(("create", "replace"), "pending.json").run(pair.kill_after_commit)
    assert (
        "receipt open" in lakepack("optimize", pair.staging, "--all", faults=faults, expect=4).text
    )
    pair.drain()
    pair.assert_drained(1, 2)


@pytest.mark.slow
@pytest.mark.parametrize("can_exchange", [True, False])
def test_an_interrupted_compaction_is_not_read_as_data(pair, lakepack, can_exchange):
    pair.staging.append(rows(1))
    pair.staging.append(rows(2))
    for faults, rule in pair.sweep(
        "after", ("create", "replace", "copy", "move", "exchange", "remove")
    ):
        rule.kill()
        if not can_exchange:
            faults.before("exchange", times=None, optional=True).fail("refused")
        lakepack("optimize", pair.staging, "--all", faults=faults, expect=(0, KILLED))
        pair.drain()
        pair.assert_drained(1, 2)


def test_a_compaction_is_not_undone_once_its_files_are_drained(pair, lakepack):
    pair.staging.append(rows(1))
    pair.staging.append(rows(2))
    lakepack("optimize", pair.staging, "--all")
    pair.drain()
    pair.staging.append(rows(3))
    lakepack("restore", pair.staging, "--version", "0", "--yes", expect=(1, 3, 4))
    pair.drain()
    pair.assert_drained(1, 2, 3)


def test_a_directory_whose_value_is_not_text_is_left_alone(pair):
    left = pair.staging.append(rows(1).drop_columns("part"), "part=caf%E9/a.parquet")
    pair.staging.append(rows(2).drop_columns("part"), "part=a/a.parquet")
    [kept] = pair.drain()["kept"]
    assert kept["location"] == str(left) and "not UTF-8" in kept["reason"] and left.exists()
    assert_same_rows(pair.table.read(), rows(2))


def test_a_folder_with_a_receipt_open_is_not_converted(new_pair, lakepack):
    pair = new_pair("folder", "delta").fill()
    pair.kill_after_commit()
    with pair.unchanged():
        assert "receipt open" in lakepack("convert", pair.staging, "--to", "delta", expect=3).text


def test_a_checksum_goes_with_its_file(pair):
    root = pair.staging.append(rows(1), "a.parquet").parent
    (root / "open.parquet").write_bytes(b"PAR1")
    for name in ("a", "open"):
        (root / f".{name}.parquet.crc").write_bytes(b"crc")
    assert pair.drain()["files_removed"] == 1
    assert [path.name for path in root.glob(".*")] == [".open.parquet.crc"]
