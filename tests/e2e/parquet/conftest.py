import pytest

from e2e.parquet.compaction import ROUTES, compact_on


@pytest.fixture(params=ROUTES)
def route(request):
    """Runs a test with splicing and without, unless it parametrizes `route` itself."""
    return request.param


@pytest.fixture
def compact(lakepack, route):
    """`compact(table, *flags)` rewrites every file, and checks the structure of every output."""
    return lambda table, *flags, **options: compact_on(route, lakepack, table, *flags, **options)


@pytest.fixture
def table_of(new_table):
    """`table_of(batches, **pyarrow_options)` is a table with a file for each batch."""

    def build(batches, kind="delta", properties=None, **options):
        table = new_table(kind).create(batches[0].schema, properties=properties)
        table.add_files(batches, **options)
        return table

    return build
