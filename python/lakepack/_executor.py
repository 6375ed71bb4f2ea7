"""What runs on Spark's executors. It is pickled whole, so it imports nothing of this package."""

import ctypes
import importlib.util
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyspark import SparkFiles, TaskContext

PR_SET_PDEATHSIG = 1
# Spark hands a task's failure to the driver as text, within stack traces.
FAILURE = re.compile(r"lakepack work ended with (-?\d+): (.*)")


@dataclass(frozen=True)
class Worker:
    """Runs `lakepack work` on the tasks of one Spark partition, and gives their results."""

    version: str  # the driver's `lakepack --version`
    archive: str  # the name under which its binary was shipped
    flags: list[str]
    config: str | None
    variables: dict[str, str]

    def __call__(self, tasks: Iterable[str]) -> list[str]:
        command = [self.find_binary(), "work", "--quiet", *self.flags]
        for flag, value in granted_by_spark().items():
            if not any(word.startswith(f"{flag}=") for word in self.flags):
                command.append(f"{flag}={value}")
        # A task that Spark kills then deletes what it was writing, and does not run on.
        stop_with_parent = partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, signal.SIGTERM)
        # The file has no name, so its secrets do not outlast an executor that is killed.
        with tempfile.TemporaryFile() as config:
            if self.config is not None:
                config.write(self.config.encode())
                config.flush()
                command.append(f"--config=/proc/self/fd/{config.fileno()}")
            finished = subprocess.run(
                command,
                input="\n".join(tasks).encode(),
                capture_output=True,
                env=os.environ | self.variables,
                pass_fds=[config.fileno()],
                preexec_fn=stop_with_parent,
                check=False,
            )
        if finished.returncode != 0:
            said = " ".join(finished.stderr.decode(errors="replace").splitlines())
            raise RuntimeError(f"lakepack work ended with {finished.returncode}: {said}")
        return [line.decode() for line in finished.stdout.splitlines()]

    def find_binary(self) -> str:
        """The executor's own, if it is of the driver's version; else the one that was shipped."""
        package = importlib.util.find_spec("lakepack")
        if package and package.origin:
            own = Path(package.origin).parent / "_native" / "bin" / "lakepack"
            if os.access(own, os.X_OK) and version_of(own) == self.version:
                return str(own)
        shipped = Path(SparkFiles.get(self.archive)) / "bin" / "lakepack"
        shipped.chmod(0o755)  # Spark drops the modes of what it unpacks
        return str(shipped)


def granted_by_spark() -> dict[str, object]:
    """The task's cores, and one of the disks that Spark itself spills to."""
    context = TaskContext.get()
    assert context is not None
    granted: dict[str, object] = {"--threads": context.cpus()}
    if folders := os.environ.get("SPARK_LOCAL_DIRS"):
        choices = folders.split(",")
        granted["--spill-dir"] = choices[context.partitionId() % len(choices)]
    return granted


def version_of(binary: Path) -> str:
    return subprocess.run([binary, "--version"], capture_output=True, text=True, check=False).stdout
