"""Compilers and builds, as they are installed."""

import re
import shutil

from record.probes.probing import need
from record.sampler.sampling import SamplingCase, cost_of, sampled_share_of, work

MAKEFILE = """
SHELL = bash
all: small.o large.o middle.o
%.o: %.c
\t@TIMEFORMAT="$< %3U %3S"; time gcc -O2 -c $<
"""
WORDS = """
#include <map>
#include <string>
#include <vector>
std::map<std::string, std::vector<int>> words;
void add(const char *word, int line) { words[word].push_back(line); }
"""


class Builds(SamplingCase):
    def test_make_ranks_its_files_as_their_cpu_times_do(self):
        for name, count in (("small", 20), ("middle", 100), ("large", 300)):
            (self.folder / f"{name}.c").write_text("".join(
                f"int f{i}(int *a, int n) {{ int s = {i}; while (n--) s = s * {i} + a[n] / 3;"
                " return s; }\n" for i in range(count)))
        (self.folder / "Makefile").write_text(MAKEFILE)
        self.sample(need("make"), "-j2", env={"LC_ALL": "C"})
        timed = {name: float(user) + float(system)
                 for name, user, system in re.findall(r"(?m)^(\w+\.c) (\S+) (\S+)$", self.remarks)}
        sampled = {facts["source"]: sum(self.stacks(path=path).values()) / 1e9
                   for path, facts in zip(self.files(), self.facts()) if facts["program"] == "cc1"}
        self.assertEqual(sorted(sampled, key=sampled.get), sorted(timed, key=timed.get))
        self.assertAlmostEqual(sampled["large.c"] / timed["large.c"], 0.95, delta=0.1)
        self.assertRegex(self.mmprof("summarize", "--by", "process", "out").stdout.splitlines()[1],
                         r"^cc1 large\.c \(")

    def check_compiler(self, compiler, root):
        (self.folder / "words.cpp").write_text(WORDS)
        command = (need(compiler), "-O2", "-c", "words.cpp", "-o")
        self.run_command(*command, "plain.o")
        self.sample(*command, "sampled.o")
        self.assertEqual((self.folder / "sampled.o").read_bytes(),
                         (self.folder / "plain.o").read_bytes())
        stacks = self.stacks()
        self.assertGreater(sampled_share_of(stacks, root), 0.5)
        self.assertLess(cost_of(stacks, "[cut stack]"), 0.3 * cost_of(stacks, root))

    def test_gcc(self):
        self.check_compiler("g++", "toplev::main")

    def test_clang(self):
        self.check_compiler("clang++", "clang::ExecuteCompilerInvocation")

    def test_programs_have_their_own_whole_names(self):
        loader = re.search(r"/\S*/ld-linux\S*", self.run_command("ldd", work()).stdout)[0]
        long = shutil.copy(work(), self.folder / "a-name-that-the-kernel-cuts-short")
        for command, name in (((loader, "--inhibit-cache", work()), "work"),
                              ((long,), "a-name-that-the-kernel-cuts-short")):
            self.sample(*command, "burns", 50)
            self.assertEqual([facts["program"] for facts in self.facts()], [name])
            self.check_sampled("main", "burn")


class TimerBuilds(Builds):
    sampler = "timers"
