"""Probes under the size budget, in a flight recorder and in periods."""

import signal
import subprocess

from harness import MMREC
from record.probes.probing import WITH_MMREC, ProbeCase, build
from recording import without_sanitizers
from recorder.long_runs import LongRunCase

OVERHEAD = "[mmrec overhead]"
PROBES = ("-f", "p_*", "--instant", "p_mark", "--argument", "p_request=arg1:int")
RING = ("--keep-last", "64K")
BUDGET = ("--max-size", "100K")


def server():
    return build("server.c", "-O1")


class ServerCase(LongRunCase, ProbeCase):
    def serve(self, orders, *options, probes=PROBES):
        self.done = self.mmrec("-o", "out", *options, *probes, "--", server(), input=orders)

    def start_probed(self, *options):
        self.server = self.start(MMREC, "-o", "out", *options, *PROBES, "--", server())

    def pause(self):
        with self.assertRaises(subprocess.TimeoutExpired):
            self.server.wait(0.02)

    def stacks(self, path="out"):
        lines = self.mmprof("export", "-f", "folded", path).stdout.splitlines()
        return {line.rpartition(" ")[0].partition(";")[2] for line in lines}

    def texts(self, path):
        return [event.text for event in self.load(*self.files(path)).events]

    def assert_totals(self, requests, **more):
        self.assertEqual(self.counts("out"), {"p_serve": 1, "p_request": requests,
                                              "p_leaf": 2 * requests, OVERHEAD: 0, **more})
        self.assertEqual(sum(info["lost"] for info in self.infos()), 0)
        self.assertEqual([(row["label"], row["count"]) for row in self.summary("out")["instants"]],
                         [("p_mark", requests)])
        self.assert_costs_add_up("out")
        # The overhead is in no call, and the time of each call is that of the ones in it.
        items = self.items("out")
        self.assertEqual(items["p_serve"]["total"], items["p_serve"]["max"])
        inside = sum(items[label]["total"] for label in items.keys() & {"p_leaf", "p_stall"})
        self.assertEqual(items["p_request"]["total"] - items["p_request"]["self"], inside)
        self.assertIn(OVERHEAD, self.stacks())


class Budget(ServerCase):
    def test_calls_add_up_past_the_budget_and_slow_ones_are_kept(self):
        self.serve("requests 3000 threads 2 slow 200 recurse 1500", *BUDGET)
        self.assert_totals(3021, p_stall=1, p_recurse=1500)
        self.assertLess(self.size(), 300_000)
        self.assertIn("added up past --max-size", self.done.stderr)
        self.assertLessEqual({"p_request|0", "p_request|3020"}, set(self.texts("out")))
        self.assertIn("p_serve;p_request;p_stall", self.stacks())
        items = self.items("out")
        self.assertEqual(items["p_recurse"]["total"], items["p_recurse"]["max"])
        self.assertIn("worker", self.mmprof("summarize", "--by", "thread", "out").stdout)

    @without_sanitizers
    def test_scopes_that_were_added_up_stay_in_their_own_profile(self):
        program = build("scoped.c", "-O2", *WITH_MMREC)
        for options in (("--max-size", "1K"), RING):
            profiles = self.probe(*options, "-f", "p_*", program, 2)
            self.assertEqual(len(profiles), 2)
            self.assertIn("scopes are in another profile", self.mmprof("summarize", "out").stderr)


