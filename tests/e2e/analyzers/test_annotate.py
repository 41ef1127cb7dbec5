"""mmprof annotate, on profiles whose every sample is known and on real sources and binaries."""

import csv
import json
import os
import re
import shutil
import time

from decoder.perf.live import record
from profiles import ReaderCase, sampled, small_profile

MS = 1_000_000
SOURCE_TEXT = """\
static int square(int x) {
\treturn x * x;
}
int sum(int n) {
    int total = 0;
    while (n--)
        total += square(n);
    return total + sum(0);
}
int main(void) { return sum(9); }
"""
# The first instruction of each is at `hot`, and the third is the call.
ASSEMBLY = {
    "x86_64": ("imul %edi,%edi", "add %edi,%eax", "call hot", "ret"),
    "aarch64": ("mul w1, w1, w1", "add w0, w0, w1", "bl hot", "ret"),
}
OFFSETS = {"x86_64": (0, 3, 5, 10), "aarch64": (0, 4, 8, 12)}


def after_the_next_tick():
    """A time that is after all that was written so far, and before all that will be. Files are
    dated by the kernel's tick, which lags by 10 ms at most."""
    moment = time.time_ns()
    time.sleep(0.05)
    return moment


class AnnotateCase(ReaderCase):
    def annotation(self, *arguments):
        return json.loads(self.mmprof("annotate", "-f", "json", *arguments).stdout)

    def build(self, *command, text, language, build_id):
        """Links the file "app"."""
        if not shutil.which(command[0]):
            self.skipTest(f"{command[0]} is not installed")
        self.run_command(*command, "-x", language, "-", "-o", "app", "-shared", "-nostdlib",
                         f"-Wl,--build-id={'0x' + build_id if build_id else 'none'}", input=text)
        return str(self.folder / "app")


