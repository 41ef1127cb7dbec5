"""The handle API."""

import os
import shutil
import unittest
from collections import Counter

from recording import Event, RecorderCase, without_sanitizers


class Handles(RecorderCase):
    def record_file(self, scenario):
        self.run_program("handles", scenario, env={"MMREC_OUTPUT": ""})
        return self.load_only(".", lost=None)

    def test_given_kinds_threads_and_times_come_back(self):
        recording = self.record_file("given_times")
        self.assertEqual(recording.events, [
            Event("Query", "type_of", 7, 10, 20, None, False),
            Event("Query", "type_of", 7, 25, None, None, False),
            Event("Query", "type_of", 7, None, None, 5, False),
            Event("Query", "type_of", 7, 30, None, -5, False),
            Event("Query", "type_of", 7, 0, 2**48 - 3, None, True),
        ])
        self.assertEqual(recording.thread_names, {7: "worker"})

    def test_a_profile_can_describe_another_process(self):
        recording = self.record_file("given_times")
        self.assertEqual(recording.metadata["process_id"], 4242)
        self.assertEqual(recording.metadata["cmd"], 'cc1 "a\\b"\n� é')
        self.assertEqual([recording.facts[key] for key in ("program", "monotonic_start", "lost")],
                         ["cc1", 1000, 3])

    def test_bad_events_are_refused_and_counted(self):
        recording = self.record_file("bad_events")
        self.assertEqual((recording.labels(), recording.facts["lost"]), (["good"], 5))

    def test_composite_and_virtual_strings(self):
        self.assertEqual(self.record_file("strings").labels(),
                         ["std::vec<T>", "bulk|std::vec<T>|b", "bulk", "<unknown>", "bulk"])

    def test_an_interval_ends_on_another_thread_under_another_id(self):
        recording = self.record_file("finished_elsewhere")
        self.assertEqual(recording.labels(), ["child", "renamed"] * 200)
        self.assertEqual(list(recording.threads), [99])

    def test_several_profilers_record_at_once(self):
        self.run_program("handles", "several")
        for recording, label in [(self.load("a.mm_profdata"), "a"),
                                 (self.load("b.mm_profdata"), "b"), (self.load_only(), "c")]:
            self.assertEqual(Counter(recording.labels()), {label: 40000})
            self.assertEqual(len(recording.threads), 1 if label == "b" else 4)

    def test_handle_events_nest_with_the_macros(self):
        self.assertEqual(self.record("handles", "with_macros").labels(),
                         ["inner", "middle", "outer"] * 1000)

    @without_sanitizers
    @unittest.skipUnless(os.environ.get("MMPROF_LARGE_TESTS"),
                         "writes 4 GiB; set MMPROF_LARGE_TESTS=1")
    def test_string_ids_past_32_bits(self):
        if shutil.disk_usage(self.folder).free < 6 << 30:
            self.skipTest("needs 6 GiB of disk")
        self.run_program("handles", "past_four_gibibytes", env={"MMREC_OUTPUT": ""})
        self.assertRegex(self.mmprof("dump", "out.mm_profdata").stdout, r"\bfar\b")
