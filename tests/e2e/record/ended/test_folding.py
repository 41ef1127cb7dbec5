"""However many processes end, the recording stays within its bound and loses no figure."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

from harness import MMREC
from record.hooks.hooking import HookCase
from record.probes.probing import WITH_MMREC, ProbeCase, build
from recorder.long_runs import LongRunCase, large
from recording import without_sanitizers

SOURCE = str(Path(__file__).parent / "forks.c")
PROCESSES = 200
BUDGET = ("--max-size", "200K")
RING = (*BUDGET, "--keep-last", "64K")
BOUND = (200 + 512 + 200) << 10
EXACT = ("count", "self", "total", "min", "max", "mean", "unfinished")


def with_scopes():
    return build(SOURCE, *WITH_MMREC)


def without_scopes(*flags):
    return build(SOURCE, WITH_MMREC[0], "-DWITHOUT_SCOPES", *flags)


class FoldingCase(LongRunCase):
    def prepare(self):
        for name in "out", "out.old", "copies":
            shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / "copies").mkdir()

    def record(self, options, program, *arguments):
        self.prepare()
        done = self.mmrec("-o", "out", *options, "--", program, str(PROCESSES), *arguments)
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        self.assertLess(self.size(), BOUND)

    def figures(self, folder):
        summary = self.summary(folder)
        return ({item["label"]: [item.get(key) for key in EXACT] for item in summary["items"]},
                [summary[key] for key in ("total", "gaps", "lost", "incomplete", "processes",
                                          "threads", "instants", "values", "counts")],
                sorted(self.mmprof("export", "-f", "folded", folder).stdout.splitlines()))

    def assert_as_the_copies(self):
        """The profiles that mmrec has removed live on under their other names."""
        for path in self.files():
            if "processes" not in self.load(path).facts:
                if not (self.folder / "copies" / path.name).exists():
                    os.link(path, self.folder / "copies" / path.name)
        self.assertLess(len(self.files()), len(self.files("copies")))
        for folded, whole in zip(self.figures("out"), self.figures("copies")):
            self.assertEqual(folded, whole)


@without_sanitizers
class Scopes(FoldingCase):
    def test_past_the_budget_every_figure_stays(self):
        self.record(BUDGET, with_scopes())
        self.assert_as_the_copies()
        folded, whole = (self.items(folder)["request"] for folder in ("out", "copies"))
        self.assertEqual(folded["count"], PROCESSES)
        for key in "p50", "p90", "p99":
            self.assertAlmostEqual(folded[key] / whole[key], 1, delta=1 / 64)
        self.assertEqual(self.counts("--thread", "worker", "out"), {"descend": PROCESSES // 5})
        self.assertIn("request @ 77 ", self.mmprof("tree", "out").stdout)
        self.mmprof("check", "--baseline", "base.json", "--update", "out")
        self.mmprof("check", "--baseline", "base.json", "out")

    @large
    def test_a_thousand_processes_take_no_more_room(self):
        self.mmrec("-o", "out", *BUDGET, "--", with_scopes(), "1000")
        self.assertLess(self.size(), BOUND)
        self.assertEqual((self.counts("out")["request"], self.summary("out")["lost"]), (1000, 0))

    def test_a_flight_recorder_keeps_the_newest_processes_whole(self):
        self.record(RING, with_scopes())
        self.assert_as_the_copies()
        requests = self.counts("--by", "argument", "--label", "request", "out")
        self.assertIn(str(PROCESSES - 1), " ".join(requests))
        held, emitted = (sum(info[key] for info in self.infos(folder)
                             for key in info.keys() & {"events", "overwritten"})
                         for folder in ("out", "copies"))
        self.assertGreater(held, PROCESSES)
        # Each process has an event for the total of its counts, which is no event of its ring.
        self.assertAlmostEqual(held, emitted, delta=PROCESSES)

    def test_processes_that_close_no_profile_leave_no_side_files(self):
        for options in BUDGET, RING:
            self.record(options, with_scopes(), "_exit")
            self.assert_as_the_copies()
            self.assertEqual(self.items("out")["request"]["unfinished"], PROCESSES)

    def test_each_period_is_bounded(self):
        self.mmrec("-o", "out", "--every", "500ms", "--max-periods", "2000", "--", with_scopes(),
                   str(PROCESSES))
        self.assertEqual(self.counts("out")["request"], PROCESSES)
        for name in self.subfolders():
            self.assertLess(self.size(f"out/{name}"), BOUND)

    def test_the_oldest_periods_go_when_the_budget_is_spent(self):
        self.mmrec("-o", "out", "--every", "20ms", "--max-periods", "2000", "--max-size", "1M",
                   "--", with_scopes(), str(PROCESSES))
        self.assertNotIn("period-1", self.subfolders())
        self.assertLess(sum(self.size(f"out/{name}") for name in self.subfolders()), 1 << 20)

    def test_later_runs_replace_the_totals(self):
        for _ in range(3):
            self.mmrec("-o", "out", *BUDGET, "--", with_scopes(), "100")
            self.assertLess(len(self.files()), 100)

    def test_a_killed_mmrec_neither_loses_nor_doubles_a_process(self):
        for _ in range(3):
            self.prepare()
            mmrec = subprocess.Popen([MMREC, "-o", "out", *BUDGET, "--", with_scopes(), "100000"],
                                     cwd=self.folder, stdout=subprocess.PIPE, text=True,
                                     start_new_session=True)
            draft = self.folder / "out/.mmrec-draft-intervals"
            while not (draft / "replaced-profiles").exists():
                self.assertIsNone(mmrec.poll())
            mmrec.kill()
            os.killpg(mmrec.pid, signal.SIGTERM)
            served = int(mmrec.communicate()[0])
            self.assertEqual(self.counts("out")["request"], served)
            self.mmrec("-o", "out", "--", with_scopes(), "1")

    def test_readers_change_over_when_the_totals_leave_their_draft_folder(self):
        self.mmrec("-o", "out", "--", with_scopes(), "2")
        old, new = sorted(path for path in self.files() if self.load(path).events)
        draft = self.folder / "out/.mmrec-draft-intervals"
        draft.mkdir()
        new.rename(draft / new.name)
        (draft / "replaced-profiles").write_text(f"{new.name}\0{old.name}\0")
        before = self.counts("out")
        (draft / new.name).rename(new)
        self.assertEqual((before["request"], self.counts("out")["request"]), (1, 1))
        self.assertNotEqual(before, self.counts("out"))


class Hooks(FoldingCase, HookCase):
    def test_the_totals_have_names_and_the_hooks_cost(self):
        for options in BUDGET, RING:
            self.record(options, without_scopes("-finstrument-functions"))
            self.assert_as_the_copies()
            self.assertEqual(self.counts("out")["p_request"], PROCESSES)


class Probes(FoldingCase, ProbeCase):
    def test_probed_processes_add_up(self):
        for options in BUDGET, RING:
            self.mmrec("-o", "out", *options, "-f", "p_*", "--", without_scopes(), "100")
            self.assertLess(self.size(), BOUND)
            self.assertEqual(self.counts("out"),
                             {"p_request": 100, "p_descend": 250 + 20, "[mmrec overhead]": 0})
            self.assert_costs_add_up("out")
