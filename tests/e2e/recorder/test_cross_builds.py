"""The recorder, the function hooks and the reader on aarch64 and big-endian s390x under qemu-user,
and the recorder built with nothing but POSIX."""

import os
import shutil
import signal
import unittest
from pathlib import Path

from harness import MMPROF, reference
from record.hooks.hooking import SHAPES, SOURCES, counts, outlines
from recording import RecorderCase
from scenarios.suite import Scenario, check_calls

BUILDS = os.environ.get("MMPROF_CROSS_BUILDS")
VERBS = [["summarize", "--format", "json"], ["export", "--format", "folded"], ["callgraph"]]
TIMELINE_VERBS = [["dump"], ["export", "--format", "chrome"]]


@unittest.skipUnless(BUILDS, "other machines are tested by ./dev test-machines")
class Machine(RecorderCase):
    @property
    def build(self):
        return Path(BUILDS, f"build-{self.machine}")

    def emulator(self):
        build = self.build
        triplet = f"{self.machine}-linux-gnu"
        libraries = f"{build}/root/usr/lib/{triplet}:{build}/root/lib/{triplet}"
        return [f"qemu-{self.machine}", "-L", f"/usr/{triplet}",
                "-E", f"LD_LIBRARY_PATH={libraries}"] if self.machine != "posix" else []

    def run_there(self, program, *arguments, **options):
        return self.run_command(*self.emulator(), self.build / program, *arguments, **options)

    def record_there(self, scenario, env=None, **options):
        return self.run_there("tests/machines/portable", scenario,
                              env={"MMREC_OUTPUT": "out", **(env or {})}, **options)

    def check_some_of_each(self, recording):
        self.assertEqual(list(recording.steps().values()), [10000] * 3)
        self.assertEqual([recording.total(label) for label in ("negative", "wide", "count")],
                         [-2, 0x0102030405060708, 5])
        self.assertIn("größe", recording.labels())
        self.assertIn("first", recording.thread_names.values())


class Records:
    def test_its_profile_reads_here(self):
        self.assertEqual(self.record_there("whole").stderr, "")
        self.check_some_of_each(self.load_only())
        self.assertEqual({item["label"]: item["count"] for item in self.summary("out")["items"]},
                         {"outer": 1, "step": 30000, "inner": 30000})

    def test_its_side_file_reads_here(self):
        self.record_there("killed", status=-signal.SIGKILL)
        profile, _ = self.files()
        self.mmprof("edit", "recover", "-o", "recovered", profile)
        recording = self.load("recovered")
        self.check_some_of_each(recording)
        self.assertIn("open?", recording.labels())

    def test_its_sums_and_its_ring_read_here(self):
        for setting in "MMREC_MAX_SIZE", "MMREC_KEEP_LAST":
            self.record_there("killed", status=-signal.SIGKILL,
                              env={setting: "64K", "MMREC_OUTPUT": setting})
            counts = {item["label"]: item["count"] for item in self.summary(setting)["items"]}
            self.assertEqual([counts[label] for label in ("step", "inner", "open")],
                             [30000, 30000, 1])

    def test_a_forked_child_has_its_own_profile(self):
        self.record_there("forks")
        self.assertEqual(sorted(len(self.load(path).events) for path in self.files()), [1, 200])

    def test_it_uses_the_wall_clock(self):
        inside, around = map(int, self.record_there("sleeps").stdout.split())
        recording = self.load_only()
        event, = recording.events
        self.assertEqual(recording.facts["clock"], "clock_gettime")
        self.assertIn(event.end - event.start, range(inside, around + 1))


class Hooks:
    def compile(self, source, *flags):
        self.run_command(f"{self.machine}-linux-gnu-gcc", "-finstrument-functions", "-D_GNU_SOURCE",
                         *flags, source, "-o", "hooked")

    def hook_there(self, *arguments):
        """This machine's mmrec finds the names."""
        preload = f"LD_PRELOAD={self.build}/recorder/preload/mmrec-hooks.so"
        self.mmrec("--hooks", "-o", "out", *self.emulator(), "-E", preload, "./hooked", *arguments)
        return self.load_only()

    def test_its_hooks_record_and_nest_every_call(self):
        coroutines = Scenario("coroutines")
        schedule = coroutines.tree("hooks").split(", ")[-1]
        for level in ["-O0", "-O2"]:
            with self.subTest(level):
                self.compile(SOURCES / "flow.c", level)
                self.assertEqual(outlines(self.hook_there("shapes")), [SHAPES])
                self.assertEqual(counts(self.hook_there("threads")),
                                 {"main": 1, "work": 4, "leaf": 40000})
                self.assertEqual(outlines(self.hook_there("deep", "jump", "2")),
                                 ["main(descend?(descend?(jump?)) leaf)"])
                self.compile(coroutines.source, level, "-DWITHOUT_LOCAL_STACK",
                             "-finstrument-functions-exclude-function-list=main,start_on,finish")
                check_calls(self, [self.hook_there()], ", ".join([schedule] * 3))
                # Only on x86 does a larger frame show that the skipped calls are gone.
                self.compile(Scenario("signals").source, level)
                self.assertEqual(counts(self.hook_there()),
                                 {"main": 1, "t_raiser": 2, "t_raiser?": 1, "t_handler": 2,
                                  "t_handler?": 1, "t_inner": 3, "t_leaf": 6, "t_lander": 1,
                                  "t_large": 1, "finish": 1})


class Reads:
    def check_same_answers(self, path, verbs):
        for verb in verbs:
            with self.subTest(" ".join(verb), path=Path(path).name):
                here = self.run_command(MMPROF, *verb, path, encoding=None)
                there = self.run_there("tools/mmprof/mmprof", *verb, path, encoding=None)
                self.assertTrue(here.stdout)
                self.assertEqual((there.stdout, there.stderr), (here.stdout, here.stderr))

    def test_it_reads_our_profiles_as_we_do(self):
        self.run_program("macros", "tour")
        self.check_same_answers("out", VERBS + TIMELINE_VERBS + [["export", "--format", "pprof"]])
        shutil.rmtree(self.folder / "out")
        self.run_program("deaths", "in_three_scopes", "kill", 2000, status=-signal.SIGKILL)
        self.check_same_answers("out", TIMELINE_VERBS)

    def test_it_reads_real_files_as_we_do(self):
        self.check_same_answers(reference("corpus/mm/upstream_v8.mm_profdata.gz"), VERBS)
        self.check_same_answers(reference("corpus/perf/perf.data"), VERBS[:2] + TIMELINE_VERBS)
        self.check_same_answers(reference("corpus/dlang/profdump.log"), VERBS[::2])

    def test_its_mmrec_completes_the_profile_of_a_killed_program(self):
        command = [Path(BUILDS, "build-posix/tests/machines/portable"), "killed"]
        self.run_there("tools/mmrec/mmrec", "-o", "out", "--no-probes", "--", *command,
                       status=-signal.SIGKILL)
        self.check_some_of_each(self.load_only(complete=False))


class Aarch64(Records, Hooks, Reads, Machine):
    machine = "aarch64"


class S390x(Records, Hooks, Reads, Machine):
    machine = "s390x"


class Posix(Records, Machine):
    machine = "posix"

    def test_a_perf_event_is_refused(self):
        done = self.record_there("whole", env={"MMREC_COUNTER": "cycles"})
        self.assertIn("only Linux has perf events", done.stderr)
        self.assertEqual(self.files(), [])
