"""Public Delta tables: restore does what history promised, and deltalake reads the old rows."""

import shutil

import pytest

from e2e.delta.test_corpus import OTHERS
from e2e.history.helpers import history, restore
from support.delta_table import DeltaTable
from support.rows import assert_same_rows


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
def test_versions_are_restored_just_where_history_says(lakepack, corpus, tmp_path, name):
    source = corpus / "delta" / name
    table = DeltaTable(shutil.copytree(source, tmp_path / "table", copy_function=shutil.copyfile))
    entries = history(lakepack, table)
    assert entries[0]["current"] and entries[0]["restorable"]
    newest = entries[0]["version"]
    for entry in entries[1 :: len(entries) // 3 + 1]:
        if not entry["restorable"]:
            restore(lakepack, table, entry["version"], expect=(1, 3))
            continue
        restore(lakepack, table, entry["version"])
        assert_same_rows(table.read(), table.read(version=entry["version"]))
        restore(lakepack, table, newest)
    assert_same_rows(table.read(), table.read(version=newest))
