"""Every function's and line's count, with no options, and the stacks that lead to them."""

import gzip
import re
import shutil
import signal
import struct
from collections import Counter
from pathlib import Path

from harness import SOURCE
from record.exact.counting import CALLS, GUESTS, PLAIN, SCOPED, ExactCase, wait_until
from recording import without_sanitizers

TREE = GUESTS / "tree"


def expect_tree(depth, times=1):
    """The calls, self and total costs of tree.c's functions."""
    leaves, inner = 2 ** depth, 2 ** depth - 1
    total = 11 * inner + 204 * leaves

    def below(level):
        return 1 + 11 * (2 ** level - 1) + 204 * 2 ** level

    # The outermost calls of left are those after a row of calls of right.
    side = sum(below(level) for level in range(depth))
    figures = {"walk": (inner + leaves, 9 * inner + 3 * leaves, total),
               "left": (inner, inner, side), "right": (inner, inner, side),
               "leaf": (leaves, 201 * leaves, 201 * leaves)}
    return {name: tuple(times * figure for figure in row) for name, row in figures.items()}


class Functions(ExactCase):
    def tree(self):
        return {name: row for name, row in self.functions().items() if name in expect_tree(1)}

    def stacks(self, *options):
        folded = self.mmprof("export", "--format", "folded", *options, "out").stdout
        return Counter({stack: int(cost) for stack, _, cost in
                        (line.rpartition(" ") for line in folded.splitlines())})

    def test_calls_self_and_total(self):
        self.count(TREE, "tree", 4)
        self.assertEqual(self.tree(), expect_tree(4))
        path = ";walk;left;walk;right;walk;right;walk;left;walk;leaf"
        self.assertEqual([cost for stack, cost in self.stacks().items() if stack.endswith(path)],
                         [201])

    def test_past_the_bound_stacks_merge_and_figures_stay_exact(self):
        self.count(TREE, "tree", 20)
        stacks = self.stacks()
        self.assertEqual(self.tree(), expect_tree(20))
        self.assertEqual(sum(stacks.values()), self.summary("out")["total"])
        self.assertTrue(any(stack.endswith(";[merged stacks]") for stack in stacks))
        self.assertLess(sum(path.stat().st_size for path in self.files()), 1 << 20)

    def test_without_stacks_the_figures_are_the_same(self):
        self.count(TREE, "tree", 6, options=("--no-stacks",))
        self.assertEqual((self.tree(), list(self.stacks())),
                         (expect_tree(6), ["tree;_start;[merged stacks]"]))

    def test_threads_beyond_those_with_ledgers_of_their_own(self):
        self.count(TREE, "threads", 150)
        self.assertEqual(self.tree(), expect_tree(3, times=300))

    def test_lines_and_inlined_functions(self):
        self.count(TREE, "lines", 1000)
        source = (Path(__file__).parent / "tree.c").read_text().splitlines()
        line, = (number for number, text in enumerate(source, 1) if "the inlined line" in text)
        self.assertEqual([row[1] for name, row in self.functions("--by", "line").items()
                          if name.endswith(f"tree.c:{line}")], [3000])
        self.assertEqual(self.functions()["inlined"], (0, 3000, 3000))

    def test_a_coroutine_gets_its_stack_back(self):
        self.count(CALLS, "coroutine")
        self.assertEqual({stack: cost for stack, cost in self.stacks().items()
                          if "f_leaf" in stack}, {"calls;[cut stack];f_task;f_leaf": 21})
        self.assertFalse([stack for stack in self.stacks() if re.search("cut stack.*;exit", stack)])

    def test_a_coroutine_that_a_jump_starts_has_a_stack_of_its_own(self):
        self.count(TREE, "coroutines")
        self.assertEqual({re.sub(".*;(?=.cut|start_tasks)", "", stack): cost
                          for stack, cost in self.stacks().items() if stack.endswith(";leaf")},
                         {"[cut stack];task;leaf": 2010, "start_tasks;walk;leaf": 201})

    def test_a_forked_child_has_the_stack_that_it_was_forked_with(self):
        self.count(PLAIN, "fork_work", 1000, 5000)
        spins = [(cost, stack) for stack, cost in self.stacks().items() if stack.endswith(";spin")]
        self.assertEqual(len(spins), 1)
        self.assertEqual(spins[0][0], 12000)

    @without_sanitizers
    def test_work_after_the_last_scope_is_in_the_total(self):
        self.count(SCOPED, "loops", 10)
        self.assertEqual(self.summary("out")["total"],
                         sum(row[1] for row in self.functions("--functions").values()))

    @without_sanitizers
    def test_libmmrec_costs_nothing(self):
        self.count(SCOPED, "loops", 10)
        self.assertEqual([name for name in self.functions("--functions") if "mmrec_" in name and
                          not name.endswith("_")], [])

    def test_a_crash_or_a_kill_keeps_the_counts(self):
        for how, number in ("crash", signal.SIGILL), ("kill", signal.SIGKILL):
            with self.subTest(how):
                self.count(TREE, "stop", how, status=-number)
                self.assertEqual((self.tree(), self.summary("out")["incomplete"]),
                                 (expect_tree(2), True))
                self.assertEqual(self.functions()["main"][0], 1)

    def test_threads_that_run_until_their_process_ends_have_every_instruction(self):
        for how, status in ("exit", 0), ("exec", 0), ("signal", -signal.SIGTERM):
            with self.subTest(how):
                self.count(TREE, "abandon", how, status=status)
                counters = struct.unpack("3q", (self.folder / "counters").read_bytes())
                # After 30 additions, a thread may have stopped before its jump or after it.
                self.assertIn(self.functions()["count_up"][1],
                              range(sum(count + (count - 1) // 30 for count in counters),
                                    sum(count + count // 30 for count in counters) + 1))

    def test_a_thread_that_cannot_be_stopped_makes_the_profile_incomplete(self):
        recording = self.count_one(TREE, "abandon", "deaf")
        self.assertIn("did not take signal 33", recording.facts["incomplete"])

    def test_the_counts_outlast_mmrec(self):
        process = self.start_counting(TREE, "stop", "wait")
        wait_until(lambda: list(self.folder.glob("out/so-far-*.mm_profdata")))
        process.kill()
        process.communicate()
        self.assertEqual((self.tree(), self.summary("out")["incomplete"]), (expect_tree(2), True))

    def test_no_checkpoint_is_left_after_the_run(self):
        process = self.start_counting(TREE, "stop", "wait")
        wait_until(lambda: list(self.folder.glob("out/so-far-*.mm_profdata")))
        process.communicate()
        self.assertEqual((self.tree(), self.summary("out")["incomplete"]), (expect_tree(2), False))

    def test_callgrind_finds_the_same_in_a_real_program(self):
        if not shutil.which("valgrind") or not shutil.which("gcc"):
            self.skipTest("valgrind or gcc is not installed")
        self.run_command("gcc", "-O2", "-DMMREC_DISABLE", f"-I{SOURCE}/recorder", "-Wl,-z,now",
                         "-o", "compress", SOURCE / "docs/examples/compress.c", "-pthread",
                         "-l:libz.a")
        self.run_command("valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=theirs",
                         "--compress-strings=no", "--compress-pos=no", "--separate-recs=1",
                         "./compress")
        theirs, is_call, module, name = Counter(), False, "", ""
        for line in (self.folder / "theirs").read_text().splitlines():
            module = line if line.startswith("ob=") else module
            name = line[3:] if line.startswith("fn=") else name
            if line[:1].isdigit() and not is_call and module.endswith("/compress"):
                theirs[name.split(".")[0]] += int(line.split()[1])
            is_call = line.startswith("calls=")
        self.count("./compress")
        ours = Counter()
        for name, row in self.functions("--no-inline").items():
            ours[name.split(".")[0]] += row[1]
        large = {name: cost for name, cost in theirs.items() if cost > 1000}
        self.assertEqual({name: ours[name] for name in large}, large)
        self.assertGreater(sum(large.values()), 10 ** 6)

    def test_a_recording_of_the_first_release_opens(self):
        fixture = SOURCE / "tests/e2e/fixtures/exact-1.mm_profdata.gz"
        (self.folder / "old.mm_profdata").write_bytes(gzip.decompress(fixture.read_bytes()))
        self.assertEqual(self.costs("old.mm_profdata"),
                         {"(total)": 10, "f_ping": (3, 3), "f_pong": (3, 7)})
