"""Opening a table, whatever state its log is in."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.delta.helpers import (
    actions_of,
    drop_log_before,
    removal,
    rows,
    small_files,
)
from e2e.table.promises import optimize_as_previewed
from support.rows import assert_same_rows


@pytest.fixture
def table(new_table):
    """Checkpoints by deltalake at versions 2 and 3, and one commit after them."""
    table = new_table("delta")
    small_files(table, "ab")
    table.open().create_checkpoint()
    table.append(rows(100))
    table.open().create_checkpoint()
    table.append(rows(110))
    return table


def listed(lakepack, table, *options):
    return sorted(file["location"] for file in lakepack("files", table, *options)["files"])


def paths(table):
    return sorted(map(str, table.paths()))


def split_checkpoint(table, version, parts):
    whole = pq.read_table(table.checkpoint_path(version))
    table.checkpoint_path(version).unlink()
    (table.log / "_last_checkpoint").unlink()
    names = [f"{version:020}.checkpoint.{i + 1:010}.{parts:010}.parquet" for i in range(parts)]
    for index, name in enumerate(names):
        pq.write_table(whole.take(list(range(index, len(whole), parts))), table.log / name)
    return [table.log / name for name in names]


def move_files_to_sidecar(table, version):
    classic = table.checkpoint_path(version)
    whole = pq.read_table(classic)
    classic.unlink()
    sidecar = table.log / "_sidecars" / "side car.parquet"
    sidecar.parent.mkdir()
    pq.write_table(whole.select(["add", "remove"]), sidecar)
    actions = [
        {"checkpointMetadata": {"version": version}},
        {"sidecar": {"path": "side%20car.parquet", "sizeInBytes": sidecar.stat().st_size}},
        *(action for action in table.actions(0) if "commitInfo" not in action),
    ]
    name = f"{version:020}.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"
    (table.log / name).write_text("\n".join(map(json.dumps, actions)))
    return sidecar


@pytest.mark.parametrize("hint", [None, '{"version":2,"size":12}', '{"version":99}', "{", ""])
def test_work_starts_from_the_newest_version_whatever_the_hint_says(lakepack, table, hint):
    before = table.read()
    (table.log / "_last_checkpoint").unlink()
    if hint is not None:
        (table.log / "_last_checkpoint").write_text(hint)
    result = optimize_as_previewed(lakepack, table)
    assert (result["version_before"], result["files_before"]) == (4, 12)
    assert json.loads((table.log / "_last_checkpoint").read_text())["version"] == 5
    assert_same_rows(table.read(), before)


@pytest.mark.threaded
def test_a_checkpoint_in_parts_stands_for_the_log_before_it(lakepack, table):
    expected = paths(table)
    split_checkpoint(table, 3, parts=3)
    drop_log_before(table, 3)
    assert listed(lakepack, table) == expected


def test_sidecars_hold_the_files_of_a_checkpoint(lakepack, table):
    expected = paths(table)
    move_files_to_sidecar(table, 3)
    drop_log_before(table, 3)
    assert listed(lakepack, table) == expected


def test_a_struct_of_nulls_in_a_checkpoint_is_no_action(lakepack, table):
    def filled(array):
        if not pa.types.is_struct(array.type):
            return array
        return pa.StructArray.from_arrays(list(map(filled, array.flatten())), array.type.names)

    before = table.read()
    whole = pq.read_table(table.checkpoint_path(3)).to_struct_array().combine_chunks()
    pq.write_table(pa.Table.from_struct_array(filled(whole)), table.checkpoint_path(3))
    assert lakepack("optimize", table, "--where", "part = 'a'")["files_after"] == 6
    assert_same_rows(table.read(), before)


@pytest.mark.parametrize("lacks", ["first part", "last part", "sidecar", "any bytes"])
def test_an_incomplete_checkpoint_is_passed_over(lakepack, table, lacks):
    expected = paths(table)
    if lacks == "sidecar":
        move_files_to_sidecar(table, 3).unlink()
    elif lacks == "any bytes":
        table.checkpoint_path(3).write_bytes(b"")
    else:
        split_checkpoint(table, 3, parts=3)[0 if lacks == "first part" else -1].unlink()
    drop_log_before(table, 2)
    assert listed(lakepack, table) == expected
    assert lakepack("describe", table)["metadata"]["checkpoint_version"] == 2


def test_a_missing_sidecar_is_named_when_nothing_replaces_it(lakepack, table):
    move_files_to_sidecar(table, 3).unlink()
    drop_log_before(table, 3)
    with table.unchanged():
        assert "side car.parquet" in lakepack("optimize", table, expect=1).stderr


def test_a_gap_in_the_log_is_named(lakepack, table):
    table.append(rows(120))
    table.commit_path(4).unlink()
    with table.unchanged():
        assert table.commit_path(4).name in lakepack("optimize", table, expect=1).stderr


@pytest.mark.parametrize(
    ("locate", "damage"),
    [
        (lambda table: table.commit_path(4), lambda data: data[:-20]),
        (lambda table: table.commit_path(4), lambda data: b""),
        (lambda table: table.commit_path(4), lambda data: data + b'\n{"add":{"size":1}}'),
        (lambda table: table.commit_path(4), lambda data: data + b"\n[1]"),
        (lambda table: table.checkpoint_path(3), lambda data: data[: len(data) // 2]),
        (lambda table: table.checkpoint_path(3), lambda data: data[:4] + bytes(99) + data[103:]),
    ],
    ids=["cut", "empty", "no path", "no action", "cut checkpoint", "zeroed checkpoint"],
)
def test_a_damaged_log_file_is_named(lakepack, table, locate, damage):
    path = locate(table)
    path.write_bytes(damage(path.read_bytes()))
    with table.unchanged():
        assert path.name in lakepack("optimize", table, expect=1).stderr


def test_files_that_are_no_commits_are_ignored(lakepack, table):
    expected = paths(table)
    for name in (f"{9:020}.json.tmp", f".{9:020}.json.crc", f"{1:020}.{9:020}.compacted.json"):
        (table.log / name).write_text("not JSON")
    (table.log / "_commits").mkdir()
    assert listed(lakepack, table) == expected


def test_a_commit_saved_by_a_windows_editor_is_read(lakepack, table):
    expected = paths(table)
    path = table.commit_path(4)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert listed(lakepack, table) == expected


def test_older_versions_open_while_the_log_reaches_them(lakepack, table):
    for version in range(5):
        assert listed(lakepack, table, "--version", version) == sorted(
            str(table.path / path)
            for path in pa.table(table.open(version).get_add_actions())["path"].to_pylist()
        )
    drop_log_before(table, 2)
    assert "version 1" in lakepack("files", table, "--version", 1, expect=1).stderr
    assert "newest is 4" in lakepack("files", table, "--version", 5, expect=1).stderr


def test_a_removed_file_can_be_added_again(lakepack, table):
    add = actions_of(table, "add", 1)[0]
    table.commit(removal(add))
    assert len(listed(lakepack, table)) == 11
    table.commit({"add": add})
    assert listed(lakepack, table) == paths(table)
    assert len(paths(table)) == 12
