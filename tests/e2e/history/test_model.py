"""Seeded random walks of appends, deletes, tags, optimizes, restores and vacuums.

LAKEPACK_SEEDS=1000:2000 tries other seeds.
"""

import os
import random

import pytest

from e2e.history.model import MODELS
from support.tables import KINDS

SEEDS = range(*map(int, os.environ.get("LAKEPACK_SEEDS", "0:2").split(":")))
STEPS = {
    "append": 7,
    "delete": 3,
    "delete_by_position": 3,
    "tag": 3,
    "optimize": 3,
    "restore": 4,
    "abandon_a_file": 1,
    "vacuum_by_default": 1,
    "vacuum": 3,
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_retained_version_reads_as_the_model_says(lakepack, new_table, kind, seed):
    chance = random.Random(f"{kind} {seed}")
    table = new_table(kind)
    model = MODELS[table.format](lakepack, table, chance)
    steps = [step for step, times in STEPS.items() for _ in range(times)]
    chance.shuffle(steps)
    for step in ["append", *steps, "vacuum"]:
        print(step)
        getattr(model, step)()
        model.note_version()
        model.check()
