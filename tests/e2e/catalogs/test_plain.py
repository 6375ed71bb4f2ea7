"""Tables of Glue and the Hive Metastore that are folders of files."""

import gzip
import json

import pytest
from hive_metastore import ttypes as hive

from e2e.refresh.helpers import below, changes, encode, types
from e2e.swap.helpers import Folder, batch
from support import folders
from support.catalogs import only

on_both = only("glue", pytest.param("hive", marks=pytest.mark.slow))

HIVE = "org.apache.hadoop.hive."
TEXT = "org.apache.hadoop.mapred.TextInputFormat"
CLASSES = {
    "parquet": (
        HIVE + "ql.io.parquet.MapredParquetInputFormat",
        HIVE + "ql.io.parquet.serde.ParquetHiveSerDe",
    ),
    "orc": (HIVE + "ql.io.orc.OrcInputFormat", HIVE + "ql.io.orc.OrcSerde"),
    "avro": (HIVE + "ql.io.avro.AvroContainerInputFormat", HIVE + "serde2.avro.AvroSerDe"),
    "json": (TEXT, "org.openx.data.jsonserde.JsonSerDe"),
    "csv": (TEXT, HIVE + "serde2.OpenCSVSerde"),
    "text": (TEXT, HIVE + "serde2.lazy.LazySimpleSerDe"),
    "sequence": (
        "org.apache.hadoop.mapred.SequenceFileInputFormat",
        HIVE + "serde2.lazy.LazySimpleSerDe",
    ),
    "symlink": (
        HIVE + "ql.io.SymlinkTextInputFormat",
        HIVE + "ql.io.parquet.serde.ParquetHiveSerDe",
    ),
    "regex": (TEXT, HIVE + "serde2.RegexSerDe"),
}
COLUMNS = {"id": "bigint", "name": "string"}
DAY = {"day": "date"}


class Plain:
    """An external table, registered with boto3 or Hive's own Thrift client."""

    def __init__(self, lakepack, lake, name="t"):
        self.lakepack, self.lake, self.name = lakepack, lake, name
        self.folder = Folder.local(lakepack, lake.folder / name)
        self.form = None

    def declare(self, stored_as, columns=COLUMNS, keys=None, serde=None, buckets=-1, **parameters):
        """In place of any earlier table of its name."""
        lake, keys, exists = self.lake, keys or {}, self.form is not None
        self.form = (*CLASSES[stored_as], columns, serde or {}, buckets)
        storage = self._storage(self.folder.root)
        if lake.kind == "glue":
            entry = {"Name": self.name, "Parameters": parameters, "StorageDescriptor": storage}
            entry["PartitionKeys"] = [{"Name": key, "Type": kind} for key, kind in keys.items()]
            if exists:
                lake.catalog.glue.delete_table(DatabaseName=lake.namespace, Name=self.name)
            lake.catalog.glue.create_table(DatabaseName=lake.namespace, TableInput=entry)
            return self
        table = hive.Table(self.name, lake.namespace, sd=storage, tableType="EXTERNAL_TABLE")
        table.partitionKeys = [hive.FieldSchema(*key) for key in keys.items()]
        table.parameters = parameters | {"EXTERNAL": "TRUE"}
        if "transactional" in parameters:  # Hive has its own rules for these
            table.tableType, table.parameters = "MANAGED_TABLE", parameters
            storage.outputFormat = HIVE + "ql.io.orc.OrcOutputFormat"
        with lake.catalog._client as client:
            if exists:
                client.drop_table(lake.namespace, self.name, False)
            client.create_table(table)
        return self

    def add_partitions(self, locations):
        """By the value of the one key. A location is below the table's, or absolute."""
        lake = self.lake
        places = {
            key: self.folder.root + "/" + at if at[0] != "/" else at
            for key, at in locations.items()
        }
        storages = {value: self._storage(place) for value, place in places.items()}
        if lake.kind == "glue":
            entries = [{"Values": [key], "StorageDescriptor": sd} for key, sd in storages.items()]
            lake.catalog.glue.batch_create_partition(
                DatabaseName=lake.namespace, TableName=self.name, PartitionInputList=entries
            )
            return self
        entries = [
            hive.Partition([key], lake.namespace, self.name, sd=sd, parameters={})
            for key, sd in storages.items()
        ]
        with lake.catalog._client as client:
            client.add_partitions(entries)
        return self

    def stored_next_as(self, stored_as, serde):
        """For the partitions that are added from now on."""
        _, _, columns, _, buckets = self.form
        self.form = (*CLASSES[stored_as], columns, serde, buckets)
        return self

    def drop_partition(self, value):
        if self.lake.kind == "glue":
            self.lake.catalog.glue.delete_partition(
                DatabaseName=self.lake.namespace, TableName=self.name, PartitionValues=[value]
            )
            return
        with self.lake.catalog._client as client:
            client.drop_partition(self.lake.namespace, self.name, [value], False)

    def run(self, command, *args, **options):
        return self.lakepack(command, self.lake.name(self.name), self.lake, *args, **options)

    def selected(self, where):
        return {
            file["location"].rpartition("/")[2]
            for file in self.run("files", "--where", where)["files"]
        }

    def _storage(self, path):
        input_format, library, columns, settings, buckets = self.form
        if self.lake.kind == "glue":
            return {
                "Location": f"{self.folder.scheme or 'file://'}{path}/",
                "Columns": [{"Name": name, "Type": kind} for name, kind in columns.items()],
                "InputFormat": input_format,
                "NumberOfBuckets": buckets,
                "SerdeInfo": {"SerializationLibrary": library, "Parameters": settings},
            }
        return hive.StorageDescriptor(
            [hive.FieldSchema(*column) for column in columns.items()],
            f"file:{path}",
            input_format,
            numBuckets=buckets,
            bucketCols=["id"] if buckets > 0 else [],
            serdeInfo=hive.SerDeInfo(serializationLib=library, parameters=settings),
        )


