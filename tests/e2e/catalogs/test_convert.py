"""Registering a converted folder, against each catalog's real server."""

import deltalake
import pyarrow as pa
import pytest

from e2e.convert.helpers import events, fill, write
from support import folders
from support.catalogs import batch, batches, only
from support.relay import Relay
from support.rows import assert_same_rows

pytestmark = pytest.mark.slow

REGISTER_MARKS = {
    "postgres": b"INSERT INTO iceberg_tables",
    "rest": b"/register",
    "glue": b"AWSGlue.CreateTable",
    "hive": b"create_table",
}


def test_a_converted_folder_is_read_and_changed_by_its_name(lakepack, lake):
    folder = lake.folder / "landing"
    written = fill(folder)
    command = ["convert", folder, "--to", "iceberg", "--name", lake.name(), lake]
    assert lakepack(*command)["name"] == lake.name()
    assert_same_rows(lake.read(), written)
    assert lakepack(*command)["changed"] is False

    lakepack("optimize", lake.name(), lake, "--all", "--verify")
    assert lake.file_count() == 6
    assert_same_rows(lake.read(), written)
    assert "a catalog owns it" in lakepack("optimize", folder, "--all", expect=3).text


def test_another_engine_can_append_to_it(lakepack, lake):
    folder = write(lake.folder / "landing", "a.parquet", batch(0)).parent
    lakepack("convert", folder, "--to", "iceberg", "--name", lake.name(), lake)
    lake.open().append(batch(1))
    assert_same_rows(lake.read(), batches(2))


def test_a_name_that_is_taken_is_refused_even_at_the_last_moment(lakepack, lake, faults):
    folder = write(lake.folder / "landing", "a.parquet", events(0)).parent
    command = ["convert", folder, "--to", "iceberg", "--name", lake.name(), lake]
    faults.after("create", r"\.metadata\.json$").run(lake.create)
    with folders.unchanged(folder):
        assert "choose another --name" in lakepack(*command, faults=faults, expect=3).text
        assert "choose another --name" in lakepack(*command, expect=3).text
    assert lake.file_count() == 6


@only("glue", "hive")
def test_without_its_namespace_no_table_is_made(lakepack, lake):
    folder = write(lake.folder / "landing", "a.parquet", events(0)).parent
    with folders.unchanged(folder):
        result = lakepack("convert", folder, "--to=iceberg", "--name=absent.t", lake, expect=1)
    assert "absent" in result["error"]["message"]


@only(*REGISTER_MARKS)
def test_a_registration_without_an_answer_is_finished_by_the_next_run(lakepack, lake):
    folder = write(lake.folder / "landing", "a.parquet", events(0)).parent
    command = ["convert", folder, "--to", "iceberg", "--name", lake.name()]
    with Relay(lake.port, REGISTER_MARKS[lake.kind], lambda _: False) as relay:
        config = lake.config(relay.port)
        lakepack(*command, config, expect=5)
        assert lakepack(*command, config)["changed"] is True
    assert_same_rows(lake.read(), events(0))


@only("glue", "hive")
def test_a_metastore_takes_a_delta_table_too(lakepack, lake):
    folder = lake.folder / "landing"
    written = fill(folder)
    lakepack("convert", folder, "--to", "delta", "--name", lake.name(), lake)
    assert lakepack("optimize", lake.name(), lake, "--all")["format"] == "delta"
    assert_same_rows(pa.table(deltalake.DeltaTable(folder).scan()), written)


@only("sqlite")
def test_an_iceberg_catalog_refuses_a_delta_table(lakepack, lake):
    folder = write(lake.folder / "landing", "a.parquet", events(0)).parent
    with folders.unchanged(folder):
        result = lakepack("convert", folder, "--to=delta", "--name", lake.name(), lake, expect=3)
    assert "only Iceberg tables" in result.text


@only("sqlite")
def test_a_catalog_may_be_given_by_its_uri(lakepack, lake):
    folder = write(lake.folder / "landing", "a.parquet", events(0)).parent
    uri = lake.settings()["uri"]
    lakepack("convert", folder, "--to=iceberg", "--name", lake.name(), "--catalog", uri)
    assert_same_rows(lake.read(), events(0))


def test_in_a_warehouse_the_place_is_the_name(lakepack, new_table):
    table = new_table("iceberg-hint")
    write(table.path, "a.parquet", events(0))
    command = ["convert", table.path, "--to=iceberg", "--catalog", table.root, "--name"]
    with table.unchanged():
        assert "move the folder" in lakepack(*command, "db.other", expect=3).text
    lakepack(*command, "db.t")
    assert lakepack("describe", "db.t", "--catalog", table.root)["format"] == "iceberg"
    assert_same_rows(table.read(), events(0))
