"""How each peer compacts a Delta table, at the input's codec and that codec's quickest level.

A peer loads its library, and returns the work to time. Polars and DuckDB are handed the list of
files and commit nothing: they leave one file for each day under the table's `rewritten` folder.
"""

from collections.abc import Callable
from pathlib import Path

from bench.measure import Work
from bench.scan import connect
from bench.settings import TARGET_SIZE
from bench.tables import Delta, FilesByDay

Peer = Callable[[Delta, FilesByDay], Work]


def _level(table: Delta) -> int | None:
    return 1 if table.workload.codec == "zstd" else None


def _output(table: Delta, day: str) -> Path:
    folder = table.root / "rewritten"
    folder.mkdir(exist_ok=True)
    return folder / f"{day}.parquet"


def outputs(table: Delta) -> FilesByDay:
    """What the peer that ran last has made of the table."""
    loose = {path.stem: [str(path)] for path in table.root.glob("rewritten/*.parquet")}
    return loose or table.live_files()


def polars(table: Delta, inputs: FilesByDay) -> Work:
    import polars as pl

    def work() -> None:
        for day, paths in inputs.items():
            pl.scan_parquet(paths, hive_partitioning=False).sink_parquet(
                _output(table, day),
                compression=table.workload.codec,
                compression_level=_level(table),
            )

    return work


def duckdb(table: Delta, inputs: FilesByDay) -> Work:
    connection = connect()
    connection.execute("set preserve_insertion_order = false")
    options = f"compression {table.workload.codec}"
    options += f", compression_level {_level(table)}" if _level(table) else ""

    def work() -> None:
        statement = (
            f"copy (from read_parquet($paths, hive_partitioning = false)) to $output ({options})"
        )
        for day, paths in inputs.items():
            connection.execute(statement, {"paths": paths, "output": str(_output(table, day))})

    return work


def deltalake(table: Delta, inputs: FilesByDay) -> Work:
    from deltalake import DeltaTable, WriterProperties

    writer = WriterProperties(
        compression="ZSTD" if table.workload.codec == "zstd" else "SNAPPY",
        compression_level=_level(table),
    )
    return lambda: DeltaTable(table.root).optimize.compact(
        target_size=TARGET_SIZE, writer_properties=writer
    )


PEERS: dict[str, Peer] = {"polars": polars, "duckdb": duckdb, "deltalake": deltalake}
