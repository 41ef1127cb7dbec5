"""Exact counts by function: the figures, the choice between them and the intervals, and damage."""

import json

from analyzers.costs.counts import Counts, CountsCase, RandomRun, merged, small
from profiles import FIRST_DIRECT_ID, counted, figures, sampled, small_profile

FIGURES = "count", "self", "total"
SMALL = {"main": (1, 10, 100), "parse": (3, 30, 90), "peek": (0, 15, 60), "lex": (9, 45, 45)}


def scoped():
    return small(Counts("bench", 8)).scope("work", 20, 70).thread_total(0, 100)


def shell():
    return Counts("sh").context("run:1", 1, {"run:1": 1000}).without_scopes(1000)


class Figures(CountsCase):
    def test_each_function_has_its_calls_self_cost_and_total(self):
        summary = self.summary(self.write(small().without_scopes(100)))
        self.assertEqual(figures(summary, *FIGURES), SMALL)
        self.assertEqual([summary[key] for key in ("costs", "unit", "total", "gaps", "merged")],
                         ["functions", "instructions", 100, 0, 0])

    def test_no_inline_gives_an_inlined_functions_cost_to_its_caller(self):
        summary = self.summary("--no-inline", self.write(merged().without_scopes(300)))
        self.assertEqual(figures(summary, *FIGURES), {"main": (1, 10, 300), "parse": (3, 45, 90),
                                                      "lex": (14, 195, 195), "emit": (2, 50, 200)})

    def test_merged_stacks_count_once(self):
        run = self.write(merged().without_scopes(300))
        summary = self.summary(run)
        self.assertEqual(figures(summary, *FIGURES), {
            **SMALL, "main": (1, 10, 300), "lex": (14, 195, 195), "emit": (2, 30, 200),
            "put": (0, 20, 20)})
        self.assertEqual((summary["total"], summary["merged"]), (300, 200))
        self.assertIn("Stacks are merged for 66.7% of the total",
                      self.mmprof("summarize", run).stdout)
        self.assertEqual(figures(self.summary("--by", "module", run), "self", "total"),
                         {"/bin/app": (300, 300)})

    def test_random_programs_have_their_true_figures_whatever_the_bound(self):
        for seed, depths in enumerate([(9,), (0,), (1, 9), (2, 0, 3), (9, 1, 9)]):
            with self.subTest(depths=depths):
                truth = RandomRun(seed, depths)
                run = self.write(truth.counts, name=f"run{seed}")
                summary = self.summary(run)
                self.assertEqual(summary["total"], truth.total)
                self.assertEqual(figures(summary, "self"), truth.selves)
                for name, (calls, total) in figures(summary, "count", "total").items():
                    self.assertEqual(calls, truth.calls[name])
                    if name in truth.calls or not summary["merged"]:
                        self.assertEqual(total, truth.totals[name], name)
                    self.assertTrue(truth.selves[name] <= total <= truth.totals[name], name)
                lines = figures(self.summary("--by", "line", run), "self")
                self.assertEqual({line: cost for line, cost in lines.items() if cost}, truth.lines)
                self.assertEqual(sum(self.folded(run).values()), truth.total)
                by_thread = self.summary("--by", "label,thread", "--label", "f3", run)["items"]
                self.assertEqual(sum(item["total"] for item in by_thread), truth.totals["f3"])
                graph = json.loads(self.mmprof("callgraph", "-f", "json", run).stdout)
                rows = [row for row in graph["functions"] if row["label"] != "[merged stacks]"]
                self.assertEqual(figures({"items": rows}, *FIGURES), figures(summary, *FIGURES))

    def test_a_thread_is_chosen_with_its_own_totals(self):
        counts = merged().context("lex:1", 2, {"lex:1": 7}, thread=2).without_scopes(300, 7)
        run = self.write(counts)
        self.assertEqual(figures(self.summary(run), *FIGURES)["lex"], (16, 202, 202))
        self.assertEqual(figures(self.summary("-t", "2", run), *FIGURES), {"lex": (2, 7, 7)})
        self.assertEqual(self.summary("-t", "2", "--intervals", run)["total"], 7)

    def test_figures_have_64_bits_and_add_up(self):
        costs = {f"main:{line}": 2**50 for line in range(1, 2500)}
        counts = Counts().context("main:1", 2**60, costs).context("main:1", 1, {"main:1": 1})
        summary = self.summary(self.write(counts.without_scopes(1)))
        self.assertEqual(figures(summary, "count", "self"), {"main": (2**60 + 1, 2499 * 2**50 + 1)})

    def test_a_total_past_64_bits_is_an_error(self):
        counts = Counts().context("main:1", 1, {"main:1": 2**63, "main:2": 2**63})
        result = self.mmprof("summarize", self.write(counts.without_scopes(1)), status=1)
        self.assertIn("past 64 bits", result.stderr)

    def test_where_the_two_sides_of_merged_stacks_differ_the_self_costs_make_up_the_total(self):
        for cost, total, rest in (8, 10, 2), (13, 13, None):
            counts = Counts().merged_stack("main:1", 10)
            counts.merged_counts("main:1", 1, {"main:1": cost})
            summary = self.summary(self.write(counts.without_scopes(10), name=f"run{cost}"))
            self.assertEqual(summary["total"], total)
            self.assertEqual(sum(figures(summary, "self").values()), total)
            self.assertEqual(figures(summary, "self").get("[merged stacks]"), rest)

    def test_5000_contexts_of_10_lines_take_under_800_kb(self):
        counts = Counts()
        for number in range(5000):
            name, caller = f"f{number % 1000}", f"f{number // 1000}:{number // 100 % 10 + 1}"
            counts.context(f"main:1;{caller};{name}:1", 1000,
                           {f"{name}:{line}": 20000 for line in range(1, 11)})
        (path,) = self.write(counts.without_scopes(10**9)).iterdir()
        self.assertEqual(self.summary(path)["total"], 10**9)
        self.assertLess(path.stat().st_size, 800_000)

    def test_measureme_can_read_the_profile(self):
        (path,) = self.write(merged().without_scopes(300)).iterdir()
        self.reference_reader("check", path)


