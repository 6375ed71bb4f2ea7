"""Checks that a folder of src/ includes only from lower layers, or its own without a cycle."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Top to bottom.
LAYERS = [
    ["cli", "sql", "server", "mcp"],
    ["service"],
    ["ops"],
    ["plan"],
    ["rewrite"],
    ["table"],
    ["catalog", "state"],
    ["parquet", "avro", "orc", "text"],
    ["store"],
    ["model"],
    ["codec"],
    ["base"],
]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def folder_of(name: str) -> str:
    return name.partition("/")[0]


def read_includes(source: Path) -> dict[str, list[str]]:
    return {
        path.relative_to(source).as_posix(): INCLUDE.findall(path.read_text())
        for path in sorted(source.rglob("*.[ch]"))
    }


def layer_faults(includes: dict[str, list[str]]) -> Iterator[str]:
    for name, headers in includes.items():
        if folder_of(name) not in DEPTH:
            yield f"{name}: its folder is in no layer"
            continue
        for header in headers:
            if folder_of(header) not in DEPTH or ".." in header:
                yield f'{name}: "{header}" must be spelt from src/, as "folder/file.h"'
            elif DEPTH[folder_of(header)] < DEPTH[folder_of(name)]:
                yield f'{name}: "{header}" is in a higher layer'


def peer_graph(includes: dict[str, list[str]]) -> dict[str, list[str]]:
    """Which folder includes which other one of its own layer."""
    graph = defaultdict(list)
    for name, headers in includes.items():
        folder = folder_of(name)
        for other in map(folder_of, headers):
            if other != folder and DEPTH.get(other) == DEPTH.get(folder):
                graph[folder].append(other)
    return graph


def cycles(graph: dict[str, list[str]]) -> Iterator[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield "a cycle of includes: " + " -> ".join(reversed(error.args[1]))


def main(source: Path) -> int:
    includes = read_includes(source)
    faults = [*layer_faults(includes), *cycles(peer_graph(includes)), *cycles(includes)]
    print("\n".join(faults) or f"{len(includes)} files keep to their layers")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "src"))
