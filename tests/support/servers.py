"""Real servers on loopback, as `scripts/install servers` leaves them."""

import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from support.program import BINARY, SANITIZER_SETTINGS, TIMEOUT_SECONDS

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lakepack"
SERVERS = CACHE / "servers"
START_SECONDS = 120


def left_out(what, group="servers"):
    """Skips the test with a notice, which the run's summary shows. In CI, it fails."""
    message = f"{what} is not installed: run scripts/install {group}"
    if os.environ.get("CI") == "true":
        pytest.fail(message)
    pytest.skip(message)


def need_programs(*names):
    for name in names:
        if not shutil.which(name):
            left_out(name, "package_tests")


def installed(relative):
    """A path below the servers' folder, without which the test is left out."""
    path = SERVERS / relative
    if not path.exists():
        left_out(Path(relative).parts[0])
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=5):
        return True
    return False


def answers(url, status=200):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=5) as reply:
            return reply.status == status
    except urllib.error.HTTPError as refusal:
        return refusal.code == status
    except OSError:
        return False


@contextmanager
def running(command, folder, ready, env=None, **options):
    """Runs a server in `folder` from when `ready()` is true. Its children end with it."""
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
            **options,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command[0]} did not start:\n{log.read_text(errors='replace')}")
            time.sleep(0.05)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def assert_store_conforms(folder, settings, env=None):
    """Runs tests/unit/store_conformance.h below the URL of an empty folder."""
    pairs = [f"{key}={value}" for key, value in settings.items()]
    finished = subprocess.run(
        [BINARY.with_name("lakepack-store-conformance"), folder, *pairs],
        env=os.environ | SANITIZER_SETTINGS | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert finished.returncode == 0 and "PASSED" in finished.stdout, finished.stdout
