"""The ways to name a table."""

import json
import subprocess
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable

import lakepack
from support.catalogs import SCHEMA, batches
from support.rows import assert_same_rows

pytestmark = pytest.mark.slow


def write_delta(location, **options):
    for rows in batches(2):
        deltalake.write_deltalake(location, rows, mode="append", **options)
    return deltalake.DeltaTable(location, **options)


def write_iceberg(folder, name=("sales", "orders"), **properties):
    folder.mkdir(exist_ok=True)
    settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}
    catalog = SqlCatalog("default", **settings | properties)
    catalog.create_namespace(name[:-1])
    table = catalog.create_table(name, SCHEMA)
    for rows in batches(2):
        table.append(rows)
    return table


def assert_compacted(table):
    scan = table.refresh().scan()
    assert len(list(scan.plan_files())) == 1
    assert_same_rows(scan.to_arrow(), batches(2))


def test_names_and_patterns(fragmented):
    table = fragmented("iceberg-sqlite")
    name = table.arguments[0]
    assert lakepack.describe(name, catalog=table.uri).file_count == 6
    (matched,) = lakepack.optimize("*.*", catalog=table.uri).tables
    assert (matched.table, matched.files_after) == (name, 1)


@pytest.mark.parametrize("name", ["--all", "sales.orders", "a b é; $(x)", "a#b"])
def test_a_folders_name_stays_text(own_home, name):
    table = write_delta(own_home / name)
    for given in (name, Path(name), own_home / name, table):
        assert lakepack.describe(given).row_count == 20


def test_a_path_goes_through_links_as_the_system_does(own_home, tmp_path):
    write_delta(tmp_path / "orders")
    (tmp_path / "beside").mkdir()
    (own_home / "link").symlink_to(tmp_path / "beside")
    assert lakepack.describe(Path("link/../orders")).row_count == 20


@pytest.mark.parametrize("name", [("my-sales", "new orders"), ("eu", "sales", "orders")])
def test_a_pyiceberg_table_of_any_name_and_settings(tmp_path, name):
    table = write_iceberg(tmp_path, name, **{"only-ours": "x", "init_catalog_tables": "true"})
    lakepack.optimize(table, all=True)
    assert_compacted(table)


def test_a_name_like_a_pattern_is_refused(tmp_path):
    with pytest.raises(lakepack.UsageError, match="pattern"):
        lakepack.optimize(write_iceberg(tmp_path, ("sales", "o*")))


def test_a_configured_catalog_of_the_same_name_is_not_taken_for_the_tables(tmp_path, monkeypatch):
    ours, other = write_iceberg(tmp_path / "ours"), write_iceberg(tmp_path / "other")
    uri = other.catalog.properties["uri"]
    monkeypatch.setenv("PYICEBERG_CATALOG__DEFAULT__URI", uri)
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"catalog": {"default": {"uri": uri}}}))
    lakepack.optimize(ours, all=True, config=config)
    assert_compacted(ours)
    assert len(other.refresh().snapshots()) == 2


def test_two_catalogs_of_one_name_in_one_command(tmp_path):
    staging, table = write_iceberg(tmp_path / "staging"), write_iceberg(tmp_path / "table")
    lakepack.drain(staging, table)
    assert staging.refresh().scan().to_arrow().num_rows == 0
    assert_same_rows(table.refresh().scan().to_arrow(), batches(2) * 2)


def test_a_pyiceberg_table_brings_its_credentials(tmp_path, s3):
    table = write_iceberg(tmp_path, warehouse=f"s3://{s3.new_bucket()}", **s3.settings)
    plan = lakepack.plan(table, all=True)
    assert s3.settings["s3.secret-access-key"] not in json.dumps(plan.to_dict())
    lakepack.commit(plan, lakepack.work(plan.tasks, table=table).results, table=table)
    assert_compacted(table)
    static = StaticTable.from_metadata(table.metadata_location, s3.settings)
    assert lakepack.describe(static).file_count == 1


def test_a_delta_table_brings_its_storage_options(s3):
    location = f"s3://{s3.new_bucket()}/new orders"
    table = write_delta(location, storage_options=s3.env)
    with pytest.raises(lakepack.RefusedError, match="commit-safety"):
        lakepack.optimize(table, all=True)
    lakepack.optimize(table, all=True, commit_safety="conditional")
    table.update_incremental()
    assert len(table.file_uris()) == 1
    assert_same_rows(pa.table(table.scan()), batches(2))
    assert lakepack.describe(location, storage=s3.settings).file_count == 1


def test_a_catalogs_uri_with_a_secret_is_no_argument(tmp_path, monkeypatch):
    table = write_iceberg(tmp_path / "me:hunter2@db")
    commands, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda words, **more: commands.append(words) or popen(words, **more)
    )
    lakepack.optimize("sales.orders", all=True, catalog=table.catalog.properties["uri"])
    assert commands and "hunter2" not in repr(commands)
    assert_compacted(table)
    with pytest.raises(lakepack.UsageError, match="the variable NOWHERE is not set"):
        lakepack.describe("sales.orders", catalog="env:NOWHERE")


def test_anything_else_is_a_type_error():
    with pytest.raises(TypeError, match="not NoneType"):
        lakepack.describe(None)
