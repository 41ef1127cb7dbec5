"""Writes synthetic perf.data files: file or pipe mode, either byte order, compressed or not.

    data = PerfFile()                       # with one cpu-clock event, unless others are given
    data.comm(7, "app", is_exec=True)
    data.mmap(7, 0x1000, 0x1000, "/bin/app")
    data.sample(7, [0x1010, 0x1200])        # innermost first
    data.write(folder / "perf.data")

Records take the keywords time, tid, cpu and event. Without a time, one is 1000 ns after the last.
"""

import struct

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP,
 DATA_PAGE_SIZE, CODE_PAGE_SIZE) = (1 << bit for bit in range(24))
USUAL_FIELDS = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN
HARDWARE, SOFTWARE, TRACEPOINT = range(3)
IN_KERNEL, IN_USER = 1, 2
KERNEL, USER, USER_DEFERRED, GUEST_KERNEL = (2**64 - mark for mark in (128, 512, 640, 2176))
MONOTONIC = 1
NO_TASK = 2**32 - 1


def padded(data, unit=8):
    return data + bytes(-len(data) % unit)


def c_string(text):
    return (text.encode() if isinstance(text, str) else text) + b"\0"


class Event:
    """`format` is the field lines of a tracepoint: see tracepoint()."""

    def __init__(self, name="cpu-clock", kind=SOFTWARE, config=0, fields=USUAL_FIELDS, period=1000,
                 read_format=0, branch_options=0, registers=0, flags=(), format=None):
        self.name, self.kind, self.config, self.fields = name, kind, config, fields
        self.period, self.read_format, self.branch_options = period, read_format, branch_options
        self.registers, self.flags, self.format = registers, flags, format
        self.id = None


def tracepoint(name, config, *declarations, fields=USUAL_FIELDS):
    """An event named SYSTEM:NAME. A declaration is ("int pid", size); they follow the 8 bytes of
    common fields without padding."""
    common = [("unsigned short common_type", 2), ("unsigned char common_flags", 1),
              ("unsigned char common_preempt_count", 1), ("int common_pid", 4)]
    lines, offset = [], 0
    for declaration, size in common + list(declarations):
        signed = int(not declaration.startswith("u"))
        lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n")
        offset += size
    text = (f"name: {name.split(':')[1]}\nID: {config}\nformat:\n{''.join(lines[:4])}\n"
            f"{''.join(lines[4:])}\nprint fmt: \"\"\n")
    return Event(name, TRACEPOINT, config, fields | RAW, period=1, format=text)


