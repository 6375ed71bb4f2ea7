"""Iceberg tables, through pyiceberg: in a SQLite catalog, or found by a version hint."""

import os
import re
import uuid
from abc import abstractmethod
from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import PartitionField, PartitionSpec, _to_partition_representation
from pyiceberg.schema import assign_fresh_schema_ids
from pyiceberg.serializers import FromInputFile, ToOutputFile
from pyiceberg.table import CommitTableResponse
from pyiceberg.table import Table as LibraryTable
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.table.update import update_table_metadata
from pyiceberg.transforms import parse_transform
from pyiceberg.typedef import Record

from support.table import LiveFile, Table, row_count

NAMESPACE, NAME = "db", "t"


def local_path(location):
    return Path(re.sub("^file:(//)?", "", location))


class IcebergTable(Table):
    format = "iceberg"

    def __init__(self, root):
        self.root = Path(root)
        self.path = self.root / NAMESPACE / NAME
        # Spark knows a catalog by its stored name, and one session sees every test's tables.
        self.catalog_name = f"c{uuid.uuid5(uuid.NAMESPACE_URL, str(self.root)).hex[:12]}"

    @abstractmethod
    def _create(self, schema, spec, properties):
        pass

    def create(self, schema, partition_by=(), properties=None):
        """`partition_by` holds names, or (name, transform) as in ("id", "bucket[4]")."""
        properties = dict(properties or {})
        version = int(properties.get("format-version", 2))
        schema = assign_fresh_schema_ids(Catalog._convert_schema_if_needed(schema, version))
        self.root.mkdir(parents=True, exist_ok=True)
        self._create(schema, _partition_spec(schema, partition_by), properties)
        return self

    def append(self, rows):
        self.open().append(rows)

    def register(self, *paths, partition=None):
        table = self.open()
        spec = table.spec()
        values = [
            _to_partition_representation(field.field_type, partition[field.name])
            for field in spec.partition_type(table.schema()).fields
        ]
        with table.transaction() as change, change.update_snapshot().fast_append() as append:
            for path in paths:
                file = DataFile.from_args(
                    _table_format_version=table.format_version,
                    content=DataFileContent.DATA,
                    file_path=f"file://{path}",
                    file_format=FileFormat.PARQUET,
                    partition=Record(*values),
                    record_count=row_count(path),
                    file_size_in_bytes=path.stat().st_size,
                )
                file.spec_id = spec.spec_id
                append.append_data_file(file)

    def data_files(self):
        """The live data files as pyiceberg's DataFile, with their metrics."""
        table = self.open()
        current = table.current_snapshot()
        return [
            entry.data_file
            for manifest in (current.manifests(table.io) if current else [])
            for entry in manifest.fetch_manifest_entry(table.io)
            if entry.data_file.content == DataFileContent.DATA
        ]

    def files(self):
        return [
            LiveFile(
                local_path(file.file_path),
                file.file_size_in_bytes,
                file.record_count,
                tuple(file.partition[i] for i in range(len(file.partition))),
            )
            for file in self.data_files()
        ]

    def read(self, where=None, version=None):
        row_filter = "true" if where is None else where
        return self.open().scan(row_filter, snapshot_id=version).to_arrow()

    def version(self):
        return self.open().metadata.current_snapshot_id

    def metadata_path(self):
        return local_path(self.open().metadata_location)

    def as_stored(self, rows):
        schema = self.open().schema().as_arrow()
        return rows.cast(
            pa.schema(_with_ids(field, schema.field(field.name)) for field in rows.schema)
        )


def _with_ids(field, model):
    """`field` with its own types, and the field ids that `model` has at every depth."""
    kind, like = field.type, model.type
    if pa.types.is_struct(kind):
        kind = pa.struct(_with_ids(child, like.field(child.name)) for child in kind)
    elif pa.types.is_map(kind):
        key = _with_ids(kind.key_field, like.key_field)
        kind = pa.map_(key, _with_ids(kind.item_field, like.item_field))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        make_list = pa.list_ if pa.types.is_list(kind) else pa.large_list
        kind = make_list(_with_ids(kind.value_field, like.value_field))
    return pa.field(field.name, kind, field.nullable, model.metadata)


