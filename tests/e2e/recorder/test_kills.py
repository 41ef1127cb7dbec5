"""Whenever a bounded recording is killed, it opens, and every scope is accounted for."""

import os
import random
import shutil
import signal
import struct
import subprocess
import time

from harness import MMREC
from recorder.long_runs import LongRunCase, is_large

KILLS = 200 if is_large else 12
THREADS = 2


class Kills(LongRunCase):
    def kill_at_random(self, prefix=(), env=None):
        """Yields the range in which the number of emitted scopes lies, after each kill."""
        for _ in range(KILLS):
            for name in "out", "out.old":
                shutil.rmtree(self.folder / name, ignore_errors=True)
            process = self.start_program("long_runs", "endless", "begun", THREADS, prefix=prefix,
                                         env=env, stderr=subprocess.DEVNULL)
            victim = int(process.first_line)
            while not self.begun():
                time.sleep(0.001)
            time.sleep(random.expovariate(100))
            os.kill(victim, signal.SIGKILL)
            process.wait()
            # Each thread may have counted a scope that it has yet to begin.
            yield range(self.begun() - THREADS, self.begun() + 1)

    def begun(self):
        return sum(struct.unpack("512q", (self.folder / "begun").read_bytes()))

    def assert_summed(self, emitted):
        summary = self.summary("out")
        self.assertIn(sum(item["count"] for item in summary["items"]) + summary["lost"], emitted)
        self.assertLessEqual(sum(item["self"] for item in summary["items"]), summary["total"])

    def assert_held(self, emitted):
        info, = self.infos()
        self.assertIn(info["intervals"] + info.get("overwritten", 0) + info["lost"], emitted)

    def test_past_the_budget(self):
        for emitted in self.kill_at_random(env={"MMREC_MAX_SIZE": "512K"}):
            self.assert_summed(emitted)

    def test_in_a_flight_recorder(self):
        for emitted in self.kill_at_random(env={"MMREC_KEEP_LAST": "128K"}):
            self.assert_summed(emitted)
            self.assert_held(emitted)

    def test_in_a_flight_recorder_under_mmrec(self):
        for emitted in self.kill_at_random([MMREC, "-o", "out", "--keep-last", "128K", "--"]):
            self.assert_summed(emitted)
            self.assert_held(emitted)

    def test_between_periods(self):
        options = ["--every", "10ms", "--max-periods", "100000", "--keep-last", "64K"]
        for emitted in self.kill_at_random([MMREC, "-o", "out", *options, "--"]):
            self.assert_summed(emitted)
