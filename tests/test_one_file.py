"""A built-in op is one new file, and a strategy one file and a template."""

import pytest

from tests.commands import copy_package, hide_cupy, python, stridegen_process

OP = '''
"""A copy with one axis reversed."""
from dataclasses import replace

import numpy as np

from codegen.ir.case import Case
from codegen.ir.dtypes import INT16
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.target import Primitive
from codegen.ir.view import View


class Mirror(Op):
    name = "mirror"
    options = (Option("along", OptionKind.INTEGER, 0, help="The axis."),)
    primitives = (Primitive.COPY,)
    cxx_summary = "Reverses one axis."

    def result(self, x: View, along: int) -> View:
        if not 0 <= along < x.rank:
            raise ValueError(f"along is {along}; use an axis of {x.shape}")
        return View.dense(x.shape, x.dtype)

    def plan(self, program: Program, out: View, x: View, along: int) -> None:
        strides = list(x.strides)
        strides[along] = -strides[along]
        last = x.offset + (x.shape[along] - 1) * x.strides[along]
        program.copy(out, replace(x, strides=tuple(strides), offset=last))

    def cases(self):
        yield Case("rows", "mirror", (View.dense((3, 5), INT16),), {"along": 1})

    def reference(self, x, along):
        return np.flip(x, along)


OP = Mirror()
'''

STRATEGY = '''
"""One run of bytes, a byte to a thread."""
from dataclasses import dataclass
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.wire import Count
from codegen.layout.arithmetic import ceil_div
from codegen.targets.case_layouts import dense
from codegen.targets.cuda.copy import base
from codegen.targets.cuda.copy.costs import LOT_BYTES, Offer, Prices, Traffic, Work
from codegen.targets.cuda.launch import CudaProgram, launch


class BytewiseParams(NamedTuple):
    items: Count


@dataclass(frozen=True, kw_only=True)
class BytewiseSpec(base.CopySpec):
    strategy = "bytewise"
    template = "cuda/copy_bytewise.j2"
    record = BytewiseParams

    tiling_key: int = 99

    def cases(self):
        dst, src = dense([777], self.dtype), dense([777], self.dtype, 1)
        yield base.copy_case("odd", dst, src)


def specs(matrix):
    yield BytewiseSpec(rank=9, dtype=dtypes.UINT8)


def offer_bytewise(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    pairing = job.pairing
    if pairing.casts or len(pairing.axes) > 1 or not pairing.has_contiguous_rows:
        return None
    prices = Prices(step=12, item=0, axis=0, fragment=0, pace=100, start=0)
    traffic = Traffic(lines=512, sectors=512, dram_bytes=LOT_BYTES)
    return Offer("bytewise", prices, Work(steps=LOT_BYTES), traffic)


def plan_bytewise(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing = job.pairing
    spec = BytewiseSpec(rank=1, dtype=dtypes.UINT8)
    blocks = ceil_div(pairing.dst_bytes, spec.threads)
    params = BytewiseParams(pairing.dst_bytes)
    return launch(program, spec, blocks, [pairing.dst, pairing.src], params)


base.add_strategy(5, offer_bytewise, plan_bytewise)
'''

TEMPLATE = """{% from "cuda/macros.j2" import signature %}
{{ signature(spec) }} {
  const u32 at = blockIdx.x * {{ spec.threads }} + threadIdx.x;
  if (at < p.items) store(dst + at, load<1>(src + at));
}
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = copy_package(tmp_path_factory.mktemp("package"))
    (folder / "codegen/ops/mirror.py").write_text(OP)
    (folder / "codegen/targets/cuda/copy/bytewise.py").write_text(STRATEGY)
    (folder / "templates/cuda/copy_bytewise.j2").write_text(TEMPLATE)
    return folder


def test_the_op_has_a_function_an_operator_and_flags(package):
    pytest.importorskip("torch")
    code = """import codegen, torch, codegen.runtime.pytorch.operators
print(codegen.mirror([[1, 2], [3, 4]], 1).tolist())
print(torch.ops.stridegen.mirror(torch.arange(3), 0, None).tolist())"""
    printed = python("-c", code, cwd=package, package=package)
    assert "[[2, 1], [4, 3]]\n[2, 1, 0]" in printed
    command = "explain mirror --shape 4,5 --along 2"
    refusal = stridegen_process(command, package, package=package, status=2)
    assert "along is 2; use an axis of (4, 5)" in refusal


def test_the_strategy_is_verified_and_both_reach_cxx(package):
    command = "build --op mirror --tiling-key bytewise --cpu --out folder"
    printed = stridegen_process(command, hide_cupy(package), package=package)
    assert (
        "1 of 1 kernels verified" in printed and "5 of 5 C++ files compile" in printed
    )
    header = (package / "folder/include/stridegen/stridegen.h").read_text()
    assert "Status mirror(View out, ConstView x, int along, Stream stream)" in header
    assert "plan_bytewise" in (package / "folder/host/rules/plans.h").read_text()
