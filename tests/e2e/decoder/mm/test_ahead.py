"""Long profiles, which a second thread decodes ahead, against the same on one core."""

import os
import random
import unittest
from collections import Counter

from harness import ONE_CORE
from profiles import Profile, ReaderCase, figures

TURNS = 140_000


def long_profile(version, novelty):
    """One turn in `novelty` brings something that the second thread leaves to the first.
    Returns the profile, and the count of each label."""
    profile, counts, generator = Profile(version), Counter(), random.Random(version)
    thread, kind = 1, "Scope"
    for turn in range(TURNS):
        label = f"f{turn % 7}"
        news = generator.randrange(6) if generator.randrange(novelty) == 0 else None
        if news == 0:
            thread += 1
        elif news == 1:
            kind = f"Kind{turn % 1000}"
        elif news == 2:
            profile.name_thread(thread, f"thread {turn}")
        elif news == 3:
            label = "long" * 100 + label
        elif news == 4:
            profile.integer("level", 2**50 + turn, thread, time=10 * turn)
        name = profile.call(label, str(turn % 100))
        profile.map(turn, name)
        profile.interval(turn if turn % 5000 else name, 10 * turn, 10 * turn + 9, thread, kind)
        counts[label] += 1
    return profile, counts


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "there is only one core")
class Ahead(ReaderCase):
    def check(self, version, novelty):
        profile, counts = long_profile(version, novelty)
        path = self.save(profile)
        self.assertEqual(figures(self.summary(path), "count"), counts)
        for verb in ("summarize", "-f", "json"), ("dump",), ("info", "-f", "json"):
            self.assertTrue(self.mmprof(*verb, path).stdout
                            == self.mmprof(*verb, path, **ONE_CORE).stdout, verb)

    def test_news_now_and_then_changes_no_result(self):
        self.check(9, 10_000)

    def test_news_in_every_batch_changes_no_result(self):
        self.check(8, 50)

    def test_a_pass_may_end_early(self):
        profile = Profile()
        loop = profile.next_id()
        profile.string(loop)
        for turn in range(TURNS):
            profile.interval(loop if turn == TURNS // 2 else "f", turn, turn + 1)
        for verb in "summarize", "dump":
            self.assert_refused(verb, self.save(profile), saying="refers to itself")
