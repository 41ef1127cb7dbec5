"""The machine's name and the user's tags, in the profiles of each engine."""

import json
import socket

from recording import PROGRAMS, RecorderCase, without_sanitizers

AWKWARD = 'a,b\\c="é"'


class Tags(RecorderCase):
    def described(self, path="out"):
        profiles = json.loads(self.mmprof("info", "--format", "json", path).stdout)["profiles"]
        self.assertTrue(profiles)
        return {(each.get("host"), json.dumps(each.get("tags"))) for each in profiles}

    def assert_tagged(self, tags, path="out"):
        self.assertEqual(self.described(path), {(socket.gethostname(), json.dumps(tags))})

    def test_scopes_get_the_environments_tags_and_then_the_options(self):
        self.mmrec("-o", "out", "--tag", f"odd={AWKWARD}", "--tag", "zone=2", "--",
                   PROGRAMS / "threads", "together", "1", "1", env={"MMREC_TAGS": "zone=1, app=x"})
        self.assert_tagged({"zone": "2", "app": "x", "odd": AWKWARD})
        self.assertEqual(self.load_only().facts["tags"]["odd"], AWKWARD)

    def test_a_program_is_tagged_without_mmrec(self):
        self.run_program("threads", "together", 1, 1, env={"MMREC_TAGS": "app=x"})
        self.assert_tagged({"app": "x"})

    @without_sanitizers
    def test_samples_are_tagged_and_a_copy_keeps_the_tags(self):
        self.mmrec("-o", "out", "--tag", f"odd={AWKWARD}", "--", "sleep", "0.1")
        self.assert_tagged({"odd": AWKWARD})
        self.mmprof("export", "--format", "mm", "-o", "copy.mm_profdata", "out",
                    env={"MMREC_TAGS": "reader=1"})
        self.assert_tagged({"odd": AWKWARD}, "copy.mm_profdata")

    def test_a_bad_tag_is_refused(self):
        for tag in ("zone", "=1", "a b=1", "a,b=1", "k" * 65 + "=1", "k=" + "v" * 2048):
            done = self.mmrec("--tag", tag, "--", "true", status=125)
            self.assertIn("use KEY=VALUE", done.stderr)
        done = self.mmrec("--", "true", status=125, env={"MMREC_TAGS": "zone"})
        self.assertIn('MMREC_TAGS is "zone"', done.stderr)
