"""The commands, on tables in a bucket."""

import io
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from e2e.s3.helpers import EVERYTHING, FORMATS, IcebergInBucket, rows

ORPHANS = ("--only", "orphans", "--orphan-age", "0h", "--force", "--yes")


@pytest.fixture(params=FORMATS)
def make(request, s3, tmp_path):
    return lambda **place: FORMATS[request.param](s3, tmp_path, **place)


def data_keys(table):
    return {key for key in table.objects() if re.search(r"(?<!checkpoint)\.parquet$", key)}


@pytest.mark.threaded
def test_optimize_and_vacuum_keep_every_row(lakepack, proxy, make):
    parts = ["a b+c", "é/=%2F&<"]
    table = make().create(["part"]).fill(rows(n, part=parts[n % 2]) for n in range(10))
    inputs = data_keys(table)
    digest = lakepack("check", table, "--digest")["digest"]

    proxy.requests.clear()
    lakepack("optimize", table)
    assert table.file_count() == 2
    assert len(proxy.sent(pattern=r"(?<!checkpoint)\.parquet$")) == len(inputs) + 2
    assert len(proxy.sent("PUT", "lakepack-probe")) <= 3
    assert not lakepack("optimize", table)["changed"]

    lakepack("vacuum", table, *EVERYTHING)
    assert len(data_keys(table)) == 2 and not data_keys(table) & inputs
    assert lakepack("check", table, "--digest")["digest"] == digest
    table.assert_intact()


def test_history_restore_and_sorting_work(lakepack, make):
    table = make().create().fill([rows(3, 1), rows(2)])
    version = table.version()
    table.append(rows(9))
    assert str(version) in lakepack("history", table).stdout
    lakepack("restore", table, "--version", version, "--yes")
    lakepack("optimize", table, "--all", "--sort", "id", "--verify")
    assert table.read()["id"].to_pylist() == [1, 2, 3]
    table.assert_intact()


def test_a_neighbour_with_a_longer_name_is_left_alone(lakepack, s3, make):
    table = make().create().fill([rows(1)])
    neighbour = make(bucket=table.bucket, name="orders_v2").create().fill([rows(2)])
    for key in ("orders/stray.parquet", "orders_v2/stray.parquet", "orders.parquet"):
        s3.put(table.bucket, key, b"stray")
    before = table.objects()
    lakepack("vacuum", table, *ORPHANS)
    assert before.keys() - table.objects().keys() == {"orders/stray.parquet"}
    table.assert_intact()
    neighbour.assert_intact()


def add_under(table, root):
    """Puts a file in the table's folder, and records it as lying under `root`."""
    name, body, batch = f"data/{uuid.uuid4()}.parquet", io.BytesIO(), rows(7)
    library = table.open()
    pq.write_table(batch.cast(library.schema().as_arrow()), body)
    table.s3.put(table.bucket, f"{table.name}/{name}", body.getvalue())
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=f"{root}/{table.name}/{name}",
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=body.tell(),
    )
    file.spec_id = 0
    with library.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(file)
    table.written.append(batch)
    return f"{table.name}/{name}"


def test_each_name_of_the_scheme_means_the_same_bucket(lakepack, s3, tmp_path):
    table = IcebergInBucket(s3, tmp_path).create().fill([rows(1)])
    add_under(table, f"s3a://{table.bucket}")
    add_under(table, f"s3n://{table.bucket}")
    s3.put(table.bucket, "orders/data/stray.parquet", b"stray")
    before = table.objects()
    result = lakepack("vacuum", table, *ORPHANS)
    assert before.keys() - table.objects().keys() == {"orders/data/stray.parquet"}
    assert result["kept"] == []
    lakepack("optimize", table, "--all")
    assert table.file_count() == 1
    table.assert_intact()


def test_a_file_recorded_under_a_buckets_alias_is_kept_and_reported(lakepack, s3, tmp_path):
    table = IcebergInBucket(s3, tmp_path).create().fill([rows(1)])
    alias = s3.new_bucket()
    key = add_under(table, f"s3://{alias}")
    s3.put(alias, key, s3.get(table.bucket, key))
    result = lakepack("vacuum", table, *ORPHANS)
    assert [item["location"] for item in result["kept"]] == [f"s3://{table.bucket}/{key}"]
    assert key in table.objects()


def test_live_files_in_a_bucket_that_is_gone_stop_a_vacuum(lakepack, s3, tmp_path):
    table = IcebergInBucket(s3, tmp_path).create().fill([rows(1)])
    add_under(table, "s3://old-name")
    s3.put(table.bucket, "orders/data/stray.parquet", b"stray")
    before = table.objects()
    assert "old-name" in lakepack("vacuum", table, *ORPHANS, expect=(1, 3)).text
    assert table.objects() == before


@pytest.mark.threaded
def test_a_listing_of_many_pages_and_folders_is_whole(lakepack, s3, proxy, table):
    strays = [f"orders/d{n % 3}/e{n % 2}/{n}.parquet" for n in range(40)]
    strays += ["orders/top.parquet", "orders/d0-x.parquet", "orders/d0/a&b <\r>.parquet"]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda key: s3.put(table.bucket, key, b"stray"), strays))
    s3.put(table.bucket, "orders/marked/")
    before = table.objects()

    def in_short_pages(request):
        shorter = replace(request, target=f"{request.target}&max-keys=12")
        return proxy.forward(s3.signed(shorter))

    proxy.on("GET", "list-type", times=None).run(in_short_pages)
    result = lakepack("vacuum", table, *ORPHANS)
    assert before.keys() - table.objects().keys() == set(strays)
    assert result["file_count"] == len(strays)
    assert proxy.sent("GET", "prefix=orders/d1/e0/") and len(proxy.sent("POST", "delete")) < 5
    table.assert_intact()


def test_a_long_folder_is_listed_page_by_page(lakepack, s3, proxy, table):
    proxy.on("GET", "list-type", times=None).run(
        lambda request: proxy.forward(
            s3.signed(replace(request, target=f"{request.target}&max-keys=1"))
        )
    )
    assert lakepack("check", table)["version"] == 3
    assert len(proxy.sent("GET", "continuation-token")) >= 3
