"""AscendModel.run, on a user's text or files."""

import re
import struct
from pathlib import Path

import numpy as np
import pytest

from codegen.backends.ascend_model import AscendModel, AscendTrap, TrapKind
from codegen.backends.base import CompileError

MODEL = AscendModel()

TILING_HEADER = """#pragma once
#include "fill.h"
struct FillTiling { uint32_t threads, value; };
"""
FILL_HEADER = """#pragma once
#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
#include "fill_tiling.h"
constexpr int kBound = 16;
/* __simt_vf__ in a comment { is not code. */
__launch_bounds__(  // nor is this )
    kBound) __simt_vf__ inline void Fill(__gm__ DTYPE_Y* y, uint32_t value) {
  y[threadIdx.x] = value;
}
"""
OPERATOR = """#include "fill.h"
#include "fill_tiling.h"
extern "C" __global__ __aicore__ void fill(
    GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(FillTiling);
  GET_TILING_DATA_WITH_STRUCT(FillTiling, plan, tiling);
  if (TILING_KEY_IS(1)) {
    asc_vf_call<Fill>(dim3(plan.threads), (__gm__ DTYPE_Y*)y, plan.value);
  } else if (TILING_KEY_IS(2)) {
    asc_vf_call<Fill>(dim3(plan.threads), (__gm__ DTYPE_Y*)workspace, plan.value);
  }
}
"""
STANDALONE = """#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
__simt_vf__ inline void Mark(GM_ADDR y, int at) { y[at] = '}'; }
__global__ __vector__ void here(GM_ADDR y) { asc_vf_call<Mark>(dim3(1), y, 0); }
__global__ __aicore__ void before(GM_ADDR y) { asc_vf_call<Mark>(dim3(1), y, -1); }
#if 0
__global__ __aicore__ void unused(GM_ADDR y) {}
#endif
void launch(void* stream, uint8_t* y) { here<<<1, 0,
                                               stream>>>(y); }
"""


@pytest.fixture
def fill(tmp_path):
    (tmp_path / "fill_tiling.h").write_text(TILING_HEADER)
    (tmp_path / "fill.h").write_text(FILL_HEADER)
    (tmp_path / "fill.cpp").write_text(OPERATOR)

    def call(threads=8, **changes):
        y = np.zeros(32, np.float16)
        options = {
            "tiling": struct.pack("<II", threads, 5),
            "tiling_key": 1,
            "defines": {"DTYPE_Y": "half"},
        }
        MODEL.run(tmp_path / "fill.cpp", y, **options | changes)
        return list(y)

    return call


def test_an_operator_with_headers_of_its_own(fill):
    assert fill() == [5] * 8 + [0] * 24


def test_an_edited_header_takes_effect(fill, tmp_path):
    with pytest.raises(AscendTrap, match=r"Fill at fill\.h:8 .* launch bound is 16"):
        fill(32)
    (tmp_path / "fill.h").write_text(FILL_HEADER.replace("= 16", "= 32"))
    assert fill(32) == [5] * 32


def test_the_workspace_has_the_size_asked_for(fill):
    assert fill(tiling_key=2, workspace_bytes=16) == [0] * 32
    with pytest.raises(AscendTrap, match="of workspace, which has 15 bytes"):
        fill(tiling_key=2, workspace_bytes=15)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"tiling_key": 3}, AscendTrap, "key is 3, which no TILING_KEY_IS names"),
        ({"tiling_key": None}, AscendTrap, "has no tiling key"),
        ({"tiling": b"1234"}, AscendTrap, r"fill\.cpp:6 .* of tiling, which has 4"),
        ({"tiling": 8}, TypeError, "pass the struct's bytes"),
        ({"tiling": None}, ValueError, "pass `tiling` too"),
        ({"tiling_key": -1}, ValueError, "tiling_key is -1"),
        ({"workspace_bytes": -1}, ValueError, "workspace_bytes is -1"),
        ({"defines": {"A B": 1}}, ValueError, "not a plain name"),
        ({"defines": {"A": "1\n2"}}, ValueError, "one line"),
        ({"defines": {}}, CompileError, r"fill\.h:8:.*DTYPE_Y"),
    ],
)
def test_a_bad_launch_is_explained(fill, changes, error, message):
    with pytest.raises(error, match=message):
        fill(**changes)


def test_a_standalone_file_with_a_host_launcher():
    y = np.zeros(3, np.uint8)
    MODEL.run(STANDALONE, y[1:], entry="here")
    assert y.tobytes() == b"\0}\0"


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("__vector__", "__aicore__", "mark a directly launched kernel"),
        ("<<<1, 0,", "<<<1, 2 * 4096,", "pass 0 as the dynamic UB"),
    ],
)
def test_a_direct_launch_is_checked(right, wrong, message):
    with pytest.raises(CompileError, match=message):
        MODEL.run(STANDALONE.replace(right, wrong), np.zeros(1), entry="here")


def test_a_file_has_one_default_tiling_struct(fill, tmp_path):
    def run_with(registration):
        other = f"struct Other {{ int n; }};\nvoid other() {{ {registration}; }}\n"
        (tmp_path / "fill.cpp").write_text(OPERATOR + other)
        return fill()

    assert (
        run_with('REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == 3", Other)')[0] == 5
    )
    with pytest.raises(
        CompileError, match="only_one_struct_in_REGISTER_TILING_DEFAULT"
    ):
        run_with("REGISTER_TILING_DEFAULT(Other)")


def test_a_view_exposes_its_span_and_no_more():
    y = np.zeros(3, np.uint8)
    MODEL.run(STANDALONE, y[::-1], entry="before")
    assert y.tobytes() == b"\0}\0"
    for view, entry in [(y[1:], "before"), (y[:0], "here")]:
        with pytest.raises(AscendTrap, match="must lie within one tensor"):
            MODEL.run(STANDALONE, view, entry=entry)


def test_a_bad_call_is_explained():
    y = np.zeros(1, np.uint8)
    with pytest.raises(ValueError, match="defines here, before; pick one"):
        MODEL.run(STANDALONE, y)
    with pytest.raises(ValueError, match="did you mean 'here'"):
        MODEL.run(STANDALONE, y, entry="her")
    with pytest.raises(TypeError, match="here takes 1 arguments but got 2"):
        MODEL.run(STANDALONE, y, y, entry="here")
    with pytest.raises(TypeError, match=r"argument 1 is \[0\]; pass a NumPy array"):
        MODEL.run(STANDALONE, [0], entry="here")
    with pytest.raises(ValueError, match=r"its file as a pathlib\.Path"):
        MODEL.run("kernel.cpp", y)


@pytest.mark.parametrize(
    "declaration", ["AscendC::TPipe pipe;", "int64_t block = AscendC::GetBlockIdx();"]
)
def test_a_call_at_namespace_scope_traps(declaration):
    source = f"""#include "kernel_operator.h"
    {declaration}
    __global__ __aicore__ void kernel() {{}}"""
    with pytest.raises(AscendTrap, match=r"kernel\.cpp:2 .* initializes a global"):
        MODEL.run(source)


def test_the_manual_runs_and_lists_every_trap(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/ascend-model.md").read_text()

    def blocks(language):
        return "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))

    monkeypatch.chdir(tmp_path)
    Path("copy.cpp").write_text(blocks("cpp"))
    exec(blocks("python"), {})
    assert capsys.readouterr().out.split() == blocks("text").split()
    for kind in TrapKind:
        assert f"| {kind.value} | `{kind.name}` |" in page
