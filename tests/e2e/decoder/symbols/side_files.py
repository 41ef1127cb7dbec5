"""Writes jitdumps. A record is (type, time, layout, values, tail)."""

import struct


def load(time, start, size, name, index=0):
    return 0, time, "IIQQQQ", (7, 7, start, start, size, index), name.encode() + bytes(1 + size)


def move(time, old_start, start, size, index=0):
    return 1, time, "IIQQQQQ", (7, 7, start, old_start, start, size, index), b""


def bare(kind, time, body=b""):
    return kind, time, "", (), body


def jitdump(records, order="<", flags=0):
    data = struct.pack(order + "6IQQ", 0x4A695444, 1, 40, 62, 0, 7, 0, flags)
    for kind, time, layout, values, tail in records:
        body = struct.pack(order + layout, *values) + tail
        data += struct.pack(order + "IIQ", kind, 16 + len(body), time) + body
    return data
