"""Runs the examples of a page."""

import contextlib
import importlib.util
import json
import re
import shlex

import pytest

from codegen.cli import main
from tests.commands import python, stridegen, stridegen_process
from tests.machine import skip_without_nvrtc
from tests.pages import blocks_of, save_files

# A page's blocks share their names, and keep their line numbers for tracebacks.
RUN_BLOCKS = """
import json, sys
for line, text in json.loads(sys.argv[2]):
    exec(compile("\\n" * line + text, sys.argv[1], "exec"))
"""
OPTIONAL = ("cupy", "dask", "distributed", "jax", "torch")


def python_blocks(page):
    return [b for b in blocks_of(page) if b.language == "python" and not b.file]


def commands_of(page):
    shell = [b for b in blocks_of(page) if b.language in ("sh", "bash", "console")]
    text = "".join(b.text for b in shell if not b.needs_gpu).replace("\\\n", " ")
    program = r"^(?:\$ )?(?:\.venv/bin/)?(?:stridegen|python -m codegen) (.*)"
    return [
        shlex.join(shlex.split(re.split(r" [>|&]", line)[0], comments=True))
        for line in re.findall(program, text, re.M)
    ]


def python_params(page, blocks):
    """The blocks that need no GPU, and all of them if some do."""
    if on_cpu := [block for block in blocks if not block.needs_gpu]:
        yield pytest.param(page, on_cpu, id=page.name)
    if on_cpu != blocks:
        yield pytest.param(page, blocks, id=f"{page.name}-gpu", marks=pytest.mark.gpu)


def run_python(page, blocks, folder):
    text = "".join(block.text for block in blocks)
    for module in OPTIONAL:
        is_used = re.search(rf"^\s*(import|from) {module}\b", text, re.M)
        if is_used and not importlib.util.find_spec(module):
            pytest.skip(f"needs {module}")
    save_files(page, folder)
    numbered = json.dumps([(block.line, block.text) for block in blocks])
    python("-c", RUN_BLOCKS, page, numbered, cwd=folder)


def is_cheap(words):
    if words[0] == "build":
        narrow = {"--op", "--rank"} <= {*words} or {"--op", "--plugin"} <= {*words}
        return narrow or {"--op", "--emit-only"} <= {*words}
    return words[0] != "clear-cache"


def run_commands(page, commands, folder):
    save_files(page, folder)
    with contextlib.chdir(folder):
        for command in commands:
            _run_command(command, folder)


def _run_command(command, folder):
    name, *rest = words = shlex.split(command)
    if {"--ptx", "--arch"} & {*words}:
        skip_without_nvrtc()
    if not is_cheap(words):
        main.commands[name].make_context(name, rest)  # its options still exist
    elif {"--plugin", "--sanitize"} & {*words}:
        stridegen_process(command, folder)
    else:
        stridegen(command)
