import pytest

pytest.register_assert_rewrite("e2e.layout.orders")

from e2e.layout.orders import Orders  # noqa: E402


@pytest.fixture(params=["delta", "iceberg-hint"])
def kind(request):
    return request.param


@pytest.fixture
def orders(new_table):
    """`orders(kind, ...)` is an empty table, with the rows that it is to hold kept beside it."""
    return lambda kind, **options: Orders(new_table(kind), **options)
