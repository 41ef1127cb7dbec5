"""Builds test programs, samples them, and reads the result as folded stacks.

No test may depend on the machine's load. mmrec and the command share a CPU, so that the scheduler
cannot run the command while it starves mmrec. A program waits wherever mmrec must see it, measures
its own work as the reference, and burns time by the kernel's ticks."""

import functools
import os
import random
import re
import select
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from harness import BUILD, MMREC
from record.probes import probing
from recording import PROGRAMS, Recording, RecorderCase

SOURCES = Path(__file__).parent / "programs"
OBJECTS = BUILD / "recorder/preload"
REFUSE = (PROGRAMS / "refuse", "perf_permission", "bpf", "--")
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
MILLISECOND = 1_000_000
PATIENCE = 120  # seconds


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


def sampled_share_of(stacks, *frames):
    """As share_of(), but among the samples: losses and system time do not count."""
    return share_of({stack: cost for stack, cost in stacks.items()
                     if stack[-1] not in ("[kernel]", "[not sampled]")}, *frames)


def read_states(pid):
    """The state of each of a process's threads, as ps shows it."""
    return {path.read_text().rpartition(") ")[2][0]
            for path in Path(f"/proc/{pid}/task").glob("*/stat")}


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
    shares_a_cpu = True

    def setUp(self):
        if self.sampler == "timers" and not (OBJECTS / "mmrec-timers.so").exists():
            self.skipTest("timers need glibc on x86-64 or aarch64")
        if self.sampler == "perf_event" and not has_perf_events():
            self.skipTest("this kernel refuses perf events to ordinary users")
        super().setUp()
        self.folder.chmod(0o777)
        cpus = sorted(os.sched_getaffinity(0))
        if self.shares_a_cpu:
            os.sched_setaffinity(0, {random.choice(cpus)})
            self.addCleanup(os.sched_setaffinity, 0, cpus)

    def mmrec_command(self):
        return unprivileged()

    def recorder(self):
        return (*(REFUSE if self.sampler == "timers" else ()), *self.mmrec_command())

    def sample(self, *command, options=(), mmrec=None, **keywords):
        self.keep(self.run_command(*(mmrec or self.recorder()), "-o", "out", *options, "--",
                                   *map(str, command), **keywords))

    def keep(self, output):
        """self.remarks is what mmrec said, but for what it wrote and for the losses that a busy
        machine can cause."""
        self.output = output
        self.remarks = re.sub(r"(?m)^mmrec: (wrote|probed|samples are being lost).*\n", "",
                              output.stderr)

    def sample_held(self, *command):
        """Samples a command that reads its input, which ends once mmrec has seen that wait."""
        process = self.launch(*command)
        self.await_cost("[wait read]")
        self.release(process)

    def sample_until_remark(self, *command, status=0, mmrec=None):
        """Likewise, but the input ends once mmrec has said something."""
        process = self.launch(*command, mmrec=mmrec)
        select.select([process.stderr], [], [], PATIENCE)
        self.release(process, status)

    def launch(self, *command, options=(), mmrec=None, **keywords):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return self.start(*(mmrec or self.recorder()), "-o", "out", *options, "--", *command,
                          **keywords)

    def release(self, process, status=0, text=""):
        self.keep(subprocess.CompletedProcess(process.args, status,
                                              *process.communicate(text, PATIENCE)))
        self.assertEqual(process.returncode, status, self.remarks)

    def await_condition(self, condition, pause=0.01):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertTrue(time.monotonic() < deadline, "the condition never held")
            time.sleep(pause)

    def await_cost(self, *frames, least=1):
        """Reads the profiles while mmrec writes them."""
        self.await_condition(
            lambda: cost_of(self.stacks("--wall", status=None), *frames) >= least, pause=0.2)

    def stall(self, process):
        process.send_signal(signal.SIGSTOP)
        self.await_condition(lambda: read_states(process.pid) == {"T"})

    def start(self, *command, **options):
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_sampling(self, *command, options=(), **keywords):
        """Starts mmrec on a program that prints "ready" and then reads a line."""
        process = self.launch(*command, options=options, **keywords)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def facts(self):
        every = [Metadata(path.read_bytes()).facts for path in self.files()]
        return [facts for facts in every if facts.get("costs") != "phases"]

    def gaps(self):
        return [facts["incomplete"] for facts in self.facts() if "incomplete" in facts]

    def lost_time(self, rate=250):
        """What the lost samples stood for, at most."""
        return sum(facts.get("lost", 0) for facts in self.facts()) * 1e9 / rate

    def stacks(self, *options, path="out", status=0):
        folded = self.mmprof("export", "--format", "folded", "--no-inline", *options, path,
                             status=status).stdout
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
