"""Writes recordings of samples whose frames have chosen names."""

import json

from decoder.perf.perf_files import PerfFile
from profiles import ReaderCase

BASE = 0xFFFFFFFFC0000000
MARK = "_[k]"


class Sampled(PerfFile):
    """The frames are in the kernel, since only those can be named within the file."""

    def __init__(self, *events, programs={7: "app"}):
        super().__init__(*events)
        self.addresses = {}
        for pid, name in programs.items():
            self.comm(pid, name, is_exec=True)

    def add_stack(self, stack, weight, times=1, pid=7, **when):
        """`stack` is names joined by spaces, the outermost first."""
        for name in stack.split():
            if name not in self.addresses:
                self.addresses[name] = BASE + 16 * len(self.addresses)
                self.ksymbol(self.addresses[name], 16, name)
        frames = [self.addresses[name] + 8 for name in reversed(stack.split())]
        for _ in range(times):
            self.sample(pid, kernel=frames, period=weight, **when)
        return self


class SampledCase(ReaderCase):
    def write(self, data, name="perf.data"):
        data.write(self.folder / name)
        return name

    def text_of(self, *arguments, **options):
        return self.mmprof(*arguments, **options).stdout.replace(MARK, "")

    def json_of(self, verb, *arguments, **options):
        return json.loads(self.text_of(verb, "--format", "json", *arguments, **options))


def by_label(rows, *keys):
    return {row["label"]: tuple(row[key] for key in keys) for row in rows}
