"""Where the recorder's times come from, and that they are the kernel's."""

import platform
from pathlib import Path

from recording import RecorderCase

CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")


class Clock(RecorderCase):
    def check_against_the_kernel(self, recording):
        """Each instant lies between the program's own readings of CLOCK_MONOTONIC around it."""
        readings = self.printed_numbers()
        self.assertEqual(len(recording.events), 400)
        for event, before, after in zip(recording.events, readings[::2], readings[1::2]):
            time = recording.facts["monotonic_start"] + event.start
            self.assertTrue(before - 1000 <= time <= after + 1000, (before, time, after))

    def test_the_tsc_stays_within_a_microsecond_of_the_monotonic_clock(self):
        if (platform.machine() != "x86_64" or CLOCK_SOURCE.read_text() != "tsc\n"
                or "nonstop_tsc" not in Path("/proc/cpuinfo").read_text()):
            self.skipTest("the kernel does not keep time by an invariant TSC")
        recording = self.record("macros", "clocks")
        self.assertEqual(recording.facts["clock"], "tsc")
        self.check_against_the_kernel(recording)

    def distrusting_the_tsc(self):
        (self.folder / "source").write_text("hpet\n")
        return self.in_mount_namespace(f'mount --bind source {CLOCK_SOURCE}; exec "$@"')

    def test_a_tsc_that_the_kernel_distrusts_is_not_used(self):
        recording = self.record("macros", "clocks", prefix=self.distrusting_the_tsc())
        self.assertEqual(recording.facts["clock"], "clock_gettime")
        self.check_against_the_kernel(recording)

    def test_scopes_nest_without_the_tsc(self):
        recording = self.record("threads", "together", 2, 10000, prefix=self.distrusting_the_tsc())
        self.assertEqual(list(recording.steps().values()), [10000] * 2)
