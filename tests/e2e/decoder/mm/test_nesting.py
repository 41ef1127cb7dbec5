"""The walk: self costs, totals and stacks, for sound intervals and for faulty ones."""

import random
from collections import Counter

from profiles import Profile, ReaderCase, figures


class Model:
    """Makes random trees of calls from the top down, and so knows the right answers."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.stacks, self.totals, self.counts = Counter(), Counter(), Counter()

    def call(self, path, start, events):
        label = f"f{self.dice.randrange(40)}"
        time = start + 1
        own = 1
        for _ in range(self.dice.choice([0, 1, 1, 2]) if len(path) < 40 else 0):
            pause = self.dice.randrange(3)
            own += pause
            time = self.call([*path, label], time + pause, events)
        self.stacks[";".join([*path, label])] += own
        self.totals[label] += 0 if label in path else time - start
        self.counts[label] += 1
        events.append((label, start, time))
        return time

    def profile(self, threads):
        queues = {thread: [] for thread in range(threads)}
        for events in queues.values():
            time = self.dice.randrange(1000)
            while len(events) < 3000:
                time = self.call(["app"], time, events) + 5
                self.stacks["app"] += 5
            self.stacks["app"] -= 5
        turns = [thread for thread, events in queues.items() for _ in events]
        self.dice.shuffle(turns)
        cursors = {thread: iter(events) for thread, events in queues.items()}
        return Profile().intervals(*((*next(cursors[thread]), thread) for thread in turns))


class Nesting(ReaderCase):
    def assert_mended(self, intervals, saying, expected):
        path = self.save(Profile().intervals(*intervals))
        self.assertRegex(self.mmprof("summarize", path).stderr, "warning: .*1 interval " + saying)
        self.assertEqual(figures(self.summary(path), "self", "total"), expected)

    def test_random_trees_on_interleaved_threads_come_back_exactly(self):
        for seed in range(3):
            model = Model(seed)
            path = self.save(model.profile(threads=4))
            self.assertEqual(self.folded(path),
                             sorted(f"{stack} {cost}" for stack, cost in model.stacks.items()))
            summary = self.summary(path)
            self.assertEqual(figures(summary, "total"), model.totals)
            self.assertEqual(figures(summary, "count"), model.counts)
            self.assertEqual(summary["total"], sum(model.stacks.values()))

    def test_a_recursive_label_counts_once_in_its_total(self):
        path = self.save(Profile().intervals(("a", 2, 4), ("b", 1, 6), ("a", 0, 10)))
        self.assertEqual(figures(self.summary(path), "count", "self", "total", "mean"),
                         {"a": (2, 7, 10, 6), "b": (1, 3, 5, 5)})

    def test_of_two_equal_intervals_the_later_is_the_parent(self):
        path = self.save(Profile().intervals(("inner", 0, 5), ("outer", 0, 5), ("next", 5, 6)))
        self.assertEqual(self.folded(path),
                         ["app 0", "app;next 1", "app;outer 0", "app;outer;inner 5"])

    def test_an_overlap_is_cut_from_the_earlier_interval_and_its_children(self):
        path = self.save(Profile().intervals(("child", 1, 7), ("early", 0, 8), ("late", 5, 20)))
        self.assertEqual(self.folded(path),
                         ["app 0", "app;early 1", "app;early;child 4", "app;late 15"])
        self.assert_mended([("early", 0, 8), ("late", 5, 20)], "overlapped",
                           {"early": (5, 5), "late": (15, 15)})

    def test_intervals_out_of_order_keep_their_length(self):
        self.assert_mended([("a", 50, 90), ("b", 0, 10), ("all", 0, 100)], "came out of order",
                           {"a": (40, 40), "b": (10, 10), "all": (50, 100)})

    def test_an_interval_that_ends_before_it_starts_has_no_length(self):
        self.assert_mended([("a", 9, 1)], "ended before starting", {"a": (0, 0)})

    def test_figures_add_up_whatever_the_intervals(self):
        dice = random.Random(2)
        for attempt in range(10):
            intervals = [(dice.choice("abcd"), dice.randrange(100), dice.randrange(100))
                         for _ in range(200)]
            if attempt % 2:
                intervals.sort(key=lambda interval: interval[2])
            path = self.save(Profile().intervals(*intervals))
            summary = self.summary(path)
            self.assertEqual(sum(figures(summary, "count").values()), 200)
            self.assertEqual(sum(figures(summary, "self").values()) + summary["gaps"],
                             summary["total"])
            self.assertEqual(sum(int(line.split()[1]) for line in self.folded(path)),
                             summary["total"])
            for own, total in figures(summary, "self", "total").values():
                self.assertTrue(own <= total <= summary["total"] <= 200 * 100)
