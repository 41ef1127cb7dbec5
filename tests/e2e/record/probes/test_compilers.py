"""Real compilers, as they are installed."""

from record.probes.probing import ProbeCase, need
from recording import without_sanitizers

SOURCE = """
#include <map>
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

    def check_names_below(self, stacks, root):
        below = {name for stack in stacks if root in stack for name in stack[stack.index(root):]}
        self.assertGreaterEqual(len(below), 100)
        self.assertIn(root, self.mmprof("flamegraph", "out").stdout)

    def test_gcc_with_mmrec_s_choice(self):
        self.check_names_below(self.compile("g++", "--save-functions", "set"), "toplev::main")

    def test_clang_with_mmrec_s_choice(self):
        self.check_names_below(self.compile("clang++", "--save-functions", "set"),
                               "clang::ExecuteCompilerInvocation")

    def test_gcc_s_passes_by_name(self):
        stacks = self.compile("g++", "--label", "execute_one_pass=arg1->16:string")
        self.assertLessEqual({"ssa", "inline", "expand", "ira", "final"},
                             {stack[-1] for stack in stacks})
