"""Every command that could do harm refuses a table that it does not understand."""

import pyarrow.parquet as pq
import pytest

from e2e.delta import helpers as delta
from e2e.iceberg import layout
from support import folders


def commit_feature(table):
    table.commit(delta.protocol(writers=["teleportation"]))


def commit_type(table):
    column = delta.field("q", "quaternion")
    table.commit(delta.metadata(table, edit_fields=lambda fields: fields.append(column)))


def editing(edit):
    def change(table):
        with layout.editing(table) as document:
            edit(document)

    return change


def encrypt_files(table):
    def add_keys(_, entries):
        for entry in entries:
            entry["data_file"]["key_metadata"] = b"key"

    for manifest in layout.manifests(table):
        layout.rewrite_avro(manifest["manifest_path"], add_keys)


def retype(document):
    document["schemas"][0]["fields"][1]["type"] = "quaternion"


@pytest.mark.parametrize(
    ("kind", "cause", "introduce"),
    [
        ("delta", "teleportation", commit_feature),
        ("delta", "quaternion", commit_type),
        ("iceberg-hint", "format-version 4", editing(lambda d: d.update({"format-version": 4}))),
        ("iceberg-hint", "encrypt", editing(lambda d: d.update({"encryption-keys": [{}]}))),
        ("iceberg-hint", "key_metadata", encrypt_files),
        ("iceberg-hint", "quaternion", editing(retype)),
    ],
)
def test_nothing_changes_and_the_feature_is_named(
    lakepack, new_table, tmp_path, kind, cause, introduce
):
    table = new_table(kind).create(delta.SCHEMA)
    table.add_files([delta.rows(0)])
    first = table.version()
    lost, _ = table.add_files([delta.rows(10), delta.rows(20)])
    plan, results = tmp_path / "plan.json", tmp_path / "results"
    plan.write_text(lakepack("plan", table, "--all", json=False).stdout)
    results.write_text(lakepack("work", plan, json=False).stdout)
    introduce(table)
    with table.unchanged():
        for command in ("describe", "files", "advise", "history", "check", "refresh", "layout"):
            result = lakepack(command, table, expect=(0, 3))
            assert result.code == 0 or cause in result.stderr, command

    lost.unlink()  # so that there is something to repair
    staging = tmp_path / "staging"
    staging.mkdir()
    pq.write_table(delta.rows(30), staging / "new.parquet")
    other = new_table(kind).create(delta.SCHEMA)

    for command in [
        ("optimize", table, "--all"),
        ("optimize", table, "--only", "manifests"),
        ("optimize", table, "--sort", "id"),
        ("plan", table, "--all"),
        ("commit", plan, results),
        ("vacuum", table, "--only", "expired", "--retain", "0h", "--force", "--yes"),
        ("vacuum", table, "--only", "orphans", "--orphan-age", "0h", "--force", "--yes"),
        ("restore", table, "--version", first, "--yes"),
        ("check", table, "--repair", "--yes"),
        ("layout", table, "--cluster-by", "id", "--yes"),
        ("alter", table, "--set", "'owner' = 'sales'"),
        ("drain", staging, table),
        ("drain", table, other),
        ("sql", f"optimize table '{table.path}'"),
    ]:
        with table.unchanged(), other.unchanged(), folders.unchanged(staging):
            assert cause in lakepack(*command, expect=3).stderr, command

    with table.unchanged():
        lakepack("convert", table.path, "--to", "delta", expect=(0, 3))
