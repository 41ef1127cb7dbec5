"""Valid inputs of every kind that is parsed, made by the project's own writers. Each function
takes a test case, whose folder it may use, and returns a list of bytes."""

import gzip
import re
import struct

from decoder.perf.perf_files import MONOTONIC, Event, PerfFile, tracepoint
from decoder.symbols import side_files
from decoder.symbols.side_files import bare, load, move
from harness import BUILD, SOURCE
from profiles import INSTRUCTIONS, Profile, counted, packed, recorded, sampled, small_profile

FIXTURES = SOURCE / "tests/e2e/fixtures"


def fixture(name):
    return gzip.decompress((FIXTURES / f"{name}.gz").read_bytes())


def tour(profile):
    """Every sort of event and string, on two threads."""
    profile.map(1, profile.call("parse", "a.c", "é\n<b>"))
    profile.map(2, profile.string("lex ", 1))
    profile.name_thread(1, "main").integer("depth", -5, time=3).integer("bytes", 9, kind="Count")
    profile.intervals((2, 10, 20), (1, 5, 30), (1, 0, 4000), ("emit", 10, 3 * 10**9, 2))
    return profile.instant("miss", 4001).unfinished("wait", 4100, 5000)


def stacks(profile):
    """Samples and waits, with every member of a location, and one that is deferred."""
    inlined = profile.location(("min", "a.h", 3, 1), ("draw", "b.c", 40, 30), module="/bin/app",
                               build_id="ab12", address=0x1400)
    profile.map(1, profile.location("fib"))
    profile.name_thread(1, "main").samples(["main", inlined], 2).sample(["[cut stack]", 1], count=2)
    return profile.sample("[not sampled]", count=0).wait("main;[wait futex]", 2**48, 5, thread=2)


def counts(profile):
    """Every record of exact counts."""
    inlined = profile.location(("min", "a.h", 3, 1), ("draw", "b.c", 40, 30), module="/bin/app")
    profile.context(["main"], "draw", 2, {inlined: 2**50, "draw": 9}).context([], "main", 1, {})
    profile.context([], "lex", 3, {"lex": 7}, thread=2, kind="mmrec.merged_counts")
    profile.integer(profile.stack(["main", inlined]), 8, 2, "mmrec.merged_stack")
    profile.integer(inlined, 8, 2, "mmrec.function_total").interval("app", 0, 9, kind="Process")
    return profile.integer("", 20, kind="mmrec.thread_total", time=0)


def rustc(version):
    profile = Profile(version, cmd="rustc --crate-name app \\u{e9}\\' src/lib.rs")
    profile.map(1, profile.call("typeck", "main"))
    for start, kind in enumerate(["Query", "GenericActivity", "QueryBlocked",
                                  "IncrementalLoadResult", "IncrementalResultHashing"]):
        profile.interval(1, 10 - start, 20 + start, kind=kind)
    profile.instant(1, 30, kind="QueryCacheHit").integer(1, 4, kind="QueryCacheHitCount")
    return profile.integer(profile.call("object_file", "a.o"), 512, kind="ArtifactSize")


def awaiting_sums(**facts):
    """Its sums are the string that is added next. The labels 1 and 2 are there for them."""
    profile = tour(recorded()).instant(1, 7000, kind="mmrec.summed").interval(1, 6000, 7000)
    profile.instant(1, 15, kind="mmrec.detail_start")
    placeholder = 999999999
    profile.describe(mmrec={"version": 1, "sums": placeholder, "hook_inside": 9000,
                            "summed_hook_inside": 9000, "summed_hook_outside": 20000, **facts})
    return profile.encode().replace(b"%d" % placeholder, b"%d" % profile.next_id())


def sums(case):
    """Every sort of record."""
    records = [(0, 1, 6000, 2000), (3, 1, 0, 1, 1, 1000, 30, 1500, 1500, 500),
               (3, 2, 1, 2000, 0, 900, 0, 0, 50, 0), (4, 2, 0, 1, 0, 20, 0, 20, 20, 0),
               (5, 1, 0, 1, 0, 10, 0, 10, 10, 0), (1, 2), (2, 0, 1999), (2, 50, 1),
               (6, 1, 3, 0, 0, 0, 0, 0), (7, 2, 2, 0x4010 << 48, 2**63 + 1, 2**63 + 3, 3, 6500),
               (8, 1, 2, 2**64 - 1, 0, 0, 0, 0), (0, 2, 0, 2**50),
               (3, 2, 0, 0, 0, 2**49, 0, 9, 0, 0)]
    text = "0" + "".join(packed(number) for record in records for number in record)
    return [text.encode(), text.replace(packed(6000), packed(1), 1).encode()]


