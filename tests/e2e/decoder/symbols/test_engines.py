"""A function has one name, whichever engine saw it."""

from decoder.symbols.naming import PROGRAMS, Binary, NamingCase, Questions
from record.exact.counting import TOOL
from record.probes.probing import find_obstacle


class Overloads(NamingCase):
    def compile(self, *flags):
        self.run_command("c++", "-O0", *flags, PROGRAMS / "overloaded.cpp", "-o", "app")

    def counts(self, *options):
        self.mmrec("-o", "out", *options, "--", "./app")
        return {item["label"]: item["count"] for item in self.summary("out")["items"]
                if item["label"].startswith("ns::")}

    def check_engine(self, *options):
        self.assertEqual(self.counts(*options, "-f", "ns::f"), {"ns::f": 3})
        self.assertEqual(self.counts(*options, "-f", "ns::f(int)", "-f", "ns::f(double)"),
                         {"ns::f(int)": 1, "ns::f(double)": 2})

    def test_hooks(self):
        self.compile("-finstrument-functions")
        self.check_engine()

    def test_probes(self):
        if find_obstacle():
            self.skipTest(find_obstacle())
        self.compile()
        self.check_engine()

    def test_the_exact_counter(self):
        if not TOOL.exists():
            self.skipTest("this build has no exact counter")
        self.compile()
        self.check_engine("--counter", "exact")

    def test_samples(self):
        self.compile()
        binary, data = Binary(self.folder / "app"), Questions()
        data.load(7, binary)
        for symbol in "_ZN2ns1fEi", "_ZN2ns1fEd":
            data.expect(7, binary.at(symbol), "ns::f")
        self.check(data)
