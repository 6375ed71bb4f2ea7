"""Version 2 delete files, committed with pyiceberg's manifest writer, which has no call for it."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
)
from pyiceberg.table.snapshots import Operation
from pyiceberg.table.update.snapshot import _FastAppendFiles
from pyiceberg.typedef import Record

PATH_ID, POSITION_ID = 2147483546, 2147483545
POSITION_SCHEMA = pa.schema(
    pa.field(name, kind, False, {"PARQUET:field_id": str(field_id)})
    for name, kind, field_id in [
        ("file_path", pa.string(), PATH_ID),
        ("pos", pa.int64(), POSITION_ID),
    ]
)


def _describe(path, content, partition, spec_id, **more):
    file = DataFile.from_args(
        content=content,
        file_path=f"file://{path}",
        file_format=FileFormat.PARQUET,
        partition=Record(*partition),
        record_count=pq.read_metadata(path).num_rows,
        file_size_in_bytes=path.stat().st_size,
        **more,
    )
    file.spec_id = spec_id
    return file


def data(table, rows, partition=(), spec_id=0):
    return _describe(table.write_file(rows), DataFileContent.DATA, partition, spec_id)


def positions(table, deleted, partition=(), spec_id=0):
    """`deleted` maps data files' paths to positions. As Spark does, one path alone gives bounds."""
    pairs = sorted((f"file://{path}", at) for path, places in deleted.items() for at in places)
    path = table.new_data_path()
    pq.write_table(pa.table(list(zip(*pairs, strict=True)), schema=POSITION_SCHEMA), path)
    bounds = {PATH_ID: pairs[0][0].encode()} if len(deleted) == 1 else {}
    content = DataFileContent.POSITION_DELETES
    return _describe(path, content, partition, spec_id, lower_bounds=bounds, upper_bounds=bounds)


def equality(table, keys, partition=(), spec_id=0):
    """`keys` maps the key columns' names to their values."""
    schema = table.open().schema()
    rows = pa.table(keys, schema=pa.schema(schema.as_arrow().field(name) for name in keys))
    ids = [schema.find_field(name).field_id for name in keys]
    content = DataFileContent.EQUALITY_DELETES
    return _describe(table.write_file(rows), content, partition, spec_id, equality_ids=ids)


class _DeleteManifestWriter(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


class _RowDelta(_FastAppendFiles):
    def _manifests(self):
        written = []
        for file in self._added_data_files:
            kind = (
                ManifestWriterV2 if file.content == DataFileContent.DATA else _DeleteManifestWriter
            )
            spec, output = self.spec(file.spec_id), self.new_manifest_output()
            with kind(spec, self.schema(), output, self._snapshot_id, "deflate") as writer:
                writer.add(
                    ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=file)
                )
            written.append(writer.to_manifest_file())
        return written + self._existing_manifests()


def commit(table, *files):
    """Adds data and delete files in one snapshot."""
    library = table.open()
    with (
        library.transaction() as change,
        _RowDelta(Operation.OVERWRITE, change, library.io) as delta,
    ):
        for file in files:
            delta.append_data_file(file)
