"""What the programs in docs/examples record."""

from harness import BUILD
from recording import RecorderCase


class Examples(RecorderCase):
    def test_compress(self):
        self.mmrec("--no-probes", BUILD / "docs/examples/compress")
        counts = {item["label"]: item["count"] for item in self.summary()["items"]}
        self.assertEqual((counts["block"], counts["deflate fast"], counts["checksum"]),
                         (96, 96, 192))
        self.assertEqual(len(self.load_only("mmrec.data").thread_names), 4)

    def test_queries(self):
        for _ in range(2):
            self.assertEqual(self.run_command(BUILD / "docs/examples/queries").stdout, "144\n")
        labels = self.load_only(".").labels()
        self.assertEqual((len(labels), labels[-1]), (465, "fibonacci|12"))
