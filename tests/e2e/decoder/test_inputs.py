"""What can be named as an input, and what is said about the rest."""

import gzip
import resource

from profiles import INSTRUCTIONS, VERBS, Profile, ReaderCase, figures, recorded, small_profile


class Inputs(ReaderCase):
    def test_gzip_is_told_by_content_and_may_have_several_members(self):
        data = small_profile().encode()
        path = self.save(gzip.compress(data[:50]) + gzip.compress(data[50:]), "plain.txt")
        self.assertEqual(self.summary(path), self.summary(self.save(data)))

    def test_standard_input_may_be_a_pipe_or_a_file(self):
        data = small_profile().encode()
        expected = self.mmprof("summarize", self.save(data), encoding=None).stdout
        for content in data, gzip.compress(data):
            self.assertEqual(self.mmprof("summarize", "-", input=content, encoding=None).stdout,
                             expected)
            with self.save(content).open("rb") as file:
                self.assertEqual(self.mmprof("summarize", "-", stdin=file, encoding=None).stdout,
                                 expected)

    def test_a_pipe_survives_a_verb_that_reads_twice(self):
        done = self.mmprof("export", "-f", "chrome", "-", self.save(small_profile()),
                           input=small_profile().encode(), encoding=None)
        self.assertEqual(done.stdout.count(b'"lex"'), 2)

    def test_the_temporary_copy_leaves_nothing_and_its_failure_is_explained(self):
        path = self.save(gzip.compress(small_profile().encode()))
        self.mmprof("summarize", path, env={"TMPDIR": str(self.folder)})
        self.assertEqual(list(self.folder.iterdir()), [path])
        self.assert_refused("summarize", path, env={"TMPDIR": str(self.folder / "none")},
                            saying="temporary file.*set TMPDIR")

    def test_a_stem_with_a_dot_opens_the_file_named(self):
        self.save(Profile().interval("wrong", 0, 1), "my.mm_profdata")
        self.save(Profile().interval("right", 0, 1), "my.crate-1.mm_profdata")
        self.assertEqual(figures(self.summary("my.crate-1"), "self"), {"right": 1})

    def test_a_name_that_starts_with_a_dash_goes_after_two(self):
        self.save(small_profile(), "-odd")
        self.assertEqual(self.summary("--", "-odd")["total"], 100)

    def test_the_default_folder_gives_its_profiles_sorted_and_nothing_else(self):
        data = small_profile().encode()
        for name, content in {"b.mm_profdata": data, "a.mm_profdata.gz": gzip.compress(data),
                              "renamed": data, "b.mm_profdata.side": data, ".hidden": data,
                              "notes.txt": b"hello", "trace.gz": gzip.compress(b"{}"),
                              "nested/c.mm_profdata": data}.items():
            self.save(content, "mmrec.data/" + name)
        self.assertEqual([info["file"].removeprefix("mmrec.data/") for info in self.info()],
                         ["a.mm_profdata.gz", "b.mm_profdata", "renamed"])
        self.assertEqual(figures(self.summary(), "count", "self")["lex"], (3, 60))

    def test_an_empty_file_in_a_folder_makes_the_recording_incomplete(self):
        self.save(small_profile(), "run/a.mm_profdata")
        self.save(b"", "run/b.mm_profdata")
        self.assertTrue(self.summary("run")["incomplete"])
        self.assertIn("b.mm_profdata is empty", self.mmprof("summarize", "run").stderr)

    def test_a_large_folder_needs_few_descriptors(self):
        for number in range(300):
            self.save(recorded(lost=1).interval("a", 0, 2), f"run/{number}.mm_profdata")
        for verb in VERBS:
            self.mmprof(*verb, "run",
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
        summary = self.summary("run")
        self.assertEqual((summary["total"], summary["lost"], summary["processes"]), (600, 300, 300))

    def test_different_units_are_refused_by_all_but_info_and_dump(self):
        self.save(small_profile(), "run/a.mm_profdata")
        self.save(small_profile(counter=INSTRUCTIONS), "run/b.mm_profdata")
        for verb in set(VERBS) - {("info",), ("dump",)}:
            self.assert_refused(*verb, "run", status=4,
                                saying="a.mm_profdata counts ns.*b.mm_profdata counts instructions")
        self.assertEqual([info["unit"] for info in self.info("run")], ["ns", "instructions"])

    def test_each_bad_input_is_named_with_its_cause(self):
        self.save(b"hello", "folder/notes.txt")
        self.save(b"", "empty")
        self.save(b"\x7fELF" + bytes(100), "foreign")
        self.save(Profile(10), "new")
        self.save(Profile(6), "old")
        causes = {"missing": "No such file", "folder": "holds no profile", "empty": "is empty",
                  "foreign": "is not a profile", "new": "version 10.*needs a newer mmprof",
                  "old": "version 6"}
        for verb in VERBS:
            for name, cause in causes.items():
                done = self.assert_refused(*verb, name, saying=f"{name}.*{cause}")
                self.assertEqual(done.stdout, "")
        self.assert_refused("summarize", saying="mmrec.data.*record one with mmrec")

    def test_an_endless_foreign_stream_is_refused_at_once(self):
        self.assert_refused("summarize", "/dev/zero", saying="is not a profile")

    def test_help_version_and_wrong_verbs(self):
        for verb, *_ in VERBS:
            self.assertIn(f"\n  {verb} ", self.mmprof("--help").stdout)
            self.assertIn(f"Examples:\n  mmprof {verb}", self.mmprof(verb, "--help").stdout)
        self.assertRegex(self.mmprof("--version").stdout, r"^mmprof \d+\.\d+\.\d+\n$")
        self.assertIn("Usage:", self.mmprof(status=2).stderr)
        self.assert_refused("summarise", saying="not a verb", status=2)
        self.assert_refused("export", saying="needs --format", status=2)
