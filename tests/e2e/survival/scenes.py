"""For each operation that writes: a small table, the command, and what a reader may find."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from e2e.iceberg import row_deletes
from e2e.sort.ordering import without_spill_folder
from support.deletion_vectors import delete_positions
from support.tables import KINDS

SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.string()), ("tags", pa.list_(pa.string()))])
MERGE = ("--min-input-files", "2")
EVERYTHING = ("--retain", "0s", "--orphan-age", "0s", "--force", "--yes")
TABLES = list(KINDS)
SCENES = {}


def rows(*ids):
    return pa.table([list(ids), ["a"] * len(ids), [["x"] * (n % 3) for n in ids]], schema=SCHEMA)


@dataclass
class Scene:
    command: list
    read: Callable  # the rows, as another engine finds them
    before: pa.Table
    is_done: Callable
    after: pa.Table = None  # if the command changes the rows


class Folder:
    """A plain folder, with as much of a table's interface as the scenes need."""

    format = "folder"

    def __init__(self, root):
        self.path = root / "data"
        self.arguments = [self.path]

    def create(self, schema, partition_by=()):
        self.path.mkdir(parents=True)
        return self

    def append(self, batch):
        pq.write_table(batch, self.path / f"{batch['id'][0]}.parquet")

    def paths(self):
        return sorted(self.path.rglob("*.parquet"))

    def read(self):
        return ds.dataset(self.path, schema=SCHEMA).to_table()


def scene(*kinds):
    """Registers a function of `lakepack` and an empty place for a table, for each kind."""

    def register(build):
        for kind in kinds:
            place = (KINDS | {"folder": Folder})[kind]
            SCENES[f"{build.__name__}-{kind}"] = lambda lakepack, root, place=place: build(
                lakepack, place(root / "table")
            )

    return register


def two_commits(table):
    table.create(SCHEMA, ["part"])
    table.append(rows(2, 1))
    table.append(rows(4, 3))
    return table


def merging(table, *command, ids=(1, 2, 3, 4)):
    return Scene(command, table.read, rows(*ids), lambda: len(table.paths()) == 1)


def properties_of(table):
    opened = table.open()
    return opened.metadata().configuration if table.format == "delta" else opened.properties


def stored_files(table):
    return list(table.path.parent.rglob("*.parquet"))


@scene(*TABLES, "folder")
def optimize(lakepack, table):
    return merging(two_commits(table), "optimize", table, *MERGE, "--verify")


@scene("delta", "iceberg-sqlite", "folder")
def zorder(lakepack, table):
    two_commits(table)
    keys = "id" if table.format != "folder" else "id,part"
    return merging(table, "optimize", table, *MERGE, "--zorder", keys)


@scene("delta")
def spill(lakepack, table):
    ids = list(range(160, 0, -1))
    long_rows = rows(*ids).set_column(1, "part", pa.array(f"{n:100000}" for n in ids))
    parts = [long_rows.slice(start, 10) for start in range(0, len(ids), 10)]
    table.create(SCHEMA).add_files(parts, compression="zstd")
    command = ("optimize", table, "--sort", "id", "--memory", "16MB")
    refused = lakepack(*command, env=without_spill_folder(table.root), expect=1)
    assert "--spill-dir" in refused.text
    return Scene(command, table.read, long_rows, lambda: len(table.paths()) == 1)


@scene("delta")
def purge(lakepack, table):
    table.create(SCHEMA, properties={"delta.enableDeletionVectors": "true"})
    first, _ = table.add_files([rows(2, 1), rows(4, 3)])
    delete_positions(table, {first: [0]})
    return merging(table, "optimize", table, *MERGE, ids=(1, 3, 4))


@scene("iceberg-sqlite")
def apply_deletes(lakepack, table):
    first, _ = table.create(SCHEMA).add_files([rows(2, 1), rows(4, 3)])
    row_deletes.commit(table, row_deletes.positions(table, {first: [0]}))
    return merging(table, "optimize", table, *MERGE, ids=(1, 3, 4))


@scene("iceberg-sqlite", "iceberg-hint")
def manifests(lakepack, table):
    def is_done():
        opened = table.open()
        return len(opened.current_snapshot().manifests(opened.io)) == 1

    command = ("optimize", two_commits(table), "--only", "manifests")
    return Scene(command, table.read, rows(1, 2, 3, 4), is_done)


