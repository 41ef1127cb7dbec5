"""measureme's command names: their options, their file names, and faults they do not share."""

import os
import shutil
from decimal import Decimal

from analyzers.measureme.commands import NAMES, FrontCase, nanoseconds, table_rows
from harness import BUILD
from profiles import EVENTS, INDEX, INSTRUCTIONS, STRINGS, Profile, page, small_profile


def recursive():
    return Profile().intervals(("walk", 20, 60), ("walk", 0, 100))


class Summarize(FrontCase):
    def summarize(self, *arguments):
        return self.front("summarize", "summarize", *arguments).stdout

    def test_the_layout_is_measuremes(self):
        profile = Profile().intervals(("lex", 0, 12_345), ("type_check", 0, 2_000_000))
        self.assertEqual(self.summarize(self.save(profile)), """\
+-------------+-----------+-----------------+---------+------------+
| Item        | Self time | % of total time | Time    | Item count |
+-------------+-----------+-----------------+---------+------------+
| type_check  | 1.99ms    | 99.383          | 2.00ms  | 1          |
| lex ......  | 12.34µs   | 0.617           | 12.34µs | 1          |
+-------------+-----------+-----------------+---------+------------+
Total cpu time: 2ms
+------+---------------+
| Item | Artifact Size |
+------+---------------+
+------+---------------+
""")

    def test_time_counts_recursion_twice_and_loading_but_not_hashing(self):
        profile = recursive().intervals(
            ("inner", 110, 120), ("query", 100, 130, 1, "IncrementalLoadResult"),
            ("query", 130, 135, 1, "IncrementalResultHashing"),
            ("query", 140, 147, 1, "QueryBlocked"))
        self.summarize("--json", self.save(profile))
        self.assertEqual({row["label"]: nanoseconds(row["time"])
                          for row in self.json_of("test.json")["query_data"]},
                         {"walk": 140, "inner": 10, "query": 37})

    def test_percent_above_filters_rows_and_says_what_is_left(self):
        path = self.save(small_profile())
        for option in ["-p", "25"], ["-p25"], ["--percent-above=25"]:
            text = self.summarize(*option, path)
            self.assertEqual(set(table_rows(text)), {"Item", "emit", "parse"})
            self.assertIn("\nFiltered results account for 70.000% of total time.\n", text)
        self.assertIn("from 0 to 100",
                      self.front("summarize", "summarize", "-p", "101", path, status=1).stderr)

    def test_a_stem_with_a_dot_names_its_own_input_and_output(self):
        self.save(recursive(), "my.mm_profdata")
        self.save(small_profile(), "my.crate-1.mm_profdata")
        self.assertEqual(self.summarize("--json", "my.crate-1"), "")
        self.assertEqual(len(self.json_of("my.crate-1.json")["query_data"]), 3)

    def test_instructions_are_not_shown_as_time(self):
        path = self.save(Profile(counter=INSTRUCTIONS).interval("work", 0, 6 * 10**9))
        self.assertEqual(table_rows(self.summarize(path))["work"][0], "6000000000 instructions")
        self.assertIn("0 instructions - 6000000000 instructions", self.front("mmview", path).stdout)
        for command in ["summarize", "summarize", "--json"], ["crox"]:
            self.assertIn("gives instructions as nanoseconds", self.front(*command, path).stderr)