def _partition_spec(schema, partition_by):
    fields = []
    for field_id, entry in enumerate(partition_by, start=1000):
        column, transform = (entry, "identity") if isinstance(entry, str) else entry
        name = column if transform == "identity" else f"{column}_{transform.partition('[')[0]}"
        source_id = schema.find_field(column).field_id
        fields.append(PartitionField(source_id, field_id, parse_transform(transform), name))
    return PartitionSpec(*fields)


class SqliteIcebergTable(IcebergTable):
    kind = "iceberg-sqlite"
    # The commit itself is a swap in the database, just after this object is created.
    commit_pattern = r"/metadata/[^/]*\.metadata\.json$"

    def __init__(self, root):
        super().__init__(root)
        self.database = self.root / "catalog.db"
        self.uri = f"sqlite:///{self.database}"

    @property
    def arguments(self):
        return [f"{NAMESPACE}.{NAME}", "--catalog", self.uri]

    def catalog(self):
        return SqlCatalog(self.catalog_name, uri=self.uri, warehouse=f"file://{self.root}")

    def open(self):
        return self.catalog().load_table((NAMESPACE, NAME))

    def _create(self, schema, spec, properties):
        catalog = self.catalog()
        catalog.create_namespace_if_not_exists(NAMESPACE)
        location = f"file://{self.path}"
        catalog.create_table((NAMESPACE, NAME), schema, location, spec, properties=properties)


class HintedIcebergTable(IcebergTable):
    kind = "iceberg-hint"
    commit_pattern = r"/metadata/v\d+(\.gz)?\.metadata\.json$"

    def __init__(self, root, path=None):
        super().__init__(root)
        self.path = path or self.path

    def open(self):
        return VersionHintCatalog(self.path).load_table((NAMESPACE, NAME))

    def _create(self, schema, spec, properties):
        metadata = new_table_metadata(schema, spec, UNSORTED_SORT_ORDER, str(self.path), properties)
        VersionHintCatalog(self.path).publish(metadata, version=1)


class VersionHintCatalog(NoopCatalog):
    """Commits as Hadoop tables do, which pyiceberg can only read. Safe among racing processes."""

    def __init__(self, path):
        super().__init__("hint")
        self.folder = path / "metadata"
        self.io = PyArrowFileIO()

    def newest(self):
        names = (re.fullmatch(r"v(\d+)(\.gz)?\.metadata\.json", n) for n in os.listdir(self.folder))
        return max((int(name[1]), self.folder / name[0]) for name in names if name)

    def load_table(self, identifier):
        location = str(self.newest()[1])
        return LibraryTable(identifier, self._read(location), location, self.io, self)

    def commit_table(self, table, requirements, updates):
        version, path = self.newest()
        base = self._read(path)
        for requirement in requirements:
            requirement.validate(base)
        metadata = update_table_metadata(base, updates, metadata_location=str(path))
        location = self.publish(metadata, version + 1)
        return CommitTableResponse(metadata=metadata, metadata_location=location)

    def publish(self, metadata, version):
        staged = self.folder / f"{uuid.uuid4()}.staged"
        final = self.folder / f"v{version}.metadata.json"
        ToOutputFile.table_metadata(metadata, self.io.new_output(str(staged)))
        try:
            os.link(staged, final)
        except FileExistsError as taken:
            raise CommitFailedException(f"{final} exists") from taken
        finally:
            staged.unlink()
        staged.write_text(str(version))
        staged.replace(self.folder / "version-hint.text")
        # Hadoop's readers would hold the new hint against the checksum of the one that they wrote.
        (self.folder / ".version-hint.text.crc").unlink(missing_ok=True)
        return str(final)

    def _read(self, path):
        return FromInputFile.table_metadata(self.io.new_input(str(path)))
