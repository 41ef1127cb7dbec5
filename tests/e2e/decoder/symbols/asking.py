"""Asks a live resolver, through ask.c, and llvm-symbolizer about the addresses of a binary."""

import json
import os
import re
import subprocess
from collections import namedtuple

from decoder.symbols.naming import BASE, output_of
from harness import BUILD

Frame = namedtuple("Frame", "function file line first_line")
Location = namedtuple("Location", "module address frames")


class Resolver:
    def __init__(self, case, env=None):
        self.process = subprocess.Popen([BUILD / "tests/e2e/decoder/symbols/ask"],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                                        env={**os.environ, **case.env, **(env or {})})
        case.addCleanup(self.finish, case)

    def finish(self, case):
        self.process.communicate()
        case.assertEqual(self.process.returncode, 0)

    def tell(self, verb, pid, first=0, second=0, third=0, path=""):
        print(verb, pid, first, second, third, path, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise AssertionError(f"the resolver ended with status {self.process.wait()}")
        return answer[:-1].split("\t") if answer[:-1] else []

    def load(self, pid, binary, path=None):
        start, size, offset = binary.code
        self.tell("map", pid, BASE + start, size, offset, path or binary.path)

    def locate(self, pid, address, extra=0, verb="locate"):
        parts = self.tell(verb, pid, address, extra)
        frames = [Frame(*parts[i:i + 2], *map(int, parts[i + 2:i + 4]))
                  for i in range(2, len(parts), 4)]
        return Location(parts[0], int(parts[1]), frames) if parts else None

    def name(self, *arguments, **options):
        location = self.locate(*arguments, **options)
        return location and location.frames[-1].function

    def warnings(self):
        return self.tell("warnings", 0)


def instructions(path, pattern):
    """The addresses of the instructions of the functions whose symbols match."""
    listing = output_of("objdump", "--disassemble", "--no-show-raw-insn", path)
    return [int(address, 16)
            for symbol, body in re.findall(r"^\w+ <(.*)>:\n((?:.+\n)*)", listing, re.M)
            if re.search(pattern, symbol)
            for address, text in re.findall(r"^ *(\w+):\t(.*)", body, re.M)
            if not re.search(r"nop|int3|xchg +%ax,%ax", text)]


def llvm_frames(path, addresses):
    """For each address its frames, innermost first."""
    done = subprocess.run(["llvm-symbolizer", "--output-style=JSON", "--functions=short", "--obj",
                           path], input="".join(f"{address:#x}\n" for address in addresses),
                          check=True, capture_output=True, text=True,
                          env={**os.environ, "DEBUGINFOD_URLS": ""})
    return [[Frame(frame["FunctionName"], frame["FileName"], frame["Line"], frame["StartLine"])
             for frame in json.loads(line)["Symbol"]] for line in done.stdout.splitlines()]
