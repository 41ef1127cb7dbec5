"""--from and --to: what lies in a range, where its 0 is, and who says that it is a part."""

import gzip
import json
import random
from collections import Counter

from decoder.dlang.logs import trace_log
from decoder.perf import perf_files as abi
from decoder.perf.cases import START, PerfCase, app, code
from profiles import VERBS, Profile, counted, figures, recorded, sampled, small_profile


def nest(chance, start, end, depth=0):
    """Random intervals, in the order of their ends."""
    cuts = sorted(chance.sample(range(start, end + 1), min(4, end - start + 1) // 2 * 2))
    for first, last in zip(cuts[::2], cuts[1::2]):
        if depth < 4:
            yield from nest(chance, first, last, depth + 1)
        yield chance.choice("abcd"), first, last


class Ranges(PerfCase):
    def test_an_aligned_dump_has_the_time_0_of_tree_and_of_a_range(self):
        ms = 10**6
        self.save(recorded(monotonic_start=ms).interval("early", 0, 5 * ms), "run/a.mm_profdata")
        late = recorded(monotonic_start=101 * ms, process_id=8).instant("mark", ms)
        self.save(late.interval("late", 0, 9 * ms), "run/b.mm_profdata")

        def times(*options):
            return {event["label"]: (event.get("start", event.get("time")), event.get("end"))
                    for event in self.events(*options, "run")}
        self.assertEqual(times(), {"early": (0, 5 * ms), "mark": (ms, None), "late": (0, 9 * ms)})
        self.assertEqual(times("--align", "--from", "101ms"),
                         {"mark": (101 * ms, None), "late": (101 * ms, 109 * ms)})
        self.assertIn("late  [at 0.100000s]", self.mmprof("tree", "run").stdout)

    def test_each_nanosecond_in_the_range_belongs_to_the_innermost_interval(self):
        chance = random.Random(1)
        for _ in range(12):
            intervals = list(nest(chance, 0, 300))
            start, end = sorted(chance.sample(range(300), 2))
            owners = [next((label for label, first, last in intervals if first <= time < last),
                           None) for time in range(start, end)]
            calls = Counter(label for label, first, last in intervals
                            if first < end and last > start)
            summary = self.summary("--from", str(start), "--to", str(end),
                                   self.save(Profile().intervals(*intervals)))
            self.assertEqual(figures(summary, "count", "self"),
                             {label: (count, owners.count(label))
                              for label, count in calls.items()})

    def test_the_start_is_in_the_range_and_the_end_is_not(self):
        profile = recorded()
        for time in 9, 10, 19, 20:
            profile.instant("tick", time).integer("level", time, time=time)
            profile.interval("empty", time, time)
        self.save(profile.integer("bytes", 5, kind="Count"))
        done = self.mmprof("summarize", "-f", "json", "--from", "10", "--to", "20", "test")
        summary = json.loads(done.stdout)
        self.assertEqual((summary["from"], summary["to"], figures(summary, "count"),
                          summary["instants"], summary["counts"]),
                         (10, 20, {"empty": 2}, [{"label": "tick", "count": 2}], []))
        self.assertEqual([summary["values"][0][key] for key in ("min", "max")], [10, 19])
        self.assertIn("leaves out values and counts that have no time (1)", done.stderr)

    def test_waits_without_a_time_are_missed_only_where_waits_are_costs(self):
        profile = sampled().samples("main;f", 10, cost=100).wait("main;[wait]", 500)
        path = self.save(profile)
        self.assertEqual(self.mmprof("summarize", "--to", "1s", path).stderr, "")
        self.assertIn("costs that have no time",
                      self.mmprof("summarize", "--wall", "--to", "1s", path).stderr)

    def test_a_sample_counts_whole_and_a_wait_for_its_part(self):
        profile = sampled().samples("main;f", 10, cost=100).wait("main;[wait read]", 5000, 1000)
        self.save(profile)
        part = "--from", "750", "--to", "1400", "test"
        self.assertEqual(self.weights(*part), {"app;main;f": 200})
        self.assertEqual(self.weights("--wall", *part),
                         {"app;main;f": 200, "app;main;[wait read]": 400})
        self.assertEqual(self.summary(*part)["samples"], 2)
        self.assertEqual(self.weights("--wall", "--from", "2us", "--to", "3us", "test"),
                         {"app;main;[wait read]": 1000})

    def test_costs_without_a_time_are_said_to_be_missing(self):
        self.save(sampled().sample("f", 7, time=1).sample("[not sampled]", 50, count=0))
        self.assertEqual(self.weights("--to", "1s", "test", warning="totals are too low"),
                         {"app;f": 7})
        self.assertTrue(self.summary("--to", "1s", "test")["untimed_costs_left_out"])

    def save_run(self):
        """A shell starts at 0, the samples of app at 1000, and its scopes at 1500."""
        self.save(sampled("sh", monotonic_start=5000).sample("shell", 1, time=10), "run/a")
        self.save(sampled(monotonic_start=6000).sample("early", 1, time=100)
                  .sample("inside", 1, time=650), "run/b")
        self.save(recorded(monotonic_start=6500).interval("request", 100, 200), "run/c")

    def test_a_time_means_the_same_whatever_the_costs_are(self):
        self.save_run()
        part = "--from", "1625", "--to", "1700", "run"
        self.assertEqual(self.weights(*part), {"app": 0, "app;request": 75})
        self.assertEqual(self.weights("--cpu", *part), {"app;inside": 1})
        for options in (), ("--intervals",):
            self.assertEqual([event["ts"] for event in self.trace(*options, "run", phase="X")
                              if event["name"] == "request"], [1.6])

    def test_each_program_of_a_run_is_cut_on_that_runs_timeline(self):
        for run, shift in ("old", 0), ("new", 30):
            self.save(recorded("make", monotonic_start=5000).interval("all", 0, 2000), f"{run}/a")
            self.save(recorded("cc", monotonic_start=6000 + shift).interval("parse", 0, 500),
                      f"{run}/b")
        diff = json.loads(self.mmprof("diff", "-f", "json", "--to", "1100", "old", "new").stdout)
        self.assertEqual([(diff[side]["total"], diff[side]["to"]) for side in ("before", "after")],
                         [(1200, 1100), (1170, 1100)])

    def test_every_output_with_room_for_it_says_that_it_is_a_part(self):
        self.save(sampled().samples([("main", "a.c", 1)], 5))
        for verb in (["summarize"], ["summarize", "-f", "markdown"], ["annotate", "main"],
                     ["flamegraph"], ["callgraph"], ["tree"], ["report", "-o", "-"],
                     ["export", "-f", "firefox"], ["export", "-f", "pprof", "-o", "-"],
                     ["diff", "test"], ["aggregate", "test"]):
            with self.subTest(verb):
                output = self.mmprof(*verb, "--from", "1.000001ms", "--to", "4ms", "test",
                                     encoding=None).stdout
                text = gzip.decompress(output) if "pprof" in verb else output
                self.assertIn("part of the recording from 1.000001ms to 4ms",
                              " ".join(text.decode(errors="replace").split()))
        info, = self.info("--from", "2ms", "test")
        self.assertEqual((info["from"], info["samples"], "to" in info), (2_000_000, 3, False))

    def test_a_saved_summary_stays_a_part(self):
        self.mmprof("summarize", "-f", "json", "-o", "part.json", "--from", "20",
                    self.save(small_profile()))
        self.assertIn("from 20ns on", " ".join(self.mmprof("diff", "part.json", "test")
                                               .stdout.split()))
        self.assert_refused("diff", "--to", "9", "part.json", "test", saying="no time range")

    def test_a_range_with_nothing_in_it_gets_a_warning(self):
        done = self.mmprof("summarize", "--from", "2s", self.save(small_profile()))
        self.assertRegex(done.stderr, r"there are no events in \S+ from 2s on")

    def test_a_pipe_is_read_once(self):
        done = self.mmprof("export", "-f", "folded", "--from", "70", "-", encoding=None,
                           input=small_profile().encode())
        self.assertEqual(done.stdout, b"app 0\napp;emit 30\n")

    def test_a_perf_data_has_one_timeline_for_its_events_and_its_records(self):
        data = app()
        data.sample(7, code("a"), period=1, time=START + 100)
        data.comm(8, "tool", is_exec=True, time=START + 500)
        data.sample(8, code("b"), period=2, time=START + 600)
        data.sample(7, code("c"), period=4, time=START + 700)
        data.sample(8, code("d"), period=8, time=START + 800)
        part = "--from", "600", "--to", "800", self.write(data)
        self.assertEqual(self.weights(*part), {"tool;b": 2, "app;c": 4})
        self.assertEqual([record["time"] - START for record in self.events(*part)
                          if record["type"] != "file"], [600, 700])

    def test_an_input_without_times_is_refused(self):
        untimed = abi.PerfFile(abi.Event(fields=abi.USUAL_FIELDS & ~abi.TIME))
        untimed.sample(7, code("a"))
        for path, saying in (
                (self.save(counted().context(0, "main", 1, {"main": 9})), "counts instructions"),
                (self.save(trace_log().encode(), "trace.log"), "only the totals"),
                (self.write(untimed), "samples without a time"),
                (self.save(sampled().sample("f"), "sums.mm_profdata"), "no event .* has a time")):
            for verb in VERBS:
                with self.subTest(path=path, verb=verb):
                    self.assert_refused(*verb, "--to", "1s", path, saying=saying)

    def test_a_bad_range_is_a_usage_error(self):
        for options, saying in ((["--from", "soon"], "takes a time"), (["--to", "-1s"], "a time"),
                                (["--to", "0"], "before --to"),
                                (["--from", "1s", "--to", "1000ms"], "before --to")):
            self.assert_refused("summarize", *options, saying=saying, status=2)
        self.assert_refused("check", "--baseline", "b.json", "--from", "1s", saying="whole runs",
                            status=2)
