"""Counts the test cases in meson's logs, says why any failed or were skipped, and ends with the
totals."""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

RESULT = re.compile(r"^(ok|not ok) \d+(?: - (.*?))?(?: # SKIP ?(.*))?$", re.MULTILINE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--failed", action="append", default=[], metavar="STEP",
                        help="a step that failed, to be counted as a failure")
    parser.add_argument("--skipped", action="append", default=[], metavar="REASON",
                        help="a step that was skipped, to be counted as a skip")
    parser.add_argument("logs", nargs="*", type=Path)
    arguments = parser.parse_args()

    passed = 0
    failures: list[str] = arguments.failed
    seconds: Counter[str] = Counter()
    causes: list[str] = []
    skips: Counter[str] = Counter(arguments.skipped)
    for log in arguments.logs:
        for program in map(json.loads, log.read_text().splitlines()):
            seconds[program["name"]] += round(program["duration"])
            known_failures = len(failures)
            for case in RESULT.finditer(program["stdout"]):
                if case[3] is not None:
                    skips[case[3]] += 1
                elif case[1] == "ok":
                    passed += 1
                else:
                    failures.append(case[2])
            # A crash or a time-out reports no case.
            if program["result"] not in ("OK", "SKIP") and len(failures) == known_failures:
                failures.append(f"{program['name']}: {program['result']}")
            if len(failures) > known_failures:
                causes.append(f"{log}: {program['name']}\n{program.get('stderr', '')[-1200:]}")

    print("slowest:", ", ".join(f"{name} {time} s" for name, time in seconds.most_common(3)))
    for reason, count in sorted(skips.items()):
        print(f"skipped {count}: {reason}")
    for cause in causes:
        print(cause)
    for failure in failures:
        print(f"failed: {failure}")
    print(f"{passed} passed, {len(failures)} failed, {sum(skips.values())} skipped")
    return 0 if passed and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
