"""What the tests of pages share: a page's data, mmprof view, and a page in each browser."""

import atexit
import functools
import json
import os
import re
import subprocess
import sys

from browser import Chromium, Firefox
from harness import MMPROF
from profiles import ReaderCase

HOSTILE = "</script><!--<img src=http://localhost/x onerror=alert(1)>{{data}}"


class Payload(dict):
    """The JSON of a page, or of an answer of mmprof view."""

    def __init__(self, text):
        found = re.search(r'type="application/json">(.*?)</script>', text, re.S)
        super().__init__(json.loads(found[1] if found else text))
        self.labels = [entry if isinstance(entry, str) else entry[0] for entry in self["labels"]]

    @property
    def costs(self):
        return self["costs"][-1]

    @property
    def timeline(self):
        return self["timeline"] if "timeline" in self else self["runs"][-1]["timeline"]

    def rows(self, run=-1):
        return {self.labels[row["label"]]: (row["count"], row["self"], row["total"])
                for row in self["costs"][run]["rows"]}

    def frames_total(self):
        return sum(self.costs["frames"][2::3]) + sum(self.costs["rests"][2::3])

    def marks(self, lane, row):
        """Each is (label, start, end, count, cost, flags). Rows 0 to 2 are samples, waits and
        instants, and then come the intervals by depth."""
        numbers, start, marks = lane["rows"][row]["marks"], 0, []
        for at in range(0, len(numbers), 6):
            step, length, count, cost, flags, name = numbers[at:at + 6]
            start += step
            label = self.labels[self["stacks"][2 * name - 1] if row < 2 else name]
            marks.append((label, start, start + length, count, cost, flags))
        return marks


class ViewCase(ReaderCase):
    def serve(self, *arguments, env=None, **options):
        """Starts mmprof view, and returns its address. It must end well when it is told to."""
        server = subprocess.Popen(
            [MMPROF, "view", *arguments], cwd=self.folder, stdout=subprocess.PIPE, text=True,
            stderr=subprocess.PIPE, env={**os.environ, "G_SLICE": "always-malloc", **(env or {})},
            **options)

        def stop():
            server.terminate()
            self.assertEqual(server.wait(), 0, server.communicate()[1])

        self.addCleanup(stop)
        self.server = server
        return server.stdout.readline().strip()


@functools.cache
def shared(kind):
    browser = kind()
    atexit.register(browser.close)
    return browser


class BrowserCase(ViewCase):
    kind = Chromium

    @classmethod
    def setUpClass(cls):
        cls.browser = shared(cls.kind)

    def tearDown(self):
        self.assertEqual(self.browser.troubles(), [])
        self.browser.hover(1, 1)

    def settle(self):
        self.browser.wait_for("!document.querySelector('[aria-busy=true]')")

    def each(self, selector, expression="element.innerText"):
        self.settle()
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(element => {expression})")

    def texts(self, selector):
        return self.each(selector, "element.textContent")

    def box(self, selector, text=None):
        """Scrolls to an element, and returns its left, top, width and height."""
        self.settle()
        index = 0 if text is None else self.texts(selector).index(text)
        return self.browser.evaluate(f"""(element => {{
            element.scrollIntoView({{block: "nearest"}});
            const box = element.getBoundingClientRect();
            return [box.x, box.y, box.width, box.height];
        }})(document.querySelectorAll({json.dumps(selector)})[{index}])""")

    def middle(self, selector, text=None):
        x, y, width, height = self.box(selector, text)
        return x + width / 2, y + height / 2

    def click(self, selector, text=None):
        self.browser.click(*self.middle(selector, text))

    def press(self, *keys):
        for key in keys:
            self.browser.press(key)

    def tooltip(self):
        return self.each("#tooltip", """element.hidden ? null
            : [...element.childNodes].map(part => part.textContent).join("\\n")""")[0]

    def address(self, containing):
        """The page may put off writing its address for a moment."""
        self.browser.wait_for(f"location.hash.includes({json.dumps(containing)})")
        return self.browser.evaluate("location.href")

    def narrow(self, scheme="light"):
        if self.kind is not Chromium:
            self.skipTest("Firefox has no window as narrow as 400 px")
        self.addCleanup(self.browser.emulate)
        self.browser.emulate(400, 700, scheme)


class PageCase(BrowserCase):
    is_served = False

    def open(self, *profiles, options=()):
        self.show(*options,
                  *(self.save(each, f"{n}.mm_profdata").name for n, each in enumerate(profiles)))

    def show(self, *arguments):
        if self.is_served:
            self.place = self.serve("--no-open",
                                    *(each for each in arguments if each != "--source"))
        else:
            self.mmprof("report", "-o", "report.html", *arguments)
            self.place = (self.folder / "report.html").as_uri()
        self.browser.open(self.place)

    def tearDown(self):
        self.settle()
        self.assertEqual([address for address in self.browser.requests()
                          if not (self.is_served and address.startswith(self.place))], [])
        super().tearDown()

    def rows(self):
        return self.each("#table tbody tr", "[...element.cells].map(cell => cell.textContent)")

    def labels(self):
        return self.each("#table tbody .name", "element.title")

    def selected(self):
        return self.each("#details h2", "element.title")[0]

    def figures(self, selector):
        return dict(zip(self.texts(selector + " dt"), self.texts(selector + " dd")))

    def calls(self, side):
        return self.each(f"#{side} .call", "[...element.children].map(part => part.textContent)")

    def frames(self, selector=".frame"):
        return self.each(selector, "[element.textContent, parseFloat(element.style.width)]")


def also_in_firefox(case):
    return vary(case, "InFirefox", kind=Firefox)


def also_served(case):
    """In both browsers, from a file and from mmprof view."""
    vary(case, "Served", is_served=True)
    vary(case, "ServedInFirefox", is_served=True, kind=Firefox)
    return also_in_firefox(case)


def vary(case, suffix, **members):
    variant = type(case.__name__ + suffix, (case,), {"__module__": case.__module__, **members})
    setattr(sys.modules[case.__module__], variant.__name__, variant)
    return case
