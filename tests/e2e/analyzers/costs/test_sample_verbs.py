"""What the verbs and the library make of mmrec's samples and waits."""

import json

from analyzers.report.pages import Payload
from harness import BUILD
from profiles import ReaderCase, figures, recorded, sampled

MS = 1_000_000
DEFAULT, CPU, WALL = "0", "3", "4"


def small():
    profile = sampled()
    place = profile.location(("min", "a.h", 3), ("draw", "b.c", 40), module="/bin/app")
    profile.sample(["main", place], 1000, time=100)
    profile.wait("main;[wait read]", 5000, time=1200)
    profile.sample("[cut stack];f", 3000, time=7000, count=3)
    return profile.sample("[not sampled]", 50, count=0).wait("[wait for a CPU]", 70)


class Inspecting(ReaderCase):
    def test_info_counts_samples_and_waits_apart_from_intervals(self):
        path = self.save(small())
        for options, cost in ((), 4050), (["--wall"], 9120):
            info, = self.info(*options, path)
            self.assertEqual([info[key] for key in ("samples", "waits", "waited", "intervals",
                                                    "events", "duration", "cost")],
                             [4, 2, 5070, 0, 5, 7000, cost])
        self.assertRegex(self.mmprof("info", path).stdout, r"waits +2\n +waited +5\.07 µs")

    def test_dump_has_waits_counts_and_lines(self):
        path = self.save(small())
        events = self.events(path)
        self.assertEqual(events, self.events("--wall", path))
        self.assertEqual([[event.get(key) for key in ("type", "time", "weight", "count")]
                          for event in events],
                         [["sample", 100, 1000, None], ["wait", 1200, 5000, None],
                          ["sample", 7000, 3000, 3], ["sample", None, 50, 0],
                          ["wait", None, 70, None]])
        self.assertEqual(events[0]["stack"][0], {"kernel": False, "name": "min", "line": 3,
                                                 "module": "/bin/app", "file": "a.h",
                                                 "inlined": True})
        text = self.mmprof("dump", path).stdout
        self.assertRegex(text, r"1200 +6200  wait +Wait  \[wait read\]  = 5000 ns\n")
        self.assertIn("min  (/bin/app)  a.h:3  (inlined)\n", text)
        self.assertIn("= 3000 ns in 3 samples\n", text)


class Library(ReaderCase):
    def walk(self, *arguments, **options):
        done = self.run_command(BUILD / "tests/e2e/analyzers/costs/stack_walker", *arguments,
                                **options)
        return done.stdout.splitlines()

    def test_samples_and_waits_come_with_their_frames(self):
        self.assertCountEqual(self.walk(self.save(small()), DEFAULT), [
            "sample 100-100 costs 1000 in 1: inlined min@/bin/app:a.h:3 draw@/bin/app:b.c:40 main",
            "waiting interval 1200-6200 costs 0 in 0: [wait read] main",
            "sample 7000-7000 costs 3000 in 3: f [cut stack]",
            "untimed sample 0-0 costs 50 in 0: [not sampled]",
            "untimed waiting interval 0-70 costs 0 in 0: [wait for a CPU]",
            "4 samples by perf_event, 3 cut, margin 1960"])

    def test_it_has_the_choices_of_the_command(self):
        self.save(small(), "run/a.mm_profdata")
        self.save(recorded().interval("scope", 0, 9), "run/b.mm_profdata")
        self.assertEqual(self.walk("run", DEFAULT),
                         ["interval 0-9 costs 9 in 0:", "0 samples by none, 0 cut, margin 0"])
        self.assertIn("waiting sample 1200-6200 costs 5000 in 0: [wait read] main",
                      self.walk("run", WALL))
        self.assertIn("sample 100-100 costs 1000 in 1: draw@/bin/app:b.c:40 main",
                      self.walk("run", CPU, "no-inline"))
        self.assertIn("has no samples", self.walk("run/b.mm_profdata", CPU, status=1)[0])


class Report(ReaderCase):
    def test_the_timeline_has_the_waits_but_no_cost_that_no_sample_saw(self):
        profile = sampled().samples("main", 1).wait("main;[wait]", 784 * MS, time=16 * MS)
        path = self.save(profile.sample("[kernel]", 5 * MS, time=400 * MS, count=0))
        for options in (), ["--wall"]:
            data = Payload(self.mmprof("report", *options, path).stdout)
            self.assertEqual(
                [mark[:3] for row in (0, 1) for mark in data.marks(data.timeline["lanes"][0], row)],
                [("main", 0, MS), ("[wait]", 16 * MS, 800 * MS)])


