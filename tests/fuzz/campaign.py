"""Runs the fuzzer on each kind of input. As a module of tests it does so briefly, with a fixed seed
and number of runs; as a program, for as long as it is told."""

import argparse
import re
import sys
import unittest

import seeds
from harness import BUILD
from profiles import ReaderCase

FUZZER = BUILD / "tests/fuzz/fuzzer"

# From each function of seeds.py to its target in fuzzer.c, and its runs in a test.
TARGETS = {
    "mm_profdata": ("profile", 1500),
    "samples": ("samples", 1000),
    "side_file": ("side_file", 500),
    "ring_file": ("ring_file", 500),
    "sums": ("sums", 1000),
    "baseline": ("baseline", 1000),
    "filters": ("filters", 1000),
    "elf": ("elf", 3000),
    "line_tables": ("line_tables", 2000),
    "perf_data": ("profile", 1000),
    "d_log": ("profile", 1000),
    "tracing_data": ("tracing_data", 2000),
    "eventheader": ("eventheader", 10000),
    "jitdump": ("jitdump", 5000),
    "symbol_lists": ("symbol_lists", 5000),
}

# With so much code in reach, the entropic schedule would take half of the time.
OPTIONS = ["-timeout=60", "-malloc_limit_mb=512", "-entropic=0", "-print_final_stats=1"]

ENVIRONMENT = {
    "ASAN_OPTIONS": "detect_leaks=1:quarantine_size_mb=32:malloc_context_size=12",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "G_SLICE": "always-malloc",
    "TERM": "dumb",
}


class Campaign(ReaderCase):
    def fuzz(self, name, *arguments, **options):
        """Returns the fuzzer's process, once it has ended, and how many inputs it ran."""
        seeds.furnish(self)
        for number, seed in enumerate(getattr(seeds, name)(self)):
            self.save(seed, f"seeds/{number:03}")
        (BUILD / "findings").mkdir(exist_ok=True)
        done = self.run_command(FUZZER, f"--target={TARGETS[name][0]}", *OPTIONS,
                                f"-artifact_prefix={BUILD}/findings/{name}-", *arguments, "seeds",
                                env=ENVIRONMENT, status=None, errors="replace", **options)
        runs = re.search(r"number_of_executed_units: (\d+)", done.stderr)
        return done, int(runs[1]) if runs else 0


def report_of(done):
    return re.sub(r"(?m)^(#\d+\t|INFO: |stat::).*\n", "", done.stderr)


def brief_test(name, wanted):
    @unittest.skipUnless(FUZZER.exists(), "clang's libFuzzer is not installed")
    def test(self):
        done, runs = self.fuzz(name, "-seed=1", f"-runs={wanted}")
        self.assertEqual(done.returncode, 0, report_of(done))
        self.assertGreaterEqual(runs, wanted)
    return test


for target, (_, test_runs) in TARGETS.items():
    setattr(Campaign, f"test_no_mutation_of_{target}_does_harm", brief_test(target, test_runs))


def run_for(name, seconds):
    """The inputs that were worth keeping stay in the build folder, for the next time."""
    corpus = BUILD / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    case = Campaign()
    case.setUp()
    done, runs = case.fuzz(name, f"--seconds={seconds}", "-max_len=32768", corpus, timeout=None)
    case.doCleanups()
    print(f"{name}: {runs} runs, {'a finding' if done.returncode else 'no finding'}", flush=True)
    if done.returncode:
        print(report_of(done), file=sys.stderr)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="[SECONDS] [TARGET]",
                        help=f"CPU time for each (default: 180), and some of {', '.join(TARGETS)}")
    names = parser.parse_args().words
    seconds = int(names.pop(0)) if names and names[0].isdigit() else 180
    for name in set(names) - set(TARGETS):
        parser.error(f"there is no target {name}; choose from {', '.join(TARGETS)}")
    if not FUZZER.exists():
        sys.exit("dev: clang's libFuzzer is not installed; install libclang-rt-dev")
    return 0 if all([run_for(name, seconds) for name in names or TARGETS]) else 1


if __name__ == "__main__":
    sys.exit(main())