class FlightRecorder(ServerCase):
    def test_the_newest_events_are_held_beside_the_totals(self):
        self.serve("requests 3020", *RING)
        self.assert_totals(3020)
        info, = self.infos()
        texts = self.texts("out")
        self.assertEqual(len(texts) - texts.count(OVERHEAD) + info["overwritten"], 4 * 3020 + 1)
        self.assertIn("p_request|3019", texts)
        self.assertNotIn("p_request|100", texts)
        self.assertLess(self.size(), 200_000)

    def test_a_trigger_saves_the_slow_request_however_much_follows(self):
        self.serve("requests 1000 slow 60 requests 3000", *RING, "--trigger", "p_stall>50ms")
        self.assertEqual(self.subfolders(), ["snapshot-1"])
        self.assertLessEqual({"p_request|999", "p_stall"}, set(self.texts("out/snapshot-1")))
        self.assertRegex(self.mmprof("tree", "out/snapshot-1").stdout,
                         r"p_request @ 1000 .*\n.* p_stall")
        self.assert_totals(4001, p_stall=1)

    def test_sigusr2_saves_the_calls_that_are_open(self):
        self.start_probed(*RING)
        self.ask(self.server, "requests 5")
        self.server.send_signal(signal.SIGUSR2)
        self.await_path("out/snapshot-1")
        events = self.load(*self.files("out/snapshot-1")).events
        self.assertEqual([event.text for event in events if "request" in event.text],
                         [f"p_request|{number}" for number in range(5)])
        self.assertEqual((events[-1].text, events[-1].kind, events[-1].unfinished),
                         ("p_serve", "Function", True))
        self.stop_server()

    def test_return_values_are_arguments_and_labels(self):
        self.serve("requests 3000", *RING, probes=(
            "-f", "p_leaf", "--label", "p_request=return:int", "--argument", "p_request=arg1:int",
            "--label", "main=return:int"))
        # Too many calls are inside main to wait for its value.
        self.assertEqual(self.counts("out"),
                         {"main": 1, "0": 1000, "1": 1000, "2": 1000, "p_leaf": 6000, OVERHEAD: 0})
        self.assertLessEqual({"main;0;p_leaf", "main;1;p_leaf", "main;2;p_leaf"}, self.stacks())
        self.assertIn("2|2999", self.texts("out"))
        self.serve("requests 3000", *RING, probes=("--argument", "p_request=return:int"))
        self.assertIn("p_request|2", self.texts("out"))

    def test_waits_and_counters_add_up(self):
        self.serve("requests 1000 slow 20", *RING, "--off-cpu")
        self.assertIn("p_serve;p_request;p_stall;[blocked]", self.stacks())
        self.assert_costs_add_up("out")
        self.serve("requests 1000", *RING, "--counter", "task-clock")
        self.assertEqual(self.counts("out")["p_leaf"], 2000)

    def test_the_totals_survive_the_death_of_mmrec(self):
        for options in (RING, BUDGET):
            self.start_probed(*options)
            self.ask(self.server, "requests 2000")
            while self.counts_so_far().get("p_request") != 2000:
                self.pause()
            self.server.kill()
            self.server.communicate()
            items = self.items("out")
            self.assertEqual((items["p_leaf"]["count"], items["p_serve"]["unfinished"]), (4000, 1))
            self.assertGreater(items[OVERHEAD]["self"], 0)
            self.assertTrue(self.summary("out")["incomplete"])

    def counts_so_far(self):
        done = self.mmprof("summarize", "out", status=None)
        return {} if done.returncode or "2,000" not in done.stdout else self.counts("out")


class Periods(ServerCase):
    def test_periods_add_up_to_the_run_and_each_has_its_overhead(self):
        self.start_probed("--every", "100ms", "--max-periods", "1000")
        for _ in range(2):
            self.ask(self.server, "requests 1000")
            self.await_path(f"out/period-{len(self.subfolders()) + 2}")
        self.ask(self.server, "slow 250")
        self.stop_server()
        periods = [self.items(f"out/{name}") for name in self.subfolders()]
        self.assertGreater(sum("p_request" in items for items in periods), 1)
        for items in periods:
            if items.get("p_request", {}).get("count", 0) > 1:
                self.assertGreater(items[OVERHEAD]["self"], 0)
        items = self.items("out")
        self.assertEqual((items["p_request"]["count"], items["p_serve"]["count"]), (2001, 1))
        for label in ("p_serve", "p_stall"):
            self.assertAlmostEqual(items[label]["total"], items[label]["max"], delta=20e6)

    def test_a_process_that_ends_is_in_the_period_of_its_end(self):
        self.server = self.start(MMREC, "-o", "out", "--every", "100ms", "--max-periods", "1000",
                                 "-f", "p_request", "sh", "-c",
                                 f"echo requests 7 | {server()}; read line")
        while not any(self.folder.glob("out/period-*/*")) or any(self.folder.glob("out/server*")):
            self.pause()
        self.ask(self.server)
        self.stop_server()
        self.assertEqual(self.counts("out")["p_request"], 7)


class Phases(LongRunCase, ProbeCase):
    def test_the_probes_that_samples_choose_are_bounded_too(self):
        program = build("phases.c", "-O0", "-fcf-protection=none")
        for options in ((*RING, "--trigger", "p_phase>20ms"), ("--every", "200ms"),
                        ("--max-size", "1K")):
            with self.subTest(options):
                self.mmrec("-o", "out", *options, "--", program, "phases")
                items = self.items("--intervals", "out")
                self.assertGreaterEqual(items["p_phase"]["count"], 5)
                self.assertEqual(items["main"]["count"], 1)
                self.assertGreaterEqual(items["main"]["total"], items["p_outer"]["total"])
                self.assertLess(items["p_outer"]["self"], items["p_outer"]["total"])
                self.assert_costs_add_up("--intervals", "out")
                if "--trigger" in options:
                    self.assertIn("p_phase", self.items("--intervals", "out/snapshot-1"))
