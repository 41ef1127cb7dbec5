"""A process whose scopes or calls are left out makes the recording incomplete; no other does."""

import ctypes
import functools
import os
import re
import select
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, MMPROF, MMREC, SOURCE
from record.probes import probing
from recording import RecorderCase, as_root, without_sanitizers

LIBRARY = BUILD / "recorder"
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
SHARED = ("-DWITH_SCOPES", f"-L{LIBRARY}", "-lmmrec", f"-Wl,-rpath,{LIBRARY}")
HOOKED = ("-finstrument-functions",)
NAMED = re.compile(r"the intervals of (\S+) \(process (\d+)\) are missing")
IN_OPEN = 0x20


@functools.cache
def build(name):
    uses_uring = b"io_uring_queue_init" in (LIBRARY / "libmmrec.a").read_bytes()
    static = ("-DWITH_SCOPES", LIBRARY / "libmmrec.a", *["-luring"] * uses_uring)
    flags = {"shared": SHARED, "static": static, "stripped": (*static, "-s"), "plain": ("-s",),
             "hooked": HOOKED, "both": (*SHARED, *HOOKED),
             "sealed": (*HOOKED, "-static", "-DSEALED"), "plugin": (*SHARED, "-shared", "-fPIC")}
    return probing.build(str(Path(__file__).parent / "child.c"), f"-I{SOURCE}", *flags[name],
                         name=name)


@without_sanitizers
class ChildCase(RecorderCase):
    def provide(self, script):
        """Builds each ./NAME of the script."""
        for name in re.findall(r"\./(\w+)", script):
            shutil.copy(build(name), self.folder)

    def need_hooks(self):
        if not (LIBRARY / "preload/mmrec-hooks.so").exists():
            self.skipTest("the function hooks need glibc 2.35")

    def assert_missing(self, said, programs):
        named = NAMED.findall(said)
        self.assertEqual(sorted(program for program, _ in named), programs, said)
        self.assertEqual(self.summary("out")["incomplete"], bool(programs))
        self.assertCountEqual(NAMED.findall(self.mmprof("summarize", "out").stderr), named)

    def expect(self, programs, script, *options, prefix=()):
        self.provide(script)
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.output = self.run_command(*prefix, MMREC, "-o", "out", *options, "--", "sh", "-ec",
                                       script)
        self.assert_missing(self.output.stderr, programs)


