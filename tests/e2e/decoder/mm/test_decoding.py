"""Every corner of the file format comes back as the events and facts that were written."""

import struct

from profiles import (INDEX, INTEGER, INVALID_ID, METADATA_ID, Profile, ReaderCase, figures, page,
                      recorded, small_profile)


class Decoding(ReaderCase):
    def labels(self, profile):
        return [event["label"] for event in self.events(self.save(profile))]

    def test_all_versions_read_the_same_whatever_the_page_size(self):
        for version in 7, 8, 9:
            profile = Profile(version)
            profile.map(5, profile.call("parse", "a.c", "-O2"))
            profile.interval(5, 2**40, 2**47, thread=2**32 - 1).instant("tick", 3)
            for page_size in 1, 7, 33, 4096:
                self.assertEqual(self.events(self.save(profile.encode(page_size=page_size))), [
                    {"type": "interval", "start": 2**40, "end": 2**47, "pid": 7, "kind": "Scope",
                     "thread": 2**32 - 1, "label": "parse", "arguments": ["a.c", "-O2"]},
                    {"type": "instant", "time": 3, "pid": 7, "thread": 1, "kind": "Instant",
                     "label": "tick", "arguments": []}])

    def test_version_7_has_no_integers(self):
        types = [self.events(self.save(Profile(version).interval("a", 1, INTEGER)))[0]["type"]
                 for version in (7, 8)]
        self.assertEqual(types, ["interval", "value"])

    def test_padding_of_tiny_index_pages_is_ignored(self):
        profile = small_profile()
        entries = struct.pack("<QQ", INVALID_ID, 0) * 400
        padding = b"".join(page(INDEX, entries[at:at + 1]) for at in range(15))
        padding += page(INDEX, entries[15:])
        last = struct.pack("<QQ", 3, 8)
        data = profile.encode() + padding * 50 + page(INDEX, last[:5]) + page(INDEX, last[5:])
        done = self.mmprof("summarize", self.save(data))
        self.assertEqual((done.stdout, done.stderr),
                         (self.mmprof("summarize", self.save(profile)).stdout, ""))

    def test_the_last_mapping_of_a_virtual_id_wins(self):
        profile = Profile()
        for virtual_id in 0, 70_000, 100_000_000:
            profile.map(virtual_id, "old")
            profile.map(virtual_id, f"new {virtual_id}")
            profile.interval(virtual_id, 0, 0)
        self.assertEqual(self.labels(profile), ["new 0", "new 70000", "new 100000000"])

    def test_references_to_virtual_ids_are_followed_even_when_mapped_later(self):
        profile = Profile()
        profile.map(1, profile.string("x", 2, "z\x1e", 3))
        profile.map(2, "y")
        event, = self.events(self.save(profile.interval(1, 0, 1)))
        self.assertEqual((event["label"], event["arguments"]), ("xyz", ["<unknown>"]))

    def test_unmapped_ids_and_empty_labels_get_names(self):
        profile = Profile().intervals((9, 0, 1), (INVALID_ID, 1, 2), ("", 2, 3))
        self.assertEqual(self.labels(profile), ["<unknown>", "<unknown>", "<unnamed>"])

    def test_a_reference_followed_by_text_keeps_both(self):
        profile = Profile()
        profile.map(1, profile.string(profile.id_of("head"), "tail"))
        profile.intervals((1, 0, 1), (profile.string(profile.id_of("head"), "12345678"), 1, 2))
        self.assertEqual(self.labels(profile), ["headtail", "head12345678"])

    def test_a_long_chain_of_references_is_one_string(self):
        profile = Profile()
        chain = profile.string("end")
        for _ in range(20_000):
            chain = profile.string("ab", chain)
        self.assertEqual(self.labels(profile.interval(chain, 0, 1)), ["ab" * 20_000 + "end"])

    def test_arguments_do_not_split_a_label(self):
        profile = Profile()
        profile.map(1, profile.call("parse", "c"))
        profile.intervals((profile.call("parse", "a"), 0, 1), ("parse\x1eb\x1e", 1, 3), (1, 3, 7))
        self.assertEqual(figures(self.summary(self.save(profile)), "count", "self"),
                         {"parse": (3, 7)})
        self.assertEqual([event["arguments"] for event in self.events("test")],
                         [["a"], ["b", ""], ["c"]])

    def test_labels_spelled_out_before_arguments_are_told_apart(self):
        labels = [f"f{n % 3000}" for n in range(9000)]
        profile = Profile()
        for n, label in enumerate(labels):
            profile.interval(profile.string(f"{label}\x1e{n}"), n, n + 1)
        self.assertEqual(self.labels(profile), labels)

    def test_values_keep_their_time_and_all_64_bits_across_batches(self):
        values = [(-1) ** i * (2**63 - 1 - i) for i in range(5000)] + [-2**63, 2**48, 0]
        profile = Profile()
        for time, value in enumerate(values):
            profile.integer("level", value, time=time)
        expected = list(enumerate(values))
        path = self.save(profile)
        self.assertEqual([(event["time"], event["value"]) for event in self.events(path)], expected)
        backward = [(round(event["ts"] * 1000), event["args"]["value"])
                    for event in self.trace(path, phase="C")]
        self.assertEqual(sorted(backward), expected)

    def test_a_qualifier_applies_only_to_the_next_event_on_its_thread(self):
        profile = Profile().unfinished("open", 0, 5).interval("closed", 5, 6)
        profile.instant(INVALID_ID, 9, thread=2, kind="mmrec.time").integer("level", 4)
        events = self.events(self.save(profile))
        self.assertEqual([event.get("unfinished") for event in events], [True, None, None])
        self.assertNotIn("time", events[2])

    def test_the_recorders_own_kinds_are_never_events(self):
        profile = Profile().interval("x", 0, 99, kind="mmrec.future").name_thread(1, "main")
        self.assertEqual(self.labels(profile.interval("a", 0, 1)), ["a"])
        self.assertEqual(self.summary("test")["total"], 1)

    def test_the_last_name_of_a_thread_wins_in_both_directions(self):
        profile = Profile().name_thread(1, "first")
        profile.intervals(*(("a", time, time + 1) for time in range(5000))).name_thread(1, "last")
        self.assertEqual(self.info(self.save(profile))[0]["threads"],
                         [{"id": 1, "name": "last", "events": 5000}])
        self.assertEqual([event["args"]["name"] for event in self.trace("test", phase="M")],
                         ["app", "last"])

    def test_rust_escapes_in_the_command_are_read(self):
        profile = small_profile()
        profile.map(METADATA_ID, r"""{"start_time": 1, "process_id": 2,
                    "cmd": "cc it\'s \u{e9}\u{1f600}\u{1b} \"q\" \\u{41} \t"}""")
        self.assertEqual(self.info(self.save(profile))[0]["command"],
                         "cc it's é😀\x1b \"q\" \\u{41} \t")

    def test_arguments_behind_virtual_ids_read_the_same_whatever_their_shape(self):
        profile = Profile()
        wanted = [[], ["short"], ["é" * 3000], ["a", "b"], ["x", "y"], ["inner", "outer"]]
        calls = [profile.call("f", *arguments) for arguments in wanted[:4]]
        calls += [profile.call("f", "x\x1ey"), profile.call("f\x1einner", "outer")]
        # More text than the reader keeps, read twice.
        wanted += [[f"{n:01500}"] for n in range(6000)]
        calls += [profile.call("f", *arguments) for arguments in wanted[6:]]
        for n, call in enumerate(calls):
            profile.map(n, call)
        for n in [*range(len(calls))] * 2:
            profile.instant(n, 0)
        events = self.events(self.save(profile))
        self.assertTrue([event["arguments"] for event in events] == wanted * 2)

    def test_info_shows_the_last_metadata_and_the_counts(self):
        profile = recorded(complete=False)
        profile.describe(mmrec={"version": 1, "program": "my server", "monotonic_start": 12,
                                "clock": "clock_gettime", "io": "write", "direct_io": False,
                                "lost": 3, "complete": True})
        profile.instant("i", 1).integer("v", 1, thread=2).unfinished("u", 0, 40)
        path = self.save(profile)
        self.assertEqual(self.info(path.name), [{
            "file": path.name, "format": "mm_profdata", "version": 9, "size": path.stat().st_size,
            "program": "my server", "title": "my server", "pid": 7, "command": "/bin/app --fast",
            "start_time": 10**18, "duration": 40, "counter": "wall-time", "unit": "ns",
            "incomplete": False, "invalid": False, "lost": 3, "mmrec_version": 1,
            "monotonic_start": 12, "clock": "clock_gettime", "io": "write", "direct_io": False,
            "events": 3, "intervals": 1, "instants": 1, "values": 1, "unfinished": 1,
            "kinds": {"Instant": 1, "Scope": 1, "Value": 1},
            "threads": [{"id": 1, "name": None, "events": 2},
                        {"id": 2, "name": None, "events": 1}]}])
        text = self.mmprof("info", path).stdout
        for line in ("program +my server", "started +2001-09-09 01:46:40 UTC", "lost events +3",
                     "clock +clock_gettime", "direct io +false", "unfinished +1"):
            self.assertRegex(text, f"(?m)^  {line}$")
