"""How the gate runs a command."""

import os
import signal
import subprocess
import time

from analyzers.gate.builds import THOUSANDTH, BuildCase
from harness import MMPROF

DICE = """#include <sys/random.h>
volatile int sink;
__attribute__((noipa)) void roll(void)
{
    unsigned short count;
    getrandom(&count, sizeof count, 0);
    while (count--)
        sink++;
}
int main(void) { roll(); for (int i = 0; i < 100000; i++) sink++; }
"""


class Command(BuildCase):
    def lines(self, name):
        return (self.folder / name).read_text().splitlines()

    def record_once(self, script, *options, **settings):
        return self.mmprof("check", "-b", "base/", "--update", *options, "--", "sh", "-c", script,
                           **settings)

    def test_an_update_runs_three_times_a_pass_once_and_a_failure_twice(self):
        self.build()
        logged = "--prepare", "date +%s >>log", "--", "./app"
        self.update(*logged)
        self.assertEqual(len(self.lines("log")), 3)
        self.assertGreater(len(set(self.lines("log"))), 1)
        self.check(*logged)
        self.assertEqual(len(self.lines("log")), 4)
        self.build(MIX=THOUSANDTH)
        self.assertRegex(self.check("--keep", "head", *logged, status=3).stdout,
                         r"\AREGRESSION: mix at app.c:9 ")
        self.assertEqual(len(self.lines("log")), 6)
        self.assertIn("mix", self.mmprof("summarize", "head").stdout)

    def test_the_command_gets_few_variables_and_the_baselines_locale(self):
        env = {"SECRET": "x", "WANTED": "y", "LANG": "C", "HOME": "/h", "TMPDIR": str(self.folder),
               "LD_LIBRARY_PATH": "/l"}
        command = "--env", "WANTED", "--env", "SET=z", "--", "sh", "-c", "env >seen"
        self.update("--threshold", "5", *command, env=env)
        self.check(*command, env={**env, "LANG": "C.UTF-8"})
        self.assertEqual({line for line in self.lines("seen") if not line.startswith(
            ("PATH=", "PWD=", "SHLVL=", "_="))},
            {"WANTED=y", "SET=z", "LANG=C", "HOME=/h", f"TMPDIR={self.folder}",
             "LD_LIBRARY_PATH=/l"})
        self.assertEqual(list(self.folder.glob("mmprof-*")), [])

    def test_every_run_gets_the_same_input(self):
        both = [word for name in "ab" for word in ("--bench", f"{name}=sh -c 'cat >>got'")]
        words = MMPROF, "check", "-b", "base/", "--update", *both
        self.run_command(*words, input="piped\n")
        with self.save(b"filed\n", "input").open() as file:
            self.run_command(*words, stdin=file)
        self.run_command("sh", "-c", '(sleep 0.3; echo late) | "$@"', "sh", *words)
        self.assertEqual(self.lines("got"), ["piped"] * 2 + ["filed"] * 2 + ["late"] * 2)

    def test_a_pipe_that_stays_silent_holds_nothing_up(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        self.assertRegex(self.record_once("true", stdin=reader).stdout, r"\AUPDATED")

    def test_its_output_is_shown_only_if_it_fails(self):
        done = self.record_once("echo out; echo err >&2")
        self.assertEqual((done.stdout.count("out"), done.stderr), (0, ""))
        self.assertRegex(self.record_once("echo out; echo err >&2; exit 7", status=4).stderr,
                         r"(?s)\| out\n.*\| err\n.*sh exited with status 7")
        self.assertIn("--prepare 'false' failed",
                      self.record_once("true", "--prepare", "false", status=1).stderr)
        self.assertIn("missing", self.update("--", "./missing", status=1).stderr)

    def test_a_second_run_that_starts_other_programs_excuses_nothing(self):
        self.build()
        make = "--", "sh", "-c", "[ -e made ] || { ./app; : >made; }"
        self.assertRegex(self.update(*make, status=4).stderr,
                         "the first run started app, sh.* but run 2 started sh; .*--prepare")
        self.update("--prepare", "rm -f made", *make)
        self.build(MIX=THOUSANDTH)
        (self.folder / "made").unlink()
        self.check(*make, status=4)
        self.assertIn("has costs for app, but", self.check(*make, status=4).stderr)

    def test_chance_is_explained_and_becomes_the_noise_and_a_pin_is_remembered(self):
        self.build(DICE)
        self.assertRegex(self.update("--", "./app").stdout,
                         "The 10 runs differ: .* in roll. .*read randomness; --pin random")
        for _ in range(5):
            self.check("--", "./app")
        self.update("--pin", "random", "-f", "ro*", "-x", "rot", "--", "./app")
        report = self.verdict("--", "./app")
        self.assertEqual([(row["label"], row["change"], row["noise"]) for row in report["items"]],
                         [("roll", 0, 0)])
        self.check("--pin", "", "--", "./app", status=4)

    def test_what_a_longer_path_costs_the_program_is_measured_and_excuses_no_more(self):
        reads_path = 'for (size_t i = strlen(getenv("PATH")); i--;) rare();'
        self.build(MAIN=reads_path)
        self.update("--", "./app")
        longer = {"PATH": os.environ["PATH"] + ":/nowhere" * 5}
        self.assertIn("Its paths or its environment differ",
                      self.check("--", "./app", env=longer).stdout)
        self.build(MAIN=reads_path + "for (int i = 0; i < 200; i++) rare();")
        self.check("--", "./app", env=longer, status=3)

    def test_so_is_what_its_own_path_costs_it(self):
        self.build(MAIN="for (size_t i = strlen(argv[0]); i--;) rare();")
        self.update("--", "./app")
        self.check("--", self.folder / "app")

    def test_benchmarks_share_a_baseline_and_a_report(self):
        self.build(MAIN="if (argc > 1) rare();")
        both = "--bench", "short=./app", "--bench", "long=./app 'a b'"
        self.update(*both)
        self.build(MAIN="for (int i = 0; argc > 1 && i < 50; i++) rare();")
        report = self.check(*both, status=3).stdout
        self.assertRegex(report, r"(?s)\AREGRESSION: in long, hash .*ok +short.*regressed +long")
        self.assertIn("Not run: long.", self.check("--name", "short", "--", "./app").stdout)
        self.assertIn("(long, short)", self.check("--", "./app", status=1).stderr)
        self.assertIn("no benchmark 'x'", self.check("--bench", "x=./app", status=1).stderr)
        self.assertRegex(self.check("--bench", "short=false", *both[2:], status=3).stdout,
                         "NOT COMPARABLE: in short, false exited")

    def test_an_interrupted_gate_leaves_nothing_behind(self):
        gate = subprocess.Popen([MMPROF, "check", "-b", "base.json", "--update", "--", "sh", "-c",
                                 ": >started; exec sleep 100"], cwd=self.folder,
                                env={**os.environ, "TMPDIR": str(self.folder)},
                                stdin=subprocess.DEVNULL)
        self.addCleanup(gate.kill)
        while gate.poll() is None and not (self.folder / "started").exists():
            time.sleep(0.01)
        gate.terminate()
        self.assertEqual(gate.wait(), -signal.SIGTERM)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["started"])

    def test_options_that_make_no_sense_are_named(self):
        for *words, saying in [("--pin", "all", "run", "--pin is for a command"),
                               ("run", "--", "true", "not both"), ("--bench", "a", "--bench takes"),
                               ("--bench", "a/b=true", "no slash"), ("--report", "json", "a file"),
                               ("--bench", "a=true", "--bench", "a=true", "twice"),
                               ("--floor", "1ms", "--", "true", "in instructions"),
                               ("-x", "f", "--", "true", "needs that")]:
            self.assertIn(saying, self.update(*words, status=2).stderr)
