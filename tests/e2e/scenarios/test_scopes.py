"""The scenarios, with MMREC_FUNCTION() in each function."""

from record.probes.probing import WITH_MMREC, build
from recording import RecorderCase, without_sanitizers
from scenarios.suite import check_calls, check_unharmed, for_each_scenario


@without_sanitizers
@for_each_scenario
class Scopes(RecorderCase):
    def check(self, scenario):
        program = build(scenario.source, "-O2", "-DWITH_SCOPES", *WITH_MMREC)
        done = self.run_under_mmrec(program, status=scenario.status)
        check_calls(self, list(map(self.load, self.files())), scenario.tree("scopes"))
        check_unharmed(self, scenario, program, done)
