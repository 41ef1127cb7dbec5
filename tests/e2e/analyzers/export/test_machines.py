"""Many machines' recordings in one pprof profile or one database, by host, build and tag."""

import csv
import io
import json
import re
import shutil
from collections import Counter

from analyzers.samples import ViewCase
from harness import SOURCE
from profiles import Profile, counted, figures, recorded, sampled
from record.probes.probing import WITH_MMREC, build, static_mmrec
from shipping.examples import the_clickhouse_recipe
from shipping.installation import InstalledCase, plain_build_only

SERVER = shutil.which("clickhouse-server",
                      path=f"{SOURCE}/build-viewers/clickhouse/usr/sbin:/usr/sbin:/usr/bin")
AWKWARD = ['say "hi", twice', "'quoted'", " spaced ", "=1+1", "größe", "\\N", "app"]


def machine(host, scale, build_id="aa11", **tags):
    """parse calls itself, and has the same self cost whatever the scale."""
    profile = recorded(facts={"host": host, "tags": tags, "build_id": build_id})
    profile.intervals(("lex", 10, 10 + 20 * scale), ("parse", 5, 15 + 20 * scale),
                      ("parse", 0, 20 + 20 * scale))
    for number, label in enumerate(AWKWARD):
        profile.interval(label, 1000 + 20 * number, 1001 + 21 * number)
    return profile


class FleetCase(ViewCase):
    def save_fleet(self):
        self.save(machine("web1", 1, region="eu"), "eu/a.mm_profdata")
        self.save(machine("web2", 2, "bb22", region="eu", canary="yes"), "eu/b.mm_profdata")
        self.save(machine("web3", 4, region="us"), "us/a.mm_profdata")

    def rows(self, *arguments):
        text = self.mmprof("export", "-f", "stacks", *arguments).stdout
        return list(csv.DictReader(io.StringIO(text)))


class Rows(FleetCase):
    def test_a_row_says_where_its_stack_is_from(self):
        profile = recorded(facts={"host": "web1", "tags": {"z": "a;b", "a": '"'}, "build_id": "ab"})
        self.save(profile.intervals(("[u8; 4]", 1, 3), ("parse", 0, 5), ("parse", 7, 8)))
        lead = '1000000000,"web1","app",7,"ab","a="";z=a；b","wall-time","ns",0,'
        self.assertCountEqual(self.mmprof("export", "-f", "stacks", "test").stdout.splitlines(), [
            "start,host,program,pid,build_id,tags,counter,unit,partial,stack,count,self",
            lead + '"[app]",0,2', lead + '"[app];parse",2,4', lead + '"[app];parse;[u8； 4]",1,2'])

    def test_what_an_input_does_not_tell_is_empty(self):
        row, = self.rows(self.save(Profile(start_time=0).interval("a", 0, 5)))
        self.assertEqual([row[key] for key in ("start", "host", "build_id", "tags", "stack")],
                         ["0", "", "", "", "[app];a"])

    def test_processes_have_rows_of_their_own_that_add_up_to_the_total(self):
        self.save_fleet()
        self.save(recorded(process_id=8, facts={"host": "web1"}).interval("lex", 0, 9), "eu/c")
        rows = self.rows("eu", "us")
        self.assertEqual({(row["host"], row["pid"]) for row in rows},
                         {("web1", "7"), ("web1", "8"), ("web2", "7"), ("web3", "7")})
        self.assertEqual(sum(int(row["self"]) for row in rows), self.summary("eu", "us")["total"])

    def test_the_build_of_samples_is_that_of_the_executable(self):
        profile = sampled("script.py")
        profile.sample([profile.location("start", module="/lib/libc.so.6", build_id="01"),
                        profile.location("time", module="[vdso]", build_id="02")], time=1)
        profile.sample([profile.location("main", module="/bin/python3", build_id="03")], time=2)
        self.assertEqual({(row["build_id"], row["count"]) for row in self.rows(self.save(profile))},
                         {("03", "1")})

    def test_exact_counts_have_their_calls(self):
        row, = self.rows(self.save(counted().context(0, "main", 3, {"main": 9})))
        self.assertEqual([row[key] for key in ("unit", "stack", "count", "self")],
                         ["instructions", "[app];main", "3", "9"])

    def test_rows_of_less_than_a_whole_recording_say_so(self):
        for options, facts in (((), {"lost": 1}), ((), {"complete": False}), (["--to=3"], {})):
            row, = self.rows(*options, self.save(recorded(**facts).interval("a", 0, 5)))
            self.assertEqual(row["partial"], "1")

    @plain_build_only
    def test_each_engine_gives_the_build_id_that_readelf_does(self):
        scoped = "-DMARKED", *static_mmrec()
        for flags, options in (
                (("-DMARKED", *WITH_MMREC), ()), ((*scoped, "-static"), ()),
                ((*scoped, "-static-pie"), ()), (("-finstrument-functions", "-no-pie"), ()),
                (("-DMARKED", *WITH_MMREC), ["--every=1000s"]),
                ((), ("--counter", "exact"))):
            with self.subTest(flags=flags, options=options):
                program = build("sizes.c", "-Wl,--build-id", *flags)
                if self.mmrec("--tag=k=v", *options, "--", program, status=None).returncode:
                    self.skipTest(f"mmrec {options} does not work here")
                notes = self.run_command("readelf", "-n", program).stdout
                self.assertEqual({(row["build_id"], row["tags"]) for row in self.rows()},
                                 {(re.search(r"Build ID: (\w+)", notes)[1], "k=v")})


