"""Keys stored in the table, which every optimize then maintains."""

import json
import os
import pty
import subprocess

import pytest

from e2e.layout.orders import ROWS_IN_A_FILE, assert_settled
from support.rows import assert_same_rows

KEYS = ["customer", "customer,amount"]


def cluster(lakepack, table, keys):
    return lakepack("layout", table, "--cluster-by", keys, "--yes")


def measure(lakepack, table, *flags):
    return lakepack("describe", table, *flags)["layout"]


@pytest.mark.parametrize("keys", KEYS)
def test_other_engines_skip_what_describe_says(lakepack, orders, kind, keys):
    table = orders(kind).append(ROWS_IN_A_FILE, times=16)
    assert cluster(lakepack, table, keys)["layout"]["cluster_by"] == keys.split(",")
    before = measure(lakepack, table)
    assert before["depth"] == pytest.approx(16, abs=0.2)
    assert before["files_to_arrange"] == 16

    lakepack("optimize", table)
    after = measure(lakepack, table)
    assert after["depth"] < 1.2
    assert after["files_to_arrange"] == 0
    count = len(table.table.paths())
    for key in after["keys"]:
        values = table.rows[key["column"]].to_pylist()[:8]
        read = sum(table.planned(key["column"], value) for value in values) / len(values)
        assert key["files_skipped"] > 0.5
        assert 1 - read / count == pytest.approx(key["files_skipped"], abs=0.08)
    table.assert_intact()
    assert "already clustered" in assert_settled(lakepack, table)["skipped"][0]["reason"]
    assert "Depth" in lakepack("describe", table, json=False).stdout


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "keys"), [("delta", KEYS[1]), ("iceberg-hint", KEYS[0])])
def test_fifty_rounds_stay_shallow_and_cheap(lakepack, orders, kind, keys):
    base_rows = 20 * ROWS_IN_A_FILE
    table = orders(kind).register(base_rows)
    cluster(lakepack, table, keys)
    size = lakepack("optimize", table)["bytes_after"]
    added = rewritten = 0
    for _ in range(50):
        result = lakepack("optimize", table.register(base_rows // 100))
        added += result["bytes_before"] - size
        rewritten += sum(task["input_bytes"] for task in result["tasks"])
        size = result["bytes_after"]
        assert measure(lakepack, table)["depth"] <= 3
    assert rewritten <= 12 * added
    assert_settled(lakepack, table)
    table.assert_intact()


def test_max_bytes_bounds_each_run_and_the_runs_converge(lakepack, orders, kind):
    table = orders(kind).register(ROWS_IN_A_FILE, times=24)
    cluster(lakepack, table, "customer")
    limit = sum(file.size for file in table.table.files()) // 5
    runs = 0
    while (result := lakepack("optimize", table, "--max-bytes", f"{limit}B"))["tasks"]:
        assert sum(task["input_bytes"] for task in result["tasks"]) <= limit
        assert (runs := runs + 1) < 30
    assert runs > 4 and not result["limited"]
    assert_settled(lakepack, table)
    assert measure(lakepack, table)["depth"] <= 3
    table.assert_intact()


def test_a_limit_below_any_step_says_so(lakepack, orders):
    table = orders("iceberg-hint").register(500)
    cluster(lakepack, table, "customer")
    result = assert_settled(lakepack, table, "--max-bytes", "1KB")
    assert result["limited"]
    assert "--max-bytes" in result["skipped"][0]["reason"]


def test_keys_can_be_changed_and_removed(lakepack, orders, kind):
    table = orders(kind).append(500)
    cluster(lakepack, table, "customer")
    lakepack("optimize", table)
    with table.table.unchanged():
        assert not cluster(lakepack, table, "CUSTOMER")["changed"]
    cluster(lakepack, table, "device.build,amount")
    assert lakepack("optimize", table)["files_removed"] == 1
    assert cluster(lakepack, table, "none")["layout"]["cluster_by"] == []
    assert lakepack("optimize", table.register(500))["tasks"] == []
    table.assert_intact()


def test_any_columns_can_be_measured(lakepack, orders, kind):
    table = orders(kind).append(100, times=4)
    assert measure(lakepack, table)["depth"] is None
    by_id = measure(lakepack, table, "--keys", "id")
    assert (by_id["depth"], by_id["keys"]) == (1, [{"column": "id", "files_skipped": 0.75}])
    assert measure(lakepack, table, "--keys", "note")["greatest_depth"] == 4


def test_iceberg_keys_follow_a_rename_and_survive_a_drop(lakepack, orders):
    table = orders("iceberg-sqlite").append(500)
    cluster(lakepack, table, "customer,amount")
    lakepack("optimize", table)
    with table.table.open().update_schema() as update:
        update.rename_column("customer", "the buyer")
    assert measure(lakepack, table)["cluster_by"] == ["`the buyer`", "amount"]
    assert_settled(lakepack, table)
    with table.table.open().update_schema() as update:
        update.delete_column("amount")
    assert "a column that is gone" in lakepack("optimize", table)["warnings"][0]


def test_a_layout_from_a_later_version_is_refused_until_replaced(lakepack, orders, kind):
    stored = json.dumps({"version": 2, "columns": [{"path": ["id"]}]})
    table = orders(kind, properties={"lakepack.cluster-by": stored}).register(10, times=5)
    with table.table.unchanged():
        assert "lakepack.cluster-by" in lakepack("optimize", table, expect=3).text
    cluster(lakepack, table, "none")
    assert lakepack("optimize", table)["files_removed"] == 5


def test_the_delta_protocol_is_raised_only_with_consent(lakepack, orders):
    table = orders("delta").append(100)
    with table.table.unchanged():
        refusal = lakepack("layout", table, "--cluster-by", "id", expect=2)["error"]["message"]
        assert "writer version 7" in refusal and "--yes" in refusal
        preview = lakepack("layout", table, "--cluster-by", "id", "--dry-run")
        assert "clustering and domainMetadata" in preview["protocol_upgrade"]
        assert not lakepack("layout", table, "--cluster-by", "none")["changed"]
    cluster(lakepack, table, "id")
    protocol = table.table.open().protocol()
    assert (protocol.min_reader_version, protocol.min_writer_version) == (1, 7)
    features = {"appendOnly", "invariants", "clustering", "domainMetadata"}
    assert set(protocol.writer_features) == features
    assert lakepack("layout", table, "--cluster-by", "amount")["protocol_upgrade"] is None


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"n\n", 3)])
def test_a_terminal_is_asked_about_the_upgrade(lakepack, orders, answer, code):
    table = orders("delta")
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "r+b", buffering=0) as terminal, os.fdopen(theirs, "r+b", buffering=0):
        terminal.write(answer)
        command = lakepack.command("layout", table, "--cluster-by", "id")
        streams = {"stdin": theirs, "stderr": theirs, "stdout": theirs}
        assert subprocess.run(command, env=lakepack.env, check=False, **streams).returncode == code
        assert b"domainMetadata" in terminal.read(65536)
    assert table.table.version() == (code == 0)


