"""Measures what probing costs: start-up, each call beside bpftrace and uftrace,
and whole compiles under the probes that samples choose.

    probes.py BUILD_DIR
"""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Callable

from measure import (MIB, QUIETLY, Command, Run, build_folder, check_count, count_recorded,
                     interleave, median_ratio, overlap, print_table, ratio_cells, run_once, verdict)
from peers import count_uftrace_calls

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


def nanoseconds_per_call(result: Run) -> float:
    return float(result.output.split("per call ")[1].split()[0])


def compile_c(folder: Path, name: str, text: str) -> Path:
    (folder / f"{name}.c").write_text(text)
    run(["cc", f"-DCALLS={CALLS}", folder / f"{name}.c", "-o", folder / name])
    return folder / name


def row(what: str, value: float, target: float) -> list[str]:
    return [what, f"{value:.2f}", f"{target:.2f}", verdict(value, target)]


def measure_start(mmrec: Command, folder: Path) -> list[list[str]]:
    names = [f"probed_{number}" for number in range(FUNCTIONS)]
    program = compile_c(folder, "many", "".join(f"void {name}(void) {{}}\n" for name in names)
                        + "int main(void) {" + "".join(f"{name}();" for name in names) + "}")
    job = partial(seconds, [*mmrec, "-f", "probed_*", "--", program])
    median = statistics.median(interleave({"mmrec": job}, ROUNDS)["mmrec"])
    return [row(f"start-up and tear-down, {FUNCTIONS} functions", median, 1)]


def measure_calls(build: Path, mmrec: Command, folder: Path) -> None:
    program, trace = compile_c(folder, "caller", CALLER), folder / "trace"

    def bpftrace(on_entry: str, on_return: str) -> Command:
        return [*QUIETLY, "env", "BPFTRACE_PERF_RB_PAGES=4096", "bpftrace", "-o", trace,
                "-c", program, "-e", f"uprobe:{program}:callee {{ {on_entry}; }} "
                f"uretprobe:{program}:callee {{ {on_return}; }}"]

    def checked(name: str, command: Command, count: Callable[[], int]) -> Run:
        result = run_once(command, keeps_output=True)
        check_count(name, count(), CALLS)
        return result

    count_ours = partial(count_recorded, build, folder / "out")
    tools: dict[str, tuple[Command, Callable[[], int]]] = {
        "mmrec": ([*QUIETLY, *mmrec, "-f", "callee", "--", program], count_ours),
        "mmrec --uretprobes":
            ([*QUIETLY, *mmrec, "--uretprobes", "-f", "callee", "--", program], count_ours),
        # bpftrace can report every event, as mmrec does, or only keep a sum in the kernel.
        "bpftrace printing": (
            bpftrace('printf("in %d %llu\\n", tid, nsecs)', 'printf("out %d %llu\\n", tid, nsecs)'),
            lambda: min(map(trace.read_text().count, ("in ", "out ")))),
        "bpftrace summing": (
            bpftrace("@start[tid] = nsecs", "@total = stats(nsecs - @start[tid])"),
            lambda: int(trace.read_text().split("count ")[1].split(",")[0])),
        # It rewrites the function's first instructions, so that a call takes no trap.
        "uftrace patching": (["uftrace", "record", "-d", folder / "uftrace", "--no-libcall",
                              "--no-event", "-P", "^callee$", program],
                             lambda: count_uftrace_calls(folder / "uftrace")),
    }
    for peer in ("bpftrace", "uftrace"):
        if not shutil.which(peer):
            print(f"SKIPPED {peer}: it is not installed")
            tools = {name: tool for name, tool in tools.items() if not name.startswith(peer)}
    runs = interleave({name: partial(checked, name, *tool) for name, tool in tools.items()}, ROUNDS)
    costs = {name: list(map(nanoseconds_per_call, results)) for name, results in runs.items()}
    print(f"\n{CALLS:,} calls in an unmodified program (medians of {ROUNDS} rounds)")
    print_table(["", "ns a call", "peak MiB", "mmrec / this", "range"], [
        [name, f"{statistics.median(costs[name]):.0f}",
         f"{max(result.peak_bytes for result in runs[name]) / MIB:.0f}",
         *ratio_cells(costs["mmrec"], costs[name])[:2]] for name in tools])


def measure_phases(build: Path, mmrec: Command, folder: Path) -> None:
    """The default under root, beside a plain run and one with samples alone."""
    def self_costs(*options: str) -> Counter[str]:
        run([*mmrec, *options, "--", *command])
        summary = run([build / "tools/mmprof/mmprof", "summarize", "-f", "json", folder / "out"])
        items = json.loads(summary.stdout)["items"]
        return Counter({item["label"]: item["self"] for item in items})

    source = folder / "regex.cpp"
    source.write_text(REGEX_USER)
    (folder / "Makefile").write_text("all: 1 2 3 4\n1 2 3 4:\n\tg++ -c regex.cpp -o /dev/null\n")
    commands: dict[str, Command] = {
        "g++ -O2": ["g++", "-O2", "-c", source, "-o", "/dev/null"],
        "clang -O2": ["clang++", "-O2", "-c", source, "-o", "/dev/null"],
        "make -j2": ["make", "-j2", "-C", folder],
    }
    alone = ("--no-probes", "--sample")
    rows = []
    for name, command in commands.items():
        times = interleave({"plain": partial(seconds, command),
                            "probed": partial(seconds, [*mmrec, "--", *command]),
                            "sampled": partial(seconds, [*mmrec, *alone, "--", *command])}, 5)
        first, second, probed = self_costs(*alone), self_costs(*alone), self_costs()
        rows.append([name, *ratio_cells(times["probed"], times["plain"], 1.15),
                     f"{median_ratio(times['sampled'], times['plain']):.2f}",
                     f"{overlap(probed, first):.0f}", f"{overlap(second, first):.0f}"])
    print_table(["Samples and phases", "x plain", "range", "target", "", "samples alone",
                 "overlap with those, %", "of two such"], rows)


def main() -> None:
    build = build_folder()
    with tempfile.TemporaryDirectory(prefix="mmprof-bench-") as scratch:
        folder = Path(scratch)
        mmrec: Command = [build / "tools/mmrec/mmrec", "-o", folder / "out"]
        trial = subprocess.run([*mmrec, "-f", "main", "true"], capture_output=True, text=True)
        if "cannot probe" in trial.stderr:
            print(f"Skipping the probes' benchmarks. {trial.stderr.strip()}")
            return
        measure_calls(build, mmrec, folder)
        print()
        print_table(["Probes", "s", "target", ""], measure_start(mmrec, folder))
        print()
        measure_phases(build, mmrec, folder)


if __name__ == "__main__":
    main()
