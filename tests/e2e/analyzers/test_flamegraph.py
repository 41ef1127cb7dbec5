"""The flame graph under a real mouse and keyboard."""

from analyzers.report.pages import BrowserCase, also_in_firefox
from profiles import Profile, recorded

HOSTILE = "</script><img src=x onerror=alert(1)>"
LONG = "日本語" * 30


@also_in_firefox
class Interaction(BrowserCase):
    def setUp(self):
        super().setUp()
        profile = Profile().intervals(
            ("parse_item", 0, 50), ("parse_item", 50, 100), ("[u8; 4]", 100, 300),
            ("parse", 0, 400), (HOSTILE, 400, 800), (LONG, 800, 1000))
        self.open(self.save(profile))

    def open(self, *arguments):
        self.mmprof("flamegraph", "-o", "flame.svg", *arguments)
        self.browser.open(self.folder / "flame.svg")

    def boxes(self, selector="#frames > svg"):
        """The visible frames' rectangles on the screen, by label."""
        found = self.browser.evaluate(f"""[...document.querySelectorAll("{selector}")].map(frame =>
            [frame.getAttribute("aria-label").split(", Total")[0],
             {{...frame.querySelector("rect").getBoundingClientRect().toJSON(),
               text: frame.querySelector("text").textContent,
               textWidth: frame.querySelector("text").getComputedTextLength()}}])""")
        return {label: box for label, box in found if box["width"]}

    def shares(self):
        boxes = self.boxes()
        return {label: round(100 * box["width"] / boxes["app"]["width"])
                for label, box in boxes.items()}

    def middle(self, label):
        box = self.boxes()[label]
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def shown(self, element_id):
        return self.browser.evaluate(f"""(element => element.checkVisibility() && element.innerText)
                                         (document.getElementById("{element_id}"))""")

    def search(self, text):
        self.browser.press("Escape")
        self.browser.press("/")
        self.browser.type(text)
        return set(self.boxes("#frames > .match")), self.shown("matched")

    def test_a_click_zooms_and_the_button_resets(self):
        whole = {"app": 100, "parse": 40, "parse_item": 10, "[u8; 4]": 20, HOSTILE: 40, LONG: 20}
        self.assertEqual((self.shares(), self.shown("reset")), (whole, False))
        self.browser.click(*self.middle("parse"))
        self.assertEqual(self.shares(), {"app": 100, "parse": 100, "parse_item": 25, "[u8; 4]": 50})
        self.browser.click(*self.browser.evaluate(
            """(box => [box.x + 9, box.y + 9])
               (document.getElementById("reset").getBoundingClientRect())"""))
        self.assertEqual(self.shares(), whole)

    def test_only_a_frame_that_is_pointed_at_loses_its_own_tooltip(self):
        count = "document.querySelectorAll('title').length"
        self.assertEqual(self.browser.evaluate(count), 6)
        self.browser.hover(*self.middle("parse"))
        self.assertEqual(self.browser.evaluate(count), 5)

    def test_a_narrow_frame_loses_its_template_arguments_before_its_name(self):
        label = '"my"map<' + "pair<int, int>, " * 4 + "int>::find"
        profile = Profile().intervals((label, 0, 20), ("rest", 20, 100))
        self.open(self.save(profile))
        self.assertIn("&lt;..&gt;::find</text>", (self.folder / "flame.svg").read_text())
        self.assertEqual(self.boxes()[label]["text"], '"my"map<..>::find')
        self.browser.click(*self.middle(label))
        self.assertEqual(self.boxes()[label]["text"], label)

    def test_search_marks_matches_and_counts_nested_ones_once(self):
        self.assertEqual(self.search("PARSE"),
                         ({"parse", "parse_item"}, "Matched 40.00% of the total"))
        self.assertEqual(self.search("[u8; 4]"), ({"[u8; 4]"}, "Matched 20.00% of the total"))
        self.assertEqual(self.search("item$|^日"),
                         ({"parse_item", LONG}, "Matched 30.00% of the total"))
        self.assertEqual(self.search("(("), (set(), "No match"))

    def test_the_tooltip_follows_the_mouse_and_shows_labels_as_text(self):
        self.browser.hover(*self.middle("parse"))
        self.assertEqual(self.shown("tooltip"),
                         "parse\nTotal 400 ns (40.00%)\nSelf 100 ns (10.00%)\n1 call")
        self.browser.hover(*self.middle(HOSTILE))
        self.assertEqual(self.shown("tooltip").split("\n")[0], HOSTILE)
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('img').length"), 0)
        self.browser.hover(300, 5)
        self.assertFalse(self.shown("tooltip"))

    def test_labels_are_cut_to_fit_and_grow_with_the_zoom(self):
        before = self.boxes()[LONG]
        self.assertRegex(before["text"], "^[日本語]+…$")
        self.assertLess(before["textWidth"], before["width"])
        self.browser.click(*self.middle(LONG))
        self.assertGreater(len(self.boxes()[LONG]["text"]), 2 * len(before["text"]))

    def test_a_search_leaves_the_root_and_the_programs_out(self):
        for name in "parser", "other":
            self.save(recorded(name).intervals(("parse_call", 0, 10), ("emit", 10, 40)),
                      f"run/{name}.mm_profdata")
        self.open("run")
        for query in "all", "parse":
            self.assertEqual(self.search(query), ({"parse_call"}, "Matched 25.00% of the total"))

    def test_a_narrow_match_is_drawn_wide_enough_to_see(self):
        self.open(self.save(Profile().intervals(("tiny", 0, 1), ("rest", 1, 10**6))))
        self.search("tiny")
        self.assertGreater(self.boxes()["tiny"]["width"], 2)

    def test_the_keyboard_reaches_the_frames_and_the_matches(self):
        self.press("Tab", "ArrowDown", "ArrowRight")
        self.assertRegex(self.tooltip(), "^parse\n")
        self.press("Enter")
        self.assertEqual((self.shares()["parse"], self.tooltip()), (100, None))
        self.search("item")
        self.press("Enter", "Enter")
        self.assertEqual(self.shares(), {"app": 100, "parse": 100, "parse_item": 100})

    def test_the_address_holds_the_zoom_and_the_search(self):
        whole = self.shares()
        self.browser.click(*self.middle("parse"))
        zoomed = self.shares()
        self.press(*"/item")
        link = self.address("item")
        self.browser.back()
        self.assertEqual((self.shares(), self.boxes("#frames > .match")), (zoomed, {}))
        self.browser.back()
        self.assertEqual(self.shares(), whole)
        self.browser.open(link)
        self.assertEqual((self.shares(), set(self.boxes("#frames > .match"))),
                         (zoomed, {"parse_item"}))

    def test_a_failure_and_a_choice_of_threads_are_stated(self):
        self.save(recorded().interval("main", 0, 9), "run/a.mm_profdata")
        self.save(b"3\n", "run/command-failed")
        self.open("-t", "1", "run")
        self.assertRegex(self.shown("subtitle"), r"only those that match 1\.\s+"
                         r"The recorded command exited with status 3\.")
        self.open(self.save(recorded(facts={"exit_status": "signal 9"}).interval("main", 0, 9)))
        self.assertIn("was killed by signal 9", self.shown("subtitle"))

    def test_nothing_in_the_header_overprints_in_a_narrow_window(self):
        self.narrow()
        self.open("--title", "A title that is too long for a narrow window", "test.mm_profdata")
        self.search("parse")
        boxes = self.each("#title, #controls, #subtitle, #frames > :first-child rect",
                          "element.getBoundingClientRect().toJSON()")
        boxes.sort(key=lambda box: box["top"])
        for upper, lower in zip(boxes, boxes[1:]):
            self.assertLessEqual(upper["bottom"], lower["top"])
            self.assertLessEqual(upper["right"], 400)
