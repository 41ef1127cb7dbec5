"""The resolver of running processes, whose files may change or go while it works."""

import os
import shutil
import time
from pathlib import Path

from decoder.symbols.asking import Resolver
from decoder.symbols.naming import BASE, PAGE, NamingCase
from decoder.symbols.side_files import bare, jitdump, load, move

CODE = 0x10000
PID = 2**22 + os.getpid() * 2  # too high to be a process with a map in /tmp


class Files(NamingCase):
    def setUp(self):
        super().setUp()
        self.resolver = Resolver(self)
        self.binary = self.library("a.so", first=8, filler=16 * PAGE, second=8)
        self.resolver.load(7, self.binary)

    def test_a_file_is_read_after_it_was_replaced(self):
        self.binary.path.unlink()
        successor = self.library("a.so", other=8)
        self.resolver.load(8, successor)
        location = self.resolver.locate(7, self.binary.at("first") + 1)
        self.assertEqual(location, (str(self.binary.path), self.binary.at("first", 0) + 1,
                                    [("first", "", 0, 0)]))
        self.assertEqual(self.resolver.name(8, successor.at("other")), "other")
        self.assertEqual(self.resolver.warnings(), [])

    def test_a_truncated_file_gives_no_names_and_no_crash(self):
        os.truncate(self.binary.path, PAGE)
        self.assertEqual(self.resolver.name(7, self.binary.at("second")), "[a.so]")
        self.assert_warnings("\n".join(self.resolver.warnings()), ["a.so was overwritten"])

    def test_an_overwritten_file_lends_no_names_to_the_earlier_process(self):
        successor = self.library("b.so", other=8, filler=16 * PAGE, second=8)
        shutil.copyfile(successor.path, self.binary.path)
        self.resolver.load(8, successor, self.binary.path)
        self.assertEqual(self.resolver.name(7, self.binary.at("first")), "[a.so]")
        self.assertEqual(self.resolver.name(8, successor.at("other")), "other")

    def test_only_the_locations_that_were_read_outlast_the_file(self):
        self.assertEqual(self.resolver.name(7, self.binary.at("first")), "first")
        os.truncate(self.binary.path, 0)
        self.resolver.tell("fork", 7, 8)
        self.assertEqual(self.resolver.name(8, self.binary.at("first")), "first")
        self.assertEqual(self.resolver.name(8, self.binary.at("second")), "[a.so]")

    def test_only_the_latest_of_the_unused_files_are_kept(self):
        for pid in range(100, 500):
            self.resolver.load(pid, self.binary, shutil.copy(self.binary.path,
                                                             self.folder / f"{pid}.so"))
            self.assertEqual(self.resolver.name(pid, self.binary.at("first")), "first")
            self.resolver.tell("forget", pid)
        maps = Path(f"/proc/{self.resolver.process.pid}/maps").read_text().splitlines()
        self.assertEqual({Path(line).stem for line in maps if str(self.folder) in line},
                         {"a", *map(str, range(500 - 128, 500))})
        self.assertEqual(self.resolver.name(7, self.binary.at("second")), "second")


class CompiledCode(NamingCase):
    def setUp(self):
        super().setUp()
        self.resolver = Resolver(self)
        self.fork(1, PID, time.monotonic_ns())
        self.resolver.tell("map", PID, CODE, PAGE, path="//anon")

    def fork(self, parent, child, when):
        self.resolver.tell("fork", parent, child, when)

    def name(self, offset, when=0, pid=PID):
        return self.resolver.name(pid, CODE + offset, when, verb="jit")

    def write_map(self):
        path = Path(f"/tmp/perf-{PID}.map")
        self.addCleanup(path.unlink, missing_ok=True)
        path.write_text("10000 10 compiled\n")
        return path

    def test_a_perf_map_is_read_at_the_end_also_for_a_child(self):
        self.assertEqual(self.resolver.name(PID, CODE), "[jit]")
        self.fork(PID, PID + 1, time.monotonic_ns())
        self.write_map()
        self.assertEqual([self.name(0), self.name(16)], ["compiled", None])
        self.resolver.tell("forget", PID)
        self.assertEqual(self.name(0, pid=PID + 1), "compiled")

    def test_the_map_of_an_earlier_process_is_not_used(self):
        os.utime(self.write_map(), (time.time() - 60,) * 2)
        self.assertIsNone(self.name(0))
        self.assert_warnings("\n".join(self.resolver.warnings()), ["older than the process"])

    def test_a_jitdump_answers_for_times_in_any_order_after_its_removal(self):
        path = self.folder / "jit-7.dump"
        path.touch()
        self.resolver.tell("map", PID, BASE, PAGE, path=path)
        self.fork(PID, PID + 1, 4)
        path.write_bytes(jitdump([load(3, CODE, 16, "first", 1), move(5, CODE, CODE + 32, 16, 1),
                                  load(7, CODE, 8, "second", 2), bare(3, 9)]))
        path.unlink()
        for offset, when, name in [(0, 8, "second"), (0, 4, "first"), (32, 6, "first"),
                                   (0, 2, None), (32, 4, None), (0, 7, "second"), (64, 8, None)]:
            self.assertEqual(self.name(offset, when), name, (offset, when))
        self.assertEqual(self.name(0, 8, PID + 1), "first")


class Kernel(NamingCase):
    def test_the_running_kernel_names_its_functions(self):
        with open("/proc/kallsyms") as symbols:
            address = next((int(line.split()[0], 16) for line in symbols
                            if line.endswith(" T vfs_read\n")), 0)
        if not address:
            self.skipTest("the kernel hides its addresses")
        self.assertEqual(Resolver(self).locate(7, address + 1, 1),
                         ("[kernel.kallsyms]", 0, [("vfs_read_[k]", "", 0, 0)]))
