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
BLOCK = re.compile(r"(?ms)^(?:<!-- (?:not run: ([^\n]+)|file: (\S+)) -->\n)?"
                   r"```(\w*)\n(.*?)^```$")
SHELLS = "sh", "shell", "bash"


def commands_of(script):
    """Its simple commands, without comments."""
    text = re.sub(r"#.*", "", script).replace("\\\n", "")
    return [command.strip() for command in re.split(r"&&|[\n|;]", text) if command.strip()]


def in_markdown(text):
    for excuse, path, language, body in BLOCK.findall(text):
        if path:
            yield Example("file", body, "", path)
            continue
        if language == "console":
            language, body = "sh", "".join(re.findall(r"(?m)^\$ ((?:.*\\\n)*.*\n)", body))
        if language == "yaml":
            language, body = "sh", "".join(re.findall(r"(?m)^ +- (mm(?:rec|prof) .*\n)", body))
        if body and language in (*SHELLS, "c"):
            yield Example("c" if language == "c" else "sh", body, excuse)


def in_roff(text):
    for body in re.findall(r"(?ms)^\.EX\n(.*?)^\.EE$", text):
        for escape, character in ("\\-", "-"), ("\\&", ""), ("\\(aq", "'"), ("\\e", "\\"):
            body = body.replace(escape, character)
        yield Example("c" if "#include" in body else "sh", body, "")


def examples(page):
    return list((in_markdown if page.suffix == ".md" else in_roff)(page.read_text()))


def commands_passed_over(text):
    """The commands in a page's blocks that in_markdown() gives no test to run."""
    found = [command for example in in_markdown(text) if example.excuse
             for command in commands_of(example.text)]
    for _, path, language, body in BLOCK.findall(text):
        if language == "console" and "$ " not in body:
            found += commands_of(body)
        elif not path and language not in (*SHELLS, "console"):
            found += re.findall(r"(?m)^ *(?:- run: )?((?:\$|sudo|\./dev|mmrec|mmprof) [^=].*)",
                                body)
    # An indented block, or one with another fence, is no BLOCK at all.
    return found + re.findall(r"(?m)^(?: *(?:```|~~~).*|    +(?:\$|sudo|mm(?:rec|prof)) .*)",
                              BLOCK.sub("", text))


def the_clickhouse_recipe():
    """It needs a server, and so has a test of its own."""
    recipe, = (example.text for example in examples(SOURCE / "docs/reading.md")
               if "clickhouse-client" in example.text)
    return recipe
