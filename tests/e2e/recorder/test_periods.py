"""--every: each period is a recording, and together they have every event once."""

import json
import re

from harness import SANITIZE
from recorder.long_runs import HOUR, LONG_RUNS, SECOND, LongRunCase, recursions

ROUNDS = 300000 if SANITIZE == "none" else 20000


class Periods(LongRunCase):
    def numbers(self):
        return sorted(int(name.partition("-")[2]) for name in self.subfolders())

    def await_period(self):
        """Waits until a period has closed that began after the call."""
        wanted = max((int(path.name.partition("-")[2])
                      for path in (self.folder / "out").glob("period-*")), default=0) + 2
        while not any(int(path.name.partition("-")[2]) >= wanted
                      for path in (self.folder / "out").glob("period-*")):
            self.order("jump", 0)

    def test_the_periods_of_busy_threads_add_up_to_the_run(self):
        self.record_long(["--every", "20ms", "--max-periods", "100000", "--keep-last", "64K"],
                         "rounds", 2, ROUNDS)
        self.assertEqual(self.numbers(), list(range(1, len(self.numbers()) + 1)))
        self.assertEqual(list((self.folder / "out").glob("*.mm_profdata*")), [])
        summary, counts = self.summary("out"), self.counts("out")
        self.assertEqual(counts,
                         {"worker": 2, "round": 2 * ROUNDS, "recurse": 2 * recursions(ROUNDS)})
        self.assertEqual((summary["instants"][0]["count"], summary["counts"][0]["total"]),
                         (2 * ROUNDS, 4 * ROUNDS))
        self.assertEqual((summary["lost"], summary["incomplete"]), (0, False))

    def test_a_period_has_no_event_from_before_its_start_or_after_its_end(self):
        self.record_long(["--every", "20ms", "--max-periods", "100000", "--keep-last", "1M"],
                         "rounds", 2, ROUNDS)
        starts = {info["file"]: info["monotonic_start"] for info in self.infos()}
        paths = sorted(starts, key=starts.get)[:5]
        for path, following in zip(paths, paths[1:]):
            lines = self.mmprof("dump", "-f", "json", path).stdout.splitlines()
            ends = [event["end"] for event in map(json.loads, lines) if "end" in event]
            self.assertLessEqual(max(ends, default=0), starts[following] - starts[path])
            # Each thread may have read the clock just before the period, and stored just after.
            self.assertLessEqual(ends.count(0), 2)

    def test_a_period_has_its_own_events_extremes_and_start(self):
        self.start_server("--every", "20ms", "--max-periods", "100000")
        self.order("slow", 1000)
        self.await_period()
        self.order("slow", 100)
        self.await_period()
        self.stop_server()
        stalls = [(number, items["stall"]) for number in self.numbers()
                  if (items := self.items(f"out/period-{number}")).get("stall", {}).get("count")]
        self.assertEqual([round(stall["max"] / SECOND, -2) for _, stall in stalls], [1000, 100])
        first, second = (self.load_only(f"out/period-{number}") for number, _ in stalls)
        self.assertNotIn("handle_request|0", second.labels())
        self.assertGreater(second.metadata["start_time"] - first.metadata["start_time"], 0)
        serve = self.items("out")["serve"]
        self.assertEqual(serve["count"], 1)
        self.assertAlmostEqual(serve["total"] / serve["max"], 1, delta=0.001)

    def test_a_scope_that_spans_periods_is_one_call_with_its_whole_duration(self):
        self.start_server("--every", "20ms", "--max-periods", "100000")
        self.await_period()
        self.order("jump", 1000)
        self.order("rounds", 1)  # the recorder sees the jump
        self.await_period()
        # A period may close after the scope has ended, or after the profile has.
        said = self.stop_server()
        self.assertEqual("for the last period" in said, "wrote" in said)
        whole = self.items("out")["serve"]["max"]
        last = next(path for number in reversed(self.numbers())
                    if "serve" in self.items(path := f"out/period-{number}"))
        for path in "out", last:
            serve, = self.summary("--label", "serve", "--by", "argument", path)["items"]
            self.assertEqual((serve["count"], serve["max"]), (1, whole))
            self.assertNotIn("unfinished", serve)
        self.assertEqual(self.summary("--from", "0", "out")["unfinished"], 0)
        self.assertRegex(self.mmprof("tree", "--filter", "*>900000", last).stdout,
                         rf"^ *{whole // 10**6}ms - serve  .*\n +\d+ms - \[earlier\]\n")
        roots = re.findall(r"ms - serve( \(continues\))?  \[at (.*)s\]",
                           self.mmprof("tree", "--filter", "*>900000", "out").stdout)
        self.assertEqual([bool(mark) for mark, _ in roots], [True] * (len(roots) - 1) + [False])
        self.assertEqual(len({start for _, start in roots}), 1)

    def test_only_the_newest_periods_are_kept(self):
        self.start_server("--every", "10ms", "--max-periods", "3")
        for _ in range(3):
            self.await_period()
        self.assertRegex(self.stop_server(), "closed [0-9]+ periods, and kept 3")
        last = self.numbers()[-1]
        self.assertEqual(self.numbers(), [last - 2, last - 1, last])
        self.assertIn("oldest periods were removed", self.mmprof("summarize", "out").stdout)
        self.assertNotIn("oldest", self.mmprof("summarize", f"out/period-{last}/").stderr)
        self.assertIn("lost its oldest periods", self.mmprof(
            "check", "--baseline", "base.json", "--update", "out", status=4).stderr)

    def test_a_scope_that_is_killed_has_lasted_through_the_periods(self):
        self.start_server("--every", "20ms", "--max-periods", "100000")
        self.await_path("out/period-4")
        self.server.terminate()
        self.server.wait()
        serve = self.items("out")["serve"]
        self.assertAlmostEqual(serve["max"] / serve["total"], 1, delta=0.01)

    def test_a_process_that_ends_goes_into_its_period(self):
        script = (f"{LONG_RUNS} rounds 1 5; until set -- out/*.mm_profdata; ! grep -q worker $*; "
                  "do sleep 0.01; done")
        self.mmrec("-o", "out", "--no-probes", "--every", "20ms", "--max-periods", "100000", "--",
                   "sh", "-c", script)
        self.assertEqual(self.counts("out")["round"], 5)

    def test_periods_go_on_past_78_hours(self):
        self.start_server("--every", "20ms", "--max-periods", "100000")
        for _ in range(3):
            self.order("jump", 100 * HOUR)
            self.order("rounds", 7)
            self.await_period()
        self.stop_server()
        self.assertEqual(self.counts("out")["round"], 21)
        self.assertAlmostEqual(self.items("out")["serve"]["total"] / SECOND / HOUR, 300, delta=0.1)
        self.assertEqual(sum(event.text.startswith("round") and not event.unfinished
                             for number in self.numbers()
                             for event in self.load_only(f"out/period-{number}").events), 21)
