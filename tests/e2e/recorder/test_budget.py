"""Past the size budget, scopes are added up, and every figure stays right."""

import json
import re

from recorder.long_runs import HOUR, SECOND, LongRunCase, large, recursions
from recording import as_root

BUDGET = ["--max-size", "256K"]
ROUNDS = 20000


def count_in_buckets(text):
    """Of a profile's only string of sums."""
    numbers = [sum((ord(digit) - ord("0")) % 32 * 32**place for place, digit in enumerate(digits))
               for digits in re.findall("[P-o]*[0-O]", text)][1:]
    count = 0
    while numbers:
        count += numbers[2] if numbers[0] == 2 else 0
        del numbers[:1 + (3, 1, 2, 9, 9, 9, 7, 7, 7)[numbers[0]]]
    return count


class Sums(LongRunCase):
    def assert_rounds(self, threads, rounds):
        summary = self.summary("out")
        self.assertEqual((summary["lost"], summary["incomplete"]), (0, False))
        self.assertGreater(summary["summed"], 0)
        counts = self.counts("out")
        self.assertEqual((counts["round"], counts["recurse"]),
                         (threads * rounds, threads * recursions(rounds)))
        self.assert_costs_add_up("out")
        return summary

    def test_scopes_instants_values_and_counts_are_all_there(self):
        self.record_long(BUDGET, "rounds", 3, ROUNDS)
        summary = self.assert_rounds(3, ROUNDS)
        self.assertLess(self.size(), 400 << 10)
        self.assertEqual(summary["instants"], [{"label": "tick", "count": 3 * ROUNDS}])
        self.assertEqual(summary["counts"][0]["total"], 6 * ROUNDS)
        level, = summary["values"]
        self.assertEqual([level[key] for key in ("count", "min", "max", "last", "mean")],
                         [3 * ROUNDS, -5, ROUNDS - 6, ROUNDS - 6, (ROUNDS - 1) / 2 - 5])
        by_thread = self.summary("--by", "label,thread", "--label", "round", "out")["items"]
        self.assertEqual([item["count"] for item in by_thread], [ROUNDS] * 3)
        self.load_only()

    def test_totals_are_those_of_the_stacks_with_recursion_counted_once(self):
        self.record_long(BUDGET, "rounds", 1, ROUNDS)
        items = self.items("out")
        self.assertEqual(items["recurse"]["total"], items["recurse"]["self"])
        self.assertEqual(items["round"]["total"],
                         items["round"]["self"] + items["recurse"]["total"])
        worker, = (event for event in self.load_only().events if event.text == "worker")
        self.assertEqual([items["worker"][key] for key in ("count", "total", "min", "max", "mean")],
                         [1] + [worker.end - worker.start] * 4)
        self.assertEqual(items["worker"]["self"],
                         items["worker"]["total"] - items["round"]["total"])

    def test_the_figures_of_sums_are_those_of_the_slow_intervals_that_are_kept(self):
        self.record_long(["--max-size", "4M"], "durations", 2 * ROUNDS)
        lengths = sorted(event.end - event.start for event in self.load_only().events
                         if event.text == "timed")
        timed = self.items("out")["timed"]
        self.assertEqual([timed[key] for key in ("count", "total", "self", "min", "max")],
                         [100, sum(lengths), sum(lengths), lengths[0], lengths[-1]])
        for percent in 50, 90, 99:
            self.assertAlmostEqual(timed[f"p{percent}"] / lengths[percent - 1], 1, delta=1 / 128)

    def test_a_slow_interval_keeps_its_arguments_and_timelines_say_where_detail_ends(self):
        self.record_long(BUDGET, "requests", ROUNDS, 1000, ROUNDS - 7)
        tree = self.mmprof("tree", "out")
        self.assertIn(f"handle_request @ {ROUNDS - 7} ", tree.stdout)
        self.assertIn("stall @ disk", tree.stdout)
        self.assertIn("after that it has only slow intervals", tree.stderr)
        self.mmprof("export", "-f", "chrome", "-o", "trace.json", "out")
        trace = json.loads((self.folder / "trace.json").read_text())
        self.assertIn("[detail ends]", [event["name"] for event in trace["traceEvents"]])
        self.assertIn("kept only slow intervals", self.mmprof("summarize", "out").stdout)

    def test_a_range_does_not_take_what_was_summed_for_self_cost(self):
        self.record_long(BUDGET, "requests", ROUNDS, 1000, ROUNDS - 7)
        end = self.summary("out")["detail_end"]
        self.assertNotIn("only_kept_events", self.summary("--to", f"{end // 2 + 1}ns", "out"))
        late = self.summary("--from", f"{end}ns", "out")
        self.assertTrue(late["only_kept_events"])
        self.assertEqual({item["label"] for item in late["items"] if item["self"]}, {"[summed]"})

    def test_all_processes_share_the_budget(self):
        self.record_long(["--max-size", "2M"], "processes", 6, ROUNDS)
        self.assert_rounds(6, ROUNDS)
        self.assertLess(self.size(), (2 << 20) + 6 * (64 << 10))

    def test_past_it_the_children_of_a_flight_recorder_leave_only_their_totals(self):
        self.record_long(["--keep-last", "1M", "--max-size", "2M"], "processes", 12, ROUNDS)
        self.assertEqual(self.counts("out")["round"], 12 * ROUNDS)
        self.assertLess(self.size(), 4 << 20)

    def test_without_mmrec_each_process_has_the_budget(self):
        self.run_program("long_runs", "processes", 3, ROUNDS, env={"MMREC_MAX_SIZE": "1M"})
        self.assert_rounds(3, ROUNDS)
        self.assertGreater(self.size(), 2 << 20)

    def test_none_lifts_the_budget(self):
        self.record_long(["--max-size", "none"], "rounds", 1, ROUNDS, env={"MMREC_MAX_SIZE": "64K"})
        self.assertNotIn("summed", self.summary("out"))

    @as_root
    def mount_small_disk(self):
        (self.folder / "small").mkdir()
        if self.run_command("mount", "-t", "tmpfs", "-o", "size=64M", "none", "small",
                            status=None).returncode:
            self.skipTest("cannot mount a tmpfs")
        self.addCleanup(self.run_command, "umount", "small")

    def test_the_default_is_a_quarter_of_the_free_space(self):
        self.mount_small_disk()
        self.run_program("long_runs", "requests", 400000, 0, env={"MMREC_OUTPUT": "small/out"})
        self.assertEqual(self.counts("small/out")["parse"], 400000)
        self.assertAlmostEqual(self.size("small/out"), 14 * 2**20, delta=2**20)

    def test_the_default_gives_way_to_the_intervals_of_a_handle(self):
        self.mount_small_disk()
        self.run_program("long_runs", "jobs", 0, 280000, env={"MMREC_OUTPUT": "small/out"})
        self.assertEqual(self.counts("small/out"), {"job": 280000, "recurse": 280000})
        self.assertEqual(self.mmprof("summarize", "small/out").stderr, "")
        self.assertGreater(self.size("small/out"), 16 * 2**20)

    def test_a_handle_s_intervals_among_sums_get_a_warning(self):
        for options in ["--max-size", "1M"], ["--keep-last", "1M"]:
            self.record_long(options, "jobs", 10000, 10)
            self.assertIn("count their time twice", self.mmprof("summarize", "out").stderr)

    def test_the_buckets_have_every_call(self):
        self.record_long(["--keep-last", "64K"], "rounds", 2, 1000)
        recording = self.load_only()
        self.assertEqual(count_in_buckets(recording.text(recording.facts["sums"])),
                         2 * (1 + 1000 + recursions(1000)))

    def test_scopes_add_up_when_another_program_fills_the_disk(self):
        self.mount_small_disk()
        self.start_server(env={"MMREC_OUTPUT": "small/out"})
        (self.folder / "small/other").write_bytes(bytes(34 * 2**20))
        self.order("rounds", 200000)
        self.assertEqual(self.stop_server(), "")
        self.assertEqual((self.counts("small/out")["round"], self.summary("small/out")["lost"]),
                         (200000, 0))
        self.assertLess(self.size("small/out"), 10 * 2**20)

    def test_threads_past_the_limit_share_their_sums(self):
        self.record_long(["--max-size", "4K"], "threads_in_turn", 300, 3)
        self.assert_rounds(300, 3)
        rows = self.summary("--by", "label,thread", "--label", "worker", "out")["items"]
        self.assertEqual([row["count"] for row in rows if "[other threads]" in row["thread"]], [44])

    def test_labels_past_the_limit_add_up_as_other(self):
        self.record_long(BUDGET, "labels", ROUNDS, 5000)
        counts = self.counts("out")
        named = [count for label, count in counts.items() if label.startswith("label")]
        self.assertEqual(named, [2] * 4095)
        self.assertEqual((counts["[other]"], counts["round"]), (2 * (5000 - 4095), ROUNDS + 1))

    def test_stacks_past_the_limit_lose_only_their_callers(self):
        self.record_long(BUDGET, "stacks", 18)
        items = self.items("out")
        self.assertEqual((items["left"]["count"], items["right"]["count"]), (2**18 - 1,) * 2)
        self.assertEqual(sum(item["self"] for item in items.values()), items["tree"]["total"])
        for label in "left", "right":
            self.assertLess(items[label]["self"], items[label]["total"])
            self.assertLess(items[label]["total"], items["tree"]["total"])
        self.assertIn("no room for some stacks", self.mmprof("summarize", "out").stdout)

    def test_the_budget_ends_deeper_than_the_frames_reach(self):
        self.record_long(BUDGET, "deep", 1500, ROUNDS)
        self.assert_rounds(2, ROUNDS)
        self.assertEqual(self.counts("out")["descend"], 3000)

    def test_signal_handlers_add_up_too(self):
        for options in ["--max-size", "4K"], ["--keep-last", "64K"]:
            rounds, signals = map(int, self.record_long(options, "interrupted", 500).stdout.split())
            summary, counts = self.summary("out"), self.counts("out")
            self.assertEqual([counts[label] for label in ("round", "handler", "inside")],
                             [rounds, signals, signals])
            self.assertIn({"label": "signals", "total": signals},
                          [{key: row[key] for key in ("label", "total")}
                           for row in summary["counts"]])
            self.assertEqual(summary["lost"], 0)

    def test_totals_go_on_past_78_hours(self):
        self.start_server()
        self.order("rounds", 10)
        self.order("jump", 100 * HOUR)
        self.order("rounds", 10)
        self.order("slow", 200 * HOUR)
        self.stop_server()
        items = self.items("out")
        self.assertEqual((items["round"]["count"], self.summary("out")["lost"]), (20, 0))
        self.assertAlmostEqual(items["serve"]["total"] / SECOND / HOUR, 300, delta=0.1)
        self.assertAlmostEqual(items["stall"]["max"] / SECOND / HOUR, 200, delta=0.1)
        self.load_only()

    def test_a_slow_interval_keeps_its_time_until_then(self):
        self.start_server(*BUDGET)
        self.order("rounds", ROUNDS)
        self.order("jump", 70 * HOUR)
        self.order("slow", 1000)
        self.stop_server()
        stall, = (event for event in self.load_only().events if event.text == "stall|disk")
        self.assertAlmostEqual(stall.start / SECOND / HOUR, 70, delta=0.1)

    @large
    def test_a_billion_scopes_leave_a_gibibyte_in_memory_that_does_not_grow(self):
        early_peak = int(self.record_long([], "requests", 5 * 10**7, 0).stdout)
        peak = int(self.record_long([], "requests", 5 * 10**8, 0).stdout)
        self.assertEqual(self.counts("out"),
                         {"serve": 1, "handle_request": 5 * 10**8, "parse": 5 * 10**8})
        self.assertAlmostEqual(self.size(), 7 * 2**27, delta=2**25)
        self.assertLess(peak, early_peak + (16 << 10))  # KiB; the pool may be fuller


