"""The costs are in the right rows, and add up to the CPU time."""

import re

from harness import MMREC
from recording import as_root
from sampler.sampling import SOURCES, SamplingCase, cost_of, share_of, work

TIMED = ("bash", "-c", 'TIMEFORMAT="%3U %3S"; time "$@"', "bash")


class Costs(SamplingCase):
    def sample_timed(self, *command, **options):
        """Checks the total against what the shell's `time` says, and returns the stacks."""
        self.sample(*TIMED, *command, env={"LC_ALL": "C"}, **options)
        self.user, self.system = (1e9 * float(word) for word in self.remarks.split())
        stacks = self.stacks()
        self.assertAlmostEqual(sum(stacks.values()) / (self.user + self.system), 1, delta=0.05)
        return stacks

    def test_three_functions_by_function_and_by_line(self):
        self.sample(work(), "shares", 8000 if self.sampler == "perf_event" else 16000)
        self.check_no_gap()
        self.load(self.files()[0])
        source = (SOURCES / "work.c").read_text()
        functions, lines = self.self_costs(), self.self_costs("--by", "line")
        for name, expected in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
            number = source[:source.index(f"line of {name}")].count("\n") + 1
            line, = (cost for label, cost in lines.items() if label.endswith(f"work.c:{number}"))
            total = sum(cost for label, cost in functions.items() if not label.startswith("["))
            self.assertAlmostEqual(functions[name] / total, expected, delta=0.03)
            self.assertAlmostEqual(line / total, expected, delta=0.03)
        merged = self.self_costs("--no-inline")
        self.assertNotIn("thirty", merged)
        self.assertGreaterEqual(merged["shares"], functions["thirty"])

    def test_system_time_is_a_row_of_its_own(self):
        stacks = self.sample_timed(work(), "copies_zeros", 700)
        total = self.user + self.system
        self.assertGreater(self.system / total, 0.1)
        self.assertAlmostEqual(share_of(stacks, "[kernel]"), self.system / total, delta=0.12)
        self.assertAlmostEqual(share_of(stacks, "burn"), self.user / total, delta=0.12)

    def check_short_tasks(self, scenario):
        stacks = self.sample_timed(work(), scenario, 1000)
        self.assertLess(share_of(stacks, "[not sampled]"), 0.2 + 0.2 * (self.sampler == "timers"))
        self.assertGreater(share_of(stacks, "burn"), 0.3)

    def test_a_thousand_threads_of_a_millisecond(self):
        self.check_short_tasks("short_threads")

    def test_a_thousand_processes_of_a_millisecond(self):
        self.check_short_tasks("short_processes")


class TimerCosts(Costs):
    sampler = "timers"

    def test_the_user_time_of_short_programs_out_of_reach_is_not_the_kernel_s(self):
        self.sample("sh", "-c", 'for i in $(seq 20); do "$0" burns 25; done; "$1" burns 100',
                    work("-static", "-Wl,--no-warnings"), work())
        stacks = self.stacks()
        self.assertGreater(share_of(stacks, "[not sampled]"), 0.6)
        self.assertLess(share_of(stacks, "[kernel]"), 0.2)


class Rates(SamplingCase):
    def measure_rate(self, milliseconds, *options):
        self.sample(work(), "burns", milliseconds, options=options)
        return self.read_rate()

    def read_rate(self):
        row, = (item for item in self.summary("--no-inline", "out")["items"]
                if item["label"] == "burn")
        return row["count"] / row["self"] * 1e9

    def test_a_short_run_is_sampled_faster(self):
        self.assertGreater(self.measure_rate(30), 1500)

    def test_a_rate_is_kept(self):
        self.assertAlmostEqual(self.measure_rate(500, "--rate", "200") / 200, 1, delta=0.3)

    def test_samples_keep_their_cost_after_a_second_thread_s_exec(self):
        self.sample("sh", "-c", 'for i in $(seq 30); do "$0" execs_in_thread burns 2; done', work(),
                    options=("--rate", "4000"))
        self.assertAlmostEqual(self.read_rate() / 4000, 1, delta=0.1)

    def test_user_time_that_no_sample_saw_is_not_the_kernel_s(self):
        self.sample(work(), "burns", 200, options=("--rate", "1"))
        self.assertGreater(share_of(self.stacks(), "[not sampled]"), 0.8)

    def test_small_rings_do(self):
        self.sample(work(), "burns", 200, mmrec=("prlimit", "--memlock=0", *self.recorder()))
        self.assertGreater(cost_of(self.stacks(), "main", "burn"), 0)

    def test_bad_numbers_are_refused(self):
        for option, value in (("--rate", "0"), ("--rate", "fast"), ("--rate", "100001"),
                              ("--delay", "-1"), ("--delay", "1h"), ("--duration", "nan")):
            self.assertIn(f'{option} is "{value}"',
                          self.mmrec(option, value, "true", status=125).stderr)
        for options in (["--sample", "--counter=exact"], ["--rate=9", "--counter=page-faults"],
                        ["--duration=1", "--no-probes"]):
            self.assertIn(re.sub("=.*", "", options[0]),
                          self.mmrec(*options, "true", status=125).stderr)

    @as_root
    def test_root_gets_the_kernel_s_stacks_and_no_probes(self):
        self.sample(work(), "copies_zeros", 200, mmrec=(MMREC,))
        self.assertEqual([facts.get("probes") for facts in self.facts()], [None])
        stacks = self.stacks()
        if not any(frame.endswith("_[k]") for stack in stacks for frame in stack):
            self.skipTest("this root has no CAP_PERFMON, or the kernel hides its symbols")
        self.assertGreater(cost_of(stacks, "copies_zeros", "[kernel]", "vfs_read_[k]"),
                           0.5 * cost_of(stacks, "[kernel]"))
