"""Real instruction counts through read(), in a guest whose emulated PMU counts exactly."""

import os
import re
import shutil
import unittest
from pathlib import Path

from harness import Case
from recording import Recording

BUILDS = os.environ.get("MMPROF_CROSS_BUILDS")


@unittest.skipUnless(BUILDS, "other machines are tested by ./dev test-machines")
class Guest(Case):
    def test_a_loop_counts_its_instructions_and_a_constant_on_every_thread(self):
        build = Path(BUILDS, "build-aarch64")
        shutil.copy(build / "tests/machines/init", self.folder)
        (self.folder / "proc").mkdir()
        (self.folder / "out").mkdir()
        (self.folder / "out").chmod(0o777)
        self.run_command("cpio", "-o", "-H", "newc", "-R", "0:0", "-F", "initramfs",
                         input="init\nproc\nout\n")
        console = self.run_command(
            "qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a57", "-m", "256", "-smp", "1",
            "-nic", "none", "-nographic", "-no-reboot", "-icount", "shift=0",
            "-kernel", build / "kernel", "-initrd", "initramfs",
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
