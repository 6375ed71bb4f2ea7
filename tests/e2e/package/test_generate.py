"""The man page and the completions, as man and the shells themselves read them."""

import os
import pty
import re
import select
import subprocess

import pytest

from support.server import PATIENCE_SECONDS
from support.servers import need_programs

STARTUP = {
    "bash": "PS1=; source ./completions; echo rea''dy",
    "zsh": "PS1=; autoload compinit; compinit -uD; source ./completions; echo rea''dy",
}
COMPLETIONS = {
    "opti": "optimize",
    "--json vac": "--json vacuum",
    "optimize ord": "optimize orders.x",
    "optimize t --targ": "optimize t --target-size",
    "compact t --spill": "compact t --spill-dir",
    "optimize t --only m": "optimize t --only manifests",
    "vacuum t --only=e": "vacuum t --only=expired",
    "vacuum t --targ": "vacuum t --targ",
    "vacuum t --commit-safety s": "vacuum t --commit-safety sole-writer",
    "optimize t --where ord": "optimize t --where ord",
    "sql --config ord": "sql --config orders.x",
    "token rev": "token revoke",
}


@pytest.fixture
def save(lakepack):
    def save_as_completions(shell):
        need_programs(shell)
        (lakepack.home / "orders.x").touch()
        text = lakepack("generate", shell, json=False).stdout
        (lakepack.home / "completions").write_text(text)

    return save_as_completions


def type_in(terminal, keys, reply):
    os.write(terminal, keys.encode())
    shown = ""
    while not (found := re.search(reply, shown)):
        assert select.select([terminal], [], [], PATIENCE_SECONDS)[0], shown
        shown += os.read(terminal, 4096).decode()
    return found


def test_the_man_page_has_every_command_and_flag(lakepack):
    need_programs("man")
    page = lakepack("generate", "man", json=False).stdout
    assert lakepack("generate", "man")["text"] == page
    env = lakepack.env | {"MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    command = ["man", "--warnings=w", "--local-file", "-"]
    shown = subprocess.run(command, input=page, env=env, capture_output=True, text=True, check=True)
    assert shown.stderr == ""
    text = " ".join(shown.stdout.split())
    listed = lakepack("--help", json=False).stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\w+)", listed, re.M):
        told = lakepack(name, "--help", json=False).stdout
        wanted = re.findall(r"^Usage: (.*)|^  (--[a-z-]+)|^  (lakepack .*)", told, re.M)
        assert wanted and [part for part in map("".join, wanted) if part not in text] == []


@pytest.mark.slow
@pytest.mark.parametrize("shell", [["bash", "--norc"], ["zsh", "-f"]], ids=["bash", "zsh"])
def test_a_shell_completes_on_tab(lakepack, save, shell):
    save(shell[0])
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = lakepack.env | {"TERM": "dumb", "COLUMNS": "200"}
    with subprocess.Popen(
        ["setsid", "--ctty", *shell], cwd=lakepack.home, env=env, **streams
    ) as process:
        try:
            echo = 'lakepack() { echo "ra""n <$*>"; }'
            type_in(ours, f"{echo}; {STARTUP[shell[0]]}\n", "ready")
            completed = {
                typed: type_in(ours, f"lakepack {typed}\t\n", "ran <(.*)>")[1].removesuffix("=")
                for typed in COMPLETIONS
            }
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert completed == COMPLETIONS


@pytest.mark.slow
def test_fish_completes(lakepack, save):
    save("fish")
    script = "function lakepack; end; source ./completions; complete -C $argv[1]"
    for typed, completed in COMPLETIONS.items():
        command = ["fish", "--no-config", "-c", script, f"lakepack {typed}"]
        offered = subprocess.check_output(command, cwd=lakepack.home, env=lakepack.env, text=True)
        words = [line.split("\t")[0] for line in offered.splitlines()]
        assert words == ([] if typed == completed else completed.split()[-1:]), typed
