"""The command sees what it would see without mmrec, and every process is accounted for."""

import json
import os
import resource
import shutil
import signal

from harness import BUILD, MMREC
from record.exact.counting import (CALLS, EXACT, GUESTS, PLAIN, SCOPED, TOOL, ExactCase, lengths,
                                   wait_until)
from recording import without_sanitizers

NOBODY = 65534


class Command(ExactCase):
    def test_it_keeps_its_streams_and_its_status(self):
        self.count("sh", "-c", "cat; echo problem >&2; exit 7", input="text", status=7)
        self.assertEqual(self.output.stdout, "text")
        self.assertRegex(self.output.stderr, r"\Aproblem\nmmrec: wrote .*\n\Z")

    def test_its_environment_has_no_trace_of_the_counter(self):
        for command in (["env"], ["env", "env"]):
            with self.subTest(command):
                self.assertIn("PATH=", self.agreed(*command))

    def test_its_own_preloads_stay(self):
        self.count("env", f"LD_PRELOAD={GUESTS}/loaded.so", "env", "printenv", "LD_PRELOAD")
        self.assertEqual(self.output.stdout, f"{GUESTS}/loaded.so\n")

    def test_a_child_keeps_the_name_that_it_was_given(self):
        self.count("bash", "-c", "exec -a other sh -c 'echo $0'")
        self.assertEqual(self.output.stdout, "other\n")

    def test_a_program_can_run_itself_again(self):
        self.count("bash", "-c", "exec /proc/self/exe -c 'echo again'")
        self.assertEqual(self.output.stdout, "again\n")

    def test_a_script_is_named_for_itself(self):
        script = self.folder / "two words"
        script.write_text('#!/bin/sh\necho "$0" "$1"\n')
        script.chmod(0o755)
        recordings = self.count("env", "./two words", "--flag")
        self.assertEqual(self.output.stdout, "./two words --flag\n")
        self.assertEqual([recording.labels() for recording in recordings], [["env"], ["two words"]])

    def test_a_script_without_an_interpreter_goes_to_the_shell(self):
        (self.folder / "bare").write_text('echo "$1"\n')
        (self.folder / "bare").chmod(0o755)
        self.count("./bare", "word")
        self.assertEqual(self.output.stdout, "word\n")

    def test_a_pipeline_that_ends_by_sigpipe_is_complete(self):
        self.count("sh", "-c", "yes | head -n 1")
        self.assertEqual((self.output.stdout, self.summary("out")["incomplete"]), ("y\n", False))

    def test_its_descriptors_are_its_own(self):
        script = "exec 3>&- 4>&- 5>&- 6>three; sh -c 'echo yes >&6; echo no >&3' 2>&-; cat three"
        self.count("sh", "-c", script)
        self.assertEqual((self.output.stdout, self.summary("out")["incomplete"]), ("yes\n", False))

    def test_a_large_stack_limit_holds_whether_set_outside_or_inside_the_run(self):
        size = 64 << 20
        if 0 <= resource.getrlimit(resource.RLIMIT_STACK)[1] < size:
            self.skipTest("the stack limit cannot be raised")
        limit = ("sh", "-c", f'ulimit -s {size >> 10}; exec "$@"', "sh")
        for start in ((*limit, MMREC, *EXACT), (MMREC, *EXACT, *limit)):
            self.run_command(*start, PLAIN, "use_stack", str(size - (100 << 10)))

    def test_a_signal_to_mmrec_reaches_it(self):
        process = self.start_counting("sh", "-c", "echo ready; read line")
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        recording, = self.profiles()
        self.assertEqual((recording.labels(), recording.facts["exit_status"]),
                         (["sh?"], "signal 15"))