class Lines(AnnotateCase):
    def setUp(self):
        super().setUp()
        self.source = self.folder / "sum.c"
        self.source.write_text(SOURCE_TEXT)

    def record(self, **module):
        profile = sampled(start_time=after_the_next_tick())

        def at(*frames):
            first_lines = {"square": 1, "sum": 4, "main": 10}
            return profile.location(*((name, str(self.source), line, first_lines[name])
                                      for name, line in frames), **module)

        main, recursion = at(("main", 10)), at(("sum", 8))
        profile.samples([main, at(("square", 2), ("sum", 7))], 6)
        profile.samples([main, at(("sum", 6))], 2)
        profile.samples([main, recursion, recursion, at(("sum", 6))], 1)
        profile.sample([main, "[kernel]"], MS, count=0)
        profile.wait([main, recursion, "[wait read]"], 30 * MS)
        self.save(profile, "mmrec.data/1.mm_profdata")

    def costs(self, *arguments):
        return {(row["inlined"], row["line"]): (row["self"] // MS, row["total"] // MS)
                for row in self.annotation(*arguments)["lines"] if row["total"]}

    def assert_no_text(self, because):
        rows = self.annotation("sum")["lines"]
        self.assertEqual([(row["line"], row["total"] // MS, row["text"]) for row in rows],
                         [(6, 3, None), (7, 6, None), (8, 1, None), (2, 6, None)])
        for row in rows:
            self.assertIn(because, row["problem"])
        self.assertIn(because, self.mmprof("annotate", "sum").stdout)

    def test_the_listing_has_each_line_beside_its_costs(self):
        self.record()
        self.assertEqual(self.mmprof("annotate", "sum").stdout.split("Total cpu-time")[0], f"""\
sum
Self 3.00 ms (30.00%), with inlined code 9.00 ms (90.00%), total 9.00 ms (90.00%), 9 samples

{self.source}
   Self  Self %    Total  Total %  Line
                                      4  int sum(int n) {{
                                      5      int total = 0;
3.00 ms   30.00  3.00 ms    30.00     6      while (n--)
                 6.00 ms    60.00     7          total += square(n);
                 1.00 ms    10.00     8      return total + sum(0);
                                      9  }}
                                     10  int main(void) {{ return sum(9); }}

{self.source}, inlined: square
   Self  Self %    Total  Total %  Line
                                      1  static int square(int x) {{
6.00 ms   60.00  6.00 ms    60.00     2          return x * x;
                                      3  }}
                                      4  int sum(int n) {{
                                      5      int total = 0;

""")

    def test_lines_cost_what_the_summary_says(self):
        self.record()
        for options in [], ["--wall"], ["--no-inline"], ["--samples"]:
            with self.subTest(options):
                lines = {f"{row['file']}:{row['line']}": (row["self"], row["total"])
                         for row in self.annotation("*", *options)["lines"] if row["total"]}
                items = self.summary("--by", "line", *options)["items"]
                self.assertEqual(lines, {item["label"]: (item["self"], item["total"])
                                         for item in items if item["label"][0] != "["})

    def test_an_inlined_function_can_be_named_or_hidden(self):
        self.record()
        self.assertEqual(self.costs("square"), {(None, 2): (6, 6)})
        self.assertEqual(self.costs("sum", "--no-inline"),
                         {(None, 6): (3, 3), (None, 7): (6, 6), (None, 8): (0, 1)})
        self.assert_refused("annotate", "square", "--no-inline", saying="no sampled function")

    def test_a_wait_and_the_kernel_are_in_the_total_of_the_calling_line(self):
        self.record()
        self.assertEqual(self.costs("sum", "--wall")[None, 8], (0, 31))
        self.assertEqual(self.costs("main"), {(None, 10): (0, 10)})

    def test_top_and_context_limit_the_rows(self):
        self.record()
        answer = self.annotation("*", "--top", "1", "--context", "0")
        self.assertEqual([row["line"] for row in answer["lines"]], [4, 6, 7, 8, 1, 2])
        self.assertEqual(answer["omitted_functions"], 2)

    def test_a_source_that_changed_since_the_recording_has_costs_and_no_text(self):
        self.record()
        self.source.write_text("// new\n" + SOURCE_TEXT)
        self.assert_no_text("changed since the recording")
        self.assertIn("int total", self.mmprof("annotate", "sum", "--trust-sources").stdout)

    def test_an_older_file_that_took_the_sources_place_is_not_shown(self):
        other = self.folder / "other.c"
        other.write_text("// old\n" + SOURCE_TEXT)
        os.utime(other, (1, 1))
        self.record()
        other.rename(self.source)
        self.assert_no_text("changed since the recording")

    def test_a_source_that_changed_between_the_build_and_the_recording_is_not_shown(self):
        module = self.build("cc", text=SOURCE_TEXT, language="c", build_id="abcd0123")
        self.record(module=module, build_id="abcd0123")
        self.assertIn("int total", self.mmprof("annotate", "sum").stdout)
        self.source.write_text("// new\n" + SOURCE_TEXT)
        self.record(module=module, build_id="abcd0123")
        self.assert_no_text("changed since the binary was built")

    def test_the_binary_is_not_needed(self):
        self.record(module=str(self.folder / "gone"), build_id="abcd0123")
        self.assertIn("6      while (n--)", self.mmprof("annotate", "sum").stdout)

    def test_a_source_that_is_short_missing_or_no_file_is_explained(self):
        self.source.write_text("one line\n")
        self.record()
        self.assert_no_text("shorter than the file that was compiled")
        self.source.unlink()
        self.assert_no_text("No such file")
        os.mkfifo(self.source)
        self.assert_no_text("regular file")

    def test_a_sources_text_stays_text(self):
        self.source.write_bytes(b"\xef\xbb\xbfa\r\n=1+\x1b[2J\xff\r```\n" + b"x\n" * 7)
        self.record()
        self.assertEqual([row["text"] for row in self.annotation("square", "-C", "1")["lines"]],
                         ["a", "=1+\x1b[2J\ufffd", "```"])
        self.assertIn("2  =1+\\x1b[2J\ufffd\n", self.mmprof("annotate", "square").stdout)
        self.assertRegex(self.mmprof("annotate", "square", "-f", "markdown").stdout,
                         "\n {4,}3  ```\n")
        rows = csv.DictReader(self.mmprof("annotate", "square", "-f", "csv").stdout.splitlines())
        self.assertEqual([row["text"][:2] for row in rows if row["line"] == "2"], ["'="])

    def test_what_cannot_be_annotated_is_refused_with_the_remedy(self):
        self.record()
        self.assert_refused("annotate", saying="needs the name of a function", status=2)
        self.assert_refused("annotate", "sqare", saying="did you mean square")
        self.assert_refused("annotate", "lex", self.save(small_profile()), saying="not samples")
        self.assert_refused("annotate", "f", self.save(sampled().sample("f")), saying="with -g")


class Instructions(AnnotateCase):
    def assemble(self, machine, build_id, instructions=None):
        text = ".type hot,@function\nhot:\n" + "\n".join(instructions or ASSEMBLY[machine])
        return self.build(f"{machine}-linux-gnu-gcc", text=text + "\n.size hot,.-hot\n",
                          language="assembler", build_id=build_id)

    def record(self, machine=os.uname().machine, build_id="abcd0123"):
        """Returns the addresses of the instructions."""
        module = self.assemble(machine, build_id)
        start = int(re.search(r"(\w+) t hot", self.run_command("nm", module).stdout)[1], 16)
        addresses = [start + offset for offset in OFFSETS[machine]]
        profile = sampled(start_time=after_the_next_tick())
        first, call, returning = (
            profile.location("hot", module=module, build_id=build_id, address=address)
            for address in (addresses[0], addresses[2], addresses[3] - 1))
        profile.samples([first], 5).samples([call], 1).samples([returning, "other"], 2)
        self.save(profile, "mmrec.data/1.mm_profdata")
        return addresses

    def rows(self, *options):
        return self.annotation("hot", "--asm", *options)["instructions"]

    def check_machine(self, machine):
        addresses = self.record(machine)
        rows = self.rows("--objdump", f"{machine}-linux-gnu-objdump")
        self.assertEqual(
            [(int(row["address"], 16), row["text"].split()[0], row["self"], row["total"])
             for row in rows],
            list(zip(addresses, (text.split()[0] for text in ASSEMBLY[machine]),
                     (5 * MS, 0, MS, 0), (5 * MS, 0, 3 * MS, 0))))

    def assert_no_text(self, because, *options):
        rows = self.rows(*options)
        self.assertEqual([(row["total"] // MS, row["text"]) for row in rows],
                         [(5, None), (1, None), (2, None)])
        self.assertIn(because, rows[0]["problem"])

    def test_x86_64_instructions_have_their_costs_and_a_call_its_callees(self):
        self.check_machine("x86_64")

    def test_aarch64_instructions_have_their_costs_and_a_call_its_callees(self):
        self.check_machine("aarch64")

    def test_a_rebuilt_or_missing_binary_has_costs_and_no_instructions(self):
        self.record()
        self.assemble(os.uname().machine, "abcd0124", ["nop"] * 20)
        self.assert_no_text("rebuilt since the recording")
        self.assert_no_text("rebuilt since the recording", "--trust-sources")
        (self.folder / "app").unlink()
        self.assert_no_text("No such file")

    def test_a_binary_without_a_build_id_is_judged_by_its_date(self):
        self.record(build_id=None)
        self.assertEqual(self.rows()[-1]["text"], "ret")
        self.assemble(os.uname().machine, None, ["nop"] * 20)
        self.assert_no_text("newer than the recording")

    def test_a_missing_objdump_is_explained(self):
        self.record()
        self.assert_no_text("install binutils", "--objdump", "./none")


class BesidePerf(AnnotateCase):
    PROGRAM = """\
        static volatile unsigned long sink;
        static inline void mix(unsigned long n) {
            sink = sink * 31 + n;
            sink = sink / (n | 1);
        }
        int main(void) {
            for (unsigned long n = 0; n < 50000000; n++)
                mix(n);
        }
        """

    def setUp(self):
        super().setUp()
        self.home = {"HOME": str(self.folder)}  # perf keeps a copy of the binary there.
        self.compile(self.PROGRAM)
        record(self, ["-e", "cpu-clock:u"], "./app", env=self.home)

    def compile(self, text):
        (self.folder / "app.c").write_text(text)
        self.run_command("cc", "-O2", "-g", "-Wl,--build-id", "app.c", "-o", "app")

    def sampled_rows(self, *options):
        done = self.mmprof("annotate", "-f", "json", "main", "perf.data", *options, env=self.home)
        return [row for row in json.loads(done.stdout)["instructions" if options else "lines"]
                if row["count"]]

    def perf(self, *arguments):
        return self.run_command("perf", *arguments, "--stdio", "-n", env=self.home).stdout

    def test_each_instruction_has_the_samples_that_perf_annotate_gives_it(self):
        listing = self.perf("annotate", "main")
        rows = re.findall(r"(?m)^ +([1-9]\d*) +: +([0-9a-f]+): +(\w+)", listing)
        self.assertTrue(rows)
        self.assertEqual([(str(row["count"]), row["address"][2:], row["text"].split()[0])
                          for row in self.sampled_rows("--asm")], rows)

    def test_each_line_has_the_samples_that_perf_report_gives_it(self):
        rows = re.findall(r"(?m) (\d+) +app\.c:(\d+)$", self.perf("report", "--sort", "srcline"))
        self.assertTrue(rows)
        lines = self.PROGRAM.split("\n")
        self.assertCountEqual([(row["count"], row["line"], row["text"])
                               for row in self.sampled_rows()],
                              [(int(count), int(n), lines[int(n) - 1]) for count, n in rows])

    def test_after_an_edit_and_a_rebuild_only_the_sources_text_is_gone(self):
        lines, instructions = self.sampled_rows(), self.sampled_rows("--asm")
        self.assertTrue(lines)
        after_the_next_tick()
        self.compile("\n" * 20 + "int main(void) {}\n")
        self.assertEqual(self.sampled_rows("--asm"), instructions)
        self.assertEqual([(row["line"], row["count"], row["text"]) for row in self.sampled_rows()],
                         [(row["line"], row["count"], None) for row in lines])
