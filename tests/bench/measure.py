"""What the benchmarks share: timing a command, taking medians, and printing a table of results."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Callable, Iterable, Mapping, NamedTuple, Sequence, TypeVar, Union

Command = Sequence[Union[str, Path]]
Result = TypeVar("Result")

MIB = 1 << 20
# Keeps the tools' own summaries off the terminal.
QUIETLY = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh"]


class Run(NamedTuple):
    """What one run of a command cost."""

    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int  # Never below this script's own size, which the child has before exec.
    output: str = ""


def build_folder() -> Path:
    """The one argument of every benchmark."""
    if len(sys.argv) != 2:
        raise SystemExit(f"usage: {Path(sys.argv[0]).name} BUILD_DIR")
    return Path(sys.argv[1]).resolve()


def run_once(command: Command, env: Mapping[str, str] | None = None,
             keeps_output: bool = False) -> Run:
    """Runs a command, as a rule with its output discarded. Raises if it fails."""
    started = time.perf_counter()
    with subprocess.Popen(command, env=env, text=True,
                          stdout=subprocess.PIPE if keeps_output else subprocess.DEVNULL) as child:
        output = child.stdout.read() if child.stdout else ""
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Run(wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output)


def count_recorded(build: Path, recording: Path) -> int:
    """How many calls and scopes mmrec recorded. Ends the benchmark if it lost any."""
    summary = json.loads(subprocess.check_output(
        [build / "tools/mmprof/mmprof", "summarize", "--format", "json", recording]))
    if summary["lost"] or summary["incomplete"]:
        raise SystemExit(f"{recording} is not whole: {summary['lost']} events were lost")
    return sum(item["count"] for item in summary["items"])


def check_count(tool: str, recorded: int, expected: int) -> None:
    """A tool that drops events would look faster than it is."""
    if recorded != expected:
        raise SystemExit(f"{tool} recorded {recorded} of {expected}")


def interleave(jobs: Mapping[str, Callable[[], Result]], rounds: int) -> dict[str, list[Result]]:
    """Runs every job once per round, so that a noisy moment hits all of them alike.

    One more round comes first to warm the caches, and is not counted.
    """
    results: dict[str, list[Result]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            results[name].append(job())
    return {name: values[1:] for name, values in results.items()}


def median_ratio(values: Iterable[float], floors: Iterable[float]) -> float:
    """The median of each round's value over the same round's floor."""
    return statistics.median(value / floor for value, floor in zip(values, floors))


def ratio_cells(values: Iterable[float], floors: Iterable[float],
                target: float | None = None) -> list[str]:
    """The median ratio, its range over the rounds, its upper limit and the verdict."""
    ratios = [value / floor for value, floor in zip(values, floors)]
    median = statistics.median(ratios)
    return [f"{median:.2f}", f"{min(ratios):.2f}-{max(ratios):.2f}", f"{target or ''}",
            verdict(median, target)]


def verdict(value: float, target: float | None) -> str:
    """Whether a value is within its upper limit, if it has one."""
    if target is None:
        return ""
    return "met" if value <= target else "MISSED"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints the first column flush left and the others flush right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for first, *others in lines:
        cells = [cell.rjust(width) for cell, width in zip(others, widths[1:])]
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip(), flush=True)


def overlap(first: Counter[str], second: Counter[str]) -> float:
    """The sum over functions of the smaller of the two shares, in percent."""
    first_total, second_total = first.total(), second.total()
    return 100 * sum(min(first[name] / first_total, second[name] / second_total) for name in first)
