"""Files too large to fetch whole, or to send in one request."""

import re
import threading

import deltalake
import pytest

from e2e.s3.helpers import DeltaInBucket, rows, s3_error

pytestmark = pytest.mark.threaded

DATA = r"(?<!checkpoint)\.parquet$"
LITTLE_MEMORY = ("--all", "--memory", "100MB")


def one_file(s3, folder, group_rows):
    """Of 24 MB, in descending order."""
    table = DeltaInBucket(s3, folder).create()
    table.written.append(rows(*range(12_000, 0, -1), blob_size=2048))
    properties = deltalake.WriterProperties(max_row_group_size=group_rows, write_batch_size=128)
    options = {"mode": "append", "storage_options": s3.env, "writer_properties": properties}
    deltalake.write_deltalake(table.location, table.written[0], **options)
    return table


def byte_range(request):
    """Empty for a footer, which is asked for from the end."""
    found = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers["range"])
    return range(int(found[1]), int(found[2]) + 1) if found else range(0)


@pytest.mark.parametrize("memory", ["1GB", "128MB"])
def test_they_are_read_in_ranges_and_written_in_parts(lakepack, s3, proxy, tmp_path, memory):
    batches = [rows(*range(n, n + 18 * 256), blob_size=4096) for n in (0, 10_000)]
    table = DeltaInBucket(s3, tmp_path).create().fill(batches)
    lakepack("optimize", table, "--all", "--memory", memory)
    assert table.file_count() == 1 and len(proxy.sent("PUT", "partNumber")) >= 5
    reads = len(proxy.sent("GET", r"\.parquet$"))
    assert reads == 2 * 3 if memory == "1GB" else 2 * 3 < reads < 36
    assert s3.open_uploads(table.bucket) == []
    table.assert_intact()


@pytest.mark.parametrize("group_rows", [30, 600])
@pytest.mark.parametrize("order", [(), ("--sort", "id")], ids=["spliced", "sorted"])
def test_row_groups_share_requests_sent_ahead(lakepack, s3, proxy, tmp_path, order, group_rows):
    table = one_file(s3, tmp_path, group_rows)
    another_came = threading.Event()

    def keep_the_first_waiting(request):
        if byte_range(request).start == len(b"PAR1"):
            assert another_came.wait(30)
        elif len(byte_range(request)) > 2**20:
            another_came.set()
        return proxy.forward(request)

    proxy.on("GET", DATA, times=None).run(keep_the_first_waiting)
    lakepack("optimize", table, *LITTLE_MEMORY, *order)
    reads = [byte_range(request) for request in proxy.sent("GET", DATA)]
    assert 3 < len(reads) < 16 and sum(map(len, reads)) < 26 * 2**20
    assert table.operations()[0] == "OPTIMIZE"
    ids = table.open().to_pyarrow_dataset().to_table(columns=["id"])["id"].to_pylist()
    assert ids == sorted(ids, reverse=not order)
    table.assert_intact()


@pytest.mark.parametrize("order", [(), ("--sort", "id")], ids=["spliced", "sorted"])
def test_a_row_group_beyond_the_budget_is_read_once(lakepack, s3, proxy, tmp_path, order):
    table = one_file(s3, tmp_path, group_rows=12_000)
    lakepack("optimize", table, *LITTLE_MEMORY, *order)
    reads = [byte_range(request) for request in proxy.sent("GET", DATA)]
    assert len(reads) > 3 and sum(map(len, reads)) < 26 * 2**20
    assert table.operations()[0] == "OPTIMIZE"
    table.assert_intact()


@pytest.mark.parametrize("group_rows", [600, 12_000])
def test_a_range_that_fails_ahead_of_its_use_fails_the_run(
    lakepack, s3, proxy, tmp_path, group_rows
):
    table = one_file(s3, tmp_path, group_rows)
    before = table.objects()
    proxy.on("GET", DATA, skip=7 if group_rows > 600 else 4).reply(403, s3_error("AccessDenied"))
    assert "AccessDenied" in lakepack("optimize", table, *LITTLE_MEMORY, expect=1).text
    assert table.objects() == before and s3.open_uploads(table.bucket) == []


def test_a_digest_reads_ahead_too(lakepack, s3, proxy, tmp_path):
    table = one_file(s3, tmp_path, group_rows=30)
    deltalake.write_deltalake(tmp_path / "local", table.written[0])
    digest = lakepack("check", table, "--digest", "--memory", "100MB")["digest"]
    assert digest == lakepack("check", tmp_path / "local", "--digest")["digest"]
    assert len(proxy.sent("GET", DATA)) < 16
