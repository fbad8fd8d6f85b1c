"""Runs the examples in the README and the docs, a page at a time."""

import re

import pytest

from tests import examples
from tests.pages import PAGES


@pytest.mark.parametrize(
    ("page", "blocks"),
    [
        param
        for page in PAGES
        for param in examples.python_params(page, examples.python_blocks(page))
    ],
)
def test_python_examples(page, blocks, tmp_path):
    examples.run_python(page, blocks, tmp_path)


@pytest.mark.parametrize(
    "page", [*filter(examples.commands_of, PAGES)], ids=lambda page: page.name
)
def test_command_examples(page, tmp_path):
    examples.run_commands(page, examples.commands_of(page), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    links = re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
