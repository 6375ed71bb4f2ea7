"""The schedule, REST and MCP refuse a table that they do not understand, as commands do."""

import pytest

from e2e.delta.helpers import protocol
from e2e.iceberg.layout import editing
from e2e.server.mcp_client import converse, failure
from support.served_lake import TABLES, route
from support.server import serving

CAUSES = {"lake.sales.orders": "teleportation", "ice.db.t": "encrypt"}


@pytest.fixture
def strange_lake(lake):
    lake.delta.commit(protocol(writers=["teleportation"]))
    with editing(lake.iceberg) as document:
        document["encryption-keys"] = [{}]
    with lake.delta.unchanged(), lake.iceberg.unchanged():
        yield lake


def test_rest_names_the_feature(lakepack, strange_lake):
    short = {"retentionHours": 0, "force": True, "dryRun": False}
    with serving(lakepack, strange_lake, "--allow-short-retention") as server:
        for name in TABLES:
            for action, body in [("optimize", {}), ("vacuum", short)]:
                assert CAUSES[name] in server.post(f"{route(name)}/{action}", body, expect=422).text


def test_mcp_names_the_feature(lakepack, strange_lake):
    async def talk(client):
        for name in TABLES:
            for tool in ("optimize_table", "vacuum_table"):
                assert CAUSES[name] in await failure(client, tool, table=name)

    converse(lakepack, [strange_lake], talk)


def test_the_schedule_names_the_feature(lakepack, strange_lake):
    with (strange_lake.root / "config.yaml").open("a") as config:
        policy = "{enabled: true, min_rows: 1}"
        config.write(f"policies: {{lake: {policy}, ice: {policy}}}\n")
    jobs = lakepack("auto", strange_lake, expect=1)["jobs"]
    assert len(jobs) == 4
    for job in jobs:
        assert job["error"]["code"] == "refused"
        assert CAUSES[job["table"]] in job["error"]["message"]
