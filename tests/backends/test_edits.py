"""A template or header is edited while a process lives."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from codegen.backends import cxx, loaded
from codegen.backends.cpu import CpuBackend
from tests.backends import probe
from tests.commands import copy_package, python

# Each script compiles `first`, edits the header if asked, and then compiles `second`.
SCRIPT = """
import sys
from pathlib import Path
import numpy as np
import codegen
from codegen.backends import nvrtc
from codegen.emit.templates import include_dir

header, how, edits = include_dir() / "stridegen/mark.h", sys.argv[1], sys.argv[2:]

def mark(name):
    include = '#include "stridegen/mark.h"\\n'
    if how == "nvrtc":
        source = 'extern "C" __global__ void %s(int* out) { *out = MARK; }' % name
        return 1111 if b"1111" in nvrtc.compile_unit(include + source, 90, True) else 0
    if how == "c++":
        from codegen.backends.cxx import build_library
        source = 'extern "C" int %s() { return MARK; }' % name
        return build_library(include + source, [include_dir()])[name]()
    # Angle brackets are left to the compiler, where quoted headers are pasted in.
    source = '''#include "kernel_operator.h"
    #include <stridegen/mark.h>
    extern "C" __global__ __aicore__ void %s(GM_ADDR out) {
      if (MARK != 1111) *out = 0;  // which the model traps
    }''' % name
    try:
        codegen.AscendModel().run(source, np.zeros(1, np.int32))
    except codegen.KernelTrap:
        return 0
    return 1111

mark("first")
if edits:
    header.write_text("#define MARK 2222\\n")
print(mark("second"))
header.write_text("#define MARK 1111\\n")
"""


@pytest.mark.parametrize(
    "how", ["c++", "ascend", pytest.param("nvrtc", marks=pytest.mark.nvrtc)]
)
def test_an_edit_that_is_undone_leaves_nothing_in_the_cache(how, tmp_path):
    package = copy_package(tmp_path / "package")
    (package / "templates/include/stridegen/mark.h").write_text("#define MARK 1111\n")
    # The path makes the keys new, while the cache may keep the model's runtime.
    script = SCRIPT.replace("out) {", f"out) {{ /* {tmp_path} */").replace(
        "() { return", f"() {{ /* {tmp_path} */ return"
    )
    python("-c", script, how, "edit", cwd=tmp_path, package=package)
    assert python("-c", script, how, cwd=tmp_path, package=package) == "1111\n"


def test_an_edit_between_the_key_and_the_compiler(cold_cache, tmp_path, monkeypatch):
    (folder := tmp_path / "include").mkdir()
    (folder / "mark.h").write_text("#define MARK 1\n")
    source, compile_now = (
        '#include "mark.h"\nextern "C" int mark() { return MARK; }',
        cxx._compile,
    )

    def edit_and_compile(*arguments):
        (folder / "mark.h").write_text("#define MARK 2\n")
        return compile_now(*arguments)

    monkeypatch.setattr(cxx, "_compile", edit_and_compile)
    assert [cxx.build_library(source, [folder]).mark() for _ in range(2)] == [1, 2]


def test_a_forgotten_kernel_takes_its_new_template_and_header(tmp_path, monkeypatch):
    header, file = tmp_path / "mine.h", tmp_path / "mine.j2"
    original = probe.Probe.template.read_text()

    @dataclass(frozen=True, kw_only=True)
    class Mine(probe.Probe):
        template = file

    monkeypatch.setattr(probe, "Probe", Mine)
    host = SimpleNamespace(backend=CpuBackend(), xp=np, put=np.copy, get=np.copy)
    for tens, ones in (1, 1), (2, 1), (2, 2):
        file.write_text(f'#include "{header}"\n#define TENS {tens}\n{original}')
        header.write_text(f"#define ONES {ones}\n")
        loaded.forget_user_kernels()
        assert probe.run(host, "put(t, 10 * TENS + ONES);")[0] == 10 * tens + ones