class WithPerfEvents(ChildCase):
    def setUp(self):
        super().setUp()
        self.mmrec("-o", "trial", "--", "true", status=None)
        if not any(b'"perf_event"' in path.read_bytes() for path in self.files("trial")):
            self.skipTest("the kernel refuses perf events")

    def test_a_brief_child_is_named_however_it_links_libmmrec(self):
        for options in [(), ("--no-probes",), ("--no-probes", "--sample")]:
            with self.subTest(options):
                self.expect(["shared", "static", "stripped"],
                            "./shared; env -i ./shared; env -i ./static; "
                            "env -u MMREC_OUTPUT ./stripped", *options)

    def test_the_process_id_is_the_childs(self):
        self.expect(["shared"], "./shared; env -i ./shared linger", "--no-probes")
        self.assertEqual(NAMED.findall(self.output.stderr), [("shared", self.output.stdout[:-1])])

    def test_the_default_choice_of_samples_does_not_hide_it(self):
        self.expect(["shared"], "env -i ./shared")
        self.assertTrue(self.summary("out")["items"])
        self.assertTrue(self.summary("--intervals", "out")["incomplete"])
        self.assertNotIn("are missing", self.mmprof("summarize", "--cpu", "out").stderr)

    def test_the_gate_refuses_the_run(self):
        self.expect([], "./shared; ./shared", "--no-probes")
        self.mmprof("check", "--baseline", "baseline.json", "--update", "out")
        self.expect(["shared"], "./shared; env -i ./shared", "--no-probes")
        self.assertIn("incomplete",
                      self.mmprof("check", "--baseline", "baseline.json", "out", status=4).stderr)

    def test_the_note_has_the_counter_of_the_recording(self):
        self.expect(["shared"], "./shared; env -i ./shared", "--no-probes", "--counter",
                    "page-faults")

    def test_an_earlier_program_of_the_same_process_is_no_excuse(self):
        self.provide("./shared")
        done = self.mmrec("-o", "out", "--no-probes", "--", "env", "-i", "./shared",
                          env={"LD_PRELOAD": str(LIBRARY / "libmmrec.so")})
        self.assert_missing(done.stderr, ["shared"])

    def test_a_plugin_that_is_loaded_after_clearenv_is_named(self):
        self.expect(["plain"], "./plain load ./plugin", "--no-probes")

    def test_a_program_that_is_deleted_at_once_is_named(self):
        self.expect(["shared"], "env -i ./shared; rm shared", "--no-probes")

    def test_a_program_that_the_loader_starts_is_named_but_not_one_that_it_lists(self):
        loader = re.search(r"/\S*/ld-\S+", self.run_command("ldd", build("static")).stdout)[0]
        self.expect(["static"], f"ldd ./shared ./stripped; env -i {loader} ./static", "--no-probes")

    def test_a_child_that_floods_mmrec_with_mappings_hides_no_other(self):
        self.expect(["shared"], "./shared flood; ./plain flood & env -i ./shared; wait",
                    "--no-probes")

    def test_a_child_that_cannot_create_its_files_is_named_once(self):
        self.expect(["static"], "./shared; ulimit -n 4; ./static", "--no-probes")
        self.assertIn("Too many open files", self.output.stderr)

    def test_many_are_summed_up(self):
        self.provide("./shared")
        done = self.mmrec("-o", "out", "--no-probes", "--", "sh", "-c", "env -i ./shared;" * 12)
        self.assertEqual(len(NAMED.findall(done.stderr)), 10)
        self.assertIn("the intervals of 12 processes are missing", done.stderr)
        self.assertEqual(len(self.files()), 12)

    def test_children_that_lose_nothing_raise_no_alarm(self):
        for script in ["env -i ./plain; env -i ./hooked", "./shared fork; ./stripped fork",
                       "MMREC_OUTPUT=other ./shared; env -i ./static elsewhere",
                       f"env -i {MMREC} -o inner --no-probes -- env -i ./shared 2>/dev/null",
                       f"env -i {MMREC} --version; env -i {MMPROF} --version"]:
            with self.subTest(script):
                self.expect([], "./shared; " + script, "--no-probes")

    @as_root
    def test_a_child_in_a_pid_namespace_is_told_apart(self):
        if self.run_command("unshare", "-pf", "true", status=None).returncode:
            self.skipTest("cannot make a PID namespace")
        self.expect(["static"], "unshare -pf ./shared; unshare -pf env -i ./static", "--no-probes")

    @as_root
    def test_an_ordinary_user_is_told_too(self):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("the kernel refuses perf events to users")
        if self.run_command(*NOBODY, MMREC, "--version", status=None).returncode:
            self.skipTest("another user cannot run this build")
        self.folder.chmod(0o777)
        self.expect(["static"], "./static; env -i ./static", "--no-probes", prefix=NOBODY)

    def test_calls_are_missing_without_any_one_of_the_variables(self):
        self.need_hooks()
        for change in ["-i", "-u LD_PRELOAD", "-u MMREC_HOOKS", "-u MMREC_OUTPUT"]:
            with self.subTest(change):
                self.expect(["both", "hooked"],
                            f"./hooked; env {change} ./hooked; env {change} ./both", "--hooks")

    def test_a_static_programs_calls_are_missing(self):
        self.need_hooks()
        self.expect(["sealed"], "./hooked; ./sealed", "--hooks")
        self.assertIn("without -static", self.output.stderr)

    def test_children_with_the_hooks_on_raise_no_alarm(self):
        self.need_hooks()
        self.expect([], "./hooked fork; ./hooked idle; ./both idle; ./shared idle; ./static; "
                    "MMREC_OUTPUT=other ./hooked; env -i ./plain", "--hooks")

    def test_probes_do_not_stand_in_for_scopes(self):
        if probing.find_obstacle():
            self.skipTest(probing.find_obstacle())
        self.expect(["shared"], "./shared; env -i ./shared", "-f", "work")


class ByPolling(ChildCase):
    def expect_lingering(self, programs, script, *prefix):
        """./static lingers until mmrec has opened its file, for which the kernel gives notice."""
        self.provide(script)
        command = [*prefix, MMREC, "-o", "out", "--no-probes", "--", "sh", "-c", script]
        with subprocess.Popen(command, cwd=self.folder, text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            self.assertTrue(process.stdout.readline())
            libc = ctypes.CDLL(None)
            notices = libc.inotify_init()
            self.addCleanup(os.close, notices)
            self.assertGreater(
                libc.inotify_add_watch(notices, bytes(self.folder / "static"), IN_OPEN), 0)
            self.assertTrue(select.select([notices], [], [], 120)[0])
            self.assert_missing(process.communicate(timeout=120)[1], programs)

    def test_a_grandchild_is_named_where_perf_events_are_refused(self):
        self.expect_lingering(["static"], "./shared; env -i sh -c './static linger; :'; :",
                              *self.refusing("perf_permission"))

    def test_children_that_lose_nothing_raise_no_alarm(self):
        self.expect([], "./shared fork; MMREC_OUTPUT=other ./static; env -i ./plain", "--no-probes",
                    prefix=self.refusing("perf_permission"))

    @as_root
    def test_a_child_of_a_set_user_id_program_is_named(self):
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("the scratch folder is mounted nosuid")
        self.folder.chmod(0o755)
        launcher = Path(shutil.copy(shutil.which("env"), self.folder))
        os.chown(launcher, 65534, 65534)
        launcher.chmod(0o4755)
        self.expect_lingering(["static"], f"./shared; {launcher} -i ./static linger; :")
