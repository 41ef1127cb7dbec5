"""Writes synthetic .mm_profdata files, sound or faulty, for the tests of the reader."""

import json
import struct

from harness import Case

EVENTS, STRINGS, INDEX = range(3)
METADATA_ID = 100_000_001
INVALID_ID = 100_000_002
FIRST_DIRECT_ID = 100_000_003
INSTANT, INTEGER = 2**48 - 1, 2**48 - 2
INSTRUCTIONS = {"name": "instructions:u", "units": [["instructions", 1]]}
USER, KERNEL, JIT, WAIT, SCOPE = range(5)  # The origins of locations.

# Every way to run mmprof that reads events.
VERBS = [("summarize",), ("flamegraph",), ("export", "-f", "chrome"), ("export", "-f", "folded"),
         ("callgraph",), ("dump",), ("info",)]


def page(stream, payload):
    return struct.pack("<BI", stream, len(payload)) + payload


def packed(number):
    rest, digit = divmod(number, 32)
    return chr(ord("0") + digit + 32) + packed(rest) if rest else chr(ord("0") + digit)


class Profile:
    """Wherever a name goes, text or bytes are stored once, and a number is a string id.
    Keyword arguments become members of the metadata."""

    def __init__(self, version=9, **metadata):
        self.version = version
        self.word = "Q" if version >= 9 else "I"
        self.record = struct.Struct(f"<2{self.word}3I2H")
        self.streams = [bytearray(magic + struct.pack("<I", version))
                        for magic in (b"MMES", b"MMSD", b"MMSI")]
        self.ids = {}
        self.describe(**metadata)

    def describe(self, **metadata):
        members = {"start_time": 10**18, "process_id": 7, "cmd": "/bin/app --fast", **metadata}
        self.map(METADATA_ID, json.dumps(members))

    def next_id(self):
        return FIRST_DIRECT_ID + len(self.streams[STRINGS])

    def string(self, *parts):
        """Stores text and references to other ids as one string, and returns its id."""
        string_id = self.next_id()
        for part in parts:
            if isinstance(part, int):
                part = b"\xfe" + struct.pack("<" + self.word, part)
            self.streams[STRINGS] += part.encode() if isinstance(part, str) else part
        self.streams[STRINGS] += b"\xff"
        return string_id

    def id_of(self, name):
        if isinstance(name, int):
            return name
        if name not in self.ids:
            self.ids[name] = self.string(name)
        return self.ids[name]

    def call(self, label, *arguments):
        """An event id of references, as rustc makes them."""
        parts = [self.id_of(label)]
        for argument in arguments:
            parts += ["\x1e", self.id_of(argument)]
        return self.string(*parts)

    def map(self, virtual_id, name):
        offset = self.id_of(name) - FIRST_DIRECT_ID
        self.streams[INDEX] += struct.pack("<2" + self.word, virtual_id, offset)

    def interval(self, label, start, end, thread=1, kind="Scope"):
        self.streams[EVENTS] += self.record.pack(
            self.id_of(kind), self.id_of(label), thread,
            start % 2**32, end % 2**32, end >> 32, start >> 32)
        return self

    def intervals(self, *intervals):
        for interval in intervals:
            self.interval(*interval)
        return self

    def instant(self, label, time, thread=1, kind="Instant"):
        return self.interval(label, time, INSTANT, thread, kind)

    def integer(self, label, value, thread=1, kind="Value", time=None):
        """With the qualifiers that mmrec puts before a time, or a value beyond 48 bits."""
        if time is not None:
            self.instant(INVALID_ID, time, thread, "mmrec.time")
        if value >> 48:
            self.interval(INVALID_ID, (value >> 48) % 2**16, INTEGER, thread, "mmrec.high_bits")
        return self.interval(label, value % 2**48, INTEGER, thread, kind)

    def unfinished(self, label, start, end, thread=1):
        self.instant(INVALID_ID, end, thread, "mmrec.unfinished")
        return self.interval(label, start, end, thread)

    def name_thread(self, thread, name):
        return self.instant(name, 0, thread, "mmrec.thread_name")

    def numbers(self, *numbers):
        return self.id_of(" ".join(f"{number:x}" for number in numbers))

    def location(self, *frames, module=None, build_id=None, address=0, origin=USER):
        """The id of a location. Its frames are innermost first, and each was inlined into the
        next. A frame is a function, or (function, file, line) and perhaps its first line."""
        numbers = [origin, address, *(self.id_of(text or 0) for text in (module, build_id))]
        for frame in frames:
            function, file, *lines = frame if isinstance(frame, tuple) else (frame, None)
            numbers += [self.id_of(function), self.id_of(file or 0), *(lines + [0, 0])[:2]]
        return self.numbers(*numbers)

    def stack(self, stack):
        """The id of a stack, which is given as "main;parse", or as a list that starts with the
        outermost. An element is a frame or the id of a location. A number is a stack's id."""
        if isinstance(stack, int):
            return stack
        caller = 0
        for place in stack.split(";") if isinstance(stack, str) else stack:
            if not isinstance(place, int):
                origin = (WAIT if str(place).startswith("[wait") else
                          KERNEL if place == "[kernel]" else USER)
                place = self.location(place, origin=origin)
            caller = self.numbers(caller, place)
        return caller

    def sample(self, stack, cost=1_000_000, time=None, thread=1, count=1, kind="mmrec.sample"):
        """For a profile from sampled(). A cost that no sample saw has the count 0."""
        stack = self.stack(stack)
        if count != 1:
            self.interval(INVALID_ID, count, INTEGER, thread, "mmrec.count")
        return self.integer(stack, cost, thread, kind, time)

    def samples(self, stack, count, cost=1_000_000, time=0, thread=1):
        """So many samples, one after the other from `time` on."""
        stack = self.stack(stack)
        for number in range(count):
            self.sample(stack, cost, time + number * cost, thread)
        return self

    def wait(self, stack, cost, time=None, thread=1):
        """The stack ends in a frame such as "[wait futex]"."""
        return self.sample(stack, cost, time, thread, count=0, kind="mmrec.wait")

    def context(self, caller, function, calls, costs, thread=1, kind="mmrec.context"):
        """For a profile from counted(). `costs` is by frame, or by the id of a location."""
        numbers = [self.stack(caller), self.location(function)]
        previous = numbers[1]
        for place, cost in costs.items():
            place = place if isinstance(place, int) else self.location(place)
            numbers += [2 * abs(place - previous) - (place < previous), cost]
            previous = place
        return self.integer("".join(map(packed, numbers)), calls, thread, kind)

    def pages(self, page_size=256 * 1024):
        """The streams take turns."""
        for at in range(0, max(map(len, self.streams)), page_size):
            for tag, stream in enumerate(self.streams):
                if at < len(stream):
                    yield page(tag, stream[at:at + page_size])

    def header(self):
        return b"MMPD" + struct.pack("<I", self.version)

    def encode(self, **options):
        return self.header() + b"".join(self.pages(**options))


