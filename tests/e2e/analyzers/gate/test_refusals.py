"""Runs that the gate must neither pass nor keep."""

import json
from xml.etree import ElementTree

from analyzers.compare.runs import WALL_TIME, CompareCase, process

COSTS = {"a": 1000}
CHEAPER = {"a": 10}


class Refusals(CompareCase):
    def setUp(self):
        super().setUp()
        self.update(COSTS)

    def refused(self, *arguments, saying, status=4):
        before = (self.folder / "base.json").read_bytes()
        for extra in [], ["--update"]:
            self.assertRegex(self.check(*extra, *arguments, status=status).stderr, saying)
        self.assertEqual((self.folder / "base.json").read_bytes(), before)

    def refused_always(self, *arguments, saying, status=4):
        self.refused(*arguments, saying=saying, status=status)
        self.update("--migrate", *arguments, status=status)
        (self.folder / "base.json").rename(self.folder / "kept.json")
        self.update(*arguments, status=status)
        self.assertFalse((self.folder / "base.json").exists())
        (self.folder / "kept.json").rename(self.folder / "base.json")

    def test_another_way_of_counting_is_not_comparable(self):
        self.refused(process(COSTS, counter=WALL_TIME), saying="exact.*wall-time")
        self.refused(process(COSTS, cpu_features="sse2"), saying="'sse2 avx2' but .* 'sse2'")
        self.refused(process(COSTS, counter_version="2"), saying="counter_version")
        self.refused(process(COSTS, pinned="nothing"), saying="pinned.*--pin ")
        self.refused(COSTS, "--environment", "gcc 13", saying="environment.*gcc 13")

    def test_another_program_is_not_comparable(self):
        self.refused(process(CHEAPER, "true"), saying="none of the programs")

    def test_migrating_keeps_the_limits_and_rules(self):
        self.update(COSTS, "--threshold", "3", "--limit", "a=7")
        self.update(process(COSTS, cpu_features="sse2"), "--migrate")
        self.assertEqual([self.baseline()[key] for key in ("cpu_features", "threshold", "rules")],
                         ["sse2", "3%", [{"label": "a", "threshold": "7%"}]])

    def test_a_run_that_is_not_whole_never_looks_like_an_improvement(self):
        self.refused_always(process(CHEAPER, lost=3), saying="lost 3 ")
        self.refused_always(process(CHEAPER, complete=False), saying="is incomplete")
        self.refused_always(process(CHEAPER, invalid="multiplexed"), saying="is invalid")
        self.refused_always(self.record(CHEAPER, b""), saying="is incomplete")
        self.refused_always(self.record(COSTS, process(COSTS, "b"), b""), saying="empty profile")
        self.refused_always(COSTS, COSTS, process(COSTS, lost=1), saying="lost 1 ")
        self.refused_always(self.record(COSTS, process(COSTS, "b", lost=1)), saying="lost 1 ")

    def test_a_failed_command_is_not_comparable(self):
        run = self.record(CHEAPER)
        self.save(b"signal 11\n", f"{run}/command-failed")
        self.refused_always(run, saying="killed by signal 11")
        self.refused(next((self.folder / run).glob("*.mm_profdata")), saying="signal 11")
        self.refused(self.save(process(CHEAPER, exit_status="2")), saying="status 2")

    def test_a_command_that_failed_before_it_recorded_is_named(self):
        self.mmrec("-o", "failed", "--no-probes", "--", "sh", "-c", "exit 7", status=7)
        self.refused_always("failed", saying="status 7")

    def test_a_child_that_failed_does_not_spoil_a_command_that_succeeded(self):
        self.check(process(COSTS, exit_status="1"))

    def test_a_copy_is_judged_as_its_inputs_are(self):
        def copy(run):
            self.mmprof("edit", "filter", "--drop-arguments", "-o", "copy.mm_profdata", run)
            return "copy.mm_profdata"

        halves = self.record({"a": 500}, process({"a": 500}, exit_status="1"))
        self.check(copy(halves))
        self.save(b"7\n", f"{halves}/command-failed")
        self.refused(copy(halves), saying="status 7")
        self.refused(copy(self.save(process(CHEAPER, exit_status="2"))), saying="status 2")
        self.refused_always(copy(self.record(COSTS, process(COSTS, cpu_features="sse2"), COSTS)),
                            saying="differ in cpu_features")

    def test_diff_and_aggregate_warn_of_what_the_gate_refuses(self):
        sound, doubtful = self.record(COSTS), self.record(process(COSTS, cpu_features="sse2"))
        self.save(b"7\n", f"{doubtful}/command-failed")
        for verb in "diff", "aggregate":
            self.assertRegex(self.mmprof(verb, "-f", "csv", sound, doubtful).stderr,
                             "(?s)exited with status 7.*differ in cpu_features")

    def test_an_empty_run_is_an_error(self):
        (self.folder / "nothing").mkdir()
        self.refused_always("nothing", saying="no profile", status=1)
        self.refused_always(process({}), saying="is empty", status=1)
        self.refused_always({"a": 0}, saying="is empty", status=1)
        self.refused_always(COSTS, "--ignore", "*", saying="is empty", status=1)
        self.refused_always(COSTS, COSTS, process({}), saying="is empty", status=1)

    def test_runs_must_agree_with_each_other(self):
        other = process(COSTS, cpu_features="sse2")
        self.refused_always(COSTS, other, saying="cpu_features")
        self.refused_always(self.record(COSTS, other), saying="differ in cpu_features")
        self.refused_always(COSTS, self.record(COSTS, process(COSTS, "ld")), saying="program ld")

    def test_a_saved_summary_is_no_run(self):
        self.mmprof("summarize", "-f", "json", "-o", "saved.json", self.record(COSTS))
        self.refused("saved.json", saying="is a summary", status=1)

    def test_each_format_carries_the_refusal(self):
        run = self.record(process(CHEAPER, lost=3))
        report = {name: self.check(run, "-f", name, status=4).stdout
                  for name in ("json", "junit", "markdown", "bencher")}
        self.assertEqual(json.loads(report["json"])["verdict"], "not-comparable")
        self.assertIn("lost 3", ElementTree.fromstring(report["junit"]).find(".//error")
                      .get("message"))
        self.assertRegex(report["markdown"], r"\A\*\*NOT COMPARABLE\*\*: .*lost 3")
        self.assertEqual(json.loads(report["bencher"]), {})
