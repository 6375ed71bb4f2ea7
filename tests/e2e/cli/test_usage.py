"""Arguments, help and the shape of errors."""

import re
import shlex

import pytest

from support.program import PROJECT

COMMANDS = [
    "describe",
    "files",
    "alter",
    "advise",
    "plan",
    "work",
    "commit",
    "optimize",
    "history",
    "restore",
    "check",
    "drain",
    "demo",
]
COMMANDS += ["convert", "auto", "refresh"]
SERVER_COMMANDS = ["serve", "token", "mcp"]  # they report on no table
COMMANDS += SERVER_COMMANDS


def test_version(lakepack):
    number = lakepack("--version")["lakepack_version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", number)
    assert lakepack("--version", json=False).stdout.startswith(f"lakepack version {number} ")


def test_help_lists_every_command_and_exit_code(lakepack):
    text = lakepack("--help", json=False).stdout
    listed = text.partition("Commands:\n")[2].partition("\n\n")[0]
    assert set(re.findall(r"^  (\w+)", listed, re.M)) >= set(COMMANDS)
    assert re.findall(r"^  (\d)  ", text, re.M) == list("012345")
    assert lakepack("help", json=False).stdout == lakepack("-h", json=False).stdout == text
    assert lakepack(json=False, expect=2).stderr == text


@pytest.mark.parametrize("command", COMMANDS)
def test_help_for_a_command_matches_the_manual(lakepack, command):
    text = lakepack(command, "--help", json=False).stdout
    assert text.startswith(f"Usage: lakepack {command} ")
    assert lakepack("help", command, json=False).stdout == text
    assert lakepack(command, "--wrong", "-h", json=False).stdout == text

    manual = (PROJECT / "docs" / "commands.md").read_text()
    flags = re.findall(r"^  (--[a-z-]+)", text, re.M)
    keys = re.findall(r"^  (\w+)", text.partition("Keys of --json:")[2], re.M)
    assert "--memory" in flags
    assert "location" in keys or "table_count" in keys or command in SERVER_COMMANDS
    assert [name for name in flags + keys if f"`{name}" not in manual] == []


@pytest.mark.parametrize("command", ["describe", "files", "optimize", "check"])
def test_examples_in_help_are_valid_usage(lakepack, command):
    examples = re.findall(r"^  lakepack (.*)", lakepack(command, "-h", json=False).stdout, re.M)
    assert len(examples) >= 2
    for example in examples:
        assert lakepack(*shlex.split(example), expect=1)["error"]["code"] == "not_found"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("optimise t", "unknown command 'optimise'; did you mean 'optimize'?"),
        ("", "no command was given"),
        ("optimize", "optimize needs a TABLE"),
        ("optimize ''", "TABLE: the value is empty"),
        ("optimize t u", "unexpected argument 'u'"),
        ("optimize t --target-sise 1MB", "did you mean '--target-size'?"),
        ("optimize t --dry_run", "did you mean '--dry-run'?"),
        ("optimize t --thread=2", "did you mean '--threads'?"),
        ("describe t --all", "unknown option '--all'"),
        ("optimize t --target-size", "--target-size needs a value"),
        ("optimize t --where --dry-run", "--where needs a value"),
        ("optimize t --where=", "--where: the value is empty"),
        ("optimize t --target-size 256", "--target-size: "),
        ("optimize t --target-size 0MB", "expected at least 1"),
        ("optimize t --target-size 1MB --target-size 2MB", "given more than once"),
        ("optimize t --min-size 2MB --max-size 1MB", "is above the maximum size"),
        ("optimize t --min-size 2MB --target-size 1MB", "is above the target size"),
        ("optimize t --target-size 2MB --max-size 1MB", "is above the maximum size"),
        ("optimize t --min-input-files 0", "expected at least 1, not '0'"),
        ("optimize t --min-input-files five", "--min-input-files: "),
        ("optimize t --only logs", "expected data or manifests, not 'logs'"),
        ("optimize t --only manifests --where x=1", "only tidied whole"),
        ("optimize t --all=perhaps", "expected false or true"),
        ("optimize t --codec zip", "zstd"),
        ("optimize t --codec zstd:99", "level"),
        ("optimize t --threads -1", "expected at least 1"),
        ("optimize t --threads 100000", "expected at most 1,024"),
        ("optimize t --memory 1KB", "--memory: expected at least"),
        ("optimize t --spill-dir nowhere", "'nowhere' is not a folder"),
        ("files t --version latest", "--version: "),
        ("demo --format hudi", "expected iceberg or delta"),
    ],
)
def test_wrong_usage_is_explained(lakepack, arguments, message):
    result = lakepack(*shlex.split(arguments), expect=2)
    assert result["json_version"] == 1
    assert result["error"]["code"] == "usage" and result["error"]["exit_code"] == 2
    assert message in result["error"]["message"]
    assert message in result.stderr and "--help" in result.stderr


def test_flags_may_stand_anywhere_and_take_an_equals_sign(lakepack, daily, tmp_path):
    result = lakepack(
        "--threads=1",
        "--memory",
        "64 MiB",
        "compact",
        "--target-size=1.5m",
        daily,
        "--dry-run",
        "--all=false",
        f"--spill-dir={tmp_path}",
    )
    assert result["command"] == "optimize"
    assert result["target_size"] == 1536 * 1024
    assert {task["reason"] for task in result["tasks"]} == {"merge"}


@pytest.mark.parametrize("kind", ["delta"])
def test_a_table_may_be_named_like_a_flag(lakepack, flat):
    flat.path.rename(lakepack.home / "--all")
    result = lakepack("--json", "describe", "--", "--all", json=False)
    assert result["location"].endswith("/--all")


@pytest.mark.parametrize("command", ["describe", "files", "optimize", "check"])
def test_a_missing_table_is_named(lakepack, command):
    result = lakepack(command, "sales.orders", expect=1)
    assert result["error"]["code"] == "not_found"
    assert "sales.orders" in result.stderr and "--catalog" in result.stderr
    assert lakepack(command, "./nothing", expect=1, json=False).stdout == ""
