"""Labels, arguments and names stay text in every output."""

import csv
import io
import unicodedata
from xml.etree import ElementTree

from profiles import VERBS, Profile, ReaderCase, figures, recorded

LABELS = ["[u8; 4]", 'a<b>&"c"', "</script>]]>", "=1+1", "two\nlines", "\x1b[31mred\x07",
          "a|b*c_d_ `e`", "back\\slash,comma", "\u009b\u202e\uffff", "日本語" * 40]


def profile_of(labels):
    return Profile().intervals(*((label, n, n + 1) for n, label in enumerate(labels)))


class Escaping(ReaderCase):
    def summarize(self, output_format, labels=LABELS):
        path = self.save(profile_of(labels))
        return self.mmprof("summarize", "-f", output_format, path).stdout

    def test_json_gives_text_back_unchanged(self):
        profile = Profile()
        for n, label in enumerate(LABELS):
            profile.interval(profile.call(label, label), n, n + 1, kind=label)
        path = self.save(profile)
        expected = [(label,) * 3 for label in LABELS]
        self.assertCountEqual(figures(self.summary(path), "self"), LABELS)
        self.assertEqual([(event["label"], event["kind"], *event["arguments"])
                          for event in self.events(path)], expected)
        self.assertCountEqual([(event["name"], event["cat"], event["args"]["arg0"])
                               for event in self.trace(path, phase="X")], expected)

    def test_json_escapes_a_character_wherever_it_stands(self):
        texts = ["x" * before + character + "x" * after for character in '"\\\x1f\x7f\x9bé~'
                 for before in range(34) for after in (0, 1, 15, 16, 17)]
        path = self.save(profile_of(texts))
        self.assertEqual([event["label"] for event in self.events(path)], texts)
        self.assertNotRegex(self.mmprof("dump", "-f", "json", path).stdout, "[\x7f\x9b]")

    def test_no_output_or_message_holds_a_control_character(self):
        text = "".join(LABELS)
        profile = recorded(text, lost=1, cmd=text, counter={"name": text, "units": [[text, 1]]})
        profile.name_thread(1, text).interval(profile.call(text, text), 0, 9, kind=text)
        path = self.save(profile.instant(text, 1).integer(text, 1, time=1), "\x1b[2J\udcff")
        formats = [("summarize", "-f", name) for name in ("json", "csv", "markdown")]
        for verb in VERBS + formats + [("dump", "-f", "json"), ("info", "-f", "json")]:
            done = self.mmprof(*verb, path)
            self.assertNotRegex(done.stdout + done.stderr, "[\0-\t\v-\x1f\x7f-\x9f\u202e\uffff]")

    def test_invalid_utf8_and_nul_become_replacement_characters(self):
        path = self.save(profile_of([b"a\x80b\xc3", b"nul\0l"]))
        self.assertCountEqual(figures(self.summary(path), "self"),
                              ["a\ufffdb\ufffd", "nul\ufffdl"])

    def test_a_piped_table_has_whole_labels_and_aligns_all_but_the_longest(self):
        lines = self.summarize("table", LABELS + ["e\u0301" * 100]).split("\n")[:len(LABELS) + 2]
        widths = {sum(2 if unicodedata.east_asian_width(c) == "W" else not unicodedata.combining(c)
                      for c in line) for line in lines[:-1]}
        self.assertEqual(len(widths), 1)
        self.assertLess(widths.pop(), 170)
        self.assertTrue(lines[-1].startswith(max(LABELS, key=len) + "  "), lines[-1])
        self.assertIn("\ntwo\\nlines ", "\n".join(lines))

    def test_csv_holds_no_formula(self):
        labels = ["=1+1", "+1", "-1", "@x", " =1", 'a,"b"', "two\nlines", "a=b"]
        rows = csv.DictReader(io.StringIO(self.summarize("csv", labels)))
        self.assertCountEqual([row["label"] for row in rows],
                              ["'" + label for label in labels[:5]] + labels[5:])

    def test_markdown_holds_no_markup(self):
        text = self.summarize("markdown")
        for cell in (r"\[u8; 4\]", 'a&lt;b&gt;&amp;"c"', r"a\|b\*c_d\_ \`e\`", r"two\nlines",
                     r"back\\slash,comma"):
            self.assertIn(f"\n| {cell} | 1 |", text)

    def test_each_label_is_one_folded_frame(self):
        lines = self.folded(self.save(profile_of(LABELS + ["[u8: 4]"])))
        self.assertEqual([line.count(";") for line in set(lines) - {"app 0"}],
                         [1] * (len(LABELS) + 1))
        self.assertIn("app;[u8； 4] 1", lines)

    def test_no_folded_frame_ends_in_what_reads_as_a_cost(self):
        lines = self.folded(self.save(profile_of(["a;b 1 2", "v 1.5", "utf 8 text", "x2", "y "])))
        self.assertEqual([line[len("app;"):-len(" 1")] for line in lines[1:]],
                         ["a；b 1␣2", "utf 8 text", "v␣1.5", "x2", "y "])

    def test_the_flame_graph_is_well_formed_with_one_script(self):
        root = ElementTree.fromstring(self.mmprof("flamegraph",
                                                  self.save(profile_of(LABELS))).stdout)
        self.assertEqual(len(root.findall(".//{*}script")), 1)
        titles = {title.text.split("\n")[0] for title in root.findall(".//{*}title")}
        self.assertLessEqual({*LABELS[:4], LABELS[-1], "two\\nlines"}, titles)
