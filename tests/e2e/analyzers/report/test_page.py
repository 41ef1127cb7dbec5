"""The report in a browser, under a real mouse and keyboard."""

import json

from browser import Browser
from profiles import INSTRUCTIONS, Profile, ReaderCase, counted, recorded, sampled

HOSTILE = "</script><!--<img src=http://localhost/x onerror=alert(1)>{{data}}"
TROUBLE = {"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
           "Page.javascriptDialogOpening"}


def sample(parse_end=400):
    return Profile().name_thread(2, HOSTILE).intervals(
        ("lex", 0, 50), ("lex", 50, 100), ("[u8; 4]", 100, 220), ("parse", 0, parse_end),
        ("lex", 600, 610), (HOSTILE, 500, 800), ("emit", 0, 200, 2))


class PageCase(ReaderCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
        cls.browser.call("Log.enable")  # Violations of the page's policy arrive here.
        cls.browser.call("Network.enable")

    def open(self, *profiles, options=()):
        paths = [self.save(profile, f"{n}.mm_profdata") for n, profile in enumerate(profiles)]
        self.mmprof("report", "-o", "report.html", *options, *paths)
        self.browser.open(self.folder / "report.html")

    def tearDown(self):
        self.assertEqual(TROUBLE & set(self.browser.notices), set())
        self.assertEqual(self.browser.notices.count("Network.requestWillBeSent"), 1)

    def each(self, selector, expression="element.innerText"):
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(element => {expression})")

    def middle(self, selector, text=None):
        index = 0 if text is None else self.each(selector, "element.textContent").index(text)
        return self.browser.evaluate(f"""(element => {{
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})(document.querySelectorAll({json.dumps(selector)})[{index}])""")

    def click(self, selector, text=None):
        self.browser.click(*self.middle(selector, text))

    def press(self, *keys):
        for key in keys:
            if key == "Tab":
                self.browser.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                                  windowsVirtualKeyCode=9)
            else:
                self.browser.press(key)

    def emulate(self, width, scheme):
        self.browser.call("Emulation.setDeviceMetricsOverride", width=width, height=700,
                          deviceScaleFactor=1, mobile=False)
        self.browser.call("Emulation.setEmulatedMedia",
                          features=[{"name": "prefers-color-scheme", "value": scheme}])

    def rows(self):
        return self.each("#table tbody tr", "[...element.cells].map(cell => cell.textContent)")

    def labels(self):
        return [row[0] for row in self.rows()]

    def selected(self):
        return self.each("#details h2", "element.textContent")[0]

    def calls(self, side):
        return self.each(f"#{side} .call", "[...element.children].map(part => part.textContent)")

    def frames(self, selector=".frame"):
        return self.each(selector, "[element.textContent, parseFloat(element.style.width)]")


