"""Which version 2 deletes apply to which files, and when they are dropped."""

import pyarrow as pa
import pytest

from e2e.iceberg import layout, row_deletes
from e2e.iceberg.samples import SCHEMA, batch, batches, rows_with, without
from e2e.table.promises import assert_reads, optimize_as_previewed
from support.rows import assert_same_rows

EU_ONLY = ("--all", "--where", "region = 'eu'")


def delete_paths(table):
    return {entry["file_path"] for entry in layout.live_deletes(table)}


def test_in_one_commit_positions_apply_and_keys_do_not(lakepack, small_files):
    table = small_files(count=1)
    added = row_deletes.data(table, rows_with([5, 100, 101], "new"))
    row_deletes.commit(
        table,
        added,
        row_deletes.equality(table, {"id": [5, 100]}),
        row_deletes.positions(table, {added.file_path.removeprefix("file://"): [2]}),
    )
    result = optimize_as_previewed(lakepack, table, "--all", "--verify")
    assert (result["rows_deleted"], result["delete_files_removed"]) == (2, 2)
    layout.check_our_snapshot(table)
    assert_reads(table, [without([batch(0)], [5]), rows_with([5, 100], "new")])


def test_a_delete_file_stays_until_its_last_data_file_goes(lakepack, new_table):
    table = new_table("iceberg-hint").create(SCHEMA)
    rows = [batch(0), batch(1), rows_with(range(100, 20_000))]
    small, _, large = table.add_files(rows)
    shared = row_deletes.positions(table, {small: [1], large: [2]})
    row_deletes.commit(table, shared)
    expected = without(rows, [1, 102])

    optimize_as_previewed(lakepack, table, "--min-size", "20KB", "--min-input-files", "2")
    assert large in table.paths() and small not in table.paths()
    assert delete_paths(table) == {shared.file_path}
    assert_reads(table, expected)
    counts = {file["row_count"]: file["delete_count"] for file in lakepack("files", table)["files"]}
    assert counts == {19: 0, 19_900: 1}

    lakepack("optimize", table, "--all")
    assert not delete_paths(table)
    assert_same_rows(table.read(), expected)


def test_deletes_reach_their_own_partition_or_the_whole_table(lakepack, two_regions, faults):
    table = two_regions()
    table.open().update_spec().remove_field("region").commit()
    everywhere = row_deletes.equality(table, {"id": [1, 51]}, spec_id=1)
    in_eu = row_deletes.equality(table, {"id": [2, 52]}, ["eu"])
    in_us = row_deletes.equality(table, {"id": [3, 53]}, ["us"])
    row_deletes.commit(table, everywhere, in_eu, in_us)
    late = row_deletes.equality(table, {"id": [4, 54]}, ["eu"])
    faults.before("create", table.commit_pattern).run(lambda: row_deletes.commit(table, late))

    result = lakepack("optimize", table, "--where", "region = 'eu'", faults=faults)

    assert result["delete_files_removed"] == 1
    layout.check_our_snapshot(table)
    assert delete_paths(table) == {everywhere.file_path, in_us.file_path, late.file_path}
    lakepack("optimize", table, "--all")
    assert not delete_paths(table)
    assert_reads(table, without(table.rows, [1, 51, 2, 53, 4]))


def test_a_spec_of_void_fields_counts_as_unpartitioned(lakepack, two_regions):
    table = two_regions()
    with layout.editing(table) as document:
        void = document["partition-specs"][0]["fields"][0] | {"transform": "void"}
        document["partition-specs"].append({"spec-id": 1, "fields": [void]})
    row_deletes.commit(table, row_deletes.equality(table, {"id": [1, 51]}, [None], spec_id=1))
    lakepack("optimize", table, "--all")
    assert_same_rows(table.read(), without(table.rows, [1, 51]))


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        ([{"id": [1]}], "bcd"),
        ([{"id": [None]}], "ab"),
        ([{"id": [None, 2], "region": ["eu", None]}], "abd"),
        ([{"id": [2]}, {"region": [None]}], "ac"),
    ],
)
def test_null_matches_null_and_each_file_has_its_own_keys(lakepack, new_table, keys, left):
    table = new_table("iceberg-hint").create(SCHEMA)
    table.append(
        pa.table([[1, 2, None, None], ["eu", "eu", "eu", None], list("abcd")], SCHEMA.names)
    )
    row_deletes.commit(table, *(row_deletes.equality(table, key) for key in keys))
    # Each key's name passes to another column, so only its field id finds it.
    for old, new in [("note", "letter"), ("region", "note"), ("id", "region")]:
        table.open().update_schema().rename_column(old, new).commit()
    optimize_as_previewed(lakepack, table, "--all")
    assert sorted(table.read()["letter"].to_pylist()) == list(left)


