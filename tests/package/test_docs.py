"""The docs' links lead somewhere, and their excerpts are the library's own, compiled code."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = {page: page.read_text("utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def found(pattern):
    matches = [(page, match) for page, text in PAGES.items() for match in re.findall(pattern, text, re.DOTALL)]
    assert matches
    return matches


class Docs(unittest.TestCase):
    def test_excerpts_are_in_the_files_that_their_fences_name(self):
        for page, (source, code) in found(r"```c (\S+)\n(.*?)```"):
            with self.subTest(f"{page.name}: {code}"):
                self.assertTrue(" ".join(code.split()) in " ".join((ROOT / source).read_text("utf-8").split()))

    def test_links_lead_to_files(self):
        for page, target in found(r"\]\(([\w./-]+\.\w+)[)#]"):
            with self.subTest(f"{page.name}: {target}"):
                self.assertTrue((page.parent / target).exists())

    def test_paths_in_the_sources_exist(self):
        for page, path in found(r"`((?:lib|cli|tests|bench|scripts|examples)/[\w./-]*\.(?:c|h|py))[` ]"):
            with self.subTest(f"{page.name}: {path}"):
                self.assertTrue((ROOT / path).exists())


if __name__ == "__main__":
    unittest.main()
