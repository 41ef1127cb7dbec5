"""The preloaded object beside libmmrec, other hooks, other runtimes and other users."""

import os
import re
import shutil
import subprocess

from harness import BUILD, MMREC
from record.hooks.hooking import OBJECTS, HookCase, build, build_plain, flow
from record.probes.probing import WITH_MMREC, need, static_mmrec
from recording import as_root, outline, without_sanitizers

NOBODY = ("--reuid=65534", "--regid=65534", "--clear-groups")


@without_sanitizers
class OwnScopes(HookCase):
    def test_scopes_and_functions_nest_in_one_profile(self):
        static = static_mmrec()
        for linking in [WITH_MMREC, static, (*static, "-rdynamic", "-no-pie")]:
            with self.subTest(linking):
                recording = self.hook(build("scoped.c", "-O2", *linking))
                self.assertEqual(outline(recording),
                                 "main(parse(parsing(leaf line|7(leaf))) jump? "
                                 "after|jump(leaf) parse(leaf leaf))")
                self.assertEqual((recording.total("leaves"), recording.total("depth")), (6, 3))
                self.assertIn("token", recording.labels())
                self.assertEqual(list(recording.thread_names.values()), ["first"])

    def test_the_handle_api_gets_a_profile_of_its_own(self):
        hooked, own = sorted(self.hook_all(build("scoped.c", "-O2", *WITH_MMREC), "by hand"),
                             key=lambda recording: -len(recording.events))
        self.assertEqual(own.labels(), ["by hand"])
        self.assertIn("main(parse(parsing(", outline(hooked))

    def test_trees_are_printed_once_and_no_probes_keeps_to_scopes(self):
        program = build("scoped.c", "-O2", *WITH_MMREC)
        self.hook(program, env={"MMREC_TREE": "after"}, remark=r"\A[^\n]*after[^\n]*\n+\Z")
        self.assertEqual(outline(self.hook("--no-probes", program)), "parsing(line|7) after|jump")


class OtherHooks(HookCase):
    def setUp(self):
        super().setUp()
        self.tracer = build_plain("tracer.c", "-shared", "-fPIC")

    def test_a_programs_own_hooks_stay_in_use(self):
        linked = build("flow.c", "-Wl,--no-as-needed", self.tracer)
        done = self.mmrec(linked, "leaf")
        self.assertEqual(done.stdout, "2 2\n")
        self.assertIn("has hooks of its own", done.stderr)
        self.assertEqual(self.hook_all("--hooks", "env", linked, "leaf"), [])
        self.assertEqual(self.output.stdout, "2 2\n")

    @without_sanitizers
    def test_a_users_own_preload(self):
        done = self.mmrec(flow(), "leaf", env={"LD_PRELOAD": str(self.tracer)})
        self.assertEqual(done.stdout, "2 2\n")
        recording = self.hook(flow(), "shell", "grep -q libm.so /proc/self/maps",
                              env={"LD_PRELOAD": "libm.so.6"})
        self.assertEqual(outline(recording), "main?")


class Bystanders(HookCase):
    def compile(self, compiler, *flags):
        source = "int main(void) { return 0; }"
        if subprocess.run([need(compiler), "-x", "c", "-", "-o", self.folder / "bystander", *flags],
                          input=source, text=True, capture_output=True).returncode:
            self.skipTest(f"{compiler} {' '.join(flags)} does not work here")

    def check_unharmed(self, *prefix):
        self.assertEqual(self.hook_all("--hooks", "env", *prefix, "./bystander"), [])
        self.assertRegex(self.output.stderr, r"\Ammrec: nothing was recorded[^\n]*\n\Z")

    def test_the_object_exports_no_more_than_it_must(self):
        listing = self.run_command("nm", "-D", "--defined-only", OBJECTS / "mmrec-hooks.so").stdout
        self.assertCountEqual(re.findall(r"\S+$", listing, re.M),
                              ["__asan_default_options", "__cyg_profile_func_enter",
                               "__cyg_profile_func_exit", "dlclose", "mmrec_offer_host_1",
                               "mmrec_host_snapshot_1", "_Fork", "prctl", "syscall"])

    def test_a_32_bit_process(self):
        self.compile("gcc", "-m32")
        self.check_unharmed()
        self.compile("gcc", "-m32", "-finstrument-functions")
        self.assertIn("another kind of machine", self.mmrec("./bystander").stderr)

    def test_a_musl_process(self):
        self.compile("musl-gcc")
        self.check_unharmed()

    def test_a_process_with_address_sanitizer(self):
        self.compile("gcc", "-fsanitize=address")
        self.check_unharmed("ASAN_OPTIONS=detect_leaks=0")
        self.compile("gcc", "-fsanitize=address", "-finstrument-functions")
        self.assertIn("main", self.hook("./bystander").labels())

    @as_root
    def test_a_set_user_id_process(self):
        self.compile("gcc", "-finstrument-functions")
        os.chown(self.folder / "bystander", 65534, 65534)
        os.chmod(self.folder / "bystander", 0o4755)
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("the scratch folder is mounted nosuid")
        self.check_unharmed()
        self.assertIn("is set-user-ID", self.mmrec("--hooks", "./bystander", status=125).stderr)


class Installed(HookCase):
    def copy_build(self, name):
        """The least of a build tree, under another name."""
        (self.folder / name / "tools/mmrec").mkdir(parents=True)
        shutil.copytree(OBJECTS, self.folder / name / "recorder/preload", symlinks=True,
                        ignore=shutil.ignore_patterns("*.p"))
        return shutil.copy(MMREC, self.folder / name / "tools/mmrec")

    @as_root
    def test_an_unprivileged_user(self):
        self.folder.chmod(0o777)
        mmrec = (need("setpriv"), *NOBODY, self.copy_build("build"))
        self.assertEqual(outline(self.hook("-x", "main", flow(), "leaf", mmrec=mmrec)), "leaf")
        self.assertEqual(self.files()[0].stat().st_uid, 65534)

    def test_a_path_that_ld_preload_cannot_spell(self):
        mmrec = [self.copy_build("my $HOME: build")]
        for _ in range(2):
            recording = self.hook(flow(), "leaf", mmrec=mmrec,
                                  env={"XDG_CACHE_HOME": str(self.folder / "cache")})
            self.assertEqual(outline(recording), "main(leaf)")
        done = self.run_command(*mmrec, "--hooks", "true", status=125,
                                env={"XDG_CACHE_HOME": str(self.folder / "my cache")})
        self.assertIn("set XDG_CACHE_HOME", done.stderr)

    @without_sanitizers
    def test_an_installed_prefix_that_was_moved(self):
        self.run_command("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir",
                         self.folder / "root")
        mmrec = [next(self.folder.rglob("bin/mmrec"))]
        self.assertEqual(outline(self.hook(flow(), "leaf", mmrec=mmrec)), "main(leaf)")
