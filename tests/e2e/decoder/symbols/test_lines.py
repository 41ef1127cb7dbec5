"""Files, lines and inlined frames, held against llvm-symbolizer at every instruction."""

import functools
import http.server
import os
import shutil
import threading

from decoder.symbols.asking import Resolver, instructions, llvm_frames
from decoder.symbols.naming import BASE, PROGRAMS, Binary, NamingCase, Questions

OURS = r"^(main|_Z6secondi)$"
AREA = "shapes::square<int>::area"
DEEPEST = (AREA, "shapes::cube", "main")
RUST = """
#[inline(always)]
fn square(side: usize) -> usize { std::hint::black_box(side) * side }
#[inline(never)]
fn total(count: usize) -> usize { (0..count).map(square).sum() }
fn main() { println!("{}", total(std::env::args().count())); }
"""
GO = """package main
import "os"
var sink int
func square(side int) int { sink += side; return side * sink }
func cube(side int) int { return square(side) * sink }
func main() { for i := 0; i < len(os.Args); i++ { sink += cube(i) } }
"""


def places(frames):
    return [(os.path.realpath(frame.file), frame.line) if frame.line else None for frame in frames]


class LinesCase(NamingCase):
    def compile(self, name, *flags, compiler="g++"):
        self.require(compiler)
        for unit in "FIRST", "SECOND":
            self.run_command(compiler, "-O2", "-g", *flags, f"-D{unit}_UNIT", "-c",
                             PROGRAMS / "inlined.cpp", "-o", f"{name}-{unit}.o")
        self.run_command(compiler, "-O2", "-g", *flags, "-Wl,--build-id", f"{name}-FIRST.o",
                         f"{name}-SECOND.o", "-o", name)
        return self.folder / name

    def expect(self, path, pattern=OURS):
        self.require("llvm-symbolizer")
        addresses = instructions(path, pattern)
        return dict(zip(addresses, llvm_frames(path, addresses)))

    def check_frames(self, path, expected, deepest=DEEPEST):
        """Returns the frames of each address."""
        resolver = Resolver(self)
        resolver.load(7, Binary(path))
        found = {address: resolver.locate(7, BASE + address).frames for address in expected}
        self.assertEqual({address: places(frames) for address, frames in found.items()},
                         {address: places(frames) for address, frames in expected.items()})
        self.assertIn(deepest, {tuple(frame.function for frame in frames)[:len(deepest)]
                                for frames in found.values()})
        return found


class Dwarf(LinesCase):
    def each_dialect(self, check):
        for compiler in "g++", "clang++":
            for version in 4, 5:
                with self.subTest(compiler=compiler, version=version):
                    check(f"{compiler}{version}", f"-gdwarf-{version}", compiler=compiler)

    def test_both_versions_from_both_compilers_without_an_index_of_addresses(self):
        def check(*arguments, **options):
            program = self.compile(*arguments, **options)
            expected = self.expect(program)
            self.run_command("objcopy", "--remove-section=.debug_aranges", program)
            found = self.check_frames(program, expected)
            self.assertEqual({frame.first_line for frames in found.values() for frame in frames
                              if frame.function == AREA and frame.line}, {9})
        self.each_dialect(check)

    def test_split_units_in_objects_and_in_a_package(self):
        def check(name, version, compiler):
            program = self.compile(name, version, "-gsplit-dwarf", compiler=compiler)
            # llvm-symbolizer 14 misses inlined calls in split units, so it gets an unsplit twin.
            expected = self.expect(self.compile("twin", version, compiler=compiler))
            objects = sorted(self.folder.glob(f"{name}-*.dwo"))
            self.check_frames(program, expected)
            if (compiler, version) == ("g++", "-gdwarf-5"):
                return  # llvm-dwp 14 never ends on these objects, and binutils' dwp is for DWARF 4
            self.require("llvm-dwp")
            self.run_command("llvm-dwp", *objects, "-o", f"{name}.dwp")
            for path in objects:
                path.unlink()
            self.check_frames(program, expected)
        self.each_dialect(check)

    def test_a_split_unit_of_another_build_gives_no_frames(self):
        program = self.compile("app", "-gsplit-dwarf")
        expected = self.expect(program, "^main$")
        self.compile("other", "-gsplit-dwarf", "-Dcube=wrong")
        shutil.copy(self.folder / "other-FIRST.dwo", self.folder / "app-FIRST.dwo")
        self.check_frames(program, {address: frames[:1] for address, frames in expected.items()},
                          ("main",))

    def test_compressed_sections(self):
        expected = self.expect(self.compile("app"))
        for method in "zlib", "zlib-gnu", "zstd":
            with self.subTest(method):
                if self.run_command("objcopy", f"--compress-debug-sections={method}", "app", method,
                                    status=None).returncode:
                    self.skipTest(f"this objcopy has no {method}")
                self.check_frames(self.folder / method, expected)

    def test_a_separate_debug_file_whose_shared_part_dwz_has_moved(self):
        self.require("dwz")
        program = self.compile("app")
        expected = self.expect(program)
        for name in "app.debug", "twin.debug":
            self.run_command("objcopy", "--only-keep-debug", "app", name)
        self.run_command("dwz", "--multifile", "shared", "--relative", "app.debug", "twin.debug")
        self.assertTrue((self.folder / "shared").exists())
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
        self.check_frames(program, expected)

    def test_link_time_optimisation(self):
        program = self.compile("app", "-flto")
        self.check_frames(program, self.expect(program))

    def test_a_function_that_the_linker_dropped_lends_no_lines(self):
        program = self.compile("app", "-ffunction-sections", "-Wl,--gc-sections")
        resolver = Resolver(self)
        resolver.load(7, Binary(program))
        frames = [resolver.locate(7, BASE + address).frames
                  for address in instructions(program, OURS + "|^_start$")]
        source = (PROGRAMS / "inlined.cpp").read_text().splitlines()
        self.assertNotIn(source.index("    TEN(TEN(TEN(sink = 1;)))") + 1,
                         {frame.line for stack in frames for frame in stack})
        self.assertIn(DEEPEST, {tuple(frame.function for frame in stack) for stack in frames})

    def test_rust(self):
        self.require("rustc")
        (self.folder / "app.rs").write_text(RUST)
        for splitting in "off", "packed":
            self.run_command("rustc", "-O", "-g", f"-Csplit-debuginfo={splitting}", "app.rs")
            program = self.folder / "app"
            self.check_frames(program, self.expect(program, "3app5total"),
                              ("core::hint::black_box", "app::square"))

    def test_a_stripped_go_program(self):
        self.require("go")
        (self.folder / "app.go").write_text(GO)
        self.run_command("go", "build", "app.go", env={"GOCACHE": str(self.folder / "cache")})
        program = self.folder / "app"
        expected = self.expect(program, r"^main\.main$")
        self.run_command("strip", program)
        self.check_frames(program, expected, ("main.square", "main.cube", "main.main"))


