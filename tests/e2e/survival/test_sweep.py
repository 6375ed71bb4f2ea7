"""Every operation that writes is harmed at its Nth step. Another engine then finds the rows of
before or of after, and a second run completes the work.

A few steps are tried, evenly spread. With LAKEPACK_SWEEP=all, every step is.
"""

import os
import shutil

import pytest

from e2e.survival.scenes import SCENES
from support import folders
from support.faults import Faults
from support.program import KILLED, Lakepack
from support.rows import assert_same_rows

SAMPLED_STEPS = 3


class StoreFailure:
    exit_codes = (0, 1, 5)

    def run(self, lakepack, command, step):
        faults = Faults()
        self.stage(faults, step)
        return lakepack(*command, faults=faults, expect=self.exit_codes)

    def stage(self, faults, step):
        faults.before(nth=step, optional=True).fail("io")

    def count_steps(self, lakepack, command):
        faults = Faults()
        lakepack(*command, faults=faults)
        return len(faults.calls)


class Kill(StoreFailure):
    exit_codes = (0, KILLED)

    def stage(self, faults, step):
        faults.after(nth=step, optional=True).kill()


class Shortage:
    def __init__(self, resource):
        self.resource = resource

    def run(self, lakepack, command, step, expect=(0, 1, 5)):
        # Without memory there may be no JSON to print.
        setting = {"LAKEPACK_SHORTAGE": f"{self.resource}:{step}"}
        return lakepack(*command, "--json", json=False, env=setting, expect=expect)

    def count_steps(self, lakepack, command):
        return int(self.run(lakepack, command, 0, expect=0).stderr.split()[-1])


HARMS = {
    "store failure": StoreFailure(),
    "kill": Kill(),
    "no memory": Shortage("memory"),
    "full disk": Shortage("disk"),
}


def steps_to_try(count):
    if os.environ.get("LAKEPACK_SWEEP") == "all":
        return range(1, count + 1)
    return sorted({1 + count * (2 * n + 1) // (2 * SAMPLED_STEPS) for n in range(SAMPLED_STEPS)})


class Stage:
    """A scene below one folder, with lakepack's state, that can be set up again and again."""

    def __init__(self, name, folder):
        self.root, self.saved = folder / "stage", folder / "saved"
        (self.root / "home").mkdir(parents=True)
        self.lakepack = Lakepack(self.root / "home")
        self.scene = SCENES[name](self.lakepack, self.root)
        self.contents = folders.snapshot(self.root)
        shutil.copytree(self.root, self.saved)

    def reset(self):
        shutil.rmtree(self.root)
        shutil.copytree(self.saved, self.root)

    def is_untouched(self):
        return folders.snapshot(self.root) == self.contents

    def assert_before_or_after(self):
        found, scene = self.scene.read(), self.scene
        is_after = scene.after is not None and found.num_rows == scene.after.num_rows
        assert_same_rows(found, scene.after if is_after else scene.before)

    def assert_complete(self):
        scene = self.scene
        assert_same_rows(scene.read(), scene.before if scene.after is None else scene.after)
        assert scene.is_done()


@pytest.fixture(scope="module", params=SCENES)
def stage(request, tmp_path_factory):
    return Stage(request.param, tmp_path_factory.mktemp("sweep"))


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_harmed_run_loses_nothing_and_the_next_completes(stage, harm):
    lakepack, command = stage.lakepack, stage.scene.command
    stage.reset()
    count = harm.count_steps(lakepack, command)
    assert count > 0
    stage.assert_complete()
    stage.reset()
    for step in steps_to_try(count):
        print(f"step {step} of {count}")
        result = harm.run(lakepack, command, step)
        assert result.code in (0, KILLED) or result.text.strip(), "a failure says why"
        if result.code != 0 and stage.is_untouched():
            continue
        stage.assert_before_or_after()
        lakepack(*command)
        stage.assert_complete()
        stage.reset()
