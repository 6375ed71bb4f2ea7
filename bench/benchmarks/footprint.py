"""The memory that each file of a table costs, as the slope between two sizes of one table."""

import subprocess
from dataclasses import replace

from bench import history
from bench.measure import time_lakepack
from bench.report import Figures, Report
from bench.settings import MB, Settings
from bench.tables import FORMATS

MAX_BYTES_A_FILE = 1024


def measure(table_format: str, settings: Settings) -> tuple[int, Figures]:
    """The count of files, and the bytes that each step took."""

    def peak(*arguments: str) -> float:
        return time_lakepack(settings, *arguments)["memory_mb"] * MB

    table = FORMATS[table_format](settings, history.workload(settings))
    with table.fresh():
        count = sum(map(len, table.live_files().values()))
        figures = {"describe": peak("describe", *table.arguments)}
        figures["optimize"] = peak("optimize", *table.arguments)
        figures["vacuum"] = peak("vacuum", *table.arguments, "--retain=0h", "--force", "--dry-run")
    plan, results = settings.data / "plan.json", settings.data / "results"
    with table.fresh():
        figures["plan"] = peak("plan", *table.arguments)
        plan.write_bytes(subprocess.check_output([settings.lakepack, "plan", *table.arguments]))
        results.write_bytes(subprocess.check_output([settings.lakepack, "work", plan]))
        figures["commit"] = peak("commit", str(plan), str(results))
    return count, figures | {"plan_text": plan.stat().st_size}


def slopes(settings: Settings) -> Report:
    report = Report({})
    smaller = replace(settings, scale=settings.scale * history.SMALLER_SCALE)
    for name in settings.formats:
        (few, small), (many, large) = measure(name, smaller), measure(name, settings)
        if many == few:
            raise SystemExit("at this scale both tables have the same files")
        per_file = {step: (large[step] - small[step]) / (many - few) for step in large}
        report.figures[f"{name}, bytes a file"] = per_file
        report.figures[f"{name}, MB at {many:,} files"] = {s: n / MB for s, n in large.items()}
        report.at_most(f"{name}, optimize's bytes a file", per_file["optimize"], MAX_BYTES_A_FILE)
    return report


BENCHMARKS = {"footprint": slopes}
