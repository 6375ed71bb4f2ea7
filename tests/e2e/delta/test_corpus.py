"""Public tables from other projects keep their rows through a compaction and a checkpoint."""

import shutil

import pytest

from e2e.delta.helpers import drop_log_before
from support.corpus import corpus_names
from support.delta_table import DeltaTable
from support.rows import assert_same_rows

REFUSED = {"delta-rs/table_with_liquid_clustering": "'liquid'"}
ONLY_SPARK_READS = [
    "delta-golden/type-widening",
    "delta-kernel-java/spark-shredded-variant-preview-delta",
]
OTHERS = sorted(set(corpus_names("delta", "*/*")) - {*REFUSED, *ONLY_SPARK_READS})


@pytest.fixture
def table(corpus, tmp_path, name):
    root = shutil.copytree(corpus / "delta" / name, tmp_path / "table")
    for path in (root, *root.rglob("*")):
        path.chmod(path.stat().st_mode | 0o200)
    return DeltaTable(root)


def compact(lakepack, table):
    result = lakepack("optimize", table, "--all", "--verify")
    assert result["files_removed"] == result["files_before"]
    drop_log_before(table, result["version_after"])


@pytest.mark.parametrize("name", OTHERS)
def test_deltalake_reads_the_same_rows(lakepack, table):
    before = table.read()
    compact(lakepack, table)
    assert_same_rows(table.read(), before)


@pytest.mark.parametrize("name", ONLY_SPARK_READS)
def test_spark_reads_the_same_rows(lakepack, spark, table):
    def read():
        frame = spark.sql("select to_json(struct(*)) as row from {t}", t=table)
        return frame.toArrow()

    before = read()
    compact(lakepack, table)
    spark.forget_tables()
    assert before.num_rows > 0
    assert_same_rows(read(), before)


@pytest.mark.parametrize("name", REFUSED)
def test_an_unknown_feature_is_refused_by_name(lakepack, table, name):
    with table.unchanged():
        assert REFUSED[name] in lakepack("optimize", table, "--all", expect=3).stderr
