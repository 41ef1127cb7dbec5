"""The folder that mmrec records to, and the one that keeps the recording before."""

import fcntl
import gzip
import os
import shutil
import signal
import subprocess

from harness import MMPROF, MMREC, SOURCE
from record.exact.counting import TOOL
from recording import PROGRAMS, RecorderCase, Recording

TOUR = ("--no-probes", PROGRAMS / "macros", "tour")


def then(script):
    """A command that records, and goes on with a shell script."""
    return ("--no-probes", "sh", "-c", f'"$0" tour; {script}', PROGRAMS / "macros")


class FolderCase(RecorderCase):
    def names(self, folder):
        return sorted(os.listdir(self.folder / folder))

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def run_twice(self, folder="out"):
        for _ in range(2):
            self.mmrec("-o", folder, *TOUR)

    def assert_refused(self, saying):
        before = self.contents()
        self.assertIn(saying, self.mmrec("-o", "out", *TOUR, status=125).stderr)
        self.assertEqual(self.contents(), before)


class Rotation(FolderCase):
    def test_a_file_system_without_shared_mappings_is_refused_before_the_run(self):
        prefix = self.in_mount_namespace(
            'mkdir out; mount -t mqueue none out; "$@" || echo $?; ls out')
        done = self.run_command(prefix[0], "--ipc", *prefix[1:], MMREC, "-o", "out", "echo",
                                "ran")
        self.assertEqual(done.stdout, "125\n")
        self.assertRegex(done.stderr, r"\Ammrec: .*no shared writable mappings.* with -o.*\n\Z")

    def test_the_earlier_recording_becomes_old(self):
        runs = []
        for _ in range(3):
            self.mmrec("-o", "out/", *TOUR)
            runs.append(self.names("out"))
        self.assertEqual(self.names("."), ["out", "out.old"])
        self.assertEqual(self.names("out.old"), runs[1])
        self.assertNotEqual(runs[1], runs[2])

    def test_a_failed_command_leaves_a_note_that_is_set_aside_with_its_recording(self):
        self.mmrec("-o", "out", *then("exit 3"), status=3)
        self.mmrec("-o", "out", *then("kill -KILL $$"), status=-signal.SIGKILL)
        self.assertEqual((self.folder / "out.old/command-failed").read_text(), "3\n")
        self.assertEqual((self.folder / "out/command-failed").read_text(), "signal 9\n")

    def test_a_folder_with_anything_else_is_refused_and_kept(self):
        self.mmrec("-o", "out", *TOUR)
        self.mmrec("-o", "out", *TOUR)
        for stranger in ("out/notes.txt", "out/.hidden", "out.old/notes.txt"):
            with self.subTest(stranger):
                (self.folder / stranger).write_text("kept")
                before = sorted(self.folder.rglob("*"))
                self.assertIn(stranger, self.mmrec("-o", "out", *TOUR, status=125).stderr)
                self.assertEqual(sorted(self.folder.rglob("*")), before)
                (self.folder / stranger).unlink()

    def test_a_file_or_a_link_in_the_way_is_refused_and_kept(self):
        self.mmrec("-o", "kept", *TOUR)
        self.mmrec("-o", "out", *TOUR)
        os.symlink("kept", self.folder / "out.old")
        self.assertIn("not a folder", self.mmrec("-o", "out", *TOUR, status=125).stderr)
        profile, = self.files("kept")
        self.assertIn("not a folder", self.mmrec("-o", profile, *TOUR, status=125).stderr)
        self.assertIn("parse", self.load(profile).labels())

    def test_a_run_that_records_nothing_or_cannot_start_changes_nothing(self):
        broken = self.folder / "broken"
        broken.write_text("#!/no/such/interpreter\n")
        broken.chmod(0o755)
        for _ in range(3):
            self.mmrec("-o", "out", *TOUR)
            before = self.contents()
            for *command, status in [("--no-probes", "true", 0), ("--no-probes", "false", 1),
                                     ("--no-probes", broken, 127), (broken, 127)]:
                done = self.mmrec("-o", "out", *command, status=status)
                self.assertIn("still holds the earlier recording", done.stderr)
                self.assertEqual(self.contents(), before, command)

    def test_the_working_folder_stays_and_shows_the_new_run(self):
        for place, output in (("one", "."), ("two/inner", "..")):
            working = self.folder / place
            working.mkdir(parents=True)
            inode, folder = working.stat().st_ino, place.split("/")[0]
            runs = []
            for _ in range(3):
                self.mmrec("-o", output, *TOUR, cwd=working)
                runs.append(set(self.names(folder)) - {"inner"})
            self.assertEqual(working.stat().st_ino, inode)
            self.assertEqual(set(self.names(folder + ".old")), runs[1])
            self.assertEqual((len(runs[2]), runs[1] & runs[2]), (1, set()))

    def test_a_mount_point_is_rotated_by_copying(self):
        prefix = self.in_mount_namespace("""
            mkdir out; mount -t tmpfs none out; mkdir out/lost+found
            "$@"; "$@"; cp -a out second; "$@"; cp -a out third
            "$1" -o out --no-probes true; diff -r out third""")
        self.run_command(*prefix, MMREC, "-o", "out", *TOUR)
        old, = self.files("out.old")
        second = self.folder / "second" / old.name
        self.assertEqual(old.read_bytes(), second.read_bytes())
        self.assertEqual(old.stat().st_mode, second.stat().st_mode)
        self.assertNotIn(old.name, self.names("third"))


