"""The report's table, flame graph and details, under a real mouse and keyboard."""

from analyzers.report.pages import HOSTILE, PageCase, also_in_firefox
from profiles import INSTRUCTIONS, Profile, counted, recorded, sampled


def sample(parse_end=400):
    return Profile().name_thread(2, HOSTILE).intervals(
        ("lex", 0, 50), ("lex", 50, 100), ("[u8; 4]", 100, 220), ("parse", 0, parse_end),
        ("lex", 600, 610), (HOSTILE, 500, 800), ("emit", 0, 200, 2))


def crowd(count):
    """One wide label, beside many that are too narrow to draw."""
    return Profile().intervals(*((f"n{n}", n, n + 1) for n in range(count)),
                               ("wide", count, 2 * count))


def hashing(parse, emit):
    return Profile().intervals(("hash", 0, parse), ("parse", 0, parse + 10),
                               ("hash", parse + 10, parse + emit + 10),
                               ("emit", parse + 10, parse + emit + 20))


@also_in_firefox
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
            self.press("/")
            self.browser.type(query)
            self.assertEqual(self.labels(), labels)
            self.assertIn(share, self.each("#matched")[0])
        self.assertEqual(self.frames(".frame:not(.faded)"), [["emit", 20], ["lex", 10], ["", 1]])

    def test_search_leaves_the_program_out_and_enter_selects_the_first_match(self):
        self.open(recorded("parser").intervals(("lex", 0, 10), ("parse", 0, 25), ("emit", 25, 100)))
        for key in "Enter", "ArrowDown":
            self.press("Escape", *"/pars")
            self.assertEqual(self.texts("#matched"), ["1 label: 15.00% self, 25.00% total"])
            self.press(key)
            self.assertEqual(self.texts("tr[aria-current]:focus .name"), ["parse"])

    def test_a_caller_that_the_search_hides_gets_its_row(self):
        self.open(sample())
        self.press(*"/lex", "Enter")
        self.click("#callers .name", "parse")
        self.assertEqual((self.labels(), self.texts("tr[aria-current] .name")),
                         (["parse", "lex"], ["parse"]))

    def test_a_hatched_box_marks_tells_and_shows_what_it_holds(self):
        self.open(crowd(1000))
        self.press(*"/n777")
        self.assertEqual(self.frames(".frame.marked"), [["", 50]])
        self.assertEqual(self.each("#places i", "element.style.left"), ["50%"])
        self.browser.hover(*self.middle(".rest"))
        self.assertRegex(self.tooltip(),
                         r"^1,000 narrow frames under app\nTotal 1.00 µs \(50.00%\)\n1 ns n777\n")
        for _ in range(10):
            if self.frames(".rest.marked"):
                self.click(".rest")
        self.assertEqual(len(self.frames(".frame.marked:not(.rest)")), 1)
        self.assertIsNone(self.tooltip())

    def test_the_inverted_graph_leads_from_a_function_to_its_callers(self):
        self.open(hashing(30, 150))
        self.click("#directions button", "Inverted")
        self.assertEqual(self.frames()[:6], [["all", 100], ["hash", 90], ["emit", 5], ["parse", 5],
                                             ["emit", 75], ["parse", 15]])

    def test_the_address_holds_the_view_for_back_and_for_a_link(self):
        self.open(sample())

        def state():
            return (self.frames(), self.labels(), self.texts("tr[aria-current] .name"),
                    self.each("#search", "element.value"))

        states = [state()]
        for step in (lambda: self.click(".frame", "parse"),
                     lambda: self.click("th button", "Label"), lambda: self.press(*"/se|x")):
            step()
            self.assertNotIn(state(), states)
            states.append(state())
        link = self.address("%7Cx")
        for earlier in reversed(states[:-1]):
            self.browser.back()
            self.assertEqual(state(), earlier)
        self.browser.open(link)
        self.assertEqual(state(), states[-1])

    def test_an_address_that_makes_no_sense_shows_the_whole_run(self):
        self.open(sample())
        whole = self.frames(), self.rows()
        self.browser.open(self.place + "#zoom=x.y_z&sort=-&mode=constructor&range=9-3&window=a"
                          "&run=7&lanes=%&label=absent&trend=worse")
        self.assertEqual((self.frames(), self.rows()), whole)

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
        self.assertEqual(self.figures("#details")["p50"], "50 ns")
        self.click("#callers .name", "parse")
        self.assertEqual((self.selected(), self.calls("callers")),
                         ("parse", [["(top level)", "1×", "400 ns"]]))

    def tab_to(self, selector):
        for _ in range(12):
            self.press("Tab")
            if self.texts(selector + ":focus"):
                return
        self.fail(f"Tab does not reach {selector}")

    def test_the_keyboard_alone_reaches_the_graph_and_the_table(self):
        self.open(sample())
        self.tab_to("#flame")
        self.press("ArrowDown", "ArrowRight", "ArrowRight")
        self.assertEqual(self.tooltip(),
                         "emit\nTotal 200 ns (20.00%)\nSelf 200 ns (20.00%)\n1 call")
        self.press("Enter")
        self.assertEqual((self.frames(), self.tooltip()), ([["app", 100], ["emit", 100]], None))
        self.press("Escape")
        self.tab_to("#table tr")
        self.press("ArrowDown", "ArrowDown", "ArrowDown")
        self.assertEqual(self.selected(), "[u8; 4]")

    def test_hostile_text_stays_text(self):
        self.open(sample().instant(HOSTILE, 1).interval("a\n\u202eb", 0, 1, 3),
                  options=["--title", HOSTILE])
        self.browser.hover(*self.middle(".frame", HOSTILE))
        for selector in "h1", "#tooltip b", "#details h2", ".track .name", "#series td":
            self.assertIn(HOSTILE, self.texts(selector), selector)
        self.assertIn("a\\n\\u202eb", self.labels())
        self.assertEqual((self.each("img"), len(self.each("script"))), ([], 2))

    def test_the_policy_refuses_any_other_script(self):
        self.open(sample())
        self.assertIsNone(self.browser.evaluate("""document.body.append(Object.assign(
            document.createElement("script"), {text: "window.ran = true"})), window.ran"""))
        self.browser.open(self.place)

    def test_loss_and_incompleteness_come_before_any_figure_of_a_label(self):
        self.open(recorded(complete=False, lost=1234).unfinished("main", 0, 9))
        alerts = self.each("#alerts b")
        for expected in ("The recording is incomplete.", "The recorder lost 1,234 events.",
                         "1 interval never ended."):
            self.assertIn(expected, alerts)

    def test_calls_that_were_open_at_a_clean_exit_are_no_alarm(self):
        self.save(recorded("cc1", monotonic_start=6000).unfinished("main", 0, 9),
                  "run/a.mm_profdata")
        self.save(recorded("g++").interval("main", 0, 9), "run/b.mm_profdata")
        self.show("run")
        self.assertEqual((self.texts("h1"), self.texts("#alerts *")),
                         (["g++ and 1 more process"], []))
        self.assertIn("1 interval had no end", self.texts("#table-note")[0])

    def test_a_page_of_some_threads_says_so(self):
        self.open(sample(), options=["-t", "2"])
        self.assertIn("only the threads that match 2", self.texts("#subject")[0])

    def test_an_invalid_counter_is_announced_with_the_run_that_had_it(self):
        failed = Profile(mmrec={"version": 1, "complete": True, "invalid": "it was multiplexed"})
        self.open(failed.interval("main", 0, 9), sample())
        self.assertEqual(self.each("#alerts b")[0], "Before: The counter failed.")

    def test_a_sound_run_has_no_alert_and_instructions_are_not_time(self):
        self.open(Profile(counter=INSTRUCTIONS).interval("work", 0, 6 * 10**9))
        self.assertEqual((self.texts("#alerts *, #limits *"), self.rows()[0][1]),
                         ([], "6,000,000,000"))
        self.assertIn("costs are in instructions", self.each("#subject")[0])

    def test_a_diff_lists_changes_by_impact_with_new_and_gone_labels(self):
        self.open(sample().interval("old", 800, 830), sample(490).interval("fresh", 800, 840))
        self.assertEqual([row[:5] for row in self.rows()[:3]],
                         [["parse", "+90 ns", "+50.00%", "180 ns", "270 ns"],
                          ["fresh", "+40 ns", "new", "–", "40 ns"],
                          ["old", "−30 ns", "gone", "30 ns", "–"]])
        self.assertEqual(self.each("#totals dd"), ["1.03 µs", "1.04 µs", "+10 ns", "+0.971%"])
        self.assertEqual(self.texts(".frame.grew"), ["parse", "fresh"])
        self.click("td", "old")
        self.assertIn("only in the run before", self.each("#details")[0])
        self.click("#runs button", "After")
        self.assertNotIn("old", self.labels())

    def test_a_diff_tells_apart_the_callers_under_which_a_label_grew_and_fell(self):
        self.open(hashing(200, 100), hashing(109, 266))
        self.assertEqual([[(name, round(width)) for name, width in self.frames(selector)]
                          for selector in (".frame.grew", ".frame.fell")],
                         [[("hash", 67)], [("hash", 28)]])
        self.assertEqual(self.calls("callers"), [["emit", "1×", "266 ns", "+166 ns"],
                                                 ["parse", "1×", "109 ns", "−91 ns"]])

    def test_a_diff_lists_regressions_apart_from_gains(self):
        self.open(sample().interval("old", 800, 830), sample(490))
        for trend, labels in ("Grew", ["parse"]), ("Fell", ["old"]):
            self.click("#trends button", trend)
            self.assertEqual(self.labels(), labels)

    def test_a_saved_summary_can_be_the_run_before(self):
        self.mmprof("summarize", "-f", "json", "-o", "old.json", self.save(sample(), "old"))
        self.show("old.json", self.save(sample(490)))
        self.assertEqual((self.rows()[0][:2], self.texts("#runs button")),
                         (["parse", "+90 ns"], ["Changes", "After"]))

    def test_a_small_change_never_reads_as_none(self):
        self.open(*(Profile(counter=INSTRUCTIONS).interval("work", 0, 10**9 + n) for n in (0, 1)))
        self.assertEqual(self.each("#totals dd")[2:], ["+1", "+<0.001%"])

    def test_many_labels_come_a_page_at_a_time_and_omissions_are_stated(self):
        self.open(Profile().intervals(*((f"n{n}", n, n + 1) for n in range(10_050))))
        self.assertIn("the 50 labels of least total cost", self.each("#table-note")[0])
        self.assertEqual(self.frames(".frame.rest"), [["", 100]])
        self.click("td", "n100")
        self.click("#more")
        self.assertEqual((len(set(self.labels())), self.texts("tr[aria-current] .name")),
                         (200, ["n100"]))
        self.press("End", "ArrowUp")
        self.assertEqual(self.texts("tr[aria-current]:focus .name"), self.labels()[-2:-1])
        self.assertEqual(self.each("#more", "element.hidden"), [True])

    def test_a_run_without_intervals_says_so(self):
        self.open(Profile().instant("tick", 5).integer("v", -2**63).integer("v", -2**63))
        least = "-9,223,372,036,854,775,808"
        self.assertEqual(self.each("#table-note, #series td"),
                         ["There are no intervals.", "tick", "1",
                          "v", "2", least, "-9.223372e+18", least, least])

    def test_a_narrow_dark_window_shows_whole_names_without_sideways_scrolling(self):
        self.open(Profile().intervals(*((f"a_very_long_common_prefix_of_all_the_names_{n}",
                                         n, n + 1) for n in range(3))))
        light = self.each("body", "getComputedStyle(element).backgroundColor")
        self.narrow("dark")
        self.assertNotEqual(self.each("body", "getComputedStyle(element).backgroundColor"), light)
        self.assertEqual(set(self.each("html, #table-scroller, #table td.name",
                                       "element.scrollWidth > element.clientWidth")), {False})


