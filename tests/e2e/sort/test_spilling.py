"""Sorting more than fits in memory."""

import shutil
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.parquet.samples import draw, random_hex, with_nulls
from e2e.sort.ordering import (
    Key,
    assert_in_order,
    digest,
    fill,
    numbered,
    rewrite,
    without_spill_folder,
)
from support import deletion_vectors
from support.tables import KINDS

ROWS = 200_000
LITTLE = ["--memory", "16MB"]


def varied_rows():
    random = np.random.default_rng(1)
    labels = pa.array(f"label-{n}" for n in range(40))
    offsets = np.append(0, random.integers(4, size=ROWS).cumsum())
    # It starts with few values, and then outgrows any dictionary.
    spreading = np.where(np.arange(ROWS) < ROWS // 3, 7, random.integers(10**9, size=ROWS))
    columns = {
        "k": with_nulls(random, pa.array(random.integers(-5000, 5000, ROWS)), 0.1),
        "trace": with_nulls(random, random_hex(random, ROWS, 64), 0.05),
        "label": draw(random, labels, ROWS, 0.1),
        "spreading": spreading,
        "spreading_text": pa.array(spreading).cast(pa.string()),
        "tags": pa.ListArray.from_arrays(offsets, draw(random, labels, int(offsets[-1]), 0.1)),
        "flag": with_nulls(random, pa.array(random.random(ROWS) < 0.5), 0.3),
    }
    return numbered(pa.table(columns))


@pytest.fixture(scope="module")
def varied_once(tmp_path_factory):
    rows, table = varied_rows(), KINDS["delta"](tmp_path_factory.mktemp("varied"))
    table.create(rows.schema, properties=deletion_vectors.PROPERTIES)
    paths = table.add_files([rows.slice(n, 20_000) for n in range(0, ROWS, 20_000)])
    deletion_vectors.delete_positions(table, {paths[0]: range(5000)})
    return rows.slice(5000), table, table.snapshot()


@pytest.fixture
def varied(varied_once):
    rows, table, saved = varied_once
    table.restore(saved)
    return rows, table


@pytest.mark.threaded
@pytest.mark.parametrize("order", [["--sort", "label desc, k"], ["--hilbert", "k,trace,flag"]])
def test_spilled_rows_come_out_as_unspilled_ones(lakepack, varied, tmp_path, order):
    rows, table = varied
    saved = table.snapshot()
    (unspilled,) = rewrite(lakepack, table, *order, check_values=False)
    table.restore(saved)

    flags = [*order, *LITTLE, "--threads", 4, "--spill-dir", tmp_path]
    (spilled,) = rewrite(lakepack, table, *flags, check_values=False)

    assert spilled.equals(unspilled)
    assert digest(spilled) == digest(rows)
    assert list(tmp_path.iterdir()) == []


def test_a_missing_spill_folder_is_named_and_changes_nothing(lakepack, varied, tmp_path):
    _, table = varied
    env = without_spill_folder(tmp_path)
    before = table.snapshot()
    result = lakepack("optimize", table, "--sort", "k", *LITTLE, env=env, expect=1)
    assert env["TMPDIR"] in result.text and "--spill-dir" in result.text
    assert table.snapshot() == before


@pytest.mark.parametrize("order", [["--sort", "k"], ["--zorder", "k,label"]])
def test_a_full_spill_disk_fails_cleanly(lakepack, varied, tmp_path, order):
    _, table = varied
    command = lakepack.command("optimize", table, *order, *LITTLE, "--spill-dir", tmp_path)
    # Not preexec_fn: it needs a true fork, which the kernel may refuse a process as large as ours.
    limited = ["prlimit", f"--fsize={8 * 2**20}", *command]
    with table.unchanged():
        run = subprocess.run(limited, check=False, env=lakepack.env, capture_output=True, text=True)
    assert run.returncode == 1, run.stderr
    assert f"cannot write a temporary file in {tmp_path}" in run.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.threaded
def test_sorted_files_are_merged_with_new_rows_and_nothing_is_spilled(lakepack, varied, tmp_path):
    rows, table = varied
    flags = ["--sort", "k", "--target-size", "512KB"]
    lakepack("optimize", table, *flags)
    new = numbered(rows.slice(0, 3000).drop_columns("n"), ROWS)
    table.add_files([new])

    lakepack("optimize", table, "--all", *flags, *LITTLE, env=without_spill_folder(tmp_path))

    outputs = [pq.read_table(path) for path in table.paths()]
    assert_in_order(outputs, pa.concat_tables([rows, new]), [Key("k")])
    assert digest(table.paths()) == digest(pa.concat_tables([rows, new]))


def test_a_file_that_only_claims_to_be_sorted_is_sorted(lakepack, new_table):
    rows = numbered(pa.table({"k": np.random.default_rng(1).integers(10**6, size=9000)}))
    table = fill(new_table("delta"), rows.slice(0, 6000))
    lakepack("optimize", table, "--sort", "k")
    (marked,) = table.paths()
    # In order but for its last row, under a name that says it is in order.
    nearly = pa.concat_tables([rows.slice(6000, 2999).sort_by("k"), rows.slice(8999)])
    impostor = table.write_file(nearly).rename(marked.with_stem(marked.stem + "-2"))
    table.register(impostor)

    assert_in_order(rewrite(lakepack, table, "--sort", "k"), rows, [Key("k")])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text_bytes", "memory_mb"), [(5000, 32), (55_000, 128)], ids=["200 MB", "2.2 GB"]
)
def test_four_hundred_columns_with_long_text_and_one_dominant_key(
    capped, new_table, tmp_path, text_bytes, memory_mb
):
    random, count = np.random.default_rng(1), 4000
    columns = {f"c{n}": random.integers(10 ** (1 + n % 9), size=count) for n in range(397)}
    columns["k"] = np.where(random.random(count) < 0.9, 1, random.integers(1000, size=count))
    columns["text"] = [f"{n:05}" * (text_bytes // 5) for n in range(count)]
    rows = numbered(pa.table(columns))
    table = new_table("delta").create(rows.schema)
    first = table.write_file(rows, compression="zstd", write_batch_size=64)
    table.register(first, *(shutil.copy(first, table.new_data_path()) for _ in range(9)))
    (one,) = digest([first])
    expected = [{"count": 10 * count, "hash": str(10 * int(one["hash"]))}]

    # At least ten times the limit, once decoded.
    command = "optimize", table, "--zorder", "k,c8"
    env = without_spill_folder(tmp_path)
    with table.unchanged():
        assert env["TMPDIR"] in capped(*command, memory_mb=memory_mb, env=env, expect=1).text
    capped(*command, "--spill-dir", tmp_path, memory_mb=memory_mb)

    assert first not in table.paths()
    assert digest(table.paths()) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("distinct", "order"),
    [(2, "--sort"), (200, "--zorder")],
    ids=["from a dictionary", "spelled out"],
)
def test_gigabytes_of_text_in_one_column(capped, new_table, distinct, order):
    texts = [f"{n % distinct:04}" * 50_000 for n in range(200)]
    rows = pa.table({"k": np.arange(200) * 7919 % 200, "text": texts})
    table = new_table("delta").create(rows.schema)
    first = table.write_file(rows, compression="zstd", write_batch_size=4)
    table.register(first, *(shutil.copy(first, table.new_data_path()) for _ in range(55)))

    capped("optimize", table, order, "k", memory_mb=64)

    (path,) = table.paths()
    by_key = dict(zip(rows["k"].to_pylist(), texts, strict=True))
    batches = pq.ParquetFile(path).iter_batches(batch_size=56)
    for key, batch in zip(range(200), batches, strict=True):
        assert batch.to_pydict() == {"k": [key] * 56, "text": [by_key[key]] * 56}