@scene("delta", "iceberg-sqlite")
def work(lakepack, table):
    plan = table.root.parent / "plan.json"
    plan.write_text(json.dumps(lakepack("plan", two_commits(table), *MERGE).json))
    return Scene(("work", plan), table.read, rows(1, 2, 3, 4), lambda: len(stored_files(table)) > 2)


@scene("delta", "iceberg-sqlite")
def commit(lakepack, table):
    plan, results = (table.root.parent / name for name in ("plan.json", "results.json"))
    plan.write_text(json.dumps(lakepack("plan", two_commits(table), *MERGE).json))
    results.write_text(lakepack("work", plan, json=False).stdout)
    return merging(table, "commit", plan, results, *table.arguments[1:])


@scene(*TABLES, "folder")
def vacuum(lakepack, table):
    lakepack("optimize", two_commits(table), *MERGE)
    return Scene(
        ("vacuum", table, *EVERYTHING),
        table.read,
        rows(1, 2, 3, 4),
        lambda: len([p for p in stored_files(table) if "_delta_log" not in p.parts]) == 1,
    )


@scene(*TABLES)
def restore(lakepack, table):
    table.create(SCHEMA, ["part"]).append(rows(1))
    version = table.version()
    table.append(rows(2))
    command = ("restore", table, "--version", version, "--yes")
    return Scene(command, table.read, rows(1, 2), lambda: len(table.paths()) == 1, after=rows(1))


@scene("folder")
def undo(lakepack, table):
    version = lakepack("optimize", two_commits(table), *MERGE)["version_before"]
    command = ("restore", table, "--version", version, "--yes")
    return Scene(command, table.read, rows(1, 2, 3, 4), lambda: len(table.paths()) == 2)


@scene("delta", "iceberg-sqlite")
def repair(lakepack, table):
    table.create(SCHEMA, ["part"]).append(rows(1))
    [lost] = table.paths()
    table.append(rows(2))
    lost.unlink()

    def read():
        """No engine reads a table that lacks a file, so this reads those that are left."""
        present = [str(path) for path in table.paths() if path.exists()]
        return ds.dataset(present).to_table(["id"])

    command = ("check", table, "--repair", "--yes")
    return Scene(command, read, rows(2).select(["id"]), lambda: lost not in table.paths())


@scene("delta", "iceberg-sqlite")
def alter(lakepack, table):
    command = ("alter", two_commits(table), "--set", "'team' = 'sales'")
    return Scene(command, table.read, rows(1, 2, 3, 4), lambda: "team" in properties_of(table))


@scene("delta", "iceberg-sqlite")
def layout(lakepack, table):
    command = ("layout", two_commits(table), "--dynamic-partition", "id")
    return Scene(
        command, table.read, rows(1, 2, 3, 4), lambda: "dynamic" in str(properties_of(table))
    )


@scene("delta", "iceberg-hint")
def convert(lakepack, table):
    table.path.mkdir(parents=True)
    pq.write_table(rows(1, 2), table.path / "a.parquet")

    def is_table():
        return any(table.path.glob("_delta_log/*.json")) or any(
            table.path.glob("metadata/v*.metadata.json")
        )

    def read():
        return table.read() if is_table() else pq.read_table(table.path / "a.parquet")

    return Scene(("convert", table.path, "--to", table.format), read, rows(1, 2), is_table)


@scene("delta", "iceberg-sqlite")
def drain(lakepack, table):
    table.create(SCHEMA, ["part"]).append(rows(0))
    staging = two_commits(Folder(table.root.parent / "staging"))
    return Scene(
        ("drain", staging, table),
        table.read,
        rows(0),
        lambda: not staging.paths(),
        after=rows(0, 1, 2, 3, 4),
    )


@scene("folder")
def refresh(lakepack, table):
    lakepack("refresh", two_commits(table))
    table.append(rows(5))

    def read():
        """The rows of the files that the saved metadata names."""
        files = [file["location"] for file in lakepack("files", table)["files"]]
        return ds.dataset(files, schema=SCHEMA).to_table()

    return Scene(("refresh", table), read, rows(1, 2, 3, 4), lambda: True, rows(1, 2, 3, 4, 5))
