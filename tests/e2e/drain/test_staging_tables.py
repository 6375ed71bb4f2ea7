"""What is particular to a staging area that is an Iceberg or Delta table."""

import pytest

from e2e.drain.helpers import RECEIPT, SCHEMA, rows
from support.rows import assert_same_rows

ALL = (0, 1, 2, 3, 4)


@pytest.fixture
def pair(new_pair):
    return new_pair("delta", "iceberg-hint").fill()


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_our_compaction_that_began_earlier_loses(new_pair, kind, lakepack, faults):
    pair = new_pair(kind, "delta").fill()
    faults.before("create", pair.staging.commit_pattern).run(pair.kill_after_commit)
    assert (
        "drain has begun"
        in lakepack("optimize", pair.staging, "--all", faults=faults, expect=4).text
    )
    pair.drain()
    pair.assert_drained(*ALL)


@pytest.mark.parametrize("mixed", [(), (5,), (5, 6)])
def test_another_engine_compacts_while_a_receipt_is_open(pair, mixed):
    pair.kill_after_commit()
    pair.staging.open().optimize.compact()
    for n in mixed:
        pair.staging.append(rows(n))
        pair.staging.open().optimize.compact()
    pair.staging.append(rows(7))
    assert pair.drain()["rows_written"] == len(mixed) + 1
    pair.assert_drained(*ALL, *mixed, 7)


def test_rows_that_cannot_be_told_apart_are_refused(pair):
    pair.kill_after_commit()
    pair.staging.append(rows(5))
    pair.staging.open().optimize.compact()
    pair.staging.open().delete("id = 1")
    with pair.table.unchanged():
        assert "can no longer be told" in pair.drain(expect=3).text
    pair.staging.open().delete("id < 5")
    pair.drain("--abandon")
    pair.assert_drained(*ALL, 5)


def test_rows_deleted_before_the_receipt_stay_deleted(pair, faults):
    faults.before("create", RECEIPT).run(lambda: pair.staging.open().delete("id = 1"))
    pair.drain(faults=faults)
    pair.assert_drained(0, 2, 3, 4)


def test_a_pending_receipt_is_closed_though_nothing_is_left_to_move(pair):
    pair.kill_before_commit()
    pair.staging.open().delete()
    assert not pair.drain()["changed"]
    pair.assert_drained(0)


def test_staging_that_cannot_be_emptied_is_refused(new_pair):
    pair = new_pair("delta", "delta")
    pair.staging.create(SCHEMA, properties={"delta.appendOnly": "true"}).append(rows(1))
    pair.table.create(SCHEMA)
    with pair.unchanged():
        assert "delta.appendOnly" in pair.drain(expect=3).text


def test_a_table_is_not_its_own_staging(pair, lakepack):
    assert (
        "one and the same"
        in lakepack("drain", pair.staging, f"{pair.staging.path}/", expect=2).text
    )


def test_two_staging_areas_fill_one_table(pair, new_table, lakepack):
    second = new_table("delta").create(SCHEMA)
    second.append(rows(5))
    pair.kill_after_commit()
    lakepack("drain", second, pair.table)
    pair.drain()
    pair.assert_drained(*ALL, 5)


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_partitions_that_agree_are_kept(new_pair, kind):
    pair = new_pair("iceberg-sqlite" if kind == "delta" else "delta", kind)
    pair.staging.create(SCHEMA, ["part"])
    pair.table.create(SCHEMA, ["part"])
    pair.staging.append(rows(1, 2))
    pair.staging.append(rows(3, 4))
    assert pair.drain("--verify")["files_added"] == 2
    pair.assert_drained(1, 2, 3, 4)
    assert_same_rows(pair.table.read("part = 'a'"), rows(2, 4))
