"""The `lakepack` command, as pip installs it: this process becomes the binary."""

import os
import sys

from lakepack._binary import find_binary


def main() -> None:
    os.execv(find_binary(), ["lakepack", *sys.argv[1:]])


if __name__ == "__main__":
    main()
