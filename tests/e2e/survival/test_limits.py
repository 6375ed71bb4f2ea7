"""Past each limit of docs/limits.md comes a refusal that names it, in little memory.

The gigabytes here are holes in sparse files, claims in headers, or zeros that compress to nothing.
"""

import gzip
import io
import json
import os
import socket
import threading
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.orc
import pytest

from e2e.delta import helpers as delta
from e2e.iceberg import layout
from support import deletion_vectors, thrift
from support.capped import PROGRAM_MB, is_sanitized
from support.iceberg_table import local_path
from support.parquet_file import MAGIC, ParquetFile
from support.proxy import FaultProxy
from support.rows import assert_same_rows
from support.server import serving

KB, MB, GB = 2**10, 2**20, 2**30
FAILED, USAGE, REFUSED = 1, 2, 3
ROWS = pa.table({"id": range(20_000)})


@pytest.fixture
def refusal(capped):
    """Runs a command that must fail for a cause of its own, and returns its words."""

    def run(*args, expect=REFUSED, **options):
        error = capped(*args, expect=expect, **options)["error"]
        assert "--memory" not in error["message"]
        return error["message"]

    return run


def write_sparse(path, start, hole, end=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(len(start) + hole)
        file.seek(0, os.SEEK_END)
        file.write(end)


def avro_long(value):
    return thrift.varint(value << 1)


# ---- Parquet ----


@pytest.fixture
def forged(new_table):
    """A Delta table of one file, which `forge(ParquetFile)` alters, and that file's name."""

    def make(forge, **options):
        table = new_table("delta").create(ROWS.schema)
        path = table.write_file(ROWS, use_dictionary=False, **options)
        add = table.add_action(path)
        forge(ParquetFile(path))
        table.commit({"add": add | {"size": path.stat().st_size, "stats": None}})
        return table, path.name

    return make


def long_footer(file):
    size = 256 * MB + 1
    write_sparse(file.path, MAGIC, size, size.to_bytes(4, "little") + MAGIC)


def list_of_empty_structs(count):
    return thrift.LIST, bytes([0xF0 | thrift.STRUCT]) + thrift.varint(count) + bytes(count)


def many_fields(file):
    file.footer.schema, file.footer.unknown[2] = None, list_of_empty_structs(200_002)
    file.save_footer()


def many_row_groups(file):
    file.footer.row_groups, file.footer.unknown[4] = None, list_of_empty_structs(1_000_001)
    file.save_footer()


def deep_thrift(file):
    file.footer.unknown[99] = thrift.STRUCT, bytes([0x10 | thrift.STRUCT]) * 100_000
    file.save_footer()


def deep_schema(file):
    group = thrift.Struct("SchemaElement", name="g", repetition_type=0, num_children=1)
    file.footer.schema[1:1] = [group] * 10_000
    file.save_footer()


def many_values(file):
    [chunk] = file.chunks()
    chunk.meta.num_values = chunk.pages[0].details.num_values = 2**28 + 1
    file.save_pages()


@pytest.mark.parametrize(
    ("forge", "code", "words"),
    [
        (long_footer, REFUSED, "the Parquet footer is larger than the limit of 256 MB"),
        (many_fields, REFUSED, "more than 200000 fields"),
        (many_row_groups, REFUSED, "more than 1000000 row groups"),
        (deep_thrift, FAILED, "footer: it is nested more than 64 deep"),
        (deep_schema, REFUSED, "nested more than 100 deep"),
        (many_values, REFUSED, "a page has more than 268435456 values"),
    ],
)
def test_a_parquet_file_past_a_limit(refusal, forged, forge, code, words):
    table, name = forged(forge)
    said = refusal("optimize", table, "--all", expect=code)
    assert words in said and name in said
    assert delta.log_versions(table) == [0, 1] and len(delta.data_files(table)) == 1


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "lz4", "zstd"])
def test_a_page_that_claims_more_than_its_bytes_can_hold(refusal, forged, codec):
    def inflate_the_claim(file):
        [chunk] = file.chunks()
        honest = chunk.meta.total_uncompressed_size
        chunk.pages[0].header.uncompressed_page_size = 2 * GB - 1
        file.save_pages()
        chunk.meta.total_uncompressed_size = honest
        file.save_footer()

    table, name = forged(inflate_the_claim, compression=codec)
    with table.unchanged():
        said = refusal("optimize", table, "--all", expect=FAILED)
    assert "bytes cannot hold 21474836" in said and name in said


