"""Tables that pyiceberg wrote, compacted, and read and extended by it again."""

import datetime as dt
import itertools
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import IdentityTransform

from e2e.iceberg import layout
from e2e.iceberg.samples import SCHEMA, batch, batches, rows_with
from e2e.table.promises import assert_reads, optimize_as_previewed
from support.parquet_check import check_parquet
from support.parquet_file import ParquetFile
from support.rows import assert_same_rows


@pytest.mark.threaded
@pytest.mark.parametrize("version", ["1", "2"])
def test_small_files_become_one_and_the_writer_goes_on(lakepack, new_table, kind, version):
    table = new_table(kind).create(SCHEMA, properties={"format-version": version})
    for rows in batches(6):
        table.append(rows)
    before, inputs = table.version(), {file.file_path for file in table.data_files()}

    result = lakepack("optimize", table)

    [output] = table.paths()
    check_parquet(output)
    layout.check_our_snapshot(table)
    assert pq.read_table(output)["id"].to_pylist() == list(range(60)), "not in order of arrival"
    assert json.loads(pq.read_metadata(output).metadata[b"iceberg.schema"])["type"] == "struct"
    removed = {e["file_path"] for e in layout.entries(table) if e["status"] == layout.DELETED}
    assert removed == inputs
    current = layout.snapshot(table)
    assert current["parent-snapshot-id"] == before, "the manifests needed a commit of their own"
    assert current["summary"]["operation"] == "replace"
    assert (result["version_before"], result["version_after"]) == (before, table.version())
    assert_same_rows(table.read("id >= 25 and id < 32"), rows_with(range(25, 32)))
    assert_same_rows(table.read(version=before), batches(6))
    with table.unchanged():
        assert not lakepack("optimize", table)["changed"]
    table.append(batch(6))
    assert_same_rows(table.read(), batches(7))


def test_a_dry_run_changes_nothing(lakepack, small_files, kind):
    table = small_files(kind)
    with table.unchanged():
        [task] = lakepack("optimize", table, "--dry-run")["tasks"]
    assert task["input_files"] == lakepack("optimize", table)["files_removed"] == 6


