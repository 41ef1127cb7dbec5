"""What the benchmarks share: timing a command, taking medians, and printing a table of results."""

from __future__ import annotations

import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterable, Mapping, NamedTuple, Sequence, TypeVar, Union

Command = Sequence[Union[str, Path]]
Result = TypeVar("Result")


class Run(NamedTuple):
    """What one run of a command cost."""

    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int  # Never below this script's own size, which the child has before exec.


def run_once(command: Command, env: Mapping[str, str] | None = None) -> Run:
    """Runs a command with its output discarded. Raises if it fails."""
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=env)
    _, status, usage = os.wait4(child.pid, 0)
    wall_seconds = time.perf_counter() - started
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Run(wall_seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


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
