"""perf events as the counter: software ones everywhere, and instructions where there is a PMU."""

import shutil

from harness import MMREC
from recording import PROGRAMS, RecorderCase, as_root, without_sanitizers


def costs(events):
    return {event.text: event.end - event.start for event in events if event.end is not None}


class CounterCase(RecorderCase):
    def obstacle(self, counter):
        for line in self.mmrec("--list-counters").stdout.splitlines():
            name, _, verdict = line.partition(" ")
            if name == counter:
                return None if verdict.strip().startswith("yes") else verdict.strip()
        raise AssertionError(f"{counter} is not listed")

    def require(self, counter):
        if self.obstacle(counter):
            self.skipTest(f"{counter}: {self.obstacle(counter)}")
        return {"MMREC_COUNTER": counter}

    def check_touches(self, recording, threads):
        self.assertEqual(len(recording.threads), threads)
        self.assertNotIn("invalid", recording.facts)
        for events in recording.threads.values():
            self.assertEqual([costs(events)[f"touch|{pages}"] for pages in (100, 1000)],
                             [100, 1000])


class SoftwareEvents(CounterCase):
    @without_sanitizers
    def test_each_thread_counts_its_own_and_closes_its_counter(self):
        recording = self.record("counters", "faults", env=self.require("page-faults"))
        self.check_touches(recording, 9)
        self.assertEqual(recording.metadata["counter"],
                         {"name": "page-faults", "units": [["events", 1]]})

    @without_sanitizers
    def test_a_forked_child_counts_its_own(self):
        self.run_program("counters", "forks", env=self.require("page-faults"))
        self.assertEqual(len(self.files()), 2)
        for path in self.files():
            self.check_touches(self.load(path), 1)

    @as_root
    @without_sanitizers
    def test_no_privilege_is_needed(self):
        if int(open("/proc/sys/kernel/perf_event_paranoid").read()) > 2:
            self.skipTest("kernel.perf_event_paranoid is above 2")
        self.folder.chmod(0o777)
        shutil.copy(PROGRAMS / "counters", self.folder)
        shutil.copy(PROGRAMS / "../../../recorder/libmmrec.so.0", self.folder)
        env = {"LD_LIBRARY_PATH": ".", **self.require("page-faults")}
        self.check_touches(self.record(self.folder / "counters", "faults", env=env, user=65534), 9)

    @without_sanitizers
    def test_changing_pages_is_not_counted(self):
        recording = self.record("counters", "many_events", env=self.require("page-faults"))
        self.assertLess(costs(recording.events)["quiet"], 5)

    def test_a_scope_open_at_exit_has_its_count(self):
        recording = self.record("counters", "exits", env=self.require("page-faults"))
        self.assertGreaterEqual(costs(recording.events)["open"], 500)

    def test_task_clock_leaves_out_sleep(self):
        self.require("task-clock")
        self.mmrec("--counter", "Task-Clock", "--no-probes", PROGRAMS / "counters", "sleeps")
        summary = self.summary()
        self.assertEqual((summary["counter"], summary["unit"]), ("task-clock", "ns"))
        self.assertTrue(0 < summary["items"][0]["self"] < 400_000_000)

    def check_invalid(self, scenario, cause):
        self.assertIn(cause, self.record("counters", scenario,
                                         env=self.require("page-faults")).facts["invalid"])
        self.assertRegex(self.mmprof("summarize", "out").stderr, f"invalid.*{cause}")

    def test_a_stolen_descriptor_is_left_alone_and_the_profile_is_invalid(self):
        self.check_invalid("steals_the_descriptor", "closed the descriptor")

    @without_sanitizers
    def test_a_thread_without_a_counter_makes_the_profile_invalid(self):
        self.check_invalid("has_no_descriptor_left", "could not open its counter")

    @without_sanitizers
    def test_counters_leave_the_host_its_standard_streams_and_some_descriptors(self):
        self.check_invalid("crowds", "could not open its counter")


class Refusals(CounterCase):
    def test_each_cause_is_named_with_its_fix_and_nothing_is_recorded(self):
        for rule, cause in [("perf_permission", "perf_event_open is not permitted"),
                            ("perf_events", "no hardware counters; use --counter exact"),
                            ("perf_call", "has no perf_event_open; use --counter exact")]:
            with self.subTest(rule):
                done = self.run_program("macros", "side_effects", prefix=self.refusing(rule),
                                        env={"MMREC_COUNTER": "instructions:u"})
                self.assertRegex(done.stderr, r"\Ammrec: not recording: cannot count instructions")
                self.assertIn(cause, done.stderr)
                self.assertEqual((done.stdout, self.files()), ("0 0\n", []))

    def test_mmrec_does_not_run_the_command_without_its_counter(self):
        done = self.run_command(*self.refusing("perf_events"), MMREC, "--counter", "instructions:u",
                                "touch", "ran", status=125)
        self.assertEqual(done.stderr, "mmrec: cannot count instructions:u: this machine exposes no "
                                      "hardware counters; use --counter exact\n")
        self.assertEqual(self.files("."), [])

    def test_the_advice_depends_on_the_sysctl(self):
        for paranoia, counter, advice in (
                (2, "page-faults", "container or sandbox; give it CAP_PERFMON, or use"),
                (2, "context-switches", "paranoid=1`, or get CAP_PERFMON\n"),
                (3, "page-faults", "paranoid=2`, or use --counter exact\n"),
                (3, "context-switches", "paranoid=1`\n")):
            self.require("page-faults")
            (self.folder / "level").write_text(f"{paranoia}\n")
            prefix = self.in_mount_namespace(
                'mount --bind level /proc/sys/kernel/perf_event_paranoid; exec "$@"')
            done = self.run_command(*prefix, *self.refusing("perf_permission"), MMREC, "--counter",
                                    counter, "true", status=125)
            self.assertIn(advice, done.stderr)

    def test_the_list_says_why_not(self):
        listing = self.run_command(*self.refusing("perf_permission"), MMREC, "--list-counters")
        self.assertRegex(listing.stdout, r"(?m)^wall-time +yes$")
        self.assertRegex(listing.stdout, r"(?m)^instructions:u +no: .*not permitted")


class Hardware(CounterCase):
    @without_sanitizers
    def test_instructions_of_a_loop_on_every_thread(self):
        self.require("instructions:u")
        for counter in ("instructions:u", "instructions-minus-irqs:u",
                        "instructions-minus-r0420:u"):
            if self.obstacle(counter):
                continue
            with self.subTest(counter):
                self.run_program("counters", "loops", 8, env={"MMREC_COUNTER": counter})
                recording = self.load_only()
                shutil.rmtree(self.folder / "out")
                if "invalid" in recording.facts:
                    self.skipTest(recording.facts["invalid"])
                self.assertEqual(len(recording.threads), 8)
                for event in recording.events:
                    self.assertIn(event.end - event.start - int(event.text[5:]), range(2000))
