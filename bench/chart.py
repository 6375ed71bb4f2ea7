"""Draws the README's chart: python -m bench.chart FIGURES.json > docs/speed.svg"""

import json
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

from bench.report import Figures

TITLES = {
    "stream": "10,000 small files, zstd",
    "stream-java": "10,000 small files, snappy",
    "batch": "200 files of 4 MB, zstd",
    "zorder": "Z-order on two keys",
    "sort": "Sort on one key",
}
NAMES = {
    "lakepack delta": "lakepack, Delta",
    "lakepack iceberg": "lakepack, Iceberg",
    "polars": "Polars",
    "duckdb": "DuckDB",
}
WIDTH, LABELS, LONGEST_BAR, LINE = 720, 140, 500, 20


def text(x: float, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def lines(races: dict[str, dict[str, Figures]]) -> Iterator[tuple[str, float | None]]:
    """A heading for each race, and then its contestants' seconds."""
    for name, contestants in races.items():
        yield f"{name}: {TITLES[name]}", None
        for contestant, figures in contestants.items():
            yield NAMES.get(contestant, contestant), figures["seconds"]


def draw(races: dict[str, dict[str, Figures]]) -> str:
    slowest = max(seconds or 0 for _, seconds in lines(races))
    y = LINE + 4
    parts = [text(12, y, "Seconds on two cores; shorter is faster", 'fill="#555"')]
    for label, seconds in lines(races):
        if seconds is None:
            y += LINE + 12
            parts.append(text(12, y, label, 'font-weight="bold"'))
            continue
        y += LINE
        length = seconds / slowest * LONGEST_BAR
        colour = "#0b6bcb" if label.startswith("lakepack") else "#a8b0b9"
        parts += [
            text(LABELS - 8, y, label, 'text-anchor="end"'),
            f'<rect x="{LABELS}" y="{y - 12}" width="{length:.0f}" height="15" fill="{colour}"/>',
            text(LABELS + length + 6, y, f"{seconds:.1f}"),
        ]
    size = f'width="{WIDTH}" height="{y + LINE}"'
    font = 'font-family="sans-serif" font-size="13"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}><rect {size} fill="#fff"/>'
    return "\n".join([start, *parts, "</svg>"])


if __name__ == "__main__":
    benchmarks = json.loads(Path(sys.argv[1]).read_text())["benchmarks"]
    print(draw({name: benchmarks[name]["figures"] for name in TITLES if name in benchmarks}))
