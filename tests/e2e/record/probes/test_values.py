"""Labels and arguments that come from a call, instants, and USDT markers."""

import os
import unittest

from record.probes.probing import ProbeCase, build
from recording import outline


class Values(ProbeCase):
    def record(self, *options, words=(), level="-O2", compiler="gcc"):
        if self.run_command("gcc", "-E", "-", input="#include <sys/sdt.h>", status=None).returncode:
            raise unittest.SkipTest("sys/sdt.h is not installed")
        return self.probe_unharmed(options, build("values.c", level, compiler=compiler), *words)

    def test_integers_of_each_type_from_registers_and_the_stack(self):
        values = ["arg1:int", "arg1:u32", "arg2:long", "arg2:hex", "arg3:i8", "arg7:int"]
        profile = self.record(*(f"--argument=p_numbers={value}" for value in values))
        self.assertEqual(profile.labels(),
                         ["p_numbers|-1|4294967295|1099511627776|0x10000000000|-1|-7"])

    def test_values_behind_pointers(self):
        profile = self.record("--argument", "p_pass=arg1->0:long", "--argument",
                              "p_pass=arg1+16:string", "--label", "p_pass=arg1->8:string",
                              "--argument", "p_pass=arg1->0x18->8:string")
        self.assertEqual(profile.labels(), ["fold|1|early|emit", "emit|-2|late|(unreadable)"])

    def test_return_values_follow_the_arguments(self):
        for level in ("-O0", "-O2"):
            profile = self.record("--argument", "p_next=return->0:long", "--argument",
                                  "p_next=arg1->0:int", "--label", "p_name=return:string",
                                  "--argument", "main=return:int", level=level)
            self.assertEqual(profile.labels(), ["p_next|1|-2", "p_next|-2|(unreadable)", "emit",
                                                "main|0"])

    def test_any_string_makes_a_label(self):
        words = ["größe <b>", os.fsdecode(b"bad\xff\xfe"), "a\x1eb", "", "x" * 300]
        self.assertEqual(self.record("--label", "p_text=arg1:string", words=words).labels(),
                         ["far", "größe <b>", "bad\ufffd\ufffd", "a b", "p_text", "x" * 255 + "...",
                          "(unreadable)"])

    def test_a_function_as_an_instant(self):
        profile = self.record("--instant", "p_pass", "--argument", "p_pass=arg1->0:int",
                              "-f", "main")
        self.assertEqual([(event.text, event.end is None) for event in profile.events],
                         [("p_pass|1", True), ("p_pass|-2", True), ("main", False)])

    def test_a_loop_at_the_entry_makes_no_more_instants(self):
        profile = self.probe_one("--instant", "p_spin", build("flow.c", "-O2"), "branches")
        self.assertEqual(profile.labels(), ["p_spin"])

    def test_a_marker_has_its_semaphore_set_and_its_arguments_read(self):
        for compiler in ("gcc", "clang"):
            for level in ("-O0", "-O2"):
                with self.subTest(compiler=compiler, level=level):
                    event, = self.record("--marker", "shop:s*", "--argument", "shop:sale=arg1",
                                         "--argument", "shop:sale=arg2:string", "--argument",
                                         "shop:sale=arg3", "--argument", "shop:sale=arg4",
                                         level=level, compiler=compiler).events
                    self.assertEqual((event.kind, event.text, event.end),
                                     ("Marker", "shop:sale|-5|tea|77|200", None))

    def test_pairs_of_markers_nest_with_each_other_and_with_calls(self):
        profile = self.record("--marker-pair", "shop:open,shop:close", "-f", "trade", level="-O0")
        self.assertEqual(outline(profile), "trade(shop:open|1(trade(shop:open|0)))")

    def test_a_marker_that_is_not_there_is_reported(self):
        self.record("--marker", "shop:sael", "-f", "main")
        self.assertIn('"shop:sael" matched no marker; did you mean shop:sale?', self.done.stderr)
