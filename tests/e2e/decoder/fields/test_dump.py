"""mmprof dump of a perf.data: each kind of record, order, threads, and text that stays text."""

import gzip
import os
import re
import struct
import subprocess

from decoder.fields import payloads as p
from decoder.fields.payloads import DumpCase, define, eventheader, recording_of, user_event
from decoder.perf import perf_files as perf
from decoder.perf.perf_files import Event, PerfFile, tracepoint
from harness import MMPROF
from profiles import Profile


def two_processes(**options):
    data = PerfFile(**options)
    data.comm(7, "app", is_exec=True, time=10)
    data.mmap(7, 0x1000, 0x1000, "/missing/app", time=20)
    data.fork(7, 7, tid=8, time=30)
    data.sample(7, [0x1010], tid=8, time=70, cpu=1)
    data.comm(7, "worker", tid=8, time=60)
    data.fork(7, 9, time=40)
    data.sample(9, [0x1020, 0x1200], [2**64 - 2**20], time=50, period=3)
    return data


class Records(DumpCase):
    def test_a_frame_at_address_0_has_its_address(self):
        data = PerfFile()
        data.sample(7, [0x10, 0])
        for order in "time", "file":
            (sample,) = self.samples(data, "--order", order)
            self.assertEqual([frame["address"] for frame in sample["stack"]], ["0x10", "0x0"])

    def test_each_kind_of_record_shows_its_fields_in_either_byte_order(self):
        for order in "<>":
            data = PerfFile(order=order, clock=perf.MONOTONIC, date=10**18)
            data.comm(7, "app", is_exec=True)
            data.mmap(7, 0x1000, 0x2000, "/bin/app", offset=0x40, build_id=b"\xab\xcd")
            data.fork(7, 9)
            data.add_with_trailer(14, b"", 9, misc=3 << 13)
            data.add_with_trailer(15, data.pack("II", 1, 2), 9)
            data.add_with_trailer(5, data.words(0, 100, 100), 9)
            data.ksymbol(0x9000, 16, "bpf_prog")
            data.lost(5)
            data.exit(9)
            data.add_with_trailer(60, b"", 7)
            data.add(9, data.words(100))
            data.add(200, bytes(8))
            *records, end = self.records(data, "--order", "file")
            self.assertEqual([record.pop("time", None) for record in records],
                             [10**9 + 1000 * step for step in range(1, 11)] + [None] * 2)
            self.assertEqual([(record.pop("pid", None), record.pop("tid", None),
                               record.pop("cpu", None)) for record in records],
                             [(pid, pid, 0) for pid in (7, 7, 9, 9, 9, 9, 0, 0, 9, 7)]
                             + [(None, None, None)] * 2)
            self.assertEqual(records, [
                {"type": "comm", "name": "app", "exec": True},
                {"type": "mmap2", "start": "0x1000", "size": 8192, "offset": "0x40",
                 "executable": True, "build_id": "abcd", "path": "/bin/app"},
                {"type": "fork", "parent_pid": 7, "parent_tid": 7},
                {"type": "switch", "direction": "out", "preempted": True},
                {"type": "switch_cpu_wide", "direction": "in", "prev_pid": 1, "prev_tid": 2},
                {"type": "throttle", "event": "cpu-clock"},
                {"type": "ksymbol", "start": "0x9000", "size": 16, "name": "bpf_prog",
                 "removed": False},
                {"type": "lost", "event": "cpu-clock", "lost": 5},
                {"type": "exit", "parent_pid": 1, "parent_tid": 1},
                {"type": "unknown", "number": 60, "size": 40},
                {"type": "sample", "event": "cpu-clock", "size": 16,
                 "error": "it is too short for its fields"},
                {"type": "unknown", "number": 200, "size": 16}])
            self.assertEqual(end, {"type": "file", "file": str(self.folder / "perf.data"),
                                   "start_time": 10**18, "lost": 5, "incomplete": True})
            self.assertIn("1 record could not be decoded", self.warnings)
            self.assertIn("5 events were lost", self.warnings)

    def test_a_sample_shows_all_that_was_recorded_with_it(self):
        data = PerfFile(Event(fields=perf.IP | perf.ADDR | perf.READ | perf.RAW | perf.BRANCH_STACK
                              | perf.REGS_USER | perf.STACK_USER | perf.WEIGHT | perf.DATA_SRC,
                              read_format=8 | 4, registers=3))
        data.sample(7, [0x10], counters=[2, 11, 100, 22, 101], branches=[(1, 2)], registers=[3, 4],
                    stack=bytes(16), payload=b"\xfa\xce\0\0")
        sample, = self.samples(data, "--order", "file")
        self.assertEqual(sample, {
            "type": "sample", "event": "cpu-clock", "period": 1000, "mode": "user", "ip": "0x10",
            "address": "0x0", "weight": 0, "data_source": "0x0", "counters": [11, 22],
            "branches": [{"from": "0x1", "to": "0x2"}], "registers": ["0x3", "0x4"],
            "stack_size": 16, "raw": "0000000007000000face0000",
            "stack": [{"kernel": False, "address": "0x10"}]})

    def test_time_order_is_the_default_and_names_threads_and_frames(self):
        records = self.records(two_processes())[:-1]
        self.assertEqual([(each["time"], each["thread_name"]) for each in records],
                         [(time, "app") for time in range(10, 60, 10)]
                         + [(60, "worker"), (70, "worker")])
        self.assertEqual(records[4]["stack"][1:], [
            {"kernel": False, "address": address, "name": "[app]", "module": "/missing/app"}
            for address in ("0x1020", "0x1200")])
        self.assertEqual(records[4]["stack"][0]["kernel"], True)

    def test_file_order_gives_no_name_that_it_cannot_vouch_for(self):
        records = self.records(two_processes(), "--order", "file")[:-1]
        self.assertEqual([each["time"] for each in records], [10, 20, 30, 70, 60, 40, 50])
        self.assertEqual([each for each in records if "thread_name" in each], [])
        self.assertEqual(records[3]["stack"], [{"kernel": False, "address": "0x1010"}])

    def test_threads_are_selected_by_id_or_by_their_last_name(self):
        def times(*options):
            return [each["time"] for each in self.records(two_processes(), *options)[:-1]]

        self.assertEqual(times("--thread", "work*"), [30, 60, 70])
        self.assertEqual(times("--thread", "app"), [10, 20, 40, 50])
        self.assertEqual(times("-t", "9", "-t", "worker", "--order", "file"), [30, 70, 60, 40, 50])
        self.assertIn("no thread has the id or name 'other'",
                      self.mmprof("dump", "-t", "other", "perf.data", status=1).stderr)

    def test_pipes_compression_and_a_killed_perf_change_no_record(self):
        data = recording_of(tracepoint("a:b", 5, ("int n", 4)), struct.pack("<i", -1))
        plain = self.samples(data, "-t", "7")
        self.assertEqual(plain[0]["fields"], {"n": -1})
        (self.folder / "in").write_bytes(gzip.compress(data.to_bytes(pipe=True, compressed=81)))
        with open(self.folder / "in") as source:
            text = self.mmprof("dump", "-f", "json", "-t", "7", "-", stdin=source).stdout
        self.assertEqual(list(map(p.strict_json, text.splitlines()[:-1])), plain)
        *records, end = self.records(two_processes().write(self.folder / "cut", killed=True))
        self.assertEqual((len(records), end["incomplete"]), (7, True))
        self.assertIn("showing what it holds", self.warnings)

    def test_text_has_a_line_for_each_record_and_each_frame(self):
        data = two_processes()
        data.end_round()
        data.write(self.folder / "perf.data")
        self.assertEqual(self.mmprof("dump", "-t", "8", "perf.data").stdout.splitlines(), [
            "# perf.data: records in time order",
            "#          seconds  cpu      pid      tid  thread           type  event  fields",
            "       0.000000030    0        7        8  app              fork  "
            "parent_pid=7 parent_tid=7",
            '       0.000000060    0        7        8  worker           comm  name="worker" '
            "exec=false",
            "       0.000000070    1        7        8  worker           sample  cpu-clock  "
            "period=1000 mode=user ip=0x1010",
            "                    0x1010  [app]  (/missing/app)"])
        self.assertRegex(self.mmprof("dump", "perf.data").stdout,
                         r"\n +- +- +- +- +- +finished_round  size=8\n")

    def test_no_bytes_of_a_file_act_on_a_terminal_or_break_the_json(self):
        evil = b'\x1b[2J\n"\xc2\x9b\xe2\x80\xae\xff'
        data = PerfFile(user_event("\x1b]0_L1K1\x07"))
        data.comm(7, evil)
        data.mmap(7, 0x1000, 0x1000, "/\x1b[2J\n")
        definitions = define(evil, p.TERMINATED8) + define(evil, p.VALUE64)
        data.sample(7, [0x1000], payload=eventheader(evil + b";" + evil, definitions, evil + b"\0"))
        sample, = self.samples(data)
        self.assertEqual(sample["thread_name"], evil.decode(errors="replace"))
        done = self.mmprof("dump", "perf.data")
        self.assertEqual(len(done.stdout.splitlines()), 6)
        self.assertTrue((done.stdout + done.stderr).replace("\n", "").isprintable())

    def test_it_stops_quietly_when_the_reader_has_gone(self):
        data = PerfFile()
        for _ in range(2000):
            data.sample(7, [1])
        data.write(self.folder / "perf.data")
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        done = subprocess.run([MMPROF, "dump", "perf.data"], cwd=self.folder, stdout=writing,
                              stderr=subprocess.PIPE, restore_signals=False)
        self.assertEqual((done.returncode, done.stderr), (0, b""))


