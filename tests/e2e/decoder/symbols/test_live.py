"""Real recordings of real programs, with `perf script` as the judge."""

import bisect
import re
from collections import Counter

from decoder.perf.live import record
from decoder.symbols.naming import PROGRAMS, NamingCase

PERIOD = 500000
PLUGIN = """
static void %s(void) { for (volatile int i = 0; i < 500000; i++) {} }
void work(void) { %s(); }
"""
OURS = {"main", "repeat", "work", "first", "second", "sort", "compare", "tell_time"}


class Live(NamingCase):
    def setUp(self):
        super().setUp()
        del self.env["PERF_BUILDID_DIR"]
        self.env["DEBUGINFOD_URLS"] = ""

    def record(self, *command, options=()):
        options = ["-e", "cpu-clock:u", "-c", str(PERIOD), *options]
        return record(self, options, *command, env=self.env).stdout.splitlines()

    def script(self, *options):
        return self.run_command("perf", "script", *options, env=self.env).stdout

    def counts(self):
        stacks, _ = self.folded("perf.data", "--no-inline")
        return Counter({stack: weight // PERIOD for stack, weight in stacks.items()})

    def leaves(self, *names):
        return {name: sum(count for stack, count in self.counts().items() if stack[-1] == name)
                for name in names}

    def build_host(self):
        self.run_command("cc", "-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls",
                         PROGRAMS / "host.c", "-o", "host", "-ldl")
        for name in "first", "second":
            self.build(f"{name}.so", PLUGIN % (name, name), "-shared", "-Wl,--eh-frame-hdr")

    def test_libraries_at_one_address_the_vdso_and_a_rebuild(self):
        self.build_host()
        places = self.record("./host", "./first.so", "./second.so")
        self.assertEqual(places[0], places[1])
        lines = [line.split() for line in self.script("-F", "ip,sym,dso").splitlines()]
        expected = Counter(name for _, name, *module in lines
                           if name in OURS or module == ["([vdso])"] and name != "[unknown]")
        self.assertGreater(min(expected[name] for name in ("first", "second", "compare")), 5)
        self.assertEqual(self.leaves(*expected), expected)

        self.library("first.so", wrong=4096)
        self.assertEqual(self.leaves("first", "wrong"), {"first": expected["first"], "wrong": 0})
        self.env["HOME"] = str(self.folder / "empty")
        self.assertEqual(self.leaves("first", "wrong"), {"first": 0, "wrong": 0})
        self.assertEqual(self.folded("perf.data")[1].count("first.so has changed"), 1)

    def test_stack_copies_unwind_as_they_do_for_perf(self):
        self.build_host()
        # Copies this small all fit in perf's buffer, so none is lost on a busy machine.
        self.record("./host", "./first.so", "./second.so", options=["--call-graph", "dwarf,2048"])
        expected, found = Counter(), Counter()
        for sample in self.script("-F", "ip,sym", "--no-inline").split("\n\n"):
            names = [line.split()[1] for line in sample.splitlines() if line.strip()]
            if names and names[0] in ("first", "second", "compare") and "main" in names:
                expected[tuple(name if name in OURS else "" for name in reversed(names))] += 1
        if not expected:
            self.skipTest("this perf cannot unwind")
        for stack, count in self.counts().items():
            if stack[-1] in ("first", "second", "compare") and "main" in stack:
                found[tuple(name if name in OURS else "" for name in stack
                            if name != "[cut stack]")] += count
        self.assertEqual(found, expected)
        self.assertEqual({stack[-1] for stack in found}, {"first", "second", "compare"})

    def test_a_jit_compilers_dump_and_map_name_its_code(self):
        self.run_command("cc", "-O1", PROGRAMS / "compiler.c", "-o", "compiler")
        for arguments in [], ["map"]:
            path, *lines = self.record("./compiler", *arguments, options=["-k", "mono"])
            self.addCleanup((self.folder / path).unlink)
            starts, names = zip(*map(str.split, lines))
            times = re.findall(r"(\d+)\.(\d+):.*\(/tmp/perf-",
                               self.script("-F", "time,ip,dso", "--ns"))
            expected = Counter(names[bisect.bisect(list(map(int, starts)), int("".join(time))) - 1]
                               for time in times)
            self.assertGreater(min(expected["first"], expected["second"]), 5)
            self.assertEqual(self.leaves("first", "second", "[jit]"), {**expected, "[jit]": 0})
