"""Both samplers on aarch64, for an ordinary user of a guest that signs its return addresses.

The guest's clock counts instructions, so the load on the host does not change its samples."""

import functools
import shutil
import subprocess
import unittest
from pathlib import Path

from guest import BUILD, NOBODY, Arm64Guest, needs_guest
from harness import SOURCE, Case
from record.probes import probing
from record.sampler.sampling import SamplingCase, cost_of, sampled_share_of

CUT = "[cut stack]"
PARANOIA = {"perf_event": 2, "timers": 3}
GCC = ("aarch64-linux-gnu-gcc",)
SIGNED = "-mbranch-protection=standard"
BARE = ("-fomit-frame-pointer", SIGNED)
PROGRAMS = {
    "work": (*GCC, "record/sampler/programs/work.c", *BARE, "-fno-optimize-sibling-calls"),
    "plugin.so": (*GCC, "record/timers/programs/plugin.c", *BARE, "-shared", "-fpic",
                  "-DNAME=in_plugin"),
    "leaves": (*GCC, "record/sampler/programs/leaves.c", *BARE),
    "static": (*GCC, "record/sampler/programs/leaves.c", "-static"),
}
RUNS = {
    "threads": "/work short_tasks threads 80",
    "children": "/work short_tasks processes 80",
    "dlopen": "/work loads /tmp/{sampler}.so",
    "vdso": "/work reads_clock 600000",
    "own_stack": "/work signals",
    "deep": "--rate 250 /work deep 200",
    "waits": "/work waits",
    "signal": "/leaves interrupted",
    "stubs": "/leaves stubs 4000000",
    "sleeps": "/leaves sleeps 300",
}
PERF_RUNS = {"static": "/static sleeps 300", "static_signal": "/static interrupted",
             "instructions": "--sample --counter instructions:u /work deep 20"}
if shutil.which("clang"):
    PROGRAMS["clang"] = ("clang", "--target=aarch64-linux-gnu",
                         "record/sampler/programs/leaves.c", SIGNED)
    PERF_RUNS["clang"] = "/clang sleeps 300"


@functools.cache
def record_all():
    """Boots once, and returns the folder that has a folder of profiles for each run."""
    folder = Path(probing.SCRATCH.name, "guest")
    guest = Arm64Guest(folder)
    for path in (BUILD / "tools/mmrec/mmrec", *BUILD.glob("recorder/preload/mmrec-timers*.so")):
        guest.add(path, path.relative_to(BUILD))
    for name, command in PROGRAMS.items():
        subprocess.run([*command, "-O2", "-g", "-D_GNU_SOURCE", "-DSPIN_TURNS=20000", "-pthread",
                        "-o", folder / name], cwd=SOURCE / "tests/e2e", check=True)
        guest.add(folder / name, name)
    commands = []
    for sampler, paranoia in PARANOIA.items():
        guest.add(folder / "plugin.so", f"tmp/{sampler}.so")
        runs = {**RUNS, **PERF_RUNS} if sampler == "perf_event" else RUNS
        commands += [f"{NOBODY} {paranoia} /tools/mmrec/mmrec -o /out/{sampler}-{name} "
                     + command.format(sampler=sampler) for name, command in runs.items()]
    guest.run(commands, "-cpu", "max,pauth-impdef=on,sve=off", "-icount", "shift=1,sleep=off")
    return folder / "out"


