"""For random tables, the splice path, the decode path and the input hold the same rows.

LAKEPACK_SEEDS=1000:2000 tries other seeds.
"""

import os

import numpy as np
import pyarrow as pa
import pytest

from e2e.parquet.compaction import ROUTES, compact_on
from e2e.parquet.random_tables import RandomTable
from support import deletion_vectors
from support.rows import assert_same_rows, row_counts

SEEDS = range(*map(int, os.environ.get("LAKEPACK_SEEDS", "0:30").split(":")))


def write_files(table, maker, evolved):
    """Returns each file's rows as the table has them, by its path."""
    written = {}
    for _ in range(maker.pick([1, 2, 4, 7])):
        rows = maker.rows(maker.older_schema() if evolved else maker.schema)
        path = table.write_file(rows, **maker.writer_options(rows))
        written[path] = pa.Table.from_struct_array(
            rows.to_struct_array().cast(pa.struct(maker.schema))
        )
    table.register(*written)
    return written


def delete_some(table, maker, written):
    """Returns the rows that are left."""
    deleted = {path: maker.deleted(len(rows)) for path, rows in written.items()}
    vectors = {path: np.flatnonzero(marks) for path, marks in deleted.items() if marks.any()}
    if vectors:
        deletion_vectors.delete_positions(table, vectors)
    return [rows.filter(~deleted[path]) for path, rows in written.items()]


@pytest.mark.parametrize(
    "seed", [pytest.param(s, marks=[pytest.mark.threaded] * (s % 5 == 0)) for s in SEEDS]
)
def test_splice_and_decode_keep_the_rows(lakepack, new_table, seed):
    # Delta's turns have deletes; Iceberg's have more types, and settings for the outputs.
    table = new_table("iceberg-hint" if seed % 3 == 0 else "delta")
    maker = RandomTable(seed, table.format)
    evolved = seed % 2 == 1
    if table.format == "delta":
        table.create(maker.schema, properties=deletion_vectors.PROPERTIES)
        expected = row_counts(delete_some(table, maker, write_files(table, maker, evolved)))
    else:
        table.create(maker.schema, properties=maker.table_properties())
        expected = row_counts(list(write_files(table, maker, evolved).values()))
    flags = [
        "--verify",
        "--threads",
        maker.pick([1, 4]),
        "--target-size",
        maker.pick(["64KB", "1GB"]),
    ]
    saved = table.snapshot()

    for route in ROUTES:
        table.restore(saved)
        assert_same_rows(compact_on(route, lakepack, table, *flags).rows(), expected)
