"""Every call of the recorder's that can fail is made to: once, and from then on."""

import errno
import itertools
import shutil
import signal

from recording import RecorderCase, without_thread_sanitizer

PLAIN_WRITES = {"MMREC_OUTPUT": "", "MMREC_IO": "write"}


class Faults(RecorderCase):
    def check_a_run(self, first, last):
        """Returns how many calls there were."""
        self.output = self.run_program("faults", "failing", first, last, env=PLAIN_WRITES)
        started, stopped, emitted, calls = self.printed_numbers()
        self.assertEqual(self.output.stderr, "")
        self.assertIn(-(started or stopped), (0, errno.ENOMEM, errno.ENOSPC, errno.EIO))
        if started:
            self.assertEqual(list(self.folder.glob("out/*")), [])
        else:
            summary = self.summary("out")
            recorded = sum(item["count"] for item in summary["items"])
            self.assertEqual(recorded + summary["lost"], emitted)
            if summary["lost"] or summary["incomplete"]:
                self.assertLess(stopped, 0)
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return calls

    @without_thread_sanitizer
    def test_the_host_runs_on_and_the_events_add_up(self):
        calls = self.check_a_run(0, 0)
        self.assertGreater(calls, 40)
        for first in range(1, calls + 1):
            for last in (first, 10**9):
                with self.subTest(first=first, last=last):
                    self.check_a_run(first, last)

    @without_thread_sanitizer
    def test_a_kill_at_each_call_of_a_start_a_flush_and_a_stop_loses_nothing(self):
        for call in itertools.count(1):
            self.output = self.run_program("faults", "dying", call, env=PLAIN_WRITES, status=None)
            if self.output.returncode == 0:
                break
            self.assertEqual(self.output.returncode, -signal.SIGKILL)
            finished = max(self.printed_numbers(), default=0)
            if finished:
                steps, = self.checked_steps("out").values()
                self.assertIn(steps - finished, range(101))
                self.assertTrue(self.summary("out")["incomplete"])
            else:
                done = self.mmprof("summarize", "out", status=None)
                self.assertIn(done.returncode, (0, 1))
                self.assertRegex(done.stderr, r"\A(mmprof: .*\n)+\Z")
            shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.assertGreater(call, 30)

    def test_short_and_interrupted_writes_lose_nothing(self):
        self.output = self.run_program("faults", "short_writes", env=PLAIN_WRITES)
        started, stopped, emitted, calls = self.printed_numbers()
        self.assertEqual((started, stopped), (0, 0))
        self.assertGreater(calls, 500)
        self.assertEqual(2 * sum(self.load_only().steps().values()), emitted)
