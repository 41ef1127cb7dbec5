"""What the libraries show to the linker, and what the packaging says of them."""

import re
from pathlib import Path

from harness import BUILD, SOURCE, Case
from shipping.headers import declarations
from shipping.installation import VERSION, plain_build_only

LIBRARIES = {"mmrec": BUILD / "recorder/libmmrec", "mmprof": BUILD / "analyzers/libmmprof"}
# The functions of libc that a library stands in front of.
WRAPPED = {"libmmrec": {"prctl", "syscall"}}


@plain_build_only
class Interface(Case):
    def symbols(self, option, path):
        listing = self.run_command("nm", option, "--defined-only", path).stdout
        names = set(re.findall(r"(?m) [^A] (\S+)$", listing))
        return names - WRAPPED.get(Path(path).stem, set())

    def test_each_shared_library_exports_its_header_and_nothing_else(self):
        for name, path in LIBRARIES.items():
            exported = [symbol.partition("@@") for symbol in self.symbols("-D", f"{path}.so")]
            self.assertEqual({symbol for symbol, _, _ in exported}, set(declarations(name)))
            packaged = re.findall(r"\(symver\)(\S+)",
                                  (SOURCE / f"debian/lib{name}0.symbols").read_text())
            self.assertEqual({version for _, _, version in exported}, set(packaged))
            self.assertIn(f"soname: [lib{name}.so.0]",
                          self.run_command("readelf", "-d", f"{path}.so").stdout)

    def test_the_static_libraries_keep_to_their_own_names(self):
        self.assertEqual(self.symbols("-g", f"{LIBRARIES['mmprof']}.a"),
                         set(declarations("mmprof")))
        names = self.symbols("-g", f"{LIBRARIES['mmrec']}.a")
        self.assertLessEqual(set(declarations("mmrec")), names)
        self.assertEqual({name.split("_")[0] for name in names}, {"mmrec"})

    def test_libmmrec_needs_only_libc_and_liburing(self):
        listing = self.run_command("readelf", "-d", f"{LIBRARIES['mmrec']}.so").stdout
        needed = set(re.findall(r"NEEDED.*\[(lib[a-z]+)", listing))
        self.assertEqual(needed - {"liburing", "libdl", "libpthread"}, {"libc"})

    def test_the_packages_have_the_projects_version(self):
        self.assertTrue((SOURCE / "debian/changelog").read_text().startswith(f"mmprof ({VERSION})"))
