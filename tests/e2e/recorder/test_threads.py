"""Many threads, and the pool that they share."""

import re
import time
from pathlib import Path

from harness import SANITIZE
from recording import RecorderCase, without_sanitizers, without_thread_sanitizer

MEBIBYTE = 1 << 20


class Threads(RecorderCase):
    def test_a_tiny_pool_loses_nothing(self):
        for size in ("1", "256K", "1M"):
            with self.subTest(size):
                self.run_program("threads", "together", 4, 20000,
                                 env={"MMREC_POOL_SIZE": size, "MMREC_OUTPUT": size})
                self.assertEqual(list(self.load_only(size).steps().values()), [20000] * 4)

    def test_dropped_and_recorded_events_add_up(self):
        self.run_program("threads", "together", 4, 100000,
                         env={"MMREC_POOL_SIZE": "1", "MMREC_WHEN_FULL": "drop"})
        recording = self.load_only(lost=None)
        self.assertGreater(recording.facts["lost"], 0)
        self.assertEqual(len(recording.events) + recording.facts["lost"], 4 * 100000 * 2)

    def test_ten_thousand_short_threads_share_one_lane(self):
        # How far a larger pool grows depends on the machine's load.
        recording = self.record("threads", "one_after_another", 10000, 1,
                                env={"MMREC_POOL_SIZE": "1M"})
        self.assertEqual(recording.labels(), ["inner", "step|0"] * 10000)
        self.assertLess(self.printed_numbers()[0], 4 * MEBIBYTE)
        self.assertLess(self.files()[0].stat().st_size, 2 * MEBIBYTE)

    def test_a_thousand_threads_at_once_take_bounded_memory(self):
        self.check_all_at_once(1000 if SANITIZE == "none" else 100)

    def test_threads_that_start_while_the_pool_grows_waste_no_room(self):
        self.check_all_at_once(100)

    def check_all_at_once(self, count):
        recording = self.record("threads", "all_at_once", count, 300)
        self.assertEqual(list(recording.steps().values()), [300] * count)
        self.assertLess(self.printed_numbers()[0], 17 * MEBIBYTE + count * 64 * 1024)

    def test_a_thread_that_exits_inside_scopes_keeps_them(self):
        recording = self.record("threads", "early_exit")
        self.assertEqual(recording.labels(), ["inner?", "outer?", "destructor"])
        self.assertEqual(list(recording.thread_names.values()), ["named early"])

    def test_an_event_is_no_cancellation_point(self):
        recording = self.record("threads", "cancelled", 20000, env={"MMREC_POOL_SIZE": "1"})
        self.assertEqual(list(recording.steps().values()), [20000] * 2)

    def test_flushes_without_pause_starve_no_thread(self):
        recording = self.record("threads", "flushed_without_pause", 3000)
        self.assertEqual(list(recording.steps().values()), [3000] * 2)

    def test_start_flush_and_stop_while_threads_record(self):
        self.run_program("threads", "restarts", 25, env={"MMREC_OUTPUT": ""})
        self.assertEqual(len(self.files()), 25)
        steps = 0
        for path in self.files():
            recording = self.load(path)
            self.assertEqual((recording.facts["complete"], recording.facts["lost"]), (True, 0))
            for events in recording.threads.values():
                numbers = [int(event.text[5:]) for event in events if event.text[:5] == "step|"]
                self.assertEqual(numbers, list(range(numbers[0], numbers[-1] + 1)) if numbers
                                 else [])
                steps += len(numbers)
            self.assertLessEqual({event.text.split("|")[0] for event in recording.events},
                                 {"inner", "step", "steps"})
        self.assertGreater(steps, 0)

    @without_sanitizers
    def test_recordings_leave_no_memory_descriptors_or_threads(self):
        # The last pool is still mapped, so its size must not depend on the machine's load.
        self.output = self.run_program("threads", "leaks",
                                       env={"MMREC_OUTPUT": "", "MMREC_POOL_SIZE": "1M"})
        self.assertEqual(self.printed_numbers(), [0, 0, 0])

    @without_thread_sanitizer
    def test_an_idle_program_wakes_nobody(self):
        tasks = Path(f"/proc/{self.start_program('threads', 'idle', 50000).pid}/task")
        # The oldest, since a worker of io_uring has its maker's name until it first runs.
        flusher = next(task for task in tasks.iterdir()
                       if (task / "comm").read_text() == "mmrec-flusher\n")

        def switches():
            return re.findall(r"ctxt_switches:\s+(\d+)", (flusher / "status").read_text())[0]

        def stays_asleep():
            before = switches()
            time.sleep(0.5)
            return switches() == before

        self.assertTrue(any(stays_asleep() for _ in range(40)))
