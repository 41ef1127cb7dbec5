"""Every verb on exact counts by function."""

import gzip
import json
import re

from analyzers.costs.counts import Counts, CountsCase, RandomRun, merged, small
from analyzers.costs.test_functions import FIGURES, SMALL, scoped, shell
from profiles import figures

STACKS = {"app;main": 10, "app;main;parse": 30, "app;main;parse;peek": 15,
          "app;main;parse;peek;lex": 45, "app;main;emit;[merged stacks]": 200}


class Verbs(CountsCase):
    def setUp(self):
        super().setUp()
        self.recording = self.write(merged().without_scopes(300))

    def json(self, *arguments):
        return json.loads(self.mmprof(*arguments, "-f", "json", self.recording).stdout)

    def test_no_output_speaks_of_samples_or_time(self):
        for command in ("summarize", "summarize -f csv", "summarize -f json --by line", "tree",
                        "annotate lex", "annotate -f json lex", "callgraph", "callgraph -f json",
                        "callgraph -f dot", "callgraph -f blame", "dump", "dump -f json",
                        f"diff {self.recording}", f"aggregate {self.recording}"):
            with self.subTest(command=command):
                text = self.mmprof(*command.split(), self.recording).stdout
                self.assertIn("lex", text) if "diff" not in command else self.assertIn("300", text)
                self.assertNotRegex(text.replace(str(self.folder), ""), r"(?i)sample|\d ?[nµm]s\b")

    def test_a_merged_stack_ends_in_its_own_frame(self):
        self.assertEqual(self.folded(self.recording), STACKS)
        svg = self.mmprof("flamegraph", self.recording).stdout
        self.assertIn("[merged stacks]", svg)
        self.assertRegex(svg, r"parse\nTotal 90 instructions .*\nSelf 30 instructions .*\n3 calls")

    def test_annotate_has_the_lines_of_contexts_and_of_merged_counts(self):
        annotation = self.json("annotate", "emit")
        self.assertEqual([(row["file"], row["line"], row["self"], row["total"])
                          for row in annotation["lines"]],
                         [("emit.c", 1, 0, 200), ("emit.c", 2, 30, 30), ("put.c", 1, 20, 20)])
        self.assertEqual(annotation["functions"], [
            {"label": "emit", "count": 2, "self": 30, "self_with_inlined": 50, "total": 200}])
        (lex,) = self.json("annotate", "lex")["lines"]
        self.assertEqual((lex["count"], lex["self"], lex["total"]), (14, 195, 195))
        result = self.mmprof("annotate", "--asm", "lex", self.recording, status=1)
        self.assertIn("kept by source line", result.stderr)

    def test_annotate_has_the_exact_total_of_a_function_below_merged_stacks(self):
        truth = RandomRun(1, (0, 9))
        self.recording = self.write(truth.counts, name="random")
        functions = self.json("annotate", "f?")["functions"]
        self.assertEqual({row["label"]: (row["count"], row["total"]) for row in functions},
                         {name: (calls, truth.totals[name]) for name, calls in truth.calls.items()})

    def test_the_call_graph_has_calls_on_the_edges_where_they_are_known(self):
        edges = {(row["label"], callee["label"]): (callee["count"], callee["total"])
                 for row in self.json("callgraph")["functions"] for callee in row["callees"]}
        self.assertEqual(edges, {("main", "parse"): (3, 90), ("parse", "peek"): (0, 60),
                                 ("peek", "lex"): (9, 45), ("main", "emit"): (0, 200),
                                 ("emit", "[merged stacks]"): (0, 200)})
        text = self.mmprof("callgraph", self.recording).stdout
        self.assertRegex(text, r"9 times +45 +lex")
        self.assertNotRegex(text, r"\b0 (times|calls)")

    def test_the_tree_has_calls_and_the_heaviest_first(self):
        text = self.mmprof("tree", self.recording).stdout
        self.assertEqual(re.findall(r"(\d+) instructions - (.*)", text)[:5], [
            ("300", "main (1 call)"), ("200", "emit"), ("200", "[merged stacks]"),
            ("90", "parse (3 calls)"), ("60", "peek")])

    def test_a_chrome_trace_nests_the_stacks(self):
        result = self.mmprof("export", "-f", "chrome", self.recording)
        self.assertIn("no order in time", result.stderr)
        spans = {event["name"]: (round(event["ts"] * 1000), round(event["dur"] * 1000))
                 for event in json.loads(result.stdout)["traceEvents"] if event["ph"] == "X"}
        self.assertEqual(spans, {"app": (0, 300), "main": (0, 300), "emit": (0, 200),
                                 "[merged stacks]": (0, 200), "parse": (200, 90),
                                 "peek": (200, 60), "lex": (200, 45)})

    def test_the_firefox_and_pprof_exports_have_every_instruction_once(self):
        profile = json.loads(self.mmprof("export", "-f", "firefox", self.recording).stdout)
        self.assertEqual(sum(profile["threads"][0]["samples"]["weight"]), 300)
        self.mmprof("export", "-f", "pprof", "-o", "out.pb.gz", self.recording)
        data = gzip.decompress((self.folder / "out.pb.gz").read_bytes())
        for text in b"calls", b"peek.c", b"[merged stacks]", b"Stacks are merged":
            self.assertIn(text, data)
        self.assertNotIn(b"samples", data)

    def test_info_and_dump_show_what_is_stored(self):
        (info,) = self.json("info")["profiles"]
        self.assertEqual([info[key] for key in ("costs", "cost", "calls", "merged")],
                         ["functions", 300, 20, 200])
        sums = {}
        for event in self.events(self.recording):
            sums[event["type"]] = sums.get(event["type"], 0) + event.get("value", 0)
        self.assertEqual(sums, {"cost": 300, "calls": 13, "merged_cost": 200, "merged_calls": 7,
                                "total": 395, "interval": 0})

    def test_diff_takes_recordings_and_saved_summaries(self):
        before = self.write(small().without_scopes(100), name="before")
        after = self.write(small(parse_cost=37).without_scopes(107), name="after")
        self.mmprof("summarize", "-f", "json", "-o", "before.json", before)
        for base in before, "before.json":
            self.assertRegex(self.mmprof("diff", base, after).stdout, r"parse .*\+7\b")

    def test_measuremes_commands_read_the_intervals_as_measureme_does(self):
        (path,) = self.recording.iterdir()
        self.assertRegex(self.mmprof("measureme", "summarize", "summarize", path).stdout,
                         r"\| app +\| 300")
        (path,) = self.write(scoped(), name="scoped").iterdir()
        self.assertRegex(self.mmprof("measureme", "summarize", "summarize", path).stdout,
                         r"\| work +\| 50 instructions +\| 100\.0")


