"""The released docs' examples, but for those that test_docs.py still runs."""

import pytest

from tests import examples
from tests.pages import PAGES, blocks_of
from tests.released import FROZEN

RELEASED_PAGES = sorted((FROZEN / "docs").glob("*.md"))


def saved_files(page):
    return {(block.file, block.text) for block in blocks_of(page) if block.file}


def with_the_same_files(page, current):
    """An example is the same only if the files that it reads are."""
    return [other for other in current if saved_files(page) <= saved_files(other)]


def dropped_blocks(page, current=PAGES):
    pages = with_the_same_files(page, current)
    held = {block.text for other in pages for block in examples.python_blocks(other)}
    return [block for block in examples.python_blocks(page) if block.text not in held]


def dropped_commands(page, current=PAGES):
    """All or none, as a command may read what an earlier one wrote."""
    commands = examples.commands_of(page)
    pages = with_the_same_files(page, current)
    held = any({*commands} <= {*examples.commands_of(other)} for other in pages)
    return [] if held else commands


@pytest.mark.parametrize(
    ("page", "blocks"),
    [
        param
        for page in RELEASED_PAGES
        for param in examples.python_params(page, dropped_blocks(page))
    ],
)
def test_python_examples(page, blocks, tmp_path):
    examples.run_python(page, blocks, tmp_path)


@pytest.mark.parametrize(
    "page", [*filter(dropped_commands, RELEASED_PAGES)], ids=lambda page: page.name
)
def test_command_examples(page, tmp_path):
    examples.run_commands(page, dropped_commands(page), tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "blocks", "commands"),
    [
        ("Save as", "Save this as", 0, 0),
        ("np.arange(12.0)", "np.arange(12)", 1, 0),
        ("--out rolled", "--out other", 0, 5),
        ("if (rest >= p.items)", "if (p.items <= rest)", 1, 5),
    ],
)
def test_an_example_runs_here_once_the_docs_change_it(
    old, new, blocks, commands, tmp_path
):
    page, edited = FROZEN / "docs" / "adding-an-op.md", tmp_path / "page.md"
    edited.write_text(page.read_text().replace(old, new))
    assert len(dropped_blocks(page, [edited])) == blocks
    assert len(dropped_commands(page, [edited])) == commands
