"""Running the binary under test."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("LAKEPACK_BINARY", PROJECT / "build" / "lakepack")).absolute()
FAULTY_BINARY = BINARY.with_name("lakepack-faulty")
FAULTY_SETTINGS = {"LAKEPACK_CLOCK_OFFSET_MS", "LAKEPACK_SHORTAGE"}
KILLED = -signal.SIGKILL
STOP_SIGNALS = {"interrupt": signal.SIGINT, "terminate": signal.SIGTERM}
TIMEOUT_SECONDS = 300

# No exit code of ours, so that a report can never pass for an expected failure.
SANITIZER_EXIT = 99
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")
SANITIZER_SETTINGS = {
    "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:allocator_may_return_null=1",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1",
    "TSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:halt_on_error=1",
}


@dataclass
class Result:
    command: list[str]
    code: int
    stdout: str
    stderr: str

    @cached_property
    def json(self):
        return json.loads(self.stdout)

    def __getitem__(self, key):
        return self.json[key]

    @property
    def text(self):
        """All that was said, for `assert name in result.text`."""
        return self.stdout + self.stderr

    def __str__(self):
        return f"{shlex.join(self.command)}\nexit {self.code}\n{self.stdout}\n{self.stderr}"


class Lakepack:
    """Runs lakepack with a home, settings and state of its own."""

    def __init__(self, home):
        self.home = home
        self.state = home / "state"
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("LAKEPACK_", "PYICEBERG_", "XDG_"))
        }
        self.env = inherited | SANITIZER_SETTINGS
        self.env |= {"HOME": str(home), "LAKEPACK_STATE": str(self.state)}

    def __call__(
        self, *args, expect=0, json=True, faults=None, env=None, cwd=None, stdin="", **streams
    ):
        """Runs one command. `expect` is its exit code, or a tuple of those allowed.

        A table among `args` stands for the arguments that name it. `stdout` and `stderr` may
        be files of the test's own, such as a terminal.
        """
        faulty = faults is not None or not FAULTY_SETTINGS.isdisjoint(env or {})
        command = self.command(*args, *(["--json"] if json else []), faulty=faulty)
        # Files and not pipes, which could fill while we answer the store's questions.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            given.write(stdin.encode())
            given.seek(0)
            options = {"stdin": given, "stdout": out, "stderr": err, "cwd": cwd or self.home}
            code = _run(command, self.env | (env or {}), faults, options | streams)
            result = Result(command, code, _text(out), _text(err))
        assert code != SANITIZER_EXIT and not SANITIZER_REPORT.search(result.stderr), str(result)
        assert code in (expect if isinstance(expect, tuple) else (expect,)), str(result)
        if json and code != KILLED:
            assert isinstance(result.json, dict), str(result)
        if faults is not None:
            faults.assert_all_fired()
        return result

    @contextmanager
    def started(self, *args, faults=None, env=None, **options):
        """A process that runs beside the test. It is killed if it outlasts the block."""
        command = self.command(*args, faulty=faults is not None)
        ours, theirs = socket.socketpair()
        with theirs:
            asking = {} if faults is None else {"LAKEPACK_FAULT_FD": str(theirs.fileno())}
            env = self.env | asking | (env or {})
            process = subprocess.Popen(
                command, env=env, cwd=self.home, pass_fds=[theirs.fileno()], **options
            )
        with ours, process:
            if faults is not None:
                asked = (process, ours, faults)
                threading.Thread(target=_answer_questions, args=asked, daemon=True).start()
            try:
                yield process
            finally:
                process.kill()

    @staticmethod
    def command(*args, faulty=False):
        """The command line, for tests that start the process themselves with `env`."""
        words = [word for arg in args for word in getattr(arg, "arguments", [arg])]
        return [str(word) for word in (FAULTY_BINARY if faulty else BINARY, *words)]


def _text(file):
    file.seek(0)
    return file.read().decode(errors="replace")


def _run(command, env, faults, options):
    if faults is None:
        finished = subprocess.run(command, env=env, timeout=TIMEOUT_SECONDS, check=False, **options)
        return finished.returncode
    ours, theirs = socket.socketpair()
    with theirs:
        env = env | {"LAKEPACK_FAULT_FD": str(theirs.fileno())}
        process = subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()], **options)
    with ours, process:
        try:
            ours.settimeout(TIMEOUT_SECONDS)
            _answer_questions(process, ours, faults)
            return process.wait(TIMEOUT_SECONDS)
        finally:
            process.kill()


def _answer_questions(process, connection, faults):
    # A second signal ends the process in the middle of a question.
    with suppress(ConnectionError), connection.makefile("rb") as stream:
        for answer in faults.questions(stream):
            if answer == "kill":
                process.kill()
                return
            if answer in STOP_SIGNALS:
                process.send_signal(STOP_SIGNALS[answer])
            connection.sendall(b"go\n" if answer in STOP_SIGNALS else f"{answer}\n".encode())
