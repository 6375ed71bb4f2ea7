"""Finding tables: in a SQLite catalog, and by path."""

import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from pyiceberg.catalog.sql import SqlCatalog

from e2e.iceberg import layout
from e2e.iceberg.samples import SCHEMA, batch, batches
from e2e.table.promises import optimize_as_previewed
from support.rows import assert_same_rows


@pytest.fixture
def table(small_files):
    return small_files("iceberg-sqlite")


def execute(table, *statements):
    with closing(sqlite3.connect(table.database)) as database, database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


def test_a_commit_moves_both_pointers(lakepack, table):
    before = table.open().metadata_location
    lakepack("optimize", table)
    [(now, previous)] = execute(
        table, "select metadata_location, previous_metadata_location from iceberg_tables"
    )
    assert previous == before
    assert now.startswith(f"file://{table.path}/metadata/00002-")
    assert not (table.path / "metadata" / "version-hint.text").exists()


def test_the_uri_is_taken_as_pyiceberg_and_spark_spell_it(lakepack, table):
    for uri in [
        "sqlite:///catalog.db",
        "sqlite+pysqlite:///catalog.db?timeout=5",
        f"jdbc:sqlite:{table.database}",
        f"jdbc:sqlite:file:{table.database}",
    ]:
        assert lakepack("describe", "db.t", "--catalog", uri, cwd=table.root)["file_count"] == 6


def test_a_mistyped_path_creates_no_database(lakepack, table):
    with table.unchanged():
        said = lakepack("optimize", "db.t", "--catalog", f"{table.uri}x", expect=1).text
        assert f"no catalog at {table.database}x" in said
        three_slashes = f"sqlite://{table.database}"
        assert (
            "four slashes" in lakepack("files", "db.t", "--catalog", three_slashes, expect=1).text
        )
        assert "names no file" in lakepack("files", "db.t", "--catalog", "sqlite://", expect=2).text


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "not an Iceberg catalog"), (b"text" * 100, "not a database")]
)
def test_a_file_that_is_no_catalog_is_named(lakepack, table, content, cause):
    table.database.write_bytes(content)
    with table.unchanged():
        said = lakepack("optimize", table, expect=1).text
    assert cause in said and str(table.database) in said


@pytest.mark.parametrize("name", ["db.missing", "db.t' or '1'='1", "db.%"])
def test_an_unknown_table_lists_those_that_exist(lakepack, table, name):
    said = lakepack("optimize", name, "--catalog", table.uri, expect=1).text
    assert f"no table {name}" in said and "it holds db.t" in said


def test_one_name_in_two_catalogs_must_be_chosen(lakepack, table):
    other = SqlCatalog("other", uri=table.uri, warehouse=f"file://{table.root}/other")
    for namespace in ("db", "a.b"):
        other.create_namespace(namespace)
        other.create_table(f"{namespace}.t", SCHEMA).append(batch(9))
    with table.unchanged():
        said = lakepack("optimize", table, expect=2).text
        assert "other.db.t" in said and f"{table.catalog_name}.db.t" in said
        for name, uri in [
            ("other.db.t", table.uri),
            ("db.t", f"{table.uri}?catalog_name=other"),
            ("a.b.t", table.uri),
        ]:
            assert lakepack("describe", name, "--catalog", uri)["file_count"] == 1
        wrong_case = f"{table.uri}?catalog_name=OTHER"
        assert "other.db.t" in lakepack("files", "db.t", "--catalog", wrong_case, expect=1).text
    untouched = other.load_table("db.t").metadata_location
    lakepack("optimize", f"{table.catalog_name}.db.t", "--catalog", table.uri)
    assert len(table.files()) == 1
    assert other.load_table("db.t").metadata_location == untouched


