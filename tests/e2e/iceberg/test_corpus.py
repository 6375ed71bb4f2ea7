"""Public tables that pyiceberg cannot read, so that Spark has to compare their rows."""

import csv
import shutil
import subprocess
import sys
from functools import partial

import pyarrow.parquet as pq
import pytest

from e2e.iceberg import layout
from support.corpus import CORPUS
from support.iceberg_table import local_path
from support.rows import assert_same_rows, row_counts


def beyond_pyiceberg():
    if not CORPUS.is_dir():
        return ["absent"]
    with (CORPUS / "index.tsv").open(newline="") as index:
        return [
            entry["name"]
            for entry in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE)
            if entry["kind"] == "iceberg"
            and not entry["independent_reader"].startswith("pyiceberg")
        ]


def mend_for_spark(table):
    """Some were edited by hand, and have wrong file sizes, or numbers too wide for Java."""

    def true_sizes(schema, entries):
        for field in schema["fields"][-1]["type"]["fields"]:
            if field["name"] == "equality_ids":
                field["type"][1]["items"] = "int"
        for file in (entry["data_file"] for entry in entries):
            if (path := local_path(file["file_path"])).exists():
                file["file_size_in_bytes"] = path.stat().st_size

    def true_lengths(_, manifests):
        for manifest in manifests:
            layout.rewrite_avro(manifest["manifest_path"], true_sizes)
            manifest["manifest_length"] = local_path(manifest["manifest_path"]).stat().st_size

    if (unsigned := layout.snapshot(table)["snapshot-id"]) >= 2**63:
        path = layout.metadata_path(table)
        path.write_text(path.read_text().replace(f": {unsigned}", f": {unsigned - 2**63}"))
    if "manifest-list" in layout.snapshot(table):
        layout.rewrite_avro(layout.snapshot(table)["manifest-list"], true_lengths)


def read(spark, table):
    has_lineage = "first-row-id" in layout.metadata(table)["snapshots"][0]
    return spark.read(table, columns="*" + has_lineage * ", _row_id, _last_updated_sequence_number")


def live_paths(table):
    return [local_path(entry["file_path"]) for entry in layout.live_data(table)]


def read_stored(table):
    """The table's own columns, from the files of a table without deletes."""
    files = [pq.ParquetFile(path).read() for path in live_paths(table)]
    return [rows.drop_columns([n for n in rows.column_names if n[0] == "_"]) for rows in files]


@pytest.mark.parametrize("name", beyond_pyiceberg(), ids=lambda name: name.rpartition("/")[2])
def test_spark_reads_the_same_rows(lakepack, corpus, spark, new_table, name):
    table = new_table("iceberg-hint")
    shutil.copytree(corpus / "iceberg" / name, table.path, copy_function=shutil.copyfile)
    # The copy then names only its own files, and no host.
    subprocess.run(
        [sys.executable, corpus.parent / "yardstick/relocate.py", table.path], check=True
    )
    mend_for_spark(table)
    before = after = partial(read, spark, table)
    if name.endswith("trino_variant"):  # Spark does not know all of its variants' types
        before = after = partial(read_stored, table)
    elif name.endswith("migrated_complex_test"):  # Spark trips over its name mapping
        before = partial(spark.read_parquet, *live_paths(table))
    rows = row_counts(before())

    assert lakepack("optimize", table, "--all", "--verify")["files_removed"] > 0

    assert rows.total() > 0
    assert_same_rows(after(), rows)
    assert not layout.live_deletes(table)
