"""summarize --sum: an integer argument, added up by label and by caller."""

import json
import struct

from decoder.perf.perf_files import PerfFile, tracepoint
from profiles import Profile, ReaderCase, sampled
from record.probes.probing import WITH_MMREC, ProbeCase, build
from shipping.installation import plain_build_only

SIZES = [("malloc", "parse_token", 200, 6400, 32, 32), ("malloc", "parse_body", 100, 5050, 1, 100)]


def rows(case, *arguments, keys=("label", "caller", "count", "sum", "min", "max")):
    return [tuple(row[key] for key in keys if key in row)
            for row in case.summary("--sum", *arguments)["sums"]]


def allocations():
    profile = Profile()
    for label, start, end in ((("malloc", "10"), 1, 2), (("malloc", "0x20"), 3, 4),
                              (("lex",), 3, 5), (("malloc", "(unreadable)"), 6, 7),
                              (("malloc", "-4"), 7, 8), (("parse", "a.c", "7"), 0, 9),
                              (("malloc", "100"), 10, 11)):
        profile.interval(profile.call(*label), start, end)
    return profile


class Sums(ReaderCase):
    def test_by_label_and_by_caller(self):
        self.save(allocations())
        self.assertEqual(rows(self, "1", "test"), [("malloc", 4, 138, -4, 100)])
        self.assertEqual(rows(self, "2", "test"), [("parse", 1, 7, 7, 7)])
        self.assertEqual(rows(self, "1", "--by", "caller", "test"),
                         [("malloc", "<none>", 1, 100, 100, 100), ("malloc", "lex", 1, 32, 32, 32),
                          ("malloc", "parse", 2, 6, -4, 10)])

    def test_the_table_says_what_is_left_out(self):
        done = self.mmprof("summarize", "--sum=1", "-b", "caller", "-s", "count", "-n1",
                           self.save(allocations()))
        self.assertEqual(" ".join(done.stdout.split()),
                         "Label Caller Count Sum Mean Min Max Without "
                         "malloc parse 2 6 3.00 -4 10 1 The figures are of argument 1. "
                         "Showing 1 of 3 rows. The sums leave out 1 event without such an integer.")
        self.assertEqual(self.mmprof("summarize", "--sum=2", "-fcsv", "test").stdout,
                         "label,count,sum,mean,min,max\nparse,1,7,7,7,7\n")

    def test_processes_add_up_unless_they_are_a_key(self):
        self.save(allocations(), "run/a")
        other = Profile(process_id=8)
        self.save(other.interval(other.call("malloc", "2"), 0, 1), "run/b")
        self.assertEqual(rows(self, "1", "run", keys=["sum"]), [(140,)])
        self.assertEqual(rows(self, "1", "-b", "process", "run", keys=["process", "sum"]),
                         [("app (7)", 138), ("app (8)", 2)])

    def test_an_instant_has_the_interval_around_it_on_its_thread_as_its_caller(self):
        profile = Profile()

        def send(size, time, thread=1):
            profile.instant(profile.call("send", "to=a", f"bytes={size}"), time, thread)
        send(1, 0)
        send(2, 11)
        send(4, 21)
        profile.interval("inner", 20, 30)
        send(8, 25, thread=2)
        send(16, 35)
        self.save(profile.interval("outer", 10, 40))
        self.assertEqual(rows(self, "bytes", "-b", "caller", "test", keys=["caller", "sum"]),
                         [("outer", 18), ("<none>", 9), ("inner", 4)])

    def test_a_field_of_a_tracepoint_goes_by_its_name(self):
        data = PerfFile(tracepoint("syscalls:sys_enter_write", 5, ("int fd", 4), ("u32 count", 4)))
        for count in 100, 23:
            data.sample(7, [0x1000], payload=struct.pack("<iI", 1, count))
        self.save(data.to_bytes(), "perf.data")
        self.assertEqual(rows(self, "count", "--intervals", "perf.data"),
                         [("syscalls:sys_enter_write", 2, 123, 23, 100)])

    def test_a_range_takes_whole_arguments(self):
        done = self.mmprof("summarize", "-fjson", "--sum=2", "--from=8", self.save(allocations()))
        summary = json.loads(done.stdout)
        self.assertEqual((summary["from"], summary["sums"][0]["sum"]), (8, 7))

    def test_what_does_not_fit_is_an_error_that_names_the_label(self):
        for values in [2**63], [2**62, 2**62], [-2**63, -1]:
            profile = allocations()
            for value in values:
                profile.instant(profile.call("id", str(value)), 20)
            self.assert_refused("summarize", "--sum=1", self.save(profile), saying="1 of id adds")
        self.assertEqual(rows(self, "1", "-x", "id", "test", keys=["sum"]), [(138,)])

    def test_refusals(self):
        self.save(allocations())
        self.assert_refused("summarize", "--sum=3", "test", saying="an integer as argument 3")
        self.assert_refused("summarize", "--sum=1", self.save(sampled().sample("f"), "samples"),
                            saying="--sum needs intervals")
        for options, saying in ((["--by=caller"], "goes with --sum"), (["--sum=0"], "--sum takes"),
                                (["--sum", ""], "--sum takes"), (["--sum=1", "--cpu"], "only"),
                                (["--sum=1", "-bline"], "only intervals"),
                                (["--sum=1", "-p1"], "no common total"),
                                (["--sum=1", "-sp99"], "sorts by")):
            self.assert_refused("summarize", *options, "test", saying=saying, status=2)

    @plain_build_only
    def test_the_numbers_of_scopes(self):
        self.mmrec("-o", "run", "--", build("sizes.c", "-DMARKED", *WITH_MMREC))
        self.assertEqual(rows(self, "1", "--by", "caller", "run"), SIZES)

    @plain_build_only
    def test_a_bounded_recording_says_that_its_sums_are_of_the_kept_events(self):
        for bound in "--max-size=1M", "--keep-last=64K":
            self.mmrec(bound, "--", build("sizes.c", "-DMARKED", *WITH_MMREC), "20000")
            summary = self.summary("--sum=1")
            self.assertLess(summary["sums"][0]["count"], 60000)
            self.assertTrue(summary["only_kept_events"])


class Probed(ProbeCase):
    def test_the_bytes_that_each_caller_asks_of_malloc(self):
        self.mmrec("-o", "run", "-f", "malloc", "-f", "parse*", "--argument", "malloc=arg1:u64",
                   "--", build("sizes.c", "-O0"))
        self.assertEqual([row for row in rows(self, "1", "--by", "caller", "run")
                          if row[1] != "<none>"], SIZES)
