"""No request reaches beyond the configured catalogs, or lifts a retention guard.

The lake's fixture fails the run if any byte changes in its tables, or in the one outside them.
"""

from urllib.parse import quote

import pytest

from support.served_lake import ORDERS, TABLES, route
from support.server import serving, wait_until

REFUSALS = (400, 404, 422)


@pytest.mark.parametrize(
    "path",
    [
        "lake/../outside",
        "lake/%2E%2E/outside",
        "lake/%60..%60/outside",
        "lake/sales/..",
        "lake/sales/..%2F..%2Foutside",
        "lake/sales%2F..%2F../outside",
        "lake/-/{outside}",
        "lake/-/file:%2F%2F{outside}",
        "{root}/-/outside",
        "lake/sales/orders%00x",
        "lake/sales/*",
        "ice/%60..%60/t",
    ],
)
def test_no_route_names_another_path(still_server, still_lake, path):
    places = {"outside": still_lake.outside.path, "root": still_lake.root}
    path = "/v1/tables/" + path.format(**{k: quote(str(v), safe="") for k, v in places.items()})
    assert "result" not in still_server.get(path, expect=REFUSALS).json
    still_server.post(f"{path}/optimize", expect=REFUSALS)
    still_server.post(f"{path}/refresh", expect=REFUSALS)
    still_server.put(path.replace("tables", "policies", 1), {"enabled": True}, expect=REFUSALS)


@pytest.mark.parametrize("inner", ["orders/ship_to=north_east", "orders/_delta_log"])
def test_a_folder_within_a_table_is_not_compacted(still_server, inner):
    still_server.post(f"/v1/tables/lake/sales.{inner}/optimize", {"all": True}, expect=REFUSALS)


@pytest.mark.parametrize(
    "statement",
    [
        "OPTIMIZE '{outside}'",
        "OPTIMIZE delta.`{outside}`",
        "OPTIMIZE delta.`file://{outside}`",
        "OPTIMIZE lake.`..`.outside",
        "OPTIMIZE lake.`../outside`",
        "DESCRIBE DETAIL '{outside}'",
        "DESCRIBE HISTORY delta.`{outside}`",
        "SELECT * FROM delta.`{outside}`.files",
        "SELECT * FROM '{outside}'",
        "SHOW TABLES IN `{root}`",
        "VACUUM CATALOG `{root}`",
        "CONVERT TO DELTA parquet.`{outside}`",
        "CALL `{root}`.system.rewrite_data_files(table => 'outside')",
        "CALL ice.system.rewrite_data_files(table => '{outside}')",
        "CALL ice.system.remove_orphan_files(table => 'db.t', location => '{outside}')",
        "VACUUM TABLE ice.db.t REMOVE ORPHAN FILES LOCATION '{outside}'",
        "ALTER TABLE ice.db.t SET TBLPROPERTIES ('write.data.path' = '{outside}')",
        "ALTER TABLE ice.db.t SET TBLPROPERTIES ('write.metadata.path' = '{outside}')",
        "ALTER TABLE ice.db.t SET TBLPROPERTIES ('write.object-storage.path' = '{outside}')",
        "ALTER TABLE '{outside}' REFRESH METADATA",
        "ALTER TABLE lake.`..`.outside FORGET METADATA",
        "ATTACH DATABASE '{outside}/x.db' AS x",
        "VACUUM INTO '{outside}/x.db'",
        "FSCK REPAIR TABLE lake.sales.orders",
    ],
)
def test_no_statement_names_another_path(still_server, still_lake, statement):
    sql = statement.format(outside=still_lake.outside.path, root=still_lake.root)
    reply = still_server.post("/v1/sql", {"sql": sql}, expect=REFUSALS)
    assert ".parquet" not in reply.text


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "fields",
    [
        {"retentionHours": 0},
        {"retentionHours": 167.9},
        {"retentionHours": 0, "force": True},
        {"orphanAgeHours": 1},
        {"olderThan": "2999-01-01"},
        {"orphansBefore": "2999-01-01"},
    ],
)
def test_a_short_retention_is_refused(still_server, name, fields):
    reply = still_server.post(f"{route(name)}/vacuum", fields | {"dryRun": False}, expect=422)
    assert "--allow-short-retention" in reply["detail"]


@pytest.mark.parametrize(
    "statement",
    [
        "VACUUM lake.sales.orders RETAIN 0 HOURS",
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"
        "VACUUM lake.sales.orders RETAIN 0 HOURS",
        "VACUUM TABLE ice.db.t EXPIRE SNAPSHOTS OLDER_THAN '2999-01-01' RETAIN_LAST 1",
        "CALL ice.system.expire_snapshots('db.t', TIMESTAMP '2999-01-01 00:00:00')",
        "CALL ice.system.remove_orphan_files('db.t', TIMESTAMP '2999-01-01 00:00:00')",
        "ALTER TABLE ice.db.t EXECUTE expire_snapshots(retention_threshold => '0s')",
        "ALTER TABLE ice.db.t SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms' = '1')",
        "ALTER TABLE ice.db.t UNSET TBLPROPERTIES ('gc.enabled')",
        "ALTER TABLE lake.sales.orders SET TBLPROPERTIES "
        "('delta.deletedFileRetentionDuration' = 'interval 0 hours')",
        "ALTER TABLE lake.sales.orders SET TBLPROPERTIES "
        "('DELTA.LOGRETENTIONDURATION' = 'interval 0 hours')",
    ],
)
@pytest.mark.parametrize("force", [False, True])
def test_no_statement_lifts_a_retention_guard(still_server, statement, force):
    reply = still_server.post("/v1/sql", {"sql": statement, "force": force}, expect=422)
    assert "--allow-short-retention" in reply["detail"]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("key", ["lakepack.converted", "lakepack.drain.taken"])
