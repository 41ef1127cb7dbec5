"""Mozilla's profiler-cli and Chrome's trace engine read the exports, and report the numbers."""

import json
import shutil

from analyzers.export.recordings import MS, sampled_run, scopes_of_the_run
from analyzers.samples import NODE_MODULES, ViewCase, random_profile
from harness import SOURCE
from profiles import INSTRUCTIONS, figures


def functions(answer, scale=MS):
    """A name may come after its library's, and an exclamation mark."""
    return {row["name"].split("!")[-1]:
            (round(row["selfSamples"] * scale), round(row["totalSamples"] * scale))
            for row in answer["functions"]}


class Viewers(ViewCase):
    def ask(self, inputs, *queries):
        self.mmprof("export", "-f", "firefox", "-o", "out.json.gz", *inputs)
        return json.loads(self.view(
            SOURCE / "tests/viewers/profiler_cli", NODE_MODULES, "out.json.gz", *queries,
            needs=(NODE_MODULES / "@firefox-devtools").exists() and shutil.which("node"),
            package="profiler-cli (run tests/viewers/install)"))

    def test_profiler_cli_finds_the_figures_of_samples_and_of_scopes_apart(self):
        inputs = sampled_run(self.folder), self.save(scopes_of_the_run())
        threads, samples, scopes, markers, counters, _, zoomed = self.ask(
            inputs, "thread list --sort index", "thread samples --thread t-1",
            "thread functions --thread t-2", "thread markers --list --thread t-1,t-2",
            "counter list", "zoom push 24ms,31ms", "thread functions --thread t-2")
        self.assertEqual([(t["name"], t["pid"]) for t in threads["threads"]],
                         [("sh", "5000007.1"), ("app", "5000007"), ("app (scopes)", "5000007")])
        self.assertEqual((threads["processCount"], threads["threads"][1]["cpuMs"]), (2, 10))
        wanted = figures(self.summary("perf.data"), "self", "total")
        del wanted["[unknown]"]  # The shell's.
        self.assertEqual(functions({"functions": samples["topFunctionsByTotal"]}), wanted)
        self.assertEqual({c["name"]: c["samples"] for c in
                          samples["categoryBreakdown"]["categories"] if c["samples"]},
                         {"JIT": 6, "User": 3, "Kernel": 1})
        self.assertEqual(functions(scopes), figures(self.summary("test"), "self", "total"))
        self.assertEqual(functions(zoomed), {"frame": (5 * MS, 7 * MS), "hot": (2 * MS, 2 * MS)})
        self.assertEqual(
            sorted((m["start"], m.get("duration", 0), m["label"].strip(), m["hasStack"])
                   for m in markers["flatMarkers"]),
            [(15, 40, "frame", False), (16, 0, "5", False), (17, 0, "9", False),
             (20, 6, "a.c", False), (20, 20, "load", False),
             (30, 0, "totalBytes=8,192B deltaBytes=8,192B", True), (30, 22, "draw", False),
             (31, 0, "totalBytes=4,096B deltaBytes=-4,096B", True), (32, 0, "code=-14", True),
             (45, 0, "7", False)])
        self.assertEqual(
            [(c["unit"], max(c["graph"]), c["graph"][-1]) for c in counters["counters"]],
            [("bytes", 8192, 4096), ("", 9, 7)])

    def test_profiler_cli_counts_instructions_and_the_calls_of_recursive_scopes(self):
        source = self.save(random_profile(1, counter=INSTRUCTIONS))
        tree, markers = self.ask([source], "thread functions --thread t-1",
                                 "thread markers --thread t-1")
        summary = self.summary("-t", "2", source)
        self.assertEqual(tree["weightType"], "samples")
        self.assertEqual(functions(tree, 1), figures(summary, "self", "total"))
        self.assertEqual({row["markerName"]: (row["count"], round(row["durationStats"]["max"] * MS))
                          for row in markers["byType"] if row["isInterval"]},
                         figures(summary, "count", "max"))

    def test_devtools_finds_the_samples_and_the_scopes_apart(self):
        seen = self.devtools(sampled_run(self.folder), self.save(scopes_of_the_run()))
        self.assertEqual(seen["slices"], {"frame": [1, 34 * MS], "hot": [1, 6 * MS]})
        self.assertEqual({name: cost for name, (_, cost) in seen["functions"].items()},
                         figures(self.summary("perf.data"), "self"))