@pytest.mark.parametrize("has_views", [False, True])
def test_both_layouts_of_the_catalog_work(lakepack, table, has_views):
    columns = "catalog_name, table_namespace, table_name, metadata_location"
    execute(
        table,
        f"create table bare as select {columns}, previous_metadata_location from iceberg_tables",
        "drop table iceberg_tables",
        "alter table bare rename to iceberg_tables",
    )
    if has_views:
        execute(
            table,
            "alter table iceberg_tables add column iceberg_type",
            f"insert into iceberg_tables ({columns}, iceberg_type)"
            " values ('c', 'db', 'v', 'view.json', 'VIEW')",
        )
        assert "no table db.v" in lakepack("files", "db.v", "--catalog", table.uri, expect=1).text
    assert lakepack("optimize", table)["files_after"] == 1
    assert_same_rows(table.read(), batches(6))


def test_a_commit_waits_for_a_busy_database(lakepack, table, faults):
    with closing(sqlite3.connect(table.database, check_same_thread=False)) as database:
        release = threading.Timer(0.3, database.rollback)

        def lock_for_a_while():
            database.execute("begin exclusive")
            release.start()

        faults.after("create", table.commit_pattern).run(lock_for_a_while)
        lakepack("optimize", table, faults=faults)
        release.join()
    assert len(table.files()) == 1


def test_a_catalogs_table_is_only_read_by_path(lakepack, table):
    with table.unchanged():
        assert lakepack("describe", table.path)["file_count"] == 6
        assert "--catalog" in lakepack("optimize", table.path, expect=3).text


def test_a_single_metadata_file_is_only_read(lakepack, small_files):
    table = small_files()
    old = layout.metadata_path(table)
    table.append(batch(6))
    with table.unchanged():
        assert lakepack("describe", old)["file_count"] == 6
        assert "one metadata file" in lakepack("optimize", old, expect=3).text


def test_a_path_table_that_a_catalog_took_over_is_left_to_it(lakepack, small_files):
    table = small_files()
    catalog = SqlCatalog("c", uri=f"sqlite:///{table.root}/catalog.db")
    catalog.create_namespace("db")
    catalog.register_table("db.t", str(layout.metadata_path(table))).append(batch(6))
    with table.unchanged():
        assert lakepack("describe", table)["file_count"] == 7
        assert "a catalog owns it" in lakepack("optimize", table, expect=3).text


def test_a_copy_never_writes_into_the_original(lakepack, small_files):
    table = small_files()
    copy = shutil.copytree(table.path, table.root / "copy")
    with table.unchanged():
        said = lakepack("optimize", copy, expect=3).text
    assert "copied or moved" in said and str(table.path) in said


@pytest.mark.parametrize("spelling", ["db/t/", "./db//t", "link", "file://{path}", "file:{path}"])
def test_a_path_may_be_spelled_in_any_way(lakepack, small_files, spelling):
    table = small_files()
    (table.root / "link").symlink_to(table.path)
    lakepack("optimize", spelling.format(path=table.path), cwd=table.root)
    assert [path.parent for path in table.paths()] == [table.path / "data"]
    logged = layout.metadata(table)["metadata-log"][-1]["metadata-file"]
    assert logged == f"{table.path}/metadata/v2.metadata.json"
    assert_same_rows(table.read(), batches(6))


@pytest.mark.parametrize("hint", ["3", "1", "", "v2\n", "900", None])
def test_the_newest_version_counts_whatever_the_hint_says(lakepack, small_files, hint):
    table = small_files()
    for rows in batches(3, first=6):
        table.add_files([rows])
    path = table.path / "metadata" / "version-hint.text"
    path.unlink() if hint is None else path.write_text(hint)
    # What a Hadoop writer leaves when it dies before renaming its file.
    path.with_name("12345678-aaaa-4bbb-8ccc-123456789abc.metadata.json").write_text("{")
    assert optimize_as_previewed(lakepack, table)["files_removed"] == 9
    assert path.read_text() == "6"
    assert_same_rows(table.read(), batches(9))
