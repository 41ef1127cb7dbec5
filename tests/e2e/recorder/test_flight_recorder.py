"""--keep-last: the newest events in fixed space, the totals of the whole run, and snapshots."""

import errno
import re
import shlex
import signal

from harness import SANITIZE
from recorder.long_runs import HOUR, LONG_RUNS, SECOND, LongRunCase
from recording import outline

RING = ["--keep-last", "256K"]
TRIGGER = "handle_*>1000s"


class Ring(LongRunCase):
    def test_the_newest_events_are_kept_with_the_totals_of_all(self):
        self.record_long(RING, "requests", 100000, 0)
        recording = self.load_only()
        ids = [int(event.text.partition("|")[2]) for event in recording.events if "|" in event.text]
        self.assertEqual(ids, list(range(ids[0], 100000)))
        self.assertEqual(len(recording.events) + recording.facts["overwritten"], 200001)
        self.assertEqual(list(recording.thread_names.values()), ["server"])
        self.assertAlmostEqual(self.size(), 256 << 10, delta=64 << 10)
        self.assertEqual(self.counts("out"),
                         {"serve": 1, "handle_request": 100000, "parse": 100000})
        self.assert_costs_add_up("out")
        self.assertIn("the flight recorder overwrote", self.mmprof("tree", "out").stderr)
        self.assertEqual(self.counts("--by", "argument", "--label", "handle_request", "out"),
                         {str(number): 1 for number in ids})
        self.mmprof("export", "-f", "mm", "-o", "copy.mm_profdata", "out")
        self.assertEqual(self.summary("copy.mm_profdata"), self.summary("out"))

    def test_a_run_that_fits_is_an_ordinary_recording(self):
        self.record_long(RING, "requests", 2, 0)
        recording = self.load_only()
        self.assertEqual(outline(recording),
                         "serve(handle_request|0(parse) handle_request|1(parse))")
        self.assertNotIn("overwritten", recording.facts)
        self.assertNotIn("sums", recording.facts)

    def test_threads_share_the_ring(self):
        self.record_long(RING, "rounds", 4, 9000)
        recording = self.load_only()
        emitted = 4 * (1 + 9000 * 5)
        self.assertEqual(sum(event.kind != "Count" for event in recording.events)
                         + recording.facts["overwritten"], emitted)
        summary = self.summary("out")
        self.assertEqual((summary["instants"][0]["count"], summary["counts"][0]["total"]),
                         (36000, 72000))

    def test_awkward_texts_are_mended_and_cut(self):
        self.record_long(RING, "labels", 0, 0)
        event, = self.load_only().events
        self.assertRegex(event.text, r"^round\|bad\ufffd\|\(null\)\|x{900,1000}$")

    def test_bad_options_are_refused(self):
        for options, cause in (
                (["--keep-last", "1K"], "from 64K to 1G"),
                (["--trigger", TRIGGER], "--keep-last"),
                *(([*RING, "--trigger", bad], "GLOB>TIME") for bad in ("handle", ">1s", "a>soon")),
                ([*RING, *["--trigger", TRIGGER] * 9], "at most 8"),
                ([*RING, "--max-snapshots", "0"], "from 1 up"),
                (["--every", "1ms"], "at least 10ms"),
                (["--max-periods", "3"], "--every")):
            self.assertIn(cause, self.record_long(options, "rounds", 1, 1, status=125).stderr)
        done = self.run_program("long_runs", "rounds", 1, 1, env={"MMREC_TRIGGER": TRIGGER})
        self.assertIn("use it with MMREC_KEEP_LAST", done.stderr)


