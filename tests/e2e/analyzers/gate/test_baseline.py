"""The baseline as a stored file that people read and edit."""

import codecs
import json
from pathlib import Path

from analyzers.compare.runs import HOSTILE, WALL_TIME, CompareCase, process

VERSION_1 = (Path(__file__).parent / "baseline-1.json").read_text(encoding="utf-8")
FACTS = {"counter_version": "1", "pinned": "random,clocks"}
ODD = 'größe "x"'


class Stored(CompareCase):
    def judge(self, changes, status):
        costs = {"allocate": 10000, ODD: 10000, "parse": 10000, "log_all": 77, **changes}
        run = self.record(process(costs, **FACTS), process({"main": 1000}, "tool", **FACTS))
        return self.verdict(run, "--environment", "gcc 12", status=status)

    def test_version_1_reads_with_all_that_it_can_say(self):
        self.save(VERSION_1.encode(), "base.json")
        for label, most in ("parse", 10050), ("allocate", 12000), (ODD, 10300):
            self.judge({label: most}, 0)
            self.assertEqual(self.judge({label: most + 1}, 3)["items"][0]["label"], label)

    def test_an_update_makes_it_version_2_and_keeps_its_policy(self):
        self.save(VERSION_1.encode(), "base.json")
        self.update({"parse": 5}, "--migrate")
        old = json.loads(VERSION_1)
        self.assertEqual([self.baseline()[key] for key in ("baseline_version", "floor", "rules")],
                         [2, old["floor"], old["rules"]])

    def test_version_2_reads_with_all_that_it_can_say(self):
        self.save((Path(__file__).parent / "baseline-2.json").read_bytes(), "base.json")
        self.check({"load": 1000})
        self.check({"load": 1031}, status=3)
        self.check({"load": 1000}, "--name", "parse", status=4)
        before = self.baseline()["benchmarks"]
        self.update({"load": 5})
        self.assertEqual(self.baseline()["benchmarks"], before)

    def test_what_editors_do_to_it_changes_nothing(self):
        self.save(VERSION_1.encode(), "base.json")
        expected = self.judge({"parse": 10051}, 3)
        for name, variant in {
            "CRLF": VERSION_1.replace("\n", "\r\n").encode(),
            "BOM": codecs.BOM_UTF8 + VERSION_1.encode(),
            "UTF-16": VERSION_1.encode("utf-16"),
            "UTF-16, big-endian": ("\ufeff" + VERSION_1).encode("utf-16-be"),
            "UTF-32": VERSION_1.encode("utf-32"),
            "tabs, sorted": json.dumps(json.loads(VERSION_1), indent="\t", sort_keys=True).encode(),
            "one line": json.dumps(json.loads(VERSION_1)).encode(),
            "comments": VERSION_1.replace('"runs"', '// a\n/* b */ "runs"').encode(),
            "number": VERSION_1.replace('"0.5%"', "0.5").encode(),
            "no percent sign": VERSION_1.replace('"0.5%"', '"0.5"').encode(),
        }.items():
            with self.subTest(name):
                self.save(variant, "base.json")
                self.assertEqual(self.judge({"parse": 10051}, 3), expected)

    def test_one_that_is_refused_for_its_encoding_is_told_so(self):
        stray = VERSION_1.encode().replace(b"parse", b"p\xe9rse")
        for variant in (stray, codecs.BOM_UTF8 + stray, VERSION_1.encode("utf-16-le"),
                        VERSION_1.encode("utf-16-be"), VERSION_1.encode("utf-16")[:-1]):
            self.save(variant, "base.json")
            self.assertIn("is not text in UTF-8", self.check({"a": 1}, status=1).stderr)

    def test_a_mistake_is_named_and_not_overwritten(self):
        for right, wrong, saying in [
            ('"threshold": "0.5%"', '"treshold": "0.5%"', 'unknown key "treshold"'),
            ('"ignore"', '"ignored"', 'the rule has the unknown key "ignored"'),
            ('"self": 1000,', '"slef": 1000,', "label 'main' has the unknown key \"slef\""),
            ('"baseline_version"', '"baseline_verison"', '"baseline_verison"'),
            ('"0.5%"', '"0,5%"', '"0,5%" for "threshold"'),
            ('"floor": 10', '"floor": -10', '"floor" that is negative'),
            ('"self": 1000,', f'"self": {2**70},', "beyond 64 bits"),
            ('"ignore": true', '"ignore": "no"', "true or false"),
            ('"runs": 3,', '"runs": 3', "not valid JSON at line 11"),
            ('"runs": 3,', '"floor": 3,', 'line 12: the key "floor" comes twice'),
            ('"parse"', '"allocate"', 'the key "allocate" comes twice'),
            ('  "runs"', '<<<<<<< HEAD\n  "runs"', "merge conflict"),
            ('"baseline_version": 1', '"baseline_version": 3, "more": 1', "newer mmprof"),
            (VERSION_1, VERSION_1[:400], "not valid JSON"),
            (VERSION_1, VERSION_1 * 2, "more after"),
            (VERSION_1, '{"items": []}', "not a baseline"),
        ]:
            with self.subTest(saying):
                broken = VERSION_1.replace(right, wrong).encode()
                path = self.save(broken, "base.json")
                self.assertIn(saying, self.update({"a": 1}, "--migrate", status=1).stderr)
                self.assertEqual(path.read_bytes(), broken)


