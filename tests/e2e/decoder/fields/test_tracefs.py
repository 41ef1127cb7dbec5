"""Ordinary tracepoints: every kind of field in a tracefs format, and damaged formats."""

import random
import struct

from decoder.fields.payloads import DumpCase, recording_of
from decoder.perf.perf_files import PerfFile, tracepoint


def fixed_cases(order):
    """Rows of a declaration, its bytes, and their meaning. Only types in "u" are unsigned."""
    def pack(layout, *values):
        return struct.pack(order + layout, *values)

    return [
        ("s8 {}", b"\xfe", -2),
        ("unsigned char {}", b"\xfe", 254),
        ("short {}", pack("h", -300), -300),
        ("unsigned int {}", pack("I", 2**32 - 1), 2**32 - 1),
        ("long {}", pack("q", -2**63), -2**63),
        ("u64 {}", pack("Q", 2**64 - 1), 2**64 - 1),
        ("const char *{}", pack("Q", 2**63 + 1), "0x8000000000000001"),
        ("void __attribute__((user)) * {}", pack("I", 16), "0x10"),
        ("char {}[8]", b"ab\0stale", "ab"),
        ("char {}[TASK_COMM_LEN]", b"full", "full"),
        ("char[4] {}", b"\xff\x1b\"\0", "\ufffd\x1b\""),
        ("u8 {}[sizeof(struct in_addr)]", b"\xc0\0\2\1", "c0000201"),
        ("s8 {}[2]", b"\xff\1", [-1, 1]),
        ("int {}[2]", pack("2i", -1, 2), [-1, 2]),
        ("u16 {}[2][2]", pack("4H", 1, 2, 3, 4), [1, 2, 3, 4]),
        ("u32 {}[1 + 1]", pack("2I", 1, 2), [1, 2]),
        ("mystery_t {}[COUNT]", b"\1\2", "0102"),
        ("struct pair {}", b"\1\2\3\4", "01020304"),
        ("u128 {}", bytes(16), "00" * 16),
    ]


class Tracefs(DumpCase):
    def test_every_kind_of_fixed_field_in_either_byte_order(self):
        for order in "<>":
            rows = fixed_cases(order)
            event = tracepoint("9p:9p-odd.name", 5, *((row[0].format(f"f{number}"), len(row[1]))
                                                      for number, row in enumerate(rows)))
            payload = b"".join(row[1] for row in rows)
            sample, = self.samples(recording_of(event, payload, order=order))
            self.assertEqual(sample["fields"], {f"f{n}": row[2] for n, row in enumerate(rows)})
            self.assertEqual((sample["event"], self.warnings), ("9p:9p-odd.name", ""))

    def test_dynamic_fields_are_found_from_the_start_or_from_themselves(self):
        event = tracepoint("a:b", 5, ("__data_loc char[] name", 4), ("__rel_loc char[] near", 4),
                           ("__data_loc s16[] numbers", 4), ("__data_loc u8[] nothing", 4),
                           ("__data_loc cpumask_t mask", 4), ("char rest[]", 0))
        for order in "<>":
            payload = struct.pack(order + "5I7s2h", 4 << 16 | 28, 3 << 16 | 16, 4 << 16 | 35, 28,
                                  2 << 16 | 28, b"one\0to\0", -1, 2)
            sample, = self.samples(recording_of(event, payload, order=order))
            self.assertEqual(sample["fields"], {"name": "one", "near": "to", "numbers": [-1, 2],
                                                "nothing": "", "mask": "6f6e", "rest": "one"})

    def test_a_long_has_the_size_that_the_recording_gives(self):
        data = recording_of(tracepoint("a:b", 5, ("__data_loc long[] words", 4)),
                            struct.pack("<3I", 8 << 16 | 12, 1, 2))
        path = self.folder / "perf.data"
        for size, words in (8, [2 << 32 | 1]), (4, [1, 2]):
            path.write_bytes(data.to_bytes().replace(b"0.6\0\0\x08", b"0.6\0\0" + bytes([size])))
            self.assertEqual(self.samples(path)[0]["fields"], {"words": words})

    def test_a_field_outside_the_payload_is_reported_and_the_rest_go_on(self):
        event = tracepoint("a:b", 5, ("int n", 4), ("__data_loc char[] text", 4), ("int n", 4))
        far, long, short, good = self.samples(recording_of(
            event, *(struct.pack("<3I", 1, where, 65) for where in (1 << 16 | 20, 5 << 16 | 16)),
            b"\1", struct.pack("<3I", 1, 4 << 16 | 16, 65)))
        for sample in far, long, short:
            self.assertEqual((sample["fields"], sample["error"]),
                             ({"n": 1}, "the field 'text' lies outside the event"))
        self.assertEqual(good["fields"], {"n": 1, "text": "A", "n#2": 65})
        self.assertIn("3 records could not be decoded", self.warnings)

    def test_a_bad_format_spoils_only_its_own_events(self):
        events = [tracepoint(f"a:e{number}", number, ("int n", 4)) for number in range(1, 5)]
        events[0].format = events[0].format.replace("offset:8", "offset:-8")
        events[1].format = "nonsense"
        events[2].format = events[2].format.replace('""', '"%s", ((((1 / 0')
        events[3].format = "\ufeff" + events[3].format.replace("\n", "\r\n")
        events.append(tracepoint("a:wide", 5, *[("int n", 0)] * 1021))
        events.append(tracepoint("a:overlapping", 6, *[("u8 n[]", 0)] * 1020))
        data = PerfFile(*events)
        for event in events:
            data.sample(7, payload=b"\3" + bytes(999), event=event)
        self.assertEqual([each.get("error") or each["fields"] for each in self.samples(data)], [
            "line 9 of its format is not a field", "the file has no format for its tracepoint",
            {"n": 3}, {"n": 3}, "its format has more than 1024 fields",
            "it expands to more than 256 times its size"])

    def test_damaged_formats_make_the_library_neither_print_nor_crash(self):
        chance = random.Random(1)
        pieces = [*"[]()*;:\"'\\\0\n\t .-09\x7f", "", "[0]", "[]", "__attribute__((", "STA_PR_FMT ",
                  "__data_loc ", "__rel_loc ", "9" * 12, "x" * 900]
        events = []
        for number in range(1, 1500):
            event = tracepoint(f"a:e{number}", number, ("__data_loc char[] a", 4), ("u16 b[2]", 4))
            for _ in range(chance.randint(1, 3)):
                at = chance.randrange(len(event.format) - 130, len(event.format) - 14)
                event.format = (event.format[:at] + chance.choice(pieces)
                                + event.format[at + chance.randrange(3):])
            events.append(event)
        data = PerfFile(*events)
        for event in events:
            data.sample(7, payload=struct.pack("<II", 2 << 16 | 12, 65), event=event)
        errors = [sample.get("error") for sample in self.samples(data)]
        self.assertEqual(len(errors), len(events))
        self.assertIn(None, errors)
        self.assertNotIn("libtraceevent cannot read its format", errors)
        self.assertRegex(self.warnings, r"\Ammprof: warning: .* could not be decoded.*\n\Z")