class Page(PageCase):
    def test_the_table_sorts_by_any_column_both_ways(self):
        self.open(sample())
        self.assertEqual(self.labels(), [HOSTILE, "emit", "parse", "[u8; 4]", "lex"])
        self.assertEqual(self.rows()[-1],
                         ["lex", "110 ns", "11.00%", "110 ns", "3", "36 ns", "50 ns"])
        self.click("th button", "Total")
        self.assertEqual(self.labels()[:2], ["parse", HOSTILE])
        self.click("th button", "Total")
        self.assertEqual(self.labels()[:2], ["lex", "[u8; 4]"])
        self.click("th button", "Label")
        self.assertEqual(self.labels(), sorted(self.labels()))

    def test_search_filters_the_table_and_fades_other_frames(self):
        self.open(sample())
        for query, labels, share in (("[U8; 4]", ["[u8; 4]"], "12.00%"), ("((", [], "0.00%"),
                                     ("^(lex|emit)$", ["emit", "lex"], "31.00%")):
            self.press("Escape")
            self.click("h1")
            self.press("/")
            self.browser.type(query)
            self.assertEqual(self.labels(), labels)
            self.assertIn(share, self.each("#matched")[0])
        self.assertEqual(self.frames(".frame:not(.faded)"), [["emit", 20], ["lex", 10], ["", 1]])

    def test_a_click_on_a_frame_zooms_and_selects_its_row(self):
        self.open(sample())
        whole = self.frames()
        self.click(".frame", "parse")
        self.assertEqual(self.frames(),
                         [["app", 100], ["parse", 100], ["[u8; 4]", 30], ["lex", 25]])
        self.assertEqual(self.each("tr[aria-current] .name"), ["parse"])
        self.assertEqual(self.calls("callees"),
                         [["[u8; 4]", "1×", "120 ns"], ["lex", "2×", "100 ns"]])
        self.click("#reset")
        self.assertEqual(self.frames(), whole)

    def test_a_click_on_a_row_marks_its_frames_and_leads_to_its_callers(self):
        self.open(sample())
        self.click("td", "lex")
        self.assertEqual([width for _, width in self.frames(".frame.selected")], [10, 1])
        self.assertEqual(self.calls("callers"),
                         [["parse", "2×", "100 ns"], [HOSTILE, "1×", "10 ns"]])
        self.assertIn("p50\n50 ns", self.each("#details dl div"))
        self.click("#callers .name", "parse")
        self.assertEqual((self.selected(), self.calls("callers")),
                         ("parse", [["(top level)", "1×", "400 ns"]]))

    def test_the_keyboard_alone_reaches_the_graph_the_table_and_the_threads(self):
        self.open(sample())
        self.press("Tab", "Tab", "ArrowDown", "ArrowRight", "ArrowRight")
        self.assertEqual(self.each("#tooltip"),
                         ["emit\nTotal 200 ns (20.00%)\nSelf 200 ns (20.00%)\n1 call"])
        self.press("Enter")
        self.assertEqual(self.frames(), [["app", 100], ["emit", 100]])
        self.press("Escape", *["Tab"] * 8, "ArrowDown", "ArrowDown")
        self.assertEqual(self.selected(), "[u8; 4]")
        self.press("Tab", "Tab", "ArrowRight", "Enter")
        self.assertEqual(self.selected(), "lex")

    def test_a_thread_tells_what_ran_where_the_mouse_is(self):
        self.open(sample())
        x, y = self.middle(".lane svg")
        self.browser.hover(x - 100, y)
        self.assertRegex(self.each("#tooltip")[0], r"^parse\n\d+ ns to \d+ ns\nIn .*: 100")
        self.browser.click(x - 100, y)
        self.assertEqual(self.selected(), "parse")
        self.assertEqual(self.each(".lane", "!!element.querySelector('path:not(.faded)')"),
                         [True, False])
        self.assertEqual(self.each(".lane > :last-child"), ["700 ns", "200 ns"])

    def test_hostile_text_stays_text(self):
        self.open(sample().instant(HOSTILE, 1).interval("a\n\u202eb", 0, 1, 3),
                  options=["--title", HOSTILE])
        self.browser.hover(*self.middle(".frame", HOSTILE))
        for selector in "h1", "#tooltip b", "#details h2", ".lane .name", "#series td":
            self.assertIn(HOSTILE, self.each(selector, "element.textContent"), selector)
        self.assertIn("a\\n\\u202eb", self.labels())
        self.assertEqual((self.each("img"), len(self.each("script"))), ([], 2))

    def test_the_policy_refuses_any_other_script(self):
        self.open(sample())
        self.assertIsNone(self.browser.evaluate("""document.body.append(Object.assign(
            document.createElement("script"), {text: "window.ran = true"})), window.ran"""))
        self.browser.open(self.folder / "report.html")

    def test_loss_and_incompleteness_come_before_any_figure_of_a_label(self):
        self.open(recorded(complete=False, lost=1234).unfinished("main", 0, 9))
        alerts = self.each("#alerts b")
        for expected in ("The recording is incomplete.", "The recorder lost 1,234 events.",
                         "1 interval never ended."):
            self.assertIn(expected, alerts)

    def test_an_invalid_counter_is_announced_with_the_run_that_had_it(self):
        failed = Profile(mmrec={"version": 1, "complete": True, "invalid": "it was multiplexed"})
        self.open(failed.interval("main", 0, 9), sample())
        self.assertEqual(self.each("#alerts b")[0], "Before: The counter failed.")

    def test_a_sound_run_has_no_alert_and_instructions_are_not_time(self):
        self.open(Profile(counter=INSTRUCTIONS).interval("work", 0, 6 * 10**9))
        self.assertEqual((self.each(".alert"), self.rows()[0][1]), ([], "6,000,000,000"))
        self.assertIn("costs are in instructions", self.each("#source")[0])

    def test_a_diff_lists_changes_by_impact_with_new_and_gone_labels(self):
        self.open(sample().interval("old", 800, 830), sample(490).interval("fresh", 800, 840))
        self.assertEqual([row[:5] for row in self.rows()[:3]],
                         [["parse", "+90 ns", "+50.00%", "180 ns", "270 ns"],
                          ["fresh", "+40 ns", "new", "–", "40 ns"],
                          ["old", "−30 ns", "gone", "30 ns", "–"]])
        self.assertEqual(self.each("#totals dd"), ["1.03 µs", "1.04 µs", "+10 ns", "+0.971%"])
        self.assertEqual(self.each(".frame.changed"), ["parse", "fresh"])
        self.click("td", "old")
        self.assertIn("only in the run before", self.each("#details")[0])
        self.click("#views button", "After")
        self.assertNotIn("old", self.labels())

    def test_a_small_change_never_reads_as_none(self):
        self.open(*(Profile(counter=INSTRUCTIONS).interval("work", 0, 10**9 + n) for n in (0, 1)))
        self.assertEqual(self.each("#totals dd")[2:], ["+1", "+<0.001%"])

    def test_many_labels_come_a_page_at_a_time_and_omissions_are_stated(self):
        self.open(Profile().intervals(*((f"n{n}", n, n + 1) for n in range(10_050))))
        self.assertIn("the 50 labels of least total cost", self.each("#table-note")[0])
        self.assertEqual(self.frames(".frame.rest"), [["", 100]])
        self.click("#more")
        self.assertEqual(len(set(self.labels())), 200)

    def test_a_run_without_intervals_says_so(self):
        self.open(Profile().instant("tick", 5).integer("v", -2**63).integer("v", -2**63))
        least = "-9,223,372,036,854,775,808"
        self.assertEqual(self.each("#table-note, #series td"),
                         ["There are no intervals.", "tick", "1",
                          "v", "2", least, "-9.223372e+18", least, least])

    def test_a_narrow_dark_window_needs_no_sideways_scrolling(self):
        self.open(sample())
        light = self.each("body", "getComputedStyle(element).backgroundColor")
        self.addCleanup(self.emulate, 1200, "light")
        self.emulate(380, "dark")
        self.assertNotEqual(self.each("body", "getComputedStyle(element).backgroundColor"), light)
        self.assertEqual(self.each("html", "element.scrollWidth - element.clientWidth"), [0])


