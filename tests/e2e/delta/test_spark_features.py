"""Tables that Spark writes with Delta's features, reads back and then writes to again.

Each of Spark's statements takes about a second, so every table combines several features.
"""

import json

import pyarrow.parquet as pq
import pytest

from e2e.delta.helpers import actions_of, checkpoint_actions, drop_log_before, metadata
from e2e.table.promises import optimize_as_previewed
from support.delta_table import DeltaTable
from support.rows import assert_same_rows

TRACKED = "*, _metadata.row_id as row_id, _metadata.row_commit_version as row_version"


def compact(lakepack, spark, table, *options):
    """Rewrites everything, and leaves Spark nothing but our commit and our checkpoint."""
    result = optimize_as_previewed(lakepack, table, "--all", "--verify", *options)
    version = result["version_after"]
    drop_log_before(table, version)
    spark.forget_tables()
    return version


def physical_fields(fields):
    """Each struct field's physical name and id, at any depth."""
    for field in fields:
        keys = field["metadata"]
        yield keys["delta.columnMapping.physicalName"], keys["delta.columnMapping.id"]
        kind = field["type"]
        if isinstance(kind, dict):
            kind = kind.get("elementType") or kind.get("valueType") or kind
            yield from physical_fields(kind["fields"])


def stored_fields(fields):
    for field in fields:
        if field.metadata and int(field.metadata[b"PARQUET:field_id"]) >= 0:
            yield field.name, int(field.metadata[b"PARQUET:field_id"])
        yield from stored_fields(map(field.type.field, range(field.type.num_fields)))


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_vectors_and_row_ids(lakepack, new_table, spark, mode):
    table = new_table("delta")
    spark.sql(
        f"""create table {{t}} using delta partitioned by (part) tblproperties (
            'delta.columnMapping.mode' = '{mode}', 'delta.enableRowTracking' = 'true',
            'delta.enableDeletionVectors' = 'true')
        as select id, id % 2 as part, named_struct('a', id * 2, 'b', -id) as s,
            array(named_struct('x', id), null) as items, map('k', named_struct('y', id)) as pairs
        from range(0, 40, 1, 2)""",
        "alter table {t} rename column s.a to c",
        "alter table {t} rename column part to `the part`",
        "update {t} set s.b = 7 where id in (3, 4)",
        t=table,
    )
    fields = json.loads(metadata(table)["metaData"]["schemaString"])["fields"]
    before = spark.read(table, columns=TRACKED)
    version = compact(lakepack, spark, table)

    assert any("deletionVector" in remove for remove in actions_of(table, "remove", version))
    (info,) = actions_of(table, "commitInfo", version)
    assert info["tags"] == {"delta.rowTracking.preserved": "true"}
    (part, _), *_ = physical_fields(fields[1:2])
    data_fields = list(physical_fields(fields[:1] + fields[2:]))
    key, struct, *members = (name for name, _ in data_fields[:4])
    for add in actions_of(table, "add", version):
        assert list(stored_fields(pq.read_schema(table.path / add["path"]))) == data_fields
        assert add["partitionValues"].keys() == {part}
        stats = json.loads(add["stats"])
        assert stats["minValues"].keys() == stats["maxValues"].keys() == {key, struct}
        assert {key, struct} <= stats["nullCount"].keys() <= dict(data_fields).keys()
        for name in ("minValues", "maxValues", "nullCount"):
            assert stats[name][struct].keys() == set(members)

    compact(lakepack, spark, table)  # now every id is a stored one
    spark.sql("insert into {t} (id, `the part`) values (100, 0)", t=table)
    after = spark.read(table, columns=TRACKED)
    new = after.filter(after["id"].to_numpy() == 100)
    assert_same_rows(after, [before, new])
    assert new["row_id"][0].as_py() not in before["row_id"].to_pylist()
    assert spark.read(table, "s.c = 78 and `the part` = 1")["id"].to_pylist() == [39]


def test_widened_types_change_feed_and_commit_times(lakepack, new_table, spark):
    table = new_table("delta")
    spark.sql(
        """create table {t} using delta tblproperties (
            'delta.enableTypeWidening' = 'true', 'delta.enableChangeDataFeed' = 'true',
            'delta.enableInCommitTimestamps' = 'true', 'delta.feature.timestampNtz' = 'supported')
        as select int(id) as n, float(id / 10) as f, cast(id / 4 as decimal(6, 2)) as d,
            date'1969-12-30' + int(id) as day, int(id) as whole, array(smallint(id)) as items,
            timestamp'2026-10-01 12:00:00.123456' as at from range(-4, 4, 1, 2)""",
        """alter table {t} alter column n type bigint, f type double, d type decimal(20, 4),
            day type timestamp_ntz, whole type double, items.element type int""",
        "update {t} set n = -5000000000, day = timestamp_ntz'2026-01-01 00:00:00.000001'"
        " where n = -4",
        t=table,
    )
    before = spark.read(table)
    version = compact(lakepack, spark, table)
    spark.sql("insert into {t} (n) values (100)", t=table)

    assert_same_rows(spark.read(table, "n < 100"), before)
    where = "n = -5000000000 and day = timestamp_ntz'2026-01-01 00:00:00.000001' and d = -1"
    assert spark.read(table, f"{where} and f = float(-0.4) and whole = -4").num_rows == 1
    changes = spark.query(f"select n from table_changes('{spark.name(table)}', {version})")
    assert changes["n"].to_pylist() == [100]
    ours, theirs = (table.actions(v)[0]["commitInfo"] for v in (version, version + 1))
    assert ours["inCommitTimestamp"] < theirs["inCommitTimestamp"]