def test_a_table_without_a_snapshot_has_nothing_to_do(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    with table.unchanged():
        assert not lakepack("optimize", table, "--all")["changed"]
        assert lakepack("describe", table)["version"] is None


def test_commits_in_parts_build_on_each_other(lakepack, two_regions, kind):
    table = two_regions(kind)
    assert lakepack("optimize", table, "--commit-every", "1KB")["commit_count"] == 2
    layout.check_our_snapshot(table)
    assert len(table.files()) == 2
    assert_same_rows(table.read(), table.rows)


PARTITION_VALUES = {
    "flag": (pa.bool_(), False, True),
    "small": (pa.int32(), -(2**31), 7),
    "big": (pa.int64(), -1, 2**53 + 1),
    "single": (pa.float32(), -1.5, 2.25),
    "wide": (pa.float64(), -0.1, 1e300),
    "price": (pa.decimal128(9, 2), Decimal("-1.28"), Decimal("1.28")),
    "huge": (pa.decimal128(38, 0), Decimal(1 - 10**38), Decimal(10**38 - 1)),
    "day": (pa.date32(), dt.date(1969, 12, 31), dt.date(2026, 10, 1)),
    "clock": (pa.time64("us"), dt.time(0, 0), dt.time(23, 59, 59, 999999)),
    "local": (pa.timestamp("us"), dt.datetime(1969, 12, 31, 23, 59), dt.datetime(2026, 10, 1)),
    "text": (pa.string(), "", "a/b=é %"),
    "blob": (pa.binary(), b"\x00", b"\xff\xfe"),
    "code": (pa.binary(3), b"abc", b"\xff\x00\x01"),
}


def test_partition_values_of_every_type_survive(lakepack, new_table):
    schema = pa.schema([("id", pa.int64()), *((n, v[0]) for n, v in PARTITION_VALUES.items())])
    table = new_table("iceberg-hint").create(schema, list(PARTITION_VALUES))
    tuples = [{name: values[side] for name, values in PARTITION_VALUES.items()} for side in (1, 2)]
    tuples.append(dict.fromkeys(PARTITION_VALUES))
    for number, values in enumerate(tuples):
        files = [pa.Table.from_pylist([{"id": 2 * number + i, **values}], schema) for i in (0, 1)]
        table.add_files(files, values)
    rows, partitions = table.read(), {file.partition for file in table.files()}

    lakepack("optimize", table, "--all")

    layout.check_our_snapshot(table)
    assert sorted((f.partition for f in table.files()), key=repr) == sorted(partitions, key=repr)
    assert_same_rows(table.read(), rows)
    for where, ids in {
        "flag = true": [2, 3],
        "small < 0": [0, 1],
        "big = 9007199254740993": [2, 3],
        "single = -1.5": [0, 1],
        "price = -1.28": [0, 1],
        "day < '1970-01-01'": [0, 1],
        "text = ''": [0, 1],
        "local is null": [4, 5],
    }.items():
        assert sorted(table.read(where)["id"].to_pylist()) == ids, where


def test_uuids_that_engines_order_differently_get_no_bounds(lakepack, new_table):
    """Java compares them as signed numbers, and would find these bounds to enclose nothing."""
    keys = [uuid.UUID(int=n << 120).bytes for n in (0x01, 0x02, 0xF0)]
    table = new_table("iceberg-hint").create(pa.schema([("a", pa.uuid()), ("b", pa.uuid())]))
    for a, b in [(keys[0], keys[0]), (keys[1], keys[2])]:
        table.append(pa.table({"a": pa.array([a], pa.uuid()), "b": pa.array([b], pa.uuid())}))
    lakepack("optimize", table, "--all")
    [entry] = layout.live_data(table)
    assert layout.metric(entry, "lower_bounds") == {1: keys[0]}
    assert layout.metric(entry, "upper_bounds") == {1: keys[1]}


def test_partitions_go_by_spec_and_value_and_not_by_folder(lakepack, new_table):
    table = new_table("iceberg-hint").create(SCHEMA, ["region"])
    for first, region in [(0, None), (2, "null"), (4, "note 7")]:
        table.add_files(batches(2, first, region), {"region": region})
    with table.open().update_spec() as spec:
        spec.remove_field("region")
        spec.add_field("note", IdentityTransform(), "note")
    table.add_files([rows_with([7]), rows_with([7])], {"note": "note 7"})
    rows = table.read()

    optimize_as_previewed(lakepack, table, "--min-input-files", 2)

    layout.check_our_snapshot(table)
    found = [(file.spec_id, file.partition[0], file.record_count) for file in table.data_files()]
    expected = [(0, None, 20), (0, "null", 20), (0, "note 7", 20), (1, "note 7", 2)]
    assert sorted(found, key=repr) == sorted(expected, key=repr)
    assert_reads(table, rows)
    assert_same_rows(table.read("region is null"), batches(2, 0, None))
    assert_same_rows(table.read("region = 'null'"), batches(2, 2, "null"))


def test_new_files_go_where_the_table_says(lakepack, small_files):
    table = small_files("iceberg-sqlite")
    places = {"write.data.path": table.root / "rows", "write.metadata.path": table.root / "books"}
    with table.open().transaction() as change:
        change.set_properties({key: f"file://{path}/" for key, path in places.items()})
    old_metadata = set((table.path / "metadata").iterdir())
    lakepack("optimize", table)
    assert [path.parent for path in table.paths()] == [places["write.data.path"]]
    assert table.metadata_path().parent == places["write.metadata.path"]
    assert set((table.path / "metadata").iterdir()) == old_metadata
    assert_same_rows(table.read(), batches(6))


def test_the_tables_codec_and_bloom_filters_are_honoured(lakepack, small_files):
    table = small_files(
        properties={
            "write.parquet.compression-codec": "gzip",
            "write.parquet.compression-level": "9",
            "write.parquet.bloom-filter-enabled.column.note": "true",
            "write.parquet.bloom-filter-fpp.column.note": "0.001",
        }
    )
    lakepack("optimize", table)
    [output] = table.paths()
    assert pq.read_metadata(output).row_group(0).column(0).compression == "GZIP"
    [group] = ParquetFile(output).footer.row_groups
    assert [bool(c.meta_data.bloom_filter_offset) for c in group.columns] == [False, False, True]


def test_what_other_programs_wrote_in_the_metadata_survives(
    lakepack, small_files, kind, monkeypatch
):
    no_double_holds = itertools.count(2**53 + 1, 2)
    monkeypatch.setattr("pyiceberg.table.metadata._generate_snapshot_id", no_double_holds.__next__)
    table = small_files(kind)
    table.open().manage_snapshots().create_tag(table.version(), "audit").commit()
    with layout.editing(table) as document:
        document["vendor"] = {"exact": 2**64 + 1, "list": [0.1, None, "é"]}
        document["refs"]["main"] |= {"min-snapshots-to-keep": 3, "max-snapshot-age-ms": 10**12}
        document["snapshots"][0]["summary"] |= {"flink.job-id": "7", "total-records": "999"}
    assert document["current-snapshot-id"] > 2**53
    previous = layout.metadata_path(table)

    optimize_as_previewed(lakepack, table)

    layout.check_our_snapshot(table)
    now = layout.metadata(table)
    assert now["snapshots"][:-1] == document["snapshots"]
    assert now["refs"]["audit"] == document["refs"]["audit"]
    assert now["refs"]["main"] == document["refs"]["main"] | {"snapshot-id": table.version()}
    assert now["metadata-log"][-1]["metadata-file"].endswith(str(previous))
    assert "flink.job-id" not in now["snapshots"][-1]["summary"]
    moving = {"snapshots", "refs", "snapshot-log", "metadata-log", "current-snapshot-id"}
    for key in document.keys() - moving - {"last-updated-ms", "last-sequence-number"}:
        assert now[key] == document[key], key

    table.append(batch(6))  # which drops the keys that pyiceberg does not know
    with layout.editing(table) as appended:
        appended["vendor"] = document["vendor"]
    lakepack("vacuum", table, "--only", "expired", "--retain", "0h", "--force", "--yes")
    expired = layout.metadata(table)
    assert expired["snapshots"] == appended["snapshots"][::2]
    for key in ("refs", "vendor", "table-uuid", "current-snapshot-id"):
        assert expired[key] == appended[key], key
    assert_reads(table, batches(7))


def test_a_snapshot_id_drawn_as_an_unsigned_number_keeps_its_spelling(lakepack, small_files):
    table = small_files()
    path, unsigned = layout.metadata_path(table), 2**63 + 5
    path.write_text(path.read_text().replace(f":{table.version()}", f":{unsigned}"))
    lakepack("optimize", table)
    assert layout.snapshot(table)["parent-snapshot-id"] == unsigned
    assert_same_rows(table.read(), batches(6))


def test_time_never_runs_backwards_in_the_logs(lakepack, small_files):
    table = small_files()
    with layout.editing(table) as document:
        document["last-updated-ms"] += 3_600_000
    lakepack("optimize", table)
    assert layout.snapshot(table)["timestamp-ms"] > document["last-updated-ms"]
    assert layout.metadata(table)["last-updated-ms"] > document["last-updated-ms"]


def test_old_metadata_is_dropped_and_new_is_gzipped_if_the_table_asks(lakepack, small_files, kind):
    table = small_files(kind)
    with layout.editing(table) as document:
        document["properties"] |= {
            "write.metadata.previous-versions-max": "1",
            "write.metadata.delete-after-commit.enabled": "true",
            "write.metadata.compression-codec": "gzip",
        }
    previous = layout.metadata_path(table)
    lakepack("optimize", table)
    current = layout.metadata_path(table)
    assert current.name.endswith(".gz.metadata.json")
    assert set(current.parent.glob("*.metadata.json")) == {previous, current}
    assert len(layout.metadata(table)["metadata-log"]) == 1
    assert_same_rows(table.read(), batches(6))
    assert lakepack("describe", table)["file_count"] == 1


def test_any_snapshot_can_be_opened(lakepack, small_files, kind):
    table = small_files(kind)
    first = table.version()
    lakepack("optimize", table)
    assert lakepack("files", table, "--version", first)["file_count"] == 6
    digests = [lakepack("check", table, "--digest", *at) for at in ([], ["--version", first])]
    assert digests[0]["digest"] == digests[1]["digest"]
    assert "no snapshot 12345" in lakepack("files", table, "--version", 12345, expect=1).text
