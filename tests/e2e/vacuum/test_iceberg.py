"""Which snapshots expire, and which files go with them."""

import io
import os
import shutil
import uuid
from collections import Counter

import fastavro
import pytest

from e2e.vacuum.helpers import (
    DAY,
    EVERYTHING,
    NO_RETENTION,
    SCHEMA,
    age,
    append_location,
    backdate_snapshots,
    compacted,
    edit_metadata,
    expired,
    filled,
    listed,
    metadata_of,
    on_disk,
    reachable,
    refused,
    rows,
    snapshot_ids,
    stray,
    vacuum,
)
from support.faults import Faults
from support.iceberg_table import local_path
from support.rows import assert_same_rows

DAY_MS = DAY * 1000


@pytest.fixture
def table(new_table):
    return new_table("iceberg-hint")


def add_ref(table, name, snapshot, kind="tag", **settings):
    ref = {"snapshot-id": snapshot, "type": kind}
    ref |= {key.replace("_", "-"): value for key, value in settings.items()}
    edit_metadata(table, lambda metadata: metadata["refs"].update({name: ref}))


def test_the_tables_own_retention_is_the_default_and_the_guard(lakepack, table):
    properties = {"history.expire.max-snapshot-age-ms": str(20 * DAY_MS)}
    versions = filled(table, 4, properties=properties)
    backdate_snapshots(table, [40, 30, 15, 10])
    refused(lakepack, table, "--retain", "14d", saying="the table's own 20 days")
    assert expired(vacuum(lakepack, table, "--retain", "35d")) == versions[:1]
    assert expired(vacuum(lakepack, table)) == versions[1:2]


def test_the_tables_least_count_of_snapshots_holds(lakepack, table):
    versions = filled(table, properties={"history.expire.min-snapshots-to-keep": "2"})
    assert expired(vacuum(lakepack, table, *NO_RETENTION)) == versions[:1]


@pytest.mark.parametrize("kind", ["iceberg-hint", "iceberg-sqlite"])
def test_branches_and_tags_hold_their_snapshots_until_they_age(lakepack, new_table, kind):
    table = new_table(kind)
    main = filled(table, 5)
    table.open().manage_snapshots().create_branch(main[2], "work").commit()
    for number in (10, 11):
        table.open().append(rows(number), branch="work")
    head = table.open().snapshot_by_name("work")
    table.open().delete()
    backdate_snapshots(table, [50, 49, 48, 47, 46, 45, 44, 43])
    add_ref(table, "work", head.snapshot_id, "branch", min_snapshots_to_keep=2)
    add_ref(table, "aged", main[1], max_ref_age_ms=30 * DAY_MS)
    add_ref(table, "audit", main[0], max_ref_age_ms=60 * DAY_MS)
    staying = {main[0], head.snapshot_id, head.parent_snapshot_id, table.version()}
    before = {version: table.read(version=version) for version in staying}

    result = vacuum(lakepack, table)

    assert result["expired_refs"] == ["aged"] and expired(result) == main[1:]
    assert result["oldest_version"] == main[0] and len(listed(result, "data")) == 2
    assert table.open().refs().keys() == {"main", "work", "audit"}
    assert snapshot_ids(table) == staying
    for version, expected in before.items():
        assert_same_rows(table.read(version=version), expected)


def test_a_branchs_own_retention_outranks_the_command(lakepack, table):
    versions = filled(table)
    backdate_snapshots(table, [30, 20, 10])
    add_ref(
        table, "main", versions[-1], "branch", max_snapshot_age_ms=25 * DAY_MS, max_ref_age_ms=1
    )
    assert expired(vacuum(lakepack, table, *NO_RETENTION)) == versions[:1]


@pytest.mark.parametrize("by", ["id", "age"])
def test_expiring_from_the_middle_keeps_the_file_and_leaves_no_false_past(lakepack, table, by):
    [first] = filled(table, 1)
    table.open().delete()
    middle = table.open().current_snapshot()
    table.append(rows(5))
    if by == "age":
        add_ref(table, "first", first)
    chosen = ("--snapshots", middle.snapshot_id) if by == "id" else ()

    result = vacuum(lakepack, table, *EVERYTHING, *chosen)

    assert expired(result) == [middle.snapshot_id] and not listed(result, "data")
    assert_same_rows(table.read(version=first), rows(0))
    assert table.open().snapshot_as_of_timestamp(middle.timestamp_ms) is None


