"""Where output goes, and what happens when it cannot."""

import os
import resource

from profiles import VERBS, ReaderCase, small_profile


class Output(ReaderCase):
    def setUp(self):
        super().setUp()
        self.input = self.save(small_profile())
        self.output = self.folder / "out"
        self.expected = self.mmprof("summarize", self.input).stdout

    def names(self):
        return {path.name for path in self.folder.iterdir()} - {self.input.name}

    def test_a_file_gets_what_standard_output_would(self):
        for verb in VERBS:
            self.assertEqual(self.mmprof(*verb, self.input, "-o", "out").stdout, "")
            self.assertEqual(self.output.read_text("utf-8"), self.mmprof(*verb, self.input).stdout)
        self.assertEqual(self.names(), {"out"})

    def test_a_replaced_file_keeps_its_mode_and_the_links_to_it(self):
        self.output.touch(0o600)
        (self.folder / "link").symlink_to("out")
        self.mmprof("summarize", self.input, "-o", "link")
        self.assertEqual(self.output.read_text("utf-8"), self.expected)
        self.assertEqual(self.output.stat().st_mode & 0o777, 0o600)

    def test_a_failed_run_leaves_the_old_file(self):
        self.output.write_text("old")
        self.assert_refused("dump", self.input, "/dev/null", "-o", "out", saying="is empty")
        for verb in VERBS:
            self.assert_refused(
                *verb, self.input, "-o", "out", saying="cannot write out: File too large",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
        self.assertEqual((self.output.read_text(), self.names()), ("old", {"out"}))

    def test_a_full_device_and_a_missing_folder_are_errors(self):
        with open("/dev/full", "w") as full:
            for verb in VERBS:
                self.assert_refused(*verb, self.input, stdout=full, saying="No space left")
        self.assert_refused("info", self.input, "-o", "none/out", saying="cannot create none/out")

    def test_a_closed_pipe_is_quiet(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, writer)
        os.close(reader)
        for verb in VERBS:
            self.assertEqual(self.mmprof(*verb, self.input, stdout=writer).stderr, "")

    def test_a_fifo_is_written_to_and_not_replaced(self):
        os.mkfifo(self.output)
        with open(os.open(self.output, os.O_RDONLY | os.O_NONBLOCK), encoding="utf-8") as fifo:
            self.mmprof("summarize", self.input, "-o", self.output)
            self.assertEqual(fifo.read(), self.expected)
        self.assertTrue(self.output.is_fifo())

    def test_dev_stdout_appends_where_standard_output_does(self):
        self.output.write_text("before\n")
        with self.output.open("a") as log:
            self.mmprof("summarize", self.input, "-o", "/dev/stdout", stdout=log)
        self.assertEqual(self.output.read_text("utf-8"), "before\n" + self.expected)

    def test_an_input_is_never_written_to(self):
        self.output.symlink_to(self.input)
        for source, target in (self.input, self.input), ("test", "out"), (".", self.input):
            self.assert_refused("dump", source, "-o", target, saying="is one of the inputs")
        with self.input.open("r+b") as file:
            self.assert_refused("dump", "-", "-o", "out", stdin=file, saying="one of the inputs")
            self.assert_refused("dump", self.input, stdout=file, saying="one of the inputs")
        self.assertEqual(self.input.read_bytes(), small_profile().encode())