class Written(CompareCase):
    def text(self):
        return (self.folder / "base.json").read_text(encoding="utf-8")

    def test_without_one_the_gate_fails_and_says_how_to_write_it(self):
        self.assertIn("--update", self.check({"a": 1}, status=1).stderr)

    def test_it_is_sorted_and_a_change_touches_only_its_lines(self):
        self.update({"b": 2, "a": 1, "c": 3})
        first = self.text()
        self.assertEqual(list(self.baseline()["programs"]["app"]["labels"]), ["a", "b", "c"])
        self.update({"c": 3, "a": 1, "b": 2})
        self.assertEqual(self.text(), first)
        self.update({"c": 3, "a": 1, "b": 5})
        changed = set(self.text().split("\n")) - set(first.split("\n"))
        self.assertEqual({line.strip() for line in changed},
                         {'"total": 9,', '"b": {"self": 5, "calls": 1},'})

    def test_it_says_what_counted(self):
        self.update({"a": 1})
        self.assertEqual([self.baseline()[key] for key in ("counter", "unit", "cpu_features")],
                         ["exact", "instructions", "sse2 avx2"])
        self.assertIn(self.baseline()["mmprof_version"], self.mmprof("--version").stdout)

    def test_limits_and_rules_outlast_updates(self):
        self.update({"a": 1})
        rules = [{"label": "x*", "program": "app", "threshold": "2.5%", "floor": 3},
                 {"label": "y", "ignore": True}]
        self.edit_baseline(threshold=0.25, floor=9, rules=rules)
        self.update({"a": 500}, "--limit", "z=1", "--ignore", "y")
        self.assertEqual([self.baseline()[key] for key in ("threshold", "floor", "rules")],
                         ["0.25%", 9, [rules[0], {"label": "z", "threshold": "1%"}, rules[1]]])

    def test_a_rules_floor_outlasts_a_new_threshold_but_not_a_new_counter(self):
        self.update(process({"a": 1}, counter=WALL_TIME))
        self.edit_baseline(rules=[{"label": "a", "threshold": "5%", "floor": 2000000}])
        self.update(process({"a": 1}, counter=WALL_TIME), "--limit", "a=3")
        self.assertEqual(self.baseline()["rules"],
                         [{"label": "a", "threshold": "3%", "floor": 2000000}])
        self.update({"a": 1}, "--migrate")
        self.assertEqual(self.baseline()["rules"], [{"label": "a", "threshold": "3%"}])

    def test_any_label_and_program_reads_back(self):
        run = self.record(process({HOSTILE: 5, "total": 6, b"\xc3(": 7}, HOSTILE))
        self.update(run)
        self.assertEqual({row["status"] for row in self.verdict(run)["items"]}, {"ok"})

    def test_a_report_cannot_take_its_place(self):
        self.update({"a": 1})
        before = self.text()
        for report in "base.json", "nowhere/report":
            self.check({"a": 1}, "-o", report, status=1)
            self.update({"a": 2}, "-o", report, status=1)
        self.assertEqual(self.text(), before)
        (self.folder / "base.json").unlink()
        self.update({"a": 1}, "-o", "base.json", status=1)
        self.assertEqual(self.text(), before)
