"""What every compaction owes its readers, whatever else a test is about."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.manifest import DataFileContent

from support.iceberg_table import local_path
from support.rows import assert_same_rows

# All that a commit may overwrite, or remove as stale.
HINTS = {"_last_checkpoint", "version-hint.text"}
POINTERS = {*HINTS, *(f".{name}.crc" for name in HINTS), "catalog.db"}


def optimize_as_previewed(lakepack, table, *flags, **options):
    """The dry run changes nothing and foretells the real one, which spares earlier versions."""
    with table.unchanged():
        preview = lakepack("optimize", table, *flags, "--dry-run", env=options.get("env"))
    before = table.snapshot()
    result = lakepack("optimize", table, *flags, **options)
    assert _work(result) == _work(preview)
    after = table.snapshot()
    assert {Path(name).name for name in before if after.get(name) != before[name]} <= POINTERS
    return result


def _work(result):
    tasks = [(task["partition"], task["reason"], task["input_files"]) for task in result["tasks"]]
    return tasks, [
        result[key] for key in ("files_before", "files_removed", "bytes_removed", "skipped")
    ]


def assert_reads(table, expected):
    """The table has these rows, a filter on `id` finds its share, and earlier versions read."""
    rows = pa.concat_tables(expected) if isinstance(expected, list) else expected
    assert_same_rows(table.read(), rows)
    ids = sorted(rows["id"].drop_null().to_pylist())
    low, high = ids[len(ids) // 3], ids[len(ids) // 2]
    share = rows.filter((pc.field("id") >= low) & (pc.field("id") <= high))
    assert_same_rows(table.read(f"id >= {low} and id <= {high}"), share)
    assert_earlier_versions_read(table)


def assert_earlier_versions_read(table):
    if table.format == "delta":
        for path in sorted(table.log.glob("?" * 20 + ".json"))[:-1]:
            table.read(version=int(path.stem))
        return
    opened = table.open()
    for snapshot in opened.snapshots():
        if snapshot == opened.current_snapshot():
            continue
        files = [
            entry.data_file
            for manifest in snapshot.manifests(opened.io)
            for entry in manifest.fetch_manifest_entry(opened.io)
        ]
        assert all(local_path(file.file_path).exists() for file in files)
        # pyiceberg cannot apply these.
        if all(file.content != DataFileContent.EQUALITY_DELETES for file in files):
            opened.scan(snapshot_id=snapshot.snapshot_id).to_arrow()
