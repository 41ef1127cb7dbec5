"""measureme's command names against measureme's own output for real profiles."""

import gzip
import json
import shutil
from decimal import Decimal
from xml.etree import ElementTree

from analyzers.measureme.commands import FrontCase, table_rows
from harness import reference


def corpus(name):
    return reference("corpus/mm") / name


def by_label(results):
    return {**results, "query_data": {row["label"]: row for row in results["query_data"]}}


class Corpus(FrontCase):
    def stems(self):
        stems = sorted(path.stem for path in corpus("").glob("*.folded"))
        self.assertGreater(len(stems), 10)
        return stems

    def copy(self, stem):
        shutil.copy(corpus(stem + ".mm_profdata.gz"), self.folder)
        return stem

    def assert_same_but_for_ties(self, ours, theirs):
        """The second cell of a row is what the rows are sorted by."""
        def keys(text):
            return [line.split("|")[2].strip(" +-") if "|" in line else line
                    for line in text.splitlines()]
        self.assertEqual(sorted(ours.splitlines()), sorted(theirs.splitlines()))
        self.assertEqual(keys(ours), keys(theirs))

    def test_summary_tables_are_equal(self):
        for stem in set(self.stems()) - {"counter_instructions"}:
            with self.subTest(stem):
                done = self.front("summarize", "summarize", corpus(stem))
                self.assert_same_but_for_ties(done.stdout,
                                              corpus(stem + ".summarize.txt").read_text())
                self.assertEqual(done.stderr, "")

    def test_summary_json_is_equal(self):
        for stem in self.stems():
            with self.subTest(stem):
                self.front("summarize", "summarize", "--json", self.copy(stem))
                theirs = json.loads(corpus(stem + ".summarize.json").read_text())
                self.assertEqual(by_label(self.json_of(stem + ".json")), by_label(theirs))

    def test_diff_is_equal_but_for_new_labels_also_from_saved_summaries(self):
        theirs = corpus("diff.txt").read_text().replace("+inf%", "new  ")
        for endings in ("", ""), (".summarize.json", ""), (".summarize.json", ".summarize.json"):
            ours = self.front("summarize", "diff", corpus("diff_before" + endings[0]),
                              corpus("diff_after" + endings[1])).stdout
            self.assert_same_but_for_ties(ours, theirs)

    def test_diff_json_is_equal(self):
        self.front("summarize", "diff", "--json", corpus("diff_before"), self.copy("diff_after"))
        theirs = json.loads(corpus("diff.json").read_text(), parse_float=str)
        self.assertEqual(by_label(self.json_of("diff_after.json", parse_float=str)),
                         by_label(theirs))

    def test_aggregate_is_equal(self):
        done = self.front("summarize", "aggregate", *(corpus(f"agg_{n}") for n in (1, 2, 3)))
        self.assertEqual(done.stdout, corpus("aggregate.txt").read_text())

    def test_folded_stacks_are_equal(self):
        for stem in self.stems():
            with self.subTest(stem):
                self.front("stack_collapse", corpus(stem))
                self.assertEqual(sorted(self.text_of("out.stacks_folded").splitlines()),
                                 sorted(corpus(stem + ".folded").read_text().splitlines()))

    def test_the_flame_graph_has_the_frames_of_the_folded_stacks(self):
        self.front("flamegraph", corpus("tiny"))
        titles = ElementTree.parse(self.folder / "rustc.svg").iterfind(".//{*}title")
        stacks = [line.rsplit(" ", 1)[0] for line in corpus("tiny.folded").read_text().splitlines()]
        self.assertCountEqual([title.text.split("\n")[0] for title in titles],
                              ["all", *(stack.split(";")[-1] for stack in stacks)])

    def test_traces_are_equal_in_whole_microseconds(self):
        for stem in "tiny", "hello_default", "counter_instructions":
            self.front("crox", corpus(stem))
            ours = self.json_of("chrome_profiler.json", parse_float=lambda text: int(Decimal(text)))
            with gzip.open(corpus(stem + ".crox.json.gz")) as theirs:
                self.assertEqual(sorted(map(json.dumps, ours)),
                                 sorted(map(json.dumps, json.load(theirs))))

    def test_listings_are_equal(self):
        for stem in "tiny", "hello_default":
            theirs = gzip.decompress(corpus(stem + ".mmview.txt.gz").read_bytes()).decode()
            self.assertTrue(self.front("mmview", corpus(stem)).stdout == theirs, stem)

    def test_truncated_copies_are_valid_and_hold_the_first_events(self):
        for stem in "upstream_v8", "diff_after":
            self.front("mmedit", "truncate", self.copy(stem))
            self.reference_reader("check", stem + ".truncated.mm_profdata")
            kept, whole = self.events(stem + ".truncated"), self.events(stem)
            self.assertIn(len(kept), range(8000, 11000))
            self.assertTrue(kept == whole[:len(kept)])

    def test_every_command_reads_the_files_that_measureme_mishandles(self):
        names = {path.name.split(".")[0] for path in corpus("hard").iterdir()}
        for name in names - {"cycle", "v10", "no_events", "end_before_start"}:
            with self.subTest(name):
                path = corpus("hard") / name
                summary = self.summary(path)
                rows = table_rows(self.front("summarize", "summarize", path).stdout)
                self.assertGreater(len(rows), len(summary["items"]))
                self.front("stack_collapse", path)
                lines = self.text_of("out.stacks_folded").splitlines()
                self.assertEqual(sum(int(line.rsplit(" ", 1)[1]) for line in lines),
                                 summary["total"])
        for name, saying in ("cycle", "refers to itself"), ("v10", "needs a newer mmprof"):
            self.assertIn(saying, self.front("mmview", corpus("hard") / name, status=1).stderr)
        self.assertIn("no events",
                      self.front("flamegraph", corpus("hard/no_events"), status=1).stderr)
