"""The processes, threads and stacks of a perf.data, and their places on a timeline."""

from decoder.perf import perf_files as abi
from decoder.perf.cases import START, PerfCase, app, code
from decoder.perf.perf_files import Event, PerfFile
from profiles import Profile

IN_KERNEL = 0xFFFF_0000_0000_1000


class Processes(PerfCase):
    def outline(self, data):
        return [(info["pid"], info["program"], [(t["id"], t["name"]) for t in info["threads"]])
                for info in self.info(self.write(data))]

    def test_each_program_has_its_own_samples(self):
        data = app()
        data.sample(7, code("a"), period=1)
        data.fork(7, 8)
        data.sample(8, code("b"), period=2)
        data.comm(8, "tool", is_exec=True)
        data.sample(8, code("c"), period=4)
        data.exit(8)
        data.sample(8, code("d"), period=8)
        data.fork(7, 8)  # the pid is used again
        data.sample(8, code("e"), period=16)
        data.fork(7, 9)  # which leaves nothing
        self.assertEqual([entry[:2] for entry in self.outline(data)],
                         [(7, "app"), (8, "app"), (8, "tool"), (8, "app")])
        self.assertEqual(self.weights("perf.data"),
                         {"app;a": 1, "app;b": 2, "tool;c": 4, "tool;d": 8, "app;e": 16})

    def test_a_task_that_has_given_up_its_ids_is_known_by_its_cpu(self):
        gone = abi.NO_TASK
        data = app()
        data.comm(8, "tool", is_exec=True)
        data.fork(7, 7, tid=70)
        data.exit(8, cpu=1)
        data.exit(7, tid=70, cpu=2)
        for period, pid, cpu in (1, gone, 1), (2, 7, 2), (4, gone, 3):
            data.sample(pid, period=period, tid=gone, cpu=cpu)
        data.sample(7, period=8, cpu=1)
        data.sample(gone, period=16, cpu=1)
        self.assertEqual(self.outline(data),
                         [(7, "app", [(7, "app"), (70, "app")]), (8, "tool", [(8, "tool")]),
                          (gone, "[exited]", [(gone, "[exited]")])])
        self.assertEqual(self.weights("perf.data"),
                         {"tool;[unknown]": 1, "app;[unknown]": 10, "[exited];[unknown]": 20})

    def test_stacks_that_the_kernel_cut_are_reported(self):
        for depths, warning in ([126], None), ([127, 9, 127], "2 stacks end"), ([127, 128], None):
            data = app()
            for depth in depths:
                data.sample(7, code("a" * depth))
            data.sample(7, [1] * 127)  # a walk that went astray
            weights = self.weights(self.write(data), warning=warning)
            self.assertEqual(sum(weight for stack, weight in weights.items()
                                 if stack.startswith("app;[cut stack];a;")),
                             2 * weights["app;" + ";".join("a" * 9)] if warning else 0)

    def test_the_samples_of_another_event_are_not_taken_for_its_count(self):
        data = app(Event(), Event("page-faults", config=2))
        for event in data.events:
            data.sample(7, code("a"), event=event)
        self.weights(self.write(data), warning="page-faults has only an instant for each sample")
        self.weights("perf.data", "--event", "cpu-clock")

    def test_the_counts_of_perf_stat_are_not_left_out_silently(self):
        data = app()
        data.add(76, bytes(40))
        data.sample(7, code("a"))
        self.assertEqual(self.weights(self.write(data), warning="perf stat"), {"app;a": 1000})

    def test_threads_inherit_names_and_take_their_own(self):
        data = app()
        for tid in (70, 71, 72):
            data.fork(7, 7, tid=tid)
        data.comm(7, b"wor\xffker", tid=71)
        data.comm(7, "renamed")
        for tid in (7, 70, 71):
            data.sample(7, code("a"), tid=tid)
        data.exit(7, tid=71)
        data.fork(7, 7, tid=71)
        data.sample(7, code("b"), tid=71)
        self.assertEqual(self.outline(data), [
            (7, "app", [(7, "renamed"), (70, "app"), (71, "wor\ufffdker"), (71, "renamed")])])
        self.assertEqual(self.weights("perf.data", "-t", "wor*"), {"app;a": 1000})

    def test_programs_get_their_whole_names(self):
        data = PerfFile()
        data.comm(7, "a-very-long-pro", is_exec=True)
        data.mmap(7, 2**40, 4096, "/bin/a-very-long-program")
        data.fork(1, 8, is_made_up=True, time=0)
        data.comm(8, "daemon", time=0)
        data.fork(8, 9)
        data.comm(9, "its worker")
        for pid in (7, 8, 9, 0, 5):
            data.sample(pid, code("a"))
        self.assertEqual({pid: program for pid, program, _ in self.outline(data)},
                         {7: "a-very-long-program", 8: "daemon", 9: "its worker", 0: "swapper",
                          5: "unknown"})

    def test_many_processes_are_no_burden(self):
        data = app()
        for pid in range(100, 10100):
            data.fork(7, pid)
            data.comm(pid, f"p{pid}", is_exec=True)
            data.sample(pid, [pid], period=1)
        self.assertEqual(len(self.weights(self.write(data), timeout=60)), 10000)

    def test_more_files_than_stay_loaded_add_up(self):
        data = app()
        data.sample(7, code("a"), period=1)
        paths = [self.write(data)] * 70
        self.assertEqual(self.weights(*paths), {"app;a": 70})
        self.assertEqual(len(self.firefox(*paths).tracks), 70)


