"""The ways to the disk, and what happens when they fail."""

import errno
import os
import shutil

from harness import SANITIZE
from recording import (PROGRAMS, RecorderCase, io_uring_is_available, without_sanitizers,
                       without_thread_sanitizer)

THREADS, STEPS = 2, 60000
EVENTS = THREADS * STEPS * 2


class Paths(RecorderCase):
    def facts_with(self, *rules, **options):
        recording = self.record("threads", "together", THREADS, STEPS,
                                prefix=self.refusing(*rules), **options)
        self.assertEqual(list(recording.steps().values()), [STEPS] * THREADS)
        self.assertEqual(self.printed_numbers(), [0])
        return recording.facts

    def require_io_uring(self):
        if not io_uring_is_available():
            self.skipTest("io_uring is not built in, or the kernel refuses it")

    def test_pages_go_through_io_uring_and_past_the_cache(self):
        self.require_io_uring()
        try:
            os.close(os.open(self.folder / "probe", os.O_CREAT | os.O_WRONLY | os.O_DIRECT))
        except OSError:
            self.skipTest("the file system has no O_DIRECT")
        facts = self.record("threads", "paced", STEPS).facts
        self.assertEqual((facts["io"], facts["direct_io"]), ("io_uring", True))

    def test_mmrec_does_not_read_the_profile_back_into_the_cache(self):
        script = ('"$0" together 1 200000; cd out; sync *; '
                  'dd if=$(ls) iflag=nocache count=0; fincore -nb -o RES *')
        done = self.mmrec("-o", "out", "--no-probes", "sh", "-ec", script, PROGRAMS / "threads",
                          status=None)
        if done.returncode or int(done.stdout.split()[-1]):
            self.skipTest("cannot take a file out of the cache here")
        path, = self.files()
        cached = int(self.run_command("fincore", "-nb", "-o", "RES", path).stdout)
        self.assertLess(cached, path.stat().st_size / 4)

    def check_eight_threads(self, path, *rules):
        steps = 500000 if SANITIZE == "none" else 50000
        self.run_program("threads", "together", 8, steps, prefix=self.refusing(*rules))
        self.assertEqual(list(self.checked_steps("out").values()), [steps] * 8)
        self.assertIn(f'"io": "{path}"', self.mmprof("info", "--format", "json", "out").stdout)

    def test_eight_threads_of_a_million_nested_events_through_io_uring(self):
        self.require_io_uring()
        self.check_eight_threads("io_uring")

    def test_eight_threads_of_a_million_nested_events_through_plain_writes(self):
        self.check_eight_threads("write", "io_uring")

    def test_without_direct_io(self):
        self.require_io_uring()
        facts = self.facts_with("direct")
        self.assertEqual((facts["io"], facts["direct_io"]), ("io_uring", False))

    def test_without_preallocation(self):
        self.assertFalse(self.facts_with("fallocate")["direct_io"])

    def test_with_io_uring_refused(self):
        self.assertEqual(self.facts_with("io_uring")["io"], "write")

    def test_with_io_uring_refused_after_its_set_up(self):
        self.assertEqual(self.facts_with("io_uring_enter")["io"], "write")

    @without_sanitizers
    def test_with_io_uring_refused_while_it_has_pages(self):
        self.require_io_uring()
        self.run_program("hosts", "enters_sandbox", "io_uring_enter", 400000)
        self.assertEqual(list(self.checked_steps("out").values()), [400000])
        self.assertFalse(self.summary("out")["incomplete"])

    def test_plain_writes_never_try_io_uring(self):
        facts = self.facts_with("io_uring_on_pain_of_death", env={"MMREC_IO": "write"})
        self.assertEqual(facts["io"], "write")

    def test_without_a_private_descriptor_table(self):
        self.assertEqual(self.facts_with("close_range")["io"], "write")

    @without_thread_sanitizer
    def test_without_threads(self):
        recording = self.record("macros", "repeated_label", STEPS, prefix=self.refusing("clone3"))
        self.assertEqual((len(recording.events), recording.facts["io"]), (STEPS, "write"))

    def test_without_a_flusher_on_request(self):
        self.assertEqual(self.facts_with(env={"MMREC_FLUSHER": "none"})["io"], "write")


class Faults(RecorderCase):
    def check_that_events_add_up(self, emitted, error):
        """The program ran on, heard of the error, and every event is readable or counted."""
        self.assertEqual(self.printed_numbers(), [-error])
        summary = self.summary("out")
        recorded = sum(item["count"] for item in summary["items"])
        self.assertLessEqual({item["label"] for item in summary["items"]}, {"step", "inner"})
        self.assertGreater(min(recorded, summary["lost"]), 0)
        self.assertEqual(recorded + summary["lost"], emitted)

    def test_a_file_size_limit_from_the_start(self):
        self.output = self.run_program("threads", "together", THREADS, STEPS,
                                       prefix=("prlimit", "--fsize=600000"))
        self.check_that_events_add_up(EVENTS, errno.EFBIG)
        self.assertTrue(self.load_only(lost=None).facts["complete"])

    def test_a_file_size_limit_set_later(self):
        # The limit falls inside a page, so that the kernel cuts a write short.
        self.output = self.run_program("hosts", "limits_file_size", 3_000_001)
        self.check_that_events_add_up(200000, errno.EFBIG)

    def test_a_file_size_limit_too_low_to_start(self):
        done = self.run_program("threads", "together", 1, 10, prefix=("prlimit", "--fsize=1000"))
        self.assertRegex(done.stderr, r"\Ammrec: not recording: .*see ulimit -f\n\Z")
        self.assertEqual(self.files(), [])

    def test_a_failing_disk(self):
        self.output = self.run_program("threads", "together", THREADS, STEPS,
                                       prefix=self.refusing("io_uring", "writes_past_1M"))
        self.check_that_events_add_up(EVENTS, errno.EIO)

    def test_a_full_disk(self):
        for size in ("200k", "1500k", "5m"):
            with self.subTest(size):
                prefix = self.in_mount_namespace(
                    f'mkdir -p small; mount -t tmpfs -o size={size} none small;'
                    ' MMREC_OUTPUT=small MMREC_MAX_SIZE=none "$@"; cp -r small out')
                self.output = self.run_program("threads", "together", THREADS, STEPS, prefix=prefix)
                self.check_that_events_add_up(EVENTS, errno.ENOSPC)
                shutil.rmtree(self.folder / "out")

    def test_a_read_only_folder(self):
        prefix = self.in_mount_namespace('mkdir out; mount -t tmpfs -o ro none out; exec "$@"')
        done = self.run_program("threads", "together", 1, 10, prefix=prefix)
        self.assertRegex(done.stderr, r"\Ammrec: not recording: .*Read-only file system\n\Z")

    def test_an_error_at_exit_gets_one_line(self):
        done = self.run_program("macros", "repeated_label", STEPS,
                                prefix=("prlimit", "--fsize=300000"))
        self.assertRegex(done.stderr, r"\Ammrec: recording stopped early: .*ulimit -f.*\n\Z")

    def test_a_warning_to_a_closed_pipe_raises_no_signal(self):
        reading, writing = os.pipe()
        os.close(reading)
        with open(writing, "wb") as pipe:
            done = self.run_program("macros", "side_effects", env={"MMREC_IO": "bad"}, stderr=pipe)
        self.assertEqual(done.stdout, "0 0\n")

    @without_sanitizers
    def test_no_memory(self):
        self.output = self.run_program("hosts", "runs_out_of_memory")
        self.check_that_events_add_up(204000, errno.ENOMEM)
