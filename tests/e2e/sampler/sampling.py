"""Builds test programs, samples them, and reads the result as folded stacks."""

import functools
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from harness import BUILD, MMREC
from probes import probing
from recording import PROGRAMS, Recording, RecorderCase

SOURCES = Path(__file__).parent / "programs"
OBJECTS = BUILD / "recorder/preload"
REFUSE = (PROGRAMS / "refuse", "perf_permission", "--")
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
MILLISECOND = 1_000_000


def build(source, *flags, **options):
    """`source` is a path, or a name in programs/."""
    return probing.build(str(SOURCES / source), "-O2", "-g", "-fno-optimize-sibling-calls",
                         "-Wl,-z,now", *flags, **options)


def work(*flags, **options):
    return build("work.c", *flags, **options)


def cost_of(stacks, *frames):
    """The nanoseconds of the stacks that have these frames, in this order."""
    def holds(stack):
        rest = iter(stack)
        return all(frame in rest for frame in frames)
    return sum(cost for stack, cost in stacks.items() if holds(stack))


def share_of(stacks, *frames):
    return cost_of(stacks, *frames) / sum(stacks.values())


@functools.cache
def mmrec_for_anyone():
    """A copy of mmrec and its preloaded objects, wherever the build folder may be."""
    folder = Path(probing.SCRATCH.name, "mmrec")
    (folder / "tools/mmrec").mkdir(parents=True)
    if OBJECTS.exists():
        shutil.copytree(OBJECTS, folder / "recorder/preload", symlinks=True,
                        ignore=shutil.ignore_patterns("*.p"))
    return shutil.copy(MMREC, folder / "tools/mmrec")


def unprivileged():
    """The command line of an mmrec without privileges."""
    return (*NOBODY, mmrec_for_anyone()) if os.geteuid() == 0 else (MMREC,)


class Metadata(Recording):
    def decode(self, records):
        return []


@functools.cache
def has_perf_events():
    folder = Path(probing.SCRATCH.name, "sampler-trial")
    folder.mkdir(mode=0o777)
    folder.chmod(0o777)
    subprocess.run([*unprivileged(), "-o", folder / "out", "true"], stderr=subprocess.DEVNULL)
    return any(Metadata(path.read_bytes()).facts["sampler"] == "perf_event"
               for path in folder.glob("out/*.mm_profdata"))


class SamplingCase(RecorderCase):
    """Samples without privileges. A subclass sets `sampler` to the one that it expects."""

    sampler = "perf_event"

    def setUp(self):
        if self.sampler == "timers" and not (OBJECTS / "mmrec-timers.so").exists():
            self.skipTest("timers need glibc on x86-64 or aarch64")
        if self.sampler == "perf_event" and not has_perf_events():
            self.skipTest("this kernel refuses perf events to ordinary users")
        super().setUp()
        self.folder.chmod(0o777)

    def mmrec_command(self):
        return unprivileged()

    def recorder(self):
        return (*(REFUSE if self.sampler == "timers" else ()), *self.mmrec_command())

    def sample(self, *command, options=(), mmrec=None, **keywords):
        """Runs mmrec. self.remarks is what it said, but for what it wrote and for the losses that
        a busy machine can cause."""
        self.output = self.run_command(*(mmrec or self.recorder()), "-o", "out", *options, "--",
                                       *map(str, command), **keywords)
        self.remarks = re.sub(r"(?m)^mmrec: (wrote|samples are being lost).*\n", "",
                              self.output.stderr)

    def start(self, *command, **options):
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_sampling(self, *command, options=(), **keywords):
        """Starts mmrec on a program that prints "ready" and then reads a line."""
        process = self.start(*self.recorder(), "-o", "out", *options, "--", *command, **keywords)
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

    def self_costs(self, *options, path="out"):
        return {item["label"]: item["self"] for item in self.summary(*options, path)["items"]}

    def check_sampled(self, *frames, options=()):
        stacks = self.stacks(*options)
        self.assertGreater(cost_of(stacks, *frames), 0, stacks)

    def check_no_gap(self):
        self.assertEqual((self.remarks, self.gaps()), ("", []))
        self.assertEqual({facts["sampler"] for facts in self.facts()}, {self.sampler})

    def check_gap(self, pattern):
        self.assertRegex(self.remarks, pattern)
        self.assertRegex("\n".join(self.gaps()), pattern)
