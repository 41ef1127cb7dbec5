"""The scenarios, unmodified and under the exact counter."""

from record.exact.counting import ExactCase
from record.probes.probing import build
from scenarios.suite import check_calls, check_unharmed, for_each_scenario


@for_each_scenario
class Exact(ExactCase):
    def check(self, scenario):
        program = build(scenario.source, "-O2")
        recordings = self.count(program, options=scenario.selection, status=scenario.status)
        reasons = "".join(recording.facts.get("invalid", "") for recording in recordings)
        if "exact invalid" in scenario.keys:
            self.assertIn(scenario.keys["exact invalid"], reasons)
            self.assertIn("-x", self.output.stderr)
        else:
            self.assertEqual(reasons, "")
            check_calls(self, recordings, scenario.tree("exact"))
        check_unharmed(self, scenario, program, self.output)
