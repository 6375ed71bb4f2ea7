import pytest

from e2e.sql.helpers import EVERY, Lake


@pytest.fixture(params=EVERY)
def kind(request):
    return request.param


@pytest.fixture
def new_lake(lakepack, tmp_path, kind):
    return lambda **options: Lake(lakepack, tmp_path / "lake", kind, **options)


@pytest.fixture
def lake(new_lake):
    return new_lake()
