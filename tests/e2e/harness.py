"""What every end-to-end test needs: the built programs, a scratch folder, the outside corpus."""

import contextlib
import functools
import io
import json
import os
import runpy
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["MMPROF_BUILD"]).resolve()
SANITIZE = os.environ.get("MMPROF_SANITIZE", "none")
ONE_CORE = {"preexec_fn": lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})}
MMREC = BUILD / "tools/mmrec/mmrec"
MMPROF = BUILD / "tools/mmprof/mmprof"
REDIRECTING = threading.Lock()  # sys.stdout is one for all threads.


def reference(relative):
    """A path in the folder of outside test material. Skips the test where there is none."""
    folder = os.environ.get("MMPROF_REFERENCE")
    if not folder:
        raise unittest.SkipTest("MMPROF_REFERENCE does not name the reference corpus")
    return Path(folder).resolve() / relative


@functools.cache
def reference_main():
    return runpy.run_path(str(reference("tools/mmref.py")))["main"]


class Case(unittest.TestCase):
    """A test that runs commands in a scratch folder of its own, self.folder."""

    maxDiff = 4000

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="mmprof-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()

    def run_command(self, *command, status=0, env=None, **options):
        """Runs a command and checks its exit status, unless status is None."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MMREC_")}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8",
                   "cwd": self.folder, "timeout": 240, **options}
        done = subprocess.run(command, env={**inherited, **(env or {})}, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}\n{done.stderr}")
        return done

    def mmprof(self, *arguments, **options):
        return self.run_command(MMPROF, *arguments, **options)

    def mmrec(self, *arguments, **options):
        return self.run_command(MMREC, *arguments, **options)

    def summary(self, *arguments):
        return json.loads(self.mmprof("summarize", "--format", "json", *arguments).stdout)

    def reference_reader(self, verb, path):
        """The answer of an independent reader that behaves as measureme does. It runs in this
        process, since starting Python takes longer than reading most files."""
        output, messages = io.TextIOWrapper(io.BytesIO()), io.StringIO()
        with REDIRECTING, contextlib.redirect_stdout(output), contextlib.redirect_stderr(messages):
            status = reference_main()(["mmref.py", verb, str(self.folder / path)])
        self.assertEqual(status, 0, messages.getvalue())
        return output.buffer.getvalue().decode()
