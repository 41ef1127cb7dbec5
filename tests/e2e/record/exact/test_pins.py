"""What is pinned so that counts repeat, and that pinning breaks no program that waits."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

from record.exact.counting import GUESTS, PLAIN, SCOPED, ExactCase, lengths
from recording import without_sanitizers

ALL = ("--pin", "all")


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
            self.mmrec("--counter", "exact", *ALL, "-o", folder / "run", "--",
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
        numbers = self.printed("randomness", options=ALL)
        self.assertEqual(len(set(numbers)), 6)
        self.assertEqual(self.printed("randomness", options=ALL), numbers)

    def test_every_clock_repeats(self):
        self.assertEqual(self.printed("clocks", options=ALL), self.printed("clocks", options=ALL))

    def test_the_stack_and_the_arguments_stay_where_they_are(self):
        self.assertEqual(self.printed("addresses", "x"),
                         self.printed("addresses", "x", env={"PADDING": "x" * 5001}))

    def test_binding_is_pinned_in_a_child_with_an_empty_environment(self):
        self.count("env", "-i", shutil.which("env"), options=ALL)
        self.assertEqual(self.output.stdout, "LD_BIND_NOW=1\n")

    def test_waits_end_and_move_the_clock(self):
        recording = self.count_one(PLAIN, "waits", 0, 1, 2, 3, 4, options=ALL)
        self.assertNotIn("warning", recording.facts)

    def test_a_distant_deadline_does_not_expire(self):
        self.assertEqual(self.count_one(PLAIN, "woken", options=ALL).facts["exit_status"], "0")

    def test_a_deadline_comes_though_signals_interrupt_every_wait(self):
        for has_timer in (0, 1):
            facts = self.count(PLAIN, "pestered", has_timer, options=ALL)[0].facts
            self.assertEqual((facts["exit_status"], "warning" in facts), ("0", has_timer))

    def test_a_kernel_timer_lets_real_time_in_and_the_profile_says_so(self):
        recording = self.count_one(PLAIN, "waits", 5, 2, options=ALL)
        self.assertIn("kernel timer", recording.facts["warning"])

    def test_by_default_randomness_is_real(self):
        for scenario, count in ("randomness", 6), ("like_seeds", 2):
            first, second = (self.printed(scenario) for _ in range(2))
            self.assertEqual(len({*first, *second}), 2 * count)

    def test_by_default_the_clocks_are_real(self):
        before = int(time.time()) - 1, time.monotonic_ns()
        date, _, monotonic, *_ = self.printed("clocks")
        self.assertTrue(before[0] <= int(date) <= time.time())
        self.assertTrue(before[1] <= int(monotonic) <= time.monotonic_ns())

    def test_the_profile_says_what_was_read_that_is_not_pinned(self):
        for scenario, options, inputs in (("work", (), None), ("clocks", (), "clocks"),
                                          ("clocks", ALL, None),
                                          ("randomness", (), "random,threads")):
            facts = self.count(PLAIN, scenario, 1, options=options)[0].facts
            self.assertEqual(facts.get("unpinned_inputs"), inputs)

    def test_by_default_a_new_file_is_not_old(self):
        (self.folder / "fresh").touch()
        self.count("find", "fresh", "-mtime", "-1")
        self.assertEqual(self.output.stdout, "fresh\n")

    def test_every_reading_of_the_real_clocks_costs_the_same(self):
        costs = lengths(self.count_one(PLAIN, "many_readings", 5000, options=("-f", "read_clocks")),
                        "read_clocks")
        self.assertEqual(costs, costs[:1] * 5000)

    def test_lazy_binding_is_left_out_of_the_count(self):
        def cost(*options):
            return lengths(self.count_one(PLAIN, "many_readings", 1, options=options), "plain")

        self.assertEqual(cost(), cost("--pin", "binding"))
        self.assertLess(cost(), cost("--unpin", "binding"))

    def test_a_library_may_have_undefined_functions_that_it_never_calls(self):
        self.count(PLAIN, "load", GUESTS / "unbound.so")
        self.count(PLAIN, "load", GUESTS / "unbound.so", options=("--pin", "binding"), status=99)
        self.assertIn("dlopen(arguments[0], RTLD_LAZY) does not hold", self.output.stderr)

    def test_the_profile_lists_what_the_options_pin(self):
        for options, pinned in (("--no-pin", "nothing"),
                                ("--pin all", "binding,clocks,joins,random,stack"),
                                ("--pin clocks,random", "binding,clocks,joins,random,stack"),
                                ("--pin clocks", "binding,clocks,hashes,joins,stack"),
                                ("--pin all --unpin clocks,random", "binding,joins,stack"),
                                ("--unpin binding --pin all", "clocks,joins,random,stack"),
                                ("--unpin random,binding", "joins,stack"),
                                ("--unpin clocks", "hashes,joins,lookups,stack")):
            with self.subTest(options):
                self.assertEqual(self.count_one("true", options=options.split()).facts["pinned"],
                                 pinned)

    def test_unpin_leaves_the_rest_pinned(self):
        options = [*ALL, "--unpin", "Clocks, binding"]
        self.assertEqual(self.printed("randomness", options=options),
                         self.printed("randomness", options=ALL))
        self.assertNotEqual(self.printed("clocks", options=ALL),
                            self.printed("clocks", options=options))
        self.assertEqual(self.profiles()[0].facts["pinned"], "joins,random,stack")

    def test_options_that_would_have_no_effect_are_refused(self):
        for options, fix in ((["--no-pin"], "for --counter exact"),
                             (["--pin", "all"], "for --counter exact"),
                             (["--counter", "exact", "--pin", ""], "--pin is empty"),
                             (["--counter", "exact", "-x", "main"], "add -f")):
            self.assertIn(fix, self.mmrec(*options, "--", "true", status=125).stderr)

    def test_a_misspelt_pin_is_named(self):
        for option in "--pin", "--unpin":
            done = self.mmrec("--counter", "exact", option, "clock", "--", "true", status=125)
            self.assertIn(f'{option} has "clock": use binding, clocks, hashes,', done.stderr)
