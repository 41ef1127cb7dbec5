"""mmprof summarize: percentiles, groups and label filters."""

import random

from analyzers.samples import ViewCase, compiler
from profiles import Profile, figures


def calls_of(durations):
    profile, time = Profile(), 0
    for duration in durations:
        profile.interval("a", time, time + duration)
        time += duration + 1
    return profile


def ranks(durations):
    return [sorted(durations)[-(-len(durations) * percent // 100) - 1] for percent in (50, 90, 99)]


def parser(**metadata):
    profile = Profile(**metadata)
    profile.interval(profile.call("parse", "b.h"), 10, 20)
    profile.interval(profile.call("lex", "a.c"), 20, 25, kind="Step")
    profile.interval(profile.call("parse", "a.c"), 0, 50)
    profile.interval(profile.call("parse", "b.h", "again"), 0, 7, thread=2)
    return profile.interval("link", 50, 51).name_thread(2, "worker")


class Percentiles(ViewCase):
    def percentiles(self, path):
        return figures(self.summary(path), "p50", "p90", "p99")["a"]

    def test_they_are_exact_up_to_a_thousand_calls(self):
        for count in 1, 2, 7, 1000:
            durations = random.Random(count).sample(range(1, 10**9), count)
            self.assertEqual(list(self.percentiles(self.save(calls_of(durations)))),
                             ranks(durations))
            self.assertNotIn("Percentiles", self.mmprof("summarize", "test").stdout)

    def test_beyond_that_they_are_within_the_stated_bound(self):
        chance = random.Random(1)
        for count, bits in (1001, 36), (20_000, 12), (3000, 5):
            durations = [1 + int(2 ** chance.uniform(0, bits)) for _ in range(count)]
            for found, exact in zip(self.percentiles(self.save(calls_of(durations))),
                                    ranks(durations)):
                self.assertLessEqual(abs(found - exact), exact / 128)
        self.assertIn("1,000 calls are within 0.8%", self.mmprof("summarize", "test").stdout)

    def test_they_never_lie_outside_the_calls(self):
        self.save(calls_of([1_000_003] * 2000))
        self.assertEqual(self.percentiles("test"), (1_000_003,) * 3)

    def test_several_files_give_those_of_all_their_calls(self):
        durations = random.Random(2).sample(range(1, 10**6), 3000)
        for n, (start, end) in enumerate([(0, 600), (600, 2400), (2400, 3000)]):
            self.save(calls_of(durations[start:end]), f"run/{n}.mm_profdata")
        self.assertEqual(self.percentiles("run"), self.percentiles(self.save(calls_of(durations))))


class Groups(ViewCase):
    def rows(self, by, *arguments):
        return figures(self.summary("--by", by, *arguments), "count", "self", "total")

    def test_by_argument_tells_which_file_was_slow_to_parse(self):
        self.assertEqual(self.rows("argument", "--label", "parse", self.save(parser())),
                         {"a.c": (1, 35, 50), "b.h": (1, 10, 10), "b.h, again": (1, 7, 7)})

    def test_a_group_that_nests_in_itself_counts_once(self):
        self.save(parser())
        self.assertEqual(self.rows("argument", "test")["a.c"], (2, 40, 50))
        self.assertEqual(self.rows("argument", "test")["<none>"], (1, 1, 1))
        self.assertEqual(self.rows("kind", "test"), {"Scope": (4, 53, 58), "Step": (1, 5, 5)})
        self.assertEqual(self.rows("thread", "test"), {"1": (4, 51, 51), "worker (2)": (1, 7, 7)})

    def test_processes_go_by_title_and_pid(self):
        self.save(parser(cmd="rustc --crate-name core"), "run/a.mm_profdata")
        self.save(compiler(process_id=8), "run/b.mm_profdata")
        self.assertEqual(self.rows("process", "run"),
                         {"core (7)": (5, 58, 58), "app (8)": (9, 100, 100)})

    def test_each_key_has_a_column(self):
        options = "summarize", "--by", "argument,label", "-n1", self.save(parser())
        self.assertRegex(self.mmprof(*options).stdout,
                         r"\ALabel  Argument  Count .*\nparse  a.c           1 ")
        self.assertRegex(self.mmprof(*options, "-f", "csv").stdout,
                         r"\Alabel,argument,count,.*\nparse,a.c,1,")
        item = self.summary(*options[1:])["items"][0]
        self.assertEqual((item["label"], item["argument"]), ("parse", "a.c"))

    def test_an_argument_stays_text(self):
        profile = Profile()
        self.save(profile.interval(profile.call("a", '=1|"\x1b'), 0, 1))
        options = "--by", "label,argument", "test"
        self.assertEqual(self.summary(*options)["items"][0]["argument"], '=1|"\x1b')
        for form, text in (("table", '=1|"\\x1b'), ("csv", '"\'=1|""\\x1b"'),
                           ("markdown", '=1\\|"\\x1b')):
            self.assertIn(text, self.mmprof("summarize", "-f", form, *options).stdout)

    def test_label_filters_change_no_figure(self):
        self.save(compiler().instant("late", 1).instant("miss", 2))
        summary = self.summary("-l", "l*", "-l", "?a*", "-x", "main", "test")
        self.assertEqual(figures(summary, "self", "total"), {"parse": (30, 50), "lex": (20, 20)})
        self.assertEqual((summary["total"], summary["omitted_items"], summary["instants"]),
                         (100, 2, [{"label": "late", "count": 1}]))

    def test_an_unknown_key_is_a_usage_error(self):
        self.assert_refused("summarize", "--by", "label,colour", saying="--by takes", status=2)
