"""Running the binary: keyword arguments into flags, and its output into a result or an error."""

import json
import os
import signal
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import IO, Any

from lakepack._binary import find_binary
from lakepack._errors import BY_EXIT_CODE, LakepackWarning, OutcomeUnknownError, UsageError
from lakepack._options import SIZES
from lakepack._results import Progress, Result
from lakepack._tables import Settings, Table

# How far up the stack the caller of a public function is, from interpret.
CALLER = 6


def spell(name: str, value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and name in SIZES:
        return f"{value}B"
    if isinstance(value, timedelta):
        return f"{value // timedelta(milliseconds=1)}ms"
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(os.path.abspath(value))
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value)


def flags_of(options: Mapping[str, Any]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}={spell(name, value)}"
        for name, value in options.items()
        if value is not None
    ]


def config_text(settings: Settings) -> str | None:
    """JSON is YAML."""
    sections = {name: section for name, section in asdict(settings).items() if section}
    return json.dumps(sections, ensure_ascii=False) if sections else None


@contextmanager
def private_file(text: str) -> Iterator[str]:
    """Secrets travel in a file that only its owner can read, since anyone can see arguments."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="lakepack-") as file:
        file.write(text)
        file.flush()
        yield file.name


def run(
    command: str,
    options: Mapping[str, Any],
    *tables: Table,
    words: Sequence[str] = (),
    stdin: str = "",
    settings: Settings | None = None,
) -> Result:
    """A config file of the caller's takes the place of the settings that table objects bring."""
    flags = dict(options)
    progress = flags.pop("progress", None)
    storage = flags.pop("storage", None) or {}
    if storage and flags.get("config"):
        raise UsageError("give storage settings either as storage= or in the config file", "usage")
    settings = settings or Settings()
    settings.storage |= storage
    names = [settings.name(table) for table in tables]
    config = config_text(settings)

    def start(*more: str) -> Result:
        arguments = [command, "--json", "--quiet", *flags_of(flags), *more, "--", *names, *words]
        return execute(arguments, stdin, progress)

    if config is None or flags.get("config"):
        return start()
    with private_file(config) as path:
        return start(f"--config={path}")


def execute(
    arguments: list[str], stdin: str = "", progress: Callable[[Progress], object] | None = None
) -> Result:
    command = [str(find_binary()), *(["--json-progress"] if progress else []), *arguments]
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin.encode())
        given.seek(0)
        # In a session of its own Ctrl-C reaches it once, from here: a second signal would kill it.
        with subprocess.Popen(
            command, stdin=given, stdout=output, stderr=subprocess.PIPE, start_new_session=True
        ) as process:
            assert process.stderr is not None
            try:
                messages = follow(process.stderr, progress)
            except BaseException:
                process.send_signal(signal.SIGINT)
                process.communicate()
                raise
        output.seek(0)
        return interpret(process.returncode, output.read(), messages)


def follow(stderr: IO[bytes], progress: Callable[[Progress], object] | None) -> str:
    messages = []
    for line in stderr:
        if progress and line.startswith(b'{"phase":'):
            fields = json.loads(line)
            progress(Progress(fields["phase"], fields["bytes_done"], fields["bytes_total"]))
        else:
            messages.append(line.decode(errors="replace"))
    return "".join(messages).strip()


def interpret(exit_code: int, output: bytes, messages: str) -> Result:
    try:
        fields = json.loads(output)
    except ValueError:
        how = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        # Killed, it may have committed first.
        kind = (
            OutcomeUnknownError if exit_code < 0 else BY_EXIT_CODE.get(exit_code, BY_EXIT_CODE[1])
        )
        raise kind(f"lakepack ended with {how} and no result. {messages}".strip()) from None
    for warning in fields.get("warnings", ()):
        warnings.warn(warning, LakepackWarning, stacklevel=CALLER)
    if exit_code != 0:
        error = fields.get("error") or {"message": messages, "code": "io"}
        kind = BY_EXIT_CODE.get(exit_code, BY_EXIT_CODE[1])
        raise kind(error["message"], error["code"], Result(fields))
    return Result(fields)
