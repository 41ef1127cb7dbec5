"""Builds the programs in programs/ with -finstrument-functions, and records them."""

import subprocess
import unittest
from collections import Counter
from pathlib import Path

from harness import BUILD, MMREC
from record.probes import probing
from recording import RecorderCase, outline
from scenarios.suite import Scenario

SOURCES = Path(__file__).parent / "programs"
OBJECTS = BUILD / "recorder/preload"
TOOLCHAINS = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")]

# What flow.c's shapes come to on every machine.
OUTER = "outer(inner(leaf) inner(leaf))"
SHAPES = f"main(shapes({f'with_alloca({OUTER}) ' * 3}aligned(aligned(aligned)) {OUTER}))"


def build_plain(source, *flags, **options):
    return probing.build(str(SOURCES / source), *flags, **options)


def build(source, *flags, **options):
    return build_plain(source, "-finstrument-functions", *flags, **options)


def flow():
    return build("flow.c", "-O2", compiler="gcc")


def build_scenario(name):
    return build(Scenario(name).source, "-O2")


def plugin(name, *flags):
    return build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", *flags, name=f"{name}.so")


def counts(recording):
    return Counter(recording.labels())


def outlines(recording):
    return [outline(recording, thread) for thread in recording.threads]


class HookCase(RecorderCase):
    def setUp(self):
        if not (OBJECTS / "mmrec-hooks.so").exists():
            raise unittest.SkipTest("the function hooks need glibc 2.35")
        super().setUp()

    def hook_all(self, *arguments, mmrec=(MMREC,), **options):
        """Runs mmrec and loads the profiles. self.remarks is what it said before its last line."""
        self.output = self.run_command(*mmrec, "-o", "out", *map(str, arguments), **options)
        self.remarks = "".join(self.output.stderr.splitlines(keepends=True)[:-1])
        return [self.load(path) for path in self.files()]

    def hook(self, *arguments, remark=None, lost=0, **options):
        """The same for a run with one profile, and no remark but the one given."""
        recording, = self.hook_all(*arguments, **options)
        self.assertRegex(self.remarks, remark or r"\A\Z")
        if lost is not None:
            self.assertEqual(recording.facts["lost"], lost)
        return recording

    def start_lingering(self, *arguments):
        """Starts mmrec on a program that waits for its input to end."""
        process = subprocess.Popen([MMREC, "-o", "out", *arguments], cwd=self.folder, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process
