"""Makes random recordings from the top down, and so knows every answer without working out any
nesting."""

import random
from collections import Counter, defaultdict, namedtuple

# Each label, and how output that is not JSON spells it.
AWKWARD = {"": "<unnamed>", "new\nline": "new\\nline", "\x1b[31m": "\\x1b[31m", "tab\t": "tab\\t",
           **{label: label for label in ["a b 12", "a;b", "app", '"\\', "</script>&", "é世😀",
                                         "=1+1", "vector<int>::at(int)", "x" * 3000]}}

Event = namedtuple("Event", "kind thread first second label arguments")


def shown(label):
    return label or "<unnamed>"


def spelled(label):
    return AWKWARD.get(label, label)


class Model:
    """`processes` has a list of events for each, in an order in which they could be recorded."""

    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.labels = dice.sample(sorted(AWKWARD), 6)
        self.labels += [f"f{n}" for n in range(dice.choice([1, 30]))]
        self.scale = dice.choice([1, 1000, 10**8])
        self.total = self.gaps = 0
        self.selves, self.calls = Counter(), Counter()  # by stack
        self.totals = Counter()
        self.durations = defaultdict(list)
        self.processes = [self.process(dice.choice([1, 2, 7])) for _ in range(dice.choice([1, 3]))]
        self.events = [event for events in self.processes for event in events]

    def pause(self):
        return self.dice.choice([0, 0, 1, self.dice.randrange(9 * self.scale)])

    def point(self, thread, time):
        kind = self.dice.choice(["Instant", "Value", "Count"])
        value = {"Instant": 0, "Count": self.dice.randrange(2**50),
                 "Value": self.dice.choice([0, -1, 2**48, -2**63, 2**63 - 1, time])}[kind]
        return Event(kind, thread, time, value, self.dice.choice(self.labels), ())

    def fill(self, events, thread, stack, time, count):
        """Adds calls one after another. Returns their end, and the time between them."""
        own, is_empty = 0, False
        for number in range(count):
            # A call of no length just where the next one starts could be inside that one.
            pause = max(self.pause(), is_empty) if number else 0
            end = self.call(events, thread, stack, time + pause)
            own, time, is_empty = own + pause, end, end == time + pause
        return time, own

    def call(self, events, thread, callers, start):
        dice = self.dice
        label = dice.choice([*callers[-2:], *self.labels])
        stack = (*callers, label)
        before, after = self.pause(), self.pause()
        if dice.random() < 0.2:
            events.append(self.point(thread, start))
        has_room = len(events) < self.wanted and len(stack) < 50
        children = dice.choice([0, 0, 1, 1, 3]) if has_room else 0
        time, between = self.fill(events, thread, stack, start + before, children)
        end = time + after
        self.selves[stack] += before + between + after
        self.calls[stack] += 1
        self.durations[label].append(end - start)
        self.totals[label] += 0 if label in callers else end - start
        arguments = tuple(dice.choices(self.labels, k=dice.choice([0, 0, 1, 3])))
        events.append(Event("unfinished" if dice.random() < 0.05 else "Scope", thread, start, end,
                            label, arguments))
        return end

    def process(self, thread_count):
        queues = []
        for thread in self.dice.sample([0, 1, 2, 3, 77, 4242, 2**31, 2**32 - 2], thread_count):
            self.wanted = self.dice.choice([5, 100, 2500 // thread_count])
            events = [Event("name", thread, 0, 0, self.dice.choice(self.labels), ())]
            start = self.dice.choice([0, 5, 2**32 - 9, 2**44])
            end, gaps = self.fill(events, thread, (), start, self.dice.choice([1, 12]))
            self.total += end - start
            self.gaps += gaps
            queues.append(events)
        turns = [iterator for events in queues for iterator in [iter(events)] * len(events)]
        self.dice.shuffle(turns)
        return list(map(next, turns))

    def by_label(self, by_stack):
        sums = Counter()
        for stack, figure in by_stack.items():
            sums[stack[-1]] += figure
        return sums

    def figures(self):
        """From each label to its count, self cost and total."""
        selves = self.by_label(self.selves)
        return {shown(label): (count, selves[label], self.totals[label])
                for label, count in self.by_label(self.calls).items()}

    def of_kind(self, *kinds):
        return [event for event in self.events if event.kind in kinds]

    def values(self, kind):
        values = defaultdict(list)
        for event in self.of_kind(kind):
            values[shown(event.label)].append(event.second)
        return values
