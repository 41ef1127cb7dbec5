"""Real instruction counts through read(), in a guest whose emulated PMU counts exactly."""

from guest import BUILD, NOBODY, Arm64Guest, needs_guest
from harness import Case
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
        self.assertIn(constants.pop(), range(1000))
