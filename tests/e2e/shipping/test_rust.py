"""The Rust crate, as cargo gets it in each way, and under each counter."""

import functools
import json
import os
import re
import shutil
from pathlib import Path

from harness import SOURCE
from profiles import figures
from shipping.installation import (VERSION, InstalledCase, lasting_folder, needs, plain_build_only,
                                   run, rust_environment)

CRATE = SOURCE / "recorder/rust"
# In the order of their ends: the label, the arguments, and whether it is unfinished.
INTERVALS = [
    *(event for name in ("a.c", "größe.c", "cut")
      for event in (("lex",), ("lex",), ("parse", name))),
    ("id", str(2**64 - 1)), ("id", "7"), ("fold", "\ufffd.c", "-3", "true", "0.2", "x" * 300),
    ("doomed",), ("outlives", True), ("outer",)]
QUICKLY = {"CFLAGS": "-O0"}


def cargo(*arguments, cwd, **variables):
    return run("cargo", "--quiet", *arguments, cwd=cwd,
               env={**os.environ, **rust_environment(lasting_folder()), **variables})


def build_user(dependency, **variables):
    """Builds uses_rust.rs with `mmrec = { DEPENDENCY }`, which must draw no warning."""
    folder = lasting_folder()
    shutil.copy(Path(__file__).with_name("uses_rust.rs"), folder)
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "user"\nversion = "1.0.0"\nedition = "2021"\n'
        '[[bin]]\nname = "user"\npath = "uses_rust.rs"\n'
        f'[dependencies]\nmmrec = {{ {dependency} }}\n')
    said = cargo("build", "--release", cwd=folder, **variables)
    assert not said, said
    return folder / "target/release/user"


@functools.cache
def user_by_path():
    return build_user(f'path = "{CRATE}"')


@functools.cache
def repository():
    """A new repository with the files that the crate is built from."""
    folder = lasting_folder()
    for name in "recorder", "counters":
        shutil.copytree(SOURCE / name, folder / name, symlinks=True)
    shutil.copy(SOURCE / "LICENSE", folder)
    run("sh", "-ec", "git init; git add .; git -c user.name=test -c user.email=test@example.org "
        "-c commit.gpgsign=false commit -m crate", cwd=folder)
    return folder


@plain_build_only
@needs("cargo", "git")
class Crate(InstalledCase):
    def check_recording(self, folder="mmrec.data"):
        lines = self.mmprof("dump", "--intervals", "-f", "json", folder).stdout.splitlines()
        events = [json.loads(line) for line in lines]
        self.assertCountEqual(
            [(event["label"], *event["arguments"], *[True] * ("unfinished" in event))
             for event in events if event["type"] == "interval"], INTERVALS)
        self.assertIn("a worker with a long name",
                      [thread["name"] for thread in events[-1]["threads"]])
        summary = self.summary(folder)
        self.assertEqual((summary["instants"], summary["counts"], summary["values"][0]["last"],
                          summary["incomplete"]),
                         ([{"label": "miss", "count": 1}], [{"label": "tokens", "total": 9000}], 4,
                          False))
        return summary

    def check_program(self, program):
        self.assertEqual(self.shell(f"mmrec -- {program}").stdout, "evaluated\n")
        self.check_recording()

    def test_from_a_path(self):
        self.check_program(user_by_path())

    def test_from_a_git_url(self):
        self.check_program(build_user(f'git = "{repository().as_uri()}"', **QUICKLY))

    def test_a_package_has_all_that_its_own_tests_need(self):
        cargo("package", "--no-verify", "--target-dir", self.folder,
              cwd=repository() / "recorder/rust")
        self.run_command("tar", "-xf", f"package/mmrec-{VERSION}.crate")
        said = cargo("test", cwd=self.folder / f"mmrec-{VERSION}", **QUICKLY)
        self.assertRegex(said, r"(?s)(test result: ok. [1-9].*){2}")

    def test_with_the_installed_library(self):
        program = build_user(f'path = "{CRATE}", features = ["system"]',
                             **self.installation.environment)
        self.assertIn("[libmmrec.so.0]", self.run_command("readelf", "-d", program).stdout)
        self.check_program(program)

    def test_a_feature_compiles_it_away(self):
        program = build_user(f'path = "{CRATE}", features = ["disable"]', CC="false")
        done = self.run_command(program, "out", env={"MMREC_OUTPUT": "out"})
        self.assertEqual((done.stdout, os.listdir(self.folder)), ("", []))
        self.assertEqual(re.findall(rb"mmrec_active|outlives", program.read_bytes()), [])

    def test_unless_it_records_no_operand_is_evaluated(self):
        self.assertEqual((self.run_command(user_by_path()).stdout, os.listdir(self.folder)),
                         ("", []))

    def test_a_program_starts_and_stops_by_itself(self):
        self.assertRegex(self.run_command(user_by_path(), "out").stderr, r'^Err\(".*no-such')
        self.check_recording("out")

    def test_a_flight_recorder_saves_on_request_and_on_a_trigger(self):
        self.assertEqual(self.run_command(user_by_path(), env={"FLY": "1"}).stdout, "Some(1)\n")
        self.assertEqual(figures(self.summary("flight/snapshot-1"), "count"),
                         {"parse": 1, "lex": 2})
        self.assertIn("slow @ 42", self.mmprof("tree", "flight/snapshot-2").stdout)

    def test_under_every_counter_of_this_machine(self):
        names = re.findall(r"(?m)^(\S+) +yes$", self.mmrec("--list-counters").stdout)
        self.assertIn("wall-time", names)
        for name in names:
            with self.subTest(name):
                self.mmrec("--counter", name, "--", user_by_path())
                self.assertEqual(self.check_recording()["counter"], name)

    def test_the_exact_counter_sees_the_work_of_a_scope_and_none_of_its_own(self):
        self.need_counter("exact")
        self.mmrec("--counter", "exact", "--", user_by_path())
        lex, = self.summary("--label", "lex")["items"]
        self.assertAlmostEqual(lex["max"], 2 * lex["min"], delta=30)
