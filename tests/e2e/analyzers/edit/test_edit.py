"""mmprof edit: what it keeps, what it really removes, and that it spares its input."""

import gzip
import signal

from analyzers.samples import ViewCase, compiler
from decoder.mm.test_sums import past_the_budget
from profiles import INSTRUCTIONS, Profile, figures
from recorder.long_runs import LONG_RUNS, recursions
from recording import RecorderCase, Recording

OUT = "out.mm_profdata"
ROUNDS = 20000


def secretive():
    profile = Profile(cmd="/home/secret/rustc --crate-name secret_crate")
    profile.string("secret and unused")
    profile.interval(profile.call("parse", "secret.c"), 0, 5)
    return profile.interval(profile.string("lex\x1esecret.h"), 5, 9)


class Edit(ViewCase):
    def edit(self, *arguments):
        """The figures of what it wrote, which the recorder's tests must find well-formed."""
        self.mmprof("edit", *arguments, "-o", OUT)
        Recording((self.folder / OUT).read_bytes())
        return figures(self.summary(OUT), "count", "self")

    def test_a_time_range_shortens_what_reaches_out_of_it(self):
        self.save(compiler().instant("in", 35).instant("out", 65).integer("n", 1, kind="Count"))
        self.assertEqual(self.edit("filter", "--from", "20ns", "--to", "65", "test"),
                         {"main": (1, 0), "parse": (2, 20), "lex": (2, 10), "emit": (2, 15)})
        summary = self.summary(OUT)
        self.assertEqual((summary["total"], summary["instants"], summary["counts"]),
                         (45, [{"label": "in", "count": 1}], []))
        self.assertEqual(self.info(OUT)[0]["edited"], "from 20 ns to 65 ns")

    def test_a_range_is_on_the_timeline_of_all_inputs(self):
        self.save(Profile().interval("early", 0, 100), "run/a")
        self.save(Profile(start_time=10**18 + 1000).interval("late", 0, 100), "run/b")
        self.assertEqual(self.edit("filter", "--from", "1.04us", "run"), {"late": (1, 60)})

    def test_a_counter_has_no_time_range(self):
        self.assert_refused("edit", "filter", "--to", "5", "-o", OUT,
                            self.save(compiler(counter=INSTRUCTIONS)), saying="no time range")

    def test_the_cost_of_a_dropped_label_falls_to_its_parent(self):
        self.save(compiler())
        self.assertEqual(self.edit("filter", "-x", "parse", "-x", "e*", "test"),
                         {"main": (1, 80), "lex": (3, 20)})
        self.assertNotIn(b"parse", (self.folder / OUT).read_bytes())
        self.assertEqual(self.edit("filter", "--label", "parse", "test"), {"parse": (2, 50)})

    def test_a_dropped_thread_leaves_no_name(self):
        self.save(compiler().interval("spy", 0, 1, 2).name_thread(2, "hidden").name_thread(1, "ui"))
        self.assertNotIn("spy", self.edit("filter", "--thread", "ui", "test"))
        self.assertEqual(self.info(OUT)[0]["threads"], [{"id": 1, "name": "ui", "events": 9}])
        self.assertNotIn(b"hidden", (self.folder / OUT).read_bytes())

    def test_dropped_arguments_and_the_command_line_are_not_in_the_file(self):
        self.save(secretive(), "run/a")
        self.save(secretive(), "run/b")
        for source in "run/a", "run":
            self.edit("filter", "--drop-arguments", source)
            self.assertNotIn(b"secret", (self.folder / OUT).read_bytes())
            self.assert_same_figures(OUT, source)

    def test_truncating_keeps_the_first_events_and_says_so(self):
        self.save(compiler().name_thread(1, "ui"))
        self.assertEqual(self.edit("truncate", "-n2", "test"), {"lex": (1, 10), "parse": (1, 20)})
        profile = self.info(OUT)[0]
        self.assertEqual((profile["incomplete"], profile["threads"][0]["name"]), (True, "ui"))
        self.edit("truncate", "-n1", "test")
        self.assertEqual(self.info(OUT)[0]["edited"], "first 1 event")
        self.edit("truncate", "--max-events", "9", "test")
        self.assert_same_figures(OUT, "test")

    def test_the_input_is_replaced_only_when_asked(self):
        path = self.save(secretive())
        before = path.read_bytes()
        options = "edit", "filter", "--drop-arguments", path
        self.assert_refused(*options, saying="-o FILE or --in-place", status=2)
        self.assert_refused(*options, "-o", path, saying="one of the inputs")
        self.assertEqual(path.read_bytes(), before)
        self.mmprof(*options, "--in-place")
        self.assertNotIn(b"secret", path.read_bytes())
        self.assertEqual((len(self.events(path)), list(self.folder.iterdir())), (2, [path]))

    def test_a_mistyped_label_does_not_empty_the_input(self):
        path = self.save(compiler())
        self.assert_refused("edit", "filter", "-l", "prase", "--in-place", path, saying="no event")
        self.assertEqual(path.read_bytes(), compiler().encode())

    def test_a_merge_keeps_each_different_warning_of_any_number_of_profiles(self):
        for number in range(1001):
            warning = "rare" if number == 500 else "usual"
            profile = Profile(mmrec={"warning": warning}).interval("a", 0, 1)
            self.save(profile, f"run/{number:04}.mm_profdata")
        self.edit("recover", "run")
        self.assertEqual(self.info(OUT)[0]["warning"], "usual; rare")

    def test_a_gzip_file_stays_one(self):
        path = self.save(gzip.compress(compiler().encode()), "test.mm_profdata.gz")
        self.mmprof("edit", "truncate", "--in-place", "-n1", path)
        self.assertEqual(Recording(gzip.decompress(path.read_bytes())).labels(), ["lex"])

    def test_recovering_a_file_that_is_cut_short_gives_a_clean_one(self):
        self.save(compiler().encode() + b"\0\x40\0\0\0half")
        self.assertEqual(len(self.edit("recover", "test")), 4)
        self.assertTrue(self.summary(OUT)["incomplete"])

    def test_the_reference_reader_accepts_each_edit(self):
        self.save_run(2)
        for options in (("truncate", "-n50"), ("filter", "--from", "3ms", "--to", "6ms"),
                        ("filter", "-x", "a", "-t", "2", "--drop-arguments")):
            self.assertTrue(self.edit(*options, "run"))
            self.reference_reader("check", OUT)

    def test_bad_requests_are_usage_errors(self):
        for words, saying in (([], "needs an action"), (["shrink"], "filter, truncate or recover"),
                              (["filter"], "needs --from"), (["recover", "-x", "a"], "everything"),
                              (["filter", "-n", "1"], "only for edit truncate"),
                              (["filter", "--from", "2s", "--to", "1s"], "before --to"),
                              (["truncate", "--in-place"], "either")):
            self.assert_refused("edit", *words, "-o", OUT, saying=saying, status=2)


