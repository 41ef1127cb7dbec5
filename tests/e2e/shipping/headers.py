"""What the public headers declare."""

import re

from harness import SOURCE

HEADERS = {"mmrec": SOURCE / "recorder/mmrec.h", "mmprof": SOURCE / "analyzers/mmprof.h"}


def code(library):
    return re.sub(r"(?s)/\*.*?\*/", "", HEADERS[library].read_text())


def declarations(library):
    """From each function and variable to its declaration. A name that ends in _ is private."""
    found = re.findall(rf"(?m)^(?! |typedef|static|struct \w+;)(?:MM\w+ )?"
                       rf"([\w *]+\b({library}_\w*[a-z])(?:\([^;{{]*\))?;)", code(library))
    return {name: " ".join(text.split()) for text, name in found}


def macros(library):
    names = set(re.findall(r"(?m)^#(?:define|ifndef) (MM\w*[A-Z])\b", code(library)))
    return names - {f"{library.upper()}_H", f"{library.upper()}_API"}
