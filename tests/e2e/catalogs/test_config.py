"""Finding catalogs and their settings."""

import pytest
from deltalake import DeltaTable, write_deltalake

from support.catalogs import batches, only, write_config
from support.rows import assert_same_rows

CLEAN = "# Café\ndefault-catalog: wh\ncatalog:\n  wh:\n    type: warehouse\n    warehouse: {0}\n"


@pytest.fixture
def warehouse(tmp_path):
    write_deltalake(tmp_path / "wh" / "sales" / "orders", batches(1)[0])
    return tmp_path / "wh"


def complaint(lakepack, *args, expect=2, **options):
    return lakepack("describe", *args, expect=expect, **options)["error"]["message"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
        lambda text: text.encode("cp1252") + b"\x1a",
        lambda text: f"---\n{text}\n---\n".encode(),
        lambda text: text.replace("\n", "  \n").replace("type", "TYPE").rstrip().encode(),
        lambda text: text.replace("type: warehouse", "<<: {type: warehouse}").encode(),
    ],
)
def test_a_file_is_read_however_it_was_saved(lakepack, warehouse, tmp_path, save):
    (tmp_path / "c.yaml").write_bytes(save(CLEAN.format(warehouse)))
    assert lakepack("describe", "sales.orders", "--config", tmp_path / "c.yaml")["row_count"] == 10


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("catalogs:\n  a: {uri: x}", ["'catalogs'", "did you mean catalog?"]),
        ("catalog:\n  a: {url: hunter2}", ["'url'", "warehouse", "did you mean uri?", "'a'"]),
        ("catalog:\n  a: {s3.endpont: hunter2}", ["did you mean s3.endpoint?"]),
        ("catalog:\n  a: {aws.region: x}", ["'aws.region'", "s3, adls"]),
        ("catalog:\n  a:\n\ttoken: hunter2", ["line 3", "tabs"]),
        ("catalog:\n  a:\n    token:\xa0hunter2\n    uri: x", ["line 4", "no-break"]),
        ("catalog:\n  a:\n    token:hunter2", ["key: value"]),
        ("catalog:\n  a:\n    token: 'hunter2", ["line"]),
        ("catalog:\n  a:\n    token: hunter2\n    token: b", ["line 4", "twice"]),
        ("catalog:\n  - uri: hunter2", ["key: value"]),
        ("catalog: &a\n  b: *a", ["nested too deeply"]),
        ("storage: {commit-safety: conditional}", ["their catalog"]),
        ("version: 2", ["version 1"]),
    ],
)
def test_a_wrong_file_is_explained_without_its_values(lakepack, tmp_path, text, causes):
    (tmp_path / "c.yaml").write_text(text)
    said = complaint(lakepack, "a.b.c", "--config", tmp_path / "c.yaml")
    assert all(cause in said for cause in [*causes, "c.yaml"]) and "hunter2" not in said, said


def test_each_source_is_laid_over_the_last(lakepack, warehouse, tmp_path):
    def found(**env):
        return lakepack("describe", "my_lake.sales.orders", env=env, expect=(0, 1)).text

    theirs = {"type": "warehouse", "warehouse": "/pyiceberg", "unknown-to-us": "x"}
    write_config(lakepack.home / ".pyiceberg.yaml", my_lake=theirs)
    assert "folder /pyiceberg" in found()
    write_config(tmp_path / ".pyiceberg.yaml", my_lake=theirs | {"warehouse": "/chosen"})
    assert "folder /chosen" in found(PYICEBERG_HOME=str(tmp_path))
    write_config(lakepack.home / ".config/lakepack/config.yaml", my_lake={"warehouse": "/ours"})
    assert "folder /ours" in found()
    write_config(tmp_path / "lakepack/config.yaml", my_lake={"warehouse": "/xdg"})
    assert "folder /xdg" in found(XDG_CONFIG_HOME=str(tmp_path))
    assert '"row_count":10' in found(PYICEBERG_CATALOG__MY_LAKE__WAREHOUSE=str(warehouse))


