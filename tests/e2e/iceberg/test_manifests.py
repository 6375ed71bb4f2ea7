"""Reading manifests as writers leave them, and rewriting them."""

import itertools
import json
import re

import pyarrow as pa
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from e2e.iceberg import layout, row_deletes
from e2e.iceberg.samples import SCHEMA, batch, batches, rows_with, without
from e2e.table.promises import assert_earlier_versions_read, assert_reads, optimize_as_previewed
from support.iceberg_table import local_path
from support.rows import assert_same_rows

ONLY_MANIFESTS = ("--only", "manifests")
KEPT = ["snapshot_id", "sequence_number", "file_sequence_number", "content", "partition"]
KEPT += ["record_count", "file_size_in_bytes", "split_offsets", "equality_ids", "sort_order_id"]
KEPT += ["column_sizes", "value_counts", "null_value_counts", "lower_bounds", "upper_bounds"]


def facts(table):
    live = layout.live_data(table) + layout.live_deletes(table)
    return {entry["file_path"]: {key: entry.get(key) for key in KEPT} for entry in live}


@pytest.fixture
def appended(new_table):
    def make(count=3, properties=None):
        table = new_table("iceberg-hint").create(SCHEMA, properties=properties)
        for rows in batches(count):
            table.append(rows)
        return table

    return make


@pytest.mark.parametrize("version", ["1", "2"])
def test_rewriting_keeps_every_entry_and_settles(lakepack, appended, version):
    table = appended(4, {"format-version": version})
    table.open().delete("id >= 30")
    before = facts(table)
    assert lakepack("describe", table)["metadata"]["files_to_tidy"] == 3

    result = lakepack("optimize", table, *ONLY_MANIFESTS)["metadata"]

    assert (result["files_removed"], result["files_added"]) == (3, 1)
    layout.check_our_snapshot(table)
    assert layout.snapshot(table)["summary"]["operation"] == "replace"
    assert facts(table) == before
    assert {entry["status"] for entry in layout.entries(table)} == {layout.EXISTING}
    assert_same_rows(table.read(), batches(3))
    with table.unchanged():
        assert not lakepack("optimize", table, *ONLY_MANIFESTS)["changed"]


def test_rewriting_twice_keeps_deletes_between_the_appends(lakepack, appended):
    table = appended(1)
    table.add_files([batch(1), batch(9)])
    table.open().delete("id >= 90")
    assert layout.DELETED in {entry["status"] for entry in layout.entries(table)}
    for number in (2, 3):
        row_deletes.commit(table, row_deletes.equality(table, {"id": [number, 10 * number]}))
        table.append(batch(number))
        [inheriting] = layout.read_avro(layout.manifests(table)[0]["manifest_path"])[1]
        assert inheriting["sequence_number"] is inheriting["file_sequence_number"] is None
        before = facts(table)
        optimize_as_previewed(lakepack, table, *ONLY_MANIFESTS)
        layout.check_our_snapshot(table)
        assert facts(table) == before
    assert len(layout.manifests(table)) == 2
    for manifest in layout.manifests(table):
        for stored in layout.read_avro(manifest["manifest_path"])[1]:
            known = before[stored["data_file"]["file_path"]]
            assert stored["status"] == layout.EXISTING
            for key in ("snapshot_id", "sequence_number", "file_sequence_number"):
                assert stored[key] == known[key]
    lakepack("optimize", table, "--all")
    assert_reads(table, without(batches(4), [2, 3]))


def add_entries(table, numbers):
    """Commits entries alone, a partition for each number: no data file is ever opened."""
    with table.open().transaction() as change, change.update_snapshot().fast_append() as append:
        for number in numbers:
            file = DataFile.from_args(
                content=DataFileContent.DATA,
                file_path=str(table.new_data_path()),
                file_format=FileFormat.PARQUET,
                partition=Record(number),
                record_count=1,
                file_size_in_bytes=1,
                lower_bounds={3: b"x" * 2000},
            )
            file.spec_id = 0
            append.append_data_file(file)


