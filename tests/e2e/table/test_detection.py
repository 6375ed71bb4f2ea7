"""Which table lies at a path, and what is said when none does."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = pa.table({"id": [1, 2, 3]})
by_path = pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])


def filled(table):
    table.create(ROWS.schema).append(ROWS)
    return table


def complaint(lakepack, location):
    error = lakepack("describe", str(location), expect=1)["error"]
    assert error["code"] == "not_found"
    return error["message"]


def refusal(lakepack, location):
    return lakepack("describe", str(location), expect=3)["error"]["message"]


@by_path
def test_every_spelling_of_a_path_opens_the_table(lakepack, new_table, kind, tmp_path):
    table = filled(new_table(kind))
    path, link = table.path, tmp_path / "a link"
    link.symlink_to(path)
    for location in (f"{path}//", f"file://{path}", f"file:{path}/", str(link), ".", "./"):
        found = lakepack("describe", location, cwd=path)
        assert (found["format"], found["row_count"]) == (table.format, 3), location


def test_delta_is_chosen_where_both_formats_are_present(lakepack, new_table):
    delta, iceberg = filled(new_table("delta")), filled(new_table("iceberg-hint"))
    (iceberg.path / "_delta_log").mkdir()
    assert lakepack("describe", iceberg)["format"] == "iceberg"
    shutil.copytree(iceberg.path / "metadata", delta.path / "metadata")
    assert lakepack("describe", delta)["format"] == "delta"


@by_path
def test_a_path_in_or_around_a_table_points_to_it(lakepack, new_table, kind):
    table = filled(new_table(kind))
    for inner in (table.paths()[0], *(path for path in table.path.iterdir() if path.is_dir())):
        assert f"name the table itself: {table.path}" in refusal(lakepack, inner)
    assert f"it holds one: {table.path}" in refusal(lakepack, table.path.parent)


def test_what_is_no_table_is_described(lakepack, tmp_path):
    folder = tmp_path / "plain"
    assert "does not exist" in complaint(lakepack, folder)
    folder.mkdir()
    assert "the folder is empty" in complaint(lakepack, folder)
    pq.write_table(ROWS, folder / "a.parquet")
    assert lakepack("describe", folder)["format"] == "folder"
    assert "is a file" in complaint(lakepack, folder / "a.parquet")
    (folder / "_delta_log").mkdir()
    assert "_delta_log folder holds no version" in complaint(lakepack, folder)
