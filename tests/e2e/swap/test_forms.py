"""No schema governs a folder's files, so each type and footer key must stay as it is."""

import io
import json
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from e2e.swap.helpers import MERGE_PAIRS, batch
from support.parquet_check import check_parquet
from support.rows import assert_same_rows


def footers(folder):
    return [pq.ParquetFile(io.BytesIO(body)) for body in folder.contents().values()]


def forms(folder):
    return {(str(file.schema).partition("\n")[2], file.schema_arrow) for file in footers(folder)}


def with_key(rows, key, value):
    return rows.replace_schema_metadata({key: json.dumps(value)})


def test_files_that_disagree_are_kept_apart(folder):
    def rows(price="9.99", precision=4, unit="ms", at=1):
        price = pa.array([Decimal(price)], pa.decimal128(precision, 2))
        return pa.table({"price": price, "at": pa.array([at], pa.timestamp(unit))})

    kinds = [
        rows(),
        rows(price="1234.56", precision=6),
        rows(unit="us", at=1001),
        rows().select(["at", "price"]),
        rows().append_column("extra", [["x"]]),
    ]
    for number in range(15):
        folder.write(f"f{number:02}.parquet", kinds[number % 5])
    folder.write("lone.parquet", pa.table({"price": ["free"]}))
    before = forms(folder)
    result = folder.run("optimize", "--verify")
    assert (result["files_removed"], result["files_added"]) == (15, 5)
    assert [file["location"] for file in result["kept"]] == [f"{folder.location}/lone.parquet"]
    assert forms(folder) == before
    folder.assert_whole()
    assert not folder.run("optimize")["changed"]


def test_many_forms_cost_a_few_reads_each(local, faults):
    for number in range(40):
        local.write(f"f{number}.parquet", with_key(batch(number), "offset", number))
    assert local.run("optimize", faults=faults)["kept_count"] == 40
    assert len(faults.locations("read")) <= 4 * 40


def unusual_columns(values):
    return {
        "half": pa.array(values, pa.float32()).cast(pa.float16()),
        "u8": pa.array([v + 130 for v in values], pa.uint8()),
        "u32": pa.array([v + 2**31 for v in values], pa.uint32()),
        "u64": pa.array([v + 2**63 for v in values], pa.uint64()),
        "millis": pa.array(values, pa.timestamp("ms", "Europe/Oslo")),
        "clock": pa.array([v + 10 for v in values], pa.time32("ms")),
        "span": pa.array(values, pa.duration("s")),
    }


def test_types_that_no_table_has_are_kept(local):
    for number in range(5):
        columns = unusual_columns([number, -number]) | {
            "nothing": pa.nulls(2),
            "wide": pa.array([Decimal(10**50), None], pa.decimal256(60, 0)),
            "json": pa.array(["{}", None], pa.json_()),
            "pairs": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
        }
        local.write(f"f{number}.parquet", pa.table(columns), use_compliant_nested_type=False)
    before = forms(local)
    assert local.run("optimize", "--verify")["files_after"] == 1
    assert forms(local) == before
    check_parquet(Path(local.root, *local.data()), values=False)
    local.assert_whole()


@pytest.mark.parametrize("key", [*unusual_columns([0]), "int96"])
def test_rows_sort_by_those_types(local, key):
    is_int96 = key == "int96"
    for number, values in enumerate([[3, -4, 0], [-1, 7, 2]]):
        columns = unusual_columns(values) | {"rank": values}
        columns["int96"] = pa.array([v * 10**14 for v in values], pa.timestamp("ns"))
        local.write(
            f"f{number}.parquet", pa.table(columns), use_deprecated_int96_timestamps=is_int96
        )
    local.run("optimize", "--sort", key, "--verify")
    (rows,) = local.data().values()
    assert rows["rank"].to_pylist() == [-4, -1, 0, 2, 3, 7]
    assert not local.run("optimize", "--sort", key)["changed"]
    assert local.run("optimize", "--zorder", f"{key},rank")["rows_written"] == 6


def test_a_sort_keeps_forms_apart(local):
    for number in range(4):
        rows = batch(number).sort_by([("id", "descending")])
        local.write(f"f{number}.parquet", rows.drop_columns("name") if number % 2 else rows)
    local.write("names.parquet", batch(9).drop_columns("id"))
    assert local.run("optimize", "--zorder", "id,name")["files_after"] == 3
    local.assert_whole()
    assert not local.run("optimize", "--zorder", "id,name")["changed"]


