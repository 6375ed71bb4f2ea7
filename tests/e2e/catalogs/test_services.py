"""What is particular to PostgreSQL, Glue, the Hive Metastore and REST."""

import itertools
import json
import socket
import threading
import time
from urllib.parse import parse_qs

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from deltalake import write_deltalake
from hive_metastore import ttypes as hive

from support.catalog_servers import POSTGRES_PASSWORD
from support.catalogs import COMMIT_MARKS, batch, batches, only
from support.delta_table import DeltaTable
from support.proxy import FaultProxy, Reply
from support.relay import Relay
from support.rows import assert_same_rows
from support.servers import free_port

pytestmark = pytest.mark.slow


@pytest.fixture
def proxy(lake):
    with FaultProxy(f"http://127.0.0.1:{lake.port}") as proxy:
        yield proxy


def assert_compacted(lake):
    assert lake.file_count() == 1 and len(lake.open().snapshots()) == 2
    assert_same_rows(lake.read(), batches(6))


@only("postgres")
def test_postgres_takes_each_spelling_and_never_shows_a_password(lakepack, lake):
    name, place = lake.create(rows=batches(1)), f"127.0.0.1:{lake.port}/postgres"
    for uri in [
        f"postgres://lake:{POSTGRES_PASSWORD}@{place}?sslmode=disable&catalog_name=lake",
        f"jdbc:postgresql://{place}?user=lake&password=p%40ss/w:rd%3F7",
    ]:
        assert lakepack("describe", name, "--catalog", uri)["row_count"] == 10
    for uri, code, cause in [
        (f"postgresql://lake:a@hunter2/hunter2@{place}", 1, "password authentication failed"),
        (f"postgresql://{place}?user=lake&password=hunter2%zz", 2, "percent-encode"),
        (f"postgresql://lake:{POSTGRES_PASSWORD}@{place}x", 1, "does not exist"),
    ]:
        said = lakepack("describe", name, "--catalog", uri, expect=code).text
        assert cause in said and "hunter2" not in said and "w:rd" not in said


def register(lake, table, location, parameters, path=None, kind="EXTERNAL_TABLE"):
    serde = {"path": path} if path else {}
    if lake.kind == "glue":
        storage = {"Location": location, "SerdeInfo": {"Parameters": serde}}
        entry = {"Name": table, "TableType": kind, "Parameters": parameters}
        lake.catalog.glue.create_table(
            DatabaseName=lake.namespace, TableInput=entry | {"StorageDescriptor": storage}
        )
        return
    storage = hive.StorageDescriptor([], location, serdeInfo=hive.SerDeInfo(parameters=serde))
    parameters |= {"EXTERNAL": "TRUE"}
    with lake.catalog._client as client:
        client.create_table(
            hive.Table(table, lake.namespace, sd=storage, parameters=parameters, tableType=kind)
        )


@only("glue", "hive")
def test_a_metastore_also_names_delta_and_plain_tables(lakepack, lake):
    for table, rows in itertools.product(("athena", "spark"), batches(5)):
        write_deltalake(lake.folder / table, rows, mode="append")
    root = f"file://{lake.folder}"
    register(lake, "athena", f"{root}/athena", {"table_type": "DELTA"})
    register(
        lake, "spark", f"{root}/unused", {"spark.sql.sources.provider": "delta"}, f"{root}/spark"
    )
    register(lake, "plain", f"{root}/plain", {})
    register(lake, "view", f"{root}/view", {}, kind="VIRTUAL_VIEW")
    athena, plain, spark = lakepack("optimize", lake.name("*"), lake, expect=3)["tables"]
    assert "is a plain table" in plain["error"]["message"]
    assert athena["files_after"] == spark["files_after"] == 1
    for table in ("athena", "spark"):
        assert_same_rows(DeltaTable(lake.folder / table).read(), batches(5))
    assert "is a view" in lakepack("files", lake.name("VIEW"), lake, expect=3).text


@only("glue")
def test_glue_keeps_the_rest_of_the_entry_through_throttling(lakepack, lake, proxy):
    name = lake.create(Description="kept")
    before = lake.catalog.glue.get_table(DatabaseName=lake.namespace, Name="t")["Table"]
    proxy.on("POST", times=2).reply(400, '{"__type": "aws.glue#ThrottlingException"}')
    lakepack("optimize", name, lake.config(proxy.port))
    after = lake.catalog.glue.get_table(DatabaseName=lake.namespace, Name="t")["Table"]
    for key in ("StorageDescriptor", "TableType", "Description"):
        assert after[key] == before[key]
    old_location = before["Parameters"]["metadata_location"]
    assert after["Parameters"]["previous_metadata_location"] == old_location
    assert_compacted(lake)


@only("glue")
def test_a_timeout_inside_glue_is_no_failure(lakepack, lake, proxy):
    def time_out(request):
        reply = proxy.forward(request)
        if request.headers["x-amz-target"] != "AWSGlue.UpdateTable":
            return reply
        return Reply(400, '{"__type": "OperationTimeoutException"}')

    proxy.on("POST", times=None).run(time_out)
    lakepack("optimize", lake.create(), lake.config(proxy.port))
    assert_compacted(lake)


