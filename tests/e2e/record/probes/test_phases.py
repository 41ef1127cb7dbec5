"""With no options, the samples choose the long-running functions, and those get probes."""

import json
import shutil

from record.probes.probing import ProbeCase, build
from recording import outline


def program():
    return build("phases.c", "-O0", "-fcf-protection=none")


class Phases(ProbeCase):
    def phases(self, *arguments, **options):
        return [profile for profile in self.probe(*arguments, **options)
                if profile.facts.get("costs") == "phases"]

    def summary(self, *options):
        return json.loads(self.mmprof("summarize", "--format", "json", *options, "out").stdout)

    def test_long_functions_are_probed_and_short_ones_are_not(self):
        profile, = self.phases(program(), "phases")
        self.assertEqual(self.done.stdout, "0 0\n")
        self.assertRegex(outline(profile),
                         r"^main\(run_scenario\(run_phases\(p_outer\((p_phase ?){5,}\)\)\)\)$")
        exact = [event for event in profile.events if event.kind == "Function"]
        self.assertEqual({event.text for event in exact}, {"p_phase"})
        self.assertGreater(min(event.end - event.start for event in exact), 29e6)
        self.assertFalse(any(event.unfinished for event in profile.events))
        self.assertIn("mmprof summarize --intervals", self.done.stderr)

    def test_a_call_that_was_under_way_is_drawn_from_its_first_sample(self):
        for scenario in ("phases", "exit"):
            profile, = self.phases(program(), scenario)
            main = profile.events[-1]
            self.assertEqual((main.text, main.kind, main.unfinished), ("main", "Estimated", False))
            first_call = min(event.start for event in profile.events if event.kind == "Function")
            self.assertGreater(first_call - main.start, 80e6)

    def test_the_costs_are_the_samples_and_the_counts_are_lower_bounds(self):
        self.phases(program(), "phases")
        self.assertEqual(self.summary()["costs"], "samples")
        self.assertNotIn("lower_bounds", self.summary())
        intervals = self.summary("--intervals")
        self.assertEqual((intervals["lower_bounds"], intervals["incomplete"]), (True, False))
        self.assertIn("Count, at least", self.mmprof("summarize", "--intervals", "out").stdout)
        trace = json.loads(self.mmprof("export", "--format", "chrome", "out").stdout)
        self.assertLessEqual({("p_phase", "Function"), ("main", "Estimated")},
                             {(event["name"], event.get("cat")) for event in trace["traceEvents"]})

    def test_a_copy_keeps_its_costs(self):
        self.phases(program(), "phases")
        for options, member, value in (([], "costs", "samples"),
                                       (["--intervals"], "lower_bounds", True)):
            self.mmprof("edit", "filter", "--drop-arguments", *options,
                        "-o", "copy.mm_profdata", "out")
            summary = self.mmprof("summarize", "--format", "json", "copy.mm_profdata").stdout
            self.assertEqual(json.loads(summary)[member], value)

    def test_a_probe_that_is_hot_is_removed(self):
        profile, = self.phases("--save-functions", "set", program(), "hot")
        self.assertLess(self.counts(profile)["p_hot"], 1000)
        main = profile.events[-1]
        self.assertLess(max(event.end for event in profile.events if event.text == "p_hot"),
                        main.end - 250e6)
        self.assertNotIn("p_hot", (self.folder / "set").read_text())

    def test_so_is_one_whose_jumps_are_hot_within_one_call(self):
        self.phases("--save-functions", "set", program(), "interpreter")
        self.assertNotIn("p_interpret", (self.folder / "set").read_text())

    def test_a_later_process_has_the_probes_with_no_samples_of_its_own(self):
        # That process may be gone before mmrec reads its command line.
        later, = [profile for profile in self.phases(program(), "two")
                  if not profile.metadata["cmd"].endswith("two")]
        self.assertEqual(self.counts(later)["p_phase"], 3)

    def test_the_saved_set_counts_every_call_of_a_second_run(self):
        self.phases("--save-functions", "set", "-x", "run_*", program(), "phases")
        self.assertEqual((self.folder / "set").read_text().splitlines()[1:],
                         ["main phases", "p_outer phases", "p_phase phases"])
        profile = self.probe_one("--functions-from", "set", program(), "phases")
        self.assertEqual(outline(profile), "main(p_outer(" + " ".join(["p_phase"] * 5) + "))")

    def test_a_run_that_is_too_short_saves_main(self):
        self.phases("--save-functions", "set", build("family.c", "-O0"), "work", "1")
        self.assertEqual("lists only main" in self.done.stderr,
                         (self.folder / "set").read_text().splitlines()[1:] == ["main"])
        profile = self.probe_one("--functions-from", "set", build("family.c", "-O0"), "work", "1")
        self.assertIn("main", profile.labels())

    def test_no_code_changes_in_a_process_with_anonymous_executable_memory(self):
        self.assertEqual((self.phases(program(), "jit"), self.done.stdout), ([], "0\n"))

    def test_a_long_call_in_generated_code_is_passed_over(self):
        self.assertEqual(self.phases(program(), "generated"), [])

    def test_a_library_that_was_written_over_gets_none_of_its_earlier_probes(self):
        first, second = (build("versions.c", "-O0", "-fcf-protection=none", "-shared", "-fpic",
                               f"-DLIBRARY={number}", name="libversion.so") for number in (1, 2))
        shutil.copy(first, self.folder)
        user = build("versions.c", f"-L{self.folder}", f"-Wl,-rpath,{self.folder}", "-lversion")
        self.phases("sh", "-c", '"$0" && cat "$1" >libversion.so && "$0"', user, second)
        self.assertEqual(self.done.stdout, "intact\n")

    def test_the_probes_go_when_it_gets_such_memory(self):
        self.assertEqual(len(self.phases(program(), "late-jit")), 1)

    def test_nothing_is_traced(self):
        self.phases(program(), "tracer")
        self.assertEqual(self.done.stdout, "TracerPid:\t0\n")

    def test_samples_can_be_had_alone(self):
        self.assertEqual((self.phases("--no-probes", "--sample", program(), "while"),
                          self.done.stdout), ([], "0\n"))

    def test_list_cannot_know_what_the_samples_will_choose(self):
        self.assertIn("add -f '*'", self.mmrec("--list", program(), status=125).stderr)
