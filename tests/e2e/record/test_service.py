"""Under mmrec, mmrec owns a process's files and flushes them."""

import os
import platform
import re
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

from harness import MMREC, SOURCE
from recording import (PROGRAMS, RecorderCase, as_root, io_uring_is_available, without_sanitizers,
                       without_thread_sanitizer)

STEPS = 100000
SANDBOXES = PROGRAMS / "sandboxes"
UNDER_MMREC = (MMREC, "-o", "out", "--no-probes", "--")


def find_keys(mmrec):
    """The name of the service, and the key for requests, from the command's environment."""
    child, = Path(f"/proc/{mmrec.pid}/task/{mmrec.pid}/children").read_text().split()
    environment = Path(f"/proc/{child}/environ").read_text()
    return re.search(r"MMREC_SERVICE=\w+\.\w+\.(\w+)\.(\w+)", environment).groups()


class ServiceCase(RecorderCase):
    def steps_of_each(self):
        return sorted(sorted(self.checked_steps(path).values())
                      for path in (self.folder / "out").glob("*.mm_profdata"))

    def check_whole(self, *steps):
        self.assertEqual(self.steps_of_each(), list(steps))
        self.assertFalse(self.summary("out")["incomplete"])

    def require_namespaces(self):
        if self.run_command("unshare", "--user", "--net", "true", status=None).returncode:
            self.skipTest("cannot make namespaces")

    def build_hooked(self):
        self.run_command("cc", "-D_GNU_SOURCE", "-DMMREC_DISABLE", "-finstrument-functions",
                         f"-I{SOURCE}/recorder", SOURCE / "tests/e2e/programs/sandboxes.c")
        return self.folder / "a.out"

    def clear(self):
        for name in ("out", "jail"):
            shutil.rmtree(self.folder / name, ignore_errors=True)


class Flushing(ServiceCase):
    @without_thread_sanitizer
    def test_the_program_gets_no_thread_and_no_descriptor(self):
        alone = self.run_command(SANDBOXES, "looks_at_itself").stdout
        self.assertEqual(self.run_under_mmrec("sandboxes", "looks_at_itself").stdout, alone)
        self.check_whole([STEPS])

    def test_pages_go_through_io_uring(self):
        if not io_uring_is_available():
            self.skipTest("io_uring is not built in, or the kernel refuses it")
        for setting in ("io_uring", "write"):
            self.run_under_mmrec("threads", "together", 8, 30000, env={"MMREC_IO": setting})
            self.check_whole([30000] * 8)
            self.assertIn(f'"io": "{setting}"', self.mmprof("info", "-f", "json", "out").stdout)

    def test_a_profile_is_complete_when_its_process_has_ended(self):
        done = self.mmrec("-o", "out", "--no-probes", "sh", "-ec", '"$0" together 1 9; ls out',
                          PROGRAMS / "threads")
        self.assertRegex(done.stdout, r"\A0\nthreads-\d+\.mm_profdata\n\Z")

    def test_another_folder_is_the_process_s_own(self):
        self.mmrec("-o", "first", "--no-probes", "env", "MMREC_OUTPUT=out", PROGRAMS / "threads",
                   "together", "1", "9")
        self.check_whole([9])

    def test_profiles_are_for_their_owner_alone(self):
        self.run_program("deaths", "in_three_scopes", "_exit", 2, status=7, umask=0)
        self.mmrec("-o", "other", "--sample", PROGRAMS / "threads", "together", "1", "9", umask=0)
        modes = [path.stat().st_mode & 0o777 for path in self.files() + self.files("other")]
        self.assertEqual(modes, [0o600] * max(len(modes), 4))

    def test_a_request_without_the_key_gets_no_answer(self):
        process = self.start_program("sandboxes", "pauses", prefix=UNDER_MMREC,
                                     stderr=subprocess.DEVNULL)
        name, key = find_keys(process)
        for given, is_answered in ((int(key, 16) ^ 1, False), (int(key, 16), True)):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
                channel.connect("\0mmrec-" + name)
                channel.send(struct.pack("4Q256s", given, 1, 0, 0, b"../stranger"))
                self.assertEqual(b"stranger-1.mm_profdata" in channel.recv(512), is_answered)
        process.communicate()
        self.assertEqual(len(self.files()), 1)
        self.assertFalse(Path("/dev/shm/mmrec-" + name).exists())


