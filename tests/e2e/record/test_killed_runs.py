"""Whenever a probed or sampled program is killed, or its mmrec is, the recording opens. After the
program's death every call and all CPU time is accounted for; after mmrec's, none counts twice.
MMPROF_KILLS=200 makes it a long search."""

import os
import random
import shutil
import signal
import struct
import subprocess
import time

from harness import MMREC
from record.probes.probing import ProbeCase, build
from recorder.long_runs import LongRunCase

KILLS = int(os.environ.get("MMPROF_KILLS", 3))
MILLISECOND = 10**6
RING = ("--keep-last", "64K")
PERIODS = ("--every", "30ms", "--max-periods", "100000", *RING)


class KillCase(LongRunCase):
    def progress(self):
        return struct.unpack("2q", (self.folder / "progress").read_bytes())

    def kill_at_random(self, *options):
        """Yields after each kill whether mmrec lived, and the summary. Each third is mmrec's."""
        for number in range(KILLS):
            for name in "out", "out.old":
                shutil.rmtree(self.folder / name, ignore_errors=True)
            with subprocess.Popen([MMREC, "-o", "out", *options, "--", build("endless.c", "-O1"),
                                   "progress"], cwd=self.folder, stdout=subprocess.PIPE,
                                  stderr=subprocess.DEVNULL) as mmrec:
                program = int(mmrec.stdout.readline())
                try:
                    while self.progress()[0] < 2:
                        time.sleep(0.001)
                    spares_mmrec = number % 3 != 2
                    while not spares_mmrec and not self.has_costs():
                        time.sleep(0.01)
                    time.sleep(random.expovariate(10))
                    if not spares_mmrec:
                        mmrec.kill()
                        mmrec.wait()
                finally:
                    os.kill(program, signal.SIGKILL)
                mmrec.stdout.read()
            yield spares_mmrec, self.summary("out")

    def has_costs(self):
        return "p_tick" in self.mmprof("summarize", "out", status=None).stdout


class Probes(KillCase, ProbeCase):
    def check(self, *options):
        for has_lived, summary in self.kill_at_random("-f", "p_tick", *options):
            calls = sum(item["count"] for item in summary["items"])
            begun = self.progress()[0]
            self.assertLessEqual(calls, begun)
            if has_lived:
                # The program may have counted a call that it has yet to begin.
                self.assertGreaterEqual(calls + summary["lost"], begun - 1)
            self.assertLessEqual(sum(item["self"] for item in summary["items"]), summary["total"])
            if options == RING:
                path, = self.folder.glob("out/*.mm_profdata")
                held = self.mmprof("export", "-f", "chrome", path).stdout.count('"p_tick"')
                # A killed mmrec may have added a call up, and have yet to put it in the ring.
                self.assertAlmostEqual(held + summary.get("overwritten", 0), calls,
                                       delta=not has_lived)

    def test_with_every_event(self):
        self.check()

    def test_past_the_budget(self):
        self.check("--max-size", "64K")

    def test_in_a_flight_recorder(self):
        self.check(*RING)

    def test_between_periods(self):
        self.check(*PERIODS)


class Samples(KillCase):
    def check(self, *options):
        for has_lived, summary in self.kill_at_random("--no-probes", "--sample", "--rate", "10000",
                                                      *options):
            # The kernel goes on to spend time on the process's end.
            spent = self.progress()[1]
            self.assertLess(summary["total"], 1.1 * spent + 50 * MILLISECOND)
            if has_lived:
                self.assertGreater(summary["total"], 0.9 * spent - 5 * MILLISECOND)

    def test_with_every_sample(self):
        self.check()

    def test_past_the_budget(self):
        self.check("--max-size", "32K")

    def test_in_a_flight_recorder(self):
        self.check(*RING)

    def test_between_periods(self):
        self.check(*PERIODS)
