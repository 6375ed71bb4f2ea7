"""Google Cloud Storage, as fake-gcs-server serves it."""

import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

import pyarrow.fs
import requests

from support.servers import answers, free_port, installed, running

# With a token, Google's library looks for no other credentials.
TOKEN, EXPIRY = "test-token", datetime(2099, 1, 1, tzinfo=UTC)


class Gcs:
    endpoint_setting = "gcs.service.host"
    delta_commit = ("POST", r"_delta_log/\d+\.json")

    def __init__(self, port):
        self.origin = f"http://127.0.0.1:{port}"
        self.settings = {
            "gcs.service.host": self.origin,
            "gcs.oauth2.token": TOKEN,
            "gcs.oauth2.token-expires-at": str(int(EXPIRY.timestamp() * 1000)),
        }
        self.env = self.env_through(self.origin)
        self.files = pyarrow.fs.GcsFileSystem(
            access_token=TOKEN,
            credential_token_expiration=EXPIRY,
            scheme="http",
            endpoint_override=f"127.0.0.1:{port}",
        )

    @staticmethod
    def env_through(origin):
        return {"STORAGE_EMULATOR_HOST": origin}

    def new_folder(self):
        """The URL of an empty bucket."""
        name = f"b{uuid.uuid4().hex[:12]}"
        url = f"{self.origin}/storage/v1/b"
        requests.post(url, json={"name": name}, timeout=60).raise_for_status()
        return f"gs://{name}"

    @staticmethod
    def path(location):
        return location.partition("://")[2]

    def put(self, location, body):
        bucket, _, name = self.path(location).partition("/")
        url = f"{self.origin}/upload/storage/v1/b/{bucket}/o"
        query = {"uploadType": "media", "name": name}
        requests.post(url, body, params=query, timeout=60).raise_for_status()


@contextmanager
def fake_gcs_server(folder):
    port = free_port()
    command = [installed("fake-gcs-server/bin/fake-gcs-server"), "-scheme", "http"]
    command += ["-host", "127.0.0.1", "-port", port, "-public-host", "127.0.0.1"]
    command += ["-backend", "memory", "-log-level", "error"]
    with running(command, folder, lambda: answers(f"http://127.0.0.1:{port}/storage/v1/b")):
        yield Gcs(port)
