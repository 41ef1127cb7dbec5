"""When a recording starts and ends, and what is left if it is cut short."""

import os
import re
import resource
import shutil
import signal
import time

from record.sampler.sampling import (MILLISECOND, SamplingCase, cost_of, read_states, share_of,
                                     unprivileged, work)
from recording import as_root


class SessionCase(SamplingCase):
    def ask(self, process, line):
        """Returns the CPU time that the work took."""
        process.stdin.write(line + "\n")
        process.stdin.flush()
        return int(process.stdout.readline())


class Sessions(SessionCase):
    def test_delay_skips_a_warm_up(self):
        started = time.monotonic()
        process = self.start_sampling(work(), "serves", options=("--delay", "2s"))
        self.stall(process)
        if time.monotonic() - started >= 2:
            self.skipTest("the program took the whole delay to start")
        warming = sum(self.ask(process, "warm up") for _ in range(3))
        process.send_signal(signal.SIGCONT)
        self.await_cost("[wait read]")
        burning = self.ask(process, "burn")
        self.release(process)
        stacks = self.stacks()
        self.assertEqual(cost_of(stacks, "warm_up"), 0)
        self.assertGreater(cost_of(stacks, "burn"), 0)
        self.assertAlmostEqual(sum(stacks.values()), burning, delta=0.7 * warming)

    def test_a_run_that_ends_within_the_delay_is_no_success(self):
        self.sample("true", options=("--delay", "60"), status=125)
        self.assertIn("before --delay was over", self.remarks)

    def test_duration_leaves_the_profile_of_a_hung_command_at_once(self):
        process = self.start_sampling(work(), "serves", options=("--duration", "3"))
        self.assertIn("ready to read", process.stderr.readline())
        self.assertEqual([facts["complete"] for facts in self.facts()], [True])
        self.assertGreater(cost_of(self.stacks("--wall"), "serve", "[wait read]"), 0)
        self.ask(process, "burn")
        process.communicate()
        self.assertEqual((process.returncode, cost_of(self.stacks(), "burn")), (0, 0))

    def test_a_killed_mmrec_leaves_what_it_has_seen(self):
        process = self.start_sampling(work(), "serves")
        self.ask(process, "burn")
        self.await_cost("serve", "burn")
        self.await_cost("[wait read]", least=600 * MILLISECOND)
        process.kill()
        self.ask(process, "burn")
        self.assertGreater(cost_of(self.stacks(), "serve", "burn"), 0)
        self.assertGreater(cost_of(self.stacks("--wall"), "[wait read]"), 500 * MILLISECOND)

    def test_ctrl_c_ends_the_command_and_leaves_its_profile(self):
        process = self.start_sampling(work(), "serves", start_new_session=True, preexec_fn=lambda:
                                      signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.ask(process, "burn")
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.assertEqual([facts["exit_status"] for facts in self.facts()], ["signal 2"])
        self.check_sampled("serve", "burn")

    def test_a_child_that_outlives_the_command_runs_on_and_is_incomplete(self):
        os.mkfifo(self.folder / "end")
        process = self.start_sampling("sh", "-c", 'exec 3<&0; "$0" serves <&3 & : <end', work())
        (self.folder / "end").write_text("")
        self.assertEqual(process.wait(), 0)
        self.ask(process, "burn")
        self.assertRegex("".join(self.gaps()), "^work was still running")

    def test_a_daemon_that_starts_while_mmrec_is_stalled_is_incomplete(self):
        process = self.start_sampling(work(), "starts_daemon")
        self.stall(process)
        self.ask(process, "")
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(), 0)
        self.assertRegex("".join(self.gaps()), "^work was still running")

    def test_no_file_of_mmrec_s_takes_the_place_of_a_closed_stderr(self):
        self.sample("sh", "-c", "readlink /proc/$PPID/fd/2; test ! -e /proc/$$/fd/2",
                    mmrec=(*self.recorder()[:-1], "sh", "-c", 'exec "$@" 2>&-', "sh",
                           self.recorder()[-1]))
        self.assertEqual(self.output.stdout, "/dev/null\n")


class TimerSessions(Sessions):
    sampler = "timers"


