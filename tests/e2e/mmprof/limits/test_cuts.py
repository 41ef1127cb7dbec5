"""A valid file cut at every offset gives a message or a warning, never a silently short answer."""

import gzip
import struct

from decoder.perf.perf_files import MONOTONIC, PerfFile
from harness import BUILD, SANITIZE
from mmprof.limits.commands import THOROUGH, seeds
from profiles import ReaderCase, recorded

# A prime, so that a sanitizer's share of the offsets falls on every part of a record.
STEP = 1 if SANITIZE == "none" else 17
SIDE_STEP = 1 if THOROUGH else 2003
SUMMARY = "summarize -f json in"


class Cuts(ReaderCase):
    def cut(self, data, command=SUMMARY, name="in", step=STEP):
        """From each length to its letter: see cuts.c."""
        self.save(data, "whole")
        letters = self.run_command(BUILD / "tests/fuzz/cuts", "whole", name, str(step),
                                   *command.split(), env={"G_SLICE": "always-malloc"},
                                   timeout=None).stdout
        self.assertEqual(len(letters), len(range(0, len(data), step)))
        return dict(zip(range(0, len(data), step), reversed(letters)))

    def assert_told(self, data, *arguments, harmless=(), unseen=(), **options):
        """`harmless` lengths may give the whole's answer, and `unseen` ones any answer."""
        letters = self.cut(data, *arguments, **options)
        self.assertEqual({length: letter for length, letter in letters.items()
                          if letter not in "rw" + "=" * (length in harmless)
                          + "=S" * (length in unseen)}, {})
        return letters

    def test_mmrecs_own_profile(self):
        self.assert_told(seeds.fixture("tour-1.mm_profdata"))

    def test_measuremes_versions_and_small_pages(self):
        for profile in seeds.rustc(7), seeds.rustc(9):
            self.assertIn("w", self.assert_told(profile.encode(), "dump in").values())

    def test_gzip_of_one_member_or_two(self):
        data = seeds.tour(recorded()).encode()
        self.assertIn("w", self.assert_told(gzip.compress(data)).values())
        self.assert_told(gzip.compress(data[:300]) + gzip.compress(data[300:]))

    def test_a_side_file_and_its_profile(self):
        profile, side = (seeds.fixture("killed-1.mm_profdata" + end) for end in ("", ".side"))
        self.save(side, "in.side")
        self.assert_told(profile, step=1 if THOROUGH else 3 * STEP)
        self.save(profile, "in")
        # Most of its two megabytes are pages that it has not used.
        self.assert_told(side, name="in.side", step=STEP * SIDE_STEP, harmless=range(len(side)))

    def test_perf_data_in_a_file(self):
        for compressed in None, 81, 83:
            self.assertIn("w", self.assert_told(seeds.perf_tour().to_bytes(compressed=compressed))
                          .values())

    def test_perf_data_of_a_pipe_but_for_the_edges_of_records(self):
        """It has no end mark. Compressed, a cut also has to lie between two of zstd's blocks."""
        for compressed in None, 81:
            data = seeds.perf_tour().to_bytes(pipe=True, compressed=compressed)
            head = len(seeds.perf_tour().pipe_head())
            edges, at = set(), 16
            while at < len(data):
                edges.add(at)
                kind, _, size, following = struct.unpack_from("<IHHI", data + bytes(4), at)
                at += size + following * (kind == 66)
            self.assert_told(data, unseen={at for at in edges if at <= head or not compressed})

    def test_a_jitdump_but_for_the_edges_of_records(self):
        data = PerfFile(clock=MONOTONIC)
        data.mmap(7, 0x1000, 0x1000, self.folder / "jit-7.dump")
        data.sample(7, [0x9100, 0x9004])
        self.save(data.to_bytes(), "in")
        dump, edges = seeds.jitdump(self)[0], [40]
        while edges[-1] < len(dump):
            edges.append(edges[-1] + struct.unpack_from("<I", dump, edges[-1] + 4)[0])
        self.assert_told(dump, name="jit-7.dump", unseen=edges)

    def test_a_d_log_whose_closing_table_adds_nothing(self):
        for log in seeds.d_log(self):
            self.assert_told(log, "callgraph -f json in",
                             harmless=range(log.index(b", Times"), len(log)))

    def test_a_baseline_and_a_saved_summary(self):
        seeds.furnish(self)
        for name, command in ("baseline", "check -b in sound"), ("summary", "diff in sound"):
            data = (self.folder / f"{name}.json").read_bytes()
            self.assert_told(data, command, harmless=[len(data.rstrip())])
