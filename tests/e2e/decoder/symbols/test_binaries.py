"""Names from ELF files: symbols and their extents, debug files, stubs, mangled names."""

import lzma
import os
import re

from decoder.symbols.naming import BASE, NamingCase, Questions, output_of

GAPS = """
.type sized, %function; sized: .skip 16; .size sized, 16
.skip 16
.type described, %function; described: .cfi_startproc; .skip 16; .cfi_endproc
.skip 16
.type sized.cold, %function; sized.cold: .skip 16; .size sized.cold, 16
"""
ASSEMBLY = """
.globl bare; .type bare, %function; bare: .skip 16
untyped: .skip 8; "$x": .skip 8
.cfi_startproc; .skip 16; .cfi_endproc
.type outer, %function; outer: .skip 4
.type inner, %function; inner: .skip 4; .size inner, 4
loop: .skip 8; .size outer, 16
.skip 16
before_table: .skip 16
.type table, %object; table: .skip 16
last: .skip 1
.section .other, "ax"; .skip 16
"""
CALLS = """
void imported(void), _ZN4tool5parseEi(void), taken(void);
static void fast(void) {}
static void *choose(void) { return fast; }
__attribute__((visibility("hidden"), ifunc("choose"))) void chosen(void);
void *call(void) { imported(); _ZN4tool5parseEi(); taken(); chosen(); return taken; }
"""


class Symbols(NamingCase):
    def test_an_address_outside_every_symbol_takes_no_neighbours_name(self):
        binary = self.build("gaps.so", GAPS, "-shared", "-Wl,--eh-frame-hdr", language="assembler")
        data = Questions()
        data.load(7, binary)
        for symbol, offset, name in [
                ("sized", 15, "sized"), ("sized", 16, "[gaps.so]"), ("sized", 31, "[gaps.so]"),
                ("described", 15, "described"), ("described", 16, "[gaps.so]"),
                ("sized.cold", 4, "sized.cold"), ("sized.cold", 16, "[gaps.so]")]:
            data.expect(7, binary.at(symbol) + offset, name)
        self.check(data)

    def test_assembly_is_named_up_to_the_next_symbol_unless_symbols_were_stripped(self):
        binary = self.build("a.so", ASSEMBLY, "-shared", "-Wl,--eh-frame-hdr", language="assembler")
        data = Questions()
        data.load(7, binary)
        unnamed = f"a.so+{binary.at('bare', 0) + 32:#x}"
        for offset, name in [
                (15, "bare"), (16, "untyped"), (31, "untyped"), (32, unnamed), (48, "outer"),
                (52, "inner"), (56, "outer"), (63, "outer"), (64, "[a.so]"), (95, "before_table"),
                (96, "[a.so]"), (112, "last"), (113, "[a.so]")]:
            data.expect(7, binary.at("bare") + offset, name)
        self.check(data)
        self.run_command("strip", "-o", "b.so", "a.so")
        data = Questions()
        data.load(7, binary, path=self.folder / "b.so")
        data.expect(7, binary.at("bare"), "bare")
        data.expect(7, binary.at("bare") + 16, "[b.so]")
        self.check(data)

    def test_code_without_symbols_has_a_row_for_each_function(self):
        source = "".join(f".type {name}, %function; {name}: .cfi_startproc; .skip 16; "
                         ".cfi_endproc\n" for name in ("_start", "second"))
        for index in "--eh-frame-hdr", "--no-eh-frame-hdr":
            binary = self.build("a.so", source, "-shared", f"-Wl,{index}", language="assembler")
            self.run_command("strip", "a.so")
            data = Questions()
            data.load(7, binary)
            for symbol, offset in ("_start", 0), ("_start", 15), ("second", 3):
                data.expect(7, binary.at(symbol) + offset, f"a.so+{binary.at(symbol, 0):#x}")
            self.check(data)

    def test_a_call_that_ends_a_function_belongs_to_that_function(self):
        binary, data = self.library("a.so", caller=16, following=16, leaf=16), Questions()
        data.load(7, binary)
        data.sample(7, [binary.at("leaf"), binary.at("following")])
        (stack,) = self.folded(data.write(self.folder / "perf.data"))[0]
        self.assertEqual(stack[-2:], ("caller", "leaf"))

    def test_programs_at_fixed_addresses_and_other_linkers_layouts(self):
        data = Questions()
        fixed = self.library("fixed", "-no-pie", "-static", first=8, _start=8)
        data.load(7, fixed, 0)
        data.expect(7, fixed.at("_start", 0), "_start")
        self.check(data)
        self.require("ld.lld")
        packed = self.library("packed.so", "-shared", "-fuse-ld=lld", first=8, second=8)
        data.load(7, packed)
        data.expect(7, packed.at("second"), "second")
        data.expect(7, packed.at("second") - 1, "first")
        self.check(data)

    def test_cpp_rust_and_d_names_are_demangled(self):
        names = {"_ZNK4tool6ParserIiE5parseEPKc": "tool::Parser<int>::parse",
                 "_ZN4tool3lex17h0123456789abcdefE": "tool::lex",
                 "_RNvCs1234_4tool4emit": "tool::emit", "_D4tool5checkFiZv": "tool.check",
                 "_Dmain": "D main", "copied.constprop.0": "copied", "_Zilch": "_Zilch"}
        binary, data = self.library("a.so", **dict.fromkeys(names, 8)), Questions()
        data.load(7, binary)
        for symbol, name in names.items():
            data.expect(7, binary.at(symbol), name)
        self.check(data)

    def check_stubs(self, prefix, *flags):
        """Each stub's last byte is named too. The disassembler says where the stubs are."""
        binary = self.build("calls.so", CALLS, "-shared", "-fPIC", *flags, compiler=prefix + "gcc")
        code = output_of(prefix + "objdump", "--disassemble=call", binary.path)
        targets = [int(target, 16) for target in re.findall(r"\t(?:call|bl)\s+(\w+) <", code)]
        data = Questions()
        data.load(7, binary)
        self.assertEqual(len(targets), 4)
        for target, name in zip(targets, ["imported", "tool::parse", "taken", "chosen"]):
            data.expect(7, BASE + target, name + "@plt")
            data.expect(7, BASE + target + 7, name + "@plt")
        self.check(data)

    def test_stubs_are_named_for_what_they_call(self):
        if os.uname().machine != "x86_64":
            self.skipTest("this machine is not x86-64")
        self.check_stubs("")
        self.check_stubs("", "-fcf-protection", "-Wl,-z,ibtplt,-z,now")
        self.require("ld.lld")
        self.check_stubs("", "-fuse-ld=lld")

    def test_stubs_of_aarch64_are_named_too(self):
        self.require("aarch64-linux-gnu-gcc")
        self.check_stubs("aarch64-linux-gnu-")
        self.check_stubs("aarch64-linux-gnu-", "-mbranch-protection=standard", "-Wl,-z,pac-plt")


