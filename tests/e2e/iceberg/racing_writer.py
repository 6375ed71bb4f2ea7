"""A writer process that commits one prepared manifest to a table found by its version hint.

Thirty of these start at once, so it does without pyiceberg, which takes seconds to import.
Usage: racing_writer.py METADATA_FOLDER LIST, where LIST is a manifest list of that one manifest.
It prints a line when it is ready, and commits once its input is closed.
"""

import json
import os
import sys
import time
import uuid
from pathlib import Path

import fastavro


def read_list(location):
    with Path(location.removeprefix("file://")).open("rb") as file:
        reader = fastavro.reader(file)
        return json.loads(reader.metadata["avro.schema"]), list(reader)


def append_to(document, folder, schema, manifest):
    parent_id, snapshot_id = document["current-snapshot-id"], manifest["added_snapshot_id"]
    (parent,) = (s for s in document["snapshots"] if s["snapshot-id"] == parent_id)
    sequence = document["last-sequence-number"] + 1
    now = max(int(time.time() * 1000), document["last-updated-ms"])
    ours = manifest | {"sequence_number": sequence, "min_sequence_number": sequence}
    path = folder / f"snap-{uuid.uuid4()}.avro"
    with path.open("wb") as file:
        fastavro.writer(file, schema, [ours, *read_list(parent["manifest-list"])[1]])
    snapshot = {"snapshot-id": snapshot_id, "timestamp-ms": now}
    document["snapshot-log"].append(snapshot)
    document["snapshots"].append(
        parent
        | snapshot
        | {"parent-snapshot-id": parent_id, "sequence-number": sequence}
        | {"manifest-list": str(path), "summary": {"operation": "append"}}
    )
    document["refs"]["main"]["snapshot-id"] = document["current-snapshot-id"] = snapshot_id
    document |= {"last-sequence-number": sequence, "last-updated-ms": now}


def try_commit(folder, schema, manifest):
    version = max(int(path.name[1:].partition(".")[0]) for path in folder.glob("v*.metadata.json"))
    document = json.loads((folder / f"v{version}.metadata.json").read_text())
    append_to(document, folder, schema, manifest)
    staged = folder / f"{uuid.uuid4()}.staged"
    staged.write_text(json.dumps(document))
    try:
        os.link(staged, folder / f"v{version + 1}.metadata.json")
    except FileExistsError:
        return False
    finally:
        staged.unlink()
    return True


def main():
    schema, (manifest,) = read_list(sys.argv[2])
    print("ready", flush=True)
    sys.stdin.read()
    while not try_commit(Path(sys.argv[1]), schema, manifest):
        pass


if __name__ == "__main__":
    main()
