"""Which functions are probed: by glob, by a saved list, or by mmrec's own choice."""

import random
import shutil
import unittest

from harness import SOURCE
from record.probes.probing import ProbeCase, build, has_collector, need
from recording import RecorderCase, outline


@unittest.skipUnless(has_collector(), "mmrec was built without the collector")
class Listing(RecorderCase):
    def list(self, *arguments, **options):
        self.done = self.mmrec("--list", *arguments, **options)
        return sorted(line.split("\t")[0] for line in self.done.stdout.splitlines())

    def test_it_shows_demangled_matches_and_runs_nothing(self):
        program = build(str(SOURCE / "tests/e2e/scenarios/exceptions.cpp"), "-O2")
        self.assertEqual(self.list("-f", "t::*er", "-x", "*::c*", program),
                         ["t::rethrower", "t::thrower"])
        self.assertIn(f"t::thrower\t{program}\n", self.done.stdout)
        self.assertEqual((self.done.stderr, self.files(".")), ("", []))

    def test_a_list_past_its_limits_is_refused(self):
        (self.folder / "many").write_text("".join(f"f{n}\n" for n in range(1_000_001)))
        for path, saying in ("/dev/zero", "larger than 64 MiB"), ("many", "more than 1000000"):
            self.assertIn(saying, self.mmrec("--functions-from", path, "true", status=125).stderr)

    def test_a_signature_tells_overloads_apart(self):
        program = build("overloads.cpp", "-O2")
        self.assertEqual(self.list("-f", "visit", program), ["visit", "visit"])
        self.assertEqual(self.list("-f", "visit(char const*)", program), ["visit(char const*)"])

    def test_the_c_library_is_reached_only_by_name(self):
        self.assertEqual(self.list("-f", "qsort", build("flow.c", "-O2")), ["qsort"])
        self.assertEqual(self.list("-f", "*qsort", build("flow.c", "-O2")), [])

    def strip(self, *flags):
        shutil.copy(build("flow.c", "-O2", *flags), self.folder / "flow")
        self.run_command(need("objcopy"), "--only-keep-debug", "flow", "flow.debug")
        self.run_command("objcopy", "--strip-all", "flow")
        self.assertEqual(self.list("-f", "p_leaf", "./flow"), [])

    def test_symbols_come_from_a_debug_link_but_not_from_another_build(self):
        self.strip()
        self.run_command("objcopy", "--add-gnu-debuglink=flow.debug", "flow")
        self.assertEqual(self.list("-f", "p_leaf", "./flow"), ["p_leaf"])
        shutil.copy(build("flow.c", "-O0"), self.folder / "flow.debug")
        self.assertEqual(self.list("-f", "p_leaf", "./flow"), [])

    def test_symbols_come_from_a_debug_file_by_build_id(self):
        self.strip("-Wl,--build-id=0x0123456789abcdef")
        (self.folder / ".build-id/01").mkdir(parents=True)
        (self.folder / "flow.debug").rename(self.folder / ".build-id/01/23456789abcdef.debug")
        self.assertEqual(self.list("-f", "p_leaf", "./flow", env={"MMPROF_DEBUG_PATH": "/none:."}),
                         ["p_leaf"])

    def test_a_damaged_program_is_listed_or_refused(self):
        whole, dice = build("flow.c", "-O2").read_bytes(), random.Random(1)
        path = self.folder / "damaged"
        path.touch(0o755)
        for attempt in range(40):
            data = bytearray(whole[:dice.randrange(len(whole))] if attempt % 4 == 0 else whole)
            for _ in range(200):
                data[dice.randrange(len(data))] = dice.randrange(256)
            path.write_bytes(data.replace(b"/ld-linux", b"/no-linux"))
            self.list("-f", "*", "--marker", "*", path, status=None, errors="replace")
            self.assertIn(self.done.returncode, (0, 125), self.done.stderr)

    def test_mistakes_stop_the_run_before_it_starts(self):
        (self.folder / "blank").write_text("\n")
        for arguments, cause in [
                (["--label", "parse"], "GLOB=VALUE"), (["--label", "f=arg1"], "needs a type"),
                (["--argument", "f=arg0:int"], "not a value"),
                (["--argument", "f=arg1:float"], "not a value"),
                (["--marker-pair", "a:b"], "not a pair"), (["--duration", "soon"], "give seconds"),
                (["--buffer-size", "big"], "--buffer-size"), (["-p", "1"], "not both"),
                (["--functions-from", "missing"], "missing"),
                (["--functions-from", "blank"], "names no function"),
                (["--save-functions", "no/list"], "cannot write no/list"),
                (["--save-functions", "."], "it is a folder"),
                (["--save-functions", "blank/list"], "Not a directory"),
                (["-o", "run", "--save-functions", "run/list"], "for the recording alone"),
                (["--argument", f"f=arg1->{2**64}:long"], "not a value"),
                (["--argument", f"f=arg1+{2**63}:string"], "not a value"),
                (["--no-probes", "-f", "main"], "leave out --no-probes"),
                (["--counter", "exact", "--off-cpu"], "--off-cpu is for probes"),
                (["--counter", "page-faults", "--off-cpu"], "leave out --counter")]:
            self.assertIn(cause, self.mmrec(*arguments, "touch", "ran", status=125).stderr)
            self.assertEqual(self.files("."), [self.folder / "blank"])


