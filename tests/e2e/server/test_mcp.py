"""`lakepack mcp`, driven by the official client, and by lines that no client would send."""

import json
import subprocess
import threading

import pyarrow as pa
import pytest
from mcp import MCPError

from e2e.server.mcp_client import call, converse, failure
from support.delta_table import DeltaTable
from support.program import TIMEOUT_SECONDS
from support.rows import assert_same_rows
from support.served_lake import BATCHES, TABLES

READING = {"list_tables", "describe_table", "advise_table", "get_table_history"}
DESTRUCTIVE = {"vacuum_table", "rollback_table", "restore_table"}


def request(number, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_tools_are_declared_with_their_fields_and_their_risks(lakepack, still_lake, mode):
    async def talk(client):
        assert (await call(client, "list_tables"))["tables"] == sorted(TABLES)
        return client.protocol_version, (await client.list_tools()).tools

    revision, listed = converse(lakepack, [still_lake], talk, mode)
    assert revision == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
    tools = {tool.name: tool for tool in listed}
    assert tools.keys() >= READING | DESTRUCTIVE | {"optimize_table", "refresh_table"}
    assert all(tools[name].annotations.read_only_hint for name in READING)
    assert not tools["optimize_table"].annotations.read_only_hint
    assert {name for name, t in tools.items() if t.annotations.destructive_hint} == DESTRUCTIVE
    assert "target_size_mb" in tools["optimize_table"].input_schema["properties"]
    vacuum = tools["vacuum_table"].input_schema
    assert vacuum["required"] == ["table"] and vacuum["properties"]["dry_run"]["default"] is True
    assert "retention_hours" in vacuum["properties"] and "force" not in vacuum["properties"]


@pytest.mark.parametrize("name", TABLES)
def test_an_agent_looks_after_a_table(lakepack, lake, name):
    table = lake[name]
    before, old_files = table.version(), table.paths()

    async def talk(client):
        assert (await call(client, "describe_table", table=name))["file_count"] == 6
        assert (await call(client, "advise_table", table=name))["excess_files"] == 5
        assert (await call(client, "refresh_table", table=name))["files_added"] == 6
        await call(client, "optimize_table", table=name, target_size_mb=64)
        assert len(table.files()) == 1
        await call(client, "rollback_table", table=name, version=before)
        assert len(table.files()) == 6
        await call(client, "optimize_table", table=name)
        assert (await call(client, "get_table_history", table=name))["version"] == table.version()

        short = {"table": name, "retention_hours": 0, "force": True}
        with table.unchanged():
            assert (await call(client, "vacuum_table", **short))["dry_run"] is True
        await call(client, "vacuum_table", **short, dry_run=False)

    converse(lakepack, [lake, "--allow-short-retention"], talk)
    assert not any(path.exists() for path in old_files)
    assert_same_rows(table.read(), BATCHES)


def test_an_agent_is_confined_and_told_what_is_wrong(lakepack, still_lake):
    outside, orders = str(still_lake.outside.path), "lake.sales.orders"
    (lakepack.home / "near").symlink_to(outside)

    async def talk(client):
        for table in (outside, f"file://{outside}", "./near", "lake.`..`.outside", "lake/../*"):
            for tool in ("optimize_table", "refresh_table"):
                assert "configured catalogs" in await failure(client, tool, table=table)
        for table in ("near", still_lake.iceberg.uri, str(still_lake.root), "sqlite:catalog.db"):
            assert "configured catalogs" in await failure(client, "advise_table", table=table)
        for more in ({}, {"force": True}):
            text = await failure(client, "vacuum_table", table=orders, retention_hours=0, **more)
            assert "--allow-short-retention" in text
        assert "'target_size_mb'" in await failure(
            client, "optimize_table", table=orders, target_size=1
        )
        assert "'table' is needed" in await failure(client, "describe_table")
        assert "'version'" in await failure(client, "rollback_table", table=orders)

    converse(lakepack, [still_lake], talk)


def test_read_only_offers_nothing_that_writes(lakepack, still_lake):
    async def talk(client):
        with pytest.raises(MCPError, match="no tool 'optimize_table'"):
            await client.call_tool("optimize_table", {"table": "lake.sales.orders"})
        return (await client.list_tools()).tools

    tools = converse(lakepack, [still_lake, "--read-only"], talk)
    assert {tool.name for tool in tools} >= READING
    assert all(tool.annotations.read_only_hint for tool in tools)


def test_replies_are_bounded_and_say_what_they_left_out(lakepack, tmp_path):
    rows = pa.table({"part": range(1100), "value": range(1100)})
    properties = {"notes": "x" * 100_000}
    DeltaTable(tmp_path / "db" / "wide").create(rows.schema, ["part"], properties).append(rows)

    async def talk(client):
        return [
            await call(client, "list_table_files", table="db.wide"),
            await call(client, "describe_table", table="db.wide", partitions=True),
            await call(client, "describe_table", table="db.*", partitions=True),
        ]

    files, described, swept = results = converse(lakepack, ["--catalog", tmp_path], talk)
    assert all(len(json.dumps(result, separators=",:")) <= 32 * 1024 for result in results)
    assert files["truncated"] == {"files": 1100} and files["file_count"] == 1100
    assert 0 < len(files["files"]) < 1100
    assert described["truncated"] == {"partitions": 1100, "properties": True}
    assert swept["tables"][0]["file_count"] == 1100


def test_bad_lines_are_answered_and_the_rest_go_on(lakepack, still_lake):
    lines = [
        "{not json",
        "",
        "[1]",
        '{"jsonrpc": "2.0", "id": {}, "method": "ping"}',
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        '{"jsonrpc": "2.0", "id": "a", "method": "resources/list"}\r',
        '"' + "x" * 2**20 + '"',
        request(7, "describe_table", table="ice.db.t"),
    ]
    out = lakepack("mcp", still_lake, stdin="\n".join(lines), json=False).stdout
    *errors, last = map(json.loads, out.splitlines())
    assert [(reply["id"], reply["error"]["code"]) for reply in errors] == [
        (None, -32700),
        (None, -32600),
        (None, -32600),
        ("a", -32601),
        (None, -32600),
    ]
    assert (last["id"], last["result"]["structuredContent"]["file_count"]) == (7, 6)


@pytest.mark.threaded
def test_a_running_call_reports_progress_and_can_be_cancelled(lakepack, lake, faults):
    release = threading.Event()
    faults.before("upload").run(lambda: release.wait(TIMEOUT_SECONDS))
    optimize = json.loads(request(1, "optimize_table", table="lake.sales.orders"))
    optimize["params"]["_meta"] = {"progressToken": "p"}
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with lakepack.started("mcp", lake, faults=faults, **pipes) as process:
        replies = map(json.loads, process.stdout)
        print(json.dumps(optimize), file=process.stdin, flush=True)
        assert next(replies)["params"]["progressToken"] == "p"
        ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
        print(json.dumps(cancel), json.dumps(ping), sep="\n", file=process.stdin, flush=True)
        assert next(reply for reply in replies if "id" in reply)["id"] == 2
        release.set()
        process.stdin.close()
        assert list(replies) == [] and process.wait(TIMEOUT_SECONDS) == 0
    assert len(lake.delta.files()) == 6
