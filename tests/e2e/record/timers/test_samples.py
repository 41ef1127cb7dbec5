"""Timers sample every thread, process and library of a command, with whole stacks."""

import signal
import subprocess

from record.probes.probing import need
from record.sampler.sampling import cost_of
from record.timers.timing import SOURCES, TimerCase, build


class Tasks(TimerCase):
    def run_scenario(self, *scenario, **options):
        self.sample(build("tasks.c"), *scenario, **options)
        self.check_no_gap()

    def test_costs_add_up_to_the_cpu_time_and_stacks_are_whole(self):
        self.sample("bash", "-c", "TIMEFORMAT='%U %S'; { time $0 work 1000; } 2>&1",
                    build("tasks.c"))
        self.check_no_gap()
        cpu_time = sum(map(float, self.output.stdout.split()[1:])) * 1e9
        stacks = self.stacks()
        self.assertAlmostEqual(sum(stacks.values()) / cpu_time, 1, delta=0.05)
        self.assertGreater(cost_of(stacks, "burn") / min(cpu_time, 1e9), 0.7)
        self.assertEqual(cost_of(stacks, "_start", "main", "work", "burn"), cost_of(stacks, "burn"))

    def test_threads_have_their_names_and_no_frame_of_the_object(self):
        self.run_scenario("threads")
        self.check_sampled("c11_thread", "burn")
        stacks = self.stacks("--thread", "worker")
        self.assertGreater(cost_of(stacks, "posix_thread", "burn"), 0)
        self.assertEqual(cost_of(stacks, "c11_thread") + cost_of(stacks, "run_posix_thread"), 0)
        self.assertEqual(cost_of(stacks, "[cut stack]", "burn"), 0)

    def test_a_thread_that_outlives_the_first(self):
        self.run_scenario("first_thread_exits")
        self.check_sampled("posix_thread", "burn")

    def test_each_program_has_a_profile_however_it_was_started(self):
        child = build("tasks.c", name="child")
        for way in ["spawns", "vforks", "execs"]:
            with self.subTest(way):
                self.run_scenario(way, child, "work", 100)
                self.assertEqual({facts["program"] for facts in self.facts()}, {"tasks", "child"})
                self.check_sampled("main", way, "burn")
                self.check_sampled("main", "work", "burn")

    def test_libraries_that_are_loaded_at_the_same_address_in_turn(self):
        first, second = (build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", name=f"{name}.so")
                         for name in ["first", "second"])
        self.run_scenario("loads", first, "first", second, "second")
        for name in "first", "second":
            self.check_sampled("main", "loads", "dlopen", "load", name)

    def test_a_killed_program_keeps_its_samples(self):
        self.sample(build("tasks.c"), "crashes", status=-signal.SIGKILL)
        self.check_sampled("crashes", "burn")

    def test_a_program_that_is_killed_between_two_polls_has_no_gap(self):
        process = self.start_sampling("sh", "-c", '"$0" crashes; echo done', build("tasks.c"))
        self.stall(process)
        process.stdin.write("\n")
        process.stdin.flush()
        self.assertEqual(process.stdout.readline(), "done\n")
        process.send_signal(signal.SIGCONT)
        self.release(process)
        self.assertEqual(self.gaps(), [])

    def test_a_low_rate_is_kept(self):
        self.run_scenario("work", 1000, options=["--rate", "25"])
        self.assertIn(cost_of(self.stacks("--samples"), "burn"), range(5, 100))

    def test_a_rate_above_the_tick_gets_a_remark(self):
        self.sample("true", options=["--rate", "5000"])
        self.assertRegex(self.remarks, r"timers sample at \d+ Hz at most")

    def test_a_pid_namespace(self):
        enter = [need("unshare"), "--user", "--map-root-user", "--pid", "--fork"]
        if subprocess.run([*enter, "true"], capture_output=True).returncode:
            self.skipTest("this user may not make namespaces")
        self.sample(*enter, build("tasks.c"), "threads")
        self.check_no_gap()
        self.check_sampled("posix_thread", "burn", options=["--thread", "worker"])

    def test_go_with_cgo(self):
        self.run_command(need("go"), "build", "-o", "workers", SOURCES / "workers.go")
        alone = self.run_command("./workers")
        self.sample("./workers")
        self.assertEqual(self.output.stdout, alone.stdout)
        self.check_no_gap()
        self.check_sampled("main.main.func1", "main.burn")
