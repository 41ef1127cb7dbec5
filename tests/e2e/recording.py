"""Runs the instrumented test programs, and reads what they record with a strict reader that
shares no code with mmprof."""

import json
import os
import re
import struct
import subprocess
import unittest
from collections import defaultdict, namedtuple

from harness import BUILD, SANITIZE, Case

PROGRAMS = BUILD / "tests/e2e/programs"
FIRST_DIRECT_ID = 100_000_003
METADATA_ID = 100_000_001
INSTANT, INTEGER = 2**48 - 1, 2**48 - 2
MARK = re.compile(b"[\xfe\xff]")

COST_KINDS = {f"mmrec.{name}" for name in ("sample", "wait", "context", "merged_counts",
                                           "merged_stack", "function_total", "thread_total")}
Event = namedtuple("Event", "kind text thread start end value unfinished")

without_sanitizers = unittest.skipIf(SANITIZE != "none", "a sanitizer's runtime is in the way")
without_thread_sanitizer = unittest.skipIf(SANITIZE == "thread", "ThreadSanitizer is in the way")
as_root = unittest.skipIf(os.geteuid() != 0, "needs root")


def split_streams(data):
    assert data[:8] == b"MMPD\x09\0\0\0", "not a version 9 profile"
    streams, at = [[], [], []], 8
    while at < len(data):
        tag, size = struct.unpack_from("<BI", data, at)
        assert size and at + 5 + size <= len(data), f"bad page at {at}"
        streams[tag].append(data[at + 5:at + 5 + size])
        at += 5 + size
    joined = [b"".join(pages) for pages in streams]
    assert [stream[:8] for stream in joined] == [b"MM%s\x09\0\0\0" % magic
                                                 for magic in (b"ES", b"SD", b"SI")]
    return joined


class Recording:
    """A profile's metadata, thread names and events. An event's text is its label and arguments,
    joined by "|". Loading checks that the intervals of each thread nest, in the order of ends."""

    def __init__(self, data):
        records, self.strings, index = split_streams(data)
        self.index = dict(struct.iter_unpack("<QQ", index[8:]))
        self.texts = {}
        self.metadata = json.loads(self.text(METADATA_ID))
        self.facts = self.metadata["mmrec"]
        self.thread_names = {}
        everything = defaultdict(list)
        self.events, self.overhead, self.threads = [], 0, defaultdict(list)
        for event in self.decode(records[8:]):
            everything[event.thread].append(event)
            if event.kind == "Overhead":
                self.overhead += event.end - event.start
            else:
                self.events.append(event)
                self.threads[event.thread].append(event)
        for events in everything.values():
            self.check_nesting(events)

    def text(self, string_id):
        if string_id not in self.texts:
            at = (string_id - FIRST_DIRECT_ID if string_id >= FIRST_DIRECT_ID
                  else self.index.get(string_id))
            self.texts[string_id] = "<unknown>" if at is None else self.expand(at)
        return self.texts[string_id]

    def expand(self, at):
        mark = MARK.search(self.strings, at)
        text = self.strings[at:mark.start()].decode(errors="replace").replace("\x1e", "|")
        if mark[0] == b"\xff":
            return text
        reference, = struct.unpack_from("<Q", self.strings, mark.end())
        return text + self.text(reference) + self.expand(mark.end() + 8)

    def decode(self, records):
        qualifiers = {}
        for kind, name, thread, a, b, b_high, a_high in struct.iter_unpack("<QQIIIHH", records):
            kind, a, b = self.text(kind), a_high << 32 | a, b_high << 32 | b
            if kind == "mmrec.thread_name":
                self.thread_names[thread] = self.text(name)
            elif kind in COST_KINDS:
                qualifiers.clear()
            elif kind in ("mmrec.summed", "mmrec.detail_start"):
                continue
            elif kind.startswith("mmrec."):
                qualifiers[kind] = a
            elif b == INTEGER:
                value = (qualifiers.pop("mmrec.high_bits", 0) << 48 | a).to_bytes(8, "little")
                yield Event(kind, self.text(name), thread, qualifiers.pop("mmrec.time", None), None,
                            int.from_bytes(value, "little", signed=True), False)
            else:
                qualifiers.pop("mmrec.earlier", None)
                unfinished = any([qualifiers.pop(f"mmrec.{name}", None) is not None
                                  for name in ("unfinished", "continues")])
                yield Event(kind, self.text(name), thread, a, None if b == INSTANT else b, None,
                            unfinished)
        assert not qualifiers, f"qualifiers of no event: {qualifiers}"

    @staticmethod
    def check_nesting(events):
        roots = []
        for event in events:
            if event.end is None:
                continue
            assert event.start <= event.end, f"{event} ends before it starts"
            assert not roots or roots[-1].end <= event.end, f"{event} is stored after {roots[-1]}"
            while roots and roots[-1].start >= event.start:
                roots.pop()
            assert not roots or roots[-1].end <= event.start, f"{event} overlaps {roots[-1]}"
            roots.append(event)

    def labels(self):
        return [event.text + "?" * event.unfinished for event in self.events]

    def total(self, label):
        return sum(event.value for event in self.events if event.text == label)

    def steps(self):
        """For each thread that ran take_steps, how many it finished. Checks that none is missing
        from the middle."""
        counts = {}
        for thread, events in self.threads.items():
            texts = [event.text for event in events if not event.unfinished
                     and (event.text == "inner" or event.text.startswith("step|"))]
            count = len(texts) // 2
            expected = [text for step in range(count) for text in ("inner", f"step|{step}")]
            assert texts in (expected, expected + ["inner"]), f"thread {thread} has a gap"
            if texts:
                counts[thread] = count
        return counts


