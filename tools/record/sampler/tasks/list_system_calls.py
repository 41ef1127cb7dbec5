"""Prints SYSTEM_CALL(NAME) for each system call that a compiler's headers know.

The arguments are the compiler's command."""
import re
import subprocess
import sys

macros: str = subprocess.run([*sys.argv[1:], "-E", "-dM", "-x", "c", "-"], check=True, text=True,
                             input="#include <sys/syscall.h>\n", stdout=subprocess.PIPE).stdout
for name in sorted(re.findall(r"^#define SYS_(\w+) ", macros, re.MULTILINE)):
    print(f"SYSTEM_CALL({name})")
