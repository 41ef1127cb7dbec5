"""The page's timeline, its ranges and its source, from a file and from mmprof view."""

import random
import re

from analyzers.report.pages import PageCase, also_served
from profiles import Profile, figures, recorded, sampled
from recorder.long_runs import LONG_RUNS

MS = 10**6
SOURCE = "int hash(int n)\n{\n\treturn mix(n) * 33; /* <b> */\n}\nint mix(int n) { return n; }\n"


def server():
    """It starts long after time 0, and its threads have one name."""
    profile = recorded()
    for thread in 1, 2:
        profile.name_thread(thread, "worker")
    profile.instant("miss", 1300 * MS + 50).integer("depth", 7, time=1300 * MS)
    for label, start, end in ("lex", 100, 300), ("parse", 0, 400), ("emit", 600, 1000):
        profile.interval(profile.call(label, "a.c"), 1300 * MS + start, 1300 * MS + end)
    return profile.unfinished("parse", 1300 * MS + 200, 1300 * MS + 900, 2)


def busy(count):
    """Nested and recursive intervals with gaps, on two threads."""
    profile, chance = Profile(), random.Random(1)

    def call(thread, time, depth):
        start = time
        for _ in range(chance.randrange(4) if depth < 4 else 0):
            time = call(thread, time + chance.randrange(3), depth + 1)
        time += chance.randrange(40)
        profile.interval(chance.choice("abc"), start, time, thread)
        return time

    for thread in 1, 2:
        time = 0
        for _ in range(count):
            time = call(thread, time + chance.randrange(30), 0)
    return profile


def held(start, overwritten, **facts):
    """What a flight recorder has: the last 1,000 ns of a server that ran for longer."""
    profile = recorded(monotonic_start=start + 1, facts={"overwritten": 9, **facts})
    profile.instant("mmrec.detail_start", overwritten, kind="mmrec.detail_start")
    profile.integer("depth", 7, time=overwritten)
    profile.interval(profile.call("request", str(start)), overwritten + 300, overwritten + 700)
    return profile.unfinished("serve", 0, overwritten + 1000)


def waiter():
    profile = sampled().samples("main;parse", 20).wait("main;[wait read]", 30 * MS, time=20 * MS)
    return profile.samples("main;emit;emit", 10, time=50 * MS)


def spelled(time):
    for size, unit in (1e7, "s"), (1e4, "ms"), (10, "µs"):
        if time >= 100 * size:
            return f"{int(time / size + 0.5) / 100:.2f} {unit}"
    return f"{time} ns"


class TimelineCase(PageCase):
    def point(self, share, track=0, below=0):
        """A place in the timeline: across its width, and some pixels below a track's top."""
        x, _, width, _ = self.box("#canvas")
        top = self.each(".track", "element.getBoundingClientRect().top")[track]
        return x + share * width, top + below + 5

    def type_range(self, start, end):
        self.click("#from")
        self.press(*start, "Tab", *end, "Enter")

    def assert_as_on_the_command_line(self, *arguments):
        start, end = self.each("#range input", "element.value")
        summary = self.summary("--from", start, "--to", end, *arguments)
        headings = self.texts("#table th")
        count = headings.index("Calls" if "Calls" in headings else "Self samples")
        self.assertEqual(
            {row[0]: (row[1], row[3], row[count]) for row in self.rows()},
            {label: (spelled(own), spelled(total), f"{calls:,}") for label, (own, total, calls)
             in figures(summary, "self", "total", "count").items()})
        self.assertEqual(self.figures("#totals")["Total in the range"], spelled(summary["total"]))


