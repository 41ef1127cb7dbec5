"""Perf maps, jitdumps and marker files: clean, as editors save them, and damaged."""

import json
import os
import subprocess
import time
from pathlib import Path

from decoder.perf.perf_files import MONOTONIC
from decoder.symbols.naming import BASE, PAGE, NamingCase, Questions
from decoder.symbols.side_files import bare, jitdump, load, move
from harness import MMPROF

CODE = 0x10000
PID = 2**22 + 7  # too high to be a process with a map in /tmp
SECOND = 10**9
STARTED = time.time()


def as_editors_save(text):
    return [text.encode(), ("\ufeff" + text.replace("\n", " \r\n\r\n")).rstrip().encode(),
            text.replace("\n", "\r").encode(), text.encode("utf-16")]


def jit_process(**options):
    data = Questions(**options)
    data.mmap(PID, CODE, PAGE, "//anon")
    return data


class PerfMaps(NamingCase):
    def setUp(self):
        super().setUp()
        self.map = self.folder / f"perf-{PID}.map"

    def test_a_map_names_its_process_and_its_children_however_it_was_saved(self):
        data = jit_process()
        data.fork(PID, PID + 1)
        for offset, name in [(0, "JS:*run a/@b/c.js"), (0x10, "newer"), (0x1F, "newer"),
                             (0x20, "JS:*run a/@b/c.js"), (0xA0, "tool::parse"), (0xB0, "[jit]")]:
            data.expect(PID, CODE + offset, name)
        data.expect(PID + 1, CODE + 0x10, "newer")
        data.expect(PID + 2, CODE + 0x10, "[unknown]")
        for content in as_editors_save("10000 a0 JS:*run a/@b/c.js\n0x10010\t0X10  newer\n"
                                       "100A0 10 _ZN4tool5parseEi\n100b0 0 empty\n"):
            self.map.write_bytes(content)
            self.check(data)

    def test_malformed_lines_are_reported_by_number_and_the_rest_are_read(self):
        self.map.write_bytes(b"10000 10 first\n\n10010 10\nxyz 1 a\n-1 10 b\n10020 1g c\n"
                             b"10000000000000000 1 d\n0x 0x e\n10030 10 caf\xe9\n")
        data = jit_process()
        for offset, name in (0, "first"), (0x10, "[jit]"), (0x20, "[jit]"), (0x30, "caf\ufffd"):
            data.expect(PID, CODE + offset, name)
        self.check(data, *(rf"\.map: line {line} is left out" for line in range(3, 8)),
                   "6 malformed lines")

    def test_a_map_that_is_older_than_its_process_is_not_used(self):
        self.map.write_text("10000 10 compiled\n")
        os.utime(self.map, (time.time() - 3 * 24 * 3600,) * 2)
        for is_new, name, *warnings in (False, "compiled"), (True, "[jit]", "older than the proc"):
            data = Questions()
            data.comm(PID, "app", is_exec=is_new)
            data.mmap(PID, CODE, PAGE, "//anon")
            data.expect(PID, CODE, name)
            self.check(data, *warnings)

    def test_a_child_does_not_inherit_a_stale_map(self):
        self.map.write_text("10000 10 stale\n")
        os.utime(self.map, (1, 1))
        data = Questions()
        data.comm(PID, "app", is_exec=True)
        data.mmap(PID, CODE, PAGE, "//anon")
        data.fork(PID, PID + 1)
        data.expect(PID + 1, CODE, "[jit]")
        self.check(data, "older than the process")

    def labels_from_this_boot(self, pid, is_new, is_piped):
        """Makes the recording while mmprof waits for it, or after its file has been created."""
        def record():
            data = Questions(hostname=os.uname().nodename, release=os.uname().release)
            data.now = time.monotonic_ns()
            data.comm(pid, "app", is_exec=is_new)
            data.mmap(pid, CODE, PAGE, "//anon")
            data.expect(pid, CODE, "")
            return data.to_bytes()
        if is_piped:
            with subprocess.Popen([MMPROF, "summarize", "-f", "json", "-"], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader:
                output = reader.communicate(record())[0]
        else:
            with open(self.folder / "perf.data", "wb") as file:
                file.write(record())
            output = self.mmprof("summarize", "-f", "json", "perf.data").stdout
        return [item["label"] for item in json.loads(output)["items"]]

    def test_a_stale_map_is_told_for_a_pipe_and_for_a_process_that_was_running(self):
        if self.run_command("stat", "--format=%W", self.folder).stdout == "0\n":
            self.skipTest("this file system does not say when a file was created")
        own = Path(f"/tmp/perf-{os.getpid()}.map")
        self.addCleanup(own.unlink)
        own.write_text("10000 10 compiled\n")
        for is_new, is_piped in (True, True), (False, True), (False, False):
            for age, name in (-3600, "compiled"), (3600, "[jit]"):
                with self.subTest(is_new=is_new, is_piped=is_piped, age=age):
                    os.utime(own, (STARTED - age,) * 2)
                    self.assertEqual(self.labels_from_this_boot(os.getpid(), is_new, is_piped),
                                     [name])

    def test_a_map_past_the_limit_is_refused(self):
        self.map.touch()
        os.truncate(self.map, (256 << 20) + 1)
        data = jit_process()
        data.expect(PID, CODE, "[jit]")
        self.check(data, r"\.map: it is larger than the limit of 256 MiB")


class Jitdumps(NamingCase):
    def ask(self, content, answers, *warnings, clock=MONOTONIC):
        """The dump was recorded elsewhere. An answer is (seconds, offset, name)."""
        (self.folder / "jit-7.dump").write_bytes(content)
        data = jit_process(clock=clock)
        data.mmap(PID, BASE, PAGE, "/no/such/folder/jit-7.dump")
        for seconds, offset, name in answers:
            data.expect(PID, CODE + offset, name, time=seconds * SECOND)
        self.check(data, *warnings)

    def test_loads_and_moves_apply_from_their_times_in_either_byte_order(self):
        records = [load(3 * SECOND, CODE, 16, "first", 1), bare(2, 0, b"debug info"),
                   load(7 * SECOND, CODE, 8, "_ZN4tool6secondEv", 2),
                   move(5 * SECOND, CODE, CODE + 32, 16, 1), bare(99, 0), bare(3, 9 * SECOND)]
        for order in "<>":
            self.ask(jitdump(records, order), [
                (2, 0, "[jit]"), (3, 0, "first"), (4, 15, "first"), (4, 16, "[jit]"),
                (4, 32, "[jit]"), (5, 0, "[jit]"), (5, 32, "first"), (7, 0, "tool::second"),
                (8, 8, "[jit]"), (9, 32, "[jit]")])

    def test_a_child_keeps_the_code_from_before_its_fork(self):
        path = self.folder / "jit-7.dump"
        path.write_bytes(jitdump([load(2 * SECOND, CODE, 8, "old"),
                                  load(4 * SECOND, CODE, 8, "new")]))
        data = jit_process(clock=MONOTONIC)
        data.mmap(PID, BASE, PAGE, path)
        data.fork(PID, PID + 1, time=3 * SECOND)
        data.expect(PID, CODE, "new", time=5 * SECOND)
        data.expect(PID + 1, CODE, "old")
        self.check(data)

    def test_on_another_clock_only_code_that_had_its_addresses_to_itself_is_named(self):
        records = [load(9 * SECOND, CODE, 16, "alone"), load(1, CODE + 16, 16, "early"),
                   load(2, CODE + 24, 16, "late"), bare(3, 3)]
        answers = [(2, 0, "alone"), (2, 24, "[jit]")]
        self.ask(jitdump(records), answers, "2 functions .* -k mono", clock=None)
        self.ask(jitdump(records, flags=1), answers, "JITDUMP_USE_ARCH_TIMESTAMP")

    def test_a_cut_or_damaged_dump_gives_what_it_holds(self):
        good = jitdump([load(1, CODE, 16, "whole")])
        whole = jitdump([load(1, CODE, 16, "whole"), load(2, CODE + 16, 16, "cut")])
        answers = [(2, 0, "whole"), (2, 16, "[jit]")]
        for size in len(good) + 1, len(whole) - 1:
            self.ask(whole[:size], answers, f"cut short at byte {len(good)}")
        for rest in bytes(16), jitdump([bare(0, 2, bytes(8))])[40:], jitdump([bare(1, 2)])[40:]:
            self.ask(good + rest, answers, f"damaged at byte {len(good)}")
        for content in b"", good[:39], b"x" + good:
            self.ask(content, [(2, 0, "[jit]")], "no whole jitdump header")

    def test_side_files_that_are_missing_or_fifos_are_reported(self):
        data = jit_process()
        for name in "jit-1.dump", "marker-1.txt":
            os.mkfifo(self.folder / name)
        for name in "jit-1.dump", "marker-1.txt", "jit-2.dump", "marker-2.txt":
            data.mmap(PID, BASE, PAGE, self.folder / name)
        data.expect(PID, CODE, "[jit]")
        self.check(data, "jit-1.dump: it is not a regular", "marker-1.txt: it is not a regular",
                   "jit-2.dump: No such file", "marker-2.txt: No such file")


class Markers(NamingCase):
    def spans(self, content, *warnings):
        (self.folder / "marker-7.txt").write_bytes(content)
        data = jit_process(clock=MONOTONIC)
        for _ in range(2):
            data.mmap(PID, BASE, PAGE, "/no/such/folder/marker-7.txt")
        data.sample(PID, [CODE], time=2 * 10**9)
        self.check(data, *warnings)
        done = self.mmprof("export", "--format", "chrome", "perf.data")
        events = json.loads(done.stdout)["traceEvents"]
        starts, ends = ({event["name"]: event["ts"] for event in events if event["ph"] == phase}
                        for phase in "be")
        return sorted((event["name"], ends[event["name"]] - starts[event["name"]])
                      for event in events if event["ph"] == "b")

    def test_spans_are_read_once_however_the_file_was_saved(self):
        for content in as_editors_save("2000000000 2000005000 load the page\n"
                                       "02000001000 2000002000 7 up\n"):
            self.assertEqual(self.spans(content), [("7 up", 1), ("load the page", 5)])

    def test_malformed_lines_are_reported_by_number_and_the_rest_are_read(self):
        content = b"2 1 backward\n1.5 2 fraction\n\n1 2\n2000000000 2000003000 caf\xe9"
        self.assertEqual(self.spans(content, *(f"line {line} is left out" for line in (1, 2, 4))),
                         [("caf\ufffd", 3)])
