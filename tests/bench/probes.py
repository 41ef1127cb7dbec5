"""Measures what probing costs: start-up, each call beside bpftrace, and a whole compile.

    probes.py BUILD_DIR
"""

from __future__ import annotations

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from measure import Command, interleave, median_ratio, print_table, verdict

FUNCTIONS = 1000
CALLS = 100_000
ROUNDS = 3

# It takes the CPU time of its own loop, which no tool's start-up and no busy machine adds to.
CALLER = r"""
#include <stdio.h>
#include <time.h>
volatile int sink;
void callee(void) { sink++; }
int main(void)
{
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (int i = 0; i < CALLS; i++)
        callee();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    double nanoseconds = (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec);
    printf("per call %f\n", nanoseconds / CALLS);
}
"""

REGEX_USER = """
#include <regex>
#include <string>
bool find(const std::string &text) { return std::regex_search(text, std::regex("a(b|c)*d")); }
std::string mend(const std::string &text)
{
    return std::regex_replace(text, std::regex("x+"), "y");
}
"""


def run(command: Command) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True)


def seconds(command: Command) -> float:
    started = time.perf_counter()
    run(command)
    return time.perf_counter() - started


def nanoseconds_per_call(command: Command) -> float:
    return float(run(command).stdout.split("per call ")[1].split()[0])


def compile_c(folder: Path, name: str, text: str) -> Path:
    (folder / f"{name}.c").write_text(text)
    run(["cc", f"-DCALLS={CALLS}", folder / f"{name}.c", "-o", folder / name])
    return folder / name


def row(what: str, measured: str, value: float, target: float, unit: str) -> list[str]:
    return [what, measured, f"{value:.2f} {unit}", f"{target:.2f} {unit}", verdict(value, target)]


def measure_start(mmrec: Command, folder: Path) -> list[list[str]]:
    names = [f"probed_{number}" for number in range(FUNCTIONS)]
    program = compile_c(folder, "many", "".join(f"void {name}(void) {{}}\n" for name in names)
                        + "int main(void) {" + "".join(f"{name}();" for name in names) + "}")
    job = partial(seconds, [*mmrec, "-f", "probed_*", "--", program])
    median = statistics.median(interleave({"mmrec": job}, ROUNDS)["mmrec"])
    return [row(f"start-up and tear-down, {FUNCTIONS} functions", "", median, 1, "s")]


def measure_calls(mmrec: Command, folder: Path) -> list[list[str]]:
    if not shutil.which("bpftrace"):
        return [["per call", "skipped: bpftrace is not installed", "", "", ""]]
    program = compile_c(folder, "caller", CALLER)
    # bpftrace can report every event, as mmrec does, or only keep a sum in the kernel.
    scripts = {"printing": ('printf("%d %llu\\n", tid, nsecs)',) * 2,
               "summing": ("@start[tid] = nsecs", "@total = sum(nsecs - @start[tid])")}
    commands: dict[str, Command] = {
        "default": [*mmrec, "-f", "callee", "--", program],
        "uretprobes": [*mmrec, "--uretprobes", "-f", "callee", "--", program],
    }
    for name, (on_entry, on_return) in scripts.items():
        commands[name] = ["bpftrace", "-o", folder / "trace", "-c", program, "-e",
                          f"uprobe:{program}:callee {{ {on_entry}; }} "
                          f"uretprobe:{program}:callee {{ {on_return}; }}"]
    costs = interleave({name: partial(nanoseconds_per_call, command)
                        for name, command in commands.items()}, ROUNDS)
    medians = {name: statistics.median(values) for name, values in costs.items()}
    return [row(f"per call, {name}, over bpftrace {floor}",
                f"{medians[name]:.0f} ns / {medians[floor]:.0f} ns",
                median_ratio(costs[name], costs[floor]), target, "x")
            for floor in scripts for name, target in (("default", 1.2), ("uretprobes", 0.5))]


def measure_compile(mmrec: Command, folder: Path) -> list[list[str]]:
    (folder / "regex.cpp").write_text(REGEX_USER)
    command: Command = ["g++", "-O2", "-c", folder / "regex.cpp", "-o", folder / "regex.o"]
    times = interleave({"plain": partial(seconds, command),
                        "probed": partial(seconds, [*mmrec, "--", *command])}, ROUNDS)
    plain, probed = (statistics.median(times[name]) for name in ("plain", "probed"))
    return [row("g++ -O2, no options", f"{plain:.2f} s unprobed", probed, 2 * plain + 2, "s")]


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="mmprof-bench-") as scratch:
        folder = Path(scratch)
        mmrec: Command = [Path(sys.argv[1], "tools/mmrec/mmrec").resolve(), "-o", folder / "out"]
        trial = subprocess.run([*mmrec, "-f", "main", "true"], capture_output=True, text=True)
        if "cannot probe" in trial.stderr:
            print(f"Skipping the probes' benchmarks. {trial.stderr.strip()}")
            return
        print_table(["Probes", "", "Result", "Target", ""],
                    [line for part in (measure_start, measure_calls, measure_compile)
                     for line in part(mmrec, folder)])


if __name__ == "__main__":
    main()