class Ownership(FolderCase):
    def need_attributes(self):
        try:
            os.setxattr(self.folder, "user.test", b"1")
        except OSError:
            self.skipTest("the scratch folder has no extended attributes")

    def test_a_renamed_or_edited_profile_is_kept(self):
        for script in ("mv * release.mm_profdata", 'for f in *; do mv $f ${f%.*}-7.${f#*.}; done',
                       '"$0" edit filter --label parse --in-place .'):
            with self.subTest(script):
                self.run_twice()
                self.run_command("sh", "-ec", "cd out.old; " + script, MMPROF)
                self.assert_refused("will not delete")
                shutil.rmtree(self.folder / "out.old")

    def test_a_profile_that_was_put_there_under_its_own_name_is_kept(self):
        self.need_attributes()
        for script in ("cp other/* out.old", "cp -a other/* out.old", "mv other/* out.old",
                       "cp -a out/* out.old", "rm -r out.old; cp -r other out.old",
                       "cp other/* out.old/*", "rm -r out.old; mv other out.old"):
            with self.subTest(script):
                self.mmrec("-o", "other", *TOUR)
                self.run_twice()
                self.run_command("sh", "-ec", script)
                self.assert_refused("will not delete")
                shutil.rmtree(self.folder / "out.old")

    def test_a_users_profile_in_the_folder_itself_is_set_aside_but_never_deleted(self):
        self.mmrec("-o", "out", *TOUR)
        self.files()[0].rename(self.folder / "out/release.mm_profdata")
        self.mmrec("-o", "out", *TOUR)
        self.assert_refused("out.old/release.mm_profdata")

    def test_a_profile_of_the_first_release_is_known_by_its_name(self):
        data = gzip.decompress((SOURCE / "tests/e2e/fixtures/tour-1.mm_profdata.gz").read_bytes())
        stored = Recording(data)
        stem = f"{stored.facts['program']}-{stored.metadata['process_id']}"
        self.run_twice()
        for name in (stem, stem + "-2", stem + "-2024"):
            (self.folder / f"out.old/{name}.mm_profdata").write_bytes(data)
        self.assert_refused(stem + "-2024")
        (self.folder / f"out.old/{stem}-2024.mm_profdata").unlink()
        before = self.names("out")
        self.mmrec("-o", "out", *TOUR)
        self.assertEqual(self.names("out.old"), before)

    def test_what_a_program_recorded_there_by_itself_is_rotated_but_a_copy_is_kept(self):
        self.need_attributes()
        self.run_program("macros", "tour")
        self.run_twice()
        self.run_program("macros", "tour", env={"MMREC_OUTPUT": "other"})
        copy = shutil.copy(*self.files("other"), self.folder / "out")
        self.mmrec("-o", "out", *TOUR)
        self.assert_refused(os.path.basename(copy))

    def test_a_project_can_be_moved_or_copied_with_its_recordings(self):
        self.run_twice("here/out")
        (self.folder / "here").rename(self.folder / "there")
        self.run_twice("there/out")
        shutil.copytree(self.folder / "there", self.folder / "copy")
        self.run_twice("copy/out")
        self.assertEqual(len(self.names("copy/out.old")), 1)

    def test_a_profile_from_a_folder_of_the_same_name_is_kept(self):
        self.need_attributes()
        self.run_twice()
        saved, = self.files("out.old")
        saved.rename(self.folder / "saved")
        self.mmrec("-o", "out", *TOUR)
        (self.folder / "saved").rename(saved)
        self.assert_refused(saved.name)

    def test_a_program_with_an_odd_name_is_rotated(self):
        for name in (b"caf\xe9 1-2", "\u65e5".encode() * 80):
            program = os.path.join(os.fsencode(self.folder), name)
            os.symlink(PROGRAMS / "macros", program)
            for _ in range(3):
                self.mmrec("-o", "out", "--no-probes", program, "tour")
            self.assertEqual(len(self.names("out.old")), 1)


class Lock(FolderCase):
    def start(self, *command):
        """Starts mmrec on a command that prints a line, and then reads one."""
        process = subprocess.Popen([MMREC, "-o", "out", *command], cwd=self.folder,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.DEVNULL)
        self.addCleanup(process.__exit__, None, None, None)
        self.assertTrue(process.stdout.readline())
        return process

    def test_a_second_run_is_refused_with_every_engine(self):
        for engine in [(), ("--no-probes",), *[("--counter", "exact")] * TOOL.exists()]:
            with self.subTest(engine):
                first = self.start(*engine, "sh", "-c", "echo; read line")
                done = self.mmrec("-o", "./out/", *engine, "touch", "ran", status=125)
                self.assertIn("in use by another mmrec", done.stderr)
                first.communicate(b"\n")
                self.assertEqual(first.returncode, 0)
                self.assertNotIn("ran", self.names("."))

    def test_the_old_folder_is_not_taken_from_another_run(self):
        self.run_twice()
        held = os.open(self.folder / "out.old", os.O_RDONLY)
        self.addCleanup(os.close, held)
        fcntl.flock(held, fcntl.LOCK_EX)
        self.assert_refused("in use by another mmrec")

    def test_a_killed_mmrec_leaves_no_lock_and_its_profiles_are_rotated(self):
        self.run_twice()
        earlier = self.names("out")
        first = self.start(*then("echo; read line"))
        first.kill()
        first.wait()
        self.assertLessEqual(set(earlier), set(self.names("out.old")))
        self.run_twice()
        self.assertEqual([len(self.names(folder)) for folder in ("out", "out.old")], [1, 1])
