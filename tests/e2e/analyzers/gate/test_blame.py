"""Which function and line the gate, diff and annotate name, in real programs."""

import json

from analyzers.gate.builds import HASH, THOUSANDTH, BuildCase, line_of

MOVED = "// one\n// two\n// three"

CPP = """#include <string>
#include <vector>
// TOP
namespace text {
struct Counter {
    std::vector<int> counts = std::vector<int>(256);
    std::string last;
    void add(unsigned byte, int round)
    {
        counts[byte % 256]++;
        // ADD
    }
};
}
volatile unsigned seed = 7;
int main()
{
    text::Counter counter;
    for (int round = 0; round < 8000; round++) {
        for (int i = 0; i < 150; i++)
            seed = seed * 5 + 1;
        counter.add(seed, round);
    }
    return counter.counts[0] + counter.last.size() == 12345;
}
"""

RUST = """use std::collections::HashMap;
use std::hint::black_box;
// TOP
#[inline(always)]
fn weigh(key: u64) -> u64 {
    let weight = key.wrapping_mul(2654435761);
    // WEIGH
    weight % 1000
}
fn main() {
    let mut counts = HashMap::new();
    for key in 0..10000u64 {
        for step in 0..200 { black_box(step); }
        *counts.entry(weigh(black_box(key))).or_insert(0u64) += 1;
    }
    black_box(counts);
}
"""


class Languages(BuildCase):
    def names_first(self, text, language, function, **added):
        self.build(text, language)
        self.update(self.count_app(name="base"))
        source = self.build(text, language, TOP=MOVED, **added)
        line = line_of(source, *added.values())
        self.count_app()
        for baseline in "base.json", "base":
            report = self.mmprof("check", "--baseline", baseline, "run", status=3).stdout
            self.assertRegex(report, rf"\AREGRESSION: {function} at app\.{language}:{line} ")
        self.assertLess(self.verdict("run", status=3)["totals"][0]["change_percent"], 0.5)

    def test_a_thousandth_in_an_inlined_c_function(self):
        self.names_first(HASH, "c", "mix", MIX=THOUSANDTH)

    def test_a_piece_that_the_compiler_splits_off_counts_as_its_function(self):
        text = HASH.replace("// TOP", "__attribute__((cold, noipa)) void odd(void) {}\n// TOP")
        self.names_first(text, "c", "rare",
                         RARE="if (sink != 5) { odd(); for (int i = 0; i < 2000; i++) sink = i; }")
        if "rare.cold" not in self.run_command("nm", "app").stdout:
            self.skipTest("the compiler did not split the function")

    def test_library_code_counts_on_the_line_of_the_inlined_method_that_calls_it(self):
        self.names_first(CPP, "cpp", "text::Counter::add",
                         ADD="if (__builtin_expect(round == 9, 0)) last = std::string(9000, 'x');")

    def test_a_thousandth_in_an_inlined_rust_function(self):
        self.names_first(RUST, "rs", "app::weigh", WEIGH="black_box([weight, key, weight]);")


