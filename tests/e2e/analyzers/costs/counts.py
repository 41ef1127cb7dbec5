"""Profiles of exact counts, written through the builder, and a made-up program to fill them."""

import random
from collections import Counter, defaultdict

from harness import BUILD
from profiles import ReaderCase

WRITER = BUILD / "tests/e2e/analyzers/costs/counts_writer"


class Counts:
    """A location is written "inner:3<outer:9", for a line of a function that was inlined into
    another. Each function has its own file. A stack is locations with ";" between them."""

    def __init__(self, program="app", pid=7):
        self.program, self.pid = program, pid
        self.lines, self.locations, self.stacks = [], {}, {"": 0}

    def add(self, *words):
        self.lines.append(" ".join(map(str, words)))
        return self

    def location(self, text):
        if text not in self.locations:
            self.locations[text] = len(self.locations)
            frames = [frame.split(":") for frame in text.split("<")]
            self.add("location", "/bin/" + self.program,
                     *(f"{name} {name}.c {line}" for name, line in frames))
        return self.locations[text]

    def stack(self, text):
        if text not in self.stacks:
            caller, _, location = text.rpartition(";")
            self.add("stack", self.stack(caller), self.location(location))
            self.stacks[text] = len(self.stacks)
        return self.stacks[text]

    def context(self, stack, calls, costs, thread=1, verb="context"):
        """The stack ends where the function is entered."""
        caller, _, function = stack.rpartition(";")
        return self.add(verb, thread, self.stack(caller), self.location(function), calls,
                        *(f"{self.location(place)} {cost}" for place, cost in costs.items()))

    def merged_counts(self, function, calls, costs, thread=1):
        return self.context(function, calls, costs, thread, "merged_counts")

    def merged_stack(self, stack, cost, thread=1):
        return self.add("merged_stack", thread, self.stack(stack), cost)

    def function_total(self, function, total, thread=1):
        return self.add("function_total", thread, self.location(function), total)

    def scope(self, label, start, end, thread=1):
        return self.add("interval", thread, "Scope", label, start, end)

    def thread_total(self, start, end, thread=1):
        return self.add("thread_total", thread, start, end)

    def without_scopes(self, *totals):
        """Ends a process whose threads, from 1 on, counted so much."""
        for thread, total in enumerate(totals, 1):
            self.add("interval", thread, "Process", self.program, 0, total)
            self.thread_total(0, total, thread)
        return self.add("fact", "costs", "functions")


def small(counts=None, parse_cost=30):
    """100 instructions. `peek` is inlined at the very entry of `parse`."""
    counts = counts or Counts()
    counts.context("main:1", 1, {"main:1": 4, "main:2": 6})
    counts.context("main:2;peek:1<parse:1", 3, {"peek:1<parse:1": 15, "parse:2": parse_cost})
    return counts.context("main:2;peek:2<parse:1;lex:1", 9, {"lex:1": 45})


def merged():
    """`small`, and 200 more in two calls of `emit`, which calls `lex`."""
    counts = small().merged_stack("main:3;put:1<emit:1", 200)
    counts.merged_counts("put:1<emit:1", 2, {"put:1<emit:1": 20, "emit:2": 30})
    counts.merged_counts("lex:1", 5, {"lex:1": 150})
    return counts.function_total("put:1<emit:1", 200).function_total("lex:1", 195)


class RandomRun:
    """Runs a random program, and keeps both what a recorder with a bound on depth would store and
    the true figures of each function and line."""

    def __init__(self, seed, depths):
        self.random = random.Random(seed)
        self.counts = Counts()
        self.calls, self.selves, self.totals, self.lines = (Counter() for _ in range(4))
        sums = [self.run_thread(thread, depth) for thread, depth in enumerate(depths, 1)]
        self.total = sum(sums)
        self.counts.without_scopes(*sums)

    def run_thread(self, thread, depth):
        self.contexts = defaultdict(lambda: [0, Counter()])
        self.merged, self.real_totals, self.depth = Counter(), Counter(), depth
        total = sum(self.call("f0", []) for _ in range(5))
        for (stack, is_merged), (calls, costs) in self.contexts.items():
            self.counts.context(stack, calls, costs, thread,
                                "merged_counts" if is_merged else "context")
        for stack, cost in self.merged.items():
            self.counts.merged_stack(stack, cost, thread)
        for function, cost in self.real_totals.items() if self.merged else ():
            self.counts.function_total(function + ":1", cost, thread)
        return total

    def call(self, function, stack):
        is_merged = len(stack) > self.depth
        entered = ";".join(([] if is_merged else stack) + [f"{function}:1"])
        context = self.contexts[entered, is_merged]
        context[0] += 1
        self.calls[function] += 1
        total = 0
        for line in range(1, 4):
            inlined = [f"i{self.random.randrange(3)}:1" for _ in range(self.random.randrange(3))]
            place = "<".join(inlined + [f"{function}:{line}"])
            cost = self.random.randrange(1, 1000)
            context[1][place] += cost
            self.count(stack + [place], cost)
            total += cost
            if len(stack) < 6 and self.random.random() < 0.5:
                total += self.call(f"f{self.random.randrange(8)}", stack + [place])
        if len(stack) == self.depth + 1:
            self.merged[";".join(stack + [f"{function}:1"])] += total
        return total

    def count(self, stack, cost):
        name, line = stack[-1].split("<")[0].split(":")
        self.selves[name] += cost
        self.lines[f"{name}.c:{line}"] += cost
        for name in {frame.split(":")[0] for place in stack for frame in place.split("<")}:
            self.totals[name] += cost
            if name.startswith("f"):
                self.real_totals[name] += cost


class CountsCase(ReaderCase):
    def write(self, *processes, name="run"):
        """Returns the recording's folder."""
        folder = self.folder / name
        folder.mkdir()
        for counts in processes:
            self.run_command(WRITER, folder, counts.program, str(counts.pid),
                             input="\n".join(counts.lines) + "\n")
        return folder

    def folded(self, *arguments):
        lines = self.mmprof("export", "-f", "folded", *arguments).stdout.splitlines()
        return {stack: int(cost) for stack, _, cost in (line.rpartition(" ") for line in lines)}
