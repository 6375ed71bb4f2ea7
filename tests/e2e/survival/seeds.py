"""Small, sound inputs for each fuzz target, written by other engines."""

import ast
import datetime as dt
import gzip
import io
import json
import re
import zlib
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
from hive_metastore import ttypes
from pyroaring import BitMap64
from thrift.TSerialization import serialize

from support import deletion_vectors, folders
from support.delta_table import DeltaTable
from support.iceberg_table import HintedIcebergTable

MOMENT = dt.datetime(2026, 1, 2, 3, 4, 5, tzinfo=dt.UTC)
COLUMNS = {
    "id": pa.array([3, -1, None, 2**40] * 10),
    "flag": pa.array([True, False, None, True] * 10),
    "score": pa.array([0.5, float("nan"), None, -0.0] * 10),
    "name": pa.array(["a", "", None, "größe"] * 10),
    "key": pa.array([f"key {n}" for n in range(40)]),
    "price": pa.array([Decimal("1.25"), None] * 20, pa.decimal128(20, 2)),
    "seen": pa.array([MOMENT, None] * 20, pa.timestamp("us", "UTC")),
    "day": pa.array([MOMENT.date()] * 40),
    "tags": pa.array([["x", None], [], None, ["y"]] * 10),
    "device": pa.array([{"os": "linux", "cores": 2}, None] * 20),
    "counts": pa.array([[("k", 1)], None] * 20, pa.map_(pa.string(), pa.int32())),
}
ROWS = pa.table(COLUMNS)
ENCODINGS = {
    "id": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "flag": ["RLE"],
    "score": ["BYTE_STREAM_SPLIT"],
    "key": ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"],
    "price": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(*arguments, file, **options)
    return file.getvalue()


def pages(folder):
    for name in COLUMNS:
        encodings = ["PLAIN", *ENCODINGS.get(name, [])]
        choices = [{}, {"compression": "snappy"}]
        choices += [{"use_dictionary": False, "column_encoding": each} for each in encodings]
        for version in ("1.0", "2.0"):
            common = {"compression": "none", "store_schema": False, "data_page_version": version}
            common |= {"max_rows_per_page": 25, "write_statistics": False}
            for choice in choices:
                yield written(pq.write_table, ROWS.select([name]), **common | choice)
    for codec in ("zstd", "lz4", "gzip", "brotli"):
        yield written(pq.write_table, ROWS.select(["key"]), compression=codec, store_schema=False)


def thrift(folder):
    for names in (*([name] for name in COLUMNS), list(COLUMNS)):
        for store_schema in (False, True):
            file = written(pq.write_table, ROWS.select(names), store_schema=store_schema)
            yield file[-8 - int.from_bytes(file[-8:-4], "little") : -8]


def rising_numbers(width, byte_order):
    return b"".join((n * n // 9).to_bytes(width, byte_order) for n in range(600))


def stride(folder):
    for width, byte_order in ((8, "little"), (7, "big"), (5, "little")):
        yield bytes([width, 2]) + rising_numbers(width, byte_order)


def metastore(folder):
    columns = [ttypes.FieldSchema("id", "bigint")]
    serde = ttypes.SerDeInfo(serializationLib="Parquet", parameters={"a": "b"})
    storage = ttypes.StorageDescriptor(columns, "file:/t", numBuckets=-1, serdeInfo=serde)
    table = ttypes.Table("t", "db", sd=storage, partitionKeys=columns, parameters={"k": "v"})
    for value in (table, ttypes.Partition(["1"], sd=storage), ttypes.LockResponse(7, 1)):
        yield serialize(value)


def snappy(folder):
    text = str(ROWS.to_pylist()).encode()
    for plain in (b"a" * 300, bytes(range(256)) * 3, text, rising_numbers(8, "little")):
        yield pa.compress(plain, "snappy", asbytes=True)


def orc(folder):
    for codec in ("uncompressed", "zlib", "snappy", "zstd", "lz4"):
        yield written(pyarrow.orc.write_table, ROWS, compression=codec)


def avro(folder):
    amount = {"type": "fixed", "name": "amount", "size": 2, "logicalType": "decimal"}
    types = {
        "id": ("long", 7),
        "name": (["null", "string"], "größe"),
        "kind": ({"type": "enum", "name": "kind", "symbols": ["a", "b"]}, "b"),
        "price": (amount | {"precision": 4, "scale": 2}, Decimal("1.25")),
        "tags": ({"type": "array", "items": ["null", "double"]}, [0.5, None]),
        "counts": ({"type": "map", "values": "kind"}, {"k": "a"}),
    }
    fields = [{"name": name, "type": kind} for name, (kind, _) in types.items()]
    records = [{name: value for name, (_, value) in types.items()}] * 3
    for codec in ("null", "deflate"):
        file = io.BytesIO()
        fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, records, codec)
        yield file.getvalue()


def vectors(folder):
    for positions in ([1, 5, 70000], range(0, 10000, 2), [*range(100, 900), 140000, 200000]):
        bitmap = BitMap64(positions)
        bitmap.run_optimize()
        vector = deletion_vectors.MAGIC + bitmap.serialize()
        yield vector
        yield len(vector).to_bytes(4) + vector + zlib.crc32(vector).to_bytes(4)


def in_each_encoding(*texts):
    for text in texts:
        yield from (text.encode(), text.encode("utf-16"), gzip.compress(text.encode()))


def csv(folder):
    return in_each_encoding(
        'id,name,seen\r\n1,"a ""b""\nc",2026-01-02 03:04:05\r\n\r\n2,,2026-01-03T00:00:00Z\r\n',
        "\ufeffSales\n\nday;price;paid\n2026-01-02;1,25;true\n2026-01-03;-1.000,5;FALSE\n",
        'sep=|\n1|"a\\"b"|1e5\n2|größe|NaN\n',
    )


def json_rows(folder):
    records = ROWS.drop_columns("score").slice(0, 4).to_pylist()
    lines = "".join(json.dumps(record, default=str) + "\n" for record in records)
    return in_each_encoding(lines, json.dumps(records, default=str, indent=1))


def archive(table):
    """The table's metadata, as tests/fuzz/fuzz.h reads a folder."""
    files = folders.snapshot(table.path).items()
    kept = (file for file in files if file[0].startswith(("metadata/", "_delta_log/")))
    return b"".join(b"\n>>>>" + name.encode() + b"\n" + contents for name, contents in kept)


def iceberg(folder):
    rows = ROWS.select(["id", "name", "price", "day", "tags"]).slice(0, 2)
    for version in "12":
        properties = {"format-version": version, "write.avro.compression-codec": "null"}
        table = HintedIcebergTable(folder / version)
        table.create(rows.schema, ["day", "name"], properties).append(rows)
        (table.path / "metadata/v1.metadata.json").unlink()
        yield archive(table)


def delta(folder):
    rows = ROWS.drop_columns("score").slice(0, 2)
    table = DeltaTable(folder / "partitioned").create(rows.schema, ["day", "id"])
    table.append(rows)
    yield archive(table)

    table = DeltaTable(folder / "vectors").create(rows.schema, [], deletion_vectors.PROPERTIES)
    deletion_vectors.delete_positions(table, {table.add_files([rows])[0]: [0]})
    yield archive(table)

    table.open().create_checkpoint()
    [checkpoint] = table.log.glob("*.checkpoint.parquet")
    plain = {"compression": "none", "store_schema": False, "write_statistics": False}
    pq.write_table(pq.read_table(checkpoint), checkpoint, use_dictionary=False, **plain)
    yield archive(table)


def sql(folder):
    """The statements in the SQL tests."""
    statement = re.compile(r"(?i)(optimize|vacuum|call|alter|select|describe|restore|set|use)\s")
    for path in sorted(Path(__file__).parents[1].glob("sql/test_*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            text = ast.unparse(node)[2:-1] if isinstance(node, ast.JoinedStr) else None
            text = node.value if isinstance(node, ast.Constant) else text
            if isinstance(text, str) and statement.match(text):
                yield re.sub(r"\{.*?\}", "catalog.db.t", text).encode()
    yield b"not (a.b between -1.5 and 2 or d >= current_date - interval 7 days) and s like 'a%'"


# For each corpus: its target in tests/fuzz/targets, and what writes its seeds.
CORPORA = {
    "thrift": ("thrift", thrift),
    "pages": ("pages", pages),
    "snappy": ("snappy", snappy),
    "stride": ("stride", stride),
    "metastore": ("metastore", metastore),
    "avro": ("avro", avro),
    "vectors": ("vectors", vectors),
    "orc": ("orc", orc),
    "csv": ("csv", csv),
    "json": ("json", json_rows),
    "iceberg": ("table", iceberg),
    "delta": ("table", delta),
    "sql": ("sql", sql),
}