def test_a_broken_pyiceberg_file_stops_only_those_who_need_it(lakepack, warehouse):
    (lakepack.home / ".pyiceberg.yaml").write_text("catalog: [")
    assert lakepack("describe", warehouse / "sales/orders")["row_count"] == 10
    assert lakepack("describe", "sales.orders", "--catalog", warehouse)["row_count"] == 10
    assert ".pyiceberg.yaml" in complaint(lakepack, "sales.orders")


def test_a_mistyped_catalog_lists_those_that_exist(lakepack, warehouse, tmp_path):
    folder = {"type": "warehouse", "warehouse": str(warehouse)}
    config = f"--config={write_config(tmp_path / 'c.yaml', prod=folder, dev={'type': 'sql'})}"
    for words in (["prod.sales.orders"], ["PROD.sales.orders", "--catalog=prod"]):
        assert lakepack("describe", *words, config)["row_count"] == 10
    assert "prod, dev (did you mean prod?)" in complaint(lakepack, "a.b", "--catalog=prd", config)
    assert "prod, dev" in complaint(lakepack, "prd.sales.orders", config, expect=1)
    assert "needs a `uri`" in complaint(lakepack, "dev.sales.orders", config)
    assert "no file nowhere.yaml" in complaint(lakepack, "a.b", "--config=nowhere.yaml")


@only("sqlite")
def test_a_configured_sql_catalog_is_the_one_of_its_name(lakepack, lake, tmp_path):
    name = lake.create(rows=batches(1))
    renamed = lake.settings() | {"catalog-name": "lake"}
    path = write_config(tmp_path / "c.yaml", LAKE=lake.settings(), test=lake.settings(), b=renamed)
    for catalog in ("lake", "b"):
        assert lakepack("describe", f"{catalog}.{name}", "--config", path)["row_count"] == 10
    assert "holds: lake" in complaint(lakepack, f"test.{name}", "--config", path, expect=1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"uri": "thrift://127.0.0.1:9", "hive.kerberos-authentication": "true"}, "Kerberos"),
        ({"uri": "jdbc:snowflake://me:hunter2@127.0.0.1"}, "Snowflake-managed"),
        ({"uri": "mysql+pymysql://me:hunter2@127.0.0.1/db"}, "'mysql'"),
        ({"type": "dynamodb"}, "rest, glue, hive, sql, warehouse"),
        ({"uri": "http://127.0.0.1:9", "auth": {"type": "google"}}, "auth.type google"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(lakepack, tmp_path, settings, cause):
    said = complaint(
        lakepack, "a.b", "--config", write_config(tmp_path / "c", c=settings), expect=3
    )
    assert cause in said and "hunter2" not in said


def test_storage_settings_reach_tables_by_name_and_by_url(lakepack, s3, tmp_path):
    root = f"s3://{s3.new_bucket()}/wh"
    url = f"{root}/sales/orders"
    for rows in batches(5):
        write_deltalake(url, rows, mode="append", storage_options=s3.env)
    settings = s3.settings | {"type": "warehouse", "warehouse": root}
    config = write_config(tmp_path / "c.yaml", lake=settings)
    for table in (["sales.orders"], [url], ["sales.orders", "--catalog", root]):
        assert lakepack("describe", *table, "--config", config)["file_count"] == 5
    assert "commit-safety" in lakepack("optimize", url, "--config", config, expect=3).text

    write_config(config, lake=settings | {"commit-safety": "conditional"})
    assert lakepack("optimize", "sales.*", "--config", config)["tables"][0]["files_after"] == 1
    assert_same_rows(
        DeltaTable(url, storage_options=s3.env).to_pyarrow_dataset().to_table(), batches(5)
    )

    config.write_text("storage:\n" + "".join(f"  {k}: {v}\n" for k, v in s3.settings.items()))
    assert lakepack("describe", url, "--config", config)["file_count"] == 1