class Events(DumpCase):
    def test_samples_have_their_weight_and_stack(self):
        sample, = self.samples(two_processes(), "--as-events", "-t", "9")
        self.assertEqual([(frame["kernel"], frame.get("module")) for frame in sample["stack"][1:]],
                         [(False, "/missing/app")] * 2)
        self.assertEqual((sample["weight"], sample["label"], sample["stack"][0]["kernel"]),
                         (3, sample["stack"][0]["name"], True))
        self.assertRegex(self.mmprof("dump", "--as-events", "-t", "9", "perf.data").stdout,
                         r"sample .* = 3 ns\n.*\n +" + re.escape("[app]  (/missing/app)\n"))

    def test_fields_become_arguments(self):
        definitions = (define("s", p.STRUCT, 2, count=2) + define("n", p.VALUE8, p.SIGNED)
                       + define("h", p.VALUE8, p.HEXADECIMAL) + define("t", p.COUNTED8)
                       + define("none", p.VALUE8 | p.VARIABLE))
        data = recording_of(user_event(), eventheader("E", definitions, b"\xff\1\2\3\3\0a\0b\0\0"))
        self.assertIn(["s=[{n=-1, h=0x1}, {n=2, h=0x3}]", "t=a\\0b", "none=[]"],
                      [event.get("arguments") for event in self.records(data, "--as-events")])

    def test_a_profile_is_dumped_beside_a_perf_data_but_not_by_time(self):
        profile = Profile()
        profile.interval("parse", 1, 9)
        path = self.save(profile)
        two_processes().write(self.folder / "perf.data")
        types = [each["type"] for each in self.records(path, "perf.data")]
        self.assertEqual(types[7:], ["file", "interval", "profile"])
        self.assertIn("leave out --order time",
                      self.mmprof("dump", "--order", "time", path, status=1).stderr)
        self.assertIn("--order takes time or file",
                      self.mmprof("dump", "--order", "cpu", path, status=2).stderr)
