"""Comparisons of recordings of samples."""

from analyzers.costs.stacks import Sampled, SampledCase, by_label
from profiles import Profile

MS = 10**6


class Runs(SampledCase):
    def record(self, parse, lex=200):
        """Two programs in one file, with so many samples in the first one's functions."""
        data = Sampled(programs={7: "app", 9: "tool"})
        data.add_stack("main parse", MS, times=parse).add_stack("main lex", MS, times=lex)
        data.add_stack("parse", MS, times=10, pid=9)
        return self.write(data, f"{parse}-{lex}.data")

    def test_the_programs_of_one_file_are_compared_apart(self):
        before, after = self.record(100), self.record(130)
        report = self.json_of("diff", before, after)
        self.assertEqual({(row["program"], row["label"]): (row["count_after"], row["self_change"])
                          for row in report["items"]},
                         {("app", "parse"): (130, 30 * MS), ("app", "lex"): (200, 0),
                          ("app", "main"): (0, 0), ("tool", "parse"): (10, 0)})
        with open(self.folder / before, "rb") as file:
            piped = self.json_of("diff", "-", after, input=file.read().decode("latin-1"),
                                 encoding="latin-1")
        self.assertEqual(piped["items"], report["items"])
        self.assertRegex(self.text_of("diff", before, after), r"\A.* Samples +± Samples ")

    def test_the_common_options_reach_every_run(self):
        before, after = self.record(100), self.record(130)
        self.assertEqual(self.json_of("diff", "--samples", before, after)["change"], 30)
        self.assertEqual(self.json_of("diff", "-t", "9", before, after)["after"]["total"], 10 * MS)
        self.assertIn("310 to 340 samples",
                      self.text_of("flamegraph", "--samples", "--diff", before, after))

    def test_a_saved_summary_remembers_that_it_is_of_samples(self):
        before, after = self.record(100), self.record(130)
        self.mmprof("summarize", "-f", "json", "-o", "saved.json", before)
        self.assertEqual(by_label(self.json_of("diff", "saved.json", after)["items"][:1],
                                  "count_before", "count_after"), {"parse": (110, 140)})

    def test_variance_is_traced_to_its_stack(self):
        report = self.json_of("aggregate", *map(self.record, (100, 110, 150)))
        self.assertEqual([(row["path"], row["median"]) for row in report["places"]],
                         [("app > main > parse", 110 * MS)])

    def test_the_gate_warns_and_allows_for_chance(self):
        check = "check", "--baseline", "base.json"
        self.assertIn("these costs are sampled",
                      self.mmprof(*check, "--update", "-n5", self.record(100)).stderr)
        self.assertIn('{"self": 100000000, "samples": 100, "noise": 42426406}',
                      (self.folder / "base.json").read_text())
        likely = self.json_of(*check, self.record(140))["items"][0]
        self.assertEqual((likely["status"], likely["count_after"]), ("noisy", 140))
        unlikely = self.json_of(*check, self.record(160), status=3)["items"][0]
        self.assertEqual((unlikely["status"], unlikely["path"]),
                         ("regressed", "app > main > parse"))
        counted = Profile(counter={"name": "cpu-clock", "units": [["ns", 1]]})
        counted.interval("parse", 0, 5)
        self.assert_refused(*check, self.save(counted), saying="has the costs of samples", status=4)
