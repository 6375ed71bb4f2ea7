"""The routes, as a program uses them."""

import json
from urllib.parse import quote

import pytest

from support.delta_table import DeltaTable
from support.rows import assert_same_rows
from support.served_lake import BATCHES, ORDERS, TABLES, fill, route
from support.server import serving, wait_until


def keys_of(value, skipped):
    if isinstance(value, dict):
        for key, member in value.items():
            yield key
            yield from () if key in skipped else keys_of(member, skipped)
    elif isinstance(value, list):
        for item in value:
            yield from keys_of(item, skipped)


def test_the_session_names_the_token_and_the_catalogs(still_server, lakepack):
    session = still_server.get("/v1/session", token=still_server.read_only_token).json
    assert (session["name"], session["readOnly"]) == ("viewer", True)
    assert sorted(session["catalogs"]) == ["ice", "lake"]
    assert session["version"] == lakepack("--version")["lakepack_version"]


def test_the_lake_is_listed_with_its_measurements(still_server):
    def measured():
        tables = still_server.get("/v1/tables")["tables"]
        return len(tables) == 2 and all(table["measuredAt"] for table in tables) and tables

    tables = {table["table"]: table for table in wait_until(measured)}
    assert tables.keys() == set(TABLES)
    assert {(t["files"], t["rows"], t["enabled"]) for t in tables.values()} == {(6, 12, False)}
    assert still_server.get(f"{ORDERS}/metrics")["measurements"][-1]["files"] == 6
    still_server.get("/v1/tables/lake/sales/absent/metrics", expect=404)


@pytest.mark.parametrize("name", TABLES)
def test_reading_routes_agree_with_the_other_engine(still_server, still_lake, name):
    table, path = still_lake[name], route(name)
    described = still_server.get(f"{path}?partitions=true")
    assert (described["fileCount"], described["version"]) == (6, table.version())
    assert still_server.get(f"{path}/advice")["files"] == 6
    assert still_server.get(f"{path}/check")["ok"] is True
    assert len(still_server.get(f"{path}/history?limit=1")["history"]) == 1
    files = still_server.get(f"{path}/files")["files"]
    assert {file["location"].removeprefix("file://") for file in files} == set(
        map(str, table.paths())
    )
    assert still_server.get(f"{path}/files?where=ship_to+%3D+'south'")["files"] == []


@pytest.mark.parametrize("name", TABLES)
def test_our_keys_are_camel_case_and_users_keys_are_their_own(still_server, name):
    described = still_server.get(f"{route(name)}?partitions=true").json
    assert described["properties"]["owner_team"] == "a_b"
    assert described["partitions"][0]["values"] == {"ship_to": "north_east"}
    assert [column["name"] for column in described["schema"]] == ["order_id", "ship_to"]
    results = [still_server.get(route(name) + tail).json for tail in ("/files", "/advice")]
    assert [k for k in keys_of([described, *results], {"properties", "values"}) if "_" in k] == []


@pytest.mark.parametrize("name", TABLES)
def test_optimize_and_roll_back(server, lake, name):
    table, path = lake[name], route(name)
    before = table.version()
    with table.unchanged():
        assert server.post(f"{path}/optimize", {"dryRun": True})["filesAfter"] == 1
    result = server.post(f"{path}/optimize", {"targetSizeMb": 0.5, "verify": True})
    assert (result["targetSize"], result["verified"], len(table.files())) == (2**19, True, 1)
    assert_same_rows(table.read(), BATCHES)
    assert server.get(result.headers["Location"])["result"]["filesRemoved"] == 6

    history = server.get(f"{path}/history")["history"]
    ours = next(entry for entry in history if entry["filesRemoved"] == 6)
    assert "target_size" in json.dumps([ours["parameters"], ours["summary"]]).replace("-", "_")

    # JavaScript cannot hold a snapshot's id in a number.
    assert server.post(f"{path}/rollback", {"version": str(before)})["changed"] is True
    assert len(table.files()) == 6
    assert_same_rows(table.read(), BATCHES)


def test_restore_takes_a_time(server, lake):
    first_append = server.get(f"{ORDERS}?version=1")["committedAt"]
    assert server.post(f"{ORDERS}/restore", {"timestamp": first_append})["restoredVersion"] == 1
    assert_same_rows(lake.delta.read(), BATCHES[:3])


