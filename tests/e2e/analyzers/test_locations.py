"""Lines, inlined frames, waits and costs that no sample saw, in each view and export."""

import re
import shutil

from analyzers.export.processed import FirefoxCase
from analyzers.samples import ViewCase
from profiles import JIT, KERNEL, figures, sampled

MS = 1_000_000
CPU = {"min": (10, 10), "clamp": (0, 10), "draw": (0, 10), "main": (0, 19), "fib": (3, 3),
       "read": (0, 2), "copy_[k]": (2, 2), "[kernel]": (6, 6), "[not sampled]": (3, 3)}
# Each function's self and total milliseconds, by the options.
COSTS = {
    (): CPU,
    ("--wall",): {**CPU, "main": (0, 219), "read": (0, 202), "[wait read]": (200, 200)},
    ("--no-inline",): {**{name: CPU[name] for name in CPU.keys() - {"min", "clamp"}},
                       "draw": (10, 10)},
}


def mixed_work():
    profile = sampled()
    app = {"module": "/bin/app", "build_id": "0011223344556677"}
    main = profile.location(("main", "/src/a.c", 10, 8), address=0x1100, **app)
    inlined = profile.location(("min", "/src/a.h", 3, 2), ("clamp", "/src/a.h", 9, 7),
                               ("draw", "/src/b.c", 40, 30), address=0x1200, **app)
    read = profile.location("read", module="/lib/libc.so", address=0x900)
    profile.samples([main, inlined], 5, time=1000 * MS)
    profile.samples([main, read, profile.location("copy_[k]", origin=KERNEL)], 2, time=1005 * MS)
    profile.samples([main, profile.location("fib", origin=JIT)], 3, time=1007 * MS)
    profile.wait([main, read, "[wait read]"], 200 * MS, time=1010 * MS)
    profile.samples([main, inlined], 5, time=1210 * MS)
    profile.sample([main, "[kernel]"], 4 * MS, count=0).sample("[not sampled]", 3 * MS, count=0)
    return profile.sample("[kernel]", 2 * MS, count=0, thread=2)


def in_ms(costs):
    return {name: (own / MS, total / MS) for name, (own, total) in costs.items()}


class LocationCase(ViewCase, FirefoxCase):
    def setUp(self):
        super().setUp()
        self.save(mixed_work(), "mmrec.data/1.mm_profdata")

    def check_costs(self, view):
        for options, wanted in COSTS.items():
            with self.subTest(options):
                self.assertEqual(in_ms(view(*options)), wanted)


class Views(LocationCase):
    def grouped(self, key, *options):
        return in_ms(figures(self.summary("--by", key, *options), "self", "total"))

    def test_the_summary_has_every_cost(self):
        self.check_costs(lambda *options: figures(self.summary(*options), "self", "total"))

    def test_the_call_graph_has_every_cost(self):
        self.check_costs(lambda *options: {row["label"]: (row["self"], row["total"])
                                           for row in self.graph(*options)["functions"]})
        self.assertIn('label=" 200.00 ms"', self.mmprof("callgraph", "-fdot", "--wall").stdout)

    def test_the_flame_graph_has_every_cost(self):
        for options, wanted in COSTS.items():
            totals = dict.fromkeys(wanted, 0)
            svg = self.mmprof("flamegraph", *options).stdout
            for total, name in re.findall(r'data-total="(\d+)"><title>(.*)', svg):
                totals[name] += int(total) / MS
            self.assertEqual(totals, {name: total for name, (_, total) in wanted.items()})

    def test_a_folded_wait_ends_in_its_kind(self):
        self.assertEqual(self.folded("--wall"), [
            f"app;{stack} {cost * MS}" for stack, cost in (
                ("[kernel]", 2), ("[not sampled]", 3), ("main;[kernel]", 4),
                ("main;draw;clamp;min", 10), ("main;fib", 3), ("main;read;[wait read]", 200),
                ("main;read;copy_[k]", 2))])

    def test_the_tree_counts_samples_only_where_there_are_some(self):
        self.assertEqual(self.mmprof("tree", "--wall", "--no-inline", "-t", "1").stdout, """\
  219ms - main (15 samples)
      202ms - read (2 samples)
          200ms - [wait read]
            2ms - copy_[k] (2 samples)
       10ms - draw (10 samples)
        4ms - [kernel]
        3ms - fib (3 samples)
    3ms - [not sampled]
""")

    def test_lines_files_and_modules_each_add_up_to_the_total(self):
        unseen = {"[kernel]": (6, 6), "[not sampled]": (3, 3)}
        lineless = {"fib (no line)": (3, 3), "read (no line)": (0, 2), "copy_[k] (no line)": (2, 2)}
        self.assertEqual(self.grouped("line"), {
            "/src/a.h:3": (10, 10), "/src/a.h:9": (0, 10), "/src/b.c:40": (0, 10),
            "/src/a.c:10": (0, 19), **lineless, **unseen})
        self.assertEqual(self.grouped("line", "--no-inline"), {
            "/src/b.c:40": (10, 10), "/src/a.c:10": (0, 19), **lineless, **unseen})
        self.assertEqual(self.grouped("file"), {
            "/src/a.h": (10, 10), "/src/b.c": (0, 10), "/src/a.c": (0, 19),
            "[JIT] (no file)": (3, 3), "/lib/libc.so (no file)": (0, 2),
            "[kernel] (no file)": (2, 2), **unseen})
        self.assertEqual(self.grouped("module", "--wall"), {
            "/bin/app": (10, 219), "/lib/libc.so": (0, 202), "[JIT]": (3, 3), "[kernel]": (8, 8),
            "[not sampled]": (3, 3), "[wait read]": (200, 200)})

    def test_a_label_chooses_the_lines_of_a_function_or_of_a_file(self):
        self.assertEqual(self.grouped("line", "--label", "clamp"), {"/src/a.h:9": (0, 10)})
        self.assertEqual(self.grouped("line", "--label", "*/a.h:*"),
                         {"/src/a.h:3": (10, 10), "/src/a.h:9": (0, 10)})