class Stacks(PerfCase):
    def test_only_return_addresses_belong_to_the_byte_before(self):
        data = app()
        for number, name in enumerate(("first", "a")):
            data.ksymbol(IN_KERNEL + 0x100 * number, 0x100, name)
        start_of_b = 0x100 * ord("b")
        data.sample(7, user=[start_of_b] * 2, kernel=[IN_KERNEL + 0x100] * 2)
        self.assertEqual(self.weights(self.write(data)), {"app;a;b;first_[k];a_[k]": 1000})
        (sample, _) = self.firefox("perf.data").track("app").samples
        self.assertEqual([frame.category == "Kernel" for frame in sample.stack],
                         [False, False, True, True])

    def test_an_empty_chain_leaves_the_address_and_a_guest_is_not_looked_up(self):
        data = app()
        data.sample(7, callchain=[], ip=code("a")[0])
        data.sample(7, callchain=[abi.GUEST_KERNEL, *code("b")])
        self.assertEqual(self.weights(self.write(data)), {"app;a": 1000, "app;[guest]": 1000})

    def test_the_hardware_call_stack_is_used(self):
        fields = abi.USUAL_FIELDS | abi.BRANCH_STACK
        data = app(Event(fields=fields, branch_options=1 << 11))
        c, b, a = code("abc")
        data.sample(7, [c], branches=[(b, c), (a, b)])
        self.assertEqual(self.weights(self.write(data)), {"app;a;b;c": 1000})

    def test_deferred_user_frames_join_their_samples(self):
        data = app()
        data.ksymbol(IN_KERNEL, 0x100, "read")
        for cookie, period in ((4, 1), (5, 2), (5, 4)):
            data.sample(7, kernel=[IN_KERNEL], period=period,
                        callchain=[abi.KERNEL, IN_KERNEL, abi.USER_DEFERRED, cookie])
        data.sample(7, code("b"), period=8, callchain=[abi.USER_DEFERRED, 5])
        data.add_with_trailer(22, data.words(5, 2, *code("ab")), 7)
        self.assertEqual(self.weights(self.write(data)),
                         {"app;read_[k]": 1, "app;a;b;read_[k]": 6, "app;a;b": 8})

    def test_very_deep_stacks_lose_their_middle(self):
        data, expected = app(), {}
        for depth, elided in ((499, 0), (500, 200), (699, 200), (700, 400), (8000, 7600)):
            letters = ("abcdefg" * depth)[:depth]
            data.sample(7, code(letters), period=depth)
            middle = [f"({elided} frames elided)"] * bool(elided)
            expected[";".join(["app", *letters[:200], *middle, *letters[200 + elided:]])] = depth
        self.assertEqual(self.weights(self.write(data)), expected)

    def test_stacks_that_share_parts_stay_apart(self):
        data, expected = app(), {}
        for number in [*range(1, 400), *range(1, 400)]:
            letters = f"{number * 37 % 400:b}".translate(str.maketrans("01", "ab"))
            data.sample(7, code(letters), period=number)
            expected[";".join(["app", *letters])] = 2 * number
        self.assertEqual(self.weights(self.write(data)), expected)


class Timeline(PerfCase):
    DATE = 10**18

    def starts(self, *names, warning=r"\A\Z"):
        profile = self.firefox(*names)
        self.assertRegex(self.warnings, warning)
        return sorted((track.pid, [*(sample.time for sample in track.samples),
                                   *(marker.start for marker in track.markers)][0])
                      for track in profile.tracks)

    def write_samples(self, **clock):
        data = app(**clock)
        data.sample(7, code("a"), time=START + 100)
        data.comm(8, "late", is_exec=True, time=START + 5000)
        data.sample(8, code("a"), time=START + 5001)
        return self.write(data)

    def write_scopes(self, date_error=0):
        """From a process that started 400 ns before perf's first."""
        profile = Profile(process_id=9, start_time=self.DATE + START - 400 + date_error,
                          mmrec={"monotonic_start": START - 400, "complete": True})
        return self.save(profile.interval("scope", 10, 20))

    def test_the_processes_of_one_file_keep_their_places_on_any_clock(self):
        for clock in ({}, {"clock": abi.MONOTONIC}, {"clock": 4, "date": self.DATE}):
            self.assertEqual(self.starts(self.write_samples(**clock)), [("7", 100), ("8", 5001)])

    def test_samples_and_scopes_share_the_monotonic_clock(self):
        for date in (self.DATE, None):
            samples = self.write_samples(clock=abi.MONOTONIC, date=date)
            self.assertEqual(self.starts(samples, self.write_scopes(date_error=77)),
                             [("7", 500), ("8", 5401), ("9", 10)])

    def test_another_clock_is_aligned_by_its_date(self):
        samples = self.write_samples(clock=4, date=self.DATE)
        self.assertEqual(self.starts(samples, self.write_scopes(date_error=77)),
                         [("7", 423), ("8", 5324), ("9", 10)])

    def test_perfs_own_clock_cannot_be_aligned(self):
        warning = r"\A.*perf.data cannot be aligned.*-k mono\n\Z"
        self.assertEqual(self.starts(self.write_samples(), self.write_scopes(), warning=warning),
                         [("7", 100), ("8", 5001), ("9", 10)])

    def test_a_process_starts_when_it_is_first_seen(self):
        self.write_samples(clock=abi.MONOTONIC, date=self.DATE)
        infos = self.info("perf.data")
        self.assertEqual([(info["start_time"] - self.DATE - START, info["duration"])
                          for info in infos], [(0, 100), (5000, 1)])
