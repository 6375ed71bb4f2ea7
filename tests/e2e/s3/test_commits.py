"""Commits that race, lose their reply, or meet a store whose conditions misbehave."""

import re
from dataclasses import replace

import pytest

from e2e.s3.helpers import DELTA_COMMIT, EVERYTHING, IcebergInBucket, rows, s3_error
from support.proxy import Reply

FEW_ATTEMPTS = {"AWS_MAX_ATTEMPTS": "2"}


@pytest.mark.parametrize(
    "command",
    [("optimize", "--all"), ("restore", "--version", 1, "--yes"), ("vacuum", *EVERYTHING)],
    ids=lambda command: command[0],
)
def test_a_delta_table_is_not_changed_until_its_writers_are_declared(lakepack, s3, table, command):
    s3.put(table.bucket, "orders/stray.parquet", b"stray")
    before = table.objects()
    result = lakepack(command[0], table.location, *command[1:], expect=3)
    assert "--commit-safety conditional" in result.text and "sole-writer" in result.text
    assert table.objects() == before


def test_reading_and_dry_runs_need_no_declaration_and_write_nothing(lakepack, proxy, table):
    lakepack("describe", table.location)
    lakepack("optimize", table.location, "--all", "--dry-run")
    lakepack("vacuum", table.location, "--dry-run")
    assert {request.method for request in proxy.requests} <= {"GET", "HEAD"}


def test_a_version_hint_table_needs_the_declaration_too(lakepack, s3, tmp_path):
    table = IcebergInBucket(s3, tmp_path).create().fill([rows(1), rows(2)])
    key = table.open().metadata_location.removeprefix(f"s3://{table.bucket}/")
    metadata = s3.get(table.bucket, key)
    for other in table.objects():
        if other.endswith(".metadata.json"):
            s3.client.delete_object(Bucket=table.bucket, Key=other)
    s3.put(table.bucket, "orders/metadata/v1.metadata.json", metadata)
    s3.put(table.bucket, "orders/metadata/version-hint.text", b"1")
    assert "--commit-safety" in lakepack("optimize", table.location, "--all", expect=3).text

    lakepack("optimize", table.location, "--all", "--commit-safety", "sole-writer")
    hint = s3.get(table.bucket, "orders/metadata/version-hint.text").decode()
    table.name = "hinted"
    newest = f"{table.location}/metadata/v{hint}.metadata.json"
    table.catalog().register_table(("db", "hinted"), newest)
    assert table.file_count() == 1
    table.assert_intact()


@pytest.mark.parametrize("behaviour", ["ignores", "rejects"])
def test_a_store_without_conditions_needs_a_sole_writer(lakepack, s3, proxy, table, behaviour):
    def unconditionally(request):
        headers = dict(request.headers)
        if headers.pop("if-none-match", None) and behaviour == "rejects":
            return Reply(501, s3_error("NotImplemented"))
        return proxy.forward(s3.signed(replace(request, headers=headers)))

    proxy.on("PUT", times=None).run(unconditionally)
    before = table.objects()
    assert "ignores conditional writes" in lakepack("optimize", table, "--all", expect=3).text
    assert table.objects() == before

    # Even then, a commit that is already there is not replaced.
    proxy.on("GET", r"\.parquet$").run(lambda r: table.fill([rows(9)]) and proxy.forward(r))
    lakepack("optimize", table.location, "--all", "--commit-safety", "sole-writer")
    assert table.file_count() == 2
    table.assert_intact()


def test_a_passing_conflict_is_not_taken_for_a_lost_race(lakepack, proxy, table):
    proxy.on("PUT", DELTA_COMMIT, times=2).reply(409, s3_error("ConditionalRequestConflict"))
    lakepack("optimize", table, "--all")
    assert len({request.target for request in proxy.sent("PUT", DELTA_COMMIT)}) == 1
    assert table.version() == 4 and table.file_count() == 1
    assert not [key for key in table.objects() if "probe" in key]
    table.assert_intact()


def test_a_writer_who_commits_first_loses_nothing(lakepack, proxy, table):
    proxy.on("PUT", DELTA_COMMIT).run(lambda r: table.fill([rows(9)]) and proxy.forward(r))
    lakepack("optimize", table, "--all")
    assert table.operations()[:2] == ["OPTIMIZE", "WRITE"] and table.file_count() == 2
    table.assert_intact()


@pytest.mark.parametrize("more", [[], [rows(9)]], ids=["alone", "with a commit on top"])
def test_a_commit_whose_reply_is_lost_is_recognised(lakepack, proxy, table, more):
    proxy.on("PUT", DELTA_COMMIT).lose_reply(then=lambda: table.fill(more))
    lakepack("optimize", table, "--all")
    assert len(proxy.sent("PUT", DELTA_COMMIT)) == 2
    assert table.operations().count("OPTIMIZE") == 1 and table.file_count() == 1 + len(more)
    table.assert_intact()


def test_iceberg_metadata_whose_replies_are_lost_is_committed_once(lakepack, s3, proxy, tmp_path):
    table = IcebergInBucket(s3, tmp_path).create().fill([rows(1), rows(2)])
    for pattern in (r"\.parquet$", r"\.avro$", r"\.metadata\.json$"):
        proxy.on("PUT", pattern).lose_reply()
    lakepack("optimize", table, "--all", "--only", "data")
    assert len(table.open().snapshots()) == 3 and table.file_count() == 1
    table.assert_intact()


@pytest.mark.parametrize("fault", ["reset", "504"])
def test_a_commit_that_lands_late_finds_its_files(lakepack, proxy, table, fault):
    held = proxy.on("PUT", DELTA_COMMIT, times=None)
    held.reset() if fault == "reset" else held.reply(504)
    lakepack("optimize", table, "--all", env=FEW_ATTEMPTS, expect=5)
    assert table.version() == 3
    assert held.land().status == 200
    assert table.version() == 4 and table.file_count() == 1
    table.assert_intact()


def test_a_commit_that_is_denied_leaves_nothing(lakepack, proxy, table):
    proxy.on("PUT", DELTA_COMMIT).reply(403, s3_error("AccessDenied", "Access Denied"))
    before = table.objects()
    assert re.search("denied.*permissions", lakepack("optimize", table, "--all", expect=1).text)
    assert table.objects() == before
