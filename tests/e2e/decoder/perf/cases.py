"""What the tests of the perf.data reader share. Their functions are named by single letters."""

from string import ascii_lowercase

from analyzers.export.processed import FirefoxCase
from decoder.perf.perf_files import PerfFile

START = 10**9


def code(letters):
    """The addresses of a stack such as "abc", in which a is outermost."""
    return [0x100 * ord(letter) + 8 for letter in reversed(letters)]


def app(*events, **options):
    """A recording in which process 7 has just become "app"."""
    data = PerfFile(*events, **options)
    data.comm(7, "app", is_exec=True, time=START)
    return data


class PerfCase(FirefoxCase):
    def setUp(self):
        super().setUp()
        lines = "".join(f"{0x100 * ord(letter):x} 100 {letter}\n" for letter in ascii_lowercase)
        for pid in (7, 8, 9):
            (self.folder / f"perf-{pid}.map").write_text(lines)

    def write(self, data, name="perf.data", **options):
        self.save(data if isinstance(data, bytes) else data.to_bytes(**options), name)
        return name

    def weights(self, *arguments, warning=None, **options):
        """Of each folded stack. There must be just that warning."""
        done = self.mmprof("export", "-f", "folded", *arguments, encoding=None, **options)
        self.assertRegex(done.stderr.decode(), rf"\A.*{warning}.*\n\Z" if warning else r"\A\Z")
        lines = (line.rsplit(" ", 1) for line in done.stdout.decode().splitlines())
        return {stack: int(weight) for stack, weight in lines}
