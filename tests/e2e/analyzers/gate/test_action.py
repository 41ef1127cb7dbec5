"""action.yml, and the workflow that the manual shows."""

import os
import re
import shutil
import textwrap

from analyzers.gate.builds import THOUSANDTH, BuildCase
from harness import MMPROF, SOURCE, Case

ACTION = (SOURCE / "action.yml").read_text()


class Lint(Case):
    def test_actionlint_accepts_the_action_in_the_manuals_workflow(self):
        actionlint = (shutil.which("actionlint")
                      or shutil.which(SOURCE / "build-viewers/actionlint/bin/actionlint"))
        if not actionlint:
            self.skipTest("needs actionlint; ./dev checkers installs it")
        workflow = re.search(r"(?s)```yaml\n(on:.*?)```",
                             (SOURCE / "docs/regression-gate.md").read_text())[1]
        for folder in ".git", ".github/workflows", "third_party/mmprof":
            (self.folder / folder).mkdir(parents=True)
        (self.folder / "third_party/mmprof/action.yml").write_text(ACTION)
        for text, status in (workflow, 0), (workflow.replace("command:", "comand:"), 1):
            (self.folder / ".github/workflows/gate.yml").write_text(text)
            done = self.run_command(actionlint, status=None)
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)


class Steps(BuildCase):
    def run_action(self, command, options, status):
        env = {"BASELINE": "base", "COMMAND": command, "OPTIONS": options,
               "RUNNER_TEMP": str(self.folder), "GITHUB_STEP_SUMMARY": "summary",
               "GITHUB_WORKSPACE": str(self.folder),
               "PATH": f"{MMPROF.parent}:{os.environ['PATH']}"}
        steps = re.findall(r"run: \|\n((?: {8}.*\n)+)", ACTION)
        self.assertEqual(len(steps), 2)
        return self.run_command("bash", "-eo", "pipefail", "-c", textwrap.dedent("".join(steps)),
                                env=env, status=status).stdout

    def test_its_steps_run_the_gate(self):
        self.build()
        (self.folder / "base").mkdir()
        self.run_action("./app '$(a) b'", "--update", 0)
        self.build(MIX=THOUSANDTH)
        self.assertIn("\n::error file=app.c,line=9,", self.run_action("./app", "", 3))
        self.run_action("./app", "--limit 'm?x=90%'\n--top 3", 0)
        self.assertEqual(re.findall(r"(?m)^\*\*(\w+)", (self.folder / "summary").read_text()),
                         ["UPDATED", "REGRESSION", "PASS"])
