"""A process's total, against single-stepping and against loops of a known length."""

from record.exact.counting import PLAIN, STEPS, ExactCase, lengths


class SingleStepping(ExactCase):
    def check(self, scenario):
        self.assertEqual(lengths(self.count_one(STEPS, scenario), "steps"),
                         [self.step(STEPS, scenario)])

    def test_branches_calls_and_atomics(self):
        self.check("branches")

    def test_a_rep_instruction_counts_once_for_each_round(self):
        self.check("repeats")

    def test_signal_handlers(self):
        self.check("signals")

    def test_faults_that_the_program_handles(self):
        self.check("faults")


class Totals(ExactCase):
    def total(self, *arguments):
        return sum(lengths(self.count_one(PLAIN, *arguments), "plain"))

    def test_more_work_adds_exactly_that_much(self):
        self.assertEqual(self.total("work", 1000001) - self.total("work", 1000000), 2)

    def test_a_count_goes_past_32_bits(self):
        # strtol takes as long over each: both have eleven digits, of which the first is 0.
        self.assertEqual(self.total("work", "02200000000") - self.total("work", "00000000001"),
                         2 * (2200000000 - 1))

    def test_a_failed_exec_loses_nothing(self):
        self.assertEqual(self.total("failed_exec", 3000) - self.total("failed_exec", 1000), 8000)

    def test_a_forked_child_starts_from_zero(self):
        before, after = ([sum(lengths(recording, "plain"))
                          for recording in self.count(PLAIN, "fork_work", *rounds)]
                         for rounds in ((1000, 1000), (2000, 5000)))
        self.assertEqual([more - less for less, more in zip(before, after)], [2000, 8000])

    def test_running_a_program_twice_from_a_shell_reports_twice_the_work(self):
        (self.folder / "work").symlink_to(PLAIN)
        self.count("./work", "work", 100000)
        _, once = self.costs()["work"]
        self.count("sh", "-c", "./work work 100000; ./work work 100000")
        self.assertEqual(self.costs()["work"], (2, 2 * once))
        self.assertEqual(set(self.costs()), {"(total)", "sh", "work"})

    def test_the_dynamic_linker_is_counted_apart_from_the_total(self):
        padding = {f"PADDING_{i}": "x" for i in range(50)}
        small, large = (self.count_one(PLAIN, "work", 1, env=env) for env in ({}, padding))
        self.assertEqual(lengths(small, "plain"), lengths(large, "plain"))
        self.assertLess(int(small.facts["startup"]), int(large.facts["startup"]))

    def test_the_profile_says_what_it_can_be_compared_with(self):
        facts = self.count_one(PLAIN, "work", 1).facts
        self.assertRegex(facts["cpu_features"], "^x86-64")
        self.assertRegex(facts["counter_version"], r"^rules \d+$")
        self.assertEqual((facts["pinned"], facts["exit_status"], facts["program"]),
                         ("hashes,joins,lookups,stack", "0", "plain"))
        summary = self.summary("out")
        self.assertEqual((summary["counter"], summary["unit"], summary["incomplete"]),
                         ("exact", "instructions", False))
