"""Presses Tab in bash and zsh on a terminal, with completion loaded from where it is installed."""

import os
import pty
import select
import subprocess
import tty
import unittest
from pathlib import Path

from shipping.installation import InstalledCase, needs, plain_build_only

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# What is typed before Tab, then what Tab adds.
LINES = [
    ("mmprof summ", "arize"),
    ("mmprof --v", "ersion"),
    ("mmprof in", "fo"),
    ("mmprof help ag", "gregate"),
    ("mmprof summarize --min-p", "ercent"),
    ("mmprof flamegraph --min-p", ""),
    ("mmprof summarize --format t", "able"),
    ("mmprof summarize --format=m", "arkdown"),
    ("mmprof summarize --format o", ""),
    ("mmprof export -f pp", "rof"),
    ("mmprof export --format c", "hrome"),
    ("mmprof callgraph -f b", "lame"),
    ("mmprof check -f ju", "nit"),
    ("mmprof dump -f j", "son"),
    ("mmprof dump --order t", "ime"),
    ("mmprof export -f fi", "refox"),
    ("mmprof summarize --sort p5", "0"),
    ("mmprof aggregate -s d", "eviation"),
    ("mmprof summarize --by la", "bel"),
    ("mmprof summarize --by label,ar", "gument"),
    ("mmprof summarize --top 3 old", "est.mm_profdata"),
    ("mmprof summarize --top old", ""),
    ("mmprof summarize two", "\\ words.mm_profdata"),
    ("mmprof check --baseline ba", "seline.json"),
    ("mmprof ann", "otate"),
    ("mmprof annotate --as", "m"),
    ("mmprof annotate -f m", "arkdown"),
    ("mmprof annotate parse old", "est.mm_profdata"),
    ("mmprof summarize --by li", "ne"),
    ("mmprof summarize --by file,mo", "dule"),
    ("mmprof flamegraph --wa", "ll"),
    ("mmprof tree --cp", "u"),
    ("mmprof callgraph --interv", "als"),
    ("mmprof export --no-i", "nline"),
    ("mmprof edit tr", "uncate"),
    ("mmprof edit filter old", "est.mm_profdata"),
    ("mmrec --no-pr", "obes"),
    ("mmrec --marker-p", "air"),
    ("mmrec --counter wa", "ll-time"),
    ("mmrec --counter=wa", "ll-time"),
    ("mmrec -o ru", "ns"),
    ("mmrec --functions-from ba", "seline.json"),
    ("mmrec -f old", ""),
    ("mmrec -- mmpr", "of"),
    ("mmrec -o runs mmpr", "of"),
    ("mmrec --counter=exact --label a=arg1:int -- mmprof summ", "arize"),
    ("mmrec --no-probes mmprof info --format j", "son"),
    ("mmrec -- cat old", "est.mm_profdata"),
]


@plain_build_only
class Completion(InstalledCase):
    def check(self, *shell):
        """The shell's start-up file makes Ctrl-T move the line to the file "lines"."""
        for name in "oldest.mm_profdata", "two words.mm_profdata", "baseline.json":
            (self.folder / name).touch()
        (self.folder / "runs").mkdir()
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        tty.setraw(terminal)
        keys = "".join(f"{typed}\t\x14" for typed, _ in LINES) + "exit\n"
        os.write(keyboard, keys.encode())
        environment = {**self.installation.environment, "HOME": str(self.folder), "TERM": "dumb",
                       "XDG_DATA_DIRS": str(self.installation.prefix / "share")}
        shell = subprocess.Popen(("setsid", "--ctty", "--wait", "timeout", "--foreground",
                                  "--signal=KILL", "200", *shell), cwd=self.folder, env=environment,
                                 stdin=terminal, stdout=terminal, stderr=terminal)
        screen = b""
        while shell.poll() is None:
            if select.select([keyboard], [], [], 0.05)[0]:
                screen += os.read(keyboard, 65536)
        self.assertNotRegex(screen.decode(), r"bash: |_\w+:\d+:")
        # The shells differ in what they put after a word.
        lines = [line.rstrip(" =,/") for line in (self.folder / "lines").read_text().splitlines()]
        self.assertEqual(lines, [typed + added for typed, added in LINES])

    @unittest.skipUnless(BASH_COMPLETION.exists(), "needs bash-completion; run ./dev checkers")
    def test_bash_completes(self):
        (self.folder / ".bashrc").write_text(f"""
            source {BASH_COMPLETION}
            bind -x '"\\C-t": echo "$READLINE_LINE" >>lines; READLINE_LINE='
            """)
        self.check("bash", "-i")

    @needs("zsh")
    def test_zsh_completes(self):
        (self.folder / ".zshrc").write_text("""
            fpath+=($XDG_DATA_DIRS/zsh/site-functions)
            autoload compinit && compinit -u -D
            keep() { print -r -- $BUFFER >>lines; BUFFER= }
            zle -N keep && bindkey -e && bindkey '^T' keep
            """)
        self.check("zsh", "-d", "-i")
