"""The installed build, as programs and build systems outside the checkout meet it."""

import shutil

from harness import SOURCE
from shipping.installation import CALLS, WORK, InstalledCase, MainJob, needs, plain_build_only

CMAKE_LISTS = """cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(PkgConfig REQUIRED)
add_compile_definitions(_GNU_SOURCE MARKED)
foreach(pair "work;mmrec" "slowest;mmprof")
  list(POP_FRONT pair program library)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PkgConfig::${library})
  add_executable(${program}_static ${program}.c)
  target_include_directories(${program}_static PRIVATE ${${library}_INCLUDE_DIRS})
  target_link_libraries(${program}_static -static ${${library}_STATIC_LDFLAGS})
endforeach()
"""


@plain_build_only
class Installed(MainJob, InstalledCase):
    def test_a_static_program_knows_event_names_if_it_links_libpfm(self):
        self.need_counter("page-faults")
        flags = "-DMARKED -static $(pkg-config --static --cflags --libs mmrec)"
        self.compile_work(flags)
        refusal = self.shell("MMREC_OUTPUT=refused MMREC_COUNTER=page-faults ./work").stderr
        self.assertIn("-u pfm_initialize -lpfm", refusal)
        self.compile_work(flags + " -u pfm_initialize -lpfm")
        self.shell("mmrec --counter page-faults -- ./work")
        self.assertEqual((self.summary()["counter"], self.calls()), ("page-faults", CALLS))

    @needs("cmake")
    def test_cmake_links_both_libraries_either_way(self):
        shutil.copy(WORK, self.folder)
        shutil.copy(SOURCE / "docs/examples/slowest.c", self.folder)
        (self.folder / "CMakeLists.txt").write_text(CMAKE_LISTS)
        self.shell("cmake -G Ninja -B build && ninja -C build")
        for linkage in "", "_static":
            said = self.shell(f"mmrec build/work{linkage}; build/slowest{linkage} mmrec.data")
            self.assertIn("lex: ", said.stdout)