def test_a_page_header_past_its_limit(refusal, forged):
    def lengthen(file):
        [chunk] = file.chunks()
        chunk.meta.total_compressed_size = 65 * MB
        footer = file.with_footer(file.footer)[file.footer_offset :]
        header = bytes([0xF0 | thrift.BINARY]) + thrift.varint(64 * MB)
        write_sparse(file.path, MAGIC + header, 65 * MB, footer)

    table, name = forged(lengthen)
    said = refusal("optimize", table, "--all", expect=FAILED, memory_mb=160)
    assert "page header" in said and "limit of 64 MB" in said and name in said


def nested_rows(depth):
    value = 1
    for _ in range(depth):
        value = {"s": value}
    return pa.Table.from_pylist([value])


def test_a_large_footer_and_a_large_page_within_the_limits_are_read(capped, new_table):
    rows = pa.table({"text": ["x" * 5 * MB]})
    table = new_table("delta").create(rows.schema)
    codecs = ("none", "snappy", "gzip", "lz4", "zstd", "brotli")
    paths = [table.write_file(rows, compression=codec) for codec in codecs]
    file = ParquetFile(paths[0])
    file.footer.unknown[99] = thrift.BINARY, thrift.varint(20 * MB) + bytes(20 * MB)
    file.save_footer()
    table.register(*paths)
    assert capped("optimize", table, "--all", memory_mb=256)["files_removed"] == 6
    assert_same_rows(table.read(), [rows] * 6)


# ---- Files in a plain folder ----


def avro_header(schema):
    pair = b"".join(avro_long(len(text)) + text for text in (b"avro.schema", schema.encode()))
    return b"Obj\x01" + avro_long(1) + pair + avro_long(0) + bytes(16)


def avro_record(*kinds, name="row", field="f"):
    fields = [{"name": f"{field}{n}", "type": kind} for n, kind in enumerate(kinds)]
    return {"type": "record", "name": name, "fields": fields}


def avro_arrays(depth):
    kind = '{"type":"array","items":' * depth + '"int"' + "}" * depth
    return avro_header(json.dumps(avro_record("KIND")).replace('"KIND"', kind))


def avro_doubling(field):
    kinds = [avro_record("int", name="t0", field=field)]
    kinds += [avro_record(f"t{n}", f"t{n}", name=f"t{n + 1}", field=field) for n in range(20)]
    return avro_header(json.dumps(avro_record(*kinds)))


def long_avro_header(path):
    write_sparse(path, b"Obj\x01" + avro_long(1) + avro_long(GB), GB)


def long_orc_footer(path):
    postscript = b"\x08" + thrift.varint(64 * MB + 1) + b"\x10\x00\x82\xf4\x03\x03ORC"
    write_sparse(path, b"ORC", 65 * MB, postscript + bytes([len(postscript)]))


def orc_footer_bomb(path):
    packed = pa.compress(bytes(4 * MB), "zstd", asbytes=True)
    footer = ((len(packed) << 1).to_bytes(3, "little") + packed) * 1000
    postscript = b"\x08" + thrift.varint(len(footer)) + b"\x10\x05\x18" + thrift.varint(4 * MB)
    postscript += b"\x82\xf4\x03\x03ORC"
    path.write_bytes(b"ORC" + footer + postscript + bytes([len(postscript)]))


def many_orc_types(path):
    footer = b"\x22\x00" * 200_001
    postscript = b"\x08" + thrift.varint(len(footer)) + b"\x10\x00\x82\xf4\x03\x03ORC"
    path.write_bytes(b"ORC" + footer + postscript + bytes([len(postscript)]))


def content(make):
    return lambda path: path.write_bytes(make())


def endless_text(start):
    return content(lambda: gzip.compress(start) + gzip.compress(b"x" * MB) * 4096)


def many_keys(count, length):
    return content(lambda: b"".join(b'{"%0*d":1}\n' % (length, n) for n in range(count)))


