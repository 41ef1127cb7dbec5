"""Builds tracepoint payloads, EventHeader ones too, and reads what `mmprof dump` makes of them."""

import json
import struct

from decoder.perf.perf_files import PerfFile, c_string, tracepoint
from profiles import ReaderCase

(STRUCT, VALUE8, VALUE16, VALUE32, VALUE64, VALUE128, TERMINATED8, TERMINATED16, TERMINATED32,
 COUNTED8, COUNTED16, COUNTED32, BINARY) = range(1, 14)
VARIABLE = 0x40
(DEFAULT, UNSIGNED, SIGNED, HEXADECIMAL, ERRNO, PID, TIME, BOOLEAN, REAL, BYTES, LATIN1, UNICODE,
 MARKED, XML, JSON, UUID, PORT, ADDRESS, OLD_ADDRESS) = range(19)


def user_event(name="Shop_L4K2aGteam", config=1):
    return tracepoint("user_events:" + name, config, ("u8 eventheader_flags", 1), ("u8 version", 1),
                      ("u16 id", 2), ("u16 tag", 2), ("u8 opcode", 1), ("u8 level", 1))


def define(name, encoding, format=None, tag=None, count=None, order="<"):
    """The definition of one field. For a struct, `format` is the number of its members."""
    more = b"" if format is None else bytes([format | (tag is not None) << 7])
    numbers = [number for number in (tag, count) if number is not None]
    return (c_string(name) + bytes([encoding | bool(more) << 7 | (count is not None) << 5]) + more
            + struct.pack(f"{order}{len(numbers)}H", *numbers))


def eventheader(name, definitions=b"", values=b"", order="<", activity=None, version=0, id=0, tag=0,
                opcode=0, level=4, extensions=()):
    """A payload, from eventheader_flags on. `extensions` is further (kind, bytes) pairs."""
    blocks = [*extensions, *([(2, activity)] if activity else []),
              (1, c_string(name) + definitions)]
    flags = 5 | (order == "<") << 1
    payload = struct.pack(order + "BBHHBB", flags, version, id, tag, opcode, level)
    for left, (kind, block) in zip(range(len(blocks), 0, -1), blocks):
        payload += struct.pack(order + "HH", len(block), kind | (left > 1) << 15) + block
    return payload + values


def recording_of(event, *payloads, order="<"):
    data = PerfFile(event, order=order)
    for payload in payloads:
        data.sample(7, payload=payload)
    return data


def strict_json(text):
    """Refuses what Python lets through: NaN, infinities and repeated names."""
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    def unique(pairs):
        if len(dict(pairs)) != len(pairs):
            raise ValueError(f"a name is repeated in {pairs}")
        return dict(pairs)

    return json.loads(text, parse_constant=refuse, object_pairs_hook=unique)


class DumpCase(ReaderCase):
    def records(self, data, *options):
        """The JSON dump of a PerfFile or a path. Leaves the warnings in self.warnings."""
        path = data.write(self.folder / "perf.data") if isinstance(data, PerfFile) else data
        done = self.mmprof("dump", "--format", "json", *options, path)
        self.warnings = done.stderr
        return [strict_json(line) for line in done.stdout.split("\n")[:-1]]

    def samples(self, data, *options):
        return [record for record in self.records(data, *options) if record["type"] == "sample"]
