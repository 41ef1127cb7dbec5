"""Every engine on Debian's own kernels, under their default settings.

Each kernel boots once. Its clock counts instructions, so the host's load changes nothing."""

import functools
import platform
import shutil
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from guest import BUILDS, NOBODY, ROOT, Amd64Guest, needs_guest
from harness import BUILD, MMREC, Case
from record.probes import probing
from record.sampler import sampling
from recording import outline

SUDO = f"{ROOT} - /bin/env SUDO_UID={NOBODY} SUDO_GID={NOBODY}"
CAPABLE = (f"{ROOT} - /bin/setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups "
           "--inh-caps=+perfmon,+bpf --ambient-caps=+perfmon,+bpf")
USER, PERMITTED = f"{NOBODY} -", f"{NOBODY} 2"
THREADS = "/work short_tasks threads 40"
# Who runs mmrec, and its arguments.
RUNS = {
    "sampler": (USER, THREADS),
    "perf_sampler": (PERMITTED, THREADS),
    "root_sampler": (SUDO, THREADS),
    "counter_sampler": (PERMITTED, "--sample --counter page-faults /faults 3000"),
    "exact": (USER, "--counter exact -f p_* /family work 3"),
    "scopes": (USER, "/scoped 2"),
    "counted_scopes": (PERMITTED, "--counter page-faults /scoped 2"),
    "sudo_counter": (SUDO, "--counter context-switches /scoped 2"),
    "capable_counter": (CAPABLE, "--counter page-faults /scoped 2"),
    "capable_probes": (CAPABLE, "-f p_work /family work 3"),
}
# These run once for each clang.
PROBES = {
    "calls": "--off-cpu -f p_work -f p_nap --argument p_batch=arg1:int /bin/sh /calls",
    "faults": "--counter page-faults -f p_touch /family touch",
}


def list_clangs():
    return sorted(path.stem for path in BUILD.glob("tests/machines/clang*.bpf"))


def furnish(guest):
    for path in (MMREC, BUILD / "counters/translator/mmrec-exact",
                 *BUILD.glob("recorder/preload/mmrec-timers*.so"),
                 *(BUILD / f"tests/machines/mmrec-{clang}" for clang in list_clangs())):
        guest.add(path, path.relative_to(BUILD))
        subprocess.run(["strip", "--strip-debug", guest.root / path.relative_to(BUILD)], check=True)
    guest.add(sampling.work("-DSPIN_TURNS=20000"), "work")
    guest.add(sampling.build("faults.c"), "faults")
    guest.add(probing.build("family.c", "-O2"), "family")
    guest.add(probing.build("scoped.c", "-O2", *probing.WITH_MMREC), "scoped")
    guest.add_library("libpfm.so.4")
    (guest.root / "calls").write_text("/family children && /family nap\n")
    for tool in ("env", "setpriv", "sh"):
        guest.add(shutil.which(tool), f"bin/{tool}")


@functools.cache
def record_all(suite):
    """Returns the folder that has a folder of profiles for each run, and each run's Outcome."""
    store = Path(BUILDS, "build-kernels", suite)
    kernel = next(store.glob("vmlinuz-*"), None)
    if not kernel:
        reason = " ".join((store / "missing").read_text().split())
        raise unittest.SkipTest(f"the kernel of {suite} could not be had: {reason}")
    print(f"# {suite}: {kernel.name}, with probes from {' and '.join(list_clangs())}")
    guest = Amd64Guest(Path(probing.SCRATCH.name, suite), kernel)
    furnish(guest)
    commands = {name: f"{who} /tools/mmrec/mmrec -o /out/{name} {arguments}"
                for name, (who, arguments) in RUNS.items()}
    commands |= {f"{name}-{clang}":
                 f"{SUDO} /tests/machines/mmrec-{clang} -o /out/{name}-{clang} {arguments}"
                 for clang in list_clangs() for name, arguments in PROBES.items()}
    outcomes = guest.attempt(commands.values(), "-icount", "shift=0,sleep=off")
    return guest.folder / "out", dict(zip(commands, outcomes))


