"""The `lakepack` command, as pip installs it: this process becomes the binary."""

import os
import sys

from lakepack._binary import find_binary


def main() -> None:
    try:
        binary = find_binary()
    except FileNotFoundError as error:
        sys.exit(f"lakepack: error: {error}")
    # It may name this very command, which would then start itself for ever.
    os.environ.pop("LAKEPACK_BINARY", None)
    os.execv(binary, ["lakepack", *sys.argv[1:]])


if __name__ == "__main__":
    main()
