"""Whatever can interrupt an event does so at each of its instructions."""

import platform
import shutil
import unittest
from collections import Counter

from recording import Recording, RecorderCase, outline, without_sanitizers

WARM_UP = 2


@without_sanitizers
@unittest.skipUnless(platform.machine() == "x86_64", "needs x86's trap flag")
class Moments(RecorderCase):
    def step(self, *arguments, run=None, **options):
        """Returns the numbers of interruptions and of attempts."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.output = (run or self.run_program)("moments", *arguments, **options)
        interruptions, attempts = self.printed_numbers()
        self.assertGreater(interruptions, 15)
        return interruptions, attempts

    def recordings(self):
        return [Recording(path.read_bytes()) for path in self.files()]

    @staticmethod
    def count_events(recording):
        return recording.total("count") + sum(
            event.text.startswith(("event", "<unknown>")) for event in recording.events)

    def test_a_handler_records(self):
        for event in "scope", "number", "value", "count":
            with self.subTest(event):
                interruptions, attempts = self.step("records", event)
                recording = self.load_only()
                self.assertEqual(self.count_events(recording), WARM_UP + attempts)
                self.assertEqual(recording.labels().count("handler|1"), interruptions)
                self.assertEqual(recording.total("handled"), interruptions)

    def test_a_handler_forks_and_the_child_returns_into_the_event(self):
        for event in "scope", "number", "value", "count", "other_id":
            with self.subTest(event):
                interruptions, attempts = self.step("forks", event)
                *children, parent = sorted(self.recordings(), key=self.count_events)
                self.assertEqual(self.count_events(parent), WARM_UP + attempts)
                self.assertEqual([steps for child in children for steps in child.steps().values()],
                                 [3] * (interruptions // 16))

    def test_a_handler_jumps_out(self):
        for event in "scope", "number", "value":
            with self.subTest(event):
                _, attempts = self.step("jumps", event)
                recording = self.load_only()
                self.assertEqual(recording.labels().count("attempt"), attempts)
                self.assertEqual(len({(event.text, event.start) for event in recording.events}),
                                 len(recording.events))

    def test_a_handler_jumps_out_and_the_thread_ends(self):
        self.step("ends_thread")
        recording = self.load_only()
        self.assertEqual({outline(recording, thread) for thread in recording.threads},
                         {"event event ending?", "event event ending"})

    def test_the_process_dies(self):
        _, attempts = self.step("dies", 0, run=self.run_under_mmrec)
        outlines = Counter(outline(recording) for recording in self.recordings())
        self.assertEqual(outlines.pop(""), 1)
        self.assertEqual(set(outlines),
                         {"outer?(event event ending?)", "outer?(event event ending)"})
        self.assertEqual(sum(outlines.values()), attempts)

    def test_a_handler_records_and_then_the_process_dies(self):
        interruptions, _ = self.step("dies", 1, run=self.run_under_mmrec)
        outlines = Counter(outline(recording) for recording in self.recordings())
        self.assertEqual(outlines["outer?(event event ending?(handler|1))"]
                         + outlines["outer?(event event ending handler|1)"], interruptions)

    def test_another_thread_stops_the_recording_and_the_scope_ends_meanwhile(self):
        _, attempts = self.step("stops", env={"MMREC_OUTPUT": ""})
        self.assertEqual([outline(recording).rstrip("?") for recording in self.recordings()],
                         ["event event ending"] * attempts)


@without_sanitizers
@unittest.skipUnless(platform.machine() == "x86_64", "needs x86's trap flag")
class MomentsOfSums(RecorderCase):
    """The same in a thread that adds up from its start, without a ring and with one."""

    step = Moments.step
    settings = {"MMREC_MAX_SIZE": "1"}

    def counts(self, path="out"):
        summary = self.summary(path)
        self.assertEqual(summary["lost"], 0)
        return Counter({row["label"]: row["count"] for row in summary["items"] + summary["values"]})

    def test_a_handler_records(self):
        for event in "scope", "number", "value":
            interruptions, attempts = self.step("records", event, env=self.settings)
            counts = self.counts()
            self.assertEqual((counts["event"], counts["handler"]),
                             (WARM_UP + attempts, interruptions))

    def test_a_handler_forks_and_the_child_returns_into_the_event(self):
        for event in "scope", "number":
            _, attempts = self.step("forks", event, env=self.settings)
            rows = self.summary("--by", "label,process", "--label", "event", "out")["items"]
            self.assertEqual(max(row["count"] for row in rows), WARM_UP + attempts)

    def test_a_handler_jumps_out(self):
        for event in "scope", "number":
            _, attempts = self.step("jumps", event, env=self.settings)
            counts = self.counts()
            self.assertEqual(counts["attempt"], attempts)
            self.assertLessEqual(counts["event"], WARM_UP + attempts)

    def test_a_handler_jumps_out_and_the_thread_ends(self):
        _, attempts = self.step("ends_thread", env=self.settings)
        self.assertEqual(self.counts()["ending"], attempts)

    def test_the_process_dies(self):
        _, attempts = self.step("dies", 0, env=self.settings)
        self.assertEqual(self.counts(),
                         {"outer": attempts, "event": 2 * attempts, "ending": attempts})
        items = {item["label"]: item for item in self.summary("out")["items"]}
        self.assertEqual(items["outer"]["total"], sum(item["self"] for item in items.values()))


class MomentsOfARing(MomentsOfSums):
    settings = {"MMREC_KEEP_LAST": "1M"}
