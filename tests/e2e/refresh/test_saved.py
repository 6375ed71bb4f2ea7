"""When a folder's saved metadata is trusted, and when it is not."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from e2e.refresh.helpers import Watched, changes
from e2e.swap.helpers import NO_RETENTION, batch
from support.rows import assert_same_rows


def alter_state(lakepack, statement):
    (path,) = lakepack.state.glob("*.db")
    with closing(sqlite3.connect(path)) as database, database:
        assert database.execute(statement).rowcount > 0


def test_describe_and_files_answer_without_the_store(folder):
    folder.fill("day=1", "day=2", files=2)
    refreshed_at = folder.run("refresh")["refreshed_at"]
    folder.write("day=2/unseen.parquet", batch(3))
    described = Watched(folder, "describe", "--partitions", "--keys", "id")
    listing = Watched(folder, "files", "--where", "day = 2 and id >= 60")
    assert [part["row_count"] for part in described["partitions"]] == [40, 40]
    assert [file["location"] for file in listing["files"]] == [
        f"{folder.location}/day=2/f3.parquet"
    ]
    for run in (described, listing):
        assert run["refreshed_at"] == refreshed_at
        assert not run.listed and not run.opened and not (folder.s3 and run.calls)


@pytest.mark.parametrize("command", ["describe", "files"])
def test_expired_metadata_refreshes_itself(local, command):
    local.fill(files=2).run(command)
    local.fill(files=1)
    assert Watched(local, command, hours_later=2)["file_count"] == 2
    late = Watched(local, command, hours_later=4)
    assert (late["file_count"], late.opened) == (3, {"f2.parquet"})
    assert not Watched(local, command, hours_later=5).listed


def test_the_expiry_may_be_set_for_a_folder_or_for_a_question(local):
    local.fill(files=1).run("refresh", "--expire-after", "7d")
    local.run("refresh")
    local.fill(files=1)
    assert Watched(local, "files", hours_later=100)["file_count"] == 1
    assert Watched(local, "files", "--max-age", "0s")["file_count"] == 2


def test_check_refreshes_and_starts_again_when_a_file_goes(folder, faults):
    folder.fill(files=3).run("refresh")
    faults.before("read", "f1").run(lambda: folder.delete("f1.parquet"))
    checked = Watched(folder, "check", "--digest", faults=faults)
    assert (checked["ok"], checked["file_count"], checked["live_rows"]) == (True, 2, 40)
    assert checked["problems"] == [] and Watched(folder, "files")["file_count"] == 2


def test_advise_starts_again_when_a_file_goes(local, faults):
    local.fill(files=3).run("refresh")
    faults.before("read", "f1").run(lambda: local.delete("f1.parquet"))
    advice = local.run("advise", faults=faults)
    assert (advice["files"], advice["rows"], advice["warnings"]) == (2, 40, [])


@pytest.mark.parametrize(("files", "flags"), [(7, []), (3, ["--all"]), (7, ["--sort", "id"])])
def test_optimize_starts_again_without_the_files_that_changed(folder, faults, files, flags):
    def write():
        folder.delete("f0.parquet")
        del folder.rows["f0.parquet"]
        folder.write("f1.parquet", batch(20, rows=5))

    faults.before("finish").run(write)
    result = folder.fill(files=files).run("optimize", *flags, faults=faults)
    assert [task["status"] for task in result["tasks"]] == ["conflict", "committed"]
    assert result["files_removed"] == files - 2
    assert len(folder.data()) == 2 and "f1.parquet" in folder.data()
    folder.assert_whole()
    folder.assert_tidy()


def test_optimize_gives_up_on_a_folder_that_keeps_changing(local, faults):
    victims = iter(sorted(local.fill(files=9).rows))
    faults.before("finish", times=None).run(lambda: local.write(next(victims), batch(20, rows=5)))
    assert local.run("optimize", faults=faults, expect=4)["conflict_count"] == 3
    assert local.contents().keys() == local.rows.keys()
    local.assert_whole()


def test_check_gives_up_on_a_folder_that_keeps_changing(local, faults):
    local.fill(files=6).run("refresh")
    victims = iter(sorted(local.rows))
    listings = faults.after("list", "/data$", times=None).run(lambda: local.delete(next(victims)))
    assert "each of 3 attempts" in local.run("check", faults=faults, expect=4).text
    assert len(listings.fired) == 4


def test_optimize_and_restore_look_at_the_store_and_outdate_what_was_saved(folder):
    folder.fill(files=5).run("refresh")
    folder.delete("f0.parquet")
    del folder.rows["f0.parquet"]
    folder.write("f1.parquet", batch(20, rows=5))
    folder.write("new.parquet", batch(30))
    assert folder.run("optimize")["files_removed"] == 5
    folder.assert_whole()
    assert folder.run("files")["file_count"] == 1
    folder.run("restore", "--version", "0", "--yes")
    assert folder.run("files")["file_count"] == 5
    folder.write("last.parquet", batch(40))
    folder.run("vacuum", *NO_RETENTION)
    folder.assert_whole()


def test_compacting_one_partition_by_its_path_outdates_the_whole_folder(local):
    local.fill("day=1", "day=2").run("refresh")
    local.run("optimize", below="/day=1")
    assert local.run("describe")["file_count"] == 6


def test_a_refresh_that_overlaps_a_compaction_is_not_trusted(local, faults):
    local.fill("day=1").run("refresh")
    faults.after("list", "day=1$").run(lambda: local.run("optimize"))
    assert local.run("refresh", faults=faults)["file_count"] == 5
    assert local.run("files")["file_count"] == 1


def test_convert_and_drain_take_the_files_that_came_after_the_refresh(local, lakepack, new_table):
    staging = local.beside("staging")
    for folder in (local, staging):
        folder.fill(files=2).run("refresh")
        folder.write("late.parquet", batch(7))
    assert local.run("convert", "--to", "delta")["row_count"] == 60
    assert local.run("describe")["format"] == "delta"
    table = new_table("delta").create(batch(0).schema)
    lakepack("drain", staging.location, table)
    assert_same_rows(table.read(), list(staging.rows.values()))


def test_forgetting_and_folders_that_are_gone(local):
    local.fill(files=1)
    outcomes = [
        local.run("refresh", *flags)["outcome"]
        for flags in (["--known-only"], [], ["--known-only"], ["--forget"], ["--forget"], [])
    ]
    assert outcomes == ["unknown", "refreshed", "unchanged", "forgotten", "unknown", "refreshed"]
    shutil.rmtree(local.root)
    assert local.run("refresh", "--keep-missing")["outcome"] == "missing"
    assert "its metadata is forgotten" in local.run("refresh", expect=1).text
    assert local.run("refresh", "--forget")["outcome"] == "unknown"


def test_a_folder_whose_files_are_all_gone_is_not_answered_from_before(folder):
    folder.fill(files=1).run("refresh")
    folder.delete("f0.parquet")
    folder.put("_SUCCESS", b"")
    folder.run("files", "--max-age", "0s", expect=1)
    folder.run("files", expect=1)


def test_damaged_metadata_is_never_believed(local, lakepack):
    local.fill("day=1", "day=2", files=1).run("refresh")
    alter_state(lakepack, "UPDATE datasets SET outline = x'ff'")
    assert local.run("files")["file_count"] == 2
    for damage in ("UPDATE dataset_pages SET bytes = x'00'", "DELETE FROM dataset_pages"):
        alter_state(lakepack, damage)
        assert local.run("refresh")["files_opened"] == 2
        for question in (["describe"], ["files"], ["files", "--where", "day > 0"]):
            alter_state(lakepack, damage)
            assert local.run(*question)["file_count"] == 2
            assert not Watched(local, *question).opened


def test_a_damaged_page_is_mended_before_a_file_is_printed(local, lakepack):
    local.fill("day=1", "day=2", files=1)
    for number in range(3):
        local.put(f"day=1/{number}.csv", b"a,b\n1,2\n")
    local.run("refresh", "--file-format", "parquet")
    whole = local.run("files", json=False).stdout
    for which in ("min", "max"):
        page = f"(SELECT {which}(hash) FROM dataset_pages)"
        alter_state(lakepack, f"UPDATE dataset_pages SET bytes = x'00' WHERE hash = {page}")
        assert local.run("files", json=False).stdout == whole


def test_a_tables_damaged_pages_are_mended(lakepack, new_table, kind):
    table = new_table(kind).create(batch(0).schema)
    table.append(batch(0))
    lakepack("refresh", table)
    for command in ("files", "describe", "refresh"):
        alter_state(lakepack, "UPDATE dataset_pages SET bytes = x'00'")
        assert lakepack(command, table)["file_count"] == 1


def test_another_encoding_is_left_alone(local, lakepack):
    local.fill(files=1).run("refresh")
    alter_state(lakepack, "UPDATE datasets SET encoding = 2")
    local.fill(files=1)
    described = local.run("describe")
    assert described["file_count"] == 2 and "has encoding 2" in described.stderr
    assert "--forget" in local.run("refresh", expect=3).text
    local.run("refresh", "--forget")
    assert changes(local.run("refresh")) == (2, 0, 0, 2)


def test_questions_need_no_state_database(local, lakepack):
    local.fill(files=1)
    lakepack.state.write_text("a file, where the folder should be")
    described = local.run("describe")
    assert described["row_count"] == 20 and "is not saved" in described.stderr
    local.run("refresh", expect=1)
