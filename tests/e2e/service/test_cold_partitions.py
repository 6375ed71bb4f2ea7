"""A scheduled optimize rewrites only the partitions that changed since the last one."""

import random

import pytest

from support.lake import Lake, events, ran
from support.rows import assert_same_rows

pytestmark = pytest.mark.slow
SMALL_FILES = {"target_size": "16KB"}


def scattered(rng, day, count=200):
    """Each file spans all ids, so that any order has to take it apart."""
    ids = [rng.choice([0, rng.randrange(1 << 30)]) for _ in range(count)]
    return events(0, count, day).set_column(0, "id", [ids])


@pytest.mark.parametrize(
    ("kind", "policy", "layout"),
    [
        ("delta", SMALL_FILES, ()),
        ("delta", {"target_size": "8KB", "min_size": "6KB", "min_input_files": 2}, ()),
        ("delta", {"codec": "gzip"}, ()),
        ("delta", SMALL_FILES | {"zorder": "id,note"}, ()),
        ("delta", SMALL_FILES, ("--cluster-by", "id")),
        ("iceberg-hint", SMALL_FILES | {"sort": "id"}, ()),
        ("iceberg-hint", SMALL_FILES, ("--cluster-by", "id,note")),
        ("iceberg-hint", SMALL_FILES, ("--dynamic-partition", "id")),
        ("iceberg-hint", {"migrate": True}, ("--add-partition", "bucket(2, id)")),
    ],
)
def test_under_any_order_and_after_history_expires(lakepack, tmp_path, kind, policy, layout):
    lake = Lake(lakepack, tmp_path, kind)
    table = lake.create(partition_by=["day"])
    rng = random.Random(1)
    written = []

    def write(day, files):
        batches = [scattered(rng, day) for _ in range(files)]
        table.add_files(batches, partition={"day": day})
        written.extend(batches)

    def cold_files():
        return {file.path for file in table.files() if file.partition[0] == 0}

    write(day=0, files=24)
    write(day=1, files=6)
    as_written = cold_files()
    if layout:
        lakepack("layout", table, *layout)
    lake.switch_on(optimize=policy)
    lake.auto()
    settled = cold_files()
    assert settled.isdisjoint(as_written)

    for _ in range(2):
        if "--add-partition" in layout:
            lakepack("alter", table, "--set", f"'touched' = '{rng.random()}'")
        else:
            write(day=1, files=6)
        lake.wait(hours=8 * 24)
        assert ran(lake.auto()) == ["t optimize", "t vacuum"]
        assert cold_files() == settled
    assert_same_rows(table.read(), written)
