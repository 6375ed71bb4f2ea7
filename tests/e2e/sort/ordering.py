"""Running a sort, and judging its outputs against DuckDB's.

Every table here has a column `n` that numbers its rows.
"""

from dataclasses import dataclass
from itertools import pairwise

import duckdb
import numpy as np
import pyarrow as pa

from e2e.parquet.compaction import read_file, rewrite_all
from support.parquet_check import check_parquet


@dataclass(frozen=True)
class Key:
    path: str
    descending: bool = False
    nulls_last: bool = False

    @property
    def manner(self):
        return (
            f"{'desc' if self.descending else 'asc'} nulls {'last' if self.nulls_last else 'first'}"
        )

    def __str__(self):
        return f"{self.path} {self.manner}"

    def sql(self, schema):
        """DuckDB holds the two zeros equal; the table formats put -0 first."""
        kind = pa.struct(schema)
        for name in self.path.split("."):
            kind = kind.field(name).type
        zeros = f", ({self.path} != 0 or not signbit({self.path})) {self.manner}"
        return str(self) + (zeros if pa.types.is_floating(kind) else "")


def query(statement, parameters=None, **tables):
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as engine:
        for name, rows in tables.items():
            engine.register(name, rows)
        return engine.sql(statement, params=parameters).to_arrow_table()


def numbered(rows, first=0):
    return rows.append_column("n", pa.array(np.arange(first, first + len(rows))))


def fill(table, rows, files=3, properties=None, **options):
    """Creates the table, and deals the rows out among its files."""
    table.create(rows.schema, properties=properties)
    dealt = [rows.take(np.arange(first, len(rows), files)) for first in range(files)]
    table.add_files(dealt, **options)
    return table


def rewrite(lakepack, table, *flags, check_values=True, dry_run_first=False):
    """Rewrites every file, and returns the rows of each output."""
    inputs = set(table.paths())
    assert rewrite_all(lakepack, table, *flags, dry_run_first=dry_run_first)["kept"] == []
    paths = table.paths()
    assert not inputs & set(paths)
    for path in paths:
        check_parquet(path, check_values)
    return [read_file(path) for path in paths]


def sort_flags(keys):
    return ["--sort", ", ".join(map(str, keys))]


def assert_in_order(outputs, rows, keys):
    """Laid end to end, the outputs hold each of `rows` once, in the order of the keys."""
    order = ", ".join(key.sql(rows.schema) for key in keys)
    ranked = query(f"select n, dense_rank() over (order by {order}) r from t order by n", t=rows)
    numbers, ranks = ranked["n"].to_numpy(), ranked["r"].to_numpy()
    written = [output["n"].to_numpy() for output in outputs]
    assert np.array_equal(np.sort(np.concatenate([numbers[:0], *written])), numbers)
    files = sorted(
        (ranks[np.searchsorted(numbers, n)] for n in written), key=lambda r: (r[0], r[-1])
    )
    assert all((np.diff(file) >= 0).all() for file in files)
    assert all(before[-1] <= after[0] for before, after in pairwise(files))


def digest(rows):
    """For tables too large to compare in Python: their rows, and a hash that ignores the order."""
    columns = "count(*) as count, sum(hash(*columns(*)))::varchar as hash"
    if isinstance(rows, pa.Table):
        return query(f"select {columns} from t", t=rows).to_pylist()
    source = "read_parquet(?, hive_partitioning = false)"
    return query(f"select {columns} from {source}", [list(map(str, rows))]).to_pylist()


def without_spill_folder(tmp_path):
    """An environment in which any attempt to spill fails."""
    return {"TMPDIR": str(tmp_path / "absent")}
