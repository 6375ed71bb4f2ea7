import pytest

from e2e.s3.helpers import DeltaInBucket, rows
from support.proxy import FaultProxy


@pytest.fixture
def proxy(s3):
    with FaultProxy(s3.endpoint) as running:
        yield running


@pytest.fixture
def lakepack(lakepack, s3, proxy):
    """It reaches the server through the proxy; the other engines reach it directly."""
    lakepack.env = {k: v for k, v in lakepack.env.items() if not k.startswith("AWS_")}
    lakepack.env |= s3.env | {"AWS_ENDPOINT_URL": proxy.url, "AWS_EC2_METADATA_DISABLED": "true"}
    return lakepack


@pytest.fixture
def table(s3, tmp_path):
    """A Delta table of three files."""
    return DeltaInBucket(s3, tmp_path).create().fill(rows(n) for n in range(3))


@pytest.fixture(scope="session")
def shared_table(s3, tmp_path_factory):
    """For tests that only read."""
    return DeltaInBucket(s3, tmp_path_factory.mktemp("shared")).create().fill([rows(1, 2)])
