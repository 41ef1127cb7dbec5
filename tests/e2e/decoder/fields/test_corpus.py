"""The LinuxTracepoints test data decodes to the values that its own decoders give."""

import json
import re
import struct
import zipfile
from datetime import datetime, timezone

from decoder.fields.payloads import DumpCase, user_event
from decoder.perf.perf_files import PerfFile, tracepoint
from harness import reference


class Members(list):
    """A JSON object as its pairs, since the references repeat names."""


def parse(text):
    return json.loads(text, object_pairs_hook=Members)


def spellings(value):
    """The ways in which we may write a reference's value. This is every difference of notation."""
    found = [value]
    if not isinstance(value, str):
        return found
    # Hexadecimal is in lower case, as the kernel's is, and bytes have no spaces between them.
    if re.fullmatch(r"0x[0-9A-F]+|[0-9A-F]{2}( [0-9A-F]{2})*", value):
        found.append(value.lower().replace(" ", ""))
    # A time outside the years 1 to 9999 is a plain number. The references' ranges differ.
    # So is a boolean that is neither 0 nor 1, as from the Rust decoder.
    if far := re.fullmatch(r"(?:TIME|BOOL)\((-?\d+)\)", value):
        found.append(int(far[1]))
    found += {"30828-09-14T02:48:05Z": [910692730085],
              "TIME(-11644473601)": ["1600-12-31T23:59:59Z"],
              "-Infinity": ["-inf"]}.get(value, [])  # .NET's word; the Rust decoder's is ours
    return found


class Corpus(DumpCase):
    def check(self, ours, theirs, path, tags):
        """Adds to `tags`: the references append a tag to the name, where we list it apart."""
        if isinstance(theirs, Members):
            self.assertEqual(len(ours), len(theirs), path)
            for (our_name, our_value), (name, value) in zip(ours.items(), theirs):
                name, _, tag = name.partition(";tag=")
                self.assertIn(our_name, (name, name + "#2"))  # Our names are unique.
                if tag:
                    tags[".".join([*path, name])] = tag.lower()
                self.check(our_value, value, [*path, name], tags)
        elif isinstance(theirs, list):
            for our_value, value in zip(ours, theirs, strict=True):
                self.check(our_value, value, path, tags)
        elif isinstance(theirs, float) and ours != theirs:
            # .NET gives a 32-bit float nine digits, where we give as few as tell it apart.
            self.assertEqual(struct.pack("f", ours), struct.pack("f", theirs), path)
            self.assertEqual(float(f"{struct.unpack('f', struct.pack('f', ours))[0]:.9g}"), theirs)
        else:
            self.assertIn(ours, spellings(theirs), path)
            self.assertEqual(isinstance(ours, bool), isinstance(theirs, bool), path)

    def check_eventheader(self, sample, fields, about, unshown=()):
        header, tags = dict(sample["eventheader"]), {}
        self.check(sample["fields"], fields, [], tags)
        self.assertEqual({each["field"]: each["value"] for each in header.pop("attributes", [])
                          if each["field"] not in unshown}, tags)
        for key in "provider", "name", "options":
            header.pop(key, None)
        self.assertEqual(header, {
            key.replace("relatedA", "related_a"): value.lower() if isinstance(value, str) else value
            for key, value in about.items()})

    def test_all_374_bare_events(self):
        content = reference("corpus/perf/EventHeaderInterceptorLE64.dat").read_bytes()
        text = reference("corpus/perf/expected/enumerate_writeitem.json").read_text("utf-8-sig")
        stored = []
        while content:
            size, = struct.unpack_from("<I", content)
            stored.append(content[4:size].split(b"\0", 1))
            content = content[size:]
        events = {name: user_event(name.decode(), n + 1) for n, name in enumerate(dict(stored))}
        data = PerfFile(*events.values())
        for name, payload in stored:
            data.sample(7, payload=payload, event=events[name])
        samples = self.samples(data)
        self.assertEqual((len(samples), self.warnings), (374, ""))
        for sample, (name, *fields, meta) in zip(samples, parse(f"{{{text}}}")[0][1], strict=True):
            self.assertEqual("{provider}:{name}".format(**sample["eventheader"]), name[1])
            self.check_eventheader(sample, Members(fields), dict(meta[1]))

    def test_all_539_samples_of_the_recording(self):
        text = reference("corpus/perf/expected/perf.data.txt").read_text("utf-8-sig")
        blocks = re.findall(r"^Sample: (.*)\n  size = .*\n  info = (.*)\n((?:  .*\n)*)", text, re.M)
        *records, end = self.records(reference("corpus/perf/perf.data"))
        samples = [record for record in records if record["type"] == "sample"]
        self.assertEqual((len(samples), len(blocks), self.warnings), (539, 539, ""))
        self.assertEqual(samples, sorted(samples, key=lambda sample: sample["time"]))
        # The reference sorts each round by itself.
        blocks.sort(key=lambda block: json.loads(block[1])["time"])
        for sample, (name, info, lines) in zip(samples, blocks):
            about = json.loads(info)
            seconds, rest = divmod(end["start_time"] + sample["time"], 10**9)
            date = f"{datetime.fromtimestamp(seconds, timezone.utc):%FT%T}.{rest // 100:07}"
            self.assertEqual(
                (sample["event"], date.rstrip("0"), sample["cpu"], sample["pid"], sample["tid"]),
                (name, about.pop("time").rstrip("Z").rstrip("0"), about.pop("cpu"), about["pid"],
                 about.pop("tid", about.pop("pid"))))
            fields = Members((key, parse(value)) for key, value
                             in re.findall(r"^  (.*?) = (.*)", lines, re.M))
            if name == "sched:sched_switch":
                # .NET writes a type that it does not know, here pid_t, in hexadecimal.
                self.assertEqual(list(sample["fields"].items()), [
                    (key, int(value, 16) if key.endswith("_pid") else value)
                    for key, value in fields])
            else:
                # Its text leaves out the tags of the outermost fields.
                self.check_eventheader(sample, fields, about, unshown=sample["fields"])

    def test_all_2751_formats_give_each_field_its_own_bytes(self):
        with zipfile.ZipFile(reference("corpus/perf/formats0.zip")) as archive:
            texts = {name: archive.read(name).decode() for name in archive.namelist()}
        events = []
        for name, text in texts.items():
            events.append(tracepoint(name.replace(" ", ":"), int(re.search(r"ID: (\d+)", text)[1])))
            # Two are for EventHeader. Under another name, their fields are read as any others.
            events[-1].format = text.replace("eventheader_flags", "flags")
        data, expected = PerfFile(*events), []
        for event in events:
            payload, fields = make_payload(event.format)
            data.sample(7, payload=payload[8:], event=event)
            expected.append((event.name, fields))
        samples = self.samples(data)
        self.assertEqual((len(samples), self.warnings), (2751, ""))
        for sample, pair in zip(samples, expected):
            self.assertEqual((sample["event"], sample["fields"]), pair)


