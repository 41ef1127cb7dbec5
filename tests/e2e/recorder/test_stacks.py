"""A macro or a hook needs little of the program's stack, whichever path it takes."""

import json
import platform
import unittest
from collections import Counter

from harness import BUILD, SOURCE
from record.hooks.hooking import TOOLCHAINS, HookCase
from record.probes.probing import WITH_MMREC, build, static_mmrec
from recording import RecorderCase, without_sanitizers

PROGRAM = str(SOURCE / "tests/e2e/programs/stacks.c")
PATHS = ["first_event", "new_labels", "extents", "long_labels", "jumps", "thread", "forked_child"]
HOOKED = ("-finstrument-functions", "-finstrument-functions-exclude-file-list=scenario.h")
# The manual's figure, and what the program's own frames take.
ROOM = (1024 if platform.machine() == "x86_64" else 1280) + 128
OPTIONS = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
IS_OPTIMIZED = any(option["name"] == "optimization" and option["value"] in ("2", "3")
                   for option in OPTIONS)

switches_stacks = unittest.skipUnless(platform.machine() in ("x86_64", "aarch64") and IS_OPTIMIZED,
                                      "the figure is for -O2 on x86-64 and aarch64")


class Checks:
    def check_depths(self, output):
        depths = {name: int(size) for name, size in map(str.split, output.stdout.splitlines())}
        self.assertEqual(list(depths), PATHS)
        self.assertLessEqual(max(depths.values()), ROOM, depths)


@without_sanitizers
@switches_stacks
class Macros(Checks, RecorderCase):
    def test_every_path_with_either_library_bound_lazily(self):
        for compiler, level in TOOLCHAINS:
            for linking in WITH_MMREC, static_mmrec():
                with self.subTest(compiler=compiler, level=level, linking=linking):
                    program = build(PROGRAM, level, *linking, "-Wl,-z,lazy", compiler=compiler)
                    self.check_depths(self.mmrec("-o", "out", "--no-probes", program, "depths"))
                    self.assertEqual(len(self.files()), 2)

    def test_every_path_without_mmrec(self):
        program = build(PROGRAM, "-O2", *WITH_MMREC)
        for env in ({}, {"MMREC_FLUSHER": "none"}, {"MMREC_MAX_SIZE": "32K"},
                    {"MMREC_KEEP_LAST": "64K", "MMREC_TRIGGER": "*>1ns"}):
            output = self.run_command(program, "depths", env={"MMREC_OUTPUT": "out", **env})
            self.check_depths(output)

    def check_handler(self, *arguments):
        self.run_command(build(PROGRAM, "-O2", *WITH_MMREC), "in_handler", *arguments,
                         env={"MMREC_OUTPUT": "out"})
        self.assertEqual(len(self.load_only().events), 40005)

    def test_a_small_alternate_stack(self):
        self.check_handler(str(ROOM))

    def test_libcs_own_signals_do_not_overwrite_the_alternate_stack(self):
        self.check_handler("65536", "beside setuid")


@without_sanitizers
@switches_stacks
class Hooks(Checks, HookCase):
    def program(self, *flags):
        return build(PROGRAM, "-O1", "-fno-inline", *HOOKED, *flags, "-Wl,-z,now")

    def test_every_path(self):
        alone = ("-DMMREC_DISABLE", f"-I{SOURCE}/recorder")
        for flags in alone, (*alone, "-Wl,--build-id=none"), WITH_MMREC:
            for options in [], ["-x", "second"], ["--max-size", "32K"], ["--keep-last", "64K"]:
                with self.subTest(flags=flags, options=options):
                    recordings = self.hook_all(*options, self.program(*flags), "depths")
                    self.check_depths(self.output)
                    self.assertEqual(len(recordings), 2)

    def test_a_small_alternate_stack(self):
        program = self.program("-DMMREC_DISABLE", f"-I{SOURCE}/recorder")
        self.assertEqual(Counter(self.hook(program, "in_handler", ROOM).labels()),
                         {"first": 1, "second": 1, "extents": 1, "step": 40000})
