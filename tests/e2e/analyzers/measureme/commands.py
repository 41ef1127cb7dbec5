"""Runs mmprof under the names of measureme's commands, and reads their tables."""

import json

from harness import MMPROF
from profiles import ReaderCase

NAMES = ["crox", "flamegraph", "mmedit", "mmview", "stack_collapse", "summarize"]


def nanoseconds(duration):
    return duration["secs"] * 10**9 + duration["nanos"]


def table_rows(text):
    """The cells of each row, by its label. Headings are rows too."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]]
            for line in text.splitlines() if line.startswith("|")]
    return {row[0].rstrip(" ."): row[1:] for row in reversed(rows)}


class FrontCase(ReaderCase):
    def front(self, name, *arguments, **options):
        link = self.folder / ".links" / name
        if not link.is_symlink():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(MMPROF)
        return self.run_command(link, *arguments, env={"G_SLICE": "always-malloc"}, **options)

    def text_of(self, name):
        return (self.folder / name).read_text()

    def json_of(self, name, **options):
        return json.loads(self.text_of(name), **options)

    def slices(self, *arguments, **options):
        self.front("crox", *arguments)
        return [event for event in self.json_of("chrome_profiler.json", **options)
                if event["ph"] == "X"]
