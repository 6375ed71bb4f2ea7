"""Telling which objects in a bucket are the table's to delete."""

import io
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest
import requests
from pyiceberg.catalog.sql import SqlCatalog

from e2e.s3 import helpers as bucket
from e2e.vacuum.helpers import EVERYTHING, SCHEMA, append_location, rows
from support.azure import account_sas
from support.proxy import FaultProxy
from support.rows import assert_same_rows

ORPHANS = (*EVERYTHING, "--only", "orphans")


def parquet_for(opened, batch):
    body = io.BytesIO()
    pq.write_table(batch.cast(opened.schema().as_arrow()), body)
    return body.getvalue()


@pytest.mark.parametrize("start", ["s3://", "s3:", ""])
def test_live_files_recorded_without_a_bucket_stop_it(lakepack, s3, tmp_path, start):
    table = bucket.IcebergInBucket(s3, tmp_path).create()
    key, body = "orders/data/live.parquet", parquet_for(table.open(), bucket.rows(7))
    s3.put(table.bucket, key, body)
    s3.put(table.bucket, "orders/data/stray.parquet", b"stray")
    append_location(table.open(), f"{start}/{key}", len(body))
    before = table.objects()
    result = lakepack("vacuum", table, *ORPHANS, "--yes", env=s3.env, expect=3)
    assert f"{start}/{key}" in result["error"]["message"]
    assert table.objects() == before


@pytest.mark.parametrize("make", bucket.FORMATS.values())
def test_no_listing_reaches_a_neighbour_with_a_longer_name(lakepack, s3, tmp_path, make):
    table = make(s3, tmp_path).create().fill([bucket.rows(1)])
    neighbour = make(s3, tmp_path, table.bucket, "orders_v2").create().fill([bucket.rows(2)])
    s3.put(table.bucket, "orders/stray.parquet", b"stray")
    before = table.objects()
    with FaultProxy(s3.endpoint) as proxy:
        env = s3.env | {"AWS_ENDPOINT_URL": proxy.url}
        lakepack("vacuum", table, *EVERYTHING, "--yes", env=env)
    queries = [parse_qs(urlsplit(sent.target).query) for sent in proxy.sent("GET", "list-type")]
    prefixes = {query["prefix"][0] for query in queries}
    assert "orders/" in prefixes and all(prefix.startswith("orders/") for prefix in prefixes)
    assert before.keys() - table.objects().keys() == {"orders/stray.parquet"}
    table.assert_intact()
    neighbour.assert_intact()


def azure_keys(azure, location):
    """All in the location's container, spelled as the server has them."""
    query = f"restype=container&comp=list&{account_sas()}"
    reply = requests.get(f"{azure.endpoint}/{urlsplit(location).netloc}?{query}", timeout=60)
    reply.raise_for_status()
    return {name.text for name in ElementTree.fromstring(reply.content).iter("Name")}


@pytest.mark.slow
def test_azures_schemes_are_one_and_a_doubled_slash_is_part_of_a_key(lakepack, azure, tmp_path):
    """MinIO takes no key with a doubled slash."""
    uri, root = f"sqlite:///{tmp_path}/catalog.db", f"{azure.new_folder()}/orders"
    settings = {"py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO"} | azure.settings
    catalog = SqlCatalog("lake", uri=uri, **settings)
    catalog.create_namespace("db")
    opened = catalog.create_table("db.orders", SCHEMA, location=root)
    opened.append(rows(0))
    body = parquet_for(opened, rows(1))

    def add(location):
        azure.put(location, body)
        append_location(opened, location, len(body))

    def removes(*names):
        strays = {f"{root}/{name}" for name in names}
        for location in strays:
            azure.put(location, b"stray")
        before = azure_keys(azure, root)
        command = ("vacuum", "db.orders", "--catalog", uri, *ORPHANS)
        preview = lakepack(*command, "--dry-run", env=azure.env)
        result = lakepack(*command, "--yes", env=azure.env)
        assert result["files"] == preview["files"] and result["kept"] == []
        assert before - azure_keys(azure, root) == {f"orders/{name}" for name in names}

    add(f"{root.replace('abfs:', 'abfss:')}/data/secure.parquet")
    removes("data/stray.parquet")
    assert_same_rows(catalog.load_table("db.orders").scan().to_arrow(), rows(0, 1))

    # No reader at hand opens such a key, so the listing judges.
    add(f"{root}/data//doubled.parquet")
    removes("data/doubled.parquet", "data//secure.parquet")
