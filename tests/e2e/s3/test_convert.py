"""Converting a folder in a bucket."""

import pytest

from e2e.convert.helpers import fill
from e2e.s3.helpers import EVERYTHING, FORMATS
from support import folders


@pytest.mark.parametrize("form", FORMATS)
def test_a_folder_in_a_bucket_becomes_a_table(lakepack, s3, tmp_path, form):
    table = FORMATS[form](s3, tmp_path)
    table.written = fill(tmp_path / "written")
    for name, content in folders.snapshot(tmp_path / "written").items():
        s3.put(table.bucket, f"{table.name}/{name}", content)
    before = table.objects()
    command = ["convert", table.location, "--to", form]
    assert "--commit-safety" in lakepack(*command, expect=3).text
    assert table.objects() == before

    if form == "iceberg":
        table.catalog().create_namespace("db")
        lakepack(*command, "--name", table)
    else:
        lakepack(*command, "--commit-safety", "conditional")
    assert before.items() <= table.objects().items()
    table.assert_intact()

    lakepack("optimize", table, "--all", "--verify")
    lakepack("vacuum", table, *EVERYTHING)
    assert table.file_count() == 6
    table.assert_intact()
