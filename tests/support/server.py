"""`lakepack serve` on a free loopback port, and a client for it."""

import http.client
import json
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from support.program import SANITIZER_REPORT, TIMEOUT_SECONDS

OWN_TOKEN = object()
PATIENCE_SECONDS = 120


def wait_until(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @cached_property
    def json(self):
        return json.loads(self.text)

    def __getitem__(self, key):
        return self.json[key]


class Server:
    def __init__(self, process, folder):
        self.process = process
        self.folder = folder
        self.url = self.token = None
        self.tls = None  # an ssl.SSLContext, for a server that has a certificate

    @property
    def stdout(self):
        return (self.folder / "stdout").read_text()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text(errors="replace")

    @property
    def address(self):
        return urlsplit(self.url).hostname, urlsplit(self.url).port

    def events(self, name):
        """The log's events of one kind. Every line of the log must be JSON."""
        assert self.process.poll() in (None, 0), self.stderr
        lines = self.stderr.split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(
                *self.address, timeout=TIMEOUT_SECONDS, context=self.tls
            )
        return http.client.HTTPConnection(*self.address, timeout=TIMEOUT_SECONDS)

    def request(self, method, path, body=None, *, expect=200, token=OWN_TOKEN, headers=None):
        """A dict or a list is sent as JSON. `expect` is the status, or a tuple of those allowed."""
        token = self.token if token is OWN_TOKEN else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        connection = self.connect()
        try:
            content = json.dumps(body) if isinstance(body, dict | list) else body
            connection.request(method, path, content, headers)
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read().decode())
        finally:
            connection.close()
        assert reply.status in (expect if isinstance(expect, tuple) else (expect,)), reply.text
        if reply.status >= 400:
            assert reply.headers["Content-Type"] == "application/problem+json"
            assert reply["status"] == reply.status and reply["title"] and reply["detail"]
        return reply

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def put(self, path, body, **options):
        return self.request("PUT", path, body, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def submit(self, path, body=None, expect=202):
        return self.post(path, body, expect=expect, headers={"Prefer": "respond-async"})

    def wait_for_job(self, number, states=("succeeded", "failed", "cancelled")):
        def job_in_state():
            job = self.get(f"/v1/jobs/{number}").json
            return job["state"] in states and job

        return wait_until(job_in_state)

    def stop(self):
        """Asks it to stop, which it must do cleanly."""
        self.process.send_signal(signal.SIGTERM)
        code = self.process.wait(TIMEOUT_SECONDS)
        assert code == 0 and not SANITIZER_REPORT.search(self.stderr), self.stderr


@contextmanager
def serving(lakepack, *arguments, command="serve", token="tester", faults=None, env=None):
    """Runs a server, with a full token of that name unless `token` is None."""
    secret = token and lakepack("token", "create", token)["token"]
    listen = () if "--listen" in arguments else ("--listen", "127.0.0.1:0")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        logs = {
            name: stack.enter_context((folder / name).open("wb")) for name in ("stdout", "stderr")
        }
        process = stack.enter_context(
            lakepack.started(
                command,
                *listen,
                *arguments,
                faults=faults,
                env=env,
                stdin=subprocess.DEVNULL,
                **logs,
            )
        )
        server = Server(process, folder)
        server.url = wait_until(lambda: server.events("listening"))[0]["url"]
        server.token = secret
        yield server
        if process.poll() != -signal.SIGKILL:
            server.stop()
