"""check, and how every command tells of row deletes."""

import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.cli.helpers import SCHEMA, as_path, batches, data_on_disk, events
from support.faults import Faults
from support.rows import assert_same_rows

MERGE_ON_READ = {
    "delta": {"delta.enableDeletionVectors": "true"},
    "iceberg": {"write.delete.mode": "merge-on-read"},
}


def problems(result):
    return {as_path(found["location"]): found["problem"] for found in result["problems"]}


def digest(lakepack, table, *flags):
    return lakepack("check", table, "--digest", *flags)["digest"]


def test_a_sound_table(lakepack, daily):
    with daily.unchanged():
        result = lakepack("check", daily)
    assert result["ok"] and result["problems"] == [] and result["digest"] is None
    assert "Checked 14 data files" in lakepack("check", daily, json=False).stdout


@pytest.mark.threaded
def test_every_damaged_file_is_reported(lakepack, daily):
    missing, cut, longer, shorter = daily.paths()[:4]
    missing.unlink()
    cut.write_bytes(cut.read_bytes()[:-9])
    pq.write_table(pq.read_table(longer), longer, compression="none")
    pq.write_table(pq.read_table(shorter).slice(0, 1), shorter)

    result = lakepack("check", daily, "--threads=4", "--digest", expect=1)
    assert not result["ok"] and "digest" not in result.json
    assert problems(result) == {
        str(missing): "missing",
        str(cut): "unreadable",
        str(longer): "wrong_size",
        str(shorter): "wrong_size",
    }
    text = lakepack("check", daily, json=False, expect=1).stdout
    assert all(path.name in text for path in [missing, cut, longer, shorter])
    assert f"it has {cut.stat().st_size} bytes" in text


def test_a_file_of_the_wrong_size_still_has_a_digest(lakepack, daily):
    before, path = digest(lakepack, daily), daily.paths()[0]
    pq.write_table(pq.read_table(path), path, compression="none")
    result = lakepack("check", daily, "--digest", expect=1)
    assert problems(result) == {str(path): "wrong_size"} and result["digest"] == before


@pytest.mark.parametrize("kind", ["delta"])
def test_a_wrong_row_count_is_reported(lakepack, flat):
    path = flat.write_file(events(0, 10))
    flat.commit({"add": flat.add_action(path) | {"stats": '{"numRecords":11}'}})
    assert problems(lakepack("check", flat, expect=1)) == {str(path): "wrong_row_count"}


def test_a_file_that_cannot_be_fetched_is_not_called_missing(lakepack, daily):
    path, faults = daily.paths()[0], Faults()
    faults.before(("read", "get"), path.name, times=None).fail("io")
    assert problems(lakepack("check", daily, faults=faults, expect=1)) == {str(path): "unreadable"}


def test_a_digest_finds_damage_inside_pages(lakepack, daily):
    path = daily.paths()[0]
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 60 + content[64:])
    result = lakepack("check", daily, "--digest", expect=1)
    assert not result["ok"] and path.name in result.stderr


@pytest.mark.threaded
def test_the_digest_survives_a_compaction(lakepack, daily):
    before, version = digest(lakepack, daily), daily.version()
    assert re.fullmatch("[0-9a-f]{32}", before)
    lakepack("optimize", daily, "--all", "--codec=snappy")
    assert digest(lakepack, daily) == before
    assert f"140 rows: {before}" in lakepack("check", daily, "--digest", json=False).stdout

    daily.append(events(0, 1))
    assert digest(lakepack, daily) != before == digest(lakepack, daily, "--version", version)


def test_the_digest_covers_rows_and_partition_values_but_not_layout(lakepack, new_table, kind):
    def digest_of(parts, partition_by=()):
        table = new_table(kind).create(SCHEMA, partition_by)
        table.append(pa.concat_tables(parts))
        return digest(lakepack, table)

    first, second = batches(2)
    usual = digest_of([first, second])
    assert digest_of([second, first], ["day"]) == usual
    assert digest_of([first, events(10, 10, day=2)], ["day"]) != usual
    assert digest_of([first, second, second, second]) != usual


def test_row_deletes_are_described_checked_and_purged(lakepack, spark, new_table, kind):
    table = new_table(kind)
    spark.create(table, "id bigint, day int, note string", properties=MERGE_ON_READ[table.format])
    spark.append(table, events(0, 100))
    data = data_on_disk(table)
    spark.sql("delete from {t} where id % 5 < 2", t=table)
    (deletes,) = {*table.path.rglob("deletion_vector_*.bin"), *data_on_disk(table)} - data

    described = lakepack("describe", table)["deletes"]
    assert (described["data_file_count"], described["deleted_rows"]) == (1, 40)
    assert described["vector_count"] + described["position_file_count"] == 1
    listing = lakepack("files", table, json=False)
    assert "row deletes apply to 1 of these files" in listing.stderr
    assert len(listing.stdout.splitlines()) == 1

    content = deletes.read_bytes()
    deletes.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert problems(lakepack("check", table, expect=1)) == {str(deletes): "unreadable"}
    deletes.unlink()
    assert lakepack("check", table, expect=1)["problems"][0]["content"] == "deletes"
    deletes.write_bytes(content)

    before = lakepack("check", table, "--digest")
    assert (before["live_rows"], before["delete_file_count"]) == (60, 1)
    result = lakepack("optimize", table, "--verify")
    assert result["tasks"][0]["reason"] == "purge"
    assert (result["rows_written"], result["rows_deleted"]) == (60, 40)
    assert result["delete_files_removed"] == 1
    assert digest(lakepack, table) == before["digest"]
    assert lakepack("files", table).stderr == ""
    assert not lakepack("optimize", table)["changed"]
    live = [row for row in events(0, 100).to_pylist() if row["id"] % 5 >= 2]
    assert_same_rows(table.read(), live)