class Pprof(FleetCase):
    def pprof(self, *options):
        return self.view("go", "tool", "pprof", "-symbolize=none", "-unit=ns", "-nodefraction=0",
                         *options, "eu.pb.gz", "us.pb.gz", needs=shutil.which("go"),
                         package="golang-go")

    def test_pprof_merges_the_files_and_chooses_by_tag_host_or_build(self):
        self.save_fleet()
        for region in "eu", "us":
            self.mmprof("export", "-f", "pprof", "-o", f"{region}.pb.gz", region)
        for focus, inputs in ("", "eu us"), ("region=eu", "eu"), ("canary=yes", "eu/b"), (
                "host=web3", "us"), ("build_id=aa11", "eu/a us"):
            rows = re.findall(r"(?m)^ *(\d+)ns +\S+% +\S+% +(\d+)ns +\S+%  (lex|parse)$",
                              self.pprof("-top", f"-tagfocus={focus}"))
            self.assertEqual({name: (int(flat), int(total)) for flat, total, name in rows},
                             figures(self.summary("-l", "lex", "-l", "parse", *inputs.split()),
                                     "self", "total"), focus)

    def test_a_tag_named_host_replaces_the_machines_name(self):
        for region in "eu", "us":
            self.save(recorded(facts={"host": "f00d", "tags": {"host": region, "none": ""}})
                      .interval("a", 0, 5))
            self.mmprof("export", "-f", "pprof", "-o", f"{region}.pb.gz", "test")
        self.assertEqual(re.findall(r"(?m)^ *(\w+): Total|%\): (\w+)", self.pprof("-tags")),
                         [("host", ""), ("", "eu"), ("", "us")])


@plain_build_only
class ClickHouse(FleetCase, InstalledCase):
    def test_the_manuals_recipe_gives_the_summarys_answers(self):
        self.save_fleet()
        self.save(Profile(start_time=0).interval("undated", 0, 5), "us/b.mm_profdata")
        recipe = the_clickhouse_recipe()
        everything = recipe[recipe.rindex("clickhouse-client"):].replace(
            "AND has(splitByChar(';', tags), 'region=eu')", "")
        script = recipe + everything + """
            clickhouse-client --query "SELECT DISTINCT host, start AS at FROM stacks" """
        said = self.view(
            SOURCE / "tests/viewers/with_clickhouse", SERVER, "env",
            f"PATH={self.installation.environment['PATH']}", "sh", "-ec",
            script.replace("client --query", "client --format JSONEachRow "
                           "--output_format_json_quote_64bit_integers 0 --query"),
            needs=SERVER and shutil.which("clickhouse-client"),
            package="ClickHouse (run ./dev checkers)")
        rows = [json.loads(line) for line in said.splitlines()]
        wanted = Counter()
        for inputs in ["eu"], ["eu", "us"]:
            summary = self.summary(*inputs)
            wanted.update(figures(summary, "count", "self", "total").items())
            wanted["[app]", (0, summary["gaps"], summary["total"])] += 1
        self.assertEqual(Counter((row["label"], (row["calls"], row["own"], row["total"]))
                                 for row in rows if "label" in row), wanted)
        self.assertEqual({row["host"]: row["at"] for row in rows if "host" in row},
                         {"web1": 10**9, "web2": 10**9, "web3": 10**9, "": 0})
