"""Builds the programs in programs/, and samples them with perf_event_open refused."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from harness import BUILD, MMREC
from probes import probing
from recording import PROGRAMS, Recording, RecorderCase

SOURCES = Path(__file__).parent / "programs"
OBJECTS = BUILD / "recorder/preload"
REFUSE = (PROGRAMS / "refuse", "perf_permission", "--")


def build(source, *flags, **options):
    return probing.build(str(SOURCES / source), "-O2", "-g", "-fno-optimize-sibling-calls",
                         "-Wl,-z,now", *flags, **options)


def mmrec_without_filter():
    """A filter rules out strict mode and set-user-ID programs. strace traces mmrec alone."""
    return (probing.need("strace"), "-o", "/dev/null", "-e", "inject=perf_event_open:error=EACCES",
            MMREC)


def cost_of(stacks, *frames):
    """The nanoseconds of the stacks that have these frames, in this order."""
    def holds(stack):
        rest = iter(stack)
        return all(frame in rest for frame in frames)
    return sum(cost for stack, cost in stacks.items() if holds(stack))


class Metadata(Recording):
    def decode(self, records):
        return []


class TimerCase(RecorderCase):
    def setUp(self):
        if not (OBJECTS / "mmrec-timers.so").exists():
            self.skipTest("timers need glibc on x86-64 or aarch64")
        super().setUp()

    def sample(self, *command, options=(), mmrec=(*REFUSE, MMREC), **keywords):
        """Runs mmrec. self.remarks is what it said, but for what it wrote."""
        self.output = self.run_command(*mmrec, "-o", "out", *options, "--",
                                       *map(str, command), **keywords)
        self.remarks = re.sub(r"(?m)^mmrec: wrote .*\n", "", self.output.stderr)

    def start_sampling(self, *command, **options):
        """Starts mmrec on a program that prints "ready" and then reads a line."""
        process = subprocess.Popen([*REFUSE, MMREC, "-o", "out", "--", *command], cwd=self.folder,
                                   text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def facts(self):
        return [Metadata(path.read_bytes()).facts for path in self.files()]

    def gaps(self):
        return [facts["incomplete"] for facts in self.facts() if "incomplete" in facts]

    def stacks(self, *options, path="out"):
        folded = self.mmprof("export", "--format", "folded", "--no-inline", *options, path).stdout
        stacks = Counter()
        for line in folded.splitlines():
            stack, cost = line.rsplit(" ", 1)
            stacks[tuple(stack.split(";"))] += int(cost)
        return stacks

    def check_sampled(self, *frames, options=()):
        stacks = self.stacks(*options)
        self.assertGreater(cost_of(stacks, *frames), 0, stacks)

    def check_no_gap(self):
        self.assertEqual((self.remarks, self.gaps()), ("", []))
        self.assertEqual({facts["sampler"] for facts in self.facts()}, {"timers"})

    def check_gap(self, pattern):
        self.assertRegex(self.remarks, pattern)
        self.assertRegex("\n".join(self.gaps()), pattern)
