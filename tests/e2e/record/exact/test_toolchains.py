"""Real compilers, and what they make."""

import shutil
import sys

from record.exact.counting import ExactCase, lengths

C_PROGRAM = """
__attribute__((noinline)) int twice(int x) { return 2 * x; }
int main(int count, char **words) { (void)words; return twice(count) - 2; }
"""

RUST_PROGRAM = """
#[inline(never)]
fn fill() -> usize {
    let map: std::collections::HashMap<_, _> = (0..2000).map(|n| (n.to_string(), n)).collect();
    map.len()
}

fn main() {
    let other = std::thread::spawn(fill).join().unwrap();
    println!("{}", fill() + other);
}
"""

RUST_SECRETS = """
use std::hash::{BuildHasher, Hasher};
extern "C" { fn getrandom(buffer: *mut u128, size: usize, flags: u32) -> isize; }

fn secret(flags: u32) -> u128 {
    let mut secret = 0;
    assert_eq!(unsafe { getrandom(&mut secret, 16, flags) }, 16);
    secret
}

fn show() {
    let hash = std::collections::hash_map::RandomState::new().build_hasher().finish();
    println!("{} {} {}", hash, secret(4), secret(0));
}

fn main() {
    show();
    std::thread::spawn(show).join().unwrap();
}
"""

GO_PROGRAM = """
package main

import ("fmt"; "runtime")

//go:noinline
func descend(n int) int {
    var padding [64]int
    padding[n%64] = n
    if n == 0 { return 1 }
    return descend(n-1) + padding[3]
}

func main() {
    results := make(chan int)
    for i := 0; i < 20; i++ {
        go func() {
            sum := descend(999)
            for j := 0; j < 5000000; j++ { sum += j % 7 }
            runtime.GC()
            results <- sum
        }()
    }
    for i := 0; i < 20; i++ { fmt.Println(<-results) }
}
"""


class Toolchains(ExactCase):
    def need(self, compiler):
        if not shutil.which(compiler) or self.run_command(compiler, "--version",
                                                          status=None).returncode:
            self.skipTest(f"{compiler} is not installed")
        (self.folder / "small.c").write_text(C_PROGRAM)

    def test_a_clang_binary_with_debug_information(self):
        self.need("clang")
        self.run_command("clang", "-g", "-O1", "-o", "small", "small.c")
        self.assertEqual(self.count_one("./small", options=("-f", "twice")).labels(), ["twice"])
        self.assertEqual(len(self.output.stderr.splitlines()), 1)

    def test_gcc_with_its_children_makes_the_same_object(self):
        self.need("gcc")
        self.run_command("gcc", "-c", "-o", "native.o", "small.c")
        self.count("gcc", "-c", "small.c")
        self.assertLessEqual({"gcc", "cc1", "as"}, set(self.costs()))
        self.assertFalse(self.summary("out")["incomplete"])
        self.assertEqual((self.folder / "small.o").read_bytes(),
                         (self.folder / "native.o").read_bytes())

    def test_a_rust_hash_map_costs_the_same_in_every_run(self):
        self.need("rustc")
        (self.folder / "maps.rs").write_text(RUST_PROGRAM)
        self.run_command("rustc", "-O", "-g", "maps.rs")
        first, second = (lengths(self.count_one("./maps", options=("-f", "maps::fill"), env=env),
                                 "maps::fill") for env in ({}, {"PADDING": "x" * 777}))
        self.assertEqual((len(first), first, self.output.stdout), (2, second, "4000\n"))

    def test_a_go_function_whose_stack_moves_makes_the_profile_invalid(self):
        if not shutil.which("go"):
            self.skipTest("go is not installed")
        (self.folder / "deep.go").write_text(GO_PROGRAM)
        self.run_command("go", "build", "deep.go", env={"GOCACHE": str(self.folder / "cache")})
        recording = self.count_one("./deep", options=("-f", "main.descend"))
        self.assertIn("switched stacks", recording.facts["invalid"])

    def test_goroutines_are_preempted_and_their_calls_counted(self):
        if not shutil.which("go"):
            self.skipTest("go is not installed")
        (self.folder / "deep.go").write_text(GO_PROGRAM)
        self.run_command("go", "build", "-ldflags=-s", "deep.go",
                         env={"GOCACHE": str(self.folder / "cache")})
        self.agreed("./deep")
        self.assertEqual(self.functions()["main.descend"][0], 20 * 1000)

    def test_rustc_gets_instruction_counts_for_its_own_profile(self):
        self.need("rustc")
        (self.folder / "maps.rs").write_text(RUST_PROGRAM)
        self.count("rustc", "--emit=metadata", "-Zself-profile=own",
                   "-Zself-profile-counter=instructions:u", "maps.rs", env={"RUSTC_BOOTSTRAP": "1"},
                   options=("--no-stacks",))
        summary = self.summary("own")
        self.assertEqual(summary["counter"], "instructions:u")
        costs = {item["label"]: item["self"] for item in summary["items"]}
        self.assertGreater(costs["typeck"], 10000)

    def twice(self, *command, **settings):
        """What two runs print, and whether they cost the same."""
        printed, costs = [], []
        for _ in range(2):
            self.count(*command, **settings)
            printed.append(self.output.stdout.split())
            costs.append(self.costs())
        return *printed, costs[0] == costs[1]

    def test_rust_gets_fixed_hash_keys_and_real_secrets_however_it_is_built(self):
        self.need("rustc")
        (self.folder / "keys.rs").write_text(RUST_SECRETS)
        for flags in "-Copt-level=0", "-O -Clto -Cpanic=abort -Clink-arg=-s":
            with self.subTest(flags):
                self.run_command("rustc", *flags.split(), "keys.rs")
                first, second, _ = self.twice("./keys")
                self.assertEqual([a == b for a, b in zip(first, second)], [True, False, False] * 2)
        first, second, _ = self.twice("./keys", options=("--unpin", "random"))
        self.assertNotEqual(first[0], second[0])

    def test_python_with_random_hashes_costs_the_same_in_every_run(self):
        script = "import time; time.monotonic(); print(hash('a'), *{str(n) for n in range(999)})"
        first, second, costs_agree = self.twice(sys.executable, "-IS", "-c", script)
        self.assertEqual((first, costs_agree), (second, True))

    def test_python_gets_real_secrets(self):
        script = "import os; print(os.urandom(24).hex(), os.getrandom(24, os.GRND_NONBLOCK).hex())"
        first, second, _ = self.twice(sys.executable, "-IS", "-c", script)
        self.assertEqual(len({*first, *second}), 4)

    def test_python_keeps_the_seed_that_the_user_chose(self):
        command, env = (sys.executable, "-S", "-c", "print(hash('a'))"), {"PYTHONHASHSEED": "7"}
        self.count(*command, env=env)
        self.assertEqual(self.output.stdout, self.run_command(*command, env=env).stdout)
        first, second, _ = self.twice(*command, env={"PYTHONHASHSEED": "random"})
        self.assertNotEqual(first, second)

    def test_perl_gets_a_fixed_hash_seed_unless_the_user_chose_one(self):
        self.need("perl")
        command = "perl", "-e", 'my %h = map { $_ => 1 } 1..999; print join(" ", keys %h)'
        first, second, costs_agree = self.twice(*command)
        self.assertEqual((first, costs_agree), (second, True))
        self.count("perl", "-e", "print $ENV{PERL_HASH_SEED}", env={"PERL_HASH_SEED": "7"})
        self.assertEqual(self.output.stdout, "7")
