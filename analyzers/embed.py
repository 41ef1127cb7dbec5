#!/usr/bin/env python3
"""Writes a C header that has pages, styles and scripts as string literals.

usage: embed.py HEADER DEPFILE NAME=FILE[,FILE]...

The files of a name are joined. A script is an ES module, and comes with the modules that it
imports: each becomes a function of one classic script, since a saved page can load nothing. Modules
use only `import {a, b} from "./file.js";` and `export` before a declaration.
"""

from __future__ import annotations

import re
import sys
from pathlib import Path

IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
COMMENT = re.compile(r"^ *(?://.*|/\*\*(?:[^*]|\*(?!/))*\*/)\n", re.MULTILINE)


def link(path: Path, modules: dict[Path, str], importers: tuple[Path, ...] = ()) -> str:
    """Adds a module after those that it imports, and returns the name of its exports."""
    if path in importers:
        sys.exit(f"embed.py: {path} imports itself, through {importers[-1]}")
    if path not in modules:
        def replace_import(match: re.Match[str]) -> str:
            imported = link((path.parent / match[2]).resolve(), modules, (*importers, path))
            return f"const {match[1]} = {imported};"

        text = IMPORT.sub(replace_import, COMMENT.sub("", path.read_text(encoding="utf-8")))
        exports = ", ".join(name for _, name in EXPORT.findall(text))
        modules[path] = "(() => {\n" + EXPORT.sub(r"\1", text) + f"return {{{exports}}};\n}})()"
    return f"module{list(modules).index(path)}"


def read(path: Path, sources: list[Path]) -> str:
    """Adds the files that it reads to `sources`."""
    if path.suffix != ".js":
        sources.append(path)
        return path.read_text(encoding="utf-8")
    modules: dict[Path, str] = {}
    link(path, modules)
    sources.extend(modules)
    return '"use strict";\n' + "".join(f"const module{number} = {text};\n"
                                       for number, text in enumerate(modules.values()))


def main() -> None:
    header, depfile, *assets = sys.argv[1:]
    folder = Path(__file__).resolve().parent
    sources: list[Path] = []
    lines = []
    for name, files in (asset.split("=") for asset in assets):
        text = "".join(read(folder / file, sources) for file in files.split(","))
        literal = re.sub(r'[\\"?]', r"\\\g<0>", text).replace("\n", "\\n")
        lines.append(f'#define {name} "{literal}"\n')
    Path(header).write_text("".join(lines), encoding="utf-8")
    paths = " ".join(str(path).replace(" ", "\\ ") for path in sources)
    Path(depfile).write_text(f"{header}: {paths}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
