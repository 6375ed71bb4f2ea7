"""The recipes of docs/recipes.md, run as they are printed, with this test's paths for theirs."""

import re
import subprocess

import pyarrow as pa
import pytest
import yaml

from support.program import BINARY, PROJECT
from support.rows import assert_same_rows

pytestmark = pytest.mark.slow

BATCHES = [pa.table({"id": range(n, 2000, 5)}) for n in range(5)]


@pytest.fixture
def table(new_table):
    table = new_table("iceberg-sqlite").create(BATCHES[0].schema)
    table.add_files(BATCHES)
    return table


@pytest.fixture
def blocks(table, tmp_path):
    """The page's code blocks by language. The first in YAML is installed as the configuration."""
    page = (PROJECT / "docs" / "recipes.md").read_text()
    for theirs, ours in {
        "sqlite:////data/catalog.db": table.uri,
        "prod:": f"{table.catalog_name}:",
        "/usr/bin/lakepack": BINARY,
        "/etc/lakepack": tmp_path,
        "/var/lib/lakepack": tmp_path / "state",
        "/spill": tmp_path,
    }.items():
        page = page.replace(theirs, str(ours))
    found = {}
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        found.setdefault(language, []).append(text)
    (tmp_path / "config.yaml").write_text(found["yaml"][0])
    return found


def assert_compacted(table):
    assert len(table.files()) == 1
    assert_same_rows(table.read(), BATCHES)


def test_the_crontab_compacts_and_says_nothing(blocks, table, tmp_path):
    _, variable, entry = blocks["crontab"][0].splitlines()
    command = entry.split(maxsplit=6)[-1]
    env = dict([variable.split("=")]) | {"HOME": str(tmp_path)}
    said = subprocess.check_output(["/bin/sh", "-c", command], env=env, stderr=subprocess.STDOUT)
    assert said == b""
    assert_compacted(table)


def test_the_cron_job_compacts(blocks, table):
    job = yaml.safe_load(blocks["yaml"][1])["spec"]["jobTemplate"]["spec"]
    [container] = job["template"]["spec"]["containers"]
    env = {variable["name"]: variable["value"] for variable in container["env"]}
    subprocess.run([BINARY, *container["args"]], env=env | {"HOME": "/nonexistent"}, check=True)
    assert_compacted(table)
