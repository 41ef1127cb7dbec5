"""Measures the sampler beside `perf record --call-graph dwarf`: what it costs, how whole its stacks
are, how large its recordings, and how well its shares agree with perf's.

    sampler.py BUILD_DIR
"""

from __future__ import annotations

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from measure import (MIB, QUIETLY, Command, Run, build_folder, interleave, median_ratio, overlap,
                     print_table, ratio_cells, run_once, verdict)
from probes import REGEX_USER

ROUNDS = 11
# Both tools run as an ordinary user does, without the kernel's stacks.
ORDINARY = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
PERF = [*ORDINARY, "perf", "record", "-q", "--no-buildid", "-e", "cpu-clock:u", "-o", "perf.data"]
PERF_WITH_STACKS = [*PERF, "--call-graph", "dwarf", "--user-callchains"]

RUST = """
use std::collections::{BTreeMap, HashMap};
fn main() {
    let mut sorted: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for (i, word) in std::env::args().enumerate() {
        sorted.entry(word.to_lowercase()).or_default().push(i);
        *counts.entry(word).or_default() += 1;
    }
    let mut pairs: Vec<_> = counts.into_iter().collect();
    pairs.sort();
    println!("{:?} {:?}", sorted, pairs);
}
"""
LUA = """
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
for round = 1, 12 do
    fibonacci(29)
    local words = {}
    for i = 1, 100000 do words[i] = tostring(i * 7919 % 100003) end
    table.sort(words)
end
"""
PYTHON = """
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
for _ in range(40):
    fibonacci(27)
    sorted({str(i): i * i for i in range(100000)}.items())
"""
# Each round links and runs a new binary. The first round after the time is up fails, and ends it.
MAKEFILE = """
all: $(shell seq -f round-%g 10000)
round-%:
\t@test $$(date +%s) -lt $(UNTIL)
\t@gcc -O2 -g -D_GNU_SOURCE work.c -o $@ && ./$@ >/dev/null && rm $@
\t@g++ -O1 -c regex.cpp -o /dev/null
\t@clang++ -O1 -c regex.cpp -o /dev/null
"""
COMPILERS: dict[str, Command] = {
    "cc1plus": ["g++", "-O2", "-c", "regex.cpp"],
    "clang": ["clang++", "-O2", "-c", "regex.cpp"],
    "rustc": ["rustc", "-O", "words.rs"],
}


class Bench:
    """Runs in a scratch folder, which is the current one."""

    def __init__(self, build: Path) -> None:
        self.mmprof = build / "tools/mmprof/mmprof"
        self.mmrec: Command = [*ORDINARY, build / "tools/mmrec/mmrec", "-o", "out"]

    def record(self, command: Command) -> Run:
        return run_once([*QUIETLY, *self.mmrec, *command])

    def summarize(self, *options: str) -> Any:
        return json.loads(subprocess.check_output(
            [self.mmprof, "summarize", "--format", "json", *options, "out"],
            stderr=subprocess.DEVNULL))

    def measure_cost(self, name: str, command: Command) -> list[list[str]]:
        runs = interleave({"plain": partial(run_once, [*QUIETLY, *command]),
                           "mmrec": partial(self.record, command),
                           "perf": partial(run_once, [*QUIETLY, *PERF_WITH_STACKS, *command])},
                          ROUNDS)
        wall = {tool: [run.wall_seconds for run in each] for tool, each in runs.items()}
        cpu = {tool: [run.cpu_seconds for run in each] for tool, each in runs.items()}
        size = sum(path.stat().st_size for path in Path("out").iterdir())
        return [[f"{name}: wall time, x plain", *ratio_cells(wall["mmrec"], wall["plain"], 1.03),
                 f"{median_ratio(wall['perf'], wall['plain']):.2f}"],
                [f"{name}: CPU time, x plain", *ratio_cells(cpu["mmrec"], cpu["plain"], 1.10),
                 f"{median_ratio(cpu['perf'], cpu['plain']):.2f}"],
                [f"{name}: CPU time, x perf's", *ratio_cells(cpu["mmrec"], cpu["perf"], 1), ""],
                [f"{name}: size, % of perf's",
                 *ratio_cells([100 * size], [Path("perf.data").stat().st_size], 2), ""]]

    def time_from_exit_to_summary(self) -> float:
        """The shell's `date` marks the compiler's exit."""
        stamped: Command = ["sh", "-c", '"$@"; date +%s.%N >ended', "sh", *COMPILERS["clang"]]
        self.record(stamped)
        run_once([*QUIETLY, self.mmprof, "summarize", "out"])
        return time.time() - float(Path("ended").read_text())

    def measure_delays(self) -> list[list[str]]:
        times = interleave({"true": lambda: self.record(["true"]).wall_seconds,
                            "summary": self.time_from_exit_to_summary}, ROUNDS)
        return [[what, *ratio_cells(times[name], [0.001] * ROUNDS, target), ""]
                for name, what, target in (("true", "mmrec -- true, ms", 50),
                                           ("summary", "clang's exit to a summary, ms", 1000))]

    def measure_cut_stacks(self, name: str, command: Command) -> list[str]:
        def find_percent() -> float:
            self.record(command)
            summary = self.summarize()
            return float(100 * summary["cut_samples"] / summary["samples"])

        percents = interleave({name: find_percent}, 3)[name]
        return [f"{name}: cut stacks, %", *ratio_cells(percents, [1] * 3, 1), ""]

    def sample_ours(self, command: Command, *options: str) -> Counter[str]:
        self.record([*options, *command])
        shares: Counter[str] = Counter()
        for item in self.summarize("--no-inline")["items"]:
            if item["count"]:
                shares[simplify(item["label"])] += item["self"]
        return shares

    def measure_overlap(self, name: str, command: Command) -> list[str]:
        """Each is held against a run of perf at its own default rate, 4,000 Hz."""
        rounds = [(sample_perf(command, 4000), self.sample_ours(command), sample_perf(command, 499),
                   self.sample_ours(command, "--rate", "4000"), sample_perf(command, 4000))
                  for _ in range(3)]
        ours, theirs, ours_fast, theirs_fast = (
            statistics.median(overlap(runs[i], runs[0]) for runs in rounds) for i in range(1, 5))
        return [name, f"{ours:.0f}", f"{theirs:.0f}", verdict(min(85, theirs), ours),
                f"{ours_fast:.0f}", f"{theirs_fast:.0f}", verdict(min(85, theirs_fast), ours_fast)]

    def measure_memory(self, seconds: int) -> list[list[str]]:
        """The peak resident size of mmrec alone, after each half of a parallel build."""
        Path("Makefile").write_text(MAKEFILE)
        started, peaks = time.time(), [0.0, 0.0]
        with subprocess.Popen([*self.mmrec, "make", "-j", str(os.cpu_count()),
                               f"UNTIL={started + seconds:.0f}"],
                              stderr=subprocess.DEVNULL) as mmrec:
            while mmrec.poll() is None:
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{mmrec.pid}/status").read_text())
                if peak:
                    peaks[time.time() > started + seconds / 2] = int(peak[1]) * 1024 / MIB
                time.sleep(1)
        return [[f"memory after {part:.0f} s of a build, MiB", *ratio_cells([peak], [1], 200), ""]
                for part, peak in zip((seconds / 2, seconds), peaks)]


