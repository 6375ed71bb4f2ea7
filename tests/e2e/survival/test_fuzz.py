"""Each fuzz target replays what once broke it, and tries some mutations of its seeds.

With LAKEPACK_FUZZ_SECONDS set, it searches for that long instead.
"""

import os
import subprocess

import pytest

from e2e.survival.seeds import CORPORA
from support.program import BINARY, PROJECT

pytestmark = pytest.mark.fuzz

REGRESSIONS = PROJECT / "tests/fuzz/regressions"
SECONDS = os.environ.get("LAKEPACK_FUZZ_SECONDS")
EFFORT = [f"-max_total_time={SECONDS}"] if SECONDS else ["-runs=5000", "-seed=1"]


@pytest.mark.parametrize("name", CORPORA)
def test_no_input_breaks_the_parser(name, tmp_path):
    target, write_seeds = CORPORA[name]
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    seeds = [*write_seeds(tmp_path), *(file.read_bytes() for file in REGRESSIONS.glob(f"{name}-*"))]
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    command = [BINARY.with_name(f"fuzz-{target}"), corpus, *EFFORT, "-timeout=60"]
    run = subprocess.run(
        [*command, f"-artifact_prefix={tmp_path}/{name}-"],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert run.returncode == 0, run.stderr[-6000:]
    assert f"seed corpus: files: {len(seeds)} " in run.stderr
