"""Real compilers, and what they make."""

import shutil
import sys

from exact.counting import ExactCase, lengths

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

    def test_python_with_random_hashes_costs_the_same_in_every_run(self):
        script = "import time; print(hash('a'), len({str(n) for n in range(999)}), time.time())"
        runs = []
        for _ in range(2):
            self.count(sys.executable, "-IS", "-c", script)
            runs.append((self.output.stdout, self.costs()))
        self.assertEqual(*runs)
