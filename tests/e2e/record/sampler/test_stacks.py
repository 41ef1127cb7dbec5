"""Stacks reach the start of their thread, and have no caller that is invented."""

import os
import platform
import re
import shutil
import signal
import unittest

from record.probes.probing import need
from record.sampler.sampling import SamplingCase, cost_of, sampled_share_of, work
from record.timers import timing

on_x86_64 = unittest.skipUnless(platform.machine() == "x86_64", "the test's JIT writes x86-64")


class Stacks(SamplingCase):
    def check_under(self, leaf, *callers):
        stacks = self.stacks()
        self.assertGreater(cost_of(stacks, *callers, leaf), 0.9 * cost_of(stacks, leaf), stacks)
        return stacks

    def test_a_stack_that_is_deeper_than_its_copy(self):
        self.sample_held(work(), "deep", 300, "held")
        stacks = self.check_under("burn", "_start", "main")
        self.assertEqual({stack.count("descend") for stack in stacks
                          if "burn" in stack and "main" in stack}, {301})

    def test_a_stack_that_has_moved_on_is_cut_and_says_so(self):
        self.sample(work(), "alternates", 2000)
        stacks = self.stacks()
        self.assertEqual([stack for stack in stacks
                          if "left_descend" in stack and "right_descend" in stack], [])
        self.assertGreater(cost_of(stacks, "[cut stack]"), 0)
        self.assertIn("The stack is cut in", self.mmprof("summarize", "out").stdout)

    def test_a_stack_whose_outer_frames_have_turned_to_zeros_is_cut(self):
        process = self.start_sampling(work(), "wipes", options=("--rate", "250"))
        self.stall(process)
        process.stdin.write("\n")
        process.stdin.flush()
        self.assertEqual(process.stdout.readline(), "done\n")
        process.send_signal(signal.SIGCONT)
        self.await_cost("burn")
        self.release(process)
        self.assertEqual({stack[1] for stack in self.stacks() if "burn" in stack}, {"[cut stack]"})

    def test_a_signal_handler_on_a_stack_of_its_own(self):
        self.sample_held(work(), "signals", "held")
        self.check_under("burn", "raise_on_own_stack", "handler")

    def test_the_vdso(self):
        self.sample(work(), "reads_clock", 10_000_000)
        self.assertGreater(self.self_costs("--by", "module").get("[vdso]", 0), 0)
        self.assertLess(sampled_share_of(self.stacks(), "[cut stack]"), 0.2)

    def test_a_program_that_is_rebuilt_or_gone_reads_the_same(self):
        program = shutil.copy(work(), self.folder)
        self.sample(program, "shares", 1)
        before = self.self_costs("--by", "line"), self.stacks()
        shutil.copy(work("-O0"), program)
        self.assertEqual((self.self_costs("--by", "line"), self.stacks()), before)
        os.unlink(program)
        self.assertEqual((self.self_costs("--by", "line"), self.stacks()), before)

    def test_code_without_symbols_has_a_row_for_each_function(self):
        self.sample(work("-s"), "shares", 4)
        costs = self.self_costs()
        rows = [label for label, cost in costs.items() if cost > 0.01 * sum(costs.values())
                and re.fullmatch(r"work\+0x[0-9a-f]+", label)]
        self.assertEqual(len(rows), 3, costs)

    @on_x86_64
    def test_jit_code_that_is_named_at_the_exit(self):
        self.sample(work(), "compiles", "hot loop")
        os.unlink(self.output.stdout.strip())
        self.check_no_gap()
        self.check_under("hot loop", "main", "compiles")


class TimerStacks(Stacks):
    sampler = "timers"


class Programs(SamplingCase):
    def test_a_static_program(self):
        self.sample(work("-static", "-w", "-Wl,--no-warnings"), "burns", 100)
        self.assertGreater(sampled_share_of(self.stacks(), "_start", "main", "burn"), 0.8)

    def test_a_library_that_is_deleted_while_it_is_loaded(self):
        library = timing.build("plugin.c", "-shared", "-fpic", "-DNAME=in_plugin", "-DLOAD_TIME=0")
        self.sample_held(work(), "loads", shutil.copy(library, self.folder / "plugin.so"), "held")
        self.assertGreater(sampled_share_of(self.stacks(), "main", "loads", "in_plugin"), 0.5)

    def test_go(self):
        source = timing.SOURCES / "workers.go"
        (self.folder / "pure.go").write_text(source.read_text().replace('import "C"', ""))
        for flags in ("", "-s -w"):
            self.run_command(need("go"), "build", "-ldflags", flags, "-o", "pure", "pure.go")
            self.sample("./pure")
            stacks = self.stacks()
            self.assertGreater(sampled_share_of(stacks, "main.burn"), 0.7)
            self.assertLess(cost_of(stacks, "[cut stack]", "main.burn"),
                            0.1 * cost_of(stacks, "main.burn"))

    @on_x86_64
    def test_jit_code_without_names_gets_a_hint(self):
        self.sample(work(), "compiles")
        self.assertIn("perf map", self.remarks)
        self.assertGreater(sampled_share_of(self.stacks(), "main", "[jit]"), 0.7)
        self.sample(shutil.copy(work(), self.folder / "node"), "compiles")
        self.assertIn("--perf-basic-prof", self.mmprof("summarize", "out").stderr)
