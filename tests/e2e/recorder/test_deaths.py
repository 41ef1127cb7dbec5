"""What is left of a process that does not close its profile."""

import os
import random
import shutil
import signal
import struct
import time

from harness import MMREC, SANITIZE
from recording import RecorderCase

# In the side file: see recorder/store/side.h.
FIRST_LANE_OFFSET, FRONTIER_OFFSET, FIRST_PAGE_OFFSET = 40, 128, 4352

OPEN_SCOPES = ["third?", "second|argument?", "first?", "count"]


class Deaths(RecorderCase):
    def check_three_scopes(self, steps, complete=False):
        recording = self.load_only(complete=complete)
        self.assertEqual(list(recording.steps().values()), [steps])
        self.assertEqual(recording.labels()[2 * steps:], OPEN_SCOPES)
        self.assertEqual(recording.total("count"), 5)
        if not complete:
            last_known = recording.events[2 * steps - 1].end
            self.assertEqual([event.end for event in recording.events[-4:-1]], [last_known] * 3)

    def test_mmrec_recovers_every_event_and_ends_as_the_command_did(self):
        for way, status in [("kill", -signal.SIGKILL), ("segv", -signal.SIGSEGV),
                            ("abort", -signal.SIGABRT), ("_exit", 7), ("exec", 0)]:
            for steps in (2, 20000):
                with self.subTest(way, steps=steps):
                    done = self.run_under_mmrec("deaths", "in_three_scopes", way, steps,
                                                status=status)
                    self.assertIn("1 incomplete", done.stderr)
                    self.check_three_scopes(steps)

    def test_exit_inside_scopes_closes_the_profile(self):
        self.run_program("deaths", "in_three_scopes", "exit", 2, status=7)
        self.check_three_scopes(2, complete=True)

    def test_ctrl_c(self):
        process = self.start_program("deaths", "in_three_scopes", "wait", 2,
                                     prefix=(MMREC, "-o", "out", "--"), start_new_session=True,
                                     stderr=open(self.folder / "stderr", "wb"))
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(), -signal.SIGINT)
        self.check_three_scopes(2)

    def test_open_scopes_that_the_side_file_has_no_room_for_are_counted(self):
        self.run_under_mmrec("deaths", "deep", 1030, status=-signal.SIGKILL)
        self.assertEqual(self.load_only(complete=False, lost=6).labels(), ["level?"] * 1024)
        done = self.run_under_mmrec("deaths", "deep", 1025, status=-signal.SIGKILL)
        self.assertIn(", 1 event lost", done.stderr)


