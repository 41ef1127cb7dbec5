"""The arithmetic of sums, overwritten time and the hooks' cost, on profiles with known figures."""

from profiles import Profile, ReaderCase, packed

THREAD, LABEL, BUCKET, STACK, CUT, CUT_RECURSIVE = range(6)


def with_sums(profile, *records, **facts):
    """A record is its numbers, with text in place of a label's id."""
    numbers = [profile.id_of(field) for record in records for field in record]
    sums = profile.string("".join(map(packed, [0, *numbers])))
    profile.describe(mmrec={"version": 1, "sums": sums, **facts})
    return profile


def stack(label, parent, calls, total, least=0, most=0, cut=0, early=0, kind=STACK):
    return kind, label, parent, calls, 0, total, cut, least, most, early


def past_the_budget(**facts):
    """main runs from 0 to 1000. One call of work is an event, and three come after 400."""
    profile = Profile().intervals(("work", 100, 200))
    profile.instant("mmrec.summed", 1000, kind="mmrec.summed").interval("main", 0, 1000)
    return with_sums(profile, (THREAD, 1, 400, 600),
                     stack("main", 0, 1, 600, 1000, 1000, early=400),
                     stack("work", 1, 2, 300, 120, 180, cut=20), stack("work", 2, 1, 50, 50, 50),
                     stack("far", 0, 1, 20, 20, 20, kind=CUT), stack("unused", 0, 0, 0),
                     (LABEL, "work"), (BUCKET, 50, 1), (BUCKET, 120, 1), (BUCKET, 154, 1), **facts)


