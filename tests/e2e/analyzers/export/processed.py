"""Reads a Firefox profile strictly, and without a viewer. Times come out in whole nanoseconds."""

import gzip
import json
from collections import Counter, namedtuple
from decimal import Decimal
from itertools import accumulate

from profiles import ReaderCase

Frame = namedtuple("Frame", "name category library")
Sample = namedtuple("Sample", "time weight stack")
Marker = namedtuple("Marker", "name start end category data stack")
COLOURS = {"grey", "red", "yellow", "orange", "green", "blue", "purple", "lightblue", "brown",
           "magenta"}


def nanoseconds(milliseconds):
    assert milliseconds >= 0 and milliseconds * 10**6 % 1 == 0, milliseconds
    return int(milliseconds * 10**6)


def unique(pairs):
    assert len(pairs) == len(dict(pairs)), "a key occurs twice"
    return dict(pairs)


def at(table, index):
    assert type(index) is int and 0 <= index < len(table), index
    return table[index]


def rows(table, *columns):
    assert all(len(cells) == table["length"] for cells in table.values() if type(cells) is list)
    return list(zip(*(table[column] for column in columns)))


def names(stack):
    return ";".join(frame.name for frame in stack)


class Track:
    def __init__(self, profile, raw):
        self.raw, self.name, self.pid = raw, raw["name"], raw["pid"]
        self.weight_type = raw["samples"]["weightType"]
        weigh = {"tracing-ms": nanoseconds, "samples": int}[self.weight_type]
        cells = rows(raw["samples"], "timeDeltas", "weight", "stack")
        times = accumulate(nanoseconds(delta) for delta, _, _ in cells)
        self.samples = [Sample(time, weigh(weight), profile.stack(stack))
                        for time, (_, weight, stack) in zip(times, cells)]
        assert all(sample.stack or not sample.weight for sample in self.samples)
        assert not self.samples or not self.samples[-1].stack, "the last sample has no end"
        self.markers = sorted(
            (profile.marker(*row) for row in
             rows(raw["markers"], "name", "startTime", "endTime", "phase", "category", "data")),
            key=lambda marker: (marker.start, -(marker.end or 0), marker.name))
        for time in [sample.time for sample in self.samples] + [m.start for m in self.markers]:
            assert profile.range[0] <= time < profile.range[1], "it is out of sight"

    def folded(self, start=0, end=2**64):
        """The weight of each stack within a range, chosen as the viewer does."""
        weights = Counter()
        for sample in self.samples:
            if sample.stack and start <= sample.time < end:
                weights[names(sample.stack)] += sample.weight
        return dict(weights)


class Processed:
    def __init__(self, content):
        raw = json.loads(gzip.decompress(content) if content[:1] != b"{" else content,
                         parse_float=Decimal, object_pairs_hook=unique)
        self.meta, shared = raw["meta"], raw["shared"]
        self.range = [nanoseconds(self.meta[f"profiling{edge}Time"]) for edge in ("Start", "End")]
        self.strings = shared["stringArray"]
        self.categories = [category["name"] for category in self.meta["categories"]]
        assert {category["color"] for category in self.meta["categories"]} <= COLOURS
        self.schemas = unique([(schema["name"], unique([(f["key"], f) for f in schema["fields"]]))
                               for schema in self.meta["markerSchema"]])
        self.read_stacks(shared, raw["libs"])
        self.tracks = [Track(self, thread) for thread in raw["threads"]]
        assert Counter(t.pid for t in self.tracks if t.raw["isMainThread"]) == Counter(
            {track.pid for track in self.tracks}), "a process needs exactly one main thread"
        unique([((track.pid, track.raw["tid"]), None) for track in self.tracks])
        self.counters = unique([((c["pid"], c["name"]), self.levels(c)) for c in raw["counters"]])
        self.units = {counter["name"]: counter["display"]["unit"] for counter in raw["counters"]}

    def read_stacks(self, shared, libraries):
        resources = [(at(libraries, library)["path"], at(self.strings, name))[0]
                     for library, name in rows(shared["resourceTable"], "lib", "name")]
        functions = [(at(self.strings, name), None if resource == -1 else at(resources, resource))
                     for name, resource in rows(shared["funcTable"], "name", "resource")]
        assert len(set(functions)) == len(functions), "the viewer would split a function"
        frames = [Frame(at(functions, function)[0], at(self.categories, category),
                        functions[function][1])
                  for function, category in rows(shared["frameTable"], "func", "category")]
        self.read_sites(shared, [function for function, _ in functions])
        self.stacks = []
        for prefix, frame in rows(shared["stackTable"], "prefix", "frame"):
            self.stacks.append((*self.stack(prefix), at(frames, frame)))

    def read_sites(self, shared, functions):
        """Each frame as its function, file, first line, line, address and inline depth."""
        files = [at(self.strings, name) for name, in rows(shared["sources"], "filename")]
        places = [(None if source is None else at(files, source), line)
                  for source, line in rows(shared["funcTable"], "source", "lineNumber")]
        self.sites = {(at(functions, function), *places[function], *rest) for function, *rest
                      in rows(shared["frameTable"], "func", "line", "address", "inlineDepth")}

    def stack(self, index):
        return () if index is None else at(self.stacks, index)

    def marker(self, name, start, end, phase, category, data):
        assert phase == (end is not None) and (end is None or end >= start)
        data = dict(data or {})
        stack = self.stack(data.pop("cause", {}).get("stack"))
        fields = self.schemas[data.pop("type")] if data else {}
        for key, value in data.items():
            assert (type(value) is str) == (fields[key]["format"] == "string"), (key, value)
        return Marker(at(self.strings, name), nanoseconds(start),
                      None if end is None else nanoseconds(end), at(self.categories, category),
                      data, stack)

    def levels(self, counter):
        main = at(self.tracks, counter["mainThreadIndex"])
        assert main.raw["isMainThread"] and main.pid == counter["pid"]
        deltas, changes = zip(*rows(counter["samples"], "timeDeltas", "count"))
        assert changes[0] == 0, "the viewer ignores the first change"
        return list(zip(accumulate(map(nanoseconds, deltas)), accumulate(changes)))[1:]

    def track(self, name):
        (track,) = (track for track in self.tracks if track.name == name)
        return track

    def figures(self):
        """Each function's self and total weight."""
        own, total = Counter(), Counter()
        for track in self.tracks:
            for stack, weight in track.folded().items():
                own[stack.split(";")[-1]] += weight
                total.update(dict.fromkeys(stack.split(";"), weight))
        return {name: (own[name], total[name]) for name in total}


class FirefoxCase(ReaderCase):
    def firefox(self, *arguments, **options):
        done = self.mmprof("export", "-f", "firefox", *arguments, encoding=None, **options)
        self.size, self.warnings = len(done.stdout), done.stderr.decode()
        return Processed(done.stdout)
