"""Each function of the package, and its keyword arguments."""

import inspect
import json
import pickle
import re
import subprocess
import typing
from datetime import UTC, datetime, timedelta

import pyarrow.parquet as pq
import pytest

import lakepack
from support.catalogs import SCHEMA, batch, batches
from support.delta_table import DeltaTable
from support.program import BINARY
from support.rows import assert_same_rows

pytestmark = pytest.mark.slow

NOT_FOR_A_LIBRARY = {"serve", "token", "mcp", "demo", "generate"}
SET_BY_THE_PACKAGE = {"json", "quiet", "json_progress", "file", "format"}


def help_of(*command):
    return subprocess.check_output([BINARY, *command, "--help"], text=True)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plain").mkdir()
    for number, rows in enumerate(batches(6)):
        pq.write_table(rows, tmp_path / "plain" / f"{number}.parquet")
    return tmp_path / "plain"


def test_every_command_has_a_function_typed_with_its_flags():
    listed = help_of().partition("Commands:\n")[2].partition("\n\n")[0]
    commands = set(re.findall(r"^  (\w+)", listed, re.M)) - NOT_FOR_A_LIBRARY
    assert "optimize" in commands and commands <= set(lakepack.__all__)
    for command in commands:
        declared = dict(re.findall(r"^  --([a-z-]+)( SIZE)?", help_of(command), re.M))
        flags = {flag.replace("-", "_") for flag in declared} - SET_BY_THE_PACKAGE
        sizes = {flag.replace("-", "_") for flag, is_size in declared.items() if is_size}
        unpacked = inspect.signature(getattr(lakepack, command)).parameters["options"].annotation
        typed = set(typing.get_args(unpacked)[0].__annotations__) - {"storage", "progress"}
        assert typed == flags, f"{command}: update python/lakepack/_options.py"
        assert sizes <= lakepack._options.SIZES


def test_version():
    assert f"version {lakepack.version()} " in subprocess.getoutput(f"'{BINARY}' --version")


def test_a_tables_life(fragmented, kind):
    table = fragmented(kind)
    handle, first = table.open(), table.version()
    assert lakepack.describe(handle).file_count == 6
    assert lakepack.advise(handle).excess_files == 5
    listed = {file.location.removeprefix("file://") for file in lakepack.files(handle).files}
    assert listed == set(map(str, table.paths()))
    digest = lakepack.check(handle, digest=True).digest

    with table.unchanged():
        assert lakepack.optimize(handle, dry_run=True).tasks[0].status == "planned"
    result = lakepack.optimize(handle, target_size=64 << 20, verify=True, dry_run=False, where=None)
    assert (result.files_before, result.files_after, result.verified) == (6, 1, True)
    assert (result.target_size, result.version_after) == (64 << 20, table.version())
    assert lakepack.check(handle, digest=True).digest == digest
    assert lakepack.history(handle, limit=1).history[0].kind == "maintenance"

    assert lakepack.restore(handle, version=first, yes=True).changed
    assert len(table.files()) == 6
    assert lakepack.optimize(handle, sort=["name DESC", "id"]).changed
    inputs = [path for path in table.path.rglob("*.parquet") if str(path) in listed]
    assert lakepack.vacuum(handle, retain=timedelta(0), force=True, yes=True).retention_ms == 0
    assert len(inputs) == 6 and not any(path.exists() for path in inputs)
    assert_same_rows(table.read(), batches(6))
    assert table.read()["name"].to_pylist() == sorted(table.read()["name"].to_pylist())[::-1]


def test_times_and_durations(fragmented):
    table = fragmented()
    preview = lakepack.vacuum(table.path, retain=timedelta(days=30), dry_run=True)
    assert preview.retention_ms == 30 * 86_400_000
    now = datetime.now(UTC).astimezone()
    assert lakepack.rollback(table.path, timestamp=now, dry_run=True).restored_version == 1
    with pytest.raises(lakepack.UsageError, match="older_than: give the datetime a time zone"):
        lakepack.vacuum(table.path, older_than=datetime(2020, 1, 1), yes=True)


