"""No output gives away the command line unasked, or hands a CI service a command."""

import gzip
import json
import os
import pty
import re
import stat
import subprocess
from xml.etree import ElementTree

from decoder.perf.cases import app, code
from harness import MMPROF
from mmprof.limits.commands import COMMANDS
from profiles import Profile, ReaderCase, figures, recorded, sampled
from recording import PROGRAMS, RecorderCase, without_sanitizers

SECRET = "--password=hunter2"
HOLDERS = ("edit ", "info ", "measureme mmedit ")
PAGES = ["flamegraph in", "flamegraph --diff in in", "report in", "report in in",
         *(f"export -f {name} in" for name in ("chrome", "firefox", "pprof", "mm"))]

ORDERS = ["::error::boom", " \u00a0\u2003\u3000::error::boom", "\ufeff::error::boom",
          "a\n::error::boom", "a\r::error::boom", "a ##[error]boom", "###vso[task.complete]boom",
          "##teamcity[buildProblem boom]", "word " * 14 + "::error::boom " * 9]
COMMAND = re.compile(r"^[\s\ufeff]*::|##(vso|teamcity)?\[")


def scopes(profile, text="parse"):
    profile.name_thread(1, text).interval(profile.call(text, text), 0, 9_000_000, kind=text)
    return profile.instant(text, 9_000_001).integer(text, 1, time=9_000_002)


class OutputCase(ReaderCase):
    def read(self, name):
        data = (self.folder / name).read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data

    def outputs(self, commands):
        """For each command that takes the input "in": it, its file or None, and all it wrote."""
        self.mmprof("check", "--update", "-b", "base", "in", status=None)
        for command, name in commands.items():
            if name:
                (self.folder / name).unlink(missing_ok=True)
            done = self.mmprof(*command.split(), status=None, encoding=None, umask=0o022)
            self.assertIn(done.returncode, (0, 1, 4), (command, done.stderr))
            path = self.folder / name if name and (self.folder / name).exists() else None
            yield command, path, done.stdout + done.stderr + (self.read(name) if path else b"")


class CommandLine(OutputCase):
    def inputs(self):
        perf = app(command=f"perf record app {SECRET}")
        perf.sample(7, code("ab"))
        for data in (scopes(recorded(cmd=f"app {SECRET}")), perf.to_bytes(),
                     scopes(Profile(cmd=f"/bin/rustc --crate-name app {SECRET}"))):
            yield self.save(data, "in")

    def test_only_profiles_and_info_hold_it_and_those_are_private(self):
        for _ in self.inputs():
            holders = 0
            for command, path, written in self.outputs(COMMANDS):
                with self.subTest(command):
                    holds = bool(path) and command.startswith(HOLDERS)
                    holders += holds
                    self.assertEqual(SECRET.encode() in written, holds)
                    if path:
                        self.assertEqual(stat.S_IMODE(path.stat().st_mode),
                                         0o600 if holds else 0o644)
            self.assertGreaterEqual(holders, 3)

    def test_the_option_puts_it_in_a_private_file(self):
        commands = {f"{page} --command-line -o out": "out" for page in PAGES}
        for _ in self.inputs():
            for command, path, written in self.outputs(commands):
                with self.subTest(command):
                    self.assertIn(SECRET.encode(), written)
                    self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)

    def test_it_is_that_of_the_process_that_started_first(self):
        self.save(scopes(recorded("cc", cmd="cc a.c", start_time=20)), "run/cc.mm_profdata")
        self.save(scopes(recorded("make", cmd="make -j", start_time=10)), "run/make.mm_profdata")
        done = self.mmprof("export", "-f", "firefox", "--command-line", "-t", "parse", "run")
        self.assertEqual(json.loads(done.stdout)["meta"]["arguments"], "make -j")

    def test_events_keep_their_arguments(self):
        self.save(scopes(recorded(cmd=f"app {SECRET}")), "in")
        self.mmprof("export", "-f", "mm", "-o", "out", "in")
        self.assertEqual(self.trace("out", phase="X")[0]["args"], {"arg0": "parse"})

    def test_a_replaced_or_redirected_file_becomes_private_but_a_log_does_not(self):
        self.save(scopes(recorded(cmd=f"app {SECRET}")), "in")
        self.run_command("sh", "-ec", """
            umask 022; echo > replaced; echo > log
            "$0" edit recover -o replaced in; "$0" edit recover -o - in > redirected
            "$0" info in >> log; "$0" edit filter --drop-arguments -o public in
            chmod 644 in; "$0" edit truncate --in-place in""", MMPROF)
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in self.folder.iterdir()}
        self.assertEqual(modes, {"replaced": 0o600, "redirected": 0o600, "in": 0o600,
                                 "log": 0o644, "public": 0o644})


