"""Row groups, offsets, indexes, Bloom filters and sizes."""

from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from e2e.parquet.samples import event_batches, random_hex
from support import deletion_vectors
from support.parquet_file import Codec, ParquetFile
from support.rows import assert_same_rows

ROW_GROUP_SIZE = 100_000
SMALL_ROW_GROUPS = {"write.parquet.row-group-size-bytes": str(ROW_GROUP_SIZE)}


def total_size(table):
    return sum(file.size for file in table.files())


@pytest.mark.threaded
def test_small_files_become_one_large_row_group_of_full_pages(table_of, compact):
    batches = event_batches(files=200, rows=50)
    outputs = compact(table_of(batches, row_group_size=20))
    (file,) = outputs.files
    assert len(file.groups) == 1
    assert all(len(chunk.data_pages) <= 2 for chunk in file.chunks())
    assert_same_rows(outputs.rows(), batches)


@pytest.fixture
def several_files(table_of, compact):
    batches = event_batches(files=50, rows=2000)
    table = table_of(batches, "iceberg-hint", SMALL_ROW_GROUPS, compression="zstd")
    return table, batches, compact(table, "--target-size", "400KB", dry_run_first=True)


@pytest.mark.threaded
def test_row_groups_follow_the_tables_setting_and_split_offsets_follow_them(several_files):
    table, batches, outputs = several_files
    assert len(outputs.files) > 1
    for file, entry in zip(outputs.files, table.data_files(), strict=True):
        groups = file.footer.row_groups
        assert len(groups) > 1
        assert all(0.5 < g.total_compressed_size / ROW_GROUP_SIZE < 1.5 for g in groups[:-1])
        assert entry.split_offsets == [group.file_offset for group in groups]
        assert entry.value_counts[1] == file.footer.num_rows
        assert entry.column_sizes[3] == sum(
            c.meta.total_compressed_size for c in file.chunks("noise")
        )
    assert_same_rows(table.read(), batches)


@pytest.mark.parametrize("route", ["splice"])
def test_reading_in_splits_returns_each_row_once(spark, several_files):
    table, batches, outputs = several_files
    small = {"spark.sql.files.maxPartitionBytes": "70000", "spark.sql.files.openCostInBytes": "0"}
    with spark.settings(small):
        assert_same_rows(spark.read_parquet(*outputs.paths), batches)
    splits = spark.session.read.options(**{"split-size": 70_000, "file-open-cost": 0})
    assert_same_rows(splits.table(spark.name(table)).toArrow(), batches)


def leave_offsets(file):
    pass


def hide_dictionary_offsets(value):
    def edit(file):
        for chunk in file.chunks():
            chunk.meta.data_page_offset = chunk.pages[0].offset
            chunk.meta.dictionary_page_offset = value

    return edit


def misplace_row_groups(file):
    for group in file.footer.row_groups:
        group.file_offset += 12_345
    for chunk in file.chunks():
        chunk.entry.file_offset = 7


QUIRKS = [
    leave_offsets,
    hide_dictionary_offsets(None),
    hide_dictionary_offsets(0),
    misplace_row_groups,
]


@pytest.fixture
def copied_row_groups(new_table, compact):
    """Inputs whose row groups are large enough already, each with a quirk of some real writer."""
    batches = event_batches(files=len(QUIRKS), rows=24_000)
    properties = SMALL_ROW_GROUPS | {"write.parquet.bloom-filter-enabled.column.noise": "true"}
    table = new_table("iceberg-hint").create(batches[0].schema, properties=properties)
    options = {
        "compression": "zstd",
        "use_dictionary": ["label"],
        "row_group_size": 12_000,
        "max_rows_per_page": 4000,
        "write_page_index": True,
        "bloom_filter_options": {"noise": {"ndv": 12_000}},
    }
    files = [ParquetFile(table.write_file(batch, **options)) for batch in batches]
    for file, quirk in zip(files, QUIRKS, strict=True):
        quirk(file)
        file.save_footer()
    table.register(*(file.path for file in files))
    return pa.concat_tables(batches), compact(table, dry_run_first=True)


def test_copied_row_groups_get_new_offsets(copied_row_groups, route):
    rows, outputs = copied_row_groups
    assert (outputs.pages["copied"] > 0) == (route == "splice")
    assert all(chunk.entry.column_index_offset for chunk in outputs.chunks())
    assert all(chunk.meta.bloom_filter_offset for chunk in outputs.chunks("noise"))
    assert_same_rows(outputs.rows(), rows)


