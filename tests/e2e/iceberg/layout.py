"""A table's metadata files, read with json and fastavro, and what must hold of them."""

import gzip
import json
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

import fastavro
import pyarrow.parquet as pq

from support.iceberg_table import VersionHintCatalog, local_path

EXISTING, ADDED, DELETED = 0, 1, 2
DATA, POSITIONS, EQUALITY = 0, 1, 2
STATUS_NAMES = {EXISTING: "existing", ADDED: "added", DELETED: "deleted"}


def metadata_path(table):
    if table.kind == "iceberg-hint":
        return VersionHintCatalog(table.path).newest()[1]
    with closing(sqlite3.connect(table.database)) as database:
        [(location,)] = database.execute("select metadata_location from iceberg_tables")
    return local_path(location)


def metadata(table):
    stored = metadata_path(table).read_bytes()
    return json.loads(gzip.decompress(stored) if stored.startswith(b"\x1f\x8b") else stored)


def overwrite(path, content):
    path.write_bytes(content)
    path.with_name(f".{path.name}.crc").unlink(missing_ok=True)


@contextmanager
def editing(table):
    """Alters the current metadata file in place, to what no library at hand would write."""
    document = metadata(table)
    yield document
    overwrite(metadata_path(table), json.dumps(document).encode())


def snapshot(table):
    document = metadata(table)
    [current] = (
        s for s in document["snapshots"] if s["snapshot-id"] == document["current-snapshot-id"]
    )
    return current


def read_avro(location):
    """The header and the records."""
    with local_path(location).open("rb") as file:
        reader = fastavro.reader(file)
        return dict(reader.metadata), list(reader)


def rewrite_avro(location, edit=None, **options):
    """Writes a file again, after `edit(schema, records)`, with fastavro's `options`."""
    header, records = read_avro(location)
    schema = json.loads(header.pop("avro.schema"))
    del header["avro.codec"]
    if edit:
        edit(schema, records)
    with local_path(location).open("wb") as file:
        fastavro.writer(file, schema, records, metadata=header, **options)


def manifests(table):
    return read_avro(snapshot(table)["manifest-list"])[1]


def entries_of(manifest):
    """Each entry joined with its file, and with what it inherits."""
    entries = []
    for stored in read_avro(manifest["manifest_path"])[1]:
        entry = {"content": DATA, **stored, **stored["data_file"]}
        for key in ("sequence_number", "file_sequence_number"):
            if entry.get(key) is None:
                inherited = manifest.get("sequence_number", 0)
                assert entry["status"] == ADDED or inherited == 0, f"{key} is not explicit"
                entry[key] = inherited
        entry["snapshot_id"] = entry["snapshot_id"] or manifest["added_snapshot_id"]
        entries.append(entry)
    return entries


def entries(table):
    return [entry for manifest in manifests(table) for entry in entries_of(manifest)]


def live_data(table):
    return [e for e in entries(table) if e["status"] != DELETED and e["content"] == DATA]


def live_deletes(table):
    return [e for e in entries(table) if e["status"] != DELETED and e["content"] != DATA]


def metric(entry, name):
    """One of an entry's maps, by field id."""
    return {pair["key"]: pair["value"] for pair in entry[name] or []}


def check_our_snapshot(table):
    """What readers and other writers take on trust in the snapshot that we committed last."""
    document, current = metadata(table), snapshot(table)
    assert current["summary"]["engine-name"] == "lakepack"
    assert document["refs"]["main"]["snapshot-id"] == current["snapshot-id"]
    assert document["snapshot-log"][-1]["snapshot-id"] == current["snapshot-id"]
    assert document.get("last-sequence-number", 0) == current.get("sequence-number", 0)
    for manifest in manifests(table):
        _check_manifest(manifest, current, document["format-version"])
    _check_totals(current["summary"], live_data(table), live_deletes(table))


def _check_manifest(manifest, current, format_version):
    found = entries_of(manifest)
    live = [entry for entry in found if entry["status"] != DELETED]
    assert manifest["manifest_length"] == local_path(manifest["manifest_path"]).stat().st_size
    for status, name in STATUS_NAMES.items():
        rows = [entry["record_count"] for entry in found if entry["status"] == status]
        assert manifest[f"{name}_files_count"] == len(rows)
        assert manifest[f"{name}_rows_count"] == sum(rows)
    if live and format_version > 1:
        assert manifest["min_sequence_number"] == min(e["sequence_number"] for e in live)
    if format_version > 2:
        assert (manifest["first_row_id"] is None) == (manifest["content"] != DATA)
    if manifest["added_snapshot_id"] != current["snapshot-id"]:
        return
    header = read_avro(manifest["manifest_path"])[0]
    assert header["format-version"] == str(format_version)
    assert header["partition-spec-id"] == str(manifest["partition_spec_id"])
    assert header["content"] == ("deletes" if manifest.get("content") else "data")
    assert json.loads(header["schema"]).get("schema-id", 0) == int(header["schema-id"])
    for entry in found:
        assert len(entry["partition"]) == len(json.loads(header["partition-spec"]))
        assert (entry["snapshot_id"] == current["snapshot-id"]) == (entry["status"] != EXISTING)
        if entry["status"] == ADDED:
            _check_new_file(entry)


def _check_new_file(entry):
    path = local_path(entry["file_path"])
    footer = pq.read_metadata(path)
    assert entry["file_size_in_bytes"] == path.stat().st_size
    assert entry["record_count"] == footer.num_rows
    assert entry["sort_order_id"] in (None, 0)
    first_chunks = [footer.row_group(i).column(0) for i in range(footer.num_row_groups)]
    assert entry["split_offsets"] == [
        chunk.dictionary_page_offset or chunk.data_page_offset for chunk in first_chunks
    ]


def _check_totals(summary, data, deletes):
    deleted = Counter()
    for entry in deletes:
        deleted[entry["content"]] += entry["record_count"]
    expected = {
        "total-data-files": len(data),
        "total-records": sum(entry["record_count"] for entry in data),
        "total-files-size": sum(
            entry.get("content_size_in_bytes") or entry["file_size_in_bytes"]
            for entry in data + deletes
        ),
        "total-delete-files": len(deletes),
        "total-position-deletes": deleted[POSITIONS],
        "total-equality-deletes": deleted[EQUALITY],
    }
    assert {key: summary[key] for key in expected} == {k: str(n) for k, n in expected.items()}
