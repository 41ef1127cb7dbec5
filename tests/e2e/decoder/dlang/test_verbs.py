"""What each verb makes of a D log."""

import errno
import shutil

from decoder.dlang.logs import LEX, MAIN, PARSE, PROGRAM, LogCase, by_symbol
from harness import BUILD

NOTE = "The self cost of 1 function is negative"


def parse_costs(own):
    return {**PROGRAM, PARSE: (900 + own, own, PROGRAM[PARSE][2]),
            MAIN: (1050 + own, 100, PROGRAM[MAIN][2])}


class Summaries(LogCase):
    def test_json_has_exact_ticks_and_nothing_that_the_log_cannot_tell(self):
        summary = self.summary(self.log(frequency=1000))
        self.assertEqual([summary[key] for key in ("unit", "ticks_per_second", "costs", "total")],
                         ["ticks", 1000, "calls", 1000])
        self.assertEqual([item["label"] for item in summary["items"]],
                         ["app.lex(int)", "D main", "c_leaf", "app.parse(immutable(char)[])"])
        self.assertEqual(summary["items"][-1],
                         {"label": "app.parse(immutable(char)[])", "mangled": PARSE, "count": 5,
                          "self": -50, "self_percent": -5, "total": 850, "total_percent": 85})

    def test_people_see_time_only_where_the_frequency_is_known(self):
        table = self.mmprof("summarize", self.log()).stdout
        self.assertRegex(table, r"\) +5 +-50 +-5.00 +850 +85.00\n")
        self.assertIn(f"Total trace-timer: 1,000 ticks. {NOTE}", table)
        self.assertIsNone(self.summary("trace.log")["ticks_per_second"])
        table = self.mmprof("summarize", self.log(frequency=10**6)).stdout
        self.assertRegex(table, r"\) +5 +-50.00 µs +-5.00 +850.00 µs +85.00\n")
        self.assertIn("Hz: 1.00 ms.", table)
        self.assertIn(f"{2**59} s", self.mmprof("summarize", self.log({"f": (2**59, 1, {})},
                                                                      frequency=1)).stdout)

    def test_every_format_keeps_the_sign(self):
        for arguments, expected in (
                (["summarize", "-f", "csv"], f",{PARSE},5,-50,-5.000,850,85.000,function\n"),
                (["summarize", "-f", "markdown"], "| 5 | -50 | -5.00 |"),
                (["callgraph"], "self -50 (-5.00%), 5 calls"),
                (["callgraph", "-f", "json"], '"self": -50, "self_percent": -5.000'),
                (["callgraph", "-f", "dot"], r"\n85.00% (-5.00%)"),
                (["callgraph", "-f", "blame"], " -50 ")):
            text = self.mmprof(*arguments, self.log()).stdout
            self.assertIn(expected, text)
            self.assertEqual(NOTE in text, arguments[-1] not in ("csv", "json"))

    def test_filters_choose_by_name_and_by_the_size_of_a_cost(self):
        for options, expected in ((["--label", "app.*"], [LEX, PARSE]),
                                  (["--min-percent", "5"], [LEX, MAIN, "c_leaf", PARSE]),
                                  (["--min-percent", "6"], [LEX, MAIN]),
                                  (["--sort", "count", "--top", "2"], [LEX, PARSE])):
            self.assertEqual(list(by_symbol(self.summary(*options, self.log())["items"])), expected)

    def test_functions_whose_names_are_equal_stay_apart(self):
        symbols = ["_D1a1fFiZv", "_D1a1fFdZv", "_D1a1fFNaiZv", "_D1a__T1gTiZQfFZv",
                   "_D1a__T1gTdZQfFZv"]
        name = self.log({symbol: (9 - rank, 9 - rank, {}) for rank, symbol in enumerate(symbols)})
        expected = ["a.f(int) [_D1a1fFiZv]", "a.f(double)", "a.f(int) [_D1a1fFNaiZv]",
                    "a.g!(int).g()", "a.g!(double).g()"]
        self.assertEqual([item["label"] for item in self.summary(name)["items"]], expected)
        names = [function["name"] for function in self.json_of("callgraph", name)["functions"]]
        self.assertEqual(len(set(names)), len(symbols))

    def test_without_main_the_total_is_that_of_all_outermost_functions(self):
        name = self.log({"first": (30, 10, {"leaf": 1}), "second": (70, 70, {}),
                         "leaf": (20, 20, {})})
        self.assertEqual(by_symbol(self.summary(name)["items"], "total_percent"),
                         {"first": (30,), "second": (70,), "leaf": (20,)})

    def test_several_logs_add_up_if_their_timers_agree(self):
        names = self.log(), self.log(name="other.log")
        self.assertEqual(by_symbol(self.summary(*names)["items"], "count", "self")[PARSE],
                         (10, -100))
        self.assertEqual(self.edges(*names)[PARSE, LEX], 80)
        for verb in "summarize", "callgraph", "diff":
            self.assert_refused(verb, "trace.log", self.log(name="timed.log", frequency=5),
                                saying="trace-timer@5Hz", status=4)
        huge = self.log({"f": (2**59, 2**59, {})})
        self.assert_refused("summarize", huge, huge, huge, saying="fewer inputs")

    def test_threads_that_meet_their_first_numbers_at_once_accept_them(self):
        names = self.log(), self.log(name="other.log")
        for _ in range(50):
            self.assertEqual(by_symbol(self.summary(*names)["items"], "count", "self")[PARSE],
                             (10, -100))

    def test_the_library_gives_signs_symbols_and_the_frequency(self):
        text = self.run_command(BUILD / "tests/e2e/analyzers/costs/library_user",
                                self.log(frequency=1000)).stdout
        self.assertIn("costs 2, 1000 ticks at 1000\n", text)
        self.assertIn(f" {PARSE} 5 0 -50 850\n", text)
        self.assertIn(f"the walk gives {-errno.ENOTSUP}\n", text)


