"""The scenarios, unmodified and under uprobes."""

from record.probes.probing import BUILDS, ProbeCase, build
from scenarios.suite import check_calls, check_unharmed, for_each_scenario


@for_each_scenario
class Probes(ProbeCase):
    def check(self, scenario):
        for compiler, flags in [*BUILDS, ("gcc", ("-O2", "-static"))]:
            with self.subTest(compiler=compiler, flags=flags):
                program = build(scenario.source, *flags, compiler=compiler)
                recordings = self.probe(*scenario.selection, "--", program, status=scenario.status)
                check_calls(self, recordings, scenario.tree("probes", compiler))
                check_unharmed(self, scenario, program, self.done)
