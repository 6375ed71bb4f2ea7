"""A writer process that commits one prepared log entry under the first free version.

Usage: racing_writer.py LOG_FOLDER DRAFT. It prints a line when it is ready, and commits once its
input is closed. It fails if an entry that took a version from it is not whole.
"""

import itertools
import json
import os
import sys


def main():
    log, draft = sys.argv[1:]
    print("ready", flush=True)
    sys.stdin.read()
    for version in itertools.count():
        entry = f"{log}/{version:020}.json"
        try:
            os.link(draft, entry)
            return
        except FileExistsError:
            with open(entry) as winner:
                actions = [json.loads(line) for line in winner]
            assert any("add" in action or "metaData" in action for action in actions), entry


if __name__ == "__main__":
    main()
