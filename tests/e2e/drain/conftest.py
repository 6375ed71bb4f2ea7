import pytest

from e2e.drain.helpers import PAIRS, Pair


@pytest.fixture
def new_pair(lakepack, tmp_path):
    """`new_pair(staging_kind, table_kind)` is a place for both, which the test then creates."""
    return lambda *kinds: Pair(lakepack, tmp_path / "pair", *kinds)


@pytest.fixture(params=PAIRS, ids="-to-".join)
def pair(request, new_pair):
    return new_pair(*request.param).fill()
