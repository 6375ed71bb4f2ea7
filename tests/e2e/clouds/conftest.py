"""Azure, GCS and HDFS. Each has `settings`, `env`, `files`, `new_folder`, `path` and `put`."""

import pytest

from support.cloud_tables import CopiedDeltaTable
from support.gcs import fake_gcs_server
from support.hdfs import minicluster


@pytest.fixture(scope="session")
def gcs(tmp_path_factory):
    with fake_gcs_server(tmp_path_factory.mktemp("gcs")) as server:
        yield server


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    with minicluster(tmp_path_factory.mktemp("hdfs")) as server:
        yield server


@pytest.fixture(params=["azure", "gcs", pytest.param("hdfs", marks=pytest.mark.slow)])
def cloud(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def table_on(tmp_path):
    """`table_on(cloud)` is a Delta table there that holds cloud_tables.BATCHES, a file each."""
    return lambda cloud, **options: CopiedDeltaTable(cloud, tmp_path, **options)