@pytest.fixture
def table(lakepack, lake):
    return Plain(lakepack, lake)


@on_both
def test_every_format_is_read_by_its_declared_columns(lakepack, lake):
    for stored_as in ("parquet", "orc", "avro", "json", "csv"):
        table = Plain(lakepack, lake, stored_as)
        for number in range(2):
            table.folder.put(f"00000{number}_0", encode(batch(number), stored_as))
        columns = COLUMNS | {"added": "varchar(10)"}
        table.declare(stored_as, columns, **{"skip.header.line.count": "1"})
        found = table.run("refresh")
        assert (found["file_format"], found["row_count"], found["skipped"]) == (stored_as, 40, [])
        assert types(found) == {"id": "long", "name": "string", "added": "string"}
        has_bounds = stored_as != "avro"
        assert table.selected("id = 25") == (
            {"000001_0"} if has_bounds else {"000000_0", "000001_0"}
        )


@on_both
def test_declared_types(table):
    declared = {
        "a": ("tinyint", "byte"),
        "b": ("decimal(12,3)", "decimal(12,3)"),
        "c": ("decimal", "decimal(10,0)"),
        "d": ("char(3)", "string"),
        "e": ("timestamp", "timestamp"),
        "f": ("map<string,array<float>>", "map<string, list<float>>"),
        "g": ("struct<x:smallint,y:struct<z:binary>>", "struct<x: short, y: struct<z: binary>>"),
        "h": ("uniontype<int,date>", "struct<member0: int, member1: date>"),
    }
    table.declare("orc", {name: spelled for name, (spelled, _) in declared.items()})
    assert types(table.run("describe")) == {name: ours for name, (_, ours) in declared.items()}


@only("glue")
def test_bounds_hold_where_a_column_is_declared_narrower_than_its_values(table):
    table.folder.put("a.json", b'{"id": 5000000000, "ratio": 1.1}\n')
    table.declare("json", {"id": "int", "ratio": "float"})
    assert table.selected("ratio = 1.1") == table.selected("id is null") == {"a.json"}
    assert table.selected("id = 3") == set()


