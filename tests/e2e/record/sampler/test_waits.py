"""Time off a CPU has its stack and its kind."""

import time

from record.sampler.sampling import MILLISECOND, SamplingCase, cost_of, work


class Waits(SamplingCase):
    def test_each_kind_under_the_function_that_waited(self):
        waits = (("listen", "[wait read]"), ("main", "blocks", "[wait futex]"),
                 ("nap_long", "nap", "[wait clock_nanosleep]"))
        for program in (work("-O0"), work()):
            started = time.monotonic_ns()
            process = self.launch(program, "blocks")
            for frames in waits:
                self.await_cost(*frames, least=400 * MILLISECOND)
            before = self.stacks("--wall", status=None)
            time.sleep(0.2)  # a part of each wait that only its end reports
            self.release(process, text=".")
            ended, after = time.monotonic_ns(), self.stacks("--wall")
            for frames in waits:
                self.assertGreater(cost_of(after, *frames),
                                   cost_of(before, *frames) + 100 * MILLISECOND)
                self.assertLess(cost_of(after, *frames), ended - started + 50 * MILLISECOND)

    def test_they_are_no_cost_by_default_but_the_summary_tells_of_them(self):
        self.sample_held("cat")
        self.assertEqual([stack for stack in self.stacks() if stack[-1].startswith("[wait")], [])
        self.assertRegex(self.mmprof("summarize", "out").stdout, r"(?s)wait.*\[wait read")

    def test_waits_that_are_shorter_than_a_tick_add_up(self):
        frames = ("naps", "nap", "[wait clock_nanosleep]")
        process = self.launch(work(), "naps")
        self.await_cost(*frames, least=1000 * MILLISECOND)
        self.release(process)
        self.assertGreater(cost_of(self.stacks("--wall"), *frames),
                           0.5 * int(self.output.stdout) * MILLISECOND)

    def test_threads_that_share_a_cpu_wait_for_it(self):
        self.sample(work(), "competes", 3)
        self.assertGreater(cost_of(self.stacks("--wall"), "burn_long", "burn", "[wait for a CPU]"),
                           cost_of(self.stacks(), "burn"))


class TimerWaits(Waits):
    sampler = "timers"
