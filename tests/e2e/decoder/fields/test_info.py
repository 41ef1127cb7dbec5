"""mmprof info of a perf.data and of a D log."""

from decoder.perf.perf_files import MONOTONIC, Event, PerfFile, tracepoint
from profiles import Profile, ReaderCase

D_LOG = """------------------
_Dmain\t0\t3000\t1000
\t    2\twork
------------------
\t    2\t_Dmain
work\t2\t2000\t2000

======== Timer Is 1000 Ticks/Sec, Times are in Microsecs ========
"""


class Info(ReaderCase):
    def write_busy_machine(self):
        """300 processes, of which the last is the busiest and has 10 threads."""
        other = tracepoint("a:b", 5, ("int n", 4))
        data = PerfFile(Event(), other, clock=MONOTONIC, date=10**18)
        for pid in range(1, 301):
            data.comm(pid, f"p{pid}\x1b", is_exec=True)
            data.sample(pid, [1], period=pid)
        for tid in range(301, 310):
            data.comm(300, "worker", tid=tid)
            data.sample(300, [1], tid=tid, event=other)
        data.lost(4)
        data.write(self.folder / "perf.data")

    def test_hundreds_of_processes_fit_a_screen_with_the_busiest_first(self):
        self.write_busy_machine()
        text = self.mmprof("info", "perf.data").stdout
        lines = [" ".join(line.split()) for line in text.splitlines()]
        for line in ("perf.data", "started 2001-09-09 01:46:41 UTC", "processes 300", "samples 300",
                     "lost events 4", "instants 9", "recorded events cpu-clock (300), a:b (9)",
                     "and 5 more threads; --all lists them",
                     "299 299 1 1 299 ns p299\\x1b", "and 280 more processes; --all lists them"):
            self.assertEqual(lines.count(line), 1, (line, text))
        self.assertEqual(lines[lines.index("pid thread events samples cost name") + 1],
                         "300 10 1 300 ns p300\\x1b")
        self.assertLess(len(lines), 60)

    def test_all_lists_every_process_and_thread_and_thread_selects_them(self):
        self.write_busy_machine()
        twice = self.mmprof("info", "--all", "perf.data", "perf.data").stdout
        text = twice[:len(twice) // 2]
        self.assertEqual(twice, f"{text}\n{text}")
        self.assertEqual((text.count("\\x1b"), text.count("worker")), (301, 9))
        self.assertRegex(self.mmprof("info", "-t", "7", "perf.data").stdout,
                         r"(?s)processes +1\n.*name\n +7 +7 +1 +1 +7 ns +p7\\x1b\n\Z")

    def test_many_recorded_events_get_a_line_each(self):
        data = PerfFile(*(tracepoint(f"system:event{number}", number) for number in range(1, 6)))
        data.sample(7)
        self.assertIn("  recorded events  system:event1 (1)\n" + " " * 19 + "system:event2 (0)\n",
                      self.mmprof("info", data.write(self.folder / "perf.data")).stdout)

    def test_json_has_each_process_and_counts_losses_once(self):
        self.write_busy_machine()
        processes = self.info("perf.data")
        self.assertEqual((len(processes), sum(each["lost"] for each in processes)), (300, 4))
        busiest, = (each for each in processes if each["pid"] == 300)
        keys = "costs", "samples", "events", "cost", "cost_unit"
        self.assertEqual([busiest[key] for key in keys], ["samples", 1, 10, 300, "ns"])

    def test_a_d_log_has_totals_but_no_events_to_dump(self):
        (self.folder / "trace.log").write_text(D_LOG)
        done = self.mmprof("info", "trace.log")
        self.assertRegex(done.stdout, r"(?s)no events.*cost +3\.00 s\n.*functions +2\n")
        self.assertNotIn("pid", done.stdout)
        self.assertEqual(done.stderr, "")
        log, = self.info("trace.log")
        self.assertEqual((log["costs"], log["cost"], log["events"]), ("calls", 3000, 0))
        refusal = self.mmprof("dump", "trace.log", status=1)
        self.assertEqual(refusal.stdout, "")
        self.assertIn("trace.log", refusal.stderr)

    def test_a_long_key_is_set_apart_from_its_value(self):
        path = self.save(Profile(mmrec={"a_key_as_wide_as_it": 1, "seventeen_letters": 2, "io": 3}))
        self.assertIn("  a key as wide as it 1\n  seventeen letters 2\n  io               3\n",
                      self.mmprof("info", path).stdout)
