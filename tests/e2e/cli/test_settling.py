"""Files land near the target, and a second run commits nothing."""

import numpy as np
import pytest

from e2e.cli.helpers import KB, SCHEMA, add_day, batches, events, files_by_day, sizes
from e2e.iceberg import row_deletes
from e2e.iceberg.test_version3 import VERSION_3
from e2e.table.promises import optimize_as_previewed
from support import deletion_vectors

MB = KB * KB


def rows_by_id(table):
    return table.read().cast(SCHEMA).sort_by("id")


def optimize_for_good(lakepack, table, *flags):
    rows = rows_by_id(table)
    result = lakepack("optimize", table, *flags)
    assert not any("settled" in warning for warning in result["warnings"])
    assert result["files_after"] == len(table.files())
    assert result["bytes_after"] == sum(sizes(table))
    assert rows_by_id(table).equals(rows)
    with table.unchanged():
        assert not lakepack("optimize", table, *[f for f in flags if f != "--all"])["changed"]
    return result


def table_for_deletes(table):
    properties = deletion_vectors.PROPERTIES if table.format == "delta" else None
    return table.create(SCHEMA, properties=properties)


def delete_positions(table, path, positions):
    if table.format == "delta":
        deletion_vectors.delete_positions(table, {path: positions})
    else:
        row_deletes.commit(table, row_deletes.positions(table, {path: positions}))


def assert_idle(lakepack, table, *flags, runs):
    with table.unchanged():
        assert not any(lakepack("optimize", table, *flags)["changed"] for _ in range(runs))


def test_inputs_that_shrink_by_half_still_land_near_the_target(lakepack, flat):
    flat.add_files(batches(60, rows=200), compression="none")
    result = optimize_for_good(lakepack, flat, "--target-size=150KB", "--codec=zstd")
    assert result["bytes_after"] < result["bytes_before"] * 0.6
    assert len(result["tasks"]) > 1
    assert all(110 * KB < size < 190 * KB for size in sizes(flat))


def test_inputs_that_shrink_fifty_fold(lakepack, flat):
    flat.add_files(batches(100, rows=15, note="n" * 1000), compression="none", use_dictionary=False)
    result = optimize_for_good(lakepack, flat, "--target-size=100KB", "--codec=zstd")
    assert result["bytes_after"] * 50 < result["bytes_before"]
    assert len(flat.files()) == 1


@pytest.mark.slow
def test_a_misleading_sample_is_corrected_in_the_same_run(lakepack, flat):
    """The first files do not shrink, and those after them all but vanish."""
    flat.add_files(batches(50, rows=3600), compression="zstd")
    hollow = batches(120, rows=200, first=10**6, note="n" * 1000)
    flat.add_files(hollow, compression="none", use_dictionary=False)
    result = optimize_for_good(lakepack, flat, "--target-size=2MB", "--codec=zstd")
    assert result["commit_count"] > 1
    assert (result["files_removed"], result["files_added"]) == (170, len(flat.files()))
    assert result["rows_written"] == 50 * 3600 + 120 * 200


def test_files_just_over_half_the_target_and_a_lone_small_one(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA, partition_by=["day"])
    add_day(table, 1, 6, rows=1000)
    add_day(table, 2, 1)
    target = f"--target-size={sizes(table)[1] * 19 // 10}B"
    assert optimize_for_good(lakepack, table, target)["commit_count"] == 0
    optimize_for_good(lakepack, table, target, f"--min-size={sizes(table)[-1] + 1}B")
    assert files_by_day(table) == {1: 3, 2: 1}


@pytest.mark.parametrize("minimum_share", [0.24, 0.75])
def test_of_five_runs_only_the_first_commits(lakepack, new_table, kind, minimum_share):
    table = new_table(kind).create(SCHEMA, partition_by=["day"])
    (half, *_) = add_day(table, 1, 6, rows=1000)
    add_day(table, 2, 1)
    table.add_files(batches(20, rows=200, day=3), partition={"day": 3}, compression="none")
    target = half.stat().st_size * 19 // 10
    flags = f"--target-size={target}B", f"--min-size={int(target * minimum_share)}B", "--codec=zstd"
    rows, version = rows_by_id(table), table.version()

    optimize_as_previewed(lakepack, table, *flags)

    assert files_by_day(table) == {1: 3 if minimum_share > 0.5 else 6, 2: 1, 3: 2}
    assert_idle(lakepack, table, *flags, runs=4)
    assert rows_by_id(table).equals(rows)
    assert table.read(version=version).cast(SCHEMA).sort_by("id").equals(rows)


