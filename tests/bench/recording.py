"""What a scope costs beside uftrace and LTTng-UST, as a multiple of reading the clock twice in the
same round. Times are those of whole processes, and of the daemons that write for them.

    recording.py BUILD_DIR
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable, Mapping, NamedTuple, Sequence

from measure import (MIB, Run, build_folder, check_count, count_recorded, interleave, print_table,
                     ratio_cells, run_once, verdict)
from peers import start_peers

ROUNDS = 15
SLOW_ROUNDS = 5
SCOPES = 10**7
PEER_SCOPES = 2 * 10**6
EVENT_SIZE = 32


class Job(NamedTuple):
    """A run of scopes.c."""

    mode: str
    threads: int = 1
    scopes: int = SCOPES  # on each thread
    tool: str = "mmrec"
    times_each: bool = False
    setting: str = "MMREC_MAX_SIZE=none"

    def floor(self) -> Job:
        return Job("floor", self.threads, SCOPES // self.threads)

    def arguments(self, folder: str) -> list[str]:
        return [self.mode, str(self.threads), str(self.scopes), folder] + ["tail"] * self.times_each


class Row(NamedTuple):
    title: str
    job: Job
    wall_target: float | None = None
    cpu_target: float | None = None


Runner = Callable[[Job], Run]
Peer = Callable[[Sequence[str], int], Run]

SUMMED = "MMREC_MAX_SIZE=4K"
RING = "MMREC_KEEP_LAST=16M"

MODE_ROWS = [
    Row("scope", Job("scope"), 1.15, 1.25),
    Row("  added up", Job("scope", setting=SUMMED), 1.3),
    Row("  in the flight recorder", Job("scope", setting=RING), 1.4),
]
OWN_ROWS = [
    Row("floor: the clock read twice", Job("floor")),
    *MODE_ROWS,
    Row("  with a recent text", Job("text"), 1.5),
    Row("  with a new number", Job("number", 1, SCOPES // 2), 1.5),
    Row("    added up", Job("number", 1, SCOPES // 2, setting=SUMMED)),
    Row("    in the flight recorder", Job("number", 1, SCOPES // 2, setting=RING)),
    Row("  on 2 threads", Job("scope", 2), 1.3),
    Row("    added up", Job("scope", 2, setting=SUMMED)),
    Row("    in the flight recorder", Job("scope", 2, setting=RING)),
    Row("    only writing their bytes", Job("write", 2)),
    Row("  on 8 threads", Job("scope", 8, SCOPES // 4)),
    Row("count", Job("count")),
    Row("recording off", Job("off", 1, 10 * SCOPES), 0.04),
]


def run(build: Path, peers: Mapping[str, Peer], job: Job) -> Run:
    if job.tool in peers:
        return peers[job.tool](job.arguments(""), job.threads * job.scopes)
    with tempfile.TemporaryDirectory(dir=build) as folder:
        if job.mode == "write":
            return run_once(["dd", "if=/dev/zero", f"of={folder}/bytes", "bs=256K", "status=none",
                             "iflag=count_bytes", f"count={EVENT_SIZE * job.threads * job.scopes}"])
        name, _, value = job.setting.partition("=")
        result = run_once([build / "tests/bench/scopes", *job.arguments(folder)],
                          {**os.environ, name: value}, keeps_output=True)
        if job.mode in ("scope", "text", "number"):
            check_count(job.tool, count_recorded(build, Path(folder)), job.threads * job.scopes)
        return result


def run_rounds(runner: Runner, jobs: Sequence[Job], rounds: int) -> dict[Job, list[Run]]:
    results = interleave({str(job): partial(runner, job) for job in jobs}, rounds)
    return {job: results[str(job)] for job in jobs}


def compare_costs(runner: Runner, title: str, rows: Sequence[Row], rounds: int) -> None:
    jobs = [job for row in rows for job in (row.job.floor(), row.job)]
    results = run_rounds(runner, jobs, rounds)

    def wall(job: Job) -> list[float]:
        return [each.wall_seconds * 1e9 / job.scopes for each in results[job]]

    def cpu(job: Job) -> list[float]:
        return [each.cpu_seconds * 1e9 / job.scopes / job.threads for each in results[job]]

    print(f"\n{title} (medians of {rounds} rounds)")
    print_table(["", "wall, ns", "x floor", "range", "target", "", "CPU, ns", "x floor", "range",
                 "target", "", "peak MiB"], [
        [name, f"{statistics.median(wall(job)):.1f}",
         *ratio_cells(wall(job), wall(job.floor()), wall_target),
         f"{statistics.median(cpu(job)):.1f}", *ratio_cells(cpu(job), cpu(job.floor()), cpu_target),
         f"{max(each.peak_bytes for each in results[job]) / MIB:.0f}"]
        for name, job, wall_target, cpu_target in rows])


def median_of(runs: Sequence[Run], key: str) -> float:
    return statistics.median(float(json.loads(each.output)[key]) for each in runs)


def compare_tails(runner: Runner, peers: Sequence[str]) -> None:
    jobs = {"floor": Job("floor", scopes=PEER_SCOPES, times_each=True)}
    jobs["mmrec"] = jobs["floor"]._replace(mode="scope")
    jobs["mmrec, added up"] = jobs["mmrec"]._replace(setting=SUMMED)
    jobs["mmrec, flight recorder"] = jobs["mmrec"]._replace(setting=RING)
    jobs.update({peer: jobs["floor"]._replace(mode="peer", tool=peer) for peer in peers})
    results = run_rounds(runner, list(jobs.values()), SLOW_ROUNDS)
    print(f"\nThe slowest of {PEER_SCOPES:,} scopes (medians of {SLOW_ROUNDS} rounds)")
    print_table(["", "p99.99, us", "maximum, us"], [
        [name, *(f"{median_of(results[job], key) / 1000:.1f}" for key in ("p99.99", "maximum"))]
        for name, job in jobs.items()])


def measure_start(runner: Runner) -> None:
    job = Job("scope", scopes=1)
    milliseconds = median_of(run_rounds(runner, [job], ROUNDS)[job], "wall") / 1e6
    print(f"\nStart-up, one scope and close: {milliseconds:.1f} ms, "
          f"target 5 ms: {verdict(milliseconds, 5)}")


def compare_beside_a_busy_core(runner: Runner) -> None:
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as neighbour:
        try:
            compare_costs(runner, "The same with another core busy", MODE_ROWS, SLOW_ROUNDS)
        finally:
            neighbour.kill()


def measure_default_budget(build: Path) -> None:
    print("\nWith default settings")
    rows = []
    for scopes in 10 * SCOPES, 100 * SCOPES:
        with tempfile.TemporaryDirectory(dir=build) as folder:
            result = run_once([build / "tests/bench/scopes", "scope", "1", str(scopes), folder])
            check_count("mmrec", count_recorded(build, Path(folder)), scopes)
            size = sum(path.stat().st_size for path in Path(folder).iterdir())
        rows.append([f"{scopes:,}", f"{result.wall_seconds * 1e9 / scopes:.1f}",
                     f"{size / MIB:.0f}", f"{result.peak_bytes / MIB:.0f}"])
    print_table(["Scopes", "wall, ns", "on disk, MiB", "peak MiB"], rows)


def main() -> None:
    build = build_folder()
    with start_peers() as started:
        peers: dict[str, Peer] = {peer.name: peer.record for peer in started}
        runner = partial(run, build, peers)
        compare_costs(runner, "Empty scopes through the shared library", OWN_ROWS, ROUNDS)
        compare_beside_a_busy_core(runner)
        compare_costs(runner, f"{PEER_SCOPES:,} scopes, shared among the threads", [
            Row(f"{tool}, {threads} thread{'s' * (threads > 1)}",
                Job("peer" if tool in peers else "scope", threads, PEER_SCOPES // threads, tool))
            for threads in (1, 2, 8) for tool in ("mmrec", *peers)], SLOW_ROUNDS)
        compare_tails(runner, list(peers))
        compare_costs(runner, f"{10 * SCOPES:,} scopes",
                      [Row(row.title, row.job._replace(scopes=10 * SCOPES)) for row in MODE_ROWS],
                      SLOW_ROUNDS)
        measure_default_budget(build)
        measure_start(runner)


if __name__ == "__main__":
    main()