def test_a_key_column_counts_after_it_is_dropped(lakepack, small_files):
    table = small_files(count=2)
    row_deletes.commit(table, row_deletes.equality(table, {"note": ["note 3", "note 14"]}))
    table.open().update_schema().delete_column("note").commit()
    lakepack("optimize", table, "--all", "--verify")
    assert_same_rows(table.read(), without(batches(2), [3, 14]).drop_columns("note"))


@pytest.mark.slow
def test_keys_larger_than_memory_are_all_applied(lakepack, capped, new_table):
    schema = pa.schema([("id", pa.int64()), ("text", pa.string()), ("blob", pa.binary())])
    table = new_table("iceberg-hint").create(schema)

    def keys(ids):
        return {"text": [f"{i:0500}" for i in ids], "blob": [b"\xff%0500d" % i for i in ids]}

    ids = range(0, 200_000, 51)
    table.add_files([pa.table({"id": part, **keys(part)}) for part in (ids[:2000], ids[2000:])])
    halves = (range(0, 100_000, 1), range(100_000, 200_000, 2))
    deleted = [[i for i in half if i % 1000] for half in halves]
    row_deletes.commit(table, *(row_deletes.equality(table, keys(part)) for part in deleted))

    left, saved = sorted(set(ids).difference(*deleted)), table.snapshot()

    for run in (lakepack, capped):  # the keys take 150 MB, and the cap is 32
        table.restore(saved)
        run("optimize", table, "--all")
        assert_reads(table, pa.table({"id": left, **keys(left)}))


@pytest.mark.parametrize("options", [[], ["--no-splice", "--threads", 4]], ids=["splice", "decode"])
@pytest.mark.parametrize(
    "places",
    [
        [0, 39_999, 40_000, 65_535, 65_536, 70_001, 79_999, 80_000, 119_999],
        [*range(40_000, 80_001), 119_999],
    ],
    ids=["the edges of each", "after a whole and an emptied one"],
)
def test_positions_count_across_row_groups(lakepack, new_table, places, options):
    table = new_table("iceberg-hint").create(SCHEMA)
    rows = rows_with(range(120_000))
    [path] = table.add_files([rows], row_group_size=40_000)
    row_deletes.commit(table, row_deletes.positions(table, {path: places}))
    optimize_as_previewed(lakepack, table, "--all", *options)
    assert table.read().cast(SCHEMA).equals(without([rows], places))
    assert table.read("id >= 119998")["id"].to_pylist() == [119_998]


@pytest.mark.parametrize(("deleted", "is_rewritten"), [(2, False), (3, True), (10, True)])
def test_a_lone_file_is_rewritten_once_from_30_percent(
    lakepack, small_files, deleted, is_rewritten
):
    table = small_files(count=1)
    row_deletes.commit(table, row_deletes.positions(table, {table.paths()[0]: range(deleted)}))
    assert lakepack("describe", table)["deletes"]["deleted_rows"] == deleted
    assert lakepack("optimize", table)["changed"] == is_rewritten
    assert bool(delete_paths(table)) != is_rewritten
    assert_same_rows(table.read(), rows_with(range(deleted, 10)))
    with table.unchanged():
        lakepack("optimize", table)


def test_a_missing_delete_file_stops_the_compaction(lakepack, small_files):
    table = small_files()
    before = set((table.path / "data").iterdir())
    row_deletes.commit(table, row_deletes.equality(table, {"id": [1]}))
    [path] = set((table.path / "data").iterdir()) - before
    path.unlink()
    with table.unchanged():
        assert path.name in lakepack("optimize", table, expect=1).text
