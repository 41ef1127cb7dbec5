"""Trees of slow scopes: live in the recorder, and from a profile."""

import re

from profiles import INSTRUCTIONS, Profile, ReaderCase, recorded, sampled
from recording import PROGRAMS, RecorderCase

MS = 10**6
COMPILE = """\
ms - compile
    ms - parse
        ms - lex
        ms - ???
    ms - alpha (1 calls)
    ms - zeta (2 calls)
"""


def without_times(text):
    return re.sub(r"[ \d]{4}\dms", "ms", re.sub(r"  \[at [\d.]+s]", "", text))


class Live(RecorderCase):
    def trees(self, scenario, tree_filter, output=""):
        self.output = self.run_program("trees", scenario,
                                       env={"MMREC_TREE": tree_filter, "MMREC_OUTPUT": output})
        return without_times(self.output.stderr)

    def test_a_slow_root_prints_as_it_closes_with_no_file(self):
        self.assertEqual(self.trees("once", "*>200"), COMPILE)
        self.assertGreaterEqual(int(self.output.stderr[:5]), 420)
        self.assertEqual(self.files("."), [])

    def test_the_profile_of_the_same_run_gives_the_same_tree(self):
        self.assertEqual(self.trees("once", "*>200", "out"), COMPILE)
        self.assertEqual(len(self.load_only().events), 10)
        self.assertEqual(without_times(self.mmprof("tree", "-F", "*>200", "out").stdout), COMPILE)

    def test_names_choose_roots_and_depth_cuts_levels(self):
        self.assertEqual(self.trees("once", "lex|other@1>200"), "ms - lex\n")
        self.assertEqual(self.trees("once", " *@1>200ms\r").splitlines(),
                         [line for line in COMPILE.splitlines() if line[:8].strip()])
        self.assertEqual(self.trees("once", "*@0"), "")

    def test_the_trees_of_threads_do_not_mix(self):
        self.assertEqual(self.trees("threads", "*>200"), COMPILE * 4)

    def test_a_thread_adopts_a_filter_between_roots(self):
        for output in ("", "out"):
            self.assertEqual(self.trees("switched", "", output).splitlines(), [
                "ms - keeps its filter", "    ms - child", "ms - inner", "ms - ?[2J?",
                "    ms - inner"])
            self.assertIn('bad filter "*@x": a whole number of levels', self.output.stdout)

    def test_scopes_skipped_by_longjmp_close_with_their_parent(self):
        self.assertEqual(self.trees("jumps", "*>200"), "ms - catcher\n    ms - skipped\n")

    def test_a_bad_filter_gets_one_line_and_the_program_runs(self):
        for bad in ("*>x", "*@-1", "*>1.5", "@3", "a||b", "*>", "x" * 2000):
            done = self.run_command(PROGRAMS / "macros", "side_effects", env={"MMREC_TREE": bad})
            self.assertRegex(done.stderr, r"\Ammrec: MMREC_TREE is ignored: bad filter .*\n\Z")
            self.assertEqual(done.stdout, "0 0\n")

    def test_a_scope_prints_its_own_time_with_nothing_recording(self):
        done = self.run_command(PROGRAMS / "trees", "stopwatch", "load\n")
        time = re.fullmatch(r"load\?: (\d+\.\d{3})ms\n", done.stderr)
        self.assertGreaterEqual(float(time[1]), 210)