class Sums(ReaderCase):
    def figures(self, profile, keys, *options):
        self.save(profile, "p")
        return {item["label"]: [item[key] for key in keys.split()]
                for item in self.summary(*options, "p")["items"]}

    def test_events_and_sums_add_up(self):
        self.assertEqual(self.figures(past_the_budget(), "count self total min max mean"), {
            "main": [1, 600, 1000, 1000, 1000, 1000], "work": [4, 380, 400, 50, 180, 112],
            "far": [1, 20, 20, 20, 20, 20], "[cut stack]": [0, 0, 20, 0, 0, 0]})
        self.assertEqual(self.figures(past_the_budget(), "p50 p90")["work"], [100, 180])
        self.assertEqual(self.summary("p")["total"], 1000)
        self.assertCountEqual([line for line in self.folded("p") if not line.endswith(" 0")],
                              ["app;main 600", "app;main;work 330", "app;main;work;work 50",
                               "app;[cut stack];far 20"])

    def test_a_range_has_the_events_alone(self):
        self.assertEqual(self.figures(past_the_budget(), "self", "--from", "150ns"),
                         {"main": [200], "work": [50], "[summed]": [600]})

    def test_overwritten_time_is_no_intervals_own(self):
        profile = Profile(mmrec={"version": 1, "overwritten": 5})
        profile.instant("mmrec.detail_start", 500, kind="mmrec.detail_start")
        profile.intervals(("inner", 600, 650), ("work", 300, 700), ("main", 0, 1000))
        self.assertEqual(self.figures(profile, "self total"), {
            "main": [300, 1000], "work": [150, 400], "inner": [50, 50],
            "[overwritten]": [500, 500]})

    def test_the_hooks_cost_comes_out_of_calls_and_their_callers(self):
        profile = Profile(mmrec={"version": 1, "hook_inside": 10000, "hook_outside": 20000})
        profile.intervals(("tiny", 100, 112), ("tiny", 200, 207), ("main", 0, 1000))
        self.assertEqual(self.figures(profile, "count self total max"), {
            "main": [1, 931, 933, 933], "tiny": [2, 2, 2, 2], "[mmrec overhead]": [0, 67, 67, 0]})
        self.assertEqual(self.summary("p")["total"], 1000)

    def test_the_hooks_cost_comes_out_of_sums(self):
        profile = with_sums(Profile(), (THREAD, 1, 0, 5000), stack("main", 0, 1, 5000, 1990, 1990),
                            stack("tiny", 1, 100, 1200, 2, 2), (LABEL, "tiny"), (BUCKET, 2, 100),
                            summed_hook_inside=10000, summed_hook_outside=20000)
        self.assertEqual(self.figures(profile, "self total p50"), {
            "main": [1790, 1990, 1990], "tiny": [200, 200, 2], "[mmrec overhead]": [3010, 3010, 0]})

    def test_a_hooked_calls_extremes_agree_with_its_total(self):
        profile = with_sums(Profile(), (THREAD, 1, 0, 5000), stack("main", 0, 1, 5000, 0, 0),
                            stack("tiny", 1, 100, 1200, 0, 0), summed_hook_inside=10000)
        self.assertEqual(self.figures(profile, "min mean max"), {
            "main": [3990] * 3, "tiny": [0, 2, 2], "[mmrec overhead]": [0] * 3})

    def test_the_mean_of_a_call_that_began_in_an_earlier_period_is_its_length(self):
        profile = with_sums(Profile(), (THREAD, 1, 0, 50), stack("main", 0, 1, 50, 900, 900),
                            summed_below=1)
        self.assertEqual(self.figures(profile, "total min mean max"), {"main": [50, 900, 900, 900]})

    def test_probed_calls_have_the_kind_of_their_events_also_in_a_copy(self):
        profile = Profile().interval("work", 0, 10, kind="Function")
        self.save(with_sums(profile, (THREAD, 1, 10, 90), stack("work", 0, 3, 90, 30, 30),
                            probes="uprobes"), "p")
        self.mmprof("edit", "filter", "--drop-arguments", "-o", "copy", "p")
        for name in "p", "copy":
            self.assertEqual([(item["kind"], item["count"]) for item in
                              self.summary("--by", "kind", name)["items"]], [("Function", 4)])

    def test_a_cut_stack_is_explained_by_its_cause(self):
        for facts, saying in ({}, "had no room"), ({"costs": "phases"}, "Some estimated calls"):
            table = self.mmprof("summarize", self.save(past_the_budget(**facts))).stdout
            self.assertIn(saying, table)
            self.assertEqual(table.count("no room") + table.count("estimated calls"), 1)

    def test_a_tree_tells_missing_time_from_an_intervals_own(self):
        ms = 10**6
        profile = Profile(mmrec={"version": 1, "overwritten": 5})
        profile.instant("mmrec.detail_start", 500 * ms, kind="mmrec.detail_start")
        self.save(profile.intervals(("work", 600 * ms, 650 * ms), ("main", 0, 1000 * ms)), "p")
        done = self.mmprof("tree", "p")
        self.assertEqual([line.strip() for line in done.stdout.splitlines()],
                         ["1000ms - main  [at 0.000000s]", "500ms - [overwritten]",
                          "50ms - work  [at 0.600000s]", "450ms - ???"])
        self.assertIn("only the newest events", done.stderr)

    def test_bad_records_are_damage(self):
        thread = THREAD, 1, 0, 9
        for records in ([stack("a", 0, 1, 1)], [thread, stack("a", 1, 1, 1)], [thread, (99,)],
                        [thread, (BUCKET, 1, 1)], [thread, (LABEL, "a"), (BUCKET, 10**6, 1)],
                        [thread, stack("a", 0, 1, 2**63)], [thread, (STACK, "a", 0)]):
            self.save(with_sums(Profile().interval("a", 0, 1), *records), "p")
            self.assertIn("its sums are unreadable", self.mmprof("summarize", "p").stderr)

    def test_a_total_past_64_bits_is_refused(self):
        self.save(with_sums(Profile(), (THREAD, 1, 0, 9), *[stack("a", 0, 1, 2**62)] * 5), "p")
        self.assertIn("past 64 bits", self.mmprof("summarize", "p", status=1).stderr)
