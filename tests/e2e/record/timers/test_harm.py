"""A program gives the same output and status under either sampler as alone."""

import ctypes.util
import signal
import subprocess

from record.probes.probing import need
from record.timers.timing import TimerCase, build, mmrec_without_filter

AT_MINSIGSTKSZ = 51


class HarmCase(TimerCase):
    shares_a_cpu = False

    def check_unharmed(self, *command, **options):
        alone = self.run_command(*command)
        self.sample(*command, **options)
        self.assertEqual(self.output.stdout, alone.stdout)


class Habits(HarmCase):
    def check(self, *scenario):
        self.check_unharmed(build("habits.c"), *scenario)
        self.check_no_gap()
        self.check_sampled("burn")

    def test_exceptions(self):
        self.check_unharmed(build("throws.cpp"))
        self.check_no_gap()
        self.check_sampled("main", "descend", "__cxa_throw")

    def test_longjmp_out_of_a_handler(self):
        self.check("jumps")
        self.check_sampled("main", "jumps", "jump_out", "burn")

    def test_a_coroutine_with_no_room_for_a_signal(self):
        self.check("coroutines")

    def test_a_thread_with_the_smallest_stack(self):
        self.check("small_thread")

    def test_its_own_signal_stack(self):
        self.check("signal_stack")

    def test_a_signal_stack_with_room_for_one_signal(self):
        frame = ctypes.CDLL(None).getauxval(AT_MINSIGSTKSZ)
        if not frame:
            self.skipTest("this kernel does not tell the size of a signal's frame")
        self.check("signal_stack", str(max(frame + 1024, 5120)), "used")

    def test_a_forbidden_time_stamp_counter(self):
        self.check("forbids_tsc")

    def test_a_handler_for_every_signal(self):
        self.check("handles_all")

    def test_every_signal_reset_by_the_system_call(self):
        self.check("resets_all")

    def test_every_signal_blocked_and_awaited(self):
        self.check("awaits_all")

    def test_its_own_profiling_timers(self):
        self.check("profiles_itself")

    def test_setuid_in_a_process_with_threads(self):
        self.check("changes_user")

    def test_no_sleep_is_interrupted(self):
        self.check_unharmed(build("habits.c"), "sleeps")
        self.assertEqual(self.output.stdout, "0 interrupted\n")

    def test_no_write_to_a_pipe_is_short(self):
        self.check("writes")
        self.assertEqual(self.output.stdout, "0 short\n")

    def test_all_descriptors_closed_and_the_environment_cleared(self):
        self.check("closes_all")

    def test_fork(self):
        self.check_unharmed(build("tasks.c"), "forks", "3", "50")
        self.check_no_gap()
        self.check_sampled("forks", "burn")


class HabitsUnderPerfEvents(Habits):
    sampler = "perf_event"


class Limits(HarmCase):
    def test_a_signal_stack_with_no_room(self):
        self.check_unharmed(build("habits.c"), "signal_stack", "2048")
        self.check_gap("alternate signal stack is too small")

    def test_locked_memory(self):
        self.check_unharmed(build("habits.c"), "locks_memory")
        self.check_gap("locks its memory")

    def test_small_resource_limits(self):
        for limit in ["-v 100000", "-f 100", "-n 4", "-s 100", "-i 0"]:
            with self.subTest(limit):
                self.check_unharmed("bash", "-c", f"$0 work 100; (ulimit {limit}; $0 work 20)",
                                    build("tasks.c"))


class Sanitizers(HarmCase):
    def check(self, compiler, sanitizer):
        try:
            program = build("tasks.c", f"-fsanitize={sanitizer}", compiler=compiler)
        except subprocess.CalledProcessError:
            self.skipTest(f"{compiler} has no runtime for -fsanitize={sanitizer}")
        # Older runtimes cannot cope with the wider address randomisation of recent kernels.
        fixed = (need("setarch"), "-R", program)
        for scenario in [("forks", "1", "100"), ("short_threads", "300")]:
            self.check_unharmed(*fixed, *scenario)
            self.assertNotIn("Sanitizer", self.output.stderr)
        self.check_sampled("posix_thread", "burn")

    def test_gcc_s_address_sanitizer(self):
        self.check("gcc", "address")

    def test_gcc_s_thread_sanitizer(self):
        self.check("gcc", "thread")

    def test_clang_s_address_sanitizer(self):
        self.check("clang", "address")

    def test_clang_s_thread_sanitizer(self):
        self.check("clang", "thread")

    def test_clang_s_memory_sanitizer(self):
        self.check("clang", "memory")


class Sandboxes(HarmCase):
    def check(self, *scenario, **options):
        self.check_unharmed(build("sandbox.c"), *scenario, **options)
        self.check_gap("sandbox runs under a seccomp filter")
        self.check_sampled("main", "burn")

    def test_a_filter_from_prctl(self):
        self.check("by_prctl")

    def test_strict_mode(self):
        self.check("strictly", mmrec=mmrec_without_filter())

    def test_a_filter_for_all_threads_while_they_run(self):
        self.check("in_all_threads")

    def test_a_filter_from_libseccomp(self):
        if not ctypes.util.find_library("seccomp"):
            self.skipTest("libseccomp is not installed")
        self.check("by_libseccomp")

    def test_a_program_that_inherits_a_filter(self):
        process = self.launch(build("sandbox.c"), "launches", build("tasks.c"), "work", "20")
        self.await_condition(lambda: list(self.folder.glob("out/tasks*")))
        self.release(process)
        self.assertEqual(self.output.stdout, "worked\n")
        self.check_gap("sandbox runs under a seccomp filter")
        self.assertRegex("\n".join(self.gaps()), "tasks runs under a seccomp filter")

    def test_a_filter_that_timers_cannot_see_is_named_as_the_cause_of_death(self):
        self.sample("sh", "-c", 'ulimit -c 0; "$0" by_instruction; true', build("sandbox.c"))
        self.check_gap("sandbox was killed by its seccomp filter for a system call of the timers")
        self.sample("sh", "-c", 'ulimit -c 0; exec "$0" forbids_sigreturn', build("sandbox.c"),
                    status=-signal.SIGSYS)
        self.check_gap("killed by a seccomp filter, perhaps for a system call of the timers")

    def test_asking_for_seccomp_support_stops_no_timer(self):
        self.check_unharmed(build("sandbox.c"), "probes")
        self.check_no_gap()


class AbsentMmrec(TimerCase):
    def finish(self, process):
        process.stdin.write("\n")
        process.stdin.flush()
        self.assertEqual(process.stdout.readline(), "done\n")

    def test_the_program_outlives_a_killed_mmrec(self):
        process = self.start_sampling(build("tasks.c"), "lingers", "100")
        process.kill()
        process.wait()
        self.finish(process)

    def test_a_stalled_mmrec_holds_nothing_up_and_counts_what_it_lost(self):
        # With one CPU the buffer is smallest.
        process = self.start_sampling(build("tasks.c"), "lingers", "1500")
        self.stall(process)
        self.finish(process)
        process.send_signal(signal.SIGCONT)
        self.assertRegex(process.communicate()[1], r"\d+ \w+ lost")
        self.assertEqual(process.returncode, 0)
        self.check_sampled("forks", "burn")
