"""What the docs name must exist: commands, flags, statements, pages, headings and sources."""

import re
import subprocess
from functools import cache

import pytest

from e2e.docs.pages import CODE_SPAN, PAGES, blocks, blocks_of, code_spans, prose_of
from support.program import BINARY, PROJECT

pytestmark = pytest.mark.slow
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
# The program's name where a command may start, its command, and the rest up to a comment.
INVOCATION = re.compile(r"(?:^|\$[ (]|<\(|=\S+ |bin/)lakepack +([a-z]+)([^#]*)")
# These give the flags of the benchmarks.
OTHER_PROGRAMS_PAGES = ("testing.md", "performance.md")

# What the placeholders of a `sql syntax` block stand for, and the arguments of its procedures.
PLACEHOLDERS = {
    r", \.\.\.": "",
    r"\.\.\.": "1",
    r"'ts'": "'2026-10-01 09:00:00'",
    r"'id'": "'1'",
    r"\bn\b": "200",
    r"\bp\b": "day = '2026-10-01'",
    r"\bcol type\b": "day date",
}
ARGUMENTS = {
    "table": "'sales.orders'",
    "strategy": "'sort'",
    "sort_order": "'id'",
    "options": "map('min-input-files', '2')",
    "where": "'id > 1'",
    "older_than": "TIMESTAMP '2026-10-01 09:00:00'",
    "timestamp": "TIMESTAMP '2026-10-01 09:00:00'",
    "retain_last": "2",
    "location": "'dir'",
    "dry_run": "true",
    "snapshot_id": "1",
    "ref": "NULL",
}


@cache
def flags_of(command):
    shown = subprocess.run([BINARY, command, "--help"], capture_output=True, text=True, check=False)
    assert f"Usage: lakepack {command}" in shown.stdout, f"there is no command '{command}'"
    return set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", shown.stdout, re.MULTILINE))


@every_page
def test_commands_have_the_flags_that_they_are_given(page):
    lines = [line for block in blocks_of(page) for line in block.commands] + code_spans(page)
    for line in lines:
        for command, rest in INVOCATION.findall(line):
            assert set(FLAG.findall(rest)) <= flags_of(command), line


@every_page
def test_the_flags_in_the_text_exist(page):
    listed = subprocess.check_output([BINARY, "--help"], text=True).split("\n\n")[2]
    commands = re.findall(r"^  ([a-z]+) ", listed, re.MULTILINE)
    any_flag = {"--version"}.union(*map(flags_of, commands))
    for span in code_spans(page):
        first = span.split(" ")[0]
        if first in commands:
            assert set(FLAG.findall(span)) <= flags_of(first), span
        elif FLAG.match(first) and page.name not in OTHER_PROGRAMS_PAGES:
            assert set(FLAG.findall(span)) <= any_flag, span


@every_page
def test_a_block_that_is_not_run_says_why(page):
    for block in blocks_of(page):
        assert block.language not in ("bash", "shell", "console"), f"{block}: write sh"
        assert re.fullmatch(r"|syntax|needs-\w+", block.tag), block


def expansions(syntax):
    """Every text that the notation allows: [optional], {one|of} and [optional|choices]."""
    innermost = re.search(r"\[([^][{}]*)]|\{([^][{}]*)}", syntax)
    if not innermost:
        return {syntax}
    choices = innermost[2].split("|") if innermost[2] else ["", *innermost[1].split("|")]
    before, after = syntax[: innermost.start()], syntax[innermost.end() :]
    return {text for choice in choices for text in expansions(before + choice + after)}


def filled_in(statement):
    for placeholder, value in PLACEHOLDERS.items():
        statement = re.sub(placeholder, value, statement)
    if statement.startswith("CALL"):
        return re.sub(r"(?<=[( ])\w+(?=[,)])", lambda name: named(name[0]), statement)
    return statement


def named(argument):
    return f"{argument} => {ARGUMENTS[argument]}" if argument in ARGUMENTS else argument


@pytest.mark.parametrize("block", blocks("sql", "syntax"), ids=str)
def test_all_that_the_syntax_allows_is_parsed(block, lakepack):
    forms = re.sub(r"--.*", "", block.text).split(";")[:-1]
    script = [filled_in(text) for form in forms for text in sorted(expansions(form.strip()))]
    # A script is parsed whole before it runs, so the first complaint must be about its end.
    result = lakepack("sql", ";\n".join([*script, "THE_END"]), expect=2)
    assert "THE_END" in result["error"]["message"]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    text = CODE_SPAN.sub("", prose_of(page))
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"(docs/{page.name})" not in prose_of(readme)] == []


def test_the_sources_that_are_named_exist():
    folders = ("src", "tests", "bench", "python", "scripts")
    sources = [path.as_posix() for name in folders for path in (PROJECT / name).rglob("*.*")]
    spans = {span for page in PAGES for span in code_spans(page)}
    names = {span for span in spans if re.fullmatch(r"[a-z_/0-9]+\.(c|h|py)", span)}
    assert {name for name in names if not any(s.endswith(f"/{name}") for s in sources)} == set()