@pytest.mark.parametrize(
    ("stored_as", "settings", "text", "rows"),
    [
        (
            "text",
            {"serialization.format": "1"},
            'a,b\x017\x01extra\n"c\x019\n\nshort\n\\N\x01\\N',
            5,
        ),
        ("text", {"field.delim": "|", "escape.delim": "\\"}, "a\\|100|7\r\nb|9\r\n", 2),
        ("text", {"field.delim": "9", "skip.header.line.count": "2"}, "1\t100\n\na\t7\nb\t9\n", 2),
        ("text", {"field.delim": ",", "skip.footer.line.count": "1"}, "name,7\nb,9\ntotal\n", 2),
        ("csv", {"separatorChar": ";", "quoteChar": "'"}, "'a;100';'7'\n'b\\';100';9\n", 2),
    ],
)
@on_both
def test_text_is_read_as_its_serde_says(table, stored_as, settings, text, rows):
    table.folder.put("plain", text.encode())
    table.folder.put("packed.gz", gzip.compress(text.encode()))
    table.declare(stored_as, {"name": "string", "id": "int"}, serde=settings)
    assert table.run("refresh")["row_count"] == 2 * rows
    assert table.selected("id = 7") == table.selected("id is null") == {"plain", "packed.gz"}
    assert table.selected("id < 7 or id > 9") == set()


@only("glue")
def test_text_is_read_again_when_its_declaration_changes(table):
    count = 40_000  # several reads' worth
    table.folder.put("a.csv", "".join(f"{n},{n + count}\r\n" for n in range(count)).encode())
    table.folder.put("b.csv", encode(batch(0), "orc"))
    table.declare("text", {"a": "int", "b": "int"}, serde={"field.delim": ","})
    found = table.run("describe")
    assert (found["row_count"], found["skipped_count"]) == (count, 1)
    assert table.selected("b = 5") == set()
    table.declare("text", {"b": "int", "a": "int"}, serde={"field.delim": ","})
    assert table.selected("b = 5") == {"a.csv"}


@on_both
def test_a_table_of_spark_is_read_by_its_parameters(table):
    table.folder.put("day=1/a.csv", b'name|id\n"two\nlines|100"|7\n\nb|9\n')
    array = {"type": "array", "elementType": "timestamp", "containsNull": True}
    columns = {"name": "string", "id": "integer", "times": array, "day": "long"}
    fields = [{"name": name, "type": kind} for name, kind in columns.items()]
    schema = json.dumps({"type": "struct", "fields": fields})
    options = {
        "path": f"file:{table.folder.root}",
        "header": "true",
        "sep": "|",
        "multiLine": "true",
    }
    spark = {"provider": "CSV", "schema.part.0": schema[:50], "schema.part.1": schema[50:]}
    table.folder.root += "-__PLACEHOLDER__"
    table.declare(
        "sequence",
        {"col": "array<string>"},
        {"day": "bigint"},
        options,
        **{f"spark.sql.sources.{key}": value for key, value in spark.items()},
    )
    found = table.run("refresh")
    assert types(found) == {
        "name": "string",
        "id": "int",
        "times": "list<timestamptz>",
        "day": "long",
    }
    assert found["row_count"] == 2
    assert (table.selected("id = 7 and day = 1"), table.selected("id > 9")) == ({"a.csv"}, set())


@on_both
def test_partitions_are_those_of_the_metastore_wherever_they_lie(table, faults):
    folder, elsewhere = table.folder, table.folder.beside("archive").fill(files=1)
    folder.fill("day=2026-10-09", "day=2026-10-01", "2026/10/02", "day=null", files=1)
    table.declare("parquet", keys=DAY).add_partitions(
        {
            "2026-09-30": elsewhere.root,
            "2026-10-01": "day=2026-10-01",
            "2026-10-02": "2026/10/02",
            "2026-10-03": "day=2026-10-03",
            "__HIVE_DEFAULT_PARTITION__": "day=null",
        }
    )
    found = table.run("refresh")
    assert (found["file_count"], found["partition_columns"], types(found)["day"]) == (
        4,
        ["day"],
        "date",
    )
    old = table.run("files", "--where", "day < '2026-10-01'", json=False).stdout
    assert old == f"{elsewhere.root}/f0.parquet\n"
    assert table.selected("day > '2026-10-01'") == {"f2.parquet"}
    assert table.selected("day is null") == {"f3.parquet"}
    assert folder.run("describe")["partition_count"] == 4, "the folder is a dataset of its own"

    folder.fill("day=2026-10-01", "2026/10/02", files=1)
    table.drop_partition("2026-09-30")
    assert changes(table.run("refresh", "--where", "day = '2026-10-02'", faults=faults)) == (
        1,
        0,
        0,
        1,
    )
    listed = below(folder.root, faults.locations("list"))
    assert {path for path in listed if path[:1] not in ("_", ".", "m")} == {"2026/10/02"}
    assert changes(table.run("refresh")) == (1, 0, 1, 1)


