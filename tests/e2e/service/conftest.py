import pytest

from support.lake import Lake


@pytest.fixture
def lake(lakepack, tmp_path):
    return Lake(lakepack, tmp_path)