@without_sanitizers
class Confinement(ServiceCase):
    def test_a_program_that_needs_to_have_one_thread(self):
        self.require_namespaces()
        self.run_under_mmrec("sandboxes", "confines_itself", "user", "network", "chroot", "close")
        self.assertEqual(sorted(self.load_only().steps().values()), [STEPS] * 2)

    def test_a_child_that_shuts_itself_in_before_its_first_event(self):
        self.require_namespaces()
        for ways in (("user", "chroot", "close"), ("user", "network")):
            with self.subTest(ways):
                self.run_under_mmrec("sandboxes", "confines_child", *ways)
                self.check_whole([10], [STEPS] * 2)
                self.clear()

    def test_a_child_that_is_short_of_descriptors_keeps_its_own(self):
        for spare in range(6):
            with self.subTest(spare=spare), open(self.folder / "input", "w+b") as stream:
                self.run_under_mmrec("sandboxes", "crowds_child", spare, stdin=stream)
                self.assertEqual(stream.seek(0, 2), 0)
                summary = self.summary("out")
                self.assertTrue(summary["incomplete"] or summary["lost"] or summary["instants"])

    @as_root
    def test_a_child_that_changes_its_user_before_its_first_event(self):
        self.run_under_mmrec("sandboxes", "confines_child", "chroot", "setuid", "close")
        self.check_whole([10], [STEPS] * 2)

    def test_a_child_that_can_reach_neither_mmrec_nor_the_folder_is_named(self):
        self.require_namespaces()
        for prefix in (UNDER_MMREC, ()):
            with self.subTest(prefix):
                self.run_program("sandboxes", "confines_child", "user", "network", "chroot",
                                 prefix=prefix)
                self.assertTrue(self.summary("out")["incomplete"])
                self.assertRegex(self.mmprof("summarize", "out").stderr,
                                 r"of sandboxes \(process \d+\) are missing: cannot create")
                self.assertEqual(self.files("jail"), [])
                self.clear()


class WithoutMmrec(ServiceCase):
    def check_daemon(self, *ways):
        self.start_daemon("leaves_daemon", *ways).communicate()  # It holds stdout until it ends.
        self.check_whole([], [STEPS, 2 * STEPS])

    @without_sanitizers
    def test_a_daemon_flushes_for_itself(self):
        self.check_daemon()

    @as_root
    @without_sanitizers
    def test_a_daemon_that_cannot_open_its_files_any_more(self):
        self.check_daemon("chroot", "setuid")

    def start_daemon(self, *arguments, prefix=()):
        process = self.start_program("sandboxes", *arguments, prefix=(*UNDER_MMREC, *prefix),
                                     stderr=subprocess.DEVNULL)
        self.assertEqual(process.wait(), 0)
        return process

    @as_root
    @without_sanitizers
    def test_a_process_of_another_user_flushes_for_itself(self):
        shutil.copy(SANDBOXES, self.folder)
        shutil.copy(PROGRAMS / "../../../recorder/libmmrec.so.0", self.folder)
        self.folder.chmod(0o755)
        script = ("exec 3<&0; LD_LIBRARY_PATH=. setpriv --reuid=65534 ./sandboxes pauses <&3 |"
                  " { read; echo; touch started; exec cat; } & until [ -e started ]; do :; done")
        self.start_daemon(prefix=("bash", "-c", script)).communicate()
        self.check_whole([STEPS, 11 * STEPS])

    @without_sanitizers
    def test_a_late_process_does_not_join_the_next_run(self):
        try:
            os.setxattr(self.folder, "user.test", b"1")
        except OSError:
            self.skipTest("the file system has no extended attributes")
        daemon = self.start_daemon("leaves_idle_child")
        self.run_under_mmrec("threads", "together", 1, 9)
        daemon.communicate()
        self.check_whole([9])

    @without_sanitizers
    def test_a_daemon_s_child_that_cannot_record_is_named(self):
        self.require_namespaces()
        self.start_daemon("leaves_parent_of_confined", "user", "chroot").communicate()
        self.assertRegex(self.mmprof("summarize", "out").stderr, r"sandboxes .* are missing")

    def start_pausing(self):
        return self.start_program("sandboxes", "pauses", prefix=UNDER_MMREC,
                                  stderr=subprocess.DEVNULL, env={"MMREC_POOL_SIZE": "4M"})

    def resume(self, process):
        process.stdin.write(b"\n")
        process.stdin.flush()

    def test_a_killed_mmrec_costs_no_event(self):
        for is_busy in (False, True):
            process = self.start_pausing()
            if is_busy:
                self.resume(process)
                while self.files()[0].stat().st_size < 12 << 20:
                    continue
            process.kill()
            process.communicate()
            self.check_whole([STEPS, 11 * STEPS])
            self.clear()

    def test_the_next_mmrec_removes_the_shared_memory_of_a_killed_one(self):
        process = self.start_pausing()
        board = Path("/dev/shm/mmrec-" + find_keys(process)[0])
        self.mmrec("--no-probes", "true")
        self.assertTrue(board.exists())
        process.kill()
        process.communicate()
        self.mmrec("--no-probes", "true")
        self.assertFalse(board.exists())

    def test_a_stopped_mmrec_costs_no_event(self):
        process = self.start_pausing()
        process.send_signal(signal.SIGSTOP)
        self.resume(process)
        self.assertEqual(process.stdout.readline(), b"waiting\n")
        process.send_signal(signal.SIGCONT)
        process.communicate()
        self.check_whole([STEPS, 11 * STEPS])


