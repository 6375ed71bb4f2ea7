"""Telling which files in a folder are the table's to delete."""

import shutil

import pyarrow as pa
import pytest

from e2e.delta.helpers import drop_checkpoints, drop_log_before, idle_commits
from e2e.vacuum.helpers import (
    EVERYTHING,
    NO_RETENTION,
    SCHEMA,
    age,
    append_location,
    backdate_removals,
    compacted,
    edit_metadata,
    filled,
    kept,
    listed,
    on_disk,
    refused,
    rows,
    snapshot_ids,
    stray,
    vacuum,
)
from support.delta_table import DeltaTable
from support.folders import unchanged
from support.iceberg_table import HintedIcebergTable
from support.rows import assert_same_rows

AWKWARD_VALUES = ["2025-03-09 14:00:00", "a/b", "50%", "x+y", "é", "%41"]


def add_under(table, spell):
    """Commits a file to an Iceberg table under the location `spell(path)`."""
    path = table.write_file(rows(7))
    append_location(table.open(), spell(path), path.stat().st_size)
    return path


def test_every_spelling_of_a_local_file_is_that_file(lakepack, new_table, tmp_path):
    table = new_table("iceberg-sqlite")
    filled(table, 1)
    (tmp_path / "alias").symlink_to(table.path)
    for spell in (
        str,
        lambda path: f"file:{path}",
        lambda path: f"file://{path.parent}//{path.name}",
        lambda path: f"{path.parent}/../data/{path.name}",
        lambda path: f"{tmp_path}/alias/data/{path.name}",
    ):
        add_under(table, spell)
    orphan = stray(table.path / "data/orphan.parquet")
    age(30, table.path)
    result = vacuum(lakepack, table, "--only", "orphans")
    assert listed(result) == {orphan} and result["kept"] == []


@pytest.mark.parametrize("found", [0, 1])
@pytest.mark.parametrize("start", ["file://old-host", "/renamed"])
def test_live_files_that_cannot_be_found_stop_it(lakepack, new_table, start, found):
    table = new_table("iceberg-sqlite")
    filled(table, found)
    path = add_under(table, lambda path: f"{start}{path}")
    stray(table.path / "data/orphan.parquet")
    age(30, table.path)
    refused(lakepack, table, saying=f"{start}{path}")


def test_a_file_that_may_be_a_live_one_by_another_path_is_kept(lakepack, new_table, tmp_path):
    table = new_table("iceberg-sqlite")
    filled(table, 1)
    path = add_under(table, lambda path: str(shutil.copy(path, tmp_path)))
    age(30, table.path)
    result = vacuum(lakepack, table)
    assert result["files"] == [] and str(tmp_path / path.name) in kept(result)[path]


def test_a_missing_live_file_stops_it(lakepack, new_table, kind):
    table = new_table(kind)
    compacted(lakepack, table)
    [live] = table.paths()
    live.unlink()
    refused(lakepack, table, *EVERYTHING, saying=str(live))


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_every_spelling_of_the_root_selects_the_same_files(lakepack, new_table, kind, tmp_path):
    table = new_table(kind)
    replaced = compacted(lakepack, table)
    orphan = stray(table.path / "orphan.parquet")
    neighbour = stray(table.path.with_name(f"{table.path.name}_v2") / "file.parquet")
    (tmp_path / "link").symlink_to(table.path)
    parent, name = table.path.parent, table.path.name
    spellings = [f"./{name}", f"{table.path}/", f"{parent}//{name}", f"file://{table.path}"]
    saved = table.snapshot()

    for only, data, orphans in (
        (("--only", "expired"), replaced, set()),
        (("--only", "orphans"), set(), {orphan}),
        ((), replaced, {orphan}),
    ):
        table.restore(saved)
        flags = (*EVERYTHING, *only)
        plans = [lakepack("vacuum", s, *flags, "--dry-run", cwd=parent) for s in spellings]
        result = lakepack("vacuum", tmp_path / "link", *flags, "--yes")

        assert all(plan["files"] == result["files"] for plan in plans)
        assert listed(result, "data") == data and listed(result, "orphan") == orphans
        assert not listed(result) & on_disk(table.path) and neighbour.exists()
        assert_same_rows(table.read(), rows(0, 1, 2))


