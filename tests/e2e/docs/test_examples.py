"""The examples of the README and the docs, run as they are printed."""

import ast
import os
import pty
import subprocess
import sys
from contextlib import contextmanager

import pyarrow as pa
import pytest

from e2e.docs.pages import blocks
from e2e.docs.sample_lake import SampleLake
from support.program import BINARY, PROJECT, TIMEOUT_SECONDS
from support.rows import assert_same_rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    lake = SampleLake(tmp_path_factory.mktemp("docs"))
    return lake, pa.concat_tables(lake.rows())


@pytest.fixture
def lake(written, lakepack):
    """A fresh lake with the files that examples name. Its rows must outlast the example."""
    lake, rows = written
    lake.reset()
    [policies] = (block for block in blocks("yaml") if block.page.name == "service.md")
    (lake.root / "lake.yaml").write_text(lake.localized(policies.text))
    (lake.root / "nightly.sql").write_text("OPTIMIZE sales.orders; VACUUM sales.orders;")
    config = lakepack.home / ".config" / "lakepack" / "config.yaml"
    config.parent.mkdir(parents=True)
    config.write_text(f"catalog: {{prod: {{uri: '{lake.uri}'}}}}")
    yield lake
    assert_same_rows(pa.concat_tables(lake.rows()), rows)


@contextmanager
def terminal(typed):
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as screen, open(theirs, "r+b", buffering=0) as device:
        screen.write(typed)
        os.set_blocking(ours, False)
        yield screen, device


def type_in(command, lake, lakepack):
    """Runs a line in bash, for a user who agrees to what is asked and leaves a SQL shell."""
    env = lakepack.env | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "TERM": "dumb"}
    with terminal(b"exit\n" if command.startswith("lakepack sql") else b"y\n") as (screen, device):
        finished = subprocess.run(
            ["bash", "-o", "pipefail", "-c", lake.localized(command)],
            stdin=device,
            stdout=subprocess.PIPE,
            stderr=device,
            cwd=lake.root,
            env=env,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        assert finished.returncode == 0, (command, finished.stdout, screen.read())


@pytest.mark.parametrize("block", blocks("sh"), ids=str)
def test_commands_run(block, lake, lakepack):
    if "/audit/" in block.text:
        lakepack("optimize", "./orders", cwd=lake.root)
        lakepack("vacuum", "./orders", "--retain=0h", "--force", "--yes", cwd=lake.root)
    for command in block.commands:
        type_in(command, lake, lakepack)


@pytest.mark.parametrize("block", blocks("sql"), ids=str)
def test_statements_run(block, lake, lakepack):
    result = lakepack("sql", lake.localized(block.text), cwd=lake.root)
    assert len(result["statements"]) == block.text.count(";")


def is_whole_program(block):
    """It imports lakepack, and besides that only the standard library."""
    nodes = list(ast.walk(ast.parse(block.text)))
    modules = {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    return modules - sys.stdlib_module_names == {"lakepack"}


@pytest.mark.parametrize("block", list(filter(is_whole_program, blocks("python"))), ids=str)
def test_programs_run(block, lake, lakepack):
    env = lakepack.env | {"PYTHONPATH": str(PROJECT / "python"), "LAKEPACK_BINARY": str(BINARY)}
    command = [sys.executable, "-c", lake.localized(block.text)]
    subprocess.run(command, cwd=lake.root, env=env, timeout=TIMEOUT_SECONDS, check=True)
