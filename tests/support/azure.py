"""Azure Blob Storage, as Azurite serves it."""

import base64
import hmac
import os
import uuid
from contextlib import contextmanager
from unittest import mock
from urllib.parse import quote, urlencode

import pyarrow.fs
import requests

from support.servers import answers, free_port, installed, running

ACCOUNT = "testacct"
KEY = base64.b64encode(b"the test account's secret key").decode()
NEVER, SAS_VERSION = "2099-01-01T00:00:00Z", "2019-12-12"


def signed(fields, lines):
    signature = hmac.digest(base64.b64decode(KEY), "\n".join(lines).encode(), "sha256")
    return urlencode(fields | {"sv": SAS_VERSION, "sig": base64.b64encode(signature)})


def account_sas(expiry=NEVER):
    lines = [ACCOUNT, "rwdlac", "b", "sco", "", expiry, "", "", SAS_VERSION, ""]
    return signed({"sp": "rwdlac", "ss": "b", "srt": "sco", "se": expiry}, lines)


def container_sas(name):
    lines = ["racwdl", "", NEVER, f"/blob/{ACCOUNT}/{name}", "", "", "", SAS_VERSION, "c"]
    return signed({"sp": "racwdl", "se": NEVER, "sr": "c"}, lines + 6 * [""])


class Azure:
    endpoint_setting = "adls.endpoint"
    delta_commit = ("PUT", r"_delta_log/\d+\.json")

    def __init__(self, port):
        self.authority = f"127.0.0.1:{port}"
        self.origin = f"http://{self.authority}"
        self.endpoint = f"{self.origin}/{ACCOUNT}"
        self.settings = {"adls.account-name": ACCOUNT, "adls.account-key": KEY}
        for service in ("blob", "dfs"):
            self.settings[f"adls.{service}-storage-authority"] = self.authority
            self.settings[f"adls.{service}-storage-scheme"] = "http"
        self.env = self.env_through(self.origin)
        self.delta_options = {
            "azure_storage_account_name": ACCOUNT,
            "azure_storage_account_key": KEY,
            # Otherwise deltalake lists from an offset, which Azurite ignores.
            "azure_storage_use_emulator": "true",
            "allow_http": "true",
        }
        self.files = pyarrow.fs.AzureFileSystem(
            ACCOUNT,
            account_key=KEY,
            blob_storage_authority=self.authority,
            dfs_storage_authority=self.authority,
            blob_storage_scheme="http",
            dfs_storage_scheme="http",
        )

    @staticmethod
    def env_through(origin):
        return {"AZURE_STORAGE_ENDPOINT": f"{origin}/{ACCOUNT}", "AZURE_STORAGE_KEY": KEY}

    def new_folder(self):
        """The URL of an empty container."""
        name = f"c{uuid.uuid4().hex[:12]}"
        url = f"{self.endpoint}/{name}?restype=container&{account_sas()}"
        requests.put(url, timeout=60).raise_for_status()
        return f"abfs://{name}"

    @staticmethod
    def path(location):
        return location.partition("://")[2]

    def put(self, location, body, **metadata):
        headers = {f"x-ms-meta-{name}": value for name, value in metadata.items()}
        headers["x-ms-blob-type"] = "BlockBlob"
        url = f"{self.endpoint}/{quote(self.path(location))}?{account_sas()}"
        requests.put(url, body, headers=headers, timeout=60).raise_for_status()


@contextmanager
def azurite(folder):
    port = free_port()
    command = [installed("azurite/node_modules/.bin/azurite-blob"), "--blobHost", "127.0.0.1"]
    command += ["--blobPort", port, "--inMemoryPersistence", "--disableTelemetry"]
    command += ["--skipApiVersionCheck", "--silent"]
    env = {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    url = f"http://127.0.0.1:{port}"
    with (
        running(command, folder, lambda: answers(url, 400), env),
        mock.patch.dict(os.environ, AZURITE_BLOB_STORAGE_URL=url),
    ):
        yield Azure(port)
