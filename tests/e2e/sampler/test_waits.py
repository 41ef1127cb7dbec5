"""Time off a CPU has its stack and its kind."""

from harness import ONE_CORE
from sampler.sampling import MILLISECOND, SamplingCase, cost_of, work


class Waits(SamplingCase):
    def test_each_kind_under_the_function_that_waited(self):
        for optimisation in ("-O0", "-O2"):
            self.sample(work(optimisation), "waits")
            stacks = self.stacks("--wall")
            for frames in (("main", "listen", "[wait read]"), ("main", "waits", "[wait futex]")):
                self.assertGreater(cost_of(stacks, *frames), 100 * MILLISECOND, stacks)
            self.assertGreater(cost_of(stacks, "answer_late", "nap", "[wait clock_nanosleep]"),
                               300 * MILLISECOND, stacks)

    def test_they_are_no_cost_by_default_but_the_summary_tells_of_them(self):
        self.sample("sleep", "0.5")
        self.assertEqual([stack for stack in self.stacks() if stack[-1].startswith("[wait")], [])
        self.assertRegex(self.mmprof("summarize", "out").stdout, r"(?s)wait.*clock_nanosleep")

    def test_waits_that_are_shorter_than_a_tick_add_up(self):
        self.sample(work(), "naps", 500)
        self.assertGreater(cost_of(self.stacks("--wall"), "naps", "nap", "[wait clock_nanosleep]"),
                           350 * MILLISECOND)

    def test_threads_that_share_a_cpu_wait_for_it(self):
        self.sample(work(), "competes", 3, **ONE_CORE)
        self.assertGreater(cost_of(self.stacks("--wall"), "burn_long", "burn", "[wait for a CPU]"),
                           cost_of(self.stacks(), "burn"))


class TimerWaits(Waits):
    sampler = "timers"
