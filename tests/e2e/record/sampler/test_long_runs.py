"""Samples under a size budget, in a flight recorder and in periods."""

import signal

from record.sampler.sampling import cost_of, work
from record.sampler.test_sessions import SessionCase

FAST = ("--rate", "4000")


class LongRuns(SessionCase):
    def size(self):
        return sum(path.stat().st_size for path in (self.folder / "out").glob("*.mm_profdata"))

    def start_serving(self, *options):
        process = self.start_sampling(work(), "serves", options=options)
        self.await_cost("[wait read]")
        return process

    def check_total(self, spent, *frames):
        stacks = self.stacks()
        self.assertGreater(cost_of(stacks, *frames) + cost_of(stacks, "[not sampled]"), 0.9 * spent)
        self.assertLess(cost_of(stacks, *frames), 1.1 * spent)
        self.assertEqual(self.gaps(), [])

    def test_a_flight_recorder_keeps_the_newest_samples_and_the_totals_of_all(self):
        process = self.start_serving("--keep-last", "64K", *FAST)
        spent = sum(self.ask(process, "warm up") for _ in range(2))
        later = sum(self.ask(process, "burn") for _ in range(12))
        self.release(process)
        self.check_total(spent, "serve", "warm_up")
        self.check_total(later, "serve", "burn")
        self.assertLess(self.size(), 400 << 10)
        whole, held = self.summary("out"), self.summary("--from", "1ns", "out")
        self.assertGreater(whole["overwritten"], whole["samples"] / 2)
        self.assertEqual(("only_kept_events" in whole, held["only_kept_events"]),
                         (False, True))
        self.assertEqual(cost_of(self.stacks("--from", "1ns"), "warm_up"), 0)
        self.assertGreater(cost_of(self.stacks("--from", "1ns"), "burn"), 0)

    def test_a_snapshot_has_the_newest_samples_and_takes_none_from_the_recording(self):
        process = self.start_serving("--keep-last", "64K", *FAST)
        self.ask(process, "warm up")
        spent = sum(self.ask(process, "burn") for _ in range(10))
        process.send_signal(signal.SIGUSR2)
        self.await_condition((self.folder / "out/snapshot-1").exists)
        spent += self.ask(process, "burn")
        self.release(process)
        self.check_total(spent, "serve", "burn")
        snapshot = self.stacks(path="out/snapshot-1")
        self.assertEqual(cost_of(snapshot, "warm_up"), 0)
        self.assertTrue(0 < cost_of(snapshot, "burn") < spent / 2)

    def test_mmrec_says_that_samples_set_off_no_trigger(self):
        self.sample("true", options=("--keep-last", "64K", "--trigger", "main>1s"))
        self.assertIn("samples set off no trigger", self.remarks)

    def test_the_totals_survive_the_death_of_mmrec(self):
        process = self.start_serving("--keep-last", "64K", *FAST)
        spent = self.ask(process, "warm up")
        for _ in range(10):
            self.ask(process, "burn")
        self.await_condition(lambda: self.mmprof("summarize", "-f", "json", "out",
                                                 status=None).stdout.count('"overwritten"'))
        self.await_cost("[wait read]", least=cost_of(self.stacks("--wall", status=None),
                                                     "[wait read]") + 500e6)
        process.kill()
        process.wait()
        stacks = self.stacks()
        self.assertGreater(cost_of(stacks, "warm_up") + cost_of(stacks, "[not sampled]"),
                           0.9 * spent)

    def test_past_the_budget_samples_are_added_up(self):
        process = self.start_serving("--max-size", "64K", *FAST)
        spent = sum(self.ask(process, "burn") for _ in range(4))
        self.release(process)
        self.check_total(spent, "serve", "burn")
        self.assertGreater(len(self.files()), 1)
        self.assertEqual(self.summary("out")["processes"], 1)

    def test_past_the_budget_processes_that_have_ended_are_added_up(self):
        self.sample("sh", "-c", 'for i in $(seq 150); do "$0" burns 4; done', work(),
                    options=("--max-size", "64K"))
        self.assertLess(len(self.files()), 100)
        self.assertIn("[other processes]", {stack[0] for stack in self.stacks()})
        self.assertGreater(self.summary("out")["total"], 150 * 4e6)
        self.assertEqual(self.gaps(), [])
        for _ in range(2):
            self.sample(work(), "burns", 4)

    def test_each_period_has_its_own_samples_and_the_threads_names(self):
        process = self.start_serving("--every", "200ms", "--max-periods", "1000")
        early = self.ask(process, "warm up")
        count = len(list((self.folder / "out").glob("period-*")))
        self.await_condition((self.folder / f"out/period-{count + 2}").exists)
        late = self.ask(process, "burn")
        self.release(process)
        periods = [self.stacks("--wall", path=path) for path in self.files()]
        self.assertGreater(len(periods), 2)
        self.assertEqual([self.summary("out")[key] for key in ("processes", "threads")], [1, 2])
        self.assertFalse(any(cost_of(each, "warm_up") and cost_of(each, "burn")
                             for each in periods))
        self.assertAlmostEqual(cost_of(self.stacks(), "serve") + cost_of(self.stacks(),
                                                                         "[not sampled]"),
                               early + late, delta=0.3 * (early + late))
