"""Stack copies, taken by a program of itself at a known place, are unwound to its start."""

import os
import struct

from decoder.perf.perf_files import REGS_USER, STACK_USER, USUAL_FIELDS, Event
from decoder.symbols.naming import PAGE, PROGRAMS, Binary, NamingCase, Questions

REGISTERS = {"x86_64": 0xFF01FF, "aarch64": 2**33 - 1}
CUT = "[cut stack]"
CHAIN = ("main", "outer", "realigned", "leaf")


class Unwinding(NamingCase):
    def compile(self, machine, *flags):
        self.machine, self.emulator = machine, []
        if machine != os.uname().machine:
            self.emulator = [f"qemu-{machine}"]
        self.require(f"{machine}-linux-gnu-gcc", *self.emulator)
        self.run_command(f"{machine}-linux-gnu-gcc", "-D_GNU_SOURCE", "-O2", "-static", "-o", "app",
                         "-fomit-frame-pointer", "-fno-reorder-blocks-and-partition", *flags,
                         PROGRAMS / "snapshot.c")
        self.binary = Binary(self.folder / "app")

    def snapshot(self, *arguments):
        registers, stack = self.run_command(*self.emulator, "./app", *arguments).stdout.split("\n")
        return [int(word, 16) for word in registers.split()], bytes.fromhex(stack)

    def unwind(self, registers, stack, *warnings, architecture=None):
        event = Event(fields=USUAL_FIELDS | REGS_USER | STACK_USER,
                      registers=REGISTERS[self.machine])
        data = Questions(event, architecture=architecture or self.machine)
        data.load(7, self.binary, 0)
        data.mmap(7, PAGE, PAGE, "//anon")
        data.sample(7, ip=registers[8 if self.machine == "x86_64" else 32], registers=registers,
                    stack=stack)
        stacks, said = self.folded(data.write(self.folder / "perf.data"))
        self.assert_warnings(said, warnings)
        (frames,) = stacks
        return frames

    def assert_whole(self, frames):
        self.assertEqual(frames[-4:], CHAIN)
        self.assertEqual(frames[0], "_start")

    def test_x86_64(self):
        self.compile("x86_64")
        registers, stack = self.snapshot()
        self.assert_whole(self.unwind(registers, stack))

        with self.subTest("through a signal handler"):
            frames = self.unwind(*self.snapshot("signalled"))
            self.assertIn("main;outer;realigned;raise;", ";".join(frames))
            self.assertEqual(frames[-2:], ("handler", "leaf"))
        with self.subTest("a copy that is too small"):
            self.assertEqual(self.unwind(registers, stack[:800], "larger than their copies"),
                             (CUT, *CHAIN[1:]))
        with self.subTest("no copy, or one of noise"):
            self.assertEqual(self.unwind(registers, b""), (CUT, "leaf"))
            self.assertEqual(self.unwind(registers, b"\x55" * 800), (CUT, "leaf"))
        with self.subTest("another machine"):
            self.assertEqual(self.unwind(registers, stack, "only leaf frames", architecture="mips"),
                             ("leaf",))
        with self.subTest("compiled code with a frame pointer"):
            pushed = list(registers)
            pushed[6:9] = registers[7] - 8, registers[7] - 8, PAGE
            frames = self.unwind(pushed, struct.pack("<Q", registers[6]) + stack)
            self.assertEqual(frames[-4:], (*CHAIN[:3], "[jit]"))

    def test_a_program_whose_index_follows_its_frames(self):
        self.require("ld.gold")
        self.compile("x86_64", "-fuse-ld=gold")
        self.assert_whole(self.unwind(*self.snapshot()))

    def test_rules_are_taken_from_a_debug_files_frames(self):
        self.compile("x86_64", "-g", "-fno-asynchronous-unwind-tables")
        self.run_command("objcopy", "--only-keep-debug", "--compress-debug-sections", "app",
                         "debug")
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=debug", "app")
        self.assert_whole(self.unwind(*self.snapshot()))

    def test_aarch64_with_signed_return_addresses(self):
        self.compile("aarch64", "-mbranch-protection=standard")
        self.assert_whole(self.unwind(*self.snapshot()))
