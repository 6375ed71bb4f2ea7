"""What is particular to PostgreSQL, Glue and the Hive Metastore."""

import itertools
import socket
import socketserver
import threading

import pytest
from deltalake import write_deltalake
from hive_metastore import ttypes as hive

from support.catalog_servers import POSTGRES_PASSWORD
from support.catalogs import COMMIT_MARKS, batch, batches, only
from support.delta_table import DeltaTable
from support.proxy import Reply
from support.relay import Relay
from support.rows import assert_same_rows

pytestmark = pytest.mark.slow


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
    assert "does not say what format" in plain["error"]["message"]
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
    lake.assert_compacted()


@only("glue")
def test_a_timeout_inside_glue_is_no_failure(lakepack, lake, proxy):
    def time_out(request):
        reply = proxy.forward(request)
        if request.headers["x-amz-target"] != "AWSGlue.UpdateTable":
            return reply
        return Reply(400, '{"__type": "OperationTimeoutException"}')

    proxy.on("POST", times=None).run(time_out)
    lakepack("optimize", lake.create(), lake.config(proxy.port))
    lake.assert_compacted()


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
    lake.assert_compacted()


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
        (b"\x80\x01\0\x02\0\0\0\0\0\0\0\0" + b"\x0c\0\0" * 100, 1, "nested more than"),
    ],
)
def test_a_server_that_is_no_plain_metastore_is_named(lakepack, reply, code, cause):
    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)
            self.request.sendall(reply)

    # A port that is bound and not listened on refuses connections, and nobody else can take it.
    with socket.socket() as dead, socketserver.ThreadingTCPServer(("127.0.0.1", 0), Answer) as live:
        dead.bind(("127.0.0.1", 0))
        threading.Thread(target=live.serve_forever, args=[0.01], daemon=True).start()
        ports = (dead.getsockname()[1], live.server_address[1])
        uri = ",".join(f"thrift://127.0.0.1:{port}" for port in ports)
        result = lakepack("files", "a.b", "--catalog", uri, expect=(0, 1, 3))
        live.shutdown()
    assert result.code == code and cause in result.text