class Snapshots(LongRunCase):
    def snapshot(self, number):
        return self.load_only(f"out/snapshot-{number}")

    def assert_slow_requests(self, ids):
        self.assertEqual(self.subfolders(), [f"snapshot-{n + 1}" for n in range(len(ids))])
        for number, request in enumerate(ids, 1):
            tree = self.mmprof("tree", f"out/snapshot-{number}").stdout
            self.assertRegex(tree, rf"handle_request @ {request} .*\n(.*parse.*\n)?"
                                   rf".*stall @ disk")

    def test_mmrec_gives_the_command_that_shows_only_the_slow_request(self):
        said = self.record_long(["--keep-last", "64K", "--trigger", TRIGGER],
                                "requests", 100, 2000, 42).stderr
        command = shlex.split(re.search("what was slow with: mmprof (.*)", said)[1])
        self.assertEqual(re.findall(r"handle_request @ (\d+)", self.mmprof(*command).stdout),
                         ["42"])

    def test_three_slow_requests_leave_three_snapshots(self):
        count = 10**7 if SANITIZE == "none" else 10**5
        ids = [count // 10, count // 2, count - 1]
        self.record_long(["--keep-last", "16M", "--trigger", TRIGGER],
                         "requests", count, 2000, *ids)
        self.assertEqual(self.counts("out")["handle_request"], count)
        self.assert_slow_requests(ids)

    def test_triggers_work_without_mmrec_and_without_a_flusher(self):
        for flusher in "thread", "none":
            self.run_command("rm", "-rf", "out")
            self.run_program("long_runs", "requests", 10**5, 2000, 7, 50000, 99999, env={
                "MMREC_KEEP_LAST": "64K", "MMREC_TRIGGER": f"other>1ns;{TRIGGER}",
                "MMREC_FLUSHER": flusher})
            self.assert_slow_requests([7, 50000, 99999])

    def test_a_request_that_is_slow_just_before_its_process_dies_has_its_snapshot(self):
        self.start_server(*RING, "--trigger", TRIGGER)
        self.server.communicate("fatal 2000\n")
        self.assert_slow_requests([0])

    def test_what_was_overwritten_is_nobodys_self_cost_and_the_gate_refuses_a_snapshot(self):
        self.start_server(*RING)
        self.order("jump", 1000)
        self.order("rounds", 10000)
        self.assertEqual(self.order("snapshot"), 1)
        items = self.items("out/snapshot-1")
        self.assertGreater(items["[overwritten]"]["self"], 1000 * SECOND)
        self.assertLess(items["serve"]["self"], 500 * SECOND)
        self.assert_costs_add_up("out/snapshot-1")
        self.stop_server()
        done = self.mmprof("check", "--baseline", "b.json", "--update", "out/snapshot-1",
                           status=None)
        self.assertIn("not a snapshot", done.stderr)
        self.mmprof("check", "--baseline", "b.json", "--update", "out")

    def test_sigusr2_saves_a_snapshot_and_does_not_reach_the_command(self):
        self.start_server(*RING)
        self.order("slow", 0)
        self.server.send_signal(signal.SIGUSR2)
        self.await_path("out/snapshot-1")
        self.assertEqual(outline(self.snapshot(1)), "serve?(handle_request|0(parse))")
        self.assertEqual(self.order("snapshot"), 2)
        self.assertIn("saved 2 snapshots", self.stop_server())

    def test_a_snapshot_says_that_its_counters_cover_more_than_its_events(self):
        self.start_server(*RING)
        self.order("rounds", 5000)
        self.order("snapshot")
        self.stop_server()
        self.assertRegex(self.mmprof("summarize", "out/snapshot-1").stdout,
                         r"(?s)bytes +10,000\n.*Counters are totals since the start")

    def test_without_keep_last_there_is_no_snapshot(self):
        self.start_server("--no-probes")
        self.assertEqual(self.order("snapshot"), -errno.ENOTSUP)
        self.server.send_signal(signal.SIGUSR2)
        self.assertEqual(self.server.wait(), -signal.SIGUSR2)

    def test_triggers_have_a_limit_on_their_number_and_their_rate(self):
        self.record_long([*RING, "--trigger", TRIGGER, "--max-snapshots", "2"],
                         "requests", 10, 2000, 1, 3, 5, 7)
        self.assert_slow_requests([1, 3])
        self.run_command("rm", "-rf", "out")
        self.run_program("long_runs", "requests", 100, 0, env={
            "MMREC_KEEP_LAST": "64K", "MMREC_TRIGGER": "parse>1ns", "MMREC_FLUSHER": "none"})
        self.assertIn(len(self.subfolders()), range(5, 12))  # one more for each 10 s of the run

    def test_the_api_sets_it_up(self):
        self.run_command(LONG_RUNS, "through_the_api")
        self.assertIn("job", self.snapshot(1).labels())
        self.assertIn("handle_request|42", self.snapshot(2).labels())
        self.assertEqual(self.counts("out")["round"], 30000)

    def test_snapshots_and_totals_go_on_past_78_hours(self):
        self.start_server(*RING, "--trigger", TRIGGER)
        self.order("rounds", 10)
        self.order("jump", 500 * HOUR)
        self.order("thread", 3)
        self.order("slow", 2000)
        self.stop_server()
        snapshot = self.snapshot(1)
        self.assertEqual([event.text for event in snapshot.events if "round" in event.text],
                         ["round|0", "round|1", "round|2"])
        stall, = (event for event in snapshot.events if event.text == "stall|disk")
        self.assertAlmostEqual((stall.end - stall.start) / SECOND, 2000, delta=60)
        worker, = (event for event in snapshot.events if event.text == "worker")
        self.assertAlmostEqual((stall.start - worker.start) / SECOND, 0, delta=60)
        self.assertEqual(snapshot.facts["overwritten"], 49)
        items = self.items("out")
        self.assertEqual(items["round"]["count"], 13)
        self.assertAlmostEqual(items["serve"]["total"] / SECOND / HOUR, 500.55, delta=0.1)
        self.mmrec("-o", "now", "--", LONG_RUNS, "rounds", "1", "1")
        self.assertAlmostEqual((snapshot.metadata["start_time"] + stall.start
                                - self.infos("now")[0]["start_time"]) / SECOND / HOUR,
                               500, delta=0.1)

    def test_slow_scopes_keep_their_times_when_the_rings_epoch_moves_at_58_hours(self):
        self.start_server(*RING, "--trigger", TRIGGER)
        for jump, stall in (57, 3), (10, 1):
            self.order("jump", jump * HOUR)
            self.order("slow", stall * HOUR)
        self.stop_server()
        for profile in self.load_only(), self.snapshot(len(self.subfolders())):
            self.assertEqual([(round(event.start / SECOND / HOUR), round(event.end / SECOND / HOUR))
                              for event in profile.events if event.text == "stall|disk"],
                             [(57, 60), (70, 71)])

    def test_the_next_runs_move_and_remove_snapshots_but_not_a_users_files(self):
        for _ in range(3):
            self.record_long([*RING, "--trigger", TRIGGER], "requests", 2, 2000, 1)
            (self.folder / "out/.mmrec-draft-7").mkdir()
            (self.folder / "out/.mmrec-draft-7/cut-7.mm_profdata").write_bytes(bytes(9))
        self.assertEqual(self.subfolders("out.old"), [".mmrec-draft-7", "snapshot-1"])
        path, = self.files("out.old/snapshot-1")
        path.rename(path.with_name("mine.mm_profdata"))
        self.assertIn("will not delete", self.record_long([], "rounds", 1, 1, status=125).stderr)


class ManyNames(LongRunCase):
    def test_they_take_bounded_room_and_a_later_label_keeps_its_arguments(self):
        self.start_server("--keep-last", "64K", "--trigger", "handle_request>5s")
        self.order("names", 200000)
        self.order("slow", 10)
        self.await_path("out/snapshot-1")
        self.stop_server()
        self.assertLess(self.size(), 2 << 20)
        self.assertEqual(self.summary("out")["lost"], 0)
        self.assertEqual(sum(self.counts("out").values()), 200004)
        self.assertIn("handle_request|0", self.load_only("out/snapshot-1").labels())

    def test_a_dynamic_label_past_the_limit_has_its_own_trigger_and_no_other(self):
        self.start_server("--keep-last", "64K", "--trigger", "query-7>1000s")
        self.order("names", 5000)
        for query in 6, 8, 7, 9:
            self.order("query", query)
        self.stop_server()
        self.assertEqual(self.subfolders(), ["snapshot-1"])
        self.assertIn("query-7", self.load_only("out/snapshot-1").labels())
