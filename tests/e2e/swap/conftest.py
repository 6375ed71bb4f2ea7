import itertools

import pytest

from e2e.swap.helpers import Folder


@pytest.fixture(params=["local", "s3"])
def new_folder(request, lakepack, tmp_path):
    """Repeats a test on local disk and on S3."""
    if request.param == "s3":
        s3 = request.getfixturevalue("s3")
        return lambda: Folder.on_s3(lakepack, s3)
    numbers = itertools.count()
    return lambda: Folder.local(lakepack, tmp_path / f"lake-{next(numbers)}")


@pytest.fixture
def folder(new_folder):
    return new_folder()


@pytest.fixture
def local(lakepack, tmp_path):
    return Folder.local(lakepack, tmp_path / "lake")
