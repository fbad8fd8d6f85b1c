"""The compile-and-run matrix, a test for each generated file."""

import functools
import json
import os
from pathlib import Path

import pytest

from codegen.backends import nvrtc
from codegen.emit.source import by_file, render
from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.case import plan_case
from codegen.verify.matrix import Result, Tools, find_tools, verify
from codegen.verify.on_demand import sample_on_demand


def units_of(**filters):
    return by_file([kernel.spec for kernel in kernels_of(Matrix(**filters))])


CUDA_UNITS = units_of(targets=("cuda",))
ASCEND_UNITS = units_of(targets=("ascend",))


@functools.cache
def reported():
    """CI has just verified the matrix with `build`, and hands over its report."""
    path = os.environ.get("CODEGEN_TEST_REPORT")
    entries = json.loads(Path(path).read_text())["kernels"] if path else []
    return {(entry["name"], entry["ran_on"]): Result(**entry) for entry in entries}


def assert_verified(specs, tools, ran_on):
    results = [reported().get((spec.name, ran_on)) for spec in specs]
    if not all(results):
        results = list(verify(specs, tools))
    assert {result.name: result.errors for result in results if not result.ok} == {}
    assert len(results) == len(specs)
    assert all(result.cases and result.ran_on == ran_on for result in results)
    # Ascend's check of indices is given no array but the dense indices.
    unstretched = {r.name for r in results if not r.far_cases}
    wide = [s.name for s in specs if s.offset_bits == 64 and s.name in unstretched]
    assert [name for name in wide if "ascend_gather_nd_check" not in name] == []


def assert_verified_on(backend, specs):
    if backend == "cuda":
        assert_verified(specs, find_tools()[0], "gpu")
    else:
        assert_verified(specs, Tools(), "cpu")


@pytest.mark.parametrize("file", CUDA_UNITS)
def test_cuda_kernels(file, backend):
    assert_verified_on(backend, CUDA_UNITS[file])


@pytest.mark.parametrize("file", ASCEND_UNITS)
def test_ascend_kernels(file):
    assert_verified(ASCEND_UNITS[file], Tools(), "ascend-model")


@pytest.mark.parametrize("file", CUDA_UNITS)
def test_every_case_reaches_its_kernel(file):
    missed = [
        (spec.name, case.label)
        for spec in CUDA_UNITS[file]
        for case in spec.cases()
        if spec
        not in [
            launch.spec
            for launch in plan_case(case, spec.case_target(CudaTarget()))[1].launches
        ]
    ]
    assert missed == []


@pytest.mark.nvrtc
@pytest.mark.parametrize("which", ["oldest", "newest"])
def test_every_strategy_compiles_for_another_gpu(which):
    arch = nvrtc.OLDEST_ARCH if which == "oldest" else max(nvrtc.supported_archs())
    specs = [spec for unit in CUDA_UNITS.values() for spec in unit]
    sample = list({type(spec): spec for spec in specs}.values())
    cubin = nvrtc.compile_unit(render(sample), arch)
    assert cubin.startswith(b"\x7fELF")
    assert all(spec.name.encode() in cubin for spec in sample)


WIDENED = {
    "rank 1": {
        "ranks": (1,),
        "dtypes": (dtypes.FLOAT32,),
        "index_types": (dtypes.INT32,),
    },
    "rank 18": {"ranks": (18,), "ops": ("tile",), "tiling_keys": ("rows", "pack")},
    "uint8 indices": {"index_types": (dtypes.UINT8,), "ops": ("gather_nd",)},
}


@pytest.mark.parametrize("name", WIDENED)
def test_widened_matrix(name, backend):
    kernels = kernels_of(Matrix(targets=("cuda",), **WIDENED[name]))
    standard = {spec for unit in CUDA_UNITS.values() for spec in unit}
    specs = [k.spec for k in kernels if k.spec not in standard]
    specs = [spec for spec in specs if spec.offset_bits == 32]
    assert specs
    assert_verified_on(backend, specs)


@pytest.mark.parametrize("cast", ["uint8:float16", "float32:bfloat16", "float64:int8"])
def test_kernels_that_cast(cast, backend):
    pair = tuple(map(dtypes.as_dtype, cast.split(":")))
    kernels = kernels_of(
        Matrix(ops=("copy",), targets=("cuda",), ranks=(3,), casts=(pair,))
    )
    specs = [k.spec for k in kernels if k.spec.casts and k.spec.offset_bits == 32]
    assert_verified_on(backend, specs)


@pytest.mark.parametrize("target", ["cuda", "ascend"])
def test_the_sample_made_on_demand_is_beyond_the_matrix(target):
    sample = sample_on_demand(target)
    assert {header for spec in sample for header in spec.headers} >= {
        "cuda": {"convert.h"},
        "ascend": {"ascend/convert.h", "ascend/reduce.h"},
    }[target]
    assert not set(sample) & {kernel.spec for kernel in kernels_of(Matrix())}