class Accounting(ExactCase):
    def test_processes_that_start_at_once_all_report(self):
        self.count("sh", "-c", 'for i in $(seq 12); do "$0" work 1000 & done; wait', PLAIN)
        count, cost = self.costs()["plain"]
        self.assertEqual((count, cost), (12, 12 * lengths(self.count_one(PLAIN, "work", 1000),
                                                          "plain")[0]))

    def test_one_that_outlives_the_command_is_incomplete_and_runs_on(self):
        process = self.start_counting(
            "sh", "-c", "exec 3<&0; (read line <&3; /bin/echo $line) & echo started")
        self.assertEqual(process.wait(), 0)
        self.assertTrue(self.summary("out")["incomplete"])
        printed, said = process.communicate("later\n")
        self.assertEqual(printed, "later\n")
        self.assertIn("sh was still running", said)

    @without_sanitizers
    def test_the_scopes_of_a_running_process_outlast_mmrec(self):
        process = self.start_counting(SCOPED, "ends", "wait")
        wait_until(lambda: '"loop"' in self.mmprof("summarize", "-f", "json", "out",
                                                   status=None).stdout)
        process.kill()
        self.assertEqual(process.communicate()[0], "done\n")
        self.assertEqual((self.costs()["loop"][0], self.summary("out")["incomplete"]), (1, True))

    @without_sanitizers
    def test_a_run_is_incomplete_if_mmrec_is_killed_between_its_processes(self):
        process = self.start_counting("sh", "-c", '"$0" loops 5; echo ready; read line', SCOPED)
        wait_until(lambda: list(self.folder.glob("out/scoped-*.mm_profdata")) and
                   not list(self.folder.glob("out/scoped-*.side")))
        process.kill()
        process.communicate()
        self.assertEqual((self.costs()["loop"][0], self.summary("out")["incomplete"]), (1, True))

    def set_user_id_program(self):
        path = shutil.copy(shutil.which("echo"), self.folder / "privileged")
        os.chmod(path, 0o4700)
        return path

    def test_a_child_that_cannot_be_counted_runs_natively_and_is_reported(self):
        self.count("sh", "-c", '"$0" hello; true', self.set_user_id_program(), options=("-f", "x"))
        self.assertEqual(self.output.stdout, "hello\n")
        self.assertIn("privileged was not counted", self.output.stderr)
        self.assertTrue(self.summary("out")["incomplete"])

    def test_a_command_that_cannot_be_counted_is_an_error(self):
        self.count(self.set_user_id_program(), status=125)
        self.assertIn("cannot count", self.output.stderr)

    def test_a_profile_that_cannot_be_created_is_an_error(self):
        done = self.mmrec(*EXACT, "--", "rmdir", "out", status=125)
        self.assertIn(f"cannot create a profile in {self.folder}/out: No such file", done.stderr)


class Installation(ExactCase):
    def install(self):
        """Copies mmrec and the tool as meson would install them, and moves the prefix."""
        places = json.loads((BUILD / "meson-info/intro-installed.json").read_text())
        places = {os.path.realpath(source): target for source, target in places.items()}
        common = os.path.commonpath([places[str(MMREC)], places[str(TOOL)]])
        copies = [self.folder / "moved prefix" / os.path.relpath(places[str(path)], common)
                  for path in (MMREC, TOOL)]
        for path, copy in zip((MMREC, TOOL), copies):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        return copies

    def test_the_tool_is_found_in_a_moved_prefix_and_through_a_link(self):
        (self.folder / "link").symlink_to(self.install()[0])
        self.run_command("./link", *EXACT, "env", PLAIN, "work", "1")
        self.assertEqual(set(self.costs()), {"(total)", "env", "plain"})

    def test_a_missing_tool_is_named(self):
        mmrec, tool = self.install()
        tool.unlink()
        done = self.run_command(mmrec, *EXACT, "true", status=125)
        self.assertIn(f"there is no mmrec-exact to run in {tool.parent}", done.stderr)

    @without_sanitizers
    def test_an_unprivileged_user_counts_threads_and_children(self):
        mmrec, _ = self.install()
        for path in (CALLS, GUESTS / "liblinked.so"):
            shutil.copy(path, self.folder)
        self.folder.chmod(0o777)
        user = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        try:
            self.run_command(mmrec, *EXACT, "-f", "f_leaf", "sh", "-c",
                             "./calls threads 8; ./calls threads 8", env={"PATH": os.defpath},
                             **user)
        except PermissionError as error:
            self.skipTest(f"cannot run as another user: {error}")
        self.assertEqual(self.costs()["f_leaf"], (16, 16 * 1000001))
