"""The scenarios that every engine must record. Each is a program, beside a NAME.tree of these keys:

    tree              the calls, as recording.outline() writes them. "," parts threads and ";" parts
                      processes. a^3(b) is short for a(a(a(b))).
    status            the program's exit status, if it is not 0
    ENGINE            the tree of an engine that differs: scopes, hooks, probes, exact or samples
    ENGINE COMPILER   the same, for one compiler's code
    exact invalid     why the exact counter marks its profile invalid
    samples cut to    the innermost calls of the stacks that a sampler may cut, and mark as cut
"""

import configparser
import re
from pathlib import Path

from recording import outline

FOLDER = Path(__file__).parent
PREFIX = re.compile(r"\bt(_|::)")


class Scenario:
    def __init__(self, name):
        parser = configparser.ConfigParser()
        parser.read_string("[keys]\n" + (FOLDER / f"{name}.tree").read_text())
        self.keys = {key: self.expand(" ".join(text.split())) for key, text in parser.items("keys")}
        self.source, = map(str, FOLDER.glob(name + ".c*"))
        self.selection = ("-f", "t_*", *(("-f", "t::*") if self.source.endswith(".cpp") else ()))
        self.status = int(self.keys.get("status", 0))

    @staticmethod
    def expand(text):
        return re.sub(r"(\w+)\^(\d+)\((\w+)\)",
                      lambda m: f"{m[1]}(" * int(m[2]) + m[3] + ")" * int(m[2]), text)

    def tree(self, engine, compiler=None):
        return self.keys.get(f"{engine} {compiler}") or self.keys.get(engine) or self.keys["tree"]


def for_each_scenario(case):
    """Gives a class a test for each scenario, which calls its check()."""
    for path in FOLDER.glob("*.tree"):
        setattr(case, f"test_{path.stem}", lambda self, path=path: self.check(Scenario(path.stem)))
    return case


def check_calls(case, recordings, tree):
    """The recordings lost nothing, and have the tree's processes, threads and calls."""
    case.assertCountEqual(
        [sorted(PREFIX.sub("", outline(recording, thread)) for thread in recording.threads)
         for recording in recordings],
        [sorted(process.split(", ")) for process in tree.split("; ")])
    case.assertEqual([(recording.facts["lost"], recording.facts["complete"])
                      for recording in recordings], [(0, True)] * len(recordings))


def check_unharmed(case, scenario, program, recorded):
    """The recorded run printed what the program prints alone."""
    case.assertEqual(recorded.stdout, case.run_command(program, status=scenario.status).stdout)