@pytest.mark.threaded
def test_manifests_fill_to_the_target_in_order_of_partition(lakepack, new_table):
    target = 30_000
    properties = {"commit.manifest.target-size-bytes": str(target)}
    table = new_table("iceberg-hint").create(SCHEMA, ["id"], properties)
    for first in range(50):
        add_entries(table, range(first - 1000, 1000, 50))
    before = facts(table)

    # The entries take 4 MB, so with this little memory they go in several passes.
    lakepack("optimize", table, *ONLY_MANIFESTS, "--memory", "16MB")

    layout.check_our_snapshot(table)
    assert facts(table) == before
    spans = []
    for manifest in layout.manifests(table):
        ids = [entry["partition"]["id"] for entry in layout.entries_of(manifest)]
        [summary] = manifest["partitions"]
        bounds = [summary[key] for key in ("lower_bound", "upper_bound")]
        assert [int.from_bytes(b, "little", signed=True) for b in bounds] == [min(ids), max(ids)]
        spans.append((min(ids), max(ids), manifest["manifest_length"]))
    spans.sort()
    assert len(spans) > 2
    assert all(a[1] < b[0] for a, b in itertools.pairwise(spans))
    assert all(target <= length < 1.5 * target for _, _, length in spans[:-1])
    with table.unchanged():
        lakepack("optimize", table, *ONLY_MANIFESTS)


@pytest.mark.slow
def test_a_hundred_thousand_partitions_are_regrouped_in_little_memory(capped, new_table):
    count, parts = 100_000, 10
    table = new_table("iceberg-hint").create(SCHEMA, ["id"])
    for first in range(parts):
        add_entries(table, [first])

    def multiply(_, entries):
        [entry] = entries
        file = entry["data_file"] | {"lower_bounds": None}
        entries[:] = (
            entry | {"data_file": file | {"file_path": f"/{n}.parquet", "partition": {"id": n}}}
            for n in range(file["partition"]["id"], count, parts)
        )

    def multiply_each(_, manifests):
        for manifest in manifests:
            layout.rewrite_avro(manifest["manifest_path"], multiply)
            manifest["manifest_length"] = local_path(manifest["manifest_path"]).stat().st_size
            manifest["added_files_count"] = manifest["added_rows_count"] = count // parts
            manifest["partitions"][0]["upper_bound"] = count.to_bytes(8, "little")

    layout.rewrite_avro(layout.snapshot(table)["manifest-list"], multiply_each)

    result = capped("optimize", table, *ONLY_MANIFESTS, memory_mb=48)["metadata"]

    assert result["files_removed"] == parts and result["files_added"] == 1
    assert sorted(entry["partition"]["id"] for entry in layout.live_data(table)) == [*range(count)]


def test_equal_values_under_two_specs_stay_in_manifests_of_their_own(lakepack, new_table):
    table = new_table("iceberg-hint").create(SCHEMA, ["region"])
    for region in (None, "null", "note 7"):
        table.append(rows_with([7], region))
    with table.open().update_spec() as spec:
        spec.remove_field("region")
        spec.add_identity("note")
    for _ in range(3):
        table.append(rows_with([7]))
    before, rows = facts(table), table.read()

    optimize_as_previewed(lakepack, table, *ONLY_MANIFESTS)

    layout.check_our_snapshot(table)
    sizes = [(m["partition_spec_id"], m["existing_files_count"]) for m in layout.manifests(table)]
    assert sorted(sizes) == [(0, 3), (1, 3)] and facts(table) == before
    assert_same_rows(table.read(), rows)
    for where in ("region is null", "region = 'null'", "region = 'note 7'"):
        assert table.read(where).num_rows == 1


def test_full_manifests_are_regrouped_when_each_has_every_partition(lakepack, new_table):
    properties = {"commit.manifest.target-size-bytes": "8000"}
    table = new_table("iceberg-hint").create(SCHEMA, ["id"], properties)
    for _ in range(6):
        add_entries(table, range(40))
    assert all(manifest["manifest_length"] > 8000 for manifest in layout.manifests(table))

    lakepack("optimize", table, *ONLY_MANIFESTS)

    held = [{e["partition"]["id"] for e in layout.entries_of(m)} for m in layout.manifests(table)]
    assert sum(map(len, held)) < 40 + len(held)
    with table.unchanged():
        lakepack("optimize", table, *ONLY_MANIFESTS)


