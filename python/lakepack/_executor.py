"""What runs on Spark's executors. It is pickled whole, so it imports nothing of this package."""

import ctypes
import importlib.util
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pyspark import SparkFiles, TaskContext

PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Worker:
    """Runs `lakepack work` on the tasks of one Spark partition, and gives their results."""

    version: str  # the driver's `lakepack --version`
    archive: str  # the name under which its binary was shipped
    flags: list[str]
    config: str | None

    def __call__(self, tasks: Iterable[str]) -> list[str]:
        command = [self.find_binary(), "work", "--quiet", *self.flags]
        context = TaskContext.get()
        if context and not any(flag.startswith("--threads=") for flag in self.flags):
            command.append(f"--threads={context.cpus()}")
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="lakepack-") as config:
            if self.config is not None:
                config.write(self.config)
                config.flush()
                command.append(f"--config={config.name}")
            finished = subprocess.run(
                command,
                input="\n".join(tasks),
                capture_output=True,
                encoding="utf-8",
                preexec_fn=stop_with_parent,
                check=False,
            )
        if finished.returncode != 0:
            raise RuntimeError(f"exit code {finished.returncode}: {finished.stderr.strip()}")
        return finished.stdout.split("\n")[:-1]

    def find_binary(self) -> str:
        """The executor's own, if it has the driver's very build; else the one that was shipped."""
        package = importlib.util.find_spec("lakepack")
        if package and package.origin:
            own = Path(package.origin).parent / "_native" / "bin" / "lakepack"
            if os.access(own, os.X_OK) and version_of(own) == self.version:
                return str(own)
        return str(Path(SparkFiles.get(self.archive)) / "bin" / "lakepack")


def version_of(binary: Path) -> str:
    return subprocess.run([binary, "--version"], capture_output=True, text=True, check=False).stdout


def stop_with_parent() -> None:
    """A task that Spark kills then deletes what it had written, and does not run on."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
