"""Staging areas and tables in a bucket."""

import io
import itertools
import re

import pyarrow.parquet as pq
import pytest

from e2e.s3.helpers import FORMATS, rows, s3_error
from support.catalogs import write_config
from support.faults import Faults
from support.program import KILLED
from support.proxy import FaultProxy
from support.rows import assert_same_rows


@pytest.fixture
def lakepack(lakepack, s3):
    lakepack.env = {k: v for k, v in lakepack.env.items() if not k.startswith("AWS_")}
    lakepack.env |= s3.env | {"AWS_EC2_METADATA_DISABLED": "true"}
    return lakepack


class FolderInBucket:
    def __init__(self, s3, _):
        self.s3 = s3
        self.bucket = s3.new_bucket()
        self.arguments = [f"s3://{self.bucket}/landing"]

    def create(self):
        return self

    def append(self, batch, name=None):
        body = io.BytesIO()
        pq.write_table(batch, body, compression="none")
        key = f"landing/{name or batch['id'][0]}.parquet"
        self.s3.client.put_object(Bucket=self.bucket, Key=key, Body=body.getvalue())

    def file_count(self):
        return sum(key.endswith(".parquet") for key in self.s3.objects(self.bucket))


@pytest.mark.slow
@pytest.mark.parametrize(("source", "target"), [("folder", "iceberg"), ("iceberg", "delta")])
@pytest.mark.parametrize("fault", ["kill", "unknown"])
def test_a_fault_after_any_write(lakepack, s3, tmp_path, source, target, fault):
    staging = (FORMATS | {"folder": FolderInBucket})[source](s3, tmp_path).create()
    table = FORMATS[target](s3, tmp_path).create(["part"])
    # Each round goes on from the last, so the stamps are those of a table that is in use.
    for n in itertools.count(1):
        staging.append(rows(n, part="ab"[n % 2]))
        faults = Faults()
        if fault == "kill":
            rule = faults.after(("create", "finish", "remove"), nth=n, optional=True).kill()
        else:
            rule = faults.after("create", nth=n, optional=True).fail("unknown")
        lakepack("drain", staging, table, faults=faults, expect=(0, 1, 5, KILLED))
        lakepack("drain", staging, table)
        assert staging.file_count() == 0
        if not rule.fired:
            break
    assert n > 3
    assert_same_rows(table.read(), [rows(k, part="ab"[k % 2]) for k in range(1, n + 1)])
    assert not any("_receipt-" in key for key in s3.objects(staging.bucket))


@pytest.mark.parametrize(
    ("operation", "pattern", "ids"), [("create", "_receipt-", [2]), ("remove", "a.parquet", [1, 2])]
)
def test_an_object_is_overwritten(lakepack, s3, tmp_path, faults, operation, pattern, ids):
    staging, table = FolderInBucket(s3, tmp_path), FORMATS["delta"](s3, tmp_path).create()
    staging.append(rows(1), "a")
    faults.before(operation, pattern).run(lambda: staging.append(rows(2), "a"))
    lakepack("drain", staging, table, faults=faults)
    lakepack("drain", staging, table)
    assert_same_rows(table.read(), rows(*ids))
    assert staging.file_count() == 0


def test_the_deletion_itself_is_conditional(lakepack, s3, tmp_path):
    staging, table = FolderInBucket(s3, tmp_path), FORMATS["delta"](s3, tmp_path).create()
    staging.append(rows(1), "a")
    tag = s3.client.head_object(Bucket=staging.bucket, Key="landing/a.parquet")["ETag"]
    with FaultProxy(s3.endpoint) as proxy:
        deletion = proxy.on("DELETE", "a.parquet").reply(412, s3_error("PreconditionFailed"))
        result = lakepack("drain", staging, table, env={"AWS_ENDPOINT_URL": proxy.url})
    assert deletion.fired[0].headers["if-match"] == tag
    assert result["files_removed"] == 0 and "written again" in result["warnings"][0]


def test_each_side_has_its_own_catalogs_settings(lakepack, s3, tmp_path):
    (tmp_path / "other").mkdir()
    staging = FORMATS["iceberg"](s3, tmp_path / "other").create().fill([rows(1)])
    table = FORMATS["iceberg"](s3, tmp_path).create()
    with FaultProxy(s3.endpoint) as one, FaultProxy(s3.endpoint) as other:
        config = write_config(
            tmp_path / "config.yaml",
            raw=s3.settings | {"uri": staging.uri, "catalog-name": "lake", "s3.endpoint": one.url},
            lake=s3.settings | {"uri": table.uri, "s3.endpoint": other.url},
        )
        lakepack("drain", "raw.db.orders", "lake.db.orders", "--config", config)
    for proxy, side in ((one, staging), (other, table)):
        assert {re.split("[/?]", request.target)[1] for request in proxy.requests} == {side.bucket}
    assert_same_rows(table.read(), rows(1))


def test_a_staging_path_does_not_take_the_tables_settings(lakepack, s3, tmp_path):
    staging, table = FolderInBucket(s3, tmp_path), FORMATS["iceberg"](s3, tmp_path).create()
    staging.append(rows(1))
    with FaultProxy(s3.endpoint) as proxy:
        settings = s3.settings | {"uri": table.uri, "s3.endpoint": proxy.url}
        config = write_config(tmp_path / "config.yaml", lake=settings)
        assert (
            lakepack("drain", staging, "lake.db.orders", "--config", config)["files_removed"] == 1
        )
    targets = [request.target for request in proxy.requests]
    assert targets and [target for target in targets if "landing" in target] == []
