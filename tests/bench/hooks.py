"""Measures programs built with -finstrument-functions: bare, under mmrec and under uftrace.

    hooks.py BUILD_DIR
"""

from __future__ import annotations

import shutil
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple

from measure import (MIB, QUIETLY, Command, Run, build_folder, check_count, count_recorded,
                     interleave, print_table, ratio_cells, run_once)
from peers import count_uftrace_calls

ROUNDS = 5
TARGET = 0.5
EXAMPLES = Path("/usr/share/doc/zlib1g-dev/examples")

CALLER = """
volatile int sink;
__attribute__((noinline)) void callee(void) { sink++; }
int main(void) { for (int i = 0; i < 10000000; i++) callee(); }
"""

# The work is the C++ library's: a thousand small functions, most of them inlined.
GREP = r"""
#include <fstream>
#include <iostream>
#include <regex>
int main(int, char **words) {
    std::regex pattern(words[1]);
    std::ifstream file(words[2]);
    for (std::string line; std::getline(file, line);)
        if (std::regex_search(line, pattern))
            std::cout << line << '\n';
}
"""

# Hooks that only count, to say how many calls the tools have to record.
COUNTER = r"""
#include <stdio.h>
static long calls;
void __cyg_profile_func_enter(void *function, void *caller) { calls++; }
__attribute__((destructor)) static void report(void) { fprintf(stderr, "%ld\n", calls); }
"""


class Workload(NamedTuple):
    name: str
    command: Command
    left_out: str = ""  # a function that is called in every call but one


def compile_program(source: Path, folder: Path, *flags: str) -> Path:
    compiler = "c++" if source.suffix == ".cpp" else "cc"
    subprocess.run([compiler, "-O2", "-w", source, "-o", folder / source.stem, *flags], check=True)
    return folder / source.stem


def list_workloads(folder: Path) -> list[Workload]:
    hooked = "-finstrument-functions"
    (folder / "caller.c").write_text(CALLER)
    caller = compile_program(folder / "caller.c", folder, hooked)
    workloads = [Workload("empty function", [caller]),
                 Workload("the same, left out", [caller], left_out="callee")]
    if not (EXAMPLES / "enough.c").exists():
        print(f"Skipping the real programs: there is no {EXAMPLES}/enough.c")
        return workloads
    enough = compile_program(EXAMPLES / "enough.c", folder, hooked)
    (folder / "grep.cpp").write_text(GREP)
    grep = compile_program(folder / "grep.cpp", folder, hooked)
    return [*workloads, Workload("zlib's enough", [enough, "150", "9", "15"]),
            Workload("std::regex", [grep, r"\w+\(.*\);", EXAMPLES / "enough.c"])]


def count_calls(command: Command, counter: Path) -> int:
    return int(subprocess.run(command, env={"LD_PRELOAD": str(counter)}, check=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE).stderr)


def record(tool: str, command: Command, data: Path, count: Callable[[Path], int],
           expected: int) -> Run:
    run = run_once([*QUIETLY, *command])
    check_count(tool, count(data), expected)
    shutil.rmtree(data)
    return run


def measure(workload: Workload, build: Path, data: Path, calls: int) -> list[list[str]]:
    expected = 1 if workload.left_out else calls
    mmrec: Command = [build / "tools/mmrec/mmrec", "-o", data,
                      *(["-x", workload.left_out] if workload.left_out else []), "--"]
    uftrace: Command = ["uftrace", "record", "-d", data, "--no-libcall", "--no-event",
                        *(["-N", workload.left_out] if workload.left_out else [])]
    jobs: dict[str, Callable[[], Run]] = {
        "bare": partial(run_once, workload.command),
        "mmrec": partial(record, "mmrec", [*mmrec, *workload.command], data,
                         partial(count_recorded, build), expected)}
    if shutil.which("uftrace"):
        jobs["uftrace"] = partial(record, "uftrace", [*uftrace, *workload.command], data,
                                  count_uftrace_calls, expected)
    runs = interleave(jobs, ROUNDS)
    bare = runs.pop("bare")
    wall = {tool: [(run.wall_seconds - floor.wall_seconds) * 1e9 / calls
                   for run, floor in zip(runs[tool], bare)] for tool in runs}
    rows = []
    for tool, own in runs.items():
        cpu = [(run.cpu_seconds - floor.cpu_seconds) * 1e9 / calls for run, floor in zip(own, bare)]
        slowdown = [run.wall_seconds / floor.wall_seconds for run, floor in zip(own, bare)]
        costs = [f"{statistics.median(values):.1f}" for values in (wall[tool], cpu)]
        ratio = [""] * 4
        if tool == "mmrec" and "uftrace" in runs:
            ratio = ratio_cells(wall[tool], wall["uftrace"], None if workload.left_out else TARGET)
        rows.append([f"{workload.name}, {tool}", f"{calls:,}",
                     f"{statistics.median(slowdown):.2f}", *costs,
                     f"{max(run.peak_bytes for run in own) / MIB:.0f}", *ratio])
    return rows


def main() -> None:
    build = build_folder()
    if not shutil.which("uftrace"):
        print("Skipping the comparison: uftrace is not installed")
    with tempfile.TemporaryDirectory(prefix="mmprof-bench-") as scratch:
        folder = Path(scratch)
        (folder / "counter.c").write_text(COUNTER)
        counter = compile_program(folder / "counter.c", folder, "-shared", "-fPIC")
        rows = [row for workload in list_workloads(folder) for row in
                measure(workload, build, folder / "data", count_calls(workload.command, counter))]
    print_table(["Function hooks", "Calls", "Slowdown", "Wall ns", "CPU ns", "MiB", "Over uftrace",
                 "Range", "Target", ""], rows)


if __name__ == "__main__":
    main()
