"""The examples in the README and the docs."""

import re
from typing import NamedTuple

from tests.commands import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^((?:[^\n`].*\n|`[^`].*\n)*)\n*^```(\w*)\n((?s:.*?))^```$", re.M)


class Block(NamedTuple):
    language: str
    text: str
    line: int
    file: str | None  # set if the paragraph before says "Save ... as `name`"

    @property
    def needs_gpu(self):
        return self.text.startswith("# needs a GPU")


def blocks_of(page):
    text, blocks = page.read_text(), []
    for match in _BLOCK.finditer(text):
        saved = re.search(r"\b[Ss]ave\b[^`]*\bas\s`([\w.]+)`", match[1])
        line = text.count("\n", 0, match.start(3))
        blocks.append(Block(match[2], match[3], line, saved and saved[1]))
    assert 2 * len(blocks) == len(re.findall(r"^ *```", text, re.M)), page
    return blocks


def save_files(page, folder):
    for block in blocks_of(page):
        if block.file:
            (folder / block.file).write_text(block.text)
