"""Statistics never hide a row, whether we write them or read them."""

import datetime as dt
import json
import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from e2e.delta.helpers import actions_of, drop_checkpoints, metadata, protocol, rows
from e2e.parquet.samples import event_batches
from e2e.table.promises import optimize_as_previewed
from support.rows import assert_same_rows

LAST = "\U0010ffff"
HUGE = Decimal("9" * 32 + ".999999")
BOUNDS = ("minValues", "maxValues")
BOTH_FORMS = {"delta.checkpoint.writeStatsAsStruct": "true"}
STRUCT_ONLY = {
    "delta.checkpoint.writeStatsAsJson": "false",
    "delta.checkpoint.writeStatsAsStruct": "true",
}


def reject(constant):
    raise AssertionError(f"{constant} is not JSON")


def compact(lakepack, table):
    """Rewrites the table into one file, and returns its statistics."""
    version = lakepack("optimize", table, "--all")["version_after"]
    (add,) = actions_of(table, "add", version)
    return json.loads(add["stats"], parse_float=Decimal, parse_constant=reject)


def one_file_each(table, values, **options):
    batch = pa.table({"x": values})
    table.create(batch.schema, **options)
    table.add_files([batch.slice(i, 1) for i in range(len(batch))])
    return batch


def checkpointed_bounds(table):
    """The lower and upper bound of `x` in the newest checkpoint: as text, and as typed values."""
    adds = pq.read_table(table.checkpoint_path(table.version()))["add"].drop_null()
    (add,) = adds.to_pylist()
    forms = (
        json.loads(add["stats"], parse_float=Decimal, parse_constant=reject),
        add["stats_parsed"],
    )
    return [[(form.get(key) or {}).get("x") for key in BOUNDS] for form in forms]


def typed(bound, kind):
    if bound is None:
        return None
    return float(bound) if pa.types.is_floating(kind) else pa.scalar(str(bound)).cast(kind).as_py()


def instants(*micros, zone="UTC"):
    return pa.array(micros, pa.timestamp("us", zone))