class Recover(ViewCase, RecorderCase):
    def crash(self):
        self.run_program("deaths", "in_three_scopes", "kill", 100, status=-signal.SIGKILL)
        return self.contents()

    def contents(self):
        return {path.name: path.read_bytes() for path in (self.folder / "out").iterdir()}

    def test_a_copy_is_whole_and_spares_both_files(self):
        before = self.crash()
        self.mmprof("edit", "recover", "-o", OUT, "out")
        self.assertEqual((len(before), self.contents()), (2, before))
        self.assert_same_figures(OUT, "out")
        self.assertEqual(self.summary(OUT)["unfinished"], 3)
        self.reference_reader("check", OUT)

    def test_in_place_leaves_one_file_with_the_same_figures(self):
        self.crash()
        summary = self.summary("out")
        self.assertIn("recovered out/", self.mmprof("edit", "recover", "--in-place", "out").stderr)
        self.assertEqual((len(self.contents()), self.summary("out")), (1, summary))
        self.assertIn("no side file", self.mmprof("edit", "recover", "--in-place", "out").stderr)

    def test_editing_in_place_takes_the_side_file_with_it(self):
        self.crash()
        self.mmprof("edit", "filter", "--drop-arguments", "--in-place", "out")
        (data,) = self.contents().values()
        self.assertNotIn(b"argument\xff", data)
        self.assertEqual(self.summary("out")["unfinished"], 3)

    def test_a_running_program_keeps_its_files(self):
        self.start_program("deaths", "in_three_scopes", "wait", 2)
        for action in "recover", "truncate":
            self.assert_refused("edit", action, "--in-place", "out", saying="still being recorded")
        self.assertEqual(len(self.contents()), 2)


class EditOfSums(ViewCase):
    """An edit of a long run applies its choice to the sums, or says that it cannot."""

    def record(self, bound):
        self.mmrec("-o", "run", "--no-probes", bound, "--", LONG_RUNS, "rounds", "2", str(ROUNDS))
        path, = (self.folder / "run").glob("*.mm_profdata")
        return path

    def test_a_dropped_labels_cost_falls_to_its_caller_and_its_callees_move_up(self):
        for bound in "--max-size=256K", "--keep-last=64K":
            path = self.record(bound)
            before = figures(self.summary(path), "count", "self", "total", "max")
            self.mmprof("edit", "filter", "--exclude", "round", "--in-place", path)
            summary = self.summary(path)
            count, own, total, longest = before["worker"]
            self.assertEqual(figures(summary, "count", "self", "total", "max"),
                             {"worker": (count, own + before["round"][1], total, longest),
                              "recurse": before["recurse"]})
            self.assertEqual(before["recurse"][0], 2 * recursions(ROUNDS))
            self.assertEqual((summary["incomplete"], summary["instants"][0]["count"]),
                             (False, 2 * ROUNDS))

    def test_no_text_of_a_dropped_label_stays(self):
        done = self.mmprof("edit", "filter", "--label", "round", "-o", "copy",
                           self.record("--max-size=256K"))
        summary = self.summary("copy")
        self.assertEqual((figures(summary, "count"), summary["instants"], done.stderr),
                         ({"round": 2 * ROUNDS}, [], ""))
        self.assertNotIn(b"recurse", (self.folder / "copy").read_bytes())

    def test_an_edit_by_time_or_count_says_that_it_leaves_them_out(self):
        for bound, saying in ("--max-size=256K", "incomplete"), ("--keep-last=64K", "were held"):
            path = self.record(bound)
            for edit in ["filter", "--from", "1ns"], ["truncate", "-n", "9"]:
                self.assertRegex(self.mmprof("edit", *edit, "-o", "copy", path).stderr,
                                 f"{saying}: an edit by time or count leaves out the sums")
                self.assert_refused("edit", *edit, "--in-place", path, saying="stays as it is")

    def test_cut_stacks_cannot_be_chosen_by_label(self):
        done = self.mmprof("edit", "filter", "--exclude", "far", "-o", "copy",
                           self.save(past_the_budget()))
        self.assertIn("some of their stacks are cut", done.stderr)
        self.assertTrue(self.summary("copy")["incomplete"])
