import pytest

from support.program import Lakepack
from support.served_lake import ServedLake
from support.server import serving


@pytest.fixture
def lake(tmp_path):
    return ServedLake(tmp_path)


@pytest.fixture
def server(lakepack, lake):
    with serving(lakepack, lake) as running:
        yield running


@pytest.fixture(scope="session")
def still_lake(tmp_path_factory):
    """A lake that no test may change."""
    lake = ServedLake(tmp_path_factory.mktemp("still"))
    with lake.delta.unchanged(), lake.iceberg.unchanged(), lake.outside.unchanged():
        yield lake


@pytest.fixture(scope="module")
def still_server(tmp_path_factory, still_lake):
    lakepack = Lakepack(tmp_path_factory.mktemp("home"))
    with serving(lakepack, still_lake) as running:
        running.read_only_token = lakepack("token", "create", "viewer", "--read-only")["token"]
        yield running
