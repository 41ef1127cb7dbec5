"""What the gate lets pass: thresholds, floors, rules, totals and noise."""

from analyzers.compare.runs import EXACT, WALL_TIME, CompareCase, by_label, process
from profiles import INSTRUCTIONS


def timed(**costs):
    return process(costs, counter=WALL_TIME)


class Thresholds(CompareCase):
    def test_growth_up_to_the_threshold_passes_and_one_more_fails(self):
        for cost, threshold, allowed in [(100_000, "2%", 2000), (100_000, "0.5", 500),
                                         (100_000, "0", 0), (1000, "0.7 %", 7), (999, ".1%", 0),
                                         (2 * 10**14 + 1, "0.0000001%", 200_000)]:
            with self.subTest(cost=cost, threshold=threshold):
                self.update({"a": cost}, "--threshold", threshold)
                self.check({"a": cost + allowed})
                self.check({"a": cost + allowed + 1}, status=3)

    def test_the_usual_limits_suit_the_counter(self):
        cycles = {"name": "cycles", "units": [["cycles", 1]]}
        for counter, limit in [(EXACT, ("0.05%", 0)), (INSTRUCTIONS, ("0.2%", 1000)),
                               (WALL_TIME, ("10%", 10**6)), (cycles, ("5%", 100))]:
            report = self.verdict(process({"a": 5}, counter=counter), "--update", "--migrate")
            self.assertEqual((self.baseline()["threshold"], report["floor"]), limit)

    def test_a_label_under_the_floor_is_too_small_to_judge(self):
        self.update(timed(hot=40_000, setup=20_000_000))
        slower = timed(hot=800_000, setup=20_000_000)
        self.assertEqual(by_label(self.verdict(slower)["items"], "status"),
                         {"hot": "too small to judge", "setup": "ok"})
        self.assertIn("1 too small to judge", self.check(slower).stdout)

    def test_several_runs_replace_the_default_floor_but_not_a_chosen_one(self):
        base = [timed(hot=cost) for cost in (40_000, 41_000, 42_000)]
        self.update(base[0])
        self.check(*(timed(hot=cost) for cost in (800_000, 810_000, 820_000)), status=3)
        self.check(timed(hot=50_000), timed(hot=60_000))
        self.update(*base)
        self.check(timed(hot=47_000))
        self.check(timed(hot=47_001), status=3)
        self.update(*base, "--floor", "1ms")
        self.check(timed(hot=800_000))

    def test_the_floor_excuses_small_growth_of_small_labels(self):
        self.update({"small": 10, "zero": 0, "large": 10**7}, "--floor", "50")
        self.check({"small": 60, "zero": 50, "large": 10**7})
        self.check({"small": 61, "zero": 0, "large": 10**7}, status=3)
        self.check({"small": 10, "zero": 51, "large": 10**7}, status=3)

    def test_an_option_overrides_the_baseline_without_changing_it(self):
        self.update({"a": 1000}, "--threshold", "1")
        self.check({"a": 1050}, "--threshold", "5%")
        self.check({"a": 1050}, status=3)

    def test_malformed_options_are_usage_errors(self):
        for words in [("--threshold", text) for text in
                      ["", "%", "-1", "1,5", "nan", "1e3", "1001", "9" * 30, "0.00000001", "1%%"]
                      ] + [("--floor", "1.5"), ("--limit", "a"), ("--limit", "a=x"),
                           ("--migrate",), ("--thread", "1"), ("--top", "x")]:
            with self.subTest(words):
                self.assertIn(words[0], self.check(*words, "run", status=2).stderr)
        self.assert_refused("check", "run", saying="--baseline", status=2)

    def test_a_regression_ranks_before_a_larger_improvement_that_hides_it_from_the_total(self):
        self.update({"slower": 1000, "faster": 9000})
        report = self.verdict({"slower": 1100, "faster": 2000}, status=3)
        self.assertEqual([(row["label"], row["status"], row["change"]) for row in report["items"]],
                         [("slower", "regressed", 100), ("faster", "improved", -7000)])


class Totals(CompareCase):
    def test_new_and_vanished_labels_are_reported_and_count_toward_the_total(self):
        self.update({"kept": 1000, "old": 500})
        report = self.verdict({"kept": 1000, "renamed": 500})
        self.assertEqual(by_label(report["items"], "status"),
                         {"kept": "ok", "old": "gone", "renamed": "new"})
        self.assertRegex(self.check({"kept": 1000, "renamed": 600}, status=3).stdout,
                         r"\AREGRESSION: the total cost went from 1,500 to 1,600")

    def test_growth_between_scopes_counts(self):
        self.update(process({"a": 1000}).interval("b", 1000, 2000))
        self.check(process({"a": 1000}).interval("b", 1100, 2100), status=3)

    def test_processes_pair_by_program_whatever_their_order(self):
        self.update(self.record(process({"main": 100}, "cc"), process({"main": 900}, "ld"),
                                process({"main": 100}, "cc")))
        self.check(self.record(process({"main": 900}, "ld"), process({"main": 200}, "cc")))
        swapped = self.record(process({"main": 200}, "ld"), process({"main": 900}, "cc"))
        worst = self.verdict(swapped, status=3)["items"][0]
        self.assertEqual((worst["program"], worst["before"], worst["after"]), ("cc", 200, 900))

    def test_a_vanished_program_does_not_pay_for_another(self):
        self.update(self.record(process({"a": 100}, "cc"), process({"a": 900}, "ld")))
        report = self.verdict(process({"a": 100, "b": 50}, "cc"), status=3)
        self.assertEqual({row["program"]: row["status"] for row in report["totals"]},
                         {None: "improved", "cc": "regressed", "ld": "gone"})

    def test_a_new_program_counts_toward_the_total(self):
        self.update({"a": 100})
        self.check(self.record({"a": 100}, process({"a": 50}, "helper")), status=3)


