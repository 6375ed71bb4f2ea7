import pytest

from support import catalog_servers
from support.catalogs import Lake
from support.proxy import FaultProxy

SERVED = ["postgres", "rest", "glue", "hive"]


@pytest.fixture(scope="session")
def postgres_port():
    with catalog_servers.postgres_server() as port:
        yield port


@pytest.fixture(scope="session")
def java_ports(tmp_path_factory):
    with catalog_servers.java_servers(tmp_path_factory.mktemp("java")) as ports:
        yield ports


@pytest.fixture(scope="session")
def rest_port(java_ports):
    return java_ports[0]


@pytest.fixture(scope="session")
def hive_port(java_ports):
    return java_ports[1]


@pytest.fixture(scope="session")
def glue_port(tmp_path_factory):
    with catalog_servers.glue_server(tmp_path_factory.mktemp("glue")) as port:
        yield port


@pytest.fixture(params=["sqlite", *SERVED])
def lake(request, tmp_path):
    """Runs a test on every catalog, unless it is marked with `only`."""
    kind = request.param
    return Lake(kind, request.getfixturevalue(f"{kind}_port") if kind in SERVED else None, tmp_path)


@pytest.fixture
def proxy(lake):
    with FaultProxy(f"http://127.0.0.1:{lake.port}") as proxy:
        yield proxy
