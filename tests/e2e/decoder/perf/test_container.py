"""The perf.data container: its modes, byte orders, sample layouts, order, losses and damage."""

import gzip
import itertools
import struct

from decoder.perf import perf_files as abi
from decoder.perf.cases import START, PerfCase, app, code
from decoder.perf.perf_files import HARDWARE, SOFTWARE, Event, PerfFile
from harness import reference

THREE = {"app;a;b": 30, "app;a;c": 5}


def three_samples(*events, **options):
    data = app(*events, **options)
    for letters, period in (("ab", 10), ("ac", 5), ("ab", 20)):
        data.sample(7, code(letters), period=period)
    return data


class Container(PerfCase):
    def test_every_mode_and_byte_order_reads_alike(self):
        for order, pipe, compressed in itertools.product("<>", (False, True), (None, 81, 83)):
            with self.subTest(order=order, pipe=pipe, compressed=compressed):
                data = three_samples(Event("clock of mine"), Event("other", config=2), order=order,
                                     clock=abi.MONOTONIC, date=10**18, attribute_size=200)
                data.sample(7, code("z"), event=data.events[1])
                path = self.write(data, pipe=pipe, compressed=compressed)
                self.assertEqual(self.weights(path, warning="those of clock of mine"), THREE)
                (info,) = self.info(path)
                self.assertEqual(
                    [info[key] for key in ("start_time", "clock", "host", "recorded_events")],
                    [10**18 + START, "monotonic", "elsewhere", "clock of mine (3), other (1)"])

    def test_standard_input_and_gzip_work(self):
        for pipe in (False, True):
            content = three_samples().to_bytes(pipe=pipe)
            for given in (content, gzip.compress(content)):
                self.assertEqual(sum(self.weights("-", input=given).values()), 35)

    def test_the_first_attribute_size_is_enough(self):
        self.assertEqual(self.weights(self.write(three_samples(attribute_size=64))), THREE)

    def test_a_32_bit_big_endian_machine_has_its_feature_bits_in_halves(self):
        content = bytearray(three_samples(order=">").to_bytes())
        content[72:80] = content[76:80] + content[72:76]
        self.assertEqual(self.info(self.write(bytes(content)))[0]["host"], "elsewhere")

    def test_every_sample_field_is_passed_over(self):
        everything = 2**24 - 1
        read_formats = {0: [5], 1 | 2 | 16: [5, 6, 7, 8], 8 | 1 | 16: [2, 9, 5, 0, 6, 0]}
        for (read_format, counters), order in itertools.product(read_formats.items(), "<>"):
            event = Event(fields=everything, read_format=read_format, branch_options=1 << 17,
                          registers=0b1011)
            data = app(event, Event("dummy", config=9, fields=everything), order=order)
            data.sample(7, code("ab"), period=3, counters=counters, payload=b"12345",
                        branches=[(1, 2), (3, 4)], registers=[1, 2, 3], stack=bytes(24))
            self.assertEqual(self.weights(self.write(data)), {"app;a;b": 3})

    def test_events_are_told_apart_by_an_id_in_the_middle(self):
        fields = abi.USUAL_FIELDS & ~abi.IDENTIFIER | abi.ID | abi.ADDR | abi.STREAM_ID
        data = three_samples(Event(fields=fields), Event("faults", config=2, fields=fields))
        data.sample(7, code("z"), event=data.events[1], period=4)
        self.assertEqual(self.weights(self.write(data), "--event", "cpu-clock"), THREE)
        self.assertEqual(self.weights("perf.data", "--event", "faults"), {"app;z": 4})

    def test_a_sample_may_have_only_an_address_and_a_task(self):
        data = app(Event(fields=abi.IP | abi.TID, period=250))
        data.sample(7, code("ab"))
        self.assertEqual(self.weights(self.write(data), warning="without a time"), {"app;b": 250})

    def test_records_apply_in_time_order_across_rounds(self):
        data = app()
        data.sample(7, code("a"), time=START + 10, cpu=0)
        data.sample(7, code("c"), time=START + 30, cpu=0)
        data.end_round()
        data.sample(7, code("d"), time=START + 40, cpu=0)
        data.comm(7, "next", is_exec=True, time=START + 20, cpu=1)
        data.sample(7, code("b"), time=START + 15, cpu=1)
        data.end_round()
        data.sample(7, code("e"), time=START + 35, cpu=1)
        data.end_round()
        profile = self.firefox(self.write(data))
        self.assertEqual(
            {track.name: [(s.time, s.stack[0].name) for s in track.samples if s.stack]
             for track in profile.tracks},
            {"app": [(10, "a"), (15, "b")], "next": [(30, "c"), (35, "e"), (40, "d")]})

    def test_losses_count_once(self):
        data = three_samples()
        data.comm(8, "second")
        data.sample(8, code("a"))
        data.lost(100)
        data.lost(20)
        data.lost_samples(3)  # by the hardware
        self.assertEqual(self.summary(self.write(data))["lost"], 123)
        data.lost_samples(125, time=0)  # perf's final count: those 120, and 5 not yet reported
        data.lost_samples(1000, misc=1 << 15, time=0)  # dropped on purpose, by a filter
        self.assertEqual(self.summary(self.write(data))["lost"], 128)
        self.weights("perf.data", warning="128 events were lost")

    def test_a_hardware_trace_is_passed_over_with_a_warning(self):
        data = app()
        data.add(71, data.words(300_000, 0, 0, 0, 0))
        data.records.append(b"\xff" * 300_000)
        data.sample(7, code("a"))
        self.assertEqual(self.weights(self.write(data), warning="hardware trace"), {"app;a": 1000})

    def test_throttling_is_reported(self):
        data = three_samples()
        data.add_with_trailer(5, data.words(0, 0, 0), 7)
        self.weights(self.write(data), warning="paused sampling 1 time, so totals are too low")

    def test_the_corpus_file_has_all_its_samples(self):
        summary = self.summary(reference("corpus/perf/perf.data"))
        counts = {item["label"]: item["self"] for item in summary["items"]}
        self.assertEqual((summary["total"], counts["sched:sched_switch"]), (539, 285))
        self.assertFalse(summary["incomplete"])


