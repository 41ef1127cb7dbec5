"""Builds small programs from text, for the gate to count."""

import json
import re
import shutil

from analyzers.compare.runs import CompareCase
from harness import SANITIZE

COMPILERS = {"c": ["cc", "-O2", "-g"], "cpp": ["c++", "-O2", "-g"],
             "rs": ["rustc", "-O", "-g", "-Awarnings"]}

# About 6,000,000 instructions. The comments mark where tests add a line.
HASH = r"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// TOP
volatile unsigned sink;
static inline unsigned mix(unsigned h, int n)
{
    h ^= sink;
    // MIX
    return h * 16777619u;
}
__attribute__((noipa)) unsigned hash(int n)
{
    unsigned h = 1;
    for (int i = 0; i < 100; i++)
        h = h * 31 + sink;
    return mix(h, n);
}
__attribute__((noipa)) void rare(void)
{
    sink = hash(0);
    // RARE
}
int main(int argc, char **argv)
{
    for (int i = 0; i < 8000; i++)
        sink = hash(i);
    rare();
    // MAIN
    return 0;
}
"""
THOUSANDTH = "sink = n;"  # in MIX


def line_of(text, part):
    return text[:text.index(part)].count("\n") + 1


class BuildCase(CompareCase):
    def setUp(self):
        super().setUp()
        if SANITIZE != "none":
            self.skipTest("the exact counter cannot run a sanitized program")
        obstacle = re.search(r"(?m)^exact +no: (.*)", self.mmrec("--list-counters").stdout)
        if obstacle:
            self.skipTest(obstacle[1])

    def build(self, text=HASH, language="c", flags=(), **lines):
        """Makes ./app, and returns its source. Each keyword's line replaces that comment."""
        if not shutil.which(COMPILERS[language][0]):
            self.skipTest(f"needs {COMPILERS[language][0]}")
        for mark, line in lines.items():
            text = text.replace(f"// {mark}", line)
        (self.folder / f"app.{language}").write_text(text)
        self.run_command(*COMPILERS[language], f"app.{language}", "-o", "app", *flags)
        return text

    def count_app(self, *options, name="run", command=("./app",), **settings):
        self.mmrec("--counter", "exact", "-o", self.folder / name, *options, "--", *command,
                   **settings)
        return name

    def blame(self, *arguments):
        return self.verdict(*arguments, status=3)["benchmarks"][0]["blame"]

    def json_of(self, verb, *arguments):
        return json.loads(self.mmprof(verb, "--format", "json", *arguments).stdout)
