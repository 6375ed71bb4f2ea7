"""Deletion vectors: applied exactly, and retired with their files."""

import uuid
import zlib

import pytest
from pyroaring import BitMap64

from e2e.delta.helpers import SCHEMA, actions_of, compactions, drop_checkpoints, removal, rows
from e2e.table.promises import assert_reads, optimize_as_previewed
from support import deletion_vectors
from support.deletion_vectors import delete_positions
from support.rows import assert_same_rows


@pytest.fixture
def table(new_table):
    return new_table("delta").create(SCHEMA, properties=deletion_vectors.PROPERTIES)


def store_vectors(table, storage, positions_by_path):
    """Commits vectors that share one file, and returns that."""
    name = uuid.uuid4()
    file = table.path / "x y" / f"deletion_vector_{name}.bin"
    file.parent.mkdir()
    location = file.as_uri() if storage == "p" else "x y" + deletion_vectors.z85(name.bytes)
    content, actions = b"\x01", []
    for path, positions in positions_by_path.items():
        data = deletion_vectors.MAGIC + BitMap64(positions).serialize()
        vector = {"storageType": storage, "pathOrInlineDv": location, "offset": len(content)}
        vector |= {"sizeInBytes": len(data), "cardinality": len(positions)}
        content += len(data).to_bytes(4, "big") + data + zlib.crc32(data).to_bytes(4, "big")
        add = table.add_action(path)
        actions += [{"add": add | {"deletionVector": vector}}, removal(add)]
    file.write_bytes(content)
    table.commit(*actions)
    return file


def ids(table):
    return sorted(table.read()["id"].to_pylist())


@pytest.mark.parametrize("storage", "iup")
def test_a_removal_repeats_the_vector_of_its_add(lakepack, table, storage):
    paths = table.add_files([rows(0), rows(10), rows(20)])
    positions = {paths[0]: [0, 9], paths[1]: [4]}
    if storage == "i":
        delete_positions(table, positions)
    else:
        store_vectors(table, storage, positions)
    result = optimize_as_previewed(lakepack, table, "--all", "--verify")
    assert (result["rows_deleted"], result["delete_files_removed"]) == (3, 2)

    removed = {r["path"]: r.get("deletionVector") for r in actions_of(table, "remove", 3)}
    for add in actions_of(table, "add", 2):
        assert removed[add["path"]] == add["deletionVector"]
    drop_checkpoints(table)
    assert_reads(table, rows(0, 30).take(sorted(set(range(30)) - {0, 9, 14})))


@pytest.mark.threaded
@pytest.mark.parametrize("options", [[], ["--no-splice", "--threads", 4]], ids=["splice", "decode"])
@pytest.mark.parametrize(
    "gone",
    [
        {0, 39_999, 40_000, 65_535, 65_536, 70_001, 79_999, 80_000, 119_999},
        {*range(40_000, 80_001), 119_999},
    ],
    ids=["the edges of each", "after a whole and an emptied one"],
)
def test_positions_count_across_row_groups(lakepack, table, gone, options):
    (path,) = table.add_files([rows(0, 120_000)], row_group_size=40_000)
    delete_positions(table, {path: gone})
    lakepack("optimize", table, "--all", *options)
    assert ids(table) == sorted(set(range(120_000)) - gone)


@pytest.mark.parametrize(("deleted", "files_after"), [(5, 1), (90, 1), (100, 0)])
def test_a_lone_file_with_deletes_is_rewritten_once(lakepack, table, deleted, files_after):
    (path,) = table.add_files([rows(0, 100)])
    delete_positions(table, {path: range(deleted)})
    result = lakepack("optimize", table)
    assert (result["files_after"], result["delete_files_removed"]) == (files_after, 1)
    with table.unchanged():
        assert not lakepack("optimize", table)["changed"]
    assert_same_rows(table.read(), rows(deleted, 100 - deleted))


def test_a_few_deletes_are_not_worth_a_rewrite(lakepack, table):
    (path,) = table.add_files([rows(0, 100)])
    delete_positions(table, {path: range(4)})
    with table.unchanged():
        assert not lakepack("optimize", table)["changed"]


@pytest.mark.parametrize("moment", ["upload", "create"])
def test_a_row_deleted_meanwhile_stays_deleted(lakepack, table, faults, moment):
    paths = table.add_files([rows(start) for start in range(0, 50, 10)])
    faults.before(moment).run(lambda: delete_positions(table, {paths[2]: [3]}))
    assert "deleted rows" in lakepack("optimize", table, faults=faults, expect=4).stderr
    assert not compactions(table)
    lakepack("optimize", table)
    assert_reads(table, [rows(0, 23), rows(24, 26)])


@pytest.mark.parametrize("damage", ["missing", "cut", "flipped"])
def test_a_damaged_vector_file_is_named(lakepack, table, damage):
    (path,) = table.add_files([rows(0)])
    file = store_vectors(table, "u", {path: [1, 2]})
    data = file.read_bytes()
    if damage == "missing":
        file.unlink()
    else:
        file.write_bytes(data[:-6] + (b"" if damage == "cut" else b"\x07" + data[-5:]))
    with table.unchanged():
        assert file.name in lakepack("optimize", table, expect=1).stderr


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"storageType": "z"}, 3, "'z'"),
        ({"pathOrInlineDv": "~~~~~"}, 1, "Z85"),
        ({"sizeInBytes": 9999}, 1, "Z85"),
        ({"storageType": "u", "pathOrInlineDv": "short"}, 1, "UUID"),
        ({"cardinality": 5}, 1, "deletion vector"),
    ],
)
def test_a_wrong_descriptor_commits_nothing(lakepack, table, change, code, cause):
    (path,) = table.add_files([rows(0)])
    delete_positions(table, {path: [1, 2]})
    (add,) = actions_of(table, "add", 2)
    table.commit(removal(add), {"add": add | {"deletionVector": add["deletionVector"] | change}})
    with table.unchanged():
        assert cause in lakepack("optimize", table, expect=code).stderr
