"""Rows, times and terminals for the tests of history, restore and repair."""

import datetime as dt
import json
import os
import pty
import select
import subprocess

import pyarrow as pa

from support.program import TIMEOUT_SECONDS

SCHEMA = pa.schema([("id", pa.int64()), ("name", pa.string())])
MERGE_ALL = ("--min-input-files", "2")


def rows(first, count=10):
    return rows_of(range(first, first + count))


def rows_of(numbers):
    return pa.table([list(numbers), [f"name-{i}" for i in numbers]], schema=SCHEMA)


def ids(arrow):
    return sorted(arrow["id"].to_pylist())


def column(entries, key):
    return [entry[key] for entry in entries]


def locations(entries):
    return sorted(entry["location"].removeprefix("file:").removeprefix("//") for entry in entries)


def history(lakepack, table, *flags):
    return lakepack("history", table, *flags)["history"]


def restorable(lakepack, table):
    """The versions that history calls restorable, oldest first."""
    return [entry["version"] for entry in history(lakepack, table)[::-1] if entry["restorable"]]


def restore(lakepack, table, version, **options):
    return lakepack("restore", table, "--version", version, "--yes", **options)


def milliseconds(text):
    return round(dt.datetime.fromisoformat(text).timestamp() * 1000)


def edit_metadata(table, edit):
    """Changes an Iceberg table's newest metadata file in place."""
    path = table.metadata_path()
    metadata = json.loads(path.read_text())
    edit(metadata)
    path.write_text(json.dumps(metadata))


def backdate(table, times):
    """`times` maps versions to when they are to have been committed."""
    stamps = {version: milliseconds(text) for version, text in times.items()}
    if table.format == "delta":
        for version, stamp in ({0: min(stamps.values()) - 1} | stamps).items():
            os.utime(table.commit_path(version), ns=(stamp * 10**6, stamp * 10**6))
        return

    def edit(metadata):
        for entry in metadata["snapshots"] + metadata["snapshot-log"]:
            entry["timestamp-ms"] = stamps[entry["snapshot-id"]]

    edit_metadata(table, edit)


def converse(lakepack, *args, answer, meanwhile=None):
    """Answers a question on a terminal. Returns the exit code, and what was shown before it."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(lakepack.command(*args), env=lakepack.env, **streams) as process:
        os.close(theirs)
        try:
            shown = b""
            while b"[y/N]" not in shown:
                assert select.select([ours], [], [], TIMEOUT_SECONDS)[0], shown
                shown += os.read(ours, 65536)
            if meanwhile:
                meanwhile()
            os.write(ours, f"{answer}\n".encode())
            return process.wait(TIMEOUT_SECONDS), shown.decode()
        finally:
            process.kill()
            os.close(ours)
