"""Real instruction counts through read(), in a guest whose emulated PMU counts exactly."""

import os
import re
import unittest
from pathlib import Path

from harness import Case
from recording import Recording

GUEST = os.environ.get("MMPROF_ARM64_GUEST")


@unittest.skipUnless(GUEST, "the arm64 guest is run by ./dev test-arm64")
class Guest(Case):
    def test_a_loop_counts_its_instructions_and_a_constant_on_every_thread(self):
        console = self.run_command(
            "qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a57", "-m", "256", "-smp", "1",
            "-nic", "none", "-nographic", "-no-reboot", "-icount", "shift=0",
            "-kernel", Path(GUEST, "kernel"), "-initrd", Path(GUEST, "initramfs"),
            "-append", "console=ttyAMA0 quiet panic=-1").stdout
        recordings = [Recording(bytes.fromhex(digits))
                      for digits in re.findall(r"profile (\w+)", console)]
        self.assertEqual([len(each.threads) for each in recordings], [8, 1], console[:999])
        constants = set()
        for recording in recordings:
            self.assertEqual(recording.metadata["counter"],
                             {"name": "instructions:u", "units": [["instructions", 1]]})
            self.assertEqual((recording.facts["clock"], recording.facts.get("invalid")),
                             ("read", None))
            constants |= {event.end - event.start - int(event.text[5:])
                          for event in recording.events}
        self.assertEqual(len(constants), 1, constants)
        self.assertIn(constants.pop(), range(1000))
