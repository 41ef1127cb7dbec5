"""A perf.data with a little of everything, and an mmrec profile of the same run."""

from decoder.perf.perf_files import HARDWARE, MONOTONIC, Event, PerfFile, tracepoint
from profiles import recorded

MS = 10**6
START = 10**9  # on CLOCK_MONOTONIC
DATE = 10**18
PID = 5_000_007  # No real process has it, so no /tmp/perf-PID.map does.
LIBRARY, MAIN, HOT, KERNEL = 0x1010, 0x9000, 0x9100, 0xFFFFFFFFC0000000
CYCLES = {"name": "cycles", "kind": HARDWARE}
STACKS = {"main;hot": 6 * MS, "main;hot;tick_[k]": MS, "main;[libgone.so]": 3 * MS}


def sampled_run(folder, **event):
    """A shell execs app at 10 ms. That runs for 6 ms from 20 ms on, and for 4 ms from 50 ms on."""
    rss = tracepoint("kmem:rss_stat", 1, ("unsigned int mm_id", 4), ("unsigned int curr", 4),
                     ("int member", 4), ("int unused", 4), ("long size", 8))
    fault = tracepoint("demo:fault", 2, ("int code", 4))
    data = PerfFile(Event(period=MS, **event), rss, fault, clock=MONOTONIC, date=DATE)
    (folder / f"perf-{PID}.map").write_text(f"{MAIN:x} 100 main\n{HOT:x} 100 hot\n")
    (folder / "marker-1.txt").write_text("".join(
        f"{START + start * MS} {START + end * MS} {name}\n"
        for start, end, name in [(20, 40, "load"), (30, 52, "draw")]))

    def at(milliseconds):
        return {"time": START + milliseconds * MS}

    data.comm(PID, "sh", is_exec=True, **at(0))
    data.sample(PID, [0x7000], **at(1))
    data.comm(PID, "app", is_exec=True, **at(10))
    data.mmap(PID, 0x1000, 0x1000, "/nowhere/libgone.so", **at(10))
    data.mmap(PID, MAIN, 0x1000, "//anon", **at(10))
    data.mmap(PID, 0x20000, 0x1000, folder / "marker-1.txt", **at(10))
    data.ksymbol(KERNEL, 0x100, "tick", **at(10))
    for time in range(20, 26):
        data.sample(PID, [HOT, MAIN + 9], **at(time))
    for time, size in (30, 8192), (31, 4096):
        payload = data.pack("IIiiq", 1, 1, 1, 0, size)
        data.sample(PID, [MAIN], event=rss, payload=payload, **at(time))
    data.sample(PID, [HOT, MAIN + 9], event=fault, payload=data.pack("i", -14), **at(32))
    data.sample(PID, [HOT, MAIN + 9], [KERNEL], **at(50))
    for time in range(51, 54):
        data.sample(PID, [LIBRARY, MAIN + 9], **at(time))
    return data.write(folder / "perf.data")


def scopes_of_the_run():
    """It starts at 15 ms, and has a scope named like a sampled function."""
    start = START + 15 * MS
    profile = recorded(monotonic_start=start, start_time=DATE + start, process_id=PID)
    profile.interval(profile.call("hot", "a.c"), 5 * MS, 11 * MS, PID)
    for time, value in (1, 5), (2, 9), (30, 7):
        profile.integer("depth", value, PID, time=time * MS)
    return profile.interval("frame", 0, 40 * MS, PID).name_thread(PID, "app")
