"""Boots Debian's arm64 kernel in QEMU, runs commands there, and brings their files out."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

BUILDS = os.environ.get("MMPROF_CROSS_BUILDS")
BUILD = Path(BUILDS or "", "build-aarch64")
LIBRARY_FOLDERS = (Path("/usr/aarch64-linux-gnu/lib"), BUILD / "root/usr/lib/aarch64-linux-gnu",
                   BUILD / "root/lib/aarch64-linux-gnu")

needs_guest = unittest.skipUnless(BUILDS, "other machines are tested by ./dev test-machines")


class Guest:
    """The guest's files are gathered in folder/root, and its /out ends up as folder/out."""

    def __init__(self, folder):
        self.folder, self.root = folder, folder / "root"
        for name in ("dev", "lib", "out", "proc", "sys", "tmp"):
            (self.root / name).mkdir(parents=True)
        self.add(BUILD / "tests/machines/init", "init")

    def add(self, binary, path):
        """Copies a binary in, with the libraries that it needs."""
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(binary, self.root / path)
        dynamic = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
            if not (self.root / "lib" / name).exists():
                self.add(next(folder / name for folder in LIBRARY_FOLDERS
                              if (folder / name).exists()), f"lib/{name}")

    def run(self, commands, *options):
        """Returns what each command printed. tests/machines/guest.c has the form of a command."""
        (self.root / "commands").write_text("".join(f"{line}\n" for line in commands))
        paths = [self.root, *sorted(self.root.rglob("*"))]
        for path in paths:
            path.chmod(0o777)
        subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-F", "../initramfs"],
                       input="".join(f"{path.relative_to(self.root)}\n" for path in paths),
                       cwd=self.root, text=True, check=True)
        console = subprocess.check_output(
            ["qemu-system-aarch64", "-M", "virt", "-m", "512", "-smp", "1", "-nic", "none",
             "-nographic", "-no-reboot", *options, "-kernel", BUILD / "kernel",
             "-initrd", self.folder / "initramfs", "-append", "console=ttyAMA0 quiet panic=-1"],
            stdin=subprocess.DEVNULL, text=True, timeout=240)
        *outputs, files = re.split(r"(?m)^status 0\n", console)
        if len(outputs) != len(commands):
            raise AssertionError(f"a command failed in the guest:\n{console[:9999]}")
        for path, digits in re.findall(r"(?m)^file /(out/\S+) (\w*)$", files):
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(bytes.fromhex(digits))
        return outputs
