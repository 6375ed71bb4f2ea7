"""A namespace in each kind of catalog, which pyiceberg writes and reads."""

import json
import uuid
from functools import cached_property
from urllib.parse import quote

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.io.pyarrow import _dataframe_to_data_files

from support.catalog_servers import POSTGRES_PASSWORD
from support.rows import assert_same_rows

SCHEMA = pa.schema([("id", pa.int64()), ("name", pa.string())])

# What the request that commits holds, and no other.
COMMIT_MARKS = {
    "postgres": b"UPDATE iceberg_tables",
    "rest": b"POST /v1/main/namespaces",
    "glue": b"AWSGlue.UpdateTable",
    "hive": b"alter_table_with_environment_context",
}


def batch(number, rows=10):
    ids = range(number * 1000, number * 1000 + rows)
    return pa.table({"id": ids, "name": [f"row {n}" for n in ids]}, SCHEMA)


def batches(count):
    return [batch(number) for number in range(count)]


def write_config(path, **catalogs):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"catalog": catalogs}))  # JSON is YAML
    return path


class Lake:
    """The catalog `lake`, with a new namespace. As an argument, it stands for its --config."""

    def __init__(self, kind, port, folder):
        self.kind, self.port, self.folder = kind, port, folder
        self.namespace = f"ns_{uuid.uuid4().hex[:8]}"
        self.catalog.create_namespace(self.namespace)

    def settings(self, port=None):
        address = f"127.0.0.1:{port or self.port}"
        login = f"lake:{quote(POSTGRES_PASSWORD, safe='')}"
        return {"warehouse": f"file://{self.folder}"} | {
            "sqlite": {"uri": f"sqlite:///{self.folder}/catalog.db"},
            "postgres": {"uri": f"postgresql+psycopg2://{login}@{address}/postgres"},
            "rest": {"uri": f"http://{address}"},
            "glue": {
                "type": "glue",
                "glue.region": "us-east-1",
                "glue.endpoint": f"http://{address}",
            },
            "hive": {
                "uri": f"thrift://{address}",
                "lock-check-min-wait-time": "0.02",
                "lock-check-max-wait-time": "0.05",
                "lock-check-retries": "2000",
            },
        }[self.kind]

    def config(self, port=None, **extra):
        path = self.folder / f"config-{uuid.uuid4().hex}.yaml"
        return f"--config={write_config(path, lake=self.settings(port) | extra)}"

    @cached_property
    def arguments(self):
        return [self.config()]

    def connect(self):
        return load_catalog("lake", **self.settings())

    @cached_property
    def catalog(self):
        return self.connect()

    def name(self, table="t"):
        return f"{self.namespace}.{table}"

    def create(self, table="t", rows=None, identifier=None, **properties):
        """Makes a table with a file for each batch, six by default, and returns its name."""
        location = f"file://{self.folder}/{self.namespace}/{table}"
        made = self.catalog.create_table(
            identifier or self.name(table), SCHEMA, location, properties=properties
        )
        with made.transaction() as change, change.update_snapshot().fast_append() as append:
            for part in rows or batches(6):
                for file in _dataframe_to_data_files(made.metadata, part, made.io):
                    append.append_data_file(file)
        return self.name(table)

    def open(self, table="t"):
        return self.catalog.load_table(self.name(table))

    def read(self, table="t"):
        return self.open(table).scan().to_arrow()

    def file_count(self, table="t"):
        return len(list(self.open(table).scan().plan_files()))

    def assert_compacted(self):
        """For a table as `create` makes it by default."""
        assert self.file_count() == 1 and len(self.open().snapshots()) == 2
        assert_same_rows(self.read(), batches(6))

    def stored_files(self):
        return {path for path in (self.folder / self.namespace).rglob("*") if path.is_file()}


def only(*kinds):
    """Chooses the catalogs of the `lake` fixture."""
    return pytest.mark.parametrize("lake", kinds, indirect=True)
