"""The system gives a counted program the answers that it gives a native one."""

import resource
import shutil
import signal

from record.exact.counting import GUESTS, STEPS, ExactCase
from recording import as_root

PAGING, SYSTEM = GUESTS / "paging", GUESTS / "system"
TRUE = shutil.which("true")
MEBIBYTE = 1 << 20
CLONE_VFORK = 0x4000


class System(ExactCase):
    def program(self, name, content):
        (self.folder / name).write_bytes(content)
        (self.folder / name).chmod(0o755)
        return f"./{name}"

    def test_limits_on_open_files_can_be_raised_and_lowered(self):
        printed = self.agreed(SYSTEM, "file_limits", 500, 900, 64, 64, 65, 64, 20, 100,
                              before=("sh", "-c", 'ulimit -n 900; ulimit -Sn 99; exec "$@"', "sh"))
        self.assertRegex(printed, r"\A99 900\ndone\n500 900\n497 Too many open files\ndone\n64 64")

    def test_limits_on_open_files_reach_counted_and_native_children(self):
        shutil.copy(SYSTEM, self.folder / "privileged")
        (self.folder / "privileged").chmod(0o4700)
        script = 'ulimit -n 30; ulimit -Sn 20; "$0" file_limits; ./privileged file_limits'
        self.assertEqual(self.agreed("sh", "-c", script, SYSTEM), "20 30\n" * 2)

    def test_a_new_limit_on_the_stack_holds_at_once(self):
        if 0 <= resource.getrlimit(resource.RLIMIT_STACK)[1] < 64 * MEBIBYTE:
            self.skipTest("the stack limit cannot be raised")
        self.agreed(SYSTEM, "stack_limit", 64 * MEBIBYTE, 60 * MEBIBYTE)
        self.agreed(SYSTEM, "stack_limit", 2 * MEBIBYTE, 4 * MEBIBYTE, status=-signal.SIGSEGV,
                    before=("sh", "-c", 'ulimit -c 0; exec "$@"', "sh"))

    def test_a_child_runs_though_it_may_write_no_file(self):
        self.assertEqual(self.agreed("sh", "-c", "ulimit -f 0; env echo hello"), "hello\n")

    def test_posix_spawn_says_why_a_program_cannot_run(self):
        no_linker = SYSTEM.read_bytes().replace(b"/ld-", b"/no-")
        printed = self.agreed(SYSTEM, "spawn", "./missing", TRUE, "/dev/null",
                              self.program("script", b"#! /nonexistent -x\n"),
                              self.program("no_linker", no_linker), TRUE)
        self.assertEqual(printed.count("No such file"), 3)

    def test_exec_refuses_arguments_that_are_too_long(self):
        for count, length in (2, 200000), (100, 100000):
            self.assertIn("too long", self.agreed(SYSTEM, "long_arguments", TRUE, count, length))
        self.assertEqual(self.agreed(SYSTEM, "long_arguments", TRUE, 2, 60000), "")

    @as_root
    def test_a_program_in_a_new_root_runs_and_is_reported_as_not_counted(self):
        shutil.copy(STEPS, self.folder)
        if self.run_command(SYSTEM, "new_root", "/missing", status=None).returncode:
            self.skipTest("cannot change the root")
        self.agreed(SYSTEM, "new_root", "/steps", "nothing")
        self.assertIn("steps was not counted", self.output.stderr)

    def test_tmpdir_is_not_needed(self):
        self.assertEqual(self.agreed("env", "TMPDIR=/nonexistent", "echo", "hello"), "hello\n")

    def test_a_process_has_the_name_of_its_program(self):
        self.assertEqual(self.agreed("sh", "-c", "cat /proc/$$/comm /proc/self/comm; true"),
                         "sh\ncat\n")

    def test_proc_self_exe_follows_a_file_that_is_renamed_and_deleted(self):
        printed = self.agreed("sh", "-c", 'cp "$0" copy; ./copy lose_own_file', SYSTEM)
        self.assertEqual(printed, "/renamed ELF 1 1\n" + "/renamed (deleted) ELF 1 0\n" * 2)
        self.assertFalse(self.summary("out")["incomplete"])

    def test_proc_self_exe_leads_to_a_memfd(self):
        self.assertEqual(self.agreed(SYSTEM, "run_from_memory"),
                         "/memfd:image (deleted) ELF 1 0\n" * 2)
        self.assertEqual(self.functions()["show_own_file"][0], 2)

    def test_recent_calls_reach_the_kernel(self):
        self.agreed(SYSTEM, "newer_calls")

    def test_other_threads_run_during_a_wait_in_io_uring(self):
        if self.agreed(SYSTEM, "ring") != "done\ndone\n":
            self.skipTest("io_uring is not allowed here")

    def test_pthread_tryjoin_np_sees_a_thread_that_has_ended(self):
        self.assertEqual(self.agreed(SYSTEM, "try_join"), "Success\n")

    def test_the_last_thread_ends_the_process_though_another_was_never_joined(self):
        self.agreed(SYSTEM, "last_exit")

    def test_the_stack_grows_after_huge_or_many_reservations(self):
        for count, size in (3, 1 << 40), (3000, 1 << 30), (30000, 4096):
            self.agreed(SYSTEM, "reserve", count, size)

    def test_an_exec_is_followed_whatever_another_thread_is_doing(self):
        for how in "dlopen", "fork", "spawn":
            with self.subTest(how):
                chain = (SYSTEM, "busy_exec", how) * 6
                profiles = self.count(*chain, shutil.which("echo"), "done")
                self.assertEqual(self.output.stdout, "done\n")
                self.assertIn("echo", [profile.facts["program"] for profile in profiles])

    def test_a_child_of_vfork_outlives_its_parent(self):
        self.assertEqual(self.agreed(SYSTEM, "vfork_orphan"), "orphan\n")

    def test_signals_reach_a_child_whose_handlers_clone3_has_cleared(self):
        self.agreed(SYSTEM, "cleared_handlers")

    def test_code_runs_in_system_v_shared_memory(self):
        self.agreed(SYSTEM, "shared_code")

    def test_proc_lists_only_the_programs_descriptors(self):
        self.agreed("ls", "/proc/self/fd")

    def test_a_new_thread_starts_while_its_parent_waits_in_a_page_fault(self):
        if not self.agreed(PAGING, "page_fault"):
            self.skipTest("userfaultfd is not allowed here")

    def test_a_thread_reads_the_events_that_another_waits_for_as_it_unmaps_memory(self):
        printed = self.agreed(PAGING, "events")
        if not printed:
            self.skipTest("userfaultfd is not allowed here")
        self.assertEqual(printed, "unmap\nunmap\nremap\nunmap\n7\n")

    def test_a_child_that_is_killed_with_the_translators_lock_leaves_its_parent_running(self):
        for flags in CLONE_VFORK, 0:
            with self.subTest(flags=flags):
                recording = self.count_one(SYSTEM, "killed_child", flags)
                self.assertEqual(self.output.stdout, f"{signal.SIGSYS:d}\n")
                self.assertIn("child of vfork that was killed", recording.facts["invalid"])

    def test_a_program_with_no_descriptor_to_spare_is_reported_as_not_counted(self):
        self.agreed("sh", "-c", 'ulimit -n 4; exec "$0" nothing', STEPS)
        self.assertIn("steps was not counted", self.output.stderr)

    def test_threads_that_have_ended_do_not_use_up_the_limit_on_tasks(self):
        if not self.agreed(SYSTEM, "task_limit"):
            self.skipTest("cannot change the user")
