"""Kernel frames are named from the symbols of the kernel that was recorded, and of no other."""

import os
import re
import time
from pathlib import Path

from decoder.symbols.naming import NamingCase, Questions

BUILD_ID = bytes(range(1, 21))
TEXT, MODULE = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000
UNNAMED = "[kernel.kallsyms]"
NOT_THIS = "recorded kernel is not known to be the running one"
KALLSYMS = """\
0000000000001000 A per_cpu_thing
ffffffff81000000 T _text
ffffffff81000000 T startup
ffffffff81000100 t schedule.isra.0
ffffffff81000200 D table
ffffffff81000300 W last
ffffffff81000400 T _etext
ffffffff81000500 B _end
ffffffffc0000040 t pcm_close\t[snd_pcm]
ffffffffc0000000 t pcm_open\t[snd_pcm]
ffffffffc0000080 d pcm_table\t[snd_pcm]
ffffffffc0001000 t ext4_read\t[ext4]
ffffffffc0001800 d ext4_table\t[ext4]
"""


def recording(text, build_id=BUILD_ID, **host):
    data = Questions(**host)
    if build_id:
        data.build_id(UNNAMED, build_id, is_kernel=True)
    data.kernel_mmap(text, 0x400)
    return data


class Kernel(NamingCase):
    def test_the_cached_symbols_are_moved_to_where_the_kernel_was(self):
        self.cache(BUILD_ID, "kallsyms").write_text(KALLSYMS)
        moved = TEXT + 0x2000000
        data = recording(moved)
        for offset, name in [(-1, UNNAMED), (0, "startup"), (0x1FF, "schedule.isra.0"),
                             (0x200, UNNAMED), (0x3FF, "last"), (0x400, UNNAMED),
                             (MODULE - TEXT, UNNAMED)]:
            data.expect(7, moved + offset, name, in_kernel=True)
        data.expect(7, moved, "[unknown]")
        self.check(data)

    def test_a_module_is_named_only_where_it_was_listed(self):
        self.cache(BUILD_ID, "kallsyms").write_text(KALLSYMS)
        data = recording(TEXT)
        data.kernel_mmap(MODULE, 0x1000, "/lib/modules/1/snd-pcm.ko.xz", 0)
        data.kernel_mmap(MODULE + 0x1400, 0x1000, "[ext4]", 0)
        for offset, name in (0x3F, "pcm_open"), (0x40, "pcm_close"), (0x1400, "[ext4]"):
            data.expect(7, MODULE + offset, name, in_kernel=True)
        self.check(data, r"module \[ext4\] is not loaded as it was recorded")

    def test_bpf_programs_are_named_while_they_are_loaded(self):
        data = recording(TEXT)
        for name in "bpf_prog_first", "bpf_prog_second":
            data.ksymbol(MODULE, 64, name)
            data.expect(7, MODULE + 63, name, in_kernel=True)
            data.ksymbol(MODULE, 64, name, is_removed=True)
            data.expect(7, MODULE + 63, UNNAMED, in_kernel=True)
        self.check(data, NOT_THIS)

    def test_hidden_addresses_are_reported(self):
        self.cache(BUILD_ID, "kallsyms").write_text(KALLSYMS)
        data = recording(0)
        data.expect(7, TEXT, UNNAMED, in_kernel=True)
        self.check(data, "kptr_restrict")

    def test_the_running_kernel_names_only_its_own_recordings(self):
        try:
            listing = Path("/proc/kallsyms").read_text()
            notes = Path("/sys/kernel/notes").read_bytes()
            text, schedule = (int(listing[listing.index(f" T {name}\n") - 16:][:16], 16)
                              for name in ("_text", "schedule"))
            build_id = re.search(b"\x14\0\0\0\3\0\0\0GNU\0(.{20})", notes, re.S)[1]
        except (OSError, ValueError, TypeError):
            text = 0
        if not text:
            self.skipTest("this kernel hides its symbols or its build id")
        here = {"hostname": os.uname().nodename, "release": os.uname().release}
        for its_id, host, shift, is_named in [
                (build_id, {}, 0x200000, True), (BUILD_ID, here, 0, False), (None, here, 0, True),
                (None, here, 0x200000, False), (None, {**here, "release": "2.6"}, 0, False)]:
            data = recording(text + shift, its_id, **host)
            data.expect(7, schedule + shift, "schedule" if is_named else UNNAMED, in_kernel=True)
            self.check(data, *[NOT_THIS] * (not is_named))
        # A killed perf leaves neither a build id nor a host, only times that fit this boot or not.
        for seconds, is_named in (0, True), (3600, False):
            data = recording(text, None)
            data.expect(7, schedule, "schedule" if is_named else UNNAMED, in_kernel=True,
                        time=time.monotonic_ns() + seconds * 10**9)
            self.check(data, "perf was killed",
                       *[NOT_THIS + ".*; without a build id"] * (not is_named), killed=True)