class Engines:
    @classmethod
    def setUpClass(cls):
        if platform.machine() != "x86_64" or not probing.has_collector():
            raise unittest.SkipTest("the guests need a build for x86-64 with the collector")
        cls.recordings, cls.outcomes = record_all(cls.suite)

    def setUp(self):
        Case.setUp(self)  # What the host can record does not matter.

    def load_run(self, name):
        self.assertEqual(self.outcomes[name].status, 0, self.outcomes[name].output)
        self.assertNotIn("cannot", self.outcomes[name].output)
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        shutil.copytree(self.recordings / name, self.folder / "out")

    def load_intervals(self, name):
        self.load_run(name)
        profiles = [self.load(path) for path in self.interval_files()]
        for profile in profiles:
            self.assertFalse({"invalid", "incomplete"} & profile.facts.keys(), profile.facts)
        return profiles

    def check_samples(self, name, samplers):
        self.load_run(name)
        self.assertLessEqual({facts["sampler"] for facts in self.facts() if "sampler" in facts},
                             samplers)
        stacks = self.stacks("--cpu")
        self.assertGreater(sampling.sampled_share_of(stacks, "burn_briefly", "burn"), 0.5, stacks)

    def check_refusal(self, name, pattern):
        self.assertEqual(self.outcomes[name].status, 125, self.outcomes[name].output)
        self.assertRegex(self.outcomes[name].output, rf"\Ammrec: [^\n]*{pattern}[^\n]*\n\Z")

    def for_each_clang(self, name):
        self.assertTrue(list_clangs())
        return [self.load_intervals(f"{name}-{clang}") for clang in list_clangs()]

    def test_an_ordinary_user_gets_samples(self):
        self.check_samples("sampler", {"timers"})

    def test_perf_events_sample_once_they_are_permitted(self):
        self.check_samples("perf_sampler", {"perf_event"})

    def test_sudo_gets_samples(self):
        self.check_samples("root_sampler", {"perf_event"})

    def test_samples_of_a_counter_add_up_to_its_count(self):
        self.load_run("counter_sampler")
        stacks = self.stacks()
        self.assertIn(sum(stacks.values()), range(12000, 12400))
        self.assertAlmostEqual(sampling.cost_of(stacks, "main", "many"), 9000, delta=400)

    def test_the_exact_counter_agrees_with_the_host(self):
        def count():
            return {item["label"]: item["self"] for item in self.summary("out")["items"]
                    if item["label"].startswith("p_")}
        self.mmrec("-o", "out", "--counter", "exact", "-f", "p_*",
                   probing.build("family.c", "-O2"), "work", "3")
        on_the_host = count()
        self.load_run("exact")
        self.assertEqual((count(), len(on_the_host)), (on_the_host, 2))

    def test_scopes_in_wall_time_and_in_a_counter(self):
        for name, counter in (("scopes", "wall-time"), ("counted_scopes", "page-faults")):
            profile, = self.load_intervals(name)
            self.assertEqual(profile.metadata["counter"]["name"], counter)
            self.assertEqual(Counter(profile.labels())["round"], 2)

    def test_sudo_does_not_promise_scopes_a_counter_that_they_cannot_open(self):
        self.check_refusal("sudo_counter", "without mmrec's privileges.*perf_event_paranoid=1")

    def test_cap_perfmon_is_not_advised_where_it_does_not_help(self):
        self.check_refusal("capable_counter", "perf_event_paranoid=2")
        self.assertNotIn("CAP_PERFMON", self.outcomes["capable_counter"].output)

    def test_cap_bpf_and_cap_perfmon_probe_or_are_told_what_else_is_needed(self):
        if self.suite == "bookworm":
            self.assertEqual(self.outcomes["capable_probes"].status, 125)
            self.assertRegex(self.outcomes["capable_probes"].output, r"\A.*lacks CAP_SYS_ADMIN")
        else:
            self.assertEqual(self.load_intervals("capable_probes")[0].labels(), ["p_work"] * 3)

    def test_probes_follow_children_and_read_arguments(self):
        for profiles in self.for_each_clang("calls"):
            self.assertEqual(Counter(label for each in profiles for label in each.labels()
                                     if label.startswith("p_")),
                             {"p_work": 10, "p_nap": 1,
                              **{f"p_batch|{count}": 1 for count in (1, 2, 3, 4)}})

    def test_probes_see_waits(self):
        for profiles in self.for_each_clang("calls"):
            self.assertRegex(" ".join(map(outline, profiles)), r"p_nap\([^)]*\[blocked\]")

    def test_probes_read_a_counter(self):
        for profile, in self.for_each_clang("faults"):
            costs = [event.end - event.start for event in profile.events
                     if event.thread != profile.metadata["process_id"] and event.text == "p_touch"]
            self.assertEqual(len(costs), 4)
            self.assertLessEqual(set(costs), set(range(200, 204)))


@needs_guest
class Debian12(Engines, sampling.SamplingCase):
    suite = "bookworm"


@needs_guest
class Debian13(Engines, sampling.SamplingCase):
    suite = "trixie"


@needs_guest
class Unstable(Engines, sampling.SamplingCase):
    suite = "sid"
