"""The samples, waits, stacks and locations of a .mm_profdata file."""

from profiles import INVALID_ID, ReaderCase, VERBS, figures, recorded, sampled

MS = 1_000_000


def mixed_work():
    profile = sampled().samples("main;parse", 3).samples("main;emit", 1, time=3 * MS)
    profile.sample("main;[kernel]", MS // 2, count=0)
    return profile.wait("main;read;[wait read]", 20 * MS, time=4 * MS)


class StoredStacks(ReaderCase):
    def test_cpu_costs_leave_the_waits_out(self):
        path = self.save(mixed_work())
        expected = ["app;main;[kernel] 500000", "app;main;emit 1000000", "app;main;parse 3000000"]
        self.assertEqual(sorted(self.folded(path)), expected)
        self.assertEqual(sorted(self.folded("--cpu", path)), expected)
        summary = self.summary(path)
        self.assertEqual((summary["costs"], summary["counter"], summary["unit"]),
                         ("samples", "cpu-time", "ns"))
        self.assertEqual((summary["samples"], summary["total"]), (4, 4_500_000))

    def test_wall_adds_the_waits(self):
        summary = self.summary("--wall", self.save(mixed_work()))
        self.assertEqual((summary["counter"], summary["samples"], summary["total"]),
                         ("wall-time", 4, 24_500_000))
        self.assertEqual(figures(summary, "self", "total")["read"], (0, 20 * MS))
        self.assertEqual(figures(summary, "self")["[wait read]"], 20 * MS)

    def test_samples_weighs_each_stack_by_its_count(self):
        path = self.save(mixed_work().sample("main;emit", 5 * MS, count=5))
        self.assertEqual(sorted(self.folded("--samples", path)),
                         ["app;main;emit 6", "app;main;parse 3"])

    def test_an_inlined_function_is_a_frame_unless_hidden(self):
        profile = sampled()
        place = profile.location(("min", "a.h", 3), ("clamp", "a.h", 9), ("draw", "b.c", 40))
        path = self.save(profile.sample(["main", place]))
        self.assertEqual(self.folded(path), ["app;main;draw;clamp;min 1000000"])
        self.assertEqual(self.folded("--no-inline", path), ["app;main;draw 1000000"])

    def test_a_deferred_location_reads_as_it_was_settled_last(self):
        profile = sampled()
        for number in 1, 2:
            profile.map(number, profile.location("[jit]"))
            profile.sample(["main", number])
        profile.map(1, profile.location("fib"))
        self.assertEqual(sorted(self.folded(self.save(profile))),
                         ["app;main;[jit] 1000000", "app;main;fib 1000000"])

    def test_qualifiers_reach_across_batches_in_both_directions(self):
        # Four records and then one, so that the batches' borders fall everywhere in a group.
        profile = sampled()
        stack = profile.stack("main")
        for number in range(30000):
            profile.sample(stack, 2**48 + 1, time=number, count=3).sample(stack, 1)
        path = self.save(profile)
        summary = self.summary(path)
        self.assertEqual((summary["samples"], summary["total"]), (120000, 30000 * (2**48 + 2)))
        self.assertEqual([(event["weight"], event.get("time")) for event in self.events(path)],
                         [pair for number in range(30000)
                          for pair in [(2**48 + 1, number), (1, None)]])

    def test_samples_are_no_cost_of_a_profile_of_intervals(self):
        path = self.save(recorded().interval("scope", 0, 10).sample("main"))
        self.assertEqual(self.folded(path), ["app 0", "app;scope 10"])


class DamagedStacks(ReaderCase):
    def test_a_bad_stack_or_location_keeps_its_cost_and_marks_the_profile(self):
        def cycle(profile):
            place = profile.location("f")
            return profile.numbers(profile.next_id(), place)

        makers = {
            "cycle": cycle,
            "no string": lambda profile: INVALID_ID,
            "past the end": lambda profile: 2**60,
            "text": lambda profile: profile.id_of("main"),
            "long number": lambda profile: profile.numbers(0, 2**64),
            "unmapped location": lambda profile: profile.numbers(0, 77),
            "no frame": lambda profile: profile.numbers(0, profile.numbers(0, 0, 0, 0)),
            "half a frame": lambda profile: profile.numbers(0, profile.numbers(*[0] * 10)),
        }
        for name, make in makers.items():
            with self.subTest(name):
                profile = sampled()
                summary = self.summary(self.save(profile.sample(make(profile), 7)))
                self.assertEqual(figures(summary, "self"), {"<unknown>": 7})
                self.assertTrue(summary["incomplete"])

    def test_every_verb_takes_a_very_deep_stack(self):
        profile = sampled()
        path = self.save(profile.sample([profile.location("f")] * 200_000, time=0))
        for verb in VERBS:
            with self.subTest(verb):
                self.mmprof(*verb, path)
        self.assertEqual(figures(self.summary(path), "self", "total"), {"f": (MS, MS)})

    def test_stacks_that_expand_past_the_limit_are_refused(self):
        profile = sampled()
        path = self.save(profile.sample([profile.location(*["f"] * 5000)] * 5000))
        self.assert_refused("summarize", path, saying="its stacks expand past the limit")
