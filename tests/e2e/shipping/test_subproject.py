"""A strict parent project, which has mmprof as a meson subproject."""

import shutil

from harness import SOURCE, Case
from shipping.installation import CALLS, WORK, need_request, plain_build_only, run, target_names

WRAP = """[wrap-git]
directory = mmprof

[provide]
dependency_names = mmrec, mmprof
"""
RECORDING_PARENT = """
project('parent', 'c', default_options: ['c_std=c99', 'warning_level=3', 'werror=true'])
add_project_arguments('-D_GNU_SOURCE', '-DMARKED', language: 'c')
work = executable('work', 'work.c', 'hidden.c', dependencies: dependency('mmrec'))
executable('work_static', 'work.c', dependencies: dependency('mmrec', static: true))
"""
READING_PARENT = RECORDING_PARENT + """
executable('slowest', 'slowest.c', dependencies: dependency('mmprof'))
executable('slowest_static', 'slowest.c', dependencies: dependency('mmprof', static: true))
test('record', find_program('mmrec'), args: ['--counter', 'wall-time', '--', work])
"""


@plain_build_only
class Subproject(Case):
    def quietly(self, *command):
        said = run(*command, cwd=self.folder)
        self.assertNotRegex(said, r"(?i)warning:|deprecat")
        return said

    def configure(self, parent, *options):
        (self.folder / "subprojects").mkdir()
        (self.folder / "subprojects/mmprof").symlink_to(SOURCE)
        (self.folder / "subprojects/mmprof.wrap").write_text(WRAP)
        (self.folder / "meson.build").write_text(parent)
        (self.folder / "hidden.c").write_text(
            "#if __has_include(<lane.h>)\n#error a private header shows\n#endif\nint hidden;\n")
        shutil.copy(WORK, self.folder)
        shutil.copy(SOURCE / "docs/examples/slowest.c", self.folder)
        return self.quietly("meson", "setup", "build", "--force-fallback-for=mmprof", *options)

    def test_a_parent_gets_libmmrec_and_its_header_and_nothing_else(self):
        self.assertNotRegex(self.configure(RECORDING_PARENT), r"(?i)glib|cmocka|C\+\+")
        self.assertEqual(target_names(self.folder / "build"),
                         {"work", "work_static", "mmrec", "mmrec_core"})
        self.quietly("ninja", "-C", "build", "work.p/work.c.o", "work.p/hidden.c.o")

    def check_linking(self, default):
        need_request("subproject")
        self.configure(RECORDING_PARENT, f"-Ddefault_library={default}")
        self.quietly("ninja", "-C", "build")
        for program, is_shared in ("work", default == "shared"), ("work_static", False):
            self.mmrec("--no-probes", f"build/{program}")
            self.assertEqual({item["label"]: item["count"] for item in self.summary()["items"]},
                             CALLS)
            needed = self.run_command("readelf", "-d", f"build/{program}").stdout
            self.assertEqual("libmmrec.so" in needed, is_shared)

    def test_a_parent_links_the_shared_library_unless_it_asks_for_the_other(self):
        self.check_linking("shared")

    def test_a_parent_of_static_libraries_gets_the_static_one(self):
        self.check_linking("static")

    def test_with_the_reader_it_gets_libmmprof_and_the_commands(self):
        need_request("subproject")
        self.configure(READING_PARENT, "-Dmmprof:reader=true")
        self.quietly("ninja", "-C", "build")
        self.assertRegex(self.quietly("meson", "test", "-C", "build"), r"Ok: +1\b")
        for program in "slowest", "slowest_static":
            self.assertIn("lex: ", self.run_command(f"build/{program}", "build/mmrec.data").stdout)
