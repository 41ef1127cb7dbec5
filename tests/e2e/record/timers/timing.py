"""Samples with perf_event_open refused."""

from pathlib import Path

from harness import MMREC
from record.probes.probing import need
from record.sampler import sampling

SOURCES = Path(__file__).parent / "programs"


def build(source, *flags, **options):
    return sampling.build(SOURCES / source, *flags, **options)


def mmrec_without_filter():
    """A filter rules out strict mode and set-user-ID programs. strace traces mmrec alone, which
    LeakSanitizer then cannot."""
    return (need("strace"), "-o", "/dev/null", "-e", "inject=perf_event_open:error=EACCES",
            "-E", "LSAN_OPTIONS=detect_leaks=0", MMREC)


class TimerCase(sampling.SamplingCase):
    sampler = "timers"

    def mmrec_command(self):
        return (MMREC,)