class SampledPage(PageCase):
    def test_it_shows_the_margin_the_limits_and_where_the_run_waited(self):
        profile = sampled().samples("main", 300).samples("[cut stack];f", 100)
        self.open(profile.wait([HOSTILE, "[wait read]"], 10**9))
        self.assertIn("±4.9 points", self.each("#totals")[0])
        limits, waiting = self.texts("#limits p")
        self.assertIn("cut in 100 samples (25.0%)", limits)
        self.assertIn(f"1.00 s in [wait read] from {HOSTILE} in app", waiting)


class CountedPage(PageCase):
    def test_it_shows_calls_and_the_merged_share_but_no_samples_and_no_cost_of_one_call(self):
        profile = counted().context([], "main", 1, {"main": 10})
        profile.context(["main"], "lex", 7, {"lex": 65}).interval("app", 0, 100, kind="Process")
        profile.context([], "emit", 2, {"emit": 25}, kind="mmrec.merged_counts")
        self.open(profile.integer(profile.stack("main;emit"), 25, kind="mmrec.merged_stack"))
        self.assertIn("merged for 25.0%", self.texts("#limits")[0])
        self.assertEqual(self.each("#callers .quiet"), ["7×"])
        self.assertNotRegex(self.each("body")[0], r"(?i)sample|mean|between intervals|timeline")
        self.click("#directions button", "Inverted")
        self.assertEqual(self.frames()[1:4], [["lex", 65], ["emit", 25], ["main", 10]])


class LargePage(PageCase):
    def test_callers_and_self_costs_are_whole_where_stacks_are_left_out(self):
        profile = Profile()
        for n in range(160_000):
            profile.interval(f"n{n % 400}", n, n + 1)
            if n % 400 == 399:
                profile.interval(f"outer{n // 400}", n - 399, n + 1)
        self.open(profile)
        self.assertIn("narrowest frames", self.texts("#flame-note")[0])
        self.assertIn("cheapest pairs", self.texts("#neighbours")[0])
        self.assertIn("cannot narrow these costs", self.texts("#timeline-note")[0])
        self.click("#directions button", "Inverted")
        self.browser.hover(*self.middle(".rest"))
        self.assertIn("Total 160.00 µs (100.00%)\n400 ns n0\n", self.tooltip())