@unittest.skipIf(has_collector(), "mmrec was built with the collector")
class Absence(RecorderCase):
    def test_mmrec_says_that_it_was_built_without_the_collector(self):
        for arguments, status in ((["-f", "main"], 125), (["--list"], 125), ([], 0)):
            self.assertIn("built without the collector",
                          self.mmrec(*arguments, "true", status=status).stderr)


class Globs(ProbeCase):
    def test_a_glob_that_never_matched_is_reported_with_near_misses(self):
        profile = self.probe_one("-f", "p_bacth", "-f", "p_work", "sh", "-c", '"$0" work 2; true',
                                 build("family.c", "-O2"))
        self.assertEqual(self.counts(profile), {"p_work": 2})
        self.assertIn('"p_bacth" matched no function; did you mean p_batch', self.done.stderr)
        self.assertNotIn('"p_work"', self.done.stderr)

    def test_a_recording_with_nothing_in_it_says_why(self):
        self.assertEqual(self.probe("-f", "p_nap", build("family.c", "-O2"), "work", "2"), [])
        self.assertIn("nothing was recorded: no probed function was called", self.done.stderr)

    def test_it_is_a_failure_if_no_glob_matches(self):
        self.assertEqual(self.probe("-f", "p_bacth", "-f", "p_wrok", build("family.c", "-O2"),
                                    "work", "2", status=125), [])
        self.assertIn('"p_bacth" matched no function; did you mean p_batch', self.done.stderr)
        self.assertIn("there was nothing to probe", self.done.stderr)

    def test_a_hot_function_that_was_asked_for_is_kept_with_a_warning(self):
        profile = self.probe_one("-f", "p_*", build("family.c", "-O2"), "work", "100000")
        self.assertEqual(self.counts(profile), {"p_batch": 1, "p_work": 100000})
        self.assertIn("the probes on p_work dominate the run", self.done.stderr)


class Lists(ProbeCase):
    def test_a_list_that_has_only_some_overloads_labels_them_with_their_parameters(self):
        (self.folder / "set").write_text("_Z5visitPKc overloads\nmain overloads\n")
        profile = self.probe_one("--functions-from", "set", build("overloads.cpp", "-O0"))
        self.assertEqual(outline(profile), "main(visit(char const*))")

    def test_the_final_set_is_saved_and_reused_however_an_editor_saved_it(self):
        program, saved = build("overloads.cpp", "-O0"), self.folder / "set"
        first = self.probe_one("-f", "main", "--save-functions", saved, program)
        lines = saved.read_text().splitlines()
        self.assertEqual(lines[1:], ["main overloads"])
        saved.write_bytes(("\ufeff" + "\r\n\r\n".join([*lines[1:], lines[0], "gone "])).encode())
        second = self.probe_one("--functions-from", saved, program)
        self.assertEqual(outline(second), outline(first))
        self.assertRegex(self.done.stderr,
                         r'1 of the functions in \S+ were not found, such as "gone"')

    def test_a_saved_set_replaces_a_longer_one_but_a_run_without_calls_keeps_it(self):
        program, saved = build("overloads.cpp", "-O0"), self.folder / "set"
        saved.write_text("stale overloads\n" * 50)
        self.probe_one("-f", "main", "--save-functions", saved, program)
        self.assertEqual(saved.read_text().splitlines()[1:], ["main overloads"])
        done = self.mmrec("-f", "mian", "--save-functions", saved, program, status=125)
        self.assertIn("was not written", done.stderr)
        self.assertEqual(saved.read_text().splitlines()[1:], ["main overloads"])

    def test_a_saved_set_may_be_utf_16(self):
        saved = self.folder / "set"
        saved.write_text("main\n", encoding="utf-16")
        profile = self.probe_one("--functions-from", saved, build("overloads.cpp", "-O0"))
        self.assertEqual(outline(profile), "main")