def test_a_chosen_snapshot_that_cannot_expire_is_named(lakepack, table):
    first, head = filled(table, 2)
    refused(lakepack, table, "--snapshots", first, saying=f"{first} cannot expire")
    refused(lakepack, table, *NO_RETENTION, "--snapshots", f"{first}, {head}", saying=str(head))
    refused(lakepack, table, "--snapshots", "12", saying="no snapshot 12", expect=1)


@pytest.mark.parametrize("by", ["id", "age"])
def test_a_staged_snapshot_is_kept_while_young_and_its_published_files_after(lakepack, table, by):
    filled(table, 1)
    table.open().append(rows(7), branch=None)
    [staged] = snapshot_ids(table) - {table.version()}
    [file] = set((table.path / "data").iterdir()) - set(table.paths())
    age(30, table.path)
    assert vacuum(lakepack, table)["files"] == []

    parent = table.version()
    cherry_pick = {"source-snapshot-id": str(staged)}
    append_location(table.open(), str(file), file.stat().st_size, cherry_pick)
    chosen = ("--snapshots", staged) if by == "id" else ()
    result = vacuum(lakepack, table, *EVERYTHING, *chosen)
    assert set(expired(result)) == ({staged} if chosen else {staged, parent})
    assert_same_rows(table.read(), rows(0, 7))


def test_statistics_go_with_their_snapshot_and_not_before(lakepack, table):
    versions = filled(table, 2)
    files = {}

    def attach(metadata):
        for key in ("statistics", "partition-statistics"):
            for version in versions:
                files[key, version] = path = stray(table.path / f"metadata/{key}-{version}.stats")
                entry = {"snapshot-id": version, "statistics-path": str(path)}
                entry |= {"file-size-in-bytes": 5, "file-footer-size-in-bytes": 1}
                metadata.setdefault(key, []).append(entry | {"blob-metadata": []})

    edit_metadata(table, attach)
    age(30, table.path)
    assert vacuum(lakepack, table, "--only", "orphans")["files"] == []

    result = vacuum(lakepack, table, *EVERYTHING)
    old = {path for (_, version), path in files.items() if version == versions[0]}
    assert listed(result, "statistics") == old and not listed(result, "metadata")
    for key in ("statistics", "partition-statistics"):
        assert [entry["snapshot-id"] for entry in metadata_of(table)[key]] == versions[1:]


@pytest.mark.parametrize("key", ["statistics", "partition-statistics"])
def test_a_statistics_file_that_a_retained_snapshot_shares_stays(lakepack, table, key):
    versions = filled(table, 2)
    shared = stray(table.path / "metadata/shared.stats")
    entry = {"statistics-path": str(shared), "file-size-in-bytes": 5}
    entry |= {"file-footer-size-in-bytes": 1, "blob-metadata": []}
    entries = [entry | {"snapshot-id": version} for version in versions]
    edit_metadata(table, lambda metadata: metadata.update({key: entries}))
    assert expired(vacuum(lakepack, table, *EVERYTHING)) == versions[:1]
    assert shared.exists() and metadata_of(table)[key] == entries[1:]


@pytest.mark.parametrize("kind", ["iceberg-hint", "iceberg-sqlite"])
def test_metadata_files_go_once_they_have_left_the_log(lakepack, new_table, kind):
    table = new_table(kind)
    filled(table, 4, properties={"write.metadata.previous-versions-max": "2"})
    unlogged = set(table.path.glob("metadata/*.metadata.json")) - reachable(table)
    (table.path / "_backup").mkdir()
    shutil.copy(min(unlogged), table.path / "_backup")
    assert vacuum(lakepack, table)["files"] == []
    assert listed(vacuum(lakepack, table, *NO_RETENTION), "metadata") == unlogged != set()


