"""What the compiler makes of kernels, where the CPU shim cannot show a fault."""

import re

import pytest

from codegen.backends import nvrtc
from codegen.emit.source import render
from codegen.emit.templates import include_dir
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
from codegen.targets.cuda.target import CudaTarget


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("scatter_settle_w16_r9_o32", "v4.u32"),
        ("scatter_staged_add_f16_v1_i32_r9_o32", "u16"),
        ("segment_walk_f32_v4x1_r9_o32", "v4.u32"),
    ],
)
def test_a_result_in_place_is_not_loaded_as_read_only(name, load):
    """The compiler may move an `ld.global.nc` past a store to the same address."""
    kernels = kernels_of(Matrix(targets=("cuda",)))
    spec = next(kernel.spec for kernel in kernels if kernel.spec.name == name)
    ptx = nvrtc.compile_unit(render([spec]), 90, ptx=True).decode()
    assert len(re.findall(rf"ld\.global\.{load}\b", ptx)) >= 4


def test_device_code_has_no_generic_lambda():
    """The NVRTC of CUDA 12.0 takes one for host code, and refuses the kernel."""
    headers = (include_dir() / "stridegen").glob("*.h")
    templates = (include_dir().parent / "cuda").glob("*.j2")
    texts = {path.name: path.read_text() for path in (*headers, *templates)}
    generic = re.compile(r"\]\s*\([^()]*\bauto\b")
    assert {"base.h", "copy_strided.j2"} <= texts.keys()
    assert [name for name, text in texts.items() if generic.search(text)] == []


@pytest.mark.nvrtc
def test_kernels_and_plans_count_the_same_resident_threads():
    for arch in nvrtc.supported_archs():
        planned = CudaTarget(arch=arch).resident_threads
        source = f"""#include "stridegen/base.h"
        static_assert(STRIDEGEN_RESIDENT_THREADS == {planned}, "sm_{arch} differs");"""
        assert nvrtc.compile_unit(source, arch, ptx=True)
