"""Tracepoints, other events, marker files and activities of a perf.data, as markers."""

import random
import struct

from decoder.fields.payloads import define, eventheader, user_event
from decoder.perf import perf_files as abi
from decoder.perf.cases import START, PerfCase, app, code
from decoder.perf.perf_files import Event, PerfFile, tracepoint

FILE, ANON, SWAP, SHARED = range(4)


def rss_stat():
    return tracepoint("kmem:rss_stat", 11, ("unsigned int mm_id", 4), ("unsigned int curr", 4),
                      ("int member", 4), ("long size", 8))


def sched_switch():
    return tracepoint("sched:sched_switch", 12, ("char prev_comm[16]", 16), ("pid_t prev_pid", 4),
                      ("long prev_state", 8), ("char next_comm[16]", 16), ("pid_t next_pid", 4))


def resident(data, pid, member, size, memory=1, is_own=True, **options):
    data.sample(pid, code("ab"), payload=data.pack("IIiq", memory, is_own, member, size),
                event=data.events[1], **options)


def switch(data, pid, name, event=None, **options):
    data.sample(pid, code("ab"), payload=data.pack("16siq16si", name, pid, 1, b"idle", 0),
                event=event or data.events[-1], **options)


def letters(marker):
    return "".join(frame.name for frame in marker.stack)


