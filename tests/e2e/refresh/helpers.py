"""What a run did to the store, and what it said."""

import io
import json

import fastavro
import pyarrow.csv
import pyarrow.orc

from e2e.swap.helpers import parquet_bytes
from support.faults import WRITES, Faults

HOUR_MS = 60 * 60 * 1000
AVRO_TYPES = {"int64": "long", "string": "string"}


def encode(rows, file_format):
    sink = io.BytesIO()
    if file_format == "parquet":
        return parquet_bytes(rows)
    if file_format == "json":
        return "".join(json.dumps(row) + "\n" for row in rows.to_pylist()).encode()
    if file_format == "avro":
        fields = [{"name": f.name, "type": AVRO_TYPES[str(f.type)]} for f in rows.schema]
        fastavro.writer(sink, {"type": "record", "name": "r", "fields": fields}, rows.to_pylist())
    elif file_format == "orc":
        pyarrow.orc.write_table(rows, sink)
    else:
        pyarrow.csv.write_csv(rows, sink)
    return sink.getvalue()


def types(result):
    return {column["name"]: column["type"] for column in result["schema"]}


def changes(result):
    return tuple(result[f"files_{key}"] for key in ("added", "changed", "removed", "opened"))


def below(root, locations):
    """Those in the dataset, as paths from its root; the root itself is ""."""
    inside = (place for place in locations if f"{place}/".startswith(f"{root}/"))
    return {place[len(root) + 1 :] for place in inside}


def selected(folder, where, *flags):
    files = folder.run("files", "--where", where, *flags)["files"]
    return below(folder.location, (file["location"] for file in files))


class Watched:
    """A run that may not write, with the files that it opened and the folders that it listed."""

    def __init__(self, folder, *args, faults=None, hours_later=0, **options):
        faults = faults or Faults()
        env = {"LAKEPACK_CLOCK_OFFSET_MS": str(hours_later * HOUR_MS)} if hours_later else {}
        env |= folder.s3.env if folder.s3 else {}
        self.result = folder.lakepack(
            args[0], folder.location, *args[1:], faults=faults, env=env, **options
        )
        assert not [call for call in faults.calls if call.operation in WRITES]
        self.calls = faults.calls
        read = (call for call in faults.calls if call.operation in ("get", "read"))
        self.opened = below(folder.location, (c.location for c in read if c.status != "not-found"))
        # Every run on local disk looks whether the folder has become a table.
        self.listed = below(folder.location, faults.locations("list")) - {"_delta_log", "metadata"}

    def __getitem__(self, key):
        return self.result[key]
