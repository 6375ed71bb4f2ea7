"""A small lake for the server's and MCP's tests: two catalogs, and a table outside both."""

from pathlib import Path

import pyarrow as pa
import yaml

from support.delta_table import DeltaTable
from support.iceberg_table import SqliteIcebergTable

BATCHES = [
    pa.table({"order_id": [2 * n, 2 * n + 1], "ship_to": ["north_east"] * 2}) for n in range(6)
]


def fill(table, properties=None):
    """Six small files in two commits."""
    table.create(BATCHES[0].schema, ["ship_to"], properties)
    table.add_files(BATCHES[:3], partition={"ship_to": "north_east"})
    table.add_files(BATCHES[3:], partition={"ship_to": "north_east"})
    return table


class ServedLake:
    """`lake.sales.orders` is Delta in a warehouse, and `ice.db.t` Iceberg in a SQLite catalog."""

    def __init__(self, root):
        self.root = Path(root)
        self.warehouse = self.root / "warehouse"
        self.delta = fill(DeltaTable(self.warehouse / "sales" / "orders"), {"owner_team": "a_b"})
        self.iceberg = fill(SqliteIcebergTable(self.root / "iceberg"), {"owner_team": "a_b"})
        self.outside = fill(DeltaTable(self.root / "outside"))
        catalogs = {
            "lake": {"type": "warehouse", "warehouse": str(self.warehouse)},
            "ice": {"uri": self.iceberg.uri, "catalog-name": self.iceberg.catalog_name},
        }
        config = self.root / "config.yaml"
        config.write_text(yaml.safe_dump({"catalog": catalogs}))
        self.arguments = ["--config", str(config)]

    def __getitem__(self, name):
        return {"lake.sales.orders": self.delta, "ice.db.t": self.iceberg}[name]


TABLES = ["lake.sales.orders", "ice.db.t"]
ORDERS = "/v1/tables/lake/sales/orders"


def route(name):
    return "/v1/tables/" + name.replace(".", "/")
