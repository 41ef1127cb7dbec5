"""Within the limits, instructions and memory grow in step with the input, for every command."""

import subprocess
import unittest
from array import array

from decoder.perf.perf_files import PerfFile
from harness import BUILD, SANITIZE
from mmprof.limits.commands import COMMANDS, FIXED_OUTPUTS, GIB, THOROUGH, VERBS, capped
from profiles import EVENTS, FIRST_DIRECT_ID, STRINGS, Profile, ReaderCase

DEPTH = 100_000
UPDATE = "check --update -b base in"
# These spell out each stack, so their output grows with the square of the depth.
WHOLE_STACKS = [command for command in COMMANDS
                if any(word in command for word in ("folded", "pprof", "stack_collapse"))]


def busy(size):
    """All of these grow with `size`: events, labels, arguments, threads, the callers of one
    function and the callees of another."""
    profile = Profile()
    for n in range(size):
        time, thread = n * 10**7, n % (size // 20)
        profile.map(n, profile.call(f"function<T{n}>", f"file{n}"))
        profile.interval("leaf", time + 1, time + 2 * 10**6, thread)
        profile.interval(n, time, time + 3 * 10**6 + n, thread)
        profile.integer(f"level{n % (size // 20)}", n, thread, time=time).instant(n, time, thread)
    return profile.intervals(*(("main", 0, size * 10**7, thread) for thread in range(size // 20)))


def tower(depth):
    return Profile().intervals(*((f"f{n % (depth // 2)}", (depth - n) * 10**6, (depth + n) * 10**6)
                                 for n in range(1, depth + 1)))


def sampled(size):
    """Samples, stacks, mappings, processes and threads all grow."""
    data = PerfFile()
    for n in range(size):
        pid = 10**7 + n // 20
        data.mmap(pid, n << 12, 4096, f"/none/library{n}.so")
        data.sample(pid, [n << 12, n // 20 * 20 << 12], tid=pid + n % 2 * 10**6)
    return data.to_bytes()


def d_log(size):
    blocks = "".join(f"{'-' * 18}\n\t1\t_Dmain\n_D5f{n:04}FZv\t1\t9\t9\n" for n in range(size))
    return f"{blocks}{'-' * 18}\n_Dmain\t0\t{9 * size}\t0\n======== Timer Is 9 Ticks/Sec\n".encode()


def many_labels(count):
    """One call each, written column by column, which is much the quicker way."""
    profile = Profile()
    kind, first = profile.id_of("Scope"), FIRST_DIRECT_ID + len(profile.streams[STRINGS])
    profile.streams[STRINGS] += b"".join(b"label%07d\xff" % n for n in range(count))
    words = array("I", [kind, 0, 0, 0, 1, 0, 0, 0]) * count
    words[2::8] = array("I", range(first, first + 13 * count, 13))
    words[5::8] = array("I", range(0, 9 * count, 9))
    words[6::8] = array("I", range(8, 9 * count, 9))
    profile.streams[EVENTS] += words.tobytes()
    return profile


@unittest.skipIf(SANITIZE != "none", "a sanitizer's own costs would be measured")
class Growth(ReaderCase):
    def prepare(self, profile):
        self.save(profile, "in")
        self.mmprof(*UPDATE.split(), **capped(AS=GIB))

    def instructions(self, profile, commands):
        self.save(profile, "in")
        for baseline in "base", "new":
            (self.folder / baseline).unlink(missing_ok=True)
        done = self.mmrec("--counter", "exact", "-f", "in_process_run", "--",
                          BUILD / "tests/fuzz/series", *commands, status=None)
        if done.returncode == 125:
            self.skipTest("the exact counter is not available")
        self.assertEqual(done.returncode, 0, done.stderr)
        costs = [event["end"] - event["start"] for event in self.events("mmrec.data")
                 if event["label"] == "in_process_run"]
        self.assertEqual(len(costs), len(commands))
        return costs

    def assert_linear(self, shape, size, commands):
        """Sorting makes ten times the input cost a little over ten times as much."""
        small, large = (self.instructions(shape(n), commands) for n in (size, 10 * size))
        self.assertEqual({command: round(after / before) for command, before, after
                          in zip(commands, small, large) if after > 14 * before}, {})

    def test_ten_times_the_events_labels_and_threads_take_ten_times_the_instructions(self):
        self.assert_linear(busy, 400, [UPDATE, *COMMANDS])

    def test_so_it_is_for_perf_data_and_d_logs(self):
        self.assert_linear(sampled, 100, [
            "summarize in", "flamegraph in", "callgraph in", "report in", "diff in in", "dump in",
            "info in", "export -f chrome in", "export -f firefox in -o out"])
        self.assert_linear(d_log, 400, ["summarize in", "callgraph in", "diff in in"])

    def test_ten_times_the_depth_takes_ten_times_the_instructions(self):
        self.assert_linear(tower, 300, [UPDATE, *(each for each in COMMANDS
                                                  if each not in WHOLE_STACKS)])

    def test_every_verb_takes_a_hundred_thousand_levels_on_a_small_stack(self):
        self.prepare(tower(DEPTH))
        for command in COMMANDS:
            if command not in WHOLE_STACKS and (THOROUGH or command not in FIXED_OUTPUTS):
                self.mmprof(*command.split(), stdout=subprocess.DEVNULL,
                            **capped(DATA=GIB // 4, STACK=256 << 10, CPU=10))

    def test_whole_stacks_stream_out_and_stop_at_a_failure(self):
        self.save(tower(DEPTH), "in")
        for command in WHOLE_STACKS:
            self.assert_refused(*command.split(), saying="File too large",
                                **capped(DATA=64 << 20, FSIZE=1 << 19, CPU=10))

    def test_a_million_labels_fit_in_a_gibibyte(self):
        self.save(many_labels(10**6), "in")
        for command in [UPDATE, *VERBS] if THOROUGH else ["summarize in"]:
            with self.subTest(command):
                self.mmprof(*command.split(), "-o", "/dev/null", **capped(DATA=GIB, CPU=30))