class Diff(FrontCase):
    def setUp(self):
        super().setUp()
        self.save(small_profile().integer("old.o", 7, kind="ArtifactSize"), "a.mm_profdata")
        self.save(recursive().interval("emit", 100, 150).integer("new.o", 9, kind="ArtifactSize"),
                  "b.mm_profdata")

    def rows(self, *arguments):
        return table_rows(self.front("summarize", "diff", *arguments).stdout)

    def test_new_and_gone_labels_and_artifacts(self):
        rows = self.rows("a", "b")
        self.assertEqual(rows["walk"][:5], ["+100ns", "new", "+140ns", "new", "+2"])
        self.assertEqual(rows["parse"][:5], ["-30ns", "-100.00%", "-50ns", "-100.00%", "-1"])
        self.assertEqual(rows["emit"][:2], ["+10ns", "+25.00%"])
        self.assertEqual((rows["old.o"], rows["new.o"]), (["-7 bytes"], ["9 bytes"]))

    def test_exclusions_repeat_and_match_substrings(self):
        self.assertEqual(set(self.rows("-e", "al", "--exclude", ".o", "-eex", "a", "b")),
                         {"Item", "parse", "emit"})

    def test_saved_summaries_are_read_and_never_replaced(self):
        for stem in "ab":
            self.front("summarize", "summarize", "--json", stem)
        self.assertEqual(self.rows("a.json", "b.json"), self.rows("a", "b"))
        saved = self.text_of("b.json")
        self.front("summarize", "diff", "--json", "a.json", "b.json")
        self.assertEqual(nanoseconds(self.json_of("b.diff.json")["total_time"]["duration"]), 50)
        done = self.front("summarize", "diff", "--json", "b.json", "b", status=1)
        self.assertIn("one of the inputs", done.stderr)
        self.assertEqual(self.text_of("b.json"), saved)

    def test_the_two_ways_to_count_recursion_are_never_mixed(self):
        self.mmprof("summarize", "-f", "json", "-o", "ours.json", "b")
        self.assertEqual(self.rows("ours.json", "b")["walk"][2], "+0ns")
        self.front("summarize", "summarize", "--json", "b")
        self.assertIn("recursion",
                      self.front("summarize", "diff", "ours.json", "b.json", status=4).stderr)

    def test_different_units_are_refused(self):
        self.save(small_profile(counter=INSTRUCTIONS), "c.mm_profdata")
        self.assertRegex(self.front("summarize", "diff", "a", "c", status=4).stderr,
                         "wall-time.*instructions")


class Aggregate(FrontCase):
    def aggregate(self, *profiles, **options):
        paths = [self.save(profile, f"{n}.mm_profdata") for n, profile in enumerate(profiles)]
        return self.front("summarize", "aggregate", *paths, **options)

    def test_threads_pair_by_their_events_whatever_their_ids(self):
        done = self.aggregate(
            Profile().intervals(("read", 0, 10, 1), ("write", 0, 100, 2), ("odd", 0, 1, 3)),
            Profile().intervals(("write", 0, 105, 8), ("read", 0, 12, 9)))
        self.assertTrue(done.stdout.endswith(
            "Largest 2 variances:\n  ±1 ns: Scope `read()`\n  ±2.5 ns: Scope `write()`\n"))
        self.assertIn("left out 1 of the runs' 5 threads", done.stderr)

    def test_instants_divide_the_interval_that_holds_them(self):
        profile = Profile().instant("early", 3).instant("late", 12).interval("inner", 10, 19)
        text = self.aggregate(profile.interval("outer", 0, 20)).stdout
        self.assertEqual(text.split("\n\nLargest")[0].replace("Scope ", "").splitlines(), [
            "Smallest 4 durations:", "  1 ns: in `outer()`, after `inner()`",
            "  2 ns: in `inner()`, before Instant `late()`",
            "  3 ns: in `outer()`, before Instant `early()`", "  7 ns: 2 occurrences, or 40.00%"])

    def test_runs_with_other_events_are_refused(self):
        self.assertIn("no thread of", self.aggregate(recursive(), small_profile(), status=4).stderr)


