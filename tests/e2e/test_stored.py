"""Files that earlier versions wrote. Each version of a stored format keeps its fixture for good."""

import gzip
import sys
import unittest

from harness import SOURCE
from recording import RecorderCase

FIXTURES = SOURCE / "tests/e2e/fixtures"


class Version1(RecorderCase):
    def counts(self, path, incomplete):
        summary = self.summary(path)
        self.assertEqual(summary["incomplete"], incomplete)
        return {item["label"]: item["count"] for item in summary["items"]}

    def test_a_profile(self):
        path = FIXTURES / "tour-1.mm_profdata.gz"
        self.assertEqual(self.counts(path, False),
                         {"parse": 1, "lex": 1, "pass 0": 1, "pass 1": 1, "read": 2, "line": 2})
        events = self.mmprof("dump", path).stdout
        for text in ("cache_miss", "tokens", "passes", "main.c"):
            self.assertIn(text, events)

    @unittest.skipIf(sys.byteorder != "little", "the side file is little-endian")
    def test_a_profile_with_its_side_file(self):
        for name in ("killed-1.mm_profdata", "killed-1.mm_profdata.side"):
            packed = (FIXTURES / f"{name}.gz").read_bytes()
            (self.folder / name).write_bytes(gzip.decompress(packed))
        self.assertEqual(self.counts("killed-1.mm_profdata", True),
                         {"first": 1, "second": 1, "third": 1, "step": 100, "inner": 100})