def test_links_are_neither_followed_nor_broken(lakepack, new_table, kind, tmp_path):
    table = new_table(kind).create(SCHEMA)
    outside = stray(tmp_path / "outside/file.parquet")
    (table.path / "out").symlink_to(outside.parent)
    (table.path / "loop").symlink_to("loop")
    gone = table.path / "out/gone.parquet"
    table.write_file(rows(1)).rename(gone)
    table.register(gone)
    table.open().delete()
    target = table.write_file(rows(2))
    (table.path / "data/live.parquet").symlink_to(target)
    table.register(table.path / "data/live.parquet")

    result = vacuum(lakepack, table, *EVERYTHING)

    assert gone.exists() and outside.exists()
    assert kept(result).keys() == {table.path / "out", table.path / "loop", target}
    assert "outside the table's folder" in result["warnings"][0]


def forget_replaced_files(table):
    """Drops the past but not its files, which only a listing can then find."""
    if table.format == "delta":
        drop_checkpoints(table)
        backdate_removals(table, table.version(), days=30)
        idle_commits(table, 1)
        table.open().create_checkpoint()
        drop_log_before(table, table.version())
    else:
        past = snapshot_ids(table) - {table.version()}
        table.open().maintenance.expire_snapshots().by_ids(list(past)).commit()


def test_escaped_partition_folders_keep_live_files_and_lose_dead_ones(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA, partition_by=["part"])
    for number in range(2):
        table.append(pa.concat_tables(rows(number, part=value) for value in AWKWARD_VALUES))
    inputs = {path for path in on_disk(table.path) if path.suffix == ".parquet"}
    age(30, table.path)
    assert vacuum(lakepack, table)["files"] == []

    lakepack("optimize", table, "--all")
    saved = table.snapshot()
    by_both = lakepack("vacuum", table, *EVERYTHING, "--dry-run")
    from_the_log = vacuum(lakepack, table, *NO_RETENTION, "--only", "expired")
    assert listed(from_the_log, "data") == listed(by_both, "data") == inputs

    table.restore(saved)
    forget_replaced_files(table)
    age(30, table.path)
    by_listing = vacuum(lakepack, table, "--only", "orphans")
    assert {path for path in listed(by_listing, "orphan") if path.suffix == ".parquet"} == inputs
    assert len(inputs) == table.read().num_rows == 2 * len(AWKWARD_VALUES)


def test_hidden_names_are_left_but_for_partitions_and_leftovers(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA.append(pa.field("_day", pa.string())), ["_day"])
    for name in ("_SUCCESS", ".keep", "_checkpoints/offsets/1", "data/.staging/a", "_x=1/a"):
        stray(table.path / name)
    stray(table.path / "..keep.crc")
    database = stray(table.path / "catalog.db")
    leftovers = ("_day=1/a.parquet", "_day=1/.a.parquet.crc", ".gone.crc", ".lakepack-1.tmp")
    going = {stray(table.path / name) for name in leftovers}
    result = vacuum(lakepack, table)
    assert listed(result) == going and kept(result).keys() == {database}


