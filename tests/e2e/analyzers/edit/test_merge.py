"""mmprof export --format mm: one profile that says all that its inputs did."""

from analyzers.samples import HOSTILE, ViewCase, compiler
from harness import reference
from profiles import INSTRUCTIONS, Profile, recorded
from recording import Recording

COPY = "copy.mm_profdata"


class Merge(ViewCase):
    def merge(self, *inputs, **options):
        self.mmprof("export", "-f", "mm", "-o", COPY, *inputs, **options)
        return (self.folder / COPY).read_bytes()

    def test_a_copy_has_the_same_events_and_process(self):
        profile = Profile(cmd="rustc --crate-name core").name_thread(1, "main")
        for n, text in enumerate(HOSTILE):
            profile.interval(profile.call(text, text, ""), n, n + 1, kind="Query")
        profile.unfinished("open", 0, 9).instant("i", 9)
        profile.integer("v", -2**62, time=9).integer("u", 1)
        self.merge("--command-line", self.save(profile))
        self.assertEqual(self.events(COPY), self.events("test"))
        copy, original = self.info(COPY, "test")
        for key in "program", "title", "pid", "command", "start_time", "threads", "incomplete":
            self.assertEqual(copy[key], original[key])

    def test_a_folder_keeps_its_figures_and_its_timeline(self):
        self.save_run(3)
        Recording(self.merge("run"))
        self.assert_same_figures(COPY, "run")
        copy, original = (self.trace(path, phase="X") for path in (COPY, "run"))
        self.assertEqual(*(sorted((s["ts"], s["dur"], s["name"]) for s in slices)
                           for slices in (copy, original)))
        names = [thread["name"] for thread in self.info(COPY)[0]["threads"]]
        self.assertEqual(names[2:4], ["app (100): thread 3", "app (101): main"])

    def test_equal_input_gives_equal_bytes(self):
        self.save_run(2)
        self.assertEqual(self.merge("run"), self.merge("run"))

    def test_loss_incompleteness_and_invalidity_are_kept(self):
        self.save(recorded(lost=3).interval("a", 0, 1), "run/a")
        self.save(recorded(lost=4, complete=False).interval("a", 0, 1), "run/b")
        self.save(Profile(mmrec={"invalid": "it was shared"}).interval("a", 0, 1), "run/c")
        self.merge("run")
        summary = self.summary(COPY)
        self.assertEqual((summary["lost"], summary["incomplete"], summary["invalid"]),
                         (7, True, True))
        self.assertIn("it was shared", self.mmprof("summarize", COPY).stderr)

    def test_any_counter_keeps_its_unit(self):
        for counter in INSTRUCTIONS, {"name": "allocated", "units": [["bytes", 1]]}:
            self.merge(self.save(compiler(counter=counter)))
            self.assert_same_figures(COPY, "test")

    def test_runs_too_far_apart_are_refused(self):
        self.save(compiler(), "run/a")
        self.save(compiler(start_time=10**18 + 2**48), "run/b")
        self.assert_refused("export", "-f", "mm", "-o", COPY, "run", saying="78 hours")
        self.assertFalse((self.folder / COPY).exists())

    def test_no_temporary_file_is_left(self):
        (self.folder / "tmp").mkdir()
        self.merge(self.save(compiler()), env={"TMPDIR": str(self.folder / "tmp")})
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        self.assert_refused("export", "-f", "mm", "test", env={"TMPDIR": str(self.folder / "none")},
                            saying="set TMPDIR")

    def test_copies_of_real_profiles_pass_the_reference_reader(self):
        for name in ("shapes_args", "shapes_cachehit", "shapes_threads", "upstream_v8",
                     "incr_second"):
            with self.subTest(name):
                original = reference(f"corpus/mm/{name}.mm_profdata.gz")
                self.merge(original)
                self.reference_reader("check", COPY)
                self.assert_same_figures(COPY, original)

    def test_copies_of_faulty_profiles_are_mended_alike(self):
        for name in "overlap", "unsorted", "end_before_start", "killed_rustc", "no_events":
            with self.subTest(name):
                original = reference(f"corpus/mm/hard/{name}")
                self.merge(original)
                self.assert_same_figures(COPY, original)