class PerfFile:
    """`clock` is a clock id, as from perf record -k. `date` is the wall clock at its time 0."""

    def __init__(self, *events, order="<", clock=None, date=None, attribute_size=128,
                 architecture="x86_64", hostname="elsewhere", release="0.0", command="perf record"):
        self.events = list(events) or [Event()]
        for number, event in enumerate(self.events):
            event.id = 100 + number
        self.order, self.clock, self.attribute_size = order, clock, attribute_size
        self.records = []
        self.now = 10**9
        words = command.split()
        self.features = {3: self.string(hostname), 4: self.string(release),
                         6: self.string(architecture),
                         11: self.pack("I", len(words)) + b"".join(map(self.string, words))}
        if date is not None:
            self.features[29] = self.pack("IIQQ", 1, clock, date + self.now, self.now)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, text):
        data = padded(c_string(text), 64)
        return self.pack("I", len(data)) + data

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def end_round(self):
        self.add(68)

    def circumstances(self, pid, tid=None, time=None, cpu=0, event=None):
        event = event or self.events[0]
        time = self.now + 1000 if time is None else time
        self.now = max(self.now, time)
        return event, {TID: self.pack("II", pid, pid if tid is None else tid),
                       TIME: self.words(time), ID: self.words(event.id),
                       STREAM_ID: self.words(event.id), CPU: self.pack("II", cpu, 0),
                       IDENTIFIER: self.words(event.id)}

    def add_with_trailer(self, kind, body, pid, misc=0, **when):
        event, parts = self.circumstances(pid, **when)
        self.add(kind, body + b"".join(part for field, part in parts.items()
                                       if event.fields & field), misc)

    def comm(self, pid, name, is_exec=False, tid=None, **when):
        body = self.pack("II", pid, tid or pid) + padded(c_string(name))
        self.add_with_trailer(3, body, pid, is_exec << 13, tid=tid, **when)

    def fork(self, parent, pid, tid=None, is_made_up=False, **when):
        body = self.pack("IIIIQ", pid, parent, tid or pid, parent, 0)
        self.add_with_trailer(7, body, parent, is_made_up << 13, **when)

    def exit(self, pid, tid=None, **when):
        self.add_with_trailer(4, self.pack("IIIIQ", pid, 1, tid or pid, 1, 0), pid, tid=tid, **when)

    def mmap(self, pid, start, size, path, offset=0, build_id=None, identity=(0, 0, 0, 0),
             is_data=False, tid=None, **when):
        """An MMAP2. `identity` is the file's major, minor, inode and generation."""
        which = (self.pack("B3x20s", len(build_id), build_id) if build_id
                 else self.pack("IIQQ", *identity))
        body = (self.pack("IIQQQ", pid, tid or pid, start, size, offset) + which
                + self.pack("II", 1 if is_data else 5, 2) + padded(c_string(str(path))))
        misc = IN_USER | is_data << 13 | bool(build_id) << 14
        self.add_with_trailer(10, body, pid, misc, tid=tid, **when)

    def kernel_mmap(self, start, size, path="[kernel.kallsyms]_text", offset=None):
        body = self.pack("IIQQQ", NO_TASK, 0, start, size, start if offset is None else offset)
        self.add_with_trailer(1, body + padded(c_string(path)), 0, IN_KERNEL, time=0)

    def ksymbol(self, start, size, name, is_removed=False, **when):
        body = self.pack("QIHH", start, size, 1, is_removed) + padded(c_string(name))
        self.add_with_trailer(17, body, 0, **when)

    def lost(self, count, **when):
        self.add_with_trailer(2, self.words(self.events[0].id, count), 0, **when)

    def lost_samples(self, count, misc=0, **when):
        self.add_with_trailer(13, self.words(count), 0, misc, **when)

    def build_id(self, path, build_id, is_kernel=False):
        """Lists a file among the header's build ids."""
        body = self.pack("i20sB3x", -1, build_id, len(build_id)) + padded(c_string(str(path)), 64)
        misc = 1 << 15 | (IN_KERNEL if is_kernel else IN_USER)
        self.features[2] = self.features.get(2, b"") + self.record(0, body, misc)

    def sample(self, pid, user=(), kernel=(), period=None, payload=b"", counters=(), branches=(),
               registers=(), stack=b"", callchain=None, ip=None, **when):
        """`payload` follows a tracepoint's common fields. `counters` is the words of a read_format,
        `branches` is (from, to) pairs, and `callchain` replaces what `user` and `kernel` make."""
        event, parts = self.circumstances(pid, **when)
        if callchain is None:
            callchain = [*([KERNEL, *kernel] if kernel else []), *([USER, *user] if user else [])]
        raw = self.pack("HBBI", event.config & 0xFFFF, 0, 0, pid) + payload
        raw += bytes(-(4 + len(raw)) % 8)
        stack = padded(stack)
        index = [0] * (event.branch_options >> 17 & 1)
        parts.update({
            IP: self.words([*kernel, *user, 0][0] if ip is None else ip),
            PERIOD: self.words(event.period if period is None else period),
            READ: self.words(*counters),
            CALLCHAIN: self.words(len(callchain), *callchain),
            RAW: self.pack("I", len(raw)) + raw,
            BRANCH_STACK: self.words(len(branches), *index,
                                     *(word for pair in branches for word in (*pair, 0))),
            REGS_USER: self.words(2 if registers else 0, *registers),
            STACK_USER: self.words(len(stack)) + stack + (self.words(len(stack)) if stack else b""),
        })
        order = [IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, READ, CALLCHAIN, RAW,
                 BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC, TRANSACTION, REGS_INTR,
                 PHYS_ADDR, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE, AUX]
        body = b"".join(parts.get(field, bytes(8)) for field in order if event.fields & field)
        self.add(9, body, IN_KERNEL if kernel else IN_USER)

    def attribute(self, event):
        bits = [18, *event.flags] + [25] * (self.clock is not None)
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in bits)
        known = self.pack("IIQQQQQ24xQQIi", event.kind, self.attribute_size, event.config,
                          event.period, event.fields, event.read_format, flags,
                          event.branch_options, event.registers, 0, self.clock or 0)
        return known.ljust(self.attribute_size, b"\0")[:self.attribute_size]

    def tracing_data(self):
        def sized(text):
            return self.words(len(text)) + text.encode()

        described = [event for event in self.events if event.format]
        if not described:
            return b""
        systems = b"".join(c_string(event.name.split(":")[0]) + self.pack("I", 1)
                           + sized(event.format) for event in described)
        return (b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
                + b"header_page\0" + sized("") + b"header_event\0" + sized("")
                + self.pack("II", 0, len(described)) + systems + self.pack("IIQ", 0, 0, 0))

    def all_features(self):
        names = self.pack("II", len(self.events), self.attribute_size) + b"".join(
            self.attribute(event) + self.pack("I", 1) + self.string(event.name)
            + self.words(event.id) for event in self.events)
        features = {1: self.tracing_data(), 12: names, **self.features}
        return {bit: content for bit, content in sorted(features.items()) if content}

    def compress(self, data, kind, piece=100):
        """One unended zstd frame of stored blocks, cut without regard to the records in it."""
        blocks = (data[at:at + 1000] for at in range(0, len(data), 1000))
        frame = b"\x28\xb5\x2f\xfd\x00\x58" + b"".join(
            (len(block) << 3).to_bytes(3, "little") + block for block in blocks)
        pieces = (frame[at:at + piece] for at in range(0, len(frame), piece))
        return b"".join(self.record(kind, part if kind == 81 else self.words(len(part))
                                    + padded(part)) for part in pieces)

    def pipe_head(self):
        head = self.words(0x32454C4946524550, 16)
        for event in self.events:
            head += self.record(64, self.attribute(event) + self.words(event.id))
        for bit, content in self.all_features().items():
            if bit == 1:
                head += self.record(66, self.pack("II", len(padded(content)), 0)) + padded(content)
            elif bit == 2:
                while content:
                    size = struct.unpack_from(self.order + "H", content, 6)[0]
                    head += self.pack("I", 67) + content[4:size]
                    content = content[size:]
            else:
                head += self.record(80, self.words(bit) + content)
        return head

    def to_bytes(self, pipe=False, compressed=None, killed=False):
        """`compressed` is the type of record to use, 81 or 83."""
        data = b"".join(self.records)
        if compressed:
            data = self.compress(data, compressed)
        if pipe:
            return self.pipe_head() + data
        ids = b"".join(self.words(event.id) for event in self.events)
        entries = b"".join(self.attribute(event) + self.words(104 + 8 * number, 8)
                           for number, event in enumerate(self.events))
        start = 104 + len(ids) + len(entries)
        features = self.all_features()
        header = self.words(0x32454C4946524550, 104, self.attribute_size + 16, 104 + len(ids),
                            len(entries), start, 0 if killed else len(data), 0, 0,
                            sum(1 << bit for bit in features), 0, 0, 0)
        table, offset = b"", start + len(data) + 16 * len(features)
        for content in features.values():
            table += self.words(offset, len(content))
            offset += len(content)
        end = b"" if killed else table + b"".join(features.values())
        return header + ids + entries + data + end

    def write(self, path, **options):
        path.write_bytes(self.to_bytes(**options))
        return path
