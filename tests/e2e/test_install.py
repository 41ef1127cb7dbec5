"""The installed product, as a program outside the checkout meets it."""

import re
import shlex
import shutil

from harness import BUILD, SOURCE
from recording import RecorderCase, without_sanitizers

EXAMPLES = SOURCE / "docs/examples"


class Library(RecorderCase):
    def test_libmmrec_exports_the_headers_names_and_nothing_else(self):
        header = (SOURCE / "recorder/mmrec.h").read_text()
        declared = set(re.findall(r"(?m)^MMREC_(?:API|DATA_) [^(;]*\b(mmrec_\w+)[(;]", header))
        self.assertLessEqual({"mmrec_active", "mmrec_start"}, declared)
        listing = self.run_command("nm", "--dynamic", "--defined-only",
                                   BUILD / "recorder/libmmrec.so").stdout
        self.assertEqual(set(re.findall(r" [TDBR] ([a-z]\w+)@", listing)), declared)

    def test_the_static_library_keeps_to_its_prefix(self):
        listing = self.run_command("nm", "--extern-only", "--defined-only",
                                   BUILD / "recorder/libmmrec.a").stdout
        self.assertEqual({name.split("_")[0] for name in re.findall(r" [A-Z] ([a-z]\w+)", listing)},
                         {"mmrec"})

    @without_sanitizers
    def test_libmmrec_needs_only_libc_and_liburing(self):
        listing = self.run_command("readelf", "-d", BUILD / "recorder/libmmrec.so").stdout
        needed = set(re.findall(r"NEEDED.*\[(lib[a-z]+)", listing))
        self.assertEqual(needed - {"liburing", "libdl", "libpthread"}, {"libc"})


class Examples(RecorderCase):
    def test_compress(self):
        self.mmrec("--no-probes", BUILD / "docs/examples/compress")
        counts = {item["label"]: item["count"] for item in self.summary()["items"]}
        self.assertEqual((counts["block"], counts["deflate fast"], counts["checksum"]),
                         (96, 96, 192))
        self.assertEqual(len(self.load_only("mmrec.data").thread_names), 4)

    def test_queries(self):
        for _ in range(2):
            self.assertEqual(self.run_command(BUILD / "docs/examples/queries").stdout, "144\n")
        labels = self.load_only(".").labels()
        self.assertEqual((len(labels), labels[-1]), (465, "fibonacci|12"))


@without_sanitizers
class Installed(RecorderCase):
    def setUp(self):
        super().setUp()
        self.run_command("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir",
                         self.folder / "root")
        self.package_files = next(self.folder.rglob("mmrec.pc")).parent
        self.prefix = next(self.folder.rglob("include/mmrec.h")).parents[1]

    def flags(self, *arguments):
        return shlex.split(self.run_command(
            "pkg-config", f"--define-variable=prefix={self.prefix}", "--cflags", "--libs",
            *arguments, env={"PKG_CONFIG_PATH": str(self.package_files)}).stdout)

    def record_and_read(self, source, *flags, env=None):
        self.run_command("cc", shutil.copy(source, self.folder), "-o", "program", *flags)
        self.run_command(self.prefix / "bin/mmrec", "--no-probes", "./program", env=env)
        return self.run_command(self.prefix / "bin/mmprof", "summarize").stdout

    def test_a_program_builds_with_pkg_config_records_and_is_read(self):
        env = {"LD_LIBRARY_PATH": str(self.package_files.parent)}
        self.assertIn("deflate fast", self.record_and_read(
            EXAMPLES / "compress.c", *self.flags("mmrec"), "-lz", "-pthread", env=env))
        self.run_command("cc", EXAMPLES / "slowest.c", "-o", "slowest", *self.flags("mmprof"))
        self.assertIn("deflate", self.run_command("./slowest", "mmrec.data", env=env).stdout)

    def test_a_program_links_statically(self):
        self.assertIn("deflate fast", self.record_and_read(
            EXAMPLES / "compress.c", "-static", *self.flags("--static", "mmrec"), "-lz"))

    def test_libmmprof_links_statically(self):
        self.mmrec("--no-probes", BUILD / "docs/examples/compress")
        self.run_command("cc", EXAMPLES / "slowest.c", "-static", "-o", "slowest",
                         *self.flags("--static", "mmprof"))
        self.assertIn("deflate", self.run_command("./slowest", "mmrec.data").stdout)

    def test_the_readmes_example_records(self):
        source = self.folder / "root/readme.c"
        source.write_text(re.search(r"```c\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)[1])
        self.assertIn("parse", self.record_and_read(
            source, *self.flags("mmrec"), env={"LD_LIBRARY_PATH": str(self.package_files.parent)}))
