import pytest

from e2e.cli.helpers import SCHEMA, add_day


@pytest.fixture(params=["delta", "iceberg-sqlite"])
def kind(request):
    """One kind of each format: the command line does not tell catalogs apart."""
    return request.param


@pytest.fixture
def flat(new_table, kind):
    """An empty table without partitions."""
    return new_table(kind).create(SCHEMA)


@pytest.fixture
def daily(new_table, kind):
    """Six small files on each of days 1 and 2, and two on day 3."""
    table = new_table(kind).create(SCHEMA, partition_by=["day"])
    for day, files in [(1, 6), (2, 6), (3, 2)]:
        add_day(table, day, files)
    return table
