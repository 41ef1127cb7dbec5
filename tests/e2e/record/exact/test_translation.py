"""Translated code does what the program's own does, and is counted as a debugger counts it."""

import shutil
import signal
import struct
import subprocess
from pathlib import Path

from record.exact.counting import GUESTS, ExactCase, lengths
from record.exact.random_program import INSTRUCTIONS_FOR_A_SIGNAL, make_program
from record.probes.probing import build
from scenarios.suite import Scenario

UNCHANGED = GUESTS / "unchanged"
FEATURES = set(Path("/proc/cpuinfo").read_text().split())


class RandomPrograms(ExactCase):
    def make(self, seed, rounds):
        if not shutil.which("gcc"):
            self.skipTest("gcc is not installed")
        (self.folder / "random.s").write_text(make_program(seed, rounds))
        self.run_command("gcc", "-nostdlib", "-static-pie" if seed % 2 else "-static",
                         "-o", "random", "random.s")

    def words(self, *command):
        """How many signals the program had, and its registers."""
        with open(self.folder / "words", "wb") as output:
            self.run_command(*command, stdout=output)
        signals, *registers = struct.unpack("10q", (self.folder / "words").read_bytes())
        return signals, registers

    def counted(self, *arguments):
        signals, registers = self.words(*self.counting, "./random", *arguments)
        summary = self.summary("out")
        self.assertNotIn("invalid", self.profiles()[0].facts)
        self.assertEqual(sum(item["self"] for item in summary["items"]), summary["total"])
        return signals, registers, summary["total"]

    def test_results_and_counts_agree_with_single_stepping(self):
        for seed in range(12):
            with self.subTest(seed=seed):
                self.make(seed, 6)
                self.assertEqual(self.counted(), (*self.words("./random"), self.step("./random")))

    def test_signals_at_any_instruction_change_neither(self):
        seen = 0
        for seed in range(12, 20):
            with self.subTest(seed=seed):
                self.make(seed, 20000)
                _, registers, total = self.counted()
                signals, *pestered = self.counted("timer")
                self.assertEqual(pestered, [registers, total + INSTRUCTIONS_FOR_A_SIGNAL * signals])
                self.assertEqual(registers, self.words("./random")[1])
                seen += signals
        self.assertGreater(seen, 0)


class Scenarios(ExactCase):
    def test_main_costs_what_single_stepping_finds(self):
        """In the scenarios that have one thread, which is all that the stepper follows."""
        for name in "exceptions", "longjmp", "recursion", "signals":
            with self.subTest(name):
                program = build(Scenario(name).source, "-O2", "-static")
                address, = (line.split()[0] for line in
                            self.run_command("nm", program).stdout.splitlines()
                            if line.endswith(" T main"))
                self.count(program, options=("--native-cpu",), stdout=subprocess.DEVNULL)
                self.assertEqual(self.functions()["main"][2], self.step("--from", address, program))


