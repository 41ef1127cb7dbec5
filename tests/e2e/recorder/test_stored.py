"""Files that earlier versions wrote. Each version of a stored format keeps its fixture for good."""

import gzip
import sys
import unittest

from harness import SOURCE
from recording import RecorderCase

FIXTURES = SOURCE / "tests/e2e/fixtures"


class StoredCase(RecorderCase):
    def unpack(self, stem):
        for name in f"{stem}.mm_profdata", f"{stem}.mm_profdata.side":
            packed = (FIXTURES / f"{name}.gz").read_bytes()
            (self.folder / name).write_bytes(gzip.decompress(packed))

    def counts(self, path, incomplete):
        summary = self.summary(path)
        self.assertEqual(summary["incomplete"], incomplete)
        return {item["label"]: item["count"] for item in summary["items"]}


class Version1(StoredCase):
    def test_a_profile(self):
        path = FIXTURES / "tour-1.mm_profdata.gz"
        self.assertEqual(self.counts(path, False),
                         {"parse": 1, "lex": 1, "pass 0": 1, "pass 1": 1, "read": 2, "line": 2})
        events = self.mmprof("dump", path).stdout
        for text in ("cache_miss", "tokens", "passes", "main.c"):
            self.assertIn(text, events)

    @unittest.skipIf(sys.byteorder != "little", "the side file is little-endian")
    def test_a_profile_with_its_side_file(self):
        self.unpack("killed-1")
        self.assertEqual(self.counts("killed-1.mm_profdata", True),
                         {"first": 1, "second": 1, "third": 1, "step": 100, "inner": 100})


class Sums(StoredCase):
    def test_a_profile_past_its_budget(self):
        path = FIXTURES / "summed-1.mm_profdata.gz"
        self.assertEqual(self.counts(path, False),
                         {"serve": 1, "handle_request": 1000, "parse": 1000, "stall": 1})
        self.assertIn("handle_request @ 990", self.mmprof("tree", path).stdout)

    def test_a_flight_recorder_with_its_side_file_of_version_2(self):
        self.unpack("killed-2")
        self.assertEqual(self.counts("killed-2.mm_profdata", True),
                         {"serve": 1, "round": 600, "recurse": 1200, "handle_request": 1,
                          "parse": 1, "stall": 1})
        summary = self.summary("killed-2.mm_profdata")
        self.assertEqual((summary["overwritten"], summary["values"][0]["mean"]), (1447, 294.5))
        self.assertIn("stall @ disk", self.mmprof("tree", "killed-2.mm_profdata").stdout)


class Samples1(RecorderCase):
    """Of a program that is gone: main() calls work(), which inlines mix(), and then usleep()."""

    path = FIXTURES / "samples-1.mm_profdata.gz"

    def costs(self, *options):
        return {item["label"]: item["self"] for item in self.summary(*options, self.path)["items"]}

    def test_samples_with_their_locations(self):
        summary = self.summary(self.path)
        self.assertEqual([summary[key] for key in ("samples", "total", "sampler", "incomplete")],
                         [33, 5325000, "perf_event", False])
        self.assertEqual(self.costs()["[kernel]"], 1071295)
        for label, options in {"mix": [], "work": ["--no-inline"], "/src/app.c:5": ["--by", "line"],
                               "/tmp/demo/app": ["--by", "module"]}.items():
            self.assertEqual(self.costs(*options)[label], 3753270)

    def test_waits_with_their_stacks(self):
        self.assertIn(";main;usleep;nanosleep;clock_nanosleep;[wait clock_nanosleep] 200054498\n",
                      self.mmprof("export", "-f", "folded", "--wall", self.path).stdout)

    def test_measureme_would_read_it_and_a_copy_of_it(self):
        plain = self.folder / "plain.mm_profdata"
        plain.write_bytes(gzip.decompress(self.path.read_bytes()))
        self.mmprof("export", "-f", "mm", "-o", "copy.mm_profdata", plain)
        self.assertEqual(self.summary("--wall", "copy.mm_profdata"), self.summary("--wall", plain))
        for path in plain, "copy.mm_profdata":
            self.reference_reader("check", path)