class Causes(BuildCase):
    def setUp(self):
        super().setUp()
        self.build()
        self.update(self.count_app(name="base"))

    def test_a_dearer_call_is_told_from_more_calls_and_has_the_stack_that_grew(self):
        self.build(MIX=THOUSANDTH)
        blame = self.blame(self.count_app())
        self.assertEqual([blame[key] for key in ("cause", "inlined_into", "stack")],
                         ["dearer-calls", "hash", "app > main > hash > mix"])
        self.build(RARE="for (int i = 0; i < 20; i++) sink = hash(i);")
        for baseline in "base.json", "base":
            blame = self.blame("--baseline", baseline, self.count_app())
            self.assertEqual(
                [blame[key] for key in ("function", "cause", "calls_before", "calls_after")],
                ["hash", "more-calls", 8001, 8021])
            self.assertEqual(blame["stack"], "app > main > rare > hash")

    def test_a_comment_a_rename_and_a_gain_overall_pass(self):
        for text, lines in [(HASH, {"TOP": MOVED}), (HASH.replace("hash", "digest"), {}),
                            (HASH.replace("static inline", "static __attribute__((noipa))")
                             .replace("i < 100", "i < 95"), {"MIX": THOUSANDTH})]:
            self.build(text, **lines)
            self.check(self.count_app())

    def test_a_renamed_function_does_not_take_the_blame(self):
        self.build(HASH.replace("hash", "digest"), MIX=THOUSANDTH)
        self.assertEqual(self.blame(self.count_app())["function"], "mix")

    def test_github_and_gitlab_get_the_line(self):
        line = line_of(self.build(MIX=THOUSANDTH), THOUSANDTH)
        top = str(self.folder.parent)
        env = {"GITHUB_WORKSPACE": top, "CI_PROJECT_DIR": top, "GITHUB_STEP_SUMMARY": "summary"}
        done = self.check("-f", "github", "--report", "gitlab=quality", self.count_app(), env=env,
                          status=3)
        path = f"{self.folder.name}/app.c"
        self.assertIn(f"\n::error file={path},line={line},title=Performance regression::mix at ",
                      done.stdout)
        self.assertRegex((self.folder / "summary").read_text(), r"\A\*\*REGRESSION\*\*: mix at ")
        issue, = json.loads((self.folder / "quality").read_text())
        self.assertEqual(issue["location"], {"path": path, "lines": {"begin": line}})
        self.assertLessEqual({"description", "check_name", "fingerprint", "severity"}, set(issue))

    def test_diff_and_annotate_match_lines_that_moved(self):
        source = self.build(TOP=MOVED, MIX=THOUSANDTH)
        line, runs = line_of(source, THOUSANDTH), ("base", self.count_app())
        self.assertRegex(self.mmprof("diff", *runs).stdout,
                         rf"(?s)\AGrew most: mix at app.c:{line} .*\napp.c:{line} .*sink = n;")
        rows = self.json_of("annotate", "--diff", "mix", *runs)["lines"]
        self.assertEqual([(row["line_before"], row["line"], row["change"]) for row in rows],
                         [(line - 3, line - 1, 0), (0, line, 8001), (line - 1, line + 1, 0)])
        self.assertRegex(self.mmprof("annotate", "--diff", "*", *runs).stdout,
                         rf"\+8,001 +{line} +sink = n;")
        self.assertIn("matched no", self.mmprof("annotate", "--diff", "mx", *runs, status=1).stderr)
        self.mmprof("annotate", "--diff", "mix", "base", status=2)


class Text(BuildCase):
    def test_a_new_line_is_told_from_neighbours_of_the_same_cost_by_its_text(self):
        old = "sink = 1;\nsink = 2;\nsink = 3;"
        self.build(MIX=old)
        for baseline in "base.json", "base/", "base/":
            self.mmprof("check", "-b", baseline, "--update", "--", "./app")
        source = self.build(TOP=MOVED, MIX=old.replace("\n", "\nsink = 9;\n", 1))
        for baseline in "base.json", "base":
            self.assertEqual(self.blame("-b", baseline, "--", "./app")["line"],
                             line_of(source, "sink = 9"))


class Starts(BuildCase):
    def test_a_tiny_program_passes_by_another_path_and_in_a_larger_environment(self):
        text = """#include <stdio.h>
                  #include <string.h>
                  int main(int c, char **v) { puts(strrchr(v[0], '/')); return !puts(v[0]); }"""
        deep = self.folder / "a/rather/long/way/down"
        deep.mkdir(parents=True)
        crowd = {f"VARIABLE_{number}": "value" for number in range(40)}
        for flags in [], ["-static"], ["-static", "-s"]:
            self.build(text, flags=flags)
            self.update(self.count_app())
            self.check(self.count_app(command=["../../../../../app"], cwd=deep))
            self.check(self.count_app(command=[self.folder / "app"], env=crowd))

    def test_functions_that_only_a_star_chose_explain_and_others_are_judged(self):
        faster = HASH.replace("i < 8000", "i < 100").replace("i < 100; i++)\n        h", "i < 50; "
                                                             "i++)\n        h")
        for globs, status in (["*"], 0), (["*", "rare"], 3), (["rare"], 3):
            options = [word for glob in globs for word in ("-f", glob)]
            self.build(HASH.replace("i < 8000", "i < 100"))
            self.update("--migrate", self.count_app(*options))
            self.build(faster, RARE="for (int i = 0; i < 500; i++) sink++;")
            report = self.verdict(self.count_app(*options), status=status)
            self.assertEqual([row["label"] for row in report["items"]], ["rare"] if status else [])
        self.assertIn("base.json was recorded with -f 'rare' but run without -f",
                      self.check(self.count_app(), status=4).stderr)
