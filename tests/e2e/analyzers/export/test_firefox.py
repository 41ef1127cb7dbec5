"""mmprof export --format firefox, for profiles of scopes."""

import gzip

from analyzers.export.processed import FirefoxCase, names
from analyzers.export.test_chrome import TASK_CLOCK, busy_profile, relay
from analyzers.samples import HOSTILE, ViewCase, compiler
from harness import reference
from profiles import INSTRUCTIONS, Profile, figures, recorded

MS = 10**6


def spans(track):
    return [(marker.name, marker.start, marker.end) for marker in track.markers]


class Scopes(FirefoxCase, ViewCase):
    def assert_summarized(self, profile, *inputs):
        wanted = figures(self.summary(*inputs), "self", "total")
        self.assertEqual(profile.figures(), {k: v for k, v in wanted.items() if v[1]})

    def test_each_stretch_of_self_time_is_a_sample_where_it_happened(self):
        (track,) = self.firefox(self.save(Profile().intervals(
            ("lex", 10, 30), ("parse", 5, 50), ("nothing", 55, 55), ("emit", 60, 100)))).tracks
        self.assertEqual([(s.time, s.weight, names(s.stack)) for s in track.samples], [
            (5, 5, "parse"), (10, 20, "parse;lex"), (30, 20, "parse"), (50, 0, ""), (55, 0, ""),
            (60, 40, "emit"), (100, 0, "")])
        self.assertEqual(spans(track), [("parse", 5, 50), ("lex", 10, 30), ("nothing", 55, 55),
                                        ("emit", 60, 100)])
        self.assertEqual(track.weight_type, "tracing-ms")

    def test_a_range_within_a_long_scope_has_its_share(self):
        (track,) = self.firefox(self.save(Profile().intervals(
            ("wait", 300 * MS + 7, 900 * MS), ("main", 3, 1000 * MS)))).tracks
        self.assertEqual(track.folded(250 * MS, 400 * MS),
                         {"main": 50 * MS + 7, "main;wait": 100 * MS - 7})

    def test_many_long_threads_are_not_cut_into_ever_more_pieces(self):
        profile = Profile().intervals(*(("wait", 0, 10**12, thread) for thread in range(1, 400)))
        self.assertLess(sum(len(t.samples) for t in self.firefox(self.save(profile)).tracks),
                        201_000)

    def test_a_run_has_the_figures_of_its_summary_on_one_timeline(self):
        self.save_run(3)
        profile = self.firefox("run")
        self.assert_summarized(profile, "run")
        self.assertEqual([(t.pid, t.name, t.raw["processName"]) for t in profile.tracks],
                         [(pid, name, "app") for pid in ("100", "101", "102")
                          for name in ("app: main", "thread 2", "thread 3")])
        self.assertEqual(profile.counters, {
            (str(100 + n), "depth"): [(10 * MS + n + n * MS, -n)] for n in range(3)})
        self.assertEqual([(m.name, m.start, m.data) for m in profile.tracks[6].markers[-3:]], [
            ("miss", 12 * MS, {}), ("bytes", 12 * MS + 2, {"total": 2}),
            ("depth", 12 * MS + 2, {"value": -2})])
        self.assertEqual((profile.meta["startTime"], profile.meta["product"]), (10**12, "app"))
        self.assertEqual([t.raw["tid"] for t in self.firefox("-t", "2", "run").tracks], ["2"] * 3)

    def test_a_profile_of_rustc_has_the_figures_of_its_summary(self):
        source = reference("corpus/mm/upstream_v9.mm_profdata.gz")
        profile = self.firefox("--min-duration", "1ms", source)
        self.assert_summarized(profile, source)
        self.assertIn("Query", profile.categories)

    def test_users_text_stays_text_and_arguments_have_a_schema(self):
        source = Profile(cmd=HOSTILE[0]).name_thread(1, HOSTILE[1])
        for n, text in enumerate(HOSTILE):
            source.interval(source.call(text, *HOSTILE[:n]), n, n + 1, kind=text)
        source.instant(source.call("request", "{marker.name}"), 9, kind="Network")
        profile = self.firefox(self.save(source))
        self.assertEqual(
            [(m.name, m.category, list(m.data.values())) for m in profile.tracks[0].markers],
            [*((text, text, HOSTILE[:n]) for n, text in enumerate(HOSTILE)),
             ("request", "Network", ["{marker.name}"])])
        self.assertNotIn("Network", profile.schemas, "the viewer has its own idea of those")

    def test_kinds_beyond_the_viewers_categories_share_one(self):
        source = Profile().intervals(*(("a", n, n + 1, 1, f"k{n}") for n in range(300)))
        profile = self.firefox(self.save(source))
        self.assertLess(len(profile.categories), 256)
        self.assertEqual(profile.figures(), {"a": (300, 300)})

    def test_levels_of_all_threads_make_one_track_in_the_order_of_time(self):
        source = Profile()
        for thread, time, value in (1, 5, 2**63 - 1), (1, 9, 3), (1, 9, 4), (2, 7, -2**63):
            source.integer("v", value, thread, time=time)
        profile = self.firefox(self.save(source.integer("never", 1)))
        self.assertEqual(profile.counters,
                         {("7", "v"): [(5, 2**63 - 1), (7, -2**63), (9, 3), (9, 4)]})
        self.assertIn("values that have no time (1)", self.warnings)

    def test_many_counters_wait_in_a_temporary_file(self):
        source = Profile()
        for n in range(150):
            source.integer(f"{n:03}" * 3500, n, time=n)
        self.save(source, "run/a")
        self.save(Profile(process_id=8).integer("late", 5, time=1), "run/b")
        counters = self.firefox("run", env={"TMPDIR": str(self.folder)}).counters
        self.assertEqual((len(counters), counters["7", "149" * 3500], counters["8", "late"]),
                         (151, [(149, 149)], [(1, 5)]))
        self.assertEqual([path.name for path in self.folder.iterdir()], ["run"])
        self.assert_refused("export", "-f", "firefox", "run", saying="set TMPDIR",
                            env={"TMPDIR": str(self.folder / "none")})

    def test_long_markers_wait_in_a_file_and_come_back_to_their_threads(self):
        def argument(pid, thread, n):
            return f"{pid}{thread}{n}" * 600_000

        for pid in 7, 8:
            source = Profile(process_id=pid)
            for n in range(4):
                for thread in 1, 2:
                    source.instant(source.call("a", argument(pid, thread, n)), n, thread)
            self.save(source, f"run/{pid}")
        tracks = self.firefox("run", env={"TMPDIR": str(self.folder)}).tracks
        self.assertTrue([sorted(m.data["arg0"] for m in track.markers) for track in tracks] ==
                        [[argument(pid, thread, n) for n in range(4)]
                         for pid in (7, 8) for thread in (1, 2)])
        self.assert_refused("export", "-f", "firefox", "run", saying="set TMPDIR",
                            env={"TMPDIR": str(self.folder / "none")})

    def test_what_is_missing_is_said_in_the_title_and_on_the_timeline(self):
        profile = self.firefox(self.save(recorded(complete=False, lost=3).unfinished("a", 1, 9)))
        caveats = "The recording is incomplete. The recorder lost 3 events."
        self.assertEqual(profile.meta["product"], "app. " + caveats)
        self.assertEqual([(m.name, m.data) for m in profile.tracks[0].markers],
                         [("a", {"state": "unfinished"}), ("(warning)", {"note": caveats})])

    def test_a_profile_with_no_events_still_has_a_thread(self):
        self.assertEqual([t.name for t in self.firefox(self.save(Profile())).tracks], ["app"])

    def test_two_processes_with_one_pid_stay_apart(self):
        self.save(compiler(), "run/a")
        self.save(compiler(), "run/b")
        self.assertEqual([(t.pid, t.raw["processName"]) for t in self.firefox("run").tracks],
                         [("7", "app"), ("7.1", "app")])

    def test_instructions_are_counts_and_not_times(self):
        source = compiler(counter=INSTRUCTIONS).integer("v", 1, time=5).integer("v", 2, 2, time=3)
        profile = self.firefox(self.save(source))
        self.assert_summarized(profile, "test")
        self.assertEqual(profile.tracks[0].weight_type, "samples")
        self.assertEqual(profile.tracks[0].markers[0].data, {"cost": 100})
        self.assertEqual(profile.schemas["Scope event"]["cost"]["label"], "instructions")
        self.assertEqual({name for _, name in profile.counters}, {"v (thread 1)", "v (thread 2)"})
        self.assertIn("A millisecond stands for 1,000,000 instructions", profile.meta["product"])
        self.assertIn("will show instructions as ns", self.warnings)

    def test_collapsed_threads_keep_their_figures_and_ids(self):
        profile = self.firefox("--collapse-threads", self.save(relay()))
        shared = profile.track("worker and 1 more")
        self.assertEqual([(m.name, m.data["thread"]) for m in shared.markers],
                         [("b", 11), ("c", 12)])
        self.assertEqual((len(profile.tracks), shared.folded()), (3, {"b": 15, "c": 10}))
        self.save(relay(counter=TASK_CLOCK))
        self.assertEqual(len(self.firefox("--collapse-threads", "test").tracks), 4)

    def test_a_minimum_duration_drops_markers_but_no_cost(self):
        profile = self.firefox("--min-duration", "1us", self.save(busy_profile()))
        (track,) = profile.tracks
        self.assert_summarized(profile, "test")
        self.assertEqual({m.name for m in track.markers if m.end}, {"main", "slow"})
        self.assertEqual(track.folded(600_000, 900_000), {"main;slow": 300_000})
        self.assertLess(len(track.samples), 400)
        self.assertIn("No marker for 10,000 intervals shorter than", profile.meta["product"])

    def test_a_size_limit_folds_markers_but_no_cost(self):
        self.save(busy_profile())
        for options, limit in ([], 20 * 1024), (["-z"], 4 * 1024):
            profile = self.firefox(*options, "--max-size", str(limit), "test")
            self.assertLessEqual(self.size, limit)
            self.assert_summarized(profile, "test")
            (run,) = (m for m in profile.tracks[0].markers if m.name == "(folded)")
            self.assertEqual((run.data["intervals"], run.data["cost"] * MS), (10_000, 300_000))
            self.assertIn("folded 10,000 intervals", profile.meta["product"])
        whole = self.mmprof("export", "-f", "firefox", "test", encoding=None).stdout
        self.mmprof("export", "-ffirefox", "--max-size", str(len(whole)), "-o", "a", "test")
        self.mmprof("export", "-ffirefox", "-o", "a.gz", "test")
        self.assertEqual((self.folder / "a").read_bytes(), whole)
        self.assertEqual(gzip.decompress((self.folder / "a.gz").read_bytes()), whole)

    def test_faulty_intervals_are_mended_as_in_the_summary(self):
        self.save(Profile().intervals(("a", 0, 30), ("b", 20, 50), ("c", 70, 60), ("top", 0, 90)))
        self.assert_summarized(self.firefox("test"), "test")
        self.save(Profile().intervals(("late", 50, 60), ("early", 10, 20), ("top", 0, 90)))
        self.assertEqual(self.firefox("test").figures()["top"][1], 90)
        self.assertIn("came out of order", self.warnings)