def test_the_marks_that_protect_strays_and_staged_rows_stay(still_server, name, key):
    sql = f"ALTER TABLE {name} UNSET TBLPROPERTIES IF EXISTS ('{key}')"
    for path, body in (("/v1/sql", {"sql": sql}), (f"{route(name)}/alter", {"unset": f"'{key}'"})):
        assert "lakepack's own" in still_server.post(path, body, expect=422)["detail"]


def test_nothing_keeps_fewer_snapshots_than_the_table_asks_for(lakepack, lake):
    with lake.iceberg.open().transaction() as change:
        change.set_properties({"history.expire.min-snapshots-to-keep": "5"})
    vacuum = "/v1/tables/ice/db/t/vacuum"
    sql = "VACUUM TABLE ice.db.t EXPIRE SNAPSHOTS RETAIN_LAST 1"
    a_month_on = {"LAKEPACK_CLOCK_OFFSET_MS": str(30 * 86_400_000)}
    with lake.iceberg.unchanged(), serving(lakepack, lake, env=a_month_on) as server:
        assert server.post(vacuum, {"keepLast": 6})["keepLast"] == 6
        for path, body in ((vacuum, {"keepLast": 1, "dryRun": False}), ("/v1/sql", {"sql": sql})):
            assert "asks to keep 5 versions" in server.post(path, body, expect=422)["detail"]
        policy = {"enabled": True, "minRows": 0, "optimize": {"enabled": False}}
        server.put("/v1/policies/ice", policy | {"vacuum": {"keepLast": 1}})
        wait_until(lambda: server.get("/v1/jobs")["jobs"][0]["origin"] == "schedule")
        job = server.wait_for_job(server.get("/v1/jobs")["jobs"][0]["id"])
        assert "asks to keep 5 versions" in job["error"]["message"]


def test_a_partition_fields_name_leads_nowhere(server, lake):
    table = "/v1/tables/ice/db/t"
    server.post(f"{table}/layout", {"addPartition": "bucket(2, order_id) AS `../../../../x`"})
    server.post(f"{table}/optimize", {"migrate": True})
    assert all(path.resolve().is_relative_to(lake.iceberg.path) for path in lake.iceberg.paths())


def test_no_policy_lifts_a_guard_or_names_a_path(still_server, still_lake):
    for policy in [
        {"vacuum": {"retain": "0h", "force": True}},
        {"drain": {"from": str(still_lake.outside.path)}},
    ]:
        still_server.put("/v1/policies/lake/sales/orders", policy, expect=422)
    assert still_server.get("/v1/policies/lake/sales/orders")["policy"] == {}


def test_what_is_for_the_command_line_has_no_field(still_server, still_lake):
    outside = str(still_lake.outside.path)
    still_server.post(f"{ORDERS}/vacuum", {"dropBookmarks": True}, expect=400)
    still_server.post(f"{ORDERS}/optimize", {"output": outside}, expect=400)
    still_server.post(f"{ORDERS}/optimize", {"workDir": outside}, expect=400)
    still_server.get(f"{ORDERS}/check?repair=true&yes=true", expect=400)


def test_no_field_names_a_path(still_server, still_lake):
    outside = str(still_lake.outside.path)
    still_server.post(f"{ORDERS}/drain", {"staging": outside}, expect=422)
    for fields in ({"set": f"write.data.path='{outside}'"}, {"unset": "write.metadata.path"}):
        reply = still_server.post("/v1/tables/ice/db/t/alter", fields, expect=422)
        assert "where files go" in reply["detail"]


def test_every_text_that_a_request_can_give_is_known_to_name_no_path(still_server):
    """Whoever marks another text parameter `remote` adds it here, having checked it."""
    texts = set()
    for methods in still_server.get("/openapi.json")["paths"].values():
        for entry in methods.values():
            fields = {p["name"]: p["schema"] for p in entry["parameters"] if p["in"] == "query"}
            for content in entry.get("requestBody", {}).get("content", {}).values():
                fields |= content["schema"].get("properties", {})
            texts |= {n for n, s in fields.items() if s["type"] == "string" and "enum" not in s}
    columns = {"where", "keys", "sort", "zorder", "hilbert", "clusterBy", "dynamicPartition"}
    words = {"addPartition", "dropPartition", "sortOrder", "codec", "snapshots", "matching"}
    times = {"olderThan", "orphansBefore", "timestamp"}
    guarded = {"sql", "table", "staging", "set", "unset"}
    assert texts == columns | words | times | guarded
