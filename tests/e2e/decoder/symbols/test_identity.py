"""A file gives names only if it is the one that was recorded."""

import fcntl
import os
import shutil
import struct
import time

from decoder.symbols.naming import BASE, PAGE, NamingCase, Questions, output_of

GET_GENERATION = 0x80087601
CHANGED = r"a\.so has changed since it was recorded"


def identity_of(path, inode_change=0):
    status = path.stat()
    return os.major(status.st_dev), os.minor(status.st_dev), status.st_ino + inode_change, 0


class Identity(NamingCase):
    def setUp(self):
        super().setUp()
        (self.folder / "bin").mkdir()
        self.binary = self.library("bin/a.so", recorded=64)

    def ask(self, name, listed=None, **options):
        data = Questions()
        if listed:
            data.build_id(self.binary.path, listed)
        for pid in 7, 8:
            data.load(pid, self.binary, **options)
            data.expect(pid, self.binary.at("recorded") + pid, name)
        return data

    def test_a_rebuilt_binary_is_reported_once_and_never_misnamed(self):
        build_id = self.binary.build_id
        old = shutil.copy(self.binary.path, self.folder / "old")
        self.check(self.ask("recorded", build_id))
        self.library("bin/a.so", rebuilt=64)
        self.check(self.ask("[a.so]", build_id), f"{CHANGED}.*{build_id.hex()}")
        self.check(self.ask("[a.so]", build_id), CHANGED, pipe=True)
        self.check(self.ask("[a.so]", build_id=build_id), CHANGED)
        self.library("bin/a.so", "-shared", "-Wl,--build-id=none", rebuilt=64)
        shutil.copy(self.binary.path, self.cache(build_id, "elf"))
        self.check(self.ask("[a.so]", build_id), CHANGED)

        shutil.copy(old, self.cache(build_id, "elf"))
        self.check(self.ask("recorded", build_id))
        self.cache(build_id, "elf").rename(self.folder / "a.so")
        self.binary.path.unlink()
        self.check(self.ask("recorded", build_id))

    def test_two_builds_at_one_path_each_get_their_own_names(self):
        data = self.ask("recorded", build_id=self.binary.build_id)
        shutil.copy(self.binary.path, self.cache(self.binary.build_id, "elf"))
        second = self.library("bin/a.so", rebuilt=64)
        data.load(7, second, build_id=second.build_id, path=f"{second.path} (deleted)")
        data.expect(7, second.at("rebuilt"), "rebuilt")
        self.check(data)

    def test_short_and_long_build_ids_match_what_perf_keeps_of_them(self):
        for size in 8, 32:
            self.binary = self.library("bin/a.so", "-shared", "-Wl,--build-id=0x" + "a7" * size,
                                       recorded=64)
            self.check(self.ask("recorded", self.binary.build_id[:20].ljust(20, b"\0")))
            self.check(self.ask("[a.so]", b"\xa7" * 7), CHANGED)

    def test_the_headers_build_id_is_not_believed_of_a_file_replaced_during_the_recording(self):
        path = self.folder / "perf.data"
        path.touch()
        if output_of("stat", "--format=%W", path).strip() == "0":
            self.skipTest("this file system keeps no times of birth")
        earlier = identity_of(self.binary.path, 1)
        time.sleep(0.02)
        second = self.library("bin/a.so", rebuilt=64)
        data = self.ask("[a.so]", second.build_id, identity=earlier)
        data.load(9, second, identity=identity_of(second.path))
        data.expect(9, second.at("rebuilt"), "rebuilt")
        self.check(data, "a.so was replaced during the recording")

    def test_without_a_build_id_the_inode_and_the_time_must_fit(self):
        identity = identity_of(self.binary.path)
        self.check(self.ask("recorded", identity=identity))
        self.check(self.ask("[a.so]", identity=identity_of(self.binary.path, 1)), CHANGED)
        os.utime(self.binary.path, (time.time() + 60,) * 2)
        self.check(self.ask("[a.so]", identity=identity), CHANGED)

    def test_the_files_of_perf_inject_need_not_have_the_recorded_inode(self):
        self.binary = self.library("jitted-7-1.so", recorded=64)
        self.check(self.ask("recorded", identity=identity_of(self.binary.path, 1)))

    def test_a_reused_inode_is_told_by_its_generation(self):
        try:
            with self.binary.path.open() as file:
                (generation,) = struct.unpack("I4x", fcntl.ioctl(file, GET_GENERATION, bytes(8)))
        except OSError:
            self.skipTest("this file system does not tell its inodes' generations")
        place = identity_of(self.binary.path)[:3]
        self.check(self.ask("recorded", identity=(*place, generation)))
        self.check(self.ask("[a.so]", identity=(*place, generation ^ 0x100)), CHANGED)

    def test_a_path_that_is_no_binary_is_reported_and_not_waited_for(self):
        os.mkfifo(self.folder / "fifo")
        (self.folder / "text").write_text("no ELF")
        (self.folder / "cut").write_bytes(self.binary.path.read_bytes()[:30])
        causes = {"fifo": "not a regular file", "bin": "not a regular file", "gone": "No such file",
                  "text": "not an ELF file", "cut": "not an ELF file"}
        data = Questions()
        data.mmap(7, BASE // 2, PAGE, self.folder / "never_sampled")
        for name in causes:
            data.mmap(7, BASE, PAGE, self.folder / name)
            data.expect(7, BASE, f"[{name}]")
        self.check(data, *(f"/{name}: .*{cause}" for name, cause in causes.items()))

    def test_the_vdso_of_another_kernel_is_named_only_from_the_cache(self):
        data = Questions()
        data.build_id("[vdso]", self.binary.build_id)
        data.load(7, self.binary, path="[vdso]")
        data.expect(7, self.binary.at("recorded"), "[vdso]")
        self.check(data, r"\[vdso\] is not known to be this kernel's")
        self.binary.path.rename(self.cache(self.binary.build_id, "vdso"))
        data.expected = ["recorded"]
        self.check(data)