def test_a_stale_hint_hides_no_version_and_still_leads_to_the_newest(lakepack, table):
    filled(table, 4, properties={"write.metadata.previous-versions-max": "1"})
    (table.path / "metadata/version-hint.text").write_text("3\n")
    result = vacuum(lakepack, table, *EVERYTHING, "--only", "orphans")
    assert {path.name for path in listed(result)} == {"v1.metadata.json", "v2.metadata.json"}
    vacuum(lakepack, table, *EVERYTHING)
    assert table.read().num_rows == 4
    assert (table.path / "metadata/version-hint.text").read_text() == "6"


def test_a_streaming_writers_bookmark_is_kept_with_all_after_it(lakepack, table):
    versions = filled(table, 1)
    for checkpoint in ("1", "2"):
        summary = {"flink.max-committed-checkpoint-id": checkpoint}
        table.open().append(rows(int(checkpoint)), snapshot_properties=summary)
        versions.append(table.version())
    for _ in range(2):
        versions.append(lakepack("optimize", table, "--all")["version_after"])

    result = vacuum(lakepack, table, *EVERYTHING)
    assert snapshot_ids(table) == set(versions[2:])
    assert str(versions[2]) in result["warnings"][0] and "--drop-bookmarks" in result["warnings"][0]
    assert expired(vacuum(lakepack, table, *EVERYTHING, "--drop-bookmarks")) == versions[2:-1]


def test_expiry_changes_nothing_else_in_the_metadata(lakepack, table):
    versions = filled(table)

    def add_strange_keys(metadata):
        metadata["x-vendor"] = {"big": 2**63 + 1, "nested": [None, "é"]}
        metadata["snapshots"][-1]["summary"]["other.program"] = "9007199254740993"

    edit_metadata(table, add_strange_keys)
    add_ref(table, "kept", versions[1], x_note="mine")
    before = metadata_of(table)
    vacuum(lakepack, table, *NO_RETENTION)
    after = metadata_of(table)
    for key in ("snapshots", "snapshot-log"):
        assert after.pop(key) == before.pop(key)[1:]
    assert after.pop("metadata-log")[:-1] == before.pop("metadata-log")
    assert after.pop("last-updated-ms") >= before.pop("last-updated-ms")
    assert after == before


def test_the_first_format_version_is_vacuumed_too(lakepack, table):
    replaced = compacted(lakepack, table, properties={"format-version": "1"})
    assert listed(vacuum(lakepack, table, *EVERYTHING), "data") == replaced


def list_and_manifest(table, version):
    opened = table.open()
    snapshot = opened.snapshot_by_id(version)
    manifest = snapshot.manifests(opened.io)[0]
    return local_path(snapshot.manifest_list), local_path(manifest.manifest_path)


def cut_after_first_record(path):
    """Leaves valid Avro, as a cut between two blocks does."""
    reader = fastavro.reader(io.BytesIO(path.read_bytes()))
    with path.open("wb") as file:
        fastavro.writer(file, reader.writer_schema, list(reader)[:1])


def cut_last_block(path):
    """Leaves valid Avro: the header and each block end in the same 16 bytes."""
    content = path.read_bytes()
    os.truncate(path, content.rindex(content[-16:], 0, -16) + 16)


@pytest.mark.parametrize("only", ["expired", "orphans"])
def test_a_retained_snapshot_that_cannot_be_read_stops_it(lakepack, table, only):
    table.create(SCHEMA).add_files([rows(0), rows(1)])
    first = table.version()
    table.append(rows(2))
    head = table.version()
    table.open().delete()
    add_ref(table, "old", head)
    stray(table.path / "orphan.parquet")
    flags = (*EVERYTHING, "--only", only)
    manifest_list, _ = list_and_manifest(table, head)
    _, manifest = list_and_manifest(table, first)
    saved = table.snapshot()
    for path in (manifest_list, manifest):
        for damage in (os.remove, lambda p: os.truncate(p, p.stat().st_size - 9)):
            damage(path)
            refused(lakepack, table, *flags, saying=path.name, expect=1)
            table.restore(saved)
        failing, short = Faults(), Faults()
        failing.before("get", path.name).fail("io")
        short.after("get", path.name).cut_short()
        for faults in (failing, short):
            with table.unchanged():
                result = lakepack("vacuum", table, *flags, "--yes", faults=faults, expect=1)
            assert path.name in result["error"]["message"]
    for entries_left in (1, 0):
        cut_last_block(manifest)
        assert len(list(fastavro.reader(io.BytesIO(manifest.read_bytes())))) == entries_left
        refused(lakepack, table, *flags, saying=manifest.name, expect=1)
    table.restore(saved)
    cut_after_first_record(manifest_list)
    refused(lakepack, table, *flags, saying="may be cut short")