@pytest.mark.parametrize(
    ("values", "lower", "upper"),
    [
        (pa.array([-(2**63), 2**53 + 1, None]), -(2**63), 2**53 + 1),
        (pa.array([HUGE.copy_negate(), HUGE], pa.decimal128(38, 6)), HUGE.copy_negate(), HUGE),
        (pa.array([math.nan, 1.5, -0.0]), None, None),
        (pa.array([math.nan, math.nan]), None, None),
        (pa.array([math.inf, 1.5]), Decimal("1.5"), None),
        (pa.array([-math.inf, 1.5]), None, Decimal("1.5")),
        (pa.array([0.1], pa.float32()), *[Decimal("0.10000000149011612")] * 2),
        (pa.array(["a" * 31 + "éz", "b" * 31 + "éz"]), "a" * 31 + "é", "b" * 31 + "ê"),
        (pa.array(["a", LAST * 40]), "a", None),
        (pa.array(['"\\\n', "\0"]), "\0", '"\\\n'),
        (pa.array([b"\x00", b"\xff" * 40]), None, None),
        (pa.array([None, None], pa.int32()), None, None),
        (instants(-1, 123_456), "1969-12-31T23:59:59.999Z", "1970-01-01T00:00:00.124Z"),
        (instants(-1, 123_456, zone=None), "1969-12-31T23:59:59.999", "1970-01-01T00:00:00.124"),
        (instants(-1500, -1, zone=None), "1969-12-31T23:59:59.998", "1970-01-01T00:00:00.000"),
        (instants(0, 253_402_300_799_999_999), "1970-01-01T00:00:00.000Z", None),
        (pa.array([dt.date(1200, 1, 1), dt.date(9999, 12, 31)]), None, "9999-12-31"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_bounds_enclose_the_values_or_are_left_out(lakepack, new_table, values, lower, upper):
    table = new_table("delta")
    batch = one_file_each(table, values, properties=BOTH_FORMS)
    stats = compact(lakepack, table)
    bounds = [stats.get(key, {}).get("x") for key in BOUNDS]
    assert bounds == [lower, upper]
    assert checkpointed_bounds(table) == [bounds, [typed(bound, values.type) for bound in bounds]]
    assert (stats["numRecords"], stats["nullCount"]) == (len(values), {"x": values.null_count})
    assert_same_rows(table.read(), batch)


EDGES = pa.table(
    {
        "n": [1, 2, 3, 4],
        "real": [math.nan, 1.5, math.inf, -math.inf],
        "text": ["b" * 31 + "éz", "a" * 31 + "é", LAST * 40, None],
        "zoned": instants(1_700_000_000_123_456, -1, 0, None),
        "local": instants(1_700_000_000_123_456, -1, 0, None, zone=None),
        "money": pa.array([HUGE, HUGE.copy_negate(), 0, None], pa.decimal128(38, 6)),
        "big": [2**53 + 1, 0, 1, None],
        "flag": [True, False, False, None],
    }
)
FILTERS = {
    "real = cast('NaN' as double)": [1],
    "real = 1.5": [2],
    "real = cast('Infinity' as double)": [3],
    "real < -1e300": [4],
    f"text = '{'b' * 31}éz'": [1],
    f"text = '{LAST * 40}'": [3],
    "zoned = '2023-11-14T22:13:20.123456Z'": [1],
    "zoned = '1969-12-31T23:59:59.999999Z'": [2],
    "local = '2023-11-14T22:13:20.123456'": [1],
    "local = '1969-12-31T23:59:59.999999'": [2],
    f"money = cast('{HUGE}' as decimal(38, 6))": [1],
    f"money = cast('-{HUGE}' as decimal(38, 6))": [2],
    f"big = {2**53 + 1}": [1],
    "big is null": [4],
    "flag": [1],
}


def edge_table(lakepack, table, properties):
    table.create(EDGES.schema, properties=properties)
    table.add_files([EDGES.slice(i, 1) for i in range(4)])
    assert optimize_as_previewed(lakepack, table, "--all")["files_after"] == 1


@pytest.mark.parametrize("source", ["commit", "checkpoint", "struct"])
def test_deltalake_finds_rows_at_the_edges(lakepack, new_table, source):
    table = new_table("delta")
    edge_table(lakepack, table, STRUCT_ONLY if source == "struct" else None)
    if source == "commit":
        drop_checkpoints(table)
    assert {where: table.read(where)["n"].to_pylist() for where in FILTERS} == FILTERS
    # This reader turns statistics into guarantees for Arrow, and these columns have no bounds.
    dataset = table.open().to_pyarrow_dataset()
    assert dataset.to_table(filter=pc.field("flag") & pc.field("real").is_nan()).num_rows == 1


@pytest.mark.parametrize("properties", [None, STRUCT_ONLY], ids=["json", "struct"])
def test_spark_finds_rows_at_the_edges(lakepack, new_table, spark, properties):
    table = new_table("delta")
    edge_table(lakepack, table, properties)
    # The file is skipped if any one of a row's conditions is wrongly ruled out.
    for n in (1, 2, 3, 4):
        where = " and ".join(where for where, found in FILTERS.items() if found == [n])
        assert spark.read(table, where, columns="n")["n"].to_pylist() == [n]


def test_bounds_come_from_the_values_where_an_input_has_none(lakepack, new_table):
    table = new_table("delta").create(rows(0).schema)
    table.add_files([rows(10)])
    table.add_files([rows(90)], write_statistics=False)
    assert compact(lakepack, table)["maxValues"] == {"id": 99, "name": "name-99", "part": "a"}


NESTED = pa.table(
    {
        "part": ["p", "p"],
        "a": [1, 2],
        "list": [[1], None],
        "s": [{"b": 3, "c.d": 4}, None],
        "e": [5, 6],
    }
)


@pytest.mark.parametrize(
    ("properties", "clustering", "covered"),
    [
        ({}, None, {"a": 1, "s": {"b": 3, "c.d": 4}, "e": 5}),
        ({"delta.dataSkippingNumIndexedCols": "3"}, None, {"a": 1, "s": {"b": 3}}),
        ({"delta.dataSkippingStatsColumns": "E, s.`c.d`"}, None, {"s": {"c.d": 4}, "e": 5}),
        ({"delta.dataSkippingStatsColumns": "s"}, None, {"s": {"b": 3, "c.d": 4}}),
        ({"delta.dataSkippingNumIndexedCols": "0"}, [["s", "b"]], {"s": {"b": 3}}),
        ({"delta.dataSkippingNumIndexedCols": "2"}, ["e"], {"a": 1, "e": 5}),
    ],
)
def test_the_table_chooses_the_columns(lakepack, new_table, properties, clustering, covered):
    table = new_table("delta").create(NESTED.schema, [] if clustering else ["part"])
    table.add_files([NESTED], partition=None if clustering else {"part": "p"})
    table.commit(metadata(table, properties))
    if clustering:
        configuration = json.dumps({"clusteringColumns": clustering})
        domain = {"domain": "delta.clustering", "configuration": configuration, "removed": False}
        table.commit(protocol(writers=["domainMetadata", "clustering"]), {"domainMetadata": domain})
    minimums = compact(lakepack, table)["minValues"]
    assert {key: value for key, value in minimums.items() if key != "part"} == covered
    assert clustering or "part" not in minimums


def test_each_entry_describes_its_own_file(lakepack, new_table):
    batches = event_batches(files=50, rows=10_000)
    table = new_table("delta").create(batches[0].schema)
    table.add_files(batches)
    # A Delta table has no setting for row groups, but little memory keeps them small.
    lakepack("optimize", table, "--all", "--target-size=3500KB", "--memory=4MB", "--threads=1")
    adds = actions_of(table, "add", 2)
    assert len(adds) > 1
    for add in adds:
        path, stats = table.path / add["path"], json.loads(add["stats"])
        assert pq.read_metadata(path).num_row_groups > 1
        ids = pq.read_table(path)["id"].to_numpy()
        assert (add["size"], stats["numRecords"]) == (path.stat().st_size, len(ids))
        assert (stats["minValues"]["id"], stats["maxValues"]["id"]) == (ids.min(), ids.max())
    assert_same_rows(table.read().cast(batches[0].schema).sort_by("id"), batches)


@pytest.mark.parametrize("properties", [None, STRUCT_ONLY], ids=["json", "struct"])
def test_files_are_pruned_by_another_writers_bounds(lakepack, new_table, properties):
    batches = [
        pa.table({"id": [i], "s": [{"at": at}], "text": [letter * 70]})
        for i, (at, letter) in enumerate(
            zip(instants(123_456, 9_123_456, None), "abc", strict=True)
        )
    ]
    table = new_table("delta").create(batches[0].schema, properties=properties)
    for number, batch in enumerate(batches):
        table.append(batch)
        if number == 1:
            table.open().create_checkpoint()
    for where, expected in {
        "id >= 1": [1, 2],
        "s.at = '1970-01-01 00:00:00.123456'": [0],
        "s.at is null": [2],
        f"text = '{'b' * 70}'": [1],
    }.items():
        files = lakepack("files", table, "--where", where)["files"]
        assert [pq.read_table(f["location"])["id"][0].as_py() for f in files] == expected, where


@pytest.mark.parametrize("value", [Decimal("1234567890123456789.01"), Decimal("99999999999999.99")])
def test_a_decimal_bound_that_passed_through_a_double_prunes_nothing(lakepack, new_table, value):
    batch = pa.table({"x": pa.array([value], pa.decimal128(30, 2))})
    table = new_table("delta").create(batch.schema)
    bound = {"x": float(value)}
    stats = json.dumps({"numRecords": 1, "minValues": bound, "maxValues": bound})
    table.commit({"add": table.add_action(table.write_file(batch)) | {"stats": stats}})
    assert lakepack("files", table, "--where", f"x = {value}")["file_count"] == 1
