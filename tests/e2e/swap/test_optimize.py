"""`optimize` on a plain folder, with its options."""

import os
import posixpath
import stat
from pathlib import Path

import pyarrow as pa
import pytest

from e2e.swap.helpers import MERGE_PAIRS, Folder, batch
from support.rows import assert_same_rows


def folders_of(folder):
    return sorted(posixpath.dirname(path) for path in folder.data())


@pytest.mark.threaded
def test_readers_see_the_same_rows_and_a_second_run_changes_nothing(folder, tmp_path):
    folder.fill("day=1", "day=2")
    folder.put("_SUCCESS", b"")
    by_pyarrow, by_duckdb = folder.read_with_pyarrow(), folder.read_with_duckdb(tmp_path / "a")
    result = folder.run("optimize", "--verify")
    assert (result["files_removed"], result["files_added"], result["verified"]) == (10, 2, True)
    assert (result["version_before"], result["version_after"]) == (0, 1)
    assert any("twice" in warning for warning in result["warnings"]) == bool(folder.s3)
    assert folder.contents().keys() - folder.data().keys() == {"_SUCCESS"}
    assert_same_rows(folder.read_with_pyarrow(), by_pyarrow)
    assert_same_rows(folder.read_with_duckdb(tmp_path / "b"), by_duckdb)
    folder.assert_tidy()

    before = folder.everything()
    assert not folder.run("optimize")["changed"]
    assert folder.everything() == before


def test_folder_names_stay_as_spelled(folder):
    names = ["k=01", "k=1", "k=a%20b", "k=a b+c", "k=__HIVE_DEFAULT_PARTITION__", "k=né"]
    folder.fill(*names, files=2).run("optimize", *MERGE_PAIRS)
    assert folders_of(folder) == sorted(names)
    folder.assert_whole()


@pytest.mark.threaded
def test_the_root_and_nested_folders_are_each_merged_apart(folder):
    names = ["", "2024", "2024/01", "2024/02", "2025"]
    assert folder.fill(*names, files=2).run("optimize", *MERGE_PAIRS)["commit_count"] == 1
    assert folders_of(folder) == names
    folder.assert_whole()
    folder.assert_tidy()


def test_a_dry_run_and_a_run_with_nothing_to_do_leave_no_trace(folder):
    before = folder.fill("day=1", files=3).everything()
    assert folder.run("optimize", "--dry-run", *MERGE_PAIRS)["files_removed"] == 3
    assert not folder.run("optimize")["changed"]
    assert folder.everything() == before
    assert folder.s3 or os.listdir(folder.parent) == ["data"]


def test_where_and_commit_every(folder):
    folder.fill("day=1", "day=2", "day=3")
    result = folder.run("optimize", "--where", "day >= 2", "--commit-every", "1B")
    assert (result["commit_count"], result["version_after"]) == (2, 2)
    assert folders_of(folder) == 5 * ["day=1"] + ["day=2", "day=3"]
    folder.assert_whole()
    assert "id" in folder.run("optimize", "--where", "id = 1", expect=2).text


def test_a_large_file_is_split(local):
    local.write("big.parquet", batch(0, rows=100_000))
    result = local.run("optimize", "--target-size", "64KB", "--codec", "snappy")
    assert result["files_added"] == len(local.data()) > 3
    local.assert_whole()


@pytest.mark.threaded
@pytest.mark.parametrize("order", [("--sort", "name, id desc"), ("--zorder", "name,id")])
def test_sorting_settles(folder, order):
    folder.fill("day=1").run("optimize", *order, "--verify")
    (rows,) = folder.data().values()
    if order[0] == "--sort":
        assert rows == rows.sort_by([("name", "ascending"), ("id", "descending")])
    folder.assert_whole()
    assert not folder.run("optimize", *order)["changed"]


def test_output_writes_a_whole_copy_and_leaves_the_folder(folder):
    folder.fill("day=1", "day=2").fill("day=3", files=1)
    before, copy = folder.contents(), folder.beside("copy")
    result = folder.run("optimize", "--output", copy.location)
    assert (result["changed"], result["output"], result["warnings"]) == (False, copy.location, [])
    assert folder.contents() == before and not folder.workplace()
    assert folders_of(copy) == ["day=1", "day=2", "day=3"] and "_SUCCESS" in copy.contents()
    assert_same_rows(copy.read_with_pyarrow(), folder.read_with_pyarrow())

    assert "not empty" in folder.run("optimize", "--output", copy.location, expect=3).text
    assert "within" in folder.run("optimize", "--output", f"{folder.location}/x", expect=2).text
    part = folder.beside("part")
    folder.run("optimize", "--output", part.location, "--where", "day > 1")
    assert folders_of(part) == ["day=2", "day=3"]


def test_output_may_be_on_another_store(local, lakepack, s3):
    local.fill("day=1").fill("day=2", files=1)
    copy = Folder.on_s3(lakepack, s3)
    lakepack("optimize", local.location, "--output", copy.location, env=s3.env)
    assert_same_rows(copy.read_with_pyarrow(), local.read_with_pyarrow())


def test_output_is_not_for_tables(lakepack, new_table, tmp_path):
    table = new_table("delta").create(batch(0).schema)
    assert "plain folders" in lakepack("optimize", table, "--output", tmp_path / "o", expect=2).text