class FromProfiles(ReaderCase):
    def tree(self, profile, *options, **keywords):
        return self.mmprof("tree", *options, self.save(profile), **keywords)

    def test_slow_in_call_order_then_quick_summed_by_label_then_the_rest(self):
        profile = Profile().intervals(
            ("z", 0, 20 * MS), ("hidden", 20 * MS, 21 * MS), ("b", 20 * MS, 30 * MS + 900_000),
            ("a\x1b", 31 * MS, 32 * MS), ("b", 40 * MS, 40 * MS + 200_000), ("y", 50 * MS, 61 * MS),
            ("root", 0, 100 * MS), ("quick", 100 * MS, 110 * MS), ("leaf", 110 * MS, 200 * MS))
        self.assertEqual(self.tree(profile, "--filter", "*>10").stdout, (
            "  100ms - root  [at 0.000000s]\n"
            "       20ms - z  [at 0.000000s]\n"
            "       11ms - y  [at 0.050000s]\n"
            "        1ms - a\\x1b (1 calls)\n"
            "       11ms - b (2 calls)\n"
            "       56ms - ???\n"
            "   90ms - leaf  [at 0.110000s]\n"))

    def test_a_slow_scope_has_its_own_arguments_and_a_sum_has_none(self):
        profile = Profile()
        for label, start, end in ((("???", "in"), 1, 3), (("query", "a\nb", "c"), 0, 4),
                                  (("query", "quick"), 4, 4), (("query", "d"), 5, 8),
                                  (("request", "41"), 0, 12), (("request", "42"), 2000, 2003)):
            profile.interval(profile.call(*label), start * MS + 1999, end * MS + 1999)
        self.assertEqual(self.tree(profile).stdout, (
            "   12ms - request @ 41  [at 0.000001s]\n"
            "        4ms - query @ a\\nb, c  [at 0.000001s]\n"
            "            2ms - ??? @ in  [at 0.001001s]\n"
            "            2ms - ???\n"
            "        3ms - query @ d  [at 0.005001s]\n"
            "        0ms - query (1 calls)\n"
            "        5ms - ???\n"
            "    3ms - request @ 42  [at 2.000001s]\n"))

    def test_the_time_of_a_request_finds_its_samples(self):
        self.save(sampled(monotonic_start=0).sample("startup", time=5 * MS)
                  .sample("inside", time=706 * MS), "run/a")
        self.save(recorded(monotonic_start=700 * MS).interval("request", 5 * MS, 9 * MS), "run/b")
        time = re.search(r"\[at (.*)]", self.mmprof("tree", "run").stdout)[1]
        self.assertEqual((time, self.folded("--cpu", "--from", time, "run")),
                         ("0.705000s", ["app;inside 1000000"]))

    def test_labels_may_hold_the_filters_own_marks(self):
        profile = Profile().interval("Vec<T>@x", 0, 5 * MS)
        self.assertEqual(self.tree(profile, "-F", "Vec<T>@x@1>0").stdout,
                         "    5ms - Vec<T>@x  [at 0.000000s]\n")

    def test_threads_get_headings_and_other_counters_their_unit(self):
        profile = Profile(counter=INSTRUCTIONS).name_thread(2, "worker")
        profile.intervals(("b", 0, 7000, 2), ("a", 0, 6000, 1))
        self.assertEqual(self.tree(profile).stdout, (
            "app (pid 7), thread 1:\n 6000 instructions - a\n\n"
            "app (pid 7), thread 2 worker:\n 7000 instructions - b\n"))

    def test_many_labels_and_deep_nesting(self):
        profile = Profile()
        for depth in range(100000):
            profile.interval("deep", 100000 - depth, 100000 + depth)
        labels = [f"label {number * 7919 % 50000}" for number in range(100000)]
        for number, label in enumerate(labels):
            profile.interval(label, 300000 + number, 300001 + number)
        lines = self.tree(profile.interval("root", 0, MS), "-F", "*@200000").stdout.splitlines()
        self.assertEqual(lines[1:], ["        0ms - deep (1 calls)"] + [
            f"        0ms - {label} (2 calls)" for label in sorted(set(labels))])

    def test_nothing_to_show_and_a_bad_filter_are_explained(self):
        profile = Profile().interval("a", 0, 5)
        self.assertIn("no scope", self.tree(profile).stderr)
        self.assertIn("bad filter '*>x'", self.tree(profile, "-F", "*>x", status=2).stderr)