def test_a_vacuum_is_a_dry_run_unless_it_says_otherwise(lakepack, lake):
    old = lake.delta.paths()
    with serving(lakepack, lake, "--allow-short-retention") as server:
        server.post(f"{ORDERS}/optimize")
        short = {"retentionHours": 0, "force": True}
        with lake.delta.unchanged():
            assert (
                "'force'" in server.post(f"{ORDERS}/vacuum", {"retentionHours": 0}, expect=422).text
            )
            preview = server.post(f"{ORDERS}/vacuum", short)
        assert preview["dryRun"] is True and len(preview["files"]) == preview["fileCount"] >= 6
        assert server.post(f"{ORDERS}/vacuum", short | {"dryRun": False})["changed"] is True
    assert not any(path.exists() for path in old)
    assert_same_rows(lake.delta.read(), BATCHES)


def test_a_job_can_be_followed(server, lake):
    accepted = server.submit(f"{ORDERS}/optimize", {"minInputFiles": 2})
    assert accepted.headers["Location"] == f"/v1/jobs/{accepted['id']}"
    assert accepted.headers["Preference-Applied"] == "respond-async"
    job = server.wait_for_job(accepted["id"])
    assert (job["state"], job["table"]) == ("succeeded", "lake.sales.orders")
    assert job["result"]["filesAfter"] == len(lake.delta.files()) == 1
    assert [j["id"] for j in server.get("/v1/jobs?table=lake.sales.orders")["jobs"]] == [job["id"]]
    assert server.get("/v1/jobs?table=ice.db.t")["jobs"] == []
    server.delete(f"/v1/jobs/{job['id']}", expect=409)
    server.get("/v1/jobs/999", expect=404)
    assert wait_until(lambda: server.events("job")[1:])[0]["state"] == "succeeded"


def test_policies_are_read_and_replaced_in_camel_case(server):
    catalog, table = "/v1/policies/lake", "/v1/policies/lake/sales/orders"
    assert server.get(catalog)["effective"]["enabled"] is False
    policy = {"minRows": 5, "optimize": {"every": "1h", "maxBytes": "1GB"}}
    assert server.put(catalog, policy)["policy"] == policy
    effective = server.put(table, {"minRows": 7})["effective"]
    assert (effective["minRows"], effective["optimize"]["maxBytes"]) == (7, "1GB")
    assert server.put(table, {})["effective"]["minRows"] == 5

    for wrong, named in [
        ({"optimize": {"maxByte": "1GB"}}, "did you mean 'maxBytes'"),
        ({"optimize": {"maxBytes": "lots"}}, "maxBytes"),
        ({"minRows": -1}, "minRows"),
        ([], "must be a policy"),
    ]:
        assert named in server.put(catalog, wrong, expect=400)["detail"]
    assert server.get(catalog)["policy"] == policy
    server.get("/v1/policies/nowhere", expect=404)


def test_a_policy_that_is_switched_on_compacts_its_table(server, lake):
    server.put("/v1/policies/lake/sales/orders", {"enabled": True, "minRows": 0})
    wait_until(lambda: len(lake.delta.files()) == 1)
    assert_same_rows(lake.delta.read(), BATCHES)
    assert len(lake.iceberg.files()) == 6


def test_sql_reads_at_once_and_writes_through_the_queue(server, lake):
    script = "OPTIMIZE ice.db.t; SELECT count(*) AS file_count FROM ice.db.t.files"
    counted = server.post("/v1/sql", {"sql": script})["statements"][1]
    assert (counted["columns"], counted["rows"]) == (["file_count"], [[1]])
    assert [job["operation"] for job in server.get("/v1/jobs")["jobs"]] == ["optimize"]
    assert_same_rows(lake.iceberg.read(), BATCHES)
    refresh = {"sql": "ALTER TABLE ice.db.t REFRESH METADATA"}
    assert "was refreshed" in server.post("/v1/sql", refresh)["statements"][0]["rows"][0][1]
    server.post("/v1/sql", {"sql": "OPTIMISE ice.db.t"}, expect=400)


