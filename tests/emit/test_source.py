"""A folder states each struct once, and each body once in a file."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass

import pytest

from codegen.backends.cxx import find_compiler
from codegen.emit.source import STRUCT_HEADER, by_file, kernel_files, render
from codegen.emit.templates import include_dir
from codegen.extend import Field, Spec, Struct, dtypes
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of

HEADER = f"include/{STRUCT_HEADER}"
STRUCT = re.compile(r"\nstruct (\w+) \{\n[^}]*\};\n")
OWN_TEMPLATE = """\
{% from "cuda/macros.j2" import signature %}
{{ signature(spec) }} { static_assert(sizeof(p) == {{ params.itemsize }}); }
"""


def standard(**filters):
    return [kernel.spec for kernel in kernels_of(Matrix(targets=("cuda",), **filters))]


def test_a_file_is_the_verified_unit_with_its_structs_in_the_header():
    specs = standard()
    files = kernel_files(specs)
    declared = Counter(STRUCT.findall("".join(files.values())))
    assert declared["Divisor32"] == 1 and set(declared.values()) == {1}
    for file, unit in by_file(specs).items():
        verified = render(unit)
        assert all(struct[0] in files[HEADER] for struct in STRUCT.finditer(verified))
        kernels = files[file].replace(f'#include "{STRUCT_HEADER}"\n', "")
        assert kernels == STRUCT.sub("", verified)


def test_every_kernel_is_one_call_of_a_body_that_its_file_states_once():
    for unit in by_file(standard()).values():
        text = render(unit)
        bodies = re.findall(r"STRIDEGEN_BODY void (\w+)", text)
        called = re.findall(r" p\) \{\n  (\w+)<[^;]*, p\);\n\}", text)
        assert len(called) == len(unit)
        assert {bodies.count(name) for name in called} == {1}


def test_a_lone_kernel_has_only_its_own_body():
    for spec in standard(ops=("copy",), tiling_keys=("channels",)):
        assert re.findall(r"void (\w+)_channels\(", render([spec])) == [spec.form]


def test_the_header_has_only_what_the_folder_uses():
    files = kernel_files(standard(ops=("copy",), tiling_keys=("rows",)))
    assert "RowsParams" in files[HEADER] and "Lookup" not in files[HEADER]
    ascend = kernels_of(Matrix(ops=("gather_nd",), targets=("ascend",)))
    assert HEADER not in kernel_files([kernel.spec for kernel in ascend])


@pytest.mark.parametrize(
    ("names", "is_shared"),
    [(("Mine", "Yours"), True), (("Mine", "Mine"), False), (("Divisor32",), False)],
)
def test_own_structs_compile_whatever_their_names(names, is_shared, tmp_path):
    (tmp_path / "own.j2").write_text(OWN_TEMPLATE)

    @dataclass(frozen=True, kw_only=True)
    class OwnSpec(Spec):
        strategy, template, buffers = "own", tmp_path / "own.j2", ("dst",)

        @property
        def name(self):
            return f"own_{self.vec_size}"

        @property
        def params(self):
            field = Field("items", dtypes.INT64, self.vec_size)
            return Struct(names[self.vec_size - 1], (field,))

        def cases(self):
            return []

    own = [
        OwnSpec(op="own", tiling_key=100, rank=1, dtype=dtypes.UINT8, vec_size=n + 1)
        for n in range(len(names))
    ]
    files = kernel_files([*standard(ops=("copy",), tiling_keys=("rows",)), *own])
    assert (f"struct {names[0]} " in files.get(HEADER, "")) == is_shared
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    flags = "-std=c++17", "-fsyntax-only", "-xc++", "-Iinclude", f"-I{include_dir()}"
    sources = [name for name in files if name.endswith(".cu")]
    command = [*find_compiler().command, *flags, *sources]
    subprocess.run(command, cwd=tmp_path, check=True)