class Unchanged(ExactCase):
    def test_faults_have_the_programs_own_addresses_and_registers(self):
        self.assertIn("11 1 1 10 11 10\n42\n", self.agreed(UNCHANGED, "faults"))

    def test_a_stack_overflow_reaches_its_handler_on_the_alternate_stack(self):
        self.assertEqual(self.agreed(UNCHANGED, "overflow"), "11 1\n" * 2)

    def test_handlers_get_their_masks_and_calls_restart(self):
        self.assertEqual(self.agreed(UNCHANGED, "masks"), "14 0 0 0\n1\n10 1 0 1\n-1\n1\n")

    def test_a_bad_pointer_gives_efault_whatever_is_blocked(self):
        self.assertEqual(self.agreed(GUESTS / "blocking", "bad_pointers"), "Bad address\n" * 90)

    def test_a_blocked_sigsegv_sigbus_or_sigtrap_stays_pending(self):
        self.assertEqual(self.agreed(GUESTS / "blocking", "pending").replace("Bad address\n", ""),
                         "111\n000\n111\n101\n5 -6 1\n5 0 1\n11 -6 1\n11 0 1\n")

    def test_a_handler_can_send_its_fault_again(self):
        self.assertEqual(self.agreed(GUESTS / "blocking", "resent_fault"),
                         "11 2 0\nNo such file or directory\n11 2 0\n")

    def test_code_that_changes(self):
        self.assertEqual(self.agreed(UNCHANGED, "changing_code"), "44850 89700 134550 37251\n")

    def test_code_that_changes_through_proc_self_mem(self):
        printed = self.agreed(UNCHANGED, "code_through_proc")
        if printed == "1":
            self.skipTest("this kernel does not let /proc/self/mem write to code")
        self.assertEqual(printed, "123456")

    def test_code_that_changes_its_next_instruction(self):
        self.assertEqual(self.agreed(UNCHANGED, "changing_block"), "20 0\n22 42\n24 44\n26 46\n")

    def test_code_far_from_its_translation(self):
        self.assertEqual(self.agreed(UNCHANGED, "distant_code"), "605\n")

    def test_vfork_shares_memory_and_clone3_works(self):
        self.assertRegex(self.agreed(UNCHANGED, "children"), r"\A7 768\n")

    def test_long_double_rounding_modes_and_exception_flags(self):
        self.assertEqual(self.agreed(UNCHANGED, "arithmetic"),
                         "0xa.aaaaaaaaaaaaaabp-5\n0x1.5555555555556p-2 32\n")

    def test_code_that_was_built_for_avx_512_runs(self):
        if "avx512f" not in FEATURES:
            self.skipTest("this processor has no AVX-512")
        self.assertEqual(self.agreed(UNCHANGED, "wide_vectors"), "2 32\n")

    def test_its_path_vdso_stack_break_and_address_limit(self):
        self.assertEqual(self.agreed(UNCHANGED, "surroundings"),
                         f"{UNCHANGED.resolve()} {UNCHANGED} 1 1 1\n0\n1\n")

    def test_a_seccomp_filter_binds_the_program_and_not_the_counter(self):
        self.assertEqual(self.agreed(UNCHANGED, "sandbox"), "0\n0\n1 -1\n")
        self.assertFalse(self.summary("out")["incomplete"])

    def test_threads_that_spin_for_each_other(self):
        self.assertEqual(self.agreed(UNCHANGED, "spinning"), "20\n")

    def run_sequences(self, how):
        printed = self.agreed(GUESTS / "sequences", how)
        if not printed:
            self.skipTest("this system has no rseq")
        return printed, self.profiles()[0].facts.get("invalid")

    def test_restartable_sequences_stay_atomic(self):
        for how in "constant", "variable", "jit":
            with self.subTest(how):
                self.assertEqual(self.run_sequences(how), ("120000\n", None))

    def test_a_restartable_sequence_on_shared_memory_makes_the_profile_invalid(self):
        self.assertIn("not atomic against other processes", self.run_sequences("shared")[1])

    def test_flags_reach_a_call_through_a_variable(self):
        self.assertEqual(self.agreed(UNCHANGED, "near_flags"), "1\n")
        self.assertNotIn("invalid", self.profiles()[0].facts)

    def test_flags_that_are_lost_and_then_read_make_the_profile_invalid(self):
        for how in "call", "jump", "return":
            with self.subTest(how):
                recording = self.count_one(UNCHANGED, "far_flags", how)
                self.assertRegex(recording.facts["invalid"], r"read arithmetic flags at 0x\w+ ")

    def test_a_use_of_gs_is_named_and_makes_the_profile_invalid(self):
        recording = self.count_one(UNCHANGED, "segment", status=-signal.SIGILL)
        for text in (self.output.stderr, recording.facts["invalid"]):
            self.assertRegex(text, r"cannot follow \(65 48 8b 04 25 00 00 00 00 at 0x\w+\): it ")


class Processor(ExactCase):
    def test_it_has_fixed_features_and_caches(self):
        if not {"avx2", "bmi2", "aes", "rdrand"} <= FEATURES:
            self.skipTest("this processor is older than x86-64-v3")
        recording = self.count_one(UNCHANGED, "identify")
        self.assertEqual((self.output.stdout, recording.facts["cpu_features"]),
                         ("128 32768 8388608\n", "x86-64-v3+aes+pclmul+rdrand"))

    def test_an_option_shows_the_machines_own(self):
        recording = self.count_one(UNCHANGED, "identify", options=("--native-cpu",))
        self.assertEqual(self.output.stdout.split()[1:],
                         self.run_command(UNCHANGED, "identify").stdout.split()[1:])
        self.assertRegex(recording.facts["cpu_features"], "^native-")

    def test_a_program_reads_its_own_instructions(self):
        self.count(GUESTS / "asking", "reading")
        self.assertEqual(self.output.stdout.split(), ["2000", "2000", "1"])

    def test_each_thread_gets_its_own_from_rdpmc(self):
        recording = self.count_one(GUESTS / "asking", "mapping")
        self.assertEqual((self.output.stdout.split(), len(lengths(recording, "asking"))),
                         (["2000"] * 3, 3))
