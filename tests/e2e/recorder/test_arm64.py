"""Real instruction counts through read(), in a guest whose emulated PMU counts exactly; and what
a build without the collector says."""

from guest import BUILD, NOBODY, Arm64Guest, needs_guest
from harness import Case
from recorder import test_cross_builds
from recording import Recording


@needs_guest
class Counts(Case):
    def test_a_loop_counts_its_instructions_and_a_constant_on_every_thread(self):
        guest = Arm64Guest(self.folder)
        guest.add(BUILD / "tests/machines/counted", "counted")
        guest.run([f"{NOBODY} 2 /counted"], "-cpu", "cortex-a57", "-icount", "shift=0")
        recordings = [Recording(path.read_bytes())
                      for path in sorted((self.folder / "out").iterdir())]
        self.assertEqual([len(each.threads) for each in recordings], [8, 1])
        constants = set()
        for recording in recordings:
            self.assertEqual(recording.metadata["counter"],
                             {"name": "instructions:u", "units": [["instructions", 1]]})
            self.assertEqual((recording.facts["clock"], recording.facts.get("invalid")),
                             ("read", None))
            constants |= {event.end - event.start - int(event.text[5:])
                          for event in recording.events}
        self.assertEqual(len(constants), 1, constants)
        self.assertIn(constants.pop(), range(2000))  # about 1,000 in this unoptimised build


class WithoutTheCollector(test_cross_builds.Machine):
    machine = "aarch64"

    def test_the_build_and_mmrec_name_the_versions_that_it_needs(self):
        log = (self.build / "meson-logs/meson-log.txt").read_text()
        self.assertRegex(log, r"(?m)^    collector .*libbpf 1\.0.*Zydis 4.*: NO$")
        done = self.run_there("tools/mmrec/mmrec", "-f", "main", "true", status=125)
        self.assertRegex(done.stderr, r"without the collector.*libbpf 1\.0 or later, Zydis 4")
