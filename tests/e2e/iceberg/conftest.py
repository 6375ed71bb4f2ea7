import pytest

from e2e.iceberg.samples import SCHEMA, batches
from support.tables import ICEBERG_KINDS


@pytest.fixture(params=ICEBERG_KINDS)
def kind(request):
    return request.param


@pytest.fixture
def small_files(new_table):
    """Makes an unpartitioned table whose one commit holds the first `count` batches."""

    def make(kind="iceberg-hint", count=6, properties=None):
        table = new_table(kind).create(SCHEMA, properties=properties)
        table.add_files(batches(count))
        return table

    return make


@pytest.fixture
def two_regions(new_table):
    """Makes a table with batches 0 to 4 in the partition "eu", and 5 to 9 in "us"."""

    def make(kind="iceberg-hint", properties=None):
        table = new_table(kind).create(SCHEMA, ["region"], properties)
        table.eu = table.add_files(batches(5), {"region": "eu"})
        table.us = table.add_files(batches(5, first=5, region="us"), {"region": "us"})
        table.rows = batches(5) + batches(5, first=5, region="us")
        return table

    return make
