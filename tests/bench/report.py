#!/usr/bin/env python3
"""Times writing the HTML report of ten million real rustc events, and opening it in Chromium.

usage: report.py BUILD_DIR

Opening is the time from starting the browser to a picture of the page, less the same for an empty
page. The events are those of reading.py's profile, read as often as it takes.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from measure import build_folder, Run, interleave, print_table, run_once, verdict
from reading import WORKLOADS, find_or_make_profile

EVENTS = 10**7
OPENING_TARGET_SECONDS = 2.0
ROUNDS = 5


def open_page(page: Path) -> Run:
    options = ["--headless", "--disable-gpu", "--no-first-run", "--window-size=1400,1000",
               "--disable-background-networking", "--disable-component-update",
               "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
               f"--user-data-dir={page.parent / 'browser'}", f"--screenshot={page}.png"]
    if os.geteuid() == 0:
        options.append("--no-sandbox")
    return run_once(["sh", "-c", 'exec chromium "$@" 2>/dev/null', "sh", *options, page.as_uri()])


def measure_report(mmprof: Path, profile: Path, scratch: Path) -> None:
    info = json.loads(subprocess.check_output([mmprof, "info", "--format", "json", profile]))
    events = info["profiles"][0]["events"]
    copies = -(-EVENTS // events)
    page, empty = scratch / "report.html", scratch / "empty.html"
    empty.write_text("<!DOCTYPE html><p>empty")
    results = interleave({
        "write": partial(run_once, [mmprof, "report", "--merge", "-o", page, *[profile] * copies]),
        "open": partial(open_page, page),
        "empty": partial(open_page, empty),
    }, ROUNDS)
    seconds = {name: statistics.median(run.wall_seconds for run in runs)
               for name, runs in results.items()}
    opening = seconds["open"] - seconds["empty"]
    print(f"\nA report of {copies * events:,} events has {page.stat().st_size / 1e3:.0f} kB "
          f"(medians of {ROUNDS} rounds)")
    print_table(["report", "s", "target", ""], [
        ["writing", f"{seconds['write']:.2f}", "", ""],
        ["opening", f"{opening:.2f}", str(OPENING_TARGET_SECONDS),
         verdict(opening, OPENING_TARGET_SECONDS)],
        ["starting the browser", f"{seconds['empty']:.2f}", "", ""],
    ])


def main() -> None:
    build = build_folder()
    folder = build / "bench-profiles"
    folder.mkdir(exist_ok=True)
    profile = shutil.which("chromium") and find_or_make_profile(folder, WORKLOADS[0])
    if not profile:
        print("SKIPPED report: it needs chromium and rustc on PATH")
        return
    with tempfile.TemporaryDirectory() as scratch:
        measure_report(build / "tools/mmprof/mmprof", profile, Path(scratch))


if __name__ == "__main__":
    main()
