"""The gate's promises, on a real program under the exact counter."""

import json
import os
import shutil

from analyzers.gate.builds import BuildCase
from harness import BUILD, MMPROF, MMREC, SOURCE

WORKLOAD = BUILD / "tests/e2e/analyzers/gate/workload"
SCOPE = 200_000
NOBODY = 65534


class Counted(BuildCase):
    def count(self, scope=0, extra=0):
        self.mmrec("--counter", "exact", "-o", "run", "--", WORKLOAD, str(scope), str(extra))
        return "run"

    def test_a_thousandth_more_in_one_of_fifty_scopes_fails_and_ranks_first(self):
        self.update(self.count())
        for extra in SCOPE // 1000, 50 * SCOPE // 1000:
            first, second = self.verdict(self.count(37, extra), status=3)["items"][:2]
            self.assertEqual((first["label"], first["change"], first["path"]),
                             ("step_37", extra, "workload > all > step_37"))
            self.assertEqual(second["change"], 0)

    def test_twenty_unchanged_runs_pass_at_threshold_zero(self):
        self.update(self.count(), "--threshold", "0", "--floor", "0")
        for _ in range(20):
            self.assertEqual({row["change"] for row in self.verdict(self.count())["items"]}, {0})

    def test_with_a_limit_of_two_percent_1_9_passes_and_2_1_fails(self):
        self.update(self.count(), "--threshold", "2%")
        self.check(self.count(5, SCOPE * 19 // 1000))
        self.check(self.count(5, SCOPE * 21 // 1000), status=3)

    def test_it_needs_no_privilege(self):
        user = {}
        if os.geteuid() == 0:
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            shutil.chown(self.folder, NOBODY, NOBODY)
            if self.run_command("test", "-x", MMREC, status=None, **user).returncode:
                self.skipTest("the build folder is closed to other users")
        for extra, options, status in (0, ["--update"], 0), (0, [], 0), (200, [], 3):
            done = self.run_command(MMPROF, "check", "--baseline", "base.json", *options, "--",
                                    WORKLOAD, "1", str(extra), status=status, **user)
        self.assertRegex(done.stdout, r"(?s)\AREGRESSION: spin at .*regressed +step_01")

    def test_the_projects_own_gate_fails_a_regression_and_skips_another_compiler(self):
        (self.folder / ".ci").mkdir()
        (self.folder / "tests").symlink_to(SOURCE / "tests")
        gate = shutil.copy(SOURCE / ".ci/gate", self.folder / ".ci")
        self.run_command(gate, BUILD, "--update")
        path = self.folder / ".ci/baseline.json"
        baseline = json.loads(path.read_text())
        program = baseline["programs"]["mmprof"]
        program["total"] = program["total"] * 97 // 100
        path.write_text(json.dumps(baseline))
        self.assertRegex(self.run_command(gate, BUILD, status=3).stdout, r"\AREGRESSION")
        path.write_text(json.dumps({**baseline, "environment": "compiler 1.0"}))
        self.assertRegex(self.run_command(gate, BUILD).stdout, r"\ASKIP: .*compiler 1\.0")