def test_a_catalog_given_by_uri_is_called_default_and_is_the_only_one(lakepack, lake):
    lake.iceberg.add_files(BATCHES * 8, partition={"ship_to": "north_east"})
    uri = lake.iceberg.uri
    with serving(lakepack, lake, "--catalog", uri) as server:
        assert [table["table"] for table in server.get("/v1/tables")["tables"]] == ["default.db.t"]
        commands = [f["command"] for f in server.get("/v1/tables/default/db/t/advice")["findings"]]
        assert any(uri in (command or "") for command in commands)
        server.get(ORDERS, expect=404)


@pytest.mark.parametrize(
    ("folder", "path"),
    [
        ("top", "-/top"),
        ("a/b/deep", "a.b/deep"),
        ("sales/v1.2", "sales/v1.2"),
        ('sales/<b>"é`\n', "sales/" + quote('<b>"é`\n')),
    ],
)
def test_any_table_of_a_catalog_has_a_route(lakepack, tmp_path, folder, path):
    place = tmp_path / "w" / folder
    place.parent.mkdir(parents=True)
    fill(DeltaTable(tmp_path / "plain")).path.rename(place)
    with serving(lakepack, "--catalog", tmp_path / "w") as server:
        (listed,) = wait_until(lambda: server.get("/v1/tables")["tables"])
        assert path == f"{listed['schema'] or '-'}/{quote(listed['name'])}"
        assert server.post(f"/v1/tables/default/{path}/optimize")["filesAfter"] == 1
        assert server.get(f"/v1/tables/default/{path}")["fileCount"] == 1
        assert wait_until(lambda: server.events("job"))[0]["table"] == listed["table"]
        lines = server.get("/metrics").text.splitlines()
        assert all(line.startswith(("# ", "lakepack_")) for line in lines)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"targetSize": 256}, "unknown field 'targetSize'; did you mean 'targetSizeMb'?"),
        ({"dry_run": True}, "did you mean 'dryRun'?"),
        ({"table": "ice.db.t"}, "unknown field 'table'"),
        ({"targetSizeMb": "256"}, "targetSizeMb: expected a number"),
        ({"targetSizeMb": -1}, "targetSizeMb: "),
        ({"targetSizeMb": 1e300}, "targetSizeMb: "),
        ({"minInputFiles": 1.5}, "minInputFiles: expected a whole number"),
        ({"dryRun": "true"}, "dryRun: expected true or false"),
        ({"dryRun": None}, "dryRun: "),
        ({"only": "logs"}, "only: expected data or manifests"),
        ({"where": "ship_to = 'a'\0 and 1"}, "where: the text holds a NUL"),
        ({"where": "order_id = 1"}, "order_id"),
        ('{"dryRun": true, "dryRun": false}', "dryRun: given more than once"),
        ('{"dryRun": tru', "invalid JSON at line 1"),
        (b"\xff\xfe", "invalid JSON"),
        ("[" * 10000, "nested"),
        ([], "a JSON object"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_wrong_field_is_named(still_server, body, message):
    assert message in still_server.post(f"{ORDERS}/optimize", body, expect=400)["detail"]


def test_a_field_in_the_wrong_place_is_never_ignored(still_server):
    assert "dryRun" in still_server.post(f"{ORDERS}/optimize?dryRun=true", expect=400)["detail"]
    assert "limit" in still_server.get(f"{ORDERS}/history?limt=1", expect=400)["detail"]
    assert "limit" in still_server.get(f"{ORDERS}/history?limit=x", expect=400)["detail"]
    still_server.request("GET", f"{ORDERS}/history", {"limit": 1}, expect=400)


def test_a_body_may_start_with_a_byte_order_mark(still_server):
    assert still_server.post(f"{ORDERS}/optimize", b'\xef\xbb\xbf{"dryRun": true}\r\n')["dryRun"]


def test_what_is_absent_is_named(still_server):
    assert "sales.orders" in still_server.get("/v1/tables/lake/sales/order", expect=404)["detail"]
    assert "lake" in still_server.get("/v1/tables/lakes/sales/orders", expect=404)["detail"]
    assert still_server.post("/v1/tables/ice/db/x/optimize", expect=404)["code"] == "not_found"
    still_server.get("/v2/tables", expect=404)
    assert still_server.get(f"{ORDERS}/vacuum", expect=405).headers["Allow"] == "POST"
