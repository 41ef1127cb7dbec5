"""A thread that prctl(PR_SET_TSC) forbids the TSC runs on, with the kernel's times."""

import platform
import shutil
import unittest

from harness import SOURCE
from record.hooks.hooking import HookCase
from record.probes.probing import WITH_MMREC, build, static_mmrec
from recording import RecorderCase, without_sanitizers

PROGRAM = str(SOURCE / "tests/e2e/programs/tsc_ban.c")
SCENARIOS = ["before_events", "between_events", "inside_scope", "in_threads", "in_child",
             "by_library"]
HOOKED = ("-finstrument-functions", "-finstrument-functions-exclude-file-list=scenario.h")
LIBRARY = """#include <sys/prctl.h>
void ban_in_library(void) { prctl(PR_SET_TSC, PR_TSC_SIGSEGV); }
"""

on_x86_64 = unittest.skipUnless(platform.machine() == "x86_64", "the program is for x86-64")


class Checks:
    def program(self, *flags):
        (self.folder / "ban.c").write_text(LIBRARY)
        library = build(str(self.folder / "ban.c"), "-shared", "-fPIC")
        return build(PROGRAM, "-O2", *flags, "-Wl,--no-as-needed", library)

    def check_times(self, events_per_call=1):
        """Each call lies between the program's own readings around it."""
        recordings = [self.load(path) for path in self.files() if path.suffix == ".mm_profdata"]
        recording = max(recordings, key=lambda recording: len(recording.events))
        self.assertEqual([recording.facts[fact] for fact in ("clock", "lost", "complete")],
                         ["system_call", 0, True])
        origin = recording.facts["monotonic_start"]
        calls = sorted((origin + event.start, origin + event.end) for event in recording.events
                       if event.text == "timed")[::events_per_call]
        readings = self.printed_numbers()
        self.assertEqual(2 * len(calls), len(readings))
        self.assertGreaterEqual(len(calls), 3000)
        for (start, end), before, after in zip(calls, readings[::2], readings[1::2]):
            self.assertTrue(before - 1000 <= start <= end <= after + 1000,
                            (before, start, end, after))


@without_sanitizers
@on_x86_64
class Macros(Checks, RecorderCase):
    def run_alone(self, *command, **env):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.output = self.run_command(*command, env={"MMREC_OUTPUT": "out", **env})

    def test_either_library(self):
        for linking in WITH_MMREC, static_mmrec():
            program = self.program(*linking)
            for scenario in SCENARIOS:
                with self.subTest(scenario, linking=linking):
                    self.run_alone(program, scenario)
                    self.check_times()

    def test_under_mmrec_and_with_live_trees(self):
        program = self.program(*WITH_MMREC)
        self.output = self.mmrec("-o", "out", "--no-probes", program, "in_threads")
        self.check_times()
        self.assertIn("system_call", self.mmprof("info", "out").stdout)
        self.output = self.run_command(program, "in_threads", env={"MMREC_TREE": "*"})
        self.assertEqual(len(self.printed_numbers()), 2 * 12000)

    def test_a_static_program_that_starts_with_the_ban(self):
        program = build(PROGRAM, "-O2", "-static", *static_mmrec())
        for scenario in "across_exec", "inside_scope":
            self.run_alone(program, scenario)
            self.check_times()

    def test_a_program_with_no_ban_keeps_its_clock(self):
        self.run_alone(self.program(*WITH_MMREC), "never")
        self.assertIn(self.load_only().facts["clock"], ["tsc", "clock_gettime"])


@without_sanitizers
@on_x86_64
class Hooks(Checks, HookCase):
    def test_alone(self):
        program = self.program(*HOOKED, "-DMMREC_DISABLE", f"-I{SOURCE}/recorder")
        for scenario in SCENARIOS:
            with self.subTest(scenario):
                self.output = self.mmrec("-o", "out", program, scenario)
                self.check_times()

    def test_beside_either_library(self):
        for linking in WITH_MMREC, static_mmrec():
            with self.subTest(linking):
                self.output = self.mmrec("-o", "out", self.program(*HOOKED, *linking),
                                         "inside_scope")
                self.check_times(events_per_call=2)
