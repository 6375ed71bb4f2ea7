import gzip
import json

import pytest

ROWS = [
    {"id": 1, "größe": "Ann", "price": 2, "day": "2026-01-02", "tags": [], "at": {"x": None}},
    {"id": 2, "größe": "7", "price": 2.5, "day": None, "tags": [{"n": 1}], "at": {"x": True}},
    {"größe": "two\nlines", "id": 3},
]
TYPES = [
    ("id", "long"),
    ("größe", "string"),
    ("price", "double"),
    ("day", "date"),
    ("tags", "list<struct<n: long>>"),
    ("at", "struct<x: boolean>"),
]


def as_lines(rows=ROWS, ending="\n", **options):
    return "".join(json.dumps(row, **{"ensure_ascii": False} | options) + ending for row in rows)


CLEAN = as_lines()
SAVED = {
    "lines": CLEAN,
    "array": json.dumps(ROWS),
    "indented array": json.dumps(ROWS, indent=2),
    "indented objects": as_lines(indent="\t"),
    "objects run together": as_lines(ending=""),
    "crlf and blank lines": as_lines(ending="\r\n\r\n"),
    "comment": "// exported today\n" + CLEAN,
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": json.dumps(ROWS, ensure_ascii=False).encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(dataset, form):
    found = dataset({"a.json.gz" if "gzip" in form else "a.json": SAVED[form]})
    assert (found.rows, found.types) == (3, TYPES)


def test_values_of_several_kinds_are_strings_and_many_keys_a_map(dataset):
    rows = [{"a": {"b": 1}, "c": 1, "by_user": {f"u{n}": n}} for n in range(10_001)]
    found = dataset({"a.jsonl": as_lines([*rows, {"a": [1], "c": "x" * 400_000}]), "b.json": "[]"})
    assert found.rows == 10_002
    assert found.types == [("a", "string"), ("c", "string"), ("by_user", "map<string, string>")]


def test_bounds_skip_files(dataset):
    found = dataset(
        {
            "a.json": as_lines([{"id": 1, "at": {"x": 1.5}}, {"id": 4}]),
            "b.json": as_lines([{"id": 5, "at": {"x": 2.5}}]),
            "twice.json": '{"id": 8, "id": null, "at": {"x": 0.5}}',
        }
    )
    assert found.matching("id = 4") == ["a", "twice"]
    assert found.matching("at.x = 2.5") == ["b"]
    assert found.matching("at.x is null") == ["a"]
    assert found.matching("id is null") == ["twice"]


BAD = {
    "cut in a row": (CLEAN[:-10], "cut short"),
    "cut in the array": (json.dumps(ROWS)[:-1], "cut short"),
    "cut after the rows": (CLEAN + '"abc', "cut short"),
    "nan": (CLEAN + '{"id": NaN}\n', "line 4 at 'NaN}'"),
    "trailing comma": ('[\n{"id": 1},\n]', "line 3"),
    "numbers": ("[1, 2]", "row 1 is a number"),
    "arrays": ('[{"id": 1}, [2]]', "row 2 is an array"),
    "deep": ('{"a":' * 500, "nested"),
    "blank": (" \n", "empty"),
}


def test_a_file_that_cannot_be_read_is_reported_with_its_cause(dataset):
    found = dataset({"a.json": CLEAN} | {f"{name}.json": text for name, (text, _) in BAD.items()})
    assert (found.rows, found.types) == (3, TYPES)
    for name, (_, cause) in BAD.items():
        assert cause in found.reasons[f"{name}.json"]
