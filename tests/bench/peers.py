"""Runs scopes.c under uftrace and LTTng-UST, and checks that they kept every event."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator, Sequence

from measure import Run, check_count, run_once

SOURCE = Path(__file__).resolve().parents[2]
NOBODY = 65534

UFTRACE_SCOPE = 'void peer_scope(long number) { __asm__ volatile("" : : "r"(number)); }\n'

LTTNG_PROVIDER = """
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "provider.h"
#include <lttng/tracepoint.h>
LTTNG_UST_TRACEPOINT_EVENT(bench, begin, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
LTTNG_UST_TRACEPOINT_EVENT(bench, end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
#include <lttng/tracepoint-event.h>
"""
LTTNG_SCOPE = """
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "provider.h"
void peer_scope(long number)
{
    lttng_ust_tracepoint(bench, begin);
    lttng_ust_tracepoint(bench, end);
}
"""


def link_driver(folder: Path, scope: str, flags: Sequence[str], libraries: Sequence[str]) -> Path:
    """scopes.c with another tracer's scope, and without libmmrec."""
    (folder / "scope.c").write_text(scope)
    subprocess.run(["cc", "-O2", "-I.", *flags, "-c", "scope.c"], cwd=folder, check=True)
    subprocess.run(["cc", "-O2", "-DMMREC_DISABLE", f"-I{SOURCE}/recorder", "-pthread", "-o",
                    "scopes", SOURCE / "tests/bench/scopes.c", "scope.o", *libraries],
                   cwd=folder, check=True)
    return folder / "scopes"


def count_uftrace_calls(recording: Path) -> int:
    report = subprocess.check_output(["uftrace", "report", "-d", recording, "--no-pager",
                                      "--color=no", "-f", "call"], text=True)
    return sum(map(int, re.findall(r"^ *(\d+) ", report, re.MULTILINE)))


class Uftrace:
    """A function that is compiled with -pg."""

    name = "uftrace"
    needs = ("uftrace",)

    def __init__(self, folder: Path, _cleanups: contextlib.ExitStack) -> None:
        self.data = folder / "data"
        self.driver = link_driver(folder, UFTRACE_SCOPE, ["-pg"], [])

    def record(self, arguments: Sequence[str], scopes: int) -> Run:
        run = run_once(["uftrace", "record", "-d", self.data, "--no-libcall", "--no-event",
                        self.driver, *arguments], keeps_output=True)
        check_count(self.name, count_uftrace_calls(self.data), scopes)
        shutil.rmtree(self.data)
        return run


class Lttng:
    """Two tracepoints without fields, in a channel that blocks when it is full. The daemons are
    this object's own: they have a home of their own, no privileges and no network."""

    name = "LTTng-UST"
    needs = ("lttng", "lttng-sessiond", "babeltrace2")

    def __init__(self, folder: Path, cleanups: contextlib.ExitStack) -> None:
        (folder / "provider.h").write_text(LTTNG_PROVIDER)
        self.driver = link_driver(folder, LTTNG_SCOPE, [], ["-llttng-ust", "-ldl"])
        self.data = folder / "data"
        self.prefix = ["env", f"LTTNG_HOME={folder}", "LTTNG_UST_ALLOW_BLOCKING=1"]
        if os.geteuid() == 0:  # Root's daemon would be that of the whole system.
            os.chown(folder, NOBODY, NOBODY)
            self.prefix += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        self.daemon = subprocess.Popen([*self.prefix, "unshare", "--map-current-user", "--net",
                                        "lttng-sessiond", "--no-kernel", "--quiet"], cwd=folder)
        cleanups.callback(self.daemon.wait)
        cleanups.callback(self.daemon.terminate)
        while self.daemon.poll() is None and not (folder / ".lttng/lttng-sessiond.pid").exists():
            time.sleep(0.05)

    def control(self, *arguments: str) -> Run:
        return run_once([*self.prefix, "lttng", "--no-sessiond", "--quiet", *arguments])

    def measure_daemons(self) -> tuple[float, int]:
        """The CPU seconds and the peak bytes of the session daemon and its children."""
        children = " ".join(path.read_text() for path in
                            Path(f"/proc/{self.daemon.pid}/task").glob("*/children"))
        ticks = peak = 0
        for process in [str(self.daemon.pid), *children.split()]:
            fields = Path("/proc", process, "stat").read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12])
            status = Path("/proc", process, "status").read_text()
            peak = max(peak, int(status.partition("VmHWM:")[2].split()[0]) * 1024)
        return ticks / os.sysconf("SC_CLK_TCK"), peak

    def record(self, arguments: Sequence[str], scopes: int) -> Run:
        self.control("create", "bench", f"--output={self.data}")
        self.control("enable-channel", "--userspace", "--blocking-timeout=inf", "--subbuf-size=1M",
                     "--num-subbuf=8", "scopes")
        self.control("enable-event", "--userspace", "--channel=scopes", "bench:*")
        self.control("start")
        before, _ = self.measure_daemons()
        run = run_once([*self.prefix, self.driver, *arguments], keeps_output=True)
        self.control("stop")
        after, peak = self.measure_daemons()
        self.control("destroy")
        counts = subprocess.check_output(
            ["babeltrace2", self.data, "-c", "sink.utils.counter", "-p", "step=+0"], text=True)
        check_count(self.name, int(counts.split()[0]), 2 * scopes)
        shutil.rmtree(self.data)
        return run._replace(cpu_seconds=run.cpu_seconds + after - before,
                            peak_bytes=max(run.peak_bytes, peak))


@contextlib.contextmanager
def start_peers() -> Iterator[list[Uftrace | Lttng]]:
    """Those that are installed."""
    with contextlib.ExitStack() as cleanups:
        peers: list[Uftrace | Lttng] = []
        kinds: list[type[Uftrace] | type[Lttng]] = [Uftrace, Lttng]
        for kind in kinds:
            if all(map(shutil.which, kind.needs)):
                folder = cleanups.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))
                peers.append(kind(Path(folder), cleanups))
            else:
                print(f"SKIPPED {kind.name}: it needs {', '.join(kind.needs)} on PATH")
        yield peers