def furnish(case):
    """The sound files that the targets' commands name beside their input."""
    case.save(tour(recorded()), "sound")
    case.mmprof("check", "--update", "-b", "baseline.json", "--limit", "p*=1%", "--ignore", "wait",
                "--floor", "2", "sound")
    case.mmprof("summarize", "-f", "json", "-o", "summary.json", "sound")
    case.save(elf(case)[0], "specimen.so")
    for name in "mm_profdata", "mm_profdata.side":
        case.save(fixture(f"killed-1.{name}"), f"killed.{name}")
        case.save(fixture(f"killed-2.{name}"), f"ring.{name}")
    case.save(awaiting_sums(), "sums")
    case.save(awaiting_sums(summed_below=1, overwritten=9), "whole_sums")


def mm_profdata(case):
    doubtful = Profile(mmrec={"invalid": "shared", "warning": "hot", "lost": 3, "complete": False})
    sized = recorded()
    sized.instant(sized.call("send", "12"), 1).interval(sized.call("malloc", "0x20"), 0, 9)
    profiles = [small_profile(counter=INSTRUCTIONS), tour(recorded()), tour(doubtful), sized,
                stacks(sampled(facts={"source": "b.c"})), counts(counted()), *map(rustc, (7, 8, 9))]
    files = [profile.encode() for profile in profiles] + [tour(recorded()).encode(page_size=50)]
    return files + [gzip.compress(files[1], level, mtime=0) for level in (0, 9)]


def samples(case):
    tagged = sampled(facts={"host": "web1", "tags": {"region": "eu"}})
    return [profile.encode() for profile in (stacks(sampled()), stacks(tagged), counts(counted()))]