def recorded(program="app", complete=True, lost=0, monotonic_start=5000, facts=None, **metadata):
    """A profile with mmrec's metadata, of which `facts` are further members."""
    return Profile(mmrec={"version": 1, "program": program, "monotonic_start": monotonic_start,
                          "clock": "tsc", "io": "io_uring", "direct_io": True, "lost": lost,
                          "complete": complete, **(facts or {})}, **metadata)


def sampled(program="app", facts=None, **options):
    """A profile as the sampler writes it."""
    return recorded(program, facts={"sampler": "perf_event", "costs": "samples",
                                    "sample_rate": "1000", **(facts or {})}, **options)


def counted(program="app"):
    """A profile as the exact counter writes it for a process without scopes."""
    return recorded(program, facts={"costs": "functions"}, counter=INSTRUCTIONS)


def small_profile(**metadata):
    return Profile(**metadata).intervals(("lex", 10, 30), ("parse", 0, 50), ("emit", 60, 100))


def figures(summary, *keys):
    """From each item's label to one of its figures, or a tuple of several."""
    return {item["label"]: tuple(item[key] for key in keys) if keys[1:] else item[keys[0]]
            for item in summary["items"]}


class ReaderCase(Case):
    def mmprof(self, *arguments, env=None, **options):
        """GLib's own allocator would hide leaks from a sanitizer."""
        return super().mmprof(*arguments, env={"G_SLICE": "always-malloc", **(env or {})},
                              **options)

    def save(self, profile, name="test.mm_profdata"):
        """Writes a Profile or bytes into the scratch folder."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(profile if isinstance(profile, bytes) else profile.encode())
        return path

    def events(self, *arguments):
        lines = self.mmprof("dump", "-f", "json", *arguments).stdout.split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["type"] != "profile"]

    def info(self, *arguments):
        return json.loads(self.mmprof("info", "-f", "json", *arguments).stdout)["profiles"]

    def folded(self, *arguments):
        return self.mmprof("export", "-f", "folded", *arguments).stdout.split("\n")[:-1]

    def trace(self, *arguments, phase=None, **options):
        trace = json.loads(self.mmprof("export", "-f", "chrome", *arguments).stdout, **options)
        return [event for event in trace["traceEvents"] if phase in (None, event["ph"])]

    def assert_refused(self, *arguments, saying, status=1, **options):
        done = self.mmprof(*arguments, status=status, **options)
        self.assertRegex(done.stderr, r"(?m)^mmprof: .*" + saying)
        # A sanitizer's report also exits with 1.
        self.assertRegex(done.stderr, r"\A(mmprof: .*\n)+\Z")
        return done