@also_served
class Timeline(TimelineCase):
    def test_it_tells_threads_times_and_labels_apart(self):
        self.open(server())
        self.assertEqual(self.each(".track", "element.title.trim()"),
                         ["worker 1", "worker 2", "depth"])
        ticks = self.texts("#ticks span")
        self.assertEqual((ticks[0], len(set(ticks))), ("1.3000000 s", len(ticks)))
        self.assertCountEqual(self.texts("#legend > *"),
                              ["› unfinished", "parse", "emit", "lex", "miss"])
        self.assertEqual(len(set(self.each("#legend .swatch",
                                           "getComputedStyle(element).backgroundColor"))), 4)
        self.browser.hover(*self.point(0.2, below=25))
        self.assertEqual(self.tooltip().split("\n"), [
            "lex", *["a.c"][:self.is_served], "200 ns",
            "worker 1, from 1.300000100 s to 1.300000300 s"])
        self.browser.hover(*self.point(0.5, track=2))
        self.assertRegex(self.tooltip(), "^depth\n7\n")
        self.browser.click(*self.point(0.8, below=10))
        self.assertEqual(self.texts("tr[aria-current] .name"), ["emit"])

    def test_the_wheel_zooms_and_the_ruler_pans_and_back_undoes_both(self):
        self.open(server())
        whole = self.texts("#ticks span")
        self.browser.zoom_by_wheel(*self.point(0.5), -100)
        self.browser.wait_for("!document.getElementById('fit').hidden")
        zoomed = self.texts("#ticks span")
        self.assertGreater(zoomed[0], whole[0])
        x, y = self.middle("#ruler")
        self.browser.drag((x, y), (x - 100, y), (x - 200, y))
        self.assertGreater(self.texts("#ticks span")[0], zoomed[0])
        self.browser.back()
        self.assertEqual(self.texts("#ticks span"), whole)

    def test_the_keyboard_goes_from_mark_to_mark_and_makes_one_the_range(self):
        self.open(server())
        self.press(*["Tab"] * 4, "ArrowDown", "ArrowDown", "ArrowRight")
        self.assertRegex(self.tooltip(), "^emit\n")
        self.press("r")
        self.assertEqual([row[:2] for row in self.rows()],
                         [["emit", "400 ns"], ["parse", "300 ns"]])
        self.press(*"+" * 8)
        first, second = (int(re.sub(r"\D", "", tick)) for tick in self.texts("#ticks span")[:2])
        self.assertLessEqual(second - first, 2)
        self.press("Escape", "Escape")
        self.assertEqual(len(self.rows()), 3)

    def test_a_slow_call_is_a_link_into_the_timeline(self):
        self.open(server())
        self.assertEqual([call[2] for call in self.calls("slowest")], ["700 ns", "400 ns"])
        self.click("#slowest a:last-child")
        self.assertIn("window=1299999900-1300000500", self.address("lanes=0."))

    def test_a_dragged_range_has_the_figures_of_the_command_line_and_a_link(self):
        self.open(busy(30))
        whole = self.frames()
        self.browser.drag(self.point(0.3), self.point(0.4), self.point(0.47))
        self.assert_as_on_the_command_line("0.mm_profdata")
        narrowed = self.frames()
        self.assertNotEqual(narrowed, whole)
        self.browser.open(self.address("range="))
        self.assertEqual(self.frames(), narrowed)
        self.click("#whole")
        self.assertEqual(self.frames(), whole)

    def test_each_mode_of_a_typed_range_has_the_figures_of_the_command_line(self):
        self.save(waiter(), "run/samples.mm_profdata")
        self.save(recorded().intervals(("load", 0, 40 * MS), ("save", 45 * MS, 60 * MS)),
                  "run/scopes.mm_profdata")
        self.show("run")
        self.assertEqual(self.each(".track", "element.title"), ["thread 1"])
        self.type_range("12ms", "55ms")
        for mode in "Intervals", "CPU", "Wall":
            self.click("#modes button", mode)
            self.assert_as_on_the_command_line("--" + mode.lower(), "run")
        self.assertEqual(self.labels(), ["[wait read]", "parse", "emit", "main"])
        self.browser.hover(*self.point(0.6))
        self.assertRegex(self.tooltip(), r"^\[wait read\]\n30.00 ms\n.*\n← main$")

    def test_a_range_of_two_runs_is_of_both(self):
        self.open(Profile().intervals(("a", 0, 50), ("b", 50, 100)),
                  Profile().intervals(("a", 0, 70), ("b", 70, 200)))
        self.type_range("40", "80")
        self.assertEqual([row[:2] for row in self.rows()], [["a", "+20 ns"], ["b", "−20 ns"]])
        self.click("#runs button", "Before")
        self.assert_as_on_the_command_line("0.mm_profdata")


