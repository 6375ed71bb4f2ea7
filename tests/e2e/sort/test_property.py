"""For random tables and keys, a sort agrees with DuckDB's, and keeps every row.

LAKEPACK_SEEDS=1000:2000 tries other seeds.
"""

import os

import numpy as np
import pyarrow as pa
import pytest

from e2e.parquet.random_tables import RandomTable
from e2e.sort.ordering import Key, assert_in_order, numbered, rewrite, sort_flags
from support import deletion_vectors
from support.rows import assert_same_rows, row_counts

SEEDS = range(*map(int, os.environ.get("LAKEPACK_SEEDS", "0:20").split(":")))


def orderable(fields, prefix=""):
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from orderable(field.type, f"{prefix}{field.name}.")
        elif not pa.types.is_nested(field.type):
            yield prefix + field.name


def fill_at_random(table, maker):
    """Returns the live rows. Delta's have deletes; Iceberg's, more types and settings."""
    schema = numbered(maker.schema.empty_table()).schema
    is_delta = table.format == "delta"
    table.create(
        schema, properties=deletion_vectors.PROPERTIES if is_delta else maker.table_properties()
    )
    written, count = {}, 0
    for _ in range(maker.pick([1, 2, 4, 7])):
        rows = numbered(maker.rows(maker.schema), count)
        written[table.write_file(rows, **maker.writer_options(rows))] = rows
        count += len(rows)
    table.register(*written)
    deleted = {path: maker.deleted(len(rows)) & is_delta for path, rows in written.items()}
    vectors = {path: np.flatnonzero(marks) for path, marks in deleted.items() if marks.any()}
    if vectors:
        deletion_vectors.delete_positions(table, vectors)
    return pa.concat_tables(rows.filter(~deleted[path]) for path, rows in written.items())


@pytest.mark.parametrize(
    "seed", [pytest.param(s, marks=[pytest.mark.threaded] * (s % 5 == 0)) for s in SEEDS]
)
def test_sorts_and_curves_keep_the_rows(lakepack, new_table, seed):
    table = new_table("iceberg-hint" if seed % 3 == 0 else "delta")
    maker = RandomTable(seed, table.format)
    rows = fill_at_random(table, maker)
    paths = maker.random.permutation(list(orderable(rows.schema)))[: maker.pick([1, 2, 3])]
    keys = [Key(path, maker.pick([False, True]), maker.pick([False, True])) for path in paths]
    flags = ["--threads", maker.pick([1, 4]), "--target-size", maker.pick(["64KB", "1GB"])]
    expected, saved = row_counts(rows), table.snapshot()

    # The second time, the inputs are in order already and are merged.
    for _ in range(2):
        outputs = rewrite(lakepack, table, *sort_flags(keys), *flags, check_values=False)
        assert_in_order(outputs, rows, keys)
    assert_same_rows(outputs, expected)

    table.restore(saved)
    curve = [maker.pick(["--zorder", "--hilbert"]), ",".join(paths)]
    assert_same_rows(rewrite(lakepack, table, *curve, *flags, "--verify"), expected)
