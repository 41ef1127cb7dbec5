"""Runs the examples of each page in order, among the files that they speak of, and follows the
pages' links."""

import functools
import re
import shlex
import shutil
import subprocess
import unittest

from harness import BUILD, SOURCE, Case
from shipping.examples import (MAN_PAGES, MANUAL, MARKDOWN_PAGES, commands_of,
                               commands_passed_over, examples, the_clickhouse_recipe)
from shipping.installation import WORK, InstalledCase, lasting_folder, plain_build_only, run

# What a reader of the examples is taken to have.
PREPARATION = f"""
    printf '#define _GNU_SOURCE\\n#define MARKED\\n' | cat - '{WORK}' >app.c
    cp '{SOURCE}/docs/examples/slowest.c' program.c
    cp '{BUILD}/docs/examples/compress' .
    cc app.c -o bench $(pkg-config --cflags --libs mmrec)
    cc app.c -o app -DSTEPS=2000000 $(pkg-config --cflags --libs mmrec)  # long enough to sample
    cc -D_GNU_SOURCE '{WORK}' -o compiler
    cc -D_GNU_SOURCE '{WORK}' -o parser -g -O1 -DSTEPS=20000000
    printf '#define _GNU_SOURCE\\n' | cat - '{WORK}' >enough.c
    cc -D_GNU_SOURCE '{WORK}' -o server -Dparse=handle_request -DSTEPS=1000000000
    cp parser your-program
    cp parser program
    touch input
    seq 100000 >big
    echo 'for (let n = 0, sum = 0; n < 1e8; n++) sum += n % 7;' >app.js
    echo 'fn main() {{}}' >main.rs
    echo 'void main() {{}}' >app.d
    printf -- '------------------\\n_Dmain\\t0\\t9\\t9\\n' >before.log
    echo 'int parse(int token) {{ return token + 1; }}' >parser.cpp
    echo '#include <regex>' >regex.cpp
    echo 'std::regex_constants::error_type error;' >>regex.cpp
    echo 'import gc; gc.collect()' >script.py
    for folder in mmrec.data mmrec.data run run1 run2 run3 target/profiles; do
        mmrec -o $folder --no-probes ./bench
    done
    cp run/* big.mm_profdata
"""
# Commands that an example may use, and that a machine may lack.
OUTSIDE_COMMANDS = {"cargo", "cmake", "dot", "go", "jq", "ldc2", "less", "node", "perf", "rustc"}
# An example that would reach beyond its folder and its own processes must be marked as not run.
OUT_OF_BOUNDS = (r"\b(apt|apt-get|dpkg|install|ldconfig|sysctl|mount|rustup)\b"
                 r"|\b(mmrec|perf)\b.* (-[pa]|--pid|--all-cpus)\b(?! \$!)|https?://")
# What an example names that is not the test's, and what the test has in its place.
STAND_INS = {
    "sudo mmrec -p 4242": "./server & trap 'kill $!' EXIT\n"
                          "until [ /proc/$!/exe -ef server ]; do sleep 0.01; done\n"
                          "sudo mmrec -p $!",
    "--duration 10": "--duration 0.2",
    "https://debuginfod.debian.net": "file://$PWD/debuginfod",
    "/usr/local/libexec": "$(pkg-config --variable=prefix mmprof)/libexec",
}
# Into a pipe, perf would write its recording. The user of mmprof view loads the page, and ends it.
PRELUDE = """exec >output
    sudo() { "$@"; }
    mmprof() {
        [ "$1" = view ] || { command mmprof "$@"; return; }
        rm -f address; mkfifo address
        env -u DISPLAY -u WAYLAND_DISPLAY -u BROWSER mmprof "$@" >address &
        local server=$! status=0
        no_proxy=127.0.0.1 python3 -c 'import urllib.request as web
assert b"Flame graph" in web.urlopen(input()).read()' <address || status=$?
        kill $server; wait $server
        return $status
    }
"""
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                'mount -t tracefs none /sys/kernel/tracing && exec "$@"', "sh"]


