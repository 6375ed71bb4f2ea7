"""Public ORC and Avro files: the count that the corpus records, and another reader's schema."""

import csv
import io
import json
import re

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc

from support.corpus import corpus_names

ARROW_NAMES = {"bool": "boolean", "int8": "byte", "int16": "short", "int32": "int", "int64": "long"}


def recorded_count(corpus, name):
    with (corpus / "index.tsv").open() as index:
        [entry] = [row for row in csv.DictReader(index, delimiter="\t") if row["name"] == name]
    return int(entry["row_count"] or re.search(r"sum to (\d+)", entry["count_source"])[1])


def struct(members):
    return f"struct<{', '.join(f'{name}: {kind}' for name, kind in members)}>"


def from_arrow(kind):
    if pa.types.is_union(kind):
        return struct((f"member{n}", from_arrow(field.type)) for n, field in enumerate(kind))
    if pa.types.is_struct(kind):
        return struct((field.name, from_arrow(field.type)) for field in kind)
    if pa.types.is_map(kind):
        return f"map<{from_arrow(kind.key_type)}, {from_arrow(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"list<{from_arrow(kind.value_type)}>"
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_timestamp(kind):
        return f"timestamp_{kind.unit}"
    return ARROW_NAMES.get(str(kind), str(kind))


def from_avro(kind):
    if isinstance(kind, list):
        [kind] = [branch for branch in kind if branch != "null"]
    if isinstance(kind, str):
        return kind
    if kind["type"] == "enum":
        return "string"
    if kind["type"] != "record":
        return kind["type"]
    return struct((field["name"], from_avro(field["type"])) for field in kind["fields"])


@pytest.mark.parametrize("name", corpus_names("orc", "*.orc"))
def test_orc(corpus, dataset, name):
    path = corpus / "orc" / name
    found = dataset({name: path.read_bytes()})
    assert found.rows == recorded_count(corpus, name)
    assert struct(found.types) == from_arrow(pa.struct(orc.ORCFile(path).schema))


@pytest.mark.parametrize("name", corpus_names("avro", "*.avro"))
def test_avro(corpus, dataset, name):
    path = corpus / "avro" / name
    found = dataset({name: path.read_bytes()})
    assert found.rows == recorded_count(corpus, name)
    # fastavro's own reader fails on a header that holds bytes.
    header = io.BytesIO(path.read_bytes().removeprefix(b"Obj\x01"))
    schema = fastavro.schemaless_reader(header, {"type": "map", "values": "bytes"})["avro.schema"]
    assert struct(found.types) == from_avro(json.loads(schema))