def locks_of(lake):
    with lake.connect()._client as client:
        return client.show_locks(hive.ShowLocksRequest(dbname=lake.namespace)).locks


@only("hive")
def test_a_hive_commit_waits_for_the_lock_and_leaves_none(lakepack, lake):
    name = lake.create()
    with lake.connect()._client as client:
        before = client.get_table(lake.namespace, "t")
        before.parameters |= {"numFiles": "6", "DO_NOT_UPDATE_STATS": "true"}
        client.alter_table(lake.namespace, "t", before)
        held = client.lock(lake.catalog._create_lock_request(lake.namespace, "t"))
        impatient = lake.config(**{"hive.lock-timeout": "0.2"})
        stored = lake.stored_files()
        assert "holds the lock" in lakepack("optimize", name, impatient, expect=1).text
        assert lake.stored_files() == stored and len(locks_of(lake)) == 1

        def release(_):
            return not client.unlock(hive.UnlockRequest(held.lockid))

        with Relay(lake.port, b"check_lock", release) as relay:
            lakepack("optimize", name, lake.config(relay.port, ugi="ana:staff"))
        after = client.get_table(lake.namespace, "t")
    assert (after.sd, after.owner, after.parameters["numFiles"]) == (before.sd, before.owner, "1")
    assert not locks_of(lake)
    assert_compacted(lake)


@only("hive")
def test_a_hive_lock_that_lapsed_is_not_relied_on(lakepack, lake):
    def let_another_writer_in(_):
        [ours] = locks_of(lake)
        with lake.connect()._client as client:
            client.unlock(hive.UnlockRequest(ours.lockid))
        return not lake.open().append(batch(6))

    name = lake.create()
    with Relay(lake.port, b"heartbeat", let_another_writer_in) as relay:
        lakepack("optimize", name, lake.config(relay.port))
    assert lake.file_count() == 2
    assert_same_rows(lake.read(), batches(7))


@only("hive")
def test_hive_stays_locked_while_a_commit_may_yet_land(lakepack, lake):
    with Relay(lake.port, COMMIT_MARKS["hive"], lambda _: None) as relay:
        said = lakepack("optimize", lake.create(), lake.config(relay.port), expect=5).text
    [lock] = locks_of(lake)
    assert f"lock {lock.lockid} is left" in said
    assert b"expected_parameter_key" not in relay.held[1]  # it would need direct SQL


@only("hive")
def test_a_table_without_hive_locks_is_compared_by_the_metastore(lakepack, lake):
    name = lake.create(**{"engine.hive.lock-enabled": "false"})
    with Relay(
        lake.port, COMMIT_MARKS["hive"], lambda _: not lake.open().append(batch(6))
    ) as relay:
        lakepack("optimize", name, lake.config(relay.port))
    assert lake.file_count() == 2
    assert_same_rows(lake.read(), batches(7))


@pytest.mark.parametrize(
    ("reply", "code", "cause"),
    [
        (b"\x04\0\0\0\x13Invalid status -128", 3, "Kerberos"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", 1, "binary protocol"),
        (b"\x80\x01\0\x02\0\0\0\0\0\0\0\0" + b"\x0c\0\0" * 100, 1, "binary protocol"),
    ],
)
def test_a_server_that_is_no_plain_metastore_is_named(lakepack, reply, code, cause):
    def answer():
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        uri = f"thrift://127.0.0.1:{free_port()},thrift://127.0.0.1:{listener.getsockname()[1]}"
        assert cause in lakepack("files", "a.b", "--catalog", uri, expect=code).text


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
    assert_compacted(lake)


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
    ends = {}

    def issue(request):
        form = parse_qs(request.body.decode())
        if (form["client_id"], form["client_secret"]) != (["me"], ["hunter2:&+"]):
            return Reply(
                401, json.dumps({"error": "invalid_client", "error_description": str(form)})
            )
        token = f"token-{len(ends)}"
        ends[f"Bearer {token}"] = time.time() + (60 if ends else 2)
        return Reply(
            200, json.dumps({"access_token": token} | ({"expires_in": 2} if is_told else {}))
        )

    def check(request):
        if time.time() < ends[request.headers["authorization"]]:
            return proxy.forward(request)
        assert not is_told
        return Reply(401)

    proxy.on("POST", "/v1/oauth/tokens", times=None).run(issue)
    proxy.on(times=None).run(check)
    name = lake.create()
    said = lakepack("files", name, lake.config(proxy.port, credential="me:hunter2"), expect=1).text
    assert "invalid_client" in said and "credential" in said and "hunter2" not in said

    faults.after("create", r"/snap-.*\.avro$").run(lambda: time.sleep(2.1))
    lakepack("optimize", name, lake.config(proxy.port, credential="me:hunter2:&+"), faults=faults)
    assert len(ends) >= 2
    assert_compacted(lake)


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
