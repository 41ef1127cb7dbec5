"""Boots one of Debian's kernels in QEMU, runs commands there, and brings their files out."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import NamedTuple

import harness

BUILDS = os.environ.get("MMPROF_CROSS_BUILDS")
BUILD = Path(BUILDS or "", "build-aarch64")
ROOT, NOBODY = 0, 65534

needs_guest = unittest.skipUnless(BUILDS, "other machines are tested by ./dev test-machines")


class Outcome(NamedTuple):
    output: str
    status: int


class Guest:
    """The guest's files are gathered in folder/root, and its /out ends up as folder/out."""

    def __init__(self, folder, kernel):
        self.folder, self.root, self.kernel = folder, folder / "root", kernel
        for name in ("dev", "lib", "out", "proc", "sys", "tmp"):
            (self.root / name).mkdir(parents=True)
        (self.root / "lib64").symlink_to("lib")
        self.add(self.build / "tests/machines/init", "init")

    def add(self, binary, path):
        """Copies a binary in, with the libraries that it needs."""
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(binary, self.root / path)
        dynamic = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
            self.add_library(name)

    def add_library(self, name):
        if not (self.root / "lib" / name).exists():
            self.add(next(folder / name for folder in self.library_folders
                          if (folder / name).exists()), f"lib/{name}")

    def attempt(self, commands, *options):
        """Returns each command's Outcome. tests/machines/guest.c has the form of a command."""
        (self.root / "commands").write_text("".join(f"{line}\n" for line in commands))
        paths = [self.root, *sorted(self.root.rglob("*"))]
        for path in paths:
            path.chmod(0o777)
        subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-F", "../initramfs"],
                       input="".join(f"{path.relative_to(self.root)}\n" for path in paths),
                       cwd=self.root, text=True, check=True)
        console = subprocess.check_output(
            [*self.emulator, "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
             *options, "-kernel", self.kernel, "-initrd", self.folder / "initramfs",
             "-append", f"console={self.console} loglevel=1 panic=-1 cryptomgr.notests"],
            stdin=subprocess.DEVNULL, text=True, errors="replace", timeout=900)
        *parts, files = re.split(r"(?m)^status (-?\d+)\n", console.partition("booted\n")[2])
        if len(parts) != 2 * len(commands):
            raise AssertionError(f"the guest did not run every command:\n{console[:9999]}")
        for path, digits in re.findall(r"(?m)^file /(out/\S+) (\w*)$", files):
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(bytes.fromhex(digits))
        return list(map(Outcome, parts[::2], map(int, parts[1::2])))

    def run(self, commands, *options):
        """Runs commands that must all succeed."""
        for command, outcome in zip(commands, self.attempt(commands, *options)):
            if outcome.status:
                raise AssertionError(f"{command} failed in the guest: {outcome}")


class Arm64Guest(Guest):
    build = BUILD
    emulator = ("qemu-system-aarch64", "-M", "virt", "-m", "512", "-smp", "1")
    console = "ttyAMA0"
    library_folders = (Path("/usr/aarch64-linux-gnu/lib"), BUILD / "root/usr/lib/aarch64-linux-gnu",
                       BUILD / "root/lib/aarch64-linux-gnu")

    def __init__(self, folder):
        super().__init__(folder, BUILD / "kernel")


class Amd64Guest(Guest):
    """Runs this machine's own build. It does without KVM, which can hang inside a guest."""

    build = harness.BUILD
    emulator = ("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max,la57=off", "-m", "768",
                "-smp", "1")
    console = "ttyS0"
    library_folders = (harness.BUILD / "recorder", Path("/usr/lib/x86_64-linux-gnu"))