def assert_purged_once(lakepack, table):
    result = optimize_as_previewed(lakepack, table)

    assert (result["files_added"], result["delete_files_removed"]) == (1, 1)
    assert [file.rows for file in table.files()] == [10]
    assert lakepack("check", table)["delete_file_count"] == 0
    assert_idle(lakepack, table, runs=2)
    assert rows_by_id(table).equals(events(0, 100).slice(90))


def test_of_three_runs_only_the_first_purges_a_lone_file(lakepack, new_table, kind):
    table = table_for_deletes(new_table(kind))
    (path,) = table.add_files([events(0, 100)])
    delete_positions(table, path, range(90))
    assert_purged_once(lakepack, table)


def test_of_three_runs_only_the_first_retires_an_iceberg_vector(lakepack, spark, new_table):
    columns = "id bigint, day int, note string"
    table = spark.create(new_table("iceberg-hint"), columns, properties=VERSION_3)
    spark.append(table, events(0, 100))
    spark.sql("delete from {t} where id < 90", t=table)
    assert [file.rows for file in table.files()] == [100]
    assert_purged_once(lakepack, table)


def test_files_are_not_swapped_for_as_many(lakepack, flat):
    flat.add_files(batches(6, rows=1000), compression="zstd")
    size = f"{sizes(flat)[-1] + 1}B"
    paths = flat.paths()
    result = optimize_for_good(lakepack, flat, "--target-size", size, "--min-size", size)
    assert flat.paths() == paths
    assert "would not make them fewer" in result["skipped"][0]["reason"]


@pytest.mark.parametrize(
    "flags",
    [
        "--target-size=60KB",
        "--max-size=60KB",
        "--min-size=30KB",
        "--min-size=1GB",
        "--target-size=60KB --min-size=60KB --max-size=60KB --min-input-files=2",
        "--target-size=60KB --all",
    ],
)
def test_any_sizes_settle_in_one_run(lakepack, flat, flags):
    counts = [20, 3000, 150, 700, 5, 90, 1300, 240, 60, 10, 400, 30] * 2
    flat.add_files([events(i * 10_000, n) for i, n in enumerate(counts)], compression="zstd")
    result = optimize_for_good(lakepack, flat, *flags.split())
    assert result["changed"] and sizes(flat)[-1] <= result["max_size"]


def test_an_input_a_little_over_the_target_loses_no_tail(lakepack, flat):
    flat.add_files([events(0, 4000)], compression="zstd", row_group_size=900)
    target = sizes(flat)[0] * 10 // 11
    result = optimize_for_good(lakepack, flat, f"--target-size={target}B", "--all")
    assert (result["rows_written"], result["files_added"]) == (4000, 1)

    result = optimize_for_good(lakepack, flat, f"--target-size={target}B", f"--max-size={target}B")
    assert (result["rows_written"], result["tasks"][0]["reason"]) == (4000, "split")
    small, large = sizes(flat)
    assert large < small * 1.3


@pytest.mark.slow
def test_eleven_megabytes_with_deletes_lose_no_live_row_to_a_target_of_ten(
    lakepack, new_table, kind
):
    table, rows = table_for_deletes(new_table(kind)), events(0, 214_000)
    (path,) = table.add_files([rows], compression="zstd", row_group_size=50_000)
    assert round(path.stat().st_size / MB) == 11
    deleted = [0, 49_999, 50_000, 200_000, len(rows) - 2]
    delete_positions(table, path, deleted)
    live = rows.take(np.delete(np.arange(len(rows)), deleted))
    saved = table.snapshot()

    for flag, files in [("--all", 1), ("--max-size=10MB", 2)]:
        table.restore(saved)
        result = optimize_as_previewed(lakepack, table, "--target-size=10MB", flag)
        assert (result["rows_written"], result["rows_deleted"]) == (len(live), len(deleted))
        assert path not in table.paths() and len(table.paths()) == files
        assert rows_by_id(table).equals(live)


def test_an_oversized_file_is_split_evenly(lakepack, flat):
    flat.add_files([events(0, 10_000)], compression="zstd")
    target = sizes(flat)[0] // 5
    optimize_for_good(lakepack, flat, f"--target-size={target}B")
    assert len(sizes(flat)) == 5 and all(0.8 < size / target < 1.2 for size in sizes(flat))
