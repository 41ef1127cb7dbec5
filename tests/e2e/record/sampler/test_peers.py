"""Self shares agree with perf's, on interpreters that have no frame pointers."""

import re
import sys
from collections import Counter

from record.probes.probing import need
from record.sampler.sampling import SamplingCase

SCRIPT = """
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
for _ in range(12):
    fibonacci(27)
    sorted({str(i): i * i for i in range(100000)}.items())
"""


def overlap(first, second):
    return sum(min(first[name] / first.total(), second[name] / second.total()) for name in first)


class Peers(SamplingCase):
    def test_python(self):
        """perf runs around mmrec, so both see one run. Code without a symbol counts as one row."""
        perf = (need("perf"), "record", "-q", "-e", "cpu-clock:u", "-F", "2999", "-o", "perf.data")
        if self.run_command(*perf, "true", status=None).returncode:
            self.skipTest("perf cannot record here")
        self.sample(sys.executable, "-c", SCRIPT, options=("--no-probes", "--rate", "1999"),
                    mmrec=(*perf, "--", self.recorder()[-1]))
        process, = (str(path).rsplit("-", 1)[1].split(".")[0] for path in self.files())
        listed = self.run_command("perf", "script", "-F", "ip,sym", "--pid", process).stdout
        theirs = Counter(re.sub(r"[.@].*", "", line.split()[1]) for line in listed.splitlines())
        ours = Counter()
        for label, cost in self.self_costs("--no-inline").items():
            if not label.startswith("[") and not label.endswith("_[k]"):
                ours["[unknown]" if "+0x" in label else re.sub(r"[.@].*", "", label)] += cost
        self.assertGreater(overlap(ours, theirs), 0.85)
