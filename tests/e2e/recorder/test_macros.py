"""What the macros record."""

import re
import shutil
import string
import time

from harness import SANITIZE, SOURCE
from recording import PROGRAMS, RecorderCase

TOUR = ["lex", "cache_miss", "tokens", "line|0", "read|main.c|pass 0", "pass 0",
        "line|-1", "read|main.c|pass 1", "pass 1", "parse", "passes"]


class Macros(RecorderCase):
    def test_each_macro_records_its_event(self):
        recording = self.record("macros", "tour")
        self.assertEqual(recording.labels(), TOUR)
        by_label = {event.text: event for event in recording.events}
        self.assertEqual([by_label[label].kind for label in TOUR[:3] + ["passes"]],
                         ["Scope", "Instant", "Value", "Count"])
        self.assertEqual((by_label["tokens"].value, by_label["passes"].value), (42, 2))
        self.assertLess(by_label["cache_miss"].start, by_label["tokens"].start)
        self.assertLess(by_label["tokens"].start, by_label["pass 0"].start)
        self.assertEqual(recording.thread_names, {recording.metadata["process_id"]: "front end"})

    def test_the_static_library_records_the_same(self):
        self.assertEqual(self.record("macros_static", "tour").labels(), TOUR)

    def test_the_profile_is_named_and_described(self):
        before = time.time_ns()
        metadata = self.record("macros", "tour", "extra word").metadata
        self.assertEqual(self.files()[0].name, f"macros-{metadata['process_id']}.mm_profdata")
        self.assertTrue(metadata["cmd"].endswith("/macros tour extra word"))
        self.assertEqual(metadata["counter"]["name"], "wall-time")
        self.assertEqual(metadata["mmrec"]["program"], "macros")
        self.assertTrue(before <= metadata["start_time"] <= time.time_ns())

    def test_cxx_static_objects_inline_functions_temporaries_and_exceptions(self):
        shared = ["shared inner", "shared outer"]
        for program in "macros_cxx", "macros_cxx_static":
            with self.subTest(program):
                self.assertEqual(self.record(program).labels(), [
                    "constructor", *shared, "other file", *shared, "value", "number|7",
                    "node|" + "x" * 40 + "7", "visit", "thrower", "try", "caught", "main",
                    "destructor", "count"])
                shutil.rmtree(self.folder / "out")

    def test_nothing_happens_unless_asked(self):
        done = self.run_program("macros", "side_effects", env={"MMREC_OUTPUT": ""})
        self.assertEqual((done.stdout, done.stderr, self.files(".")), ("0 0\n", "", []))

    def test_operands_are_evaluated_once(self):
        self.assertEqual(self.record("macros", "side_effects").labels(),
                         ["value", "scope|once", "count"])
        self.assertEqual(self.output.stdout, "3 1\n")

    def test_values_keep_all_64_bits(self):
        values = [0, -1, 2**48 - 1, 2**48, 2**63 - 1, -2**63]
        events = self.record("macros", "extremes").events
        self.assertEqual([event.value for event in events[::2]], values)
        self.assertEqual([event.text for event in events[1::2]], [f"number|{v}" for v in values])

    def test_bytes_of_the_format_in_a_label_stay_in_it(self):
        labels = ["a\udcffb", "c\udcfe12345678", "d\x1ee", "", "new\nline"]
        self.assertEqual(self.record("macros", "labels", *labels).labels(),
                         ["a�b", "c�12345678", "d�e", "", "new\nline", "(null)"])

    def test_run_time_labels_of_any_length_with_a_mark_anywhere(self):
        lengths = [*range(20), *range(225, 260, 5), *range(1005, 1020), *range(2020, 2050)]
        labels = [(string.ascii_letters * 40)[:length] for length in lengths]
        labels += [label[:at] + mark + label[at:] for label in labels[:20]
                   for at in range(len(label) + 1) for mark in "\x1e\udcfe\udcff"]
        numbers = [(-1)**(n + 1) * (2**63 // 1000**n) for n in range(7)]
        mended = [re.sub("[\x1e\udcfe\udcff]", "\ufffd", label) for label in labels]
        self.assertEqual(self.record("macros", "numbered_labels", *labels, *labels).labels(),
                         [f"{label}|{last}" for label in mended for last in (label, *numbers)] * 2)

    def test_a_long_label_is_whole(self):
        self.assertEqual(self.record("macros", "long_label", 30000).labels(), ["語" * 30000])

    def test_a_label_is_cut_at_a_mebibyte_between_characters(self):
        self.run_program("macros", "long_label", 400000)
        item, = self.summary("out")["items"]
        self.assertTrue(item["label"] == "語" * (2**20 // 3), len(item["label"]))

    def test_a_repeated_run_time_label_is_stored_once(self):
        recording = self.record("macros", "repeated_label", 10000)
        self.assertEqual(len(recording.events), 10000)
        self.assertEqual(recording.strings.count(b"looked up every time"), 2)

    def test_a_hundred_million_bumps_are_one_event(self):
        bumps = 10**8 if SANITIZE == "none" else 10**5
        event, = self.record("macros", "counts", 4, bumps // 4).events
        self.assertEqual((event.kind, event.text, event.value), ("Count", "bumps", bumps))

    def test_counts_add_up_when_slots_run_out(self):
        self.assertEqual(self.record("macros", "many_counts").total("site"), 600 * 3 * 2)

    def test_scopes_nest_deeper_than_the_side_file_holds(self):
        self.assertEqual(self.record("macros", "deep", 5000).labels(), ["level"] * 5000)


class StartAndStop(RecorderCase):
    def test_each_recording_has_its_own_events_and_strings(self):
        self.run_command(PROGRAMS / "macros", "sessions")
        self.assertEqual([path.name for path in self.files(".")], ["first", "second"])
        self.assertEqual(self.load_only("first/nested").labels(),
                         ["shared site", "across?", "calls"])
        second = self.load_only("second")
        self.assertEqual(second.labels(),
                         ["moves the ids along", "shared site", "shared site", "calls"])
        self.assertEqual(second.total("calls"), 2)

    def test_a_restart_stays_in_the_folder_of_the_environment(self):
        self.run_program("macros", "sessions")
        self.assertEqual([path.name for path in self.files(".")], ["out"])
        self.assertEqual(len(self.files()), 3)

    def test_after_a_flush_the_profile_reads_without_its_side_file(self):
        for scopes in (3, 60000):
            with self.subTest(scopes=scopes):
                self.run_program("macros", "flushed", scopes)
                self.files()[1].unlink()
                labels = self.load_only(complete=False).labels()
                self.assertEqual(sorted(labels), ["lex"] * 2 * scopes + ["other thread"])
                shutil.rmtree(self.folder / "out")

    def test_a_failed_start_names_the_cause(self):
        (self.folder / "file").write_text("kept")
        done = self.run_command(PROGRAMS / "macros", "bad_start", "file/below")
        self.assertEqual(done.stdout, f"cannot create {self.folder}/file/below: Not a directory\n")
        self.assertEqual(done.stderr, "")

    def test_a_bad_setting_gets_one_line_and_the_program_runs(self):
        for name, value, advice in [("MMREC_COUNTER", "bogus\n", "cannot count bogus?"),
                                    ("MMREC_IO", "fast", "use io_uring or write"),
                                    ("MMREC_WHEN_FULL", "1", "use wait or drop"),
                                    ("MMREC_POOL_SIZE", "-1", "use a size"),
                                    ("MMREC_OUTPUT", "/dev/null/x", "Not a directory")]:
            with self.subTest(name):
                done = self.run_program("macros", "side_effects", env={name: value})
                self.assertEqual(done.stdout, "0 0\n")
                self.assertRegex(done.stderr, r"\Ammrec: not recording: .*\n\Z")
                self.assertIn(advice, done.stderr)
                self.assertEqual(list(self.folder.glob("out/*")), [])

    def test_settings_ignore_letter_case(self):
        recording = self.record("macros", "tour", env={
            "MMREC_IO": "Write", "MMREC_COUNTER": "Wall-Time", "MMREC_POOL_SIZE": "2mib"})
        self.assertEqual(recording.facts["io"], "write")


class Header(RecorderCase):
    STRICT = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-qual",
              "-Werror", f"-I{SOURCE}/recorder"]
    PROGRAM = """#include <mmrec.h>
        static int f(const char *name, long n)
        {
            MMREC_FUNCTION(); MMREC_SCOPE("a"); MMREC_SCOPE_DYNAMIC(name);
            MMREC_SCOPE_ARGS("b", name, "c"); MMREC_SCOPE_NUMBER("d", n);
            if (MMREC_ACTIVE()) MMREC_INSTANT("e"); else MMREC_VALUE("f", n);
            MMREC_COUNT("g", n); MMREC_THREAD_NAME(name); MMREC_PRINT_TIME(name);
            mmrec_print_trees(name, NULL, 0);
            return mmrec_start(NULL, NULL) + mmrec_flush() + mmrec_stop();
        }
        int main(void) { return f("h", 1); }\n"""

    def each_compiler(self):
        for compiler, language, standard in [("gcc", "c", "c11"), ("clang", "c", "c11"),
                                             ("g++", "c++", "c++11"), ("clang++", "c++", "c++20")]:
            if shutil.which(compiler):
                yield [compiler, f"-std={standard}", *self.STRICT, "-x", language, "-"]

    def test_it_raises_no_warning(self):
        for compiler in self.each_compiler():
            with self.subTest(compiler[0]):
                self.run_command(*compiler, "-c", "-o", "on.o", input=self.PROGRAM)
                self.assertIn("mmrec_scope_begin", self.run_command("nm", "on.o").stdout)

    def test_disabled_it_needs_no_library(self):
        for compiler in self.each_compiler():
            with self.subTest(compiler[0]):
                self.run_command(*compiler, "-DMMREC_DISABLE", "-o", "off", input=self.PROGRAM)
                self.assertNotIn("mmrec", self.run_command("nm", "off").stdout)
                self.run_command("./off")

    def test_an_integer_is_refused_in_place_of_a_string_also_without_warnings(self):
        for use in ('SCOPE_ARGS("a", "b", n)', "SCOPE_DYNAMIC(n)", "SCOPE_NUMBER(n, n)",
                    "THREAD_NAME(n)", "PRINT_TIME(n)"):
            with self.subTest(use):
                done = self.run_command(
                    "gcc", "-w", f"-I{SOURCE}/recorder", "-fsyntax-only", "-xc", "-", status=1,
                    input=f"#include <mmrec.h>\nvoid f(int n) {{ MMREC_{use}; }}\n")
                self.assertIn("not_a_string", done.stderr)

    def test_a_run_time_label_is_refused_where_it_would_be_cached(self):
        program = '#include <mmrec.h>\nvoid f(const char *name) { MMREC_SCOPE(name); }\n'
        for compiler in self.each_compiler():
            with self.subTest(compiler[0]):
                done = self.run_command(*compiler, "-fsyntax-only", input=program, status=1)
                self.assertIn("MMREC_SCOPE", done.stderr)
