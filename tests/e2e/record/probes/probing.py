"""Builds the unmodified programs in programs/, records them, and shows the result as call trees."""

import functools
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from harness import BUILD, MMREC, SANITIZE, SOURCE
from recording import RecorderCase

SOURCES = Path(__file__).parent / "programs"
SCRATCH = tempfile.TemporaryDirectory(prefix="mmprof-probes-")
os.chmod(SCRATCH.name, 0o755)
WITH_MMREC = (f"-I{SOURCE}/recorder", f"-L{BUILD}/recorder", f"-Wl,-rpath,{BUILD}/recorder",
              "-lmmrec")
BUILDS = [(compiler, (level, *position)) for compiler, level, position in itertools.product(
    ("gcc", "clang"), ("-O0", "-O2"), (("-fpie", "-pie"), ("-fno-pie", "-no-pie")))]
if SANITIZE != "none":
    BUILDS = BUILDS[2:3]


def static_mmrec():
    """The flags that link libmmrec statically."""
    library = BUILD / "recorder/libmmrec.a"
    uring = ["-luring"] if b"io_uring_queue_init" in library.read_bytes() else []
    return (f"-I{SOURCE}/recorder", library, *uring)


def need(tool):
    if not shutil.which(tool):
        raise unittest.SkipTest(f"{tool} is not installed")
    return tool


@functools.cache
def build(source, *flags, compiler="gcc", name=None):
    """Compiles a program once for each set of flags, and returns its path."""
    if source.endswith(".cpp"):
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    program = Path(tempfile.mkdtemp(dir=SCRATCH.name), name or Path(source).stem)
    program.parent.chmod(0o755)
    libraries = [] if compiler == "rustc" else ["-pthread", "-ldl", "-D_GNU_SOURCE"]
    subprocess.run([need(compiler), SOURCES / source, "-o", program, *flags, *libraries],
                   check=True)
    return program


@functools.cache
def find_obstacle():
    """What mmrec says where it cannot probe, or None."""
    done = subprocess.run([MMREC, "-o", Path(SCRATCH.name, "trial"), "-f", "main", "--", "true"],
                          stderr=subprocess.PIPE, text=True)
    obstacles = ("lacks CAP_", "refuses BPF", "without the collector")
    return done.stderr.strip() if any(words in done.stderr for words in obstacles) else None


def has_collector():
    targets = json.loads((BUILD / "meson-info/intro-targets.json").read_text())
    return any(target["name"] == "mmrec_collector" for target in targets)


class ProbeCase(RecorderCase):
    def setUp(self):
        if find_obstacle():
            self.skipTest(find_obstacle())
        super().setUp()

    def probe(self, *arguments, **options):
        """Runs mmrec, keeps its output as self.done, and loads the profiles."""
        self.done = self.mmrec("-o", "out", *map(str, arguments), **options)
        return self.profiles()

    def profiles(self):
        return [self.load(path) for path in self.files()]

    def probe_one(self, *arguments, **options):
        profiles = self.probe(*arguments, **options)
        self.assertEqual(len(profiles), 1, self.done.stderr)
        return profiles[0]

    def probe_unharmed(self, options, *command):
        """The one profile of a command that behaves as it does without mmrec."""
        plain = self.run_command(*command, status=None)
        profile = self.probe_one(*options, "--", *command, status=plain.returncode)
        self.assertEqual(self.done.stdout, plain.stdout)
        self.assertEqual(profile.facts["lost"], 0)
        return profile

    def start(self, *command, **options):
        """Starts a command with pipes, and waits for its first line."""
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.first_line = process.stdout.readline()
        self.assertTrue(self.first_line)
        return process

    def ask(self, process, line="go"):
        process.stdin.write(line + "\n")
        process.stdin.flush()
        return process.stdout.readline()

    @staticmethod
    def counts(*profiles):
        return dict(Counter(event.text for profile in profiles for event in profile.events))
