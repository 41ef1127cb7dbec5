"""mmprof summarize: its figures, formats and filters."""

from profiles import INSTRUCTIONS, Profile, ReaderCase, figures, recorded, small_profile


def mixed_profile():
    profile = recorded().intervals(("lex", 1000, 1400), ("lex", 2000, 3600), ("parse", 0, 999_999))
    profile.instant("miss", 5).instant("miss", 6).integer("bytes", 4000, kind="Count")
    profile.integer("depth", -1500, time=9, thread=2).integer("depth", 4, time=7)
    return profile.integer("bytes", 500, thread=2, kind="Count")


class Summarize(ReaderCase):
    def labels(self, *options):
        return [item["label"] for item in self.summary(*options, "test")["items"]]

    def test_json_has_every_figure(self):
        self.assertEqual(self.summary(self.save(mixed_profile())), {
            "counter": "wall-time", "unit": "ns", "incomplete": False, "invalid": False,
            "lost": 0, "total": 999_999, "gaps": 0,
            "processes": 1, "threads": 1, "unfinished": 0, "omitted_items": 0,
            "items": [{"label": "parse", "count": 1, "self": 997_999, "self_percent": 99.8,
                       "total": 999_999, "mean": 999_999, "min": 999_999, "max": 999_999,
                       "p50": 999_999, "p90": 999_999, "p99": 999_999},
                      {"label": "lex", "count": 2, "self": 2000, "self_percent": 0.2,
                       "total": 2000, "mean": 1000, "min": 400, "max": 1600,
                       "p50": 400, "p90": 1600, "p99": 1600}],
            "instants": [{"label": "miss", "count": 2}],
            "values": [{"label": "depth", "count": 2, "last": -1500, "mean": -748, "min": -1500,
                        "max": 4}],
            "counts": [{"label": "bytes", "total": 4500}],
            "artifacts": []})

    def test_the_table_is_aligned_and_rounded(self):
        self.assertEqual(self.mmprof("summarize", self.save(mixed_profile())).stdout, """\
Label  Count       Self  Self %    Total     Mean      Min      p50      p90      p99      Max
parse      1  998.00 µs   99.80  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms
lex        2    2.00 µs    0.20  2.00 µs  1.00 µs   400 ns   400 ns  1.60 µs  1.60 µs  1.60 µs

Instant  Count
miss         2

Value  Count    Last     Mean     Min  Max
depth      2  -1,500  -748.00  -1,500    4

Counter  Total
bytes    4,500

Total wall-time: 1.00 ms on 1 thread.
""")

    def test_csv_is_one_table_of_exact_numbers(self):
        self.assertEqual(self.mmprof("summarize", "-f", "csv", self.save(mixed_profile())).stdout,
                         """\
label,count,self,self_percent,total,mean,min,p50,p90,p99,max,last,type
parse,1,997999,99.800,999999,999999,999999,999999,999999,999999,999999,,interval
lex,2,2000,0.200,2000,1000,400,400,1600,1600,1600,,interval
miss,2,,,,,,,,,,,instant
depth,2,,,,-748,-1500,,,,4,-1500,value
bytes,,,,4500,,,,,,,,count
""")

    def test_markdown_says_what_a_filter_left_out(self):
        done = self.mmprof("summarize", "-f", "markdown", "-n", "1", self.save(small_profile()))
        self.assertEqual(done.stdout, """\
| Label | Count | Self | Self % | Total | Mean | Min | p50 | p90 | p99 | Max |
| :-- | --: | --: | --: | --: | --: | --: | --: | --: | --: | --: |
| emit | 1 | 40 ns | 40.00 | 40 ns | 40 ns | 40 ns | 40 ns | 40 ns | 40 ns | 40 ns |

Total wall-time: 100 ns on 1 thread, 10.00% of it between intervals. \
Showing 1 of 3 labels, with 40.00% of the total.
""")

    def test_a_counter_is_shown_in_its_own_unit(self):
        path = self.save(Profile(counter=INSTRUCTIONS).interval("a", 0, 6 * 10**9))
        for verb in "summarize", "flamegraph":
            text = self.mmprof(verb, path).stdout
            self.assertIn("Total instructions:u: 6,000,000,000 instructions", text)
            self.assertNotIn("6.00 s", text)

    def test_each_sort_key_orders_by_its_figure_then_by_label(self):
        self.save(Profile().intervals(("d", 1, 20), ("a", 0, 21), ("c", 30, 31), ("c", 31, 55),
                                      ("b", 60, 62), ("b", 62, 64), ("b", 64, 66)))
        orders = {"self": "cdba", "total": "cadb", "count": "bcad", "mean": "adcb", "min": "adbc",
                  "max": "cadb", "p50": "adbc", "p90": "cadb", "p99": "cadb", "label": "abcd"}
        self.assertEqual({key: "".join(self.labels("--sort", key)) for key in orders}, orders)

    def test_top_and_percent_choose_items_but_keep_the_total(self):
        self.save(small_profile())
        self.assertEqual(self.labels("--top", "2", "--sort", "total"), ["parse", "emit"])
        self.assertEqual(self.labels("-n1", "-stotal"), ["parse"])
        self.assertEqual(self.labels("--min-percent", "30%"), ["emit", "parse"])
        summary = self.summary("-p", "30.1", "test")
        self.assertEqual((summary["total"], summary["omitted_items"]), (100, 2))

    def test_threads_are_chosen_by_id_or_by_name(self):
        profile = Profile().intervals(("a", 0, 1, 11), ("b", 0, 2, 12), ("c", 0, 4, 13))
        self.save(profile.name_thread(12, "worker 1").name_thread(13, "worker 2"))
        self.assertEqual(self.labels("--thread", "worker*"), ["c", "b"])
        self.assertEqual(self.summary("-t", "11", "-t", "worker 2", "test")["total"], 5)
        self.assertEqual([event["label"] for event in self.events("-t", "12", "test")], ["b"])
        self.assert_refused("summarize", "-t", "1", "test", saying="no thread has the id or name")

    def test_unfinished_intervals_count_and_are_counted(self):
        summary = self.summary(self.save(Profile().interval("a", 0, 2).unfinished("a", 2, 9)))
        self.assertEqual(figures(summary, "count", "self", "unfinished"), {"a": (2, 9, 1)})
        self.assertEqual(summary["unfinished"], 1)
        self.assertIn("1 interval had not ended when the recording did.",
                      self.mmprof("summarize", "test").stdout)

    def test_the_last_of_values_without_times_is_the_one_stored_last(self):
        self.save(Profile().integer("v", 1).integer("v", 2), "run/a.mm_profdata")
        self.assertEqual(self.summary("run")["values"][0]["last"], 2)
        self.save(Profile().integer("v", 3).integer("v", 4), "run/b.mm_profdata")
        self.assertEqual(self.summary("run")["values"][0]["last"], 4)

    def test_a_sum_beyond_64_bits_is_reported(self):
        profile = Profile().integer("n", 2**62, kind="Count").integer("n", 2**62, kind="Count")
        self.assertIn("does not fit", self.mmprof("summarize", self.save(profile)).stderr)
        self.assertEqual(self.summary("test")["counts"][0]["total"], 2**63 - 1)

    def test_rustcs_kinds_fill_columns_of_their_own(self):
        profile = Profile().instant("q", 0, kind="QueryCacheHit")
        profile.integer("q", 5, kind="QueryCacheHitCount").instant("q", 1, kind="QueryCacheHit")
        profile.intervals(("q", 0, 10, 1, "Query"), ("q", 10, 13, 1, "QueryBlocked"),
                          ("r", 14, 15, 1, "Query"), ("q", 13, 18, 1, "IncrementalLoadResult"),
                          ("q", 18, 20, 1, "IncrementalResultHashing"))
        profile.integer("rlib", 7, kind="ArtifactSize").integer("rlib", 8, kind="ArtifactSize")
        summary = self.summary(self.save(profile))
        self.assertEqual(summary["items"][0], {
            "label": "q", "count": 1, "self": 19, "self_percent": 95, "total": 20, "mean": 10,
            "min": 10, "p50": 10, "p90": 10, "p99": 10, "max": 10, "cache_hits": 6,
            "cache_misses": 1, "blocked": 3, "incremental_load": 4, "incremental_hashing": 2})
        self.assertEqual((summary["artifacts"], summary["instants"], summary["values"]),
                         ([{"label": "rlib", "size": 15}], [], []))

    def test_a_label_without_calls_shows_no_cost_for_one(self):
        self.save(Profile().instant("q", 0, kind="QueryCacheHit").interval("r", 1, 1))
        rows = [line.split() for line in self.mmprof("summarize", "test").stdout.split("\n")[1:3]]
        self.assertEqual([row[7:-1] for row in rows], [["-"] * 6, ["0", "ns"] * 6])

    def test_a_profile_without_events_says_so(self):
        done = self.mmprof("summarize", self.save(Profile()))
        self.assertEqual(done.stdout, "There are no intervals.\n")
        self.assertIn("no events", done.stderr)

    def test_bad_options_are_usage_errors(self):
        for options, saying in ((["--format", "xml"], "table, json, csv or markdown, not 'xml'"),
                                (["--sort", "size"], "--sort takes"), (["-n", "0"], "--top takes"),
                                (["-p", "101"], "0 to 100"), (["-p", "nan"], "0 to 100"),
                                (["--colour"], "--colour.*--help")):
            self.assert_refused("summarize", *options, saying=saying, status=2)
