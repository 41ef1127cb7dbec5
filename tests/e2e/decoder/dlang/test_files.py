"""D logs as they are saved, edited, damaged, and written by a real program."""

import gzip
import shutil

from decoder.dlang.logs import LEX, MAIN, PARSE, LogCase, by_symbol, trace_log

SOURCE = """module walk;
int steps(int n) { return n ? 1 + steps(n - 1) : 0; }
int steps(string text) { return steps(cast(int) text.length); }
T same(T)(T value) { return value; }
void main() { steps("four"); same(1); same(2); same(0.5); }
"""


class Files(LogCase):
    def test_however_it_was_saved_it_reads_the_same(self):
        clean = trace_log(frequency=1000)
        expected = self.json_of("callgraph", self.log(clean))
        for text in (clean.replace("\n", "\r\n"), "\ufeff" + clean, clean.rstrip(),
                     "\n" + clean.replace("\n", " \n\n"), clean.expandtabs(),
                     clean.replace("\n", "\r"),
                     clean[:clean.index("\n\n  Num")], clean.replace("Timer Is", "timer is")):
            done = self.mmprof("callgraph", "-f", "json", self.log(text))
            self.assertEqual(done.stderr, "")
            self.assertEqual(self.json_of("callgraph", "trace.log"), expected)
        (self.folder / "packed").write_bytes(gzip.compress(clean.encode()))
        self.assertEqual(self.json_of("callgraph", "packed"), expected)
        self.assertEqual(self.json_of("callgraph", "-", input=clean), expected)

    def test_a_byte_order_mark_gives_its_encoding(self):
        clean = trace_log()
        expected = self.json_of("callgraph", self.log(clean))
        for encoding in "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be":
            marked = self.save(("\ufeff" + clean).encode(encoding), "trace.log")
            self.assertEqual(self.json_of("callgraph", marked), expected)
            self.assert_refused("callgraph", self.save(clean.encode(encoding), "trace.log"),
                                saying="in UTF-8 or with a byte order mark")

    def test_logs_that_were_joined_add_up(self):
        self.assertEqual(self.summary(self.log(("\ufeff" + trace_log()) * 2))["total"], 2000)
        self.assertEqual(self.edges(self.log(trace_log() * 2))[PARSE, LEX], 80)
        self.assertEqual(self.summary("trace.log")["total"], 2000)
        self.assert_refused("summarize", self.log(trace_log() + trace_log(frequency=9)),
                            saying="not that of the log before")

    def test_other_logs_in_its_folder_are_passed_over(self):
        self.log("--- notes ---\n", "build.log")
        self.log()
        self.assertEqual(self.summary(".")["total"], 1000)

    def test_a_malformed_line_is_named_by_its_number(self):
        lines = trace_log().splitlines()
        for number, line, saying in (
                (2, "_Dmain\t0\t1000", "three whole numbers"),
                (2, "_Dmain\t0\t-1000\t100", "three whole numbers"),
                (2, "_Dmain\t0\t1,000\t100", "three whole numbers"),
                (2, f"_Dmain\t0\t{2**64}\t100", "three whole numbers"),
                (2, f"_Dmain\t0\t{2**62}\t100", "more than 2^61"),
                (2, "-" * 18, "no line for its function"),
                (3, "\t2", "a count and a symbol"),
                (3, "\t2x\tf", "a count and a symbol"),
                (3, "other\t0\t1\t1", "dashes must come between"),
                (len(lines) - 5, "======== Timer Is fast ========", "Ticks/Sec")):
            text = "\n".join(["", *lines[:number - 1], line, *lines[number:]])
            problem = self.mmprof("summarize", self.log(text), status=1).stderr
            self.assertIn(f"trace.log, line {number + 1}: ", problem)
            self.assertIn(saying, problem)

    def test_a_log_cut_anywhere_warns_and_shows_no_wrong_figure(self):
        text = trace_log(frequency=1000)
        whole = by_symbol(self.summary(self.log(text))["items"], "count", "self", "total")
        edges = self.edges("trace.log")
        for size in range(18, text.index("/Sec") + 4, 3):
            graph = self.json_of("callgraph", self.log(text[:size]))
            self.assertTrue(graph["incomplete"], size)
            found = by_symbol(graph["functions"], "count", "self", "total")
            self.assertLessEqual(found.items(), whole.items())
            for function in graph["functions"]:
                self.assertLessEqual(function["total"], graph["total"])
                for edge in function["callees"]:
                    self.assertEqual(edge["count"], edges[function["mangled"], edge["mangled"]])
        self.assertEqual(found, whole)
        done = self.mmprof("summarize", "-f", "csv", self.log(text[:text.index("\t850") + 3]))
        self.assertIn("cut short after line 7", done.stderr)
        self.assertEqual([line.split(",")[1] for line in done.stdout.splitlines()[1:]], [MAIN])

    def test_a_log_past_the_limit_is_refused_unread(self):
        with open(self.folder / self.log(), "ab") as log:
            log.truncate(129 << 20)
        self.assert_refused("summarize", "trace.log", saying="larger than 128 MiB")

    def test_a_real_programs_calls_are_counted_over_two_runs(self):
        if not shutil.which("ldc2"):
            self.skipTest("ldc2 is not installed")
        (self.folder / "walk.d").write_text(SOURCE)
        self.run_command("ldc2", "--fdmd-trace-functions", "walk.d")
        for runs in 1, 2:
            self.run_command("./walk")
            items = self.summary("trace.log")["items"]
            self.assertEqual({item["label"]: item["count"] / runs for item in items},
                             {"D main": 0, "walk.steps(int)": 5, "walk.steps(immutable(char)[])": 1,
                              "walk.same!(int).same(int)": 2, "walk.same!(double).same(double)": 1})
            self.assertEqual(sum(item["self"] for item in items),
                             by_symbol(items, "total")[MAIN][0])