class DebugFiles(NamingCase):
    def setUp(self):
        super().setUp()
        self.binary = self.build("a.so", "static void inner(void) {} void outer(void) { inner(); }")
        self.run_command("objcopy", "--only-keep-debug", "a.so", "a.debug")
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=a.debug", "a.so")
        self.env["MMPROF_DEBUG_PATH"] = str(self.folder / "debug")
        digits = self.binary.build_id.hex()
        self.by_id = self.folder / f"debug/.build-id/{digits[:2]}/{digits[2:]}.debug"
        self.by_id.parent.mkdir(parents=True)

    def check_inner(self, name):
        data = Questions()
        data.load(7, self.binary, build_id=self.binary.build_id)
        data.expect(7, self.binary.at("inner"), name)
        data.expect(7, self.binary.at("outer"), "outer")
        self.check(data)

    def test_a_stripped_binary_is_named_by_link_by_build_id_or_from_the_cache(self):
        self.check_inner("inner")
        cached = (self.folder / "a.debug").rename(self.cache(self.binary.build_id, "debug"))
        self.check_inner("inner")
        cached.rename(self.by_id)
        self.check_inner("inner")
        self.library(self.by_id, impostor=4096)
        self.check_inner(f"a.so+{self.binary.at('inner', 0):#x}")

    def test_symbols_come_from_the_compressed_file_within_the_binary(self):
        self.run_command("objcopy", "--strip-all", "--keep-symbol=inner", "a.debug", "mini")
        (self.folder / "a.debug").unlink()
        packed = lzma.compress((self.folder / "mini").read_bytes())
        unnamed = f"a.so+{self.binary.at('inner', 0):#x}"
        for content, name in (packed, "inner"), (packed[:-20], unnamed):
            (self.folder / "mini.xz").write_bytes(content)
            self.run_command("objcopy", "--remove-section=.gnu_debugdata", "a.so")
            self.run_command("objcopy", "--add-section=.gnu_debugdata=mini.xz", "a.so")
            self.check_inner(name)

    def test_a_debug_file_alone_is_enough(self):
        (self.folder / "a.debug").rename(self.by_id)
        self.binary.path.unlink()
        self.check_inner("inner")
