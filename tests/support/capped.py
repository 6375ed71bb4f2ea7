"""Running the binary with few descriptors and a small `--memory`, which it must respect."""

import sys
from functools import cache

from support.program import BINARY, Lakepack

PROGRAM_MB = 32  # the code, the stacks and the libraries' own memory, which no budget counts

# Linux counts a parent's memory into its child's peak, so a small process stands between.
MEASURE = """
import os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(usage.ru_maxrss, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@cache
def is_sanitized():
    """A sanitizer's shadow memory is resident too."""
    code = BINARY.read_bytes()
    return b"__asan_init" in code or b"__tsan_init" in code


class CappedLakepack(Lakepack):
    def command(self, *args, faulty=False):
        measured = super().command(*args, faulty=faulty)
        return [sys.executable, "-IS", "-c", MEASURE, str(self.home / "peak"), *measured]

    def __call__(self, *args, memory_mb=32, **options):
        result = super().__call__(*args, "--memory", f"{memory_mb}MB", "--threads", 2, **options)
        peak_mb = int((self.home / "peak").read_text()) / 1024
        assert is_sanitized() or peak_mb < memory_mb + PROGRAM_MB, f"{peak_mb} MB: {result}"
        return result
