"""Hosts that fork, unload us, take our descriptors, or run with privileges."""

import os
import shutil

from harness import BUILD, SANITIZE, SOURCE
from recording import (PROGRAMS, RecorderCase, as_root, without_sanitizers,
                       without_thread_sanitizer)


class Forks(RecorderCase):
    def check_fork(self, way):
        self.output = self.run_program("hosts", "forks", way)
        parent, child = (self.load(f"out/hosts-{pid}.mm_profdata")
                         for pid in self.printed_numbers())
        self.assertEqual(len(self.files()), 2)
        self.assertEqual(list(parent.steps().values()), [100])
        self.assertEqual((parent.labels()[0], parent.labels()[-1]), ("before", "around fork"))
        self.assertEqual(child.steps(), {child.metadata["process_id"]: 20000})
        self.assertEqual((len(child.events), child.facts["complete"]), (40000, True))

    @without_thread_sanitizer
    def test_a_child_gets_a_profile_of_its_own(self):
        self.check_fork("main")

    @without_sanitizers
    def test_a_fork_from_another_thread(self):
        self.check_fork("thread")

    @without_sanitizers
    def test_a_fork_that_runs_no_handlers(self):
        self.check_fork("raw")

    @without_sanitizers
    def test_events_from_the_hosts_own_atfork_handlers_start_the_childs_one_profile(self):
        self.output = self.run_program("hosts", "records_at_fork", "main", env={"MMREC_OUTPUT": ""})
        child = self.load(f"out/hosts-{self.printed_numbers()[1]}.mm_profdata")
        self.assertEqual((len(self.files()), child.facts["complete"]), (2, True))
        self.assertEqual(child.labels()[:3], ["atfork", "atfork", "inner"])
        self.assertEqual(list(child.steps().values()), [20000])

    @without_sanitizers
    def test_a_child_without_events_leaves_no_file(self):
        self.assertEqual(self.record("hosts", "spawns").labels(), ["parent"])

    @without_thread_sanitizer
    def test_a_child_cannot_touch_the_profile_of_an_inherited_handle(self):
        self.run_program("hosts", "inherited_handle", env={"MMREC_OUTPUT": ""})
        self.assertEqual(self.load_only(".").labels(), ["parent"])

    def test_the_same_name_and_pid_overwrite_nothing(self):
        self.run_under_mmrec("hosts", "execs_itself", "first", "second", "third")
        labels = {path.stem.count("-") == 1 or path.stem[-1]: self.load(path).labels()
                  for path in self.files()}
        self.assertEqual(labels, {True: ["first?"], "2": ["second?"], "3": ["third"]})

    @without_sanitizers
    def test_a_daemon_and_its_parent_both_have_their_events(self):
        self.run_program("hosts", "daemonises")  # The daemon holds stdout until it ends.
        summary = self.summary("out")
        self.assertEqual([item["count"] for item in summary["items"]], [20000, 20000])
        self.assertIn("foreground", self.mmprof("dump", "out").stdout)


class Descriptors(RecorderCase):
    @without_sanitizers
    def test_reused_numbers_and_another_folder(self):
        for rules in ((), ("close_range",)):
            with self.subTest(rules=rules):
                recording = self.record("hosts", "reuses_descriptors",
                                        prefix=self.refusing(*rules))
                self.assertEqual(list(recording.steps().values()), [100000])
                self.assertEqual([path.stat().st_size for path in self.files("elsewhere")], [0])
                for folder in self.files("."):
                    shutil.rmtree(folder)

    @without_sanitizers
    def test_numbers_reused_while_threads_start_and_the_pool_is_full(self):
        recording = self.record("hosts", "reuses_descriptors_meanwhile",
                                env={"MMREC_POOL_SIZE": "256K"})
        self.assertEqual(list(recording.steps().values()), [500] * 200)
        self.assertEqual((self.folder / "own").stat().st_size, 0)

    def test_the_host_sees_none_of_ours_and_we_hold_none_of_its(self):
        self.record("hosts", "descriptors", env={"MMREC_OUTPUT": ""})
        self.assertEqual(self.printed_numbers(), [0])

    def test_a_host_with_no_descriptor_to_spare(self):
        recording = self.record("hosts", "runs_out_of_descriptors")
        self.assertEqual(list(recording.steps().values()), [50000] * 2)


