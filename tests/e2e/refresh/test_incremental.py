"""What a refresh lists and opens, by the log of its calls to the store."""

import os

import pytest

from e2e.refresh.helpers import Watched, changes, encode, selected, types
from e2e.swap.helpers import batch, parquet_bytes
from support.faults import Faults


def test_only_new_and_changed_files_are_opened(folder):
    folder.fill("day=1", "day=2", "day=3", files=2)
    assert Watched(folder, "refresh").opened == set(folder.rows)
    again = Watched(folder, "refresh")
    assert (again["outcome"], changes(again), again.opened) == ("unchanged", (0, 0, 0, 0), set())

    folder.write("day=1/f0.parquet", batch(50, rows=7))
    folder.write("day=4/new.parquet", batch(60).rename_columns(["id", "title"]))
    folder.delete("day=3/f4.parquet")
    folder.delete("day=3/f5.parquet")
    run = Watched(folder, "refresh")
    assert run.opened == {"day=1/f0.parquet", "day=4/new.parquet"}
    assert (changes(run), run["row_count"], run["partition_count"]) == ((1, 1, 2, 2), 87, 3)
    assert "title" in types(run)
    assert selected(folder, "id = 350") == {"day=1/f0.parquet"}

    folder.delete("day=4/new.parquet")
    forced = Watched(folder, "refresh", "--force")
    assert len(forced.opened) == 4 and "title" not in types(forced)


def test_a_file_that_is_replaced_by_one_of_the_same_size_and_time_is_opened(local):
    local.put("a.parquet", parquet_bytes(batch(1), compression="none"))
    local.run("refresh")
    old, new = f"{local.root}/a.parquet", f"{local.root}/.new"
    local.put(".new", parquet_bytes(batch(8).take([*range(20)]), compression="none"))
    assert os.path.getsize(old) == os.path.getsize(new)
    os.utime(new, ns=(0, os.stat(old).st_mtime_ns))
    os.replace(new, old)
    assert changes(local.run("refresh")) == (0, 1, 0, 1)
    assert selected(local, "id = 160") == {"a.parquet"}


@pytest.mark.parametrize("file_format", ["parquet", "csv", "json"])
def test_where_lists_only_the_named_partitions(folder, file_format):
    def put(day, country, number):
        path = f"day={day}/country={country}/{number}.{file_format}"
        folder.put(path, encode(batch(number), file_format))
        return path

    first = [put(day, country, 0) for day in (1, 2) for country in ("de", "fr")]
    whole = folder.run("refresh")
    later = [put(day, country, 1) for day in (1, 2, 3) for country in ("de", "fr")]
    folder.delete(first[0])
    folder.delete(first[3])

    run = Watched(folder, "refresh", "--where", "day >= 2 and country = 'fr'")
    assert run.listed == {"", "day=2", "day=2/country=fr", "day=3", "day=3/country=fr"}
    assert run.opened == {later[3], later[5]}
    assert changes(run) == (2, 0, 1, 2) and run["refreshed_at"] == whole["refreshed_at"]
    assert selected(folder, "day > 0") == {*first[:3], later[3], later[5]}


def test_where_needs_no_earlier_refresh_and_does_not_pass_for_a_whole_one(folder):
    folder.fill("day=1", "day=2", "day=3", files=1)
    run = Watched(folder, "refresh", "--where", "day = 2")
    assert (run.listed, run.opened) == ({"", "day=2"}, {"day=2/f1.parquet"})
    assert run["refreshed_at"] is None
    described = Watched(folder, "describe")
    assert described["file_count"] == 3
    assert described.opened == {"day=1/f0.parquet", "day=3/f2.parquet"}


def test_where_takes_only_partition_columns(local):
    local.fill("day=1", files=1)
    for where in ("id = 1", "day = 1 and id = 1"):
        said = local.run("refresh", "--where", where, expect=2).text
        assert "the partition columns are: day" in said


def test_a_refresh_starts_again_when_files_go_or_change_under_it(folder, faults):
    def meddle():
        folder.delete("f0.parquet")
        folder.write("f1.parquet", batch(1, rows=300))
        folder.write("late.parquet", batch(9))

    folder.fill(files=3)
    faults.before("read", r"\.parquet$").run(meddle)
    run = Watched(folder, "refresh", faults=faults)
    assert (run["file_count"], run["row_count"], run["skipped"]) == (3, 340, [])


def test_a_file_that_never_settles_is_left_out_after_three_attempts(local, faults):
    local.fill(files=2)
    rule = faults.before("read", "f1", times=None)
    rule.run(lambda: local.write("f1.parquet", batch(1, rows=100 * len(rule.fired))))
    run = Watched(local, "refresh", faults=faults)
    assert faults.locations("list").count(local.root) == 3
    assert [item["reason"] for item in run["skipped"]] == ["it keeps changing"]
    assert (run["file_count"], local.run("refresh")["file_count"]) == (1, 2)


def test_a_failed_refresh_keeps_what_was_saved(local):
    local.fill("day=1", "day=2", files=1)
    local.run("refresh")
    local.fill("day=2", files=1)
    for operation, pattern in (("list", "day=2$"), ("read", "f2")):
        faults = Faults()
        faults.before(operation, pattern, times=None).fail("io")
        local.run("refresh", faults=faults, expect=1)
        assert local.run("describe")["file_count"] == 2
    assert changes(local.run("refresh")) == (1, 0, 0, 1)