def test_layout_and_alter(fragmented):
    table = fragmented("iceberg-sqlite")
    assert lakepack.layout(table.open(), add_partition=["name"]).changed
    assert [field.name for field in table.open().spec().fields] == ["name"]
    assert lakepack.layout(table.open(), keys=["id"]).layout.keys[0].column == "id"

    text = "it's \\ 'a' = 'b', \"é\"\n--"
    lakepack.alter(table.open(), set={"note": text, "a, b": 1, "on": False}, sort_order="id")
    assert table.open().properties == {"note": text, "a, b": "1", "on": "false"}
    assert len(table.open().sort_order().fields) == 1
    lakepack.alter(table.open(), unset="a, b")
    assert set(table.open().properties) == {"note", "on"}
    lakepack.alter(table.open(), unset=["note", "on"])
    assert table.open().properties == {}


def test_sql(fragmented):
    table = fragmented("iceberg-sqlite")
    name = table.arguments[0]
    script = f"-- né\nOPTIMIZE {name}; SELECT count(*) AS n, 'é' AS e FROM {name}.files"
    _, counted = lakepack.sql(script, catalog=table.uri).statements
    assert (counted.columns, counted.rows) == (["n", "e"], [[1, "é"]])
    assert_same_rows(table.read(), batches(6))
    with pytest.raises(lakepack.FailedError) as failure:
        lakepack.sql("SELECT 1; DESCRIBE DETAIL sales.absent", catalog=table.uri)
    assert failure.value.result.statements[0].rows == [[1]]


def test_refresh(folder):
    assert lakepack.refresh(folder, expire_after=timedelta(hours=1)).file_count == 6
    pq.write_table(batch(7), folder / "7.parquet")
    assert lakepack.describe(folder, max_age=timedelta(hours=1)).file_count == 6
    assert lakepack.refresh(folder).file_count == 7


def test_convert(folder):
    assert lakepack.convert(folder, to="delta").row_count == 60
    assert_same_rows(DeltaTable(folder).read(), batches(6))


def test_drain(folder, new_table):
    table = new_table("iceberg-sqlite").create(SCHEMA)
    assert lakepack.drain(folder, table.open()).rows_written == 60
    assert_same_rows(table.read(), batches(6))
    assert list(folder.glob("*.parquet")) == []


def test_auto(fragmented, tmp_path):
    table = fragmented("iceberg-sqlite")
    config = tmp_path / "lake.yaml"
    catalog = {"uri": table.uri, "catalog-name": table.catalog_name}
    policy = {"enabled": True, "min_rows": 1}
    config.write_text(json.dumps({"catalog": {"lake": catalog}, "policies": {"lake": policy}}))
    assert "optimize" in [due.operation for due in lakepack.auto(config=config).due]
    assert len(table.files()) == 1


def test_plan_work_and_commit(fragmented, kind):
    table = fragmented(kind)
    plan = lakepack.plan(table.open())
    tasks = json.loads(json.dumps(plan.to_dict()))["tasks"]  # as a queue would carry them
    results = lakepack.work(tasks, table=table.open()).results
    assert lakepack.commit(plan, results, table=table.open()).files_removed == 6
    assert len(table.files()) == 1
    assert_same_rows(table.read(), batches(6))


def test_a_result_is_the_commands_json(fragmented):
    table = fragmented()
    result = lakepack.describe(table.path)
    printed = json.loads(subprocess.check_output([BINARY, "describe", table.path, "--json"]))
    assert result.to_dict() == printed and list(result) == list(printed)
    assert [column.name for column in result.schema] == ["id", "name"]
    assert result["schema"][0]["name"] == "id" and result.schema is result.schema
    assert "row_count" in result and "row_count" in dir(result)
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(AttributeError, match="no key 'rowcount'"):
        _ = result.rowcount