@without_sanitizers
class Seccomp(ServiceCase):
    # What the test program needs itself, and what the dynamic loader needs.
    OWN = ("clone", "set_robust_list", "wait4", "exit_group")
    if tuple(map(int, platform.libc_ver()[1].split(".")[:2])) >= (2, 41):
        OWN += ("rt_sigprocmask",)  # in glibc's fork
    LOADER = ("openat", "fstat", "mmap", "close")

    @classmethod
    def setUpClass(cls):
        macros = subprocess.run(["cc", "-E", "-dM", "-"], input="#include <sys/syscall.h>\n",
                                stdout=subprocess.PIPE, text=True, check=True).stdout
        cls.numbers = dict(re.findall(r"#define __NR_(\w+) (\d+)", macros))

    def run_filtered(self, command, allowed, **options):
        return self.run_command(*command, *(self.numbers[name] for name in allowed), **options)

    def test_with_recording_off_there_is_no_system_call(self):
        self.assertEqual(self.run_filtered((SANDBOXES, "starts_filtered"), self.OWN).stderr, "")

    def allow_what_mmrec_names(self, command, *allowed):
        while (done := self.run_filtered(command, allowed, status=None)).returncode:
            named = re.search(r"seccomp filter killed the program in (\w+),", done.stderr)
            self.assertTrue(named and named[1] not in allowed, (allowed, done.stderr))
            allowed += (named[1],)
        self.assertIn("rt_sigprocmask", allowed)
        summary = self.summary("out")
        self.assertEqual((summary["incomplete"], summary["lost"]), (False, 0))

    def test_mmrec_names_each_call_that_recording_needs(self):
        self.allow_what_mmrec_names((*UNDER_MMREC, SANDBOXES, "filters_itself"), *self.OWN)

    def test_mmrec_names_each_call_that_the_start_of_recording_needs(self):
        self.allow_what_mmrec_names((*UNDER_MMREC, SANDBOXES, "starts_filtered"), *self.OWN,
                                    *self.LOADER)

    def test_mmrec_names_each_call_that_the_hooks_need(self):
        self.allow_what_mmrec_names((MMREC, "-o", "out", self.build_hooked(), "filters_itself"),
                                    *self.OWN)

    def test_a_call_of_the_program_s_own_is_not_put_down_to_recording(self):
        allowed = [name for name in self.numbers if name != "clone"]
        done = self.run_filtered((*UNDER_MMREC, SANDBOXES, "filters_itself"), allowed,
                                 status=-signal.SIGSYS)
        self.assertNotIn("seccomp", done.stderr)


