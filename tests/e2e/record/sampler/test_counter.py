"""Samples of a --counter, and every engine's counters on a hybrid processor."""

import os
import re

from harness import MMREC
from record.probes import probing
from record.sampler.sampling import REFUSE, SamplingCase, build, cost_of
from recording import PROGRAMS, as_root, without_sanitizers

FAULTS = 20000
START_UP = 400  # page faults of the loader, libc and fork(), at most
LONGEST_PERIOD = 2039


class CounterCase(SamplingCase):
    def setUp(self):
        super().setUp()
        if not re.search(r"(?m)^page-faults +yes", self.mmrec("--list-counters").stdout):
            self.skipTest("page-faults cannot be counted here")

    def check_faults(self, slack=2 * LONGEST_PERIOD):
        """Samples may be lost, but their events are then [not sampled]."""
        stacks = self.stacks()
        self.assertIn(sum(stacks.values()) - 4 * FAULTS, range(START_UP))
        unsampled = cost_of(stacks, "[children]", "[not sampled]")
        self.assertLess(unsampled, 3 * FAULTS)
        for name, faults in (("many", 3 * FAULTS), ("few", FAULTS)):
            self.assertIn(cost_of(stacks, "main", name) - faults,
                          range(-unsampled - slack, slack), stacks)
        self.assertFalse([stack for stack in stacks if re.match(r"\[(wait|kernel)", stack[-1])])


class Samples(CounterCase):
    def sample_faults(self, *options):
        self.sample(build("faults.c"), FAULTS, options=("--counter", "Page-Faults", *options))

    def test_the_costs_are_the_events_and_add_up_to_their_count(self):
        for options in ((), ("--rate", "5000")):
            self.sample_faults(*options)
            self.check_no_gap()
            self.check_faults()

    def test_no_verb_takes_the_events_for_time(self):
        self.sample_faults()
        self.mmprof("export", "--format", "mm", "-o", "copy", "out")
        total = sum(self.stacks().values())
        for path in ("out", "copy"):
            summary = self.summary(path)
            self.assertEqual((summary["counter"], summary["unit"]), ("page-faults", "events"))
            self.assertEqual(sum(item["self"] for item in summary["items"]), total)
        for verb in (["summarize"], ["flamegraph"], ["callgraph"], ["annotate", "many"], ["info"],
                     ["diff", "out"], ["aggregate", "out"]):
            text = self.mmprof(*verb, "out").stdout
            self.assertRegex(text, "events|page-faults", verb)
            self.assertNotRegex(text, r"cpu-time|\d [nµ]s\b", verb)
        self.assertIn("has no waits", self.mmprof("summarize", "--wall", "out", status=None).stderr)

    def test_a_running_process(self):
        process = self.start("sh", "-c", 'echo ready; read line; "$0" $1', build("faults.c"),
                             FAULTS)
        self.assertEqual(process.stdout.readline(), "ready\n")
        recorder = self.start(MMREC, "-o", "out", "--sample", "--counter", "page-faults", "-p",
                              process.pid)
        self.assertIn("recording process", recorder.stderr.readline())
        process.communicate("\n")
        self.release(recorder)
        self.check_faults()

    @as_root
    def test_context_switches_are_under_the_call_that_blocked(self):
        self.sample(build("faults.c"), 0, options=("--sample", "--counter", "context-switches"),
                    mmrec=(MMREC,))
        self.assertGreaterEqual(cost_of(self.stacks(), "main", "usleep", "[kernel]"), 1)

    @without_sanitizers
    def test_scopes_stay_the_default_beside_the_samples(self):
        self.sample(PROGRAMS / "counters", "faults", mmrec=(MMREC,),
                    options=("--sample", "--counter", "page-faults"))
        self.assertIn("touch", self.self_costs())
        self.assertNotIn("[not sampled]", self.self_costs())
        self.assertIn("[not sampled]", self.self_costs("--cpu"))
        self.assertEqual(self.summary("--cpu", "out")["unit"], "events")

    def test_timers_do_not_stand_in(self):
        done = self.run_command(*REFUSE, MMREC, "--sample", "--counter", "page-faults", "echo",
                                "ran", status=125)
        self.assertEqual(done.stdout, "")

    @as_root
    @without_sanitizers
    def test_under_sudo_only_mmrec_may_count_in_the_kernel(self):
        if open("/proc/sys/kernel/perf_event_paranoid").read() != "2\n":
            self.skipTest("kernel.perf_event_paranoid is not 2")
        sudo = {"SUDO_UID": "65534", "SUDO_GID": "65534"}
        self.assertRegex(self.mmrec("--list-counters", env=sudo).stdout,
                         "(?m)^page-faults +yes\n(.*\n)*context-switches +yes, but not for scopes")
        done = self.mmrec("-o", "out", "--counter", "context-switches", "--no-probes", "echo",
                          "ran", env=sudo, status=125)
        self.assertRegex(done.stderr, "without mmrec's privileges.*perf_event_paranoid=1")
        self.assertEqual(done.stdout, "")
        self.mmrec("-o", "out", "--counter", "context-switches", "--sample", "true", env=sudo)


