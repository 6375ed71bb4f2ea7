"""Maintenance for Iceberg tables, Delta tables and Parquet folders.

Each function runs the `lakepack` command of its name. Keyword arguments are its flags, and the
result has the keys of its `--json` output as attributes.

    import lakepack

    result = lakepack.optimize("./orders", target_size="128MB", verify=True)
    print(result.files_before, "->", result.files_after)
"""

from lakepack._commands import (
    advise,
    alter,
    auto,
    check,
    commit,
    convert,
    describe,
    drain,
    files,
    history,
    layout,
    optimize,
    plan,
    refresh,
    restore,
    rollback,
    sql,
    vacuum,
    version,
    work,
)
from lakepack._errors import (
    ConflictError,
    FailedError,
    LakepackError,
    LakepackWarning,
    OutcomeUnknownError,
    RefusedError,
    UsageError,
)
from lakepack._results import Progress, Result
from lakepack._tables import Table

__all__ = [
    "ConflictError",
    "FailedError",
    "LakepackError",
    "LakepackWarning",
    "OutcomeUnknownError",
    "Progress",
    "RefusedError",
    "Result",
    "Table",
    "UsageError",
    "advise",
    "alter",
    "auto",
    "check",
    "commit",
    "convert",
    "describe",
    "drain",
    "files",
    "history",
    "layout",
    "optimize",
    "plan",
    "refresh",
    "restore",
    "rollback",
    "sql",
    "vacuum",
    "version",
    "work",
]