def test_files_without_rows_still_tell_their_columns(local):
    for number in range(5):
        local.write(f"f{number}.parquet", batch(0).slice(0, 0))
    assert local.run("optimize")["files_after"] == 1
    assert local.read_with_pyarrow().schema == batch(0).schema


def pandas_key(rows, name=None, version="2.2.0"):
    index = {"kind": "range", "name": name, "start": 0, "stop": rows, "step": 1}
    columns = [{"name": "id", "pandas_type": "int64", "numpy_type": "Int64", "metadata": None}]
    return {"index_columns": [index], "columns": columns, "pandas_version": version}


def keys_of(file, key):
    """Arrow keeps a second copy in its own schema."""
    return [json.loads(keys[key]) for keys in (file.metadata.metadata, file.schema_arrow.metadata)]


def test_pandas_keeps_its_types_and_loses_its_row_numbers(local):
    for number, rows in enumerate([1, 20, 300, 4000, 5]):
        key = pandas_key(rows, version=f"2.{number}.0")
        local.write(f"f{number}.parquet", with_key(batch(number, rows), "pandas", key))
    local.run("optimize")
    (file,) = footers(local)
    for key in keys_of(file, b"pandas"):
        assert (key["index_columns"], key["columns"]) == ([], pandas_key(0)["columns"])
    local.write("later.parquet", with_key(batch(7), "pandas", pandas_key(20)))
    assert local.run("optimize", *MERGE_PAIRS)["files_after"] == 1
    local.assert_whole()


def test_geoparquet_keeps_its_coordinates_and_loses_its_bounding_box(local):
    def geo(crs, **more):
        return {"primary_column": "name", "columns": {"name": {"crs": crs, **more}}}

    for number in range(6):
        key = geo({"code": 4326 + number % 2}, bbox=[number, 0.25, 10**number, 1])
        local.write(f"f{number}.parquet", with_key(batch(number), "geo", key))
    local.run("optimize")
    found = sorted((keys_of(file, b"geo") for file in footers(local)), key=str)
    assert found == [2 * [geo({"code": 4326})], 2 * [geo({"code": 4327})]]


def test_time_zones_that_only_arrow_records_are_kept_apart(local):
    for number in range(6):
        zone = ("Asia/Tokyo", "Europe/Oslo")[number % 2]
        local.write(
            f"f{number}.parquet", pa.table({"at": pa.array([number], pa.timestamp("us", zone))})
        )
    before = forms(local)
    assert local.run("optimize")["files_after"] == 2
    assert forms(local) == before


def categories(names, ordered=False):
    indices = pa.array(2 * list(range(len(names))), pa.int8())
    return pa.table({"kind": pa.DictionaryArray.from_arrays(indices, names, ordered=ordered)})


@pytest.mark.parametrize(("each", "index_type"), [(4, pa.int8()), (100, pa.int16())])
def test_categories_get_wider_indices_only_if_they_need_them(local, each, index_type):
    for number in range(5):
        local.write(f"f{number}.parquet", categories([f"{number}-{i}" for i in range(each)]))
    assert local.run("optimize")["files_after"] == 1
    assert footers(local)[0].schema_arrow.field("kind").type.index_type == index_type
    assert_same_rows(local.read_with_pyarrow(), list(local.rows.values()))


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (categories(["low", "high"], ordered=True), "ordered categories"),
        (with_key(batch(0), "pandas", pandas_key(20, name="order_id")), "named range"),
        (batch(0).replace_schema_metadata({"raw": b"a\0b"}), "not text"),
    ],
)
def test_what_a_new_file_could_not_say_keeps_a_file(local, rows, reason):
    for number in range(5):
        local.write(f"f{number}.parquet", rows)
    before = local.contents()
    assert [reason in file["reason"] for file in local.run("optimize")["kept"]] == 5 * [True]
    assert local.contents() == before


def test_readers_of_int96_still_take_the_writer_for_parquet_mr(local, corpus):
    body = (corpus / "parquet" / "int96_from_spark.parquet").read_bytes()
    for number in range(5):
        local.put(f"f{number}.parquet", body)
    local.run("optimize", "--verify")
    (file,) = footers(local)
    assert file.metadata.created_by.startswith("parquet-mr-compatible lakepack version")
    assert file.schema.column(0).physical_type == "INT96"
