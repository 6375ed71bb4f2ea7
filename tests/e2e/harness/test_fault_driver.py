"""Each fault does to the store what its name says."""

import pyarrow as pa
import pytest

from support.program import KILLED

ROWS = pa.table({"id": [1, 2, 3]})


@pytest.fixture
def table(new_table):
    table = new_table("delta").create(ROWS.schema)
    table.add_files([ROWS] * 5)
    return table


@pytest.mark.parametrize(("phase", "version"), [("before", 1), ("after", 2)])
def test_a_kill_falls_on_its_side_of_the_call(lakepack, table, faults, phase, version):
    getattr(faults, phase)("create", table.commit_pattern).kill()
    lakepack("optimize", table, faults=faults, expect=KILLED)
    assert table.version() == version


def test_a_held_write_lands_only_when_told(lakepack, table, faults):
    held = faults.before("create", table.commit_pattern, times=None).fail("unknown")
    lakepack("optimize", table, faults=faults, expect=5)
    assert len(table.files()) == 5
    held.land()
    assert len(table.files()) == 1


def test_a_callback_runs_while_the_call_waits(lakepack, table, faults):
    seen = []
    faults.before("create", table.commit_pattern).run(lambda: seen.append(table.version()))
    lakepack("optimize", table, faults=faults)
    assert seen == [1]
    assert faults.locations("finish") == [str(path) for path in table.paths()]


def test_a_read_can_be_cut_short(lakepack, table, faults):
    cut = faults.after(("get", "read"), r"/data/", nth=2, times=None).cut_short()
    result = lakepack("optimize", table, faults=faults, expect=1)
    assert any(call.path.name in result.text for call in cut.fired)


def test_a_rule_that_never_fires_fails_the_test(lakepack, table, faults):
    faults.before("remove", "no-such-file").fail()
    with pytest.raises(AssertionError, match="never fired"):
        lakepack("describe", table, faults=faults)
