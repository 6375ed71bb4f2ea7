"""From the tables of pyiceberg and deltalake to a name and the settings that reach it.

Neither library is imported: a table is known by its attributes.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable
from urllib.parse import unquote, urlsplit


@runtime_checkable
class IcebergTable(Protocol):
    catalog: Any

    io: Any

    def name(self) -> tuple[str, ...]: ...

    def location(self) -> str: ...


@runtime_checkable
class DeltaTable(Protocol):
    @property
    def table_uri(self) -> str: ...


Table = str | os.PathLike[str] | IcebergTable | DeltaTable

CATALOG_TYPES = {
    "SqlCatalog": "sql",
    "RestCatalog": "rest",
    "GlueCatalog": "glue",
    "HiveCatalog": "hive",
}

# deltalake's storage options, without the prefix of their cloud, and our settings for them.
S3_OPTIONS = {
    "endpoint": "s3.endpoint",
    "endpoint_url": "s3.endpoint",
    "region": "s3.region",
    "default_region": "s3.region",
    "access_key_id": "s3.access-key-id",
    "secret_access_key": "s3.secret-access-key",
    "session_token": "s3.session-token",
    "profile": "s3.profile-name",
    "virtual_hosted_style_request": "s3.force-virtual-addressing",
    "skip_signature": "s3.anonymous",
    "server_side_encryption": "s3.server-side-encryption",
    "sse_kms_key_id": "s3.sse-kms-key-id",
}
AZURE_OPTIONS = {
    "endpoint": "adls.endpoint",
    "account_name": "adls.account-name",
    "account_key": "adls.account-key",
    "access_key": "adls.account-key",
    "sas_key": "adls.sas-token",
    "sas_token": "adls.sas-token",
    "token": "adls.token",
    "client_id": "adls.client-id",
    "client_secret": "adls.client-secret",
    "tenant_id": "adls.tenant-id",
}
GCS_OPTIONS = {
    "service_account": "gcs.credentials-file",
    "service_account_path": "gcs.credentials-file",
    "application_credentials": "gcs.credentials-file",
}
STORAGE_OPTIONS = {"s3": S3_OPTIONS, "ab": AZURE_OPTIONS, "az": AZURE_OPTIONS, "gs": GCS_OPTIONS}


@dataclass
class Settings:
    """What the binary must be told to reach some tables: a config file's two sections."""

    catalog: dict[str, dict[str, str]] = field(default_factory=dict)
    storage: dict[str, str] = field(default_factory=dict)

    def name(self, table: Table) -> str:
        """The table's argument. Its own settings are added, under those that are there."""
        if isinstance(table, str):
            return table
        if isinstance(table, os.PathLike):
            return os.path.abspath(table)
        if isinstance(table, IcebergTable):
            return self._name_iceberg(table)
        if isinstance(table, DeltaTable):
            return self._name_delta(table)
        raise TypeError(
            "a table is a name, a path, a pyiceberg Table or a DeltaTable, "
            f"not {type(table).__name__}"
        )

    def _name_iceberg(self, table: IcebergTable) -> str:
        classes = (ancestor.__name__ for ancestor in type(table.catalog).__mro__)
        kind = next((CATALOG_TYPES[name] for name in classes if name in CATALOG_TYPES), None)
        if kind is None:
            self.storage = _texts(table.io.properties) | self.storage
            return table.location()
        self.catalog[table.catalog.name] = _texts(table.catalog.properties) | {"type": kind}
        return ".".join([table.catalog.name, *map(_quoted, table.name())])

    def _name_delta(self, table: DeltaTable) -> str:
        url = urlsplit(table.table_uri)
        known = STORAGE_OPTIONS.get(url.scheme[:2], {})
        for key, value in (getattr(table, "_storage_options", None) or {}).items():
            option = key.lower()
            for prefix in ("aws_", "azure_", "google_", "storage_"):
                option = option.removeprefix(prefix)
            if option in known:
                self.storage.setdefault(known[option], value)
        if not url.scheme:
            return table.table_uri
        return unquote(url.path if url.scheme == "file" else table.table_uri)


def _quoted(part: str) -> str:
    return part if part.isidentifier() else "`" + part.replace("`", "``") + "`"


def _texts(properties: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in properties.items():
        if isinstance(value, Mapping):
            flat |= _texts(value, f"{prefix}{key}.")
        elif isinstance(value, str | int | float):
            flat[prefix + key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat
