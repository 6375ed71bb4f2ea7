"""A function for each command."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from lakepack import _options
from lakepack._process import execute, private_file, run, spell
from lakepack._results import Result
from lakepack._tables import Settings, Table

Parcel = Result | Mapping[str, Any]


def describe(table: Table, **options: Unpack[_options.Describe]) -> Result:
    """Measures a table's files, deletes, metadata, schema and health."""
    return run("describe", options, table)


def files(table: Table, **options: Unpack[_options.Files]) -> Result:
    """Lists the live data files that may match `where`."""
    return run("files", options, table)


def advise(table: Table, **options: Unpack[_options.Advise]) -> Result:
    """Says what is wrong with a table, or with each of a catalog's, and how to fix it."""
    return run("advise", options, table)


def optimize(table: Table, **options: Unpack[_options.Optimize]) -> Result:
    """Merges small files, applies deletes, orders rows and tidies the metadata."""
    return run("optimize", options, table)


def vacuum(table: Table, **options: Unpack[_options.Vacuum]) -> Result:
    """Deletes the files that nothing retained reaches. It needs `yes` or `dry_run`."""
    return run("vacuum", options, table)


def layout(table: Table, **options: Unpack[_options.Layout]) -> Result:
    """Shows or changes a table's partitioning and clustering."""
    return run("layout", options, table)


def alter(table: Table, **options: Unpack[_options.Alter]) -> Result:
    """Sets or removes a table's properties, or changes its sort order."""
    properties = options.get("set") or {}
    keys = options.get("unset") or []
    pairs = [f"{literal(key)} = {literal(value)}" for key, value in properties.items()]
    removed = [literal(key) for key in ([keys] if isinstance(keys, str) else keys)]
    return run("alter", {**options, "set": pairs or None, "unset": removed or None}, table)


def history(table: Table, **options: Unpack[_options.History]) -> Result:
    """Lists a table's versions, newest first."""
    return run("history", options, table)


def restore(table: Table, **options: Unpack[_options.Restore]) -> Result:
    """Takes a table back to a `version` or a `timestamp`. It needs `yes` or `dry_run`."""
    return run("restore", options, table)


rollback = restore


def check(table: Table, **options: Unpack[_options.Check]) -> Result:
    """Checks that a table's files are there and sound."""
    return run("check", options, table)


def refresh(table: Table, **options: Unpack[_options.Refresh]) -> Result:
    """Gathers a dataset's schema, partitions and files into the state database."""
    return run("refresh", options, table)


def convert(folder: _options.Place, **options: Unpack[_options.Convert]) -> Result:
    """Makes a Parquet folder an Iceberg or a Delta table, in place."""
    return run("convert", options, folder)


def drain(staging: Table, table: Table, **options: Unpack[_options.Drain]) -> Result:
    """Moves the rows of a staging folder or table into a table, each exactly once."""
    return run("drain", options, staging, table)


def sql(script: str, **options: Unpack[_options.Sql]) -> Result:
    """Runs SQL statements. Each of the result's `statements` has its `columns` and `rows`."""
    return run("sql", {**options, "file": "-"}, stdin=script)


def auto(**options: Unpack[_options.Auto]) -> Result:
    """Runs what the policies make due, once."""
    return run("auto", options)


def plan(table: Table, **options: Unpack[_options.Plan]) -> Result:
    """Plans an optimize as `tasks`, which `work` runs anywhere."""
    return run("plan", options, table)


def work(
    tasks: Iterable[Parcel], *, table: Table | None = None, **options: Unpack[_options.Common]
) -> Result:
    """Runs some tasks of a plan. The `results` are for `commit`, and `table` is as there."""
    flags, settings = reach(table, options)
    return run("work", flags, stdin=json_lines(tasks), settings=settings)


def commit(
    plan: Parcel,
    results: Iterable[Parcel],
    *,
    table: Table | None = None,
    **options: Unpack[_options.Commit],
) -> Result:
    """Puts the results of a plan into its table.

    A plan holds no secrets. If it was made from a table object, give that again as `table`.
    """
    flags, settings = reach(table, options)
    with private_file(json_lines([plan])) as path:
        return run("commit", flags, words=[path, "-"], stdin=json_lines(results), settings=settings)


def version() -> str:
    """The binary's version, such as "1.2.3"."""
    return str(execute(["--version", "--json"]).lakepack_version)


def reach(table: Table | None, options: Mapping[str, Any]) -> tuple[dict[str, Any], Settings]:
    """For a command that takes no table, the flags and settings of the table object's catalog."""
    settings = Settings(storage=dict(options.get("storage") or {}))
    if table is not None:
        settings.name(table)
    catalog = options.get("catalog") or next(iter(settings.catalog), None)
    return {**options, "catalog": catalog}, settings


def literal(value: object) -> str:
    return "'" + spell("", value).replace("'", "''") + "'"


def json_lines(parcels: Iterable[Parcel]) -> str:
    plain = (parcel.to_dict() if isinstance(parcel, Result) else parcel for parcel in parcels)
    return "".join(json.dumps(parcel) + "\n" for parcel in plain)