def simplify(name: str) -> str:
    """What two tools' names for a function have in common. All unnamed code is one row."""
    return "[unknown]" if "+0x" in name else re.sub(r"[<(.@ ].*", "", name)


def sample_perf(command: Command, rate: int) -> Counter[str]:
    run_once([*QUIETLY, *PERF, "-F", str(rate), *command])
    lines = subprocess.check_output(["perf", "script", "-F", "ip,sym"], text=True).splitlines()
    return Counter(simplify(line.split(maxsplit=1)[1]) for line in lines)


def installed(commands: dict[str, Command]) -> dict[str, Command]:
    for name, command in commands.items():
        if not shutil.which(command[0]):
            print(f"SKIPPED {name}: {command[0]} is not installed")
    return {name: command for name, command in commands.items() if shutil.which(command[0])}


def main() -> None:
    bench = Bench(build_folder())
    tests = Path(__file__).resolve().parents[1]
    with tempfile.TemporaryDirectory(prefix="mmprof-bench-") as scratch:
        os.chdir(scratch)
        if subprocess.run([*PERF, "true"], capture_output=True).returncode:
            print("Skipping the sampler's benchmarks: perf cannot record here.")
            return
        Path("regex.cpp").write_text(REGEX_USER)
        Path("words.rs").write_text(RUST)
        Path("numbers").write_text(" ".join(str(i * 7919 % 1000003) for i in range(4_000_000)))
        shutil.copy(tests / "e2e/shipping/work.c", ".")
        rows = bench.measure_cost("gzip", ["gzip", "-c", "numbers"])
        rows += bench.measure_cost("g++ -O2", COMPILERS["cc1plus"])
        rows += bench.measure_delays()
        rows += [bench.measure_cut_stacks(*each) for each in installed(COMPILERS).items()]
        rows += bench.measure_memory(int(os.environ.get("MMPROF_BUILD_SECONDS", 600)))
        print_table(["Sampler", "median", "range", "target", "", "perf"], rows)
        print()
        programs = installed({"Lua": ["lua5.4", "-e", LUA],
                              "Python": [sys.executable, "-c", PYTHON],
                              "clang": COMPILERS["clang"]})
        print_table(["Overlap with perf, %", "mmrec", "perf at 499 Hz", "",
                     "mmrec at 4,000 Hz", "perf again", ""],
                    [bench.measure_overlap(*each) for each in programs.items()])


if __name__ == "__main__":
    main()