def test_an_expiring_snapshot_need_not_be_readable(lakepack, table):
    versions = filled(table, 2)
    manifest_list, _ = list_and_manifest(table, versions[0])
    manifest_list.unlink()
    result = vacuum(lakepack, table, *EVERYTHING)
    assert expired(result) == versions[:1] and manifest_list.name in result["warnings"][0]


@pytest.mark.threaded
def test_thousands_of_snapshots_read_each_manifest_once_in_little_memory(
    lakepack, capped, table, faults
):
    filled(table, 5)

    def repeat_the_head(metadata):
        head = metadata["snapshots"][-1]
        for number in range(1, 5001):
            copy = table.path / f"metadata/snap-{uuid.uuid4()}.avro"
            shutil.copyfile(local_path(head["manifest-list"]), copy)
            own = {"snapshot-id": number, "manifest-list": str(copy)}
            metadata["snapshots"].append(head | own)

    edit_metadata(table, repeat_the_head)
    lakepack("vacuum", table, *EVERYTHING, "--dry-run", faults=faults)
    reads = Counter(faults.locations("get", r"\.avro$"))
    assert len(reads) == 5000 + 5 + 5 and set(reads.values()) == {1}

    orphan, faults = stray(table.path / "metadata/orphan.avro"), Faults()
    result = capped("vacuum", table, "--only", "orphans", "--yes", faults=faults, memory_mb=48)
    assert listed(result) == {orphan}
    # One pass plans, and one may check the plan before the deletion.
    again = Counter(faults.locations("get", r"\.avro$"))
    assert again.keys() == reads.keys() and max(again.values()) <= 2

    result = capped("vacuum", table, *EVERYTHING, "--yes", memory_mb=48)
    assert len(expired(result)) == result["file_count"] == 5004
    assert on_disk(table.path) - reachable(table) == {table.path / "metadata/version-hint.text"}


def test_spark_reads_what_is_left_of_a_shared_puffin_file(lakepack, new_table, spark):
    table = new_table("iceberg-hint")
    properties = {"format-version": 3, "write.delete.mode": "merge-on-read"}
    spark.create(table, "id bigint, part string", ["part"], properties)
    for part in "ab":
        spark.append(table, rows(1, 2, 3, part=part).cast(SCHEMA))
    spark.sql("delete from {t} where id = 2", t=table)
    [puffin] = table.path.rglob("*.puffin")

    def read():
        return spark.read(table)

    lakepack("optimize", table, "--all", "--where", "part = 'a'")
    result = vacuum(lakepack, table, *EVERYTHING, read=read)
    assert [path.parent.name for path in listed(result, "data")] == ["part=a"]
    assert puffin.exists() and listed(result, "checksum")

    lakepack("optimize", table, "--all")
    assert listed(vacuum(lakepack, table, *EVERYTHING, read=read), "deletes") == {puffin}
    spark.append(table, rows(9))
    assert read().num_rows == 5


def test_the_preview_warns_of_an_old_snapshot_that_was_only_just_replaced(lakepack, new_table):
    table = new_table("iceberg-sqlite")
    _, replaced, _ = filled(table)
    backdate_snapshots(table, [40, 30, 0.01])
    [warning] = lakepack("vacuum", table, "--dry-run")["warnings"]
    assert str(replaced) in warning and "--keep-last 2" in warning
    assert lakepack("vacuum", table, "--keep-last", "2", "--dry-run")["warnings"] == []
    backdate_snapshots(table, [40, 30, 2])
    assert lakepack("vacuum", table, "--dry-run")["warnings"] == []