class Signs(TimelineCase):
    def test_phases_lie_beside_their_samples_and_estimates_are_marked(self):
        self.save(waiter(), "run/samples.mm_profdata")
        phases = recorded(facts={"costs": "phases"}).interval("parse", 0, 50 * MS, kind="Estimated")
        self.save(phases.interval("emit", 50 * MS, 60 * MS), "run/phases.mm_profdata")
        self.show("run")
        self.assertEqual((self.texts("#modes [aria-pressed=true]"), len(self.texts(".track")),
                          self.texts("#legend .sign")), (["CPU"], 1, ["┄ estimated"]))
        for share, is_estimated in (0.4, True), (0.9, False):
            self.browser.hover(*self.point(share, below=15))
            self.assertEqual("Estimated" in self.tooltip(), is_estimated)
        self.click("#modes button", "Intervals")
        self.assertEqual(self.labels(), ["parse", "emit"])

    def test_a_bounded_recording_shows_where_its_events_are_missing(self):
        for option, sign in (("--max-size", "only slow intervals were kept"),
                             ("--keep-last", "overwritten")):
            self.mmrec("-o", "out", "--no-probes", option, "256K", "--", LONG_RUNS, "rounds", "1",
                       "20000")
            self.show("out")
            self.assertIn(f"Shaded: {sign}", self.texts("#legend .sign"))
            self.assertIn("20,000", [row[4] for row in self.rows() if row[0] == "round"])
            end = self.info("out")[0]["duration"]
            self.type_range("1us", f"{end - 50000}ns")
            self.assert_as_on_the_command_line("out")
            self.assertIn("This range has only the events that were kept", self.texts("main")[0])

    def test_a_range_of_hooked_calls_has_the_corrections_of_the_command_line(self):
        for count, start, end in (30, 1003, 3001), (7000, 500001, 503003):
            profile = busy(count)
            profile.describe(mmrec={"version": 1, "hook_inside": 5000, "hook_outside": 3000})
            self.open(profile)
            self.type_range(str(start), str(end))
            self.assert_as_on_the_command_line("0.mm_profdata")
            self.assertIn("[mmrec overhead]", self.labels())

    def test_a_snapshot_opens_on_its_events_and_a_range_leaves_missing_time_apart(self):
        self.open(held(0, 10**6 * MS, hook_inside=5000, hook_outside=3000))
        self.assertEqual((self.selected(), self.each("#fit", "element.hidden")), ("serve", [False]))
        self.browser.hover(*self.point(0.5, below=15))
        self.assertRegex(self.tooltip(), "^request\n")
        self.click("#fit")
        self.assertRegex(self.texts("#ticks span")[0], "^0 ")
        self.type_range("999s", "1000.0000005s")
        self.assert_as_on_the_command_line("0.mm_profdata")
        self.assertIn("[overwritten]", self.labels())

    def save_periods(self, *numbers):
        (self.folder / "run").mkdir()
        for number in numbers:
            self.save(held(number * 2000, 1000), f"run/period-{number}/app.mm_profdata")

    def test_the_periods_of_a_process_share_their_rows(self):
        self.save_periods(1, 2, 10)
        self.is_served = True
        self.show("run")
        self.assertEqual(self.each(".track", "element.title"), ["thread 1", "depth "])
        for number, time in (1, 1500), (2, 3500), (10, 19500):
            self.browser.open(f"{self.place}#window={time - 100}-{time + 100}")
            self.browser.hover(*self.point(0.5, below=15))
            self.assertRegex(self.tooltip(), f"^request\n{number * 2000}\n")

    def test_a_value_is_not_drawn_where_it_is_unknown(self):
        self.save_periods(1, 2)
        self.show("run")
        top = self.point(0, track=1, below=20)[1] - self.box("#canvas")[1]
        row, = self.each("#canvas", f"[...element.getContext('2d')"
                                    f".getImageData(0, {top}, element.width, 1).data]")
        opacities = row[3::4]
        self.assertEqual([opacities[int(share * len(opacities))] > 0
                          for share in (0.43, 0.68, 0.93)], [True, False, True])

    def test_a_page_whose_recording_was_replaced_says_so_and_fades_its_figures(self):
        self.is_served = True
        self.open(server())
        self.save(busy(1), "0.mm_profdata")
        self.type_range("1", "9")
        self.assertIn("reload the page", self.texts("#problem")[0])
        self.browser.wait_for("getComputedStyle(document.getElementById('totals')).opacity < 0.5")
        self.browser.open(self.address("range="))
        self.assert_as_on_the_command_line("0.mm_profdata")

    def test_many_threads_get_a_graph_of_how_many_were_busy(self):
        self.open(Profile().intervals(*(("work", 0, 1000 * n, n) for n in range(1, 11))))
        self.browser.hover(*self.point(0.75))
        self.assertRegex(self.tooltip(), "^About 3.0 busy threads")


