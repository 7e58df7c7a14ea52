"""The pages of the manual and their code blocks."""

import re

from tests.support.paths import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, *languages):
    """Return the language and text of a page's code blocks: of these languages, or all."""
    found = re.findall(r"^ *```(.*)\n((?s:.*?))^ *```", PAGES[page].read_text("utf-8"), re.MULTILINE)
    return [(language, text) for language, text in found if language in languages or not languages]
