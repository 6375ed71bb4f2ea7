"""The table appears whole or not at all."""

import itertools

import pytest

from e2e.convert.helpers import convert, each_format, events, write
from support import folders
from support.catalogs import Lake
from support.faults import Faults
from support.program import KILLED
from support.rows import assert_same_rows

WRITES = ("create", "replace", "finish", "remove")


def disturb(action, nth):
    faults = Faults()
    if action == "kill":
        return faults, faults.after(WRITES, nth=nth, optional=True).kill()
    if action == "lost reply":
        return faults, faults.after("create", nth=nth, optional=True).fail("unknown")
    return faults, faults.before(WRITES, nth=nth, optional=True).fail("io")


@each_format
@pytest.mark.parametrize("action", ["kill", "fail", "lost reply"])
def test_a_fault_at_any_write_is_mended_by_the_next_run(lakepack, new_table, kind, action):
    for nth in itertools.count(1):
        table = new_table(kind)
        write(table.path, "a.parquet", events(0))
        before = folders.snapshot(table.path)
        faults, rule = disturb(action, nth)
        first = convert(lakepack, table, faults=faults, expect=(0, 1, 5, KILLED))
        if first.code == 1:
            assert folders.snapshot(table.path) == before
        convert(lakepack, table)
        assert_same_rows(table.read(), events(0))
        assert table.format == "delta" or (table.path / "metadata/version-hint.text").exists()
        if not rule.fired:
            break
    assert nth > 1


@pytest.mark.parametrize("action", ["kill", "fail", "lost reply"])
def test_the_same_holds_with_a_name(lakepack, tmp_path, action):
    lake = Lake("sqlite", None, tmp_path)
    for nth in itertools.count(1):
        folder = write(tmp_path / f"t{nth}", "a.parquet", events(0)).parent
        command = ["convert", folder, "--to", "iceberg", "--name", lake.name(folder.name), lake]
        faults, rule = disturb(action, nth)
        lakepack(*command, faults=faults, expect=(0, 1, 5, KILLED))
        lakepack(*command)
        assert_same_rows(lake.read(folder.name), events(0))
        if not rule.fired:
            break
    assert nth > 3


def test_a_table_made_for_one_name_is_not_given_another(lakepack, tmp_path, faults):
    lake = Lake("sqlite", None, tmp_path)
    folder = write(tmp_path / "t", "a.parquet", events(0)).parent
    command = ["convert", folder, "--to", "iceberg", lake, "--name"]
    faults.after("create", r"\.metadata\.json$").kill()
    lakepack(*command, lake.name("first"), faults=faults, expect=KILLED)
    assert lake.name("first") in lakepack(*command, lake.name("second"), expect=3).text
    assert lake.catalog.list_tables(lake.namespace) == []


@each_format
def test_other_runs_are_shut_out_meanwhile(lakepack, new_table, kind, faults):
    def others():
        for command in (
            ["convert", "--to=delta"],
            ["convert", "--to=iceberg"],
            ["optimize", "--all"],
        ):
            assert "another run" in lakepack(*command, table.path, expect=4).text

    table = new_table(kind)
    write(table.path, "a.parquet", events(0))
    faults.before("create", table.commit_pattern).run(others)
    convert(lakepack, table, faults=faults)
    assert_same_rows(table.read(), events(0))


@each_format
def test_a_run_that_is_overtaken_finds_the_table(lakepack, new_table, kind, faults):
    table = new_table(kind)
    write(table.path, "a.parquet", events(0))
    faults.after("read", r"a\.parquet$").run(lambda: convert(lakepack, table))
    assert convert(lakepack, table, faults=faults)["changed"] is False
    assert_same_rows(table.read(), events(0))


def test_a_kill_inside_the_write_of_the_delta_log_is_mended(lakepack, new_table):
    table = new_table("delta")
    write(table.path, "a.parquet", events(0))
    table.log.mkdir()
    (table.log / ".lakepack-1.tmp").write_text('{"commitInfo"')
    convert(lakepack, table)
    assert_same_rows(table.read(), events(0))


@each_format
@pytest.mark.parametrize("inner", [".", "2026"])
def test_an_interrupted_compaction_must_be_settled_first(lakepack, new_table, kind, faults, inner):
    table = new_table(kind)
    written = [events(n) for n in range(6)]
    for number, rows in enumerate(written):
        write(table.path / inner, f"{number}.parquet", rows)
    faults.after(WRITES, "pending").kill()
    lakepack("optimize", table.path / inner, faults=faults, expect=KILLED)
    with folders.unchanged(table.path):
        assert "run optimize" in convert(lakepack, table, expect=3).text
    lakepack("optimize", table.path / inner)
    result = convert(lakepack, table)
    assert result["file_count"] == 1
    assert inner != "." or "replaced files" in result["warnings"][0]
    assert_same_rows(table.read(), written)


@each_format
def test_a_file_that_is_overwritten_meanwhile_stops_it(lakepack, new_table, kind, faults):
    table = new_table(kind)
    path = write(table.path, "a.parquet", events(0))
    faults.before("read", r"a\.parquet$", nth=2).run(
        lambda: write(table.path, path.name, {"x": [1]})
    )
    assert "changed or removed" in convert(lakepack, table, faults=faults, expect=4).text
    assert list(table.path.iterdir()) == [path]