@as_root
@without_sanitizers
class Hybrid(CounterCase):
    """programs/hybrid.c plays the kernel's part."""

    shares_a_cpu = False

    def setUp(self):
        super().setUp()
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("needs two CPUs")
        self.p, self.e = map(str, sorted(os.sched_getaffinity(0))[:2])
        self.both = f"{self.p},{self.e}"
        self.p_list = f"{self.p},9000-9007"
        self.describe("cpu_core", 4, self.p_list)
        self.describe("cpu_atom", 777, f"9008-9015,{self.e}")
        real = "/sys/bus/event_source/devices/uprobe"
        (self.folder / "pmus/uprobe").symlink_to(os.path.realpath(real))

    def describe(self, pmu, number, cpus):
        (self.folder / "pmus" / pmu).mkdir(parents=True, exist_ok=True)
        (self.folder / "pmus" / pmu / "type").write_text(f"{number}\n")
        (self.folder / "pmus" / pmu / "cpus").write_text(f"{cpus}\n")

    def run_on(self, cpus, *arguments, **options):
        prefix = self.in_mount_namespace(
            'mount --bind pmus /sys/bus/event_source/devices; exec "$@"')
        return self.run_command(
            *prefix, "taskset", "-c", cpus, "env", f"P_CORE={self.p}", f"E_CORE={self.e}",
            f"LD_PRELOAD={build('hybrid.c', '-shared', '-fpic')}", MMREC, "-o", "out",
            *map(str, arguments), **options)

    def check_costs(self, label, count, allowed):
        profile = self.load_only()
        self.assertNotIn("invalid", profile.facts)
        costs = [event.end - event.start for event in profile.events if event.text == label
                 and event.thread != profile.metadata["process_id"]]
        self.assertEqual(len(costs), count)
        self.assertLessEqual(set(costs), set(allowed))

    def probe_touches(self, cpus, counter):
        if probing.find_obstacle():
            self.skipTest(probing.find_obstacle())
        self.run_on(cpus, "--counter", counter, "-f", "p_touch", probing.build("family.c", "-O2"),
                    "touch")
        self.check_costs("p_touch", 4, range(200, 204))

    def test_scopes_count_on_either_kind_of_core(self):
        for cpu in (self.p, self.e):
            done = self.run_on(cpu, "--counter", "cycles", "--no-probes", PROGRAMS / "counters",
                               "faults")
            self.assertNotIn("taskset", done.stderr)
            self.check_costs("touch|1000", 8, [1000])

    def test_taskset_inside_the_command_works_and_the_advice_names_the_cpus(self):
        advice = f"put `taskset -c {self.p_list}` before mmrec"
        done = self.run_on(self.both, "--counter", "cycles", "--no-probes", "taskset", "-c", self.e,
                           PROGRAMS / "counters", "faults")
        self.check_costs("touch|1000", 8, [1000])
        self.assertIn(advice, done.stderr)
        self.assertRegex(self.run_on(self.both, "--list-counters").stdout,
                         f"(?m)^cycles +yes, but .*{advice}$")

    def test_an_event_of_one_kind_is_refused_with_that_kind_s_cpus(self):
        done = self.run_on(self.both, "--counter", "cache-misses", "echo", "ran", status=125)
        self.assertIn(f"put `taskset -c {self.p_list}` before mmrec", done.stderr)
        self.assertEqual(done.stdout, "")
        self.probe_touches(self.p, "cache-misses")

    def test_probes_count_on_both_kinds(self):
        self.probe_touches(self.both, "cycles")

    def test_probes_subtract_a_raw_event_on_both_kinds(self):
        counter = "instructions-minus-irqs:u"
        verdict = re.search(f"{counter} +(.*)", self.run_on(self.p, "--list-counters").stdout)[1]
        if "stays at 0" in verdict or "is known" in verdict:
            self.skipTest(verdict)
        self.probe_touches(self.both, counter)

    def test_probes_pass_over_an_offline_cpu(self):
        self.describe("cpu_atom", 777, "")
        self.e = "-2"
        self.probe_touches(self.p, "cycles")

    def test_samples_come_from_both_kinds(self):
        for cpu in (self.p, self.e):
            self.run_on(self.both, "--sample", "--counter", "branch-misses", "--rate", "50000",
                        "taskset", "-c", cpu, build("faults.c"), FAULTS)
            self.assertGreater(cost_of(self.stacks(), "main", "many"), 0)
            self.assertIn(sum(self.stacks().values()) - 4 * FAULTS, range(2 * START_UP))
            self.assertEqual(self.gaps(), [])

    def test_samples_are_incomplete_if_the_program_moves_to_a_kind_without_the_event(self):
        done = self.run_on(self.p, "--sample", "--counter", "cache-misses", "taskset", "-c", self.e,
                           build("faults.c"), FAULTS)
        self.assertIn("ran for a while with no counter", done.stderr)
        self.assertIn("ran for a while with no counter", self.gaps()[0])
