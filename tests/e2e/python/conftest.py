import os

import pytest

from support.catalogs import SCHEMA, batches
from support.program import BINARY


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path_factory):
    """The package runs the binary under test, with no settings or state but the test's."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("LAKEPACK_", "PYICEBERG_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("LAKEPACK_BINARY", str(BINARY))
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def fragmented(new_table):
    """`fragmented(kind)` is a table whose six files hold `batches(6)`."""

    def make(kind="delta"):
        table = new_table(kind).create(SCHEMA)
        table.add_files(batches(6))
        return table

    return make
