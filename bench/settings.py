"""What the command line chose."""

from dataclasses import dataclass
from pathlib import Path

MB = 2**20
TARGET_SIZE = 256 * MB


@dataclass(frozen=True)
class Settings:
    lakepack: Path
    data: Path  # where tables are written, and found again
    formats: tuple[str, ...]
    scale: float
    seed: int
    runs: int
