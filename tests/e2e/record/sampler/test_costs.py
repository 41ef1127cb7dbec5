"""The costs are in the right rows, and add up to the CPU time."""

import os
import re
from pathlib import Path

from harness import MMREC
from record.sampler.sampling import SOURCES, SamplingCase, cost_of, share_of, work
from recording import as_root

TIMED = ("bash", "-c", 'TIMEFORMAT="took %3U %3S"; time "$@"', "bash")


def read_stolen_time():
    """What a hypervisor has taken from this test's CPU. A short process is charged with it."""
    cpu, = os.sched_getaffinity(0)
    ticks = re.search(rf"(?m)^cpu{cpu}( \d+){{8}}", Path("/proc/stat").read_text())[1]
    return int(ticks) * 1e9 / os.sysconf("SC_CLK_TCK")


class Costs(SamplingCase):
    def sample_timed(self, *command, **options):
        """Checks the total against what the shell's `time` says, and returns the stacks."""
        before = read_stolen_time()
        self.sample(*TIMED, *command, env={"LC_ALL": "C"}, **options)
        self.stolen = read_stolen_time() - before
        self.user, self.system = (1e9 * float(word) for word in
                                  re.search(r"took (\S+) (\S+)", self.remarks).groups())
        self.total = self.user + self.system
        stacks = self.stacks()
        self.assertAlmostEqual(sum(stacks.values()) / self.total, 1,
                               delta=0.05 + self.stolen / self.total)
        return stacks

    def read_stopwatches(self):
        """What the program measured itself, by the clock that drives this sampler."""
        return [int(line.split()[self.sampler == "timers"])
                for line in self.output.stdout.splitlines()]

    def check_between(self, cost, references, share):
        slack = share * self.total + self.lost_time() + self.stolen
        self.assertGreater(cost, min(references) - slack)
        self.assertLess(cost, max(references) + slack)

    def test_three_functions_by_function_and_by_line(self):
        self.sample(work(), "shares", 30)
        self.check_no_gap()
        self.load(self.files()[0])
        source = (SOURCES / "work.c").read_text()
        functions, lines = self.self_costs(), self.self_costs("--by", "line")
        times = self.read_stopwatches()
        delta = 0.03 + self.lost_time() / sum(times)
        for name, time in zip(("sixty", "thirty", "ten"), times):
            number = source[:source.index(f"line of {name}")].count("\n") + 1
            line, = (cost for label, cost in lines.items() if label.endswith(f"work.c:{number}"))
            total = sum(cost for label, cost in functions.items() if not label.startswith("["))
            self.assertAlmostEqual(functions[name] / total, time / sum(times), delta=delta)
            self.assertAlmostEqual(line / total, time / sum(times), delta=delta)
        merged = self.self_costs("--no-inline")
        self.assertNotIn("thirty", merged)
        self.assertGreaterEqual(merged["shares"], functions["thirty"])

    def test_system_time_is_a_row_of_its_own(self):
        """The shell's figures are themselves a sample, of ticks, and mmrec uses them too."""
        stacks = self.sample_timed(work(), "copies_zeros", 25)
        burning, = self.read_stopwatches()
        self.assertGreater(min(self.system, self.user) / self.total, 0.3)
        self.check_between(cost_of(stacks, "burn"), (burning, self.user), 0.12)
        self.check_between(cost_of(stacks, "[kernel]"), (self.total - burning, self.system), 0.12)

    def check_short_tasks(self, kind):
        stacks = self.sample_timed(work(), "short_tasks", kind, 1000)
        missing = self.lost_time(rate=250 if self.sampler == "timers" else 1999) + self.stolen
        ticks = int(self.output.stdout)  # On a busy machine, many of the tasks meet none.
        self.assertGreater(cost_of(stacks, "burn"), 0.5 * min(ticks, self.total / 2) - missing)
        if self.sampler == "perf_event":
            self.assertLess(cost_of(stacks, "[not sampled]"), 0.2 * self.total + missing)

    def test_a_thousand_threads_of_a_millisecond(self):
        self.check_short_tasks("threads")

    def test_a_thousand_processes_of_a_millisecond(self):
        self.check_short_tasks("processes")


class TimerCosts(Costs):
    sampler = "timers"

    def test_the_user_time_of_short_programs_out_of_reach_is_not_the_kernel_s(self):
        stacks = self.sample_timed("sh", "-c", 'for i in $(seq 20); do "$0" burns 40; done',
                                   work("-static", "-Wl,--no-warnings"))
        self.assertGreater(cost_of(stacks, "[not sampled]"), 0.6 * self.user)
        self.assertLess(cost_of(stacks, "[kernel]"), self.system + 0.3 * self.user)


class Rates(SamplingCase):
    def measure_rate(self, milliseconds, *options):
        self.sample(work(), "burns", milliseconds, options=options)
        return self.read_rate()

    def read_rate(self):
        row, = (item for item in self.summary("--no-inline", "out")["items"]
                if item["label"] == "burn")
        return row["count"] / row["self"] * 1e9

    def test_a_short_run_is_sampled_faster(self):
        self.assertGreater(self.measure_rate(15), 1000)

    def test_a_rate_is_kept(self):
        self.assertAlmostEqual(self.measure_rate(500, "--rate", "200") / 200, 1, delta=0.3)

    def test_samples_keep_their_cost_after_a_second_thread_s_exec(self):
        self.sample("sh", "-c", 'for i in $(seq 30); do "$0" execs_in_thread burns 2; done', work(),
                    options=("--rate", "4000"))
        self.assertAlmostEqual(self.read_rate() / 4000, 1, delta=0.1)

    def test_user_time_that_no_sample_saw_is_not_the_kernel_s(self):
        self.sample(work(), "burns", 200, options=("--rate", "1"))
        self.assertGreater(share_of(self.stacks(), "[not sampled]"), 0.5)

    def test_small_rings_do(self):
        self.sample(work(), "burns", 200, mmrec=("prlimit", "--memlock=0", *self.recorder()))
        self.assertGreater(cost_of(self.stacks(), "main", "burn"), 0)

    def test_bad_numbers_are_refused(self):
        for option, value in (("--rate", "0"), ("--rate", "fast"), ("--rate", "100001"),
                              ("--delay", "-1"), ("--delay", "1d"), ("--duration", "nan")):
            self.assertIn(f'{option} is "{value}"',
                          self.mmrec(option, value, "true", status=125).stderr)
        for options in (["--sample", "--counter=exact"], ["--rate=9", "--counter=exact"],
                        ["--duration=1", "--no-probes"]):
            self.assertIn(re.sub("=.*", "", options[0]),
                          self.mmrec(*options, "true", status=125).stderr)

    @as_root
    def test_root_gets_the_kernel_s_stacks(self):
        self.sample(work(), "copies_zeros", 10, mmrec=(MMREC, "--no-probes", "--sample"))
        stacks = self.stacks()
        if not any(frame.endswith("_[k]") for stack in stacks for frame in stack):
            self.skipTest("this root has no CAP_PERFMON, or the kernel hides its symbols")
        self.assertGreater(cost_of(stacks, "copies_zeros", "[kernel]", "vfs_read_[k]"),
                           0.5 * (cost_of(stacks, "[kernel]") - self.lost_time(rate=499)))
