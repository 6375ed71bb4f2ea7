"""The shell, on a pseudo-terminal."""

import os
import pty
import select
import subprocess
import termios
import time
from contextlib import contextmanager

import pytest

PROMPT = "lakepack> "


class Terminal:
    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.unread = b""

    def wait_for(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.descriptor], [], [], 60)[0], self.unread
            self.unread += os.read(self.descriptor, 4096)
        self.unread = self.unread.partition(text.encode())[2]

    def type(self, keys, then, prompt=PROMPT):
        """Types once the prompt shows and the terminal is raw."""
        self.wait_for(prompt)
        while termios.tcgetattr(self.descriptor)[3] & termios.ICANON:
            time.sleep(0.01)
        os.write(self.descriptor, keys.encode())
        self.wait_for(then)


@contextmanager
def shell(lake):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 200))
    process = subprocess.Popen(
        ["setsid", "--ctty", *lake.lakepack.command("sql", "--catalog", lake.catalog)],
        env=lake.lakepack.env | {"TERM": "xterm"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    try:
        yield Terminal(ours)
        assert process.wait(60) == 0
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("kind", ["delta"])
def test_editing_completion_and_history(lake):
    with shell(lake) as terminal:
        terminal.type("vacum x;\n", then="expected a statement")
        terminal.type("optimize never\x03", then="\n")
        terminal.type("opt\tsal\t\n", then="\n")
        terminal.type(";\n", then="numFilesAdded", prompt="... ")
        terminal.type("use sales;\n", then="\n")
        terminal.type("elect 1000 + count(*), 'é;' from orders.fi\t;\x01s\n", then="1002  é;")
        terminal.type("\x04", then="\n")
    lake.assert_intact(files=2)
    with shell(lake) as terminal:
        terminal.type("use sales;\n", then="\n")
        terminal.type("\x10\x10\n", then="1002")
        terminal.type("exit\n", then="\n")
