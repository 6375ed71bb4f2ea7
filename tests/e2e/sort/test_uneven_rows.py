"""Sorting rows whose size no footer foretells, in little memory."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.sort.ordering import Key, assert_in_order, digest, numbered
from support import deletion_vectors


def assert_arranged(table, rows, order):
    assert digest(table.paths()) == digest(rows)
    if order[0] == "--sort":
        outputs = [pq.read_table(path, columns=["n"]) for path in table.paths()]
        assert_in_order(outputs, rows, [Key(name) for name in order[1].split(",")])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("short_rows", "other_columns", "order"),
    [
        (200_000, 0, ["--sort", "k"]),
        (0, 100, ["--sort", "k,text"]),
        (50_000, 0, ["--zorder", "k,text"]),
    ],
    ids=["after short text", "as a key", "as a key after short text"],
)
def test_long_text_stays_within_the_limit_wherever_it_is(
    capped, new_table, short_rows, other_columns, order
):
    random, count = np.random.default_rng(1), short_rows + 8000
    texts = [f"{n:08}" * (1 if n < short_rows else 2000) for n in range(count)]
    columns = {f"c{n}": random.integers(2**40, size=count) for n in range(other_columns)}
    rows = numbered(pa.table(columns | {"k": random.integers(100, size=count), "text": texts}))
    table = new_table("delta").create(rows.schema)
    first = table.write_file(rows, compression="zstd", write_batch_size=16)
    table.register(first)

    capped("optimize", table, *order, memory_mb=48)

    assert first not in table.paths()
    assert_arranged(table, rows, order)


@pytest.mark.parametrize("distinct", [50, pytest.param(30_000, marks=pytest.mark.threaded)])
def test_stretches_of_long_rows_lose_no_list_and_revive_no_deleted_row(
    lakepack, new_table, distinct
):
    random, count = np.random.default_rng(1), 30_000
    sizes = np.ones(count, int)
    sizes[9000:10_000] = sizes[24_500:25_200] = 1500
    texts = [None if n % 13 == 0 else f"{n % distinct:08}" * size for n, size in enumerate(sizes)]
    lists = [None if n % 11 == 0 else np.arange(n, n + size - 1) for n, size in enumerate(sizes)]
    rows = numbered(pa.table({"k": random.integers(50, size=count), "text": texts, "list": lists}))
    table = new_table("delta").create(rows.schema, properties=deletion_vectors.PROPERTIES)
    small_pages = {"write_batch_size": 8, "data_page_size": 50_000, "row_group_size": 12_000}
    paths = table.add_files([rows.slice(0, 20_000), rows.slice(20_000)], **small_pages)
    deletion_vectors.delete_positions(table, {paths[0]: range(0, 20_000, 3)})
    order = ["--sort", "k,text"]

    lakepack("optimize", table, *order, "--memory", "24MB", "--threads", 4)

    assert_arranged(table, rows.take([n for n in range(count) if n % 3 or n >= 20_000]), order)