def test_a_partitioned_delta_table_keeps_its_protocol(lakepack, orders):
    table = orders("delta", partition_by=["country"]).append(400, times=2, countries=["us", "de"])
    assert "partitioned by" in lakepack("layout", table, "--cluster-by", "country", expect=2).text
    assert lakepack("layout", table, "--cluster-by", "customer")["protocol_upgrade"] is None
    stored = table.table.open().metadata().configuration["lakepack.cluster-by"]
    assert json.loads(stored) == {"version": 1, "columns": [{"path": ["customer"]}]}
    assert lakepack("optimize", table.append(400, countries=["us"]))["files_after"] == 2
    for column in table.column_by_file("customer").values():
        assert column.to_pylist() == sorted(column.to_pylist())
    table.assert_intact()


@pytest.mark.parametrize("flag", ["--cluster-by", "--dynamic-partition"])
@pytest.mark.parametrize("partition_by", [[], ["country"]])
def test_a_delta_key_needs_statistics(lakepack, orders, flag, partition_by):
    table = orders(
        "delta", partition_by=partition_by, properties={"delta.dataSkippingNumIndexedCols": "2"}
    )
    with table.table.unchanged():
        result = lakepack("layout", table, flag, "amount", "--yes", expect=3)
    assert "delta.dataSkippingStatsColumns" in result.text


def test_an_append_does_not_stop_a_change_of_layout(lakepack, orders, kind, faults):
    table = orders(kind).append(10)
    faults.before("create", table.table.commit_pattern).run(lambda: table.append(10))
    assert lakepack("layout", table, "--cluster-by", "id", "--yes", faults=faults)["changed"]
    assert measure(lakepack, table)["cluster_by"] == ["id"]
    table.assert_intact()


def test_a_change_that_landed_unanswered_is_recognised(lakepack, orders, kind, faults):
    table = orders(kind)
    faults.after("create", table.table.commit_pattern).fail("unknown")
    assert lakepack("layout", table, "--cluster-by", "id", "--yes", faults=faults)["changed"]


def test_a_concurrent_delta_property_is_not_overwritten(lakepack, orders, faults):
    table = orders("delta")
    faults.before("create", table.table.commit_pattern).run(
        lambda: table.table.open().alter.set_table_properties({"a": "b"}, raise_if_not_exists=False)
    )
    lakepack("layout", table, "--dynamic-partition", "country", faults=faults, expect=4)
    assert table.table.open().metadata().configuration["a"] == "b"


def test_spark_reads_appends_and_clusters_after_the_upgrade(lakepack, orders, spark):
    table = orders("delta").append(300, times=2)
    cluster(lakepack, table, "customer,device.build")
    version = lakepack("optimize", table)["version_after"]
    (add,) = (action["add"] for action in table.table.actions(version) if "add" in action)
    assert add["clusteringProvider"] == "lakepack"
    detail = spark.query("describe detail {t}", t=table.table).to_pylist()[0]
    assert detail["clusteringColumns"] == ["customer", "device.build"]

    (ours,) = table.table.paths()
    for _ in range(2):
        spark.append(table.table, table.make(100))
    spark.sql("optimize {t}", t=table.table)
    assert ours in table.table.paths()
    left = assert_settled(lakepack, table, "--only", "data")["kept"]
    assert "another program clustered it" in left[0]["reason"]
    assert lakepack("optimize", table, "--all")["files_after"] == 1
    assert_same_rows(spark.read(table.table), table.rows)


def test_sparks_keys_are_followed_under_column_mapping(lakepack, new_table, spark):
    table = new_table("delta")
    spark.sql(
        "create table {t} (a long, b long) using delta cluster by (b)"
        " tblproperties ('delta.columnMapping.mode' = 'name')",
        "insert into {t} select id, -id from range(100)",
        t=table,
    )
    assert lakepack("optimize", table)["files_added"] == 1
    assert spark.read(table)["b"].to_pylist() == list(range(-99, 1))
    assert lakepack("layout", table, "--cluster-by", "a")["protocol_upgrade"] is None
    assert spark.query("describe detail {t}", t=table)["clusteringColumns"].to_pylist() == [["a"]]
