"""The kinds of table, by name."""

from support.delta_table import DeltaTable
from support.iceberg_table import HintedIcebergTable, SqliteIcebergTable

KINDS = {table.kind: table for table in (DeltaTable, SqliteIcebergTable, HintedIcebergTable)}
ICEBERG_KINDS = [kind for kind, table in KINDS.items() if table.format == "iceberg"]
