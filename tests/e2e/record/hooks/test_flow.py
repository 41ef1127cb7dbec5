"""Every call is recorded once and nested rightly, however control enters and leaves it."""

import platform
import signal
import unittest

from record.hooks.hooking import (OUTER, SHAPES, TOOLCHAINS, HookCase, build, build_plain,
                                  build_scenario, counts, flow, plugin)
from recording import outline
from scenarios.suite import Scenario, check_calls


class Trees(HookCase):
    def check_everywhere(self, scenario, expected):
        for compiler, level in TOOLCHAINS:
            with self.subTest(compiler=compiler, level=level):
                program = build("flow.c", level, compiler=compiler)
                self.assertEqual(outline(self.hook(program, scenario)), expected)

    def test_inlined_functions_tail_positions_and_frames_of_any_shape(self):
        self.check_everywhere("shapes", SHAPES)

    def test_a_signal_stack_may_lie_in_the_frame_of_a_recorded_function(self):
        signals = Scenario("signals")
        for compiler, level in TOOLCHAINS:
            with self.subTest(compiler=compiler, level=level):
                recording = self.hook(build(signals.source, level, compiler=compiler))
                check_calls(self, [recording], f"main({signals.tree('hooks')} finish)")

    @unittest.skipUnless(platform.machine() == "x86_64", "frames are measured on x86 only")
    def test_a_coroutine_on_a_local_array_nests_in_the_function_that_declares_it(self):
        inside = "resume(produce?(leaf)) leaf inner(leaf) resume"
        self.check_everywhere("local_stacks", f"main(small_holder({inside}) large_holder({inside}) "
                                              "large_jumper?(jump?) large_frame)")

    def test_more_functions_than_the_first_table_holds(self):
        names = [f"function_{number}" for number in range(700)]
        (self.folder / "many.c").write_text(
            "".join(f"void {name}(void) {{}}\n" for name in names)
            + "int main(void) { for (int i = 0; i < 2; i++) {" + "();".join(names) + "();} }")
        self.assertEqual(self.hook(build(self.folder / "many.c")).labels(), [*names * 2, "main"])

    def test_other_counters(self):
        if "task-clock                   yes" not in self.mmrec("--list-counters").stdout:
            self.skipTest("this machine has no perf events")
        program = build_scenario("longjmp")
        recording = self.hook("--counter", "task-clock", program)
        self.assertEqual(recording.metadata["counter"]["name"], "task-clock")
        self.assertEqual(outline(recording), outline(self.hook(program)))


class Depths(HookCase):
    def test_recursion_far_past_the_side_files_stack(self):
        for end, status, expected in [
            ("return", 0, {"main": 1, "descend": 5000, "leaf": 2}),
            ("jump", 0, {"main": 1, "descend?": 5000, "jump?": 1, "leaf": 1}),
            ("exit", 3, {"main?": 1, "descend?": 5000}),
            ("thread", 0, {"main": 1, "descend?": 10000, "leaf": 1}),
        ]:
            with self.subTest(end):
                recording = self.hook(flow(), "deep", end, 5000, status=status)
                self.assertEqual(counts(recording), expected)
                self.assertTrue(recording.facts["complete"])

    def test_a_killed_process_keeps_its_open_functions_and_their_names(self):
        recording = self.hook(flow(), "deep", "kill", 2, status=-signal.SIGKILL)
        self.assertEqual(outline(recording), "main?(descend?(descend?))")
        self.assertFalse(recording.facts["complete"])
        recording = self.hook(flow(), "deep", "kill", 1500, status=-signal.SIGKILL,
                              lost=1501 - 1024)
        self.assertEqual(counts(recording), {"main?": 1, "descend?": 1023})


class Processes(HookCase):
    def test_threads(self):
        recording = self.hook(flow(), "threads")
        self.assertEqual(counts(recording), {"main": 1, "work": 4, "leaf": 40000})
        self.assertEqual(sorted(map(len, recording.threads.values())), [1] + [10001] * 4)

    def test_calls_past_the_budget_are_added_up(self):
        self.assertLess(len(self.hook("--max-size", "256K", flow(), "threads").events), 10000)
        self.assertEqual(sum(item["count"] for item in self.summary("out")["items"]), 40005)

    def test_fork_and_exec(self):
        self.assertCountEqual(map(outline, self.hook_all(flow(), "family")),
                              ["main(leaf split)", OUTER, "main(leaf)"])

    def test_handlers_that_interrupt_the_hooks(self):
        recording = self.hook(flow(), "storm", lost=None)
        calls, handled = self.printed_numbers()
        found = counts(recording)
        self.assertEqual((found["main"], found["busy"]), (1, calls))
        self.assertEqual(found["handler"] + found["inner"] + found["leaf"]
                         + recording.facts["lost"], 3 * handled)

    def test_handlers_that_jump_out_of_the_hooks(self):
        recording = self.hook(flow(), "storm", "jumping", lost=None)
        calls, handled = self.printed_numbers()
        found = counts(recording)
        self.assertEqual(found["main"], 1)
        self.assertAlmostEqual(found["busy"], calls, delta=handled + recording.facts["lost"])

    def test_a_child_of_underscore_fork_may_return_from_its_handler(self):
        recordings = self.hook_all(flow(), "bare_forks")
        self.assertCountEqual([counts(recording)["leaf"] for recording in recordings],
                              [0] + [1] * 20)

    def test_a_library_that_gets_libcs_hooks_makes_the_profile_incomplete(self):
        for library in plugin("red"), plugin("red", "-fno-plt"):
            for how in "deepbind", "dlmopen":
                for host, closing in (flow(), []), (build_plain("flow.c"), ["close"]):
                    with self.subTest(how, closing=closing):
                        recording, = self.hook_all("--hooks", host, "isolated", how, library,
                                                   *closing)
                        self.assertIn(f"{library} are missing", recording.facts["incomplete"])
        self.assertTrue(self.summary("out")["incomplete"])
        plain = build_plain("plugin.c", "-shared", "-fPIC")
        self.assertNotIn("incomplete", self.hook(flow(), "isolated", "deepbind", plain).facts)

    def test_a_plugin_at_the_addresses_of_one_that_was_closed(self):
        for flags in [(), ("-Wl,--build-id=none",)]:
            names = ["red", "sky", "red"]
            recording = self.hook(flow(), "plugins", *(plugin(name, *flags) for name in names))
            self.assertEqual(len(set(self.output.stdout.split())), 1, "addresses were not reused")
            self.assertEqual(outline(recording), "main(%s)" % " ".join(
                f"opening run({name}) closing({name})" for name in names))

    def test_a_library_from_its_constructor_to_its_destructor(self):
        program = build_plain("user.c", plugin("red"), "-no-pie", "-fno-pie")
        self.assertEqual(outline(self.hook(program)), "opening run(red) closing(red)")
        self.assertEqual(outline(self.hook("-f", "run", program)), "run")

    def test_a_first_call_that_holds_the_allocators_lock(self):
        recording = self.hook(build("allocator.c", "-fno-builtin"))
        self.assertEqual(outline(recording), "carve")

    def test_the_recorders_calls_of_hooked_functions_are_not_the_programs(self):
        library = build("replacer.c", "-shared", "-fPIC", "-fno-builtin", "-fno-plt", "-w")
        self.assertEqual(counts(self.hook(build("user.c", library))),
                         {"main": 1, "run": 1, "clock_gettime": 1, "memcpy": 1, "copy_bytes": 1,
                          "chosen": 5000})
