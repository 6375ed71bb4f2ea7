"""MinIO on loopback, and a workload's tables in it."""

import datetime as dt
import os
import shutil
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from bench.events import SCHEMA
from bench.settings import Settings
from bench.tables import Delta, FilesByDay, Iceberg
from bench.workloads import Workload

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PROGRAM = CACHE / "lakepack" / "servers" / "minio-server" / "bin" / "minio"
KEY_ID, SECRET, REGION = "benchkey", "benchsecret", "us-east-1"


def environment(endpoint: str) -> dict[str, str]:
    """For lakepack, and as deltalake's storage options."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_REGION": REGION,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_ALLOW_HTTP": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def _is_ready(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def serving(folder: Path) -> Iterator[int]:
    """Yields the port. The server starts empty, and leaves nothing."""
    if not PROGRAM.exists():
        raise SystemExit("MinIO is not installed: run scripts/install servers")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "MINIO_ROOT_USER": KEY_ID,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    command = [str(PROGRAM), "server", "--quiet", "--address", f"127.0.0.1:{port}"]
    command += ["--certs-dir", str(folder / "certs"), str(folder / "objects")]
    shutil.rmtree(folder, ignore_errors=True)
    server = subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL)
    try:
        while not _is_ready(port):
            if server.poll() is not None:
                raise SystemExit("MinIO did not start")
            time.sleep(0.1)
        yield port
    finally:
        server.kill()
        server.wait()
        shutil.rmtree(folder, ignore_errors=True)


class RemoteTable(ABC):
    """A table in a bucket of its own, which the benchmark reaches without any delay."""

    def __init__(self, settings: Settings, workload: Workload, port: int) -> None:
        self.settings = settings
        self.workload = workload
        self.endpoint = f"http://127.0.0.1:{port}"
        self.bucket = type(self).__name__.lower()
        self.location = f"s3://{self.bucket}/events"
        self.scratch = settings.data / "minio" / self.bucket
        self.scratch.mkdir()
        self.store = fs.S3FileSystem(
            access_key=KEY_ID,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )
        self.store.create_dir(self.bucket)
        self.write()
        self.original = self._keys()

    @property
    @abstractmethod
    def arguments(self) -> list[str]: ...

    @abstractmethod
    def write(self) -> None: ...

    @abstractmethod
    def live_files(self) -> FilesByDay: ...

    @abstractmethod
    def restore_pointer(self) -> None:
        """Puts back the one thing that a commit overwrites."""

    def restore(self) -> None:
        for key in self._keys() - self.original:
            self.store.delete_file(key)
        self.restore_pointer()

    @contextmanager
    def downloaded(self) -> Iterator[FilesByDay]:
        """Local copies of the live files."""
        folder = self.scratch / "downloads"
        folder.mkdir()
        copies: FilesByDay = defaultdict(list)
        for day, locations in self.live_files().items():
            for number, location in enumerate(locations):
                copies[day].append(str(folder / f"{day}-{number}.parquet"))
                key = location.removeprefix("s3://")
                fs.copy_files(key, copies[day][-1], source_filesystem=self.store)
        yield copies
        shutil.rmtree(folder)

    def upload(self, folder: Path, paths: list[Path]) -> list[str]:
        def put(path: Path) -> str:
            location = f"{self.location}/{path.relative_to(folder)}"
            with self.store.open_output_stream(location.removeprefix("s3://")) as stream:
                stream.write(path.read_bytes())
            return location

        with ThreadPoolExecutor(8) as threads:
            return list(threads.map(put, paths))

    def _keys(self) -> set[str]:
        found = self.store.get_file_info(fs.FileSelector(self.bucket, recursive=True))
        return {each.path for each in found if each.is_file}


class RemoteDelta(RemoteTable):
    @property
    def arguments(self) -> list[str]:
        return [self.location, "--commit-safety", "conditional"]

    def write(self) -> None:
        with Delta(self.settings, self.workload).fresh() as local:
            self.upload(local.root, [path for path in local.root.rglob("*") if path.is_file()])
            (self.scratch / "_delta_log").mkdir()
            shutil.copy(local.root / "_delta_log/_last_checkpoint", self.scratch / "_delta_log")

    def restore_pointer(self) -> None:
        self.upload(self.scratch, [self.scratch / "_delta_log/_last_checkpoint"])

    def live_files(self) -> FilesByDay:
        from deltalake import DeltaTable

        table = DeltaTable(self.location, storage_options=environment(self.endpoint))
        days = defaultdict(list)
        for add in pa.table(table.get_add_actions(flatten=True)).to_pylist():
            days[str(add["partition.day"])].append(f"{self.location}/{unquote(add['path'])}")
        return days


class RemoteIceberg(RemoteTable):
    @property
    def uri(self) -> str:
        return f"sqlite:///{self.scratch}/catalog.db"

    @property
    def arguments(self) -> list[str]:
        return [Iceberg.NAME, "--catalog", self.uri]

    def catalog(self) -> "Catalog":
        from pyiceberg.catalog.sql import SqlCatalog

        access = {
            "s3.endpoint": self.endpoint,
            "s3.region": REGION,
            "s3.access-key-id": KEY_ID,
            "s3.secret-access-key": SECRET,
        }
        return SqlCatalog(Iceberg.CATALOG, uri=self.uri, **access)

    def write(self) -> None:
        from pyiceberg.io.pyarrow import parquet_file_to_data_file, pyarrow_to_schema

        catalog = self.catalog()
        catalog.create_namespace(Iceberg.NAME.partition(".")[0])
        properties = {"write.parquet.compression-codec": self.workload.codec}
        schema = pyarrow_to_schema(SCHEMA)
        table = catalog.create_table(Iceberg.NAME, schema, self.location, properties=properties)
        table.update_spec().add_identity("day").commit()
        for files in self.workload.commits(self.settings, self.scratch / "data", store_day=True):
            locations = self.upload(self.scratch, [file.path for file in files])
            metadata = table.metadata
            with table.transaction() as change, change.update_snapshot().fast_append() as append:
                for file, location in zip(files, locations, strict=True):
                    append.append_data_file(parquet_file_to_data_file(table.io, metadata, location))
                    file.path.unlink()
        shutil.copy(self.scratch / "catalog.db", self.scratch / "original.db")

    def restore_pointer(self) -> None:
        shutil.copy(self.scratch / "original.db", self.scratch / "catalog.db")

    def live_files(self) -> FilesByDay:
        days = defaultdict(list)
        for task in self.catalog().load_table(Iceberg.NAME).scan().plan_files():
            day = dt.date(1970, 1, 1) + dt.timedelta(task.file.partition[0])
            days[str(day)].append(task.file.file_path)
        return days
