"""Finds the examples in the README, the manual and the man pages."""

import re
from collections import namedtuple

from harness import SOURCE

MANUAL = sorted(SOURCE.glob("docs/*.md"))
MARKDOWN_PAGES = [SOURCE / "README.md", *MANUAL, SOURCE / "tests/README.md"]
MAN_PAGES = sorted(SOURCE.glob("docs/man/*.[137]"))

# The language is "sh" or "c"; or "file", for a block under <!-- file: PATH -->, which later
# examples find at that path. The excuse comes from <!-- not run: EXCUSE --> above the block.
Example = namedtuple("Example", "language text excuse path", defaults=[None])


def in_markdown(text):
    blocks = re.findall(r"(?ms)^(?:<!-- (?:not run: ([^\n]+)|file: (\S+)) -->\n)?"
                        r"```(\w*)\n(.*?)^```$", text)
    for excuse, path, language, body in blocks:
        if path:
            yield Example("file", body, "", path)
            continue
        if language == "console":
            language, body = "sh", "".join(re.findall(r"(?m)^\$ ((?:.*\\\n)*.*\n)", body))
        if language == "yaml":
            language, body = "sh", "".join(re.findall(r"(?m)^ +- (mm(?:rec|prof) .*\n)", body))
        if body and language in ("sh", "shell", "bash", "c"):
            yield Example("c" if language == "c" else "sh", body, excuse)


def in_roff(text):
    for body in re.findall(r"(?ms)^\.EX\n(.*?)^\.EE$", text):
        for escape, character in ("\\-", "-"), ("\\&", ""), ("\\(aq", "'"), ("\\e", "\\"):
            body = body.replace(escape, character)
        yield Example("c" if "#include" in body else "sh", body, "")


def examples(page):
    return list((in_markdown if page.suffix == ".md" else in_roff)(page.read_text()))
