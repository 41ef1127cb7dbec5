"""A perf.data in the exports with a timeline, alone and beside scopes, and in edits."""

from collections import Counter

from analyzers.export.processed import FirefoxCase, names
from analyzers.export.recordings import CYCLES, MS, PID, STACKS, sampled_run, scopes_of_the_run
from decoder.perf.live import record
from decoder.perf.perf_files import PerfFile
from harness import BUILD, MMREC, reference
from profiles import INSTRUCTIONS, figures, small_profile


class Firefox(FirefoxCase):
    def test_samples_fill_the_call_tree_and_stop_where_the_thread_pauses(self):
        profile = self.firefox(sampled_run(self.folder))
        track = profile.track("app")
        self.assertEqual([(t.name, t.pid) for t in profile.tracks],
                         [("sh", str(PID)), ("app", f"{PID}.1")])
        self.assertEqual((track.folded(), track.weight_type), (STACKS, "tracing-ms"))
        self.assertEqual([s.time // MS for s in track.samples if not s.stack], [26, 50, 54])
        self.assertEqual(sum(track.raw["samples"]["threadCPUDelta"]), 10 * MS)
        frames = {frame for sample in track.samples for frame in sample.stack}
        self.assertEqual({frame.name: frame.category for frame in frames}, {
            "main": "JIT", "hot": "JIT", "tick_[k]": "Kernel", "[libgone.so]": "User"})
        self.assertIn(("[libgone.so]", "User", "/nowhere/libgone.so"), frames)

    def test_markers_keep_their_fields_stacks_and_overlaps_and_memory_is_a_track(self):
        profile = self.firefox(sampled_run(self.folder))
        self.assertEqual(
            [(m.start // MS, m.end and m.end // MS, m.data, names(m.stack))
             for m in profile.track("app").markers],
            [(20, 40, {"name": "load"}, ""), (30, 52, {"name": "draw"}, ""),
             (30, None, {"totalBytes": 8192, "deltaBytes": 8192}, "main"),
             (31, None, {"totalBytes": 4096, "deltaBytes": -4096}, "main"),
             (32, None, {"arg0": "code=-14"}, "main;hot")])
        self.assertEqual(profile.schemas["RSS Stat event"]["totalBytes"]["format"], "bytes")
        self.assertEqual(list(profile.counters.values()), [[(30 * MS, 8192), (31 * MS, 4096)]])
        self.assertEqual(list(profile.units.values()), ["bytes"])

    def test_cycles_are_counts_on_a_true_axis_of_time(self):
        profile = self.firefox(sampled_run(self.folder, **CYCLES))
        track = profile.track("app")
        self.assertEqual((track.folded(), track.weight_type), (STACKS, "samples"))
        self.assertEqual([s.time // MS for s in track.samples if not s.stack], [26, 50, 54])
        self.assertNotIn("threadCPUDelta", track.raw["samples"])
        self.assertEqual(profile.meta["product"], "sh and 1 more. Samples count cycles.")

    def test_scopes_join_the_samples_of_their_own_exec_in_either_order(self):
        inputs = [sampled_run(self.folder), self.save(scopes_of_the_run())]
        for order in inputs, inputs[::-1]:
            profile = self.firefox(*order)
            self.assertEqual({t.name: t.pid for t in profile.tracks},
                             {"sh": f"{PID}.1", "app": str(PID), "app (scopes)": str(PID)})
            scopes = profile.track("app (scopes)")
            self.assertEqual(profile.track("app").folded(), STACKS)
            self.assertEqual(scopes.folded(), {"frame": 34 * MS, "frame;hot": 6 * MS})
            self.assertEqual(scopes.folded(20 * MS, 26 * MS), {"frame;hot": 6 * MS})
        self.assert_refused("export", "-ffirefox", "perf.data",
                            self.save(small_profile(counter=INSTRUCTIONS)),
                            saying="read them separately", status=4)

    def test_a_size_limit_merges_samples_and_keeps_their_weights(self):
        data = PerfFile()
        for n in range(3):
            data.ksymbol(2**63 + n * 16, 16, f"f{n}")
        for n in range(3000):
            data.sample(7, kernel=[2**63 + n % 3 * 16])
        profile = self.firefox("--max-size", "5K", data.write(self.folder / "perf.data"))
        self.assertLessEqual(self.size, 5 * 1024)
        self.assertEqual(profile.figures(), {f"f{n}_[k]": (MS, MS) for n in range(3)})
        for weight in profile.tracks[0].folded(0, 3 * MS // 2).values():
            self.assertAlmostEqual(weight, MS / 2, delta=MS / 10)

    def test_a_reused_thread_id_is_one_track(self):
        data = PerfFile()
        for _ in range(2):
            data.fork(7, 7, tid=8)
            data.sample(7, [1], tid=8)
            data.exit(7, tid=8)
        profile = self.firefox(data.write(self.folder / "perf.data"))
        self.assertEqual([t.folded() for t in profile.tracks if t.raw["tid"] == "8"],
                         [{"[unknown]": 2000}])

    def test_every_switch_of_a_real_file_is_on_its_thread_and_its_cpu(self):
        profile = self.firefox(reference("corpus/perf/perf.data"))
        switches = Counter(track.raw["processName"] == "CPUs" for track in profile.tracks
                           for marker in track.markers if marker.name == "sched_switch")
        self.assertEqual(switches, {True: 285, False: 285})

    def test_live_samples_fall_within_the_scopes_that_they_were_taken_in(self):
        record(self, ["-N", "-e", "cpu-clock:u", "-k", "mono"],
               MMREC, "--no-probes", "--", BUILD / "tests/e2e/analyzers/export/phases")
        profile = self.firefox("perf.data", "mmrec.data")
        (scopes,) = (track for track in profile.tracks if track.name.endswith("(scopes)"))
        (samples,) = (t for t in profile.tracks if t.pid == scopes.pid and t.name == "phases")
        self.assertEqual(scopes.folded(), figures(self.summary("mmrec.data"), "self"))
        summary = figures(self.summary("perf.data"), "self")
        self.assertEqual([marker.name for marker in scopes.markers], ["up", "down"])
        for marker in scopes.markers:
            function = "count_" + marker.name
            # The clocks agree to within microseconds, which may move a sample at an edge.
            within = samples.folded(marker.start - MS // 10, marker.end + MS // 10)
            self.assertEqual((within[function], samples.folded()[function]),
                             (summary[function],) * 2)


class Chrome(FirefoxCase):
    def test_samples_spans_and_scopes_have_their_places_in_one_process(self):
        events = self.trace(sampled_run(self.folder), self.save(scopes_of_the_run()))
        own = [event for event in events if event["pid"] == PID]
        self.assertEqual({e["tid"]: e["args"]["name"] for e in own if e["ph"] == "M"},
                         {0: "app", PID: "app", PID + 2**22: "app (scopes)"})
        self.assertEqual(sorted((e["name"], e["ts"], e["tid"]) for e in own if e["ph"] == "X"),
                         [("frame", 15000, PID + 2**22), ("hot", 20000, PID + 2**22)])
        starts = {e["id"]: (e["args"]["name"], e["ts"]) for e in own if e["ph"] == "b"}
        self.assertEqual({(*starts[e["id"]], e["ts"]) for e in own if e["ph"] == "e"},
                         {("load", 20000, 40000), ("draw", 30000, 52000)})
        self.assertEqual([e["args"] for e in own if e["ph"] == "i"][1:],
                         [{"totalBytes": 4096, "deltaBytes": -4096}, {"arg0": "code=-14"}])
        self.assertEqual([e["args"]["value"] for e in own if e.get("cat") == "Memory"],
                         [8192, 4096])
        self.assertEqual([(e["tid"], e["args"]["data"]) for e in own if e["name"] == "Profile"],
                         [(PID, {"startTime": 20000})])


class Edits(FirefoxCase):
    def test_samples_are_copied(self):
        sampled_run(self.folder)
        for verb in ("export", "-fmm"), ("edit", "truncate"), ("edit", "recover"):
            self.mmprof(*verb, "perf.data", "-o", "out")
            self.assertEqual(self.summary("out")["items"], self.summary("perf.data")["items"])

    def test_samples_are_neither_merged_with_scopes_nor_edited_in_place(self):
        before = sampled_run(self.folder).read_bytes()
        self.assert_refused("export", "-fmm", self.save(scopes_of_the_run()), "perf.data",
                            "-o", "out", saying="read them separately", status=4)
        self.assert_refused("edit", "truncate", "--intervals", "--in-place", "perf.data",
                            saying="only .mm_profdata files can be written")
        self.assertEqual((self.folder / "perf.data").read_bytes(), before)
        self.assertFalse((self.folder / "out").exists())

    def test_the_rest_is_copied_when_asked_for_and_says_so(self):
        done = self.mmprof("export", "-fmm", "--intervals", "-o", "out", sampled_run(self.folder),
                           self.save(scopes_of_the_run()))
        self.assertIn("holds stacks only for samples", done.stderr)
        self.assertEqual(figures(self.summary("out"), "total"), {
            **figures(self.summary("--intervals", "perf.data"), "total"),
            "frame": 40 * MS, "hot": 6 * MS})
        self.assertIn("no samples", self.mmprof("info", "out").stdout)

    def test_a_d_log_has_no_timeline(self):
        log = self.save(b"------------------\n_Dmain\t0\t5\t5\n\n======== Timer Is 10 Ticks/Sec\n")
        for verb in (*(("export", "-f", to) for to in ("firefox", "chrome", "mm")), ("report",),
                     ("edit", "truncate")):
            self.assert_refused(*verb, log, "-o", "out", saying="no timeline")
