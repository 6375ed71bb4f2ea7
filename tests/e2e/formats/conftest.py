import itertools

import pytest

from e2e.formats.helpers import Dataset


@pytest.fixture
def dataset(lakepack, tmp_path):
    """`dataset({name: bytes})` writes a new folder, and refreshes it."""
    numbers = itertools.count()
    return lambda files: Dataset(lakepack, tmp_path / f"folder-{next(numbers)}", files)
