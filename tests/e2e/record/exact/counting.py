"""Runs commands under mmrec --counter exact, and reads their profiles."""

import json
import subprocess
import time
import unittest

from harness import BUILD, MMREC
from recording import RecorderCase

GUESTS = BUILD / "tests/e2e/record/exact"
TOOL = BUILD / "counters/translator/mmrec-exact"
CALLS, PLAIN, SCOPED, STEPS = (GUESTS / name for name in ("calls", "plain", "scoped", "steps"))
EXACT = ("--counter", "exact", "-o", "out")


def lengths(recording, label):
    return [event.end - event.start for event in recording.events if event.text == label]


def wait_until(holds):
    deadline = time.monotonic() + 200
    while not holds():
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.05)


@unittest.skipUnless(TOOL.exists(), "this build has no exact counter")
class ExactCase(RecorderCase):
    counting = (MMREC, *EXACT, "--")

    def count(self, *command, options=(), **settings):
        """Runs a command, and returns its profiles in the order in which they started."""
        self.output = self.mmrec(*EXACT, *options, "--", *map(str, command), **settings)
        return self.profiles()

    def count_one(self, *command, **settings):
        recording, = self.count(*command, **settings)
        return recording

    def profiles(self):
        """Where some have scopes or selected functions, only those."""
        every = sorted((self.load(path) for path in self.files() if path.suffix == ".mm_profdata"),
                       key=lambda recording: recording.facts["monotonic_start"])
        return [one for one in every if one.facts["costs"] != "functions"] or every

    def costs(self, folder="out"):
        """What the gate compares: each label's count and self cost, and the total."""
        summary = json.loads(self.mmprof("summarize", "-f", "json", "--intervals", folder).stdout)
        return {"(total)": summary["total"],
                **{item["label"]: (item["count"], item["self"]) for item in summary["items"]}}

    def functions(self, *options):
        """Each row's calls, self and total cost."""
        summary = json.loads(self.mmprof("summarize", "-f", "json", *options, "out").stdout)
        return {item["label"]: (item["count"], item["self"], item["total"])
                for item in summary["items"]}

    def agreed(self, *command, before=(), **settings):
        """What a command prints, both natively and when it is counted."""
        command = [str(word) for word in command]
        native = self.run_command(*before, *command, **settings).stdout
        self.output = self.run_command(*before, *self.counting, *command, **settings)
        self.assertEqual(self.output.stdout, native)
        return native

    def step(self, *arguments):
        """How many steps a debugger takes; see stepper.c."""
        stepped = self.run_command(GUESTS / "stepper", *arguments, status=None)
        if stepped.returncode == 77:
            self.skipTest("ptrace is not allowed here")
        self.assertEqual(stepped.returncode, 0, stepped.stderr)
        return int(stepped.stdout)

    def start_counting(self, *command):
        """Returns once the command has printed a line."""
        process = subprocess.Popen([*self.counting, *command], cwd=self.folder, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.first_line = process.stdout.readline()
        return process