class Lifetime(RecorderCase):
    @without_sanitizers
    def test_the_process_ends_with_its_last_thread(self):
        recording = self.record("hosts", "main_exits_first", timeout=60)
        self.assertEqual(self.output.stdout, "printed at exit\n")
        self.assertEqual(list(recording.steps().values()), [20000])

    def test_unloading_a_plugin_that_uses_the_shared_library(self):
        self.assertEqual(len(self.record("loader", PROGRAMS / "plugin.so").events), 40000)

    @without_thread_sanitizer
    def test_unloading_a_plugin_that_has_the_static_library(self):
        self.run_program("loader", PROGRAMS / "plugin_static.so")
        self.assertEqual([len(self.load(path).events) for path in self.files()], [20000] * 2)

    @without_sanitizers
    def test_unloading_the_static_library_with_a_handle_open_leaves_no_thread(self):
        self.run_program("loader", PROGRAMS / "plugin_static.so", "leave_open",
                         env={"MMREC_OUTPUT": ""}, timeout=60)
        self.assertEqual([(item["label"], item["count"]) for item in self.summary(".")["items"]],
                         [("left open", 20000)])


@without_sanitizers
class Tools(RecorderCase):
    def test_a_host_under_valgrind(self):
        if not shutil.which("valgrind"):
            self.skipTest("valgrind is not installed")
        self.run_program("threads", "together", 2, 20000, prefix=("valgrind", "-q", "--tool=none"))
        self.assertEqual(list(self.load_only().steps().values()), [20000] * 2)

    def test_a_host_built_with_thread_sanitizer(self):
        built = self.run_command(
            "cc", "-D_GNU_SOURCE", "-fsanitize=thread", f"-I{SOURCE}/recorder", "-o", "host",
            SOURCE / "tests/e2e/programs/threads.c", f"-L{BUILD}/recorder", "-lmmrec",
            f"-Wl,-rpath,{BUILD}/recorder", status=None)
        if built.returncode:
            self.skipTest("the compiler has no ThreadSanitizer")
        for scenario, threads in ("together", 8), ("one_after_another", 8):
            self.record(self.folder / "host", scenario, threads, 20000,
                        prefix=("setarch", os.uname().machine, "-R"))
            shutil.rmtree(self.folder / "out")


class Privileges(RecorderCase):
    @as_root
    @without_sanitizers
    def test_a_host_that_gives_them_up(self):
        self.run_under_mmrec("hosts", "drops_privileges")
        self.assertEqual(list(self.load_only().steps().values()), [50000] * 2)

    @as_root
    @without_sanitizers
    def test_a_forked_child_that_gives_them_up(self):
        self.run_under_mmrec("hosts", "drops_privileges", "in a child")
        self.assertEqual(sorted(list(self.load(path).steps().values()) for path in self.files()),
                         [[], [50000] * 2])

    @as_root
    def test_a_set_uid_program_ignores_the_environment(self):
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID or SANITIZE != "none":
            self.skipTest("set-uid programs cannot run here")
        program = shutil.copy(PROGRAMS / "macros_static", self.folder)
        self.folder.chmod(0o777)
        os.chown(program, 65534, 65534)
        os.chmod(program, 0o4755)
        self.assertEqual(self.run_program(program, "side_effects").stdout, "0 0\n")
        self.assertFalse((self.folder / "out").exists())

    def test_planted_links_are_not_followed(self):
        (self.folder / "victim").write_text("kept")
        plant = ('mkdir out; ln -s ../victim out/macros-$$.mm_profdata;'
                 ' ln -s ../victim out/macros-$$-2.mm_profdata.side; exec "$@"')
        self.run_program("macros", "tour", prefix=("sh", "-ec", plant, "sh"))
        self.assertEqual((self.folder / "victim").read_text(), "kept")
        profile, = [path for path in self.files() if not path.is_symlink()]
        self.assertIn("parse", self.load(profile).labels())
