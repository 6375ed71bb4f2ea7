"""Plain folders in a served catalog: `refresh` by request, and by the schedule."""

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from support import folders
from support.served_lake import BATCHES, TABLES, route
from support.server import wait_until

WRITERS = {"parquet": pq.write_table, "csv": pyarrow.csv.write_csv}
CLICKS = "/v1/tables/lake/raw/clicks"


@pytest.fixture(params=WRITERS)
def add_clicks(lake, request):
    def add(day):
        folder = lake.warehouse / "raw" / "clicks" / f"day_of_week={day}"
        folder.mkdir(parents=True)
        WRITERS[request.param](BATCHES[day], folder / f"part.{request.param}")

    add(0)
    return add


def test_a_request_brings_a_folder_up_to_date(add_clicks, server, lake):
    server.get("/v1/tables")  # waits for the first survey, which lists the folder too
    first = server.post(f"{CLICKS}/refresh", {})
    assert (first["fileCount"], first["partitionColumns"]) == (1, ["day_of_week"])
    assert [column["name"] for column in first["schema"]] == ["order_id", "ship_to", "day_of_week"]
    add_clicks(1)
    add_clicks(2)
    with folders.unchanged(lake.warehouse):
        assert server.get(CLICKS)["fileCount"] == 1, "measuring made the saved list stale"
        assert server.post(f"{CLICKS}/refresh", {"where": "day_of_week = 1"})["filesAdded"] == 1
        assert server.get(CLICKS)["fileCount"] == 2
        sql = "ALTER TABLE lake.raw.clicks REFRESH METADATA"
        server.post("/v1/sql", {"sql": sql})
        assert server.get(CLICKS)["fileCount"] == 3
        assert server.post(f"{CLICKS}/refresh", {"forget": True})["outcome"] == "forgotten"
    assert server.get(f"{CLICKS}/metrics")["measurements"][-1]["files"] == 3


def test_a_policy_refreshes_a_folder_and_no_chore_fails_on_it(add_clicks, server):
    policy = {"enabled": True, "minRows": 0, "refresh": {"every": "1s", "expireAfter": "9h"}}
    server.put(CLICKS.replace("tables", "policies"), policy)
    add_clicks(1)

    def refreshed_jobs():
        jobs = server.get("/v1/jobs")["jobs"]
        return any((job["result"] or {}).get("partitionCount") == 2 for job in jobs) and jobs

    assert [job["error"] for job in wait_until(refreshed_jobs) if job["error"]] == []
    assert server.get(CLICKS)["fileCount"] == 2


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_refreshed_and_not_changed(still_server, name):
    assert still_server.post(f"{route(name)}/refresh")["fileCount"] == 6
    still_server.post(f"{route(name)}/refresh", token=still_server.read_only_token, expect=403)
