"""`lakepack serve` on loopback, with a token and a state folder of its own."""

import http.client
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bench.settings import Settings

SETTLING_SECONDS = 3
PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Server:
    process_id: int
    address: str
    token: str
    log: Path

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection(self.address, timeout=PATIENCE_SECONDS))

    def succeeds(self, connection: http.client.HTTPConnection, method: str, path: str) -> bool:
        try:
            connection.request(method, path, headers={"Authorization": f"Bearer {self.token}"})
            reply = connection.getresponse()
            reply.read()
        except (OSError, http.client.HTTPException):
            connection.close()
            return False
        return reply.status == http.HTTPStatus.OK

    def megabytes(self, figure: str) -> float:
        status = Path(f"/proc/{self.process_id}/status").read_text()
        return int(status.partition(f"{figure}:")[2].split()[0]) / 1024

    def idle_megabytes(self) -> float:
        time.sleep(SETTLING_SECONDS)
        return self.megabytes("VmRSS")


@contextmanager
def serving(settings: Settings, *flags: str) -> Iterator[Server]:
    program = str(settings.lakepack)
    with tempfile.TemporaryDirectory(dir=settings.data) as state:
        env = os.environ | {"LAKEPACK_STATE": state}
        token = subprocess.check_output([program, "token", "create", "bench"], env=env, text=True)
        log = Path(state, "log")
        command = [program, "serve", "--listen", "127.0.0.1:0", *flags]
        with log.open("wb") as errors, subprocess.Popen(command, env=env, stderr=errors) as process:
            try:
                while "\n" not in log.read_text():
                    time.sleep(0.05)
                url = json.loads(log.read_text().partition("\n")[0])["url"]
                yield Server(process.pid, urlsplit(url).netloc, token.strip(), log)
            finally:
                process.terminate()