@pytest.mark.parametrize("route", ["splice"])
def test_reads_through_the_page_index_agree_with_a_scan(spark, copied_row_groups):
    rows, outputs = copied_row_groups
    noise = rows["noise"][77_777].as_py()
    filters = {
        "id between 23990 and 28010": (pc.field("id") >= 23_990) & (pc.field("id") <= 28_010),
        f"noise = {noise}": pc.field("noise") == noise,
        "label = 'label-7' and id > 90000": (pc.field("label") == "label-7")
        & (pc.field("id") > 90_000),
    }
    for where, expression in filters.items():
        assert_same_rows(spark.read_parquet(*outputs.paths, where=where), rows.filter(expression))


def excluded(engine, path, column, value):
    query = "select bool_and(bloom_filter_excludes) from parquet_bloom_probe(?, ?, ?)"
    return engine.execute(query, [str(path), column, value]).fetchone()[0]


def test_duckdb_finds_every_value_in_the_bloom_filters_and_few_others(new_table, compact):
    batches = [
        batch.append_column("code", pc.cast(batch["noise"], pa.string()))
        for batch in event_batches(files=4, rows=9000)
    ]
    filtered = {"noise": lambda n: -n, "label": "absent-{}".format, "code": "absent-{}".format}
    properties = {f"write.parquet.bloom-filter-enabled.column.{name}": "true" for name in filtered}
    table = new_table("iceberg-hint").create(batches[0].schema, properties=properties)
    for n, batch in enumerate(batches):
        # An input's own filter covers its rows alone.
        own = {"noise": {"ndv": 9000}, "id": {"ndv": 9000}} if n == 0 else None
        table.add_files([batch], use_dictionary=n < 2, compression="zstd", bloom_filter_options=own)

    (file,) = compact(table).files

    assert {c.name for c in file.chunks() if c.meta.bloom_filter_offset} == set(filtered)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as engine:
        for column, absent in filtered.items():
            present = pa.concat_tables(batches)[column].drop_null()[::499].to_pylist()
            assert not any(excluded(engine, file.path, column, value) for value in present)
            assert sum(excluded(engine, file.path, column, absent(n)) for n in range(1, 51)) >= 45


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
@pytest.mark.parametrize("dictionary", [True, False])
def test_mostly_distinct_values_do_not_grow(table_of, compact, codec, dictionary):
    random = np.random.default_rng(9)
    numbers = [random.integers(10**7, size=5000) for _ in range(10)]
    batches = [pa.table({"url": [f"https://example.org/item/{n}" for n in ns]}) for ns in numbers]
    table = table_of(batches, compression=codec, use_dictionary=dictionary)
    before = total_size(table)
    compact(table, dry_run_first=True)
    assert total_size(table) <= 1.05 * before


def count_texts(paths):
    query = "select hash(text), count(*) from read_parquet(?) group by all"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as engine:
        return Counter(dict(engine.execute(query, [list(map(str, paths))]).fetchall()))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "deletes", "page_rows"), [(4, False, 100), (4, True, 2500), (1, False, 2500)]
)
def test_large_values_that_repeat_do_not_grow(new_table, compact, files, deletes, page_rows):
    """Their dictionary is far beyond the usual limit, and plain pages would hold every repeat."""
    random = np.random.default_rng(10)
    schema = pa.schema({"text": pa.string()})
    table = new_table("delta").create(schema, properties=deletion_vectors.PROPERTIES)
    batches = []
    for _ in range(files):
        texts = pc.binary_repeat(random_hex(random, 1000 // files, 2000), 35)
        indices = random.integers(len(texts), size=10 * len(texts), dtype=np.int32)
        batches.append(pa.table({"text": pa.DictionaryArray.from_arrays(indices, texts)}))
    options = {"dictionary_pagesize_limit": 2**30, "max_rows_per_page": page_rows}
    paths = table.add_files(batches, compression="zstd", **options)
    expected, before = count_texts(paths), total_size(table)
    if deletes:
        deletion_vectors.delete_positions(table, {path: [0] for path in paths})
        expected -= count_texts(table.write_file(batch[:1]) for batch in batches)

    outputs = compact(table, check_values=False)

    assert total_size(table) <= 1.1 * before
    assert count_texts(outputs.paths) == expected


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        ("delta", "delta.parquet.compression.codec"),
        ("iceberg-hint", "write.parquet.compression-codec"),
    ],
)
def test_the_tables_codec_is_honoured(table_of, compact, kind, setting):
    table = table_of(event_batches(files=3, rows=100), kind, {setting: "gzip"}, compression="zstd")
    assert {chunk.meta.codec for chunk in compact(table).chunks()} == {Codec.GZIP}