class PerfData(LinesCase):
    def record(self, program):
        """One sample in the most deeply inlined code. Returns the frames there."""
        self.binary, data = Binary(program), Questions()
        self.address, frames = max(self.expect(program, "^main$").items(),
                                   key=lambda item: (item[1][0].line > 0, len(item[1])))
        data.load(7, self.binary, build_id=self.binary.build_id)
        data.sample(7, [BASE + self.address])
        data.write(self.folder / "perf.data")
        return frames

    def stack(self, *options):
        (stack,) = self.folded("perf.data", *options)[0]
        return stack[::-1]

    def test_samples_have_inlined_frames_lines_files_and_modules(self):
        frames = self.record(self.compile("app"))
        self.assertEqual(self.stack(), DEEPEST)
        self.assertEqual(self.stack("--no-inline"), ("main",))
        for options, label in [
                (["line"], f"{frames[0].file}:{frames[0].line}"),
                (["line", "--no-inline"], f"{frames[-1].file}:{frames[-1].line}"),
                (["file"], frames[0].file), (["module"], str(self.binary.path))]:
            items = self.summary("perf.data", "--by", *options)["items"]
            self.assertEqual([item["label"] for item in items if item["self"]], [label])

    def serve(self, folder):
        """Starts a debuginfod server, and returns the list of the paths that it is asked for."""
        asked = []

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                asked.append(self.path)

        server = http.server.HTTPServer(("127.0.0.1", 0),
                                        functools.partial(Handler, directory=folder))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.env.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}", no_proxy="*",
                        DEBUGINFOD_CACHE_PATH=str(self.folder / "downloads"))
        return asked

    def test_debuginfod_is_asked_only_with_the_option(self):
        program = self.compile("app")
        self.record(program)
        served = self.folder / "served/buildid" / self.binary.build_id.hex()
        served.mkdir(parents=True)
        self.run_command("objcopy", "--only-keep-debug", program, served / "debuginfo")
        self.run_command("strip", program)
        asked = self.serve(self.folder / "served")
        self.assertEqual(self.stack(), (f"app+{self.binary.at('main', 0):#x}",))
        self.assertEqual(asked, [])
        self.assertEqual(self.stack("--debuginfod"), DEEPEST)
        self.assertEqual(asked, [f"/buildid/{served.name}/debuginfo"])
        program.rename(served / "executable")
        self.assertEqual(self.stack("--debuginfod"), DEEPEST)
        self.env["DEBUGINFOD_URLS"] = ""
        self.assertIn("DEBUGINFOD_URLS names no server",
                      self.folded("perf.data", "--debuginfod")[1])
