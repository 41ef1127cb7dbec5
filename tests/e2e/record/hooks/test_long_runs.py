"""Hooked calls in each way of bounding a recording, and the hooks' own cost."""

import signal
import time

from record.hooks.hooking import HookCase, build
from recording import outline


class LongRuns(HookCase):
    def setUp(self):
        super().setUp()
        self.server = build("server.c", "-O2", compiler="gcc")

    def items(self, folder="out"):
        return {item["label"]: item for item in self.summary(folder)["items"]}

    def test_the_hooks_cost_is_a_row_of_its_own(self):
        for options in [], ["--max-size", "64K"], ["--keep-last", "64K"]:
            facts = self.hook(*options, self.server).facts
            items, summary = self.items(), self.summary("out")
            self.assertEqual(items["tiny"]["count"], 100001)
            costs = [(facts[f"{mode}hook_inside"] + facts[f"{mode}hook_outside"]) / 1000
                     for mode in ("", "summed_")]
            self.assertGreater(min(costs), 1)
            self.assertGreater(items["[mmrec overhead]"]["self"], 0)
            self.assertLessEqual(items["[mmrec overhead]"]["self"], 100004 * max(costs))
            self.assertEqual(sum(item["self"] for item in items.values()) + summary["gaps"],
                             summary["total"])

    def test_a_trigger_goes_by_a_functions_name(self):
        self.hook_all("--keep-last", "64K", "--trigger", "handle_*>1ns", "--trigger", "tiny>1h",
                      self.server)
        self.assertIn("handle_request(tiny)", outline(self.load_only("out/snapshot-1")))
        self.assertFalse((self.folder / "out/snapshot-2").exists())

    def test_snapshots_and_periods_have_names(self):
        process = self.start_lingering("--keep-last", "64K", "--every", "20ms", "--max-periods",
                                       "100000", self.server)
        process.send_signal(signal.SIGUSR2)
        while not all((self.folder / "out" / name).exists() for name in ("snapshot-1", "period-2")):
            self.assertIsNone(process.poll())
            time.sleep(0.005)
        process.communicate()
        self.assertEqual(self.items("out/snapshot-1")["handle_request"]["unfinished"], 1)
        self.assertEqual({label: item["count"] for label, item in self.items().items()},
                         {"main": 1, "handle_request": 1, "tiny": 100001, "[mmrec overhead]": 0})
        last, = (item for period in (self.folder / "out").glob("period-*")
                 if (item := self.items(period).get("main")) and item["count"])
        self.assertAlmostEqual(last["max"] / self.items()["main"]["max"], 1)
