"""Tables that other engines keep on Azure, GCS and HDFS."""

import json
import random

import deltalake
import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from support.cloud_tables import BATCHES, PARTS, SCHEMA, VACUUM_ALL, names
from support.proxy import FaultProxy
from support.rows import assert_same_rows

NO_LOOK_UPS = {"adls.managed-identity": False, "gcs.metadata-server": False}


def data_files(cloud, folder):
    return [name for name in names(cloud, folder) if name.endswith(".parquet") and name[0] != "_"]


def test_an_iceberg_table_is_compacted_and_vacuumed(lakepack, cloud, tmp_path):
    uri, folder = f"sqlite:///{tmp_path}/catalog.db", cloud.new_folder()
    settings = {"py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO"} | cloud.settings
    catalog = SqlCatalog("lake", uri=uri, **settings)
    catalog.create_namespace("db")
    table = catalog.create_table("db.orders", SCHEMA, location=f"{folder}/orders")
    with table.update_spec() as spec:
        spec.add_identity("part")
    for rows in BATCHES:
        table.append(rows)
    cloud.put(f"{folder}/orders/data/stray.parquet", b"stray")
    cloud.put(f"{folder}/orders_v2/data/kept.parquet", b"a neighbour's")

    lakepack("optimize", "db.orders", "--catalog", uri, "--all", env=cloud.env)
    lakepack("vacuum", "db.orders", "--catalog", uri, *VACUUM_ALL, env=cloud.env)

    table = catalog.load_table("db.orders")
    assert_same_rows(table.scan().to_arrow(), BATCHES)
    assert len(table.snapshots()) == 1
    assert len(data_files(cloud, f"{folder}/orders")) == len(PARTS)
    assert names(cloud, f"{folder}/orders_v2") == {"data/kept.parquet"}


@pytest.mark.parametrize(
    "cloud", ["azure", pytest.param("hdfs", marks=pytest.mark.slow)], indirect=True
)
def test_deltalake_goes_on_writing_after_compaction_and_vacuum(lakepack, cloud):
    location, options = f"{cloud.new_folder()}/orders", cloud.delta_options

    def append(rows):
        deltalake.write_deltalake(
            location, rows, mode="append", partition_by=["part"], storage_options=options
        )

    for rows in BATCHES[:2]:
        append(rows)
    lakepack("optimize", location, "--all", env=cloud.env)
    lakepack("vacuum", location, *VACUUM_ALL, env=cloud.env)
    assert len(data_files(cloud, location)) == len(PARTS)
    append(BATCHES[2])
    table = deltalake.DeltaTable(location, storage_options=options)
    assert_same_rows(table.to_pyarrow_dataset().to_table(), BATCHES)


def test_an_output_of_several_parts_is_whole(lakepack, cloud, table_on):
    noise = random.Random(1)
    batches = [pa.table({"b": [noise.randbytes(1 << 16) for _ in range(150)]}) for _ in range(2)]
    table = table_on(cloud, batches=batches)
    lakepack("optimize", table, "--all", env=cloud.env)
    lakepack("vacuum", table, *VACUUM_ALL, env=cloud.env)
    assert len(data_files(cloud, table.location)) == 1
    assert_same_rows(table.read(), batches)


def test_the_config_file_alone_leads_to_the_store(lakepack, cloud, table_on, tmp_path):
    table, config = table_on(cloud), tmp_path / "config.yaml"
    config.write_text(json.dumps({"storage": cloud.settings | NO_LOOK_UPS}))
    lakepack("optimize", table, "--all", "--config", config)
    assert len(table.open().file_uris()) == 1
    assert_same_rows(table.read(), BATCHES)


def test_a_commit_whose_reply_is_lost_is_made_once(lakepack, cloud, table_on):
    table = table_on(cloud)
    with FaultProxy(cloud.origin) as proxy:
        proxy.on(*cloud.delta_commit).lose_reply()
        lakepack("optimize", table, "--all", env=cloud.env_through(proxy.url))
    after = table.open()
    assert (after.version(), len(after.file_uris())) == (len(BATCHES), 1)
    assert_same_rows(after.to_pyarrow_dataset().to_table(), BATCHES)


def test_a_rival_commit_is_not_replaced(lakepack, cloud, table_on):
    table = table_on(cloud)
    rival = b'{"txn":{"appId":"rival","version":7}}\n'

    def let_the_rival_win(request):
        cloud.put(f"{table.location}/_delta_log/{len(BATCHES):020}.json", rival)
        return proxy.forward(request)

    with FaultProxy(cloud.origin) as proxy:
        proxy.on(*cloud.delta_commit).run(let_the_rival_win)
        lakepack("optimize", table, "--all", env=cloud.env_through(proxy.url))
    after = table.open()
    assert (after.version(), after.transaction_version("rival")) == (len(BATCHES) + 1, 7)
    assert not [name for name in table.names() if name.endswith(".tmp")]
    assert_same_rows(after.to_pyarrow_dataset().to_table(), BATCHES)


def test_an_unreachable_endpoint_is_named_with_its_setting(lakepack, cloud):
    with FaultProxy() as stopped:
        env = cloud.env_through(stopped.url)
    result = lakepack("describe", f"{cloud.new_folder()}/t", env=env, expect=1)
    assert f"cannot reach {stopped.url}" in result.text
    assert cloud.endpoint_setting in result.text


def test_a_web_page_is_not_taken_for_an_empty_store(lakepack, cloud):
    with FaultProxy() as site:
        site.on(times=None).reply(404, "<html>Not here</html>")
        env = cloud.env_through(site.url)
        result = lakepack("describe", f"{cloud.new_folder()}/t", env=env, expect=1)
    assert cloud.endpoint_setting in result.text
