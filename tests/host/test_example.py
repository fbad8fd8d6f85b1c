"""The example program on the CPU shim, and the public header alone."""

from codegen.backends.base import Region
from codegen.backends.cxx import build_library
from codegen.emit.host import host_files
from tests.host.library import run

ALL_MEMORY = [Region(0, 1 << 62, True)]


def test_the_example_is_right(library, monkeypatch):
    monkeypatch.setattr(library, "on_launch", lambda launch: run(launch, ALL_MEMORY))
    assert library.dll.run_example() == 0


def test_the_example_notices_kernels_that_do_nothing(library):
    assert library.dll.run_example() == 1


def test_the_public_header_needs_no_other():
    header = host_files([])["include/stridegen/stridegen.h"].replace("#pragma once", "")
    source = header + 'extern "C" int starts_ok() { return stridegen::Status().ok(); }'
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    assert build_library(source, [], flags).starts_ok()
