"""Which programs get the hooks, which functions are recorded, and what they are called."""

import os
import platform
import shutil
import unittest

from record.hooks.hooking import (SOURCES, HookCase, build, build_plain, build_scenario, counts,
                                  flow, plugin)
from record.probes.probing import find_obstacle, need
from recording import outline


class Globs(HookCase):
    def test_the_time_of_what_is_left_out_goes_to_its_caller(self):
        recording = self.hook("-f", "t_*er", "-f", "t_f*", "-f", "*second", "-x", "*first",
                              build_scenario("longjmp"))
        lander = "lander(jumper? second?(jumper?) second?(jumper?) jumper?)"
        self.assertEqual(outline(recording).replace("t_", ""), f"{lander} {lander} jumper?")

    def test_what_is_left_out_takes_no_room(self):
        self.assertEqual(counts(self.hook("-x", "leaf", flow(), "threads")), {"main": 1, "work": 4})
        self.assertLess(self.files()[0].stat().st_size, 40000 * 32 / 10)

    def test_demangled_names_and_signatures(self):
        recording = self.hook("-f", "parser::*", "-x", "*fail<char>", "-x", "*::recover(int)",
                              build("names.cpp", "-O2", compiler="gcc"))
        self.assertEqual(outline(recording).replace("parser::", ""),
                         "guarded(fail<int> guard::~guard) attempt(deeper) attempt(deeper)")

    def test_plugins_and_children(self):
        self.assertEqual(outline(self.hook("-f", "sky", flow(), "plugins", plugin("red"),
                                           plugin("sky"))), "sky sky")
        self.assertCountEqual(map(outline, self.hook_all("-f", "leaf", flow(), "family")),
                              ["leaf", "leaf leaf", "leaf"])

    def test_a_glob_that_matches_nothing_is_named(self):
        recording = self.hook("-f", "laef", flow(), "leaf",
                              remark='"laef" matched no function.*did you mean leaf')
        self.assertEqual(recording.events, [])


class Commands(HookCase):
    def test_no_probes_and_no_hooks_leave_the_hooks_alone(self):
        self.assertEqual(self.hook_all("--no-probes", flow(), "leaf"), [])
        self.mmrec("--no-hooks", "-x", "*", flow(), "shell", 'test -z "$LD_PRELOAD"', status=None)
        self.assertFalse((self.folder / "mmrec.data/command-failed").exists())

    def test_children_of_make_and_plugins_of_a_plain_program_need_the_option(self):
        (self.folder / "Makefile").write_text(f"all:\n\t{flow()} leaf\n")
        self.assertEqual(outline(self.hook("--hooks", need("make"), "-s")), "main(leaf)")
        recording = self.hook("--hooks", build_plain("flow.c"), "plugins", plugin("red"))
        self.assertEqual(outline(recording), "opening run(red) closing(red)")
        self.assertIn("ran no function that was built with -finstrument-functions",
                      self.mmrec("--hooks", "true").stderr)

    def test_the_build_is_not_blamed_for_a_program_that_ends_before_its_first_call(self):
        (self.folder / "early.c").write_text(
            "#include <signal.h>\nvoid hooked(void) {}\n__attribute__((no_instrument_function))\n"
            "int main(int count, char **words) { return count > 1 && raise(SIGKILL); }")
        program = build(self.folder / "early.c")
        self.assertIn("ended before it called a function that has hooks",
                      self.mmrec(program).stderr)
        for command in [program], ["--hooks", "env", program]:
            said = self.mmrec(*command, "die", status=-9).stderr
            self.assertIn("was killed by signal 9", said)
            self.assertNotIn("-finstrument-functions", said)

    def test_probing_a_wrapper_points_to_the_option(self):
        if find_obstacle():
            self.skipTest(find_obstacle())
        self.assertIn("flow was built with -finstrument-functions; add --hooks",
                      self.mmrec("-f", "main", "env", flow(), "leaf").stderr)
        self.assertNotIn("--hooks",
                         self.mmrec("--no-hooks", "-f", "main", "env", flow(), "leaf").stderr)

    def test_options_that_do_not_go_with_hooks(self):
        for option in ["--no-hooks", "--no-probes", "--off-cpu", "--counter=exact"]:
            self.assertIn("leave", self.mmrec("--hooks", option, "true", status=125).stderr)

    def test_programs_that_cannot_load_the_hooks_are_told_why(self):
        static = build("user.c", "-static", SOURCES / "plugin.c")
        self.assertRegex(self.mmrec(static).stderr, "linked statically.*as with --no-hooks")
        self.assertIn("linked statically", self.mmrec("--hooks", static, status=125).stderr)


