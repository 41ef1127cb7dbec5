"""Signal handlers, jumps and hooks."""

import shutil
import signal
from collections import Counter

from recording import PROGRAMS, RecorderCase, without_sanitizers, without_thread_sanitizer


class Signals(RecorderCase):
    def test_events_from_handlers_are_all_there_and_nest(self):
        for on_alternate_stack in (0, 1):
            with self.subTest(on_alternate_stack=on_alternate_stack):
                self.output = self.run_program("signals", "storm", 500, on_alternate_stack)
                recording = self.load_only(lost=None)
                signals, steps = self.printed_numbers()
                self.assertEqual(list(recording.steps().values()), [steps])
                # A handler's three events can be lost only while a page is changed for long.
                kinds = Counter(event.kind for event in recording.events)
                recorded = kinds["Scope"] - 2 * steps + kinds["Value"] + recording.total("signals")
                self.assertEqual(recorded + recording.facts["lost"], 3 * signals)
                self.assertGreater(recorded, signals)
                shutil.rmtree(self.folder / "out")

    def record_long_handler(self, options, steps, dies=0, **more):
        self.mmrec("-o", "out", *options, "--", PROGRAMS / "signals", "long_handler", str(steps),
                   str(dies), **more)
        summary = self.summary("out")
        counts = {item["label"]: item["count"] for item in summary["items"]}
        return counts, sum(row["count"] for row in summary["values"]), summary["lost"]

    def test_a_handler_that_interrupts_the_recorder_may_record_thousands_of_events(self):
        for options in [], ["--max-size", "4K"], ["--keep-last", "64K"]:
            with self.subTest(options=options):
                counts, values, lost = self.record_long_handler(options, 20000)
                self.assertEqual([counts[label] for label in ("interrupted", "handler", "work")],
                                 [2, 2, 40000])
                self.assertEqual((values, lost), (40000, 0))
                self.assertRegex(self.mmprof("export", "-f", "folded", "out").stdout,
                                 r"(?m)outer;handler;work \d+$")

    def test_they_survive_its_death(self):
        counts, values, lost = self.record_long_handler([], 20000, dies=1, status=-signal.SIGKILL)
        self.assertEqual((counts["handler"], counts["work"], values, lost), (1, 20000, 20000, 0))

    def test_those_past_the_limit_are_counted(self):
        counts, values, lost = self.record_long_handler([], 50000)
        self.assertEqual(counts.get("handler", 0) + counts["work"] + values + lost, 2 * 100001)
        self.assertEqual(counts["work"], 2 * (131072 // 3))  # a value takes two places

    @without_thread_sanitizer
    def test_recording_goes_on_after_a_handler_jumps_out_of_an_event(self):
        recording = self.record("signals", "timeouts", 300)
        self.assertEqual(recording.labels().count("attempt"), 300)
        self.assertEqual(list(recording.steps().values()), [1000])
        # None is stored twice. A scope may start in the same tick as its parent.
        self.assertEqual(len({(event.text, event.start) for event in recording.events}),
                         len(recording.events))

    @without_sanitizers
    def test_a_handler_may_jump_out_of_a_print_that_is_stuck(self):
        self.assertEqual(self.record("signals", "stuck_printing").labels(), ["outer"])
        self.assertEqual(self.printed_numbers(), [1])

    @without_thread_sanitizer
    def test_a_handler_may_exit_in_the_middle_of_an_event(self):
        for microseconds in range(1, 400, 20):
            labels = self.record("signals", "exits", microseconds).labels()
            self.assertEqual(labels[-1], "outer?")
            self.assertLessEqual(set(labels[:-2]), {"spin"})
            shutil.rmtree(self.folder / "out")

    @without_thread_sanitizer
    def test_a_handler_may_stop_in_the_middle_of_an_event_and_return(self):
        self.run_program("signals", "stops", env={"MMREC_OUTPUT": ""})
        self.assertEqual(len(self.files()), 200)
        self.assertFalse(self.summary("out")["incomplete"])

    def test_scopes_skipped_by_longjmp_end_with_the_one_around_them(self):
        self.assertEqual(self.record("signals", "jumps").labels(),
                         ["skipped inner?", "skipped outer?", "catcher", "later"])

    @without_sanitizers
    def test_a_suspended_coroutine_does_not_break_nesting(self):
        self.assertEqual(self.record("signals", "coroutines").labels(),
                         ["coroutine?", "resume", "resume"])

    def test_the_flusher_takes_no_signal(self):
        self.record("signals", "blocked")
        self.assertGreater(self.printed_numbers()[0], 1)

    @without_sanitizers
    def test_no_handler_is_installed(self):
        self.record("signals", "handlers")
        self.assertEqual(self.output.stdout, "")

    @without_sanitizers
    def test_events_from_inside_malloc(self):
        recording = self.record("allocator", "busy")
        self.assertGreater(len(recording.events), 80000)
        self.assertEqual([len(recording.events)], self.printed_numbers())

    @without_sanitizers
    def test_events_after_a_threads_last_destructor_leak_nothing_and_keep_nobody_alive(self):
        recording = self.record("allocator", "short_threads", timeout=60)
        self.assertEqual(recording.labels().count("inner"), 1010)
        self.assertLess(self.printed_numbers()[0], 20000)
