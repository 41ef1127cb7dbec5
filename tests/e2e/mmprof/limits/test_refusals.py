"""Input past a limit of mmprof-inputs(7) is refused quickly and in little memory, and input just
within it is read."""

import json
import os
import subprocess
import unittest
import zlib
from string import ascii_lowercase as LOWER, ascii_uppercase as UPPER, digits as DIGITS

from harness import SANITIZE
from mmprof.limits.commands import COMMANDS, GIB, THOROUGH, capped
from profiles import Profile, ReaderCase, figures, page, small_profile

MIB = 1 << 20
# A sanitizer needs address space and time of its own.
HEMMED_IN = capped(AS=GIB, CPU=10) if SANITIZE == "none" else {}
large = unittest.skipIf(SANITIZE != "none", "too large for a sanitizer")


def doubled(profile, text, times):
    string = profile.string(text)
    for _ in range(times):
        string = profile.string(string, string)
    return string


def chained(profile, depth):
    string = profile.string("end")
    for _ in range(depth):
        string = profile.string("", string)
    return string


def doubling_symbols(times):
    """Of D, Rust and C++. Each of `times` types holds the one before it twice."""
    def digits(number, alphabet, last=None):
        rest = digits(number // len(alphabet), alphabet) if number >= len(alphabet) else ""
        return rest + (last or alphabet)[number % len(alphabet)]

    d, rust, cxx = "_D1aFHii", "INvC1a1fTuuE", "_Z1f1aIiiE"
    d_type, rust_type = len("_D1aF"), len("INvC1a1f")
    for number in range(times):
        earlier, d_type, d = d_type, len(d), d + "H"
        for _ in range(2):
            d += "Q" + digits(len(d) - earlier, UPPER, LOWER)
        earlier, rust_type = rust_type, len(rust)
        rust += "T" + f"B{digits(earlier - 1, DIGITS + LOWER + UPPER)}_" * 2 + "E"
        cxx += "S_I" + f"S{digits(number, DIGITS + UPPER)}_" * 2 + "E"
    return [d + "Zv", f"_R{rust}E", cxx]


class Refusals(ReaderCase):
    def assert_too_much(self, profile, saying, command="summarize in", **options):
        self.save(profile, "in")
        self.assert_refused(*command.split(), saying=saying, **HEMMED_IN, **options)

    def assert_read(self, profile):
        done = self.mmprof("info", self.save(profile), **HEMMED_IN)
        self.assertEqual(done.stderr, "")

    @large
    def test_a_string_of_64_mib(self):
        profile = Profile()
        longest = doubled(profile, "x" * 4096, 14)
        self.assert_read(profile.interval(longest, 0, 1))
        self.assert_too_much(profile.interval(profile.string(longest, "x"), 1, 2), "longer than 64")

    def test_a_million_references_and_a_hundred_thousand_deep(self):
        profile = Profile()
        wide = profile.string(*[profile.string(*[profile.id_of("")] * 999)] * 1000)
        self.assert_read(profile.interval(wide, 0, 1))
        self.assert_too_much(profile.interval(profile.string("a", wide), 1, 2), "1,000,000 refer")
        profile = Profile()
        deep = chained(profile, 100_000)
        self.assert_read(profile.interval(deep, 0, 1))
        self.assert_too_much(profile.interval(profile.string("a", deep), 1, 2), "100,000 deep")

    @large
    def test_many_names_that_are_each_within_the_limit(self):
        for use in (lambda name: profile.interval(name, 0, 1),
                    lambda name: profile.interval("a", 0, 1, kind=name),
                    lambda name: profile.name_thread(name, name)):
            profile = Profile()
            long = doubled(profile, "x" * 4096, 10)
            for number in range(2000):
                use(profile.string(str(number), long))
            self.assert_too_much(profile, "names expand past the limit")

    @large
    def test_a_costly_string_for_every_event(self):
        for text, times, prefix in ("", 18, "a"), ("", 18, "a\x1e"), ("x" * 4096, 8, "a"):
            profile = Profile()
            costly = doubled(profile, text, times)
            for number in range(50_000):
                profile.interval(profile.string(prefix, costly), number, number + 1)
            self.assert_too_much(profile, "keep naming huge strings", "summarize --by argument in")

    def test_long_shared_names_and_arguments_are_far_within_the_limits(self):
        profile = Profile()
        prefix, argument = profile.id_of("p" * 2000), profile.id_of("a" * 100_000)
        for number in range(6000):
            profile.interval(profile.call(profile.string(prefix, str(number)), argument), 0, 0)
        self.assertEqual(list(figures(self.summary("--by", "argument", self.save(profile)),
                                      "count").values()), [6000])

    @large
    def test_a_gzip_bomb_in_a_file_or_a_pipe(self):
        packer = zlib.compressobj(wbits=31)
        head = packer.compress(small_profile().encode() + page(1, b"")[:1] + b"\xff" * 4)
        head += packer.flush(zlib.Z_FULL_FLUSH)
        bomb = head + (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)) * 10_000
        self.assert_too_much(bomb, "in expands past the limit of 256 MiB")
        self.assert_refused("summarize", "-", input=bomb.decode("latin-1"), encoding="latin-1",
                            saying="standard input expands past", **capped(FSIZE=300 * MIB))

    def labels_of(self, symbols):
        log = "".join(f"{'-' * 18}\n{symbol}\t1\t2\t2\n" for symbol in symbols)
        done = self.mmprof("summarize", "-f", "json", self.save(log.encode()), **HEMMED_IN)
        return set(figures(json.loads(done.stdout), "count"))

    def test_a_symbol_whose_name_would_be_huge_stays_mangled(self):
        symbols = [*doubling_symbols(60), "_D1aF" + "A" * 10**6 + "iZv", "_Z1f" + "P" * 10**6 + "i",
                   "_RINvC1a1f" + "R" * 10**6 + "uE"]
        self.assertEqual(self.labels_of(symbols), set(symbols))
        self.assertEqual(sorted(max(label.count("int"), label.count("()"))
                                for label in self.labels_of(doubling_symbols(10))), [2**12 - 2] * 3)

    def test_json_nested_too_deeply(self):
        self.save(small_profile(), "run")
        self.assert_too_much(b'{"a":' + b"[" * 10**6, "nesting too deep", "check -b in run")

    @large
    def test_a_huge_list_is_refused_in_little_memory(self):
        self.save(small_profile(), "run")
        for start, entry, saying in [(b'{"rules":[', b"0,", "100,000 values"),
                                     (b'{"items":[', b'[[1,"]"],[]],', "100,000 values"),
                                     (b'{"items":[' + b"{}," * 99 + b'{"a":[', b"1,", "100,000 v"),
                                     (b'{"programs":{', b'"a":1,', "100,000 values"),
                                     (b'{"rules":[', b"{},", "4,000,000 rows")]:
            self.save(start + entry * (20 * MIB // len(entry)), "in")
            os.truncate(self.folder / "in", GIB)
            for command in "check -b in run", "diff in run":
                with self.subTest(command, entry=entry):
                    self.assert_refused(*command.split(), saying=saying, **capped(DATA=64 * MIB))

    def assert_endless_pipe_is_refused(self, start, command, saying, most):
        with subprocess.Popen(["sh", "-c", 'printf %s "$0"; exec yes "$1"', start, " " * 999],
                              stdout=subprocess.PIPE) as writer:
            self.assert_refused(*command.split(), stdin=writer.stdout, saying=saying,
                                **capped(FSIZE=most + MIB, DATA=64 * MIB))

    @large
    def test_an_endless_pipe_is_copied_no_further_than_its_limit(self):
        self.save(small_profile(), "run")
        self.assert_endless_pipe_is_refused("y", "check -b /dev/stdin run", "not valid JSON", 0)
        self.assert_endless_pipe_is_refused("y", "summarize -", "not a profile", 0)
        self.assert_endless_pipe_is_refused("-" * 18 + "\n", "summarize -", "128 MiB", 128 * MIB)
        self.assert_endless_pipe_is_refused("{", "diff - run", "limit for JSON is 1 GiB", GIB)

    @large
    def test_commands_say_when_memory_runs_out(self):
        """Each gets less than it needs by a different amount, so many allocations get to fail."""
        self.save(Profile().intervals(*((f"{n:0400}", n, n + 1, n) for n in range(60_000))), "in")
        self.mmprof("check", "--update", "-b", "base", "in")
        for number, command in list(enumerate(COMMANDS))[::1 if THOROUGH else 3]:
            with self.subTest(command):
                done = self.mmprof(*command.split(), status=None,
                                   **capped(DATA=(6 * MIB) + number * MIB // 2))
                self.assertRegex(f"{done.returncode} {done.stderr}",
                                 r"\A(0 |1 mmprof: .*memory.*\n)\Z")
                self.assertEqual(done.returncode == 0, "mmedit" in command)
