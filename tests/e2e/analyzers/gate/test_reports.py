"""What the gate says, in each of its formats."""

import json
import os
import re
from xml.etree import ElementTree

from analyzers.compare.runs import HOSTILE, CompareCase, process


def nested(lex, calls=1):
    profile = process({})
    for call in range(calls):
        profile.interval("lex", call * lex, (call + 1) * lex)
    end = calls * lex + 500
    return profile.intervals(("parse", 0, end), ("lex", end, end + 10), ("main", 0, end + 110))


class Reports(CompareCase):
    def setUp(self):
        super().setUp()
        self.update(nested(1000))
        self.worse = self.record(nested(1000, calls=3))

    def test_the_table_leads_with_the_verdict_and_gives_calls_and_the_path(self):
        self.assertEqual(self.check(self.worse, status=3).stdout.split("\n")[:5], [
            "REGRESSION: lex went from 1,010 to 3,010 instructions, +2,000 (+198.02%).",
            "",
            "Status     Label  Baseline    Now  Change         %  Allowed  Calls  ± Calls",
            "regressed  lex       1,010  3,010  +2,000  +198.02%        0      4       +2",
            "    app > main > parse > lex"])

    def test_only_an_improvement_suggests_an_update(self):
        self.assertRegex(self.check(nested(500)).stdout, r"(?s)\APASS.*improved +lex.*--update")
        self.assertNotIn("--update", self.check(nested(1000)).stdout)

    def test_markdown_stays_short_and_prefers_what_is_beyond_its_limit(self):
        costs = {f"label{number}": 10**6 for number in range(300)}
        self.update({**costs, "small": 100}, "--threshold", "1")
        run = {**{label: cost + 1000 for label, cost in costs.items()}, "small": 50}
        text = self.check(run, "-f", "markdown").stdout
        self.assertEqual(sum(line.startswith("|") for line in text.split("\n")), 12)
        self.assertRegex(text, r"(?s)\A\*\*PASS\*\*.*\| improved \| small .*Not listed: 291")

    def test_json_has_every_figure(self):
        report = self.verdict(self.worse, status=3)
        self.assertEqual(report["verdict"], "regression")
        self.assertEqual(report["items"][0], {
            "status": "regressed", "program": "app", "label": "lex", "before": 1010, "after": 3010,
            "change": 2000, "change_percent": 198.02, "allowed": 0, "noise": 0, "count_before": 2,
            "count_after": 4, "path": "app > main > parse > lex"})
        self.assertEqual([(row["before"], row["after"]) for row in report["totals"]],
                         [(1610, 3610)])

    def test_junit_has_a_case_for_each_label_and_total(self):
        suite = ElementTree.fromstring(self.check(self.worse, "-f", "junit", status=3).stdout)[0]
        failed = {case.get("name"): case.find("failure") is not None for case in suite}
        self.assertEqual(failed, {"lex": True, "main": False, "parse": False, "(all)": True})
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("4", "2"))

    def test_bencher_gets_the_costs_of_the_run(self):
        report = json.loads(self.check(self.worse, "-f", "bencher", status=3).stdout)
        self.assertEqual(report, {
            name: {"instructions": {"value": value}} for name, value in
            [("app", 3610), ("app/lex", 3010), ("app/main", 100), ("app/parse", 500)]})

    def test_bencher_has_both_versions_and_names_that_fit(self):
        run = self.record({"é" * 600 + "a": 1, "é" * 600 + "b": 2})
        old, new = (json.loads(self.check(run, "-f", name).stdout)
                    for name in ("bencher", "bencher-v1"))
        self.assertEqual(new, {name: [{"measures": measures}] for name, measures in old.items()})
        self.assertEqual(len(old), 3)
        self.assertIn(max(len(name.encode()) for name in old), (1023, 1024))

    def test_further_reports_go_to_files_but_never_over_the_baseline(self):
        done = self.check(self.worse, "--report", "json=a", "--report", "gitlab=b", status=3)
        self.assertRegex(done.stdout, r"\AREGRESSION")
        self.assertEqual(json.loads((self.folder / "a").read_text())["verdict"], "regression")
        issue, = json.loads((self.folder / "b").read_text())
        self.assertEqual(issue["location"], {"path": "base.json", "lines": {"begin": 1}})
        self.check(self.worse, "--report", "json=base.json", status=1)
        self.assertEqual(self.check(nested(1000), "-f", "gitlab").stdout, "[]\n")

    def test_a_label_cannot_add_a_workflow_command(self):
        label = "::stop-commands::x\n::error::100% ##[error]"
        self.update({label: 1}, "--migrate")
        lines = self.check({label: 9}, "-f", "github", status=3).stdout.splitlines()
        command, = (line for line in lines if line.lstrip().startswith("::"))
        self.assertRegex(command, r"\A::error file=base.json,line=1,title=[\w ]+::.*100%25 ")
        self.assertNotIn("##[", "".join(lines))

    def test_labels_and_programs_stay_text(self):
        self.update(self.record(process({HOSTILE: 100}, HOSTILE), {"a": 1}), "--migrate")
        run = self.record(process({HOSTILE: 200}, HOSTILE), {"a": 1})
        report = {name: self.check(run, "-f", name, status=3).stdout
                  for name in ("table", "markdown", "junit", "json", "bencher")}
        self.assertNotIn("\x1b", "".join(report.values()))
        self.assertNotIn("<b", report["markdown"])
        row = report["markdown"].split("\n")[4]
        self.assertEqual(len(re.findall(r"(?<!\\)\|", row)), 12)
        case = ElementTree.fromstring(report["junit"])[0][0]
        self.assertEqual(case.get("name"), HOSTILE.replace("\x1b", r"\x1b").replace("\n", r"\n"))
        self.assertEqual(json.loads(report["json"])["items"][0]["label"], HOSTILE)
        self.assertIn(f"{HOSTILE}/{HOSTILE}", json.loads(report["bencher"]))

    def test_a_file_gets_the_report_of_a_regression(self):
        self.check(self.worse, "-f", "json", "-o", "out.json", status=3)
        self.assertEqual(json.loads((self.folder / "out.json").read_text())["verdict"],
                         "regression")

    def test_a_closed_pipe_does_not_turn_a_regression_into_a_pass(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        many = self.record({f"label{number}": 10 for number in range(2000)})
        for run in self.worse, many:
            self.assertEqual(self.check(run, "-f", "json", stdout=writer, status=3).stderr, "")

    def test_a_terminal_gets_colour_and_lines_that_fit(self):
        words = ("check", "--baseline", "base.json", self.worse)
        self.assertIn("\x1b[31mregressed", self.on_terminal(*words, status=3))
        plain = self.on_terminal(*words, columns=50, env={"NO_COLOR": "1"}, status=3)
        self.assertNotIn("\x1b", plain)
        self.assertLessEqual(max(map(len, plain.splitlines())), 50)
        self.assertIn("+198.02%", plain.splitlines()[4])
