"""An installed mmprof, wherever it came from, and the main job that every such one must do."""

import atexit
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, SANITIZE, SOURCE, Case
from record.sampler.sampling import NOBODY, OBJECTS, REFUSE

WORK = Path(__file__).with_name("work.c")
CALLS = {"parse": 3, "lex": 6}
VERSION = re.search(r"\bversion: '(.*?)'", (SOURCE / "meson.build").read_text())[1]
CMAKE_LISTS = f"""cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)
find_package(mmrec 99 QUIET)
if(mmrec_FOUND)
  message(FATAL_ERROR "a version that is too old was taken")
endif()
find_package(mmrec REQUIRED)
find_package(mmrec {VERSION} EXACT REQUIRED)
add_compile_definitions(_GNU_SOURCE MARKED)
add_executable(shared work.cpp)
target_link_libraries(shared mmrec::mmrec)
add_executable(static work.c)
target_link_libraries(static mmrec::mmrec_static -static)
"""

plain_build_only = unittest.skipIf(SANITIZE != "none", "a sanitized build is not shipped")


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"needs {' and '.join(missing)}; run ./dev checkers")


def need_request(way):
    if way not in os.environ.get("MMPROF_SHIPPING", "").split():
        raise unittest.SkipTest("a whole new build, which ./dev test-shipping makes")


def lasting_folder():
    """A folder that goes when the process ends."""
    folder = tempfile.mkdtemp(prefix="mmprof-test-")
    os.chmod(folder, 0o755)
    atexit.register(shutil.rmtree, folder)
    return Path(folder).resolve()


def rust_environment(home):
    """Keeps cargo out of the user's folders and settings, but for the toolchains of rustup."""
    return {"CARGO_HOME": f"{home}/.cargo", "CARGO_TARGET_DIR": "target",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))}


