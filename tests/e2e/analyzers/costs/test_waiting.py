"""When the default summary says that a run mostly waited, and where."""

from analyzers.costs.stacks import Sampled, SampledCase
from profiles import sampled

MS = 1_000_000


def waiter(program, kind, time, cpu=2, pid=7):
    profile = sampled(program, process_id=pid).samples("main", cpu)
    own = [profile.location(name, module="/bin/" + program) for name in ("main", "fetch")]
    libc = [profile.location(name, module="/lib/libc.so.6") for name in ("fread", kind)]
    return profile.wait([*own, *libc, f"[wait {kind}]"], time * MS, time=cpu * MS)


class Waiting(SampledCase):
    def run_of(self, *profiles):
        for number, profile in enumerate(profiles):
            self.save(profile, f"run/{number}.mm_profdata")
        return "run"

    def places(self, *arguments):
        waiting = self.summary(*arguments).get("waiting")
        return waiting and [(place["place"], place["time"] / MS) for place in waiting["places"]]

    def test_it_names_the_kind_and_the_programs_own_function(self):
        run = self.run_of(waiter("app", "read", 998))
        sentences = ("The run mostly waited: it was on a CPU for 2.00 ms of 1.00 s. Its threads "
                     "spent 998.00 ms in [wait read] from fetch in app. --wall adds")
        self.assertIn(sentences, self.text_of("summarize", run))
        self.assertIn(sentences, self.text_of("report", run))
        self.assertEqual(self.summary(run)["waiting"]["elapsed"], 1000 * MS)
        self.assertNotIn("mostly waited", self.text_of("summarize", "--wall", run))

    def test_the_cost_of_children_does_not_lengthen_their_parent(self):
        make = waiter("make", "read", 998).sample("[children];[kernel]", 50 * MS, 999 * MS, count=0)
        self.assertEqual(self.summary(self.run_of(make))["waiting"]["elapsed"], 1000 * MS)

    def test_a_busy_run_did_not_wait_however_many_threads_did(self):
        busy = sampled("cc").samples("main", 600)
        for thread in range(2, 9):
            busy.wait("idle;[wait futex]", 600 * MS, thread=thread)
        run = self.run_of(waiter("make", "pselect6", 998), busy)
        self.assertIsNone(self.places(run))
        self.assertEqual(self.places("--thread", "2", run), [("[wait futex] from idle in cc", 600)])

    def test_the_start_of_a_process_is_not_worth_a_mention(self):
        self.assertIsNone(self.places(self.run_of(waiter("true", "read", 3, cpu=1))))

    def test_the_waits_of_children_replace_their_parents(self):
        parent = waiter("sh", "wait4", 1000)
        self.assertEqual(self.places(self.run_of(parent)),
                         [("[wait wait4] from fetch in sh", 1000)])
        children = [waiter("sleep", "nanosleep", 300, pid=pid) for pid in (8, 9)]
        run = self.run_of(parent, *children, waiter("cat", "read", 350), waiter("ls", "write", 5))
        self.assertEqual(self.places(run), [("[wait nanosleep] from fetch in sleep", 600),
                                            ("[wait read] from fetch in cat", 350)])

    def test_a_perf_data_can_only_tell_that_its_samples_cover_little(self):
        data = Sampled().add_stack("main", MS, 5)
        self.assertNotIn("waited", self.text_of("summarize", self.write(data)))
        data.exit(7, time=2000 * MS)
        self.assertRegex(self.text_of("summarize", self.write(data)),
                         r"its samples cover 5\.00 ms of .* s\. mmrec -- COMMAND records where")
