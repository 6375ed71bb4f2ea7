import pytest

from e2e.history.helpers import SCHEMA, rows

pytest.register_assert_rewrite("e2e.history.model")


@pytest.fixture(params=["delta", "iceberg-sqlite"])
def kind(request):
    """One kind of each format. Tests of committing name the third themselves."""
    return request.param


@pytest.fixture
def table(new_table, kind):
    """Three appends of ten rows. `versions` has what each made, and `added` its file."""
    made = new_table(kind).create(SCHEMA)
    made.versions, made.added = [], []
    for first in (0, 10, 20):
        made.added += made.add_files([rows(first)])
        made.versions.append(made.version())
    return made
