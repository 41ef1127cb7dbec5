"""Profiles far deeper, wider and larger than usual."""

import resource
import unittest

from harness import SANITIZE
from profiles import EVENTS, Profile, ReaderCase, figures

DEPTH = 100_000


def tower(label_of):
    return Profile().intervals(*((label_of(n), DEPTH - n - 1, DEPTH + n + 1) for n in range(DEPTH)))


def limit(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


class Scale(ReaderCase):
    def test_deep_recursion_needs_no_deep_stack(self):
        path = self.save(tower(lambda n: "ab"[n % 2]))
        self.assertEqual(figures(self.summary(path), "count", "self", "total"),
                         {"a": (DEPTH // 2, DEPTH, 2 * DEPTH - 2),
                          "b": (DEPTH // 2, DEPTH, 2 * DEPTH)})
        for verb in ("summarize",), ("flamegraph",), ("export", "-f", "chrome"):
            self.mmprof(*verb, path, "-o", "out", **limit(resource.RLIMIT_STACK, 512 * 1024))

    def test_deep_nesting_of_distinct_labels(self):
        summary = self.summary("--sort", "total", "-n", "1", self.save(tower(str)))
        self.assertEqual(figures(summary, "self", "total"), {str(DEPTH - 1): (2, 2 * DEPTH)})
        self.assertEqual(summary["omitted_items"], DEPTH - 1)

    @unittest.skipIf(SANITIZE != "none", "a sanitizer needs memory of its own")
    def test_the_tree_of_a_small_thread_takes_little_memory(self):
        profile = Profile()
        for thread in range(50_000):
            profile.intervals(("inner", 1, 2, thread), ("outer", 0, 2 * 10**6, thread))
        done = self.mmprof("tree", self.save(profile), **limit(resource.RLIMIT_DATA, 200 << 20))
        self.assertEqual(done.stdout.count(" - outer"), 50_000)

    def test_many_labels_behind_virtual_ids(self):
        profile = Profile()
        for n in range(50_000):
            profile.map(n * 1000, profile.call(f"f{n}", "argument"))
            profile.interval(n * 1000, 0, n, thread=n)
        self.assertEqual(figures(self.summary(self.save(profile)), "self"),
                         {f"f{n}": n for n in range(50_000)})

    def test_a_mean_survives_a_sum_beyond_64_bits(self):
        profile = Profile().intervals(*[("a", 0, 2**48 - 3)] * 70_000)
        self.assertAlmostEqual(self.summary(self.save(profile))["items"][0]["mean"], 2**48 - 3,
                               delta=1)

    def test_a_total_beyond_64_bits_is_refused(self):
        profile = Profile().intervals(*(("a", 0, 2**48 - 3, thread) for thread in range(70_000)))
        self.assert_refused("summarize", self.save(profile), saying="past 64 bits")

    @unittest.skipIf(SANITIZE != "none", "a sanitizer needs memory of its own")
    def test_neither_events_nor_arguments_are_held_in_memory(self):
        profile = Profile()
        for n in range(10_000):
            profile.map(n, profile.string("parse\x1e", "x" * 4000))
            profile.instant(n, n)
        profile.streams[EVENTS] += profile.streams[EVENTS][8:] * 124
        path = self.save(profile)
        self.assertGreater(path.stat().st_size, 80_000_000)
        done = self.mmprof("summarize", "-f", "csv", path, **limit(resource.RLIMIT_DATA, 16 << 20))
        self.assertIn("\nparse,1250000,", done.stdout)
