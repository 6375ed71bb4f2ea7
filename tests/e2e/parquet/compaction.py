"""One checked run of `optimize --all`."""

from dataclasses import dataclass

import pyarrow.parquet as pq

from e2e.table.promises import optimize_as_previewed
from support.parquet_check import check_parquet
from support.parquet_file import ParquetFile
from support.program import Result

ROUTES = {"splice": [], "decode": ["--no-splice"]}


@dataclass
class Compaction:
    result: Result
    files: list[ParquetFile]

    @property
    def pages(self):
        return self.result["pages"]

    @property
    def paths(self):
        return [file.path for file in self.files]

    def rows(self):
        """The outputs as pyarrow reads them, with no table format in between."""
        return [read_file(path) for path in self.paths]

    def chunks(self, name=None):
        return [chunk for file in self.files for chunk in file.chunks(name)]


def read_file(path):
    options = {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True}
    return pq.ParquetFile(path, **options).read()


def rewrite_all(lakepack, table, *flags, dry_run_first=False):
    if dry_run_first:
        return optimize_as_previewed(lakepack, table, "--all", *flags)
    return lakepack("optimize", table, "--all", *flags)


def compact_on(route, lakepack, table, *flags, check_values=True, dry_run_first=False):
    inputs = table.paths()
    # The plan is the same on both routes.
    dry_run_first = dry_run_first and route == "splice"
    result = rewrite_all(lakepack, table, *ROUTES[route], *flags, dry_run_first=dry_run_first)
    assert result["kept"] == []
    outputs = []
    for entry in table.files():
        assert entry.path not in inputs
        file = check_parquet(entry.path, check_values)
        assert (entry.size, entry.rows) == (len(file.data), file.footer.num_rows)
        outputs.append(file)
    if route == "decode":
        assert result["pages"]["copied"] == result["pages"]["remapped"] == 0
    return Compaction(result, outputs)