@pytest.mark.parametrize(
    ("stored_as", "settings", "difference"),
    [("text", {"field.delim": "|"}, "field delimiter"), ("json", {}, "SerDe of its own")],
)
@on_both
def test_a_partition_of_other_text_is_refused_by_name(table, stored_as, settings, difference):
    table.folder.put("day=1/a", b"1,a\n")
    table.declare("text", keys={"day": "int"}, serde={"field.delim": ","})
    table.stored_next_as("text", {}).add_partitions({"1": "day=1"})
    assert table.run("refresh")["row_count"] == 1
    table.stored_next_as(stored_as, settings).add_partitions({"2": "day=2"})
    said = table.run("refresh", expect=3).text
    assert difference in said and "day=2" in said


@only("glue")
def test_optimize_refuses_a_partition_whose_reader_chooses_its_files(table):
    table.folder.fill("day=1")
    table.declare("parquet", keys={"day": "int"})
    table.stored_next_as("symlink", {}).add_partitions({"1": "day=1"})
    with folders.unchanged(table.lake.folder / "t"):
        assert "SymlinkText" in table.run("optimize", expect=3).text


@only("glue")
def test_convert_refuses_to_leave_a_partition_of_another_format_behind(table):
    table.folder.fill("day=1").put("day=2/000000_0", encode(batch(9), "orc"))
    table.declare("parquet", keys={"day": "int"}).add_partitions({"1": "day=1"})
    (warning,) = table.run("convert", "--to", "delta", "--dry-run")["warnings"]
    assert "stays a plain table" in warning
    table.stored_next_as("orc", {}).add_partitions({"2": "day=2"})
    assert table.run("refresh")["skipped_count"] == 1
    with folders.unchanged(table.lake.folder / "t"):
        assert "several formats" in table.run("convert", "--to", "delta", expect=3).text


@only("glue")
def test_columns_that_hive_remaps_are_neither_pruned_nor_converted(table):
    table.folder.put("a.json", b'{"id": 1, "user_id": 7}\n')
    table.declare("json", {"id": "int"}, serde={"mapping.id": "user_id"})
    assert table.selected("id = 7") == {"a.json"}
    table.declare("parquet", **{"parquet.column.index.access": "true"}).folder.fill()
    assert "by position" in table.run("convert", "--to", "delta", expect=3).text


@only("glue")
def test_a_table_on_s3(table, lakepack, s3, faults):
    folder = table.folder = Folder.on_s3(lakepack, s3).fill("day=1", "2026/10/02", "day=3")
    table.declare("parquet", keys={"day": "int"}).add_partitions({"1": "day=1"})
    folder.scheme = "s3a://"  # as Hadoop spells what it adds
    table.add_partitions({"2": "2026/10/02"})
    assert table.run("refresh", env=s3.env)["file_count"] == 10
    assert table.run("files", "--where", "day = 2", env=s3.env, faults=faults)["file_count"] == 5
    assert faults.calls == []
    assert table.run("optimize", env=s3.env)["files_after"] == 2
    folder.assert_whole()
    assert table.run("describe", env=s3.env)["file_count"] == 2


@pytest.mark.slow
@on_both
def test_more_partitions_than_one_reply_holds(table):
    count = 310 if table.lake.kind == "hive" else 7
    table.folder.fill(*(f"n={n}" for n in range(count)), files=1)
    table.declare("parquet", keys={"n": "int"}).add_partitions(
        {str(n): f"n={n}" for n in range(count)}
    )
    assert table.run("refresh")["partition_count"] == count


