"""What a scope costs, as a multiple of reading the clock twice in the same round.

    recording.py BUILD_DIR
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from measure import interleave, median_ratio, print_table, verdict

ROUNDS = 15
SCOPES = 10**7


class Job(NamedTuple):
    """Arguments for scopes.c."""

    mode: str
    threads: int = 1
    scopes: int = SCOPES


class Row(NamedTuple):
    title: str
    job: Job
    clock: str
    ratio_target: float | None = None
    nanosecond_target: float | None = None


FLOOR = Job("floor")
ROWS = [
    Row("floor: the clock read twice", FLOOR, "wall"),
    Row("scope, wall time", Job("scope"), "wall", ratio_target=1.2),
    Row("scope, CPU of the process", Job("scope"), "cpu", ratio_target=1.6),
    Row("scope, 2 threads, wall time", Job("scope", 2), "wall", ratio_target=1.7),
    Row("scope with a new argument", Job("number", 1, SCOPES // 4), "wall"),
    Row("count", Job("count"), "wall"),
    Row("recording off", Job("off"), "wall", nanosecond_target=1),
]
START_AND_CLOSE = Job("scope", 1, 1)


def check_nothing_was_dropped(build: Path, job: Job, folder: str) -> None:
    summary = json.loads(subprocess.check_output(
        [build / "tools/mmprof/mmprof", "summarize", "--format", "json", folder]))
    recorded = sum(item["count"] for item in summary["items"])
    if summary["lost"] or recorded != job.threads * job.scopes:
        raise SystemExit(f"{job}: {recorded} events recorded, {summary['lost']} lost")


def run(build: Path, job: Job) -> dict[str, float]:
    """Nanoseconds per scope, by clock."""
    with tempfile.TemporaryDirectory(dir=build) as folder:
        times: dict[str, float] = json.loads(subprocess.check_output(
            [build / "tests/bench/scopes", job.mode, str(job.threads), str(job.scopes), folder]))
        if job.mode in ("scope", "number"):
            check_nothing_was_dropped(build, job, folder)
        return times


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print("usage: recording.py BUILD_DIR", file=sys.stderr)
        return 2
    build = Path(arguments[0]).resolve()
    jobs = [row.job for row in ROWS] + [START_AND_CLOSE]
    results = interleave({str(job): partial(run, build, job) for job in jobs}, ROUNDS)
    floors = [times["wall"] for times in results[str(FLOOR)]]

    table = []
    for row in ROWS:
        values = [times[row.clock] for times in results[str(row.job)]]
        median, ratio = statistics.median(values), median_ratio(values, floors)
        ratios = [value / floor for value, floor in zip(values, floors)]
        target = f"{row.nanosecond_target} ns" if row.nanosecond_target else row.ratio_target
        table.append([row.title, f"{median:.1f}", f"{ratio:.2f}",
                      f"{min(ratios):.2f}-{max(ratios):.2f}", str(target or ""),
                      verdict(median, row.nanosecond_target) or verdict(ratio, row.ratio_target)])
    print(f"\n{SCOPES:,} empty scopes a thread through the shared library, to a file "
          f"(medians of {ROUNDS} rounds)")
    print_table(["", "ns", "x floor", "range", "target", ""], table)
    milliseconds = statistics.median(t["wall"] for t in results[str(START_AND_CLOSE)]) / 1e6
    print(f"Start-up, one scope and close: {milliseconds:.1f} ms, "
          f"target 5 ms: {verdict(milliseconds, 5)}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