class Choice(CountsCase):
    def test_scopes_are_the_default_and_their_total_is_the_whole_process(self):
        run = self.write(scoped().thread_total(5, 12, thread=2), shell())
        for options in (), ("--intervals",):
            summary = self.summary(*options, run)
            self.assertEqual(figures(summary, "self"), {"work": 50})
            self.assertEqual([summary[key] for key in ("total", "gaps", "threads", "processes")],
                             [107, 57, 2, 1])

    def test_functions_are_those_of_every_process(self):
        summary = self.summary("--functions", self.write(scoped(), shell()))
        self.assertEqual(figures(summary, *FIGURES), {**SMALL, "run": (1, 1000, 1000)})
        self.assertEqual(summary["total"], 1100)

    def test_without_scopes_the_intervals_are_the_processes(self):
        run = self.write(small(Counts("app", 8)).without_scopes(100), shell())
        self.assertEqual(self.summary(run)["costs"], "functions")
        self.assertEqual(figures(self.summary("--intervals", run), "self"),
                         {"app": 100, "sh": 1000})

    def test_the_flaws_of_a_process_that_adds_nothing_still_count(self):
        for flaw in "incomplete", "invalid":
            other = small(Counts("other", 9)).scope("work", 0, 5)
            run = self.write(scoped(), other, shell().add("fact", flaw, "killed"), name=flaw)
            self.assertTrue(self.summary(run)[flaw])
            self.assertIn("killed", self.mmprof("summarize", run).stderr)
            result = self.mmprof("check", "--update", "-b", "base.json", run, status=4)
            self.assertIn(flaw, result.stderr)

    def test_an_empty_profile_beside_the_counts_makes_them_incomplete(self):
        run = self.write(shell(), Counts("dead", 9).add("fact", "incomplete", "killed"))
        summary = self.summary(run)
        self.assertEqual((summary["total"], summary["incomplete"]), (1000, True))

    def test_a_view_that_the_input_lacks_is_an_error(self):
        for profile in small_profile(), sampled().sample("main"):
            result = self.mmprof("summarize", "--functions", self.save(profile), status=1)
            self.assertIn("has no exact counts of functions", result.stderr)
        run = self.write(shell())
        self.assertIn("has no samples", self.mmprof("summarize", "--cpu", run, status=1).stderr)
        for other in "--cpu", "--wall", "--intervals", "--samples":
            self.mmprof("summarize", "--functions", other, run, status=2)

    def test_inputs_without_counts_are_left_out_with_a_warning(self):
        result = self.mmprof("summarize", "--functions", self.write(shell()),
                             self.save(small_profile()))
        self.assertIn("some inputs have no exact counts", result.stderr)


class Damage(CountsCase):
    def test_an_unreadable_context_is_left_out_with_a_warning(self):
        for text in "", "0", "000", "0 0", "00P", "0" + "o" * 13 + "0", "00" + "01" * 1025:
            with self.subTest(text=text[:20]):
                profile = counted().context([], "main", 1, {"main": 5})
                path = self.save(profile.integer(text, 1, kind="mmrec.context"))
                summary = self.summary(path)
                self.assertEqual(figures(summary, *FIGURES), {"main": (1, 5, 5)})
                self.assertTrue(summary["incomplete"])
                self.assertIn("counts are unreadable", self.mmprof("summarize", path).stderr)

    def test_a_cost_at_an_unreadable_location_is_unknown(self):
        profile = counted().context([], "main", 1, {"main": 5, FIRST_DIRECT_ID + 10**6: 7})
        profile.integer("no stack", 3, kind="mmrec.merged_stack")
        self.assertEqual(self.folded(self.save(profile)),
                         {"app;main": 5, "app;<unknown>": 7, "app;<unknown>;[merged stacks]": 3})

    def test_one_context_named_again_and_again_adds_up(self):
        profile = counted()
        for _ in range(3000):
            profile.context(["main"], "lex", 1, {"lex": 5})
        summary = self.summary("--by", "label,thread", self.save(profile))
        self.assertEqual(figures(summary, *FIGURES),
                         {"main": (0, 0, 15000), "lex": (3000, 15000, 15000)})