def outline(recording, thread=None):
    """How one thread's intervals nest, such as "a(b c(d))". One that is unfinished has a "?"."""
    roots = []
    for event in recording.threads[thread] if thread else recording.events:
        if event.end is None:
            continue
        children = []
        while roots and roots[-1][0] >= event.start:
            children.insert(0, roots.pop()[1])
        text = event.text + "?" * event.unfinished + (f"({' '.join(children)})" if children else "")
        roots.append((event.start, text))
    return " ".join(text for _, text in roots)


def io_uring_is_available():
    options = json.loads((BUILD / "meson-info/intro-dependencies.json").read_text())
    probe = subprocess.run([PROGRAMS / "has_io_uring"])
    return any(option["name"] == "liburing" for option in options) and probe.returncode == 0


class RecorderCase(Case):
    def run_program(self, program, *arguments, prefix=(), env=None, **options):
        """Runs a test program with MMREC_OUTPUT=out."""
        return self.run_command(*prefix, PROGRAMS / program, *map(str, arguments),
                                env={"MMREC_OUTPUT": "out", **(env or {})}, **options)

    def run_under_mmrec(self, program, *arguments, **options):
        return self.mmrec("-o", "out", "--no-probes", "--", PROGRAMS / program,
                          *map(str, arguments), **options)

    def start_program(self, program, *arguments, prefix=(), env=None, **options):
        """Starts a test program, and waits for its first line."""
        process = subprocess.Popen([*prefix, PROGRAMS / program, *map(str, arguments)],
                                   cwd=self.folder,
                                   env={**os.environ, "MMREC_OUTPUT": "out", **(env or {})},
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        process.first_line = process.stdout.readline()
        self.assertTrue(process.first_line)
        return process

    def files(self, folder="out"):
        """Those of a folder, but for mmrec's note that the command failed, and snapshots."""
        return sorted(path for path in (self.folder / folder).iterdir()
                      if not re.fullmatch("command-failed|snapshot-[0-9]+", path.name))

    def interval_files(self, folder="out"):
        """Those that are not the sampler's."""
        return [path for path in self.files(folder) if b'"sampler":' not in path.read_bytes()]

    def load(self, path):
        """Reads a profile. Where the reference reader is at hand, it must accept it too."""
        data = (self.folder / path).read_bytes()
        if os.environ.get("MMPROF_REFERENCE") and len(data) < 4_000_000:
            self.reference_reader("check", path)
        return Recording(data)

    def load_only(self, folder="out", complete=True, lost=0):
        """The one file in a folder. lost=None accepts any loss."""
        path, = self.files(folder)
        recording = self.load(path)
        self.assertEqual(recording.facts["complete"], complete)
        if lost is not None:
            self.assertEqual(recording.facts["lost"], lost)
        return recording

    def record(self, program, *arguments, **options):
        """Runs a test program that must say nothing on stderr, and loads its one clean profile."""
        self.output = self.run_program(program, *arguments, **options)
        self.assertEqual(self.output.stderr, "")
        return self.load_only()

    def checked_steps(self, path):
        """Recording.steps() for profiles of any size, and for those with a side file."""
        lines = self.run_command(PROGRAMS / "prefixes", path).stdout.splitlines()
        return dict(map(int, line.split()) for line in lines)

    def printed_numbers(self):
        return [int(word) for word in self.output.stdout.split()]

    def refusing(self, *rules):
        """A prefix under which some system calls fail."""
        return (PROGRAMS / "refuse", *rules, "--")

    def in_mount_namespace(self, script):
        """A prefix that runs script in a private mount namespace. There, "$@" is the command."""
        prefix = ("unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []))
        if self.run_command(*prefix, "true", status=None).returncode:
            self.skipTest("cannot make a mount namespace")
        return (*prefix, "sh", "-ec", script, "sh")
