"""However a function is entered and left, the program runs as it does unprobed, and its calls are
counted and nested as its source says."""

import shutil

from record.probes.probing import BUILDS, SOURCES, ProbeCase, build, need
from recording import outline


class Flow(ProbeCase):
    def check(self, scenario, expected, source="flow.c", prefix="p_", builds=BUILDS):
        for compiler, flags in builds:
            with self.subTest(compiler=compiler, flags=flags):
                program = build(source, *flags, compiler=compiler)
                profile = self.probe_unharmed(["-f", prefix + "*", "-x", "*closure*"], program,
                                              scenario)
                self.assertEqual(outline(profile).replace(prefix, ""), expected)

    def test_a_tail_callee_is_inside_its_caller(self):
        self.check("tails", "direct(leaf) indirect(leaf) through(leaf) maybe(leaf) maybe",
                   builds=[*BUILDS, ("clang", ("-Os",))])

    def test_a_tail_call_into_another_file_ends_with_its_callee(self):
        self.check("library", "sorter(compare) sorter(compare) leaf")

    def test_a_tail_callee_s_time_and_result_are_its_caller_s(self):
        profile = self.probe_one("--argument", "p_sleeper=return:int", build("flow.c", "-O2"),
                                 "sleep")
        self.assertEqual(profile.labels(), ["p_sleeper|0"])
        self.assertGreater(profile.events[0].end - profile.events[0].start, 49e6)

    def test_a_return_address_that_other_code_passes_all_the_time_loses_its_probe(self):
        profile = self.probe_unharmed(["-f", "p_sorter"], build("flow.c", "-Os"), "join")
        self.assertEqual(profile.labels(), ["p_sorter", "p_sorter?"])

    def test_a_cold_part_belongs_to_its_function_with_or_without_a_symbol(self):
        self.assertIn("p_split.cold", self.run_command(need("nm"), build("flow.c", "-O2")).stdout)
        self.check("cold", "split split(leaf) split",
                   builds=[*BUILDS, ("gcc", ("-O2", "-rdynamic", "-s"))])

    def test_a_switch_is_no_exit_and_a_loop_is_no_entry(self):
        self.check("branches", "switch switch(leaf) switch spin")

    def test_aliases_count_once(self):
        self.check("aliases", "named named")

    def test_a_crash_inside_probed_frames(self):
        self.check("crash", "doomed?(end?(leaf))")

    def test_a_rust_panic(self):
        once = "catcher(middle?(panicker?))"
        self.check("", f"{once} {once}", "panics.rs", "panics::p_",
                   [("rustc", ()), ("rustc", ("-O",))])

    def test_go_is_refused_and_runs(self):
        shutil.copy(SOURCES / "grows.go", self.folder)
        self.run_command(need("go"), "build", "grows.go", env={"GOCACHE": str(self.folder / "go")})
        self.assertEqual(self.probe("-f", "main.*", "./grows", status=125), [])
        self.assertRegex(self.done.stderr, r"\A10000\nmmrec: skipped \S+grows: it is a Go program")

    def test_uretprobes_come_with_a_warning_and_give_the_same_calls(self):
        for flags in (["-O0"], ["-O2"]):
            profile = self.probe_unharmed(["--uretprobes", "-f", "p_*"], build("flow.c", *flags),
                                          "tails")
            self.assertEqual(outline(profile).replace("p_", ""),
                             "direct(leaf) indirect(leaf) through(leaf) maybe(leaf) maybe")
            self.assertIn("warning: --uretprobes", self.done.stderr)

    def test_functions_that_cannot_be_probed_are_skipped_and_named(self):
        profile = self.probe_unharmed(["-f", "p_*"], build("awkward.c", "-O2"))
        self.assertEqual(outline(profile), "p_plain")
        self.assertEqual(profile.facts["skipped"], "p_locked; p_mixed; p_picked; p_vector")
        for words in ("p_locked, p_vector: the kernel cannot",
                      "p_mixed: its code is mixed with data", "p_picked: it is an ifunc"):
            self.assertIn("skipped " + words, self.done.stderr)
