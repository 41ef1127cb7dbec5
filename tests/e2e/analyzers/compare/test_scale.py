"""Comparisons of very many labels, and of very deep stacks."""

import json

from analyzers.compare.runs import CompareCase, process


class Scale(CompareCase):
    def test_one_label_in_a_hundred_thousand_is_found(self):
        costs = {f"label{number}": 100 for number in range(100_000)}
        before, after = self.record(costs), self.record({**costs, "label77777": 101})
        self.update(before)
        self.assertRegex(self.check(after, status=3).stdout, r"\AREGRESSION: label77777 went")
        self.assertIn("1 of 100,000 labels changed", self.mmprof("diff", before, after).stdout)

    def test_a_stack_a_hundred_thousand_deep_gets_a_short_path(self):
        def deep(cost):
            profile = process({"leaf": cost})
            for depth in range(1, 100_000):
                profile.interval("recurse", 0, cost + depth)
            return self.record(profile)
        before, after = deep(100), deep(200)
        path = "… > " + "recurse > " * 11 + "leaf"
        self.update(before)
        self.assertEqual(self.verdict(after, status=3)["items"][0]["path"], path)
        report = json.loads(self.mmprof("aggregate", "-f", "json", before, after).stdout)
        self.assertEqual([row["path"] for row in report["places"]], [path])
        self.mmprof("flamegraph", "--diff", before, after, "-o", "deep.svg")
