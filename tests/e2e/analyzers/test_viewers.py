"""Third-party programs read the exports, and report the summary's numbers."""

import json
import re
import shutil
from pathlib import Path

from analyzers.export.test_chrome import busy_profile, relay
from analyzers.samples import HOSTILE, ViewCase, compiler
from profiles import INSTRUCTIONS, Profile, figures, recorded

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")


def hostile_profile():
    return Profile().intervals(*((text, 0, n + 1) for n, text in enumerate(HOSTILE)))


def spelled_out(text):
    return text.replace("\n", "\\n").replace("\x1b", "\\x1b")


class Viewers(ViewCase):
    def pprof(self, source, *options):
        """Its heading, and each function's flat and cumulative figure."""
        self.mmprof("export", "-f", "pprof", "-o", "out.pb.gz", source)
        text = self.view("go", "tool", "pprof", "-symbolize=none", "-top", "-nodefraction=0",
                         *options, "out.pb.gz", needs=shutil.which("go"), package="golang-go")
        rows = re.findall(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", text)
        return text, {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}

    def graphviz(self, source):
        """The lines drawn in each box, and each arrow's ends and text."""
        self.mmprof("callgraph", "-f", "dot", "-o", "calls.dot", source)
        graph = json.loads(self.view("dot", "-Tjson", "calls.dot", needs=shutil.which("dot"),
                                     package="graphviz"))
        boxes = [[step["text"] for step in node["_ldraw_"] if step["op"] == "T"]
                 for node in graph["objects"]]
        return boxes, {(boxes[edge["tail"]][0], boxes[edge["head"]][0]): edge["label"].strip()
                       for edge in graph["edges"]}

    def test_devtools_finds_the_same_calls_and_self_times(self):
        self.save_run(2)
        seen = self.devtools("run")
        self.assertEqual({name: tuple(pair) for name, pair in seen["slices"].items()},
                         figures(self.summary("run"), "count", "self"))
        self.assertEqual(seen["threads"], sorted(["main", "thread 2", "thread 3"] * 2))

    def test_devtools_nests_folded_runs_and_collapsed_threads(self):
        self.assertEqual(self.devtools("--max-size", "9K", self.save(busy_profile()))["slices"],
                         {"main": [1, 200_040], "slow": [1, 300_000], "(folded)": [1, 499_960]})
        self.assertEqual(self.devtools("--collapse-threads", self.save(relay())), {
            "threads": ["thread 10", "thread 13", "worker and 1 more"],
            "slices": {"a": [1, 100], "b": [1, 15], "c": [1, 10], "d": [1, 10]}})

    def test_flamegraph_pl_finds_the_same_totals(self):
        self.mmprof("export", "-f", "folded", "-o", "folded", self.save(compiler()))
        svg = self.view("perl", FLAMEGRAPH, "folded", needs=FLAMEGRAPH.exists(),
                        package="libdevel-nytprof-perl")
        frames = re.findall(r"<title>(\S+) \((\d+) samples", svg)
        self.assertEqual(sorted((name, int(total)) for name, total in frames), [
            ("all", 100), ("app", 100), ("emit", 5), ("emit", 20), ("emit", 40), ("lex", 20),
            ("main", 100), ("parse", 50)])

    def test_pprof_finds_the_same_costs_and_calls(self):
        self.save_run(2)
        summary = self.summary("run")
        self.assertEqual(self.pprof("run", "-unit=ns")[1], {
            "[app]": (summary["gaps"], summary["total"]), **figures(summary, "self", "total")})
        calls = self.pprof("run", "-sample_index=calls")[1]
        self.assertEqual({name: flat for name, (flat, _) in calls.items()},
                         {"[app]": 0, **figures(summary, "count")})

    def test_pprof_shows_the_counter_losses_and_labels_as_text(self):
        self.save(recorded(lost=2, counter=INSTRUCTIONS).interval("a", 0, 5))
        text, rows = self.pprof("test")
        self.assertRegex(text, "(?s)lost 2 events.*Type: instructions:u")
        self.assertEqual(rows["a"], (5, 5))
        self.assertEqual(set(self.pprof(self.save(hostile_profile()), "-unit=ns")[1]),
                         {"[app]", *map(spelled_out, HOSTILE)})

    def test_graphviz_draws_the_same_shares_and_calls(self):
        boxes, arrows = self.graphviz(self.save(compiler()))
        self.assertEqual(dict(boxes), {"main": "100.00% (10.00%)", "parse": "50.00% (30.00%)",
                                       "emit": "40.00% (40.00%)", "lex": "20.00% (20.00%)"})
        self.assertEqual(arrows, {("main", "parse"): "2x", ("main", "emit"): "1x",
                                  ("parse", "lex"): "3x", ("emit", "emit"): "2x"})

    def test_graphviz_draws_labels_as_text(self):
        boxes, arrows = self.graphviz(self.save(hostile_profile().interval("w" * 10**5, 0, 99)))
        self.assertEqual([box[0] for box in boxes], ["w" * 40, *map(spelled_out, HOSTILE[::-1])])
        self.assertEqual(len(arrows), len(HOSTILE))