class Rules(CompareCase):
    def test_an_ignored_label_is_in_no_total_and_not_in_the_baseline(self):
        self.update({"work": 1000, "log_a": 10**6}, "--ignore", "log_*")
        self.assertEqual(list(self.baseline()["programs"]["app"]["labels"]), ["work"])
        self.assertEqual(self.verdict({"work": 1000, "log_a": 10**7, "log_b": 5})["ignored"], 2)
        self.check({"work": 1000, "new": 100, "log_a": 1}, status=3)

    def test_a_rule_that_is_added_by_hand_holds_at_once(self):
        self.update({"work": 1000, "log": 10**6})
        self.edit_baseline(rules=[{"label": "log", "ignore": True}])
        self.check({"work": 1000, "log": 10**7})
        self.check({"work": 1000, "new": 100, "log": 1}, status=3)

    def test_a_looser_rule_excuses_its_own_growth_in_the_total_and_no_other(self):
        self.update({"io": 1000, "work": 1000}, "--limit", "i?=50%")
        self.check({"io": 1500, "work": 1000})
        self.check({"io": 1501, "work": 1000}, status=3)
        self.check({"io": 1000, "work": 1000, "new": 100}, status=3)

    def test_the_last_matching_rule_holds_and_may_be_stricter(self):
        self.update({"ab": 1000, "ac": 1000}, "--threshold", "10", "--limit", "a*=50",
                    "--limit", "ac=0")
        self.check({"ab": 1400, "ac": 1000})
        self.check({"ab": 1000, "ac": 1001}, status=3)

    def test_a_floor_may_be_a_time_where_time_is_counted(self):
        self.update(process({"a": 5000}, counter=WALL_TIME), "--floor", "1.5US")
        self.assertEqual(self.baseline()["floor"], 1500)
        self.assertIn("--floor is a time",
                      self.update({"a": 5000}, "--migrate", "--floor", "1us", status=1).stderr)

    def test_a_rule_that_matches_nothing_is_named(self):
        self.assertIn("'prase' matches no label",
                      self.update({"parse": 5}, "--ignore", "prase").stderr)


class Noise(CompareCase):
    def test_each_label_gets_its_own_noise_from_the_runs_of_an_update(self):
        self.update(*({"noisy": cost, "steady": 1000} for cost in (1000, 1020, 980, 1010, 9000)))
        self.assertEqual(self.baseline()["programs"]["app"]["labels"],
                         {"noisy": {"self": 1010, "calls": 1, "noise": 60},
                          "steady": {"self": 1000, "calls": 1}})
        report = self.verdict({"noisy": 1070, "steady": 1000})
        self.assertEqual(report["items"][0]["status"], "noisy")
        self.check({"noisy": 1071, "steady": 1000}, status=3)
        self.check({"noisy": 1010, "steady": 1005}, status=3)

    def test_one_slow_run_neither_fails_the_gate_nor_hides_a_regression(self):
        self.update({"a": 1000})
        self.check({"a": 1000}, {"a": 9000}, {"a": 1000})
        self.check({"a": 1500}, {"a": 9000}, {"a": 1500}, status=3)
        self.check({"a": 1000}, {"a": 9000})
        self.check({"a": 1500}, {"a": 9000}, status=3)

    def test_runs_that_are_all_dearer_fail_however_they_scatter(self):
        self.update({"a": 1000})
        for costs in (2000, 3000, 3000), (1150, 1290, 1290):
            self.check(*({"a": cost} for cost in costs), status=3)

    def test_a_gate_that_would_let_the_run_double_says_so(self):
        self.assertIn("the noise is as large", self.update({"a": 1000}, {"a": 2000}).stderr)
        self.assertEqual(self.update({"a": 1000}, "--floor", "999").stderr, "")
        self.assertIn("the floor is as large", self.check({"a": 2000}, "--floor", "1000").stderr)

    def test_checked_runs_that_straddle_the_baseline_pass_as_noise(self):
        self.update({"a": 1000})
        self.assertIn("1 passed only as noise",
                      self.check({"a": 990}, {"a": 1030}, {"a": 1050}).stdout)


class CargoHashes(CompareCase):
    OLD, NEW, THIRD = (f"words-{digit * 16}" for digit in "f0a")

    def test_a_program_whose_hash_changed_keeps_its_costs_its_rules_and_its_name(self):
        self.update(self.record(process({"a": 1000}, self.OLD), process({"b": 9}, "words-b")))
        self.edit_baseline(rules=[{"label": "a", "program": self.OLD, "threshold": "5%"}],
                           threshold="50%")

        def rebuilt(cost):
            return self.record(process({"a": cost}, self.NEW), process({"b": 9}, "words-b"))
        self.check(rebuilt(1050), rebuilt(1050))
        self.check(rebuilt(1051), status=3)
        self.update(rebuilt(1051))
        self.assertEqual(self.baseline()["programs"][self.OLD]["total"], 1051)

    def test_programs_of_one_stem_stay_apart(self):
        self.update(self.record(process({"a": 10}, self.OLD), process({"a": 1000}, self.NEW)))
        self.check(self.record(process({"a": 10}, self.THIRD), process({"a": 1000}, self.NEW)))
        self.check(self.record(process({"a": 11}, self.THIRD), process({"a": 999}, self.NEW)),
                   status=3)
        self.check(process({"a": 10}, self.THIRD), status=4)

    def test_no_other_ending_is_taken_for_a_hash(self):
        for old, new in ("app-1", "app-2"), (self.OLD, "word-" + "f" * 16), (self.OLD, "words"):
            self.update(process({"a": 10}, old), "--migrate")
            self.check(process({"a": 10}, new), status=4)