class Titles(RecorderCase):
    """A program that writes its arguments over argv[0]."""

    def programs(self, folder):
        profiles = json.loads(self.mmprof("info", "-f", "json", folder).stdout)["profiles"]
        return [profile["program"] for profile in profiles]

    def test_a_forked_child_keeps_the_name_of_the_program(self):
        self.run_program("hosts", "sets_title", SECRET)
        self.assertEqual(self.programs("out"), ["hosts", "hosts"])

    @without_sanitizers
    def test_the_sampler_takes_no_name_from_the_title(self):
        process = self.start_program("hosts", "sets_title", SECRET)
        done = self.mmrec("-o", "sampled", "-p", str(process.pid), "--duration", "0.1", status=None)
        if done.returncode:
            self.skipTest(done.stderr)
        self.assertEqual(self.programs("sampled"), ["hosts sets_titl"])


class CiCommands(OutputCase):
    def assert_harmless(self, written, what):
        for line in re.split("[\r\n]", written.decode(errors="replace")):
            self.assertNotRegex(line, COMMAND, what)

    def test_no_output_of_mmprof_holds_one(self):
        commands = {command: name for command, name in COMMANDS.items()
                    if not re.search("edit|-f mm|-f pprof", command)}
        for verb in ("summarize -f csv in", "summarize -f markdown --by thread in",
                     "summarize --by process in", "check -f junit -b base in", "dump -f json in",
                     "callgraph -f json in", "export -z -f folded in", "report --command-line in",
                     "annotate * in"):
            commands[verb + " -o out"] = "out"
        profiles = []
        for text in (ORDERS[0], ORDERS[5]):
            profile = recorded(text, cmd=text, facts={"warning": text})
            for thread, label in enumerate(ORDERS, 1):
                profile.name_thread(thread, label)
                profile.interval(profile.call(label, label), 0, 9_000_000, thread, kind=label)
            profiles.append(profile)
        profiles.append(sampled(ORDERS[0]))
        for label in ORDERS:
            profiles[-1].sample([label], time=1)
        for profile in profiles:
            self.save(profile, "in")
            shown = 0
            for command, _, written in self.outputs(commands):
                self.assert_harmless(written, command)
                shown += b"boom" in written
            self.assertGreater(shown, len(commands) / 2)

    def test_json_and_xml_keep_their_values(self):
        profile = Profile().intervals(*((label, n, n + 1) for n, label in enumerate(ORDERS)))
        self.save(profile, "in")
        self.assertCountEqual(figures(self.summary("in"), "self"), ORDERS)
        self.assertCountEqual([event["name"] for event in self.trace("in", phase="X")], ORDERS)
        picture = ElementTree.fromstring(self.mmprof("flamegraph", "in").stdout)
        for label in ORDERS[5:8]:
            self.assertIn(label, "".join(picture.itertext()))

    def test_a_profile_keeps_its_text(self):
        self.save(Profile().intervals(*((label, n, n + 1) for n, label in enumerate(ORDERS))), "in")
        self.mmprof("export", "-f", "mm", "-o", "copy.gz", "in")
        self.mmprof("measureme", "mmedit", "truncate", "in")
        for copy in ("copy.gz", "in.truncated.mm_profdata"):
            self.assertCountEqual(figures(self.summary(copy), "self"), ORDERS)

    def test_a_table_keeps_its_columns_and_other_colons(self):
        self.save(Profile().intervals(("::a::b", 0, 2), ("a::b ##[", 2, 3)), "in")
        lines = self.mmprof("summarize", "in").stdout.split("\n")[:3]
        self.assertEqual([line.split("  ")[0] for line in lines[1:]], [r"\::a::b", r"a::b ##\["])
        self.assertEqual(len(set(map(len, lines))), 1)

    def test_a_long_output_has_none_between_its_pieces(self):
        self.save(Profile().intervals(*((f"::error::{n}", n, n + 1) for n in range(9000))), "in")
        rows = self.mmprof("summarize", "-f", "csv", "in").stdout.splitlines()[1:]
        self.assertEqual([row[:10] for row in rows], [r"\::error::"] * 9000)

    def test_wrapping_for_a_terminal_makes_none(self):
        self.save(scopes(recorded(counter={"name": ORDERS[-1], "units": [[ORDERS[-1], 1]]})), "in")
        screen, terminal = pty.openpty()
        with open(screen, "rb", buffering=0) as shown:
            process = subprocess.Popen([MMPROF, "summarize", "in"], stdout=terminal,
                                       cwd=self.folder,
                                       env={**os.environ, "NO_COLOR": "1", "COLUMNS": "60"})
            os.close(terminal)
            written = b""
            try:
                while piece := shown.read(4096):
                    written += piece
            except OSError:  # The terminal has closed.
                pass
        self.assertEqual(process.wait(), 0)
        self.assertIn(b"\n\\::error", written)
        self.assert_harmless(written, "summarize")

    def test_no_message_or_line_of_libmmrec_holds_one(self):
        for text in ORDERS:
            for done in (self.mmprof("summarize", text, status=1),
                         self.mmrec("--", text, status=127),
                         self.run_command(PROGRAMS / "trees", "stopwatch", text)):
                self.assertIn("boom", done.stderr)
                self.assert_harmless(done.stderr.encode(), done.args)
