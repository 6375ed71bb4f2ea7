"""Tables with a past, and a vacuum whose every claim is held against the disk."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from deltalake.exceptions import DeltaError
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from support.iceberg_table import local_path
from support.rows import assert_same_rows

DAY = 24 * 60 * 60
SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.string())])
NO_RETENTION = ("--retain", "0h", "--force")
EVERYTHING = (*NO_RETENTION, "--orphan-age", "0h")


def rows(*ids, part="a"):
    return pa.table({"id": list(ids), "part": [part] * len(ids)}, SCHEMA)


def filled(table, count=3, **options):
    """Creates the table with a file in each of `count` versions, which are returned."""
    table.create(SCHEMA, **options)
    versions = []
    for number in range(count):
        table.append(rows(number))
        versions.append(table.version())
    return versions


def compacted(lakepack, table, count=3, **options):
    """Fills and compacts the table, and returns the files that were replaced."""
    filled(table, count, **options)
    replaced = set(table.paths())
    lakepack("optimize", table, "--all")
    return replaced


def append_location(opened, location, size, summary=None):
    """Commits a file of one row to a pyiceberg table, under just this spelling."""
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=location,
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=size,
    )
    file.spec_id = 0
    with (
        opened.transaction() as change,
        change.update_snapshot(summary or {}).fast_append() as append,
    ):
        append.append_data_file(file)


def ms_ago(days):
    return int((time.time() - days * DAY) * 1000)


def on_disk(folder):
    """Every file below the folder, links among them; none is followed."""
    return {Path(parent, name) for parent, _, names in os.walk(folder) for name in names}


def age(days, *paths):
    """Sets the modification time of files, and of all in folders."""
    then = time.time() - days * DAY
    for path in paths:
        for file in on_disk(path) if path.is_dir() else [path]:
            os.utime(file, (then, then), follow_symlinks=False)


def stray(path, days=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"stray")
    age(days, path)
    return path


def listed(result, kind=None):
    return {Path(file["location"]) for file in result["files"] if kind in (None, file["kind"])}


def expired(result):
    return [version["version"] for version in result["expired_versions"]]


def kept(result):
    return {Path(item["location"]): item["reason"] for item in result["kept"]}


def audit_lines(lakepack):
    logs = (lakepack.state / "audit").glob("*.jsonl")
    return [json.loads(line) for log in logs for line in log.read_text().splitlines()]


def audited(lakepack):
    return {
        Path(file["location"]) for line in audit_lines(lakepack) for file in line.get("files", [])
    }


def retained_rows(table, preview, has_lost_versions):
    """What a preview promises to keep, by (filter, version): the past, and a filtered present."""
    found = {("id > 0", None): table.read("id > 0")}
    if table.format == "delta":
        past = set(range(preview["oldest_version"], table.version()))
    else:
        past = snapshot_ids(table) - {table.version()}
    for version in past - set(expired(preview)):
        with suppress(*((DeltaError, pa.ArrowInvalid) if has_lost_versions else ())):
            found[None, version] = table.read(version=version)
    return found


def vacuum(lakepack, table, *flags, read=None, has_lost_versions=False):
    """Previews, then vacuums. Both must list just what leaves the disk, and no row may change.

    Without a `read` of the test's own, that holds under a filter and of the retained past too.
    A Delta log goes on naming versions that were lost to an earlier vacuum, or to damage.
    """
    by_library = read is None
    read = read or table.read
    before = read()
    sizes = {path: path.lstat().st_size for path in on_disk(table.root)}
    with table.unchanged():
        preview = lakepack("vacuum", table, *flags, "--dry-run")
    at_risk = by_library and (preview["files"] or expired(preview))
    retained = retained_rows(table, preview, has_lost_versions) if at_risk else {}
    result = lakepack("vacuum", table, *flags, "--yes")

    gone = sizes.keys() - on_disk(table.root)
    assert listed(result) == gone
    assert result["file_count"] == len(gone)
    assert result["total_bytes"] == sum(sizes[path] for path in gone)
    for key in ("files", "kinds", "expired_versions", "expired_refs", "oldest_version"):
        assert result[key] == preview[key], key
    assert gone <= audited(lakepack)
    assert_same_rows(read(), before)
    for (where, version), expected in retained.items():
        assert_same_rows(table.read(where, version), expected)
    return result


def refused(lakepack, table, *flags, saying, expect=3):
    """The vacuum must fail with these words, and leave no trace."""
    recorded = audit_lines(lakepack)
    with table.unchanged():
        result = lakepack("vacuum", table, *flags, "--yes", expect=expect)
    assert saying in result["error"]["message"]
    assert result["files"] == []
    assert audit_lines(lakepack) == recorded


def metadata_of(table):
    return json.loads(table.metadata_path().read_text())


def edit_metadata(table, edit):
    """Changes an Iceberg table's current metadata file in place, as no library would."""
    path, metadata = table.metadata_path(), metadata_of(table)
    edit(metadata)
    path.write_text(json.dumps(metadata))


def backdate_snapshots(table, days):
    """`days` has each snapshot's age, oldest first."""

    def edit(metadata):
        snapshots = sorted(metadata["snapshots"], key=lambda snapshot: snapshot["timestamp-ms"])
        for snapshot, old in zip(snapshots, days, strict=True):
            snapshot["timestamp-ms"] = ms_ago(old)
        times = {snapshot["snapshot-id"]: snapshot["timestamp-ms"] for snapshot in snapshots}
        for entry in metadata["snapshot-log"]:
            entry["timestamp-ms"] = times[entry["snapshot-id"]]

    edit_metadata(table, edit)


def snapshot_ids(table):
    return {snapshot.snapshot_id for snapshot in table.open().snapshots()}


def reachable(table):
    """Every file that pyiceberg finds from the table's metadata."""
    opened = table.open()
    found = {
        opened.metadata_location,
        *(entry.metadata_file for entry in opened.metadata.metadata_log),
    }
    for snapshot in opened.snapshots():
        found.add(snapshot.manifest_list)
        for manifest in snapshot.manifests(opened.io):
            entries = manifest.fetch_manifest_entry(opened.io)
            found |= {manifest.manifest_path, *(entry.data_file.file_path for entry in entries)}
    return set(map(local_path, found))


def edit_commit(table, version, edit):
    """Changes each action of a Delta commit in place."""
    actions = table.actions(version)
    for action in actions:
        edit(action)
    table.commit_path(version).write_text("".join(json.dumps(a) + "\n" for a in actions))
    (table.log / f".{version:020}.json.crc").unlink(missing_ok=True)  # Hadoop's, now stale


def backdate_removals(table, version, days):
    def edit(action):
        if "remove" in action:
            action["remove"]["deletionTimestamp"] = ms_ago(days)

    edit_commit(table, version, edit)
