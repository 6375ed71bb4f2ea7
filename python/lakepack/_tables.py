"""From the tables of pyiceberg and deltalake to a name and the settings that reach it.

Neither library is imported: a table is known by its attributes.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable
from urllib.parse import unquote, urlsplit

from lakepack._errors import UsageError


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
STORAGE_FAMILIES = ("s3.", "sts.", "client.", "adls.", "gcs.", "hdfs.")


@dataclass
class Settings:
    """What the binary must be told to reach some tables: catalogs, and storage settings."""

    catalog: dict[str, dict[str, str]] = field(default_factory=dict)
    storage: dict[str, str] = field(default_factory=dict)

    def name(self, table: Table) -> str:
        """The table's argument. A table object's own settings are added, as a catalog."""
        if isinstance(table, str):
            return table
        if isinstance(table, os.PathLike):
            return str(Path(table).absolute())
        if isinstance(table, IcebergTable):
            return self._name_iceberg(table)
        if isinstance(table, DeltaTable):
            return self._name_delta(table)
        raise TypeError(
            "a table is a name, a path, a pyiceberg Table or a DeltaTable, "
            f"not {type(table).__name__}"
        )

    def variables(self) -> dict[str, str]:
        """The catalogs, as an environment. There, a key that only pyiceberg knows is no error."""
        return {
            f"PYICEBERG_CATALOG__{name}__{key}": value
            for name, catalog in self.catalog.items()
            for key, value in catalog.items()
        }

    def _add_catalog(self, settings: dict[str, str]) -> str:
        """Under its own name, a configured catalog of that name could be taken for it."""
        # Plans hold the name, and a password could be guessed from its hash.
        address = re.sub(r"(?<=//).*@|\?.*", "", settings.get("uri", ""))
        identity = [address, *map(settings.get, ("type", "warehouse", "catalog-name"))]
        name = "python-" + hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
        if self.catalog.get(name, settings | self.storage) != settings | self.storage:
            name += f"-{len(self.catalog)}"
        self.catalog[name] = settings | self.storage
        return name

    def _name_location(self, location: str, storage: dict[str, str]) -> str:
        """A location gets the settings of the catalog whose warehouse it is."""
        location = location.rstrip("/")
        if storage:
            self._add_catalog(storage | {"type": "warehouse", "warehouse": location})
        return location

    def _name_iceberg(self, table: IcebergTable) -> str:
        classes = (ancestor.__name__ for ancestor in type(table.catalog).__mro__)
        kind = next((CATALOG_TYPES[name] for name in classes if name in CATALOG_TYPES), None)
        if kind is None:
            held = _texts(table.io.properties)
            storage = {key: held[key] for key in held if key.startswith(STORAGE_FAMILIES)}
            return self._name_location(table.location(), storage)
        own = {"type": kind, "catalog-name": table.catalog.name}
        catalog = self._add_catalog(_texts(table.catalog.properties) | own)
        return ".".join([catalog, *map(_quoted, table.name())])

    def _name_delta(self, table: DeltaTable) -> str:
        url = urlsplit(table.table_uri)
        if not url.scheme:
            return table.table_uri
        known = STORAGE_OPTIONS.get(url.scheme[:2], {})
        storage = {}
        for key, value in (getattr(table, "_storage_options", None) or {}).items():
            option = key.lower()
            for prefix in ("aws_", "azure_", "google_", "storage_"):
                option = option.removeprefix(prefix)
            if option in known:
                storage[known[option]] = value
        location = url.path if url.scheme == "file" else table.table_uri
        return self._name_location(unquote(location), storage)


def _quoted(part: str) -> str:
    if set(part) & set("*?/"):
        raise UsageError(f"the name {part!r} would be read as a pattern or a path", "usage")
    return "`" + part.replace("`", "``") + "`" if "." in part else part


def _texts(properties: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in properties.items():
        if isinstance(value, Mapping):
            flat |= _texts(value, f"{prefix}{key}.")
        elif isinstance(value, str | int | float):
            flat[prefix + key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat
