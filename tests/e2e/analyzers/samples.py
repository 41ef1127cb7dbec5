"""Profiles, and ways to look at results, that the tests of the views share."""

import json
import os
import random
import shutil

from harness import SOURCE
from profiles import Profile, ReaderCase

NODE_MODULES = SOURCE / "build-viewers/node_modules"
HOSTILE = ['quote" ]; x -> y [label="', "back\\slash\\N\\", "&amp; <b>", "new\nline",
           "\x1b[31m", "é世"]


def add_random_calls(profile, chance, start, end, thread, depth=0):
    """Fills start..end with nested, recursive calls, none of which touch."""
    edges = sorted(chance.sample(range(start + 1, end), min(6, (end - start - 1) // 2 * 2)))
    for first, last in zip(edges[::2], edges[1::2]):
        if depth < 3 and last - first > 1:
            add_random_calls(profile, chance, first, last, thread, depth + 1)
        label = profile.call(chance.choice("abcdef"), chance.choice(["x.c", "y.c"]))
        profile.interval(label, first, last, thread)


def random_profile(seed, **metadata):
    """Three threads that start at different times, with an instant, a value and a count."""
    chance = random.Random(seed)
    profile = Profile(**metadata)
    for thread in 1, 2, 3:
        add_random_calls(profile, chance, thread * 10**6, 10**7, thread)
    profile.name_thread(1, "main").instant("miss", 10**7).integer("bytes", seed, kind="Count")
    return profile.integer("depth", -seed, time=10**7 + seed)


def compiler(**metadata):
    """main calls parse twice and emit, parse calls lex, and emit recurses."""
    return Profile(**metadata).intervals(
        ("lex", 10, 20), ("parse", 0, 30), ("lex", 35, 40), ("lex", 40, 45), ("parse", 30, 50),
        ("emit", 70, 75), ("emit", 60, 80), ("emit", 50, 90), ("main", 0, 100))


class ViewCase(ReaderCase):
    def save_run(self, count):
        """The folder "run", whose processes start a millisecond apart."""
        for n in range(count):
            profile = random_profile(n, process_id=100 + n, start_time=10**18 + n * 10**6)
            self.save(profile, f"run/{n:02}.mm_profdata")

    def view(self, *command, needs, package):
        """Runs a viewer with no network but loopback, since some call on symbol servers."""
        if not needs:
            self.skipTest(f"{package} is not installed")
        offline = ("unshare", "--net", *(["--map-root-user"] if os.geteuid() else []),
                   "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
        if self.run_command(*offline, "true", status=None).returncode:
            self.skipTest("cannot make a network namespace with unshare and ip")
        return self.run_command(*offline, *command, env={"PPROF_TMPDIR": str(self.folder)}).stdout

    def devtools(self, *arguments):
        self.mmprof("export", "-f", "chrome", "-o", "trace.json", *arguments)
        return json.loads(self.view(
            "node", SOURCE / "tests/viewers/trace_engine.js", NODE_MODULES, "trace.json",
            needs=NODE_MODULES.exists() and shutil.which("node"),
            package="trace_engine (run tests/viewers/install)"))

    def graph(self, *arguments):
        return json.loads(self.mmprof("callgraph", "-f", "json", *arguments).stdout)

    def assert_same_figures(self, copy, *originals):
        wanted = {**self.summary(*originals), "processes": 1}
        self.assertEqual(self.summary(copy), wanted)
