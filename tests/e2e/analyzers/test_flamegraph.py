"""The flame graph under a real mouse and keyboard."""

from browser import Browser
from profiles import Profile, ReaderCase

HOSTILE = "</script><img src=x onerror=alert(1)>"
LONG = "日本語" * 30


class Interaction(ReaderCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        profile = Profile().intervals(
            ("parse_item", 0, 50), ("parse_item", 50, 100), ("[u8; 4]", 100, 300),
            ("parse", 0, 400), (HOSTILE, 400, 800), (LONG, 800, 1000))
        self.mmprof("flamegraph", self.save(profile), "-o", "flame.svg")
        self.browser.open(self.folder / "flame.svg")

    def tearDown(self):
        self.assertNotIn("Runtime.exceptionThrown", self.browser.notices)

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
        self.mmprof("flamegraph", self.save(profile), "-o", "flame.svg")
        self.assertIn("&lt;..&gt;::find</text>", (self.folder / "flame.svg").read_text())
        self.browser.open(self.folder / "flame.svg")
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
