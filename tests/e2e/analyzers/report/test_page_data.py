"""What `mmprof report` puts into its page, read without a browser."""

import json
import re

from harness import reference
from profiles import INSTRUCTIONS, Profile, ReaderCase, figures, recorded, small_profile


class Data(ReaderCase):
    def data(self, *arguments):
        page = self.mmprof("report", *arguments).stdout
        return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])

    def calls(self, data):
        names = [*data["labels"], None]
        return {(names[caller], names[callee]): (count, cost)
                for caller, callee, count, cost in data["calls"]}

    def assert_adds_up(self, path):
        data, summary = self.data(path), self.summary(path)
        self.assertEqual({data["labels"][row["label"]]: (row["count"], row["self"], row["total"])
                          for row in data["rows"]}, figures(summary, "count", "self", "total"))
        self.assertEqual(sum(frame[3] for frame in data["frames"]), summary["total"])
        self.assertEqual(sum(call[2] for call in data["calls"]),
                         sum(figures(summary, "count").values()))
        self.assertEqual(sum(lane["busy"] for lane in data["lanes"]) + data["gaps"],
                         summary["total"])
        for lane in data["lanes"]:
            self.assertEqual(sum(part[0] for part in lane["slices"] if part), lane["busy"])

    def test_every_view_adds_up_with_late_threads_recursion_and_overlaps(self):
        self.assert_adds_up(self.save(Profile().intervals(
            ("a", 20, 600), ("b", 500, 900), ("a", 7, 1000), ("c", 1500, 1501),
            ("b", 4000, 9001, 2))))

    def test_every_view_adds_up_for_rustc(self):
        for name in "mods_llvm", "incr_second", "shapes_threads":
            self.assert_adds_up(reference("corpus/mm") / name)

    def test_a_pair_that_nests_in_itself_costs_once(self):
        data = self.data(self.save(Profile().intervals(
            ("b", 30, 40), ("a", 20, 50), ("b", 10, 60), ("a", 0, 100), ("b", 100, 105))))
        self.assertEqual(self.calls(data), {(None, "a"): (1, 100), ("a", "b"): (2, 50),
                                            ("b", "a"): (1, 30), (None, "b"): (1, 5)})

    def test_a_slice_names_the_label_with_the_most_self_cost(self):
        data = self.data(self.save(Profile().intervals(
            ("often", 0, 3), ("once", 3, 7), ("often", 7, 10), ("last", 2995, 3000))))
        lane, = data["lanes"]
        self.assertEqual({index: (part[0], data["labels"][part[1]], part[2])
                          for index, part in enumerate(lane["slices"]) if part},
                         {0: (10, "often", 6), 299: (5, "last", 5)})

    def test_processes_share_one_timeline(self):
        for name, start in ("early", 0), ("late", 200):
            profile = recorded(name, monotonic_start=5000 + start, start_time=10**18 + start)
            self.save(profile.interval("work", 0, 100), f"run/{name}.mm_profdata")
        self.assertEqual({lane["title"]: [bool(part) for part in lane["slices"]].index(True)
                          for lane in self.data("run")["lanes"]}, {"early": 0, "late": 200})

    def test_each_part_is_bounded_and_counts_what_it_leaves_out(self):
        count = 60_000
        data = self.data(self.save(Profile().intervals(
            *((f"label {n}", n * count, n * count + n + 1, n % 150) for n in range(count)))))
        self.assertEqual([(len(data[part]), data["omitted" + part.title()])
                          for part in ("rows", "frames", "calls", "lanes")],
                         [(10_000, 50_000), (50_000, 10_002), (50_000, 10_000), (100, 50)])
        self.assertEqual(data["omittedSelf"], sum(range(50_001)))

    def test_very_deep_nesting_is_read(self):
        depth = 100_000
        data = self.data(self.save(Profile().intervals(
            *(("down", n, 2 * depth - n) for n in reversed(range(depth))))))
        self.assertEqual(self.calls(data)["down", "down"], (depth - 1, 2 * depth - 2))

    def test_two_inputs_are_compared_unless_they_are_merged(self):
        paths = [self.save(small_profile(), name) for name in ("a.mm_profdata", "b.mm_profdata")]
        compared, merged = self.data(*paths), self.data("--merge", *paths)
        self.assertEqual((compared["before"]["total"], compared["run"]["total"]), (100, 100))
        self.assertEqual(("before" in merged, merged["run"]["total"]), (False, 200))
        self.assert_refused("report", "-o", paths[0], *paths, saying="one of the inputs")

    def test_only_the_run_before_may_be_a_saved_summary(self):
        path = self.save(small_profile())
        self.mmprof("summarize", "-f", "json", "-o", "saved.json", path)
        self.assertEqual(len(self.data("saved.json", path)["changes"]), 3)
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
