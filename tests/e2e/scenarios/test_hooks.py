"""The scenarios, built with -finstrument-functions."""

from record.hooks.hooking import TOOLCHAINS, HookCase, build
from scenarios.suite import check_calls, check_unharmed, for_each_scenario


@for_each_scenario
class Hooks(HookCase):
    def check(self, scenario):
        for compiler, level in TOOLCHAINS:
            with self.subTest(compiler=compiler, level=level):
                program = build(scenario.source, level, compiler=compiler)
                recordings = self.hook_all(*scenario.selection, program, status=scenario.status)
                check_calls(self, recordings, scenario.tree("hooks", compiler))
                check_unharmed(self, scenario, program, self.output)
                self.assertEqual(self.remarks, "")
