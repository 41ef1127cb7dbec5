"""libmmprof as another program meets it: the manual's example, and its link flags."""

from decoder.mm.test_sums import past_the_budget
from harness import BUILD
from profiles import ReaderCase, recorded

EXAMPLES = BUILD / "docs/examples"


class Library(ReaderCase):
    def test_the_example_runs_against_both_libraries(self):
        profile = recorded(lost=2)
        profile.intervals((profile.call("parse", "a.c"), 0, 10), ("lex", 20, 25),
                          (profile.call("parse", "b.c"), 10, 50))
        for name in "slowest", "slowest_static":
            done = self.run_command(EXAMPLES / name, self.save(profile))
            self.assertEqual(done.stdout, "parse: 45 ns\nlex: 5 ns\n"
                                          "The slowest parse took 40 on thread 1, b.c\n")
            self.assertIn("2 events were lost", done.stderr)
            self.assertIn("cannot open missing",
                          self.run_command(EXAMPLES / name, "missing", status=1).stderr)

    def test_the_status_counts_the_events_that_were_overwritten_or_added_up(self):
        snapshot = recorded(facts={"overwritten": 8}).interval("parse", 0, 10)
        for profile, line in ((snapshot, "8 overwritten, 0 summed, only kept events 1"),
                              (past_the_budget(), "0 overwritten, 5 summed, only kept events 0")):
            self.assertIn(line, self.run_command(BUILD / "tests/e2e/analyzers/costs/library_user",
                                                 self.save(profile)).stdout)

    def test_pkg_config_names_the_dependencies_for_static_linking_only(self):
        dependencies = {"-lglib-2.0", "-ljson-c", "-lz"}
        for options, expected in ([], set()), (["--static"], dependencies):
            flags = self.run_command("pkg-config", "--libs", *options,
                                     BUILD / "meson-private/mmprof.pc").stdout.split()
            self.assertIn("-lmmprof", flags)
            self.assertEqual(dependencies.intersection(flags), expected)