class SampledPage(PageCase):
    def test_it_shows_the_margin_the_limits_and_where_the_run_waited(self):
        profile = sampled().samples("main", 300).samples("[cut stack];f", 100)
        self.open(profile.wait([HOSTILE, "[wait read]"], 10**9))
        self.assertIn("±4.9 points", self.each("#totals")[0])
        limits, waiting = self.each(".alert")
        self.assertIn("cut in 100 samples (25.0%)", limits)
        self.assertIn(f"1.00 s in [wait read] from {HOSTILE} in app", waiting)


class CountedPage(PageCase):
    def test_it_shows_calls_and_the_merged_share_but_no_samples_and_no_cost_of_one_call(self):
        profile = counted().context([], "main", 1, {"main": 10})
        profile.context(["main"], "lex", 7, {"lex": 65}).interval("app", 0, 100, kind="Process")
        profile.context([], "emit", 2, {"emit": 25}, kind="mmrec.merged_counts")
        self.open(profile.integer(profile.stack("main;emit"), 25, kind="mmrec.merged_stack"))
        self.assertIn("merged for 25.0%", self.each(".alert")[0])
        self.assertEqual(self.each("#callers .quiet"), ["7×"])
        self.assertNotRegex(self.each("body")[0], r"(?i)sample|mean|between intervals")
