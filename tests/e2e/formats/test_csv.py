import csv
import gzip
import io
import random

import pytest

ROWS = [
    ["id", "größe", "price", "day", "seen", "ok"],
    ["1", "Ann", "1234.5", "2026-01-02", "2026-01-02T10:00:00Z", "true"],
    ["2", 'Bo, "B"; Jr', "3.25", "2026-03-14", "2026-01-03 11:30:00+02:00", "false"],
    ["3000", "two\nlines", "", "2026-11-30", "", "TRUE"],
]
TYPES = list(
    zip(ROWS[0], ["long", "string", "double", "date", "timestamptz", "boolean"], strict=True)
)


def as_csv(rows=ROWS, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def with_prices(*prices):
    return [
        [*row[:2], price, *row[3:]] for row, price in zip(ROWS, ["price", *prices], strict=True)
    ]


CLEAN = as_csv()
GERMAN = as_csv(with_prices("1.234,5", "3,25", ""), delimiter=";", lineterminator="\r\n")
SAVED = {
    "clean": CLEAN,
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": as_csv(lineterminator="\r\n"),
    "cr": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "no last line ending": CLEAN.rstrip(),
    "semicolons and decimal commas": GERMAN,
    "sep line": "sep=;\r\n" + GERMAN,
    "tabs": as_csv(delimiter="\t"),
    "pipes": as_csv(delimiter="|"),
    "backslashes": as_csv(doublequote=False, escapechar="\\"),
    "thousands": as_csv(with_prices("1,234.5", "3.25", "")),
    "null words": as_csv(with_prices("NULL", "3.25", "\\N")),
    "blank rows": as_csv([[], ROWS[0], [], ROWS[1], [""] * 6, ["  "], *ROWS[2:], [], []]),
    "title": "Sales report\n" + CLEAN,
    "title with a comma": "Sales, March 2026\n\n" + GERMAN,
    "padded title": "Sales;;;;;\r\nExported:;2026-10-01;;;;\r\n;;;;;\r\n" + GERMAN,
    "comment": "# made by a script, version 2\n" + CLEAN,
    "trailing delimiter": as_csv([[*row, ""] for row in ROWS]),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzipped utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "two gzip members": gzip.compress(CLEAN[:50].encode()) + gzip.compress(CLEAN[50:].encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(dataset, form):
    found = dataset({"a.csv.gz" if "gzip" in form else "a.csv": SAVED[form]})
    assert (found.rows, found.types) == (3, TYPES)


@pytest.mark.parametrize(
    ("text", "rows", "types"),
    [
        ("1,a\n2,b\n", 2, {"column0": "long", "column1": "string"}),
        ("a\x01b\nc\x01\\N\n", 2, {"column0": "string", "column1": "string"}),
        ("name\nAnn\nBo, Jr\nCy\n", 3, {"name": "string"}),
        ("a,b\nx,y\n", 1, {"a": "string", "b": "string"}),
        ("a,b\n", 0, {"a": "string", "b": "string"}),
        (",a\n0,x\n1,y\n", 2, {"column0": "long", "a": "string"}),
        ("a,a,b\n1,2,\n", 1, {"a": "long", "a_1": "long", "b": "string"}),
        ("place,2025,note\n1,2,3\n", 1, {"place": "long", "2025": "long", "note": "long"}),
        ("zip,phone\n01234,+4930123\n", 1, {"zip": "string", "phone": "string"}),
        ("a,b\n2026-01-02,1\n2026-01-02 03:04,nan\n", 2, {"a": "timestamp", "b": "double"}),
        ("a,b\n01/02/2026,9223372036854775808\n", 1, {"a": "string", "b": "double"}),
        ('dir,n\n"C:\\",1\n', 1, {"dir": "string", "n": "long"}),
    ],
)
def test_headers_and_types(dataset, text, rows, types):
    found = dataset({"a.csv": text})
    assert (found.rows, found.types) == (rows, list(types.items()))


@pytest.mark.threaded
def test_large_files_are_read_to_the_end(dataset):
    chance = random.Random(1)
    notes = ["", "é😀" * 9, 'a "b",\r\nc', "x" * 200]
    rows = [["id", "note"], *([n, chance.choice(notes)] for n in range(12_000))]
    rows += [[1, "y\n" * 300_000], ["0.5", "last"]]
    text = as_csv(rows, lineterminator="\r\n")
    files = {
        "a.csv": text,
        "b.csv": text.encode("utf-16"),
        "c.csv.gz": gzip.compress(text.encode()),
    }
    found = dataset(files)
    assert (found.rows, found.types) == (3 * 12_002, [("id", "double"), ("note", "string")])


def test_a_backslash_may_first_escape_a_quote_late_in_the_file(dataset):
    text = "id,note\n" + "1,plain\n" * 500 + '2,"say \\"a,b\\", twice"\n'
    assert dataset({"a.csv": text}).rows == 501


def test_ten_thousand_columns(dataset):
    names = [f"a rather long name {n}" for n in range(10_000)]
    found = dataset({"a.csv": as_csv([names, range(10_000), range(10_000)])})
    assert (found.rows, found.types) == (2, [(name, "long") for name in names])


def test_bounds_skip_files_unless_the_column_became_text(dataset):
    found = dataset(
        {
            "a.csv": "id,price,day,code\n1,2.0,2026-01-01,9\n5,3,2026-01-02,10\n",
            "b.csv": "id,price,day,code\n6,2.5,2026-02-01,x\n",
            "c.csv": "id;price;day;code\n7;1.234;2026-03-01;y\n",
        }
    )
    assert found.matching("id between 5 and 6") == ["a", "b"]
    assert found.matching("day < '2026-02-01'") == ["a"]
    assert found.matching("price = 3") == ["a", "c"]
    assert found.matching("price = 1234") == ["c"]
    assert "a" in found.matching("code = '10'")


BAD = {
    "cut in a row": (CLEAN + "4,Di", "line 6 has 2 fields, but line 1 has 6; the file may be cut"),
    "cut in quotes": (CLEAN + '4,"Di', "line 6 is never closed"),
    "too many fields": ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 fields"),
    "blank": ("\ufeff\r\n\r\n", "empty"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "gzip file is cut short"),
    "damaged gzip": (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "gzip file is damaged"),
    "cut utf-16": (CLEAN.encode("utf-16")[:-1], "UTF-16LE text is cut short"),
    "workbook": (b"PK\x03\x04" + bytes(30), "workbook"),
    "error page": ("<!DOCTYPE html>\n<title>403</title>\n", "web page"),
    "noise": (random.Random(1).randbytes(2000), "binary data"),
}


def test_a_file_that_cannot_be_read_is_reported_with_its_cause(dataset):
    found = dataset({"a.csv": CLEAN} | {f"{name}.csv": text for name, (text, _) in BAD.items()})
    assert (found.rows, found.types) == (3, TYPES)
    for name, (_, cause) in BAD.items():
        assert cause in found.reasons[f"{name}.csv"]


def test_markers_checksums_and_hidden_files_are_ignored_and_others_reported(dataset):
    ignored = dict.fromkeys(["_SUCCESS", ".a.csv.crc", "a.csv.md5", ".DS_Store", "._a.csv"], "1\n")
    reported = {"empty.csv": "", "b.csv.tmp": CLEAN, "logo.png": b"\x89PNG\r\n\x1a\n\0"}
    found = dataset({"a.csv": CLEAN} | ignored | reported)
    assert (found.rows, found.types) == (3, TYPES)
    assert found.reasons.keys() == reported.keys()
