"""Folders whose files belong to something else."""

import pytest

from e2e.swap.helpers import NO_RETENTION, batch
from support.rows import assert_same_rows

MARKERS = {
    "_delta_log/00000000000000000000.json": "Delta",
    "metadata/v1.metadata.json": "Iceberg",
    ".hoodie/hoodie.properties": "Hudi",
    "_spark_metadata/0": "Spark stream",
}


def assert_refused(folder, reason, command=("optimize", "--all"), below=""):
    before = folder.everything()
    assert reason in folder.run(*command, below=below, expect=3).text
    assert folder.everything() == before


@pytest.mark.parametrize(("marker", "owner"), MARKERS.items())
def test_a_partition_of_a_table_and_a_folder_around_one_are_refused(new_folder, marker, owner):
    table = new_folder().fill("day=1", files=2)
    table.put(marker, b"{}")
    assert_refused(table, owner, below="/day=1")
    assert_refused(table, owner, ("vacuum", *NO_RETENTION), below="/day=1")
    if owner in ("Hudi", "Spark stream"):
        assert_refused(table, owner)

    around = new_folder().fill("", "inner", files=2)
    around.put(f"inner/{marker}", b"{}")
    assert_refused(around, owner)


def test_the_data_folder_of_a_real_table_is_refused(lakepack, new_table, kind):
    table = new_table(kind).create(batch(0).schema, ["name"])
    table.append(batch(0))
    with table.unchanged():
        result = lakepack("optimize", table.paths()[0].parent, "--all", expect=3)
    assert "inside a table" in result.text
    assert table.format.title() in result.text and f"itself: {table.path}" in result.text


def test_the_root_of_a_real_table_is_never_swapped_as_a_folder(lakepack, new_table, kind):
    """It is compacted as the table that it is, or refused if only its catalog can commit."""
    table = new_table(kind).create(batch(0).schema)
    inputs = table.add_files([batch(0), batch(1)])
    if kind == "iceberg-sqlite":
        with table.unchanged():
            assert "catalog" in lakepack("optimize", table.path, "--all", expect=3).text
    else:
        assert lakepack("optimize", table.path, "--all")["format"] == table.format
        assert len(table.files()) == 1
    assert all(path.exists() for path in inputs)
    assert_same_rows(table.read(), [batch(0), batch(1)])


@pytest.mark.parametrize("below", ["", "/day=1/delta_0000002_0000002_0000"])
def test_a_transactional_hive_table_is_refused(folder, below):
    folder.fill("day=1/base_0000001", "day=1/delta_0000002_0000002_0000", files=2)
    assert_refused(folder, "transactional", below=below)


def test_a_table_that_spark_bucketed_is_refused(folder):
    for bucket in range(2):
        folder.write(f"part-00000-4f1e_0000{bucket}.c000.snappy.parquet", batch(bucket))
    assert_refused(folder, "bucketed")


def test_a_folder_that_becomes_a_table_meanwhile_is_left_to_it(folder, faults):
    folder.fill()
    faults.before("finish").run(lambda: folder.put("_delta_log/00000000000000000000.json", b"{}"))
    assert "become a table" in folder.run("optimize", faults=faults, expect=4).text
    assert folder.data().keys() == folder.rows.keys()
