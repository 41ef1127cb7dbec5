"""What the Rust crate's macros cost beside C's, with the same shared libmmrec and with the static
one that the crate builds by default.

    rust.py BUILD_DIR
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from measure import (Run, build_folder, check_count, count_recorded, interleave, print_table,
                     ratio_cells, run_once)

CRATE = Path(__file__).resolve().parents[2] / "recorder/rust"
ROUNDS = 15
TARGET = 1.1
MODES = {"scope": 10**7, "text": 10**7, "number": 5 * 10**6, "count": 10**8, "off": 10**9}


def compile_bench(build: Path, *features: str) -> Path:
    """The features differ in the name of the executable, so they can share a folder."""
    libraries = build / "rust/pkgconfig"
    libraries.mkdir(parents=True, exist_ok=True)
    (libraries / "mmrec.pc").write_text(
        f"libdir={build.resolve()}/recorder\nName: mmrec\nDescription:\nVersion: 0\n")
    said = subprocess.run(
        ["cargo", "bench", "--no-run", "--offline", "--quiet", "--message-format=json",
         "--bench=scopes", f"--features={','.join(features)}",
         f"--manifest-path={CRATE}/Cargo.toml", f"--target-dir={build}/rust"],
        env={**os.environ, "PKG_CONFIG_PATH": str(libraries.resolve())},
        stdout=subprocess.PIPE, check=True).stdout
    paths = (json.loads(line).get("executable") for line in said.splitlines())
    return Path(next(path for path in paths if path))


def run(build: Path, program: Path, mode: str) -> Run:
    with tempfile.TemporaryDirectory(dir=build) as folder:
        result = run_once([program, mode, "1", str(MODES[mode]), folder],
                          env={"LD_LIBRARY_PATH": str(build / "recorder")})
        if mode in ("scope", "text", "number"):
            check_count(str(program), count_recorded(build, Path(folder)), MODES[mode])
        return result


def main() -> None:
    build = build_folder()
    programs = {"C": build / "tests/bench/scopes", "shared": compile_bench(build, "system"),
                "static": compile_bench(build)}
    rows = []
    for mode, count in MODES.items():
        runs = interleave({name: partial(run, build, program, mode)
                           for name, program in programs.items()}, ROUNDS)
        times = {name: [each.wall_seconds * 1e9 / count for each in runs[name]] for name in runs}
        target = TARGET if mode == "scope" else None
        rows.append([mode, f"{statistics.median(times['C']):.1f}",
                     *ratio_cells(times["shared"], times["C"], target),
                     *ratio_cells(times["static"], times["C"], target)])
    print(f"\nRust beside C, in wall time (medians of {ROUNDS} rounds)")
    print_table(["", "C, ns", "shared, x C", "range", "target", "",
                 "static, x C", "range", "target", ""], rows)


if __name__ == "__main__":
    main()