def side_file(case, stem="killed-1"):
    """Changes that change nothing, as profiles.c lays them out: one for each place in use."""
    changes = []
    for flag, name in (0, "mm_profdata.side"), (0x80, "mm_profdata"):
        data = fixture(f"{stem}.{name}")
        starts = {used.start() // 64 * 64 for used in re.finditer(b"[^\0]", data)}
        changes += [struct.pack("<I", start | (flag | 64) << 24) + data[start:start + 64]
                    for start in sorted(starts) if start < 512 or start - 256 not in starts]
    return changes + [b"".join(changes)]


def ring_file(case):
    return side_file(case, "killed-2")


def baseline(case):
    case.save(rustc(9), "rustc")
    case.mmprof("measureme", "summarize", "summarize", "--json", "rustc")
    case.mmprof("summarize", "-f", "json", "-o", "queries.json", "rustc")
    texts = [(case.folder / f"{name}.json").read_text("utf-8")
             for name in ("baseline", "summary", "rustc", "queries")]
    texts.append((SOURCE / "tests/e2e/analyzers/gate/baseline-2.json").read_text("utf-8"))
    return [text.encode() for text in texts] + [texts[0].encode("utf-16")]


def filters(case):
    return [text.encode() for text in (
        "a*>1.5ms;operator>>2h", "k=v\\,w,x=",
        "*@3>10", "parse|lex@2>1ms", "p?rse*", "parser::parse(*)", "label,thread", "total", "12",
        "0.5%", "pa*=1.25%", "1.5ms", "250 µs", "64M", "2GiB", "1e3", "instructions:u",
        "instructions-minus-irqs:u", "task-clock", "perf::cycles:u", "arg7->16+0x8:string",
        "arg8+1:u16", "1=red,50=#00ff00", "\ufeff# saved\r\nmain app\r\n\r\n_ZN1a1bEv\n")]


def elf(case):
    """The second has a symbol whose version looks like the suffix of a cold part."""
    specimen = (BUILD / "tests/fuzz/specimen.so").read_bytes()
    return [specimen, specimen.replace(b"other_name", b"oth@r.cold")]


def line_tables(case):
    """The debug sections of each specimen, as binaries.c takes them."""
    found = []
    for version in 4, 5:
        name = f"lines-{version}.so"
        data = (BUILD / "tests/fuzz" / name).read_bytes()
        listing = case.run_command("readelf", "-SW", case.save(data, name)).stdout
        spans = [(int(start, 16), int(start, 16) + int(size, 16)) for start, size
                 in re.findall(r"\] \.debug_\w+ +\w+ +\w+ (\w+) (\w+)", listing)]
        found.append(bytes([version]) + data[min(spans)[0]:max(spans)[1]])
    return found


def eventheader(case):
    """An event for each encoding in each of some formats, alone and in both kinds of array."""
    def event(definitions, values, order="<"):
        metadata = b"Name;key=value\0" + definitions
        return (struct.pack(order + "BBHHBBHH", 7 if order == "<" else 5, 0, 1, 2, 1, 5, 32, 0x8002)
                + bytes(range(32)) + struct.pack(order + "HH", len(metadata), 1) + metadata
                + values)
    values = b"\4\0ab\0\0\1\0c\0\0\0" * 12
    events = [event(b"".join(b"f\0" + bytes([encoding | array | 0x80, form])
                             + b"\2\0" * (array == 0x20) for array in (0, 0x20, 0x40)), values)
              for encoding in range(2, 14) for form in range(encoding % 3, 19, 3)]
    nested = b"outer\0\xc1\x82\1\0inner\0\x81\1a\0\2b\0\4"
    return events + [event(nested, values), event(nested, b"\0\1" + values, ">")]


def tracepoints():
    return [tracepoint("sched:sched_switch", 1, ("char prev_comm[16]", 16), ("pid_t prev_pid", 4),
                       ("long prev_state", 8), ("char next_comm[16]", 16), ("pid_t next_pid", 4)),
            tracepoint("kmem:rss_stat", 2, ("unsigned int mm_id", 4), ("unsigned int curr", 4),
                       ("int member", 4), ("long size", 8), ("__data_loc char[] name", 4),
                       ("__rel_loc u8[] bytes", 4), ("u16 pair[2]", 4), ("void * place", 8),
                       ("char rest[]", 0)),
            tracepoint("user_events:Provider_L5K1", 3, ("u8 eventheader_flags", 1))]


def tracing_data(case):
    payload = struct.pack("<16I", *[2 << 16 | 4] * 16)
    return [payload + PerfFile(event, order=order).tracing_data()
            for event in tracepoints() for order in "<>"]


def perf_tour(order="<"):
    """Samples of a process that forks, and the tracepoints that have a meaning."""
    switch, memory, user = tracepoints()
    data = PerfFile(Event(), switch, memory, user, order=order, clock=MONOTONIC, date=10**18)
    data.kernel_mmap(2**64 - 2**31, 2**24)
    data.comm(7, "app", is_exec=True)
    data.mmap(7, 0x1000, 0x1000, "specimen.so")
    data.sample(7, [0x1400, 0x1420], [2**64 - 2**31 + 8])
    data.fork(7, 8)
    data.end_round()
    data.sample(8, [0x1410], event=memory, payload=data.pack("IIiq", 1, 1, 1, 4096) + bytes(20))
    data.sample(7, event=switch, payload=data.pack("16siq16si", b"app", 7, 1, b"app", 8))
    activity = eventheader(None)[0]
    for opcode in b"\1", b"\2":
        data.sample(7, event=user, payload=activity[:6] + opcode + activity[7:])
    data.sample(8, [0x9000, 0x1420])
    data.exit(8)
    return data


def perf_data(case):
    every = PerfFile(Event(fields=2**24 - 1, read_format=15, branch_options=1 << 17,
                           registers=0x1C0))
    every.mmap(7, 0x1000, 0x1000, "specimen.so", build_id=bytes(range(20)))
    every.build_id("specimen.so", bytes(20))
    every.ksymbol(2**64 - 4096, 64, "bpf_program")
    every.lost(3)
    every.lost_samples(2)
    every.sample(7, [0x1400], counters=[1, 5, 5, 9, 100], branches=[(1, 2)],
                 registers=[0x7010, 0x7000, 0x1400], stack=bytes(range(64)))
    return [every.to_bytes(), every.to_bytes(pipe=True), perf_tour(">").to_bytes(),
            *(perf_tour().to_bytes(**options) for options in (
                {}, {"pipe": True}, {"killed": True}, {"compressed": 81},
                {"compressed": 83, "pipe": True}))]


def jitdump(case):
    records = [load(10, 0x9000, 4, "first", 1), bare(2, 11, bytes(16)),
               load(12, 0x9002, 4, "second", 2), move(13, 0x9000, 0x9100, 4, 1), bare(3, 2**62)]
    return [side_files.jitdump(records, order) for order in "<>"]


def d_log(case):
    fib, add = "_D5small3fibFkZm", "_D5small3Acc__T3addTiZQhMFNaNbNfiZv"
    blocks = [f"\t1\t_Dmain\n\t6\t{fib}\n{fib}\t7\t800\t800\n\t6\t{fib}\n",
              f"\t4\t_Dmain\n{add}\t4\t42\t42\n",
              f"_Dmain\t0\t830\t-12\n\t1\t{fib}\n\t4\t{add}\n"]
    text = "".join("-" * 18 + "\n" + block for block in blocks)
    return [f"{text}\n======== {timer} ========\n\n  Num  Tree\n  7  0  fib\n".encode()
            for timer in ("Timer Is 1000000 Ticks/Sec, Times are in Microsecs",
                          "Timer frequency unknown, Times are in Megaticks")]


def symbol_lists(case):
    return [b"\xef\xbb\xbf7f00 10 name\r\n\r\n0x7f08 0x20 two words", b"10 20 span\n15 18 inner\n",
            b"ffffffff81000000 T _text\nffffffffc0000000 t f\t[mod]\nffffffffc0000010 d data\n"]
