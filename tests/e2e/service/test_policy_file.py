"""Policies as people write them in the config file."""

import pytest

from support.lake import ran


def write(lake, policies, encoding="utf-8", newline="\n"):
    text = f"catalog:\n  prod:\n    type: warehouse\n    warehouse: {lake.warehouse}\n{policies}"
    lake.config.write_text(text, encoding=encoding, newline=newline)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("    enabeld: true", ["no key 'enabeld'", "did you mean enabled", "line 7"]),
        (
            "    optimize:\n      target-sise: 1MB",
            ["'optimize.target_sise'", "target_size", "line 8"],
        ),
        ("    optimize:\n      all: true", ["no key 'optimize.all'", "line 8"]),
        ("    enabled: maybe", ["enabled: expected false or true", "line 7"]),
        ("    optimize: {every: 3}", ["optimize.every", "unit", "line 7"]),
        ("    optimize: {every: 0h}", ["optimize.every: expected at least a second"]),
        ("    optimize: {codec: zip}", ["optimize.codec", "zip"]),
        ("    optimize: yes", ["optimize must hold keys", "line 7"]),
        ("    vacuum: {every: 1d, cron: '@daily'}", ["vacuum.every or vacuum.cron, not both"]),
        ("    vacuum:\n      cron: 0 25 * * *", ["vacuum.cron: '25' is no hour", "line 8"]),
        ("    top: [1]", ["top: expected a whole number"]),
        ("    drain: {from: /staging}", ["drain.from", "one table"]),
        ("    min-rows: 1\n    min_rows: 2", ["min_rows is given twice", "line 8"]),
        ("  prod.db.t: {top: 3}", ["top: it chooses among tables", "'prod.db.t'"]),
        ("  prd.db.t: {enabled: true}", ["no catalog named 'prd'", "did you mean prod", "line 7"]),
        ("polices:", ["no key 'polices'", "did you mean policies", "line 7"]),
        ("storage:\n  s3.regoin: x", ["did you mean s3.region", "line 8"]),
    ],
)
def test_a_mistake_is_named_with_its_line(lake, lines, words):
    write(lake, f"policies:\n  prod:\n{lines}\n")
    message = lake.auto(expect=2)["error"]["message"]
    assert [word for word in [*words, str(lake.config)] if word not in message] == [], message
    assert not lake.lakepack.state.exists()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_from_windows_in_any_of_yamls_spellings(lake, encoding, newline):
    lake.fragmented()
    policies = """policies:
  PROD:  # nächtlich
    Enabled: On
    optimize: &often
      every: 90 minutes
    vacuum:
      <<: *often
      keep-last: 3
    refresh:
      mode: off
    drain:
"""
    write(lake, policies, encoding, newline)
    result = lake.auto()
    assert ran(result) == ["t optimize", "t vacuum"]
    assert result["jobs"][1]["result"]["keep_last"] == 3


def test_a_short_retention_needs_force_in_the_file(lake):
    table, _ = lake.fragmented()
    old = table.paths()
    lake.switch_on(vacuum={"retain": "0h"})
    assert lake.auto(expect=1)["jobs"][1]["error"]["code"] == "refused"
    assert all(path.exists() for path in old)
    lake.switch_on(vacuum={"retain": "0h", "force": True})
    lake.wait(hours=1)
    assert ran(lake.auto()) == ["t vacuum"]
    assert not any(path.exists() for path in old)


def test_a_catalog_on_the_command_line_is_named_default(lake, lakepack):
    lake.fragmented()
    assert "no catalog to look after" in lakepack("auto", expect=2)["error"]["message"]
    lake.set_policies({"prod": {"enabled": False}, "default": {"enabled": True}})
    assert lake.auto("--catalog", "prod")["jobs"] == []
    assert ran(lake.auto("--catalog", lake.warehouse))[0] == "default.db.t optimize"