class Timelines(LocationCase):
    def test_firefox_has_every_cost(self):
        self.check_costs(lambda *options: self.firefox(*options).figures())

    def test_firefox_frames_have_files_lines_addresses_and_inline_depths(self):
        self.assertEqual({site for site in self.firefox().sites if site[1]}, {
            ("main", "/src/a.c", 8, 10, 0x1100, 0), ("draw", "/src/b.c", 30, 40, 0x1200, 0),
            ("clamp", "/src/a.h", 7, 9, 0x1200, 1), ("min", "/src/a.h", 2, 3, 0x1200, 2)})

    def test_firefox_has_a_category_for_each_sort_of_code_and_no_cpu_time_in_waits(self):
        track = self.firefox("--wall").tracks[0]
        self.assertEqual({sample.stack[-1][:2] for sample in track.samples if sample.stack}, {
            ("min", "User"), ("copy_[k]", "Kernel"), ("[kernel]", "Kernel"), ("fib", "JIT"),
            ("[wait read]", "Wait"), ("[not sampled]", "Other")})
        self.assertEqual(sum(track.raw["samples"]["threadCPUDelta"]), 22 * MS)

    def test_a_range_within_a_wait_has_its_part_of_the_wait(self):
        self.assertEqual(self.firefox("--wall").tracks[0].folded(1100 * MS, 1150 * MS),
                         {"main;read;[wait read]": 50 * MS})

    def test_a_wait_that_is_no_cost_is_a_marker_with_its_stack(self):
        (marker,) = (each for each in self.firefox().tracks[0].markers if each.category == "Wait")
        self.assertEqual((marker.name, marker.start, marker.end, marker.stack[1].name),
                         ("[wait read]", 1010 * MS, 1210 * MS, "read"))

    def test_costs_without_a_time_do_not_stretch_the_timeline(self):
        self.assertEqual(self.firefox().range, [1000 * MS, 1215 * MS + 1])

    def test_the_kernels_time_fills_the_pause_before_it_and_ends_no_wait(self):
        profile = sampled().sample("main", time=0).sample("[kernel]", 80 * MS, 100 * MS, count=0)
        profile.wait("main;[wait read]", 200 * MS, 100 * MS)
        profile.sample("[kernel]", MS, 150 * MS, count=0)
        track = self.firefox("--wall", self.save(profile)).tracks[0]
        self.assertEqual(track.folded(20 * MS, 100 * MS), {"[kernel]": 80 * MS})
        self.assertEqual(track.folded(140 * MS, 200 * MS), {"main;[wait read]": 60 * MS})
        self.assertEqual(track.folded()["[kernel]"], 81 * MS)

    def test_a_chrome_trace_says_what_it_has_no_place_for(self):
        done = self.mmprof("export", "-f", "chrome")
        self.assertRegex(done.stderr, r"leaves out costs that have no time.*37\.5% of the total")
        self.assertNotIn("[not sampled]", done.stdout)


class Pprof(LocationCase):
    def pprof(self, *options, asking):
        self.mmprof("export", "-f", "pprof", "-o", "out.pb.gz", *options)
        return self.view("go", "tool", "pprof", "-symbolize=none", "-unit=ns", "-nodefraction=0",
                         *asking, "out.pb.gz", needs=shutil.which("go"), package="golang-go")

    def top(self, *options, asking=()):
        rows = re.findall(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+%  (.*?)(?: \(inline\))?$",
                          self.pprof(*options, asking=("-top", *asking)))
        return {name: (int(flat), int(total)) for flat, total, name in rows if name != "[app]"}

    def test_pprof_finds_every_cost(self):
        self.check_costs(self.top)

    def test_pprof_finds_the_lines_and_tells_inlined_frames(self):
        lines = in_ms(self.top(asking=["-lines"]))
        self.assertEqual({name: costs for name, costs in lines.items() if "/" in name}, {
            "min /src/a.h:3": (10, 10), "clamp /src/a.h:9": (0, 10), "draw /src/b.c:40": (0, 10),
            "main /src/a.c:10": (0, 19)})
        self.assertEqual(in_ms(self.top(asking=["-noinlines"])), COSTS["--no-inline", ])
        self.assertIn("/bin/app 0011223344556677 [FN][FL][LN][IN]", self.pprof(asking=["-raw"]))
