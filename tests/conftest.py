"""The fixtures that every end-to-end test may use."""

import gc
import itertools
import os

import pytest

pytest.register_assert_rewrite(
    "support",
    "e2e.iceberg.layout",
    "e2e.parquet.compaction",
    "e2e.server.mcp_client",
    "e2e.table.promises",
    "e2e.vacuum.helpers",
)

from support.capped import CappedLakepack  # noqa: E402
from support.corpus import CORPUS  # noqa: E402
from support.faults import Faults  # noqa: E402
from support.program import Lakepack  # noqa: E402
from support.spark import Spark  # noqa: E402
from support.tables import KINDS  # noqa: E402

# No library may look for a cloud account, or reach beyond this machine.
for name in list(os.environ):
    if name.startswith(("AZURE_", "IDENTITY_", "GOOGLE_", "GCE_", "CLOUDSDK_", "HADOOP_")):
        del os.environ[name]
os.environ |= {
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
    "AZURE_AUTHORITY_HOST": "http://127.0.0.1:9",
    "NO_GCE_CHECK": "true",
    "STORAGE_EMULATOR_HOST": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "testkey",
    "AWS_SECRET_ACCESS_KEY": "testsecret",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
}


# Walking the engines' modules and the collected tests again and again costs a tenth of the time.
gc.set_threshold(20_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)


@pytest.fixture
def lakepack(tmp_path_factory):
    return Lakepack(tmp_path_factory.mktemp("home"))


@pytest.fixture
def capped(tmp_path_factory):
    """As `lakepack`, with `memory_mb=` as its budget, which its resident size must respect."""
    return CappedLakepack(tmp_path_factory.mktemp("home"))


@pytest.fixture
def faults():
    return Faults()


@pytest.fixture(params=KINDS)
def kind(request):
    """Runs a test on every kind of table, unless it parametrizes `kind` itself."""
    return request.param


@pytest.fixture
def new_table(tmp_path):
    """`new_table(kind)` is a place for a table, which `create` or `spark.create` then makes."""
    numbers = itertools.count()
    return lambda kind: KINDS[kind](tmp_path / f"table-{next(numbers)}")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    engine = Spark(tmp_path_factory.mktemp("spark"))
    yield engine
    engine.stop()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    from support.s3 import s3_server  # boto3 is slow to load

    with s3_server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def azure(tmp_path_factory):
    from support.azure import azurite

    with azurite(tmp_path_factory.mktemp("azurite")) as server:
        yield server


@pytest.fixture(scope="session")
def corpus():
    """The folder of public files and tables. Work on copies."""
    if not CORPUS.is_dir():
        pytest.skip("the public corpus is not at ../shared/corpus")
    return CORPUS
