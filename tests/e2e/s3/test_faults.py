"""Reads, uploads and deletions that fail partway."""

import re
import signal
import subprocess
import threading
from dataclasses import replace

import pytest

from e2e.s3.helpers import EVERYTHING, DeltaInBucket, rows, s3_error
from support.proxy import Reply

DATA = r"(?<!checkpoint)\.parquet$"
FEW_ATTEMPTS = {"AWS_MAX_ATTEMPTS": "2"}


@pytest.fixture
def large_table(s3, tmp_path):
    """Its one output takes two parts."""
    batches = (rows(*range(n, n + 5), blob_size=2**20) for n in (0, 5))
    return DeltaInBucket(s3, tmp_path).create().fill(batches)


def assert_fails_cleanly(lakepack, table, words):
    before = table.objects()
    assert words in lakepack("optimize", table, "--all", env=FEW_ATTEMPTS, expect=1).text
    assert table.objects() == before and table.s3.open_uploads(table.bucket) == []


@pytest.mark.threaded
def test_passing_faults_change_nothing(lakepack, proxy, table):
    proxy.on("GET", "list-type").cut_short()
    proxy.on("GET", "list-type").reply(200, "<ListBucketResult><Contents>")
    proxy.on("GET", r"\.json$").cut_short()
    proxy.on("GET", r"\.json$", times=2).reset()
    proxy.on("GET", DATA, times=3).reply(503, s3_error("SlowDown"))
    proxy.on("GET", DATA).delay(0.2)
    proxy.on("GET", DATA).cut_short()
    proxy.on("PUT", DATA).reply(400, s3_error("RequestTimeout"))
    proxy.on("PUT", DATA).reply(500, s3_error("InternalError"))
    lakepack("optimize", table, "--all")
    assert table.file_count() == 1
    table.assert_intact()


def test_a_download_that_is_always_cut_commits_nothing(lakepack, proxy, table):
    proxy.on("GET", DATA, times=None).cut_short()
    assert_fails_cleanly(lakepack, table, "cut short")


def test_a_short_range_is_not_taken_for_the_end_of_a_file(lakepack, proxy, table):
    def with_half_the_bytes(request):
        reply = proxy.forward(request)
        return replace(reply, body=reply.body[: len(reply.body) // 2])

    proxy.on("GET", DATA, times=None).run(with_half_the_bytes)
    assert_fails_cleanly(lakepack, table, "the server sent")


def test_a_server_that_ignores_ranges_is_understood(lakepack, s3, proxy, large_table):
    def whole(request):
        headers = {name: value for name, value in request.headers.items() if name != "range"}
        return proxy.forward(s3.signed(replace(request, headers=headers)))

    digest = lakepack("check", large_table, "--digest")["digest"]
    proxy.on("GET", DATA, times=None).run(whole)
    assert lakepack("check", large_table, "--digest")["digest"] == digest


def test_an_upload_survives_lost_replies_and_an_error_inside_a_200(lakepack, proxy, large_table):
    proxy.on("PUT", "partNumber=1").lose_reply()
    proxy.on("PUT", "partNumber=2").reply(503)
    proxy.on("POST", "uploadId").reply(200, "  \n" + s3_error("InternalError"))
    proxy.on("POST", "uploadId").reply(200, "  ")
    proxy.on("POST", "uploadId").lose_reply()
    lakepack("optimize", large_table, "--all")
    assert large_table.file_count() == 1
    large_table.assert_intact()


@pytest.mark.parametrize(
    ("method", "pattern", "status", "code"),
    [
        ("POST", "uploadId", 200, "InternalError"),
        ("POST", "uploadId", 200, "InvalidPart"),
        ("PUT", "partNumber=2", 507, "XMinioStorageFull"),
        ("POST", "uploadId", 507, "XMinioStorageFull"),
    ],
)
def test_an_upload_that_fails_is_aborted(
    lakepack, proxy, large_table, method, pattern, status, code
):
    proxy.on(method, pattern, times=None).reply(status, s3_error(code))
    assert_fails_cleanly(lakepack, large_table, code)


def test_keys_that_a_bulk_delete_leaves_are_reported(lakepack, s3, proxy, table):
    for name in ("a", "locked", "unmentioned", "z"):
        s3.put(table.bucket, f"orders/{name}.parquet", b"stray")

    def all_but_two(request):
        answers = []
        for key in re.findall("<Key>(.*?)</Key>", request.body.decode()):
            if "locked" in key:
                answers.append(s3_error("AccessDenied", "Access Denied", Key=key))
            elif "unmentioned" not in key:
                s3.client.delete_object(Bucket=table.bucket, Key=key)
                answers.append(f"<Deleted><Key>{key}</Key></Deleted>")
        return Reply(200, f"<DeleteResult>{''.join(answers)}</DeleteResult>")

    proxy.on("POST", r"\?delete", times=None).run(all_but_two)
    result = lakepack("vacuum", table, *EVERYTHING, "--only", "orphans", expect=1)
    assert "AccessDenied" in result.text
    failed = {item["location"].rpartition("/")[2] for item in result["failed"]}
    deleted = {item["location"].rpartition("/")[2] for item in result["files"]}
    assert failed == {"locked.parquet", "unmentioned.parquet"}
    assert deleted == {"a.parquet", "z.parquet"}
    assert "orders/a.parquet" not in table.objects()


def test_a_store_without_bulk_deletes_is_vacuumed_key_by_key(lakepack, s3, proxy, table):
    strays = {"orders/a.parquet", "orders/b.parquet"}
    for key in strays:
        s3.put(table.bucket, key, b"stray")
    proxy.on("POST", r"\?delete", times=None).reply(501, s3_error("NotImplemented"))
    lakepack("vacuum", table, *EVERYTHING)
    assert not strays & table.objects().keys()
    table.assert_intact()


def test_an_interrupt_ends_a_stalled_upload_and_aborts_it(lakepack, s3, proxy, large_table):
    stalled, ended = threading.Event(), threading.Event()

    def stall(request):
        stalled.set()
        ended.wait()

    proxy.on("PUT", "partNumber", times=None).run(stall)
    before = large_table.objects()
    command = lakepack.command("optimize", large_table, "--all")
    process = subprocess.Popen(command, env=lakepack.env, stderr=subprocess.PIPE, text=True)
    try:
        assert stalled.wait(60)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=50)[1] and process.returncode != 0
    finally:
        ended.set()
        process.kill()
    assert large_table.objects() == before and s3.open_uploads(large_table.bucket) == []
