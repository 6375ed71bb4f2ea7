"""Where the native program is."""

import os
from pathlib import Path

# bin/lakepack, and in lib/ the shared libraries that it finds from there.
BUNDLE = Path(__file__).resolve().parent / "_native"


def find_binary() -> Path:
    """$LAKEPACK_BINARY, else the one that was installed with this package."""
    binary = Path(os.environ.get("LAKEPACK_BINARY") or BUNDLE / "bin" / "lakepack").absolute()
    if not binary.is_file():
        raise FileNotFoundError(
            f"there is no lakepack binary at {binary}: install the package with pip, "
            "or set LAKEPACK_BINARY"
        )
    return binary
