"""The server itself: where it listens, its limits, and how it stops."""

import datetime
import ipaddress
import json
import re
import signal
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from deltalake import DeltaTable
from pyiceberg.table import StaticTable

from support.program import PROJECT, TIMEOUT_SECONDS
from support.rows import assert_same_rows
from support.served_lake import BATCHES, ORDERS
from support.server import serving, wait_until

MB = 2**20


@pytest.fixture
def tls_flags(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "lakepack test")])
    day, now = datetime.timedelta(days=1), datetime.datetime.now(datetime.UTC)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = certificate.add_extension(loopback, False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (tmp_path / "cert.pem").write_bytes(signed.public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return ["--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"]


@contextmanager
def holding_a_compaction(lakepack, lake, faults, *flags):
    """A server whose first compaction waits, before it writes a file, until `release` is set."""
    held, release = threading.Event(), threading.Event()
    faults.before("upload").run(lambda: (held.set(), release.wait(TIMEOUT_SECONDS)))
    with serving(lakepack, lake, *flags, faults=faults) as server:
        try:
            yield server, held, release
        finally:
            release.set()


@pytest.mark.parametrize("address", ["0.0.0.0:7878", "[::]:7878", "192.0.2.1:80"])
def test_off_loopback_it_needs_tls_or_a_proxy(lakepack, still_lake, tls_flags, address):
    check = ["serve", still_lake, "--dry-run", "--listen", address]  # which opens no socket
    assert "--behind-proxy" in lakepack(*check, expect=3).stderr
    assert lakepack(*check, "--behind-proxy")["url"] == f"http://{address}"
    assert lakepack(*check, *tls_flags)["url"] == f"https://{address}"


@pytest.mark.parametrize(
    ("flags", "url"),
    [
        ([], "http://127.0.0.1:7878"),
        (["--listen", "9000"], "http://127.0.0.1:9000"),
        (["--listen", "localhost:80"], "http://127.0.0.1:80"),
        (["--listen", "[::1]:80"], "http://[::1]:80"),
    ],
)
def test_on_loopback_it_needs_neither(lakepack, still_lake, flags, url):
    assert lakepack("serve", still_lake, "--dry-run", *flags)["url"] == url


def test_wrong_settings_are_explained(lakepack, still_lake, still_server, tls_flags):
    for flags, message in [
        (["--listen", "127.0.0.1:70000"], "an IP address and a port"),
        (["--listen", "127.0.0.1"], "an IP address and a port"),
        (["--client-timeout", "0s"], "from 1s"),
        (tls_flags[:2], "together"),
    ]:
        assert message in lakepack("serve", still_lake, "--dry-run", *flags, expect=2).stderr
    assert "no catalog" in lakepack("serve", "--dry-run", expect=2).stderr
    no_key = [*tls_flags[:3], tls_flags[1], "--listen", "127.0.0.1:0"]
    assert "in PEM" in lakepack("serve", still_lake, *no_key, expect=2).stderr
    taken = still_server.url.removeprefix("http://")
    assert "in use" in lakepack("serve", still_lake, "--listen", taken, expect=1).stderr


def test_https(lakepack, still_lake, tls_flags):
    with serving(lakepack, still_lake, *tls_flags) as server:
        server.tls = ssl.create_default_context(cafile=tls_flags[1])
        assert server.url.startswith("https://")
        assert server.get(ORDERS)["fileCount"] == 6


def test_a_body_may_be_one_megabyte_and_no_more(still_server):
    path, body = f"{ORDERS}/optimize", b'{"dryRun": true}'.ljust(MB)
    still_server.post(path, body)
    still_server.post(path, body + b" ", expect=413)
    still_server.post(path, iter([body] * 3), expect=413)  # in chunks, of no stated length
    still_server.post(path, b"", headers={"Content-Length": str(2**40)}, expect=413)


@pytest.mark.parametrize("start", [b"", b"GET /healthz HTTP/1.1\r\nX: "])
def test_a_slow_client_is_cut_off(lakepack, still_lake, start):
    with (
        serving(lakepack, still_lake, "--client-timeout", "1s") as server,
        socket.create_connection(server.address, timeout=0.2) as slow,
    ):

        def is_cut_off():
            try:
                slow.sendall(b"x" if start else b"")
                return slow.recv(1) == b""
            except TimeoutError:
                return False
            except ConnectionError:
                return True

        slow.sendall(start)
        assert wait_until(is_cut_off)
        assert server.get("/healthz")["status"] == "ok"


def test_a_client_that_waits_for_a_job_is_not_slow(lakepack, lake, faults):
    flags = ("--client-timeout", "3s")
    with (
        holding_a_compaction(lakepack, lake, faults, *flags) as (server, held, release),
        ThreadPoolExecutor() as clients,
    ):
        waiting = clients.submit(server.post, f"{ORDERS}/optimize")
        assert held.wait(TIMEOUT_SECONDS)
        for _ in range(2):  # each lasts as long as the timeout
            with socket.create_connection(server.address) as silent:
                assert silent.recv(1) == b""
        release.set()
        assert waiting.result()["filesAfter"] == 1


def test_a_full_queue_is_429_and_jobs_can_be_cancelled(lakepack, lake, faults):
    with holding_a_compaction(lakepack, lake, faults) as (server, held, release):
        running = server.submit(f"{ORDERS}/optimize")["id"]
        assert held.wait(TIMEOUT_SECONDS)
        assert server.get(f"/v1/jobs/{running}")["progress"]["bytesTotal"] > 0
        queued = []
        while (reply := server.submit(f"{ORDERS}/vacuum", expect=(202, 429))).status == 202:
            queued.append(reply["id"])
            assert len(queued) < 1000
        assert (reply["code"], reply.headers["Retry-After"]) == ("queue_full", "10")
        assert {server.delete(f"/v1/jobs/{job}")["state"] for job in queued} == {"cancelled"}
        server.delete(f"/v1/jobs/{running}")
        release.set()
        assert server.wait_for_job(running)["state"] == "cancelled"
    assert len(lake.delta.files()) == 6


@pytest.mark.threaded
def test_a_stop_answers_those_who_wait_and_keeps_their_jobs(lakepack, lake, faults):
    with (
        holding_a_compaction(lakepack, lake, faults) as (server, held, release),
        ThreadPoolExecutor() as clients,
    ):
        server.submit(f"{ORDERS}/optimize")
        assert held.wait(TIMEOUT_SECONDS)
        waiting = clients.submit(server.post, f"{ORDERS}/optimize", {"all": True}, expect=503)
        last = wait_until(lambda: server.get("/v1/jobs")["jobs"][:-1])[0]["id"]
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: server.events("stopping"))
        server.get("/healthz", expect=503)
        release.set()
        assert waiting.result().headers["Location"] == f"/v1/jobs/{last}"
        assert server.process.wait(TIMEOUT_SECONDS) == 0
    with serving(lakepack, lake, token="again") as server:
        assert server.wait_for_job(last)["state"] == "succeeded"
    assert len(lake.delta.files()) == 1
    assert_same_rows(lake.delta.read(), BATCHES)


@pytest.mark.threaded
def test_many_clients_at_once(server, lake):
    def visit(number):
        table = (ORDERS, "/v1/tables/ice/db/t")[number % 2]
        if number % 16 < 2:
            server.post(f"{table}/optimize")
        server.get("/v1/jobs")
        return server.get(table)["rowCount"]

    with ThreadPoolExecutor(64) as clients:
        assert set(clients.map(visit, range(128))) == {12}
    for table in (lake.delta, lake.iceberg):
        assert len(table.files()) == 1
        assert_same_rows(table.read(), BATCHES)


def test_metrics_count_requests_by_route_and_show_tables(lakepack, still_lake):
    with serving(lakepack, still_lake) as server:
        server.get(ORDERS)
        server.get("/v1/tables/lake/sales/private-name", expect=404)
        wait_until(lambda: 'table="lake.sales.orders"' in server.get("/metrics").text)
        reply = server.get("/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    for status in (200, 404):
        assert f'requests_total{{route="describe_table",status="{status}"}} 1\n' in reply.text
    assert "private-name" not in reply.text


def test_the_dashboards_files_are_served_and_may_load_nothing_else(still_server):
    web = PROJECT / "web"
    for file in (path for path in web.rglob("*") if path.suffix in (".html", ".css", ".js")):
        reply = still_server.get(f"/{file.relative_to(web)}", token=None)
        assert reply.text == file.read_text()
        assert reply.headers["Content-Type"].startswith("text/")
    index = still_server.get("/?from=bookmark", token=None)
    assert index.text == (web / "index.html").read_text()
    assert index.headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert still_server.request("HEAD", "/", token=None).text == ""
    still_server.get("/../CMakeLists.txt", expect=404)


@pytest.mark.slow
def test_the_demo_prints_a_signed_in_link_to_a_lake_of_its_own(lakepack, tmp_path):
    folder = tmp_path / "demo"
    with serving(lakepack, folder, "--serve", command="demo", token=None) as server:
        link = wait_until(lambda: re.search(r"(http://\S+)/#token=(\w+)\n", server.stdout))
        assert link[1] == server.url
        server.token = link[2]
        tables = {table["name"]: table for table in server.get("/v1/tables")["tables"]}
        assert {table["format"] for table in tables.values()} == {"iceberg", "delta"}
        assert tables["clickstream"]["health"] < 50 and tables["returns"]["health"] == 100
        assert tables["orders"]["enabled"] and tables["orders"]["filesSaved"] > 0
        assert tables["sessions"]["reclaimableBytes"] > 0
        assert server.post("/v1/tables/demo/web/clickstream/optimize")["filesAfter"] == 10
    assert not lakepack.state.exists()
    warehouse = folder / "warehouse"
    clicks = pa.table(DeltaTable(warehouse / "web" / "clickstream").scan())
    orders = StaticTable.from_metadata(str(warehouse / "sales" / "orders")).scan().to_arrow()
    assert (len(clicks), len(orders)) == (tables["clickstream"]["rows"], tables["orders"]["rows"])


def test_whatever_a_client_sends_stays_one_line_of_text_in_the_log(still_server):
    name = b'%0A%FF%22%1B[2J\xff"\x1b'
    with socket.create_connection(still_server.address) as client:
        client.sendall(
            b"GET /v1/tables/lake/odd/%s HTTP/1.0\r\nAuthorization: Bearer %s\r\n\r\n"
            % (name, still_server.token.encode())
        )
        head, _, body = client.makefile("rb").read().partition(b"\r\n\r\n")
    assert b" 404 " in head and '\n\ufffd"\x1b' in json.loads(body)["detail"]
    [event] = [e for e in still_server.events("request") if "/odd/" in e["path"]]
    assert event["path"].endswith('\ufffd"\x1b')
    assert "\x1b" not in (still_server.folder / "stderr").read_bytes().decode()
