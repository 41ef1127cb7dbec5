"""The flame graph that is coloured by change."""

from xml.etree import ElementTree

from analyzers.compare.runs import HOSTILE, WALL_TIME, CompareCase, process

SVG = "{http://www.w3.org/2000/svg}"


class FlameDiff(CompareCase):
    def draw(self, before, after):
        """By label: how much more red than blue a frame is, its width, and its tooltip."""
        done = self.mmprof("flamegraph", "--diff", self.record(before), self.record(after))
        self.page = ElementTree.fromstring(done.stdout)
        frames = {}
        for frame in self.page.find(f"{SVG}svg"):
            label, tooltip = frame.find(f"{SVG}title").text.split("\n", 1)
            red, _, blue = bytes.fromhex(frame.find(f"{SVG}rect").get("fill")[1:])
            frames[label] = (red - blue, int(frame.get("data-total")), tooltip)
        return frames

    def line(self, name):
        return "".join(self.page.find(f"{SVG}text[@id='{name}']").itertext())

    def test_growth_is_red_a_fall_is_blue_and_widths_are_the_later_runs(self):
        frames = self.draw({"much": 100, "bit": 100, "same": 100, "less": 300},
                           {"much": 500, "bit": 150, "same": 100, "less": 100, "new": 80})
        self.assertEqual(sorted(frames.keys() - {"app"}, key=frames.get),
                         ["less", "same", "bit", "new", "much"])
        self.assertEqual(frames["same"][0], frames["app"][0])
        self.assertEqual(frames["much"][1], 500)
        self.assertIn("Self: 100 to 500 instructions, +400 (+400.00%)", frames["much"][2])
        self.assertIn("New in this run", frames["new"][2])
        self.assertIn("600 to 930 instructions", self.line("subtitle"))

    def test_a_stack_that_is_gone_shows_as_a_fall_in_its_caller(self):
        frames = self.draw(process({}).intervals(("c", 0, 30), ("b", 0, 70), ("a", 0, 100)),
                           {"a": 30})
        self.assertLess(frames["a"][0], -100)
        self.assertIn("Gone from under it: 70 instructions", frames["a"][2])
        self.assertIn("cost 70 instructions are gone", self.line("legend"))

    def test_a_renamed_program_keeps_its_stacks(self):
        frames = self.draw(process({HOSTILE: 5}, "old"), process({HOSTILE: 5}, "young"))
        self.assertEqual(["unchanged" in tooltip for _, _, tooltip in frames.values()], [True] * 2)

    def test_loss_in_the_earlier_run_is_shown(self):
        self.draw(process({"a": 5}, lost=2), {"a": 5})
        self.assertIn("In the earlier run: The recorder lost 2 events.", self.line("subtitle"))

    def test_other_units_and_overwriting_the_earlier_run_are_refused(self):
        earlier = self.save(process({"a": 5}, counter=WALL_TIME))
        words = ("flamegraph", "--diff", earlier, self.record({"a": 5}))
        self.assert_refused(*words, saying="wall-time.*exact", status=4)
        self.assert_refused(*words, "-o", earlier, saying="one of the inputs")
