"""Every way to run mmprof, and ways to hem it in, for the tests of its limits."""

import os
import resource
import sys

from harness import SOURCE

sys.path.append(str(SOURCE / "tests/fuzz"))
import seeds  # noqa: E402,F401

GIB = 1 << 30
# Minutes in place of seconds.
THOROUGH = bool(os.environ.get("MMPROF_THOROUGH"))

# Each reads the profile "in", perhaps the baseline "base", and takes -o.
VERBS = [
    "summarize in",
    "summarize -f json --by label,thread,argument in",
    "flamegraph in",
    "flamegraph --diff in in",
    "tree in",
    "callgraph in",
    "callgraph -f dot in",
    "report in",
    "diff in in",
    "aggregate in in",
    "check -b base in",
    "export -f chrome in",
    "export -f firefox in",
    "export -f folded in",
    "export -f pprof in",
    "export -f mm in",
    "edit filter -x none in",
    "edit recover in",
    "dump in",
    "info in",
]

# These choose where they write: the file named here, or standard output.
FIXED_OUTPUTS = {
    "check --update -b new in": "new",
    "measureme summarize summarize in": None,
    "measureme summarize summarize --json in": "in.json",
    "measureme summarize diff in in": None,
    "measureme summarize diff --json in in": "in.json",
    "measureme summarize aggregate in in": None,
    "measureme crox in": "chrome_profiler.json",
    "measureme flamegraph in": "rustc.svg",
    "measureme stack_collapse in": "out.stacks_folded",
    "measureme mmview in": None,
    "measureme mmedit truncate in": "in.truncated.mm_profdata",
}

# From each command to the file that it writes, or None.
COMMANDS = {**{f"{verb} -o out": "out" for verb in VERBS}, **FIXED_OUTPUTS}


def capped(**limits):
    """Options for a command under resource limits, named as in capped(AS=GIB)."""
    def apply():
        for name, size in limits.items():
            resource.setrlimit(getattr(resource, "RLIMIT_" + name), (size, size))
    return {"preexec_fn": apply}
