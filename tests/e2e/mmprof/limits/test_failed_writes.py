"""An output file appears whole or not at all, and a failed write exits 1, for every command."""

import os
import re
import signal
import subprocess
import time

from harness import MMPROF
from mmprof.limits.commands import COMMANDS, FIXED_OUTPUTS, VERBS, capped, seeds
from profiles import EVENTS, ReaderCase, recorded
from recording import RecorderCase, without_sanitizers

FILES = {command: name for command, name in COMMANDS.items() if name}
PRINTING = [*(f"{verb} -o -" for verb in VERBS),
            *(command for command, name in FIXED_OUTPUTS.items() if not name),
            "--help", "--version", "summarize --help", "measureme --help", "measureme crox --help"]


class FailedWrites(ReaderCase, RecorderCase):
    def setUp(self):
        super().setUp()
        self.save(seeds.tour(recorded()), "in")
        self.mmprof("check", "--update", "-b", "base", "in")
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self.env = {"TMPDIR": str(self.temporary)}

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def test_at_any_limit_on_size_the_old_file_stays_and_no_new_one_comes(self):
        for command, name in FILES.items():
            with self.subTest(command):
                self.mmprof(*command.split())
                size = (self.folder / name).stat().st_size
                for limit in size - 1, 0:
                    before = self.contents()
                    self.assert_refused(*command.split(), saying="File too large", env=self.env,
                                        **capped(FSIZE=limit))
                    self.assertEqual(self.contents(), before)
                    (self.folder / name).unlink(missing_ok=True)

    def test_a_failed_edit_in_place_keeps_the_input(self):
        before = self.contents()
        self.assert_refused("edit", "truncate", "--in-place", "in", saying="File too large",
                            env=self.env, **capped(FSIZE=100))
        self.assertEqual(self.contents(), before)

    def test_a_full_disk_is_named_and_left_as_it_was(self):
        (self.folder / "disk").mkdir()
        prefix = self.in_mount_namespace("""
            mount -t tmpfs -o size=64k tmpfs disk; cp in base disk; cd disk
            cat /dev/zero >filler 2>/dev/null || true
            mmprof=$1; shift
            for command; do "$mmprof" $command 2>&1 || echo "status $?:" $(ls -A); done""")
        said = self.run_command(*prefix, MMPROF, *FILES).stdout
        self.assertEqual(
            re.findall(r"mmprof: cannot write (?:\./)?(\S+): No space left.*\n(.*)", said),
            [(name, "status 1: base filler in") for name in FILES.values()])

    def test_a_full_or_closed_standard_output_is_an_error(self):
        with open("/dev/full", "w") as full:
            for command in PRINTING:
                with self.subTest(command):
                    self.assert_refused(*command.split(), stdout=full,
                                        saying="cannot write standard output: No space left")
                    self.assert_refused(*command.split(), preexec_fn=lambda: os.close(1),
                                        saying="cannot write standard output: Bad file")

    def test_no_other_file_takes_the_place_of_a_closed_stream(self):
        self.assert_refused("diff", "-", "in", input=self.contents()["in"].decode("latin-1"),
                            encoding="latin-1", preexec_fn=lambda: os.close(1), saying="Bad file")
        for streams in [1], [2], [0, 1, 2]:
            self.mmprof("summarize", "in", "-o", "out",
                        preexec_fn=lambda: [os.close(stream) for stream in streams])
            self.assertEqual(self.contents()["out"].decode(), self.mmprof("summarize", "in").stdout)
        self.assert_refused("summarize", "-", preexec_fn=lambda: os.close(0),
                            saying="cannot read standard input: Bad file")

    def interrupt(self, command, number, prefix=()):
        """Sends the signal as soon as some of the output is written."""
        with subprocess.Popen([*prefix, MMPROF, *command.split()], cwd=self.folder,
                              env={**os.environ, **self.env}, stdin=subprocess.DEVNULL,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
                              ) as process:
            while not self.has_written(process.pid) and process.poll() is None:
                time.sleep(0.0005)
            process.send_signal(number)
        return process.returncode

    @staticmethod
    def has_written(pid):
        with open(f"/proc/{pid}/io") as counts:
            return int(re.search(r"wchar: (\d+)", counts.read())[1]) > 20_000

    def make_long(self):
        profile = recorded().intervals(*((f"label {n}", n, n + 1) for n in range(3000)))
        profile.streams[EVENTS] += profile.streams[EVENTS][8:] * 30
        self.save(profile, "in")

    def assert_interruptions_leave_nothing(self, commands, signals, prefix=()):
        """A run may be quicker than its signal. It then leaves its output and nothing else."""
        self.make_long()
        before, hits = set(self.contents()), 0
        for command in commands:
            for number in signals:
                status = self.interrupt(command, number, prefix)
                self.assertIn(status, (0, -number), command)
                output = self.folder / FILES[command]
                if output.exists():
                    written = output.read_bytes()
                    self.mmprof(*command.split())
                    self.assertEqual(len(written), output.stat().st_size, command)
                    output.unlink()
                else:
                    hits += 1
                self.assertEqual(set(self.contents()), before, command)
                self.assertEqual(list(self.temporary.iterdir()), [], command)
        self.assertGreater(hits, 0)

    @without_sanitizers
    def test_a_kill_or_ctrl_c_midway_leaves_no_part_of_a_file(self):
        try:
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            self.skipTest("this file system has no O_TMPFILE")
        self.assert_interruptions_leave_nothing(FILES, [signal.SIGINT, signal.SIGKILL])

    def test_without_nameless_files_an_output_still_comes_whole_or_not_at_all(self):
        prefix = self.in_mount_namespace('mount -t tmpfs tmpfs /proc/$$/fd; exec "$@"')
        self.run_command(*prefix, MMPROF, "summarize", "in", "-o", "out")
        self.assertEqual(self.contents()["out"].decode(), self.mmprof("summarize", "in").stdout)
        (self.folder / "out").unlink()
        self.assert_interruptions_leave_nothing(
            ["dump in -o out"], [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], prefix)
