"""mmprof against measureme's own answers for real profiles, and on the files it mishandles."""

import gzip
import json
from collections import Counter

from harness import reference
from profiles import ReaderCase, figures

COLUMNS = {"self": "self_time", "count": "invocation_count", "cache_hits": "number_of_cache_hits",
           "cache_misses": "number_of_cache_misses", "blocked": "blocked_time",
           "incremental_load": "incremental_load_time",
           "incremental_hashing": "incremental_hashing_time"}


def number(value):
    return value if isinstance(value, int) else value["secs"] * 10**9 + value["nanos"]


def hard(name):
    return reference("corpus/mm/hard") / name


class Corpus(ReaderCase):
    def stems(self):
        stems = sorted(path.with_suffix("") for path in reference("corpus/mm").glob("*.folded"))
        self.assertGreater(len(stems), 10)
        return stems

    def test_summaries_equal_measuremes(self):
        for stem in self.stems():
            with self.subTest(stem.name):
                theirs = json.loads(stem.with_suffix(".summarize.json").read_text())
                ours = self.summary(stem)
                self.assertEqual(
                    {item["label"]: [item.get(key, 0) for key in COLUMNS]
                     for item in ours["items"]},
                    {row["label"]: [number(row[key]) for key in COLUMNS.values()]
                     for row in theirs["query_data"]})
                self.assertEqual(ours["total"], number(theirs["total_time"]))
                self.assertEqual({row["label"]: row["size"] for row in ours["artifacts"]},
                                 {row["label"]: row["value"] for row in theirs["artifact_sizes"]})
                self.assertEqual(self.mmprof("summarize", stem).stderr, "")

    def test_folded_stacks_equal_measuremes_and_give_each_labels_total(self):
        for stem in self.stems():
            with self.subTest(stem.name):
                program = self.info(stem)[0]["program"]
                theirs = [program + line.removeprefix("rustc")
                          for line in stem.with_suffix(".folded").read_text().splitlines()]
                self.assertEqual(self.folded(stem), theirs)
                totals = Counter()
                for stack, cost in (line.rsplit(" ", 1) for line in theirs):
                    totals.update(dict.fromkeys(stack.split(";")[1:], int(cost)))
                self.assertEqual(+Counter(figures(self.summary(stem), "total")), +totals)

    def test_dump_equals_the_reference_readers_events(self):
        for name in ("shapes_args", "upstream_v8", "counter_instructions"):
            path = reference(f"corpus/mm/{name}.mm_profdata.gz")
            lines = self.reference_reader("events", path).replace('"integer"', '"value"')
            ours = self.events(path)
            for event in ours:
                del event["pid"]
                event["args"] = event.pop("arguments")
            self.assertTrue(ours == list(map(json.loads, lines.splitlines())), name)

    def test_chrome_trace_has_the_intervals_and_process_name_of_crox(self):
        theirs = json.load(gzip.open(reference("corpus/mm/hello_default.crox.json.gz")))
        ours = self.trace(reference("corpus/mm/hello_default"))
        for trace in ours, theirs:
            self.assertIn({"name": "hello"},
                          [event["args"] for event in trace if event["name"] == "process_name"])
        self.assertEqual(*(Counter((event["name"], event["cat"], event["tid"], int(event["dur"]))
                                   for event in trace if event["ph"] == "X")
                           for trace in (ours, theirs)))

    def test_rust_escapes_in_the_command_are_read(self):
        self.assertIn('a="b" -Cmetadata=it\'s', self.info(hard("real_apostrophe"))[0]["command"])
        self.assertIn("-Cmetadata=é", self.info(hard("real_nonascii"))[0]["command"])

    def test_killed_rustc_gives_its_events_under_placeholders(self):
        info, = self.info(hard("killed_rustc"))
        self.assertTrue(info["incomplete"])
        self.assertGreater(info["events"], 100_000)
        self.assertEqual(sum(figures(self.summary(hard("killed_rustc")), "count").values()),
                         info["intervals"])

    def test_constructed_faults_have_defined_answers(self):
        answers = {"ref_shortcut": {"head12345678": 9}, "overlap": {"a": 0, "b": 2, "c": 8},
                   "unsorted": {"a": 40, "b": 10}, "end_before_start": {"a": 0}, "v7": {"a": 9},
                   "semicolon": {"a": 7, "b": 2, "a;b": 9}, "newline": {"a\nb": 9},
                   "no_events": {}}
        for name, answer in answers.items():
            self.assertEqual(figures(self.summary(hard(name)), "self"), answer, name)
        self.assert_refused("summarize", hard("cycle"), saying="refers to itself")
        self.assert_refused("summarize", hard("v10"), saying="needs a newer mmprof")
        self.assert_refused("flamegraph", hard("no_events"), saying="no events")