def test_partition_names_that_avro_forbids_are_escaped(lakepack, new_table):
    names = ["2nd", "geo.city", "größe", "geo_x2Ecity"]
    table = new_table("iceberg-hint").create(pa.schema((n, pa.string()) for n in "abcd"), "abcd")
    rows = [pa.table({name: [f"{name}{number}"] for name in "abcd"}) for number in range(2)]
    for row in rows:
        table.append(row)
    with layout.editing(table) as document:
        for field, name in zip(document["partition-specs"][0]["fields"], names, strict=True):
            field["name"] = name

    optimize_as_previewed(lakepack, table, *ONLY_MANIFESTS)

    [manifest] = layout.manifests(table)
    schema = json.loads(layout.read_avro(manifest["manifest_path"])[0]["avro.schema"])
    fields = field_named(field_named(schema, "data_file")["type"], "partition")["type"]["fields"]
    assert [field["field-id"] for field in fields] == [1000, 1001, 1002, 1003]
    assert len({field["name"] for field in fields}) == 4
    assert all(re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", field["name"]) for field in fields)
    stored = sorted(list(entry["partition"].values()) for entry in layout.entries(table))
    assert stored == [[f"{name}{number}" for name in "abcd"] for number in range(2)]
    assert_same_rows(table.read(), rows)
    assert_earlier_versions_read(table)
    assert_same_rows(table.read("b = 'b1' and c = 'c1'"), rows[1])


def field_named(record, name):
    [field] = (field for field in record["fields"] if field["name"] == name)
    return field


@pytest.mark.parametrize("codec", ["null", "deflate", "zstandard"])
def test_manifests_are_read_in_the_codec_of_their_writer(lakepack, appended, codec):
    table = appended(2, {"write.avro.compression-codec": codec.replace("zstandard", "zstd")})
    header = local_path(layout.snapshot(table)["manifest-list"]).read_bytes()
    assert re.search(b"avro.codec." + codec.encode(), header, re.DOTALL)
    lakepack("optimize", table, "--all")
    assert_same_rows(table.read(), batches(2))


def test_fields_are_found_by_id_in_any_layout(lakepack, appended):
    def scramble(schema, entries):
        file = field_named(schema, "data_file")["type"]
        schema["fields"].reverse()
        file["fields"].reverse()
        field_named(file, "record_count")["name"] = "rows"
        tags = {"type": "map", "values": {"type": "array", "items": ["null", "double"]}}
        file["fields"].insert(3, {"name": "tags", "field-id": 9000, "type": tags})
        for name in ("value_counts", "lower_bounds"):
            pair = field_named(file, name)["type"][1]["items"]
            pair["fields"] = [f | {"type": [f["type"], "null"]} for f in reversed(pair["fields"])]
        for entry in entries:
            entry["data_file"] |= {"rows": 10, "tags": {"a": [None, 1.5]}}

    table = appended()
    before = facts(table)
    for manifest in layout.manifests(table):
        layout.rewrite_avro(manifest["manifest_path"], scramble)
    lakepack("optimize", table, *ONLY_MANIFESTS)
    assert facts(table) == before


def test_the_earliest_form_of_version_1_is_carried_on(lakepack, new_table):
    table = new_table("iceberg-hint").create(SCHEMA, ["region"], {"format-version": "1"})
    for rows in [*batches(5), batch(5, "us")]:
        table.append(rows)
    locations = [manifest["manifest_path"] for manifest in layout.manifests(table)]
    with layout.editing(table) as document:
        document["snapshots"][-1]["manifests"] = locations
        del document["snapshots"][-1]["manifest-list"], document["partition-spec"][0]["field-id"]
        for key in ("schemas", "current-schema-id", "partition-specs", "default-spec-id", "refs"):
            del document[key]

    assert lakepack("optimize", table)["files_after"] == 2

    layout.check_our_snapshot(table)
    with layout.editing(table) as document:  # what pyiceberg cannot load
        document["partition-spec"][0]["field-id"] = 1000
        del document["snapshots"][:-1]
    assert_same_rows(table.read(), [*batches(5), batch(5, "us")])


def cut_at_last_block(content):
    sync = content[-16:]
    return content[: content.rindex(sync, 0, -16) + 16]


DAMAGE = {
    "missing": None,
    "empty": lambda content: b"",
    "cut": lambda content: content[:-20],
    "cut between blocks": cut_at_last_block,
    "garbled": lambda content: content[:-60] + b"\xff" * 44 + content[-16:],
}


@pytest.mark.parametrize("victim", ["manifest", "list"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_manifest_is_named_and_nothing_is_committed(
    lakepack, small_files, victim, damage
):
    table = small_files()
    path = local_path(
        layout.manifests(table)[0]["manifest_path"]
        if victim == "manifest"
        else layout.snapshot(table)["manifest-list"]
    )
    if DAMAGE[damage]:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    else:
        path.unlink()
    with table.unchanged():
        assert path.name in lakepack("optimize", table, "--all", expect=1).text
