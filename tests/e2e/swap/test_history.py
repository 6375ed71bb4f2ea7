"""`history`, `restore` and `vacuum` on a plain folder."""

import json

import pytest

from e2e.swap.helpers import MERGE_PAIRS, NO_RETENTION, batch

FIRST_ENTRY = "journal/000000000000000001.json"


def versions(folder):
    entries = folder.run("history")["history"]
    return {
        e["version"]: (e["operation"], e["restorable"]) for e in entries if e["kind"] != "vacuum"
    }


def restore(folder, version, **options):
    return folder.run("restore", "--version", version, "--yes", **options)


def test_a_compaction_is_undone_and_done_again(folder):
    states = [folder.fill("day=1", "day=2").contents()]
    assert versions(folder) == {0: ("original", True)}
    for options in ("--where", "day = 1"), ("--all",):
        folder.run("optimize", *options)
        states.append(folder.contents())
    newest = folder.run("history", "--limit", 1)["history"][0]
    assert (newest["files_removed"], newest["files_added"], newest["rows_added"]) == (6, 2, 200)
    assert newest["parameters"] == {"all": "true"}

    preview = folder.run("restore", "--version", 0, "--dry-run")
    assert (preview["files_restored"], preview["files_removed"]) == (10, 2)
    assert preview["rows_before"] == preview["rows_after"] == 200
    for version in 0, 2, 1, 3, 5:
        assert restore(folder, version)["changed"]
        states.append(states[version])
        assert folder.contents() == states[version]
    assert not restore(folder, 1)["needed"]
    assert all(restorable for _, restorable in versions(folder).values())
    assert "no version 99" in restore(folder, 99, expect=1).text
    folder.assert_tidy()


def test_restoring_keeps_what_writers_added(folder):
    folder.fill().run("optimize")
    folder.fill(files=1).run("optimize", *MERGE_PAIRS)
    folder.fill(files=1).run("restore", "--timestamp", "2020-01-01", "--yes")
    assert folder.contents().keys() == folder.rows.keys()
    folder.assert_whole()


def test_one_partition_is_restored_by_its_path(folder):
    folder.fill("day=1", "day=2").run("optimize")
    assert restore(folder, 0, below="/day=2")["files_restored"] == 5
    assert len(folder.data()) == 6
    assert restore(folder, 0)["files_restored"] == 5
    assert folder.contents().keys() == folder.rows.keys()


@pytest.mark.parametrize("change", ["removed", "name"])
def test_a_restore_neither_revives_rows_nor_overwrites_a_file(folder, change):
    folder.fill("day=1", "day=2").run("optimize")
    if change == "removed":
        folder.delete(min(folder.data()))
    else:
        folder.write("day=1/f0.parquet", batch(50))
    before = folder.everything()
    assert change in restore(folder, 0, expect=3).text
    assert folder.everything() == before
    assert versions(folder)[0] == ("original", False)


def test_a_restored_file_that_was_overwritten_is_not_taken_for_the_old_one(folder):
    options = {"compression": "none", "use_dictionary": False}
    folder.fill().write("f0.parquet", batch(7), **options)
    folder.run("optimize")
    restore(folder, 0)
    folder.write("f0.parquet", batch(14), **options)
    assert "f0.parquet has since been" in restore(folder, 1, expect=3).text
    folder.run("optimize")
    restore(folder, 0)
    folder.assert_whole()


def test_vacuum_drops_only_what_the_journal_names(folder):
    folder.fill("day=1").put("stray.txt", b"mine")
    folder.run("optimize")
    folder.beside(".data.lakepack").put("replaced/1/day=1/unnamed.old", b"mine")
    live = folder.contents()
    waiting = folder.run("vacuum", "--yes")
    assert waiting["file_count"] == 0 and waiting["upcoming"][0]["file_count"] == 5
    folder.run("vacuum", "--retain", "0h", "--yes", expect=3)
    assert folder.run("vacuum", *NO_RETENTION, "--keep-last", 2)["file_count"] == 0
    assert folder.run("vacuum", *NO_RETENTION, "--only", "orphans")["file_count"] == 0
    assert folder.run("vacuum", *NO_RETENTION, "--dry-run")["file_count"] == 5

    result = folder.run("vacuum", *NO_RETENTION, "--orphan-age", "0h")
    assert (result["file_count"], result["oldest_version"]) == (5, 1)
    assert folder.contents() == live
    assert folder.workplace().keys() == {FIRST_ENTRY, "replaced/1/day=1/unnamed.old"}
    assert versions(folder) == {0: ("original", False), 1: ("optimize", True)}
    assert "5 of its files are gone" in restore(folder, 0, expect=3).text


def test_vacuum_after_a_restore_leaves_the_restored_files(folder):
    before = folder.fill().contents()
    folder.run("optimize")
    restore(folder, 0)
    assert folder.run("vacuum", *NO_RETENTION)["file_count"] == 6
    assert folder.contents() == before


@pytest.mark.parametrize(
    ("edit", "code", "message"),
    [
        (lambda entry: entry.update(format_version=2), 3, "newer lakepack"),
        (lambda entry: entry["swaps"][0].update(path="../../../data"), 1, "leaves the dataset"),
        (lambda entry: entry.pop("swaps"), 1, "swaps"),
    ],
)
def test_a_journal_that_we_cannot_follow_stops_every_change(local, edit, code, message):
    local.fill().run("optimize")
    entry = json.loads(local.workplace()[FIRST_ENTRY])
    edit(entry)
    local.beside(".data.lakepack").put(FIRST_ENTRY, json.dumps(entry).encode())
    before = local.everything()
    for command in ("optimize", "--all"), ("vacuum", *NO_RETENTION), ("history",):
        assert message in local.run(*command, expect=code).text
    assert local.everything() == before


def test_a_journal_of_the_first_format_is_read(local):
    local.write("day=1/new.parquet", batch(0))
    body = local.contents()["day=1/new.parquet"]
    file = {"size": len(body), "modified_ms": 1, "rows": 20}
    swap = {"path": "day=1", "leaving": [{"path": "a.parquet", **file}]}
    swap["entering"] = [{"path": "new.parquet", **file, "modified_ms": 0}]
    entry = {"format_version": 1, "version": 1, "id": "a", "time_ms": 2, "operation": "optimize"}
    work = local.beside(".data.lakepack")
    work.put(FIRST_ENTRY, json.dumps(entry | {"parameters": {}, "swaps": [swap]}).encode())
    work.put("replaced/1/day=1/a.parquet.old", body)
    restore(local, 0)
    assert local.contents() == {"day=1/a.parquet": body}
