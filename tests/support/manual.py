"""The pages of the manual and their code blocks."""

import re

from tests.support.paths import ROOT

DOCS = ROOT / "docs"
PAGES = {page.relative_to(DOCS).as_posix(): page for page in sorted(DOCS.rglob("*.md"))}
PAGES["README.md"] = ROOT / "README.md"


def blocks(page, *languages):
    """Return the language and text of a page's code blocks: of these languages, or all."""
    found = re.findall(r"^ *```(.*)\n((?s:.*?))^ *```", PAGES[page].read_text("utf-8"), re.MULTILINE)
    return [(language, text) for language, text in found if language in languages or not languages]