class Others(FrontCase):
    def test_crox_keeps_fractions_of_microseconds_and_arguments(self):
        profile = Profile()
        event, = self.slices(self.save(profile.interval(profile.call("open", 'a"b', "c"), 5, 255)),
                             parse_float=Decimal)
        self.assertEqual((event["ts"], event["dur"], event["args"]),
                         (10**15 + Decimal("0.005"), Decimal("0.25"), {"arg0": 'a"b', "arg1": "c"}))

    def test_crox_collapses_threads_and_drops_short_intervals(self):
        path = self.save(Profile().intervals(
            ("a", 0, 2000, 11), ("b", 1000, 2999, 12), ("c", 2500, 9000, 13)))
        self.assertEqual({event["name"]: event["tid"]
                          for event in self.slices("--collapse-threads", path)},
                         {"a": 0, "b": 1, "c": 0})
        kept = self.slices("--minimum-duration", "2", path)
        self.assertCountEqual([event["tid"] for event in kept], [11, 13])

    def test_crox_joins_files_and_a_folder(self):
        for number, name in enumerate(["one", "all/two", "all/three"]):
            self.save(Profile(process_id=number).interval("a", 0, 1), name + ".mm_profdata")
        self.assertCountEqual([event["pid"] for event in self.slices("one", "--dir", "all")],
                              [0, 1, 2])

    def test_stack_collapse_keeps_each_label_one_frame_under_rustc(self):
        self.front("stack_collapse", self.save(
            Profile().intervals(("a;b", 1, 3), ("c\nd", 0, 9), ("e", 10, 14))))
        self.assertCountEqual(self.text_of("out.stacks_folded").splitlines(),
                              ["rustc 1", "rustc;c\\nd 7", "rustc;c\\nd;a；b 2", "rustc;e 4"])

    def test_mmview_selects_a_thread_and_keeps_the_profiles_origin(self):
        profile = Profile().interval("first", 1000, 2000, 1)
        path = self.save(profile.interval(profile.call("\x1b[2J", "x", "y"), 4000, 9999, 2))
        self.assertEqual(self.front("mmview", "-t", "2", path).stdout,
                         "{\n    kind: Scope,\n    label: \\x1b[2J,\n    additional_data: [x,y],\n"
                         "    payload: 3 μs - 8 μs,\n    thread_id: 2,\n}\n")

    def test_truncate_ends_on_a_whole_event_and_keeps_all_strings(self):
        for version in 8, 9:
            profile = Profile(version).intervals(*((f"e{n}", n, n + 1) for n in range(9)))
            self.save(profile.encode(page_size=90))
            self.front("mmedit", "truncate", "test.mm_profdata")
            self.assertEqual(self.events("test.truncated"), self.events("test")[:12 - version])
            self.assertFalse(self.summary("test.truncated")["incomplete"])

    def test_truncate_copies_pages_as_they_are(self):
        profile = small_profile()
        events, strings, index = profile.streams
        kept = page(STRINGS, strings) + page(EVENTS, events[:40]) + page(INDEX, index)
        self.save(profile.header() + kept + page(EVENTS, events[40:]))
        self.front("mmedit", "truncate", "test")
        self.assertEqual((self.folder / "test.truncated.mm_profdata").read_bytes(),
                         profile.header() + kept)

    def test_a_closed_pipe_is_quiet(self):
        path = self.save(small_profile())
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for command in (["mmview"], ["summarize", "summarize"], ["summarize", "aggregate"],
                        ["summarize", "diff", path]):
            self.assertEqual(self.front(*command, path, stdout=writer).stderr, "")

    def test_a_failure_leaves_no_output_file(self):
        path = self.save(b"MMPD\x0a\0\0\0")
        for command in (["crox"], ["flamegraph"], ["stack_collapse"], ["mmedit", "truncate"],
                        ["summarize", "summarize", "--json"]):
            self.assertIn("newer mmprof", self.front(*command, path, status=1).stderr)
        self.assertCountEqual(os.listdir(self.folder), [".links", path.name])

    def test_usage_errors_point_to_help_that_works(self):
        for name in NAMES:
            self.assertIn(name, self.front(name, status=2).stderr)
            self.assertIn("Usage:", self.front(name, "--help").stdout)
        advice = self.front("summarize", "diff", "a", status=2).stderr.split("see mmprof ")[1]
        self.assertIn("Examples:\n  summarize diff", self.mmprof(*advice.split()).stdout)

    def test_the_installed_names_work_after_the_tree_is_moved(self):
        self.run_command("meson", "install", "-C", BUILD, "--no-rebuild",
                         "--destdir", self.folder / "staged")
        moved = shutil.move(self.folder / "staged", self.folder / "moved")
        folder, = moved.glob("**/libexec/mmprof")
        self.assertLessEqual(set(NAMES), set(os.listdir(folder)))
        self.assertIn("label: lex",
                      self.run_command(folder / "mmview", self.save(small_profile())).stdout)