class Editing(ReaderCase):
    def edit(self, *options):
        self.mmprof("edit", "filter", "-o", "copy.mm_profdata", *options, self.save(small()))
        return sorted(self.folded("--wall", "copy.mm_profdata"))

    def test_a_range_shortens_waits_and_says_what_it_cannot_place(self):
        self.assertEqual(self.edit("--from", "50", "--to", "2000"),
                         ["app;main;[wait read] 800", "app;main;draw;min 1000"])
        self.assertIn("totals are too low", self.mmprof("summarize", "copy.mm_profdata").stderr)

    def test_a_dropped_frame_leaves_its_cost_to_its_caller_and_no_text(self):
        stacks = self.edit("--exclude", "min", "--exclude", "[wait*")
        self.assertEqual(stacks, ["app;[cut stack];f 3000", "app;[not sampled] 50",
                                  "app;main;draw 1000"])
        self.assertNotIn(b"a.h", (self.folder / "copy.mm_profdata").read_bytes())

    def test_a_copy_has_one_sort_of_cost(self):
        self.save(small(), "run/a.mm_profdata")
        self.save(recorded().interval("scope", 0, 9), "run/b.mm_profdata")
        done = self.mmprof("export", "-f", "mm", "-o", "intervals.mm_profdata", "run")
        self.assertIn("copy the samples with --cpu", done.stderr)
        self.assertEqual(self.folded("intervals.mm_profdata"), self.folded("run"))
        self.mmprof("export", "-f", "mm", "--cpu", "-o", "samples.mm_profdata", "run")
        self.assertEqual(self.folded("--wall", "samples.mm_profdata"), self.folded("--wall", "run"))

    def test_samples_are_not_merged_into_intervals_of_the_same_counter(self):
        clock = {"name": "task-clock", "units": [["ns", 1]]}
        scopes = self.save(recorded(counter=clock).interval("scope", 0, 9), "a.mm_profdata")
        of_perf = {"costs": "samples", "sample_counter": "task-clock"}
        copy = self.save(recorded(facts=of_perf).samples("main", 1))
        self.assert_refused("export", "-f", "mm", "-o", "out", scopes, copy, status=4,
                            saying="both samples and intervals")


class Gate(ReaderCase):
    def run_of(self, name, heavy, kernel=40, wait=500):
        profile = sampled().samples("early", 800, cost=MS // 8).samples("early", heavy, cost=2 * MS)
        profile.samples("late", 2000, cost=2 * MS).sample("[kernel]", kernel * MS, count=0)
        return self.save(profile.wait("late;[wait read]", wait * MS), name + ".mm_profdata")

    def test_chance_is_that_of_the_heaviest_samples(self):
        self.mmprof("check", "-b", "base.json", "--update", self.run_of("base", heavy=50))
        self.mmprof("check", "-b", "base.json", self.run_of("lucky", heavy=70, kernel=55))
        done = self.mmprof("check", "-b", "base.json", self.run_of("slow", heavy=150), status=3)
        self.assertIn("REGRESSION: early went from 200.00 ms to 400.00 ms", done.stdout)

    def test_waits_are_measured_and_judged_only_with_wall(self):
        self.mmprof("check", "-b", "base.json", "--update", "--wall", self.run_of("base", heavy=50))
        slow = self.run_of("slow", heavy=50, wait=580)
        self.assertIn("REGRESSION: [wait read]",
                      self.mmprof("check", "-b", "base.json", "--wall", slow, status=3).stdout)
        self.assert_refused("check", "-b", "base.json", slow, saying="both with --wall", status=4)


class Builds(ReaderCase):
    def build(self, folder, **samples):
        for pid, (source, count) in enumerate(samples.items(), 10):
            profile = sampled("cc1", process_id=pid, facts={"source": source + ".c"})
            self.save(profile.samples("main;parse", count), f"{folder}/cc1-{pid}.mm_profdata")
        return folder

    def test_a_compiler_is_titled_by_its_source_also_in_a_copy(self):
        run = self.build("run", lvm=300, lstring=100)
        self.assertEqual(figures(self.summary("--by", "process", run), "self"),
                         {"cc1 lvm.c (10)": 300 * MS, "cc1 lstring.c (11)": 100 * MS})
        self.mmprof("export", "-f", "mm", "-o", "one.mm_profdata", "run/cc1-10.mm_profdata")
        self.assertEqual(self.info("one.mm_profdata")[0]["title"], "cc1 lvm.c")
        self.mmprof("edit", "filter", "--drop-arguments", "-o", "public.mm_profdata", run)
        self.assertNotIn(b"lvm", (self.folder / "public.mm_profdata").read_bytes())

    def test_runs_and_baselines_pair_by_program(self):
        before = self.build("before", lvm=300, lstring=100)
        diff = json.loads(self.mmprof("diff", "-f", "json", before, self.build("after", all=410))
                          .stdout)
        self.assertEqual([(row["label"], row["presence"], row["self_change"])
                          for row in diff["items"]],
                         [("parse", "both", 10 * MS), ("main", "both", 0)])
        self.mmprof("check", "--baseline", "base.json", "--update", before)
        self.assertNotIn("lvm", (self.folder / "base.json").read_text())
        self.mmprof("check", "--baseline", "base.json", "after")
        done = self.mmprof("check", "-b", "base.json", self.build("slow", all=900), status=3)
        self.assertIn("REGRESSION: parse went from 400.00 ms to 900.00 ms", done.stdout)
