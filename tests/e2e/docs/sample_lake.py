"""The tables that the examples speak of, as deltalake, pyiceberg and pyarrow write them."""

import os
import shutil
from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import MonthTransform

from support.delta_table import DeltaTable

FILES = 5  # the fewest that `optimize` merges
NEWEST_VERSION = 42
HISTORY_BEGINS = datetime(2026, 9, 1, tzinfo=UTC)
DAYS = [date(2026, 9, 30), date(2026, 10, 1)]
DELTA_TABLES = ["orders", "bucket/sales/orders", "warehouse/sales/orders"]
ICEBERG_TABLES = ["sales.orders", "raw.orders"]
PARTITIONED_FOLDERS = ["clicks", "events", "bucket/clicks", "bucket/events"]
STAGING_FOLDERS = ["landing", "staging/orders"]


def orders(day, number):
    ids = range(number * 10, number * 10 + 10)
    noon = datetime(day.year, day.month, day.day, 12, tzinfo=UTC)
    return pa.table(
        {
            "id": ids,
            "customer_id": [n % 7 for n in ids],
            "amount": [n * 7.5 for n in ids],
            "country": ["de", "fr"] * 5,
            "device": [{"os": "ios"}, {"os": "android"}] * 5,
            "ts": [noon] * 10,
            "day": [day] * 10,
        }
    )


def batches(day):
    return [orders(day, number) for number in range(FILES)]


def write_folder(folder, tables):
    folder.mkdir(parents=True)
    for number, rows in enumerate(tables):
        pq.write_table(rows, folder / f"part-{number}.parquet")


class SampleLake:
    def __init__(self, folder):
        self.root, self.saved = folder / "lake", folder / "saved"
        self.root.mkdir()
        self.uri = f"sqlite:///{self.root}/catalog.db"
        for name in DELTA_TABLES:
            self._write_delta(name)
        self._write_iceberg()
        for name in PARTITIONED_FOLDERS:
            for day in DAYS:
                stored = [rows.drop_columns("day") for rows in batches(day)]
                write_folder(self.root / name / f"day={day}", stored)
        for name in STAGING_FOLDERS:
            write_folder(self.root / name, batches(DAYS[0]))
        # Files that are too young may still be being written, and are left alone.
        for path in self.root.rglob("*"):
            os.utime(path, (HISTORY_BEGINS.timestamp(),) * 2)
        shutil.copytree(self.root, self.saved)

    def _write_delta(self, name):
        table = DeltaTable(self.root / name).create(orders(DAYS[0], 0).schema, ["day"])
        for day in DAYS:
            table.add_files(batches(day), partition={"day": day})
        for _ in range(table.version(), NEWEST_VERSION):
            table.commit({"commitInfo": {"operation": "WRITE"}})

    def _write_iceberg(self):
        catalog = self.catalog()
        for namespace in ("sales", "raw", "logs"):
            catalog.create_namespace(namespace)
        for name in ICEBERG_TABLES:
            table = catalog.create_table(name, orders(DAYS[0], 0).schema)
            with table.update_spec() as spec:
                spec.add_identity("day").add_field("ts", MonthTransform())
            for rows in batches(DAYS[0]):
                table.append(rows)

    def catalog(self):
        return SqlCatalog("prod", uri=self.uri, warehouse=f"file://{self.root}/iceberg")

    def reset(self):
        shutil.rmtree(self.root)
        shutil.copytree(self.saved, self.root)

    def localized(self, text):
        """An example, with this lake's folders and catalog for the remote ones that it names."""
        for theirs, ours in {
            "/data/": f"{self.root}/",
            "s3://lake/": f"{self.root}/bucket/",
            "thrift://metastore:9083": self.uri,
            "~/.local/state/lakepack": "$LAKEPACK_STATE",
        }.items():
            text = text.replace(theirs, ours)
        assert "://" not in text.replace("sqlite:///", ""), f"no stand-in for a URL in: {text}"
        return text

    def rows(self):
        """All rows together, since `drain` moves them between tables."""
        catalog = self.catalog()
        tables = [DeltaTable(self.root / name).read() for name in DELTA_TABLES]
        tables += [catalog.load_table(name).scan().to_arrow() for name in ICEBERG_TABLES]
        for name in PARTITIONED_FOLDERS + STAGING_FOLDERS:
            tables += [pq.ParquetFile(p).read() for p in (self.root / name).rglob("*.parquet")]
        return [table.select(["id", "customer_id", "amount"]) for table in tables]
