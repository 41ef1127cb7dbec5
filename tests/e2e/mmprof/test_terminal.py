"""What a person at a terminal sees: width, colour, progress and help."""

import contextlib
import os
import pty
import re
import select
import subprocess
import termios
import tty

from analyzers.samples import ViewCase, compiler
from harness import MMPROF
from profiles import Profile

CLEAR_LINE = "\r\x1b[K"


class Terminal(ViewCase):
    def start(self, *arguments, columns=80, env=None, **options):
        """Runs mmprof on a terminal, and returns the process and the terminal's other end."""
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        tty.setraw(terminal)
        termios.tcsetwinsize(terminal, (24, columns))
        usual = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "NO_COLOR")}
        process = subprocess.Popen([MMPROF, *arguments], cwd=self.folder, stdout=terminal,
                                   env={**usual, "TERM": "xterm", **(env or {})},
                                   **{"stderr": terminal, **options})
        os.close(terminal)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process, screen

    def read(self, screen, until=None):
        shown = b""
        with contextlib.suppress(OSError):  # Linux's way to say that the other end is closed.
            while not (until and until in shown) and select.select([screen], [], [], 120)[0]:
                shown += os.read(screen, 65536)
        return shown.decode()

    def shown(self, *arguments, status=0, **options):
        process, screen = self.start(*arguments, **options)
        text = self.read(screen)
        self.assertEqual(process.wait(), status, text)
        return text.rpartition(CLEAR_LINE)[2]

    def test_tables_fit_and_say_what_they_left_out(self):
        profile = Profile().interval("in" * 99, 0, 9)
        self.save(profile.interval(profile.call("x" * 99, "y" * 99), 0, 10**7))
        for columns in 60, 80, 300:
            for verb in (("summarize",), ("summarize", "--by", "label,argument"), ("callgraph",),
                         ("callgraph", "-f", "blame")):
                text = self.shown(*verb, "test", columns=columns, env={"NO_COLOR": "1"})
                self.assertLessEqual(max(map(len, text.split("\n"))), columns, text)
        self.assertIn("to see Min, p90", self.shown("summarize", "test"))
        self.assertIn("in" * 99, self.shown("summarize", "test", columns=300))
        self.assertIn("p90  ", self.mmprof("summarize", "test", env={"COLUMNS": "20"}).stdout)

    def test_the_column_that_is_sorted_by_is_the_last_to_go(self):
        self.save(compiler())
        for key in "self", "mean", "p90", "max":
            text = self.shown("summarize", "--sort", key, "test", columns=12, env={"NO_COLOR": "1"})
            self.assertEqual(text.lower().split("\n")[0].split(), ["label", key])

    def test_a_long_name_loses_its_lists_before_its_middle_and_only_on_a_terminal(self):
        name = f"List<{'T, ' * 20}T>::merge({'int, ' * 20}int)"
        self.save(Profile().interval(name, 0, 9).interval("Set<int>::add(int)", 9, 10))
        text = self.shown("summarize", "test")
        self.assertIn("List<..>::merge(..) ", text)
        self.assertIn("Set<int>::add(int) ", text)
        self.save(Profile().interval(name, 0, 99), "after.mm_profdata")
        for verb in ["summarize"], ["callgraph", "-f", "blame", "--full-names"], ["diff", "after"]:
            self.assertIn(name, self.mmprof(*verb, "test").stdout)
        self.assertNotIn("…", self.mmprof("diff", "-f", "markdown", "after", "test").stdout)

    def test_colour_is_for_terminals_that_want_it(self):
        self.save(compiler())
        for verb in "summarize", "callgraph":
            coloured = self.shown(verb, "test", columns=200)
            self.assertIn("\x1b[1m", coloured)
            plain = re.sub("\x1b\\[[0-9]*m", "", coloured)
            self.assertEqual(self.mmprof(verb, "test").stdout, plain)
            for env in {"NO_COLOR": "1"}, {"TERM": "dumb"}:
                self.assertEqual(self.shown(verb, "test", columns=200, env=env), plain)

    def test_long_work_shows_progress_and_clears_it_before_the_output(self):
        process, screen = self.start("summarize", "-", stdin=subprocess.PIPE)
        self.assertIn("mmprof: reading, 0%", self.read(screen, until=b" s"))
        process.communicate(compiler().encode())
        progress, _, output = self.read(screen).rpartition(CLEAR_LINE)
        self.assertNotIn("\n", progress)
        self.assertRegex(output, r"(?s)\A\x1b\[1mLabel.*Total wall-time")

    def test_binary_output_is_kept_off_a_terminal(self):
        self.save(compiler())
        for options in ("pprof",), ("mm",), ("chrome", "--gzip"):
            self.assertIn("name a file with -o",
                          self.shown("export", "-f", *options, "test", status=1))

    def test_every_verb_has_an_example(self):
        verbs = re.findall(r"(?m)^  (\w+)  +[A-Z]", self.mmprof("--help").stdout)
        self.assertLessEqual({"summarize", "callgraph", "edit", "export"}, set(verbs))
        for verb in verbs:
            self.assertRegex(self.mmprof(verb, "--help").stdout, rf"(?s)Examples:\n.*mmprof {verb}")

    def test_a_mistyped_verb_gets_a_suggestion(self):
        for word, verb in (("summarise", "summarize"), ("summary", "summarize"), ("eidt", "edit"),
                           ("flame", "flamegraph"), ("CallGraph", "callgraph")):
            self.assert_refused(word, saying=f"did you mean '{verb}'", status=2)
        self.assert_refused("xylophone", saying="not a verb; see", status=2)
