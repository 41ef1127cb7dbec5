"""Writes the D profiler's trace.log."""

import json

from profiles import ReaderCase

MAIN, PARSE, LEX = "_Dmain", "_D3app5parseFAyaZv", "_D3app3lexFiZi"
# By symbol: total ticks, self ticks, and how often it calls each callee.
PROGRAM = {MAIN: (1000, 100, {PARSE: 2, "c_leaf": 1}),
           PARSE: (850, -50, {LEX: 40, PARSE: 3}),
           LEX: (900, 900, {}),
           "c_leaf": (50, 50, {})}


def trace_log(functions=PROGRAM, frequency=None):
    """The text of a whole log."""
    text = ""
    for symbol, (total, own, callees) in functions.items():
        callers = {caller: its[2][symbol] for caller, its in functions.items() if symbol in its[2]}
        text += "-" * 18 + "\n"
        text += "".join(f"\t{count:5}\t{caller}\n" for caller, count in callers.items())
        text += f"{symbol}\t{sum(callers.values())}\t{total}\t{own}\n"
        text += "".join(f"\t{count:5}\t{callee}\n" for callee, count in callees.items())
    timer = (f"Is {frequency} Ticks/Sec, Times are in Microsecs" if frequency
             else "frequency unknown, Times are in Megaticks")
    return (f"{text}\n======== Timer {timer} ========\n\n"
            "  Num          Tree        Func        Per\n"
            "  Calls        Time        Time        Call\n\n"
            "      1           0           0           0     _Dmain\n")


class LogCase(ReaderCase):
    def log(self, content=PROGRAM, name="trace.log", **options):
        """`content` is functions, or the text itself."""
        text = trace_log(content, **options) if isinstance(content, dict) else content
        (self.folder / name).write_bytes(text.encode(errors="surrogateescape"))
        return name

    def json_of(self, verb, *arguments, **options):
        return json.loads(self.mmprof(verb, "--format", "json", *arguments, **options).stdout)

    def edges(self, *arguments):
        """Checks that callers and callees tell the same."""
        functions = self.json_of("callgraph", *arguments)["functions"]
        down = {(function["mangled"], edge["mangled"]): edge["count"]
                for function in functions for edge in function["callees"]}
        self.assertEqual(down, {(edge["mangled"], function["mangled"]): edge["count"]
                                for function in functions for edge in function["callers"]})
        return down


def by_symbol(rows, *keys):
    return {row["mangled"]: tuple(row[key] for key in keys) for row in rows}