@functools.cache
def can_sample():
    trial = ["perf", "record", "--no-buildid", "-o", lasting_folder() / "trial", "true"]
    return subprocess.run(trial, capture_output=True).returncode == 0


def runnable(page):
    return [example for example in examples(page) if not example.excuse]


@plain_build_only
class Examples(InstalledCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.files = lasting_folder()
        (cls.files / "target").mkdir()
        run("bash", "-ec", PREPARATION, cwd=cls.files, env=cls.installation.environment)

    def run_c(self, text):
        if not re.search(r"\bmain\(", text):
            includes = re.match(r"(#.*\n|\n)*", text)[0]
            text = f"{includes}int main(void) {{\n{text[len(includes):]}}}\n"
        (self.folder / "example.c").write_text(text)
        self.shell("cc -Wall -Werror example.c -o example "
                   "$(pkg-config --cflags --libs mmrec mmprof)")
        self.assertEqual(self.shell("MMREC_OUTPUT=example.data ./example").stderr, "")

    def run_script(self, text):
        for theirs, ours in STAND_INS.items():
            text = text.replace(theirs, ours)
        commands = commands_of(text)
        for command in commands:
            self.assertNotRegex(command, OUT_OF_BOUNDS)
        words = set(re.findall(r"[\w./-]+", " ".join(commands)))
        for command in words & OUTSIDE_COMMANDS:
            if not shutil.which(command):
                self.skipTest(f"an example needs {command}")
        if "sudo" in words:
            self.need_probes()
        if "perf" in words and not can_sample():
            self.skipTest("perf cannot record here")
        if "exact" in words or {"cargo", "bench"} <= words:
            self.need_counter("exact")
        if "page-faults" in words:
            self.need_counter("page-faults")
        if "-Zself-profile-counter" in words and '"nightly" feature' in self.shell(
                "RUSTC_BOOTSTRAP=1 rustc -Zself-profile=trial -Zself-profile-counter=instructions:u"
                " --emit=metadata - </dev/null", status=None).stderr:
            self.skipTest("this rustc cannot count instructions")
        if "perf-baseline.json" in words:
            (self.folder / "perf-baseline.json").unlink(missing_ok=True)
            if "--update" not in words:
                self.need_counter("exact")
                self.shell("mmrec --counter exact -o run -- ./bench;"
                           "mmprof check --baseline perf-baseline.json --update run")
        # A failure before && would not end the script.
        script = PRELUDE + text.replace(" && ", "; ")
        if "sched_switch" in words:
            if self.run_command(*WITH_TRACEFS, "true", status=None).returncode:
                self.skipTest("an example needs to mount tracefs")
            script = shlex.join([*WITH_TRACEFS, "bash", "-euo", "pipefail", "-c", script])
        self.shell(script)

    def run_page(self, page):
        shutil.copytree(self.files, self.folder, dirs_exist_ok=True)
        (self.folder / "mmprof").symlink_to(SOURCE)
        for example in runnable(page):
            if example.path:
                (self.folder / example.path).parent.mkdir(exist_ok=True)
                (self.folder / example.path).write_text(example.text)
                continue
            with self.subTest(example.text):
                (self.run_c if example.language == "c" else self.run_script)(example.text)

    def test_scripts_that_are_not_run_are_well_formed(self):
        for page in MARKDOWN_PAGES:
            for example in examples(page):
                if example.excuse and example.language == "sh":
                    self.run_command("bash", "-n", input=example.text)


for each in filter(runnable, MARKDOWN_PAGES + MAN_PAGES):
    setattr(Examples, f"test_those_of_{re.sub(r'[.-]', '_', each.name)}_run",
            lambda self, page=each: self.run_page(page))


# The commands that Examples cannot run, each with the test that does and the text by which it does.
README_AS_A_NEWCOMER = "shipping/fresh_root", """grep '^\\./dev ' "$checkout/README.md\""""
RUN_ELSEWHERE = {
    "./dev demo": README_AS_A_NEWCOMER,
    "./dev test": README_AS_A_NEWCOMER,
    "meson setup build": ("shipping/test_releases.py", '"meson", "setup", "build"'),
    "./dev package": ("shipping/test_releases.py", '"./dev", "package"'),
    # The tests change no system, so they install under a prefix, and unpack the packages.
    **dict.fromkeys(["meson compile -C build", "sudo meson install -C build", "sudo ldconfig"],
                    ("shipping/test_releases.py", '"meson", "install", "-C", "build"')),
    "sudo apt install ./build-package/*.deb": ("shipping/test_releases.py", '"--extract"'),
}


class Coverage(Case):
    def test_each_command_of_the_readme_and_the_manual_is_run_by_some_test(self):
        tests = SOURCE / "tests/e2e"
        recipe = the_clickhouse_recipe()
        self.assertIn("the_clickhouse_recipe()",
                      (tests / "analyzers/export/test_machines.py").read_text())
        passed_over = {command for page in [SOURCE / "README.md", *MANUAL] for command
                       in commands_passed_over(page.read_text().replace(recipe, ""))}
        self.assertEqual(passed_over, set(RUN_ELSEWHERE))
        for command, (test, text) in RUN_ELSEWHERE.items():
            self.assertIn(text, (tests / test).read_text(), command)

    def test_no_way_of_writing_a_block_hides_its_commands(self):
        for text in ("<!-- not run: why -->\n```sh\n{}\n```\n", "```\n{}\n```\n",
                     "```zsh\n{}\n```\n", "```text\n$ {}\n```\n", "```console\n{}\n```\n",
                     "```yaml\n- run: {}\n```\n", "  ```sh\n  {}\n  ```\n", "~~~\n{}\n~~~\n",
                     "So:\n\n    {}\n"):
            self.assertTrue(commands_passed_over(text.format("mmprof info")), text)
        self.assertEqual(commands_passed_over("```sh\nmmprof info\n```\n"), [])

    def test_a_command_within_a_sentence_has_only_verbs_and_options_that_exist(self):
        @functools.cache
        def usage(program, verb):
            run_it = self.mmprof if program == "mmprof" else self.mmrec
            return run_it(*filter(None, [verb]), "--help-all" if program == "mmrec" else "--help")

        for page in [SOURCE / "README.md", *MANUAL]:
            for program, verb, rest in re.findall(
                    r"`(?:sudo )?(mmrec|mmprof(?= [a-z]))(?: (?!measureme)([a-z]+))?( [^`]*)?`",
                    prose(page)):
                text = usage(program, verb if program == "mmprof" else "").stdout
                for option in re.findall(r" (--?[a-z][\w-]*)", rest.partition(" -- ")[0]):
                    self.assertRegex(text, rf" {option}[ ,=]", f"{page.name}: {program} {verb}")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))}


class Links(unittest.TestCase):
    def test_each_link_leads_to_a_file_and_its_heading(self):
        for page in MARKDOWN_PAGES:
            for name, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose(page)):
                with self.subTest(f"{page.name}: {name}#{anchor}"):
                    target = page.parent / name if name else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_leads_to_each_page(self):
        linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", prose(MARKDOWN_PAGES[0])))
        self.assertEqual(linked, {page.name for page in MANUAL})

    def test_each_man_page_that_is_named_exists_and_the_manual_names_each(self):
        def named_in(pages):
            text = "".join(page.read_text() for page in pages).replace("\\-", "-")
            return set(re.findall(r"(?:`man (?:3 )?|\\fB|\.BR )(mm(?:rec|prof)-[a-z]+)"
                                  r"(?:`|\\fP\(7\)| \(7\))", text))

        present = {page.stem for page in MAN_PAGES if page.suffix == ".7"}
        self.assertEqual(named_in(MANUAL), present)
        self.assertEqual(named_in(MARKDOWN_PAGES + MAN_PAGES), present)