def test_a_work_dir_is_remembered(folder):
    before, work = folder.fill().contents(), folder.beside("work")
    assert "inside" in folder.run("optimize", "--work-dir", f"{folder.location}/w", expect=2).text
    assert "same store" in folder.run("optimize", "--work-dir", "gs://b/w", expect=(1, 2)).text
    folder.run("optimize", "--work-dir", work.location)
    assert not folder.workplace() and set(before.values()) < set(work.contents().values())
    folder.run("restore", "--version", 0, "--yes")
    assert folder.contents() == before


def test_a_bucket_needs_a_work_dir(lakepack, s3):
    bucket = Folder.on_s3(lakepack, s3)
    bucket.root, bucket.location = bucket.parent, f"s3://{bucket.parent}"
    assert "--work-dir" in bucket.fill().run("optimize", expect=3).text
    assert bucket.run("optimize", "--work-dir", f"s3://{s3.new_bucket()}/w")["files_after"] == 1
    bucket.assert_whole()


def test_a_partition_folder_keeps_its_journal_outside_the_dataset(folder):
    folder.fill("y=1/m=1", "y=1/m=2").run("optimize", below="/y=1/m=2")
    assert folders_of(folder) == 5 * ["y=1/m=1"] + ["y=1/m=2"]
    assert folder.contents().keys() == folder.data().keys()
    assert folder.run("history")["version"] == 1


def test_checksums_and_a_stale_summary_go_with_their_files(folder):
    folder.fill("day=1")
    for name in "day=1/.f0.parquet.crc", "_metadata", "_common_metadata":
        folder.put(name, name.encode())
    before = folder.contents()
    folder.run("optimize")
    assert folder.contents().keys() - folder.data().keys() == {"_common_metadata"}
    folder.run("restore", "--version", 0, "--yes")
    assert folder.contents() == before


def test_the_folder_keeps_its_identity_and_new_files_are_as_private_as_the_old(local, lakepack):
    root = Path(local.fill().root)
    root.chmod(0o750)
    for path in root.iterdir():
        path.chmod(0o640)
    before = root.stat()
    lakepack("optimize", ".", cwd=root)
    assert (root.stat().st_ino, root.stat().st_mode) == (before.st_ino, before.st_mode)
    assert [stat.S_IMODE(path.stat().st_mode) for path in root.iterdir()] == [0o640]
    assert stat.S_IMODE(root.with_name(".data.lakepack").stat().st_mode) == 0o750


def test_links_and_their_targets_stay(local):
    root = Path(local.fill(files=7).root)
    (root / "latest.parquet").symlink_to("f0.parquet")
    local.rows["latest.parquet"] = local.rows["f0.parquet"]
    result = local.run("optimize")
    assert {Path(file["location"]).name for file in result["kept"]} == {
        "f0.parquet",
        "latest.parquet",
    }
    assert (root / "latest.parquet").is_symlink() and result["files_removed"] == 6
    local.assert_whole()


def test_names_that_are_long_or_not_unicode_come_back(local):
    root = os.fsencode(local.fill().root)
    names = [b"caf\xe9.parquet", b"x" * 247 + b".parquet"]
    for number, name in enumerate(names):
        os.rename(b"%s/f%d.parquet" % (root, number), root + b"/" + name)
    before = sorted(os.listdir(root))
    assert local.run("optimize")["files_after"] == 1
    local.run("restore", "--version", 0, "--yes")
    assert sorted(os.listdir(root)) == before


@pytest.mark.parametrize("refused", [("exchange",), ("exchange", "copy")])
def test_a_disk_that_cannot_exchange_folders_swaps_in_a_window(local, faults, refused):
    before = local.fill("day=1").contents()
    faults.before(refused, times=None).fail("refused")
    assert "twice" in local.run("optimize", faults=faults)["warnings"][0]
    assert len(local.contents()) == 1
    local.assert_whole()
    local.assert_tidy()
    local.run("restore", "--version", 0, "--yes")
    assert local.contents() == before


def test_spark_reads_its_own_folder_as_before(spark, folder, tmp_path):
    """Spark writes INT96, checksums, and a calendar that changes what old dates mean."""
    written = tmp_path / "written"
    columns = "id", "id % 2 as part", "timestamp_seconds(-id * 500000000) as at"
    rows = spark.session.range(0, 120, 1, 6).selectExpr(
        *columns, "date(at) as day", "map(id, 'a') m"
    )
    legacy = {
        f"spark.sql.parquet.{kind}RebaseModeInWrite": "LEGACY" for kind in ("datetime", "int96")
    }
    with spark.settings(legacy | {"spark.sql.parquet.outputTimestampType": "INT96"}):
        rows.write.partitionBy("part").parquet(str(written))
    for path in filter(Path.is_file, written.rglob("*")):
        folder.put(str(path.relative_to(written)), path.read_bytes())
    assert folder.run("optimize", "--verify")["files_after"] == 2
    assert_same_rows(
        spark.read_parquet(folder.copy_to(tmp_path / "a")), spark.read_parquet(written)
    )
    assert folder.run("optimize", "--sort", "at")["files_added"] == 2
    after = folder.copy_to(tmp_path / "b")
    assert_same_rows(spark.read_parquet(after), spark.read_parquet(written))
    assert spark.read_parquet(after / "part=1")["id"] == pa.chunked_array([range(119, 0, -2)])
