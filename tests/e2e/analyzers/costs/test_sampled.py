"""What each view of one recording makes of samples."""

import collections
import errno
import gzip
import random
import re

from analyzers.costs.stacks import MARK, Sampled, SampledCase, by_label
from decoder.perf.perf_files import Event, tracepoint
from harness import BUILD
from profiles import Profile, small_profile

MS = 10**6
FIGURES = "count", "self", "samples", "total"


def small():
    return (Sampled().add_stack("main parse parse lex", 10 * MS, times=3)
            .add_stack("main parse", 5 * MS).add_stack("main emit", 40 * MS))


def random_samples(seed):
    """Each is a pid, a tid, a stack and a weight."""
    chance = random.Random(seed)
    return [(*chance.choice([(7, 7), (7, 8), (9, 9)]),
             chance.choices("abcd", k=chance.randint(1, 6)), chance.randrange(1000))
            for _ in range(400)]


def recording_of(samples):
    data = Sampled(programs={7: "app", 9: "tool"})
    for pid, tid, stack, weight in samples:
        data.add_stack(" ".join(stack), weight, pid=pid, tid=tid)
    return data


def add_up(samples, keys_of):
    """`keys_of` gives a sample's frames their keys, with None for those that are left out."""
    figures = collections.defaultdict(lambda: [0, 0, 0, 0])
    for pid, tid, stack, weight in samples:
        keys = keys_of(pid, tid, stack)
        for key in set(keys) - {None}:
            is_leaf = key == keys[-1]
            for index, amount in enumerate((is_leaf, is_leaf * weight, 1, weight)):
                figures[key][index] += amount
    return {key: tuple(numbers) for key, numbers in figures.items()}


class Summaries(SampledCase):
    def test_random_stacks_add_up_however_they_are_grouped_and_filtered(self):
        first, second = random_samples(1), random_samples(2)
        names = self.write(recording_of(first)), self.write(recording_of(second), "other.data")

        def number_in(text):
            return int(re.findall(r"\d+", text)[-1])

        for options, key_of_row, keys_of in (
                ([], lambda row: row["label"], lambda pid, tid, stack: stack),
                (["-t", "8", "-x", "a*"], lambda row: row["label"],
                 lambda pid, tid, stack: [name if tid == 8 and name != "a" else None
                                          for name in stack]),
                (["--by", "thread,label,kind"],
                 lambda row: (row["label"], number_in(row["thread"])),
                 lambda pid, tid, stack: [(name, tid) for name in stack]),
                (["--by", "process", "-l", "a*", "-l", "b*"], lambda row: number_in(row["process"]),
                 lambda pid, tid, stack: [pid if name in "ab" else None for name in stack])):
            for inputs, samples in (names[:1], first), (names, first + second):
                rows = self.json_of("summarize", *options, *inputs)["items"]
                self.assertEqual({key_of_row(row): tuple(row[key] for key in FIGURES)
                                  for row in rows}, add_up(samples, keys_of), options)

    def test_it_speaks_of_samples_and_leaves_out_what_they_cannot_tell(self):
        summary = self.json_of("summarize", self.write(small()))
        self.assertEqual([summary[key] for key in ("counter", "costs", "samples", "total", "gaps")],
                         ["cpu-clock", "samples", 5, 75 * MS, 0])
        self.assertEqual(summary["items"][2],
                         {"label": "parse", "count": 1, "self": 5 * MS, "self_percent": 6.667,
                          "samples": 4, "total": 35 * MS, "total_percent": 46.667})
        table = self.text_of("summarize", "perf.data")
        self.assertRegex(table,
                         r"\ALabel +Self samples +Self +Self % +Total samples +Total +Total %")
        self.assertIn("Total cpu-clock: 75.00 ms in 5 samples on 1 thread.", table)
        self.assertIn(": 5 samples on 1", self.text_of("summarize", "--samples", "perf.data"))
        self.assert_refused("summarize", "--sort", "mean", "perf.data", saying="single calls")

    def test_other_events_are_counted_but_cost_nothing(self):
        clock, other = Event(), tracepoint("demo:tick", 5, ("int level", 4))
        data = Sampled(clock, other).add_stack("main", 100)
        for level in 1, 2, 2:
            data.add_stack("main tick", 1, event=other, payload=data.pack("i", level))
        summary = self.json_of("summarize", self.write(data))
        self.assertEqual(by_label(summary["items"], *FIGURES), {"main": (1, 100, 1, 100)})
        self.assertEqual([row["count"] for row in summary["instants"]], [3])
        chosen = self.json_of("summarize", "--event", "demo:tick", "perf.data")
        self.assertEqual(by_label(chosen["items"], "count", "samples"),
                         {"main": (0, 3), "tick": (3, 3)})

    def test_samples_and_intervals_never_add_up_even_in_one_unit(self):
        counted = Profile(counter={"name": "cpu-clock", "units": [["ns", 1]]})
        counted.interval("main", 0, 5)
        names = self.write(small()), self.save(counted)
        for arguments in ["summarize"], ["callgraph"], ["diff"], ["flamegraph", "--diff"]:
            self.assert_refused(*arguments, *names, saying="has the costs of", status=4)
        scopes = self.save(small_profile())
        self.assert_refused("summarize", "perf.data", scopes, saying="wall-time", status=4)
        self.assert_refused("diff", "perf.data", scopes, saying="costs of samples", status=4)

    def test_an_event_without_samples_is_not_the_default(self):
        events = Event("alignment-faults", config=7), Event(), Event("page-faults", config=2)
        data = Sampled(*events).add_stack("fault", 9, event=events[2])
        path = self.write(data.add_stack("main", MS, times=3, event=events[1]))
        summary = self.summary(path)
        self.assertEqual((summary["counter"], summary["total"]), ("cpu-clock", 3 * MS))
        self.assertIn("no samples of alignment-faults, so the costs are those of cpu-clock",
                      self.mmprof("summarize", path).stderr)
        self.assertEqual(self.summary("--event", "alignment-faults", path)["total"], 0)

    def test_weights_beyond_64_bits_are_refused(self):
        self.assert_refused("summarize", self.write(Sampled().add_stack("f", 2**63, times=2)),
                            saying="64 bits")

    def test_the_library_gives_items_and_stacks(self):
        def run(*words):
            return self.run_command(BUILD / "tests/e2e/analyzers/costs/library_user",
                                    self.write(small()), *words).stdout.replace(MARK, "")
        text = run()
        self.assertIn(f"costs 1, {75 * MS} ns at 0\n", text)
        self.assertIn(f"parse - 1 4 {5 * MS} {35 * MS}\n", text)
        self.assertEqual(text.count(f"sample lex on 7 weighs {10 * MS}: lex parse parse main\n"), 3)
        self.assertIn(f"choosing again gives {-errno.EINVAL}\n", text)
        self.assertIn("parse - 1 4 1 4\n", run("cpu-clock"))