def test_a_state_folder_inside_the_table_is_no_orphan(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    inside = {"LAKEPACK_STATE": str(table.path / "state")}
    lakepack("vacuum", table, "--yes", env=inside)
    result = lakepack("vacuum", table, *EVERYTHING, "--yes", env=inside)
    assert result["files"] == [] and kept(result).keys() == {table.path / "state"}


def test_tables_inside_the_table_are_left_whole_and_named(lakepack, new_table, kind):
    table = new_table(kind)
    replaced = compacted(lakepack, table)
    inner = [
        DeltaTable(table.path / "data/delta"),
        HintedIcebergTable(table.root, path=table.path / "deep/down/iceberg"),
    ]
    for each in inner:
        filled(each, 1)
    stray(table.path / "stream/_spark_metadata/0")
    stray(table.path / "stream/part-0.parquet")
    orphan = stray(table.path / "data/delta.parquet")

    result = vacuum(lakepack, table, *EVERYTHING)

    assert listed(result, "data") == replaced and listed(result, "orphan") == {orphan}
    assert kept(result).keys() == {table.path / "stream", *(each.path for each in inner)}
    assert [each.read().num_rows for each in inner] == [1, 1]


def test_an_inner_table_whose_log_is_a_link_is_left_whole(lakepack, new_table, tmp_path):
    table = new_table("delta")
    compacted(lakepack, table)
    inner = DeltaTable(table.path / "inner")
    filled(inner, 1)
    log = inner.path / "_delta_log"
    log.symlink_to(log.rename(tmp_path / "moved_log"))

    result = vacuum(lakepack, table, *EVERYTHING)

    assert listed(result, "orphan") == set() and kept(result).keys() == {inner.path}
    assert inner.read().num_rows == 1


def test_two_tables_in_one_folder_keep_each_others_files(lakepack, new_table):
    table = new_table("iceberg-sqlite")
    replaced = compacted(lakepack, table)
    other = table.catalog().create_table("db.other", SCHEMA, location=f"file://{table.path}")
    other.append(rows(9))

    refused(lakepack, table, *EVERYTHING, saying="table-uuid")
    assert listed(vacuum(lakepack, table, *EVERYTHING, "--only", "expired"), "data") == replaced
    assert_same_rows(table.catalog().load_table("db.other").scan().to_arrow(), rows(9))


def test_a_table_that_went_on_in_another_catalog_is_refused(lakepack, new_table):
    table = new_table("iceberg-sqlite")
    filled(table, 2)
    elsewhere = table.catalog().register_table("db.moved", table.open().metadata_location)
    elsewhere.append(rows(8))
    elsewhere.append(rows(9))
    refused(lakepack, table, *EVERYTHING, saying="another catalog")


def test_a_registered_copy_never_deletes_the_originals_files(lakepack, new_table, tmp_path):
    table = new_table("iceberg-sqlite")
    compacted(lakepack, table)
    original = table.metadata_path()
    copy = shutil.copytree(table.path, tmp_path / "copy") / original.relative_to(table.path)
    name = table.open().name()
    table.catalog().drop_table(name)
    table.catalog().register_table(name, f"file://{copy}")
    age(30, table.path)
    refused(lakepack, table, saying=f"a copy of {original}")
    refused(lakepack, table, *NO_RETENTION, "--only", "expired", saying="a copy of")


def test_a_metadata_file_of_unknown_owner_is_kept(lakepack, new_table):
    table = new_table("iceberg-sqlite")
    filled(table, 2)
    torn = stray(table.path / "metadata/00001-torn.metadata.json")
    result = vacuum(lakepack, table)
    assert result["files"] == [] and str(torn) in result["warnings"][0]


def test_unreadable_iceberg_metadata_in_a_delta_table_is_kept_and_named(lakepack, new_table):
    table = new_table("delta")
    replaced = compacted(lakepack, table)
    torn = stray(table.path / "metadata/v1.metadata.json")
    result = vacuum(lakepack, table, *EVERYTHING)
    assert listed(result) == replaced and torn.exists()
    assert "protects no data file" in result["warnings"][0]


def test_a_folder_with_both_formats_loses_nothing_that_either_needs(lakepack, new_table):
    iceberg = new_table("iceberg-sqlite").create(SCHEMA)
    delta = DeltaTable(iceberg.path).create(SCHEMA)
    shared, delta_only = iceberg.write_file(rows(1)), iceberg.write_file(rows(2))
    iceberg.register(shared)
    delta.register(shared, delta_only)
    lakepack("optimize", delta, "--all")

    with unchanged(iceberg.path / "metadata"):
        result = vacuum(lakepack, delta, *EVERYTHING)
    assert listed(result) == {delta_only} and iceberg.read().num_rows == 1

    iceberg.register(*delta.paths())
    iceberg.open().delete()
    for only in ((), ("--only", "expired"), ("--only", "orphans")):
        refused(lakepack, iceberg, *EVERYTHING, *only, saying="_delta_log")
    assert_same_rows(delta.read(), rows(1, 2))


def test_a_delta_table_that_publishes_iceberg_metadata_is_refused(lakepack, new_table):
    table = new_table("delta").create(SCHEMA)
    [metadata] = [action["metaData"] for action in table.actions(0) if "metaData" in action]
    published = {"delta.universalFormat.enabledFormats": "iceberg"}
    table.commit({"metaData": metadata | {"configuration": published}})
    stray(table.path / "metadata/snap-1.avro")
    refused(lakepack, table, *EVERYTHING, saying="delta.universalFormat.enabledFormats")


@pytest.mark.parametrize("value", ["false", "FALSE", "sometimes"])
def test_a_table_without_garbage_collection_is_refused(lakepack, new_table, value):
    table, lender = new_table("iceberg-hint"), new_table("iceberg-hint")
    filled(lender, 1)
    filled(table, 2, properties={"gc.enabled": value})
    table.register(*lender.paths())
    table.open().delete()
    stray(table.path / "orphan.parquet")
    with lender.unchanged():
        for only in ("expired", "orphans"):
            refused(lakepack, table, *EVERYTHING, "--only", only, saying="gc.enabled")


def test_a_shallow_clone_never_deletes_its_sources_files(lakepack, new_table):
    source, clone = new_table("delta"), new_table("delta").create(SCHEMA)
    filled(source)
    adds = [source.add_action(path) | {"path": f"file://{path}"} for path in source.paths()]
    clone.commit(*({"add": add} for add in adds))
    with source.unchanged():
        assert lakepack("vacuum", clone, *EVERYTHING, "--yes")["files"] == []
        lakepack("optimize", clone, "--all")
        result = vacuum(lakepack, clone, *EVERYTHING)
    assert result["files"] == [] and "outside the table's folder" in result["warnings"][0]
    assert_same_rows(clone.read(), source.read())


def test_a_data_folder_elsewhere_loses_expired_files_and_has_no_orphans(lakepack, new_table):
    table = new_table("iceberg-sqlite")
    folder = table.root / "shared"
    replaced = compacted(lakepack, table, properties={"write.data.path": f"file://{folder}"})
    anothers = stray(folder / "anothers.parquet")
    assert listed(vacuum(lakepack, table, *EVERYTHING), "data") == replaced
    assert on_disk(folder) == {anothers, *table.paths()}


def test_a_table_opened_without_its_catalog_is_refused(lakepack, new_table):
    owned, hinted = new_table("iceberg-sqlite"), new_table("iceberg-hint")
    for table in (owned, hinted):
        filled(table, 2)
    copy = shutil.copytree(hinted.path, hinted.root / "copy")
    for name, words in (
        (owned.path, "--catalog"),
        (hinted.path / "metadata/v2.metadata.json", "may not be the current one"),
        (copy, "copied or moved"),
    ):
        with owned.unchanged(), hinted.unchanged():
            assert words in lakepack("vacuum", name, *EVERYTHING, "--yes", expect=3).stderr


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format-version": 4}, "format-version 4"),
        ({"encryption-keys": [{"key-id": "k"}]}, "encrypt"),
        ({"properties": {"history.expire.max-snapshot-age-ms": "5d"}}, "max-snapshot-age-ms"),
        ({"properties": {"history.expire.max-ref-age-ms": "-1"}}, "max-ref-age-ms"),
    ],
)
def test_iceberg_that_is_not_understood_is_refused(lakepack, new_table, change, words):
    table = new_table("iceberg-hint")
    filled(table, 2)
    edit_metadata(table, lambda metadata: metadata.update(change))
    refused(lakepack, table, *EVERYTHING, saying=words)


def test_an_unknown_delta_writer_feature_is_refused(lakepack, new_table):
    table = new_table("delta")
    compacted(lakepack, table)
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["timeCapsule"]}
    table.commit({"protocol": protocol})
    refused(lakepack, table, *EVERYTHING, saying="timeCapsule")
