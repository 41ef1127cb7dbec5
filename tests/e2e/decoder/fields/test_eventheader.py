"""EventHeader payloads: every encoding and format, and what happens to damaged ones."""

import struct

from decoder.fields import payloads as p
from decoder.fields.payloads import DumpCase, define, eventheader, recording_of, user_event

ID = bytes(range(16))
ID_TEXT = "00010203-0405-0607-0809-0a0b0c0d0e0f"


def cases(order):
    """Rows of an encoding, a format, the bytes, and what they mean."""
    def pack(layout, *values):
        return struct.pack(order + layout, *values)

    def counted(data, unit=1):
        return pack("H", len(data) // unit) + data

    ending = "le" if order == "<" else "be"
    text = "é€😀"
    wide, wider = text.encode("utf-16-" + ending), text.encode("utf-32-" + ending)
    return [
        (p.VALUE8, None, b"\xff", 255),
        (p.VALUE16, p.SIGNED, pack("h", -2), -2),
        (p.VALUE32, p.HEXADECIMAL, pack("I", 0xABC), "0xabc"),
        (p.VALUE64, p.UNSIGNED, pack("Q", 2**64 - 1), 2**64 - 1),
        (p.VALUE64, p.SIGNED, pack("q", -2**63), -2**63),
        (p.VALUE128, None, ID, ID.hex()),
        (p.VALUE32, p.ERRNO, pack("i", 2), "ENOENT(2)"),
        (p.VALUE32, p.ERRNO, pack("i", -2), "ERRNO(-2)"),
        (p.VALUE32, p.PID, pack("i", -1), -1),
        (p.VALUE32, p.TIME, pack("i", -1), "1969-12-31T23:59:59Z"),
        (p.VALUE64, p.TIME, pack("q", -62135596800), "0001-01-01T00:00:00Z"),
        (p.VALUE64, p.TIME, pack("q", 2**63 - 1), 2**63 - 1),
        (p.VALUE8, p.BOOLEAN, b"\0", False),
        (p.VALUE32, p.BOOLEAN, pack("i", 1), True),
        (p.VALUE16, p.BOOLEAN, pack("H", 2), 2),
        (p.VALUE32, p.REAL, pack("f", 0.1), 0.1),
        (p.VALUE32, p.REAL, pack("I", 1), 1e-45),
        (p.VALUE64, p.REAL, pack("d", 0.1 + 0.2), 0.1 + 0.2),
        (p.VALUE32, p.REAL, pack("f", float("nan")), "NaN"),
        (p.VALUE64, p.REAL, pack("d", float("inf")), "inf"),
        (p.VALUE64, p.REAL, pack("d", float("-inf")), "-inf"),
        (p.VALUE16, p.BYTES, b"\1\2", "0102"),
        (p.VALUE8, p.LATIN1, b"\xe9", "é"),
        (p.VALUE16, p.UNICODE, pack("H", 0x20AC), "€"),
        (p.VALUE32, p.UNICODE, pack("I", 0x110000), "\ufffd"),
        (p.VALUE128, p.UUID, ID, ID_TEXT),
        (p.VALUE16, p.PORT, b"\1\xbb", 443),
        (p.VALUE32, p.ADDRESS, b"\xc0\0\2\1", "192.0.2.1"),
        (p.VALUE128, p.OLD_ADDRESS, bytes(15) + b"\1", "::1"),
        (p.TERMINATED8, None, text.encode() + b"\0", text),
        (p.TERMINATED16, None, wide + bytes(2), text),
        (p.TERMINATED32, None, wider + bytes(4), text),
        (p.COUNTED8, None, counted(b'\0"\0\\\x1b\0'), '\0"\0\\\x1b\0'),
        (p.COUNTED16, None, counted(wide, 2), text),
        (p.COUNTED32, None, counted(wider, 4), text),
        (p.COUNTED8, p.LATIN1, counted("é".encode()), "Ã©"),
        (p.COUNTED8, None, counted(b"a\xff\xe2\x82\xac\xe2"), "aÿ€â"),
        (p.COUNTED16, None, counted(pack("3H", 0xD800, 65, 0xD800), 2), "\ufffdA\ufffd"),
        (p.COUNTED8, p.MARKED, counted(b"\xfe\xff\0A\0"), "A\ufffd"),
        (p.COUNTED16, p.XML, counted(b"\xff\xfe\0\0A\0\0\0", 2), "A"),
        (p.BINARY, p.JSON, counted(b"\xef\xbb\xbf{"), "{"),
        (p.COUNTED8, p.UNICODE, counted(b"\xef\xbb\xbf"), "\ufeff"),
        (p.BINARY, None, counted(b"\0\xff"), "00ff"),
        (p.BINARY, p.SIGNED, counted(b""), None),
        (p.COUNTED8, p.SIGNED, counted(pack("i", -5)), -5),
        # Formats that are unknown, or do not suit the value.
        (p.BINARY, p.SIGNED, counted(b"abc"), "616263"),
        (p.VALUE16, p.REAL, pack("H", 9), 9),
        (p.VALUE8, 127, b"\x09", 9),
        (p.TERMINATED8, p.UUID, b"a\0", "a"),
    ]


class EventHeader(DumpCase):
    def decode(self, *payloads):
        return self.samples(recording_of(user_event(), *payloads))

    def test_every_encoding_and_format_alone_and_in_arrays_in_either_byte_order(self):
        for order in "<>":
            rows = cases(order)
            samples = self.decode(*(eventheader(
                "E", define("one", encoding, format)
                + define("fixed", encoding, format, count=2, order=order)
                + define("some", encoding | p.VARIABLE, format)
                + define("none", encoding | p.VARIABLE, format) + define("last", p.VALUE8),
                data * 3 + struct.pack(order + "H", 1) + data + b"\0\0\7", order)
                for encoding, format, data, _ in rows))
            self.assertEqual(self.warnings, "")
            self.assertEqual(
                [repr(sample["fields"]) for sample in samples],
                [repr({"one": value, "fixed": [value] * 2, "some": [value], "none": [], "last": 7})
                 for *_, value in rows])

    def test_structs_nest_and_repeat_and_an_empty_array_of_them_is_skipped(self):
        inner = (define("inner", p.STRUCT | p.VARIABLE, 2) + define("x", p.VALUE8)
                 + define("deep", p.STRUCT, 1) + define("y", p.TERMINATED8))
        definitions = define("outer", p.STRUCT, 2, count=2) + inner + define("z", p.VALUE8) * 2
        sample, = self.decode(eventheader("E", definitions, b"\0\0\1" b"\2\0\2a\0\3b\0\4" b"\5"))
        self.assertEqual(sample["fields"], {"outer": [
            {"inner": [], "z": 1},
            {"inner": [{"x": 2, "deep": {"y": "a"}}, {"x": 3, "deep": {"y": "b"}}], "z": 4}],
            "z": 5})

    def test_the_end_of_the_definitions_ends_a_struct_that_declares_more_members(self):
        definitions = define("s", p.STRUCT, 20) + define("v", p.VALUE8)
        sample, = self.decode(eventheader("E", definitions, b"\7"))
        self.assertEqual((sample["fields"], self.warnings), ({"s": {"v": 7}}, ""))

    def test_the_header_tags_and_attributes_are_shown_apart_from_the_values(self):
        for order in "<>":
            definitions = (define("cart;;s;unit=k;;g;bare", p.STRUCT, 1, tag=0xBEEF, order=order)
                           + define("weight", p.VALUE8, 0, tag=1, order=order))
            sample, = self.decode(eventheader(
                "Buy;why=a=b", definitions, b"\3", order, activity=ID + bytes(16), version=2,
                id=258, tag=0x1234, opcode=1, extensions=[(99, b"unknown")]))
            self.assertEqual(sample["fields"], {"cart;s": {"weight": 3}})
            self.assertEqual(sample["eventheader"], {
                "provider": "Shop", "name": "Buy", "level": 4, "keyword": "0x2a", "opcode": 1,
                "id": 258, "version": 2, "tag": "0x1234", "options": "Gteam", "activity": ID_TEXT,
                "related_activity": "00000000-0000-0000-0000-000000000000", "attributes": [
                    {"key": "why", "value": "a=b"},
                    {"field": "cart;s", "key": "unit", "value": "k;g"},
                    {"field": "cart;s", "key": "bare", "value": ""},
                    {"field": "cart;s", "key": "tag", "value": "0xbeef"},
                    {"field": "cart;s.weight", "key": "tag", "value": "0x1"}]})

    def test_repeated_names_are_numbered_so_that_no_value_is_hidden(self):
        names = ["a", "a#2", "a", "a#3", "a;x=y", b"\xfe", b"\xff", "", ""]
        sample, = self.decode(eventheader(
            "E", b"".join(define(name, p.VALUE8) for name in names), bytes(range(9))))
        self.assertEqual(sample["fields"], {"a": 0, "a#2": 1, "a#3": 2, "a#3#2": 3, "a#4": 4,
                                            "\ufffd": 5, "\ufffd#2": 6, "": 7, "#2": 8})

    def test_an_undecodable_event_is_reported_with_what_it_has_and_the_rest_go_on(self):
        def after_a_field(definitions, values=b""):
            return eventheader("E", define("first", p.VALUE8) + definitions, b"\1" + values)

        good = after_a_field(b"")
        faults = {
            "unknown encoding 14": after_a_field(define("f", 14)),
            "ends within the field 'f'": after_a_field(define("f", p.COUNTED8), b"\xff\xff"),
            "definitions of its fields are cut short": after_a_field(define("s", p.STRUCT, 2)),
            "array 'f' has no valid length": after_a_field(define("f", p.VALUE8, count=0)),
            "array 'g' has no valid length": after_a_field(
                define("g", p.VALUE8 | p.VARIABLE, count=1)),
            "struct 's' has no members": after_a_field(define("s", p.STRUCT, 0, count=65535)),
            "nest more than 32 deep": after_a_field(define("s", p.STRUCT, 1) * 10000),
            "more than 256 times its size": after_a_field(
                define("s", p.STRUCT, 1, count=9000) + define("n" * 9000, p.VALUE8), bytes(9000)),
        }
        headers = {
            "unknown flags 0x87": b"\x87" + good[1:],
            "does not describe its fields": b"\3" + good[1:],
            "header is cut short": good[:8] + b"\xff" + good[9:],
            "activity id has 3 bytes": eventheader("E", activity=b"abc"),
        }
        *samples, last = self.decode(*faults.values(), *headers.values(), good)
        for cause, sample in zip({**faults, **headers}, samples, strict=True):
            self.assertIn(cause, sample["error"])
            self.assertEqual(sample.get("fields", {}).get("first"), 1 if cause in faults else None)
        self.assertEqual((last["fields"], last.get("error")), ({"first": 1}, None))
        self.assertRegex(self.warnings, "perf.data: 12 records could not be decoded.*encoding 14")

    def test_structs_may_nest_as_deep_as_the_limit(self):
        fits, too_deep = self.decode(*(
            eventheader("E", define("s", p.STRUCT, 1) * depth + define("v", p.VALUE8), b"\7")
            for depth in (32, 33)))
        self.assertEqual(str(fits["fields"]), "{'s': " * 32 + "{'v': 7}" + "}" * 32)
        self.assertIn("error", too_deep)

    def test_a_change_to_any_byte_still_gives_valid_json(self):
        rows = cases("<")[::4]
        whole = eventheader("E;a=b", define("s", p.STRUCT, len(rows), tag=1, count=1) + b"".join(
            define("f", *row[:2]) for row in rows), b"".join(row[2] for row in rows), activity=ID)
        changed = [whole[:at] + bytes([byte]) + whole[at + 1:]
                   for at in range(len(whole)) for byte in (0, 0x41, 0xFF)]
        changed += [whole[:at] for at in range(len(whole))]
        first, *samples = self.decode(whole, *changed)
        self.assertEqual(len(first["fields"]["s"][0]), len(rows))
        self.assertEqual(len(samples), len(changed))
