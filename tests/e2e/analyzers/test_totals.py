"""Every view of the same inputs has the same totals, on any number of cores."""

from analyzers.samples import ViewCase, random_profile
from harness import ONE_CORE
from profiles import INSTRUCTIONS, Profile, figures, recorded


class Totals(ViewCase):
    def test_stacks_groups_and_the_call_graph_add_up_to_the_summary(self):
        self.save_run(3)
        self.save(Profile().intervals(("a", 0, 10), ("b", 5, 20), ("a", 90, 70)), "run/overlap")
        summary = self.summary("run")
        selves = sum(figures(summary, "self").values())
        self.assertEqual(selves + summary["gaps"], summary["total"])
        self.assertEqual(sum(int(line.split()[-1]) for line in self.folded("run")),
                         summary["total"])
        for key in "process", "thread", "kind", "argument":
            groups = self.summary("--by", key, "run")
            self.assertEqual(sum(figures(groups, "self").values()), selves)
        functions = {"items": self.graph("run")["functions"]}
        self.assertEqual(figures(functions, "count", "self", "total"),
                         figures(summary, "count", "self", "total"))

    def test_a_folder_is_the_sum_of_its_files(self):
        self.save_run(12)
        whole = self.summary("run")
        parts = [self.summary(path) for path in sorted((self.folder / "run").iterdir())]
        for key, join in ("count", sum), ("self", sum), ("total", sum), ("min", min), ("max", max):
            self.assertEqual(figures(whole, key), {
                label: join(figures(part, key)[label] for part in parts) for label in "abcdef"})
        self.assertEqual((whole["processes"], whole["threads"], whole["counts"], whole["values"]), (
            12, 36, [{"label": "bytes", "total": 66}],
            [{"label": "depth", "count": 12, "last": -11, "mean": -5.5, "min": -11, "max": 0}]))

    def test_the_number_of_cores_changes_no_byte(self):
        self.save_run(30)
        for n in 5, 20:
            self.save(random_profile(n).encode()[:-9], f"run/{n:02}.mm_profdata")
        for verb in (("summarize", "--by", "label,thread"), ("flamegraph", "-t", "2"),
                     ("callgraph",), ("export", "-f", "pprof")):
            one, all_cores = (self.mmprof(*verb, "run", encoding=None, **options)
                              for options in (ONE_CORE, {}))
            self.assertEqual((one.stdout, one.stderr), (all_cores.stdout, all_cores.stderr))
            self.assertRegex(one.stderr, rb"(?s)run/05.*run/20")

    def test_the_first_bad_file_is_the_one_reported(self):
        self.save_run(30)
        self.save(b"rubbish!", "run/20.mm_profdata")
        self.assert_refused("summarize", "run", saying="run/20.* is not a profile")
        self.save(Profile(counter=INSTRUCTIONS), "run/10.mm_profdata")
        self.assert_refused("summarize", "run", saying="run/00.* but run/10", status=4)

    def test_invalid_costs_show_wherever_incompleteness_does(self):
        self.save(recorded().interval("a", 0, 1), "run/a.mm_profdata")
        self.save(Profile(mmrec={"invalid": "it was shared"}).interval("a", 0, 1), "run/b")
        self.assertEqual([profile["invalid"] for profile in self.info("run")], [False, True])
        for verb in ("summarize", "-fjson"), ("export", "-fchrome"), ("callgraph", "-fjson"):
            self.assertIn('"invalid": true', self.mmprof(*verb, "run").stdout)
        for verb in "summarize", "flamegraph", "callgraph":
            self.assertIn("the costs are invalid", self.mmprof(verb, "run").stdout)
        self.assertRegex(self.mmprof("info", "run/b").stdout, r"valid +no\n")
