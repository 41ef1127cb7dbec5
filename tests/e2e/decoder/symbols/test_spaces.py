"""An address means what its process had mapped there at that time."""

import random
import resource

from decoder.symbols.naming import BASE, PAGE, NamingCase, Questions
from harness import SANITIZE


class Spaces(NamingCase):
    def setUp(self):
        super().setUp()
        self.wide = self.library("wide.so", low=PAGE, middle=PAGE, high=PAGE)
        self.small = self.library("small.so", other=PAGE)

    def test_a_mapping_replaces_just_what_it_covers_from_then_on(self):
        data, wide = Questions(), self.wide
        data.expect(7, wide.at("middle"), "[unknown]")
        data.load(7, wide)
        data.expect(7, wide.at("middle"), "middle")
        data.load(7, self.small, wide.at("middle") - self.small.at("other", 0))
        data.expect(7, wide.at("middle"), "other")
        data.expect(7, wide.at("middle") - 1, "low")
        data.expect(7, wide.at("high"), "high")
        data.mmap(7, wide.at("high"), 16, "//anon")
        data.mmap(7, wide.at("low"), 16, "/no/such/data", is_data=True)
        data.expect(7, wide.at("high"), "[jit]")
        data.expect(7, wide.at("high") + 16, "high")
        data.expect(7, wide.at("low"), "[unknown]")
        data.expect(8, wide.at("middle"), "[unknown]")
        data.mmap(7, 2**64 - PAGE, 2 * PAGE, "//anon")
        data.expect(7, wide.at("middle"), "other")
        self.check(data)

    def test_a_child_starts_with_its_parents_mappings_and_exec_drops_them(self):
        data, address = Questions(), self.wide.at("low")
        data.load(7, self.wide)
        data.load(8, self.small, BASE // 2)
        data.exit(8)
        data.fork(7, 8)
        data.fork(7, 9)
        data.fork(7, 7, tid=70)
        data.expect(8, self.small.at("other", BASE // 2), "[unknown]")
        data.load(9, self.small, address - self.small.at("other", 0))
        data.expect(9, address, "other")
        data.expect(7, address, "low", tid=70)
        data.comm(7, "renamed")
        data.expect(7, address, "low")
        data.comm(7, "next", is_exec=True)
        data.expect(7, address, "[unknown]")
        data.expect(8, address, "low")
        self.check(data)

    def test_random_mappings_and_forks_agree_with_a_table_of_pages(self):
        names = [f"f{number}" for number in range(16)]
        binary = self.library("many.so", **dict.fromkeys(names, PAGE))
        first = binary.at("f0", 0) - binary.code[0] + binary.code[2]
        data, tables, expected, dice = Questions(), {1: {}}, {}, random.Random(6)
        for _ in range(3000):
            pid, page = dice.choice(list(tables)), dice.randrange(80)
            if len(tables) < 12 and dice.random() < 0.01:
                data.fork(pid, len(tables) + 1)
                tables[len(tables) + 1] = dict(tables[pid])
            skipped, count = dice.randrange(8), dice.randrange(9)
            data.mmap(pid, BASE + page * PAGE, count * PAGE, binary.path, first + skipped * PAGE)
            tables[pid].update(zip(range(page, page + count), names[skipped:]))
            pid, page, weight = dice.choice(list(tables)), dice.randrange(90), dice.getrandbits(30)
            data.sample(pid, [BASE + page * PAGE + dice.choice([0, PAGE - 1])], period=weight)
            name = tables[pid].get(page, "[unknown]")
            expected[name] = expected.get(name, 0) + weight
        items = self.summary(data.write(self.folder / "perf.data"))["items"]
        self.assertEqual({item["label"]: item["self"] for item in items}, expected)

    def test_thousands_of_children_share_thousands_of_mappings(self):
        data = Questions()
        for number in range(10000):
            data.load(7, self.small, BASE + number * 4 * PAGE)
        for child in range(100, 5100):
            data.fork(7, child)
            data.mmap(child, BASE // 2, PAGE, "//anon")
        data.sample(5099, [self.small.at("other")])

        def limit_memory():
            if SANITIZE == "none":
                resource.setrlimit(resource.RLIMIT_DATA, (256 << 20,) * 2)

        done = self.mmprof("summarize", data.write(self.folder / "perf.data"),
                           preexec_fn=limit_memory)
        self.assertIn("other", done.stdout)

    def test_more_binaries_than_descriptors_are_all_named(self):
        data = Questions()
        for number in range(100):
            path = self.folder / f"copy{number}.so"
            path.write_bytes(self.small.path.read_bytes())
            data.load(7, self.small, path=path)
            data.sample(7, [self.small.at("other")])
        done = self.mmprof("export", "--format", "folded", data.write(self.folder / "perf.data"),
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
        self.assertRegex(done.stdout, r"\A\S*other 100000\n\Z")