@only("glue")
def test_projected_partitions_are_found_in_the_folder(table):
    table.folder.fill("day=2026-10-01", "day=2026-10-02", files=1)
    projection = {"projection.enabled": "true"}
    table.declare("parquet", keys=DAY, **projection)
    assert table.selected("day = '2026-10-02'") == {"f1.parquet"}
    table.declare("parquet", keys=DAY, **projection, **{"storage.location.template": "/x/${day}"})
    assert "location template" in table.run("files", expect=3).text


@on_both
def test_optimize_compacts_each_partition_where_it_lies(table):
    folder, elsewhere = table.folder, table.folder.beside("archive").fill()
    folder.fill("day=2026-10-01", "2026/10/02", "unregistered")
    places = {
        "2026-09-30": elsewhere.root,
        "2026-10-01": "day=2026-10-01",
        "2026-10-02": "2026/10/02",
    }
    table.declare("parquet", keys=DAY).add_partitions(places).run("refresh")
    before = elsewhere.contents()
    assert "outside the table's folder" in table.run("optimize").text
    homes = sorted(path.rpartition("/")[0] for path in folder.data())
    assert homes == ["2026/10/02", "day=2026-10-01", *["unregistered"] * 5]
    folder.assert_whole()
    assert elsewhere.contents() == before and table.run("files")["file_count"] == 7
    table.run("restore", "--version", "0", "--yes")
    assert set(folder.data()) == set(folder.rows)


@pytest.mark.parametrize("mark", [{"buckets": 4}, {"spark.sql.sources.schema.numBuckets": "4"}])
@on_both
def test_optimize_refuses_a_bucketed_table(table, mark):
    table.folder.fill()
    table.declare("parquet", **mark)
    with folders.unchanged(table.lake.folder / "t"):
        assert "is a bucketed Hive table" in table.run("optimize", expect=3).text
        assert table.run("describe")["file_count"] == 5


@on_both
def test_optimize_refuses_a_transactional_table(table):
    if table.lake.kind == "glue":
        table.folder.fill()
        table.declare("parquet", transactional="TRUE", transactional_properties="insert_only")
    else:  # Hive 2 has no other kind
        table.folder.put("000000_0", encode(batch(0), "orc"))
        table.declare("orc", buckets=1, transactional="true")
    with folders.unchanged(table.lake.folder / "t"):
        assert "transactional Hive table" in table.run("optimize", expect=3)["error"]["message"]
        assert "transactional Hive table" in table.run("files")["warnings"][0]


@only("glue")
def test_optimize_refuses_partitions_that_share_a_folder(table):
    table.folder.fill("day=1")
    table.declare("parquet", keys={"day": "string"}).add_partitions(
        {"1": "day=1", "latest": "day=1"}
    )
    with folders.unchanged(table.lake.folder / "t"):
        assert "share the folder" in table.run("optimize", expect=3).text
    assert table.run("describe")["row_count"] == 200


@pytest.mark.parametrize("below_root", ["", "inner/"])
@only("glue")
def test_a_delta_table_that_was_crawled_as_parquet_is_refused(table, below_root):
    table.folder.fill(f"{below_root}day=1")
    table.folder.run("convert", "--to", "delta", below=f"/{below_root}")
    table.declare("parquet", keys={"day": "int"}).add_partitions({"1": f"{below_root}day=1"})
    before = table.folder.contents()
    assert "a Delta table" in table.run("optimize", expect=3).text
    assert table.folder.contents() == before


@on_both
def test_what_cannot_be_read_rightly_is_refused_by_name(table):
    for stored_as, name in [
        ("sequence", "SequenceFile"),
        ("symlink", "SymlinkText"),
        ("regex", "RegexSerDe"),
    ]:
        assert name in table.declare(stored_as).run("refresh", expect=3).text
    hudi = {"spark.sql.sources.provider": "hudi"}
    assert "provider hudi" in table.declare("parquet", **hudi).run("refresh", expect=3).text
    if table.lake.kind == "glue":  # Hive checks the types itself
        for kind in ("interval", "array<int", "map<int>", "decimal(40,2)", "array<" * 200):
            said = table.declare("parquet", {"odd": kind}).run("refresh", expect=3).text
            assert "type is not supported" in said
