#!/usr/bin/env python3
"""Times the page of ten million real rustc events in Chromium, saved and served.

usage: report.py BUILD_DIR

Opening is the time to the first frame with every part drawn, in a browser that is running. A step
halves the timeline's window, with one thread open, and lasts until the next frame. The events are
those of reading.py's profile, read as often as it takes.
"""

from __future__ import annotations

import json
import runpy
import shutil
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from measure import Command, build_folder, interleave, print_table, run_once, verdict
from reading import WORKLOADS, find_or_make_profile

EVENTS = 10**7
ROUNDS = 5
STEPS = 16
TARGETS = {"saved page, MB": 10.0, "saved: opening, s": 1.0, "saved: slowest step, ms": 50.0,
           "view: start and opening, s": 1.0, "view: slowest step, ms": 50.0}

NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
STEP = f"""(async () => {{
    await {NEXT_FRAME};
    const start = performance.now();
    document.getElementById("timeline").dispatchEvent(new KeyboardEvent("keydown", {{key: "+"}}));
    await {NEXT_FRAME};
    return performance.now() - start;
}})()"""


def open_page(browser: Any, address: str) -> float:
    started = time.perf_counter()
    browser.navigate(address + "#lanes=0.0")
    browser.evaluate(NEXT_FRAME)
    return time.perf_counter() - started


def zoom(browser: Any) -> tuple[float, float]:
    """The slowest step in ms, and the longest wait for its detail in s."""
    steps, waits = [], []
    for _ in range(STEPS):
        steps.append(browser.evaluate(STEP))
        started = time.perf_counter()
        browser.wait_for("!document.querySelector('[aria-busy=true]')")
        waits.append(time.perf_counter() - started)
    browser.navigate("about:blank")
    return max(steps), max(waits)


def measure_saved(browser: Any, mmprof: Path, inputs: Command, page: Path) -> dict[str, float]:
    return {"report: writing, s": run_once([mmprof, "report", "-o", page, *inputs]).wall_seconds,
            "saved page, MB": page.stat().st_size / 1e6,
            "saved: opening, s": open_page(browser, page.as_uri()),
            "saved: slowest step, ms": zoom(browser)[0]}


def measure_served(browser: Any, mmprof: Path, inputs: Command) -> dict[str, float]:
    started = time.perf_counter()
    with subprocess.Popen([mmprof, "view", "--no-open", *inputs], stdout=subprocess.PIPE,
                          text=True) as server:
        try:
            assert server.stdout
            open_page(browser, server.stdout.readline().strip())
            opening = time.perf_counter() - started
            step, wait = zoom(browser)
        finally:
            server.terminate()
    return {"view: start and opening, s": opening, "view: slowest step, ms": step,
            "view: longest wait for detail, s": wait}


def measure_page(browser: Any, mmprof: Path, profile: Path, scratch: Path) -> None:
    info = json.loads(subprocess.check_output([mmprof, "info", "--format", "json", profile]))
    events = info["profiles"][0]["events"]
    copies = -(-EVENTS // events)
    inputs = ["--merge", *[str(profile)] * copies]
    results = interleave({
        "saved": partial(measure_saved, browser, mmprof, inputs, scratch / "report.html"),
        "served": partial(measure_served, browser, mmprof, inputs),
    }, ROUNDS)
    medians = {name: statistics.median(run[name] for run in runs)
               for runs in results.values() for name in runs[0]}
    print(f"\nThe page of {copies * events:,} events (medians of {ROUNDS} rounds)")
    print_table(["report", "", "target", ""], [
        [name, f"{value:.2f}", f"{TARGETS.get(name, '')}", verdict(value, TARGETS.get(name))]
        for name, value in medians.items()])


def main() -> None:
    build = build_folder()
    folder = build / "bench-profiles"
    folder.mkdir(exist_ok=True)
    profile = shutil.which("chromium") and find_or_make_profile(folder, WORKLOADS[0])
    if not profile:
        print("SKIPPED report: it needs chromium and rustc on PATH")
        return
    browser = runpy.run_path(str(Path(__file__).parents[1] / "e2e/browser.py"))["Chromium"]()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            measure_page(browser, build / "tools/mmprof/mmprof", profile, Path(scratch))
    finally:
        browser.close()


if __name__ == "__main__":
    main()
