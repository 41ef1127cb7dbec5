"""mmprof aggregate: medians, spread, and where the variance arises."""

import json
import statistics

from analyzers.compare.runs import WALL_TIME, CompareCase, by_label, process
from harness import reference


class Aggregate(CompareCase):
    def aggregate(self, *arguments):
        return json.loads(self.mmprof("aggregate", "-f", "json", *arguments).stdout)

    def test_each_label_has_its_median_and_spread(self):
        costs = [900, 1000, 1100, 5000]
        report = self.aggregate(*(self.record({"a": cost, "b": 7}) for cost in costs))
        self.assertEqual([(row["label"], row["median"], row["min"], row["max"], row["deviation"])
                          for row in report["items"]],
                         [("a", 1050, 900, 5000, int(statistics.stdev(costs))), ("b", 7, 7, 7, 0)])
        self.assertEqual((report["median"], report["min"], report["max"]), (1057, 907, 5007))

    def test_a_difference_of_one_shows_in_huge_costs(self):
        report = self.aggregate(*(self.record({"a": 2**47 + more}) for more in (0, 1, 2)))
        self.assertEqual(by_label(report["items"], "deviation"), {"a": 1})

    def test_a_run_that_lacks_a_label_counts_with_zero(self):
        report = self.aggregate(*map(self.record, [{"a": 5, "rare": 9}, {"a": 5}, {"a": 5}]))
        self.assertEqual([report["items"][1][key] for key in ("label", "runs", "median", "max")],
                         ["rare", 1, 0, 9])

    def test_variance_is_traced_to_its_stack_whichever_thread_ran_it(self):
        runs = [self.record(process({}).intervals(
            ("read", 0, 500, thread), ("load", 0, 600, thread),
            ("read", 0, cost, thread + 1), ("save", 0, cost + 50, thread + 1),
            ("exit", cost + 50 + gap, cost + 60 + gap, thread + 1)))
            for thread, cost, gap in [(1, 100, 0), (7, 400, 100), (3, 700, 200)]]
        self.assertEqual([(row["path"], row["deviation"], row["variance_percent"])
                          for row in self.aggregate(*runs)["places"]],
                         [("app > save > read", 300, 90), ("app (between intervals)", 100, 10)])
        self.assertRegex(self.mmprof("aggregate", *runs).stdout,
                         r"Where the variance arises.*\napp > save > read .* 90\.00%")

    def test_equal_runs_have_no_places(self):
        runs = self.record({"a": 5}), self.record({"a": 5})
        self.assertEqual(self.aggregate(*runs)["places"], [])
        self.assertIn("the same in each", self.mmprof("aggregate", *runs).stdout)

    def test_programs_stay_apart_unless_merged(self):
        runs = [self.record(process({"main": 10}, "cc"), process({"main": cost}, "ld"))
                for cost in (100, 200, 300)]
        items = self.aggregate(*runs)["items"]
        self.assertEqual([(row["program"], row["median"]) for row in items],
                         [("ld", 200), ("cc", 10)])
        self.assertEqual(by_label(self.aggregate("--merge-programs", *runs)["items"], "median"),
                         {"main": 210})

    def test_labels_can_be_sorted_and_cut(self):
        runs = [self.record({"large": 1000, "shaky": cost}) for cost in (1, 50)]
        report = self.aggregate("--sort", "deviation", "--top", "1", *runs)
        self.assertEqual((report["items"][0]["label"], report["omitted_items"]), ("shaky", 1))

    def test_it_needs_several_runs_of_one_counter(self):
        run = self.record({"a": 5})
        self.assert_refused("aggregate", run, saying="two runs", status=2)
        self.assert_refused("aggregate", run, self.record(process({"a": 5}, counter=WALL_TIME)),
                            saying="exact.*wall-time", status=4)

    def test_real_runs_have_the_medians_of_measuremes_summaries(self):
        stems = [str(reference(f"corpus/mm/agg_{number}")) for number in (1, 2, 3)]
        costs = {}
        for stem in stems:
            with open(stem + ".summarize.json", encoding="utf-8") as file:
                for row in json.load(file)["query_data"]:
                    costs.setdefault(row["label"], []).append(row["self_time"]["nanos"])
        for ending in ".mm_profdata.gz", ".summarize.json":
            report = self.aggregate(*(stem + ending for stem in stems))
            self.assertEqual(by_label(report["items"], "median"),
                             {label: statistics.median(each) for label, each in costs.items()})
