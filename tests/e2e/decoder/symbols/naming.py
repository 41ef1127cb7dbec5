"""Builds small binaries, and asks mmprof what it calls chosen addresses."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from decoder.perf.perf_files import PerfFile
from harness import Case

PROGRAMS = Path(__file__).resolve().parent / "programs"
BASE = 0x7F0000000000
PAGE = 4096


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Binary:
    """What binutils say about an ELF file."""

    def __init__(self, path):
        self.path = path
        listing = output_of("readelf", "--wide", "--segments", "--notes", "--symbols", path)
        self.symbols = {name: (int(address, 16), int(size, 0)) for address, size, name in
                        re.findall(r": (\w+) +(\w+) I?FUNC .* \d+ ([^\s@]+)", listing)}
        offset, address, size = (int(number, 16) for number in re.search(
            r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", listing).groups())
        lead = address % PAGE
        self.code = address - lead, -(-(lead + size) // PAGE) * PAGE, offset - lead
        found = re.search(r"Build ID: (\w+)", listing)
        self.build_id = found and bytes.fromhex(found[1])

    def at(self, symbol, base=BASE):
        return base + self.symbols[symbol][0]


class Questions(PerfFile):
    """Each sample weighs another power of two, so a function's weight tells which are its own."""

    def __init__(self, *events, **options):
        super().__init__(*events, **options)
        self.expected = []

    def load(self, pid, binary, base=BASE, path=None, **options):
        start, size, offset = binary.code
        self.mmap(pid, base + start, size, path or binary.path, offset, **options)

    def expect(self, pid, address, name, in_kernel=False, **when):
        self.sample(pid, period=1 << len(self.expected), **when,
                    **{"kernel" if in_kernel else "user": [address]})
        self.expected.append(name + "_[k]" * (in_kernel and not name.startswith("[")))


class NamingCase(Case):
    def setUp(self):
        super().setUp()
        self.env = {"HOME": str(self.folder), "PERF_BUILDID_DIR": ""}

    def require(self, *programs):
        for program in programs:
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")

    def build(self, name, source, *flags, compiler="cc", language="c"):
        self.run_command(compiler, "-x", language, "-", "-o", name, "-nostdlib", "-Wl,--build-id",
                         *(flags or ["-shared"]), input=source)
        return Binary(self.folder / name)

    def library(self, name, *flags, **sizes):
        """Functions of the given sizes, one after the other."""
        source = "".join(f".globl {symbol}\n.type {symbol}, %function\n{symbol}: .skip {size}\n"
                         f".size {symbol}, {size}\n" for symbol, size in sizes.items())
        return self.build(name, source, *flags, language="assembler")

    def cache(self, build_id, kind):
        """The path of a file in perf's cache."""
        folder = self.folder / ".debug/.build-id" / build_id[:1].hex() / build_id[1:].hex()
        folder.mkdir(parents=True, exist_ok=True)
        return folder / kind

    def assert_warnings(self, text, patterns):
        lines = text.splitlines()
        self.assertEqual(len(lines), len(patterns), text)
        for line, pattern in zip(lines, patterns):
            self.assertRegex(line, pattern)

    def check(self, questions, *warnings, **options):
        """Reads the recording. There must be just these warnings."""
        path = questions.write(self.folder / "perf.data", **options)
        done = self.mmprof("summarize", "--format", "json", path, env=self.env)
        items = json.loads(done.stdout)["items"]
        names = [next((item["label"] for item in items if item["self"] >> number & 1), None)
                 for number in range(len(questions.expected))]
        self.assertEqual(names, questions.expected)
        self.assert_warnings(done.stderr, warnings)

    def folded(self, path, *options):
        """Each stack's weight, by its frames from the outermost on, and the warnings."""
        done = self.mmprof("export", "--format", "folded", path, *options, env=self.env)
        weights = Counter()
        for stack, weight in (line.rsplit(" ", 1) for line in done.stdout.splitlines()):
            weights[tuple(stack.split(";")[1:])] += int(weight)
        return weights, done.stderr
