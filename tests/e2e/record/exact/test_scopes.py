"""libmmrec's macros under the exact counter."""

import os
import signal

from record.exact.counting import PLAIN, SCOPED, ExactCase, lengths
from recording import PROGRAMS, outline, without_sanitizers


@without_sanitizers
class Scopes(ExactCase):
    def test_a_scope_reports_its_instructions_plus_a_small_constant(self):
        rounds = [1, 1, 1000, 1000000]
        counts = lengths(self.count_one(SCOPED, "loops", *rounds), "loop")
        constant, = {count - 2 * n for count, n in zip(counts, rounds)}
        self.assertIn(constant, range(4, 11))

    def test_first_uses_and_full_buffers_never_show(self):
        recording = self.count_one(SCOPED, "many", 30000)
        self.assertEqual((len(recording.events), recording.facts["lost"]), (120000, 0))
        self.assertEqual(len(set(lengths(recording, "outer"))), 1)
        self.assertEqual([event.value for event in recording.events if event.text == "value"],
                         list(range(30000, 0, -1)))

    def test_the_macros_record_what_they_record_natively(self):
        def contents(recording):
            return ([(event.kind, event.text, event.value) for event in recording.events],
                    list(recording.thread_names.values()))

        for program, *arguments in [
                ("macros", "tour"), ("macros_static", "tour"), ("macros_cxx",),
                ("macros", "extremes"), ("macros", "long_label", 40000), ("macros", "deep", 3000),
                ("macros", "labels", "a\udcffb", "d\x1ee", "", "new\nline")]:
            with self.subTest(program=program, scenario=arguments[:1]):
                self.run_under_mmrec(program, *arguments)
                expected = contents(self.load_only())
                self.assertEqual(contents(self.count_one(PROGRAMS / program, *arguments)), expected)

    def test_a_program_with_counts_alone_gets_its_total_too(self):
        recording = self.count_one(PROGRAMS / "macros", "counts", 3, 1000)
        self.assertEqual((recording.total("bumps"), len(lengths(recording, "macros"))), (3000, 4))

    def test_eight_threads_report_equal_counts(self):
        alone = lengths(self.count_one(SCOPED, "loops", 2000000), "loop")
        recording = self.count_one(SCOPED, "threads", 8, 2000000)
        self.assertEqual((lengths(recording, "loop"), len(recording.threads)), (alone * 8, 8))

    def test_scopes_and_functions_nest_in_one_profile(self):
        alone = lengths(self.count_one(SCOPED, "many", 1), "outer")
        recording = self.count_one(SCOPED, "loops", 5, 5, options=("-f", "run_loop", "-f", "main"))
        self.assertEqual(outline(recording), "main(run_loop(loop) run_loop(loop))")
        recording = self.count_one(SCOPED, "many", 1, options=("-f", "run_loop", "-f", "mmrec_*"))
        self.assertEqual((len(lengths(recording, "run_loop")), lengths(recording, "outer")),
                         (1, alone))

    def test_a_scope_that_longjmp_skips_is_unfinished(self):
        self.assertEqual(outline(self.count_one(SCOPED, "long_jump")), "around(skipped?)")
        self.assertEqual(outline(self.count_one(SCOPED, "long_jump", options=("-f", "jump_out"))),
                         "around(jump_out(skipped?))")

    def test_a_forked_child_has_its_own_profile_and_labels(self):
        parent, child = self.count(SCOPED, "forks")
        self.assertEqual((outline(parent), outline(child)), ("parent(loop loop)", "loop"))
        self.assertEqual(lengths(child, "loop"), [lengths(parent, "loop")[0] + 400])

    def test_a_shell_around_the_program_adds_nothing(self):
        self.count("env", "-i", SCOPED, "loops", 10)
        alone = self.costs()
        self.count_one("sh", "-c", 'env -i "$0" loops 10; true', SCOPED)
        self.assertEqual(self.costs(), alone)

    def test_plugins_that_come_and_go(self):
        for plugin in ("plugin.so", "plugin_static.so"):
            self.count(PROGRAMS / "loader", PROGRAMS / plugin)
            self.assertEqual(self.costs()["in plugin"][0], 40000)

    def test_stop_and_start_pause_the_one_profile(self):
        self.assertEqual(self.count_one(SCOPED, "sessions").labels(), ["started", "across"])
        self.assertEqual([path.name for path in self.files(".")], ["out"])

    def test_a_label_that_cannot_be_read_is_counted_as_lost(self):
        recording = self.count_one(SCOPED, "bad_label")
        self.assertEqual((recording.labels(), recording.facts["lost"]), (["good"], 1))

    def test_past_the_size_limit_events_are_counted_as_lost(self):
        recording = self.count_one(SCOPED, "many", 30000, options=("--max-size", "1M"))
        self.assertGreater(recording.facts["lost"], 0)
        self.assertEqual(len(recording.events) + recording.facts["lost"], 120000)
        self.assertIn("--max-size", self.output.stderr)

    def test_a_handle_of_the_programs_own_works_but_not_with_this_counter(self):
        self.count(SCOPED, "handle", "exact")
        self.assertIn("mmrec --counter exact", self.output.stdout)
        self.count(SCOPED, "handle", "wall-time")
        self.assertEqual(self.load("own.mm_profdata").labels(), ["own"])

    def test_asking_for_the_counter_without_mmrec_records_nothing(self):
        done = self.run_command(SCOPED, "loops", "1",
                                env={"MMREC_OUTPUT": "out", "MMREC_COUNTER": "exact"})
        self.assertIn("mmrec --counter exact", done.stderr)
        self.assertEqual(list(self.folder.glob("out/*")), [])


@without_sanitizers
class Endings(ExactCase):
    def check(self, recording, status, is_incomplete):
        self.assertEqual(outline(recording), "open?(loop)")
        self.assertGreater(lengths(recording, "open")[0], 2200)
        self.assertEqual(recording.facts.get("exit_status"), status)
        self.assertEqual(self.summary("out")["incomplete"], is_incomplete)

    def test_exit_inside_a_scope(self):
        self.check(self.count_one(SCOPED, "ends", "exit", status=3), "3", False)

    def test_exec_inside_a_scope(self):
        self.check(self.count_one(SCOPED, "ends", "exec", PLAIN, "work", 1), None, False)

    def test_a_crash(self):
        self.check(self.count_one(SCOPED, "ends", "crash", status=-signal.SIGSEGV), "signal 11",
                   True)
        self.assertEqual(len(self.output.stderr.splitlines()), 1)

    def test_sigkill(self):
        process = self.start_counting("sh", "-c", 'echo $$; exec "$0" ends wait', SCOPED)
        process.stdout.readline()
        os.kill(int(self.first_line), signal.SIGKILL)
        self.assertEqual(process.wait(), -signal.SIGKILL)
        self.check(*self.profiles(), "signal 9", True)

    def test_the_program_runs_on_if_mmrec_is_killed(self):
        process = self.start_counting(SCOPED, "ends", "wait")
        process.kill()
        process.wait()
        self.assertEqual(process.communicate(), ("done\n", ""))
