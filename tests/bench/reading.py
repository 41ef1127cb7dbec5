"""Times mmprof on large, real rustc profiles, as multiples of md5sum on the same file.

usage: reading.py BUILD_DIR

The profiles come from compiling generated Rust source, and are kept under BUILD_DIR.
"""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from measure import MIB, build_folder, interleave, print_table, ratio_cells, run_once, verdict

SMALLEST_PROFILE = 100_000_000
ROUNDS = 7


class Workload(NamedTuple):
    name: str
    rustc_events: str
    modules: int  # A first guess at how much source gives a large enough profile.


class Verb(NamedTuple):
    arguments: tuple[str, ...]
    ratio_target: float | None = None
    has_memory_target: bool = False


WORKLOADS = (Workload("rustc", "default", 900), Workload("rustc-arguments", "default,args", 250))
VERBS = (
    Verb(("summarize",), 0.3, True),
    Verb(("flamegraph",), 0.8),
    Verb(("export", "--format", "folded"), 0.8),
    Verb(("export", "--format", "chrome"), 2),
    Verb(("dump",), 4),
    Verb(("callgraph",)),
    Verb(("export", "--format", "pprof")),
    Verb(("export", "--format", "firefox")),
)

MODULE = """
pub mod module_NUMBER {
    use std::collections::BTreeMap;

    #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Record { pub name: String, pub sizes: Vec<u32>, pub parent: Option<u64> }

    #[derive(Clone, Debug, PartialEq)]
    pub enum Change { Add(Record), Remove { name: String }, Clear }

    pub fn apply(changes: &[Change]) -> Vec<(String, u32)> {
        let mut records = BTreeMap::new();
        for change in changes {
            match change {
                Change::Add(record) => { records.insert(record.name.clone(), record.clone()); }
                Change::Remove { name } => { records.remove(name); }
                Change::Clear => records.clear(),
            }
        }
        records.into_iter()
            .filter(|(_, record)| record.parent != Some(NUMBER))
            .map(|(name, record)| (name, record.sizes.iter().sum()))
            .collect()
    }
}
"""


def compile_with_profile(folder: Path, events: str, modules: int) -> Path:
    source = folder / "generated.rs"
    source.write_text("".join(MODULE.replace("NUMBER", str(n)) for n in range(modules)))
    subprocess.run(["rustc", source, "--crate-name", "generated", "--crate-type=lib",
                    "--edition=2021", "--emit=metadata", "--out-dir", folder,
                    f"-Zself-profile={folder}", f"-Zself-profile-events={events}"],
                   env={**os.environ, "RUSTC_BOOTSTRAP": "1"}, check=True)
    return next(folder.glob("*.mm_profdata"))


def find_or_make_profile(folder: Path, workload: Workload) -> Path | None:
    kept = folder / f"{workload.name}.mm_profdata"
    modules = workload.modules
    while not kept.exists():
        if not shutil.which("rustc"):
            return None
        print(f"Compiling {modules} generated modules to make {kept.name}", flush=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            made = compile_with_profile(Path(scratch), workload.rustc_events, modules)
            size = made.stat().st_size
            if size >= SMALLEST_PROFILE:
                made.rename(kept)
            modules = int(modules * 1.1 * SMALLEST_PROFILE / size)
    return kept


def measure_profile(mmprof: Path, profile: Path) -> None:
    size = profile.stat().st_size
    jobs = {"md5sum": partial(run_once, ["md5sum", profile])}
    for verb in VERBS:
        jobs[" ".join(verb.arguments)] = partial(run_once, [mmprof, *verb.arguments, profile])
    results = interleave(jobs, ROUNDS)
    floors = [run.wall_seconds for run in results.pop("md5sum")]

    rows = []
    for verb, (name, runs) in zip(VERBS, results.items()):
        seconds = [run.wall_seconds for run in runs]
        peak = max(run.peak_bytes for run in runs) / MIB
        limit = 32 + size / 4 / MIB if verb.has_memory_target else None
        rows.append([name, f"{statistics.median(seconds) * 1000:.0f}",
                     *ratio_cells(seconds, floors, verb.ratio_target),
                     f"{peak:.0f}", f"{limit:.0f}" if limit else "", verdict(peak, limit)])
    print(f"\n{profile.name}: {size / 1e6:.0f} MB, md5sum takes "
          f"{statistics.median(floors) * 1000:.0f} ms (medians of {ROUNDS} rounds)")
    print_table(["mmprof", "ms", "x md5sum", "range", "target", "", "peak MiB", "target", ""],
                rows)


def main() -> None:
    build = build_folder()
    folder = build / "bench-profiles"
    folder.mkdir(exist_ok=True)
    for workload in WORKLOADS:
        profile = find_or_make_profile(folder, workload)
        if profile:
            measure_profile(build / "tools/mmprof/mmprof", profile)
        else:
            print(f"SKIPPED reading {workload.name}: rustc, which makes the profile, "
                  "is not on PATH")


if __name__ == "__main__":
    main()