class Pairs(RecorderCase):
    """mmprof on a profile and its side file, as the process left them."""

    def kill(self, steps=20000):
        self.run_program("deaths", "in_three_scopes", "kill", steps, status=-signal.SIGKILL)
        return self.files()

    def counts(self, *inputs):
        summary = self.summary(*inputs)
        self.assertTrue(summary["incomplete"])
        return {item["label"]: item["count"] for item in summary["items"]}

    def test_every_verb_reads_the_pair_and_changes_neither(self):
        before = [path.read_bytes() for path in self.kill()]
        expected = {"first": 1, "second": 1, "third": 1, "step": 20000, "inner": 20000}
        self.assertEqual(self.counts("out"), expected)
        self.assertEqual(self.counts(self.files()[0]), expected)
        for verb in (["flamegraph"], ["dump"], ["export", "--format", "chrome"],
                     ["export", "--format", "folded"], ["export", "--format", "firefox"],
                     ["tree"], ["callgraph"], ["report"], ["aggregate", "out"]):
            done = self.mmprof(*verb, "out")
            self.assertIn("third", done.stdout)
            self.assertIn("incomplete", done.stderr)
        self.assertRegex(self.mmprof("diff", "out", "out").stdout, "0 of 5 labels .* incomplete")
        self.assertEqual([path.read_bytes() for path in self.files()], before)

    def test_a_side_file_that_has_grown_needs_no_more_of_the_disk(self):
        """A store next to a hole can raise SIGBUS once the disk is full."""
        with open(self.folder / "trial", "wb") as trial:
            os.posix_fallocate(trial.fileno(), 0, 1 << 20)
            if os.fstat(trial.fileno()).st_blocks * 512 < 1 << 20:
                self.skipTest("this file system does not allocate ahead")
        side = self.kill(500000)[1].stat()
        if side.st_size < 4 << 20:
            self.skipTest("the flusher kept up with the first pages alone")
        self.assertGreaterEqual(side.st_blocks * 512, side.st_size)
        self.assertEqual(self.counts("out")["step"], 500000)

    def test_a_hung_program_is_read_as_it_stands(self):
        self.start_program("deaths", "in_three_scopes", "wait", 20000)
        self.assertEqual(self.counts("out")["step"], 20000)

    def test_a_profile_without_its_side_file_is_never_silently_short(self):
        self.kill()[1].unlink()
        done = self.mmprof("summarize", "out", status=None)
        self.assertIn(done.returncode, (0, 1))
        self.assertRegex(done.stderr, "incomplete|no events")

    def test_a_side_file_of_another_profile_is_not_used(self):
        stale = self.kill()[1].rename(self.folder / "stale")
        shutil.rmtree(self.folder / "out")
        self.run_program("macros", "tour")
        stale.rename(f"{self.files()[0]}.side")
        done = self.mmprof("dump", "out")
        self.assertIn("belongs to another profile", done.stderr)
        self.assertNotIn("third", done.stdout)

    def test_a_profile_that_lost_extents_is_called_damaged(self):
        """With more events than the pool holds, some are in the profile alone."""
        os.truncate(self.kill(300000)[0], 8192)
        self.assertIn("damaged", self.mmprof("summarize", "out", status=None).stderr)

    def test_a_hole_from_a_death_while_reserving_is_filled(self):
        """Makes that moment by hand: the frontier moves on, and a taken buffer does not say why."""
        profile, side = self.kill(2)
        data = bytearray(side.read_bytes())
        frontier, = struct.unpack_from("=Q", data, FRONTIER_OFFSET)
        struct.pack_into("=Q", data, FRONTIER_OFFSET, frontier + (2 << 32) + (8192 - 96) // 32)
        side.write_bytes(data)
        self.assertIn("damaged", self.mmprof("summarize", profile, status=None).stderr)
        struct.pack_into("=I", data, FIRST_PAGE_OFFSET + 3 * 64, 1)
        side.write_bytes(data)
        self.assertEqual(self.counts(profile),
                         {"first": 1, "second": 1, "third": 1, "step": 2, "inner": 2})

    def test_a_damaged_side_file_gets_a_warning_or_a_message_and_never_a_signal(self):
        profile, side = self.kill(3000)
        whole, damage = side.read_bytes(), random.Random(2)
        lane, = struct.unpack_from("=Q", whole, FIRST_LANE_OFFSET)
        places = [*range(260), *range(FIRST_PAGE_OFFSET, FIRST_PAGE_OFFSET + 512),
                  *range(lane, lane + 256)]
        for attempt in range(300):
            data = bytearray(whole[:damage.randrange(len(whole))] if attempt < 30 else whole)
            for place in damage.sample(places, 8 if attempt >= 30 else 0):
                data[place] = damage.choice([0, 1, 2, 0x80, 0xFF, damage.randrange(256)])
            side.write_bytes(data)
            done = self.mmprof("summarize", profile, status=None, timeout=60)
            self.assertIn(done.returncode, (0, 1), done.stderr)
            self.assertRegex(done.stderr, r"\A(mmprof: .*\n)+\Z")


class RandomMoments(RecorderCase):
    THREADS = 3

    def progress(self):
        """How many steps each thread has finished."""
        slots = struct.unpack("512q", (self.folder / "progress").read_bytes())
        return {slots[16 * i]: slots[16 * i + 1] for i in range(1, self.THREADS + 1)
                if slots[16 * i + 1]}

    def test_each_kill_leaves_a_gap_free_prefix_of_every_thread(self):
        moments = random.Random(1)
        for _ in range(500 if SANITIZE == "none" else 40):
            process = self.start_program("deaths", "until_killed", self.THREADS, 0)
            time.sleep(moments.random() ** 3 * 0.02)
            process.kill()
            process.communicate()
            recorded = self.checked_steps("out")
            for thread, finished in self.progress().items():
                self.assertIn(recorded[thread], (finished, finished + 1))
            shutil.rmtree(self.folder / "out")

    def test_a_running_program_is_read_as_it_stands(self):
        for _ in range(5):
            process = self.start_program("deaths", "until_killed", self.THREADS, 20000)
            for _ in range(4):
                before = self.progress()
                recorded = self.checked_steps("out")
                for thread, finished in before.items():
                    self.assertGreaterEqual(recorded[thread], finished)
            process.kill()
            process.communicate()
            shutil.rmtree(self.folder / "out")