def make_payload(text):
    """Bytes for a format, and the values that they stand for."""
    rows = [(kind, name, count, int(offset), int(size), signed == "1")
            for kind, name, count, offset, size, signed in re.findall(
                r"field:(.*) (\w+)(\[\d*\])?;\toffset:(\d+);\tsize:(\d+);\tsigned:(\d);", text)]
    assert len(rows) == text.count("\tfield:")
    end = max([8] + [row[3] + row[4] for row in rows])
    payload = bytearray(b"\xc3\xa9"[at % 2] if at % 4 > 1 else 48 + at % 73
                        for at in range(end + 16 + -(end + 4) % 8))
    fields = {}
    for kind, name, count, offset, size, signed in rows:
        if name.startswith("common_"):
            continue
        if kind.startswith("__data_loc"):
            struct.pack_into("<HH", payload, offset, end + offset % 7, 5)
            kind, count, offset, size = kind[11:-2], "[5]", end + offset % 7, 5
        content = payload[offset:offset + size if size else None]
        width = {"u32": 4}.get(kind, 1) if count == "[]" else size // int(count[1:-1] or 1)
        numbers = [int.from_bytes(content[at:at + width], "little", signed=signed)
                   for at in range(0, len(content), width)]
        if not count:
            value = hex(numbers[0]) if "*" in kind else numbers[0]
        elif kind == "char":
            value = content.decode(errors="replace")
        else:
            value = content.hex() if width == 1 else numbers
        fields[name + "#2" * (name in fields)] = value
    return bytes(payload), fields
