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
from numbers import Integral
from pathlib import Path
from typing import IO, Any

from lakepack._binary import find_binary
from lakepack._errors import (
    BY_EXIT_CODE,
    FailedError,
    LakepackWarning,
    OutcomeUnknownError,
    UsageError,
)
from lakepack._options import SIZES
from lakepack._results import Progress, Result
from lakepack._tables import Settings, Table

# How far up the stack the caller of a public function is, from interpret.
CALLER = 6
CATALOG_VARIABLE = "LAKEPACK_PYTHON_CATALOG"


def spell(name: str, value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Integral) and name in SIZES:
        return f"{value}B"
    if isinstance(value, timedelta):
        return f"{value // timedelta(milliseconds=1)}ms"
    if isinstance(value, datetime):
        # Python takes it for local time and the binary for UTC; a guess could expire a version.
        if value.utcoffset() is None:
            raise UsageError(f"{name}: give the datetime a time zone, such as UTC", "usage")
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return str(Path(value).absolute())
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ",".join(map(str, value))
    return str(value)


def flags_of(options: Mapping[str, Any]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}={spell(name, value)}"
        for name, value in options.items()
        if value is not None and value is not False
    ]


def hide_catalog(flags: dict[str, Any]) -> dict[str, str]:
    """Moves a URI that may hold a password from the flags into the variables that it gives."""
    catalog = flags.get("catalog")
    if not isinstance(catalog, str) or not set(catalog) & set("@?"):
        return {}
    flags["catalog"] = f"env:{CATALOG_VARIABLE}"
    return {CATALOG_VARIABLE: catalog}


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
    """`settings` gains those of the tables, so that a later command can reach them too."""
    flags = dict(options)
    progress = flags.pop("progress", None)
    settings = settings or Settings()
    settings.storage |= flags.pop("storage", None) or {}
    if settings.storage and flags.get("config"):
        raise UsageError("give storage settings either as storage= or in the config file", "usage")
    names = [settings.name(table) for table in tables]
    config = config_text(Settings(storage=settings.storage))
    variables = settings.variables() | hide_catalog(flags)

    def start(*more: str) -> Result:
        arguments = [command, "--json", "--quiet", *flags_of(flags), *more, "--", *names, *words]
        return execute(arguments, stdin, progress, variables)

    if config is None:
        return start()
    with private_file(config) as path:
        return start(f"--config={path}")


def execute(
    arguments: list[str],
    stdin: str = "",
    progress: Callable[[Progress], object] | None = None,
    variables: Mapping[str, str] | None = None,
) -> Result:
    # Progress is always asked for: if this process dies, the binary sees nobody read it, and stops.
    command = [str(find_binary()), "--json-progress", *arguments]
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin.encode())
        given.seek(0)
        # In a session of its own Ctrl-C reaches it once, from here: a second signal would kill it.
        with subprocess.Popen(
            command,
            stdin=given,
            stdout=output,
            stderr=subprocess.PIPE,
            env={**os.environ, **(variables or {})},
            start_new_session=True,
        ) as process:
            assert process.stderr is not None
            try:
                messages = follow(process.stderr, progress)
            except BaseException:
                stop(process)
                raise
        output.seek(0)
        return interpret(process.returncode, output.read(), messages)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Lets it delete what it had not committed, unless a second Ctrl-C ends the wait."""
    try:
        process.send_signal(signal.SIGINT)
        process.communicate()
    finally:
        process.kill()


def follow(stderr: IO[bytes], progress: Callable[[Progress], object] | None) -> str:
    """Reports progress until the binary ends, and gives whatever else it said."""
    messages = []
    for line in stderr:
        if not line.startswith(b'{"phase":'):
            messages.append(line.decode(errors="replace"))
        elif progress is not None:
            fields = json.loads(line)
            progress(Progress(fields["phase"], fields["bytes_done"], fields["bytes_total"]))
    return "".join(messages).strip()


def interpret(exit_code: int, output: bytes, messages: str) -> Result:
    # Killed, it may have committed first.
    failure = OutcomeUnknownError if exit_code < 0 else BY_EXIT_CODE.get(exit_code, FailedError)
    how = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
    try:
        fields = json.loads(output)
    except ValueError:
        code = "outcome_unknown" if exit_code < 0 else "io"
        message = f"lakepack ended with {how} and no result. {messages}".strip()
        raise failure(message, code) from None
    if exit_code != 0:
        error = fields.get("error") or {"message": messages or how, "code": "io"}
        raise failure(error["message"], error["code"], Result(fields))
    for warning in fields.get("warnings", ()):
        warnings.warn(warning, LakepackWarning, stacklevel=CALLER)
    return Result(fields)
