"""lakepack's turn in a race of `optimize`."""

from collections.abc import Callable

from bench.measure import time_lakepack
from bench.report import Figures
from bench.scan import Digest, judge
from bench.tables import Table


def optimize(
    table: Table, expected: Digest, *flags: str, amend: Callable[[Table], None] | None = None
) -> Figures:
    with table.fresh(amend):
        figures = time_lakepack(table.settings, "optimize", *table.arguments, *flags)
        return figures | judge("lakepack", table.live_files(), expected)
