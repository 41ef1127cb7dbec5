#!/usr/bin/env python3
"""Times folding a perf.data of 100 MB or more, against printing it with perf script.

usage: perf_data.py BUILD_DIR
"""

from __future__ import annotations

import shutil
import statistics
import subprocess
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from measure import (MIB, QUIETLY, Command, build_folder, interleave, print_table, ratio_cells,
                     run_once)

SMALLEST_SIZE = 100 * 10**6
FIRST_SECONDS = 2.0
TARGET = 0.2
ROUNDS = 3


def record(program: Path, path: Path, seconds: float) -> bool:
    """Samples two processes, as often as the kernel allows."""
    return not subprocess.run(
        ["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-F", "40000", "-m", "16M", "-o",
         path, "--", "sh", "-c", '"$0" "$1" & "$0" "$1"; wait', program, str(seconds)],
        check=False).returncode


def count_in_script(path: Path) -> Counter[str]:
    """How many samples each of the program's own functions is the innermost frame of."""
    text = run_once([*QUIETLY, "perf", "script", "-i", path, "-G", "-F", "ip,sym"],
                    keeps_output=True).output
    names = (line.split()[1] for line in text.splitlines())
    return Counter(name if name.startswith("visit_") else "elsewhere" for name in names)


def count_in_folded(fold: Command) -> Counter[str]:
    counts: Counter[str] = Counter()
    text = run_once([*fold, "--samples", "--no-inline"], keeps_output=True).output
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        name = stack.rsplit(";", 1)[-1]
        counts[name if name.startswith("visit_") else "elsewhere"] += int(count)
    return counts


def measure_folding(mmprof: Path, path: Path) -> None:
    fold: Command = [*QUIETLY, mmprof, "export", "--format", "folded", path]
    runs = interleave({
        "perf script": partial(run_once, [*QUIETLY, "perf", "script", "-i", path]),
        "mmprof export --format folded": partial(run_once, fold),
    }, ROUNDS)
    counts = count_in_folded(fold)
    if counts != count_in_script(path):
        raise SystemExit("mmprof and perf script count different samples in some function")
    print(f"\nA perf.data of {path.stat().st_size / 1e6:.0f} MB with {sum(counts.values()):,} "
          f"samples (medians of {ROUNDS} rounds)")
    floors = [run.wall_seconds for run in runs["perf script"]]
    print_table(["reading", "s", "MiB", "ratio", "range", "target", ""], [
        [name, f"{statistics.median(run.wall_seconds for run in own):.2f}",
         f"{max(run.peak_bytes for run in own) / MIB:.0f}",
         *ratio_cells((run.wall_seconds for run in own), floors,
                      None if name == "perf script" else TARGET)]
        for name, own in runs.items()])


def main() -> None:
    build = build_folder()
    with tempfile.TemporaryDirectory() as scratch:
        path, seconds = Path(scratch) / "perf.data", FIRST_SECONDS
        while shutil.which("perf") and record(build / "tests/bench/wander", path, seconds):
            if path.stat().st_size >= SMALLEST_SIZE:
                measure_folding(build / "tools/mmprof/mmprof", path)
                return
            seconds *= min(10.0, 1.1 * SMALLEST_SIZE / path.stat().st_size)
    print("SKIPPED perf_data: it needs a perf that may record")


if __name__ == "__main__":
    main()
