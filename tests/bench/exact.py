"""Times `mmrec --counter exact` against native runs, with and without stacks, and against
Valgrind's instruction counters.

    exact.py BUILD_DIR
"""

from __future__ import annotations

import functools
import random
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from measure import (MIB, QUIETLY, Command, build_folder, interleave, median_ratio, print_table,
                     ratio_cells, run_once, verdict)

ROUNDS = 3
MOST_START_UP = 0.030

PYTHON_LOOP = "total = 0\nfor i in range(10_000_000):\n    total += i * i % 7\n"

LUA = """
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local function sieve(n)
  local is_prime, count = {}, 0
  for i = 2, n do is_prime[i] = true end
  for i = 2, n do
    if is_prime[i] then
      count = count + 1
      for j = i * i, n, i do is_prime[j] = false end
    end
  end
  return count
end
local words = {}
for i = 1, 300000 do words[i] = tostring(i * 7919 % 10007) end
table.sort(words)
print(fib(33), sieve(5000000), #table.concat(words, " "))
"""

CPP = """
#include <iostream>
#include <map>
#include <regex>
int main(int, char **words) {
    std::regex pattern(words[1]);
    std::map<std::string, int> counts;
    std::smatch match;
    for (std::string line; std::getline(std::cin, line);)
        if (std::regex_search(line, match, pattern)) counts[match[0]]++;
    for (auto &count : counts) std::cout << count.first << count.second;
}
"""

RUST = "use std::collections::*;\n" + "".join(f"""
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key{i}(u32, String, [u8; {i}]);
pub fn show{i}(mut keys: Vec<Key{i}>) -> String {{
    let set: HashSet<_> = keys.iter().cloned().collect();
    keys.sort();
    let map: BTreeMap<_, _> = keys.into_iter().zip(0..).collect();
    format!("{{map:?}}{{set:?}}")
}}
""" for i in range(1, 6))


class Work(NamedTuple):
    name: str
    command: Command
    target: float


def write_text(path: Path) -> None:
    """Words of uneven frequency, which gzip has to search for as it does in prose."""
    generator = random.Random(1)
    words = ["".join(generator.choices("etaoinshrdlu", k=generator.randint(2, 9)))
             for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    path.write_text(" ".join(generator.choices(words, weights, k=1_500_000)))


def list_work(folder: Path) -> list[Work]:
    write_text(folder / "text")
    (folder / "count.cpp").write_text(CPP)
    (folder / "keys.rs").write_text(RUST)
    work = [
        Work("gzip -9", ["gzip", "-9", "-c", folder / "text"], 1.5),
        Work("xz -T2", ["xz", "-T2", "-3", "--block-size=1M", "-c", folder / "text"], 1.5),
        Work("Python loop", ["/usr/bin/python3", "-I", "-S", "-c", PYTHON_LOOP], 2),
        Work("Lua", ["lua5.4", "-e", LUA], 2),
        Work("g++ -O2", ["g++", "-O2", "-c", "-o", folder / "count.o", folder / "count.cpp"], 2.5),
    ]
    if shutil.which("rustc"):  # The compiler itself, and not rustup's proxy.
        root = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
        work.append(Work("rustc -O", [f"{root}/bin/rustc", "-O", "-Ccodegen-units=1",
                                      "--crate-type=lib", "--out-dir", folder, folder / "keys.rs"],
                         2.5))
    return [one for one in work if shutil.which(one.command[0])]


def time_peer(tool: str, work: Work, native_seconds: float, folder: Path) -> str:
    """One run is enough, as a peer takes many times as long."""
    if not shutil.which("valgrind"):
        return ""
    run = run_once([*QUIETLY, "valgrind", f"--tool={tool}", "--cache-sim=no",
                    "--trace-children=yes", f"--{tool}-out-file={folder}/{tool}.%p", *work.command])
    return f"{run.wall_seconds / native_seconds:.1f}"


def compare(work: Work, mmrec: Path, folder: Path) -> list[str]:
    prefixes: dict[str, Command] = {
        "native": [],
        "exact": [mmrec, "--counter", "exact", "-o", folder / "run", "--"],
        "flat": [mmrec, "--counter", "exact", "--no-stacks", "-o", folder / "flat", "--"],
    }
    runs = interleave({way: functools.partial(run_once, [*QUIETLY, *prefix, *work.command])
                       for way, prefix in prefixes.items()}, ROUNDS)
    seconds = {way: [run.wall_seconds for run in results] for way, results in runs.items()}
    peaks = {way: max(run.peak_bytes for run in results) for way, results in runs.items()}
    native = statistics.median(seconds["native"])
    size = sum(path.stat().st_size for path in (folder / "run").iterdir())
    return [work.name, f"{native:.2f}",
            *ratio_cells(seconds["exact"], seconds["native"], work.target),
            f"{median_ratio(seconds['flat'], seconds['native']):.2f}",
            f"{(peaks['exact'] - peaks['native']) / MIB:.0f}", f"{size / 1e6:.2f}",
            *(time_peer(tool, work, native, folder) for tool in ("cachegrind", "callgrind"))]


def time_start_up(mmrec: Path, folder: Path) -> None:
    counted: Command = [*QUIETLY, mmrec, "--counter", "exact", "-o", folder / "run", "--", "true"]
    runs = interleave({"native": lambda: run_once([*QUIETLY, "true"]),
                       "exact": lambda: run_once(counted)}, 15)
    more = statistics.median(exact.wall_seconds - native.wall_seconds
                             for native, exact in zip(runs["native"], runs["exact"]))
    print(f"true: {1000 * more:.0f} ms more; target {1000 * MOST_START_UP:.0f} ms:",
          verdict(more, MOST_START_UP))


def main() -> None:
    build = build_folder()
    mmrec = build / "tools/mmrec/mmrec"
    if not (build / "counters/translator/mmrec-exact").exists():
        print("exact: skipped, as this build has no exact counter")
        return
    with tempfile.TemporaryDirectory(prefix="mmprof-bench-") as scratch:
        folder = Path(scratch)
        time_start_up(mmrec, folder)
        print_table(["Exact counter", "native, s", "x native", "range", "target", "", "--no-stacks",
                     "more MiB", "file, MB", "cachegrind", "callgrind"],
                    [compare(work, mmrec, folder) for work in list_work(folder)])


if __name__ == "__main__":
    main()
