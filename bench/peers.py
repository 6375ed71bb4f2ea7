"""How each peer compacts a Delta table, at the input's codec and that codec's quickest level.

A peer loads its library, and returns the work to time. Polars and DuckDB are handed the list of
files and commit nothing: they leave one file for each day under the table's `rewritten` folder.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from bench.measure import Work
from bench.scan import connect
from bench.settings import TARGET_SIZE
from bench.tables import Delta, FilesByDay

if TYPE_CHECKING:
    from deltalake import WriterProperties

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


def duckdb(table: Delta, inputs: FilesByDay, sort_keys: tuple[str, ...] = ()) -> Work:
    connection = connect()
    connection.execute(f"set preserve_insertion_order = {bool(sort_keys)}")
    rows = "from read_parquet($paths, hive_partitioning = false)"
    rows += f" order by {', '.join(sort_keys)}" if sort_keys else ""
    options = f"compression {table.workload.codec}"
    options += f", compression_level {_level(table)}" if _level(table) else ""

    def work() -> None:
        statement = f"copy ({rows}) to $output ({options})"
        for day, paths in inputs.items():
            connection.execute(statement, {"paths": paths, "output": str(_output(table, day))})

    return work


def _delta_writer(table: Delta) -> "WriterProperties":
    from deltalake import WriterProperties

    return WriterProperties(
        compression="ZSTD" if table.workload.codec == "zstd" else "SNAPPY",
        compression_level=_level(table),
    )


def deltalake(table: Delta, inputs: FilesByDay) -> Work:
    from deltalake import DeltaTable

    writer = _delta_writer(table)
    return lambda: DeltaTable(table.root).optimize.compact(
        target_size=TARGET_SIZE, writer_properties=writer
    )


def deltalake_zorder(table: Delta, keys: tuple[str, ...], target_size: int) -> Work:
    from deltalake import DeltaTable

    writer = _delta_writer(table)
    return lambda: DeltaTable(table.root).optimize.z_order(
        keys, target_size=target_size, writer_properties=writer
    )


PEERS: dict[str, Peer] = {"polars": polars, "duckdb": duckdb, "deltalake": deltalake}
