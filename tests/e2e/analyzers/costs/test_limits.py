"""What limits the figures of samples, and that every output says so."""

import random
from xml.etree import ElementTree

from analyzers.costs.stacks import Sampled, SampledCase
from decoder.perf.perf_files import Event
from analyzers.report.pages import Payload
from profiles import SCOPE, figures, recorded, sampled

MS = 1_000_000
TOO_FEW = "--counter exact"


class LimitCase(SampledCase):
    def table(self, *arguments):
        return self.mmprof("summarize", *arguments).stdout

    def outputs(self, *arguments):
        """The text of each output for people, by its verb."""
        picture = ElementTree.fromstring(self.mmprof("flamegraph", *arguments).stdout)
        costs = Payload(self.mmprof("report", *arguments).stdout).costs
        return {"summarize": self.table(*arguments),
                "callgraph": self.mmprof("callgraph", *arguments).stdout,
                "flamegraph": "".join(picture.find("*[@id='subtitle']").itertext()),
                "report": f"{costs['limits']} {costs['margin']}"}

    def assert_everywhere(self, text, *arguments):
        for verb, output in self.outputs(*arguments).items():
            self.assertIn(text, output, verb)

    def edited(self, *arguments):
        self.mmprof("edit", "filter", "--drop-arguments", "-o", "copy.mm_profdata", *arguments)
        return "copy.mm_profdata"


class Margin(LimitCase):
    def test_it_is_that_of_a_poll(self):
        path = self.save(sampled().samples("main;a", 300).samples("main;b", 100))
        self.assert_everywhere("±4.9 points", path)
        self.assertIn("in 400 samples", self.table(path))
        self.assertNotIn(TOO_FEW, self.table(path))
        summary = self.summary(path)
        self.assertAlmostEqual(summary["margin_percent"], 4.9, 3)
        self.assertAlmostEqual(summary["margin"], 19.6 * MS, delta=1)
        self.assertAlmostEqual(self.summary("--samples", path)["margin_percent"], 4.9, 3)

    def test_it_holds_19_times_in_20_for_samples_of_unequal_weight(self):
        chance = random.Random(1)
        profile = sampled()
        for run in range(400):
            stacks = [profile.stack(f"{label}{run}") for label in "ab"]
            for weight in [1] * 100 + [20] * 30:
                profile.sample(chance.choice(stacks), weight * 1000, thread=run + 1)
        path = self.save(profile)
        costs = figures(self.summary(path), "self")
        margin = self.summary("--thread", "1", path)["margin"]
        misses = sum(abs(costs[f"a{run}"] - 350_000) > margin for run in range(400))
        self.assertTrue(8 <= misses <= 32, misses)

    def test_measured_costs_narrow_it_and_a_counted_stack_is_many_samples(self):
        profile = sampled().sample("main", 400 * MS, count=400).wait("main;[wait]", 400 * MS)
        path = self.save(profile)
        self.assertAlmostEqual(self.summary(path)["margin_percent"], 4.9, 3)
        self.assertAlmostEqual(self.summary("--wall", path)["margin_percent"], 2.45, 3)

    def test_too_few_samples_point_to_the_exact_counter(self):
        self.assert_everywhere(TOO_FEW, self.save(sampled().samples("main", 99)))
        self.assertIn(TOO_FEW, self.table(self.save(sampled())))
        sleeper = self.save(sampled().samples("main", 2).wait("main;[wait]", 900 * MS))
        self.assertNotIn(TOO_FEW, self.table("--wall", sleeper))

    def test_perf_data_has_one_unless_every_event_was_recorded(self):
        self.assert_everywhere("±4.9 points", self.write(Sampled().add_stack("main", MS, 400)))
        faults = self.write(Sampled(Event("page-faults", config=2, period=1)).add_stack("f", 1, 9))
        for path in faults, self.edited(faults):
            self.assertEqual(self.summary(path)["margin"], 0)
            self.assertNotRegex(self.table(path), "±|" + TOO_FEW)

    def test_a_diff_says_how_much_is_chance_also_of_a_saved_summary(self):
        before = self.save(sampled().samples("main", 900), "before.mm_profdata")
        after = self.save(sampled().samples("main", 1600), "after.mm_profdata")
        self.mmprof("summarize", "-f", "json", "-o", "before.json", before)
        for path in before, "before.json":
            self.assertIn("With 900 and 1,600 samples, sampling alone can change a label by up to "
                          "49.00 ms.", self.mmprof("diff", path, after).stdout)


