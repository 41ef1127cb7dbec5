"""The sources keep to the folders, and the order of folders, that docs/internals.md states."""

import json
import re
import unittest
from collections import Counter
from pathlib import Path

from harness import BUILD, SOURCE

ORDER = re.findall(r"^\| `([a-z0-9/]+)/` \|", (SOURCE / "docs/internals.md").read_text(), re.M)
LAYERS = ("counters", "recorder", "decoder", "analyzers", "bpf", "tools")
FILES = [path.relative_to(SOURCE) for layer in LAYERS for path in (SOURCE / layer).rglob("*")
         if path.suffix in (".c", ".h", ".cpp") and not path.is_symlink()]
MOST_FILES = 30


def includes():
    for path in FILES:
        for name in re.findall(r'^#include "(.*/.*)"', (SOURCE / path).read_text(), re.M):
            yield path, Path(name)


class Layout(unittest.TestCase):
    def test_the_manual_lists_every_folder_once(self):
        self.assertCountEqual(ORDER, {str(path.parent) for path in FILES})

    def test_includes_follow_the_order(self):
        self.assertEqual([f"{path} includes {header}" for path, header in includes()
                          if ORDER.index(str(header.parent)) > ORDER.index(str(path.parent))
                          or (path.parts[0], header.parts[0]) == ("bpf", "analyzers")], [])

    def test_no_folder_is_crowded(self):
        counts = Counter(str(path.parent) for path in FILES)
        self.assertEqual({name: count for name, count in counts.items() if count > MOST_FILES}, {})

    def test_meson_runs_every_test_module(self):
        top = SOURCE / "tests/e2e"
        modules = {".".join(path.relative_to(top).with_suffix("").parts)
                   for path in top.rglob("test_*.py")}
        tests = json.loads((BUILD / "meson-info/intro-tests.json").read_text())
        self.assertIn(__name__, modules)
        self.assertEqual(modules - {test["cmd"][-1] for test in tests}, set())
