"""One idea is typed in one way, whichever verb of mmprof takes it."""

import gzip

from profiles import Profile, ReaderCase


class Options(ReaderCase):
    def setUp(self):
        super().setUp()
        self.save(Profile().interval("short", 0, 1000).interval("long", 1000, 4000))

    def printed(self, line):
        return self.mmprof(*line.split()).stdout

    def test_spellings_of_one_request_give_one_result(self):
        for lines in (("summarize -f json -s count --by label,thread test",
                       "summarize -fJSON -s=Count --by=LABEL,Thread -- test"),
                      ("export -f chrome --min-duration 2000 test",
                       "export -f Chrome --min-duration .002MS test"),
                      ("callgraph --min-percent 25.5% test", "callgraph -p25.5 test"),
                      ("measureme summarize summarize -p 30 test",
                       "measureme summarize summarize -p=30 -- test"),
                      ("dump --help", "help dump")):
            with self.subTest(lines[1]):
                self.assertEqual(self.printed(lines[1]), self.printed(lines[0]))

    def test_every_verb_refuses_the_same_values(self):
        for lines, values in (
                (("summarize --top", "diff test --top", "aggregate test --top", "check -b b --top",
                  "edit truncate -o x --max-events"), ("0", "1.5", "")),
                (("summarize -p", "callgraph -p", "check -b b --threshold"),
                 ("0x1", "1e1", "-1", "1,5", "1001")),
                (("export -f chrome --min-duration", "edit filter -o x --to", "check -b b --floor"),
                 ("1.5", "0x10", "1e3ms", "-1s", "s", "1m")),
                (("summarize --by", "info -o"), ("",))):
            for line in lines:
                for value in values:
                    with self.subTest(f"{line} {value}"):
                        self.assert_refused(*line.split(), value, "test", saying="--", status=2)

    def test_after_two_dashes_every_word_is_an_input(self):
        for name in "-n1", "--":
            self.save((self.folder / "test.mm_profdata").read_bytes(), name)
        self.assertEqual(self.summary("--", "-n1", "--")["total"], 8000)
        self.assertIn("unchanged", self.printed("diff -- -- -n1"))

    def test_an_output_named_gz_is_compressed(self):
        self.printed("check -b base.json.gz --update test")
        self.assertIn(b'"short"', gzip.decompress((self.folder / "base.json.gz").read_bytes()))
        for line in ("summarize", "flamegraph", "tree", "callgraph", "report", "diff test", "dump",
                     "aggregate test", "check -b base.json.gz", "export -f folded", "info"):
            with self.subTest(line):
                self.printed(f"{line} test -o out.gz")
                self.assertEqual(gzip.decompress((self.folder / "out.gz").read_bytes()).decode(),
                                 self.printed(f"{line} test"))
