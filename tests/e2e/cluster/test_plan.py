"""plan, work and commit: the same rows as optimize, whatever happens between the three."""

import datetime as dt
import json
import os
import random
from decimal import Decimal
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.drain.helpers import Pair
from e2e.iceberg.test_version3 import UPGRADE, assert_ids_are_unique, with_lineage
from support import folders
from support.deletion_vectors import delete_positions
from support.faults import Faults
from support.program import KILLED
from support.rows import assert_same_rows

SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("part", pa.string()),
        ("country", pa.string()),
        ("score", pa.float64()),
        ("price", pa.decimal128(20, 2)),
        ("ts", pa.timestamp("us", "UTC")),
        ("tags", pa.list_(pa.string())),
    ]
)
START = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
RANGES = ["--target-size", "24KB", "--task-size", "40KB"]
only_delta = pytest.mark.parametrize("kind", ["delta"])
both_formats = pytest.mark.parametrize("kind", ["delta", "iceberg-sqlite"])


def batch(number, count=50):
    draw = random.Random(number)
    rows = [
        {
            "id": draw.randrange(-(2**63), 2**63),
            "part": "ab"[i % 2],
            "country": draw.choice([None, "de", "de", "de", "fr", "ü" * 200]),
            "score": draw.choice([None, float("nan"), -0.0, draw.random(), draw.random()]),
            "price": Decimal(draw.randrange(-(10**19), 10**19)) / 100,
            "ts": START + dt.timedelta(seconds=draw.randrange(86400 * 3)),
            "tags": ["x"] * (i % 3),
        }
        for i in range(count)
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


class Run:
    """One plan, kept in files as a user would keep it."""

    def __init__(self, lakepack, table, *flags):
        self.lakepack = lakepack
        self.path = lakepack.home / f"plan-{random.random()}.json"
        self.path.write_text(lakepack("plan", table, *flags, json=False).stdout)
        self.plan = json.loads(self.path.read_text())
        self.tasks = self.plan["tasks"]

    def work(self, *tasks, **options):
        text = "".join(json.dumps(task, sort_keys=True, indent=1) for task in tasks or self.tasks)
        output = self.lakepack("work", stdin=text, json=False, cwd="/", **options).stdout
        return output.splitlines()

    def commit(self, results, *flags, **options):
        return self.lakepack("commit", self.path, "-", *flags, stdin="\n".join(results), **options)


def statuses(result):
    return [task["status"] for task in result["tasks"]]


def outputs_of(results):
    files = (json.loads(line)["work"]["outputs"]["files"] for line in results)
    return [file["location"].removeprefix("file://") for listed in files for file in listed]


@pytest.fixture
def table(new_table, kind):
    table = new_table(kind).create(SCHEMA, ["part"])
    for number in range(5):
        table.append(batch(number))
    return table


@pytest.fixture
def large(new_table, kind):
    table = new_table(kind).create(SCHEMA)
    table.add_files([batch(number, 600) for number in range(8)], row_group_size=250)
    return table


def test_a_plan_compacts_as_optimize_does(lakepack, table):
    rows = table.read()
    with table.unchanged():
        run = Run(lakepack, table, "--verify", "--codec", "gzip")
    assert (run.plan["plan_version"], run.plan["task_count"], run.plan["input_files"]) == (1, 2, 10)
    results = [line for task in run.tasks for line in run.work(task)]
    assert len(table.files()) == 10

    done = run.commit(results)
    assert (done["files_removed"], done["files_added"], done["rows_written"]) == (10, 2, 250)
    assert_same_rows(table.read(), rows)
    assert sorted(file.partition for file in table.files()) == [("a",), ("b",)]
    assert pq.read_metadata(table.paths()[0]).row_group(0).column(0).compression == "GZIP"
    highest = max(rows["id"].to_pylist())
    assert table.read(f"id >= {highest}").num_rows == 1
    assert lakepack("files", table, "--where", f"id >= {highest}")["file_count"] == 1
    assert not lakepack("optimize", table)["changed"]

    with table.unchanged():
        again = run.commit(results)
    assert not again["changed"] and statuses(again) == ["committed_earlier"] * 2


@only_delta
def test_whole_files_and_json_output_serve_as_well(lakepack, table):
    plan, results = lakepack.home / "plan.json", lakepack.home / "results"
    plan.write_text(
        "\ufeff" + lakepack("plan", f"./{table.path.name}", cwd=table.path.parent).stdout
    )
    results.write_text(lakepack("work", plan).stdout)
    assert "Replaced 10 files" in lakepack("commit", plan, results, json=False).stdout
    assert len(table.files()) == 2
    empty = Run(lakepack, table)
    assert empty.work() == [] and not empty.commit([])["changed"]


@both_formats
@pytest.mark.parametrize("keys", ["id", "country desc nulls last, price"])
def test_a_sort_is_cut_into_ranges(lakepack, large, keys):
    rows = large.read()
    run = Run(lakepack, large, "--sort", keys, "--verify", *RANGES)
    assert len(run.tasks) >= 3
    results = [line for task in run.tasks for line in run.work(task)]
    run.commit(results[::-1])
    assert_same_rows(large.read(), rows)

    order = [("id", "ascending")]
    if keys != "id":
        order = [("country", "descending"), ("price", "ascending")]
    written = pa.concat_tables(pq.read_table(path) for path in outputs_of(results))
    assert written["id"].to_pylist() == rows.cast(SCHEMA).sort_by(order)["id"].to_pylist()
    counts = [json.loads(line)["work"]["rows_written"] for line in results]
    assert max(counts) < 1.5 * min(counts)


@both_formats
@pytest.mark.parametrize("curve", ["--zorder", "--hilbert"])
def test_a_curve_is_cut_into_boxes(lakepack, large, curve):
    rows = large.read()
    run = Run(lakepack, large, curve, "ts,id,score", *RANGES)
    assert len(run.tasks) >= 3
    run.commit(run.work())
    assert_same_rows(large.read(), rows)
    layout = lakepack("describe", large, "--keys", "ts,id")["layout"]
    assert all(key["files_skipped"] >= 0.3 for key in layout["keys"])
    assert not lakepack("optimize", large, curve, "ts,id,score", *RANGES[:2])["changed"]


@only_delta
def test_ranges_are_no_more_than_the_workers_need(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA, ["part"])
    for number in range(3):
        table.append(batch(number, 3000))

    def count(*flags):
        return len(Run(lakepack, table, "--sort", "id", *RANGES, *flags).tasks)

    assert count("--workers", "1") == 2
    assert count("--workers", "3") == 4
    assert count("--workers", "1000") == count() > 4


@only_delta
def test_a_key_of_one_value_is_not_cut(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA)
    same = pa.array(["x"] * 600)
    table.add_files([batch(n, 600).set_column(1, "part", same) for n in range(8)])
    assert len(Run(lakepack, table, "--sort", "part", *RANGES).tasks) == 1


@only_delta
def test_ranges_leave_deleted_rows_out(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA, properties={"delta.enableDeletionVectors": "true"})
    batches = [batch(number, 600) for number in range(8)]
    paths = table.add_files(batches)
    delete_positions(table, {paths[0]: range(600), paths[1]: range(100)})
    run = Run(lakepack, table, "--sort", "score,id", "--verify", *RANGES)
    assert len(run.tasks) >= 3
    assert run.commit(run.work())["files_removed"] == 8
    assert_same_rows(table.read(), [batches[1].slice(100), *batches[2:]])


@pytest.mark.parametrize("kind", ["iceberg-sqlite"])
@pytest.mark.parametrize(
    "change", [["--add-partition", "day(ts)"], ["--dynamic-partition", "country"]]
)
def test_rows_move_to_a_new_layout(lakepack, large, change):
    rows = large.read()
    lakepack("layout", large, *change)
    run = Run(lakepack, large, "--migrate", "--target-size", "64KB")
    assert run.commit(run.work())["files_removed"] == 8
    assert_same_rows(large.read(), rows)
    assert large.read("ts < '2026-01-02T00:00:00+00:00'").num_rows == sum(
        time.day == 1 for time in rows["ts"].to_pylist()
    )
    layout = lakepack("describe", large)["layout"]
    assert (layout["files_to_migrate"], layout["files_to_arrange"]) == (0, 0)


@both_formats
def test_attempts_that_are_killed_or_repeated_leave_only_orphans(lakepack, table):
    rows = table.read()
    run = Run(lakepack, table)
    faults = Faults()
    faults.after("finish").kill()
    assert run.work(run.tasks[0], faults=faults, expect=KILLED) == []
    first, second = run.work(), run.work()
    assert not set(outputs_of(first)) & set(outputs_of(second))

    assert run.commit(first + second)["files_added"] == 2
    assert statuses(run.commit(second + first)) == ["committed_earlier"] * 2
    assert sorted(map(str, table.paths())) == sorted(outputs_of(first))
    swept = lakepack("vacuum", table, "--only", "orphans", "--orphan-age", "0s", "--force", "--yes")
    assert swept["file_count"] == 3
    assert_same_rows(table.read(), rows)


@both_formats
def test_a_commit_keeps_what_others_did_meanwhile(lakepack, table):
    run = Run(lakepack, table)
    results = run.work()
    table.append(batch(9))
    victim = batch(0)["id"][0].as_py()
    table.open().delete(f"id = {victim}")
    rows = table.read()
    done = run.commit(results)
    assert statuses(done) == ["conflict", "committed"] and done["conflict_count"] == 1
    assert_same_rows(table.read(), rows)


@only_delta
def test_a_row_deleted_meanwhile_stays_deleted(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA, properties={"delta.enableDeletionVectors": "true"})
    paths = table.add_files([batch(number) for number in range(5)])
    run = Run(lakepack, table)
    results = run.work()
    delete_positions(table, {paths[2]: [7]})
    with table.unchanged():
        assert "other deletes" in run.commit(results, expect=4)["error"]["message"]


@pytest.mark.parametrize("kind", ["iceberg-sqlite"])
def test_a_changed_schema_is_a_conflict(lakepack, table):
    run = Run(lakepack, table)
    results = run.work()
    table.open().update_schema().delete_column("score").commit()
    assert "schema or settings changed" in run.commit(results, expect=4)["error"]["message"]


@only_delta
def test_batches_take_whole_groups(lakepack, new_table, kind):
    table = new_table(kind).create(SCHEMA, ["part"])
    for number in range(3):
        table.append(batch(number, 3000))
    rows = table.read()
    run = Run(lakepack, table, "--sort", "id", *RANGES)
    results = run.work()
    size = sum(task["group"] == 0 for task in run.tasks)
    assert 1 < size < len(results) - 1

    with table.unchanged():
        message = run.commit(results[:-1], expect=3)["error"]["message"]
    assert f"task {len(results) - 1} is missing" in message
    first = run.commit(results[:-1], "--partial")
    assert statuses(first) == ["committed"] * size + ["pending"] * (len(results) - size)
    assert_same_rows(table.read(), rows)
    assert run.commit(results)["files_removed"] == 3
    assert_same_rows(table.read(), rows)


@both_formats
def test_what_does_not_belong_is_refused(lakepack, table, new_table, kind):
    run, other = Run(lakepack, table), Run(lakepack, table)
    results = run.work()
    original = run.path.read_text()

    def refusal(given=results, plan=original):
        run.path.write_text(plan)
        with table.unchanged():
            return run.commit(given, expect=3)["error"]["message"]

    assert "belongs to the plan" in refusal([results[0], *other.work()])
    assert "checksum" in refusal([line.replace('"rows":125', '"rows":124') for line in results])
    assert "reading standard input" in refusal([results[0], results[1][:-20]])
    assert "expected a result" in refusal([json.dumps(run.tasks[0])])
    assert "plan version 2" in refusal(plan=original.replace('n_version":1', 'n_version":2'))
    assert "taken out" in refusal(plan=json.dumps(run.plan | {"tasks": run.tasks[:1]}))
    assert "is not a plan" in refusal(plan="")
    assert (
        "plan version 2"
        in lakepack("work", stdin=json.dumps(run.tasks[0] | {"plan_version": 2}), expect=3).stderr
    )

    first, second = outputs_of(results)
    os.replace(first, second)
    assert "is missing" in refusal() or "not as it was written" in refusal()
    os.link(second, first)
    assert f"{second} is not as it was written" in refusal()


@only_delta
def test_a_plan_for_another_table_is_refused(lakepack, table, new_table):
    run = Run(lakepack, table)
    results = run.work()
    table.log.rename(table.path / "old_log")
    table.create(SCHEMA, ["part"])
    with table.unchanged():
        assert "for another table" in run.commit(results, expect=3)["error"]["message"]


@pytest.mark.parametrize("kind", ["iceberg-sqlite"])
def test_a_plan_holds_no_secret(lakepack, table):
    uri = f"{table.uri}?password=hunter2"
    run = Run(lakepack, "db.t", "--catalog", uri)
    assert "hunter2" not in run.path.read_text()
    results = run.work()
    assert "--catalog again" in run.commit(results, expect=2)["error"]["message"]
    assert run.commit(results, "--catalog", uri)["files_added"] == 2


@both_formats
def test_a_lost_reply_is_settled_by_committing_again(lakepack, table, faults):
    rows = table.read()
    run = Run(lakepack, table)
    results = run.work()
    faults.after("create", table.commit_pattern).kill()
    run.commit(results, faults=faults, expect=KILLED)
    assert set(statuses(run.commit(results))) <= {"committed", "committed_earlier"}
    assert len(table.files()) == 2
    assert_same_rows(table.read(), rows)


def test_a_plain_folder_is_refused(lakepack, tmp_path):
    (tmp_path / "folder").mkdir()
    pq.write_table(batch(0), tmp_path / "folder" / "a.parquet")
    with folders.unchanged(tmp_path):
        assert "folder" in lakepack("plan", tmp_path / "folder", expect=3)["error"]["message"]
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_staging_is_left_alone_while_a_receipt_is_open(lakepack, tmp_path, kind):
    pair = Pair(lakepack, tmp_path / "pair", kind, "delta").fill()
    run = Run(lakepack, pair.staging, "--all")
    results = run.work()
    pair.kill_after_commit()
    with pair.unchanged():
        assert "receipt open" in lakepack("plan", pair.staging, "--all", expect=3).text
        assert "receipt open" in run.commit(results, expect=3).text
    pair.drain()
    assert "no longer in the table" in run.commit(results, expect=4).text
    pair.assert_drained(0, 1, 2, 3, 4)


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_a_drain_that_begins_during_a_commit_wins(lakepack, tmp_path, kind, faults):
    pair = Pair(lakepack, tmp_path / "pair", kind, "delta").fill()
    run = Run(lakepack, pair.staging, "--all")
    results = run.work()
    faults.before("create", pair.staging.commit_pattern).run(pair.kill_after_commit)
    assert "drain has begun" in run.commit(results, faults=faults, expect=4).text
    pair.drain()
    pair.assert_drained(0, 1, 2, 3, 4)


def test_files_that_await_row_ids_go_in_one_commit(lakepack, spark, new_table):
    table = spark.create(new_table("iceberg-hint"), "id bigint, part int", ["part"])
    spark.sql("insert into {t} select id, id % 2 from range(10)", UPGRADE, t=table)
    rows = spark.read(table)
    run = Run(lakepack, table, "--all")
    results = run.work()
    with table.unchanged():
        assert statuses(run.commit(results[:1], "--partial")) == ["pending"] * 2
    assert statuses(run.commit(results)) == ["committed"] * 2
    assert_same_rows(spark.read(table), rows)
    assert_ids_are_unique(with_lineage(spark, table))


@only_delta
def test_what_is_left_undone_is_reported(lakepack, table):
    assert Run(lakepack, table, "--max-bytes", "1KB").plan["limited"]
    plan = Run(lakepack, table, "--min-input-files", "6").plan
    assert (len(plan["skipped"]), plan["limited"], plan["task_count"]) == (2, False, 0)


@only_delta
def test_a_file_that_its_task_keeps_is_reported(lakepack, new_table, kind):
    ancient = pa.table({"day": [dt.date(1200, 3, 1)]})
    table = new_table(kind).create(ancient.schema)
    for marks in [{"org.apache.spark.legacyDateTime": ""}, {}, {}, {}, {}]:
        keys = marks | {"org.apache.spark.version": "3.5.0"}
        path = table.path / f"{uuid4()}.parquet"
        pq.write_table(ancient.replace_schema_metadata(keys), path)
        table.register(path)
    run = Run(lakepack, table)
    done = run.commit(run.work())
    assert (done["files_removed"], done["kept_count"]) == (4, 1)
    assert "calendar" in done["kept"][0]["reason"]
    assert done["kept"][0]["location"] in map(str, table.paths())
