"""Lists and maps in every layout, and the many ways of being null or empty."""

import pyarrow as pa
import pytest

from e2e.parquet.compaction import read_file
from support.parquet_file import ParquetFile, Repetition
from support.rows import assert_same_rows

MAP_KEY_VALUE = 2  # a converted type


def required(name, kind):
    return pa.field(name, kind, nullable=False)


# Each edit changes the schema alone, into a layout whose levels are the same. It is given the
# column's elements: the annotated group, the repeated wrapper, and what lies below.
def standard(elements):
    pass


def renamed(wrapper, element):
    def edit(elements):
        elements[1].name, elements[2].name = wrapper, element

    return edit


def two_level(name):
    def edit(elements):
        elements[2].name, elements[2].repetition_type = name, Repetition.REPEATED
        del elements[1]

    return edit


def bare_repeated(elements):
    elements[2].name, elements[2].repetition_type = elements[0].name, Repetition.REPEATED
    del elements[:2]


def old_map(elements):
    elements[1].name, elements[1].converted_type = "map", MAP_KEY_VALUE


def map_annotated_as_its_entries(elements):
    elements[0].converted_type, elements[0].logicalType = MAP_KEY_VALUE, None


def leaf_paths(elements, prefix=()):
    element = elements.pop(0)
    if not element.num_children:
        return [[*prefix, element.name]]
    below = (*prefix, element.name)
    return [path for _ in range(element.num_children) for path in leaf_paths(elements, below)]


def write_in_layout(table, rows, edit):
    file = ParquetFile(table.write_file(rows))
    elements = file.footer.schema[1:]
    edit(elements)
    file.footer.schema[1:] = elements
    for chunk, path in zip(file.chunks(), leaf_paths(list(elements)), strict=True):
        chunk.meta.path_in_schema = path
    file.save_footer()
    return file.path


NUMBERS = pa.list_(required("element", pa.int32()))
SINGLES = pa.list_(required("element", pa.struct([("a", pa.int32())])))
PAIRS = pa.list_(required("element", pa.struct([("a", pa.int32()), ("b", pa.string())])))
NUMBER_LISTS = [[1, 2], [], [3], [4, 5, 6]]
PAIR_LISTS = [[{"a": 1, "b": None}, {"a": None, "b": "x"}], []]
WRAPPERS = [
    standard,
    renamed("bag", "array_element"),
    renamed("list", "item"),
    renamed("bag", "array"),
    renamed("item", "element"),
]

# The field as stored, its values, and the layouts that can hold them.
LAYOUTS = {
    "nullable-elements": (
        pa.field("c", pa.list_(pa.int32())),
        [[1, None], None, [], [None]],
        WRAPPERS,
    ),
    "required-elements": (
        pa.field("c", NUMBERS),
        [*NUMBER_LISTS, None],
        [*WRAPPERS, two_level("array"), two_level("element")],
    ),
    "structs-of-one-field": (
        pa.field("c", SINGLES),
        [[{"a": 1}, {"a": None}], None, []],
        [standard, two_level("array"), two_level("c_tuple")],
    ),
    "structs-of-two-fields": (
        pa.field("c", PAIRS),
        [*PAIR_LISTS, None],
        [standard, two_level("item")],
    ),
    "bare-numbers": (required("c", NUMBERS), NUMBER_LISTS, [standard, bare_repeated]),
    "bare-structs": (required("c", PAIRS), PAIR_LISTS, [standard, bare_repeated]),
    "maps": (
        pa.field("c", pa.map_(pa.string(), pa.int32())),
        [[("k", 1), ("l", None)], None, []],
        [standard, old_map, map_annotated_as_its_entries],
    ),
}


def nullable(kind):
    return pa.list_(kind.value_type) if pa.types.is_list(kind) else kind


# A bare repeated field has no place for both of the ids that Iceberg gives a list.
@pytest.mark.parametrize(
    ("kind", "case"),
    [("delta", case) for case in LAYOUTS]
    + [("iceberg-hint", case) for case in LAYOUTS if not case.startswith("bare")],
)
def test_older_layouts_merge_with_the_standard_one(new_table, compact, kind, case):
    field, values, edits = LAYOUTS[case]
    rows = pa.table([pa.array(values, field.type)], schema=pa.schema([field]))
    table = new_table(kind).create(pa.schema({"c": nullable(field.type)}))
    paths = [write_in_layout(table, rows, edit) for edit in edits]
    for path in paths:
        assert_same_rows(read_file(path), rows)
    table.register(*paths)
    assert_same_rows(compact(table, dry_run_first=True).rows(), [rows] * len(edits))


def test_sparks_legacy_format_merges_with_its_standard_one(spark, new_table, compact):
    frame = spark.sql("""
        select array(id, null) sparse, array(array(id), array()) dense, map(id, array(id)) m,
               array(named_struct('a', id)) structs, cast(id - 1.25 as decimal(6, 2)) d
        from range(3)""")
    rows = frame.toArrow()
    table = new_table("delta").create(rows.schema)
    for legacy in ("true", "false"):
        with spark.settings({"spark.sql.parquet.writeLegacyFormat": legacy}):
            frame.write.parquet(str(table.path / legacy))
    table.register(*table.path.glob("[tf]*/*.parquet"))
    assert_same_rows(spark.read_parquet(*compact(table).paths), [rows, rows])


def nulls_and_empties():
    kinds = {
        "l": pa.list_(pa.int32()),
        "s": pa.struct([("a", pa.int32()), ("b", pa.string())]),
        "m": pa.map_(pa.string(), pa.int32()),
    }
    records = [
        {"l": None, "s": None, "m": None},
        {"l": [], "s": {"a": None, "b": None}, "m": []},
        {"l": [None], "s": {"a": 0, "b": ""}, "m": [("", None)]},
        {"l": [0, None], "s": None, "m": [("k", 0)]},
    ]
    record = pa.struct(kinds)
    shapes = [*records, None]
    lists = [records, [], None, [None], [None, records[1]]]
    columns = {
        "in_struct": pa.array(shapes, record),
        "in_list": pa.array(lists, pa.list_(record)),
        "in_lists": pa.array([lists, [], None, [None], [[]]], pa.list_(pa.list_(record))),
        "in_map": pa.array([[("k", shape)] for shape in shapes], pa.map_(pa.string(), record)),
    }
    top = {name: pa.array([each[name] for each in records] + [None], kinds[name]) for name in kinds}
    return pa.table(top | columns)


@pytest.mark.parametrize("kind", ["delta", "iceberg-hint"])
def test_null_and_empty_stay_distinct_at_every_depth(new_table, compact, kind):
    rows = nulls_and_empties()
    table = new_table(kind).create(rows.schema)
    table.add_files([rows, rows[::-1]], data_page_version="1.0")
    table.add_files([rows[n : n + 1] for n in range(len(rows))], use_dictionary=False)
    assert_same_rows(compact(table, dry_run_first=True).rows(), [rows] * 3)