class CallGraphs(LogCase):
    def test_edges_have_counts_and_no_costs(self):
        self.assertEqual(self.edges(self.log()), {(MAIN, PARSE): 2, (MAIN, "c_leaf"): 1,
                                                  (PARSE, LEX): 40, (PARSE, PARSE): 3})
        main = self.json_of("callgraph", "trace.log")["functions"][0]
        self.assertEqual(main["callees"][1],
                         {"label": "c_leaf", "name": "c_leaf", "mangled": "c_leaf", "count": 1})
        self.assertIn("  Calls:\n    40 times  app.lex(..)\n     3 times  app.parse(..)\n",
                      self.mmprof("callgraph", "trace.log").stdout)

    def test_the_blame_list_keeps_ties(self):
        name = self.log({symbol: (10, 10, {}) for symbol in "cab"})
        lines = self.mmprof("callgraph", "-f", "blame", name).stdout.splitlines()
        self.assertEqual([line.split()[:3] for line in lines[1:4]],
                         [[symbol, "10", "33.33"] for symbol in "abc"])

    def test_graphviz_draws_hostile_symbols_as_text(self):
        if not shutil.which("dot"):
            self.skipTest("Graphviz is not installed")
        name = self.log({'"];<b>\\N&\x1b\udcff': (9, 4, {"leaf": 1234}), "leaf": (5, 5, {})})
        graph = self.mmprof("callgraph", "-f", "dot", name).stdout
        picture = self.run_command("dot", "-Tsvg", input=graph).stdout
        self.assertIn("&quot;];&lt;b&gt;\\N&amp;\\x1b�<", picture)
        self.assertIn("1,234x", picture)


class Comparisons(LogCase):
    def test_a_change_crosses_zero_in_either_direction(self):
        low, high = self.log(parse_costs(-50), "low.log"), self.log(parse_costs(25), "high.log")
        keys = "self_before", "self_after", "self_change", "self_change_percent"
        self.assertEqual(by_symbol(self.json_of("diff", low, high)["items"][:1], *keys),
                         {PARSE: (-50, 25, 75, 150)})
        self.assertEqual(by_symbol(self.json_of("diff", high, low)["items"][:1], *keys),
                         {PARSE: (25, -50, -75, -300)})
        table = self.mmprof("diff", low, high).stdout
        self.assertRegex(table, r" -50 +25 +\+75 +\+150.00% ")
        self.assertIn(f"In low.log: {NOTE}", table)

    def test_a_saved_summary_stands_for_its_log(self):
        low = self.log(parse_costs(-50), "low.log", frequency=7)
        high = self.log({**parse_costs(25), "new": (1, 1, {})}, "high.log", frequency=7)
        self.mmprof("summarize", "-f", "json", "-o", "low.json", low)
        self.assertEqual(self.json_of("diff", "low.json", high)["items"],
                         self.json_of("diff", low, high)["items"])
        self.mmprof("summarize", "-f", "json", "-o", "part.json", "-x", "app.parse*", low)
        self.assert_refused("diff", "part.json", high, saying="leaves labels out")

    def test_the_median_and_spread_are_signed(self):
        names = [self.log(parse_costs(own), f"run{own}.log") for own in (30, -50, -10)]
        report = self.json_of("aggregate", *names)
        self.assertEqual(by_symbol(report["items"][-1:], "median", "min", "max", "deviation",
                                   "spread_percent"), {PARSE: (-10, -50, 30, 40, 800)})
        self.assertIn("no stacks to trace", self.mmprof("aggregate", *names).stdout)


class Refusals(LogCase):
    def test_what_needs_stacks_or_a_timeline_says_that_there_is_none(self):
        for arguments in (["tree"], ["flamegraph"], ["flamegraph", "--diff", "trace.log"],
                          ["export", "-f", "folded"], ["export", "-f", "pprof", "-o", "out"],
                          ["export", "-f", "chrome"], ["export", "-f", "firefox"], ["dump"],
                          ["measureme", "stack_collapse"], ["measureme", "flamegraph"]):
            self.assert_refused(*arguments, self.log(), saying="no stacks and no timeline")

    def test_what_needs_single_calls_says_so(self):
        for arguments, saying in ((["summarize", "--sort", "p99"], "how long single calls took"),
                                  (["summarize", "--by", "thread"], "by label alone"),
                                  (["check", "-b", "base.json", "--update"], "mmprof diff"),
                                  (["measureme", "summarize", "summarize"], "only intervals"),
                                  (["measureme", "mmview"], "only intervals")):
            self.assert_refused(*arguments, self.log(), saying=saying)
        self.assertFalse((self.folder / "base.json").exists())