class Attaching(SessionCase):
    def attach(self, *options):
        self.target = self.start(*unprivileged()[:-1], work(), "serves")
        self.assertEqual(self.target.stdout.readline(), "ready\n")
        self.ask(self.target, "warm up")
        self.await_condition(lambda: read_states(self.target.pid) == {"S"})
        recorder = self.start(*self.recorder(), "-o", "out", "-p", self.target.pid, *options)
        self.assertIn("recording process", recorder.stderr.readline())
        return recorder

    def test_ctrl_c_ends_the_recording_of_old_and_new_threads(self):
        recorder = self.attach()
        old, new = self.ask(self.target, "burn"), self.ask(self.target, "thread")
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)
        self.ask(self.target, "burn")
        stacks = self.stacks()
        self.assertEqual((self.gaps(), cost_of(stacks, "warm_up")), ([], 0))
        self.assertAlmostEqual(share_of(stacks, "serve", "burn"), old / (old + new),
                               delta=0.15 + self.lost_time(rate=499) / (old + new))
        self.assertGreater(cost_of(stacks, "burn_long", "burn"), 0)
        self.assertEqual([facts["program"] for facts in self.facts()], ["work"])

    def test_duration_ends_it_and_an_idle_process_has_its_waits(self):
        self.assertEqual(self.attach("--duration", "300ms").wait(), 0)
        self.assertGreater(cost_of(self.stacks("--wall"), "[wait read]") +
                           cost_of(self.stacks("--wall"), "[wait]"), 250 * MILLISECOND)

    def test_the_end_of_the_process_ends_it(self):
        recorder = self.attach()
        self.target.communicate("burn\n")
        self.assertEqual(recorder.wait(), 0)
        self.check_sampled("serve", "burn")

    def test_a_thread_s_id_is_refused_as_such(self):
        target = self.start(*unprivileged()[:-1], work(), "serves")
        self.assertEqual(target.stdout.readline(), "ready\n")
        thread, = set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}
        done = self.run_command(*self.recorder(), "-o", "out", "-p", thread, status=125)
        self.assertIn("it is a thread", done.stderr)

    @as_root
    def test_another_user_s_process_is_refused(self):
        target = self.start(work(), "serves")
        done = self.run_command(*self.recorder(), "-o", "out", "-p", str(target.pid), status=125)
        self.assertIn("must be your own", done.stderr)


class Gaps(SessionCase):
    def test_a_stalled_mmrec_counts_what_it_lost_and_blames_no_function(self):
        process = self.start_sampling(work(), "serves", options=("--rate", "4000"))
        self.ask(process, "burn")
        self.stall(process)
        for _ in range(5):
            self.ask(process, "burn")
        process.send_signal(signal.SIGCONT)
        self.assertIn("samples are being lost", process.communicate()[1])
        self.assertGreater(self.facts()[0]["lost"], 0)
        stacks = self.stacks()
        self.assertGreater(cost_of(stacks, "[not sampled]"), 0.4 * sum(stacks.values()))

    def test_a_full_profile_names_the_limit_and_is_not_taken_for_waiting(self):
        started = time.monotonic()
        process = self.start_sampling(work(), "serves",
                                      options=("--rate", "4000"),
                                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE,
                                                                            (300 << 10,) * 2))
        for _ in range(20):  # about 8 fill the profile
            self.ask(process, "burn")
        full = time.monotonic() - started
        time.sleep(0.3)  # which the profile must not take for a part of its run
        self.release(process)
        self.check_gap("ulimit -f")
        # On a busy machine, the part that the profile holds did mostly wait.
        for length, unit in re.findall(r"mostly waited.*? of ([\d.]+) (m?s)",
                                       self.mmprof("summarize", "out").stdout):
            self.assertLess(float(length) / (1000 if unit == "ms" else 1), full)

    def make_set_user_id_program(self):
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("the scratch folder is mounted nosuid")
        program = shutil.copy(work(), self.folder / "mighty")
        os.chmod(program, 0o4755)
        return program

    @as_root
    def test_a_set_user_id_program_is_out_of_reach(self):
        self.sample("sh", "-c", '"$0" burns 300; true', self.make_set_user_id_program())
        self.check_gap("mighty is set-user-ID")
        self.assertGreater(share_of(self.stacks(), "[not sampled]"), 0.6)

    @as_root
    def test_a_set_user_id_program_that_ends_before_mmrec_looks_is_named(self):
        process = self.start_sampling("sh", "-c", 'echo ready; read _; "$0" burns 1; echo 0',
                                      self.make_set_user_id_program())
        self.stall(process)
        self.ask(process, "")
        process.send_signal(signal.SIGCONT)
        self.release(process)
        self.check_gap("mighty is set-user-ID")
