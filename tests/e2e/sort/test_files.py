"""Where sorted files end, and how much a reader can skip for it."""

from itertools import combinations, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from e2e.parquet.samples import random_hex
from e2e.sort.ordering import Key, assert_in_order, fill, numbered, rewrite

ROWS = 60_000
TARGET = 128 * 1024


def table_with(new_table, **keys):
    """About sixteen times the target."""
    noise = random_hex(np.random.default_rng(0), ROWS, 48)
    rows = numbered(pa.table(keys | {"noise": noise}))
    return rows, fill(new_table("delta"), rows, compression="zstd")


def arrange(lakepack, table, *flags):
    return rewrite(lakepack, table, *flags, "--target-size", f"{TARGET}B", check_values=False)


def bounds(outputs, column):
    return [tuple(pc.min_max(output[column]).as_py().values()) for output in outputs]


def share_read(outputs, rows, column):
    """The share of files that a point query cannot skip."""
    ranges = bounds(outputs, column)
    points = rows[column][:300].to_pylist()
    return np.mean([low <= point <= high for point in points for low, high in ranges])


def test_files_are_near_the_target_and_split_no_value(lakepack, new_table):
    _, table = table_with(new_table, k=np.random.default_rng(1).integers(90, size=ROWS))

    outputs = arrange(lakepack, table, "--sort", "k, noise")

    assert all(0.7 < file.size / TARGET < 1.4 for file in table.files())
    assert all(before[1] < after[0] for before, after in pairwise(sorted(bounds(outputs, "k"))))


def test_a_value_too_large_for_one_file_fills_several(lakepack, new_table):
    random = np.random.default_rng(1)
    keys = np.where(random.random(ROWS) < 0.8, 500, random.integers(1000, size=ROWS))
    rows, table = table_with(new_table, k=keys)

    assert_in_order(arrange(lakepack, table, "--sort", "k"), rows, [Key("k")])
    assert all(0.6 < file.size / TARGET < 1.8 for file in table.files())


def test_rows_that_grow_along_the_order_still_give_files_below_the_maximum(lakepack, new_table):
    random = np.random.default_rng(1)
    lengths = np.where(random.random(20_000) < 0.01, 10_000, 4)
    rows = numbered(pa.table({"k": lengths, "blob": [random.bytes(n) for n in lengths]}))
    table = fill(new_table("delta"), rows)

    assert_in_order(arrange(lakepack, table, "--sort", "k, n"), rows, [Key("k"), Key("n")])
    assert max(file.size for file in table.files()) <= 1.8 * TARGET


@pytest.mark.parametrize("curve", ["--zorder", "--hilbert"])
def test_a_curve_serves_a_skewed_column_and_one_with_a_long_prefix_alike(
    lakepack, new_table, curve
):
    random = np.random.default_rng(1)
    urls = [
        f"https://shop.example/catalogue/items/{n:07}" for n in random.integers(10**7, size=ROWS)
    ]
    rows, table = table_with(new_table, amount=-random.lognormal(0, 6, ROWS), url=urls)

    outputs = arrange(lakepack, table, curve, "amount,url")

    # Each file is one cell of a grid, so no two boxes meet.
    boxes = zip(bounds(outputs, "amount"), bounds(outputs, "url"), strict=True)
    for first, second in combinations(boxes, 2):
        assert any(a[1] < b[0] or b[1] < a[0] for a, b in zip(first, second, strict=True))
    assert share_read(outputs, rows, "amount") < 0.27
    assert share_read(outputs, rows, "url") < 0.27


def test_a_curve_splits_a_boolean_at_once_however_lopsided(lakepack, new_table):
    random = np.random.default_rng(1)
    _, table = table_with(new_table, flag=random.random(ROWS) < 0.3, k=random.random(ROWS))
    outputs = arrange(lakepack, table, "--zorder", "flag,k")
    assert all(low == high for low, high in bounds(outputs, "flag"))
