"""The report of a sampled run, and of a command that failed, in a browser."""

from analyzers.export.recordings import CYCLES, sampled_run
from analyzers.report.pages import PageCase
from profiles import small_profile


class Page(PageCase):
    def test_samples_are_never_shown_as_calls(self):
        self.show(sampled_run(self.folder))
        self.assertEqual(self.each("#table th button", "element.textContent"),
                         ["Label", "Self", "Self %", "Total", "Total %", "Self samples"])
        self.assertEqual(self.rows()[0], ["hot", "6.00 ms", "54.55%", "7.00 ms", "63.64%", "6"])
        self.assertEqual(self.figures("#details"), {
            "Self · 54.55%": "6.00 ms", "Total · 63.64%": "7.00 ms", "Self samples": "6",
            "Total samples": "7"})
        self.assertEqual(self.calls("callers"), [["main", "7", "7.00 ms"]])
        self.click("#callers .call")
        self.assertEqual(self.calls("callers"), [["(top level)", "10", "10.00 ms"]])
        self.browser.hover(*self.middle(".frame", "hot"))
        self.assertIn("7 samples", self.each("#tooltip")[0])

    def test_samples_of_cycles_lie_on_an_axis_of_time(self):
        self.show(sampled_run(self.folder, **CYCLES))
        totals = self.figures("#totals")
        self.assertEqual([totals[key] for key in ("Total", "Elapsed", "Samples")],
                         ["11,000,000", "52.00 ms", "11"])
        self.assertEqual(self.texts("#ticks span")[-1], "50 ms")

    def test_two_sampled_runs_are_weighed_alike(self):
        self.show("--samples", sampled_run(self.folder), "perf.data")
        self.assertEqual(self.figures("#totals"),
                         {"Before": "11", "After": "11", "Change": "0", "Relative": "0",
                          "Margin before": "±29.5 points", "Margin after": "±29.5 points"})

    def test_a_failed_command_is_the_first_thing_said(self):
        self.save(small_profile(), "good/a.mm_profdata")
        self.save(small_profile(), "bad/a.mm_profdata")
        self.save(b"3\n", "bad/command-failed")
        failure = "The recorded command exited with status 3."
        for inputs, said in ((["bad"], [failure]), (["good", "bad"], ["After: " + failure]),
                             (["bad", "good"], ["Before: " + failure]), (["good"], [])):
            self.show(*inputs)
            self.assertEqual(self.each(".alert b"), said)