class Damage(PerfCase):
    def test_a_killed_perf_leaves_its_samples(self):
        for compressed in (None, 81):
            path = self.write(three_samples(Event("unwritten")), killed=True, compressed=compressed)
            self.assertEqual(self.weights(path, warning="incomplete: perf was killed"), THREE)
            summary = self.summary(path)
            self.assertEqual((summary["counter"], summary["incomplete"]), ("cpu-clock", True))

    def test_a_file_cut_short_gives_its_whole_records(self):
        data = three_samples()
        for pipe in (False, True):
            content = data.to_bytes(pipe=pipe)
            end = content.index(data.records[-1]) + len(data.records[-1])
            self.assertEqual(self.weights(self.write(content[:end - 1]), warning="cut short"),
                             {"app;a;b": 10, "app;a;c": 5})
            self.assert_refused("summarize", self.write(content[:100]),
                                saying="perf.data is cut short or damaged before its first event")
        self.assertEqual(self.weights(self.write(data.to_bytes()[:-1]), warning="description"),
                         THREE)

    def test_version_1_is_refused_by_name(self):
        for magic in b"PERFFILE", b"ELIFFREP":
            for rest in b"", three_samples().to_bytes()[8:]:
                self.assert_refused("summarize", self.write(magic + rest),
                                    saying="is a perf.data of version 1")

    def test_an_undecodable_record_is_reported_and_the_rest_go_on(self):
        for body, cause in ((struct.pack("<QQ", 100, 0), "too short"), (b"\7" * 64, "no event")):
            data = three_samples(Event(), Event("other", config=2))
            data.records.insert(2, data.record(9, body))
            data.records.insert(2, data.record(60, bytes(64)))  # of a later kernel
            offset = data.to_bytes().index(data.records[3])
            self.assertEqual(self.weights(self.write(data), warning=f"byte {offset}: .*{cause}"),
                             THREE)

    def test_a_record_without_a_size_ends_the_data(self):
        data = three_samples()
        data.records.insert(2, bytes(8))
        self.assertEqual(self.weights(self.write(data), warning="a record is damaged at byte"),
                         {"app;a;b": 10})

    def test_compressed_data_may_not_expand_without_end(self):
        data = three_samples()
        # Blocks that repeat the byte 0x50 make 4 GB of records of an unknown type.
        block = (131072 << 3 | 2).to_bytes(3, "little") + b"\x50"
        data.add(81, b"\x28\xb5\x2f\xfd\x00\x58")
        for _ in range(2):
            data.add(81, block * 16000)
        self.assertEqual(self.weights(self.write(data), warning="expands more than"), THREE)
        data.records[4:] = [data.record(81, b"not zstd")]
        self.assertEqual(self.weights(self.write(data), warning="compressed data is damaged"),
                         THREE)

    def test_a_threaded_recording_is_refused_with_the_remedy(self):
        data = three_samples()
        data.features[24] = data.words(1)
        self.write(data, "folder/data")
        self.assert_refused("summarize", "folder", saying="--threads.*perf inject")

    def test_a_folder_gives_its_recordings_but_not_the_one_before(self):
        for name in ("perf.data", "perf.data.2", "perf.data.old"):
            self.write(three_samples(), "folder/" + name)
        self.assertEqual(self.summary("folder")["total"], 70)


