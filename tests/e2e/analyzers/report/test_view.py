"""The server of mmprof view, without a browser."""

import http.client
import socket
import subprocess
from urllib.parse import urlencode, urlsplit

from analyzers.report.pages import Payload, ViewCase
from profiles import Profile, figures, sampled, small_profile


class Server(ViewCase):
    def start(self, *arguments, **options):
        self.address = urlsplit(self.serve(*arguments, **options))
        self.page = Payload(self.get()[1])

    def get(self, name="", path=None, method="GET", host=None):
        connection = http.client.HTTPConnection(self.address.netloc)
        self.addCleanup(connection.close)
        connection.request(method, path or self.address.path + name,
                           headers={"Host": host or self.address.netloc})
        self.response = connection.getresponse()
        return self.response.status, self.response.read().decode()

    def ask(self, topic, **question):
        return self.get(f"{topic}?{urlencode({'stamp': self.page['stamp'], **question})}")

    def test_it_answers_only_on_loopback_to_its_own_name_and_under_its_secret(self):
        self.start("--no-open", self.save(small_profile()))
        self.assertRegex(self.address.geturl(), r"^http://127\.0\.0\.1:\d+/[0-9a-f]{32}/$")
        with open("/proc/net/tcp") as table:
            self.assertIn(f"0100007F:{self.address.port:04X} 00000000:0000 0A", table.read())
        wrong = self.address.path[:-2] + "g/"
        for expected, request in (
                (200, {"host": "LOCALHOST:9"}), (403, {"host": "example.org"}),
                (403, {"host": "localhost.example.org"}), (404, {"path": "/"}),
                (404, {"path": wrong}), (404, {"name": "../../etc/passwd"}),
                (501, {"method": "POST"})):
            status, text = self.get(**request)
            self.assertEqual((status, "parse" in text), (expected, expected == 200), request)
        self.assertNotIn(self.address.path, self.serve("--no-open", "test"))

    def test_a_bad_question_gets_its_reason_and_the_server_goes_on(self):
        self.start("--no-open", self.save(small_profile()))
        for expected, reason, topic, question in (
                (400, "before", "costs", {"from": 5, "to": 5}),
                (400, "to", "costs", {"to": "-1"}), (400, "mode", "costs", {"mode": "x"}),
                (400, "function", "source", {}), (422, "no timeline", "timeline", {"run": 1}),
                (422, "no samples", "costs", {"mode": "cpu"})):
            status, text = self.ask(topic, **question)
            self.assertEqual((status, reason in text), (expected, True), text)
        self.assertEqual(self.get("costs?%zz")[0], 400)
        self.assertEqual(Payload(self.ask("costs", mode="intervals")[1]).rows(), self.page.rows())

    def test_a_range_stays_within_that_of_the_command_line(self):
        self.start("--no-open", "--from", "20", self.save(small_profile()))
        answer = Payload(self.ask("costs", mode="intervals", **{"from": 0, "to": 70})[1])
        self.assertEqual(answer.rows(), figures(self.summary("--from", "20", "--to", "70", "test"),
                                                "count", "self", "total"))

    def test_source_comes_only_from_files_that_the_profile_names(self):
        for name in "named.c", "other.c":
            (self.folder / name).write_text(f"text of {name}\n")
        profile = sampled()
        path = self.save(profile.sample([("main", str(self.folder / "named.c"), 1)], time=0))
        self.start("--no-open", "--trust-sources", path)
        self.assertIn("text of named.c", self.ask("source", function="main")[1])
        for function in self.folder / "other.c", "other.c", "*":
            self.assertNotIn("text of", self.ask("source", function=function)[1])
        for options in [], ["--source"]:
            page = self.mmprof("report", "--trust-sources", *options, path).stdout
            self.assertEqual("named.c" in page, bool(options))

    def test_a_new_recording_is_never_mixed_with_the_old_and_a_reload_shows_it(self):
        self.save(small_profile(), "mmrec.data/a.mm_profdata")
        self.start("--no-open")
        (self.folder / "mmrec.data/a.mm_profdata").unlink()
        self.assertEqual(self.get()[0], 422)
        self.save(Profile().interval("fresh", 0, 5), "mmrec.data/b.mm_profdata")
        for _ in range(2):
            self.assertEqual(self.ask("costs", mode="intervals")[0], 409)
            self.assertEqual(Payload(self.get()[1]).rows(), {"fresh": (1, 5, 5)})

    def test_a_pipe_is_read_once_and_answers_many_times(self):
        with subprocess.Popen(["cat", self.save(small_profile())], stdout=subprocess.PIPE) as cat:
            self.start("--no-open", "-", stdin=cat.stdout)
        for _ in range(2):
            self.assertEqual(Payload(self.ask("costs", mode="intervals", to=20)[1]).rows(),
                             {"lex": (1, 10, 10), "parse": (1, 10, 20)})

    def test_the_browser_gets_an_address_that_works_once(self):
        self.run_command("mkfifo", "opened")
        self.start(self.save(small_profile()),
                   env={"BROWSER": "./absent:sh -c 'echo $0 > opened' %s"})
        ticket = urlsplit((self.folder / "opened").read_text().strip())
        self.assertNotEqual(ticket.path, self.address.path)
        self.assertEqual((self.get(path=ticket.path)[0], self.response.getheader("Location")),
                         (303, self.address.path))
        self.assertEqual(self.get(path=ticket.path)[0], 404)

    def test_what_cannot_be_served_is_refused_at_once(self):
        path = self.save(small_profile())
        self.assert_refused("view", "--no-open", "absent", saying="cannot open absent")
        self.assert_refused("view", "-o", "x", path, saying="mmprof report", status=2)
        self.assert_refused("view", "--port", "65536", path, saying="65535", status=2)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            self.assert_refused("view", "--no-open", "--port", str(taken.getsockname()[1]), path,
                                saying="in use; choose another --port")