class Gate(CountsCase):
    def run_of(self, name, lex, parse):
        counts = Counts().context("lex:1", 1, {"lex:1": lex})
        counts.context("parse:1", 1, {"parse:1": parse})
        return self.write(counts.without_scopes(lex + parse), name=name)

    def test_a_run_without_scopes_is_judged_by_its_processes(self):
        self.mmprof("check", "--update", "-b", "base.json", self.run_of("base", 10**7, 10**7))
        self.mmprof("check", "-b", "base.json", self.run_of("moved", 1, 2 * 10**7 - 1))
        self.mmprof("check", "-b", "base.json", self.run_of("slower", 10**7, 2 * 10**7), status=3)

    def test_functions_are_judged_on_request(self):
        check = "check", "--limit", "*=1%", "-b", "base.json"
        self.mmprof(*check, "--update", self.run_of("base", 10**7, 10**7))
        result = self.mmprof(*check, self.run_of("moved", 1, 2 * 10**7 - 1), status=3)
        self.assertIn("parse", result.stdout)

    def test_work_after_the_last_scope_is_a_regression(self):
        runs = [self.write(Counts().scope("work", 0, 10**7).thread_total(0, end), name=str(end))
                for end in (10**7, 124 * 10**5)]
        self.mmprof("check", "--update", "-b", "base.json", runs[0])
        self.mmprof("check", "-b", "base.json", runs[1], status=3)


class Edits(CountsCase):
    def edit(self, *arguments):
        self.mmprof("edit", *arguments, "-o", "copy.mm_profdata")
        return self.folder / "copy.mm_profdata"

    def test_a_copy_has_the_same_figures_in_both_views(self):
        runs = (self.write(RandomRun(3, (1, 9)).counts, shell(), name="plain"),
                self.write(scoped(), shell(), name="mixed"))
        for run in runs:
            copy = self.edit("recover", run)
            for options in [], ["--intervals"], ["--functions"], ["--functions", "--by", "line"]:
                with self.subTest(run=run.name, options=options):
                    before, after = self.summary(*options, run), self.summary(*options, copy)
                    self.assertEqual(after["items"], before["items"])
                    self.assertEqual(after["total"], before["total"])

    def test_truncating_keeps_the_counts_whole(self):
        run = self.write(small().scope("a", 0, 5).scope("b", 5, 9).thread_total(0, 100))
        copy = self.edit("truncate", "-n", "1", run)
        self.assertEqual(figures(self.summary(copy), "self"), {"a": 5})
        self.assertEqual(figures(self.summary("--functions", copy), *FIGURES), SMALL)

    def test_an_excluded_function_gives_away_its_cost_but_not_its_calls(self):
        run = self.write(merged().without_scopes(300))
        copy = self.edit("filter", "--exclude", "lex", run)
        self.assertNotIn(b"lex", copy.read_bytes())
        self.assertEqual(figures(self.summary(copy), *FIGURES), {
            "main": (1, 10, 300), "parse": (3, 30, 90), "peek": (0, 60, 60), "emit": (2, 30, 200),
            "put": (0, 20, 20), "[merged stacks]": (0, 150, 150)})

    def test_a_chosen_function_keeps_its_figures_below_merged_stacks(self):
        copy = self.edit("filter", "--label", "lex", self.write(merged().without_scopes(300)))
        self.assertEqual(figures(self.summary(copy), *FIGURES),
                         {"lex": (14, 195, 195), "[merged stacks]": (0, 50, 50)})

    def test_intervals_leaves_the_counts_out(self):
        copy = self.edit("recover", "--intervals", self.write(merged().without_scopes(300)))
        self.assertEqual(figures(self.summary(copy), "self"), {"app": 300})
        self.mmprof("summarize", "--functions", copy, status=1)
