import fastavro
import pytest

from e2e.formats.helpers import written_by


def as_avro(fields, records, **options):
    listed = [{"name": name, "type": kind} for name, kind in fields.items()]
    schema = {"type": "record", "name": "row", "fields": listed}
    return written_by(lambda file: fastavro.writer(file, schema, records, **options))


def numbers(count, **options):
    return as_avro({"id": "long"}, ({"id": n} for n in range(count)), **options)


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz"])
def test_rows_are_counted_over_all_blocks_in_any_codec(dataset, codec):
    found = dataset({"a.avro": numbers(1000, codec=codec, sync_interval=300)})
    assert (found.rows, found.types) == (1000, [("id", "long")])


def test_headers_and_blocks_may_be_larger_than_one_read(dataset):
    records = [{"blob": bytes(size)} for size in (700_000, 10, 300_000, 1)]
    large = as_avro({"blob": "bytes"}, records, metadata={"note": "x" * 600_000})
    assert dataset({"a.avro": large}).rows == 4


def test_types(dataset):
    point = {"type": "record", "name": "point", "fields": [{"name": "x", "type": "float"}]}
    types = {
        "maybe": (["null", "string"], "string"),
        "wider": (["int", "null", "long"], "long"),
        "either": (["null", "int", "string"], "struct<member0: int, member1: string>"),
        "suit": ({"type": "enum", "name": "suit", "symbols": ["a"]}, "string"),
        "price": (logical("bytes", "decimal", precision=9, scale=2), "decimal(9,2)"),
        "day": (logical("int", "date"), "date"),
        "seen": (logical("long", "timestamp-millis"), "timestamptz"),
        "local": (logical("long", "local-timestamp-micros"), "timestamp"),
        "odd": (logical("long", "unheard-of"), "long"),
        "start": (point, "struct<x: float>"),
        "path": ({"type": "array", "items": "point"}, "list<struct<x: float>>"),
        "flags": ({"type": "map", "values": "boolean"}, "map<string, boolean>"),
    }
    found = dataset({"a.avro": as_avro({name: kind for name, (kind, _) in types.items()}, [])})
    assert found.types == [(name, shown) for name, (_, shown) in types.items()]
    assert found.rows == 0


def test_files_that_cannot_be_counted_are_reported(dataset):
    whole = numbers(100)
    doubling = {"t0": {"type": "record", "name": "t0", "fields": []}}
    for n in range(1, 40):
        halves = [{"name": name, "type": f"t{n - 1}"} for name in "ab"]
        doubling[f"t{n}"] = {"type": "record", "name": f"t{n}", "fields": halves}
    bad = {
        "half.avro": (whole[:-30], "cut short"),
        "header.avro": (whole[:30], "cut short"),
        "marker.avro": (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged"),
        "text.avro": (b"id\n1\n", "not Avro"),
        "doubling.avro": (as_avro(doubling, []), "more than 200000 fields"),
        "chain.avro": (as_avro({"next": ["null", "row"]}, []), "contains itself"),
    }
    found = dataset({"a.avro": whole} | {name: content for name, (content, _) in bad.items()})
    assert found.rows == 100
    for name, (_, cause) in bad.items():
        assert cause in found.reasons[name]
