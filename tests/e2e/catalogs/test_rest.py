"""What is particular to Iceberg's REST catalog."""

import base64
import itertools
import json
import time
from urllib.parse import parse_qs

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.catalogs import batch, batches, only
from support.certificates import certificate_for, serving
from support.proxy import FaultProxy, Reply
from support.rows import assert_same_rows

pytestmark = pytest.mark.slow


@only("rest")
def test_rest_finds_nested_namespaces_and_any_name(lakepack, lake):
    lake.catalog.create_namespace((lake.namespace, "eu west"))
    lake.create("a", identifier=(lake.namespace, "eu west", "é+&%.v2"))
    [table] = lakepack("optimize", lake.name("*"), lake)["tables"]
    assert table["table"] == lake.name("eu west.`é+&%.v2`")
    assert lakepack("describe", table["table"], lake)["file_count"] == 1


@only("rest")
@pytest.mark.parametrize("status", [200, 408, 409, 500, 502, 503, 504])
def test_a_rest_commit_that_landed_is_found_whatever_the_reply(lakepack, lake, proxy, status):
    proxy.on("POST").run(lambda request: proxy.forward(request) and Reply(status, "<html>"))
    lakepack("optimize", lake.create(), lake.config(proxy.port))
    assert len(proxy.sent("POST")) == 1
    lake.assert_compacted()


@only("rest")
@pytest.mark.parametrize(
    ("status", "message", "code", "cause"),
    [
        (403, "no write access for hunter2-token", 1, "no write access for ***"),
        (400, "Cannot update table on static-facade external catalogs.", 3, "Snowflake-managed"),
    ],
)
def test_a_rest_commit_that_is_turned_down_leaves_nothing(
    lakepack, lake, proxy, status, message, code, cause
):
    name = lake.create()
    stored = lake.stored_files()
    proxy.on("POST").reply(status, json.dumps({"error": {"message": message}}))
    said = lakepack(
        "optimize", name, lake.config(proxy.port, token="hunter2-token"), expect=code
    ).text
    assert cause in said and "hunter2" not in said and lake.stored_files() == stored
    assert {request.headers["authorization"] for request in proxy.requests} == {
        "Bearer hunter2-token"
    }


@only("rest")
def test_snowflakes_own_tables_are_only_read(lakepack, lake):
    name, config = lake.create(), lake.config(scope="session:role:ANALYST")
    assert lakepack("describe", name, config)["file_count"] == 6
    assert "Snowflake-managed" in lakepack("optimize", name, config, expect=3).text


@only("rest")
@pytest.mark.parametrize("is_told", [True, False])
def test_an_oauth_token_is_renewed(lakepack, lake, proxy, faults, is_told):
    """Either before the end that the server announced, or once the server turns it down."""
    issued, expired = [], set()

    def issue(request):
        form = parse_qs(request.body.decode())
        if (form["client_id"], form["client_secret"]) != (["me"], ["hunter2:&+"]):
            return Reply(
                401, json.dumps({"error": "invalid_client", "error_description": str(form)})
            )
        token = f"token-{len(issued)}"
        issued.append(f"Bearer {token}")
        return Reply(
            200, json.dumps({"access_token": token} | ({"expires_in": 2} if is_told else {}))
        )

    def check(request):
        if request.headers["authorization"] in set(issued) - expired:
            return proxy.forward(request)
        assert not is_told
        return Reply(401)

    def outlast_the_tokens():
        time.sleep(2.1)
        expired.update(issued)

    proxy.on("POST", "/v1/oauth/tokens", times=None).run(issue)
    proxy.on(times=None).run(check)
    name = lake.create()
    said = lakepack("files", name, lake.config(proxy.port, credential="me:hunter2"), expect=1).text
    assert "invalid_client" in said and "credential" in said and "hunter2" not in said

    faults.after("create", r"/snap-.*\.avro$").run(outlast_the_tokens)
    lakepack("optimize", name, lake.config(proxy.port, credential="me:hunter2:&+"), faults=faults)
    assert expired and len(issued) > len(expired)
    lake.assert_compacted()


