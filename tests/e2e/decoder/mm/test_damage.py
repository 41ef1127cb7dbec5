"""A damaged or partial profile gives a message or a warning, never a silently short answer."""

import gzip
import json
import random

from profiles import (EVENTS, INDEX, METADATA_ID, STRINGS, VERBS, Profile, ReaderCase, figures,
                      page, recorded, small_profile)


class Damage(ReaderCase):
    def assert_salvaged(self, data, saying):
        done = self.mmprof("summarize", "-f", "json", self.save(data))
        self.assertRegex(done.stderr, "mmprof: warning: .*" + saying)
        summary = json.loads(done.stdout)
        self.assertTrue(summary["incomplete"])
        return summary

    def test_a_file_cut_anywhere_is_refused_or_marked_incomplete(self):
        data = small_profile().encode()
        for size in range(8):
            self.assert_refused("summarize", self.save(data[:size]),
                                saying="(is empty|is not a profile|is cut short)")
        for size in range(8, len(data)):
            self.save(data[:size], f"cuts/{size}.mm_profdata")
        self.assertEqual([info["incomplete"] for info in self.info("cuts")],
                         [True] * (len(data) - 8))
        self.assertIn("more; mmprof info", self.mmprof("summarize", "cuts").stderr)

    def test_whole_events_before_the_cut_are_kept(self):
        profile = small_profile()
        data = profile.header() + b"".join(page(stream, profile.streams[stream])
                                           for stream in (STRINGS, INDEX, EVENTS))
        summary = self.assert_salvaged(data[:-1], "cut short")
        self.assertEqual(figures(summary, "self"), {"lex": 20, "parse": 30})

    def test_a_cut_between_measuremes_pages_is_noticed(self):
        profile = Profile()
        for number in range(8200):
            profile.map(number, "query")
            profile.interval(number, number, number + 1)
        events, strings, index = profile.streams
        pages = [page(EVENTS, events[:262120]), page(INDEX, index[:131080]),
                 page(EVENTS, events[262120:]), page(STRINGS, strings), page(INDEX, index[131080:])]
        self.assertFalse(self.summary(self.save(profile.header() + b"".join(pages)))["incomplete"])
        self.assert_salvaged(profile.header() + b"".join(pages[:-1]), "lacks its last pages")

    def test_reading_stops_at_a_page_that_makes_no_sense(self):
        for junk in bytes(100), page(9, b"future"):
            summary = self.assert_salvaged(small_profile().encode() + junk, "no valid page at byte")
            self.assertEqual(summary["total"], 100)

    def test_events_without_names_get_distinct_placeholders(self):
        profile = small_profile()
        summary = self.assert_salvaged(profile.header() + page(EVENTS, profile.streams[EVENTS]),
                                       "placeholders")
        self.assertEqual(sorted(figures(summary, "self").values()), [20, 30, 40])

    def test_unreadable_metadata_is_reported(self):
        profile = small_profile()
        profile.map(METADATA_ID, "{not json")
        self.assert_salvaged(profile, "metadata is unreadable")

    def test_gzip_cut_short_is_salvaged_and_corrupt_gzip_refused(self):
        data = gzip.compress(small_profile().encode())
        self.assertEqual(self.assert_salvaged(data[:-4], "gzip data is cut short")["total"], 100)
        self.assert_refused("summarize", self.save(data[:-8] + bytes(8)), saying="damaged gzip")

    def test_a_wrong_stream_header_is_refused(self):
        data = small_profile().encode().replace(b"MMSD", b"XXXX")
        self.assert_refused("summarize", self.save(data), saying="MMSD stream has a wrong header")

    def test_cycles_and_explosions_of_references_are_refused(self):
        cycle = Profile()
        cycle.interval(cycle.string("a", cycle.next_id()), 0, 1)
        explosion = Profile()
        doubled = explosion.string("")
        for _ in range(60):
            doubled = explosion.string(doubled, doubled)
        for profile in cycle, explosion.interval(doubled, 0, 1):
            for verb in VERBS:
                self.assert_refused(*verb, self.save(profile), saying="refers to itself")

    def test_a_bad_string_that_no_event_uses_does_no_harm(self):
        profile = small_profile()
        profile.map(1, profile.string(profile.next_id()))
        profile.map(2, 2**60)
        self.assertEqual(self.mmprof("summarize", self.save(profile)).stderr, "")

    def test_every_verb_tells_of_loss_and_incompleteness(self):
        path = self.save(recorded(complete=False, lost=12).interval("a", 0, 1))
        for verb in VERBS:
            self.assertRegex(self.mmprof(*verb, path).stderr,
                             r"warning: .*incomplete.*\n.*warning: .*12 events were lost")
        for verb, pick in ((("summarize", "-f", "json"), json.loads),
                           (("info", "-f", "json"), json.loads),
                           (("export", "-f", "chrome"), lambda out: json.loads(out)["otherData"]),
                           (("dump", "-f", "json"), lambda out: json.loads(out.splitlines()[-1]))):
            members = pick(self.mmprof(*verb, path).stdout)
            self.assertEqual((members["incomplete"], members["lost"]), (True, 12))
        for verb in ("summarize",), ("summarize", "-f", "markdown"), ("flamegraph",):
            self.assertIn("The recording is incomplete. The recorder lost 12 events.",
                          self.mmprof(*verb, path).stdout)

    def test_changed_bytes_never_crash_a_verb(self):
        profile = recorded().name_thread(1, "main").integer("v", -5, time=3).unfinished("u", 1, 4)
        profile.map(1, profile.call("parse", "a.c"))
        data = profile.intervals((1, 0, 9), ("b", 9, 12)).encode(page_size=100)
        dice = random.Random(1)
        for attempt in range(150):
            changed = bytearray(data)
            for _ in range(3):
                changed[dice.randrange(8, len(data))] = dice.choice([0, 1, 0x1E, 0x80, 0xFE, 0xFF])
            done = self.mmprof(*VERBS[attempt % len(VERBS)], self.save(bytes(changed)), status=None)
            self.assertIn(done.returncode, (0, 1))
            self.assertRegex(done.stderr, r"\A(mmprof: .*\n)*\Z")
