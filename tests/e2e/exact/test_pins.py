"""What is pinned so that counts repeat, and that pinning breaks no program that waits."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from exact.counting import PLAIN, SCOPED, ExactCase, lengths
from recording import without_sanitizers


class Pins(ExactCase):
    def printed(self, *arguments, **settings):
        self.count(PLAIN, *arguments, **settings)
        return self.output.stdout.split()

    @without_sanitizers
    def test_twenty_runs_agree_under_load_across_folders_and_environments(self):
        def run(number):
            folder = self.folder / ("f" * (1 + 3 * number))
            folder.mkdir()
            (folder / "scoped").symlink_to(SCOPED)
            env = {f"PADDING_{i}": "x" * 37 * number for i in range(number * number // 2)}
            self.mmrec("--counter", "exact", "-o", folder / "run", "--",
                       "./scoped" if number % 2 else folder / "scoped", "touchy", "word",
                       cwd=folder, env=env)
            return self.costs(folder / "run")

        with ThreadPoolExecutor(5) as pool:
            first, *others = pool.map(run, range(20))
        self.assertEqual(set(first), {"(total)", "strings", "chance", "clock", "heap", "threads"})
        self.assertEqual(others, [first] * 19)

    def test_a_join_costs_the_same_whichever_thread_ends_first(self):
        def cost(*order):
            return lengths(self.count_one(PLAIN, "join", *order, options=("-f", "join_*")),
                           "join_one")

        self.assertEqual(cost(0, 1), cost(1, 0))

    def test_a_join_that_is_polled_for_still_comes(self):
        for pause in (0, 1):
            self.assertEqual(self.count_one(PLAIN, "poll_join", pause).facts["exit_status"], "0")

    def test_the_stacks_of_detached_threads_are_used_again(self):
        self.assertLess(len(set(self.printed("detach", 300))), 150)

    def test_random_numbers_repeat_between_runs_but_not_between_threads_or_children(self):
        numbers = self.printed("randomness")
        self.assertEqual(len(set(numbers)), 6)
        self.assertEqual(self.printed("randomness"), numbers)

    def test_every_clock_repeats(self):
        self.assertEqual(self.printed("clocks"), self.printed("clocks"))

    def test_the_stack_and_the_arguments_stay_where_they_are(self):
        self.assertEqual(self.printed("addresses", "x"),
                         self.printed("addresses", "x", env={"PADDING": "x" * 5001}))

    def test_binding_is_pinned_in_a_child_with_an_empty_environment(self):
        self.count("env", "-i", shutil.which("env"))
        self.assertEqual(self.output.stdout, "LD_BIND_NOW=1\n")

    def test_waits_end_and_move_the_clock(self):
        self.assertNotIn("warning", self.count_one(PLAIN, "waits", 0, 1, 2, 3, 4).facts)

    def test_a_distant_deadline_does_not_expire(self):
        self.assertEqual(self.count_one(PLAIN, "woken").facts["exit_status"], "0")

    def test_a_deadline_comes_though_signals_interrupt_every_wait(self):
        for has_timer in (0, 1):
            facts = self.count(PLAIN, "pestered", has_timer)[0].facts
            self.assertEqual((facts["exit_status"], "warning" in facts), ("0", has_timer))

    def test_a_kernel_timer_lets_real_time_in_and_the_profile_says_so(self):
        self.assertIn("kernel timer", self.count_one(PLAIN, "waits", 5, 2).facts["warning"])

    def test_no_pin_gives_real_randomness_and_the_real_date(self):
        first, second = (self.printed("randomness", options=["--no-pin"]) for _ in range(2))
        self.assertEqual(len({*first, *second}), 12)
        before = int(time.time()) - 1
        date = int(self.printed("clocks", options=["--no-pin"])[0])
        self.assertTrue(before <= date <= time.time())
        self.assertEqual(self.profiles()[0].facts["pinned"], "nothing")

    def test_unpin_leaves_the_rest_pinned(self):
        options = ["--unpin", "Clocks, binding"]
        self.assertEqual(self.printed("randomness", options=options), self.printed("randomness"))
        self.assertNotEqual(self.printed("clocks"), self.printed("clocks", options=options))
        self.assertEqual(self.profiles()[0].facts["pinned"], "joins,random,stack")

    def test_options_that_would_have_no_effect_are_refused(self):
        for options, fix in ((["--no-pin"], "for --counter exact"),
                             (["--counter", "exact", "-x", "main"], "add -f")):
            self.assertIn(fix, self.mmrec(*options, "--", "true", status=125).stderr)

    def test_a_misspelt_pin_is_named(self):
        done = self.mmrec("--counter", "exact", "--unpin", "clock", "--", "true", status=125)
        self.assertIn('"clock": use binding, clocks, joins, random or stack', done.stderr)