FILES = {
    "header.avro": (long_avro_header, "header is longer than 32 MB"),
    "deep.avro": (content(lambda: avro_arrays(150)), "nested more than 100 deep"),
    "deeper.avro": (content(lambda: avro_arrays(250)), "nested more than 200 deep"),
    "fields.avro": (content(lambda: avro_doubling("f")), "more than 200000 fields"),
    "names.avro": (content(lambda: avro_doubling("f" * 5000)), "more than 64 MB"),
    "footer.orc": (long_orc_footer, "footer is longer than 64 MB"),
    "bomb.orc": (orc_footer_bomb, "footer is longer than 64 MB"),
    "fields.orc": (many_orc_types, "more than 200000 fields"),
    "deep.orc": (lambda path: pa.orc.write_table(nested_rows(110), path), "more than 100 deep"),
    "row.csv.gz": (endless_text(b"id\n1\n"), "longer than 16 MB"),
    "wide.csv": (content(lambda: b"a," * 200_001 + b"\n"), "more than 200000 fields"),
    "value.json.gz": (endless_text(b'{"id":"'), "longer than 16 MB"),
    "deep.json": (content(lambda: b'{"a":' * 100_000), "nested 100 deep"),
    "keys.json": (many_keys(200_001, 6), "the limit is 200000"),
    "names.json": (many_keys(33, MB), "32 MB of names"),
}


def write_sound_file(path):
    rows = ROWS[:1]
    if path.suffix == ".orc":
        pa.orc.write_table(rows, path)
    elif path.suffix == ".avro":
        with path.open("wb") as file:
            fastavro.writer(file, avro_record("int"), [{"f0": 1}])
    else:
        path.write_text({".csv": "id\n1\n", ".json": '{"id":1}\n'}[path.suffix])


@pytest.mark.parametrize("name", FILES)
def test_a_folders_file_past_a_limit_is_skipped_and_named(capped, tmp_path, name):
    write, words = FILES[name]
    write(tmp_path / name)
    write_sound_file(tmp_path / f"a.{name.split('.')[1]}")
    result = capped("refresh", tmp_path, memory_mb=128)
    [skipped] = result["skipped"]
    assert skipped["location"].endswith(name) and words in skipped["reason"]
    assert result["row_count"] == 1


def test_folders_nested_past_the_limit(refusal, tmp_path):
    deepest = tmp_path.joinpath(*"d" * 201)
    deepest.mkdir(parents=True)
    write_sound_file(deepest / "a.csv")
    assert "nested more than 200 deep" in refusal("refresh", tmp_path)


# ---- Table metadata ----


@pytest.fixture
def iceberg(new_table):
    table = new_table("iceberg-hint").create(ROWS.schema)
    table.append(ROWS[:10])
    return table


@pytest.fixture
def delta_table(new_table):
    table = new_table("delta").create(ROWS.schema, properties=deletion_vectors.PROPERTIES)
    table.add_files([ROWS[:10]])
    return table


def manifest_list(table):
    return local_path(layout.snapshot(table)["manifest-list"])


def manifest(table):
    return local_path(layout.manifests(table)[0]["manifest_path"])


@pytest.mark.parametrize("locate", [layout.metadata_path, manifest_list, manifest])
def test_an_iceberg_file_too_large_to_read_whole(refusal, iceberg, locate):
    path = locate(iceberg)
    os.truncate(path, 4 * GB + 1)
    assert f"{path.name} is larger than the limit of 4 GB" in refusal("files", iceberg)


def test_a_delta_commit_too_large_to_read_whole(refusal, delta_table):
    path = delta_table.commit_path(1)
    os.truncate(path, 4 * GB + 1)
    for command in ("files", "describe", "history"):
        assert f"{path.name} is larger than the limit of 4 GB" in refusal(command, delta_table)


def test_a_gzip_bomb_as_metadata(refusal, iceberg):
    path = layout.metadata_path(iceberg)
    path.write_bytes(gzip.compress(b" " * MB) * 2048)
    said = refusal("describe", iceberg)
    assert "decompressed metadata is larger than the limit of 1 GB" in said and path.name in said