class Views(SampledCase):
    def test_folded_lines_are_the_stacks_that_were_sampled(self):
        samples = random_samples(3)
        weights = collections.Counter()
        for pid, _, stack, weight in samples:
            weights[";".join(["app" if pid == 7 else "tool", *stack])] += weight
        lines = self.text_of("export", "-f", "folded", self.write(recording_of(samples)))
        self.assertCountEqual(lines.splitlines(),
                              [f"{stack} {weight}" for stack, weight in weights.items()])

    def test_the_call_graph_counts_a_sample_once_for_each_function_and_edge(self):
        samples = random_samples(4)
        functions = self.json_of("callgraph", self.write(recording_of(samples)))["functions"]
        self.assertEqual(by_label(functions, *FIGURES),
                         add_up(samples, lambda pid, tid, stack: stack))
        pairs = add_up(samples, lambda pid, tid, stack: list(zip(stack, stack[1:])))
        self.assertEqual({(function["label"], edge["label"]): (edge["samples"], edge["total"])
                          for function in functions for edge in function["callees"]},
                         {pair: figures[2:] for pair, figures in pairs.items()})

    def test_no_view_calls_a_sample_a_call(self):
        for arguments, expected in (
                (["callgraph"], "4 samples, 1 of them its own\n  Called by:\n    4 samples  35.00"),
                (["callgraph", "-f", "dot"], 'label=" 3 samples"'),
                (["callgraph", "-f", "blame"], "Total samples"),
                (["flamegraph"], "Self 5.00 ms (6.67%)\n4 samples</title>")):
            text = self.text_of(*arguments, self.write(small()))
            self.assertIn(expected, text)
            self.assertNotRegex(text, r"\d (call|time)|\dx\"|  Calls\n")
        self.mmprof("export", "-f", "pprof", "-o", "out.gz", "perf.data")
        content = gzip.decompress((self.folder / "out.gz").read_bytes())
        self.assertIn(b"\x32\x07samples", content)
        self.assertNotIn(b"calls", content)

    def test_the_tree_has_the_heaviest_first(self):
        self.assertEqual(self.text_of("tree", self.write(small())), """\
   75ms - main (5 samples)
       40ms - emit (1 sample)
       35ms - parse (4 samples)
           30ms - parse (3 samples)
               30ms - lex (3 samples)
            5ms - (self)
""")
        self.assertEqual(self.text_of("tree", "-F", f"parse{MARK}@1>6", "perf.data"),
                         "   35ms - parse (4 samples)\n       30ms - parse (3 samples)\n")

    def test_trees_say_which_process_of_a_file_they_are_from(self):
        data = Sampled(programs={7: "app", 9: "tool"})
        data.add_stack("f", 2 * MS).add_stack("g", 2 * MS, pid=9)
        self.assertRegex(self.text_of("tree", self.write(data)),
                         r"(?s)\Aapp \(pid 7\).* f .*\ntool \(pid 9\).* g ")

    def test_no_one_program_is_the_title_of_several(self):
        data = Sampled(programs={7: "app", 9: "tool"}).add_stack("f", 1).add_stack("g", 1, pid=9)
        names = self.write(data, "both.data"), self.write(small())
        for verb in ["flamegraph"], ["report", "--merge"]:
            self.assertRegex(self.text_of(*verb, *names), '(<h1|id="title".*)>3 processes<')

    def test_measuremes_commands_show_the_stacks_and_refuse_the_rest(self):
        name = self.write(small())
        self.mmprof("measureme", "stack_collapse", name)
        lines = (self.folder / "out.stacks_folded").read_text().replace(MARK, "").splitlines()
        self.assertCountEqual(lines, [f"rustc;main;emit {40 * MS}", f"rustc;main;parse {5 * MS}",
                                      f"rustc;main;parse;parse;lex {30 * MS}"])
        self.mmprof("measureme", "flamegraph", name)
        self.assertEqual(re.findall(r"<title>(.*)\n", (self.folder / "rustc.svg").read_text())[:2],
                         ["all", "app"])
        for words in (["summarize", "summarize"], ["summarize", "diff", name], ["crox"], ["mmview"],
                      ["summarize", "aggregate", name]):
            self.assert_refused("measureme", *words, name, saying="only intervals")