class Limits(LimitCase):
    def assert_kept(self, text, members, path):
        """In every output, in an edited copy, and in comparisons with a saved summary."""
        self.assert_everywhere(text, path)
        self.mmprof("summarize", "-f", "json", "-o", "saved.json", path)
        for source in path, self.edited(path):
            self.assertEqual({key: self.summary(source).get(key) for key in members}, members)
        for verb in "diff", "aggregate":
            self.assertEqual(self.mmprof(verb, "saved.json", path).stdout.count(text), 2, verb)

    def test_whole_samples_have_none(self):
        path = self.save(sampled().samples("main", 400))
        self.assertRegex(self.table(path), r"95% confidence\.\n\Z")
        summary = self.summary(path)
        self.assertEqual((summary["cut_samples"], summary["not_sampled"]), (0, 0))

    def test_uneven_weights_are_explained(self):
        profile = sampled().samples("quick", 300, cost=MS // 4).samples("slow", 100)
        self.assertIn("Samples differ in weight", self.table(self.save(profile)))

    def test_cut_stacks(self):
        profile = sampled().samples("main;f", 170).samples("[cut stack];f;g", 20)
        profile.samples([profile.location("scope", origin=SCOPE), "[cut stack]", "f"], 10)
        self.assert_kept("cut in 30 samples (15.0%)", {"cut_samples": 30}, self.save(profile))

    def test_only_the_chosen_threads_count(self):
        path = self.save(sampled().samples("main", 5).samples("[cut stack];f", 7, thread=2))
        self.assertEqual(self.summary("--thread", "1", path)["cut_samples"], 0)

    def test_stacks_that_the_kernel_cut_in_a_perf_data(self):
        data = Sampled().add_stack("f " * 127, MS, 30).add_stack("main", MS, 170)
        self.assert_kept("cut in 30 samples (15.0%)", {"cut_samples": 30}, self.write(data))

    def test_cost_that_no_sample_saw(self):
        profile = sampled().samples("main", 300).sample("[not sampled]", 100 * MS, count=0)
        self.assert_kept("No sample saw 25.0%", {"not_sampled": 100 * MS}, self.save(profile))

    def test_timers(self):
        self.save(sampled().samples("main", 300), "run/a.mm_profdata")
        self.save(sampled(facts={"sampler": "timers"}).samples("main", 300), "run/b.mm_profdata")
        self.assert_kept("Timers took the samples", {"sampler": "timers"}, "run")

    def test_functions_that_probes_dropped(self):
        facts = {"probes": "uprobes", "dropped": "a; b(int, int)", "dropped_2": "c"}
        path = self.save(recorded(facts=facts).interval("main", 0, 10))
        self.assert_kept("dropped 3 functions as too hot", {"dropped_functions": 3}, path)
        self.assertIn("too hot to probe", self.mmprof("export", "-f", "folded", path).stderr)

    def test_missing_samples_never_mark_the_intervals(self):
        self.save(recorded().interval("main", 0, 10), "run/b.mm_profdata")
        for name in "a", "c":
            self.save(sampled(lost=4, facts={"incomplete": "it is static"}).samples("main", 3),
                      f"run/{name}.mm_profdata")
        for members in (self.json_of("info", "run"),
                        self.json_of("export", "run", "--format", "chrome")["otherData"]):
            self.assertEqual([members[key] for key in ("incomplete", "lost", "incomplete_samples")],
                             [False, 0, True])
        self.assertIn("incomplete. The recorder lost 8", self.table("--cpu", "run"))
