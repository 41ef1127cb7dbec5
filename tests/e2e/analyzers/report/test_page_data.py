"""What `mmprof report` puts into its page, read without a browser."""

from analyzers.report.pages import Payload
from harness import reference
from profiles import INSTRUCTIONS, Profile, ReaderCase, figures, recorded, small_profile

FOLDED, UNFINISHED = 1, 2


class Data(ReaderCase):
    def data(self, *arguments):
        return Payload(self.mmprof("report", *arguments).stdout)

    def assert_adds_up(self, path):
        data, summary = self.data(path), self.summary(path)
        self.assertEqual(data.rows(), figures(summary, "count", "self", "total"))
        self.assertEqual(data.frames_total(), summary["total"])
        self.assertEqual(sum(mark[4] for lane in data.timeline["lanes"] if lane["rows"][3:]
                             for mark in data.marks(lane, 3)), summary["total"] - summary["gaps"])

    def test_every_view_adds_up_with_late_threads_recursion_and_overlaps(self):
        self.assert_adds_up(self.save(Profile().intervals(
            ("a", 20, 600), ("b", 500, 900), ("a", 7, 1000), ("c", 1500, 1501),
            ("b", 4000, 9001, 2))))

    def test_every_view_adds_up_for_rustc(self):
        for name in "mods_llvm", "incr_second", "shapes_threads":
            self.assert_adds_up(reference("corpus/mm") / name)

    def test_processes_share_one_timeline(self):
        for name, start in ("early", 0), ("late", 200):
            profile = recorded(name, monotonic_start=5000 + start, start_time=10**18 + start)
            self.save(profile.unfinished(name, 30, 100), f"run/{name}.mm_profdata")
        data = self.data("run")
        self.assertEqual([data.marks(lane, 3) for lane in data.timeline["lanes"]],
                         [[("early", 30, 100, 1, 70, UNFINISHED)],
                          [("late", 230, 300, 1, 70, UNFINISHED)]])

    def test_folds_keep_every_call_and_leave_long_intervals_alone(self):
        profile = Profile()
        for n in range(300_000):
            profile.interval("rare" if n % 7 == 0 else "often", 10 * n, 10 * n + 4)
        data = self.data(self.save(profile.interval("long", 3_000_000, 3_500_000)))
        *folds, last = data.marks(data.timeline["lanes"][0], 3)
        self.assertLess(len(folds), 120_000)
        self.assertEqual(last, ("long", 3_000_000, 3_500_000, 1, 500_000, 0))
        self.assertEqual({(mark[0], mark[5]) for mark in folds[:-1]}, {("often", FOLDED)})
        self.assertEqual([sum(mark[part] for mark in folds) for part in (3, 4)],
                         [300_000, 1_200_000])

    def test_each_part_is_bounded_and_counts_what_it_leaves_out(self):
        count = 160_000
        data = self.data(self.save(Profile().intervals(
            *((f"label {n}", n * count, n * count + n + 1, n % 2100) for n in range(count)))))
        self.assertEqual([data.costs["omitted" + part] for part in ("Rows", "Frames", "Calls")],
                         [150_000, 10_002, 110_000])
        self.assertEqual(data.costs["omittedSelf"], sum(range(150_001)))
        self.assertEqual(data.frames_total(), data.costs["total"])
        self.assertEqual(len(data.timeline["lanes"]) + data.timeline["omittedLanes"], 2100)
        self.assertLessEqual(len(data.timeline["lanes"]), 2000)

    def test_a_label_that_is_large_in_one_run_has_its_row_in_both(self):
        def run(size):
            return Profile().intervals(*((f"n{n}", 2 * n, 2 * n + 2) for n in range(10_000)),
                                       ("grown", 20_000, 20_000 + size))

        data = self.data(self.save(run(1), "a"), self.save(run(900), "b"))
        self.assertEqual([data.rows(each)["grown"] for each in (0, 1)], [(1, 1, 1), (1, 900, 900)])

    def test_very_deep_nesting_is_read(self):
        depth = 200_000
        data = self.data(self.save(Profile().intervals(
            *(("down", n, 2 * depth - n) for n in reversed(range(depth))))))
        self.assertEqual(data.costs["calls"][4:], [0, 0, depth - 1, 2 * depth - 2])
        self.assertTrue(data.timeline["lanes"][0]["isTooDeep"])

    def test_a_saved_page_has_no_arguments(self):
        profile = Profile()
        profile.interval(profile.call("open", "secret.txt"), 0, 5)
        self.assertNotIn("secret", self.mmprof("report", self.save(profile)).stdout)

    def test_two_inputs_are_compared_unless_they_are_merged(self):
        paths = [self.save(small_profile(), name) for name in ("a.mm_profdata", "b.mm_profdata")]
        compared, merged = self.data(*paths), self.data("--merge", *paths)
        self.assertEqual([[run["total"] for run in data["costs"]] for data in (compared, merged)],
                         [[100, 100], [200]])
        self.assert_refused("report", "-o", paths[0], *paths, saying="one of the inputs")

    def test_only_the_run_before_may_be_a_saved_summary(self):
        path = self.save(small_profile())
        self.mmprof("summarize", "-f", "json", "-o", "saved.json", path)
        self.assertEqual(self.data("saved.json", path).rows(0), self.data(path).rows())
        self.assert_refused("report", path, "saved.json", saying="has no stacks")

    def test_different_units_are_refused_and_leave_no_file(self):
        other = self.save(small_profile(counter=INSTRUCTIONS), "other.mm_profdata")
        self.assert_refused("report", "-o", "out.html", self.save(small_profile()), other,
                            saying="wall-time.*instructions", status=4)
        self.assertFalse((self.folder / "out.html").exists())

    def test_equal_input_gives_equal_bytes_also_from_a_pipe(self):
        path = self.save(small_profile())
        pages = [self.mmprof("report", "-", input=path.read_bytes(), encoding=None).stdout
                 for _ in range(2)]
        self.assertEqual(pages[0], pages[1])
        self.assertIn(b'"parse"', pages[0])
