"""What is cheap stays cheap: the result counts how each input page was moved."""

import numpy as np
import pyarrow as pa
import pytest

from e2e.parquet.samples import event_batches, random_hex, with_nulls
from support import deletion_vectors
from support.rows import assert_same_rows

pytestmark = pytest.mark.parametrize("route", ["splice"])

FILES, GROUPS_PER_FILE, GROUP_ROWS, COLUMNS = 3, 2, 20_000, 3
GROUPS = FILES * GROUPS_PER_FILE
BATCHES = event_batches(FILES, GROUPS_PER_FILE * GROUP_ROWS)
# One page for each chunk, of which only the labels are dictionary-encoded.
OPTIONS = {
    "compression": "zstd",
    "use_dictionary": ["label"],
    "row_group_size": GROUP_ROWS,
    "max_rows_per_page": GROUP_ROWS,
}


def assert_spliced(pages, groups):
    """In that many row groups, nothing was converted and the noise was not even decompressed."""
    assert pages["converted"] == (GROUPS - groups) * COLUMNS, pages
    # A chunk's first page is spent on trying a dictionary.
    assert pages["copied"] >= groups - 1, pages
    assert pages["remapped"] >= groups - 1, pages


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_pages_are_copied_and_dictionaries_merged(table_of, compact, page_version):
    outputs = compact(table_of(BATCHES, data_page_version=page_version, **OPTIONS))
    assert_spliced(outputs.pages, GROUPS)
    assert sum(outputs.pages.values()) == GROUPS * COLUMNS
    assert_same_rows(outputs.rows(), BATCHES)


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_a_dictionary_of_distinct_values_is_reused_as_the_page(
    table_of, compact, codec, page_version
):
    random = np.random.default_rng(11)
    columns = (with_nulls(random, random_hex(random, 5000, 32), 0.1) for _ in range(20))
    batches = [pa.table({"trace": column}) for column in columns]
    outputs = compact(table_of(batches, compression=codec, data_page_version=page_version))
    assert outputs.pages["copied"] >= len(batches) / 2, outputs.pages
    assert_same_rows(outputs.rows(), batches)


def test_one_deleted_row_converts_its_row_group_alone(table_of, compact):
    table = table_of(BATCHES[1:], properties=deletion_vectors.PROPERTIES, **OPTIONS)
    (path,) = table.add_files(BATCHES[:1], **OPTIONS)
    deletion_vectors.delete_positions(table, {path: [GROUP_ROWS + 5]})
    outputs = compact(table)
    assert_spliced(outputs.pages, GROUPS - 1)
    left = [BATCHES[0][: GROUP_ROWS + 5], BATCHES[0][GROUP_ROWS + 6 :]]
    assert_same_rows(outputs.rows(), [*BATCHES[1:], *left])


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_an_added_column_converts_nothing(new_table, compact, kind):
    added = pa.struct([("note", pa.string()), ("marks", pa.list_(pa.int32()))])
    widened = [batch.append_column("added", pa.nulls(len(batch), added)) for batch in BATCHES]
    table = new_table(kind).create(widened[0].schema)
    table.add_files(BATCHES, **OPTIONS)
    outputs = compact(table)
    assert_spliced(outputs.pages, GROUPS)
    assert_same_rows(outputs.rows(), widened)


def test_a_widened_column_is_the_only_one_converted(new_table, compact):
    narrow = [b.set_column(0, "id", b["id"].cast(pa.int32())) for b in BATCHES]
    table = new_table("iceberg-hint").create(BATCHES[0].schema)
    table.add_files(narrow, **OPTIONS)
    outputs = compact(table)
    assert outputs.pages["converted"] == GROUPS
    assert_same_rows(outputs.rows(), BATCHES)


def test_row_ids_are_added_without_converting_the_other_columns(new_table, compact):
    table = new_table("delta").create(BATCHES[0].schema)
    metadata = next(action["metaData"] for action in table.actions(0) if "metaData" in action)
    metadata["configuration"] = {
        "delta.enableRowTracking": "true",
        "delta.rowTracking.materializedRowIdColumnName": "_row-id",
        "delta.rowTracking.materializedRowCommitVersionColumnName": "_row-version",
    }
    features = ["rowTracking", "domainMetadata"]
    last_id = BATCHES[-1]["id"][-1].as_py()
    mark = f'{{"rowIdHighWaterMark": {last_id}}}'
    adds = [
        table.add_action(table.write_file(batch, **OPTIONS))
        | {"baseRowId": batch["id"][0].as_py(), "defaultRowCommitVersion": 1}
        for batch in BATCHES
    ]
    table.commit(
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": features}},
        {"metaData": metadata},
        {
            "domainMetadata": {
                "domain": "delta.rowTracking",
                "configuration": mark,
                "removed": False,
            }
        },
        *({"add": add} for add in adds),
    )

    outputs = compact(table)

    assert_spliced(outputs.pages, GROUPS)
    expected = [
        batch.append_column("_row-id", batch["id"]).append_column(
            "_row-version", pa.repeat(1, len(batch))
        )
        for batch in BATCHES
    ]
    assert_same_rows(outputs.rows(), expected)