@pytest.mark.parametrize("members", [1, 3])
def test_gzipped_metadata_that_fills_half_the_budget_is_read(capped, iceberg, members):
    path = layout.metadata_path(iceberg)
    spaces = gzip.compress(b" " * (15 * MB // members)) * (members - 1)
    path.write_bytes(spaces + gzip.compress(path.read_bytes().ljust(15 * MB // members)))
    assert capped("describe", iceberg)["file_count"] == 1


def deflate_bomb():
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)) * 2048 + packer.flush()


BLOCK_BOMBS = {
    "deflate": deflate_bomb,
    "zstandard": lambda: pa.compress(bytes(MB), "zstd", asbytes=True) * 2048,
}


@pytest.mark.parametrize("codec", BLOCK_BOMBS)
def test_a_bomb_as_a_block_of_a_manifest(refusal, iceberg, codec):
    path, empty, block = manifest(iceberg), io.BytesIO(), BLOCK_BOMBS[codec]()
    schema = fastavro.reader(io.BytesIO(path.read_bytes())).writer_schema
    fastavro.writer(empty, schema, [], codec=codec, sync_marker=b"s" * 16)
    path.write_bytes(empty.getvalue() + avro_long(1) + avro_long(len(block)) + block + b"s" * 16)
    layout.rewrite_avro(
        str(manifest_list(iceberg)),
        lambda _, entries: entries[0].update(manifest_length=path.stat().st_size),
    )
    said = refusal("files", iceberg)
    assert "decompressed metadata is larger than the limit of 1 GB" in said and path.name in said


def test_json_nested_past_the_limit(refusal, iceberg, delta_table):
    for table, path in [
        (iceberg, layout.metadata_path(iceberg)),
        (delta_table, delta_table.commit_path(1)),
    ]:
        path.write_text('{"add":' + "[" * MB)
        said = refusal("describe", table, expect=FAILED)
        assert "JSON is nested more than 512 deep" in said and path.name in said


def test_a_tables_schema_nested_past_the_limit(refusal, iceberg, delta_table):
    ours, theirs = "long", "long"
    for level in range(101):
        ours = {"type": "list", "element-id": 10 + level, "element": ours, "element-required": True}
        theirs = {"type": "array", "elementType": theirs, "containsNull": True}
    with layout.editing(iceberg) as document:
        document["schemas"][0]["fields"][0]["type"] = ours
    delta_table.commit(delta.metadata(delta_table, edit_fields=lambda f: f[0].update(type=theirs)))
    for table in (iceberg, delta_table):
        assert "than 100 levels" in refusal("describe", table)


def test_a_deletion_vector_past_the_limit(refusal, delta_table):
    [add], path = delta.actions_of(delta_table, "add", 1), delta_table.path / "vector.bin"
    write_sparse(path, b"\x01", GB + 8)
    vector = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": 1}
    vector |= {"sizeInBytes": GB, "cardinality": 1}
    delta_table.commit(delta.removal(add), {"add": add | {"deletionVector": vector}})
    said = refusal("optimize", delta_table, "--all")
    assert "deletion vector is larger than the limit of 256 MB" in said and path.name in said


def test_deletes_on_more_rows_than_the_limit(refusal, delta_table):
    [path] = delta_table.paths()
    deletion_vectors.delete_positions(delta_table, {path: [1]})
    [add] = delta.actions_of(delta_table, "add", 2)
    delta_table.commit({"add": add | {"stats": json.dumps({"numRecords": 2**36 + 1})}})
    said = refusal("check", delta_table, "--digest")
    assert f"more than {2**36} rows" in said and path.name in said


# ---- Replies ----


@contextmanager
def answering(reply):
    """A server that sends these bytes to whoever asks. Yields its address and its connections."""
    connections = []

    def serve():
        with suppress(OSError):
            while True:
                connections.append(listener.accept()[0])
                connections[-1].recv(64 * KB)
                connections[-1].sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", connections
        listener.shutdown(socket.SHUT_RDWR)
    for connection in connections:
        connection.close()


def http_reply(length, headers=b""):
    return b"HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n{" % (headers, length)


THRIFT_REPLY = b"\x80\x01\x00\x02" + bytes(8)
REPLIES = {
    "body": ("http", http_reply(GB + 1), "the reply is larger than the limit of 1 GB"),
    "header": ("http", http_reply(1, b"X: %01000d\r\n" % 0 * 280), "limit of 256 KB"),
    "header line": ("http", http_reply(1, b"X: %0200000d\r\n" % 0), "limit of 100 KB"),
    "string": ("thrift", THRIFT_REPLY + b"\x0b\0\0\x7f\xff\xff\xff", "limit of 1 GB"),
    "list": ("thrift", THRIFT_REPLY + b"\x0f\0\0\x0c\x7f\xff\xff\xff", "limit of 1 GB"),
    "depth": ("thrift", THRIFT_REPLY + b"\x0c\0\0" * 1000, "nested more than 32 deep"),
}


@pytest.mark.parametrize("case", REPLIES)
def test_a_catalogs_reply_past_a_limit_is_not_asked_for_again(refusal, case):
    scheme, reply, words = REPLIES[case]
    with answering(reply) as (address, connections):
        said = refusal("describe", "db.t", "--catalog", f"{scheme}://{address}", expect=FAILED)
    assert words in said and address in said
    assert len(connections) == 1


def test_a_stored_file_too_large_to_read_whole(refusal):
    location = "s3://lake/t/metadata/v1.metadata.json"
    with answering(http_reply(4 * GB + 1)) as (address, _):
        env = {"AWS_ENDPOINT_URL": f"http://{address}"}
        said = refusal("describe", location, env=env, expect=FAILED)
    assert "the reply is larger than the limit of 4 GB" in said and location in said


@pytest.mark.parametrize(
    ("listing", "words"),
    [
        ("<ListBucketResult>" * 100_000, "XML is nested more than 32 deep"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><ListBucketResult/>', "XML has a document type"),
    ],
    ids=["deep", "entities"],
)
def test_a_stores_xml_past_a_limit(refusal, listing, words):
    with FaultProxy() as store:
        store.on("GET", "list-type", times=None).reply(200, listing)
        env = {"AWS_ENDPOINT_URL": store.url, "AWS_MAX_ATTEMPTS": "1"}
        assert words in refusal("describe", "s3://lake/t", env=env, expect=FAILED)


# ---- Requests and settings ----


def test_rest_requests_past_a_limit(lakepack, tmp_path):
    with serving(lakepack, "--catalog", tmp_path, "--memory", "32MB") as server:
        for body, headers in [(iter([bytes(MB)] * 60), {}), (b"", {"Content-Length": str(GB)})]:
            assert "1 MB" in server.post("/v1/sql", body, headers=headers, expect=413)["detail"]
        assert "more than 512 deep" in server.post("/v1/sql", "[" * MB, expect=400)["detail"]
        server.post("/v1/sql", {"sql": "select 1"})
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    peak_kb = int(status.partition("VmHWM:")[2].split()[0])
    assert is_sanitized() or peak_kb < (32 + PROGRAM_MB) * KB


def test_mcp_messages_past_a_limit(capped, tmp_path):
    ping = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    lines = ["x" * 80 * MB, "[" * 10_000, ping]
    out = capped("mcp", "--catalog", tmp_path, stdin="\n".join(lines), json=False).stdout
    long, deep, pong = map(json.loads, out.splitlines())
    assert "larger than 1 MB" in long["error"]["message"]
    assert "nested more than 512 deep" in deep["error"]["message"]
    assert pong["id"] == 1


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("select '" + "x" * MB + "', 1", "longer than 1 MB"),
        ("optimize t where " + "(" * 50_000, "nested more than 200 deep"),
    ],
    ids=["long", "deep"],
)
def test_a_statement_past_a_limit(refusal, statement, words):
    assert words in refusal("sql", stdin=statement, expect=USAGE)


def test_a_script_without_end(refusal):
    assert "script is larger than the limit of 16 MB" in refusal("sql", "--file", "/dev/zero")


def test_a_predicate_nested_past_the_limit(refusal, delta_table):
    said = refusal("files", delta_table, "--where", "not " * 20_000 + "id = 1", expect=USAGE)
    assert "nested more than 200 deep" in said


def multiplying_aliases():
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(10)]
    return "\n".join(["a0: &a0 x", *levels])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#" * 2 * MB, "the limit is 1 MB"),
        ("[" * 1_000_000, "the limit is 16 levels"),
        ("[" + "a," * 500_000 + "]", "more than 100000 values"),
        (multiplying_aliases(), "more than 100000 values"),
    ],
    ids=["long", "deep", "wide", "aliases"],
)
def test_a_configuration_past_a_limit(refusal, tmp_path, text, words):
    path = tmp_path / "config.yaml"
    path.write_text(text)
    said = refusal("describe", "db.t", "--config", path, expect=USAGE)
    assert words in said and path.name in said


def test_a_file_of_credentials_without_end(refusal):
    env = {"AWS_ACCESS_KEY_ID": "", "AWS_SHARED_CREDENTIALS_FILE": "/dev/zero"}
    assert "limit is 4 MB" in refusal("describe", "s3://lake/t", env=env, expect=FAILED)