@only("rest")
def test_rest_requests_are_signed_as_botocore_signs_them(lakepack, lake, proxy):
    signing = {"sigv4-enabled": "true", "signing-name": "glue", "signing-region": "eu-west-1"}
    lake.catalog.create_namespace((lake.namespace, "a b"))
    lake.create(identifier=(lake.namespace, "a b", "t"))
    lakepack("optimize", lake.name("*"), lake.config(proxy.port, rest=signing))
    signer = SigV4Auth(Credentials("testkey", "testsecret"), "glue", "eu-west-1")
    assert proxy.sent("POST")
    for sent in proxy.requests:
        _, names, signature = (
            part.partition("=")[2] for part in sent.headers["authorization"].split(",")
        )
        headers = {name: sent.headers[name] for name in names.split(";")}
        request = AWSRequest(sent.method, proxy.url + sent.target, headers, sent.body)
        request.context["timestamp"] = headers["x-amz-date"]
        text = signer.string_to_sign(request, signer.canonical_request(request))
        assert signer.signature(text, request) == signature, sent.target


@only("rest")
def test_vended_credentials_reach_the_store_and_are_renewed(lakepack, lake, proxy, s3, faults):
    bucket, name = s3.new_bucket(), lake.create()
    lake.open().transaction().set_properties(
        {"write.data.path": f"s3://{bucket}/data"}
    ).commit_transaction()
    loads = itertools.count()

    def vend(request):
        # The first ones are useless, and end soon.
        first = {
            "s3.endpoint": "http://127.0.0.1:9",
            "s3.session-token-expires-at-ms": str(int(time.time() * 1000) + 1000),
        }
        vended = s3.settings | (
            first if next(loads) == 0 else {"s3.proxy-uri": "http://127.0.0.1:9"}
        )
        table = json.loads(proxy.forward(request).body)
        table["config"] = {"s3.secret-access-key": "overruled"}
        table["storage-credentials"] = [
            {"prefix": f"s3://{bucket}/", "config": vended},
            {"prefix": "s3", "config": {"s3.secret-access-key": "too general"}},
        ]
        return Reply(200, json.dumps(table))

    proxy.on("GET", "/tables/t", times=None).run(vend)
    faults.before("upload", "^s3:").run(lambda: time.sleep(1.1))
    lakepack("optimize", name, lake.config(proxy.port), faults=faults)
    [key] = s3.objects(bucket)
    assert_same_rows(pq.read_table(pa.BufferReader(s3.get(bucket, key))), batches(6))
    assert [task.file.file_path for task in lake.open().scan().plan_files()] == [
        f"s3://{bucket}/{key}"
    ]


