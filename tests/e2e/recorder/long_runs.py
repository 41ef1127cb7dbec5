"""What the tests of bounded recordings share."""

import json
import os
import subprocess
import unittest

from harness import MMREC, SANITIZE
from recording import PROGRAMS, RecorderCase

LONG_RUNS = PROGRAMS / "long_runs"
SECOND = 10**9
HOUR = 3600
is_large = bool(os.environ.get("MMPROF_LARGE_TESTS")) and SANITIZE == "none"
large = unittest.skipUnless(is_large, "needs MMPROF_LARGE_TESTS, and is too slow under a sanitizer")


def recursions(rounds):
    """How many "recurse" scopes that many rounds have."""
    return sum(number % 3 + 1 for number in range(rounds))


class LongRunCase(RecorderCase):
    def record_long(self, options, *arguments, **more):
        return self.mmrec("-o", "out", *options, "--", LONG_RUNS, *map(str, arguments), **more)

    def items(self, *arguments):
        return {item["label"]: item for item in self.summary(*arguments)["items"]}

    def counts(self, *arguments):
        return {label: item["count"] for label, item in self.items(*arguments).items()}

    def infos(self, path="out"):
        return json.loads(self.mmprof("info", "--format", "json", path).stdout)["profiles"]

    def size(self, folder="out"):
        return sum(path.stat().st_size for path in (self.folder / folder).glob("*.mm_profdata"))

    def subfolders(self, folder="out"):
        return sorted(path.name for path in (self.folder / folder).iterdir() if path.is_dir())

    def assert_costs_add_up(self, *arguments):
        """In the summary and in the folded stacks, self costs and gaps make the total."""
        summary = self.summary(*arguments)
        self.assertEqual(sum(item["self"] for item in summary["items"]) + summary["gaps"],
                         summary["total"])
        folded = self.mmprof("export", "-f", "folded", *arguments).stdout.splitlines()
        self.assertEqual(sum(int(line.rpartition(" ")[2]) for line in folded), summary["total"])

    def start_server(self, *options, env=None):
        """Starts the scenario that obeys self.order(), under mmrec if there are options."""
        prefix = [MMREC, "-o", "out", *options, "--"] if options else []
        self.server = self.start_program("long_runs", "obey", prefix=prefix, env=env, text=True,
                                         stderr=subprocess.PIPE)

    def order(self, verb, operand=0):
        print(verb, operand, file=self.server.stdin, flush=True)
        return int(self.server.stdout.readline())

    def stop_server(self):
        """Returns what it said."""
        messages = self.server.communicate()[1]
        self.assertEqual(self.server.returncode, 0, messages)
        return messages

    def await_path(self, path):
        while not (self.folder / path).exists():
            with self.assertRaises(subprocess.TimeoutExpired):
                self.server.wait(0.005)