class Failures(ServiceCase):
    def test_a_profile_that_cannot_be_created_is_mmrec_s_failure(self):
        program = (PROGRAMS / "threads", "together", "1", "9")
        limit = ("prlimit", "--fsize=1000")
        for command in ((*limit, MMREC, *program), (MMREC, "--no-probes", *limit, *program)):
            done = self.run_command(*command, status=125)
            self.assertRegex(done.stderr, r"mmrec: (?!not recording).*see ulimit -f")
            self.assertNotRegex(done.stderr, "did not use libmmrec|--sample")

    def check_reserve(self, *command, megabytes=32, wrapper=()):
        """The program writes a fifth of the disk at its end, and the recording keeps its names."""
        prefix = self.in_mount_namespace(
            f'mkdir -p disk; mount -t tmpfs -o size={megabytes}m none disk; cd disk; "$@";'
            " cp -r out ..")
        done = self.run_command(*prefix, *wrapper, MMREC, "-o", "out", "--max-size", "none",
                                *command, str(megabytes // 5))
        self.assertIn("the disk is nearly full", done.stderr)
        summary = self.summary("out")
        self.assertGreater(summary["lost"], 0)
        return {item["label"]: item["count"] for item in summary["items"]}, summary["lost"]

    def test_a_process_that_starts_at_the_reserve_makes_the_recording_incomplete(self):
        script = '"$0" together 1 9; head -c 27M /dev/zero >big; "$0" together 1 9'
        prefix = self.in_mount_namespace('mkdir disk; mount -t tmpfs -o size=32m none disk;'
                                         ' cd disk; "$@" || true; cp -r out ..')
        self.run_command(*prefix, *UNDER_MMREC, "sh", "-c", script, PROGRAMS / "threads")
        self.assertTrue(self.summary("out")["incomplete"])

    def test_a_bad_setting_in_the_only_process_is_mmrec_s_failure(self):
        done = self.run_command(*UNDER_MMREC, "env", "MMREC_POOL_SIZE=big", PROGRAMS / "threads",
                                "together", "1", "9", status=125)
        self.assertIn('are missing: MMREC_POOL_SIZE is "big"', done.stderr)
        self.assertNotIn("pass it", done.stderr)

    def test_scopes_leave_a_reserve(self):
        counts, lost = self.check_reserve(SANDBOXES, "writes_last", "1000000")
        self.assertEqual((set(counts), sum(counts.values()) + lost), ({"step", "inner"}, 2000000))

    def test_scopes_leave_a_reserve_when_the_flusher_falls_behind(self):
        if self.run_command("chrt", "-f", "1", "true", status=None).returncode:
            self.skipTest("real-time scheduling is refused")
        one_cpu = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
        counts, lost = self.check_reserve("--no-probes", "chrt", "-f", "1", SANDBOXES,
                                          "writes_last", "1000000", wrapper=one_cpu)
        self.assertEqual(sum(counts.values()) + lost, 2000000)
        self.assertFalse(list((self.folder / "out").glob("*.side")))

    @without_sanitizers
    def test_hooks_leave_a_reserve(self):
        counts, _ = self.check_reserve(self.build_hooked(), "writes_last", "3000000")
        self.assertIn("require", counts)

    @without_sanitizers
    def test_the_exact_counter_leaves_a_reserve(self):
        if self.mmrec("--counter=exact", "true", status=None).returncode:
            self.skipTest("there is no exact counter")
        counts, _ = self.check_reserve("--counter=exact", SANDBOXES, "writes_last",
                                       "200000", megabytes=10)
        self.assertLessEqual({"step", "inner"}, set(counts))

    def test_the_sampler_leaves_a_reserve(self):
        script = ("for i in $(seq 200); do head -c 3M /dev/zero | md5sum; done >/dev/null;"
                  " head -c 400K /dev/zero >result")
        prefix = self.in_mount_namespace('mkdir disk; mount -t tmpfs -o size=2m none disk; cd disk;'
                                         ' "$@" || true; wc -c result')
        done = self.run_command(*prefix, MMREC, "sh", "-ec", script)
        self.assertEqual(done.stdout, "409600 result\n")
        self.assertIn("the disk is nearly full", done.stderr)