def test_a_clustered_table_with_variants_and_v2_checkpoints(lakepack, new_table, spark):
    table = new_table("delta")
    spark.sql(
        """create table {t} using delta cluster by (id) tblproperties (
            'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '1',
            'delta.checkpoint.writeStatsAsJson' = 'false',
            'delta.checkpoint.writeStatsAsStruct' = 'true')
        as select id, timestamp_ntz'2026-10-01 12:00:00.123456' as at,
            if(id = 3, null, parse_json('{"a": [' || id || ', "x"]}')) as v
        from range(0, 9, 1, 3)""",
        "insert into {t} (id, v) values (20, parse_json('null'))",
        t=table,
    )
    assert list(table.log.glob("_sidecars/*.parquet"))
    columns = "id, at, to_json(v) as v"
    before = spark.read(table, columns=columns)
    hint_checksum = table.log / "._last_checkpoint.crc"
    assert hint_checksum.exists()
    version = compact(lakepack, spark, table)
    assert not hint_checksum.exists()

    domains = checkpoint_actions(table, version, "domainMetadata")
    assert "delta.clustering" in {domain["domain"] for domain in domains}
    assert actions_of(table, "add", version)[0]["clusteringProvider"] == "lakepack"
    spark.sql("insert into {t} (id) values (100)", t=table)
    assert_same_rows(spark.read(table, "id <= 20", columns=columns), before)
    detail = spark.sql("describe detail {t}", t=table).first()
    assert (detail.clusteringColumns, detail.numFiles) == (["id"], 2)


def test_escaped_partitions_and_void_columns_in_another_time_zone(lakepack, new_table, spark):
    table = new_table("delta")
    zone = {"spark.sql.session.timeZone": "America/Los_Angeles"}
    old_spelling = {"spark.databricks.delta.write.utcTimestampPartitionValues": "false"}
    select = """select id, null as nothing, array('a/b', '50% +é', null)[int(id % 3)] as text,
        timestamp'2025-03-09 {}' as at from range(0, 6, 1, 2)"""
    with spark.settings(zone):
        with spark.settings(old_spelling):
            create = "create table {t} using delta partitioned by (text, at) as "
            spark.sql(create + select.format("14:00:00"), t=table)
        spark.sql("insert into {t} " + select.format("14:00:00Z"), t=table)
        before = spark.read(table, columns="id, text, at")
        compact(lakepack, spark, table)
        assert lakepack("files", table)["file_count"] == 6
        spark.sql("delete from {t} where id = 1", t=table)  # its removes must match our adds
        after = spark.read(table, columns="id, text, at")
    assert_same_rows(after, before.filter(before["id"].to_numpy() != 1))


@pytest.mark.parametrize(
    ("version", "nested", "field_count"),
    [(1, "named_struct('a', id, 'b', -id)", 5), (2, "map(id, array(id))", 6)],
)
def test_iceberg_compatible_files_have_nested_ids_and_partition_columns(
    lakepack, new_table, spark, version, nested, field_count
):
    table = new_table("delta")
    spark.sql(
        f"""create table {{t}} using delta partitioned by (part) tblproperties (
            'delta.enableIcebergCompatV{version}' = 'true', 'delta.columnMapping.mode' = 'name')
        as select 'p' as part, id, {nested} as nested from range(0, 6, 1, 2)""",
        t=table,
    )

    def layout(add):
        schema = pq.ParquetFile(table.path / add["path"]).schema
        return [line.split("field_id=")[1].split()[:2] for line in str(schema).split("\n")
                if "field_id=" in line and "field_id=-1" not in line]  # fmt: skip

    theirs, before = layout(actions_of(table, "add", 0)[0]), spark.read(table)
    (add,) = actions_of(table, "add", compact(lakepack, spark, table))
    assert len(theirs) == field_count
    assert sorted(layout(add)) == sorted(theirs)
    assert_same_rows(spark.read(table, "part = 'p'"), before)


def test_spark_reads_and_extends_a_table_that_we_made(lakepack, spark, tmp_path):
    made = lakepack("demo", tmp_path / "demo", "--format", "delta", "--files", 20)
    table = DeltaTable(made["location"])
    spark.sql("insert into {t} select * from {t} limit 1", t=table)
    assert table.read().num_rows == made["before"]["row_count"] + 1
    assert_same_rows(
        spark.read(table, version=made["before"]["version"]),
        table.read(version=made["after"]["version"]),
    )
