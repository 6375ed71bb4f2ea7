"""Runs clang-tidy on every core, but not on a file that has passed before just as it is now.

Usage: tidy.py CACHE_FOLDER [FILE...]
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
TIDY = ["clang-tidy", "--quiet", f"-p={BUILD}", "--extra-arg=-Wno-error"]


def output_of(command: list[str]) -> bytes:
    return subprocess.run(command, cwd=BUILD, stdout=subprocess.PIPE, check=True).stdout


def fingerprint(compile_command: str, settings: bytes) -> str:
    """Covers the flags, the file and every header of ours that it includes."""
    words = shlex.split(compile_command)
    object_flag = words.index("-o")
    del words[object_flag : object_flag + 2]
    rule = output_of([*words, "-MM"]).decode().replace("\\\n", " ")
    digest = hashlib.sha256(settings + " ".join(words).replace(str(ROOT), "").encode())
    for source in shlex.split(rule)[1:]:
        digest.update((BUILD / source).read_bytes())
    return digest.hexdigest()


def passes(cache: Path, settings: bytes, entry: dict[str, str]) -> bool:
    stamp = cache / fingerprint(entry["command"], settings)
    if not stamp.exists():
        result = subprocess.run([*TIDY, entry["file"]], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        stamp.touch()
    return True


def main(cache_folder: str, *names: str) -> int:
    cache = Path(cache_folder)
    cache.mkdir(parents=True, exist_ok=True)
    settings = output_of([*TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    if names:
        chosen = {Path(name).resolve() for name in names}
        entries = [entry for entry in entries if Path(entry["file"]).resolve() in chosen]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(partial(passes, cache, settings), entries))
    print(f"{results.count(True)} of {len(results)} files are clean")
    return 0 if all(results) and (results or names) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
