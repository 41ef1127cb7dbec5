"""Samples beside a program's own scopes, hooks and probes."""

from harness import MMREC
from record.probes.probing import WITH_MMREC, find_obstacle
from record.sampler.sampling import SamplingCase, build, cost_of, work
from recording import without_sanitizers


@without_sanitizers
class Scopes(SamplingCase):
    def mmrec_command(self):
        """The program loads libmmrec from the build folder."""
        return (MMREC,)

    def labels(self):
        return {item["label"]: item["count"] for item in self.summary("out")["items"]}

    def test_the_default_summary_is_of_the_scopes_however_it_is_run(self):
        program = build("scoped.c", *WITH_MMREC)
        self.sample(program)
        self.assertEqual(self.files(), self.interval_files())
        expected = self.labels()
        self.assertEqual(expected, {"round": 10, "parse": 10, "brief": 500000})
        self.sample(program, options=("--sample",))
        self.assertEqual(self.labels(), expected)
        self.sample("sh", "-c", '"$0"; true', program)
        self.assertEqual(self.labels(), expected)

    def test_each_sample_is_under_the_scopes_that_were_open(self):
        self.sample(build("scoped.c", *WITH_MMREC), "sleeps", options=("--sample",))
        for function, scopes in (("in_parse", ("round", "parse")), ("in_round", ("round",)),
                                 ("outside", ()), ("[wait clock_nanosleep]", ("round", "parse"))):
            stacks = self.stacks("--wall" if function.startswith("[wait") else "--cpu")
            right = sum(cost for stack, cost in stacks.items() if function in stack
                        and tuple(each for each in stack if each in ("round", "parse")) == scopes)
            self.assertGreater(right, 0.8 * cost_of(stacks, function), function)
        self.assertEqual(cost_of(stacks, "start_thread"), 0)
        self.assertNotIn("flusher", self.mmprof("info", "--cpu", "out").stdout)

    def test_beside_hooks(self):
        self.sample(work("-finstrument-functions"), "burns", 100, options=("--sample",))
        self.assertEqual(self.labels()["burn"], 1)
        self.check_sampled("main", "burn", options=("--cpu",))


class TimerScopes(Scopes):
    sampler = "timers"


class Probes(SamplingCase):
    def test_beside_chosen_functions(self):
        if find_obstacle():
            self.skipTest(find_obstacle())
        self.sample(work(), "burns", 100, options=("--sample", "-f", "burn"), mmrec=(MMREC,))
        self.assertEqual(list(self.self_costs()), ["burn", "[mmrec overhead]"])
        self.check_sampled("main", "burn", options=("--cpu",))
