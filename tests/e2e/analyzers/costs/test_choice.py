"""Which costs the verbs show of a recording with intervals, with samples, or with both."""

from profiles import INSTRUCTIONS, ReaderCase, figures, recorded, sampled


class Choice(ReaderCase):
    def setUp(self):
        super().setUp()
        self.scopes = recorded().intervals(("lex", 10, 30), ("parse", 0, 50))
        self.save(self.scopes, "alone/m.mm_profdata")
        self.save(self.scopes, "both/m.mm_profdata")
        shell = sampled("sh", process_id=6, lost=4, facts={"incomplete": "samples were lost"})
        for folder in "both", "sampled":
            self.save(shell.samples("main;fork", folder == "both"), folder + "/a.mm_profdata")
            self.save(sampled().samples("main;work", 3), folder + "/z.mm_profdata")

    def test_the_samplers_profiles_change_nothing_for_a_program_with_scopes(self):
        for verb in [("summarize",), ("summarize", "-f", "json"), ("flamegraph",), ("tree",),
                     ("callgraph",), ("export", "-f", "folded"), ("summarize", "--intervals")]:
            with self.subTest(verb):
                alone, both = self.mmprof(*verb, "alone"), self.mmprof(*verb, "both")
                self.assertEqual((both.stdout, both.stderr), (alone.stdout, alone.stderr))

    def test_the_gate_judges_the_intervals_although_the_samples_are_incomplete(self):
        self.mmprof("check", "--baseline", "base.json", "--update", "alone")
        done = self.mmprof("check", "--baseline", "base.json", "both")
        self.assertNotIn("incomplete", done.stderr)

    def test_a_recording_that_is_named_is_not_skipped_in_silence(self):
        self.assertIn("samples are left out", self.mmprof("summarize", "alone", "sampled").stderr)
        self.assertEqual(self.mmprof("summarize", "--intervals", "alone", "sampled").stderr, "")

    def test_cpu_wall_and_samples_skip_the_intervals(self):
        for option in "--cpu", "--wall", "--samples":
            with self.subTest(option):
                summary = self.summary(option, "both")
                self.assertEqual(set(figures(summary, "self")), {"main", "fork", "work"})
                self.assertEqual((summary["incomplete"], summary["lost"]), (True, 4))

    def test_without_intervals_the_default_is_cpu(self):
        self.assertEqual(self.summary("sampled"), self.summary("--cpu", "both"))

    def test_info_dump_and_timelines_show_everything(self):
        self.assertEqual(len(self.info("both")), 3)
        self.assertEqual({event["label"] for event in self.events("both")},
                         {"lex", "parse", "fork", "work"})
        trace = self.mmprof("export", "-f", "chrome", "both").stdout
        for label in "lex", "fork", "work":
            self.assertIn(f'"{label}"', trace)
        self.assertEqual(len(self.info("--intervals", "both")), 1)

    def test_a_timeline_of_counted_intervals_leaves_the_samples_out(self):
        self.save(recorded(counter=INSTRUCTIONS).interval("lex", 0, 9), "both/m.mm_profdata")
        self.assertEqual([event["name"] for event in self.trace("both", phase="X")], ["lex"])

    def test_a_profile_that_died_at_birth_does_not_hide_the_samples(self):
        self.save(recorded(complete=False), "sampled/b.mm_profdata")
        self.assertEqual(self.summary("sampled")["samples"], 4)

    def test_asking_for_what_is_not_there_gives_the_remedy(self):
        self.assert_refused("summarize", "--cpu", "alone", saying="no samples.*mmrec --sample")
        self.assert_refused("flamegraph", "--wall", "alone", saying="no samples; leave out --wall")
        self.assert_refused("summarize", "--intervals", "sampled", saying="no intervals; leave")

    def test_choices_that_contradict_each_other_are_refused(self):
        self.assert_refused("summarize", "--cpu", "--wall", "both", saying="give one", status=2)
        self.assert_refused("summarize", "--samples", "--wall", "both", saying="--wall", status=2)
