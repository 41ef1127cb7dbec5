"""Real compilers, as they are installed."""

from record.probes.probing import ProbeCase, need
from recording import without_sanitizers

SOURCE = """
#include <map>
#include <random>
#include <regex>
#include <string>
int count(std::map<std::string, int> &words, const char *word) { return ++words[word]; }
"""


@without_sanitizers
class Compilers(ProbeCase):
    def compile(self, compiler, *options):
        """Checks that the object file is the same, and returns the recorded stacks."""
        (self.folder / "words.cpp").write_text(SOURCE)
        command = (need(compiler), "-O2", "-c", "words.cpp", "-o")
        self.run_command(*command, "plain.o")
        for profile in self.probe(*options, "--", *command, "probed.o"):
            self.assertEqual(profile.facts["lost"], 0)
        self.assertEqual((self.folder / "probed.o").read_bytes(),
                         (self.folder / "plain.o").read_bytes())
        folded = self.mmprof("export", "--format", "folded", "out").stdout
        return [line.rsplit(" ", 1)[0].split(";") for line in folded.splitlines()]

    def check_phases(self, compiler, root):
        stacks = self.compile(compiler)
        below = {name for stack in stacks if root in stack for name in stack[stack.index(root):]}
        self.assertGreaterEqual(len(below), 100)
        self.assertIn(root, self.mmprof("summarize", "--intervals", "-n", "1000", "out").stdout)

    def test_gcc_has_samples_and_phases(self):
        self.check_phases("g++", "toplev::main")

    def test_clang_has_them_in_its_libraries(self):
        self.check_phases("clang++", "clang::ExecuteCompilerInvocation")

    def test_gcc_s_passes_by_name(self):
        stacks = self.compile("g++", "--label", "execute_one_pass=arg1->16:string")
        self.assertLessEqual({"ssa", "inline", "expand", "ira", "final"},
                             {stack[-1] for stack in stacks})
