"""Files land near the target, and a second run commits nothing."""

import pytest

from e2e.cli.helpers import KB, SCHEMA, add_day, batches, events, files_by_day, sizes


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


def test_an_oversized_file_is_split_evenly(lakepack, flat):
    flat.add_files([events(0, 10_000)], compression="zstd")
    target = sizes(flat)[0] // 5
    optimize_for_good(lakepack, flat, f"--target-size={target}B")
    assert len(sizes(flat)) == 5 and all(0.8 < size / target < 1.2 for size in sizes(flat))