@needs_guest
class GuestCase(SamplingCase):
    @classmethod
    def setUpClass(cls):
        cls.profiles = record_all()

    def setUp(self):
        Case.setUp(self)  # What the host can sample does not matter.

    def load_run(self, name):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        shutil.copytree(self.profiles / f"{self.sampler}-{name}", self.folder / "out")
        self.assertEqual({facts["sampler"] for facts in self.facts()}, {self.sampler})
        self.found = self.stacks("--wall")

    def check_whole(self, *frames):
        """The frames follow each other wherever the last is, and most such stacks are whole."""
        stacks = {stack: cost for stack, cost in self.found.items()
                  if frames[-1] in stack and "[wait for a CPU]" not in stack}
        whole = {stack: cost for stack, cost in stacks.items() if CUT not in stack}
        self.assertGreater(sum(whole.values()), 0.8 * sum(stacks.values()), self.found)
        for stack in whole:
            self.assertIn(";".join(("", *frames, "")), ";".join((*stack, "")))

    def check_leaf_waits(self, name):
        self.load_run(name)
        callers = {stack[-5:-2] if CUT not in stack else stack[1:-2] for stack in self.found
                   if stack[-2:] == ("syscall", "[wait nanosleep]")}
        # `growing` and `pointed_at` are out of reach.
        self.assertEqual(callers, {(CUT,), *(("main", "sleeps", caller)
                                             for caller in ("plain", "large", "twice"))})

    def check_interrupted_leaf(self, name):
        self.load_run(name)
        self.check_whole("main", "interrupted", "awaits_signal", "[vdso]", "handler", "burn")


class Stacks:
    def test_threads(self):
        self.load_run("threads")
        self.check_whole("burn_briefly", "burn")

    def test_children(self):
        self.load_run("children")
        self.check_whole("short_tasks", "run_brief_process", "burn_briefly", "burn")

    def test_a_library_that_is_deleted_while_it_is_loaded(self):
        self.load_run("dlopen")
        self.check_whole("in_plugin")
        self.assertGreater(cost_of(self.found, "_start", "loads", "dlopen", "in_plugin"), 0)
        self.assertIn(("main", "loads", "in_plugin"), [stack[-3:] for stack in self.found])

    def test_the_vdso_has_the_function_that_called_it(self):
        self.load_run("vdso")
        self.check_whole("main", "reads_clock", "clock_gettime", "__kernel_clock_gettime")

    def test_a_stub_that_is_called_or_jumped_to(self):
        self.load_run("stubs")
        self.check_whole("main", "stubs", "calls_stubs", "pthread_testcancel@plt")

    def test_a_signal_that_interrupts_a_leaf(self):
        self.check_interrupted_leaf("signal")

    def test_a_signal_handler_on_a_stack_of_its_own(self):
        self.load_run("own_stack")
        self.check_whole("[vdso]", "handler", "burn")
        self.assertGreater(cost_of(self.found, "raise_on_own_stack", "raise", "handler"), 0)

    def test_a_stack_that_is_deeper_than_its_copy(self):
        self.load_run("deep")
        self.check_whole("main", "deep", *["descend"] * 201, "burn")

    def test_each_kind_of_wait_under_the_function_that_waited(self):
        self.load_run("waits")
        self.check_whole("main", "waits", "listen", "read", "[wait read]")
        self.check_whole("answer_late", "nap", "usleep", "nanosleep", "clock_nanosleep",
                         "[wait clock_nanosleep]")
        self.assertGreater(cost_of(self.found, "_start", "main", "waits", "[wait futex]"), 0)

    def test_a_wait_in_a_leaf_has_its_true_callers_or_none(self):
        self.check_leaf_waits("sleeps")

    def test_no_function_calls_itself_unless_it_is_recursive(self):
        for name in RUNS:
            self.load_run(name)
            for stack in self.found:
                repeated = {outer for outer, inner in zip(stack, stack[1:]) if outer == inner}
                self.assertLessEqual(repeated, {"descend", "litters"}, stack)


class Timers(Stacks, GuestCase):
    sampler = "timers"


class PerfEvents(Stacks, GuestCase):
    def test_the_emulated_pmu_gives_samples_of_instructions(self):
        summary = self.summary(self.profiles / "perf_event-instructions")
        self.assertEqual((summary["counter"], summary["unit"]), ("instructions:u", "instructions"))
        stacks = self.stacks(path=self.profiles / "perf_event-instructions")
        self.assertGreater(sampled_share_of(stacks, "main", "deep", "descend", "burn"), 0.9, stacks)
        self.assertEqual(cost_of(stacks, "[kernel]"), 0, stacks)

    def test_a_static_program(self):
        self.check_interrupted_leaf("static_signal")
        self.check_leaf_waits("static")

    @unittest.skipUnless("clang" in PROGRAMS, "clang is not installed")
    def test_a_wait_under_frames_that_only_the_frame_pointer_locates(self):
        self.check_leaf_waits("clang")
