"""describe and files."""

import datetime
import statistics

import pytest

from e2e.cli.helpers import KB, SCHEMA, add_day, as_path, batches, events, sizes


def test_describe_agrees_with_another_engine(lakepack, daily):
    add_day(daily, 4, 2, rows=2000)
    with daily.unchanged():
        result = lakepack("describe", daily)
    found = sizes(daily)
    assert (result["format"], result["version"]) == (daily.format, daily.version())
    assert as_path(result["location"]) == str(daily.path)
    assert (result["file_count"], result["total_bytes"]) == (16, sum(found))
    assert result["row_count"] == daily.read().num_rows
    assert result["average_file_size"] == sum(found) // 16
    assert result["median_file_size"] == int(statistics.median(found))
    assert (result["smallest_file_size"], result["largest_file_size"]) == (found[0], found[-1])
    assert [(r["from"], r["to"], r["file_count"]) for r in result["histogram"][:3]] == [
        (0, 64 * KB, 14),
        (64 * KB, 256 * KB, 2),
        (256 * KB, 1024 * KB, 0),
    ]
    assert sum(r["total_bytes"] for r in result["histogram"]) == sum(found)
    assert (result["target_size"], result["small_file_count"]) == (256 * KB * KB, 16)
    assert result["partition_by"] == [{"name": "day", "source": "day", "transform": "identity"}]
    assert (result["partition_count"], result["partitions"]) == (4, None)
    assert [(c["name"], c["type"]) for c in result["schema"]] == [
        ("id", "long"),
        ("day", "int"),
        ("note", "string"),
    ]
    assert result["metadata"]["file_count"] == {"delta": 5, "iceberg": 4}[daily.format]
    assert set(result["deletes"].values()) == {0}
    committed = datetime.datetime.fromisoformat(result["committed_at"])
    assert abs(datetime.datetime.now(datetime.UTC) - committed) < datetime.timedelta(hours=1)


def test_describe_lists_partitions_in_the_order_of_their_values(lakepack, daily):
    (path,) = add_day(daily, 10, 1)
    listed = lakepack("describe", daily, "--partitions")["partitions"]
    assert [(p["partition"], p["file_count"], p["row_count"]) for p in listed] == [
        ("day=1", 6, 60),
        ("day=2", 6, 60),
        ("day=3", 2, 20),
        ("day=10", 1, 10),
    ]
    assert listed[3]["total_bytes"] == path.stat().st_size

    text = lakepack("describe", daily, "--partitions", json=False).stdout
    for part in ["15 files", "150 rows", "4, by day", "under 64", "median", "day=10", "note"]:
        assert part in text


def test_describe_an_empty_table(lakepack, flat):
    result = lakepack("describe", flat, "--partitions")
    assert (result["file_count"], result["row_count"], result["partitions"]) == (0, 0, [])
    assert result["median_file_size"] is None and result["version"] == flat.version()
    assert "0 files" in lakepack("describe", flat, json=False).stdout
    assert lakepack("files", flat)["files"] == []


def test_files_prints_one_location_a_line(lakepack, daily):
    result = lakepack("files", daily, json=False)
    assert sorted(map(as_path, result.stdout.splitlines())) == sorted(map(str, daily.paths()))
    assert result.stderr == ""

    result = lakepack("files", daily)
    assert {
        (as_path(f["location"]), f["size"], f["row_count"], f["partition"]) for f in result["files"]
    } == {(str(f.path), f.size, f.rows, f"day={f.partition[0]}") for f in daily.files()}
    assert (result["file_count"], result["total_bytes"]) == (14, sum(sizes(daily)))


def test_files_prunes_by_partition_and_by_bounds(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA, partition_by=["day"])
    for first, day in [(0, 1), (100, 1), (200, 2)]:
        table.append(events(first, first // 100 + 1, day))

    def rows_in_files(where):
        return sorted(f["row_count"] for f in lakepack("files", table, "--where", where)["files"])

    assert rows_in_files("day = 1") == [1, 2]
    assert rows_in_files("id = 101") == [2]
    assert rows_in_files("day = 1 and id > 150") == []
    assert rows_in_files("day = 2 or id < 5") == [1, 3]
    assert "note" in lakepack("files", table, "--where", "nots = 'x'", expect=2).stderr


@pytest.mark.parametrize("command", ["files", "describe", "check"])
def test_an_earlier_version(lakepack, flat, command):
    flat.add_files(batches(2))
    version = flat.version()
    flat.add_files(batches(3))
    result = lakepack(command, flat, "--version", version)
    assert (result["version"], result["file_count"]) == (version, 2)
    assert "12345" in lakepack(command, flat, "--version=12345", expect=(1, 2)).stderr
