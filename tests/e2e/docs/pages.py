"""The README and the docs, taken apart."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.program import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
CODE_SPAN = re.compile(r"`([^`]+)`")
FENCED = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    tag: str  # what follows the language: "needs-root", "syntax", or nothing
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def commands(self):
        """Its lines, each joined to the indented ones that continue it."""
        return re.sub(r"\\?\n +", " ", self.text).splitlines()


def blocks_of(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, *found.groups())
        for found in FENCED.finditer(text)
    ]


def blocks(language, tag=""):
    every = (block for page in PAGES for block in blocks_of(page))
    return [block for block in every if (block.language, block.tag) == (language, tag)]


def prose_of(page):
    return FENCED.sub("", page.read_text())


def code_spans(page):
    return CODE_SPAN.findall(prose_of(page))
