"""Synthetic recordings with chosen costs, for the tests of the verbs that compare runs."""

import json
import os
import pty
import subprocess

from profiles import Profile, ReaderCase

EXACT = {"name": "exact", "units": [["instructions", 1]]}
WALL_TIME = {"name": "wall-time", "units": [["ns", 1]]}
HOSTILE = '<b a="1">&|*x*</b>\x1b[31m\n]]>日本'


def process(costs, program="app", counter=EXACT, **facts):
    """One call of each label, one after the other."""
    profile = Profile(counter=counter, mmrec={"version": 1, "program": program, "complete": True,
                                              "cpu_features": "sse2 avx2", **facts})
    time = 0
    for label, cost in costs.items():
        profile.interval(label, time, time + cost)
        time += cost
    return profile


def by_label(rows, key):
    return {row["label"]: row[key] for row in rows}


class CompareCase(ReaderCase):
    recordings = 0

    def record(self, *processes):
        """A new folder. Each process is a profile, or the costs for one."""
        self.recordings += 1
        name = f"run{self.recordings}"
        for pid, each in enumerate(processes):
            self.save(process(each) if isinstance(each, dict) else each,
                      f"{name}/{pid + 100 * self.recordings}.mm_profdata")
        return name

    def check(self, *arguments, **options):
        """Costs among the arguments become recordings."""
        words = [self.record(each) if isinstance(each, (dict, Profile)) else each
                 for each in arguments]
        return self.mmprof("check", "--baseline", "base.json", *words, **options)

    def update(self, *arguments, **options):
        return self.check("--update", *arguments, **options)

    def verdict(self, *arguments, **options):
        return json.loads(self.check("--format", "json", *arguments, **options).stdout)

    def baseline(self):
        return json.loads((self.folder / "base.json").read_text(encoding="utf-8"))

    def edit_baseline(self, **members):
        (self.folder / "base.json").write_text(json.dumps({**self.baseline(), **members}))

    def on_terminal(self, *arguments, columns=80, env=None, **options):
        """What a terminal is sent, which must fit its buffer."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        env = {"COLUMNS": str(columns), "TERM": "xterm", "NO_COLOR": "", **(env or {})}
        self.mmprof(*arguments, stdout=theirs, env=env, **options)
        os.close(theirs)
        return subprocess.run("cat", stdin=ours, capture_output=True, encoding="utf-8").stdout
