"""What timers cannot reach gets a message with the remedy, and marks the samples incomplete."""

import os
import shutil
import subprocess

from harness import MMREC
from record.probes.probing import need
from record.sampler.sampling import MILLISECOND, REFUSE, cost_of
from record.timers.timing import TimerCase, build, mmrec_without_filter
from recording import as_root

REMEDY = ".*perf_event_paranoid=2"
NO_SAMPLES = 125


def static():
    return build("tasks.c", "-static", "-Wl,--no-warnings", name="static")


class Gaps(TimerCase):
    def test_a_static_command(self):
        self.sample_until_remark(static(), "work", 20, status=NO_SAMPLES)
        self.assertEqual(self.output.stdout, "worked\n")
        self.check_gap("static is linked statically" + REMEDY)
        self.check_sampled("[not sampled]")

    def test_a_static_command_that_ends_at_once(self):
        self.sample(static(), "work", 0, status=NO_SAMPLES)
        self.check_gap("static (is linked statically|was not reached)" + REMEDY)

    def test_a_static_child_leaves_its_parent_complete(self):
        for way in ["spawns", "execs"]:
            with self.subTest(way):
                self.sample_held(build("tasks.c"), way, static(), "work", 300)
                self.check_gap("static is linked statically")
                self.assertEqual({(facts["program"], "incomplete" in facts)
                                  for facts in self.facts()}, {("tasks", False), ("static", True)})
                self.assertGreater(cost_of(self.stacks(), "[not sampled]"), 150 * MILLISECOND)

    def test_static_children_that_are_too_short_to_see(self):
        self.sample("bash", "-c", "for i in {1..300}; do $0 work 1; done", static())
        self.check_gap("static")

    def test_a_cleared_environment_for_the_same_program(self):
        self.sample_until_remark(build("tasks.c"), "execs", "env", "-i", build("tasks.c"),
                                 "work", 20)
        self.check_gap("tasks was started without mmrec's LD_PRELOAD")

    def test_a_program_linked_with_musl(self):
        self.sample(build("tasks.c", compiler="musl-gcc"), "work", 600, status=NO_SAMPLES)
        self.check_gap("tasks was not reached by timers" + REMEDY)

    @as_root
    def test_a_set_user_id_program(self):
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("the scratch folder ignores set-user-ID bits")
        program = shutil.copy(build("tasks.c"), self.folder / "privileged")
        os.chown(program, 65534, 65534)
        os.chmod(program, 0o4755)
        self.sample_until_remark(program, "work", 20, mmrec=mmrec_without_filter(),
                                 status=NO_SAMPLES)
        self.assertNotIn("ld.so", self.output.stderr)
        self.check_gap("privileged is set-user-ID")

    def test_a_child_from_a_bare_clone(self):
        self.sample(build("tasks.c"), "clones")
        self.check_gap("tasks was not reached by timers" + REMEDY)

    def test_the_signal_blocked_by_the_system_call(self):
        self.sample(build("habits.c"), "blocks_in_kernel")
        self.check_gap("habits got too few samples" + REMEDY)

    def test_no_room_for_a_timer(self):
        self.sample("bash", "-c", "$0 work 100; ulimit -i 0; exec $0 work 50", build("tasks.c"))
        self.check_gap("tasks has a thread that got no timer; raise `ulimit -i`")

    def test_a_running_process_is_an_error(self):
        with subprocess.Popen([need("cat")], stdin=subprocess.PIPE) as process:
            done = self.run_command(*REFUSE, MMREC, "-p", str(process.pid), "--duration", "1s",
                                    status=125)
        self.assertRegex(done.stderr, "timers cannot enter a running process" + REMEDY)
