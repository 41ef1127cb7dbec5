"""Real recordings of busy.c, against what perf script makes of them."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter

from analyzers.export.processed import FirefoxCase
from decoder.perf.live import RECORD, record
from harness import BUILD, MMREC
from recording import without_sanitizers

PROGRAMS = BUILD / "tests/e2e/decoder/perf"
BUSY = PROGRAMS / "busy"
STEPS = ["work", "fork", f"load={PROGRAMS}/libfirst.so", f"load={PROGRAMS}/libsecond.so",
         "exec=./copy", "work"]
OWN_FUNCTIONS = {"main", "work", "beside", "light", "heavy", "load", "run", "in_first_library",
                 "in_other_library", "read_clock"}
OPTIONS = ["-N", "-g", "-e", "cpu-clock/period=500000/"]
WITH_TRACEFS = ["unshare", "-m", "--propagation", "private", "sh", "-c",
                'test -d "$0/events" || mount -t tracefs tracefs "$0" && exec "$@"',
                "/sys/kernel/tracing"]
FRAME = re.compile(r"\s*(\w+) (.*?)(?:\+0x(\w+))? \(([^()]*)\)")


def blur(names):
    """Outside the program, perf may choose another of the symbols at one address."""
    return (name if name in OWN_FUNCTIONS else "other" for name in names)


def callers_first(lines):
    """The names in a stack of perf script's.

    Code without frame pointers leaves stray words in a stack, and one may be the address of a
    function. perf names that function. As a return address, it belongs to the one before."""
    names, is_return = [], False
    for line in lines:
        address, name, offset, path = FRAME.fullmatch(line).groups()
        if is_return and offset == "0" and name in OWN_FUNCTIONS:
            table = subprocess.check_output(["nm", "-nj", path], text=True).split()
            name = table[table.index(name) - 1]
        names.append(name)
        is_return = is_return or int(address, 16) < 1 << 63
    return reversed(names)


class Live(FirefoxCase):
    def setUp(self):
        super().setUp()
        self.env = {"HOME": str(self.folder), "ASAN_OPTIONS": "detect_leaks=0"}
        shutil.copy(BUSY, self.folder / "copy")

    def record(self, options, *command, **how):
        record(self, OPTIONS + options.split(), *command, env=self.env, **how)

    def script(self, *arguments):
        return self.run_command("perf", "script", "--no-inline", *arguments, env=self.env).stdout

    def check_against_script(self):
        expected = {"samples": Counter(), "ns": Counter()}
        text = self.script("-F", "comm,period,ip,sym,symoff,dso")
        for sample in filter(None, text.split("\n\n")):
            heading, *lines = sample.strip("\n").split("\n")
            program, period = heading.split()
            stack = (program, *blur(callers_first(lines)))
            expected["samples"][stack] += 1
            expected["ns"][stack] += int(period)
        for unit, options in (("samples", ["--samples"]), ("ns", [])):
            found = Counter()
            for line in self.folded("perf.data", "--no-inline", *options):
                stack, weight = line.rsplit(" ", 1)
                program, *names = stack.split(";")
                found[(program, *blur(names))] += int(weight)
            self.assertEqual(found, expected[unit])
        leaves = {(stack[0], stack[-1]) for stack in found}
        self.assertLessEqual({("busy", "heavy"), ("busy", "light"), ("busy", "in_first_library"),
                              ("busy", "in_other_library"), ("copy", "heavy")}, leaves)

    def test_a_plain_recording_agrees_with_perf_script(self):
        self.record("", BUSY, *STEPS)
        self.check_against_script()

    def test_a_compressed_recording_agrees_with_perf_script(self):
        self.record("-z", BUSY, *STEPS)
        self.check_against_script()

    def test_a_piped_recording_agrees_with_perf_script(self):
        with open(self.folder / "perf.data", "wb") as output:
            self.record("-o -", BUSY, *STEPS, stdout=output)
        self.check_against_script()
        piped = self.mmprof("export", "-f", "folded", "-", encoding=None,
                            input=(self.folder / "perf.data").read_bytes())
        self.assertEqual(piped.stdout.decode().splitlines(), self.folded("perf.data"))

    @without_sanitizers
    def test_tracepoints_agree_with_perf_script(self):
        self.record("-e kmem:rss_stat -e sched:sched_switch -m 16M", BUSY, "grow",
                    before=WITH_TRACEFS)
        text = self.script("-G", "-F", "event,trace")
        sizes = re.findall(r"curr=1 (?:type=MM_ANONPAGES|member=1) size=(\d+)", text)
        profile = self.firefox("perf.data")
        (levels,) = ([size for _, size in levels] for levels in profile.counters.values())
        self.assertEqual(max(levels), max(map(int, sizes)))
        self.assertGreater(max(levels), 30 << 20)
        self.assertLess(levels[-1], 2 << 20)
        switches = Counter((track.name[:3], marker.name) for track in profile.tracks
                           for marker in track.markers if marker.name == "sched_switch")
        count = text.count("sched:sched_switch:")
        self.assertEqual(switches, {("bus", "sched_switch"): count, ("CPU", "sched_switch"): count})

    def test_samples_scopes_and_spans_line_up(self):
        self.record("-k mono", MMREC, "--no-probes", "--", BUSY, "mark")
        tracks = self.firefox("perf.data", "mmrec.data").tracks
        self.assertNotIn("align", self.warnings)
        markers = {marker.name: marker for track in tracks for marker in track.markers}
        span, scope = markers["a span"], markers["scope"]
        times = [sample.time for track in tracks for sample in track.samples
                 if "marked" in [frame.name for frame in sample.stack]]
        slack = 200_000  # for the recorder's calibration of its clock
        self.assertGreater(len(times), 20)
        self.assertTrue(span.start < min(times) and max(times) < span.end)
        self.assertTrue(scope.start - slack < min(times) and max(times) < scope.end + slack)
        self.assertTrue(span.start - slack < scope.start and scope.end < span.end + slack)

    def test_a_killed_perf_leaves_its_samples(self):
        self.record("-o trial.data -m 4", "true")
        path = self.folder / "perf.data"
        command = [*RECORD, *OPTIONS, "-q", "-m", "4", BUSY, *["work"] * 200]
        with subprocess.Popen(command, cwd=self.folder,
                              env={**os.environ, **self.env}, start_new_session=True) as perf:
            while perf.poll() is None and not (path.exists() and path.stat().st_size > 30_000):
                time.sleep(0.01)
            os.killpg(perf.pid, signal.SIGKILL)
        summary = self.summary(path)
        self.assertEqual((summary["incomplete"], summary["items"][0]["label"]), (True, "heavy"))

    def test_a_threaded_recording_can_be_joined_as_the_message_says(self):
        self.record("--threads -o folder", BUSY, "work")
        self.assert_refused("summarize", "folder", saying="perf inject -i FOLDER -o - > FILE")
        self.run_command("sh", "-c", "perf inject -i folder -o - > joined", env=self.env)
        self.assertEqual(self.summary("joined")["items"][0]["label"], "heavy")
