"""optimize's flags, and its report."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.cli.helpers import KB, SCHEMA, add_day, batches, events, files_by_day, sizes
from support.rows import assert_same_rows

TARGET_PROPERTY = {"delta": "delta.targetFileSize", "iceberg": "write.target-file-size-bytes"}
CODEC_PROPERTY = {
    "delta": "delta.parquet.compression.codec",
    "iceberg": "write.parquet.compression-codec",
}


def codecs(table):
    return {pq.read_metadata(path).row_group(0).column(0).compression for path in table.paths()}


@pytest.mark.threaded
def test_the_report_tells_what_another_engine_sees(lakepack, daily):
    rows, before, version = daily.read(), set(daily.files()), daily.version()
    result = lakepack("optimize", daily, "--threads=4")
    after = set(daily.files())

    assert_same_rows(daily.read(), rows)
    assert files_by_day(daily) == {1: 1, 2: 1, 3: 2}
    for name, files in [
        ("before", before),
        ("after", after),
        ("removed", before - after),
        ("added", after - before),
    ]:
        assert result[f"files_{name}"] == len(files)
        assert result[f"bytes_{name}"] == sum(file.size for file in files)
    assert (result["version_before"], result["version_after"]) == (version, daily.version())
    assert (result["rows_written"], result["rows_deleted"], result["commit_count"]) == (120, 0, 1)
    assert result["changed"] and not result["dry_run"] and not result["verified"]
    assert result["format"] == daily.format and result["warnings"] == []
    assert [(t["partition"], t["reason"], t["status"]) for t in result["tasks"]] == [
        ("day=1", "merge", "committed"),
        ("day=2", "merge", "committed"),
    ]
    assert result["skipped"] == [
        {
            "partition": "day=3",
            "file_count": 2,
            "reason": "it has 2 small files, and a merge needs 5",
        }
    ]
    assert sum(result["pages"].values()) >= 24 and result["seconds"] >= 0


def test_the_readable_report_and_a_second_run(lakepack, daily):
    text = lakepack("optimize", daily, json=False).stdout
    assert "Rewrote 12 files" in text and "120 written" in text
    assert "day=3: it has 2 small files, and a merge needs 5" in text
    with daily.unchanged():
        text = lakepack("optimize", daily, json=False).stdout
    assert "Nothing to rewrite among 4 files" in text
    assert "day=1: its one small file has no other to merge with" in text


def test_a_dry_run_shows_the_plan_and_changes_nothing(lakepack, daily):
    with daily.unchanged():
        plan = lakepack("optimize", daily, "--dry-run")
        text = lakepack("optimize", daily, "--dry-run", json=False).stdout
    assert plan["dry_run"] and not plan["changed"]
    assert [task["status"] for task in plan["tasks"]] == ["planned", "planned"]
    assert "Would rewrite 12 files" in text and "nothing was changed" in text
    assert plan["metadata"]["note"] in text and "day=3: it has 2 small files" in text

    done = lakepack("optimize", daily)
    for key in ["files_before", "files_after", "files_removed", "bytes_removed", "skipped"]:
        assert plan[key] == done[key]


def test_an_empty_table_has_nothing_to_do(lakepack, flat):
    with flat.unchanged():
        result = lakepack("optimize", flat, "--all")
    assert (result["files_after"], result["tasks"], result["changed"]) == (0, [], False)


def test_rows_keep_their_arrival_order(lakepack, flat):
    for rows in batches(6):
        flat.add_files([rows])
    lakepack("optimize", flat)
    (path,) = flat.paths()
    assert pq.read_table(path)["id"].to_pylist() == list(range(60))


def test_min_input_files(lakepack, daily):
    assert lakepack("optimize", daily, "--min-input-files=7")["tasks"] == []
    lakepack("optimize", daily, "--min-input-files=2")
    assert files_by_day(daily) == {1: 1, 2: 1, 3: 1}


def test_all_rewrites_a_lone_file(lakepack, flat):
    paths = flat.add_files(batches(1))
    assert lakepack("optimize", flat, "--all")["tasks"][0]["reason"] == "forced"
    assert len(flat.paths()) == 1 and flat.paths() != paths
    assert_same_rows(flat.read(), batches(1))


def test_where_selects_partitions(lakepack, daily):
    lakepack("optimize", daily, "--where", "day >= 2", "--all")
    assert files_by_day(daily) == {1: 6, 2: 1, 3: 1}
    with daily.unchanged():
        result = lakepack("optimize", daily, "--where", "day = 9", "--only=data")
    assert "no partition matches day = 9" in result.stderr


@pytest.mark.parametrize(
    ("where", "named"), [("id > 3", "id"), ("day = 1 or id = 3", "id"), ("dya = 1", "day")]
)
def test_where_takes_only_partition_columns(lakepack, daily, where, named):
    with daily.unchanged():
        result = lakepack("optimize", daily, "--where", where, expect=2)
    assert named in result["error"]["message"]


@pytest.mark.parametrize("kind", ["delta"])
def test_a_syntax_error_keeps_its_caret_in_place(lakepack, daily):
    lines = lakepack("optimize", daily, "--where", "day = = 1", expect=2).stderr.splitlines()
    at = next(i for i, line in enumerate(lines) if line.endswith("day = = 1"))
    assert lines[at + 1].index("^") == lines[at].rindex("=")


def test_where_sees_through_a_transform(lakepack, new_table):
    times = [datetime.datetime(2026, 9, 30, 23), datetime.datetime(2026, 10, 1, 1)]
    rows = pa.table({"ts": pa.array(times, pa.timestamp("us"))})
    table = new_table("iceberg-hint").create(rows.schema, partition_by=[("ts", "day")])
    table.append(rows)
    result = lakepack("optimize", table, "--all", "--where", "ts >= '2026-10-01'")
    assert [task["partition"] for task in result["tasks"]] == ["ts_day=2026-10-01"]


def test_only_data_then_only_manifests(lakepack, daily):
    assert lakepack("optimize", daily, "--only", "data", "--where", "day = 1")["metadata"] is None
    for _ in range(2):
        add_day(daily, 4, 1)
    rows = daily.read()
    untidy = lakepack("describe", daily)["metadata"]
    assert untidy["files_to_tidy"] > 0

    paths = daily.paths()
    result = lakepack("optimize", daily, "--only", "manifests")
    assert result["changed"] and result["metadata"]["changed"] and result["files_before"] is None
    assert result["version_after"] == daily.version() and daily.paths() == paths
    assert lakepack("describe", daily)["metadata"]["file_count"] < untidy["file_count"]
    assert_same_rows(daily.read(), rows)


def test_the_target_comes_from_the_flag_else_the_table(lakepack, new_table, kind):
    table = new_table(kind)
    table.create(SCHEMA, properties={TARGET_PROPERTY[table.format]: str(100 * KB)})
    table.add_files(batches(30, rows=200), compression="zstd")
    assert lakepack("optimize", table, "--dry-run", "--target-size=1MB")["files_after"] == 1
    assert lakepack("optimize", table)["target_size"] == 100 * KB
    assert len(sizes(table)) > 1 and all(70 * KB < size < 130 * KB for size in sizes(table))


def test_the_codec_comes_from_the_flag_else_the_table(lakepack, new_table, kind):
    table = new_table(kind)
    table.create(SCHEMA, properties={CODEC_PROPERTY[table.format]: "gzip"})
    table.add_files(batches(6), compression="snappy")
    lakepack("optimize", table)
    assert codecs(table) == {"GZIP"}
    lakepack("optimize", table, "--all", "--codec", "zstd:7")
    assert codecs(table) == {"ZSTD"}
    assert_same_rows(table.read(), batches(6))


def test_no_splice_reuses_no_page(lakepack, flat):
    parts = batches(5, rows=6000)
    flat.add_files(parts, compression="zstd", use_dictionary=False)
    saved = flat.snapshot()
    assert lakepack("optimize", flat, "--codec=zstd")["pages"]["copied"] > 0
    flat.restore(saved)
    pages = lakepack("optimize", flat, "--codec=zstd", "--no-splice")["pages"]
    assert pages["copied"] == pages["remapped"] == 0
    assert_same_rows(flat.read(), parts)


def test_growth_is_reported(lakepack, flat):
    flat.add_files(batches(5, rows=500), compression="zstd")
    result = lakepack("optimize", flat, "--codec", "uncompressed")
    assert result["bytes_after"] == sum(sizes(flat)) > result["bytes_before"] * 1.5
    assert "the rewritten data grew by" in result["warnings"][0]
    assert result["warnings"][0] in result.stderr


def test_well_compressed_data_does_not_grow(lakepack, flat):
    flat.add_files(batches(8, rows=3000), compression="zstd")
    before = sum(sizes(flat))
    result = lakepack("optimize", flat)
    assert result["files_after"] == 1 and sum(sizes(flat)) < before * 1.01
    assert result["warnings"] == []


@pytest.mark.parametrize("kind", ["delta"])
def test_a_memory_budget_that_is_too_small_fails_cleanly(lakepack, flat):
    flat.add_files([events(0, 1, note="x" * 4_000_000)])
    with flat.unchanged():
        result = lakepack("optimize", flat, "--all", "--memory=1MB", expect=1)
    assert result["error"]["code"] == "out_of_memory" and "--memory" in result.stderr
    assert lakepack("optimize", flat, "--all", "--memory=100MB")["rows_written"] == 1
