"""What is HDFS's own: its endpoints, name nodes, renames and appends."""

import json
import random
from contextlib import contextmanager
from urllib.parse import urlsplit

import pyarrow as pa
import pytest
import requests

from support.certificates import certificate_for, serving
from support.cloud_tables import BATCHES, VACUUM_ALL
from support.hdfs import LISTING_PAGE, Hdfs
from support.proxy import FaultProxy, Reply
from support.rows import assert_same_rows


def thrown(exception, message="no"):
    return json.dumps({"RemoteException": {"exception": exception, "message": message}})


@contextmanager
def data_node_proxy(hdfs, tls=None):
    """Yields a proxy of the data node, and an environment whose name node redirects to it."""
    probe = f"{hdfs.origin}/webhdfs/v1/probe?op=CREATE"
    node = urlsplit(requests.put(probe, allow_redirects=False, timeout=60).headers["location"])

    def redirect(request):
        reply = names.forward(request)
        if "location" in reply.headers:
            location = urlsplit(reply.headers["location"])
            reply.headers["location"] = f"{data.url}{location.path}?{location.query}"
        return reply

    with (
        FaultProxy(hdfs.origin, tls) as names,
        FaultProxy(f"http://127.0.0.1:{node.port}", tls) as data,
    ):
        names.on(times=None).run(redirect)
        yield data, hdfs.env_through(names.url)


def test_an_hdfs_location_without_an_endpoint_is_refused_by_name(lakepack):
    result = lakepack("describe", "hdfs://127.0.0.1:8020/t", expect=3)
    assert "RPC protocol is not supported" in result.text and "hdfs.webhdfs-endpoint" in result.text


def test_kerberos_is_refused_by_name(lakepack):
    with FaultProxy() as node:
        node.on(times=None).reply(401, "", {"www-authenticate": "Negotiate"})
        result = lakepack("describe", f"webhdfs://127.0.0.1:{node.port}/t", expect=3)
    assert "Kerberos is not supported" in result.text


def test_a_denied_user_is_told_the_setting(lakepack):
    with FaultProxy() as node:
        refusal = thrown("AccessControlException", "Permission denied: user=tester\n\tat stack")
        node.on("GET", "user.name=tester", times=None).reply(403, refusal)
        result = lakepack("describe", "hdfs:///t", env=Hdfs.env_through(node.url), expect=1)
    assert "Permission denied: user=tester; check hdfs.user" in result.text


def test_a_delegation_token_stands_for_the_user_and_is_not_shown(lakepack):
    with FaultProxy() as node:
        node.on("GET", "delegation=SeCrEt$", times=None).reply(
            403, thrown("InvalidToken", "SeCrEt has expired")
        )
        location = f"webhdfs://127.0.0.1:{node.port}/t"
        result = lakepack("describe", location, env={"LAKEPACK_WEBHDFS_TOKEN": "SeCrEt"}, expect=1)
    assert "InvalidToken" in result.text and "SeCrEt" not in result.text


@pytest.mark.slow
def test_a_webhdfs_location_is_listed_in_pages(lakepack, hdfs, table_on):
    table = table_on(hdfs)
    kept = table.data_names()
    for number in range(LISTING_PAGE):
        hdfs.put(f"{table.location}/stray {number}+é", b"")
    lakepack("vacuum", hdfs.web_root + hdfs.path(table.location), *VACUUM_ALL)
    assert table.data_names() == kept


@pytest.mark.slow
def test_the_active_name_node_is_found_and_remembered(lakepack, hdfs, table_on):
    table = table_on(hdfs)
    with FaultProxy() as stopped:
        pass
    with FaultProxy() as standby:
        standby.on(times=None).reply(403, thrown("StandbyException"))
        env = hdfs.env_through(f"{stopped.url}, {standby.url},{hdfs.origin}/webhdfs/v1")
        lakepack("optimize", table, "--all", env=env)
    assert not standby.sent("PUT")
    assert len(table.open().file_uris()) == 1


@pytest.mark.slow
def test_a_gateway_that_ignores_rename_options_serves_too(lakepack, hdfs, table_on):
    table = table_on(hdfs)
    hdfs.put(f"{table.location}/_delta_log/_last_checkpoint", b"stale")
    taken = f"{table.location}/_delta_log/{len(BATCHES):020}.json"

    def rename_plainly(request):
        if "3.json" in request.target:
            hdfs.put(taken, b'{"txn":{"appId":"rival","version":7}}\n')
        request.target = request.target.replace("renameoptions", "ignored")
        return gateway.forward(request)

    with FaultProxy(hdfs.origin) as gateway:
        gateway.on("PUT", "op=RENAME", times=None).run(rename_plainly)
        lakepack("optimize", table, "--all", env=hdfs.env_through(gateway.url))
    after = table.open()
    assert (after.version(), after.transaction_version("rival")) == (len(BATCHES) + 1, 7)
    assert_same_rows(after.to_pyarrow_dataset().to_table(), BATCHES)


@pytest.mark.slow
def test_an_interrupted_append_is_neither_lost_nor_repeated(lakepack, hdfs, table_on):
    noise = random.Random(1)
    batches = [pa.table({"b": [noise.randbytes(1 << 16) for _ in range(150)]}) for _ in range(2)]
    table = table_on(hdfs, batches=batches)

    def store_half(request):
        request.body = request.body[: len(request.body) // 2]
        request.headers["content-length"] = str(len(request.body))
        data.forward(request)
        return Reply(502)

    with data_node_proxy(hdfs) as (data, env):
        data.on("POST", "op=APPEND").run(store_half)
        data.on("POST", "op=APPEND").lose_reply()
        lakepack("optimize", table, "--all", env=env)
    assert len(table.open().file_uris()) == 1
    assert_same_rows(table.read(), batches)


@pytest.mark.slow
def test_a_cut_reply_of_no_stated_length_is_not_taken_for_the_file(lakepack, hdfs, table_on):
    table = table_on(hdfs)
    with data_node_proxy(hdfs) as (data, env):
        data.on("GET", r"2\.json.*op=OPEN").cut_short(is_framed=False)
        assert lakepack("describe", table, env=env)["file_count"] == len(BATCHES)
    assert len(data.sent("GET", r"2\.json")) >= 2


@pytest.mark.slow
def test_swebhdfs_verifies_tls_and_never_leaves_it(lakepack, hdfs, table_on, tmp_path):
    table, certificate = table_on(hdfs), certificate_for("127.0.0.1", tmp_path / "hdfs.pem")
    config = tmp_path / "config.yaml"
    config.write_text(f"storage:\n  hdfs.ca-file: {certificate}\n  hdfs.user: tester\n")

    def location(origin):
        return origin.replace("https", "swebhdfs") + hdfs.path(table.location)

    with FaultProxy(hdfs.origin, serving(certificate)) as half_secure:
        said = lakepack("describe", location(half_secure.url), "--config", config, expect=1).text
    assert "without TLS" in said
    with data_node_proxy(hdfs, serving(certificate)) as (data, env):
        secure = location(env["LAKEPACK_WEBHDFS_ENDPOINT"])
        assert "not trusted" in lakepack("describe", secure, expect=1).text
        lakepack("optimize", secure, "--all", "--config", config)
    assert data.sent("PUT") and len(table.open().file_uris()) == 1
    assert_same_rows(table.read(), BATCHES)
