"""A Spark standalone cluster on loopback: a master, and two workers of one core each."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

WORKERS = 2
START_SECONDS = 180
# The master and the workers only pass messages. Their pages cannot be switched off.
DAEMON_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dspark.master.rest.enabled=false"


@dataclass(frozen=True)
class Cluster:
    url: str
    folder: Path
    worker_ids: list[int]

    @property
    def settings(self) -> dict[str, str]:
        """Those of a session on it, whose first job waits for both executors."""
        return {
            "spark.master": self.url,
            "spark.cores.max": str(WORKERS),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{START_SECONDS}s",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.local.dir": str(self.folder / "driver"),
            "spark.sql.warehouse.dir": str(self.folder / "warehouse"),
            "spark.log.level": "ERROR",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }

    def executor_ids(self) -> list[int]:
        return [executor for worker in self.worker_ids for executor in children(worker)]


def children(process_id: int) -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{process_id}\n" in status.read_text():
                found.append(int(status.parent.name))
        except OSError:
            continue  # it has just ended
    return found


@contextmanager
def _daemon(
    role: str, folder: Path, env: Mapping[str, str], *arguments: str
) -> Iterator[subprocess.Popen[bytes]]:
    """A worker's executors end with it."""
    pyspark = find_spec("pyspark")
    assert pyspark and pyspark.origin
    home = Path(pyspark.origin).parent
    command = [str(home / "bin" / "spark-class"), f"org.apache.spark.deploy.{role.lower()}.{role}"]
    own = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder / "local"),
        "SPARK_DAEMON_JAVA_OPTS": DAEMON_OPTIONS,
        "SPARK_DAEMON_MEMORY": "256m",
    }
    folder.mkdir(parents=True)
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--webui-port", "0", *arguments],
            cwd=folder,
            env={name: value for name, value in env.items() if name != "PYTHONPATH"} | own,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=0,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _wait_for(master: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while "New state: ALIVE" not in (said := log.read_text(errors="replace")):
        if master.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"Spark's master did not start:\n{said}")
        time.sleep(0.05)


def driver_environment() -> dict[str, str]:
    return {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}


@contextmanager
def running(folder: Path, env: Mapping[str, str]) -> Iterator[Cluster]:
    """`env` is the executors' environment, less any PYTHONPATH: they lack lakepack's package."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:
        master = stack.enter_context(_daemon("Master", folder / "master", env, "--port", str(port)))
        _wait_for(master, folder / "master" / "log")
        worker_ids = []
        for number in range(WORKERS):
            own = folder / f"worker-{number}"
            arguments = ["--cores", "1", "--memory", "4g", "--work-dir", str(own / "work"), url]
            worker_ids.append(stack.enter_context(_daemon("Worker", own, env, *arguments)).pid)
        yield Cluster(url, folder, worker_ids)
