"""Random trees of events go through the recorder and every view, and agree with their model."""

import csv
import gzip
import io
import json
import re
import tempfile
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

from analyzers.export.processed import FirefoxCase
from analyzers.report.pages import Payload
from harness import BUILD, SANITIZE
from mmprof.limits.commands import THOROUGH
from mmprof.limits.model import Model, shown, spelled
from profiles import figures

SEEDS = range(300 if THOROUGH else 8 if SANITIZE == "none" else 4)


def protobuf(data):
    """From each field's number to its values."""
    stream, fields = iter(data), defaultdict(list)
    numbers = varints(stream)
    for key in numbers:
        value = next(numbers)
        fields[key >> 3].append(bytes(next(stream) for _ in range(value)) if key & 7 else value)
    return fields


def varints(stream):
    number = shift = 0
    for byte in stream:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


def replay_line(event):
    names = ",".join(text.encode().hex() for text in (event.label, *event.arguments))
    return f"{event.kind} {event.thread} {event.first} {event.second} {names}\n"


def by_spelled_stack(by_stack):
    return {tuple(map(spelled, stack)): figure for stack, figure in by_stack.items()}


class Properties(FirefoxCase):
    recordings = []

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="mmprof-test-")
        cls.addClassCleanup(scratch.cleanup)
        cls.home = Path(scratch.name)

    def record(self, seed):
        model, folder = Model(seed), self.home / str(seed)
        folder.mkdir()
        for pid, events in enumerate(model.processes, 1):
            self.run_command(BUILD / "tests/e2e/mmprof/limits/replay",
                             folder / f"{pid}.mm_profdata",
                             str(pid), input="".join(map(replay_line, events)))
        return model, folder

    def each(self):
        """Every model with its recording. The folder's name is the seed."""
        self.recordings += map(self.record, SEEDS[len(self.recordings):])
        return self.recordings

    def output(self, *arguments, **options):
        done = self.mmprof(*arguments, **options)
        self.assertNotRegex(str(done.stderr), "incomplete|nesting|before starting")
        return done.stdout

    def assert_summary(self, model, path):
        summary = self.summary(path)
        self.assertEqual(figures(summary, "count", "self", "total"), model.figures(), path)
        self.assertEqual((summary["total"], summary["gaps"], summary["unfinished"]),
                         (model.total, model.gaps, len(model.of_kind("unfinished"))), path)
        self.assertEqual(figures({"items": summary["instants"]}, "count"),
                         Counter(shown(event.label) for event in model.of_kind("Instant")), path)
        self.assertEqual(figures({"items": summary["counts"]}, "total"),
                         {label: sum(each) for label, each in model.values("Count").items()}, path)
        self.assertEqual(figures({"items": summary["values"]}, "count", "min", "max"),
                         {label: (len(each), min(each), max(each))
                          for label, each in model.values("Value").items()}, path)
        return summary

    def test_the_summary(self):
        for model, path in self.each():
            spreads = figures(self.assert_summary(model, path), "min", "p50", "p90", "max", "mean")
            for label, durations in model.durations.items():
                ranked, count = sorted(durations), len(durations)
                self.assertEqual(spreads[shown(label)], (
                    ranked[0], ranked[-(-count // 2) - 1], ranked[-(-count * 9 // 10) - 1],
                    ranked[-1], sum(ranked) // count) if count <= 1000 else (
                    ranked[0], *spreads[shown(label)][1:3], ranked[-1], sum(ranked) // count), path)

    def test_groups_as_csv(self):
        for model, path in self.each():
            text = self.output("summarize", "-f", "csv", "--by", "process,thread,argument", path)
            rows = [row for row in csv.DictReader(io.StringIO(text)) if row["type"] == "interval"]
            self.assertEqual([sum(int(row[key]) for row in rows) for key in ("count", "self")],
                             [sum(model.calls.values()), model.total - model.gaps], path)

    def test_a_merged_profile(self):
        for model, path in self.each():
            self.output("export", "-f", "mm", "-o", "merged.gz", path)
            self.assert_summary(model, "merged.gz")

    def test_folded_stacks(self):
        def frame(label):
            return re.sub(r" (?=[0-9][0-9.]*\Z)", "␣", label.replace(";", "；"))

        for model, path in self.each():
            self.assertCountEqual(self.folded(path), [f"app {model.gaps}"] + [
                f"app;{';'.join(map(frame, stack))} {cost}"
                for stack, cost in by_spelled_stack(model.selves).items()], path)

    def test_pprof(self):
        for model, path in self.each():
            profile = protobuf(gzip.decompress(self.output("export", "-f", "pprof", path,
                                                           encoding=None)))
            functions = {each[1][0]: profile[6][each[2][0]].decode()
                         for each in map(protobuf, profile[5])}
            names = {each[1][0]: functions[protobuf(each[4][0])[1][0]]
                     for each in map(protobuf, profile[4])}
            found = {tuple(names[place] for place in varints(each[1][0]))[-2::-1]:
                     tuple(varints(each[2][0])) for each in map(protobuf, profile[2])}
            wanted = {stack: (count, model.selves[stack]) for stack, count in model.calls.items()}
            self.assertEqual(found, {(): (0, model.gaps), **by_spelled_stack(wanted)}, path)

    def test_the_flame_graph(self):
        for model, path in self.each():
            if not model.total:
                continue
            totals = Counter()
            for stack, cost in by_spelled_stack(model.selves).items():
                totals.update({stack[:depth + 1]: cost for depth in range(len(stack))})
            frames = ElementTree.fromstring(self.output("flamegraph", path)).find("*[@id='frames']")
            rows = sorted({int(frame.get("y")) for frame in frames})
            self.assertCountEqual(
                [(rows.index(int(frame.get("y"))), frame[0].text.split("\n")[0],
                  int(frame.get("data-total"))) for frame in frames],
                [(0, "app", model.total)] + [(len(stack), stack[-1], total)
                                             for stack, total in totals.items() if total], path)

    def test_the_call_graph(self):
        for model, path in self.each():
            functions = json.loads(self.output("callgraph", "-f", "json", path))["functions"]
            self.assertEqual(figures({"items": functions}, "count", "self", "total"),
                             model.figures(), path)
            edges = Counter()
            for stack, count in model.calls.items():
                if stack[1:]:
                    edges[shown(stack[-2]), shown(stack[-1])] += count
            self.assertEqual({(caller["label"], callee["label"]): callee["count"]
                              for caller in functions for callee in caller["callees"]}, edges, path)
            self.assertEqual({(caller["label"], callee["label"]): caller["count"]
                              for callee in functions for caller in callee["callers"]}, edges, path)

    def test_the_report(self):
        for model, path in self.each():
            data = Payload(self.output("report", path))
            # The page shortens a very long label.
            self.assertEqual(
                {label[:99]: each for label, each in data.rows().items()},
                {spelled(label)[:99]: each for label, each in model.figures().items()}, path)
            self.assertEqual(data.frames_total(), model.total, path)
            self.assertEqual(sum(lane["busy"] for lane in data.timeline["lanes"]),
                             model.total - model.gaps)

    def test_trees(self):
        """Every interval of a millisecond or more has a line of its own."""
        for model, path in self.each():
            lines = re.findall(r"(?m)^ *([1-9]\d*)ms - (.*?)(?: @ .*)?  \[at [\d.]+s]$",
                               self.output("tree", path))
            self.assertCountEqual(
                lines,
                [(str(duration // 10**6), spelled(label)) for label, each in model.durations.items()
                 for duration in each if duration >= 10**6], path)

    def test_the_dump(self):
        for model, path in self.each():
            self.assertCountEqual(
                [("unfinished" if event.get("unfinished") else event["kind"], event["thread"],
                  event.get("start", event.get("time")), event.get("end", event.get("value", 0)),
                  event["label"], tuple(event["arguments"])) for event in self.events(path)],
                [event._replace(label=shown(event.label)) for event in model.events
                 if event.kind != "name"], path)

    def test_the_chrome_trace(self):
        for model, path in self.each():
            trace = self.trace(path, parse_float=Decimal)
            self.assertCountEqual(
                [(event["tid"], event["ts"] * 1000, event.get("dur", 0) * 1000, event["name"])
                 for event in trace if event["ph"] in "XiI"],
                [(event.thread, event.first, max(event.second - event.first, 0), shown(event.label))
                 for event in model.of_kind("Scope", "unfinished", "Instant")], path)

    def test_the_firefox_profile(self):
        for model, path in self.each():
            tracks, weights = self.firefox(path).tracks, Counter()
            for sample in (sample for track in tracks for sample in track.samples):
                weights[tuple(frame.name for frame in sample.stack)] += sample.weight
            self.assertEqual(+weights, {tuple(map(shown, stack)): cost
                                        for stack, cost in model.selves.items() if cost}, path)
            self.assertCountEqual(
                [(marker.name, marker.start, marker.end) for track in tracks
                 for marker in track.markers if marker.end is not None],
                [(shown(event.label), event.first, event.second)
                 for event in model.of_kind("Scope", "unfinished")], path)
