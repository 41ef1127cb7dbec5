"""Times `mmrec --counter exact` against Valgrind's own instruction counters, and against its tool
that does nothing.

    exact.py BUILD_DIR
"""

from __future__ import annotations

import functools
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from measure import (MIB, QUIETLY, Command, build_folder, interleave, print_table, ratio_cells,
                     run_once)

ROUNDS = 3
TARGETS = {"cachegrind": 0.5, "callgrind": 0.25, "none": None}
PYTHON_LOOP = "total = 0\nfor i in range(1_000_000):\n    total += i * i % 7\n"


def write_text(path: Path) -> None:
    """Words of uneven frequency, which gzip has to search for as it does in prose."""
    generator = random.Random(1)
    words = ["".join(generator.choices("etaoinshrdlu", k=generator.randint(2, 9)))
             for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    path.write_text(" ".join(generator.choices(words, weights, k=400_000)))


def compare(name: str, command: Command, mmrec: Path, folder: Path) -> list[list[str]]:
    """One row for each of Valgrind's tools."""
    prefixes: dict[str, Command] = {
        "native": [],
        "exact": [mmrec, "--counter", "exact", "-o", folder / "run", "--"],
        "cachegrind": ["valgrind", "--tool=cachegrind", "--cache-sim=no",
                       f"--cachegrind-out-file={folder}/cachegrind"],
        "callgrind": ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/callgrind"],
        "none": ["valgrind", "--tool=none"],
    }
    runs = interleave({tool: functools.partial(run_once, [*QUIETLY, *prefix, *command])
                       for tool, prefix in prefixes.items()}, ROUNDS)
    seconds = {tool: [run.wall_seconds for run in results] for tool, results in runs.items()}
    rows = []
    for tool, target in TARGETS.items():
        medians = [f"{statistics.median(seconds[key]):.2f}" for key in ("native", "exact", tool)]
        peaks = [f"{max(run.peak_bytes for run in runs[key]) / MIB:.0f}" for key in ("exact", tool)]
        rows.append([f"{name}, against {tool}", *medians, *peaks,
                     *ratio_cells(seconds["exact"], seconds[tool], target)])
    return rows


def main() -> None:
    build = build_folder()
    if not (build / "counters/valgrind/mmrec-exact").exists() or not shutil.which("valgrind"):
        print("exact: skipped, as it needs valgrind and a build with the exact counter")
        return
    with tempfile.TemporaryDirectory(prefix="mmprof-bench-") as scratch:
        folder = Path(scratch)
        write_text(folder / "text")
        workloads: dict[str, Command] = {
            "gzip -9": ["gzip", "-9", "-c", folder / "text"],
            "Python loop": [sys.executable, "-I", "-S", "-c", PYTHON_LOOP],
        }
        rows = [row for name, command in workloads.items()
                for row in compare(name, command, build / "tools/mmrec/mmrec", folder)]
    print_table(["Exact counter", "native, s", "exact, s", "other, s", "exact, MiB", "other, MiB",
                 "ratio", "range", "target", ""], rows)


if __name__ == "__main__":
    main()