class Tracepoints(PerfCase):
    def test_rss_stat_has_a_total_and_a_change_for_each_member(self):
        for order in "<>":
            data = app(Event(), rss_stat(), order=order)
            data.sample(7, code("a"))
            data.comm(7, "helper", tid=70)
            for member, size in ((ANON, 4096), (FILE, 100), (SWAP, 20), (SHARED, 3), (ANON, 1024)):
                resident(data, 7, member, size, tid=70)
            profile = self.firefox(self.write(data))
            self.assertEqual(
                [(m.name, m.data["totalBytes"], m.data["deltaBytes"], letters(m))
                 for m in profile.track("app").markers],
                [("RSS Stat ANONPAGES", 4096, 4096, "ab"), ("RSS Stat FILEPAGES", 100, 100, "ab"),
                 ("RSS Stat SWAPENTS", 20, 20, "ab"), ("RSS Stat SHMEMPAGES", 3, 3, "ab"),
                 ("RSS Stat ANONPAGES", 1024, -3072, "ab")])
            self.assertEqual(profile.counters,
                             {("7", "Anonymous memory"): [(3000, 4096), (7000, 1024)]})
            self.assertEqual(self.weights("perf.data"), {"app;a": 1000})

    def test_memory_counts_for_its_owner(self):
        data = app(Event(), rss_stat())
        resident(data, 7, ANON, 100)
        resident(data, 7, ANON, 90, memory=2, is_own=False)  # copying for a child
        data.fork(7, 8)
        resident(data, 8, ANON, 95, memory=2)
        resident(data, 9, ANON, 60, is_own=False)  # reclaiming
        data.exit(8)
        resident(data, 8, ANON, 0, memory=2, is_own=False)  # taking itself down
        resident(data, 7, ANON, 50, memory=2, is_own=False)  # the id is used again
        counters = self.firefox(self.write(data)).counters
        self.assertEqual({pid: [size for _, size in sizes] for (pid, _), sizes in counters.items()},
                         {"7": [100, 60], "8": [95, 0]})

    def test_a_switch_is_on_its_thread_and_its_cpu_and_costs_nothing(self):
        data = app(Event(), sched_switch())
        data.sample(7, code("a"))
        switch(data, 7, b"app", cpu=3)
        switch(data, 8, b"sixteen-letters!", cpu=0)
        profile = self.firefox(self.write(data))
        self.assertEqual(
            {track.name.split(": ")[-1]:
             [(m.start, m.name, m.data["cpu"], m.data["prev_pid"], letters(m))
              for m in track.markers] for track in profile.tracks if track.markers},
            {"app": [(2000, "sched_switch", 3, 7, "ab")],
             "CPU 3": [(2000, "sched_switch", 3, 7, "ab")],
             "sixteen-letters!": [(3000, "sched_switch", 0, 8, "ab")],
             "CPU 0": [(3000, "sched_switch", 0, 8, "ab")]})
        self.assertEqual(self.weights("perf.data"), {"app;a": 1000})
        summary = self.summary("perf.data")
        self.assertEqual([(entry["label"], entry["count"]) for entry in summary["instants"]],
                         [("sched_switch", 2)])

    def test_other_events_have_their_stacks_and_fields(self):
        data = app(Event(), Event("page-faults", config=2),
                   tracepoint("disk:write", 5, ("int sector", 4), ("char device[4]", 4)))
        data.sample(7, code("ab"), event=data.events[1])
        data.sample(7, code("c"), payload=b"\x09\0\0\0sda\0", event=data.events[2])
        data.sample(7, code("a"))
        markers = self.firefox(self.write(data)).track("app").markers
        self.assertEqual([(m.name, m.end, letters(m)) for m in markers],
                         [("page-faults", None, "ab"), ("disk:write", None, "c")])
        self.assertRegex(str(markers[1].data), "sector.*9.*device.*sda")

    def test_a_tracepoint_without_its_format_is_reported(self):
        data = app(Event(), rss_stat())
        data.sample(7, code("a"))
        resident(data, 7, ANON, 4096)
        self.assertIn("tracepoint-11 is shown without its fields",
                      self.mmprof("summarize", self.write(data, killed=True)).stderr)

    def test_a_file_of_tracepoints_counts_them_by_name(self):
        data = app(tracepoint("disk:write", 5), sched_switch())
        data.sample(7, code("a"), period=512)
        switch(data, 7, b"app")
        self.assertEqual(self.weights(self.write(data)),
                         {"app;a;disk:write": 1, "app;a;b;sched:sched_switch": 1})
        self.assertEqual(self.weights("perf.data", "--event", "write"), {"app;a": 512})
        data = app(tracepoint("disk:write", 5, fields=abi.USUAL_FIELDS & ~abi.CALLCHAIN))
        data.sample(7, code("a"))
        self.assertEqual(self.weights(self.write(data)), {"app;disk:write": 1})

    def test_the_schedulers_statistics_are_times_unless_they_are_counted(self):
        for others, expected in ([], ("ns", 4000)), ([sched_switch()], ("events", 1)):
            data = app(tracepoint("sched:sched_stat_runtime", 5), *others)
            data.sample(7, code("a"), period=4000)
            summary = self.summary(self.write(data))
            self.assertEqual((summary["unit"], summary["total"]), expected)

    def test_a_tracepoint_that_was_only_sampled_is_reported(self):
        data = app(sched_switch(), tracepoint("disk:write", 5))
        data.events[0].period = 100
        switch(data, 7, b"app", event=data.events[0])
        self.assertEqual(self.weights(self.write(data), warning="only some.*switch/period=1/"),
                         {"app;a;b;sched:sched_switch": 100})
        self.assertIn("no spans", self.mmprof("summarize", "--intervals", "perf.data").stderr)

    def test_an_undecodable_payload_is_reported_and_the_rest_go_on(self):
        data = app(Event(), rss_stat(), tracepoint("disk:write", 5, ("char device[64]", 64)))
        resident(data, 7, 4, 100)
        resident(data, 7, ANON, 100)
        data.sample(7, payload=b"short", event=data.events[2])
        data.sample(7, code("a"))
        markers = self.firefox(self.write(data)).track("app").markers
        self.assertEqual([marker.name for marker in markers],
                         ["kmem:rss_stat", "RSS Stat ANONPAGES", "disk:write"])
        self.assertRegex(self.warnings, r"\A.*cannot decode the kmem:rss_stat record at byte.*\n"
                                        r".*cannot decode the disk:write record at byte.*\n\Z")


