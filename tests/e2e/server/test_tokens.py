"""Tokens, and what each may do."""

import re

import pytest

from support.served_lake import ORDERS
from support.server import serving


def test_a_token_is_printed_alone_and_never_stored(lakepack):
    printed = lakepack("token", "create", "airflow", "--quiet", json=False).stdout
    assert re.fullmatch(r"lp_[0-9a-f]{64}\n", printed)
    assert lakepack("token", "create", "viewer", "--read-only")["token"] != printed.strip()
    stored = b"".join(path.read_bytes() for path in lakepack.state.rglob("*") if path.is_file())
    digits = printed.strip().removeprefix("lp_")
    assert b"airflow" in stored
    assert digits.encode() not in stored and bytes.fromhex(digits) not in stored

    listed = lakepack("token", "list")
    assert [(t["name"], t["read_only"]) for t in listed["tokens"]] == [
        ("airflow", False),
        ("viewer", True),
    ]
    assert re.search(r"viewer +read-only", lakepack("token", "list", json=False).stdout)


def test_wrong_usage_is_explained(lakepack):
    lakepack("token", "create", "a")
    for arguments, code, message in [
        (["create", "a"], 2, "already"),
        (["create"], 2, "needs a NAME"),
        (["create", "x" * 65], 2, "at most 64"),
        (["list", "a"], 2, "takes no NAME"),
        (["revoke", "a", "--read-only"], 2, "--read-only"),
        (["revoke", "b"], 1, "no token named 'b'"),
        (["delete", "a"], 2, "create, list or revoke"),
    ]:
        assert message in lakepack("token", *arguments, expect=code).stderr
    assert len(lakepack("token", "list")["tokens"]) == 1


def test_a_running_server_honours_new_and_revoked_tokens(lakepack, still_lake):
    with serving(lakepack, still_lake, token=None) as server:
        assert "token create" in server.events("no_tokens")[0]["message"]
        token = lakepack("token", "create", "late")["token"]
        server.get("/v1/session", token=token)
        server.get("/v1/session", token=None, headers={"Authorization": f"bearer  {token}"})
        lakepack("token", "revoke", "late")
        server.get("/v1/session", token=token, expect=401)
        assert [event["user"] for event in server.events("request")] == ["late", "late", None]
        assert token not in server.stderr


def declared_routes(server):
    for path, methods in server.get("/openapi.json", token=None)["paths"].items():
        filled = path.format(catalog="lake", schema="sales", table="orders", id=1)
        yield from ((method.upper(), filled) for method in methods)


def test_all_but_two_routes_need_a_token(still_server):
    still_open = set()
    for method, path in declared_routes(still_server):
        for token in (None, "lp_wrong", still_server.token[:-1], still_server.token + "0"):
            reply = still_server.request(method, path, token=token, expect=(200, 401))
            if reply.status == 200:
                still_open.add(path)
            else:
                assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert still_open == {"/healthz", "/openapi.json"}


def test_a_read_only_token_changes_nothing(still_server):
    token = still_server.read_only_token
    writing = [r for r in declared_routes(still_server) if r[0] != "GET" and r[1] != "/v1/sql"]
    assert ("POST", f"{ORDERS}/vacuum") in writing
    for method, path in writing:
        still_server.request(method, path, {}, token=token, expect=403)
    assert still_server.get(ORDERS, token=token)["fileCount"] == 6


@pytest.mark.parametrize(
    ("sql", "status"),
    [
        ("DESCRIBE DETAIL lake.sales.orders", 200),
        ("SELECT count(*) FROM ice.db.t.files", 200),
        ("OPTIMIZE lake.sales.orders", 403),
        ("SHOW TABLES IN lake; ALTER TABLE ice.db.t SET TBLPROPERTIES ('a' = 'b')", 403),
    ],
)
def test_a_read_only_token_runs_only_sql_that_reads(still_server, sql, status):
    still_server.post("/v1/sql", {"sql": sql}, token=still_server.read_only_token, expect=status)
