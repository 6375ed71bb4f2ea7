"""Small Delta tables, and ways to look into and tamper with their logs."""

import json
import time

import pyarrow as pa
import pyarrow.parquet as pq

SCHEMA = pa.schema([("id", pa.int64()), ("name", pa.string()), ("part", pa.string())])
CHECKPOINT = r"\.checkpoint\.parquet$"
DAY_MS = 24 * 3600 * 1000


def now_ms():
    return int(time.time() * 1000)


def rows(start, count=10, part="a"):
    ids = list(range(start, start + count))
    return pa.table([ids, [f"name-{i}" for i in ids], [part] * count], schema=SCHEMA)


def small_files(table, parts="a", count=5, properties=None):
    """Makes a table with `count` files in each partition, and returns its rows."""
    table.create(SCHEMA, ["part"], properties)
    everything = []
    for part in parts:
        batches = [rows(10 * (len(everything) + i), part=part) for i in range(count)]
        table.add_files(batches, partition={"part": part})
        everything += batches
    return everything


def actions_of(table, kind, version):
    return [action[kind] for action in table.actions(version) if kind in action]


def log_versions(table):
    return sorted(int(path.stem) for path in table.log.glob("?" * 20 + ".json"))


def compactions(table):
    return [
        version
        for version in log_versions(table)
        for info in actions_of(table, "commitInfo", version)
        if info.get("engineInfo", "").startswith("lakepack/")
    ]


def data_files(table):
    return {path for path in table.path.rglob("*.parquet") if table.log not in path.parents}


def checkpoint_actions(table, version, kind):
    column = pq.read_table(table.checkpoint_path(version))[kind]
    return column.drop_null().to_pylist(maps_as_pydicts="strict")


def idle_commits(table, count):
    for _ in range(count):
        table.commit({"commitInfo": {"timestamp": now_ms(), "operation": "WRITE"}})


def drop_log_before(table, version):
    """What log cleanup does."""
    for path in table.log.glob("[0-9]*"):
        if int(path.name[:20]) < version:
            path.unlink()


def drop_checkpoints(table):
    for path in table.log.glob("*checkpoint*"):
        path.unlink()


def protocol(readers=(), writers=()):
    action = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": [*readers, *writers]}
    if readers:
        action |= {"minReaderVersion": 3, "readerFeatures": list(readers)}
    return {"protocol": action}


def metadata(table, properties=None, edit_fields=None):
    """The newest metaData action, with more properties and with `edit_fields` applied."""
    action = [m for v in log_versions(table) for m in actions_of(table, "metaData", v)][-1]
    action["configuration"] |= properties or {}
    if edit_fields:
        schema = json.loads(action["schemaString"])
        edit_fields(schema["fields"])
        action["schemaString"] = json.dumps(schema)
    return {"metaData": action}


def field(name, kind, **keys):
    return {"name": name, "type": kind, "nullable": True, "metadata": keys}


def removal(add, when=None):
    kept = {key: add[key] for key in ("path", "deletionVector") if key in add}
    return {"remove": kept | {"deletionTimestamp": when or now_ms(), "dataChange": True}}
