"""Tables in a bucket, written and read by deltalake and pyiceberg."""

import random

import deltalake
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

from support.rows import assert_same_rows

SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.string()), ("blob", pa.binary())])
EVERYTHING = ("--retain", "0h", "--orphan-age", "0h", "--force", "--yes")
DELTA_COMMIT = r"/_delta_log/\d{20}\.json$"


def rows(*ids, part="a", blob_size=4):
    blobs = [random.Random(n).randbytes(blob_size) for n in ids]
    return pa.table({"id": list(ids), "part": [part] * len(ids), "blob": blobs}, SCHEMA)


def s3_error(code, message="", **more):
    fields = {"Code": code, "Message": message} | more
    return f"<Error>{''.join(f'<{k}>{v}</{k}>' for k, v in fields.items())}</Error>"


class BucketTable:
    def __init__(self, s3, folder, bucket=None, name="orders"):
        self.s3 = s3
        self.folder = folder
        self.bucket = bucket or s3.new_bucket()
        self.name = name
        self.location = f"s3://{self.bucket}/{name}"
        self.written = []

    def fill(self, batches):
        for batch in batches:
            self.append(batch)
            self.written.append(batch)
        return self

    def objects(self):
        return self.s3.objects(self.bucket)

    def assert_intact(self):
        assert_same_rows(self.read(), self.written)


class DeltaInBucket(BucketTable):
    @property
    def arguments(self):
        return [self.location, "--commit-safety", "conditional"]

    def create(self, partition_by=()):
        deltalake.DeltaTable.create(
            self.location, SCHEMA, partition_by=list(partition_by), storage_options=self.s3.env
        )
        return self

    def open(self):
        return deltalake.DeltaTable(self.location, storage_options=self.s3.env)

    def append(self, batch):
        deltalake.write_deltalake(self.location, batch, mode="append", storage_options=self.s3.env)

    def read(self):
        return pa.table(self.open().scan())

    def file_count(self):
        return len(self.open().file_uris())

    def version(self):
        return self.open().version()

    def operations(self):
        return [entry["operation"] for entry in self.open().history()]


class IcebergInBucket(BucketTable):
    @property
    def uri(self):
        return f"sqlite:///{self.folder}/catalog.db"

    @property
    def arguments(self):
        return [f"db.{self.name}", "--catalog", self.uri]

    def catalog(self):
        return SqlCatalog("lake", uri=self.uri, **self.s3.settings)

    def create(self, partition_by=()):
        catalog = self.catalog()
        catalog.create_namespace_if_not_exists("db")
        table = catalog.create_table(("db", self.name), SCHEMA, self.location)
        for column in partition_by:
            table.update_spec().add_identity(column).commit()
        return self

    def open(self):
        return self.catalog().load_table(("db", self.name))

    def append(self, batch):
        self.open().append(batch)

    def read(self):
        return self.open().scan().to_arrow()

    def file_count(self):
        return len(list(self.open().scan().plan_files()))

    def version(self):
        return self.open().metadata.current_snapshot_id


FORMATS = {"delta": DeltaInBucket, "iceberg": IcebergInBucket}
