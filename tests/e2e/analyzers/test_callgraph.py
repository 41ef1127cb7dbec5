"""mmprof callgraph: its figures, its four formats and its names."""

from analyzers.samples import ViewCase, compiler
from analyzers.test_scale import DEPTH, tower
from profiles import INSTRUCTIONS, Profile, recorded


def edges(function, side):
    return [(edge["label"], edge["count"], edge["total"]) for edge in function[side]]


class Callgraph(ViewCase):
    def names(self, labels, *options):
        self.save(Profile().intervals(*((label, n, n + 1) for n, label in enumerate(labels))))
        names = {f["label"]: f["name"] for f in self.graph(*options, "test")["functions"]}
        return [names[label] for label in labels]

    def test_json_has_callers_and_callees_with_recursion_counted_once(self):
        graph = self.graph(self.save(compiler()))
        self.assertEqual([(f["label"], f["count"], f["total"], f["self"], edges(f, "callers"),
                           edges(f, "callees")) for f in graph["functions"]], [
            ("main", 1, 100, 10, [], [("parse", 2, 50), ("emit", 1, 40)]),
            ("parse", 2, 50, 30, [("main", 2, 50)], [("lex", 3, 20)]),
            ("emit", 3, 40, 40, [("main", 1, 40), ("emit", 2, 20)], [("emit", 2, 20)]),
            ("lex", 3, 20, 20, [("parse", 3, 20)], [])])
        self.assertEqual((graph["total"], graph["unit"]), (100, "ns"))

    def test_text_lists_the_edges_of_what_the_threshold_leaves(self):
        self.assertEqual(self.mmprof("callgraph", "-p", "50", self.save(compiler())).stdout, """\
main
  Total 100 ns (100.00%), self 10 ns (10.00%), 1 call
  Calls:
    2 times  50 ns  parse
    1 time   40 ns  emit

parse
  Total 50 ns (50.00%), self 30 ns (30.00%), 2 calls
  Called by:
    2 times  50 ns  main
  Calls:
    3 times  20 ns  lex

Total wall-time: 100 ns. Showing 2 of 4 functions.
""")

    def test_the_blame_list_keeps_ties_and_the_counters_unit(self):
        self.save(Profile(counter=INSTRUCTIONS).intervals(("b", 0, 2000), ("a", 2000, 4000)))
        self.assertEqual(self.mmprof("callgraph", "-f", "blame", "test").stdout, """\
Function  Total  Total %   Self  Self %  Calls
a         2,000    50.00  2,000   50.00      1
b         2,000    50.00  2,000   50.00      1

Total instructions:u: 4,000 instructions.
""")

    def test_dot_colours_by_total_and_has_no_edge_to_a_hidden_function(self):
        self.save(compiler())
        dot = self.mmprof("callgraph", "-f", "dot", "--min-percent", "30%", "test").stdout
        self.assertIn('[label="main\\n100.00% (10.00%)", fillcolor="red"', dot)
        self.assertIn('[label="emit\\n40.00% (40.00%)", fillcolor="steelblue"', dot)
        self.assertEqual((dot.count(" -> "), dot.count("lex")), (3, 0))
        dot = self.mmprof("callgraph", "-f", "dot", "--colours", "45=#000080,0=gold", "test").stdout
        self.assertEqual((dot.count('"#000080", fontcolor="white"'),
                          dot.count('"gold", fontcolor="black"')), (2, 2))
        self.assertIn('"Navy", fontcolor="white"',
                      self.mmprof("callgraph", "-f", "dot", "--colours", "0=Navy", "test").stdout)

    def test_short_names_lose_only_their_lists(self):
        names = {"std::vector<int, A<int> >::push(int const&)": "std::vector<..>::push(..)",
                 "(anonymous namespace)::run()": "(anonymous namespace)::run()",
                 "operator<<(Stream&, int)": "operator<<(..)",
                 "Set::operator()(int) const": "Set::operator()(..) const",
                 "<T as Trait>::f::<fn() -> u8>": "<T as Trait>::f::<..>",
                 "small.twice!(int).twice(int)": "small.twice!(..).twice(..)",
                 "load (cold)": "load (cold)", "a<b": "a<b"}
        self.assertEqual(self.names(list(names)), list(names.values()))
        self.assertEqual(self.names(list(names), "--full-names"), list(names))

    def test_overloads_keep_the_names_that_tell_them_apart(self):
        self.assertEqual(self.names(["f(int)", "f(char)", "g(int)"]),
                         ["f(int)", "f(char)", "g(..)"])

    def test_a_label_named_like_its_program_has_only_its_own_cost(self):
        graph = self.graph(self.save(Profile().intervals(("app", 0, 1), ("b", 8, 10))))
        self.assertEqual([(f["label"], f["total"]) for f in graph["functions"]],
                         [("b", 2), ("app", 1)])

    def test_every_format_tells_of_losses(self):
        self.save(recorded(lost=3).interval("a", 0, 1))
        for form in "text", "dot", "blame":
            self.assertIn("lost 3 events", self.mmprof("callgraph", "-f", form, "test").stdout)
        self.assertEqual(self.graph("test")["lost"], 3)

    def test_deep_recursion(self):
        outer = self.graph(self.save(tower(lambda n: "ab"[n % 2])))["functions"][0]
        self.assertEqual((outer["total"], edges(outer, "callees")),
                         (2 * DEPTH, [("a", DEPTH // 2, 2 * DEPTH - 2)]))

    def test_bad_options_are_usage_errors(self):
        for options, saying in ((["-p", "200"], "0 to 100"), (["--colours", "0=red"], "only for"),
                                (["-f", "dot", "--colours", '0=red"]'], "steps such as"),
                                (["-f", "dot", "--colours", "x=red"], "0 to 100")):
            self.assert_refused("callgraph", *options, saying=saying, status=2)
