"""Real D logs, against what profdump made of them."""

import json

from decoder.dlang.logs import LogCase, by_symbol
from harness import reference


class Corpus(LogCase):
    def test_ticks_and_calls_are_profdumps_apart_from_the_signs_that_it_drops(self):
        for name, answers, negatives in (("simple", "expected", 0), ("profdump", "expected", 6),
                                         ("small", "generated", 0)):
            log = reference(f"corpus/dlang/{name}.log")
            theirs = json.loads((log.parent / answers / f"{name}.json").read_text())["functions"]
            expected = {function["mangled"]: (
                sum(edge["calls"] for edge in function.get("calledBy", [])),
                function["functionTime"], function["time"]) for function in theirs}
            for rows in self.summary(log)["items"], self.json_of("callgraph", log)["functions"]:
                ours = by_symbol(rows, "count", "self", "total")
                self.assertEqual({symbol: (count, abs(own), total)
                                  for symbol, (count, own, total) in ours.items()}, expected)
                self.assertEqual(sum(row["self"] < 0 for row in rows), negatives)
                self.assertEqual([row["label"] for row in rows if row["label"].startswith("_D")],
                                 [])
            self.assertEqual(self.edges(log), {
                (function["mangled"], edge["mangled"]): edge["calls"]
                for function in theirs for edge in function.get("callsTo", [])})
