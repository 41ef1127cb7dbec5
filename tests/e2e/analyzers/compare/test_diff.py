"""mmprof diff, on profiles, folders and saved summaries."""

import csv
import io
import json

from analyzers.compare.runs import HOSTILE, WALL_TIME, CompareCase, by_label, process
from harness import reference
from profiles import Profile

BEFORE = {"same": 50, "slower": 1000, "faster": 900, "gone": 30}
AFTER = {"same": 50, "slower": 1250, "faster": 300, "new": 400}


class Diff(CompareCase):
    def diff(self, *arguments, **options):
        return json.loads(self.mmprof("diff", "-f", "json", *arguments, **options).stdout)

    def test_changes_come_by_impact_with_new_and_gone_labels(self):
        text = self.mmprof("diff", self.record(BEFORE), self.record(AFTER)).stdout
        self.assertEqual(text.split("\n"), [
            "Label   Self before  Self after  Change        %  Calls  ± Calls  ± Total",
            "faster          900         300    -600  -66.67%      1        0     -600",
            "new               0         400    +400      new      1       +1     +400",
            "slower        1,000       1,250    +250  +25.00%      1        0     +250",
            "gone             30           0     -30     gone      0       -1      -30",
            "",
            "Total exact: 1,980 to 2,000 instructions, +20 (+1.01%). 4 of 5 labels changed.",
            ""])

    def test_programs_get_every_label_with_exact_figures(self):
        runs = self.record(BEFORE), self.record(AFTER)
        report = self.diff(*runs)
        self.assertEqual(by_label(report["items"], "self_change_percent"),
                         {"faster": -66.6667, "new": None, "slower": 25, "gone": -100, "same": 0})
        self.assertEqual(report["change"], sum(row["self_change"] for row in report["items"]))
        rows = csv.DictReader(io.StringIO(self.mmprof("diff", "-f", "csv", "-n2", *runs).stdout))
        self.assertEqual([(row["label"], row["presence"], row["self_change"]) for row in rows],
                         [("faster", "both", "-600"), ("new", "new", "400")])

    def test_a_tiny_change_never_reads_as_none(self):
        text = self.mmprof("diff", self.record({"a": 10**12}), self.record({"a": 10**12 + 1}))
        self.assertIn("+1 (+<0.001%)", text.stdout)

    def test_two_single_programs_pair_whatever_their_names(self):
        report = self.diff(self.record(process({"a": 5}, "old")),
                           self.record(process({"a": 7}, "new")))
        self.assertEqual(by_label(report["items"], "self_change"), {"a": 2})

    def crates(self, **costs):
        return self.record(*(Profile(cmd=f"rustc --crate-name {name} lib.rs")
                             .interval("typeck", 0, cost) for name, cost in costs.items()))

    def test_folders_pair_by_crate_and_leftovers_are_listed(self):
        runs = self.crates(core=100, old=7, serde=500), self.crates(serde=300, young=9, core=130)
        items = self.diff(*runs)["items"]
        self.assertEqual([(row["program"], row["self_change"]) for row in items],
                         [("serde", -200), ("core", 30), ("young", 9), ("old", -7)])
        self.assertIn("Only in run1: old. Only in run2: young.", self.mmprof("diff", *runs).stdout)
        self.assertEqual(by_label(self.diff("--merge-programs", *runs)["items"], "self_change"),
                         {"typeck": -168})

    def test_a_thread_need_not_be_in_every_program(self):
        runs = [self.record(process({"a": 5}).interval("b", 0, cost, thread=2),
                            process({"c": cost}, "other")) for cost in (10, 30)]
        self.assertEqual(by_label(self.diff("-t", "2", *runs)["items"], "self_change"), {"b": 20})

    def test_a_saved_summary_stands_for_its_profile(self):
        before, after = self.record(BEFORE), self.record(AFTER)
        expected = self.diff(before, after)["items"]
        saved = self.mmprof("summarize", "-f", "json", before).stdout
        for encoding in "utf-8", "utf-8-sig", "utf-16":
            path = self.save(saved.replace("\n", "\r\n").encode(encoding), "saved")
            self.assertEqual(self.diff(path, after)["items"], expected)
        self.assertEqual(self.diff("-", after, input=saved)["items"], expected)
        piped = self.diff("-", after, input=process(BEFORE).encode(), encoding=None)
        self.assertEqual(piped["items"], expected)

    def test_a_summary_that_cannot_serve_is_refused(self):
        run = self.record(BEFORE)
        self.mmprof("summarize", "-f", "json", "--top", "1", "-o", "top.json", run)
        self.assert_refused("diff", "top.json", run, saying="leaves labels out")
        whole = self.summary(run)
        for items, saying in [(whole["items"][1:], "leaves labels out"),
                              ([{**row, "thread": "1"} for row in whole["items"]], "by thread")]:
            path = self.save(json.dumps({**whole, "items": items}).encode(), "part.json")
            self.assert_refused("diff", path, run, saying=saying)
        self.assert_refused("diff", self.save(b'{"a": 1}'), run, saying="not a summary")
        self.mmprof("diff", "-f", "json", "-o", "diff.json", run, run)
        self.assert_refused("diff", "diff.json", run, saying="diff.json")

    def test_different_units_are_refused_naming_both(self):
        runs = self.record(BEFORE), self.record(process(AFTER, counter=WALL_TIME))
        self.assert_refused("diff", *runs, "-o", "out", status=4,
                            saying=r"run1 counts instructions \(exact\) but run2 counts ns")
        self.assertFalse((self.folder / "out").exists())

    def test_doubts_about_a_run_are_told(self):
        runs = self.record(BEFORE), self.record(process(AFTER, lost=4, cpu_features="sse2"))
        done = self.mmprof("diff", *runs)
        self.assertIn("In run2: The recorder lost 4 events.", done.stdout)
        self.assertIn("differ in cpu_features", done.stderr)
        self.assertEqual(self.diff(*runs)["after"]["lost"], 4)

    def test_labels_stay_text(self):
        runs = self.record({HOSTILE: 1}), self.record({HOSTILE: 2})
        self.assertEqual(self.diff(*runs)["items"][0]["label"], HOSTILE)
        for name in "table", "markdown", "csv":
            self.assertNotIn("\x1b", self.mmprof("diff", "-f", name, *runs).stdout)

    def test_long_labels_fit_the_terminal(self):
        runs = self.record({"x" * 200: 1}), self.record({"x" * 200: 2})
        lines = self.on_terminal("diff", *runs, columns=60, env={"NO_COLOR": "1"}).splitlines()
        self.assertLessEqual(max(map(len, lines)), 60)
        self.assertRegex(lines[1], r"x+…x+ .* \+100\.00%")

    def test_it_takes_two_runs_and_overwrites_neither(self):
        path = self.save(process(BEFORE))
        self.assert_refused("diff", path, saying="two runs", status=2)
        self.assert_refused("diff", path, self.record(AFTER), "-o", path, saying="inputs")

    def test_real_profiles_and_summaries_change_as_measureme_says(self):
        folder = reference("corpus/mm")
        expected = {}
        for row in json.loads((folder / "diff.json").read_text())["query_data"]:
            size = row["self_time"]["duration"]
            sign = 1 if row["self_time"]["is_positive"] else -1
            expected[row["label"]] = sign * (size["secs"] * 10**9 + size["nanos"])
        profile, summary = ".mm_profdata.gz", ".summarize.json"
        for before, after in (profile, profile), (summary, summary), (summary, profile):
            report = self.diff(folder / f"diff_before{before}", folder / f"diff_after{after}")
            self.assertEqual(by_label(report["items"], "self_change"), expected)
            self.assertEqual(report["change"], 23_473_697)
            self.assertEqual(by_label(report["artifacts"], "change")["object_file"], 14880)
            self.assertEqual("total_change" in report["items"][0], before == after)
