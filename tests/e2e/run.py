"""Runs the named unittest modules, classes or methods, and reports in TAP for meson.

    MMPROF_BUILD=build python3 tests/e2e/run.py recorder.test_macros
"""

import gc
import sys
import unittest


class TapResult(unittest.TestResult):
    """One line for each test method. A method fails if any of its subtests does."""

    def __init__(self):
        super().__init__()
        self.count = 0
        self.reported = (0, 0, 0)

    def report(self, name):
        errors, failures, skipped = self.reported
        problems = self.errors[errors:] + self.failures[failures:]
        skips = self.skipped[skipped:]
        self.reported = (len(self.errors), len(self.failures), len(self.skipped))
        self.count += 1
        directive = f" # SKIP {skips[0][1]}" if skips and not problems else ""
        print(f"{'not ok' if problems else 'ok'} {self.count} - {name}{directive}", flush=True)
        for test, trace in problems:
            print(f"{test}\n{trace}", file=sys.stderr, flush=True)

    def report_fixtures(self):
        """A class or module fixture fails or skips outside any test."""
        if self.reported != (len(self.errors), len(self.failures), len(self.skipped)):
            self.report("fixture")

    def startTest(self, test):
        self.report_fixtures()
        super().startTest(test)

    def stopTest(self, test):
        super().stopTest(test)
        self.report(test.id())


def main():
    # Reading a profile makes up to a million objects that all stay alive.
    gc.set_threshold(200_000)
    result = TapResult()
    unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]).run(result)
    result.report_fixtures()
    print(f"1..{result.count}")
    return 0 if result.count and result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