class Names(HookCase):
    def test_a_stripped_program_keeps_file_and_address(self):
        address, = (int(line.split()[0], 16) for line
                    in self.run_command("nm", flow()).stdout.splitlines() if line.endswith(" leaf"))
        self.run_command("objcopy", "--strip-all", flow(), "bare")
        recording = self.hook("./bare", "leaf", remark="bare lacks symbols")
        self.assertEqual(recording.events[0].text.split("|")[:2],
                         [f"bare+{address:#x}", str(self.folder / "bare")])

    def test_a_program_that_is_rebuilt_during_the_run_keeps_its_names(self):
        for removal in ["rm program", "mv program old"]:
            shutil.copy(flow(), self.folder / "program")
            recording = self.hook("./program", "shell", f"{removal}; cp /bin/sh program")
            self.assertEqual(outline(recording), "main?")

    def test_a_library_that_is_removed_before_its_first_call_keeps_its_names(self):
        (self.folder / "library.c").write_text("void run(void) {}")
        library = build(self.folder / "library.c", "-shared", "-fPIC")
        (self.folder / "main.c").write_text(
            "#include <unistd.h>\nvoid run(void);"
            "int main(int count, char **words) { unlink(words[1]); run(); }")
        program = build_plain(self.folder / "main.c", library)
        self.assertEqual(outline(self.hook(program, library)), "run")

    @unittest.skipUnless(platform.machine() == "x86_64", "the clones are for x86-64")
    def test_a_function_with_a_clone_for_each_processor(self):
        (self.folder / "clones.c").write_text(
            '__attribute__((target_clones("avx2", "default"))) int sum(int n) { return n; }'
            "int main(void) { return sum(0); }")
        program = build(self.folder / "clones.c")
        self.assertEqual(outline(self.hook(program)), "main(sum)")
        self.assertEqual(outline(self.hook("-f", "sum", program)), "sum")

    def test_a_child_that_is_rebuilt_gets_no_wrong_names(self):
        shutil.copy(flow(), self.folder / "child")
        other = build("flow.c", "-O0", compiler="gcc")
        recording = self.hook("--hooks", "sh", "-c",
                              f"./child shell 'cp {other} new; mv new child'",
                              remark="child has changed since it ran")
        self.assertEqual([label[:8] for label in recording.labels()], ["child+0x"])

    def test_a_relative_path_and_odd_characters(self):
        shutil.copy(plugin("red"), self.folder / "a b+0x1\xe9.so")
        self.assertIn("run(red)", outline(self.hook(flow(), "plugins", "./a b+0x1\xe9.so")))

    def test_a_profile_reads_after_mmrec_was_killed(self):
        process = self.start_lingering("-x", "red", flow(), "linger", plugin("red"))
        process.kill()
        process.wait()
        process.communicate()
        recording = self.load_only("out")
        self.assertRegex(recording.labels()[-1], r"^flow\+0x[0-9a-f]+\|")
        self.assertEqual(len(recording.events), 2 + 5)
        self.assertIn("-f and -x were not applied", recording.facts["warning"])

    def test_a_daemon_that_outlives_mmrec(self):
        os.mkfifo(self.folder / "ready")
        script = f"exec 3<&0; {flow()} linger <&3 >ready 2>&1 & read line <ready; echo ready"
        process = self.start_lingering("--hooks", "sh", "-c", script)
        self.assertEqual(process.wait(), 0)
        self.assertIn("keep their addresses", process.stderr.read())
        self.assertEqual([item["label"][:7] for item in self.summary("out")["items"]
                          if item["count"]], ["flow+0x"] * 2)
