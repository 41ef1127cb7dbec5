"""Which threads, processes and libraries are recorded, and that they live as without mmrec."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path

from harness import MMREC
from record.probes.probing import ProbeCase, build
from recording import outline, without_sanitizers


def family(*flags):
    return build("family.c", "-O2", *flags)


def plugin(*flags):
    return build("plugin.c", "-O2", "-shared", "-fpic", *flags, name="libplugin.so")


class Following(ProbeCase):
    def test_each_thread_has_its_own_calls_and_name(self):
        profile = self.probe_one("-f", "p_*", family(), "threads")
        self.assertEqual([outline(profile, thread) for thread in profile.threads],
                         [f"p_batch({' '.join(['p_work'] * 100)})"] * 4)
        self.assertEqual(profile.thread_names, dict.fromkeys(profile.threads, "worker"))

    def test_fork_vfork_and_exec_each_start_a_profile(self):
        profiles = self.probe("-f", "p_work", family(), "children")
        self.assertEqual(sorted((len(each.events), each.facts["program"]) for each in profiles),
                         [(1, "family"), (2, "family"), (3, "family"), (4, "reborn")])
        for each in profiles:
            self.assertEqual(list(each.threads), [each.metadata["process_id"]])
        self.assertEqual([len(each.events) for each in profiles if "exit_status" in each.facts],
                         [4])
        self.assertFalse(any("incomplete" in each.facts for each in profiles))

    def test_ids_are_those_of_mmrec_s_pid_namespace(self):
        inside = ("unshare", "--pid", "--fork", "--mount-proc")
        if self.run_command(*inside, "true", status=None).returncode:
            self.skipTest("cannot make a pid namespace")
        done = self.run_command(*inside, MMREC, "-o", "out", "-f", "p_work", family(), "serve",
                                input="3\n")
        profile, = self.profiles()
        self.assertEqual({thread: len(events) for thread, events in profile.threads.items()},
                         {int(done.stdout.split()[0]): 3})

    def test_a_dlopened_library_is_probed_before_its_constructor(self):
        for scenario in ("dlopen", "dlopen-blocked"):
            profile = self.probe_unharmed(["-f", "p_*"], family(), scenario, plugin())
            self.assertEqual(outline(profile), "p_constructor p_plugin")

    def test_a_library_that_is_written_over_and_opened_again_is_probed_anew(self):
        profile = self.probe_unharmed(["-f", "p_*"], family(), "reload", "./libplugin.so", plugin(),
                                      plugin("-DREBUILT"), plugin())
        self.assertEqual(outline(profile), " ".join(["p_constructor p_plugin"] * 3))

    def test_a_file_whose_time_changes_is_not_probed_twice(self):
        profile = self.probe_one("-f", "p_work", shutil.copy(family(), self.folder),
                                 "dlopen-touched", plugin())
        self.assertEqual(outline(profile), "p_work")

    def test_a_process_that_outlives_its_main_thread_is_incomplete_even_with_no_calls(self):
        for function, status in (("p_work", 0), ("p_plugin", 125)):
            profile = self.probe_one("-f", function, family(), "leaderless", plugin(),
                                     status=status)
            self.assertIn("main thread ended", profile.facts["incomplete"])

    def test_a_linked_library_is_probed_with_or_without_ptrace(self):
        program = family("-Wl,--no-as-needed", plugin())
        for mode in ([], ["--no-ptrace"]):
            profile = self.probe_unharmed([*mode, "-f", "p_*"], program, "work", "1")
            self.assertEqual(outline(profile), "p_constructor p_batch(p_work)")
            self.assertNotIn("incomplete", profile.facts)

    def test_another_process_of_the_same_program_is_left_alone(self):
        recorded = self.start(MMREC, "-o", "out", "-f", "p_work", family(), "serve")
        stranger = self.start(family(), "serve")
        self.assertEqual(self.ask(stranger, "5"), "done\n")
        self.assertNotIn("[uprobes", Path(f"/proc/{stranger.pid}/maps").read_text())
        recorded.communicate("2\n")
        self.assertEqual(self.counts(*self.profiles()), {"p_work": 2})

    def test_without_ptrace_the_program_can_trace_its_children(self):
        profiles = self.probe("--no-ptrace", "-f", "p_work", family(), "debug")
        self.assertEqual((self.done.stdout, self.counts(*profiles)), ("0\n", {"p_work": 2}))

    def test_a_process_that_ends_before_its_command_line_is_read_has_its_name(self):
        # If every one of them does, mmrec never finds p_work, and fails.
        profiles = self.probe("--no-ptrace", "--off-cpu", "-f", "p_work", "sh", "-c",
                              'for n in $(seq 50); do "$0" work 1; done', family(), status=None)
        names = {path.name.split("-")[0] for path in (self.folder / "out").glob("*.mm_profdata")}
        self.assertTrue(profiles)
        self.assertLessEqual(names, {"sh", "seq", "family"})

    def test_an_untraced_child_is_probed_late_and_says_so(self):
        process = self.start(MMREC, "-o", "out", "--no-ptrace", "-f", "p_work", "sh", "-c",
                             '"$0" serve; true', family())
        maps = Path(f"/proc/{int(self.first_line)}/maps")
        while "[uprobes" not in maps.read_text():
            self.ask(process, "1")
        self.assertIn("calls may be missing", process.communicate("1\n")[1])
        profile, = self.profiles()
        self.assertIn("not traced", profile.facts["incomplete"])

    def test_leak_sanitizer_works_without_being_asked_for(self):
        profile = self.probe_unharmed(["-f", "p_*"], family("-fsanitize=address"), "work", "1")
        self.assertEqual(outline(profile), "p_batch(p_work)")
        self.assertEqual(self.done.returncode, 0)


class Living(ProbeCase):
    def serve(self, *options, **popen_options):
        process = self.start(MMREC, "-o", "out", *options, "-f", "p_work", family(), "serve",
                             **popen_options)
        self.assertEqual(self.ask(process, "3"), "done\n")
        return process, int(self.first_line)

    def test_the_program_runs_on_and_the_calls_are_kept_when_mmrec_is_killed(self):
        def count():
            done = self.mmprof("summarize", "--format", "json", "out", status=None)
            summary = json.loads(done.stdout or '{"items": []}')
            return [(item["count"], summary["incomplete"]) for item in summary["items"]
                    if item["label"] == "p_work"]

        process, _ = self.serve()
        while count() != [(3, True)]:
            self.assertIsNone(process.poll())
        process.kill()
        process.wait()
        self.assertEqual(self.ask(process, "1000"), "done\n")
        self.assertEqual(count(), [(3, True)])

    def test_it_is_not_left_stopped_when_mmrec_is_killed_before_it_sees_a_dlopen(self):
        process = self.start(MMREC, "-o", "out", "-f", "p_work", "sh", "-c",
                             'exec "$0" dlopen-blocked-later libm.so.6', family(),
                             start_new_session=True)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.stdin.write("go\n")
        process.stdin.flush()
        while "tracing stop" not in Path(f"/proc/{int(self.first_line)}/status").read_text():
            pass
        process.kill()
        has_gone_on = select.select([process.stdout], [], [], 20)[0]
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGCONT)
        self.assertTrue(has_gone_on)

    def test_it_is_not_left_stopped_when_mmrec_is_killed_inside_a_dlopen(self):
        process = self.start(MMREC, "-o", "out", "-f", "std::*", "sh", "-c",
                             'echo $$; exec "$0" dlopen-blocked libstdc++.so.6', family(),
                             start_new_session=True)
        is_analysing = False
        while not is_analysing and process.poll() is None:
            is_analysing = "libstdc++" in Path(f"/proc/{process.pid}/maps").read_text()
        process.kill()
        has_gone_on = select.select([process.stdout], [], [], 20)[0]
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGCONT)
        self.assertTrue(has_gone_on)
        self.assertEqual(process.stdout.readline(), "1\n")

    def test_a_signal_ends_both_and_leaves_a_profile(self):
        for send, number in ((os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)):
            process, _ = self.serve(start_new_session=True, preexec_fn=lambda: signal.signal(
                signal.SIGINT, signal.SIG_DFL))
            send(process.pid, number)
            self.assertEqual(process.wait(), -number)
            profile, = self.profiles()
            self.assertEqual((len(profile.events), profile.facts["exit_status"]),
                             (3, f"signal {number:d}"))

    def test_the_job_stops_after_its_handler_has_run_and_continues(self):
        def make_job():
            os.setpgid(0, 0)
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)

        for mode in ([], ["--no-ptrace"]):
            process, child = self.serve(*mode, preexec_fn=make_job)
            os.kill(process.pid, signal.SIGTSTP)
            self.assertEqual(os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]), signal.SIGTSTP)
            self.assertEqual(process.stdout.readline(), "stopping\n")
            self.assertRegex(Path(f"/proc/{child}/status").read_text(), r"State:\s+[tT]")
            os.killpg(process.pid, signal.SIGCONT)
            process.communicate("2\n")
            self.assertEqual((process.returncode, self.counts(*self.profiles())),
                             (0, {"p_work": 5}))

    def test_the_program_alone_can_be_stopped_and_continued(self):
        process, child = self.serve()
        os.kill(child, signal.SIGSTOP)
        process.stdin.write("2\n")
        process.stdin.flush()
        self.assertEqual(select.select([process.stdout], [], [], 0.2)[0], [])
        os.kill(child, signal.SIGCONT)
        self.assertEqual(process.stdout.readline(), "done\n")

    def test_only_a_signal_with_a_handler_interrupts_a_wait_without_a_time_limit(self):
        program = build("waits.c", "-O1")
        for call, number in (("epoll_wait", signal.SIGCHLD), ("epoll_wait", signal.SIGCONT),
                             ("epoll_pwait", signal.SIGHUP), ("sigwaitinfo", signal.SIGWINCH),
                             ("epoll_wait", signal.SIGUSR1)):
            with self.subTest(call=call, signal=number):
                self.probe_unharmed(["-f", "p_wait"], program, call, f"{number:d}")
                self.assertEqual(self.done.stdout == "interrupted\n", number == signal.SIGUSR1)

    def test_a_child_that_outlives_the_command_runs_on(self):
        os.mkfifo(self.folder / "gate")
        process = self.start(MMREC, "-o", "out", "-f", "p_work", "sh", "-c",
                             'exec 3<&0; "$0" serve <&3 & read word <gate', family())
        (self.folder / "gate").write_text("go\n")
        self.assertEqual(process.wait(), 0)
        self.assertEqual(self.ask(process, "1000"), "done\n")
        self.assertIn("still running after the command", self.profiles()[0].facts["incomplete"])

    @without_sanitizers
    def test_under_another_tracer_it_says_so_and_does_without(self):
        self.done = self.mmrec("-o", "outer", "-f", "p_nap", "--", MMREC, "-o", "out", "-f",
                               "p_work", family(), "work", "3")
        self.assertIn("going on as with --no-ptrace", self.done.stderr)
        self.assertEqual(self.counts(*self.profiles()), {"p_work": 3})


class Attaching(ProbeCase):
    def attach(self, *options):
        self.target = self.start(family(), "serve")
        self.ask(self.target, "7")
        recorder = subprocess.Popen([MMREC, "-o", "out", "-f", "p_work", "-p", str(self.target.pid),
                                     *options], cwd=self.folder, stderr=subprocess.PIPE, text=True)
        self.addCleanup(recorder.__exit__, None, None, None)
        self.addCleanup(recorder.kill)
        self.assertIn("recording process", recorder.stderr.readline())
        return recorder

    def test_ctrl_c_ends_the_recording_and_not_the_process(self):
        recorder = self.attach()
        self.ask(self.target, "4")
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(), 0)
        self.assertEqual(self.ask(self.target, "9"), "done\n")
        self.assertEqual(self.counts(self.load_only()), {"p_work": 4})

    def test_duration_ends_the_recording_and_not_the_process(self):
        recorder = self.attach("--duration", "1.5")
        while recorder.poll() is None:
            self.assertEqual(self.ask(self.target, "1"), "done\n")
        self.assertEqual((recorder.returncode, self.ask(self.target, "1")), (0, "done\n"))
        self.assertEqual(list(self.counts(self.load_only())), ["p_work"])

    def test_list_shows_what_a_running_process_has_loaded(self):
        process = self.start(family(), "serve", env={"LD_PRELOAD": str(plugin())})
        self.assertEqual(self.mmrec("--list", "-f", "p_plugin", "-p", str(process.pid)).stdout,
                         f"p_plugin\t{plugin()}\n")

    def test_the_end_of_the_process_ends_the_recording(self):
        recorder = self.attach()
        self.target.communicate("2\n")
        self.assertEqual(recorder.wait(), 0)
        self.assertEqual(self.counts(self.load_only()), {"p_work": 2})

    def test_a_command_keeps_its_status_past_the_duration(self):
        self.probe("--duration", "10MS", "-f", "p_work", "sh", "-c", 'sleep 1; "$0" work 3; exit 5',
                   family(), status=5)
        self.assertEqual((self.done.stdout, self.files()), ("14\n", []))