def run(*command, **options):
    """For setting up, outside any one test."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    return done.stdout


class Installation:
    """The files below a folder. If it is staged, they were built for the same place below /."""

    def __init__(self, folder, staged):
        self.prefix = next(folder.rglob("include/mmrec.h")).parents[1]
        self.libraries = next(folder.rglob("mmrec.pc")).parents[1]
        self.environment = {
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(self.libraries),
            "PKG_CONFIG_PATH": str(self.libraries / "pkgconfig"),
        }
        for path in self.libraries.glob("pkgconfig/*") if staged else ():
            path.write_text(re.sub(r"^prefix=.*", f"prefix={self.prefix}", path.read_text()))


@functools.cache
def installed_build():
    root = lasting_folder()
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    return Installation(root, staged=True)


def target_names(build):
    targets = json.loads((build / "meson-info/intro-targets.json").read_text())
    return {target["name"] for target in targets}


class InstalledCase(Case):
    """Runs commands as a user of self.installation does."""

    install = staticmethod(installed_build)

    @classmethod
    def setUpClass(cls):
        cls.installation = cls.install()

    def shell(self, script, **options):
        environment = {**self.installation.environment, **rust_environment(self.folder),
                       "HOME": str(self.folder)}
        return self.run_command("bash", "-euo", "pipefail", "-c", script, env=environment,
                                **options)

    def calls(self):
        """How often the latest recording has each function of work.c called."""
        items = json.loads(self.shell("mmprof summarize --format json").stdout)["items"]
        return {item["label"]: item["count"] for item in items if item["label"] in CALLS}

    def compile_work(self, flags):
        self.assertEqual(self.shell(f"cc -D_GNU_SOURCE '{WORK}' -o work {flags}").stderr, "")

    def need_probes(self):
        if os.geteuid() or "mmrec_collector" not in target_names(BUILD):
            self.skipTest("needs root and the collector")

    def need_counter(self, name):
        answer = re.search(rf"(?m)^{name} +(.*)", self.mmrec("--list-counters").stdout)[1]
        if answer != "yes":
            self.skipTest(f"the counter {name} works here? {answer}")


class MainJob:
    """Tests for an InstalledCase."""

    def test_both_commands_are_this_version(self):
        self.assertEqual(self.shell("mmrec --version; mmprof --version").stdout,
                         f"mmrec {VERSION}\nmmprof {VERSION}\n")

    def test_a_compiler_is_sampled_without_privileges_with_or_without_perf_events(self):
        self.folder.chmod(0o777)
        (self.folder / "words.cpp").write_text("#include <map>\nstd::map<int, int> words{{1, 2}};")
        nobody = "" if os.geteuid() else " ".join(NOBODY)
        prefixes = [nobody]
        if (OBJECTS / "mmrec-timers.so").exists():
            prefixes.append(f"{shlex.join(map(str, REFUSE))} {nobody}")
        for prefix in prefixes:
            done = self.shell(f"{prefix} sh -c 'mmrec -- g++ -O2 -c words.cpp && "
                              "mmprof summarize && mmprof flamegraph -o g.svg'")
            self.assertIn("toplev::main", done.stdout)
            self.assertIn("toplev::main", (self.folder / "g.svg").read_text())

    def test_an_instrumented_program_is_recorded(self):
        self.compile_work("-DMARKED $(pkg-config --cflags --libs mmrec)")
        self.shell("mmrec -- ./work")
        self.assertEqual(self.calls(), CALLS)

    def test_an_unmodified_program_is_probed(self):
        self.need_probes()
        self.compile_work("")
        self.shell("mmrec -f parse -f lex -- ./work")
        self.assertEqual(self.calls(), CALLS)

    def test_a_program_with_hooks_is_traced(self):
        if "mmrec-hooks" not in target_names(BUILD):
            self.skipTest("this C library cannot serve the function hooks")
        self.compile_work("-finstrument-functions")
        unprivileged = "" if os.geteuid() else "setpriv --bounding-set=-all --inh-caps=-all"
        self.shell(f"{unprivileged} mmrec -- ./work")
        self.assertEqual(self.calls(), CALLS)

    def test_exact_counts_pass_their_own_gate(self):
        self.need_counter("exact")
        self.compile_work("")
        for update in "--update", "":
            self.shell("mmrec --counter exact -f parse -f lex -- ./work;"
                       f"mmprof check --baseline baseline.json --threshold 0 {update}")
        self.assertEqual(self.calls(), CALLS)

    def test_libmmrec_links_either_way_with_no_warning(self):
        for static in "", "--static":
            self.compile_work(f"-DMARKED {static} $(pkg-config {static} --cflags --libs mmrec)")
            self.shell("mmrec -- ./work")
            self.assertEqual(self.calls(), CALLS)

    @needs("cmake")
    def test_cmake_finds_libmmrec_for_c_and_cpp(self):
        for name in "work.c", "work.cpp":
            shutil.copy(WORK, self.folder / name)
        (self.folder / "CMakeLists.txt").write_text(CMAKE_LISTS)
        self.shell(f"cmake -G Ninja -B build -DCMAKE_PREFIX_PATH={self.installation.prefix};"
                   "ninja -C build")
        for program in "shared", "static":
            self.shell(f"mmrec -- env -u LD_LIBRARY_PATH build/{program}")
            self.assertEqual(self.calls(), CALLS)

    def check_libmmprof(self, flags):
        self.compile_work("-DMARKED $(pkg-config --cflags --libs mmrec)")
        self.shell(f"mmrec -- ./work; cc '{SOURCE}/docs/examples/slowest.c' -o slowest {flags}")
        self.assertIn("lex: ", self.shell("./slowest mmrec.data").stdout)

    def test_libmmprof_links_either_way(self):
        self.check_libmmprof("$(pkg-config --cflags --libs mmprof)")
        self.check_libmmprof("$(pkg-config --static --cflags --libs mmprof | "
                             "sed s/-lmmprof/-l:libmmprof.a/)")

    def test_libmmprof_links_into_a_static_program(self):
        trial = self.shell("cc -static -xc - -u dwarf_end $(pkg-config --static --libs libdw)",
                           input="int main(void) {}", status=None)
        if "undefined reference" in trial.stderr:
            self.skipTest("this system's libdw.a lacks some of its own functions")
        self.check_libmmprof("-static $(pkg-config --static --cflags --libs mmprof)")

    def test_measuremes_commands_are_in_their_folder(self):
        self.compile_work("-DMARKED $(pkg-config --cflags --libs mmrec)")
        summarize = self.installation.prefix / "libexec/mmprof/summarize"
        self.assertRegex(self.shell(f"mmrec ./work; {summarize} summarize mmrec.data/*").stdout,
                         r"\| lex .*\| 6 ")
