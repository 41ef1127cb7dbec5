"""The man pages, held to what the commands and the headers say."""

import re

from harness import SOURCE
from shipping.examples import MAN_PAGES
from shipping.headers import HEADERS, code, declarations, macros
from shipping.installation import InstalledCase, needs, plain_build_only

PAGES = SOURCE / "docs/man"


def read(page):
    return (PAGES / page).read_text().replace("\\-", "-")


def options_in(lines):
    """Each long option with its letter, as in "-o, --output"."""
    return {option for line in lines
            for option in re.findall(r"(?:-\w, )?--[a-z][a-z-]*", line)}


def described(roff):
    return options_in(re.findall(r"(?m)^\.TP\n(.*)", roff))


def listed(help_text):
    return options_in(re.findall(r"(?m)^  (-.*?)(?:  |=)", help_text))


@plain_build_only
class ManPages(InstalledCase):
    def test_mmrecs_options_are_the_pages(self):
        self.need_counter("exact")
        self.assertEqual(listed(self.mmrec("--help-all").stdout), described(read("mmrec.1")))

    def test_each_verbs_options_and_formats_are_the_pages(self):
        page = read("mmprof.1")
        common = described(re.search(r"(?s)\.SH OPTIONS(.*?)\.SH", page)[1])
        sections = dict(re.findall(r"(?s)\.SS (\w+)(.*?)(?=\n\.S[SH] )", page))
        verbs = re.search(r"(?s)Verbs:\n(.*?)\n\n", self.mmprof("--help").stdout)[1]
        self.assertEqual(re.findall(r"(?m)^  (\w+)", verbs), list(sections))
        for verb, section in sections.items():
            with self.subTest(verb):
                text = self.mmprof(verb, "--help").stdout
                self.assertEqual(listed(text), common | described(section))
                for formats in re.findall(r"=FORMAT +Write ([^(\n]*)", text):
                    self.assertEqual([name for name in re.findall(r"\w+", formats)
                                      if not re.search(rf"\b{name}\b", section)], [])

    def test_the_libraries_pages_have_each_declaration_as_it_is(self):
        for library in HEADERS:
            text = re.sub(r'[\s"]', "", read(f"{library}.3"))
            for name, declaration in declarations(library).items():
                spelling = declaration.replace(" ", "") if "(" in declaration else name
                self.assertTrue(spelling in text, f"{library}.3 lacks {declaration}")
            for name in re.findall(r"\bMMPROF_(?:EXPORT|SUMMARY)_\w+", code(library)):
                self.assertTrue(name in text, f"{library}.3 lacks {name}")

    def test_each_public_name_leads_to_its_page(self):
        expected = {f"{name}.3": f"{library}.3" for library in HEADERS
                    for name in (library, *declarations(library), *macros(library))}
        installed = (self.installation.prefix / "share/man/man3").iterdir()
        self.assertEqual({path.name: path.resolve().name for path in installed}, expected)

    def test_each_setting_in_the_environment_is_described(self):
        sources = [path.read_text() for folder in ("recorder", "decoder", "analyzers", "tools")
                   for path in (SOURCE / folder).rglob("*.c")]
        settings = set(re.findall(r'"(MM(?:REC|PROF)_[A-Z_]+)"', "".join(sources)))
        sections = "".join(re.search(r"(?s)\.SH ENVIRONMENT(.*?)\.SH", read(page.name))[1]
                           for page in PAGES.glob("*.[13]"))
        self.assertEqual(set(re.findall(r"MM(?:REC|PROF)_[A-Z_]+", sections)), settings)

    @needs("mandoc", "man")
    def test_they_are_set_without_a_warning(self):
        pages = [path for path in self.installation.prefix.glob("share/man/man?/*")
                 if not path.is_symlink()]
        self.assertEqual(len(pages), len(MAN_PAGES))
        self.assertEqual(self.run_command("mandoc", "-T", "lint", *pages, status=None).stdout, "")
        for page in pages:
            done = self.run_command("man", "--warnings", "-l", page,
                                    env={"LC_ALL": "C.UTF-8", "MANWIDTH": "80"})
            self.assertEqual(done.stderr, "")
            self.assertIn("SEE ALSO", done.stdout)
