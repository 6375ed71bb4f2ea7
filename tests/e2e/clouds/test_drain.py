"""Staging folders on Azure, GCS and HDFS."""

import io

import pyarrow.parquet as pq

from e2e.drain.helpers import SCHEMA, rows
from support.cloud_tables import names
from support.rows import assert_same_rows


def test_a_file_that_is_overwritten_after_the_commit_is_kept(lakepack, cloud, new_table, faults):
    def land(name, batch):
        body = io.BytesIO()
        pq.write_table(batch, body)
        cloud.put(f"{folder}/{name}.parquet", body.getvalue())

    folder, table = f"{cloud.new_folder()}/landing", new_table("delta").create(SCHEMA)
    land("a", rows(1))
    land("b", rows(2))
    faults.before("remove", "a.parquet").run(lambda: land("a", rows(3, 4)))
    assert lakepack("drain", folder, table, env=cloud.env, faults=faults)["files_removed"] == 1
    assert lakepack("drain", folder, table, env=cloud.env)["files_removed"] == 1
    assert_same_rows(table.read(), rows(1, 2, 3, 4))
    assert not any(name.endswith((".parquet", ".json")) for name in names(cloud, folder))
