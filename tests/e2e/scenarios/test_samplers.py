"""The scenarios under both samplers, which tell the paths to t_leaf() but not the calls' order."""

import re

from record.sampler.sampling import MILLISECOND, SamplingCase, build
from scenarios.suite import PREFIX, check_unharmed, for_each_scenario

DEFAULT_RATE = 499
SHORTEST_LEAF = 20 * MILLISECOND  # t_leaf() asks for twice that, by the kernel's ticks


def paths_to_leaf(tree):
    paths, callers = set(), []
    for name, opens, closes in re.findall(r"(\w+)\??(\(?)(\)*)", tree):
        if name == "leaf":
            paths.add((*callers, name))
        if opens:
            callers.append(name)
        del callers[len(callers) - len(closes):]
    return paths


def traced_calls(stack):
    """GCC gives the code that runs after a throw a symbol of its own."""
    return tuple(PREFIX.sub("", frame).replace(".cold", "") for frame in stack
                 if PREFIX.match(frame))


def ends_with(path, end):
    return path[-len(end):] == end


@for_each_scenario
class PerfEvents(SamplingCase):
    def check(self, scenario):
        program = build(scenario.source, "-DWITH_SAMPLES")
        self.sample(program, status=scenario.status)
        self.assertEqual({facts["sampler"] for facts in self.facts()}, {self.sampler})
        whole, cut = set(), set()
        for stack in self.stacks():
            if "burn" in stack:
                (cut if "[cut stack]" in stack else whole).add(traced_calls(stack))

        expected = paths_to_leaf(scenario.tree("samples"))
        ends = paths_to_leaf(scenario.keys.get("samples cut to", ""))
        self.assertEqual(whole - expected, set(), "invented stacks")
        for part in cut:
            self.assertTrue(any(ends_with(part, end) for end in ends), part)
            self.assertTrue(any(ends_with(path, part) for path in expected), part)
        unseen = [path for path in expected - whole
                  if not any(ends_with(path, part) for part in cut)]
        # Only samples that a busy machine lost, and that mmrec counted, excuse an unseen path.
        self.assertLessEqual(len(unseen) * SHORTEST_LEAF, self.lost_time(DEFAULT_RATE), unseen)
        check_unharmed(self, scenario, program, self.output)


class Timers(PerfEvents):
    sampler = "timers"
