"""The options of mmprof export --format chrome, and counters that are not clocks."""

import gzip
import json

from analyzers.samples import ViewCase, compiler
from profiles import INSTRUCTIONS, Profile

TASK_CLOCK = {"name": "task-clock", "units": [["ns", 1]]}


def relay(**metadata):
    """Thread 12 follows 11 while 10 runs, and 13 starts just as 12 ends."""
    return Profile(**metadata).intervals(("a", 0, 100, 10), ("b", 5, 20, 11), ("c", 30, 40, 12),
                                         ("d", 40, 50, 13)).name_thread(11, "worker")


def busy_profile():
    """A long scope with 5,000 short calls and as many values, and then one slow call."""
    profile = Profile()
    for n in range(5000):
        profile.intervals(("inner", n * 100 + 5, n * 100 + 9), ("step", n * 100, n * 100 + 60))
        profile.integer("level", n, time=n * 100)
    return profile.intervals(("slow", 600_000, 900_000), ("main", 0, 10**6))


class Traces(ViewCase):
    def test_collapsed_threads_share_a_track_only_if_they_never_meet(self):
        self.save(relay())
        slices = self.trace("--collapse-threads", "test", phase="X")
        self.assertEqual({s["name"]: (s["tid"], s["args"]["thread"]) for s in slices},
                         {"a": (1, 10), "b": (2, 11), "c": (2, 12), "d": (3, 13)})
        names = self.trace("--collapse-threads", "test", phase="M")[1:]
        self.assertEqual({name["tid"]: name["args"]["name"] for name in names},
                         {1: "thread 10", 2: "worker and 1 more", 3: "thread 13"})

    def test_a_counter_in_nanoseconds_is_still_not_a_clock(self):
        self.save(relay(counter=TASK_CLOCK), "run/a")
        self.save(relay(counter=TASK_CLOCK, start_time=2 * 10**18, process_id=8), "run/b")
        slices = self.trace("--collapse-threads", "run", phase="X")
        self.assertEqual({s["tid"] for s in slices}, {10, 11, 12, 13})
        self.assertEqual([s["ts"] for s in slices if s["name"] == "a"], [0, 0])
        self.assertIn("do not line up", self.mmprof("export", "-f", "chrome", "run").stderr)
        self.assertIsNone(self.info("run")[0]["duration"])

    def test_a_minimum_duration_leaves_out_what_is_shorter(self):
        done = self.mmprof("export", "-fchrome", "--min-duration", "0.03us", self.save(compiler()))
        trace = json.loads(done.stdout)
        self.assertEqual(sorted(e["name"] for e in trace["traceEvents"] if e["ph"] == "X"),
                         ["emit", "main", "parse"])
        self.assertEqual(trace["otherData"]["left_out"], {"below": 30, "intervals": 6})

    def test_a_time_is_no_measure_for_instructions(self):
        self.save(compiler(counter=INSTRUCTIONS))
        self.assertEqual(len(self.trace("--min-duration", "30", "test", phase="X")), 3)
        self.assert_refused("export", "-f", "chrome", "--min-duration", "30ns", "test",
                            saying="is a time, but .* counts instructions")

    def test_gzip_is_asked_for_or_told_from_the_name(self):
        self.save(busy_profile())
        plain = self.mmprof("export", "-f", "chrome", "test", encoding=None).stdout
        packed = self.mmprof("export", "-z", "-fchrome", "test", encoding=None).stdout
        self.mmprof("export", "-f", "chrome", "test", "-o", "trace.json.gz")
        self.assertEqual(gzip.decompress(packed), plain)
        self.assertEqual((self.folder / "trace.json.gz").read_bytes(), packed)

    def test_a_size_limit_folds_the_shortest_and_accounts_for_them(self):
        done = self.mmprof("export", "-f", "chrome", "--max-size", "20K", self.save(busy_profile()))
        self.assertTrue(10 * 1024 < len(done.stdout) <= 20 * 1024, len(done.stdout))
        trace = json.loads(done.stdout)
        slices = {e["name"]: e for e in trace["traceEvents"] if e["ph"] == "X"}
        self.assertEqual({name: s["dur"] for name, s in slices.items()},
                         {"main": 1000, "slow": 300, "(folded)": 499.96})
        self.assertEqual(slices["(folded)"]["args"], {"intervals": 10_000, "cost": 300_000})
        folded = trace["otherData"]["folded"]
        kept_levels = sum(e["ph"] == "C" for e in trace["traceEvents"])
        self.assertEqual((folded["intervals"], folded["points"] + kept_levels), (10_000, 5000))
        self.assertIn("folded 10,000 intervals shorter than", done.stderr)

    def test_the_limit_is_on_the_file_as_written(self):
        self.save(busy_profile())
        self.mmprof("export", "-f", "chrome", "--max-size", "5K", "-o", "t.gz", "test")
        packed = (self.folder / "t.gz").read_bytes()
        self.assertLessEqual(len(packed), 5 * 1024)
        self.assertGreater(len(gzip.decompress(packed)), 20 * 1024)

    def test_a_trace_that_just_fits_is_left_alone(self):
        whole = self.mmprof("export", "-f", "chrome", self.save(compiler())).stdout
        done = self.mmprof("export", "-f", "chrome", "--max-size", str(len(whole)), "test")
        self.assertEqual((done.stdout, done.stderr), (whole, ""))

    def test_a_limit_that_nothing_meets_leaves_no_file(self):
        self.assert_refused("export", "-f", "chrome", "--max-size", "100", "-o", "out",
                            self.save(compiler()), saying="even with every interval folded")
        self.assertFalse((self.folder / "out").exists())

    def test_a_try_that_failed_leaves_no_warning(self):
        done = self.mmprof("export", "-f", "chrome", "--max-size", "100", self.save(compiler()),
                           status=1)
        self.assertNotIn("warning", done.stderr)

    def test_thinning_leaves_a_point_on_every_track(self):
        profile = Profile(counter=INSTRUCTIONS)
        for n in range(500):
            profile.instant("v", n).integer("v", 1, 1, time=n).integer("v", 2, 2, time=n)
        events = self.trace("--max-size", "2K", self.save(profile))
        self.assertEqual({(e["ph"], e["tid"]) for e in events if e["name"] == "v"},
                         {("i", 1), ("C", 1), ("C", 2)})

    def test_numbers_of_every_length_are_exact(self):
        values = [sign * (10**n + step) for n in range(19) for step in (-1, 0, 7)
                  for sign in (1, -1)]
        profile = Profile()
        for value in values:
            profile.integer("v", value)
        self.assertEqual([event["value"] for event in self.events(self.save(profile))], values)

    def test_bad_options_are_usage_errors(self):
        for options, saying in ((["folded", "--max-size", "1M"], "only for --format chrome"),
                                (["chrome", "--max-size", "big"], "takes a size"),
                                (["chrome", "--min-duration", "3 weeks"], "takes a time")):
            self.assert_refused("export", "-f", *options, saying=saying, status=2)
