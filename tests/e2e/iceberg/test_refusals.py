"""Tables that we do not understand, or that are damaged, stay as they are."""

import pytest

from e2e.iceberg import layout
from support.iceberg_table import local_path


def first_column(document):
    return document["schemas"][0]["fields"][0]


def set_property(key, value):
    return lambda document: document["properties"].update({key: value})


def add_list_default(document):
    kind = {"type": "list", "element-id": 5, "element": "int", "element-required": False}
    column = {"id": 4, "name": "scores", "required": False, "type": kind, "initial-default": [1]}
    document["schemas"][0]["fields"].append(column)


REFUSED = {
    "format-version 4": lambda document: document.update({"format-version": 4}),
    "quaternion": lambda document: first_column(document).update(type="quaternion"),
    "decimal(76,2)": lambda document: first_column(document).update(type="decimal(76,2)"),
    "encryption.key-id": set_property("encryption.key-id", "k"),
    "encryption-keys": lambda document: document.update({"encryption-keys": [{"key-id": "k"}]}),
    "key-id": lambda document: document["snapshots"][-1].update({"key-id": "k"}),
    "zorder": lambda document: document["partition-specs"][0]["fields"][0].update(
        transform="zorder"
    ),
    "scores": add_list_default,
    "write.target-file-size-bytes": set_property("write.target-file-size-bytes", "big"),
    "write.parquet.compression-codec": set_property("write.parquet.compression-codec", "rar"),
    "commit.retry.num-retries": set_property("commit.retry.num-retries", "many"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_understood_is_refused_by_name(lakepack, two_regions, faults, cause):
    table = two_regions()
    with layout.editing(table) as document:
        REFUSED[cause](document)
    with table.unchanged():
        assert cause in lakepack("optimize", table, faults=faults, expect=3).text
    assert not faults.locations("upload")


def test_a_table_with_an_unknown_transform_can_still_be_described(lakepack, two_regions):
    table = two_regions()
    with layout.editing(table) as document:
        REFUSED["zorder"](document)
    assert lakepack("describe", table, "--partitions")["partition_count"] == 2


def test_encrypted_files_are_refused(lakepack, small_files):
    table = small_files()
    layout.rewrite_avro(
        layout.manifests(table)[0]["manifest_path"],
        lambda _, entries: entries[3]["data_file"].update(key_metadata=b"key"),
    )
    with table.unchanged():
        assert "key_metadata" in lakepack("optimize", table, expect=3).text


def test_a_file_listed_twice_is_refused(lakepack, small_files):
    table = small_files()
    twice = table.paths()[0]
    table.register(twice)
    with table.unchanged():
        assert twice.name in lakepack("optimize", table, expect=3).text


DAMAGED = {
    "current snapshot": lambda document: document.update({"current-snapshot-id": 7}),
    "is missing": lambda document: document.update({"current-snapshot-id": "head", "refs": {}}),
    "current schema": lambda document: document.update({"current-schema-id": 7}),
    "default partition spec": lambda document: document.update({"default-spec-id": 7}),
    "location": lambda document: document.pop("location"),
    "metadata-log": lambda document: document.update({"metadata-log": "none"}),
    "refs": lambda document: document.update({"refs": []}),
    "has no type": lambda document: first_column(document).pop("type"),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damaged_metadata_is_named(lakepack, small_files, cause):
    table = small_files()
    with layout.editing(table) as document:
        DAMAGED[cause](document)
    with table.unchanged():
        said = lakepack("optimize", table, expect=1).text
    assert cause in said and layout.metadata_path(table).name in said


def test_an_older_version_never_stands_in_for_a_cut_one(lakepack, small_files, kind):
    table = small_files(kind)
    path = layout.metadata_path(table)
    path.write_bytes(path.read_bytes()[:-50])
    with table.unchanged():
        assert path.name in lakepack("optimize", table, expect=1).text


@pytest.mark.parametrize("block_size", [16_000, 64_000])
@pytest.mark.parametrize("blocks_left", [0, 1])
def test_a_manifest_list_cut_between_blocks_is_named(
    lakepack, small_files, block_size, blocks_left
):
    table = small_files(count=1)
    for _ in range(3):
        table.add_files([table.read()])

    def lengthen(_, manifests):
        for manifest in manifests:
            summary = {"contains_null": False, "lower_bound": bytes(block_size // 2)}
            manifest["partitions"] = [summary]

    path = local_path(layout.snapshot(table)["manifest-list"])
    layout.rewrite_avro(str(path), lengthen, sync_interval=block_size)
    assert lakepack("files", table)["file_count"] == 4
    whole = path.read_bytes()
    marker = whole[-16:]
    path.write_bytes(b"".join(part + marker for part in whole.split(marker)[: 1 + blocks_left]))
    assert len(table.files()) == 2 * blocks_left

    with table.unchanged():
        said = lakepack("optimize", table, "--all", expect=1).text
    assert path.name in said and "cut short" in said


def test_a_wrong_total_alone_is_no_damage(lakepack, small_files):
    table = small_files()
    with layout.editing(table) as document:
        document["snapshots"][-1]["summary"]["total-data-files"] = "9"
    assert lakepack("optimize", table)["files_after"] == 1
    layout.check_our_snapshot(table)
