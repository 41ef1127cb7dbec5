"""The Chrome trace, the flame graph as a document, and the dump."""

import random
from decimal import Decimal
from xml.etree import ElementTree

from profiles import INSTRUCTIONS, VERBS, Profile, ReaderCase, recorded, small_profile

SVG = "{http://www.w3.org/2000/svg}"


class Chrome(ReaderCase):
    def starts(self):
        return {event["name"]: event["ts"] for event in self.trace("run", phase="X")}

    def test_every_type_of_event_has_its_record(self):
        profile = recorded("server").name_thread(1, "main").instant("miss", 1500)
        profile.integer("depth", -3, time=2000).interval(profile.call("parse", "a", "b"), 1, 999)
        profile.unfinished("main", 0, 2**47 + 1).integer("n", 2, kind="Count")
        trace = self.trace(self.save(profile.integer("n", 3, kind="Count")), parse_float=str)
        place = {"pid": 7, "tid": 1}
        name = {"ph": "M", "cat": "__metadata", "ts": 0, **place}
        self.assertCountEqual(trace, [
            {"ph": "X", "name": "main", "cat": "Scope", "ts": "0.000", "dur": "140737488355.329",
             "args": {"unfinished": True}, **place},
            {"ph": "X", "name": "parse", "cat": "Scope", "ts": "0.001", "dur": "0.998",
             "args": {"arg0": "a", "arg1": "b"}, **place},
            {"ph": "i", "name": "miss", "cat": "Instant", "ts": "1.500", "s": "t", "args": {},
             **place},
            {"ph": "C", "name": "depth", "cat": "Value", "ts": "2.000", "args": {"value": -3},
             **place},
            {"ph": "C", "name": "n", "cat": "Total", "ts": "140737488355.329",
             "args": {"value": 5}, **place, "tid": 0},
            {**name, "name": "process_name", "args": {"name": "server"}, "tid": 0},
            {**name, "name": "thread_name", "args": {"name": "main"}}])

    def test_overlapping_intervals_come_out_strictly_nested(self):
        dice = random.Random(3)
        ends = sorted(dice.randrange(100, 5000) for _ in range(500))
        profile = Profile().intervals(*(("a", end - dice.randrange(100), end) for end in ends))
        slices = self.trace(self.save(profile), phase="X", parse_float=Decimal)
        self.assertEqual(len(slices), 500)
        open_ends = []
        for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
            open_ends = [end for end in open_ends if end > event["ts"]]
            open_ends.append(event["ts"] + event["dur"])
            self.assertEqual(open_ends[-1], min(open_ends))

    def test_a_parent_precedes_a_child_of_the_same_extent(self):
        path = self.save(Profile().intervals(("inner", 0, 5), ("outer", 0, 5)))
        self.assertEqual([event["name"] for event in self.trace(path, phase="X")],
                         ["outer", "inner"])

    def test_processes_share_the_monotonic_clock_only_within_one_boot(self):
        self.save(recorded(monotonic_start=9000).interval("a", 0, 1), "run/a.mm_profdata")
        for second, expected in (
                (recorded(monotonic_start=2000, start_time=10**18 + 5000), {"a": 7, "b": 0}),
                (recorded(monotonic_start=10**12, start_time=10**18 + 5000), {"a": 0, "b": 5}),
                (Profile(start_time=10**18 + 3000), {"a": 0, "b": 3})):
            self.save(second.interval("b", 0, 1), "run/b.mm_profdata")
            self.assertEqual(self.starts(), expected)

    def test_counters_are_not_shifted_by_start_times(self):
        for name, start_time in ("a", 1), ("b", 5000):
            self.save(Profile(counter=INSTRUCTIONS, start_time=start_time).interval(name, 0, 1),
                      f"run/{name}.mm_profdata")
        self.assertEqual(self.starts(), {"a": 0, "b": 0})
        self.assertIn("instructions as ns", self.mmprof("export", "-f", "chrome", "run").stderr)

    def test_two_processes_with_one_pid_stay_apart(self):
        self.save(small_profile(cmd="rustc --crate-name core lib.rs"), "run/a.mm_profdata")
        self.save(small_profile(), "run/b.mm_profdata")
        names = {event["pid"]: event["args"]["name"] for event in self.trace("run", phase="M")
                 if event["name"] == "process_name"}
        self.assertEqual(list(names.values()), ["core", "app (pid 7)"])

    def test_a_value_without_a_time_is_left_out_with_a_warning(self):
        path = self.save(Profile().integer("level", 1))
        self.assertEqual(self.trace(path, phase="C"), [])
        self.assertIn("no time", self.mmprof("export", "-f", "chrome", path).stderr)