@also_served
class LongRun(TimelineCase):
    def test_folds_are_marked_or_fetched_and_a_range_is_still_exact(self):
        self.open(busy(7000))
        self.type_range("1000001", "1003003")
        self.assert_as_on_the_command_line("0.mm_profdata")
        self.assertEqual("snaps" in self.texts("#timeline-note")[0], not self.is_served)
        self.browser.open(self.place + "#window=1000000-1000400")
        self.assertEqual(any("folded" in text for text in self.texts("#legend .sign")),
                         not self.is_served)


@also_served
class Source(TimelineCase):
    def profile(self, samples, line=3):
        path = self.folder / "hash.c"
        if not path.exists():
            path.write_text(SOURCE)
        profile = sampled(start_time=path.stat().st_ctime_ns)
        own = ("hash", str(path), line, 1)
        profile.samples([profile.location(own, module="/absent")], samples)
        return profile.samples([profile.location(("mix", str(path), 5, 5), own)], 2, time=90 * MS)

    def lines(self):
        return [line for line in self.each("#source tbody tr",
                                           "[...element.cells].map(cell => cell.textContent)")
                if line[0] or line[1]]

    def test_it_has_each_lines_cost_and_the_inlined_code(self):
        self.open(self.profile(6), options=["--source"])
        self.click("#source summary .name")
        self.browser.wait_for("document.querySelectorAll('.listing').length === 2")
        self.assertEqual(self.lines(), [
            ["6.00 ms", "8.00 ms", "3", "        return mix(n) * 33; /* <b> */"],
            ["2.00 ms", "2.00 ms", "5", "int mix(int n) { return n; }"]])

    def test_a_file_that_has_changed_shows_only_costs(self):
        profile = self.profile(6)
        recorded_at = (self.folder / "hash.c").stat().st_ctime_ns
        while (self.folder / "hash.c").stat().st_ctime_ns == recorded_at:
            (self.folder / "hash.c").write_text("\n" + SOURCE)
        self.open(profile, options=["--source"])
        self.assertEqual(self.lines(), [["6.00 ms", "8.00 ms", "3", ""]])
        self.assertIn("has changed since the recording", self.texts(".doubt")[0])

    def test_two_runs_stand_side_by_side(self):
        self.open(self.profile(6), self.profile(9), options=["--source"])
        self.assertEqual([line[:3] + line[4:] for line in self.lines()], [
            ["6.00 ms", "9.00 ms", "+3.00 ms", "3", "    return mix(n) * 33; /* <b> */"]])
