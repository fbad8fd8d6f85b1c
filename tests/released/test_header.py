"""Released C++ programs compile against today's header."""

import shutil
import subprocess

import pytest

from codegen.backends.cxx import find_compiler
from tests.commands import ROOT
from tests.pages import save_files
from tests.released import FROZEN

# Not -Wextra, which would refuse a new last member of a struct.
FLAGS = "-std=c++17", "-fsyntax-only", "-Wall", "-Wpedantic", "-Werror"
INCLUDES = ROOT / "generated" / "include", ROOT / "tests" / "host" / "mock"


@pytest.mark.parametrize("source", ["uses_header.cpp", "main.cpp"])
def test_a_program_compiles(source, tmp_path):
    save_files(FROZEN / "docs" / "vendoring.md", tmp_path)
    shutil.copy(FROZEN / "uses_header.cpp", tmp_path)
    includes = [f"-I{folder}" for folder in INCLUDES]
    command = [*find_compiler().command, *FLAGS, *includes, source]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
