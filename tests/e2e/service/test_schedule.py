"""What a pass of the schedule does, and when."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import folders
from support.lake import Lake, events, ran, skipped
from support.rows import assert_same_rows
from support.server import serving, wait_until

OFF = {"enabled": False}


@pytest.mark.parametrize("kind", ["delta", "iceberg-sqlite"])
@pytest.mark.slow
def test_a_week_of_streaming_ends_healthy_and_leaves_cold_partitions_alone(
    lakepack, tmp_path, kind
):
    lake = Lake(lakepack, tmp_path, kind)
    table = lake.create(partition_by=["day"])
    lake.switch_on()
    stored = table.as_stored(events(0)).schema
    written, cold, operations = [], {}, []
    for day in range(7):
        for _ in range(8):
            batches = [events(200 * (len(written) + n), day=day) for n in range(5)]
            paths = [table.new_data_path() for _ in batches]
            for rows, path in zip(batches, paths, strict=True):
                pq.write_table(rows.select(stored.names).cast(stored), path, store_schema=False)
            table.register(*paths, partition={"day": day})
            written += batches
            operations += ran(lake.auto())
            lake.wait(hours=3)
        cold[day] = [file.path for file in table.files() if file.partition == (day,)]
    assert (operations.count("t optimize"), operations.count("t vacuum")) == (56, 7)
    assert {day: [f.path for f in table.files() if f.partition == (day,)] for day in cold} == cold
    assert [len(paths) for paths in cold.values()] == [1] * 7
    assert_same_rows(table.read(), pa.concat_tables(written))

    lake.wait(hours=8 * 24)
    lake.auto()
    assert sorted(p for p in table.path.rglob("*.parquet") if "_log" not in str(p)) == table.paths()
    assert_same_rows(table.read(), pa.concat_tables(written))
    files, health = lake.query("SELECT files, health FROM measurements ORDER BY rowid DESC")[0]
    assert files == 7 and health >= 90


def test_nothing_changes_until_a_policy_is_switched_on(lake):
    table, batches = lake.fragmented()
    with table.unchanged():
        result = lake.auto()
        assert (result["table_count"], result["enabled_count"], result["jobs"]) == (1, 0, [])
        assert "no table has a policy that is switched on" in result["warnings"][0]
        assert lake.query("SELECT files, row_count FROM watched_tables") == [(6, 1200)]
        lake.switch_on()
        preview = lake.auto("--dry-run")
        assert [job["operation"] for job in preview["due"]] == ["optimize", "vacuum"]
        assert "2 jobs would run" in lake.auto("--dry-run", json=False).stdout
        assert lake.query("SELECT * FROM jobs") == []

    optimize, vacuum = lake.auto()["jobs"]
    assert optimize["result"]["verified"] and optimize["origin"] == "schedule"
    assert optimize["finished_at"] <= vacuum["started_at"]
    assert len(table.files()) == 1
    assert_same_rows(table.read(), batches)
    assert lake.query("SELECT files, operation, changed FROM measurements") == [
        (6, None, 0),
        (1, "optimize", 1),
        (1, "vacuum", 0),
    ]
    assert lake.query("SELECT files_saved FROM watched_tables") == [(5,)]


def test_an_idle_pass_opens_no_table_and_adds_nothing(lakepack, tmp_path, kind, faults):
    lake = Lake(lakepack, tmp_path, kind)
    table, _ = lake.fragmented()
    lake.switch_on(vacuum=OFF)
    for expected in (["t optimize"], ["t optimize"]):
        assert ran(lake.auto()) == expected
        assert ran(lake.auto()) == []
        lake.wait(hours=3)

    def counts():
        return [lake.query(f"SELECT count(*) FROM {n}") for n in ("jobs", "measurements", "chores")]

    before = counts()
    result = lake.auto(faults=faults)
    assert skipped(result) == {"t": "unchanged"} and result["measured_count"] == 0
    assert {call.operation for call in faults.calls} <= {"list", "stat"}
    assert counts() == before

    table.add_files([events(5000 + 200 * n) for n in range(5)])
    assert ran(lake.auto()) == []
    lake.wait(hours=3)
    assert ran(lake.auto()) == ["t optimize"] and len(table.files()) == 1


def test_a_tables_policy_wins_over_its_catalogs(lake):
    for name in "abc":
        lake.fragmented(name)
    lake.set_policies(
        {
            "prod": {"enabled": True, "optimize": {"target-size": "64MB"}, "vacuum": OFF},
            "prod.db.b": OFF,
            "prod.db.c": {"optimize": {"verify": False, "target_size": "32MB"}},
            "prod.db.gone": OFF,
        }
    )
    result = lake.auto()
    assert [
        (j["result"]["target_size"] >> 20, j["result"]["verified"]) for j in result["jobs"]
    ] == [
        (64, True),
        (32, False),
    ]
    assert ran(result) == ["a optimize", "c optimize"]
    assert result["warnings"] == [
        "prod.db.gone: it has a policy, but the catalog has no such table"
    ]


def test_only_the_largest_tables_and_none_with_few_rows(lake):
    for name, files in {"large": 9, "middle": 8, "small": 7, "chosen": 6, "tiny": 4}.items():
        lake.fragmented(name, files)
    lake.set_policies(
        {"prod": {"enabled": True, "top": 2, "vacuum": OFF}, "prod.db.chosen": {"enabled": True}}
    )
    result = lake.auto()
    assert ran(result) == ["chosen optimize", "large optimize", "middle optimize"]
    assert skipped(result) == {"small": "not_in_top", "tiny": "few_rows"}


def test_a_byte_budget_spreads_the_work_over_runs(lake):
    table = lake.create(partition_by=["day"])
    batches = [events(200 * n, day=n // 6) for n in range(12)]
    for day in (0, 1):
        table.add_files(batches[6 * day : 6 * day + 6], partition={"day": day})
    budget = sum(file.size for file in table.files()) * 11 // 20
    lake.switch_on(optimize={"max_bytes": f"{budget}B"}, vacuum=OFF)
    for files_left in (7, 2):
        assert lake.auto()["jobs"][0]["result"]["bytes_removed"] <= budget
        assert len(table.files()) == files_left
        lake.wait(hours=3)
    assert_same_rows(table.read(), batches)


def test_cron_times_are_kept_and_a_missed_one_is_made_up_once(lake):
    table, _ = lake.fragmented()
    lake.switch_on(optimize={"cron": "30 2 * * *"}, vacuum=OFF)
    for time, expected in [((12, 0), []), ((2, 10), []), ((2, 45), ["t optimize"]), ((23, 0), [])]:
        lake.wait_until(*time)
        assert ran(lake.auto()) == expected, time
    table.append(events(9000))
    lake.wait(hours=72)
    assert [ran(lake.auto()), ran(lake.auto())] == [["t optimize"], []]


def test_a_clock_that_was_far_ahead_does_not_stop_the_schedule(lake):
    lake.fragmented()
    lake.switch_on(optimize=OFF)
    lake.wait(hours=10_000)
    assert ran(lake.auto()) == ["t vacuum"]
    lake.wait(hours=-10_000)
    assert ran(lake.auto()) == ["t vacuum"]


@pytest.mark.threaded
def test_a_server_comes_back_to_a_table_at_each_turn(lake, lakepack):
    table, batches = lake.fragmented()
    lake.switch_on(optimize={"every": "1s"}, vacuum=OFF)
    with serving(lakepack, "--config", lake.config) as server:

        def files_saved():
            return server.get("/v1/tables")["tables"][0]["filesSaved"]

        wait_until(lambda: server.get("/v1/tables")["tables"] and files_saved() == 5)
        later = [events(5000 + 200 * n) for n in range(5)]
        table.add_files(later)
        wait_until(lambda: files_saved() == 10)
        assert 'lakepack_table_files{table="prod.db.t"} 1\n' in server.get("/metrics").text
    assert_same_rows(table.read(), batches + later)


def test_a_dropped_table_is_forgotten(lake):
    table, _ = lake.fragmented()
    lake.switch_on()
    lake.auto()
    shutil.rmtree(table.path)
    lake.wait(hours=24)
    result = lake.auto()
    assert (result["table_count"], result["jobs"]) == (0, [])


def write_folder(path, batches):
    path.mkdir(parents=True, exist_ok=True)
    for rows in batches:
        pq.write_table(rows, path / f"part-{rows['id'][0]}.parquet")


@pytest.mark.parametrize("by_name", [False, True])
def test_a_scheduled_drain_moves_staged_rows_once(lake, by_name):
    table = lake.create()
    staging = lake.warehouse / "db" / "staging"
    batches = [events(200 * n) for n in range(12)]
    write_folder(staging, batches[:6])
    source = "prod.db.staging" if by_name else str(staging)
    lake.set_policies(
        {
            "prod": {"enabled": True, "refresh": {"mode": "off"}},
            "prod.db.t": {"drain": {"from": source, "every": "1h"}},
        }
    )
    result = lake.auto()
    assert ran(result) == ["t drain"] and skipped(result)["staging"] == "staging"
    assert result["jobs"][0]["arguments"]["verify"] is True
    write_folder(staging, batches[6:])
    assert ran(lake.auto()) == []
    lake.wait(hours=1)
    assert ran(lake.auto()) == ["t drain"]
    assert_same_rows(table.read(), batches)
    assert list(staging.glob("*.parquet")) == []


def test_folders_are_refreshed_always_or_as_needed(lake):
    lake.fragmented()
    for name in ("always", "lazy", "never"):
        write_folder(lake.warehouse / "db" / name, [events(0)])
    lake.set_policies(
        {
            "prod": {"enabled": True, "optimize": OFF, "vacuum": OFF},
            "prod.db.lazy": {"refresh": {"mode": "as_needed"}},
            "prod.db.never": {"refresh": {"mode": "off"}},
        }
    )
    with folders.unchanged(lake.warehouse):
        assert ran(lake.auto()) == ["always refresh", "lazy refresh"]
        lake.wait(hours=1)
        assert ran(lake.auto()) == ["always refresh"]
    write_folder(lake.warehouse / "db" / "lazy", [events(200)])
    lake.wait(hours=1)
    assert ran(lake.auto()) == ["always refresh", "lazy refresh"]
