"""Iceberg and Delta tables, whose files are saved but whose head is always checked."""

import pyarrow as pa
import pytest

from e2e.iceberg import row_deletes
from e2e.refresh.helpers import changes, types
from e2e.swap.helpers import Folder, batch
from support import deletion_vectors


def rows(number):
    return batch(number).append_column("day", pa.array([number % 2] * 20, pa.int32()))


def listed(lakepack, table, *flags, **options):
    files = lakepack("files", table, *flags, **options)["files"]
    return sorted(file["location"].rpartition("/")[2] for file in files)


def names(table):
    return sorted(path.name for path in table.paths())


def test_the_saved_files_answer_as_the_table_does(lakepack, new_table, kind):
    table = new_table(kind).create(rows(0).schema, partition_by=["day"])
    for number in range(4):
        table.append(rows(number))
    questions = [["describe", "--partitions"], ["files", "--where", "day = 1 and id >= 60"]]
    before = [lakepack(command, table, *flags).json for command, *flags in questions]
    with table.unchanged():
        found = lakepack("refresh", table)
    assert (found["version"], found["row_count"], found["partition_count"]) == (
        table.version(),
        80,
        2,
    )
    assert types(found) == {"id": "long", "name": "string", "day": "int"}
    after = [lakepack(command, table, *flags).json for command, *flags in questions]
    assert after == [answer | {"refreshed_at": found["refreshed_at"]} for answer in before]
    assert after[1]["file_count"] == 1
    assert lakepack("refresh", table)["outcome"] == "unchanged"


def test_no_manifest_is_read_again(lakepack, new_table, faults):
    table = new_table("iceberg-sqlite").create(rows(0).schema)
    table.append(rows(0))
    lakepack("refresh", table)
    assert listed(lakepack, table, "--where", "id = 3", faults=faults) == names(table)
    assert not [call for call in faults.calls if call.location.endswith(".avro")]


def test_the_head_is_always_checked(lakepack, new_table, kind):
    table = new_table(kind).create(rows(0).schema)
    table.add_files([rows(number) for number in range(5)])
    lakepack("refresh", table)
    first = table.version(), names(table)
    table.append(rows(5))
    assert listed(lakepack, table) == names(table)
    assert listed(lakepack, table, "--version", first[0]) == first[1]
    lakepack("optimize", table)
    assert changes(lakepack("refresh", table))[:3] == (1, 0, 6)
    assert listed(lakepack, table) == names(table)


@pytest.mark.parametrize("kind", ["delta", "iceberg-sqlite"])
def test_files_warns_of_row_deletes(lakepack, new_table, kind):
    properties = deletion_vectors.PROPERTIES if kind == "delta" else {}
    table = new_table(kind).create(rows(0).schema, properties=properties)
    table.add_files([rows(0)])
    deleted = {table.paths()[0]: [1, 2]}
    table.add_files([rows(1)])
    lakepack("refresh", table)
    assert lakepack("files", table)["warnings"] == []
    if kind == "delta":
        deletion_vectors.delete_positions(table, deleted)
    else:
        row_deletes.commit(table, row_deletes.positions(table, deleted))
    for _ in ("gathered", "saved"):
        listing = lakepack("files", table, json=False)
        assert "row deletes apply to 1 of these files" in listing.stderr
    assert lakepack("describe", table)["deletes"]["deleted_rows"] == 2


def test_a_pattern_refreshes_tables_and_folders(lakepack, tmp_path):
    small = Folder.local(lakepack, tmp_path / "sales").fill(files=1)
    large = small.beside("large").fill(files=3)
    large.run("convert", "--to", "delta")
    found = lakepack("refresh", "sales.*", "--catalog", tmp_path)["tables"]
    assert {(table["format"], table["row_count"]) for table in found} == {
        ("folder", 20),
        ("delta", 60),
    }
    (largest,) = lakepack("refresh", "sales.*", "--catalog", tmp_path, "--top", 1)["tables"]
    assert (largest["location"], largest["outcome"]) == (large.root, "unchanged")