class Intervals(PerfCase):
    def with_spans(self, spans, clock=abi.MONOTONIC):
        path = self.folder / "marker-7.txt"
        path.write_text("".join(f"{START + start} {START + end} {name}\n"
                                for name, start, end in spans))
        data = app(clock=clock)
        data.comm(7, "worker", tid=70)
        data.mmap(7, 2**40, 4096, path, tid=70)
        data.sample(7, code("a"))
        return self.write(data)

    def intervals(self, *arguments):
        tracks = self.firefox(*arguments).tracks
        return [(m.name, m.start, m.end) for track in tracks for m in track.markers if m.end]

    def costs(self, *arguments):
        summary = self.summary("--intervals", *arguments)
        return {item["label"]: (item["self"], item["total"]) for item in summary["items"]}

    def test_spans_nest_and_those_that_overlap_keep_their_length(self):
        path = self.with_spans([("after it", 100, 120), ("inner", 10, 30), ("outer", 0, 100),
                                ("across", 20, 110), ("within", 90, 105)])
        self.assertEqual(self.intervals(path, "-t", "70"), [
            ("outer", 0, 100), ("inner", 10, 30), ("across", 20, 110), ("within", 90, 105),
            ("after it", 100, 120)])
        self.assertEqual({t["name"]: t["events"] for t in self.info(path)[0]["threads"]},
                         {"app": 1, "worker": 3, "worker (track 2)": 2})
        self.assertEqual(self.warnings, "")
        self.assertEqual(self.weights(path), {"app;a": 1000})
        self.assertEqual(self.costs(path), {"outer": (80, 100), "inner": (20, 20),
                                            "after it": (20, 20), "across": (75, 90),
                                            "within": (15, 15)})

    def test_no_tangle_of_spans_is_mended(self):
        chance = random.Random(1)
        spans = [(f"s{number}", *sorted(chance.choices(range(-50, 50), k=2)))
                 for number in range(500)]
        spans += [(f"stair{number}", number, number + 4000) for number in range(8000)]
        path = self.with_spans(spans)
        self.assertEqual({name: total for name, (_, total) in self.costs(path).items()},
                         {name: end - start for name, start, end in spans})
        self.weights(path, "--intervals")

    def test_spans_need_the_monotonic_clock(self):
        self.weights(self.with_spans([("a", 0, 1)], clock=None), warning="marker files.*-k mono")

    def test_the_marker_file_of_another_run_is_left_out(self):
        earlier, later = ("earlier", -9000, -8000), ("later", 10**10, 10**10 + 5)
        for span in (earlier, later):
            path = self.with_spans([span])
            self.weights(path, warning="marker-7.txt is left out.*another run")
            self.assertEqual(self.intervals(path), [])
        self.assertEqual(self.costs(self.with_spans([earlier, later])),
                         {"earlier": (1000, 1000), "later": (5, 5)})

    def test_activities_pair_by_id(self):
        data = PerfFile(user_event())
        data.comm(7, "app", time=START)
        for time, name, opcode, activity, tid in (
                (10, "Order", 1, b"A", 7), (20, "Order", 1, b"B", 7), (25, "Note", 0, b"A", 7),
                (30, "Done", 2, b"A", 70), (40, "Done", 2, b"B", 7), (50, "Done", 2, b"C", 7),
                (60, "Plain", 1, b"", 7), (62, "Plain", 2, b"", 70), (65, "Plain", 2, b"", 7),
                (70, "Open", 1, b"D", 7), (80, "Note", 0, b"", 7)):
            data.sample(7, code("a"), tid=tid, time=START + time, payload=eventheader(
                name, define("at", 4), struct.pack("<I", time), activity=activity * 16,
                opcode=opcode))
        data.sample(7, payload=b"\7\0\0\0\0\0\0\4\xff\xff", time=START + 90)
        self.assertEqual(self.intervals(self.write(data)), [
            ("Shop:Order", 10, 30), ("Shop:Order", 20, 40), ("Shop:Plain", 60, 65),
            ("Shop:Open", 70, 90)])
        self.assertRegex(self.warnings, r"\A.*cannot decode the user_events:Shop.* at byte.*\n\Z")
        first = self.firefox("perf.data").track("app").markers[0]
        self.assertRegex(str(first.data), "at.*10.*stop.*at.*30")
        summary = self.summary("--intervals", "perf.data")
        self.assertEqual({item["label"]: item["total"] for item in summary["items"]},
                         {"Shop:Order": 40, "Shop:Plain": 5, "Shop:Open": 20})
        self.assertEqual({entry["label"]: entry["count"] for entry in summary["instants"]},
                         {"Shop:Note": 2, "Shop:Done": 1, "Shop:Plain": 1, data.events[0].name: 1})
        self.assertEqual(self.info("perf.data")[0]["unfinished"], 1)
