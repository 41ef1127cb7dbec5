"""Counters, waits, losses, and probed calls on one timeline with a program's own scopes."""

import json
import re
import signal

from harness import MMREC
from record.probes.probing import WITH_MMREC, ProbeCase, build
from recording import outline, without_sanitizers


def family():
    return build("family.c", "-O2")


class Counting(ProbeCase):
    def setUp(self):
        super().setUp()
        if not re.search(r"^page-faults +yes", self.mmrec("--list-counters").stdout, re.M):
            self.skipTest("page-faults cannot be counted here")

    def test_each_thread_is_charged_its_own_page_faults_across_switches(self):
        profile = self.probe_one("--counter", "page-faults", "-f", "p_touch", family(), "touch")
        self.assertEqual(profile.metadata["counter"]["name"], "page-faults")
        costs = [event.end - event.start for event in profile.events
                 if event.thread != profile.metadata["process_id"]]
        self.assertEqual(len(costs), 4)
        for cost in costs:
            self.assertIn(cost, range(200, 204))

    def test_context_switches_are_counted_for_the_thread_that_sleeps(self):
        profile = self.probe_one("--counter", "context-switches", "-f", "p_nap", family(), "nap")
        event, = profile.events
        self.assertGreaterEqual(event.end - event.start, 1)

    @without_sanitizers
    def test_own_scopes_stay_apart_with_a_warning(self):
        profiles = self.probe("--counter", "page-faults", "-f", "p_inner",
                              build("scoped.c", "-O2", *WITH_MMREC), 2)
        self.assertEqual(sorted(("p_inner" in each.labels(), "warning" in each.facts)
                                for each in profiles), [(False, False), (True, True)])


class Waiting(ProbeCase):
    def test_a_sleep_is_a_wait_inside_its_function(self):
        profile = self.probe_one("--off-cpu", "-f", "p_nap", family(), "nap")
        self.assertRegex(outline(profile), r"p_nap\([^)]*\[blocked\]")
        self.assertEqual({event.kind for event in profile.events}, {"Function", "OffCpu"})


class Overhead(ProbeCase):
    def test_the_probes_cost_is_a_row_of_its_own_and_no_function_s(self):
        profile = self.probe_one("-f", "p_*", family(), "work", 5000)
        lengths = sorted(event.end - event.start for event in profile.events)
        self.assertLess(lengths[len(lengths) // 2], profile.overhead / 5000 / 2)
        summary = json.loads(self.mmprof("summarize", "--format", "json", "out").stdout)
        rows = {item["label"]: item for item in summary["items"]}
        self.assertEqual((rows["[mmrec overhead]"]["self"], rows["[mmrec overhead]"]["count"]),
                         (profile.overhead, 0))
        self.assertEqual(rows["p_batch"]["total"], lengths[-1])
        self.assertEqual(rows["p_batch"]["total"],
                         rows["p_batch"]["self"] + rows["p_work"]["self"])

    def test_times_are_right_in_a_time_namespace(self):
        shifted = ("unshare", "--time", "--monotonic", "1000", "--fork")
        if self.run_command(*shifted, "true", status=None).returncode:
            self.skipTest("there are no time namespaces here")
        self.run_command(*shifted, MMREC, "-o", "out", "--sample", "-f", "p_nap", family(), "nap")
        for verb in (("--intervals",), ("--wall",)):
            summary = json.loads(self.mmprof("summarize", "--format", "json", *verb, "out").stdout)
            self.assertTrue(1e6 < summary["total"] < 500e9, summary["total"])
        event, = (event for profile in self.profiles() for event in profile.events)
        self.assertTrue(0 < event.start < event.end < 500e9, event)


class Losing(ProbeCase):
    def test_recorded_and_lost_add_up_with_a_tiny_buffer(self):
        process = self.start(MMREC, "-o", "out", "--buffer-size", "4K", "-f", "p_*", family(),
                             "serve")
        for stop, calls in ((False, 10), (True, 5000), (False, 20000)):
            process.send_signal(signal.SIGSTOP if stop else signal.SIGCONT)
            self.assertEqual(self.ask(process, str(calls)), "done\n")
        errors = process.communicate("")[1]
        profile = self.load_only(lost=None)
        lost = profile.facts["lost"]
        self.assertGreater(lost, 0)
        self.assertEqual(len(profile.events) + lost, 25013)
        self.assertIn(f"{lost} events found the buffer full; raise --buffer-size", errors)
        whole = [event for event in profile.events
                 if event.text == "p_batch" and not event.unfinished]
        self.assertLess(len(whole), 3)

    def test_recorded_and_lost_add_up_on_a_full_disk(self):
        small_disk = self.in_mount_namespace(
            'mkdir disk; mount -t tmpfs -o size=2M none disk; "$@"; cp -r disk/out out')
        done = self.run_command(*small_disk, MMREC, "-o", "disk/out", "--max-size", "none",
                                "-f", "p_work", family(), "work", "60000")
        profile = self.load_only(lost=None)
        self.assertGreater(len(profile.events), 0)
        self.assertEqual(len(profile.events) + profile.facts["lost"], 60000)
        self.assertIn("the disk is nearly full", done.stderr)


@without_sanitizers
class Weaving(ProbeCase):
    ROUND = "round(p_outer(middle(p_inner(innermost|argument))))"

    def test_scopes_and_calls_nest_in_one_profile(self):
        profile = self.probe_one("-f", "p_*", build("scoped.c", "-O2", *WITH_MMREC), 2000)
        self.assertEqual(set(outline(profile).split()), {self.ROUND})
        self.assertEqual((profile.total("level"), self.counts(profile)["round"]), (-10000, 2000))
        self.assertEqual(list(profile.thread_names.values()), ["chief"])

    def test_they_nest_when_the_process_is_killed(self):
        profile = self.probe_one("-f", "p_*", build("scoped.c", "-O2", *WITH_MMREC), 2, "die",
                                 status=-signal.SIGKILL)
        self.assertEqual(outline(profile).split(), [self.ROUND] * 2)
        self.assertIn("not closed", profile.facts["incomplete"])

    def test_a_scope_that_straddles_the_end_of_a_call_is_made_to_nest_and_marked(self):
        profile = self.probe_one("-f", "opener", build("scoped.c", "-O2", *WITH_MMREC), 0,
                                 "straddle")
        self.assertIn(outline(profile), ("opener straddler|1?", "straddler|1?(opener)"))