class OtherVerbs(LongRunCase):
    def setUp(self):
        super().setUp()
        self.record_long(BUDGET, "rounds", 2, ROUNDS)

    def test_the_gate_accepts_the_run(self):
        self.mmprof("check", "--baseline", "base.json", "--update", "out")
        self.mmprof("check", "--baseline", "base.json", "out")

    def test_the_call_graph_has_every_call(self):
        self.assertIn(f"{2 * ROUNDS:,}", self.mmprof("callgraph", "out").stdout)

    def test_a_copy_keeps_the_sums(self):
        self.mmprof("export", "-f", "mm", "-o", "copy.mm_profdata", "out")
        self.assertEqual(self.summary("copy.mm_profdata"), self.summary("out"))
        self.load("copy.mm_profdata")

    def test_an_edit_that_cannot_keep_them_says_so_and_spares_the_original(self):
        path, = self.files()
        done = self.mmprof("edit", "filter", "--from", "1ns", "-o", "cut.mm_profdata", path)
        self.assertIn("leaves out the sums", done.stderr)
        self.assertTrue(self.summary("cut.mm_profdata")["incomplete"])
        before = path.read_bytes()
        done = self.mmprof("edit", "filter", "--from", "1ns", "--in-place", path, status=None)
        self.assertIn("stays as it is", done.stderr)
        self.assertEqual(path.read_bytes(), before)

    def test_damaged_sums_make_the_profile_incomplete(self):
        path, = self.files()
        recording = self.load_only()
        data, text = path.read_bytes(), recording.text(recording.facts["sums"]).encode()
        path.write_bytes(data.replace(text, text[:-1] + b"!"))
        self.assertIn("its sums are unreadable", self.mmprof("summarize", "out").stderr)
        self.assertTrue(self.summary("out")["incomplete"])
