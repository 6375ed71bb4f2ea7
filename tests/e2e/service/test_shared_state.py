"""Catalogs of one name that share a state folder, and a state folder of an earlier version."""

import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from support.lake import Lake, ran
from support.program import TIMEOUT_SECONDS
from support.server import serving

POLICY = "/v1/policies/prod"
TABLE = "/v1/tables/prod/db/t"


@pytest.fixture
def namesake(lakepack, tmp_path):
    """Another catalog that is called prod, in another file."""
    return Lake(lakepack, tmp_path / "namesake")


def switch_on_through_the_api(lake):
    with serving(lake.lakepack, "--config", lake.config) as server:
        server.put(POLICY, {"enabled": True})


def test_a_policy_holds_only_for_the_catalog_that_it_was_set_on(lake, namesake):
    table, _ = namesake.fragmented()
    switch_on_through_the_api(lake)
    with table.unchanged():
        assert namesake.auto()["enabled_count"] == 0


def test_a_catalog_keeps_its_policy_in_another_file_and_when_it_moves(lake, lakepack, tmp_path):
    switch_on_through_the_api(lake)
    lake.fragmented()
    copy = shutil.copy(lake.config, tmp_path / "copy.yaml")
    assert lakepack("auto", "--config", copy, "--dry-run")["enabled_count"] == 1
    lake.catalog["warehouse"] = str(lake.warehouse.rename(tmp_path / "moved"))
    lake.set_policies({})
    assert ran(lake.auto()) == ["t optimize", "t vacuum"]


def test_a_variable_can_point_a_name_at_another_catalog(lake, namesake, lakepack):
    namesake.fragmented()
    switch_on_through_the_api(lake)
    env = {"PYICEBERG_CATALOG__PROD__WAREHOUSE": str(namesake.warehouse)}
    result = lakepack("auto", "--config", lake.config, env=env)
    assert (result["table_count"], result["enabled_count"]) == (1, 0)


def test_namesakes_each_keep_their_turns_and_their_history(lake, namesake):
    for one, files in ((lake, 6), (namesake, 8)):
        one.fragmented(files=files)
        one.switch_on()
        assert ran(one.auto()) == ["t optimize", "t vacuum"]
    assert ran(lake.auto()) == ran(namesake.auto()) == []
    assert lake.query("SELECT files_saved FROM watched_tables ORDER BY 1") == [(5,), (7,)]


@pytest.mark.threaded
def test_a_server_neither_runs_nor_shows_the_jobs_of_a_namesake(lake, namesake, lakepack, faults):
    ours, _ = lake.fragmented()
    theirs, _ = namesake.fragmented()
    release = threading.Event()
    faults.before("upload").run(lambda: release.wait(TIMEOUT_SECONDS))
    with (
        theirs.unchanged(),
        serving(lakepack, "--config", lake.config, faults=faults) as server,
        serving(lakepack, "--config", namesake.config, token="other") as other,
    ):
        server.submit(f"{TABLE}/optimize")
        waiting = server.submit(f"{TABLE}/rollback", {"version": 0})["id"]
        try:
            assert other.get("/v1/jobs")["jobs"] == []
            other.get(f"/v1/jobs/{waiting}", expect=404)
            other.delete(f"/v1/jobs/{waiting}", expect=404)
        finally:
            release.set()
        assert server.wait_for_job(waiting)["state"] == "succeeded"
    assert ours.files() == []


def test_a_state_database_of_version_1_is_upgraded_with_all_that_it_holds(lake, lakepack):
    lake.fragmented()
    lakepack.state.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(lakepack.state / "state.db")) as database:
        database.executescript(Path(__file__).with_name("state-1.sql").read_text())
    result = lake.auto()
    assert ran(result) == ["t optimize"]
    assert [(s["operation"], s["detail"]) for s in result["skipped"]] == [("vacuum", "no access")]
    assert lake.query("SELECT files FROM measurements") == [(40,), (30,), (6,), (1,)]
    assert lake.query("SELECT files_saved FROM watched_tables") == [(105,)]