class Choice(PerfCase):
    def several_events(self):
        data = app(Event("dummy:HG", config=9), Event("cycles:P", HARDWARE, 0),
                   Event("task-clock/period=9/", SOFTWARE, 1), Event("r1234:u", 4, 0x1234),
                   Event("r1234:k", 4, 0x1234))
        for event, letter in zip(data.events[1:], "abc"):
            data.sample(7, code(letter), period=7, event=event)
        return self.write(data)

    def figures(self, *options):
        summary = self.summary(*options)
        return (summary["counter"], summary["unit"],
                {item["label"]: item["self"] for item in summary["items"]})

    def test_samples_come_from_one_event_in_its_own_unit(self):
        path = self.several_events()
        self.assertEqual(self.figures(path), ("cycles", "cycles", {"a": 7}))
        self.assertEqual(self.figures(path, "--samples"), ("cycles", "samples", {"a": 1}))
        self.assertEqual(self.figures(path, "--event=Task-Clock"), ("task-clock", "ns", {"b": 7}))
        self.assertEqual(self.figures(path, "--event=r1234:u"), ("r1234:u", "events", {"c": 7}))

    def test_a_bad_choice_is_explained(self):
        path = self.several_events()
        self.assert_refused("summarize", path, "--event", "cycle",
                            saying="no event named 'cycle'; give --event one of: cycles:P, task")
        self.assert_refused("summarize", path, "--event", "r1234", saying="more than one event")
        self.assert_refused("summarize", path, "--samples", "--intervals", status=2,
                            saying="cannot go with --samples")
        self.assertEqual(self.weights(path, "--event", "r1234:k", warning="no samples of r1234:k"),
                         {})

    def test_a_flag_does_not_take_the_next_word_as_its_value(self):
        self.mmprof("summarize", "--samples", "-oout", self.several_events())
        self.assertTrue((self.folder / "out").exists())

    def test_both_kinds_of_core_supply_samples(self):
        data = app(Event("cpu_atom/cycles/P", HARDWARE, 10 << 32),
                   Event("cpu_core/cycles/P", HARDWARE, 4 << 32))
        for event, letter in zip(data.events, "ab"):
            data.sample(7, code(letter), period=2, event=event)
        path = self.write(data)
        for options in ((), ("--event", "cycles")):
            self.assertEqual(self.figures(path, *options), ("cycles", "cycles", {"a": 2, "b": 2}))
        self.assertEqual(self.weights(path, "--event", "cpu_core/cycles/P"), {"app;b": 2})

    def test_a_group_leader_samples_for_its_members(self):
        group = {"fields": abi.USUAL_FIELDS | abi.READ, "read_format": 8 | 4}
        data = app(Event("cycles", HARDWARE, 0, **group), Event("branches", HARDWARE, 4, **group))
        for letter, cycles, branches in (("a", 100, 7), ("b", 250, 7), ("c", 300, 10)):
            data.sample(7, code(letter), counters=[2, cycles, 100, branches, 101])
        path = self.write(data)
        self.assertEqual(self.weights(path), {"app;a": 100, "app;b": 150, "app;c": 50})
        self.assertEqual(self.weights(path, "--event", "branches"), {"app;a": 7, "app;c": 3})

    def test_a_file_without_samples_has_no_events(self):
        for data in (PerfFile(), app(Event("dummy", config=9))):
            data.end_round()
            self.assertEqual(self.weights(self.write(data), warning="there are no events"), {})