@only("rest")
def test_a_servers_storage_settings_join_the_users(lakepack, lake, proxy, s3, tmp_path):
    bucket, name = s3.new_bucket(), lake.create()
    with lake.open().transaction() as change:
        change.set_properties({"write.data.path": f"s3://{bucket}/data"})

    def add_storage(request):
        config = json.loads(proxy.forward(request).body)
        config["defaults"] |= {"s3.endpoint": "http://127.0.0.1:9", "s3.session-token": "theirs"}
        config["overrides"] |= {"s3.region": "eu-west-1"}
        return Reply(200, json.dumps(config))

    proxy.on("GET", "/v1/config").run(add_storage)
    keys = {key: value for key, value in s3.settings.items() if key != "s3.endpoint"}
    with FaultProxy(s3.endpoint) as store:
        own = {"catalog": {"lake": lake.settings(proxy.port) | keys}}
        (tmp_path / "c.yaml").write_text(json.dumps(own | {"storage": {"s3.endpoint": store.url}}))
        other_keys = {"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "other"}
        lakepack("optimize", name, "--config", tmp_path / "c.yaml", env=other_keys)
    [upload] = store.requests
    assert "/eu-west-1/" in upload.headers["authorization"]
    assert keys["s3.access-key-id"] in upload.headers["authorization"]
    assert "x-amz-security-token" not in upload.headers and len(s3.objects(bucket)) == 1


@only("rest")
def test_tables_with_credentials_of_their_own_share_connections(lakepack, lake, proxy, s3):
    bucket, tables = s3.new_bucket(), ["a", "b", "c", "d"]
    for table in tables:
        lake.create(table)
        with lake.open(table).transaction() as change:
            change.set_properties({"write.data.path": f"s3://{bucket}/{table}"})

    def vend(request):
        config = s3.settings | {"s3.endpoint": store.url}
        return Reply(200, json.dumps(json.loads(proxy.forward(request).body) | {"config": config}))

    proxy.on("GET", "/tables/", times=None).run(vend)
    with FaultProxy(s3.endpoint) as store:
        lakepack("optimize", lake.name("*"), lake.config(proxy.port))
    assert len(s3.objects(bucket)) == len(tables) and len(store.connections) == 1


@only("rest")
def test_snapshots_expire_one_to_an_update_as_older_servers_need(lakepack, lake, proxy):
    name = lake.create(rows=batches(1))
    for number in (1, 2, 3):
        lake.open().append(batch(number))
    *old, current = [snapshot.snapshot_id for snapshot in lake.open().snapshots()]
    everything = ("--only", "expired", "--retain", "0h", "--force", "--yes")
    lakepack("vacuum", name, lake.config(proxy.port), *everything)
    [commit] = proxy.sent("POST")
    removals = [update["snapshot-ids"] for update in json.loads(commit.body)["updates"]]
    assert sorted(removals) == [[each] for each in sorted(old)]
    assert [snapshot.snapshot_id for snapshot in lake.open().snapshots()] == [current]
    assert_same_rows(lake.read(), batches(4))


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


@only("rest")
def test_a_password_is_sent_and_never_shown(lakepack, lake, proxy):
    def check(request):
        if (sent := request.headers["authorization"]) == basic("ana:hunter2:é"):
            return proxy.forward(request)
        message = f"{sent} is {base64.b64decode(sent.split()[1]).decode()}"
        return Reply(401, json.dumps({"error": {"message": message}}))

    def login(password):
        auth = {"type": "basic", "basic": {"username": "ana", "password": password}}
        return lake.config(proxy.port, auth=auth)

    proxy.on(times=None).run(check)
    name = lake.create()
    assert "Basic *** is ana:***" in lakepack("files", name, login("hunter3"), expect=1).text
    lakepack("optimize", name, login("hunter2:é"))
    lake.assert_compacted()


@only("rest")
def test_oauth_as_pyiceberg_spells_it_under_auth(lakepack, lake, proxy):
    with FaultProxy() as issuer:
        issuer.on("POST", "^/token$").reply(200, '{"access_token": "issued"}')
        client = {"client_id": "me", "client_secret": "hunter2", "scope": "read write"}
        auth = {"type": "oauth2", "oauth2": client | {"token_url": f"{issuer.url}/token"}}
        lakepack("optimize", lake.create(), lake.config(proxy.port, auth=auth))
    [asked] = issuer.requests
    assert asked.headers["authorization"] == basic("me:hunter2")
    form = {"grant_type": ["client_credentials"], "scope": ["read write"]}
    assert parse_qs(asked.body.decode()) == form
    assert {request.headers["authorization"] for request in proxy.requests} == {"Bearer issued"}
    lake.assert_compacted()


@only("rest")
def test_tls_with_a_private_authority_and_a_clients_certificate(lakepack, lake, tmp_path):
    server, client = (certificate_for("127.0.0.1", tmp_path / n) for n in ("s.pem", "c.pem"))
    name, trust = lake.create(), {"cabundle": str(server)}
    with FaultProxy(f"http://127.0.0.1:{lake.port}", serving(server, client)) as secure:
        for ssl, advice in [({}, "ssl.cabundle"), (trust, "ssl.client.cert")]:
            config = lake.config(uri=secure.url, ssl=ssl)
            assert advice in lakepack("files", name, config, expect=1).text
        assert secure.requests == []
        identity = {"client": {"cert": str(client), "key": str(client)}}
        lakepack("optimize", name, lake.config(uri=secure.url, ssl=trust | identity))
    lake.assert_compacted()
