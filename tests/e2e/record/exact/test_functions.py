"""-f and -x, in programs that were not changed."""

import shutil

from record.exact.counting import CALLS, GUESTS, ExactCase, lengths
from recording import outline


class Functions(ExactCase):
    def calls(self, *arguments, glob="f_*"):
        return self.count_one(CALLS, *arguments, options=("-f", glob))

    def test_a_function_counts_from_its_first_instruction_to_its_return(self):
        self.assertEqual(lengths(self.calls("leaf", 1000), "f_leaf"), [2001])
        self.assertEqual(self.functions(), {"f_leaf": (1, 2001, 2001)})

    def test_recursion_50000_deep(self):
        self.assertEqual(len(self.calls("recursion", 50000).events), 50000)

    def test_tail_calls_are_counted_and_do_not_pile_up(self):
        self.assertEqual(outline(self.calls("tail_calls", 3)), " ".join(["f_ping(f_pong)"] * 3))
        self.assertEqual(self.functions(), {"f_ping": (3, 3, 10), "f_pong": (3, 7, 7)})

    def test_a_function_that_only_runs_on_another_stack_is_counted(self):
        recording = self.calls("coroutine", glob="f_leaf")
        self.assertEqual((lengths(recording, "f_leaf"), recording.facts.get("invalid")),
                         ([21], None))

    def test_linked_loaded_and_reloaded_libraries(self):
        recording = self.calls("libraries", GUESTS / "loaded.so", glob="in_library")
        linked, *loaded = lengths(recording, "in_library")
        self.assertEqual(loaded, [linked + 200, linked + 400])

    def test_a_stripped_library_offers_its_exported_functions(self):
        if not shutil.which("strip"):
            self.skipTest("strip is not installed")
        self.run_command("strip", "-o", "bare.so", GUESTS / "loaded.so")
        self.assertEqual(len(self.calls("libraries", "./bare.so", glob="in_library").events), 3)

    def test_children_that_are_execd(self):
        recordings = self.count("sh", "-c", '"$0" leaf 10; "$0" leaf 20; true', CALLS,
                                options=("-f", "f_leaf"))
        self.assertEqual([lengths(recording, "f_leaf") for recording in recordings], [[21], [41]])

    def test_eight_threads_report_equal_counts(self):
        recording = self.calls("threads", 8)
        self.assertEqual((lengths(recording, "f_leaf"), len(recording.threads)), ([1000001] * 8, 8))

    def test_excluded_functions_count_toward_their_callers(self):
        recording = self.count_one(CALLS, "tail_calls", 1, options=("-f", "f_*", "-x", "*pong"))
        self.assertEqual((outline(recording), lengths(recording, "f_ping")), ("f_ping", [4]))

    def test_selecting_everything_changes_no_count(self):
        self.assertEqual(lengths(self.calls("long_jump", glob="*"), "f_land"),
                         lengths(self.calls("long_jump", glob="f_land"), "f_land"))

    def test_a_glob_that_matches_nothing_is_reported(self):
        self.assertEqual(self.calls("leaf", 1, glob="f_laef").labels(), ["calls"])
        self.assertIn('"f_laef" matched no function', self.output.stderr)
