"""Times `mmrec --counter exact` against Valgrind's own instruction counters.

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

from measure import Command, interleave, median_ratio, print_table, run_once, verdict

ROUNDS = 3
TARGETS = {"cachegrind": 0.65, "callgrind": 0.25}
PYTHON_LOOP = "total = 0\nfor i in range(2_000_000):\n    total += i * i % 7\n"
# Keeps the tools' own summaries off the terminal.
QUIETLY = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh"]


def write_text(path: Path) -> None:
    """Words of uneven frequency, which gzip has to search for as it does in prose."""
    generator = random.Random(1)
    words = ["".join(generator.choices("etaoinshrdlu", k=generator.randint(2, 9)))
             for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    path.write_text(" ".join(generator.choices(words, weights, k=800_000)))


def compare(name: str, command: Command, mmrec: Path, folder: Path) -> list[list[str]]:
    """One row for each of Valgrind's tools."""
    prefixes: dict[str, Command] = {
        "native": [],
        "exact": [mmrec, "--counter", "exact", "-o", folder / "run", "--"],
        "cachegrind": ["valgrind", "--tool=cachegrind", "--cache-sim=no",
                       f"--cachegrind-out-file={folder}/cachegrind"],
        "callgrind": ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/callgrind"],
    }
    runs = interleave({tool: functools.partial(run_once, [*QUIETLY, *prefix, *command])
                       for tool, prefix in prefixes.items()}, ROUNDS)
    seconds = {tool: [run.wall_seconds for run in results] for tool, results in runs.items()}
    rows = []
    for tool, target in TARGETS.items():
        ratio = median_ratio(seconds["exact"], seconds[tool])
        medians = [f"{statistics.median(seconds[key]):.2f}" for key in ("native", "exact", tool)]
        rows.append([f"{name}, against {tool}", *medians, f"{ratio:.2f}", f"{target:.2f}",
                     verdict(ratio, target)])
    return rows


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    build = Path(sys.argv[1]).resolve()
    if not (build / "counters/valgrind/mmrec-exact").exists() or not shutil.which("valgrind"):
        print("exact: skipped, as it needs valgrind and a build with the exact counter")
        return 0
    with tempfile.TemporaryDirectory(prefix="mmprof-bench-") as scratch:
        folder = Path(scratch)
        write_text(folder / "text")
        workloads: dict[str, Command] = {
            "gzip -9": ["gzip", "-9", "-c", folder / "text"],
            "Python loop": [sys.executable, "-I", "-S", "-c", PYTHON_LOOP],
        }
        rows = [row for name, command in workloads.items()
                for row in compare(name, command, build / "tools/mmrec/mmrec", folder)]
    print_table(["Exact counter", "native, s", "exact, s", "other, s", "ratio", "target", ""], rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())
