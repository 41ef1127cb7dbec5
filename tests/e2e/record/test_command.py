"""The mmrec command."""

import signal
import subprocess

from harness import MMREC
from recording import PROGRAMS, RecorderCase

TOUR = (PROGRAMS / "macros", "tour")


class Running(RecorderCase):
    def test_it_ends_with_one_line_on_what_was_written(self):
        done = self.mmrec("--no-probes", "--", *TOUR)
        self.assertRegex(done.stderr, r"\Ammrec: wrote 1 profile \(\S+\skB\) to mmrec.data; "
                                      r"see it with: mmprof view\n\Z")
        self.assertEqual(done.stdout, "")
        self.assertIn("parse", self.mmprof("summarize").stdout)

    def test_each_process_of_the_command_has_a_profile_wherever_it_runs(self):
        done = self.mmrec("-o", "my run/", "sh", "-c", '"$@"; cd /; "$@"', "sh", *TOUR)
        self.assertIn(f"wrote {len(self.files('my run'))} profiles", done.stderr)
        self.assertIn("mmprof view 'my run/'", done.stderr)
        self.assertEqual(len(self.interval_files("my run")), 2)

    def test_the_command_keeps_its_streams_arguments_and_status(self):
        done = self.mmrec("--", "sh", "-c", 'cat; echo "$@" >&2; exit 42', "sh",
                          "-o", "--", "--help", input="in", status=42)
        self.assertEqual(done.stdout, "in")
        self.assertEqual([line for line in done.stderr.splitlines()
                          if not line.startswith("mmrec: ")], ["-o -- --help"])

    def test_the_command_inherits_only_what_mmrec_did(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
            self.assertEqual(self.mmrec("--", *command, preexec_fn=prepare).stdout,
                             self.run_command(*command, preexec_fn=prepare).stdout)

    def test_a_signal_to_mmrec_reaches_the_command(self):
        process = self.start_program("deaths", "in_three_scopes", "wait", 1,
                                     prefix=(MMREC, "-o", "out", "--"), stderr=subprocess.DEVNULL)
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        profile, = self.folder.glob("out/*.mm_profdata")
        self.assertIn("third?", self.load(profile).labels())

    def test_an_empty_recording_is_not_silent(self):
        self.assertIn("nothing was recorded: true did not use libmmrec",
                      self.mmrec("--no-probes", "true").stderr)
        self.assertIn("no events", self.run_under_mmrec("threads", "together", 1, 0).stderr)

    def test_loss_is_reported(self):
        done = self.mmrec("-o", "out", "--no-probes", "prlimit", "--fsize=300000",
                          PROGRAMS / "threads", "together", "1", "9999")
        self.assertIn(f"{self.load_only(lost=None).facts['lost']} events lost", done.stderr)

    def test_the_end_of_the_budget_is_reported(self):
        done = self.mmrec("--max-size", "100K", "-o", "out", PROGRAMS / "threads", "together",
                          "1", "9999")
        self.assertIn(f"{self.summary('out')['summed']} events added up past --max-size",
                      done.stderr)

    def test_a_process_that_outlives_the_command_is_left_to_finish(self):
        with subprocess.Popen([MMREC, "-o", "out", "--no-probes", "sh", "-c",
                               'exec 3<&0; mkfifo ready; "$@" <&3 >ready & read line <ready', "sh",
                               PROGRAMS / "threads", "idle", "5"], cwd=self.folder,
                              stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            self.assertEqual(process.wait(), 0)
            self.assertIn("still being recorded",
                          self.mmrec("-o", "out", "true", status=125).stderr)
            self.assertIn("1 still being written", process.communicate("\n")[1])
        self.assertEqual(list(self.load_only().steps().values()), [5])


class Failures(RecorderCase):
    def test_a_command_that_cannot_run_keeps_the_earlier_recording(self):
        self.mmrec("--", *TOUR)
        before = self.files("mmrec.data")
        (self.folder / "text").write_text("")
        for command, status, cause in [("no-such-\x1b[2J", 127, "no such command in PATH"),
                                       ("./missing", 127, "No such file"),
                                       ("./text", 126, "Permission denied"),
                                       ("text", 126, "Permission denied")]:
            done = self.mmrec("--", command, status=status, env={"PATH": str(self.folder)})
            self.assertIn(cause, done.stderr)
            self.assertNotIn("\x1b", done.stderr)
        self.assertEqual(self.files("mmrec.data"), before)

    def test_an_answer_that_cannot_be_written(self):
        with open("/dev/full", "w") as full:
            for option in ["--version", "--list-counters"]:
                self.assertIn("No space left", self.mmrec(option, stdout=full, status=125).stderr)

    def test_a_script_with_a_missing_interpreter(self):
        (self.folder / "script").write_text("#!/no/such/interpreter\n")
        (self.folder / "script").chmod(0o755)
        self.assertIn("cannot run ./script", self.mmrec("./script", status=127).stderr)

    def test_mistakes_stop_the_run_before_it_starts(self):
        for arguments, env, cause in [(["--bogus", "--"], {}, "--bogus"),
                                      (["--counter", "bogus"], {}, "cannot count bogus"),
                                      (["--max-size", "big"], {}, '--max-size is "big"'),
                                      (["--no-probes", "-x", "f"], {}, "leave out --no-probes"),
                                      (["--duration", "5d"], {}, '--duration is "5d"'),
                                      (["-o", ""], {}, "-o is empty"),
                                      (["-o", "/dev/null/x"], {}, "cannot create /dev/null/x"),
                                      ([], {"MMREC_IO": "fast"}, 'MMREC_IO is "fast"')]:
            done = self.mmrec(*arguments, "touch", "ran", env=env, status=125)
            self.assertIn(cause, done.stderr)
            self.assertEqual((done.stdout, self.files(".")), ("", []))
        self.assertIn("no command", self.mmrec("--", status=125).stderr)