class FlameGraph(ReaderCase):
    def frames(self, *arguments):
        root = ElementTree.fromstring(self.mmprof("flamegraph", *arguments).stdout)
        self.texts = {text.get("id"): "".join(text.itertext())
                      for text in root.findall(SVG + "text")}
        return [(frame.find(SVG + "title").text.split("\n")[0], int(frame.get("y")) // 20,
                 float(frame.get("x")[:-1]), float(frame.get("width")[:-1]))
                for frame in root.find(SVG + "svg")]

    def test_frames_are_as_wide_as_their_cost_and_sorted_by_label(self):
        self.assertEqual(self.frames(self.save(small_profile()), "--title", "Mine <é>"),
                         [("app", 0, 0, 100), ("emit", 1, 0, 40), ("parse", 1, 40, 50),
                          ("lex", 2, 40, 20)])
        self.assertEqual(self.texts["title"], "Mine <é>")

    def test_several_programs_get_a_common_root(self):
        for number, program in enumerate(["ld", "cc", "cc", "cc"]):
            self.save(recorded(program).interval("work", 0, 10), f"run/{number}.mm_profdata")
        self.assertEqual(self.frames("run"), [("all", 0, 0, 100), ("cc", 1, 0, 75),
                                              ("work", 2, 0, 75), ("ld", 1, 75, 25),
                                              ("work", 2, 75, 25)])
        self.assertEqual(self.folded("run"), ["cc 0", "cc;work 30", "ld 0", "ld;work 10"])

    def test_the_narrowest_of_too_many_frames_are_left_out_and_counted(self):
        profile = Profile().intervals(*((f"f{n}", n, n + 1) for n in range(21_000)))
        frames = self.frames(self.save(profile.interval("wide", 21_000, 30_000)))
        self.assertIn("wide", [frame[0] for frame in frames])
        self.assertIn(f"Too narrow to draw: {21_002 - len(frames):,} frames",
                      self.texts["subtitle"])

    def test_nothing_to_draw_is_an_error(self):
        for profile in Profile(), Profile().instant("i", 1), Profile().interval("a", 4, 4):
            self.assert_refused("flamegraph", self.save(profile), saying="nothing to draw")


class Dump(ReaderCase):
    def test_text_has_a_line_for_each_event_as_stored(self):
        profile = Profile().instant("miss", 5).integer("depth", -2, time=6).integer("size", 3)
        profile.interval(profile.call("parse", "a b"), 9, 1).unfinished("main", 0, 10)
        self.assertEqual(self.mmprof("dump", self.save(profile).name).stdout, """\
# test.mm_profdata: app, pid 7, wall-time in ns
# thread          start            end  type      kind  label  arguments
       1              5              -  instant   Instant  miss
       1              6              -  value     Value  depth  = -2
       1              -              -  value     Value  size  = 3
       1              9              1  interval  Scope  parse  "a b"
       1              0             10  interval  Scope  main  (unfinished)
""")


class Everywhere(ReaderCase):
    def test_equal_input_gives_equal_bytes_in_any_locale_and_time_zone(self):
        profile = Profile().intervals(*((f"é{n % 50}", n, n + 1, n % 7) for n in range(500)))
        path = self.save(profile)
        for verb in VERBS:
            first = self.mmprof(*verb, path, env={"LC_ALL": "C", "TZ": "UTC"})
            second = self.mmprof(*verb, path, env={"LC_ALL": "C.UTF-8", "TZ": "X-9"})
            self.assertEqual(first.stdout, second.stdout)
