"""What the gate does with functions, on made-up counts."""

import json

from analyzers.costs.counts import Counts, CountsCase


class Functions(CountsCase):
    runs = 0

    def run_of(self, **functions):
        """A function has its cost, or its lines' costs. "a__b" is b, called from a."""
        counts, total = Counts(), 0
        for path, lines in functions.items():
            names = path.split("__")
            lines = lines if isinstance(lines, dict) else {1: lines}
            counts.context(";".join(f"{name}:1" for name in names), 1,
                           {f"{names[-1]}:{line}": cost for line, cost in lines.items()})
            total += sum(lines.values())
        self.runs += 1
        return self.write(counts.without_scopes(total), name=f"run{self.runs}")

    def check(self, *options, status=0, **functions):
        return json.loads(self.mmprof("check", "-b", "base.json", "-f", "json", *options,
                                      self.run_of(**functions), status=status).stdout)

    def test_a_limit_holds_a_function_with_its_callees_even_where_the_total_falls(self):
        for options in [], ["--limit", "parse=1%"]:
            self.check("--update", *options, parse=1000, parse__lex=9000, emit=90000)
            self.check("--limit", "parse=1%", parse=9000, parse__lex=1000, emit=90000)
            report = self.check("--limit", "parse=1%", status=3, parse=1000, parse__lex=9101,
                                emit=100)
            self.assertEqual(report["items"][0]["label"], "parse")
            self.assertEqual(report["benchmarks"][0]["blame"]["function"], "lex")

    def test_growth_within_a_looser_limit_is_neither_failed_nor_blamed(self):
        self.check("--update", "--limit", "io=50%", io=10000, work=10000)
        self.check(io=14000, work=10000)
        report = self.check(status=3, io=14000, work=10500)
        self.assertEqual(report["benchmarks"][0]["blame"]["function"], "work")

    def test_an_ignored_function_is_in_no_total(self):
        self.check("--update", log=10000, work=10000)
        self.check("--ignore", "log", log=90000, work=10000)
        self.check("--ignore", "log", status=3, log=1, work=10100)

    def test_a_baseline_stays_small_and_still_blames_a_function_that_it_left_out(self):
        many = {f"function_with_a_long_name_{number}": {line: 1000 + number for line in range(1, 9)}
                for number in range(2000)}
        self.check("--update", **many)
        self.assertLess((self.folder / "base.json").stat().st_size, 50_000)
        program = json.loads((self.folder / "base.json").read_text())["programs"]["app"]
        self.assertEqual(sum(row["self"] for row in [*program["functions"],
                                                     program["other_functions"]]), program["total"])
        many["function_with_a_long_name_0"][5] += program["total"] // 1000
        blame = self.check(status=3, **many)["benchmarks"][0]["blame"]
        self.assertEqual((blame["function"], blame["line"]), ("function_with_a_long_name_0", 5))

    def test_lines_are_matched_without_their_source(self):
        before = self.run_of(parse={10: 500, 11: 70, 14: 900, 15: 30, 20: 8})
        after = self.run_of(parse={30: 500, 31: 70, 33: 40, 36: 950, 37: 30})
        rows = json.loads(self.mmprof("annotate", "--diff", "-f", "json", "parse", before,
                                      after).stdout)["lines"]
        self.assertEqual([(row["line_before"], row["line"], row["change"]) for row in rows],
                         [(10, 30, 0), (11, 31, 0), (0, 33, 40), (14, 36, 50), (15, 37, 0),
                          (20, 0, -8)])

    def test_a_mistake_in_the_lines_is_named(self):
        self.check("--update", parse=1000)
        path = self.folder / "base.json"
        path.write_text(path.read_text().replace('"0:1000"', '"0:1000 x"'))
        self.assertIn("the function 'parse' has \"x\" in \"lines\"",
                      self.mmprof("check", "-b", path, self.run_of(parse=1), status=1).stderr)
