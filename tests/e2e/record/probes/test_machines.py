"""Users without privileges, sudo, and kernels that can do less."""

import os
import pwd
import re

from harness import MMREC
from record.probes.probing import WITH_MMREC, ProbeCase, build, need
from recording import as_root, outline, without_sanitizers


@as_root
@without_sanitizers
class Privileges(ProbeCase):
    def with_capabilities(self, names, *arguments, **options):
        kept = ",".join(["-all", *("+" + name for name in names)])
        return self.run_command(need("setpriv"), "--bounding-set", kept, "--inh-caps", "-all",
                                MMREC, "-o", "out", *arguments, **options)

    def test_one_message_names_what_is_missing_and_the_ways_out(self):
        for names, missing in (([], "CAP_BPF and CAP_PERFMON"), (["bpf"], "CAP_PERFMON")):
            done = self.with_capabilities(names, "-f", "main", "sh", "-c", "echo ran; exit 3",
                                          status=3)
            self.assertEqual(done.stdout, "ran\n")
            self.assertRegex(done.stderr,
                             rf"\Ammrec: [^\n]*lacks {missing};.*sudo.*--counter exact.*\n\Z")

    def test_own_scopes_are_still_recorded(self):
        program = build("scoped.c", "-O2", *WITH_MMREC)
        for options in (["-f", "p_*"], []):
            done = self.with_capabilities([], *options, program, "1")
            self.assertEqual("CAP_BPF" in done.stderr, bool(options))
            self.assertEqual(outline(self.load_only()), "round(middle(innermost|argument))")

    def test_cap_bpf_and_cap_perfmon_are_enough(self):
        self.with_capabilities(["bpf", "perfmon"], "-f", "p_work", build("family.c", "-O2"), "work",
                               "3")
        self.assertEqual(self.counts(self.load_only()), {"p_work": 3})

    def test_a_process_that_hides_its_libraries_from_them_is_incomplete(self):
        done = self.with_capabilities(["bpf", "perfmon"], "-f", "p_plugin",
                                      build("family.c", "-O2"), "dlopen-secret",
                                      build("plugin.c", "-shared", "-fpic"), status=125)
        self.assertIn("Permission denied; run mmrec with sudo", done.stderr)
        self.assertIn("could not be attached", self.load_only().facts["incomplete"])

    def test_under_sudo_the_command_and_the_files_are_the_user_s(self):
        user = pwd.getpwnam("nobody")
        os.chown(self.folder, user.pw_uid, user.pw_gid)
        profile = self.probe_one(
            "-f", "p_work", "--save-functions", "set", "sh", "-c",
            'cat /proc/self/status; echo "$USER"; "$0" work 3', build("family.c", "-O2"),
            env={"SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid)})
        self.assertEqual(self.counts(profile), {"p_work": 3})
        for line in (rf"Uid:(\t{user.pw_uid}){{4}}", rf"Gid:(\t{user.pw_gid}){{4}}", r"CapPrm:\t0+",
                     "nobody"):
            self.assertRegex(self.done.stdout, f"(?m)^{line}$")
        self.assertEqual({path.stat().st_uid for path in self.folder.rglob("*")}, {user.pw_uid})


@without_sanitizers
class Kernels(ProbeCase):
    def environment(self, **others):
        return {"LD_PRELOAD": str(build("old_kernel.c", "-shared", "-fpic")), **others}

    @as_root
    def test_perf_links_follow_threads_and_children(self):
        for scenario, options, calls in (("threads", [], 400), ("children", ["--uretprobes"], 10)):
            profiles = self.probe(*options, "-f", "p_work", build("family.c", "-O2"), scenario,
                                  env=self.environment())
            self.assertEqual(self.counts(*profiles), {"p_work": calls})
            self.assertFalse(any(event.unfinished for each in profiles for event in each.events))

    @as_root
    def test_perf_links_serve_a_limited_number_and_name_the_rest(self):
        (self.folder / "many.c").write_text(
            "".join(f"void p_{i}(void) {{}}\n" for i in range(40))
            + "int main(void) {" + "".join(f"p_{i}();" for i in range(40)) + "}")
        self.run_command("gcc", "many.c", "-o", "many")
        profile = self.probe_one("-f", "p_*", "./many", env=self.environment())
        skipped = profile.facts["skipped"].split("; ")
        self.assertEqual((len(profile.events), len({*skipped, *profile.labels()})), (32, 40))
        self.assertIn("without uprobe_multi", self.done.stderr)

    def test_a_verifier_s_refusal_has_its_reason_and_is_no_cause_to_skip(self):
        preload = {"LD_PRELOAD": str(build("unsafe_program.c", "-shared", "-fpic"))}
        done = self.mmrec("-o", "out", "-f", "main", "true", env=preload, status=125)
        self.assertIn("verifier did not pass the collector: R9 !read_ok;", done.stderr)
        self.assertNotRegex(done.stderr, "sudo|lacks CAP_|refuses BPF")

    def test_a_function_that_the_kernel_refuses_is_found_among_the_others(self):
        program = build("flow.c", "-O0", "-fpie", "-pie")
        address = re.search(r"(\w+) T p_indirect", self.run_command(need("nm"), program).stdout)[1]
        profile = self.probe_one("-f", "p_*", program, "tails",
                                 env=self.environment(REFUSED_OFFSET=address))
        self.assertEqual(outline(profile).replace("p_", ""),
                         "direct(leaf) leaf through(leaf) maybe(leaf) maybe")
        self.assertIn("skipped p_indirect: the kernel refuses", self.done.stderr)
